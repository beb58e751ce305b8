# SPDX-License-Identifier: GPL-2.0
"""bench: what the series costs the kernel, the virtual PMU costs QEMU, and commands cost users."""

import dataclasses
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ..base import process
from ..base.errors import UsageError
from ..base.paths import ROOT
from ..base.progress import progress
from ..base.spelling import option
from ..base.words import matches
from ..build import qemu, toolchain
from ..report.text import conclude, table
from ..verdict import costs, models
from ..verdict.project import Project
from . import bench_commands
from .options import Options

# A use of the PMU in vpmu/bench/workload.c -> its bound, in times QEMU without a PMU
EMULATOR_BOUNDS = {'idle': 1.02, 'count': 1.3, 'pebs': 1.5, 'loads': 2, 'lbr': 4}
ROUNDS = 150
TRIALS = 5

# Without the virtual PMU, CPUID gives no clock rates, and calibrating them takes up to a minute.
_NO_CALIBRATION = ('tsc_early_khz=1000000', 'noapictimer')


@dataclasses.dataclass(frozen=True)
class Row:
    """One cost, without and with our change."""

    name: str
    baseline: float
    ours: float
    bound: float | None

    @property
    def ratio(self) -> float:
        """Our cost, in times the baseline."""
        return self.ours / self.baseline


def _kernel(project: Project, names: Sequence[str]) -> list[Row]:
    images = [project.kernel(stock=True).image, project.kernel(stock=False).image]
    with progress('Measuring the stock and the patched kernel'):
        stock, patched = process.parallel(
            lambda image: costs.measure(image, project.machine, names), images)
    return [Row(name, stock[name], patched[name], costs.bound(name, project.series.patches))
            for name in names]


def _emulator(project: Project) -> list[Row]:
    machine = project.machine
    program = toolchain.program(ROOT / 'vpmu/bench/workload.c')
    image = project.kernel(stock=True).image
    uses = [use for use in EMULATOR_BOUNDS
            if use != 'lbr' or 'amd' not in models.traits(machine.cpu)]
    machines = {'off': dataclasses.replace(machine, pmu=False), **dict.fromkeys(uses, machine)}
    core = max(os.sched_getaffinity(0))
    qemu.binary()

    def side_by_side(rounds: int) -> dict[str, float]:
        """On one core the guests take turns of milliseconds, so a busy host slows them alike."""
        def seconds(use: str) -> float:
            os.sched_setaffinity(0, {core})     # for this thread and its children
            return costs.run(image, machines[use], program, f'{use} {rounds}',
                             [*_NO_CALIBRATION, *costs.FIXED_LAYOUT]).cpu_seconds

        with ThreadPoolExecutor(len(machines)) as pool:
            return dict(zip(machines, pool.map(seconds, machines)))

    def milliseconds() -> dict[str, float]:
        # The shorter run has the boot and the translation, which the difference leaves out.
        short, long = side_by_side(1), side_by_side(1 + ROUNDS)
        return {use: 1000 * (long[use] - short[use]) for use in machines}

    with progress('Measuring the emulator'):
        trials = [milliseconds() for _ in range(TRIALS)]

    def median(use: str) -> tuple[float, float]:
        pairs = [(trial['off'], trial[use]) for trial in trials]
        return sorted(pairs, key=lambda pair: pair[1] / pair[0])[TRIALS // 2]

    return [Row(use, *median(use), EMULATOR_BOUNDS[use]) for use in uses]


def _commands(line: str) -> list[Row]:
    """In milliseconds. The baseline is a goal, which in the last row is another tool's time."""
    times = bench_commands.measure(line)
    pairs = {name: (goal, times[name]) for name, goal in bench_commands.GOALS.items()}
    pairs['beside-virtme-ng'] = bench_commands.beside_virtme_ng(line)
    return [Row(name, 1000 * goal, 1000 * ours, 1) for name, (goal, ours) in pairs.items()]


def _print_table(heading: Sequence[str], rows: Sequence[Row]) -> None:
    cells = [[*heading, 'ratio', 'bound']]
    for row in rows:
        cells.append([row.name, f'{row.baseline:.0f}', f'{row.ours:.0f}', f'{row.ratio:.3f}',
                      f'{row.bound:.2f}' if row.bound else 'none'])
    print(f'\n{table(cells)}')


def judge(rows: Sequence[Row]) -> int:
    """Name the rows that are beyond their bounds, and return the exit status."""
    passed, failures = 0, []
    for row in rows:
        if row.bound is None:
            print(f'{row.name} costs {row.ratio:.3f} times as much, and has no bound: that work is '
                  f'the fix of {costs.UNBOUNDED[costs.operation(row.name)]}')
        elif row.ratio > row.bound:
            failures.append(f'{row.name} costs {row.ratio:.3f} times as much; the bound is '
                            f'{row.bound:.2f}')
        else:
            passed += 1
    return conclude(passed, failures)


def bench(options: Options) -> int:
    """Measure the series against stock, the PMU against none, and commands against goals."""
    globs = options.tests or ('*',)
    for glob in globs:
        if glob != 'commands' and not any(matches(part, [glob]) for part in ('kernel', 'vpmu')) \
                and not costs.rows([glob]):
            operations = dict.fromkeys(map(costs.operation, costs.rows(['*'])))
            raise UsageError(f'{option("TESTS", glob)} is no benchmark; the values are kernel, '
                             f"vpmu, commands, and the kernel's rows: {', '.join(operations)}")
    names = costs.rows(['*'] if matches('kernel', globs) else globs)

    project = options.project()
    print(f'{project.setting()}')
    kernel, emulator, commands = [], [], []
    if names:
        kernel = _kernel(project, names)
        _print_table(['guest instructions', 'stock', 'patched'], kernel)
    if matches('vpmu', globs):
        emulator = _emulator(project)
        _print_table(['host CPU ms', 'PMU off', 'PMU on'], emulator)
    if 'commands' in globs:     # only by name, because its goals are for a quick machine
        commands = _commands(project.series.line)
        _print_table(['host CPU ms', 'goal', 'perf-exact'], commands)
    print()
    return judge([*kernel, *emulator, *commands])
