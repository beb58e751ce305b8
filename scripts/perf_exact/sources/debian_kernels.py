# SPDX-License-Identifier: GPL-2.0
"""Debian's kernel packages, as a user downloads them."""

import re
from pathlib import Path

from ..base import cache
from ..base.errors import Failure
from ..base.process import output
from ..base.progress import progress
from . import apt
from .lines import LINES

# The lines that have a kernel package. A suite's package is of the newest line that it carries.
PACKAGED = [line for line in LINES
            if line == next(other for other in LINES if LINES[other] == LINES[line])]


def kernel_package(line: str, flavour: str = 'amd64') -> Path:
    """The line's newest linux-image package, with the other parts of that kernel beside it."""
    def produce(entry: Path) -> None:
        if not apt.mirror():
            raise Failure("Debian's kernel is needed, and this machine has no Debian mirror")
        with progress(f'Fetching linux-image-{flavour} from Debian {LINES[line]}'):
            suite = apt.Suite(LINES[line], cache.new_log(f'debian-{line}'))
            wanted = [f'linux-image-{flavour}']
            for name in wanted:
                depends = output(['dpkg-deb', '--field', suite.download(name, entry), 'Depends'])
                parts = re.findall(r'linux-(?:image|binary|modules)-\d[^\s,]*', depends)
                wanted += [part for part in parts if part not in wanted]

    folder = cache.entry('sources', f'debian-{line}-{flavour}', produce)
    return min(folder.glob('linux-image-[0-9]*.deb'))
