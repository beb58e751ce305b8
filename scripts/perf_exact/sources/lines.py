# SPDX-License-Identifier: GPL-2.0
"""The kernel lines, and which copy of a file each of them takes."""

import re
from collections.abc import Collection
from pathlib import Path

# LINUX= -> the Debian suite that carries that line; the newest first
LINES = {'7.3': 'trixie-backports', '6.18': 'trixie-backports', '6.12': 'trixie-security',
         '6.1': 'bookworm-security'}
NEWEST = next(iter(LINES))

# The release that each line's patches are written for. There, every test must find its fault.
TESTED = {'7.3': '7.3.8', '6.18': '6.18.15', '6.12': '6.12.122', '6.1': '6.1.195'}

# The line that each is backported from. 6.12.122 and 7.3 share changes that 6.18.15 is too old for.
_PARENTS = {'6.18': '7.3', '6.12': '7.3', '6.1': '6.12'}


def _number(version: str, parts: int = 2) -> list[int]:
    return [int(part) for part in re.findall(r'\d+', version)[:parts]]


def is_release(text: str) -> bool:
    """Whether this names one release, as 6.12.95 does, and not a line."""
    return bool(re.fullmatch(r'[1-9]\d?(\.(0|[1-9]\d{0,2})){2}', text, re.A))


def covers(last: str, version: str) -> bool:
    """Whether a version is this release, or an earlier one of the same line."""
    return _number(last) == _number(version) and _number(version, 3) <= _number(last, 3)


def is_older(version: str) -> bool:
    """Whether a version is before the tested release of the line that it gets."""
    return _number(version, 3) < _number(TESTED[of(version)], 3)


def of(version: str, among: Collection[str] = LINES) -> str:
    """The line whose series suits a version: its own, or else the next after it."""
    return min((line for line in among if _number(line) >= _number(version)), key=_number,
               default=NEWEST)


def around(version: str) -> list[str]:
    """A version's own line, or else the lines just after and just before it."""
    before = next((line for line in LINES if _number(line) <= _number(version)), of(version))
    return list(dict.fromkeys([of(version), before]))


def neighbours(line: str) -> list[str]:
    """The lines just after and just before this one."""
    order = list(LINES)
    return [other for other in order if abs(order.index(other) - order.index(line)) == 1]


def place(folder: Path, name: str, line: str) -> Path:
    """Where a line keeps its own copy of a test file."""
    return folder / name if line == NEWEST else folder / 'compat' / line / name


def newer(line: str) -> list[str]:
    """The lines whose patches and tests this one may share: its parent, and that one's."""
    return [_PARENTS[line], *newer(_PARENTS[line])] if line in _PARENTS else []


def unrelated(line: str) -> list[str]:
    """The lines that take no patch from this one."""
    return [other for other in LINES if line not in (other, *newer(other))]


def copies(folder: Path, name: str, line: str) -> list[Path]:
    """The copies of a file that a line sees. It takes the first: its own, or a newer line's."""
    places = (place(folder, name, each) for each in (line, *newer(line)))
    return [path for path in places if path.is_file()]
