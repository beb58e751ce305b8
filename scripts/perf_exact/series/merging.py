# SPDX-License-Identifier: GPL-2.0
"""Three-way merges of a patch's files: git's, and one that lets two changes touch."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..base import git
from . import overlay
from .overlay import Overlay

_SIDES = ('ours', 'base', 'theirs')

# Of our files, the base and their files
Merge = Callable[[Overlay, Overlay, Overlay], Overlay | None]

# The first line of the base that goes, the one after the last, and the lines that come
_Change = tuple[int, int, list[bytes]]


def _each_file(merge: Callable[[Path], bytes | None], ours: Overlay, base: Overlay,
               theirs: Overlay) -> Overlay | None:
    merged: Overlay = {}
    with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
        folder = Path(name).resolve()
        for path in base:
            sides = dict(zip(_SIDES, (ours[path], base[path], theirs[path])))
            if None in sides.values():
                return None
            overlay.write(folder, sides)
            merged[path] = merge(folder)
            if merged[path] is None:
                return None
    return merged


def _by_git(folder: Path) -> bytes | None:
    failed = git.attempt(folder, 'merge-file', '--quiet', *_SIDES).returncode
    return None if failed else (folder / 'ours').read_bytes()


def _lines(path: Path) -> list[bytes]:
    return re.findall(rb'[^\n]*\n|[^\n]+', path.read_bytes())


def _changes(folder: Path, side: str) -> list[_Change]:
    diff = git.attempt(folder, 'diff', '--no-index', '--unified=0', 'base', side).stdout
    new, found = _lines(folder / side), []
    for header in re.findall(r'(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@', diff):
        start, gone, first, come = (int(number or 1) for number in header)
        start -= bool(gone)     # an empty range names the line before it
        found.append((start, start + gone, new[first - 1:first - 1 + come]))
    return found


def _by_lines(folder: Path) -> bytes | None:
    changes = sorted([*_changes(folder, 'ours'), *_changes(folder, 'theirs')])
    for (start, end, _), (next_start, next_end, _) in zip(changes, changes[1:]):
        if next_start < end or (start, end) == (next_start, next_end):
            return None
    text = _lines(folder / 'base')
    for start, end, lines in reversed(changes):
        text[start:end] = lines
    return b''.join(text)


def strict(ours: Overlay, base: Overlay, theirs: Overlay) -> Overlay | None:
    """None if both sides change the same lines in different ways, or lines that are adjacent."""
    return _each_file(_by_git, ours, base, theirs)


def close(ours: Overlay, base: Overlay, theirs: Overlay) -> Overlay | None:
    """None only if both sides change the same lines. It is for changes that are both known."""
    return _each_file(_by_lines, ours, base, theirs)
