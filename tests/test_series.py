# SPDX-License-Identifier: GPL-2.0
"""patches/series, the config fragments, and the mails that are generated from them."""

import json

import pytest

from scripts import ROOT, backport, evidence, kconfig, letter, series
from scripts.commands import export
from scripts.ktap import Result
from scripts.lines import LINES
from scripts.machine import Machine
from scripts.proof import Proof
from scripts.ui import Failure
from toy import CORE, SELFTESTS, SERIES, git, replace, write


def test_a_fix_has_its_lines(toy):
    one, two, _ = series.load(toy.root).fixes
    assert (one.proofs, one.unreachable) == (['clock.one', 'perf_time.one'], {})
    assert two.unreachable == {'kunit': 'it needs exec'}
    assert two.machine(Machine('icelake', 'skid')) == Machine('haswell', 'skid')


def test_a_topic_brings_only_what_it_needs(toy):
    part = series.load(toy.root).only('read')
    assert [patch.name for patch in part.patches] == ['time-one', 'read-three']
    assert [fix.name for fix in part.fixes] == ['read-three']
    assert [test.name for test in part.tests(part.patches) if test.layer == 'selftests'] \
        == ['helpers.h', 'group.c']


def test_a_topic_can_need_a_later_patch(toy):
    replace(toy.root / 'patches/series', 'fix time-one', 'needs read-three\nfix time-one')
    alone = series.load(toy.root).only('time')
    assert [patch.name for patch in alone.patches] == ['time-one', 'time-two', 'read-three']
    assert [fix.name for fix in alone.fixes] == ['time-one', 'time-two']


def test_a_test_that_needs_a_fix_is_left_out_of_stock(toy):
    whole = series.load(toy.root)
    assert {test.name for test in whole.tests(whole.patches)} \
        - {test.name for test in whole.tests([])} == {'helper.c'}


def test_windows_line_ends_and_comments_change_nothing(toy):
    before = series.load(toy.root)
    (toy.root / 'patches/series').write_bytes(
        ('\ufeff' + SERIES.replace('\n', '  # why\r\n\r\n')).encode())
    assert series.load(toy.root) == before


@pytest.mark.parametrize('old, new, message', [
    ('fix time-one', 'fix time-none', r'series:10: there is no file .*time-none.patch'),
    ('fix time-two', 'fix time-one', 'time-one is listed twice'),
    ('needs time-one', 'needs time-none', r'series:\d+: time-none is not a patch'),
    ('CPU=haswell', 'CPU=zen', 'CPU=zen is not a known'),
    ('selftest clock.c', 'test clock.c', 'cannot understand "test clock.c"'),
    ('no-kunit it', 'absent 5.4 it', '"absent" takes some of 7.3, 6.12, 6.1, and then a reason'),
    ('no-kunit it needs exec', 'unaffected 6.1', 'and then a reason'),
    ('fix read-three', 'patch read-three', '"proof" must follow a fix'),
])
def test_a_mistake_is_named(toy, old, new, message):
    replace(toy.root / 'patches/series', old, new)
    with pytest.raises(Failure, match=message):
        series.load(toy.root)


def test_git_am_takes_the_mails(toy, tmp_path):
    out = tmp_path / 'out'
    export.write(toy.project(), out)
    toy.put_in_git()
    git(toy.tree, 'am', *sorted(out.glob('*.patch')))

    assert git(toy.tree, 'log', '--reverse', '--format=%s').splitlines()[1:] == [
        'perf: Add KUnit test infrastructure', 'selftests/perf_events: Add test infrastructure',
        'perf/core: Widen line10', 'perf/core: Widen line12', 'perf: Add KUnit tests for times',
        'selftests/perf_events: Test times', 'perf/core: Widen line40',
        'selftests/perf_events: Test group reads']
    assert (toy.tree / SELFTESTS / 'Makefile').read_text() == (
        'TEST_GEN_PROGS := mmap\nLOCAL_HDRS += helpers.h\nTEST_GEN_PROGS += clock\n'
        'TEST_GEN_PROGS += group\ninclude ../lib.mk\n')
    assert (toy.tree / CORE).read_text().endswith('#include "tests/core-kunit.h"\n#endif\n')
    text = (out / '0000-cover-letter.txt').read_text()
    assert 'Linux 7.3.1' in text and 'Times: 2 fixes' in text and '***' not in text


