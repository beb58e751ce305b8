# SPDX-License-Identifier: GPL-2.0
"""Who gets a mail, by the tree's own get_maintainer.pl."""

import email.utils
import functools
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from ..base.process import output, parallel
from ..base.progress import say
from ..series import wiring

_SCRIPT = 'scripts/get_maintainer.pl'


@functools.cache
def _has_script(tree: Path) -> bool:
    if not (tree / _SCRIPT).is_file():
        say(f'notice: the mails have no recipients, because the tree has no {_SCRIPT}')
    return (tree / _SCRIPT).is_file()


@functools.cache
def _of_file(tree: Path, path: str) -> list[tuple[str, bool]]:
    """Each address, and whether it is a maintainer's. The file need not exist yet."""
    text = output(['perl', _SCRIPT, '--nogit', '--nogit-fallback', '--roles', '--norolestats',
                   '--multiline'], tree, stdin=f'--- a/{path}\n+++ b/{path}\n')
    return [(address, role in ('maintainer', 'supporter'))
            for address, role in re.findall(r'(?m)^(.*?@\S+) \((\w+)', text)]


def options(tree: Path, paths: Iterable[str]) -> list[str]:
    """For git format-patch: maintainers in To, and reviewers and lists in Cc."""
    if not _has_script(tree):
        return []
    # The script takes long over each file, and a folder of tests has one answer.
    samples = {posixpath.join(posixpath.dirname(path), 'Makefile') if wiring.origin(path) else path
               for path in paths}
    found = [each for answer in parallel(functools.partial(_of_file, tree), sorted(samples))
             for each in answer]
    maintainers = {address for address, maintains in found if maintains}
    return [f'--{"to" if address in maintainers else "cc"}='
            + email.utils.formataddr(email.utils.parseaddr(address))
            for address in dict.fromkeys(address for address, _ in found)]
