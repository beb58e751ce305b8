# SPDX-License-Identifier: GPL-2.0
"""Older kernel lines share each patch and test, and keep only what must differ."""

import dataclasses
import functools
import json
import re

import pytest

from perf_exact.base.errors import Failure
from perf_exact.report import cover_letter, mails, summary
from perf_exact.series import backport, manifest, quilt
from perf_exact.series.model import Omission
from perf_exact.sources import lines
from perf_exact.verdict import skips
from perf_exact.verdict.ktap import Result
from perf_exact.verdict.proofs import Proof
from toy import CORE, MANIFESTS, git, replace, write

OWN = 'patches/linux/6.12/read-three.patch'


def become(toy, version):
    major, minor = version.split('.')
    write(toy.tree, {'Makefile': f'VERSION = {major}\nPATCHLEVEL = {minor}\nSUBLEVEL = 1\n'
                                 'EXTRAVERSION =\n'})


def copy_for(toy, line, name, old='', new=''):
    """Give a line a backport, made from the patch that it has now."""
    newer = quilt.nearest(toy.root, name, lines.newer(line))
    mail = re.sub(r'\[ Backport: .*\n\n|Backport-of: .*\n', '', newer.read_text())
    mail = mail.replace(old, new).replace('Assisted', f'[ Backport: {line} differs. ]\n\nAssisted')
    toy.patch(name, line).write_text(mail.replace('\n---\n', f'\n---\n{backport.record(newer)}'))
    toy.generate()


def leave_out(toy, name, kind, *these):
    keys = ''.join(f'{kind}."{line}" = "such thing"\n' for line in these)
    replace(toy.manifest(name.partition('-')[0]), f'name = "{name}"\n', f'name = "{name}"\n{keys}')
    toy.generate()


@pytest.fixture
def old(toy):
    """Linux 6.12, in which a line next to the last patch differs."""
    become(toy, '6.12')
    replace(toy.tree / CORE, 'int line41;', 'char line41;')
    copy_for(toy, '6.12', 'read-three', 'int line41', 'char line41')
    write(toy.tree.parent, {'identity': 'toy'})
    return toy


def check(toy):
    project = toy.project()
    backport.check(dataclasses.replace(project.tree, pristine=True, version=lines.TESTED['6.12']),
                   project.series)


@pytest.mark.parametrize('version, line', [
    ('5.15.9', '6.1'), ('6.1.195', '6.1'), ('6.6.0', '6.12'), ('6.12.0-rc1', '6.12'),
    ('6.13.1', '6.18'), ('6.18.3', '6.18'), ('7.2.0', '7.3'), ('8.0.0', '7.3')])
def test_a_version_gets_its_line_or_the_next(version, line):
    assert lines.of(version) == line


def test_a_line_takes_the_nearest_copy(old):
    write(old.root, {'kunit/compat/6.1/time.c': 'older\n'})
    paths = {line: [str(item.path.relative_to(old.root)) for item in
                    (whole.patches[-1], whole.topics[1].tests[0])]
             for line in lines.LINES for whole in [manifest.load(old.root, line)]}
    assert paths == {'7.3': ['patches/linux/7.3/read-three.patch', 'kunit/time.c'],
                     '6.18': ['patches/linux/7.3/read-three.patch', 'kunit/time.c'],
                     '6.12': [OWN, 'kunit/time.c'], '6.1': [OWN, 'kunit/compat/6.1/time.c']}


def test_a_backport_is_mailed_with_its_note_and_without_its_record(old, tmp_path):
    check(old)
    written = mails.write(old.project(), tmp_path / 'out')
    old.put_in_git()
    git(old.tree, 'am', *written)
    assert git(old.tree, 'log', '-1', '--format=%B', 'HEAD^') == (
        'perf/core: Widen line40\n\n# Why.\n\n[ Backport: 6.12 differs. ]\n\n'
        'Assisted-by: LLM\n\n')
    assert 'Backport-of' not in written[-2].read_text()


