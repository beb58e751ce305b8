# SPDX-License-Identifier: GPL-2.0
"""Source trees: pristine ones in the cache, and the user's own."""

import functools
import re
import shutil
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base import cache
from ..base.errors import Failure, UsageError
from ..base.process import logged, output
from ..base.progress import progress, say
from ..base.spelling import option
from . import apt, lines, tarballs
from .lines import LINES

QEMU_LINE = '10.0'
QEMU_SUITE = 'trixie'

# Where an exact release of Linux is looked for
_KERNEL_SUITES = ('trixie-backports', 'trixie-security', 'trixie', 'bookworm-backports',
                  'bookworm-security', 'bookworm', 'forky', 'sid')

# What is no source in a user's tree, as patterns for rsync. With any of Kbuild's products in the
# source tree, it refuses O= or reads stale headers.
NOT_SOURCES = ('.git', '/build', '/results', '/.config*', '/include/config', '/include/generated',
               '/arch/*/include/generated', '/usr/include/*/', '*.o', '*.a', '*.ko', '.*.cmd',
               '/vmlinux*', '/.tmp_*')


def _find_test(pattern: str) -> list[str]:
    """One of NOT_SOURCES, for find."""
    test = ['-path', f'.{pattern.rstrip("/")}'] if pattern.startswith('/') else ['-name', pattern]
    return [*test, '-type', 'd'] if pattern.endswith('/') else test


@dataclass(frozen=True)
class Tree:
    """A source tree, which is only ever read."""

    path: Path
    version: str
    pristine: bool = True

    @property
    def is_tested(self) -> bool:
        """Whether it is a release that a line's patches are written for."""
        return self.pristine and self.version in lines.TESTED.values()

    @functools.cached_property
    def listing(self) -> dict[str, str]:
        """The size and the time of change of each source file, when a command first looked."""
        pruned = [word for pattern in NOT_SOURCES for word in ('-o', *_find_test(pattern))][1:]
        text = output(['find', '.', '(', *pruned, ')', '-prune', '-o', '!', '-type', 'd',
                       '-printf', r'%P\0%s %C@\0'], self.path).split('\0')
        return dict(sorted(zip(text[::2], text[1::2])))

    def identity(self, matters: Callable[[str], object] = bool) -> str:
        """A key that changes whenever a file does whose path matters."""
        if self.pristine:
            return (self.path.parent / 'identity').read_text()
        return cache.digest(str(self.path),
                            [entry for entry in self.listing.items() if matters(entry[0])])


def _label(version: str) -> str:
    return version if lines.is_release(version) else f'{version}.y'


def _from_debian(suite: apt.Suite, package: str, version: str, into: Path) -> Path:
    try:
        return suite.upstream_tarball(package, version, into)
    except Failure as error:
        # Some mirrors lack the source package of a kernel whose binary packages they have.
        if package != 'linux':
            raise
        try:
            tarball = suite.kernel_tarball(version, into)
        except Failure:
            raise error from None
        say(f"The mirror has no release tarball of Linux {_label(version)}: using Debian's "
            f"{tarball.name.removesuffix('.tar.xz')}, which has Debian's patches")
        return tarball


def _download(package: str, version: str, suites: Sequence[str], log: Path, into: Path) -> Path:
    """From Debian if the machine uses its archive and that has it, and otherwise from upstream."""
    for name in suites:
        if tarballs.mirror(package) or not apt.mirror(name.endswith('-security')):
            continue
        try:
            suite = apt.Suite(name, log)
            if len(suites) == 1 or suite.newest(package, version):
                with progress(f'Fetching {package} {_label(version)} from Debian {name}'):
                    return _from_debian(suite, package, version, into)
        except Failure as error:
            say(f'notice: {error}')
    with progress(f'Fetching {package} {_label(version)} from its release tarball'):
        return tarballs.tarball(package, version, into)


