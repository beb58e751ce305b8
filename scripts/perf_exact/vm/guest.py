# SPDX-License-Identifier: GPL-2.0
"""Boot a guest, and find out whether its run can be believed."""

import contextlib
import os
import re
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ..base import cache
from ..base.process import check_interrupt, tied
from . import initramfs, kernel_log, programs
from .machine import Machine
from .members import Members

# "quiet" would hide a WARN.
QUIET = ('loglevel=5', 'kunit.enable=0')

SILENT = 'hang: the guest printed nothing'

_PANIC = re.compile(r'Kernel panic - not syncing.*')


@dataclass
class Outcome:
    """What came back from a guest."""

    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    files: dict[str, bytearray] = field(default_factory=dict)
    status: int | None = None       # the command's; None if it did not finish
    cpus: int | None = None
    pmu: bool = False
    console: str = ''
    emulator: str = ''              # what QEMU itself printed
    emulator_status: int = 0
    stopped: str = ''               # why we killed it, or why it ran nothing
    lacks: str = ''                 # the kernel's feature without which it ran nothing
    cpu_seconds: float = 0          # of the host
    executables: set[str] = field(default_factory=set)      # among the files
    links: dict[str, str] = field(default_factory=dict)     # symbolic ones, with their targets
    # By the host's clock: the length of the run, and when in it each line came
    seconds: float = 0
    stdout_arrivals: list[float] = field(default_factory=list)
    console_arrivals: list[float] = field(default_factory=list)

    def splat(self) -> str:
        """The first line of the kernel's first complaint."""
        return kernel_log.first_complaint(self.console)

    def breakdown(self, machine: Machine) -> str:
        """Why the command did not run to its end on the machine that was asked for."""
        if self.stopped:
            return self.stopped
        if panic := _PANIC.search(self.console):
            return f'panic: {panic[0].strip()}'
        if self.emulator_status:
            return f'QEMU failed with status {self.emulator_status}: {self.emulator.strip()}'
        if self.status is None:
            return 'truncated log: the guest stopped before its command ended'
        if self.cpus != machine.cpus and not machine.append:    # which may have maxcpus=
            return f'wrong number of CPUs: the guest has {self.cpus}, not {machine.cpus}'
        if machine.pmu and not self.pmu:
            return 'missing PMU: the kernel registered no "cpu" PMU'
        return ''


@dataclass(frozen=True)
class Limits:
    """When to give up, in seconds."""

    total: float | None = None
    silence: float | None = None


# Called with 1 or 2, and the next bytes of that stream of the command
Echo = Callable[[int, bytes], None]


class Frames:
    """Decodes what scripts/guest/boot.h describes."""

    def __init__(self, outcome: Outcome, echo: Echo | None = None) -> None:
        self._outcome = outcome
        self._echo = echo
        self._pending = b''
        self._file = bytearray()

    def feed(self, data: bytes) -> None:
        """Take the next bytes from the port."""
        data, at = self._pending + data, 0
        while len(data) - at >= 3:
            kind, size = struct.unpack_from('<cH', data, at)
            if len(data) - at - 3 < size:
                break
            self._frame(kind, data[at + 3:at + 3 + size])
            at += 3 + size
        self._pending = data[at:]

    def _frame(self, kind: bytes, data: bytes) -> None:
        outcome = self._outcome
        if kind == b'M':
            cpus, pmu = map(int, data.split())
            outcome.cpus, outcome.pmu = cpus, bool(pmu)
        elif kind in b'OE':
            (outcome.stdout if kind == b'O' else outcome.stderr).extend(data)
            if self._echo:
                self._echo(1 if kind == b'O' else 2, data)
        elif kind in b'FX':
            self._file = outcome.files.setdefault(os.fsdecode(data), bytearray())
            if kind == b'X':
                outcome.executables.add(os.fsdecode(data))
        elif kind == b'L':
            name, _, target = os.fsdecode(data).partition('\0')
            outcome.links[name] = target
        elif kind == b'C':
            outcome.stopped = "cut short: the guest's files did not all fit in its memory"
        elif kind == b'K':
            outcome.lacks = data.decode()
        elif kind == b'!':
            outcome.stopped = f"the guest's init failed: {os.fsdecode(data)}"
        elif kind == b'D':
            self._file.extend(data)
        elif kind == b'S':
            outcome.status = int(data)