def test_a_line_goes_without_a_fix_and_the_test_that_needs_it(toy):
    leave_out(toy, 'time-two', 'absent', '6.12', '6.1')
    whole = manifest.load(toy.root, '6.1')
    assert [patch.name for patch in whole.patches] == ['time-one', 'read-three']
    assert 'helper.c' not in [test.name for test in whole.tests(whole.patches)]
    assert whole.listed[1].omissions['6.1'] == Omission('absent', 'such thing')


@pytest.mark.parametrize('status', ['pass', 'fail'])
def test_the_summary_claims_nothing_of_an_absent_feature(toy, tmp_path, status):
    leave_out(toy, 'time-two', 'absent', '6.12', '6.1')
    become(toy, '6.12')
    project = toy.project()
    result = Result('selftests', 'clock.any', status, ['# value: ns: got 1, right 3 WRONG'])
    summary.save(project, 'Linux 6.12.1', 2,
                 [Proof(fix, [result], []) for fix in project.series.listed], tmp_path)
    found = json.loads((tmp_path / summary.FILE).read_text())
    assert [*found['fixes'], *found['right']] == ['time-one', 'read-three']


@pytest.mark.parametrize('line, needed', [('7.3', []), ('6.12', []), ('6.1', ['time-two'])])
def test_a_topic_can_need_a_patch_on_one_line(toy, line, needed):
    replace(toy.manifest('read'), 'selftests =', 'needs_on."6.1" = ["time-two"]\nselftests =')
    names = [patch.name for patch in manifest.load(toy.root, line).only('read').patches]
    assert names == ['time-one', *needed, 'read-three']


def test_a_fix_for_older_lines_needs_a_word_on_the_newer(toy):
    toy.patch('read-three').rename(toy.root / OWN)
    with pytest.raises(Failure, match='does not say why 7.3 goes without read-three'):
        toy.generate()
    leave_out(toy, 'read-three', 'unaffected', '7.3', '6.18')
    assert [len(manifest.load(toy.root, line).patches) for line in lines.LINES] == [2, 2, 3, 3]


def test_a_diff_that_need_not_differ_is_an_error(old):
    copy_for(old, '6.12', 'time-one')
    with pytest.raises(Failure, match='6.12/time-one.patch is no longer needed'):
        check(old)


def test_a_diff_with_another_result_is_needed(old):
    copy_for(old, '6.12', 'time-two', '+long', '+short')
    check(old)
    assert b'short line12' in old.project().files(old.project().series.patches)[CORE]


def test_a_test_that_need_not_differ_is_an_error(old):
    write(old.root, {'kunit/compat/6.12/time.c': (old.root / 'kunit/time.c').read_text()})
    with pytest.raises(Failure, match='6.12/time.c is no longer needed'):
        check(old)


def test_a_copy_that_the_line_does_not_use_is_an_error(old):
    leave_out(old, 'read-three', 'unaffected', '6.12')
    with pytest.raises(Failure, match='6.12/read-three.patch is no longer needed'):
        old.project()


def outdated(toy, line):
    """The lines whose backports this one can't rest on."""
    messages = backport.outdated(manifest.load(toy.root, line))
    return [re.search(r'with make edit LINUX=(\S+)\. ', message)[1] for message in messages]


@pytest.mark.parametrize('before, after, is_a_change', [
    ('+long', '+short', True), ('# Why.', '# Why not.', True),
    ('@@ -38,7 +38,7 @@', '@@ -39,7 +39,7 @@', False), (' int line37;', ' char line37;', False)])
def test_a_backport_is_outdated_by_a_new_change_or_message(old, before, after, is_a_change):
    replace(old.patch('read-three'), before, after)
    stale = ['6.12'] if is_a_change else []
    assert [outdated(old, line) for line in lines.LINES] == [[], [], stale, stale]


@pytest.mark.parametrize('line', ['6.12', '6.1'])
def test_an_outdated_backport_stops_a_command_before_it_fetches(old, recipe, monkeypatch, line):
    replace(old.patch('read-three'), '+long', '+short')
    monkeypatch.setattr(manifest, 'load', functools.partial(manifest.load, old.root))
    write(old.root, {skips.FILE: ''})
    assert f'{OWN} was not made from the present version' \
        in recipe('kunit', LINUX=line, status=1).stderr


