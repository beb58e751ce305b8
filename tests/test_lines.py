# SPDX-License-Identifier: GPL-2.0
"""Older kernel lines share each patch and test, and keep only what must differ."""

import dataclasses
import json

import pytest

from scripts import backport, evidence, lines, series
from scripts.commands import export
from scripts.commands.edit import check_in, check_out
from scripts.ktap import Result
from scripts.proof import Proof
from scripts.ui import Failure
from toy import CORE, SERIES, git, replace, write

OWN = 'patches/linux/6.12/read-three.patch'


def become(toy, version):
    major, minor = version.split('.')
    write(toy.tree, {'Makefile': f'VERSION = {major}\nPATCHLEVEL = {minor}\nSUBLEVEL = 1\n'
                                 'EXTRAVERSION =\n'})


def diff_of(toy, name):
    return 'diff ' + (toy.root / f'patches/linux/{name}.patch').read_text().partition('\ndiff ')[2]


@pytest.fixture
def old(toy, tmp_path, monkeypatch):
    """Linux 6.12, in which a line next to the last patch differs."""
    monkeypatch.setenv('PERF_EXACT_CACHE', str(tmp_path / 'cache'))
    become(toy, '6.12')
    replace(toy.tree / CORE, 'int line41;', 'char line41;')
    write(toy.root, {OWN: 'Line 41 is a char.\n\n'
                     + diff_of(toy, 'read-three').replace('int line41', 'char line41')})
    write(toy.tree.parent, {'identity': 'toy'})
    return toy


def check(toy):
    project = toy.project()
    backport.check(dataclasses.replace(project.tree, pristine=True), project.series)


@pytest.mark.parametrize('version, line', [
    ('5.15.9', '6.1'), ('6.1.195', '6.1'), ('6.6.0', '6.12'), ('6.12.0-rc1', '6.12'),
    ('6.18.3', '7.3'), ('7.2.0', '7.3'), ('8.0.0', '7.3')])
def test_a_version_gets_its_line_or_the_next(version, line):
    assert lines.of(version) == line


def test_a_line_takes_the_nearest_copy(old):
    write(old.root, {'kunit/6.1/time.c': 'older\n'})
    paths = {line: [str(item.path.relative_to(old.root)) for item in
                    (whole.patches[-1], whole.topics[1].tests[0])]
             for line in lines.LINES for whole in [series.load(old.root, line)]}
    assert paths == {'7.3': ['patches/linux/read-three.patch', 'kunit/time.c'],
                     '6.12': [OWN, 'kunit/time.c'], '6.1': [OWN, 'kunit/6.1/time.c']}


def test_a_backport_is_mailed_with_the_shared_message_and_its_note(old, tmp_path):
    check(old)
    mails = export.write(old.project(), tmp_path / 'out')
    old.put_in_git()
    git(old.tree, 'am', *mails)
    assert git(old.tree, 'log', '-1', '--format=%B', 'HEAD^') == (
        'perf/core: Widen line40\n\n# Why.\n\n[ Backport: Line 41 is a char. ]\n\n'
        'Assisted-by: LLM\n\n')


def test_a_line_goes_without_a_fix_and_the_test_that_needs_it(toy):
    replace(toy.root / 'patches/series', '\ton CPU', '\tabsent 6.12 6.1 such thing\n\ton CPU')
    whole = series.load(toy.root, '6.1')
    assert [patch.name for patch in whole.patches] == ['time-one', 'read-three']
    assert 'helper.c' not in [test.name for test in whole.tests(whole.patches)]
    assert whole.listed[1].omissions['6.1'] == series.Omission('absent', 'such thing')


@pytest.mark.parametrize('status', ['pass', 'fail'])
def test_the_summary_claims_nothing_of_an_absent_feature(toy, tmp_path, monkeypatch, status):
    monkeypatch.setenv('PERF_EXACT_CACHE', str(tmp_path / 'cache'))
    replace(toy.root / 'patches/series', '\ton CPU', '\tabsent 6.12 6.1 such thing\n\ton CPU')
    become(toy, '6.12')
    project = toy.project()
    result = Result('selftests', 'clock.any', status, ['# value: ns: got 1, right 3 WRONG'])
    evidence.save(project, 'Linux 6.12.1', 2,
                  [Proof(fix, [result], []) for fix in project.series.listed], tmp_path)
    found = json.loads((tmp_path / evidence.SUMMARY).read_text())
    assert [*found['fixes'], *found['right']] == ['time-one', 'read-three']