def code_key() -> str:
    """A part of every cached run's key, which changes with the code that boots guests."""
    paths = [*sorted(Path(__file__).parent.glob('*.py')), *programs.init_sources()]
    return cache.digest([path.read_bytes() for path in paths])


def _type_in(console: IO[bytes], outcome: Outcome) -> None:
    """Pass a script on to the shell. The kernel drops what arrives before it has booted."""
    while outcome.cpus is None:
        time.sleep(0.02)
    with contextlib.suppress(OSError, ValueError):      # the guest has ended
        while data := os.read(0, 4096):
            console.write(data)
        console.write(b'\nexit\n')


def _follow(qemu: subprocess.Popen[bytes], folder: Path, outcome: Outcome, limits: Limits,
            echo: Echo | None) -> None:
    frames = Frames(outcome, echo)
    start = heard = time.monotonic()
    with (folder / 'port').open('rb') as port, (folder / 'console').open('rb') as console:
        while True:
            check_interrupt()
            pid, status, usage = os.wait4(qemu.pid, os.WNOHANG)
            data, logged, now = port.read(), console.read(), time.monotonic()
            known = len(outcome.stdout)
            frames.feed(data)
            outcome.seconds = now - start
            outcome.stdout_arrivals += [outcome.seconds] * outcome.stdout.count(b'\n', known)
            outcome.console_arrivals += [outcome.seconds] * logged.count(b'\n')
            if pid:
                qemu.returncode = outcome.emulator_status = os.waitstatus_to_exitcode(status)
                outcome.cpu_seconds = usage.ru_utime + usage.ru_stime
                return
            if data or logged:
                heard = now
            if limits.total and now - start > limits.total:
                outcome.stopped = f'hang: the guest was still running after {limits.total:g} s'
                return
            if limits.silence and now - heard > limits.silence:
                outcome.stopped = f'{SILENT} for {limits.silence:g} s'
                return
            time.sleep(0.02)


def boot(qemu: Path, image: Path, machine: Machine, contents: initramfs.Contents | Members, *,
         append: Sequence[str] = QUIET, limits: Limits = Limits(), echo: Echo | None = None,
         extra: Sequence[str] = (), channel: socket.socket | None = None) -> Outcome:
    """Run a guest to its end. One without a command gets the terminal.

    QEMU inherits the @channel, and then gets no signal from the terminal.
    """
    interactive = isinstance(contents, initramfs.Contents) and contents.command is None
    planned = contents if isinstance(contents, Members) else initramfs.plan(contents, machine)
    outcome = Outcome()
    with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
        folder = Path(name)
        archive = initramfs.write(planned, folder)
        for file in ('console', 'port'):
            (folder / file).touch()
        # Files, because a pipe that fills up would change the guest's timing.
        console = 'stdio,signal=off,mux=on' if interactive else 'file,path=console'
        command: list[str | Path] = [
            qemu, *machine.qemu_arguments(), '-kernel', image, '-initrd', archive.name,
            '-append', ' '.join([*machine.kernel_arguments(), *append, machine.append]).rstrip(),
            '-chardev', f'{console},id=console', '-serial', 'chardev:console',
            *machine.port_arguments('port'), *extra]
        keyboard = None if os.isatty(0) else subprocess.PIPE
        with (folder / 'emulator').open('wb') as said, subprocess.Popen(
                tied(command), cwd=folder, bufsize=0,
                stdin=keyboard if interactive else subprocess.DEVNULL,
                stdout=None if interactive else said, stderr=None if interactive else said,
                pass_fds=[channel.fileno()] if channel else [],
                start_new_session=bool(channel)) as process:
            if process.stdin:
                threading.Thread(target=_type_in, args=(process.stdin, outcome),
                                 daemon=True).start()
            try:
                _follow(process, folder, outcome, limits, echo)
            finally:
                process.terminate()     # lets QEMU restore the terminal
                try:
                    process.wait(5)
                except subprocess.TimeoutExpired:
                    process.kill()
        outcome.console = (folder / 'console').read_text(errors='replace')
        outcome.emulator = (folder / 'emulator').read_text(errors='replace')
    return outcome
