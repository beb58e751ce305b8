# SPDX-License-Identifier: GPL-2.0
"""The three verdicts that the selftests alone can give."""

from pathlib import Path

import pytest

from perf_exact.base.errors import Failure
from perf_exact.series.model import Omission, Patch
from perf_exact.verdict import diagnosis, live, runner
from perf_exact.verdict.ktap import Result
from perf_exact.verdict.runner import Run
from perf_exact.vm.machine import Machine

LOGS = {'wrong': ['# value: count: got 0, right 5 WRONG'], 'crash': ['# set-up failed']}


def fix(**facts):
    return Patch('time-one', Path(), 'time', True, proofs=['clock.*'], **facts)


def results(*kinds):
    return [Result('selftests', 'other.test', 'fail', LOGS['wrong']),
            *(Result('selftests', f'clock.test{n}', 'fail' if kind in LOGS else kind,
                     LOGS.get(kind, []), 'no such PMU') for n, kind in enumerate(kinds))]


@pytest.mark.parametrize('kinds, facts, verdict, reason', [
    (['pass', 'wrong', 'crash'], {}, 'present', ''),
    (['pass', 'skip'], {}, 'not present', ''),
    (['skip'], {}, "can't tell", 'no such PMU'),
    ([], {}, "can't tell", 'its tests did not run'),
    (['pass', 'crash'], {}, "can't tell", 'clock.test1 could not finish'),
    ([], {'unreachable': {'selftests': 'why'}}, "can't tell", 'only a KUnit case shows it'),
    (['pass'], {'only_kunit': ['6.1']}, "can't tell", 'on 6.1, only a KUnit case shows it'),
    (['pass'], {'only_kunit': ['6.12']}, 'not present', ''),
    (['wrong'], {'omissions': {'6.1': Omission('absent', 'X')}}, "can't tell", '6.1 has no X'),
    (['wrong'], {'omissions': {'6.1': Omission('unaffected', 'X')}}, 'present', '')])
def test_a_verdict_says_no_more_than_the_tests_do(kinds, facts, verdict, reason):
    finding = diagnosis.judge(fix(**facts), results(*kinds), '6.1.0-59-cloud-amd64')
    assert (finding.verdict, finding.reason) == (verdict, reason)


@pytest.mark.parametrize('kinds, facts, release, verdict', [
    (['pass', 'skip'], {}, '7.3.1', "can't tell"),
    (['pass', 'skip'], {}, '6.1.0', "can't tell"),
    (['pass'], {}, '6.1.0', 'not present'),
    (['pass'], {'mode': 'skid'}, '7.3.1', "can't tell"),
    (['pass'], {'cpu': 'haswell'}, '7.3.1', "can't tell"),
    (['wrong', 'skip'], {'cpu': 'haswell'}, '6.1.0', 'present'),
    (['pass'], {'warns': ['x86_pmu_stop']}, '7.3.1', "can't tell")])
def test_the_running_kernel_is_cleared_only_of_what_could_show(kinds, facts, release, verdict):
    assert live.judge(fix(**facts), results(*kinds), release).verdict == verdict


def test_a_program_that_brings_the_kernel_down_does_not_hide_the_others(monkeypatch):
    def run(layer, target, machine, patterns, timeout):
        program = patterns[0].partition('.')[0]
        found = [] if program == 'a' else [Result(layer, patterns[0], 'pass', [])]
        return Run(layer, found, ['panic'], f'# selftests: perf_events: {program}\n', '')

    monkeypatch.setattr(runner, 'run', run)
    done = diagnosis._run_all(None, Machine(), ['a.x', 'b.x', 'c.x'], None)
    assert [result.id for result in done.results] == ['b.x', 'c.x']


def test_a_kernel_that_does_not_boot_gets_no_verdicts(monkeypatch):
    monkeypatch.setattr(runner, 'run', lambda *_: Run('selftests', [], ['panic'], '', 'No init'))
    with pytest.raises(Failure, match='ran no test on skylake: panic\n  No init'):
        diagnosis._run_all(None, Machine(), ['a.x'], None)
