# SPDX-License-Identifier: GPL-2.0
"""make explore: the scripts around the program."""

import pytest

from perf_exact.base.errors import Failure
from perf_exact.commands import needed
from perf_exact.series import manifest
from perf_exact.verdict import explorer
from perf_exact.vm import guest
from perf_exact.vm.machine import Machine

FINDING = '''\
# seed 8: time: Members have the same times: e1, time_enabled: got 5, right 7..9
#   CPU 0:  open e1: cpu-clock on CPU 0
#   CPU 0:  read e1  <-- wrong
'''


def outcome(text, **fields):
    return guest.Outcome(**{'stdout': bytearray(text.encode()), 'status': 0, 'cpus': 2,
                            'pmu': True, **fields})


@pytest.mark.parametrize('name, value', [
    *(('SEEDS', seeds) for seeds in ('x', '9-1', '1-', '-3', '1 2', '1-2-3', '1-9999999999')),
    ('MODE', 'late'), ('TOPIC', 'time')])
def test_bad_input_is_named(recipe, name, value):
    assert f'error: {name}={value}' in recipe('explore', status=2, **{name: value}).stderr


def test_its_topic_needs_the_whole_series_and_no_other_topic_needs_it():
    whole = manifest.load()
    assert whole.only('explore') == whole
    assert 'explore' not in [topic.name for topic in whole.only('sampling').topics]


@pytest.mark.parametrize('count', [1, 199, 500, 100_001])
def test_batches_hold_each_seed_once(count):
    seeds = range(7, 7 + count)
    batches = explorer.split(seeds, jobs=4)
    assert [seed for batch in batches for seed in batch] == list(seeds)
    assert max(map(len, batches)) <= explorer.LARGEST_BATCH


def test_seeds_become_ranges():
    assert explorer.words([1, 2, 3, 7, 9, 10]) == ['1-3', '7', '9-10']


def test_a_finding_is_parsed():
    batch = explorer.parse(outcome(FINDING + '# done: 3 seeds\n'), Machine(), range(7, 10))
    assert (batch.done, batch.findings) == (3, [explorer.Finding(
        8, 'time', 'Members have the same times', 'e1, time_enabled: got 5, right 7..9',
        ['CPU 0:  open e1: cpu-clock on CPU 0', 'CPU 0:  read e1  <-- wrong'])])


def test_a_kernel_that_no_longer_counts_leaves_the_rest_to_another_guest():
    text = FINDING + '# done: 2 seeds\n# After seed 8, the kernel no longer counts.\n'
    assert explorer.parse(outcome(text), Machine(), range(7, 100)).done == 2


def test_a_kernel_warning_fails():
    warned = outcome('# done: 1 seeds\n', console='WARNING: CPU: 0 at core.c:1\n')
    assert 'WARNING: CPU: 0' in explorer.parse(warned, Machine(), [1]).warnings[0]


HANG = {'stopped': f'{guest.SILENT} for 20 s', 'status': None}


@pytest.mark.parametrize('fields, value', [
    (HANG, 'hang'), ({'console': 'Kernel panic - not syncing: x', 'status': None}, 'panic')])
def test_a_seed_that_takes_the_guest_down_is_a_finding(fields, value):
    batch = explorer.parse(outcome(FINDING + '# done: 2 seeds\n', **fields), Machine(),
                           range(7, 100))
    assert batch.done == 3 and [finding.seed for finding in batch.findings] == [8, 9]
    assert batch.findings[1].value.startswith(value)


def test_a_seed_that_breaks_a_rule_and_then_hangs_is_one_finding():
    batch = explorer.parse(outcome('# done: 1 seeds\n' + FINDING, **HANG), Machine(), range(7, 100))
    assert (batch.done, [finding.topic for finding in batch.findings]) == (2, ['time'])


@pytest.mark.parametrize('seen, cause', [
    (outcome('', **HANG), 'seed 1: hang'),
    (outcome('# done: 7 seeds\n', stopped='hang: the guest was still running after 5 s'),
     'seed 8: hang'),
    (outcome('# done: 100 seeds\n'), 'seed 101: no result'),
    (outcome('ok 1 x # SKIP needs CPU 1\n'), 'seed 1: needs CPU 1'),
    (outcome('# done: 500 seeds\n', console='Kernel panic - not syncing: x'), 'panic')])
def test_seeds_that_did_not_run_do_not_pass(seen, cause):
    with pytest.raises(Failure, match=cause):
        explorer.parse(seen, Machine(), range(1, 501))


def witnesses(fails, seeds):
    """The seed that shows each of 9 fixes to be needed, given fails(kernel, seed, its batch)."""
    def run(jobs):
        return {kernel: {seed: explorer.Finding(seed, '', '', '', []) for seed in batch
                         if fails(kernel, seed, batch)} for kernel, batch in jobs.items()}
    return {fix: found.seed for fix, found in needed.witnesses(run, 9, seeds).items()}


def test_a_seed_counts_for_the_fix_that_cures_it():
    cures = {10: 1, 11: 4, 12: 4, 13: 5, 14: 9}
    assert witnesses(lambda kernel, seed, _: kernel < cures[seed], list(cures)) \
        == {1: 10, 4: 11, 5: 13, 9: 14}


def test_a_seed_that_fails_again_later_counts_for_no_fix():
    assert witnesses(lambda kernel, seed, _: kernel < 2 or kernel == 7, [10]) == {}


def test_a_seed_that_failed_only_behind_another_counts_for_no_fix():
    def fails(kernel, seed, batch):
        spoiled = 10 in batch[:batch.index(seed)] and kernel in (0, 4)
        return kernel < 8 if seed == 10 else spoiled
    assert witnesses(fails, [10, 11]) == {8: 10}
