# SPDX-License-Identifier: GPL-2.0
"""What a kernel's perf operations cost in guest instructions, and what they may cost.

A row is an operation of guest/bench.c, or one of guest/bench_scale.c at a size, as in "open/40".
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from ..base import cache, process
from ..base.errors import Failure
from ..base.paths import GUEST_HEADERS, GUEST_PROGRAMS
from ..base.words import matches
from ..build import qemu, toolchain
from ..series.model import Patch
from ..vm import guest
from ..vm.initramfs import Contents
from ..vm.machine import Machine

# The most that a row may cost, in times stock
STABLE_BOUND = 1.05
WHOLE_BOUND = 1.10

# An operation that has no bound -> the next patch whose fix is that very work
UNBOUNDED = {'period-children': 'sampling-period-inherit'}

# With a random layout, a fork copies a page table more or less: 2% of its cost.
FIXED_LAYOUT = ('norandmaps',)


def operation(row: str) -> str:
    """The row's name without its size."""
    return row.partition('/')[0]


def bound(row: str, patches: Sequence[Patch]) -> float | None:
    """The most that a row may cost with these patches, if there is a limit."""
    next_tier = [patch.name for patch in patches if patch.tier != 'stable']
    if not next_tier:
        return STABLE_BOUND
    if UNBOUNDED.get(operation(row)) in next_tier:
        return None
    return WHOLE_BOUND


def _programs() -> dict[Path, list[str]]:
    """Each benchmark, with its rows. Without arguments it only names them."""
    headers = [*GUEST_HEADERS, *sorted(GUEST_PROGRAMS.glob('bench*.h'))]
    programs = [toolchain.program(GUEST_PROGRAMS / name, headers)
                for name in ('bench.c', 'bench_scale.c')]
    return {program: process.output([program]).split() for program in programs}


def rows(globs: Sequence[str]) -> list[str]:
    """The rows that a glob matches, with or without their size."""
    return [row for names in _programs().values() for row in names
            if matches(row, globs) or matches(operation(row), globs)]


def run(image: Path, machine: Machine, program: Path, arguments: str,
        append: Sequence[str]) -> guest.Outcome:
    """Run a benchmark, which must succeed."""
    outcome = guest.boot(qemu.binary(), image, machine,
                         Contents(f'{program.name} {arguments}', [program]),
                         append=[*guest.QUIET, *append])
    if problem := outcome.breakdown(machine) or outcome.splat():
        raise Failure(f'{program.name}: {problem}')
    if outcome.status:
        raise Failure(f'{program.name} failed: {outcome.stderr.decode().strip()}')
    return outcome


def _printed(image: Path, machine: Machine, program: Path, names: Sequence[str]) -> str:
    """The same guest always prints the same, so it runs once."""
    def produce(entry: Path) -> None:
        outcome = run(image, machine, program, ' '.join(names), FIXED_LAYOUT)
        (entry / 'costs').write_bytes(outcome.stdout)

    key = cache.digest('bench', qemu.binary(), image.read_bytes(), machine,
                       program.read_bytes(), list(names), FIXED_LAYOUT, guest.code_key())
    return (cache.entry('runs', key, produce) / 'costs').read_text()


def measure(image: Path, machine: Machine, chosen: Collection[str]) -> dict[str, float]:
    """The instructions of each chosen row on a kernel."""
    costs = {}
    for program, names in _programs().items():
        if wanted := [name for name in names if name in chosen]:
            for line in _printed(image, machine, program, wanted).splitlines():
                name, cost = line.split()
                costs[name] = float(cost)
    if missing := [name for name in chosen if costs.get(name, 0) <= 0]:
        raise Failure(f'the benchmark measured no cost for {", ".join(missing)}')
    return costs
