# SPDX-License-Identifier: GPL-2.0
"""The copies that older lines keep of patches and tests.

A backport is a note and a diff. Its message is that of the patch that it stands in for.
"""

import re
import tempfile
import textwrap
from pathlib import Path

from . import cache, git, lines, overlay
from .series import Patch, Series, is_mail
from .sources import Tree
from .ui import Failure

_NOTE = re.compile(r'^\[ Backport:\s(.*?)\s\]\n\n', re.M | re.S)


def _split(text: str) -> tuple[str, str]:
    """The message or the note, and the diff."""
    head, start, rest = text.partition('\ndiff --git ')
    return head.partition('\n---\n')[0].rstrip('\n') + '\n', start[1:] + rest


def _fill(text: str) -> str:
    return textwrap.fill(text, 72, break_on_hyphens=False, break_long_words=False)


def mail(patch: Patch) -> str:
    """The patch as git am takes it. A backport's note goes just before the trailers."""
    text = patch.path.read_text()
    if is_mail(patch.path):
        return text
    note, diff = _split(text)
    body, _, trailers = _split(patch.message.read_text())[0].rpartition('\n\n')
    note = _fill(f'[ Backport: {" ".join(note.split())}\0]').replace('\0', ' ')
    return f'{body}\n\n{note}\n\n{trailers}---\n{diff}'


def _makes(diff: Path, repository: Path, commit: str) -> bool:
    """Whether a diff makes the same change as a commit."""
    with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
        index = {'GIT_INDEX_FILE': f'{name}/index'}
        git.run(repository, 'read-tree', f'{commit}^', env=index)
        return not git.attempt(repository, 'apply', '--cached', diff, env=index).returncode \
            and not git.attempt(repository, 'diff', '--cached', '--quiet', commit,
                                env=index).returncode


def store(text: str, repository: Path, commit: str, own: Path, others: list[Path]) -> None:
    """Keep a commit, whose mail is @text, in the least that the newer lines' files leave to say."""
    message, diff = _split(text)
    shared = _NOTE.sub('', message) == _split(next(filter(is_mail, others)).read_text())[0]
    note = _NOTE.search(message)
    if _makes(others[0], repository, commit):
        if not shared:
            raise Failure(f'{own.stem} differs from that of the newer line only in its message; '
                          'change the message there')
        own.unlink(missing_ok=True)
        return
    if shared:
        if not note:
            raise Failure(f'{own.stem} differs from that of the newer line. Say why in its '
                          'message, before the trailers: [ Backport: ... ]')
        text = f'{_fill(" ".join(note[1].split()))}\n\n{diff}'
    if not own.exists() or _split(own.read_text())[0] != _split(text)[0] \
            or not _makes(own, repository, commit):
        own.parent.mkdir(exist_ok=True)
        own.write_text(text)


def _needless(own: Path, other: Path) -> Failure:
    return Failure(f'{own} is no longer needed: {other} gives the same result. Remove it')


def _check_diffs(tree: Tree, series: Series) -> None:
    pairs = [(patch.path, series.inherited(patch)) for patch in series.patches]
    paths = overlay.touched(path for pair in pairs for path in pair if path)
    with overlay.excerpt(tree, paths) as folder:
        for own, other in pairs:
            if other and not git.attempt(folder, 'apply', other).returncode:
                theirs = {path: (folder / path).read_bytes() for path in paths
                          if (folder / path).exists()}
                git.run(folder, 'apply', '--reverse', other)
            else:
                theirs = {}
            if git.attempt(folder, 'apply', own).returncode:
                return      # whoever applies the series names the conflict
            if other and theirs == {path: (folder / path).read_bytes() for path in paths
                                    if (folder / path).exists()}:
                raise _needless(own, other)


def check(tree: Tree, series: Series) -> None:
    """Refuse a line's own copy of a patch or a test if the newer line's would do."""
    if series.line == lines.NEWEST:
        return
    for test in series.tests(series.patches):
        own, *others = lines.copies(series.root / test.layer, test.name, series.line)
        if others and own.read_bytes() == others[0].read_bytes():
            raise _needless(own, others[0])

    texts = [(patch.path.read_bytes(), other and other.read_bytes())
             for patch in series.patches for other in [series.inherited(patch)]]
    if tree.pristine:
        cache.entry('runs', cache.digest('backports', tree.identity(), texts),
                    lambda _: _check_diffs(tree, series))
