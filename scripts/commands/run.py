# SPDX-License-Identifier: GPL-2.0
"""make run, make shell, make qemu: the guest for the user's own programs."""

import os
import re
import sys
from pathlib import Path

from .. import cache, emulator, guest, ui
from ..arch import X86
from ..initramfs import Contents
from ..options import Options
from ..project import Project, results_folder
from ..ui import Failure

GDB_ADDRESS = '127.0.0.1:1234'


def _echo(stream: int, data: bytes) -> None:
    to = sys.stdout if stream == 1 else sys.stderr
    to.buffer.write(data)
    to.flush()


def _names_perf(options: Options) -> bool:
    """perf and its libraries slow the boot, so only a command or script that names it gets it."""
    texts = [os.fsencode(options.cmd)]
    paths = (path for top in options.files for path in (top, *top.rglob('*')))
    for path in filter(Path.is_file, paths):
        with path.open('rb') as file:
            head = file.read(1 << 20)
        if b'\0' not in head:
            texts.append(head)
    return any(re.search(rb'(?<![\w./-])perf(?![\w./-])', text) for text in texts)


def _save_files(outcome: guest.Outcome, folder: Path) -> None:
    for name, data in outcome.files.items():
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise Failure(f"the guest's file {name} would land outside {folder}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        ui.say(f'Saved {path}')


def _boot(options: Options, command: str | None, perf: bool) -> guest.Outcome:
    perf &= options.machine.arch == X86     # it is the host's
    contents = Contents(command, options.files, ['perf'] * perf, send_files=bool(options.out))
    contents.check()
    folder = results_folder(options) if options.out else None
    kernel = Project.select(options).kernel(options.stock, symbols=options.gdb)
    binary = emulator.binary(options.machine)
    if options.gdb:
        ui.say(f"Waiting for: gdb {kernel.folder}/vmlinux -ex 'target remote {GDB_ADDRESS}'")
    if command is None:
        ui.say('"exit" ends the guest; Ctrl-A X kills it.')
    outcome = guest.boot(binary, kernel.image, options.machine, contents, echo=_echo,
                         limits=guest.Limits(options.timeout),
                         extra=['-S', '-gdb', f'tcp:{GDB_ADDRESS}'] * options.gdb)
    if folder and outcome.status is not None:
        _save_files(outcome, folder)
    return outcome


def run(options: Options) -> int:
    """Run CMD in the guest, with FILES; OUT=dir gets the files that it writes."""
    if not options.cmd.strip():
        raise Failure("make run needs a command, as in: make run CMD='uname -r'")
    outcome = _boot(options, options.cmd, _names_perf(options))
    breakdown, splat = outcome.breakdown(options.machine), outcome.splat()
    if breakdown or splat:
        log = cache.new_log(f'console-{os.getpid()}')
        log.write_text(outcome.console)
        if breakdown:
            raise Failure(f"{breakdown}\nThe kernel's log is {log}")
        ui.say(f"kernel warning: {splat}\nThe kernel's log is {log}")
    sys.stderr.write(outcome.emulator)
    return outcome.status or 0


def shell(options: Options) -> int:
    """Open a shell in the guest; GDB=1 waits for a debugger."""
    outcome = _boot(options, None, perf=True)
    if outcome.stopped or outcome.emulator_status:
        raise Failure(outcome.breakdown(options.machine))
    return 0


def qemu(options: Options) -> int:
    """Build QEMU with the virtual PMU, and print its path."""
    print(emulator.binary(options.machine))
    return 0
