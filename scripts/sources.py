# SPDX-License-Identifier: GPL-2.0
"""Source trees: pristine ones in the cache, and the user's own."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import apt, cache, upstream
from .lines import LINES
from .process import logged, output
from .ui import Failure, progress, say

QEMU_LINE = '10.0'
QEMU_SUITE = 'trixie'
MESON_SUITE = 'bookworm-backports'
BUSYBOX_SUITE = 'bookworm'


@dataclass(frozen=True)
class Tree:
    """A source tree, which is only ever read."""

    path: Path
    version: str
    pristine: bool = True

    def identity(self) -> str:
        """A key that changes whenever a file does."""
        if self.pristine:
            return (self.path.parent / 'identity').read_text()
        files = output(['find', '.', '-name', '.git', '-prune', '-o', '!', '-type', 'd',
                        '-printf', r'%p %s %C@\n'], self.path)
        return cache.digest(str(self.path), sorted(files.splitlines()))


def _from_debian(suite: apt.Suite, package: str, line: str, into: Path) -> Path:
    try:
        return suite.upstream_tarball(package, line, into)
    except Failure as error:
        # Some mirrors lack the source package of a kernel whose binary packages they have.
        if package != 'linux':
            raise
        try:
            tarball = suite.kernel_tarball(line, into)
        except Failure:
            raise error from None
        say(f"The mirror has no release tarball of Linux {line}.y: using Debian's "
            f"linux-source-{line}, which has Debian's patches")
        return tarball


def _fetch(package: str, line: str, suite: str) -> Path:
    def produce(entry: Path) -> None:
        log = cache.new_log(f'{package}-{line}-source')
        download, tree = entry / 'download', entry / 'tree'
        download.mkdir()
        tree.mkdir()
        debian = not upstream.mirror(package) and apt.mirror(suite.endswith('-security'))
        with progress(f'Fetching {package} {line}.y from '
                      + (f'Debian {suite}' if debian else 'its release tarball')):
            tarball = _from_debian(apt.Suite(suite, log), package, line, download) if debian \
                else upstream.tarball(package, line, download)
            logged(['tar', '-xf', tarball, '--strip-components=1', '--no-same-owner', '-C', tree],
                   log)
        (entry / 'identity').write_text(output(['sha256sum', tarball])[:20])
        shutil.rmtree(download)

    return cache.entry('sources', f'{package}-{line}', produce) / 'tree'


def _kernel_version(path: Path) -> str:
    fields = dict(re.findall(r'^(VERSION|PATCHLEVEL|SUBLEVEL|EXTRAVERSION) = ?(\S*)',
                             (path / 'Makefile').read_text(errors='replace'), re.M))
    if len(fields) != 4:
        raise Failure(f'{path}/Makefile names no kernel version')
    return '{VERSION}.{PATCHLEVEL}.{SUBLEVEL}{EXTRAVERSION}'.format(**fields)


def linux(line: str, kdir: Path | None = None) -> Tree:
    """The user's tree if there is one, and otherwise a release of the line."""
    if kdir is None:
        path = _fetch('linux', line, LINES[line])
        return Tree(path, _kernel_version(path))
    if not kdir.is_dir():
        raise Failure(f'KDIR={kdir} is not a folder')
    for name in ('kernel/events/core.c', 'Makefile'):
        if not (kdir / name).is_file():
            raise Failure(f'KDIR={kdir} is not a Linux source tree: it has no {name}')
    return Tree(kdir.resolve(), _kernel_version(kdir), pristine=False)


def qemu() -> Tree:
    """A release of the QEMU line that the virtual PMU is written for."""
    path = _fetch('qemu', QEMU_LINE, QEMU_SUITE)
    return Tree(path, (path / 'VERSION').read_text().strip())


def qemu_environment(tree: Tree) -> dict[str, str]:
    """Where QEMU's build finds its Python modules, which Debian's tarball leaves out."""
    if any(tree.path.glob('python/wheels/meson-*.whl')):
        return {}

    def produce(entry: Path) -> None:
        with progress(f'Fetching meson from Debian {MESON_SUITE}'):
            suite = apt.Suite(MESON_SUITE, cache.new_log('meson-source'))
            for package in ('meson', 'python3-pycotap'):
                suite.unpack(package, entry)

    modules = cache.entry('sources', 'meson', produce) / 'usr/lib/python3/dist-packages'
    return {'PYTHONPATH': str(modules)}


def busybox(arch: str) -> Path:
    """Debian's static busybox for another architecture."""
    def produce(entry: Path) -> None:
        if not apt.mirror():
            raise Failure(f"the {arch} guest needs Debian's busybox, and this machine has no "
                          'Debian mirror')
        with progress(f'Fetching busybox for {arch} from Debian {BUSYBOX_SUITE}'):
            apt.Suite(BUSYBOX_SUITE, cache.new_log(f'busybox-{arch}'), arch).unpack(
                'busybox-static', entry)

    return cache.entry('sources', f'busybox-{arch}', produce) / 'bin/busybox'
