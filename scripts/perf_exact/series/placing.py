# SPDX-License-Identifier: GPL-2.0
"""Puts one patch in an excerpt or takes it out: in any of its versions, exactly or by a merge.

The base of a three-way merge is the release that the version was written for, with the patches
before it. Where some of those are left out, the patch is first moved onto the rest. The changes
that it meets there are all our own, so it may go right beside one.
"""

import functools
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..base import git
from ..base.errors import Failure
from ..base.progress import say
from ..sources import lines, trees
from ..sources.lines import TESTED
from ..sources.trees import Tree
from . import hunks, manifest, merging, overlay, versions
from .model import Patch, Series
from .overlay import Overlay
from .versions import Version


@dataclass(frozen=True)
class Placed:
    """How a patch went in."""

    version: Version
    before: Overlay
    after: Overlay
    is_merged: bool

    def mail(self) -> str:
        """The version's message, with a diff that applies exactly where the patch was placed."""
        with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
            folder = Path(name).resolve()
            git.run(folder, 'init', '--quiet')
            for files in (self.before, self.after):
                overlay.write(folder, files)
                git.commit_all(folder, 'side')
            made = git.run(folder, *git.FORMAT_PATCH, '--stdout', '-1',
                           f'--unified={hunks.context(folder, "HEAD")}')
        head, dashes, _ = self.version.path.read_text().partition('\n---\n')
        return head + dashes + made.partition(dashes)[2]


def touched(series: Series, patches: Sequence[Patch], version: str) -> set[str]:
    """The paths that any version of these patches writes."""
    return overlay.touched(each.path for patch in patches
                           for each in versions.of(series, patch, version))


def contents(folder: Path, paths: set[str]) -> Overlay:
    """Some files of an excerpt."""
    return {path: (folder / path).read_bytes() if (folder / path).exists() else None
            for path in sorted(paths)}


def _exactly(folder: Path, version: Version) -> Placed | None:
    paths = overlay.touched([version.path])
    before = contents(folder, paths)
    if git.attempt(folder, 'apply', version.path).returncode:
        return None
    return Placed(version, before, contents(folder, paths), is_merged=False)


def _by_merge(folder: Path, version: Version, origin: Placed | None,
              merge: merging.Merge) -> Placed | None:
    if not origin:
        return None
    before = contents(folder, set(origin.before))
    after = merge(before, origin.before, origin.after)
    if not after or after == before:
        return None
    overlay.write(folder, after)
    return Placed(version, before, after, is_merged=True)


@functools.cache
def _release(version: str) -> Tree | None:
    try:
        return trees.linux(version)
    except Failure as error:
        say(f'notice: no three-way merge from Linux {version}: {error}')
        return None


@functools.cache
def _history(root: Path, release: str, only: frozenset[str] | None = None) -> dict[Path, Placed]:
    """What each file of the series does to a release, with all patches or with @only some."""
    if not (tree := _release(release)):
        return {}
    series = manifest.load(root, lines.of(release), release)
    patches = [patch for patch in series.patches if only is None or patch.name in only]
    whole = {} if only is None else _history(root, release)
    if only is not None and patches == series.patches:
        return whole

    bases = () if tree.is_tested else TESTED.values()      # whose histories rest on no other

    def place(folder: Path, patch: Patch) -> Placed | None:
        for origin in whole.values():
            if origin.version.patch.name == patch.name:
                return _by_merge(folder, origin.version, origin, merging.close)
        return put(folder, [each if each.release in bases else replace(each, is_near=False)
                            for each in versions.of(series, patch, release)])

    with overlay.excerpt(tree, touched(series, patches, release)) as folder:
        found = [place(folder, patch) for patch in patches]
    return {placed.version.path: placed for placed in found if placed}


def _origins(version: Version, only: frozenset[str] | None) -> Iterator[Placed | None]:
    for names in dict.fromkeys([only, None]) if version.is_near else ():
        yield _history(version.path.parents[3], version.release, names).get(version.path)


def put(folder: Path, candidates: Sequence[Version],
        only: frozenset[str] | None = None) -> Placed | None:
    """Apply the first version that suits. @only names the patches that the excerpt is to have."""
    for version in candidates:
        if not version.suits(folder):
            continue
        if placed := _exactly(folder, version):
            return placed
        for origin in _origins(version, only):
            if placed := _by_merge(folder, version, origin, merging.strict):
                return placed
    return None


def _added_lines(version: Version) -> list[bytes]:
    return re.findall(rb'(?m)^\+(?!\+\+ )(.*)', overlay.read(version.path))


def _has_added_lines(folder: Path, version: Version) -> bool:
    """A quick test, which spares the download of a base where the patch cannot be present."""
    files = contents(folder, overlay.touched([version.path]))
    present = {line for text in files.values() for line in (text or b'').splitlines()}
    return present.issuperset(_added_lines(version))


def _has_removed_lines(folder: Path, origin: Placed) -> bool:
    """Whether what a patch removes is still there. A merge would only put it in twice.

    A part is enough if the patch adds nothing to know it by: the tree may never have had the rest.
    """
    def count(files: Overlay, removed: bytes) -> int:
        return sum((text or b'').count(removed) for text in files.values())

    runs = [re.sub(rb'(?m)^-', b'', run) for run in re.findall(
        rb'(?m)(?:^-(?!--).*\n)+', overlay.read(origin.version.path).partition(b'\n---\n')[2])]
    gone = [run for run in runs if count(origin.after, run) < count(origin.before, run)]
    here = contents(folder, set(origin.before))
    left = [run for run in gone if count(here, run) >= count(origin.before, run)]
    return bool(left) and (left == gone or not _added_lines(origin.version))


def take_out(folder: Path, candidates: Sequence[Version]) -> bool:
    """Reverse a patch if the excerpt has all of one of its versions. Tell whether it had."""
    likely = [version for version in candidates if _has_added_lines(folder, version)]
    if any(not git.attempt(folder, 'apply', '--reverse', version.path).returncode
           for version in likely):
        return True
    undoing = (replace(origin, before=origin.after, after=origin.before)
               for version in likely for origin in _origins(version, None)
               if origin and not _has_removed_lines(folder, origin))
    return any(_by_merge(folder, each.version, each, merging.close) for each in undoing)
