# SPDX-License-Identifier: GPL-2.0
"""Downloads from the machine's Debian mirror, through an apt state of our own."""

import re
import shutil
from pathlib import Path

from ..base import cache
from ..base.errors import Failure
from ..base.process import logged, output
from .lines import is_release

KEYRING = Path('/usr/share/keyrings/debian-archive-keyring.gpg')


def mirror(security: bool = False) -> str:
    """The main or the security archive of Debian among the machine's sources, if there is one."""
    release = '(bookworm|trixie|forky|sid|(old)*stable)'
    if security:
        release += '-security'
    if shutil.which('apt-get') and KEYRING.exists():
        targets = output(['apt-get', 'indextargets', '--no-release-info', '--format',
                          '$(REPO_URI) $(RELEASE) $(COMPONENT)'])
        for line in targets.splitlines():
            if match := re.fullmatch(rf'(\S+) {release} main', line):
                return match[1]
    return ''


class Suite:
    """One suite of the archive, verified by the installed Debian keyring."""

    def __init__(self, name: str, log: Path, arch: str = '') -> None:
        self._name = name
        self._log = log
        state = cache.folder('apt') / '-'.join(filter(None, (name, arch)))
        self._options: list[str | Path] = ['-q', '-c', state / 'apt.conf']
        if arch:
            self._options += ['-o', f'APT::Architecture={arch}', '-o', f'APT::Architectures={arch}']
        with cache.lock(f'apt-{state.name}'):       # apt does not wait for its own lock
            self._configure(state)
            logged(['apt-get', *self._options, 'update', '--error-on=any'], log)

    def _configure(self, state: Path) -> None:
        for part in ('lists/partial', 'archives/partial', 'empty'):
            (state / part).mkdir(parents=True, exist_ok=True)
        (state / 'status').touch()
        archive = mirror(self._name.endswith('-security'))
        (state / 'sources.list').write_text(''.join(
            f'{kind} [signed-by={KEYRING}] {archive} {self._name} main\n'
            for kind in ('deb', 'deb-src')))
        # The machine's proxy settings hold; its hooks, which write to its own state, do not.
        (state / 'apt.conf').write_text(f'''
            #clear APT::Update;
            Dir::Etc::sourcelist "{state}/sources.list";
            Dir::Etc::sourceparts "{state}/empty";
            Dir::Etc::preferences "{state}/empty/none";
            Dir::Etc::preferencesparts "{state}/empty";
            Dir::State::lists "{state}/lists";
            Dir::State::status "{state}/status";
            Dir::Cache "{state}";
            APT::Default-Release "";
            APT::Sandbox::User "root";
            Acquire::Languages "none";
            Acquire::Retries "3";
        '''.replace('            ', ''))

    def newest(self, package: str, version: str) -> str:
        """Debian's last version of a source package within a line or a release, if it has one."""
        known = output(['apt-cache', *self._options, 'showsrc', '--only-source', package])
        versions = re.findall(rf'^Version: ((?:\d+:)?{re.escape(version)}[.+-]\S*)$', known, re.M)
        return max(versions, key=lambda text: [int(n) for n in re.findall(r'\d+', text)],
                   default='')

    def upstream_tarball(self, package: str, version: str, into: Path) -> Path:
        """Download a release, or the newest one of a line, without Debian's patches."""
        newest = self.newest(package, version)
        if not newest:
            raise Failure(f'Debian {self._name} no longer has {package} {version}')
        logged(['apt-get', *self._options, 'source', '--download-only', '--only-source',
                f'{package}={newest}'], self._log, into)
        return next(into.glob('*.orig.tar.*z'))

    def download(self, package: str, into: Path) -> Path:
        """Download a binary package."""
        logged(['apt-get', *self._options, 'download', package], self._log, into)
        return next(into.glob(f'{package.partition("=")[0]}_*.deb'))

    def unpack(self, package: str, into: Path) -> None:
        """Unpack a binary package without installing it."""
        deb = self.download(package, into)
        logged(['dpkg-deb', '-x', deb, into], self._log)
        deb.unlink()

    def kernel_tarball(self, version: str, into: Path) -> Path:
        """Download a kernel line or release from its binary package, which has Debian's patches."""
        name = 'linux-source-' + '.'.join(version.split('.')[:2])
        self.unpack(f'{name}={self.newest("linux", version)}' if is_release(version) else name,
                    into)
        return into / f'usr/src/{name}.tar.xz'
