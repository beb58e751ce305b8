# SPDX-License-Identifier: GPL-2.0
"""Run sweeps in guests, with guest/sweep/, and keep what they print."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...base import cache, process
from ...base.errors import Failure
from ...base.paths import GUEST_HEADERS, GUEST_PROGRAMS
from ...base.progress import progress
from ...build import qemu, toolchain
from ...vm import guest
from ...vm.initramfs import Contents
from ...vm.machine import Machine
from .plan import Sweep

# An interruption loses no more than this many sweeps for each core.
LARGEST_BATCH = 24
SILENCE_SECONDS = 300

# The two CPUs' ticks must not coincide, and addresses must not vary.
_APPEND = (*guest.QUIET, 'skew_tick=1', 'norandmaps')


@dataclass(frozen=True)
class Finding:
    """A check that failed at some offsets of a sweep."""

    check: str
    offsets: int
    first: int
    last: int
    text: str       # of the first failure


@dataclass(frozen=True)
class Result:
    """What one sweep did."""

    length: int     # instructions of the operation that the intruder can reach
    tried: int      # offsets
    landed: int     # offsets at which the intruder was seen inside the operation
    findings: Sequence[Finding] = ()

    def finding(self, check: str) -> Finding | None:
        """How a check failed, if it did."""
        return next((finding for finding in self.findings if finding.check == check), None)

    @property
    def was_cut_short(self) -> bool:
        """Whether the kernel or the program broke down in it."""
        return any(self.finding(check) for check in ('crash', 'hang', 'signal'))


def program() -> Path:
    """The guest's program."""
    headers = [*GUEST_HEADERS, *sorted(GUEST_PROGRAMS.glob('sweep/*.h'))]
    return toolchain.program(GUEST_PROGRAMS / 'sweep/sweep.c', headers)


def words() -> dict[str, list[str]]:
    """The names of the scenes, operations and intruders, and of those among them that need PEBS."""
    lines = map(str.split, process.output([program()]).splitlines())
    return {kind: names for kind, *names in lines}


def parse(text: str) -> Result:
    """Read what the program printed between a sweep's "begin" line and the next one."""
    *lines, end = text.splitlines()
    findings = []
    for line in lines:
        _, check, offsets, first, last, value = line.split(maxsplit=5)
        findings.append(Finding(check, int(offsets), int(first), int(last), value))
    length, tried, landed = map(int, end.split()[1:])
    return Result(length, tried, landed, findings)


def split_output(outcome: guest.Outcome, machine: Machine) -> dict[str, str]:
    """The text of each sweep that a guest began. If the kernel died in one, that is a finding."""
    texts: dict[str, str] = {}
    ended = set()
    name = ''
    for line in outcome.stdout.decode(errors='replace').splitlines(keepends=True):
        if not line.endswith('\n'):
            break
        if line.startswith('begin '):
            name = line.split()[1]
            texts[name] = ''
        elif name:
            texts[name] += line
            if line.startswith('end '):
                ended.add(name)

    problem = outcome.breakdown(machine)
    if name and name not in ended and problem.startswith('panic'):
        texts[name] += f'finding crash 1 -1 -1 {outcome.splat() or problem}\nend 0 0 0\n'
    elif problem or outcome.status or name not in ended:
        cause = problem or outcome.stderr.decode(errors='replace').strip() or 'no result'
        raise Failure(f'{name or "the sweep"} on {machine}: {cause}')
    return texts


def batches(sweeps: Sequence[Sweep]) -> list[list[Sweep]]:
    """The sweeps of each guest."""
    found = []
    for machine in dict.fromkeys(sweep.machine for sweep in sweeps):
        same = [sweep for sweep in dict.fromkeys(sweeps) if sweep.machine == machine]
        found += [same[at:at + LARGEST_BATCH] for at in range(0, len(same), LARGEST_BATCH)]
    return sorted(found, key=len, reverse=True)


class Sweeper:
    """Sweeps on one kernel. Each runs once, and is then taken from the cache."""

    def __init__(self, image: Path, label: str, timeout: float | None = None) -> None:
        self._image = image
        self._label = label
        self._limits = guest.Limits(timeout, SILENCE_SECONDS)
        self._program = program()
        self._qemu = qemu.binary()
        self._inputs = cache.digest(self._qemu, image.read_bytes(), self._program.read_bytes(),
                                    _APPEND, guest.code_key())
        self.cpu_seconds: list[float] = []      # of each guest that had to run

    def _entry(self, sweep: Sweep) -> Path:
        return cache.use('runs', cache.digest('sweep', self._inputs, sweep))

    def _missing(self, sweeps: Sequence[Sweep]) -> list[Sweep]:
        return [sweep for sweep in sweeps if not self._entry(sweep).exists()]

    def _keep(self, sweep: Sweep, text: str) -> None:
        cache.entry('runs', self._entry(sweep).name,
                    lambda folder: (folder / 'sweep').write_text(text))

    def _run_batch(self, batch: Sequence[Sweep]) -> None:
        """After a sweep that found something, the rest of the batch gets a new guest."""
        machine = batch[0].machine
        while left := self._missing(batch):
            command = ' '.join([self._program.name, *(sweep.name for sweep in left)])
            with progress(f'Sweeping the {self._label} kernel on {machine}: {len(left)} to go'):
                outcome = guest.boot(self._qemu, self._image, machine,
                                     Contents(command, [self._program]), append=_APPEND,
                                     limits=self._limits)
            self.cpu_seconds.append(outcome.cpu_seconds)
            for name, text in split_output(outcome, machine).items():
                self._keep(Sweep(name, machine), text)

    def run(self, sweeps: Sequence[Sweep]) -> dict[Sweep, Result]:
        """The result of each sweep."""
        process.parallel(self._run_batch, batches(self._missing(sweeps)))
        return {sweep: parse((self._entry(sweep) / 'sweep').read_text()) for sweep in sweeps}
