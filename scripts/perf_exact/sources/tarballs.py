# SPDX-License-Identifier: GPL-2.0
"""Downloads of the projects' own release tarballs, for machines without a Debian mirror."""

import hashlib
import http.client
import os
import re
import shutil
import urllib.parse
import urllib.request
from pathlib import Path

from ..base.errors import Failure

# A package -> the variable that names a mirror of it, and the site that it mirrors
SITES = {'linux': ('PERF_EXACT_LINUX_MIRROR', 'https://cdn.kernel.org/pub/linux/kernel'),
         'qemu': ('PERF_EXACT_QEMU_MIRROR', 'https://download.qemu.org')}

# QEMU keeps every release, and publishes no list of checksums.
QEMU_RELEASE = ('qemu-10.0.13.tar.xz',
                '4a59b74dac7ead8b162a7c4595dcbbeebe989b90c89cfe6bb4dec5447342f6fa')

_SILENCE_SECONDS = 60


def mirror(package: str) -> str:
    """The user's choice of a URL or folder, if there is one."""
    return os.environ.get(SITES[package][0], '')


def _site(package: str) -> str:
    variable, default = SITES[package]
    place = mirror(package) or default
    if urllib.parse.urlsplit(place).scheme in ('https', 'http', 'file'):
        return place.rstrip('/')
    folder = Path(place).expanduser()
    if not folder.is_dir():
        raise Failure(f'{variable}={place} is neither a folder nor an https, http or file URL')
    return folder.resolve().as_uri()


def _download(url: str, into: Path) -> Path:
    path = into / url.rpartition('/')[2]
    try:
        with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as source, \
                path.open('wb') as file:
            shutil.copyfileobj(source, file)
    except (OSError, http.client.HTTPException) as error:
        raise Failure(f'could not download {url}: {error}') from error
    return path


def _newest_linux(site: str, version: str, into: Path) -> tuple[str, str]:
    """The path below the site of a release, or of a line's last one, and its checksum."""
    major, minor, *exact = version.split('.')
    folder = f'v{major}.x'
    url = f'{site}/{folder}/sha256sums.asc'
    releases = re.findall(rf'^([0-9a-f]{{64}})  (linux-{major}\.{minor}(?:\.(\d+))?\.tar\.xz)$',
                          _download(url, into).read_text(errors='replace'), re.M)
    releases = [release for release in releases if exact in ([], [release[2] or '0'])]
    if not releases:
        raise Failure(f'{url} lists no release of Linux {version}')
    checksum, name, _ = max(releases, key=lambda release: int(release[2] or 0))
    return f'{folder}/{name}', checksum


def tarball(package: str, version: str, into: Path) -> Path:
    """Download a release, or the newest one of a line, and verify its checksum."""
    site = _site(package)
    name, right = _newest_linux(site, version, into) if package == 'linux' else QEMU_RELEASE
    path = _download(f'{site}/{name}', into)
    got = hashlib.sha256(path.read_bytes()).hexdigest()
    if got != right:
        raise Failure(f'{site}/{name} is corrupt or incomplete: its SHA-256 is {got}, not {right}')
    return path