@pytest.mark.parametrize('line, needed', [('7.3', False), ('6.12', False), ('6.1', True)])
def test_a_topic_can_need_a_patch_on_one_line(toy, line, needed):
    replace(toy.root / 'patches/series', 'fix read-three', 'needs 6.1 time-two\nfix read-three')
    names = [patch.name for patch in series.load(toy.root, line).only('read').patches]
    assert names == ['time-one', *['time-two'] * needed, 'read-three']


def test_a_fix_for_older_lines_needs_a_word_on_the_newer(toy):
    (toy.root / OWN).parent.mkdir()
    (toy.root / 'patches/linux/read-three.patch').rename(toy.root / OWN)
    assert len(series.load(toy.root, '6.1').patches) == 3
    with pytest.raises(Failure, match='does not say why 7.3 goes without read-three'):
        series.load(toy.root)


def test_a_diff_that_need_not_differ_is_an_error(old):
    write(old.root, {'patches/linux/6.12/time-one.patch': 'Why.\n\n' + diff_of(old, 'time-one')})
    with pytest.raises(Failure, match='6.12/time-one.patch is no longer needed'):
        check(old)


def test_a_diff_with_another_result_is_needed(old):
    write(old.root, {'patches/linux/6.12/time-two.patch':
                     'Why.\n\n' + diff_of(old, 'time-two').replace('+long', '+short')})
    check(old)
    assert b'short line12' in old.project().files(old.project().series.patches)[CORE]


def test_a_test_that_need_not_differ_is_an_error(old):
    write(old.root, {'kunit/6.12/time.c': (old.root / 'kunit/time.c').read_text()})
    with pytest.raises(Failure, match='6.12/time.c is no longer needed'):
        check(old)


def test_a_copy_that_the_line_does_not_use_is_an_error(old):
    replace(old.root / 'patches/series', 'group.three\n', 'group.three\n\tunaffected 6.12 fine\n')
    with pytest.raises(Failure, match='6.12/read-three.patch is no longer needed'):
        old.project()


@pytest.fixture
def work(old, tmp_path):
    check_out(old.project(), tmp_path / 'edit', old.root)
    return tmp_path / 'edit'


def refresh(toy, work):
    return [str(path) for path in check_in(toy.project().tree, work, toy.root)]


def amend(work, commit, *arguments):
    later = git(work, 'rev-list', '--reverse', f'{commit}..').split()
    git(work, 'stash', '-q')
    git(work, 'reset', '-q', '--hard', commit)
    git(work, 'stash', 'pop', '-q')
    git(work, 'commit', '-qa', '--amend', '--cleanup=verbatim', *arguments)
    git(work, 'cherry-pick', *later)


def test_a_round_trip_on_an_older_line_changes_nothing(old, work):
    assert refresh(old, work) == []


def test_a_change_on_an_older_line_becomes_a_backport_with_a_note(old, work):
    replace(work / CORE, 'int line25;', 'long line25;')
    amend(work, 'HEAD~4', '--no-edit')
    with pytest.raises(Failure, match=r'time-two differs.*\[ Backport: \.\.\. \]'):
        refresh(old, work)

    replace(work / CORE, 'long line25;', 'char line25;')
    amend(work, 'HEAD~4', '-m', git(work, 'log', '-1', '--format=%B', 'HEAD~4').rstrip()
          .replace('Assisted', '[ Backport: It has more. ]\n\nAssisted') + '\n')
    assert refresh(old, work) == ['patches/linux/6.12/time-two.patch']
    assert (old.root / 'patches/linux/6.12/time-two.patch').read_text() \
        .startswith('It has more.\n\ndiff')


def test_a_new_commit_on_an_older_line_stays_there(old, work, tmp_path):
    replace(work / CORE, 'int line25;', 'long line25;')
    git(work, 'commit', '-qam', 'Widen more')
    assert refresh(old, work) == ['patches/linux/6.12/read-widen-more.patch', 'patches/series']
    text = SERIES.replace('selftest group.c', 'patch read-widen-more\n'
                          '\tunaffected 7.3 only older lines need it\nselftest group.c')
    assert (old.root / 'patches/series').read_text() == text

    become(old, '7.3')
    replace(old.tree / CORE, 'char line41;', 'int line41;')
    with pytest.raises(Failure, match='give LINUX=6.12'):
        refresh(old, work)
    check_out(old.project(), tmp_path / 'newest', old.root)
    assert refresh(old, tmp_path / 'newest') == []