def test_the_letter_has_the_results_of_just_this_series(toy, tmp_path, monkeypatch):
    def cover(name):
        export.write(toy.project('read'), tmp_path / name)
        return (tmp_path / name / '0000-cover-letter.txt').read_text()

    monkeypatch.setenv('PERF_EXACT_CACHE', str(tmp_path / 'cache'))
    assert 'tests pass' not in cover('untested')

    project = toy.project('read')
    wrong = Result('selftests', 'group.three', 'fail', ['# value: members: got 1, right 3 WRONG'])
    evidence.save(project, 'Linux 7.3.1', 12, [Proof(project.series.fixes[0], [wrong], [])],
                  tmp_path)
    text = cover('tested')
    assert '] perf: Group reads\n' in text and 'With the series, 12 tests pass' in text
    assert ' - perf/core: Widen line40\n   members: 1 before, 3 is right (1 test fails' in text

    replace(toy.root / 'selftests/group.c', 'More', 'Less')
    assert 'tests pass' not in cover('changed')


def test_each_topic_has_its_own_mails_and_letter(toy, tmp_path):
    write(toy.root, {'docs/fixes/read.md': '| `read-three` | `read()` gives 1 (3) | All |\n',
                     evidence.PUBLISHED: json.dumps({'job': {
                         'setting': 'Linux 7.3.0', 'passed': 9, 'fixes': {'read-three': 'n: 1'},
                         'series': evidence.fingerprint(toy.project().series)}})})
    export.write_topics(toy.project(), tmp_path / 'topics')
    assert sorted(path.name for path in (tmp_path / 'topics').iterdir()) == ['read', 'time']

    text = ' '.join((tmp_path / 'topics/read/0000-cover-letter.txt').read_text().split())
    assert 'on top of Linux 7.3.1' in text and 'Widen line40 read() gives 1 (3). n: 1' in text
    assert 'With the fixes of all areas, 9 tests pass and none fails (Linux 7.3.0)' in text
    toy.put_in_git()
    git(toy.tree, 'am', *sorted((tmp_path / 'topics/read').glob('*.patch')))
    assert (toy.tree / CORE).read_text().count('long') == 2


def test_a_dropped_option_is_an_error(tmp_path):
    (tmp_path / 'fragment').write_bytes(b'# why\r\nCONFIG_A=y \r\n\r\n# CONFIG_B is not set\r\n')
    wanted = kconfig.read(tmp_path / 'fragment')
    assert wanted == {'CONFIG_A': 'y', 'CONFIG_B': 'n'}
    (tmp_path / '.config').write_text('CONFIG_B=y\n')
    with pytest.raises(Failure, match='did not accept CONFIG_A=y, CONFIG_B=n'):
        kconfig.check(wanted, tmp_path / '.config')


def test_every_file_is_in_the_series():
    listed = {item.path for line in LINES for whole in [series.load(line=line)]
              for item in [*whole.patches, *whole.tests(whole.patches)]}
    assert listed == {path for name in ('patches/linux', 'kunit', 'selftests')
                      for path in (ROOT / name).rglob('*') if path.is_file()}


@pytest.mark.parametrize('line', LINES)
def test_every_patch_is_credited_and_documented(line):
    whole = series.load(line=line)
    assert all(letter.symptom(whole, fix) for fix in whole.fixes)
    for patch in whole.patches:
        message = backport.mail(patch).partition('\n---\n')[0]
        assert '\nFrom: perf-exact developers <perf-exact@example.invalid>\nDate: ' in message
        assert '\nAssisted-by: LLM' in message and 'Signed-off-by' not in message, patch.name
        assert patch.name in (ROOT / f'docs/fixes/{patch.topic}.md').read_text()
