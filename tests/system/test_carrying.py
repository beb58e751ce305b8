# SPDX-License-Identifier: GPL-2.0
"""Single fixes, their mails, and releases in between, on the real trees."""

import json
import os
import shutil
import subprocess

import pytest

from perf_exact.base.git import identity
from perf_exact.base.paths import ROOT
from perf_exact.base.process import parallel
from perf_exact.build import kbuild
from perf_exact.report import own_tests
from perf_exact.series import fitting, manifest, overlay, placing, wiring
from perf_exact.series.choice import Choice
from perf_exact.sources import lines, trees
from perf_exact.verdict import alone
from perf_exact.verdict.project import Project
from toy import git

SENDER = 'A Tester <tester@example.invalid>'


def thin_tree(release, folder, *more):
    """Of a real tree, the files that the series touches."""
    tree = trees.linux(release)
    whole = manifest.load(line=lines.of(release), release=tree.version)
    paths = {'Makefile', *more, *placing.touched(whole, whole.patches, tree.version),
             *overlay.touched([], whole.tests(whole.patches))}
    with overlay.excerpt(tree, paths) as excerpt:
        return shutil.copytree(excerpt, folder)


@pytest.mark.parametrize('line', lines.LINES)
def test_each_fix_applies_with_only_what_it_needs(line):
    tree, whole = trees.linux(lines.TESTED[line]), manifest.load(line=line)
    conflicts = {fix.name: fitting.fit(tree, Choice(fixes=[fix.name]).of(whole)).conflicts
                 for fix in whole.fixes}
    assert {name: list(found) for name, found in conflicts.items() if found} == {}


@pytest.mark.parametrize('line', lines.LINES)
def test_no_patch_is_taken_for_present_in_a_users_stock_tree(tmp_path, line):
    tree = trees.linux(line, thin_tree(lines.TESTED[line], tmp_path / 'linux'))
    assert fitting.present(tree, manifest.load(line=line)) == []


@pytest.mark.parametrize('release', ['6.12.95', '7.2.12'])
def test_the_whole_series_goes_on_a_release_in_between(pe, tmp_path, release):
    def standings():
        return {fix['in_tree'] for fix in json.loads(pe('list', '--kdir', tree, '--json').stdout)}

    tree = thin_tree(release, tmp_path / 'linux')
    assert standings() <= {'applies', 'is there already'}
    assert 'by a three-way merge' in pe('apply', '--kdir', tree).stdout
    assert standings() == {'is there already'}
    assert 'has the whole series already' in pe('apply', '--kdir', tree).stdout


@pytest.mark.slow
@pytest.mark.parametrize('release', ['6.12.95', '7.2.12'])
def test_check_passes_on_a_release_in_between(pe, release):
    assert ' 0 failed' in pe('check', '--linux', release).stdout


def test_a_fix_passes_alone_but_not_without_what_it_needs(monkeypatch):
    project = Project.select()
    [fix] = [fix for fix in project.series.fixes if fix.name == 'read-group-generation']
    assert alone.failures(project, fix) == []
    monkeypatch.setattr(project, 'whole', lambda: project.series)
    fix.proofs_need = []
    assert 'does not pass with the fix' in alone.failures(project, fix)[0]


def test_the_selftests_of_each_fix_compile_by_themselves(linux, tmp_path):
    whole = manifest.load()

    def complaints(fix):
        folder = tmp_path / fix.name
        steps = own_tests.steps(linux, whole, [fix], folder / 'cut')
        assert bool(steps) != ('selftests' in fix.unreachable)
        for test in (test for step in steps for test in step.files):
            wiring.place(folder, test)
        programs = [step.files[0].name for step in steps[1:]]
        return programs and subprocess.run(
            ['gcc', '-Wall', '-D_GNU_SOURCE', '-S', *programs, '-iquote',
             linux.path / 'tools/testing/selftests', '-isystem', headers],
            cwd=folder / wiring.SELFTESTS, capture_output=True, text=True).stderr

    with kbuild.configured(linux, {}, ['base']) as space:
        headers = tmp_path / 'usr/include'
        kbuild.make(space, f'INSTALL_HDR_PATH={headers.parent}', 'headers_install')
    found = zip(whole.fixes, parallel(complaints, whole.fixes))
    assert not ''.join(f'{fix.name}: {text}' for fix, text in found if text)


@pytest.fixture
def checkout_of_linux(tmp_path):
    """Enough of a tree for its scripts to run."""
    tree = thin_tree(lines.NEWEST, tmp_path / 'linux', 'COPYING', 'CREDITS', 'Kbuild', 'README',
                     'scripts/get_maintainer.pl')
    for name in ('Documentation', 'drivers', 'fs', 'include', 'init', 'ipc'):
        (tree / name).mkdir(exist_ok=True)
    for words in (['init', '-q'], ['add', '-Af'], ['commit', '-qm', 'Linux']):
        git(tree, *words)
    return tree


def test_one_fix_becomes_mails_that_can_be_sent(make, linux, checkout_of_linux, tmp_path):
    tree, out = checkout_of_linux, tmp_path / 'out'
    make('series', KDIR=tree, FIXES='read-enable-on-exec', SIGNOFF=SENDER, OUT=out)
    letter, *patches = sorted(out.iterdir())
    assert sum(path.stat().st_size for path in out.iterdir()) < 65_000
    assert f'base-commit: {git(tree, "rev-parse", "HEAD")}' in letter.read_text()
    subprocess.run(['scripts/checkpatch.pl', '--strict', '--ignore',
                    'FILE_PATH_CHANGES,UNKNOWN_COMMIT_ID', *patches], cwd=linux.path, check=True)

    # The server is a file that does not exist, so nothing could leave even without --dry-run.
    dry = subprocess.run(['git', 'send-email', '--dry-run', '--confirm=never', f'--from={SENDER}',
                          f'--smtp-server={tmp_path}/nowhere', letter, *patches], cwd=tree,
                         env={**os.environ, 'GIT_CONFIG_GLOBAL': os.devnull, **identity(SENDER)},
                         check=True, stdin=subprocess.DEVNULL, capture_output=True,
                         text=True).stdout
    assert dry.count('Dry-OK') == len(patches) + 1
    assert dry.count('linux-perf-users@vger.kernel.org') > len(patches)

    git(tree, 'am', *patches)
    program = tree / wiring.SELFTESTS / 'read_swap.c'
    first = program.read_text()
    assert 'enable_on_exec_counts_every_command' in first and 'inherit_stat_keeps' not in first

    make('series', KDIR=tree, FIXES='read-swap-inherit-stat', OUT=tmp_path / 'more')
    git(tree, 'am', *sorted((tmp_path / 'more').glob('*.patch')))
    assert 'inherit_stat_keeps' in program.read_text()
    assert set(first.splitlines()[6:]) <= set(program.read_text().splitlines())

    make('apply', KDIR=tree)
    assert program.read_text() == (ROOT / 'selftests/read_swap.c').read_text()
    assert 'has the whole series already' in make('apply', KDIR=tree).stdout
