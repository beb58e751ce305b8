# SPDX-License-Identifier: GPL-2.0
"""patches/linux/LINE/series: the files of a line's patches, in order, as quilt reads them."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..base.errors import Failure
from ..base.spelling import command
from ..base.words import read_words
from ..sources import lines


def folder(root: Path, line: str) -> Path:
    """Where a line has its list, and the patches that it shares with no newer line."""
    return root / 'patches/linux' / line


def read(root: Path, line: str) -> list[Path]:
    """The files that a line's list names."""
    listing = folder(root, line) / 'series'
    advice = f'If the manifests and the files are right, run {command("generate")}'
    if not listing.is_file():
        raise Failure(f'there is no file {listing}. {advice}')
    paths = []
    for number, words in read_words(listing):
        name = ' '.join(words)
        path = Path(os.path.normpath(listing.parent / name))
        if not path.is_file():
            raise Failure(f'{listing}:{number}: there is no file {name}. {advice}')
        paths.append(path)
    return paths


def nearest(root: Path, name: str, candidates: Sequence[str]) -> Path | None:
    """The file of a patch in the first of these lines that has one."""
    paths = (folder(root, line) / f'{name}.patch' for line in candidates)
    return next((path for path in paths if path.is_file()), None)


def copies(root: Path, name: str, line: str) -> list[Path]:
    """The files of a patch that a line sees. It takes the first: its own, or a newer line's."""
    paths = (folder(root, each) / f'{name}.patch' for each in (line, *lines.newer(line)))
    return [path for path in paths if path.is_file()]


def variants(root: Path, name: str, line: str) -> list[Path]:
    """The files of a patch for older releases that get this line. Their folders name them."""
    paths = folder(root, line).parent.glob(f'*.*.*/{name}.patch')
    return sorted((path for path in paths if lines.of(path.parent.name) == line),
                  key=lambda path: list(map(int, path.parent.name.split('.'))))


def text(root: Path, line: str, names: Sequence[str]) -> str:
    """A list of these patches. Each is the line's own file, or else the next newer line's."""
    entries = [f'# The patches for Linux {line}. The manifests in ../topics describe them.']
    for name in names:
        paths = copies(root, name, line)
        if not paths:
            raise Failure(f'there is no file {folder(root, line) / name}.patch, and its manifest '
                          f'does not say why {line} goes without {name}')
        entries.append(os.path.relpath(paths[0], folder(root, line)))
    return '\n'.join(entries) + '\n'