def test_a_change_is_followed_down_two_lines_and_each_message_mends_one(old):
    copy_for(old, '6.1', 'read-three', '+long', '+long long')
    replace(old.patch('read-three'), '# Why.', '# Why not.')
    for line in ('6.12', '6.1'):
        assert outdated(old, '6.1') == [line]
        (message,) = backport.outdated(manifest.load(old.root, '6.1'))
        path = old.patch('read-three', line)
        wanted = message.splitlines()[-1].strip()
        path.write_text(re.sub('Backport-of: .*', wanted, path.read_text()))
    assert outdated(old, '6.1') == []


def test_a_backport_with_a_message_of_its_own_is_not_given_the_newer_symptom(old):
    whole = old.project().series
    assert cover_letter.symptom(whole, whole.fixes[-1]) == 'read() gives 1 (3).'
    replace(old.root / OWN, '# Why.', 'It is another fault here.')
    assert cover_letter.symptom(whole, whole.fixes[-1]) == ''


@pytest.fixture
def work(old, tmp_path):
    return old.check_out(tmp_path / 'edit')


def amend(work, commit, *arguments):
    later = git(work, 'rev-list', '--reverse', f'{commit}..').split()
    git(work, 'stash', '-q')
    git(work, 'reset', '-q', '--hard', commit)
    git(work, 'stash', 'pop', '-q')
    git(work, 'commit', '-qa', '--amend', '--cleanup=verbatim', *arguments)
    git(work, 'cherry-pick', *later)


def test_a_round_trip_on_an_older_line_changes_nothing(old, work):
    assert old.refresh(work) == []


def test_an_outdated_backport_is_mended_by_editing_it_and_by_no_other_refresh(old, tmp_path):
    replace(old.patch('read-three'), '+long', '+short')
    work = old.check_out(tmp_path / 'edit')
    assert old.refresh(work) == [] and outdated(old, '6.12') == ['6.12']
    replace(work / CORE, 'long line40;', 'short line40;')
    amend(work, 'HEAD~1', '--no-edit')
    assert old.refresh(work) == [OWN] and outdated(old, '6.12') == []


def test_a_change_on_an_older_line_becomes_a_backport_with_a_note(old, work):
    replace(work / CORE, 'int line25;', 'long line25;')
    amend(work, 'HEAD~4', '--no-edit')
    with pytest.raises(Failure, match=r'time-two differs.*\[ Backport: \.\.\. \]'):
        old.refresh(work)

    replace(work / CORE, 'long line25;', 'char line25;')
    amend(work, 'HEAD~4', '-m', git(work, 'log', '-1', '--format=%B', 'HEAD~4').rstrip()
          .replace('Assisted', '[ Backport: It has more. ]\n\nAssisted') + '\n')
    assert old.refresh(work) == ['patches/linux/6.1/series', 'patches/linux/6.12/series',
                                 'patches/linux/6.12/time-two.patch']
    assert '[ Backport: It has more. ]\n\nAssisted-by: LLM\n---\nBackport-of: 7.3/time-two.patch ' \
        in old.patch('time-two', '6.12').read_text()
    assert backport.outdated(old.project().series) == []


def test_a_new_commit_on_an_older_line_stays_there(old, work, tmp_path):
    replace(work / CORE, 'int line25;', 'long line25;')
    git(work, 'commit', '-qam', 'Widen more')
    assert old.refresh(work) == [
        'patches/linux/6.1/series', 'patches/linux/6.12/read-widen-more.patch',
        'patches/linux/6.12/series', 'patches/linux/topics/read.toml']
    assert old.manifest('read').read_text() == MANIFESTS['read'] + (
        '\n[[patch]]\nname = "read-widen-more"\ntier = "next"\n'
        'notice = "nobody has said yet what it changes"\n'
        'unaffected."7.3" = "only another line needs it"\n'
        'unaffected."6.18" = "only another line needs it"\n')

    become(old, '7.3')
    replace(old.tree / CORE, 'char line41;', 'int line41;')
    with pytest.raises(Failure, match='give LINUX=6.12'):
        old.refresh(work)
    assert old.refresh(old.check_out(tmp_path / 'newest')) == []
