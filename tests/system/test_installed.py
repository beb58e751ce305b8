# SPDX-License-Identifier: GPL-2.0
"""The main job, and the other commands, from a package that is installed outside the checkout."""

import re
import zipfile
from xml.etree import ElementTree

import pytest

from installed import run
from perf_exact.series import manifest, overlay
from toy import git

# Only the commands that need a checkout read these. All else must be in the package.
NOT_INSTALLED = re.compile(r'(tests|examples|\.ci|\.github)/.*|docs/(?!matrix\.json).*'
                           r'|scripts/(perf-exact|action\.sh)|[^/]*')


@pytest.fixture
def then_the_bundle(request, start_bundle):
    """Not before, so that the main job does its own building in an empty cache."""
    yield
    if any('bundle' in item.fixturenames for item in request.session.items):
        start_bundle()


@pytest.mark.usefixtures('then_the_bundle')
@pytest.mark.parametrize('way, cpu', [('wheel', 'skylake'), ('git', 'icelake')])
def test_every_fix_is_wrong_on_stock_and_right_with_the_series(installs, tmp_path, way, cpu):
    out = run(installs[way], 'check', '--yes', '--cpu', cpu, cwd=tmp_path).stdout
    fixes = manifest.load().fixes
    assert len(re.findall(r'  FAIL \d+/\d+.*  PASS \d+/\d+\n', out)) == len(fixes) > 0
    cases = {case.get('name') for case in ElementTree.parse(tmp_path / 'results/junit.xml').iter()}
    assert {'sigtrap_threads.enable_event', 'hw_breakpoint.test_one_cpu', fixes[0].name} <= cases


def test_the_wheel_carries_every_file_that_an_installed_command_needs(checkout, wheel):
    wanted = {}
    for name in git(checkout, 'ls-files').splitlines():
        if name.startswith('scripts/perf_exact/'):
            wanted[name.removeprefix('scripts/')] = (checkout / name).read_bytes()
        elif not NOT_INSTALLED.fullmatch(name):
            wanted[f'perf_exact/data/{name}'] = (checkout / name).read_bytes()
    with zipfile.ZipFile(wheel) as archive:
        found = {name: archive.read(name) for name in archive.namelist()
                 if '.dist-info/' not in name}
    assert sorted(found) == sorted(wanted)
    assert [name for name in wanted if found[name] != wanted[name]] == []


def test_run_has_the_guests_output_and_status(installs, tmp_path):
    (tmp_path / 'a b').write_text('text\n')
    done = run(installs['wheel'], 'run', '--cmd', 'cat "a b"; echo no >&2; exit 42',
               '--files', 'a b', cwd=tmp_path, status=42)
    assert done.stdout == 'text\n' and done.stderr.endswith('no\n')


def test_series_writes_the_mails_that_the_checkout_writes(installs, make, tmp_path):
    run(installs['git'], 'series', '--topic', 'lost', '--out', 'installed', cwd=tmp_path)
    make('series', TOPIC='lost', OUT=tmp_path / 'checkout')

    def undated(folder):
        return {path.relative_to(tmp_path / folder): re.sub(r'(?m)^Date: .*', '', path.read_text())
                for path in (tmp_path / folder).rglob('0*')}

    assert undated('installed') == undated('checkout') != {}


def test_apply_puts_the_series_in_a_tree(installs, linux, tmp_path):
    whole = manifest.load()
    files = overlay.make(linux, [patch.path for patch in whole.patches], whole.tests(whole.patches))
    with overlay.excerpt(linux, ['Makefile', *files]) as tree:
        run(installs['git'], 'apply', '--kdir', tree, cwd=tmp_path)
        assert [path for path in files if (tree / path).read_bytes() != files[path]] == []


def test_it_knows_that_it_is_not_a_checkout(installs, tmp_path):
    assert 'in a checkout' in run(installs['wheel'], 'lint', cwd=tmp_path, status=2).stderr
