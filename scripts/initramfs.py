# SPDX-License-Identifier: GPL-2.0
"""The guest's only file system."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import ROOT, sources, toolchain
from .arch import X86, Arch
from .process import attempt, output
from .ui import Failure

# perf prints plain text, and keeps no copies of programs in the working directory.
_PERF_CONFIG = '''\
[color]
ui = never
[tui]
report = off
annotate = off
top = off
[record]
build-id = no-cache
'''

_X86_64 = b'\x3e\x00'      # e_machine in an ELF header


@dataclass(frozen=True)
class Contents:
    """What a guest is given."""

    command: str | None                 # None for an interactive shell
    files: Sequence[Path] = ()          # files and folders for the working directory
    programs: Sequence[str] = ()        # programs on the host's PATH, for /bin
    send_files: bool = False            # return what the command leaves in the working directory

    def check(self) -> None:
        """Refuse files that cannot be put in."""
        names: dict[str, Path] = {}
        for path in self.files:
            if not path.is_file() and not path.is_dir():
                raise Failure(f'FILES: there is no file {path}')
            if names.setdefault(path.name, path) != path:
                raise Failure(f'FILES: {names[path.name]} and {path} have the same base name')


def _add_libraries(program: Path, root: Path) -> None:
    with program.open('rb') as file:
        head = file.read(4096)
    if not head.startswith(b'\x7fELF') or b'/ld-linux' not in head:
        return
    if head[18:20] != _X86_64:
        raise Failure(f'{program} is not for x86-64, so its libraries cannot be found: link it '
                      'with -static')
    listing = attempt(['ldd', program],
                      env={'LD_LIBRARY_PATH': os.environ.get('LD_LIBRARY_PATH', '')}).stdout
    if missing := re.findall(r'(\S+) => not found', listing):
        raise Failure(f'{program} needs {", ".join(missing)}, which this machine lacks')
    for name, path in re.findall(r'^\t(?:(\S+) => )?(/.*) \(0x\w+\)$', listing, re.M):
        target = root / 'lib' / name if name else root / path.lstrip('/')
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)


def _add(source: Path, target: Path, root: Path) -> None:
    def copy(file: str, to: str) -> None:
        shutil.copy(file, to)
        _add_libraries(Path(file), root)

    if source.is_dir():
        shutil.copytree(source, target, copy_function=copy, dirs_exist_ok=True,
                        ignore_dangling_symlinks=True)
    else:
        copy(str(source), str(target))


def _program(name: str, arch: Arch) -> Path:
    if arch != X86 and name == 'busybox':
        return sources.busybox(arch.name)
    if not (path := shutil.which(name)):
        raise Failure(f'the guest needs {name}, which is not on PATH')
    return Path(path)


def write(contents: Contents, folder: Path, arch: Arch = X86) -> Path:
    """Write the archive in an empty folder. The same contents give the same bytes."""
    root = folder / 'root'
    for name in ('bin', 'root', 'usr/bin', 'etc'):
        (root / name).mkdir(parents=True)
    shutil.copy(toolchain.program(ROOT / 'scripts/guest/init.c', arch=arch), root / 'init')
    (root / 'etc/passwd').write_text('root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n')
    (root / 'etc/perfconfig').write_text(_PERF_CONFIG)

    for name in ('busybox', *contents.programs):
        _add(_program(name, arch), root / 'bin' / name, root)
    for applet in output([_program('busybox', X86), '--list']).split():
        if not (root / 'bin' / applet).exists():
            (root / 'bin' / applet).symlink_to('busybox')
    (root / 'usr/bin/env').symlink_to('/bin/busybox')

    for file in contents.files:
        _add(file, root / 'root' / file.name, root)
    if contents.command is not None:
        (root / 'command').write_bytes(os.fsencode(contents.command + '\n'))
    if contents.send_files:
        (root / 'send-files').touch()

    paths = sorted(root.rglob('*'))
    for member in paths:
        os.utime(member, (0, 0), follow_symlinks=False)
    archive = folder / 'initramfs'
    output(['cpio', '--create', '--null', '--quiet', '--format=newc', '--reproducible',
            '--owner=0:0', '--force-local', '-O', archive], root,
           stdin=''.join(f'{member.relative_to(root)}\0' for member in paths))
    return archive
