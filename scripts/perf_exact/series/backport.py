# SPDX-License-Identifier: GPL-2.0
"""The copies that older lines keep of patches and tests.

A backport is a whole mail. Below its "---", a line records the version of the newer line's patch
that it was made from.
"""

import hashlib
import re
import tempfile
from itertools import pairwise
from pathlib import Path

from ..base import cache, git
from ..base.errors import Failure
from ..base.spelling import command
from ..sources import lines
from ..sources.trees import Tree
from . import overlay, quilt
from .model import Patch, Series

_NOTE = re.compile(r'^\[ Backport:\s(.*?)\s\]\n\n', re.M | re.S)


def message(mail: str) -> str:
    """A mail up to its diffstat, without the note on how a backport differs."""
    return _NOTE.sub('', mail.partition('\n---\n')[0])


def record(newer: Path) -> str:
    """The line that names this version of a patch: its message, and the lines that it changes."""
    head, _, rest = newer.read_text().partition('\n---\n')
    changes = re.findall(r'(?m)^(?:[+-]|Backport-of: ).*', rest)
    version = hashlib.sha256('\n'.join([head, *changes]).encode()).hexdigest()[:12]
    return f'Backport-of: {newer.parent.name}/{newer.name} {version}\n'


def without_record(mail: str) -> str:
    """A backport as others get it, who don't have the newer patch."""
    return re.sub(r'\n---\nBackport-of: .*\n\n', '\n---\n', mail, count=1)


def newer_copy(series: Series, patch: Patch) -> Path | None:
    """If the line has its own copy of a patch, the one that it would take otherwise."""
    if patch.path.parent != quilt.folder(series.root, series.line):
        return None
    return quilt.nearest(series.root, patch.name, lines.newer(series.line))


def outdated(series: Series) -> list[str]:
    """A message for each backport whose newer patch has changed since it was made.

    A line rests on the backports of the newer lines too, whether it takes them or copies them.
    """
    found = []
    for patch in series.patches:
        copies = quilt.copies(series.root, patch.name, series.line)
        for own in quilt.variants(series.root, patch.name, series.line):
            if record(copies[0]) not in own.read_text():
                found.append(f'{own} was not made from the present version of {copies[0]}. Carry '
                             'the change over, and make this its line below "---":\n    '
                             + record(copies[0]).strip())
        for own, newer in pairwise(copies):
            if record(newer) not in own.read_text():
                found.append(
                    f'{own} was not made from the present version of {newer}. Carry the change '
                    f'over with {command("edit", LINUX=own.parent.name)}. If the backport needs '
                    f'none, make this its line below "---":\n    {record(newer).strip()}')
    return found


def _makes(diff: Path, repository: Path, commit: str) -> bool:
    """Whether a diff makes the same change as a commit."""
    with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
        index = {'GIT_INDEX_FILE': f'{name}/index'}
        git.run(repository, 'read-tree', f'{commit}^', env=index)
        return not git.attempt(repository, 'apply', '--cached', diff, env=index).returncode \
            and not git.attempt(repository, 'diff', '--cached', '--quiet', commit,
                                env=index).returncode


def store(mail: str, repository: Path, commit: str, own: Path, newer: Path) -> None:
    """Keep a commit's mail as the line's own copy, unless the newer line's will do."""
    same_message = message(mail) == message(newer.read_text())
    if _makes(newer, repository, commit):
        if not same_message:
            raise Failure(f'{own.stem} differs from that of the newer line only in its message; '
                          'change the message there')
        own.unlink(missing_ok=True)
        return
    if same_message and not _NOTE.search(mail):
        raise Failure(f'{own.stem} differs from that of the newer line. Say why in its '
                      'message, before the trailers: [ Backport: ... ]')
    if own.exists() and own.read_text().partition('\n---\n')[0] == mail.partition('\n---\n')[0] \
            and _makes(own, repository, commit):
        return
    own.write_text(mail.replace('\n---\n', f'\n---\n{record(newer)}\n', 1))


def _needless(own: Path, other: Path) -> Failure:
    return Failure(f'{own} is no longer needed: {other} gives the same result. Remove it')


def _check_diffs(tree: Tree, series: Series) -> None:
    pairs = [(patch.path, newer_copy(series, patch)) for patch in series.patches]
    paths = overlay.touched(path for pair in pairs for path in pair if path)
    with overlay.excerpt(tree, paths) as folder:
        def contents() -> dict[str, bytes]:
            return {path: (folder / path).read_bytes() for path in paths
                    if (folder / path).exists()}

        for own, other in pairs:
            theirs = None
            if other and not git.attempt(folder, 'apply', other).returncode:
                theirs = contents()
                git.run(folder, 'apply', '--reverse', other)
            if git.attempt(folder, 'apply', own).returncode:
                return      # whoever applies the series names the conflict
            if other and theirs == contents():
                raise _needless(own, other)


def check(tree: Tree, series: Series) -> None:
    """Refuse a line's own copy of a patch or a test if the newer line's would do."""
    if series.line == lines.NEWEST:
        return
    for test in series.tests(series.patches):
        own, *others = lines.copies(series.root / test.layer, test.name, series.line)
        if others and own.read_bytes() == others[0].read_bytes():
            raise _needless(own, others[0])

    texts = [[path.read_bytes() for path in quilt.copies(series.root, patch.name, series.line)]
             for patch in series.patches]
    if tree.is_tested:
        cache.entry('runs', cache.digest('backports', tree.identity(), texts),
                    lambda _: _check_diffs(tree, series))
