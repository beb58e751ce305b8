# SPDX-License-Identifier: GPL-2.0
"""make edit and make refresh lose nothing on either side."""

import shutil

import pytest

from perf_exact.base.errors import Failure
from perf_exact.report import mails
from perf_exact.series import manifest
from perf_exact.sources.lines import LINES
from toy import CORE, MANIFESTS, SELFTESTS, Toy, git, replace, snapshot, write


@pytest.fixture(scope='module')
def first_branch(tmp_path_factory):
    folder = tmp_path_factory.mktemp('first')
    return Toy(folder).check_out(folder / 'edit')


@pytest.fixture
def work(first_branch, tmp_path):
    """A copy is quicker than make edit, and all toys begin alike."""
    return shutil.copytree(first_branch, tmp_path / 'edit', ignore=shutil.ignore_patterns('hooks'))


def test_a_round_trip_changes_nothing(toy, work):
    assert toy.refresh(work) == []


def test_a_changed_fix_rewrites_its_patch_alone(toy, work):
    replace(work / CORE, 'long line40;', 'long long line40;\nint more;')
    git(work, 'commit', '-qa', '--fixup=HEAD^')
    git(work, '-c', 'sequence.editor=true', 'rebase', '-qi', '--autosquash', 'base')
    assert toy.refresh(work) == ['patches/linux/7.3/read-three.patch']
    text = toy.patch('read-three').read_text()
    assert '+long long line40;' in text and 'Perf-exact' not in text


def test_a_new_commit_becomes_a_patch_and_a_test(toy, work):
    replace(work / CORE, 'int line25;', 'long line25;')
    write(work, {f'{SELFTESTS}/new.c': 'new\n', f'{SELFTESTS}/clock.c': 'changed\n'})
    git(work, 'add', '-A')
    git(work, 'commit', '-qm', 'Widen more')
    assert toy.refresh(work) == [
        'patches/linux/6.1/series', 'patches/linux/6.12/series', 'patches/linux/6.18/series',
        'patches/linux/7.3/read-widen-more.patch', 'patches/linux/7.3/series',
        'patches/linux/topics/read.toml', 'selftests/clock.c', 'selftests/new.c']
    assert toy.manifest('read').read_text() == (
        MANIFESTS['read'].replace('["group.c"]', '["group.c", "new.c"]')
        + '\n[[patch]]\nname = "read-widen-more"\ntier = "next"\n'
        'notice = "nobody has said yet what it changes"\n')
    assert 'new.c' not in toy.patch('read-widen-more').read_text()
    for line in LINES:
        assert manifest.load(toy.root, line).patches[-1].path == toy.patch('read-widen-more')


def test_a_hunk_that_would_match_twice_keeps_its_place_when_lines_move(toy, work, tmp_path):
    twin = 'same;\n' * 6
    write(work, {'twins.c': f'first;\n{twin}second;\n{twin}end;\n'})
    git(work, 'add', '-A')
    git(work, 'commit', '-qm', 'Add')
    replace(work / 'twins.c', 'second;\n' + 'same;\n' * 3, 'second;\n' + 'same;\n' * 3 + 'new;\n')
    git(work, 'commit', '-qam', 'Change')
    toy.refresh(work)
    written = mails.write(toy.project(), tmp_path / 'mails')
    (mail,) = [path for path in written if 'Change' in path.name]

    padding = 'more;\n' * 7
    for patch in (toy.patch('read-change'), mail):
        write(tmp_path, {'moved/twins.c': f'{padding}first;\n{twin}second;\n{twin}end;\n'})
        git(tmp_path / 'moved', 'apply', patch)
        assert (tmp_path / 'moved/twins.c').read_text() == padding + (work / 'twins.c').read_text()


def test_a_dropped_commit_leaves_the_series_of_every_line(toy, tmp_path):
    shutil.copy(toy.patch('read-three'), toy.patch('read-three', '6.1'))
    toy.generate()
    work = toy.check_out(tmp_path / 'edit')
    git(work, 'rebase', '-q', '--onto', 'HEAD~2', 'HEAD~1')
    toy.refresh(work)
    for line in LINES:
        assert [patch.name for patch in manifest.load(toy.root, line).patches] \
            == ['time-one', 'time-two']
    assert not list(toy.root.rglob('read-three.patch'))


def test_a_patch_that_the_manifests_need_is_not_dropped(toy, tmp_path):
    replace(toy.manifest('time'), 'kunit = [', 'needs = ["read-three"]\nkunit = [')
    work, before = toy.check_out(tmp_path / 'edit'), snapshot(toy.root)
    git(work, 'rebase', '-q', '--onto', 'HEAD~2', 'HEAD~1')
    with pytest.raises(Failure, match=f'^{toy.manifest("time")}: read-three is not a patch'):
        toy.refresh(work)
    assert snapshot(toy.root) == before


def test_a_fix_inside_a_generated_commit_is_refused(toy, work):
    before = snapshot(toy.root)
    replace(work / CORE, 'int line25;', 'long line25;')
    git(work, 'commit', '-qa', '--amend', '--no-edit')
    with pytest.raises(Failure, match=f'a change to {CORE} would be lost'):
        toy.refresh(work)
    assert snapshot(toy.root) == before


def test_edit_keeps_work_that_was_not_refreshed(toy, work):
    replace(work / CORE, 'int line25;', 'long line25;')
    with pytest.raises(Failure, match='uncommitted changes'):
        toy.check_out(work)
    git(work, 'commit', '-qam', 'Mine')
    with pytest.raises(Failure, match='run make refresh'):
        toy.check_out(work)
    assert 'long line25;' in (work / CORE).read_text()


def test_a_stale_branch_does_not_undo_the_checkout(toy, work):
    write(toy.root, {'selftests/clock.c': 'newer\n'})
    with pytest.raises(Failure, match='the series changed after make edit'):
        toy.refresh(work)
    toy.check_out(work)
    assert (work / SELFTESTS / 'clock.c').read_text() == 'newer\n'


def test_another_repository_is_left_alone(toy):
    toy.put_in_git()
    with pytest.raises(Failure, match='was not made by make edit'):
        toy.check_out(toy.tree)
