# SPDX-License-Identifier: GPL-2.0
"""make apply on excerpts of the real trees, with the series of the real releases in them."""

import functools
import re
import shutil
import subprocess
import sys

import pytest

from perf_exact.base.paths import ROOT
from perf_exact.commands import apply
from perf_exact.commands.options import parse
from perf_exact.series import fingerprints, manifest, overlay, upgrade
from perf_exact.sources import lines, trees
from perf_exact.verdict.project import Project
from toy import CORE, git, replace, snapshot

# The commit of each release that isn't named after one
COMMITS = {'r3': '7f04cd3', 'r4': 'aaf105b', 'r9': '4fa1fcd'}


def printed_commands(message):
    return re.findall(r'^    (\S.*)$', message, re.M)


def shell(command, folder=ROOT):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope='module')
def checkout_of(tmp_path_factory):
    """Gives a checkout of a real release."""
    @functools.cache
    def checkout(name):
        folder = tmp_path_factory.mktemp(name)
        archive = subprocess.run(['git', 'archive', COMMITS.get(name, name)], cwd=ROOT,
                                 capture_output=True)
        if archive.returncode:
            pytest.skip(f'this checkout lacks the commit {name}')
        subprocess.run(['tar', '-x'], cwd=folder, input=archive.stdout, check=True)
        return folder
    return checkout


@pytest.fixture
def released(checkout_of):
    return checkout_of('7c45782')


def patched_paths():
    return {hunk.path for release in fingerprints.releases() for patch in release.patches
            for hunk in patch.hunks}


def thin_tree(line, folder):
    """Of a real tree, the files that any release touches."""
    whole = manifest.load(line=line)
    paths = {'Makefile', *patched_paths(),
             *(path for release in fingerprints.releases() for path, _ in release.wiring),
             *overlay.touched([patch.path for patch in whole.patches], whole.tests(whole.patches))}
    with overlay.excerpt(trees.linux(line), paths) as excerpt:
        return shutil.copytree(excerpt, folder)


def with_todays_series(line, folder, tier='all', topic=None):
    chosen = manifest.load(line=line).of_tier(tier).only(topic)
    tree = trees.linux(line, thin_tree(line, folder))
    overlay.write(folder, Project(tree, chosen).files(chosen.patches))
    return files_of(folder)


def files_of(tree):
    return {path: text for path, text in snapshot(tree).items() if text}


def differing(files, others):
    """Only the paths: pytest takes minutes to show how two kernel files differ."""
    return {path for path, _ in files.items() ^ others.items()}


def put_in_git(tree):
    git(tree, 'init', '-q')
    git(tree, 'add', '-Af')
    git(tree, 'commit', '-qm', 'Linux')


# Run in the release: copy the tree $1 to $2/TOPIC, with each topic of the tier $3 and with all.
EACH_TOPIC = """
import shutil, sys
from pathlib import Path
from scripts import lines, overlay, series, sources
tree = sources.linux('7.3', Path(sys.argv[1]))
whole = series.load(line=lines.of(tree.version))
if sys.argv[3] != 'all':
    whole = whole.of_tier(sys.argv[3])
for topic in (None, *(topic.name for topic in whole.topics[1:])):
    part, copy = whole.only(topic), shutil.copytree(tree.path, Path(sys.argv[2], topic or 'whole'))
    files = overlay.make(sources.Tree(tree.path, tree.version),
                         [patch.path for patch in part.patches], part.tests(part.patches))
    for path, text in files.items():
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(text)
"""


@pytest.mark.parametrize('line', [
    pytest.param(line, marks=() if line == lines.NEWEST else pytest.mark.slow)
    for line in ('7.3', '6.12', '6.1')])
@pytest.mark.parametrize('name, tier', [('7c45782', 'all'), ('8da7370', 'all'),
                                        ('8da7370', 'stable')])
