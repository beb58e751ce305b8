# SPDX-License-Identifier: GPL-2.0
"""The few files in which a patched tree differs from its base."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..base import git
from ..base.errors import Failure
from ..sources.trees import Tree
from . import c_excerpt, wiring
from .model import TestFile

# A path in the tree -> its contents, or None for a file that a patch removes
Overlay = dict[str, bytes | None]

_GIT_HEADER = re.compile(r'^diff --git a/(\S+) b/(\S+)$', re.M)
_PLAIN_HEADER = re.compile(r'^--- (?:/dev/null|[^/\s]+/(\S+)).*\n'
                           r'\+\+\+ (?:/dev/null|[^/\s]+/(\S+))', re.M)


def touched(patches: Iterable[Path], tests: Iterable[TestFile] = ()) -> set[str]:
    """The paths that these patches and tests write."""
    paths = {path for test in tests for path in wiring.touched(test)}
    for patch in patches:
        text = patch.read_text(errors='surrogateescape')
        for pair in _GIT_HEADER.findall(text) or _PLAIN_HEADER.findall(text):
            paths.update(filter(None, pair))
    return paths


def read(path: Path) -> bytes:
    """A file of a tree, with LF line ends even if git checked it out with CRLF."""
    return path.read_bytes().replace(b'\r\n', b'\n')


def _copy(source: Path, target: Path) -> None:
    target.write_bytes(read(source))
    shutil.copymode(source, target)


@contextlib.contextmanager
def excerpt(tree: Tree, paths: Iterable[str]) -> Iterator[Path]:
    """A temporary copy of some files of a tree."""
    with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
        folder = Path(name).resolve()
        for path in paths:
            if (tree.path / path).is_file():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                _copy(tree.path / path, folder / path)
        yield folder


def write(folder: Path, files: Overlay) -> None:
    """Put an overlay on an excerpt."""
    for path, text in files.items():
        if text is None:
            (folder / path).unlink(missing_ok=True)
        else:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text)


def apply_patches(folder: Path, patches: Sequence[Path], tree: Tree) -> None:
    """Apply patches to an excerpt, without fuzz."""
    if not patches or not git.attempt(folder, 'apply', *patches).returncode:
        return
    # git writes the patches before the one that fails: start again, to name it.
    for path in touched(patches):
        (folder / path).unlink(missing_ok=True)
        if (tree.path / path).is_file():
            _copy(tree.path / path, folder / path)
    for patch in patches:
        check_applies(folder, patch, tree)
        git.run(folder, 'apply', patch)


def check_applies(folder: Path, patch: Path, tree: Tree) -> None:
    """Raise an error that names the patch and the place, if it does not apply."""
    done = git.attempt(folder, 'apply', '--check', patch)
    if done.returncode:
        raise Failure(f'{patch.name} does not apply to version {tree.version}:\n'
                      + re.sub(r'(?m)^(error: )?', '  ', done.stderr.rstrip()))


def absent(tree: Tree, patches: Sequence[Path]) -> list[Path]:
    """The patches that a tree does not have yet."""
    if tree.pristine:
        return list(patches)
    # Last first, because a later patch may change the lines of an earlier one.
    with excerpt(tree, touched(patches)) as folder:
        return [patch for patch in reversed(patches)
                if git.attempt(folder, 'apply', '--reverse', patch).returncode][::-1]


def has_other_text(tree: Tree, test: TestFile) -> bool:
    """Whether a tree's file is neither this test, nor the part of it that a fix's mails bring."""
    path = tree.path / wiring.destination(test)
    if wiring.is_merged(test) or not path.exists() or read(path) == test.path.read_bytes():
        return False
    if test.layer != 'selftests' or path.suffix not in ('.c', '.h'):
        return True
    layer = next(folder for folder in test.path.parents if folder.name == test.layer)
    return not c_excerpt.is_cut_from(read(path).decode(errors='replace'), test.path.read_text(),
                                     (header.read_text() for header in layer.rglob('*.h')))


def make(tree: Tree, patches: Sequence[Path], tests: Sequence[TestFile] = ()) -> Overlay:
    """The result of applying patches and adding tests."""
    patches = absent(tree, patches)
    paths = touched(patches, tests)
    with excerpt(tree, paths) as folder:
        apply_patches(folder, patches, tree)
        for test in tests:
            wiring.add(folder, test)
        return {path: (folder / path).read_bytes() if (folder / path).exists() else None
                for path in sorted(paths)}


def make_on(tree: Tree, first: Overlay, patches: Sequence[Path],
            tests: Sequence[TestFile]) -> Overlay:
    """The same, on top of another overlay."""
    if not first:
        return make(tree, patches, tests)
    with excerpt(tree, touched(patches, tests)) as folder:
        write(folder, first)
        return first | make(Tree(folder, tree.version, pristine=False), patches, tests)
