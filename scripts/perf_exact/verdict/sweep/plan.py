# SPDX-License-Identifier: GPL-2.0
"""Which sweeps `make sweep` runs, and on which machines. docs/sweep.md explains the terms."""

import itertools
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...base.errors import UsageError
from ...base.spelling import option
from ...base.words import matches
from ...vm.machine import Machine
from ..models import MAIN_CPUS, has_pebs

PARTS = ('scene', 'operation', 'intruder')

# What may follow a name: /STRIDE and @FIRST-LAST
_SCOPE = re.compile(r'(?:/(?P<stride>[1-9]\d{0,5}))?(?:@(?P<first>\d{1,6})-(?P<last>\d{1,6}))?')


def _split(name: str) -> tuple[list[str], str]:
    """The parts of a name, and what follows them."""
    bare = re.split('[/@]', name)[0]
    return bare.split('.'), name[len(bare):]


@dataclass(frozen=True)
class Sweep:
    """One intruder at each instruction of one operation, in one scene."""

    name: str       # scene.operation.intruder, and perhaps some of its offsets
    machine: Machine

    @property
    def parts(self) -> list[str]:
        """Its scene, operation and intruder."""
        return _split(self.name)[0]

    @property
    def intruder(self) -> str:
        """The last of those."""
        return self.parts[-1]

    def offsets(self, length: int) -> range:
        """Those that it asks for, in an operation of that length."""
        scope = _SCOPE.match(_split(self.name)[1])
        assert scope
        stride, first = int(scope['stride'] or 1), int(scope['first'] or 0)
        end = min(int(scope['last']) + 1, length) if scope['last'] else length
        return range(first + -first % stride, end, stride)

    def narrowed(self, first: int, last: int, checks: Sequence[str]) -> 'Sweep':
        """The same sweep at those offsets, which ends as soon as all the checks have failed."""
        return Sweep(f'{self.name.partition("@")[0]}@{max(first, 0)}-{last}:{",".join(checks)}',
                     self.machine)

    def __str__(self) -> str:
        return f'{self.name} on {self.machine}'


@dataclass(frozen=True)
class Row:
    """Each combination of some scenes, operations and intruders."""

    mode: str
    scenes: str
    operations: str
    intruders: str
    cpus: Sequence[str] = ()    # without any, the sweep's name picks one of the main models

    def sweeps(self, cpu: str | None) -> Iterator[Sweep]:
        """Its sweeps, on their own CPU models or on a chosen one."""
        for parts in itertools.product(self.scenes.split(), self.operations.split(),
                                       self.intruders.split()):
            name = '.'.join(parts)
            own = self.cpus or [MAIN_CPUS[zlib.crc32(name.encode()) % len(MAIN_CPUS)]]
            for model in [cpu] if cpu else own:
                yield Sweep(name, Machine(model, self.mode))