def test_each_topic_of_a_release_comes_out_without_a_trace(checkout_of, tmp_path, name, tier, line):
    """A part that has not changed since may stay."""
    stock = thin_tree(line, tmp_path / 'stock')
    whole, releases = manifest.load(line=line), fingerprints.releases()
    assert not upgrade.outdated(trees.linux(line, stock), releases, whole)
    subprocess.run([sys.executable, '-Bc', EACH_TOPIC, stock, tmp_path / 'old', tier],
                   cwd=checkout_of(name), check=True)
    folders = list((tmp_path / 'old').iterdir())
    assert len(folders) > 6
    for folder in folders:
        tree = trees.linux(line, folder)
        if release := upgrade.outdated(tree, releases, whole):
            assert release.name == name, folder.name
            overlay.write(folder, upgrade.removal(tree, release, whole).files)
            wanted = files_of(stock)
        else:
            part = whole.of_tier(tier).only(folder.name)
            overlay.write(folder, Project(tree, part).files(part.patches))
            wanted = with_todays_series(line, tmp_path / folder.name, tier, folder.name)
        assert not differing(files_of(folder), wanted), folder.name


@pytest.mark.parametrize('line, tier', zip(lines.LINES, ['all', 'all', 'stable', 'all']))
def test_no_part_of_the_present_series_is_taken_for_a_release(tmp_path, line, tier):
    whole, releases = manifest.load(line=line), fingerprints.releases()
    for topic in whole.of_tier(tier).topics:
        with_todays_series(line, tmp_path / topic.name, tier, topic.name)
        tree = trees.linux(line, tmp_path / topic.name)
        assert not upgrade.outdated(tree, releases, whole), topic.name


@pytest.mark.parametrize('name, line, old, tier, in_git', [
    ('7c45782', '7.3', '', 'stable', False),
    ('7c45782', '6.12', 'TOPIC=sampling', 'all', True),
    ('7c45782', '6.1', '', 'all', False),
    ('8da7370', '7.3', 'TIER=stable', 'stable', True),
    ('8da7370', '6.12', '', 'all', False),
    ('8da7370', '6.1', 'TIER=stable TOPIC=state', 'all', False),
    ('r3', '7.3', '', 'all', True),
    ('r3', '6.1', 'TIER=stable', 'stable', False),
    ('r4', '6.12', '', 'all', False),
    ('r9', '6.12', 'TIER=stable TOPIC=branch', 'stable', False)])
def test_a_real_tree(make, checkout_of, tmp_path, name, line, old, tier, in_git):
    tree = thin_tree(line, tmp_path / 'my linux')
    if in_git:
        put_in_git(tree)
    shell(f"make apply 'KDIR={tree}' {old}", checkout_of(name))
    before = snapshot(tree)
    refusal = make('series', KDIR=tree, TIER=tier, OUT=tmp_path / 'mails', status=2).stderr
    assert snapshot(tree) == before
    assert f'has release {name} ' in refusal
    assert ('breaks' in refusal) == (name == '7c45782')
    [command] = printed_commands(refusal)
    shell(command, tmp_path)
    assert files_of(tree) == with_todays_series(line, tmp_path / 'fresh', tier)
    if in_git:
        revert = git(tree, 'log', f'--grep=^perf: Revert release {name} ')
        assert revert and ('breaks' in revert) == (name == '7c45782')
        assert git(tree, 'status', '--porcelain') == ''


def test_topics_of_a_release_that_came_in_different_tiers(make, checkout_of, tmp_path):
    tree = thin_tree(lines.NEWEST, tmp_path / 'linux')
    shell(f'make apply KDIR={tree} TIER=stable && make apply KDIR={tree} TOPIC=read',
          checkout_of('8da7370'))
    assert 'Took all of release 8da7370 out' in make('apply', KDIR=tree).stdout
    assert files_of(tree) == with_todays_series(lines.NEWEST, tmp_path / 'fresh')


def test_a_command_that_works_on_a_copy_upgrades_that(checkout_of, tmp_path, capsys):
    tree = thin_tree(lines.NEWEST, tmp_path / 'linux')
    shell(f'make apply KDIR={tree}', checkout_of('8da7370'))
    before = snapshot(tree)
    options = parse({'KDIR': str(tree)})
    apply.refuse_released(options, upgrades_its_copy=True)
    assert 'has release 8da7370 ' in capsys.readouterr().err
    project = Project(trees.linux(lines.NEWEST, tree), manifest.load())
    files = project.files(project.series.patches)
    assert snapshot(tree) == before
    overlay.write(tree, files)
    assert files_of(tree) == with_todays_series(lines.NEWEST, tmp_path / 'fresh')