def _fetch(package: str, version: str, suites: Sequence[str]) -> Path:
    def produce(entry: Path) -> None:
        log = cache.new_log(f'{package}-{version}-source')
        download, tree = entry / 'download', entry / 'tree'
        download.mkdir()
        tree.mkdir()
        tree.chmod(0o755)       # copies of the tree get this mode, not that of today's umask
        tarball = _download(package, version, suites, log, download)
        logged(['tar', '-xf', tarball, '--strip-components=1', '--no-same-owner', '-C', tree], log)
        (entry / 'identity').write_text(output(['sha256sum', tarball])[:20])
        shutil.rmtree(download)

    return cache.entry('sources', f'{package}-{version}', produce) / 'tree'


def _kernel_version(path: Path) -> str:
    fields = dict(re.findall(r'^(VERSION|PATCHLEVEL|SUBLEVEL|EXTRAVERSION) = ?(\S*)',
                             (path / 'Makefile').read_text(errors='replace'), re.M))
    if len(fields) != 4:
        raise Failure(f'{path}/Makefile names no kernel version')
    return '{VERSION}.{PATCHLEVEL}.{SUBLEVEL}{EXTRAVERSION}'.format(**fields)


def _line(line: str) -> Path:
    """Some release of a line. The tested one will do, if it has been fetched by its own name."""
    for name in (line, lines.TESTED[line]):
        if (known := cache.use('sources', f'linux-{name}') / 'tree').exists():
            return known
    return _fetch('linux', line, [LINES[line]])


def _release(version: str) -> Path:
    """One release. The tree that stands for its line may be that release, and have builds."""
    line = lines.of(version)
    known = cache.use('sources', f'linux-{line}') / 'tree'
    if known.exists() and _kernel_version(known) == version:
        return known
    try:
        return _fetch('linux', version, list(dict.fromkeys([LINES[line], *_KERNEL_SUITES])))
    except Failure as error:
        raise Failure(f'no source has Linux {version}: {error}') from error


def linux(version: str, kdir: Path | None = None) -> Tree:
    """The user's tree if there is one, and otherwise this release, or a release of this line."""
    if kdir is None:
        path = _line(version) if version in LINES else _release(version)
        return Tree(path, _kernel_version(path))
    if not kdir.is_dir():
        raise UsageError(f'{option("KDIR", kdir)} is not a folder')
    for name in ('kernel/events/core.c', 'Makefile'):
        if not (kdir / name).is_file():
            raise UsageError(f'{option("KDIR", kdir)} is not a Linux source tree: it has no {name}')
    return Tree(kdir.resolve(), _kernel_version(kdir), pristine=False)


def qemu() -> Tree:
    """A release of the QEMU line that the virtual PMU is written for."""
    path = _fetch('qemu', QEMU_LINE, [QEMU_SUITE])
    return Tree(path, (path / 'VERSION').read_text().strip())


def _upstream_wheels(into: Path, modules: Path) -> None:
    """Unpack the Python modules that QEMU's own tarball carries."""
    with progress("Fetching meson from QEMU's release tarball"):
        tarball = tarballs.tarball('qemu', QEMU_LINE, into)
        output(['tar', '-xf', tarball, '--wildcards', '*/python/wheels/*.whl'], into)
        tarball.unlink()
    for wheel in into.glob('*/python/wheels/*.whl'):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(modules)


def qemu_environment(tree: Tree) -> dict[str, str]:
    """Where QEMU's build finds its Python modules, which Debian's tarball leaves out."""
    if any(tree.path.glob('python/wheels/meson-*.whl')):
        return {}
    modules = 'usr/lib/python3/dist-packages'

    def produce(entry: Path) -> None:
        try:
            with progress(f'Fetching meson from Debian {QEMU_SUITE}'):
                suite = apt.Suite(QEMU_SUITE, cache.new_log('meson-source'))
                for package in ('meson', 'python3-pycotap'):
                    suite.unpack(package, entry)
        except Failure as error:
            say(f'notice: {error}')
            shutil.rmtree(entry / 'usr', ignore_errors=True)
            _upstream_wheels(entry, entry / modules)

    return {'PYTHONPATH': str(cache.entry('sources', 'meson', produce) / modules)}