# A sweep's cost grows with the length of its operation, so the long ones take a stride.
PLAN = (
    # An event's own PMI, late
    Row('skid', 'reload', 'disable', 'late_pmi', MAIN_CPUS),
    Row('skid', 'plain', 'read reread rdpmc reset disable period refresh mmap close', 'late_pmi'),
    Row('skid', 'reload', 'read rdpmc reset period', 'late_pmi'),
    Row('skid', 'single', 'read disable', 'late_pmi'),
    Row('skid', 'plain_group', 'group_read read_other disable_other', 'late_pmi'),
    Row('skid', 'pebs_group', 'group_read', 'late_pmi'),
    Row('skid', 'pebs_pair', 'enable_other read_other', 'late_pmi'),
    Row('skid', 'limited_pair', 'read_other', 'late_pmi'),
    Row('skid', 'last_plain last_reload', 'disable refresh', 'late_pmi'),
    Row('skid', 'throttled_plain throttled_reload', 'read', 'late_pmi'),
    Row('skid', 'throttled_pebs_leader', 'disable', 'late_pmi'),
    Row('skid', 'throttled_pebs_sibling', 'read_other', 'late_pmi', MAIN_CPUS),
    Row('skid', 'throttled_large_leader', 'read', 'late_pmi'),
    Row('skid', 'inherited_plain inherited_stat inherited_reload', 'switch', 'late_pmi'),
    Row('skid', 'inherited_plain', 'fork', 'late_pmi'),

    # Its own overflow, in the kernel
    Row('ideal', 'kernel_plain kernel_reload', 'read rdpmc reset disable', 'overflow'),
    Row('ideal', 'kernel_large kernel_single', 'read', 'overflow'),
    Row('ideal', 'kernel_group clock_group', 'group_read', 'overflow'),
    Row('ideal', 'kernel_group kernel_cpu_clock kernel_task_clock', 'read_other', 'overflow'),
    Row('ideal', 'kernel_task_clock', 'reset', 'overflow'),     # only its context's time changes
    Row('ideal', 'kernel_sibling', 'close_leader', 'overflow/3'),
    Row('ideal', 'kernel_plain', 'mmap', 'overflow@0-500'),     # these begin where it has a ring
    Row('shadow', 'kernel_reload kernel_single', 'read', 'overflow'),
    Row('ideal', 'cpu_clock task_clock', 'read period', 'overflow'),

    # Another event's NMI. Only a late one can come while the operation has the PMU stopped.
    Row('skid', 'counting', 'read', 'nmi'),
    Row('skid', 'large', 'read disable', 'pebs_nmi'),
    Row('ideal', 'large_pair', 'read', 'nmi', MAIN_CPUS),
    Row('shadow', 'large_staggered', 'read', 'nmi', MAIN_CPUS),
    Row('shadow', 'throttled_pebs_sibling', 'read', 'nmi'),

    # The tick
    Row('ideal', 'frequency', 'read rdpmc', 'tick'),
    Row('ideal', 'throttled_plain', 'period', 'tick'),
    Row('ideal', 'throttled_reload', 'read', 'tick'),
    Row('shadow', 'armed_large armed_reload', 'read', 'tick'),
    Row('ideal', 'rotating', 'read rdpmc reset', 'rotation'),
    Row('ideal', 'rotated', 'mmap', 'rotation/5'),

    # A task that takes the CPU
    Row('ideal', 'counting', 'read rdpmc reset disable', 'preemption'),
    Row('ideal', 'inherited_group', 'group_read', 'preemption'),
    Row('ideal', 'counting_clock', 'read', 'preemption'),
    Row('ideal', 'counting', 'mmap', 'preemption/5'),
    Row('ideal', 'unswapped', 'read', 'child_preemption'),

    # The other CPU
    Row('ideal', 'counting', 'reset enable disable', 'remote_read'),
    Row('ideal', 'inherited', 'switch exit', 'remote_read'),
    Row('ideal', 'inherited_group unswapped_group', 'exit', 'remote_read/31'),
    Row('ideal', 'unswapped', 'switch', 'remote_read'),
    Row('ideal', 'unfit', 'read', 'remote_read'),
    Row('ideal', 'unfit_clock', 'switch', 'split_read'),
    Row('ideal', 'reload', 'read', 'remote_disable'),
    Row('ideal', 'inherited', 'fork', 'remote_disable/101'),
    Row('ideal', 'unswapped', 'child_fork', 'remote_disable/101'),
    Row('ideal', 'unswapped_group', 'child_fork', 'remote_read/53'),
    Row('ideal', 'unswapped_watchpoint', 'child_fork', 'remote_modify/101'),
    Row('ideal', 'remote', 'reset', 'remote_switch'),
    Row('ideal', 'group', 'group_read', 'remote_close'),

    # Where the driver of another model takes another way
    Row('skid', 'reload', 'disable', 'late_pmi', ['sapphirerapids', 'diamondrapids']),
    Row('ideal', 'large_pair', 'read', 'nmi', ['graniterapids', 'diamondrapids']),
    Row('skid', 'pebs_group', 'group_read', 'late_pmi', ['lunarlake', 'diamondrapids']),
    Row('skid', 'single_group two_pebs_group', 'read_other', 'late_pmi', ['lunarlake']),
    Row('skid', 'mixed_group', 'read_other disable_other', 'late_pmi',
        ['lunarlake', 'diamondrapids']),
    Row('ideal', 'large_group', 'group_read', 'nmi', ['diamondrapids']),
    Row('ideal', 'kernel_pebs_group', 'group_read', 'overflow', ['diamondrapids']),
    Row('ideal', 'inherited', 'switch', 'remote_read', ['alderlake']),
    Row('ideal', 'remote', 'reset', 'remote_switch', ['alderlake']),
    Row('skid', 'plain', 'read disable', 'late_pmi', ['zen3', 'zen4']),
)


def _can_run(sweep: Sweep, words: Mapping[str, Sequence[str]]) -> bool:
    return has_pebs(sweep.machine.cpu) or not set(sweep.parts) & set(words['pebs'])


def _by_name(name: str, words: Mapping[str, Sequence[str]], machine: Machine) -> Sweep:
    """A sweep that the plan doesn't have."""
    parts, scope = _split(name)
    given = option('TESTS', name)
    if len(parts) != len(PARTS) or any(char in name for char in '*?['):
        raise UsageError(f'{given} matches no sweep of the plan for this mode. Any other '
                         'sweep takes its whole name, SCENE.OPERATION.INTRUDER')
    for kind, part in zip(PARTS, parts):
        if part not in words[kind]:
            raise UsageError(f'{given}: {part} is no {kind}; the values are '
                             + ', '.join(words[kind]))
    if not _SCOPE.fullmatch(scope):
        raise UsageError(f'{given}: only /STRIDE and @FIRST-LAST may follow the name, in that '
                         'order, as in /3@500-800')
    if parts[-1] == 'late_pmi' and machine.mode != 'skid':
        raise UsageError(f'{given}: a PMI is late only with {option("MODE", "skid")}')
    return Sweep(name, machine)


def select(globs: Sequence[str], cpu: str | None, mode: str | None,
           words: Mapping[str, Sequence[str]]) -> list[Sweep]:
    """The sweeps that the variables ask for. @words has the guest program's names of each part."""
    planned = [sweep for row in PLAN if mode in (None, row.mode) for sweep in row.sweeps(cpu)]
    machine = Machine(cpu or Machine.cpu, mode or Machine.mode)
    chosen = []
    for glob in globs or ['*']:
        matching = [sweep for sweep in planned if matches(sweep.name, [glob])]
        possible = [sweep for sweep in matching or [_by_name(glob, words, machine)]
                    if _can_run(sweep, words)]
        if not possible:
            raise UsageError(f'{option("TESTS", glob)} needs PEBS, which {cpu} lacks')
        chosen += possible
    return list(dict.fromkeys(chosen))