def test_a_real_tree_with_the_mails_and_the_users_work(released, tmp_path):
    """The upgrade comes from a copy of this checkout that has no history."""
    checkout = shutil.copytree(ROOT, tmp_path / 'perf exact',
                               ignore=shutil.ignore_patterns('.git', 'results', 'edit'))
    tree = thin_tree(lines.NEWEST, tmp_path / 'my linux')
    put_in_git(tree)
    shell(f"make series 'OUT={tmp_path}/mails' TOPIC=read", released)
    git(tree, 'am', *sorted(tmp_path.glob('mails/*.patch')))
    first_line = (tree / CORE).read_text().partition('\n')[0]
    replace(tree / CORE, first_line, f'{first_line}\n// committed')
    git(tree, 'commit', '-qam', 'Mine')
    replace(tree / CORE, first_line, f'{first_line}\n// uncommitted')

    before = snapshot(tree)
    refusal = subprocess.run(['make', 'apply', f'KDIR={tree}'], cwd=checkout, capture_output=True,
                             text=True)
    assert refusal.returncode and snapshot(tree) == before
    for command in printed_commands(refusal.stderr):
        shell(command, tmp_path)
    wanted = with_todays_series(lines.NEWEST, tmp_path / 'fresh')
    wanted[CORE] = wanted[CORE].replace(b'\n', b'\n// uncommitted\n// committed\n', 1)
    assert files_of(tree) == wanted
    assert git(tree, 'status', '--porcelain') == ''


def test_a_tree_that_is_tested_as_it_is_keeps_the_patches_but_not_the_tests(released, tmp_path):
    old = thin_tree(lines.NEWEST, tmp_path / 'old')
    shell(f'make apply KDIR={old} TOPIC=state', released)
    stock = thin_tree(lines.NEWEST, tmp_path / 'stock')
    for folder in (old, stock):
        project = Project(trees.linux(lines.NEWEST, folder), manifest.load())
        overlay.write(folder, project.files([]))
    changed = differing(files_of(old), files_of(stock))
    assert CORE in changed
    assert changed <= patched_paths()


@pytest.mark.parametrize('line, in_git', zip(lines.LINES, [True, False, False, False]))
def test_from_the_stable_tier_to_the_whole_series(make, tmp_path, line, in_git):
    tree = thin_tree(line, tmp_path / 'my linux')
    if in_git:
        put_in_git(tree)
        make('series', LINUX=line, TIER='stable', TOPIC='time', OUT=tmp_path / 'mails')
        git(tree, 'am', *sorted(tmp_path.glob('mails/*.patch')))
    make('apply', KDIR=tree, TIER='stable')
    assert unordered(files_of(tree)) \
        == unordered(with_todays_series(line, tmp_path / 'stable', 'stable'))
    make('apply', KDIR=tree)
    assert unordered(files_of(tree)) == unordered(with_todays_series(line, tmp_path / 'whole'))
    assert 'has the whole series already' in make('apply', KDIR=tree).stdout
    assert 'patches of the tier next' in make('apply', KDIR=tree, TIER='stable', status=2).stderr


def unordered(files):
    """A list of tests has them in the order in which they came."""
    return {path: sorted(text.splitlines()) if path.endswith(('Makefile', '.gitignore')) else text
            for path, text in files.items()}


@pytest.mark.parametrize('line', lines.LINES)
def test_todays_patches_are_not_taken_for_the_release(tmp_path, line):
    tree, whole = trees.linux(line, thin_tree(line, tmp_path / 'linux')), manifest.load(line=line)
    overlay.write(tree.path, overlay.make(tree, [patch.path for patch in whole.patches]))
    assert not upgrade.outdated(tree, fingerprints.releases(), whole)
