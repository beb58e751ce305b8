# SPDX-License-Identifier: GPL-2.0
"""The versions of a patch that may suit a tree: its line's, an older release's, another line's."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..sources import lines
from . import overlay, quilt
from .model import Patch, Series


@dataclass(frozen=True)
class Version:
    """A file of patches/linux."""

    patch: Patch
    path: Path
    release: str    # the one that it is known to apply to
    is_near: bool   # whether the tree is so like that release that a merge may be tried

    def _text(self, folder: Path) -> str:
        return ''.join((folder / path).read_text(errors='replace')
                       for path in overlay.touched([self.path]) if (folder / path).is_file())

    def is_replaced(self, folder: Path) -> bool:
        """Whether a tree has the upstream fix that the manifest knows of."""
        return bool(self.patch.upstream_code) and self.patch.upstream_code in self._text(folder)

    def suits(self, folder: Path) -> bool:
        """Whether a tree has the code that this version relies on, and none that it overlooks."""
        assumed = self.patch.assumes.get(self.path.parent.name)
        if not assumed:
            return True
        text = self._text(folder)
        return all(code in text for code in assumed.has) \
            and not any(code in text for code in assumed.lacks)


def _candidates(series: Series, patch: Patch, version: str) -> Iterator[Version]:
    variants = [Version(patch, path, path.parent.name, lines.covers(path.parent.name, version))
                for path in quilt.variants(series.root, patch.name, series.line)]
    yield from (variant for variant in variants if variant.is_near)
    home = patch.path.parent.name if series.line in patch.untested else series.line
    yield Version(patch, patch.path, lines.TESTED[home], True)
    yield from (variant for variant in variants if not variant.is_near)
    for line in lines.neighbours(series.line):
        if line not in patch.omissions:
            for path in quilt.copies(series.root, patch.name, line)[:1]:
                is_near = line in (*lines.around(version), *lines.newer(series.line)[:1])
                yield Version(patch, path, lines.TESTED[line], is_near)


def of(series: Series, patch: Patch, version: str) -> list[Version]:
    """For a tree of this version, the likeliest first."""
    by_path: dict[Path, Version] = {}
    for candidate in _candidates(series, patch, version):
        by_path.setdefault(candidate.path, candidate)
    return list(by_path.values())
