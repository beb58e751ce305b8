# SPDX-License-Identifier: GPL-2.0
"""make sweep: a short run on both kernels, and the plan, which the built program has words for."""

import re

import pytest

from perf_exact.base.hardware import CPUS
from perf_exact.base.paths import ROOT
from perf_exact.verdict.models import MAIN_CPUS, TIMING_MODES
from perf_exact.verdict.project import Project
from perf_exact.verdict.sweep import open_races, plan, sweeper
from perf_exact.verdict.sweep.open_races import Race
from perf_exact.verdict.sweep.plan import Sweep
from perf_exact.vm.machine import Machine

SHORT_RUN = 'last_reload.disable.late_pmi counting.reset.preemption counting.read.nmi'


def planned(*globs, cpu=None, mode=None):
    return plan.select(globs, cpu, mode, sweeper.words())


def test_stock_fails_a_short_run_and_a_failure_replays(make):
    out = make('sweep', KERNEL='stock', TESTS=SHORT_RUN, status=2).stdout
    failure, replay = re.search(r'(?m)^(FAIL .*\n {4}.* got -?\d+).*\n(?: {4}.*\n)*?'
                                r' {4}Replay: make sweep (.*)', out).groups()
    again = make('sweep', *replay.split(), status=2).stdout
    assert failure in again and again.endswith('\n0 passed, 1 failed\n')


def test_the_series_passes_the_short_run_and_every_intruder_lands(make):
    out = make('sweep', TESTS=SHORT_RUN).stdout
    rows = re.findall(r'(?m)^(\w+\.\w+\.\w+) +\S+ +(\d+) +\d+ +(\d+) ', out)
    assert {name for name, _, _ in rows} == set(SHORT_RUN.split())
    assert all(int(landed) > 0.9 * int(length) > 100 for _, length, landed in rows)


def test_a_stride_and_a_window_narrow_the_offsets(make):
    out = make('sweep', TESTS='counting.read.preemption/10@95-400').stdout
    assert re.search(r'(?m)^counting.read.preemption/10@95-400 +\S+ +\d+ +31 +31 ', out)


@pytest.mark.parametrize('name, check', [
    ('counting_clock.read.preemption', 'moment'),
    ('kernel_group.read_other.overflow', 'sample_low'),
    ('kernel_sibling.close_leader.overflow/3', 'sample_time')])
def test_stock_fails_at_a_few_offsets_only(make, name, check):
    out = make('sweep', KERNEL='stock', TESTS=name, status=2).stdout
    assert int(re.search(rf'(?m)^ +{check} at (\d+) offsets', out)[1]) < 50


@pytest.mark.parametrize('name, check', [
    ('unswapped.child_fork.remote_disable/1009', 'count_high'),
    ('unswapped_watchpoint.child_fork.remote_modify/1009', 'count_low')])
def test_a_fork_in_a_child_misses_a_call_only_on_stock(make, name, check):
    assert f' {check} at ' in make('sweep', KERNEL='stock', TESTS=name, status=2).stdout
    assert make('sweep', TESTS=name).stdout.endswith('\n1 passed, 0 failed\n')


def test_a_members_late_pmi_spoils_the_counts_of_snapshots_only_on_stock(make):
    sweep = dict(TESTS='mixed_group.read_other.late_pmi', CPU='lunarlake')
    out = make('sweep', KERNEL='stock', status=2, **sweep).stdout
    assert ' count_low at ' in out and ' count_high at ' in out
    assert make('sweep', **sweep).stdout.endswith('\n1 passed, 0 failed\n')


def test_a_fault_of_stock_does_not_spoil_the_next_sweep(make):
    """The first leaves PEBS on for its counter, where the second would count nothing."""
    out = make('sweep', KERNEL='stock', CPU='lunarlake', status=2,
               TESTS='throttled_large_leader.read.late_pmi inherited_plain.switch.late_pmi').stdout
    assert out.endswith('\n1 passed, 1 failed\n')


def test_an_intruder_that_never_comes_fails(make):
    """An event that only counts has no overflow."""
    out = make('sweep', TESTS='counting.read.overflow', status=2).stdout
    assert 'landed inside the operation at only 0 ' in out


@pytest.mark.parametrize('tests, message', [
    ('none', 'TESTS=none matches no sweep'),
    ('plain.*.none', 'TESTS=plain.*.none matches no sweep'),
    ('plain.raed.nmi', 'raed is no operation; the values are read, '),
    ('plain.read.nmi/0', 'only /STRIDE and @FIRST-LAST may follow'),
    ('plain.read.nmi@5', 'only /STRIDE and @FIRST-LAST may follow'),
    ('counting.fork.late_pmi', 'only with MODE=skid')])
def test_bad_input_is_named(make, tests, message):
    assert message in make('sweep', TESTS=tests, status=2).stderr


def test_the_plan_has_every_scene_operation_intruder_and_machine():
    sweeps = planned()
    used = zip(*(sweep.parts for sweep in sweeps))
    assert dict(zip(plan.PARTS, map(set, used))) \
        == {kind: set(sweeper.words()[kind]) for kind in plan.PARTS}
    assert {sweep.machine.cpu for sweep in sweeps} == set(CPUS)
    assert {sweep.machine for sweep in sweeps} \
        >= {Machine(cpu, mode) for cpu in MAIN_CPUS for mode in TIMING_MODES}


def test_a_model_without_pebs_gets_the_other_sweeps(make):
    names = {sweep.name for sweep in planned(cpu='zen4')}
    assert 'plain.read.late_pmi' in names and len(names) > 50
    assert not [name for name in names if re.search('pebs|large|reload|single', name)]
    assert 'needs PEBS' in make('sweep', CPU='zen4', TESTS='reload.*', status=2).stderr


def test_cpu_moves_the_sweeps_and_mode_narrows_them():
    moved = planned(cpu='haswell')
    assert {sweep.name for sweep in moved} == {sweep.name for sweep in planned()}
    assert {sweep.machine.cpu for sweep in moved} == {'haswell'}
    assert planned(mode='skid') == [sweep for sweep in planned() if sweep.machine.mode == 'skid']


def test_a_whole_name_runs_outside_the_plan():
    assert planned('unfit.fork.nmi', cpu='icelake', mode='shadow') \
        == [Sweep('unfit.fork.nmi', Machine('icelake', 'shadow'))]


def test_batches_hold_each_sweep_once_and_one_machine_each():
    batches = sweeper.batches(planned())
    assert sorted(str(sweep) for batch in batches for sweep in batch) == sorted(map(str, planned()))
    assert all(len({sweep.machine for sweep in batch}) == 1 for batch in batches)


def test_each_listed_symptom_is_in_a_sweep_of_the_plan():
    names = {sweep.name for sweep in planned()}
    for race in open_races.load(ROOT):
        for glob, checks in race.symptoms:
            alone = Race(race.name, symptoms=[(glob, checks)])
            assert any(alone.shows_as(name, checks[0]) for name in names), glob


def test_a_narrowed_sweep_ends_once_its_checks_have_failed():
    stock = sweeper.Sweeper(Project.select().kernel(stock=True).image, 'stock')
    whole = Sweep('counting_clock.read.preemption', Machine())
    first = stock.run([whole])[whole].finding('moment').first
    [result] = stock.run([whole.narrowed(first - 20, first + 200, ['moment'])]).values()
    assert (result.tried, result.finding('moment').first) == (21, first)
