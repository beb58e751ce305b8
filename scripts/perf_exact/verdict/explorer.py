# SPDX-License-Identifier: GPL-2.0
"""Run the selftest `explore` on seeds. Each batch is a guest of its own, and is cached."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path

from ..base import cache
from ..base.errors import Failure
from ..base.process import JOBS
from ..vm import guest
from ..vm.initramfs import Contents
from ..vm.machine import Machine
from .runner import SILENCE_SECONDS, Target

# A boot costs about as much as the smallest batch. An interruption loses at most the largest.
SMALLEST_BATCH, LARGEST_BATCH = 200, 2500

# The program speaks before each seed, which takes well under a second unless it is shrunk.
SEED_SECONDS = 20

# The topic and the rule of a seed that takes the guest down
SURVIVAL = ('kernel', 'No scenario hangs or crashes the kernel')

_FINDING = re.compile(r'^# seed (\d+): (\w+): ([^:\n]+): (.*)\n((?:#   .*\n)*)', re.M)
_GAVE_UP = re.compile(r'^# After seed \d+, the kernel no longer counts', re.M)


@dataclass(frozen=True)
class Finding:
    """A seed that breaks a rule."""

    seed: int
    topic: str
    rule: str
    value: str              # what was wrong: got and right
    scenario: list[str]     # shrunk; empty if the batch has shown the rule before


@dataclass
class Batch:
    """What became of some seeds."""

    done: int = 0
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cpu_seconds: float = 0


def words(seeds: Sequence[int]) -> list[str]:
    """Seeds in the form that SEEDS= and the program take."""
    runs = ([seed for _, seed in run] for _, run in
            groupby(enumerate(seeds), lambda pair: pair[1] - pair[0]))
    return [f'{run[0]}-{run[-1]}' if run[1:] else str(run[0]) for run in runs]


def split(seeds: Sequence[int], jobs: int = JOBS) -> list[Sequence[int]]:
    """Batches that keep the cores busy."""
    size = min(max(-(-len(seeds) // jobs), SMALLEST_BATCH), LARGEST_BATCH)
    return [seeds[start:start + size] for start in range(0, len(seeds), size)]


def parse(outcome: guest.Outcome, machine: Machine, seeds: Sequence[int]) -> Batch:
    """What one guest did. It stops early if a fault leaves the kernel dead or unable to count."""
    text = outcome.stdout.decode(errors='replace')
    batch = Batch(cpu_seconds=outcome.cpu_seconds)
    if counts := re.findall(r'(?m)^# done: (\d+) seeds$', text):
        batch.done = int(counts[-1])
    for seed, topic, rule, value, scenario in _FINDING.findall(text):
        steps = [line.removeprefix('#   ') for line in scenario.splitlines()]
        batch.findings.append(Finding(int(seed), topic, rule, value, steps))
    if splat := outcome.splat():
        batch.warnings.append(f'kernel warning in seeds {seeds[0]}-{seeds[-1]}: {splat}')

    breakdown = outcome.breakdown(machine)
    if not breakdown and batch.done and (batch.done == len(seeds) or _GAVE_UP.search(text)):
        return batch
    if counts and batch.done < len(seeds) and breakdown.startswith((guest.SILENT, 'panic')):
        seed = seeds[batch.done]
        if seed not in [finding.seed for finding in batch.findings]:
            batch.findings.append(Finding(seed, *SURVIVAL, breakdown, []))
        batch.done += 1
        return batch
    cause = re.search(r'(?<=# SKIP ).*|set-up failed: .*',
                      text + outcome.stderr.decode(errors='replace'))
    log = cache.new_log(f'explore-{seeds[0]}')
    log.write_text(text + outcome.console)
    raise Failure(f'the explorer stopped at or after seed {seeds[min(batch.done, len(seeds) - 1)]}'
                  f': {breakdown or (cause[0] if cause else "no result")}\nThe log is {log}')


def run(target: Target, machine: Machine, seeds: Sequence[int], shrink: bool = True,
        timeout: float | None = None) -> Batch:
    """Run a batch, or recall its result from the last time that all inputs were the same."""
    program = target.selftests / 'perf_events/explore'
    options = ['-v'] if shrink else ['-v', '-n']
    limits = guest.Limits(timeout, SILENCE_SECONDS if shrink else SEED_SECONDS)

    def produce(entry: Path) -> None:
        whole = Batch()
        while rest := seeds[whole.done:]:
            contents = Contents(' '.join(['./explore', *options, *words(rest)]), [program])
            part = parse(guest.boot(target.qemu, target.image, machine, contents, limits=limits),
                         machine, rest)
            whole = Batch(whole.done + part.done, whole.findings + part.findings,
                          whole.warnings + part.warnings, whole.cpu_seconds + part.cpu_seconds)
        (entry / 'batch.json').write_text(json.dumps(asdict(whole)))

    key = cache.digest('explore', target.qemu, target.image, machine, program.read_bytes(),
                       words(seeds), shrink, guest.code_key(), Path(__file__).read_bytes())
    saved = json.loads((cache.entry('runs', key, produce) / 'batch.json').read_text())
    saved['findings'] = [Finding(**finding) for finding in saved['findings']]
    return Batch(**saved)
