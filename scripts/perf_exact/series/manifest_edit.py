# SPDX-License-Identifier: GPL-2.0
"""Changes the lists in a manifest, and keeps its comments and its layout."""

import re
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..base.errors import Failure

# A patch's table with the comments just above it, which tomlkit would give to the table before
_PATCH_START = re.compile(r'(?m)^((?:[ \t]*#.*\n)*[ \t]*\[\[ *patch *\]\])')

# What a new patch says until its author has decided
_NEW_PATCH = '''\
[[patch]]
name = "{name}"
tier = "next"
notice = "nobody has said yet what it changes"
'''


def new_patch(name: str, unaffected: Sequence[str]) -> str:
    """The table of a patch that has none yet, and that some lines go without."""
    omissions = [f'unaffected."{line}" = "only another line needs it"\n' for line in unaffected]
    return _NEW_PATCH.format(name=name) + ''.join(omissions)


def _editable(text: str) -> Any:
    # Only refresh needs tomlkit, so no other command may depend on its being there.
    try:
        import tomlkit
    except ImportError as error:
        raise Failure(f'{sys.executable} lacks the module tomlkit') from error
    return tomlkit.parse(text)


class Editor:
    """One topic's manifest. @patches has the text of each patch's table, by name and in order."""

    def __init__(self, path: Path) -> None:
        self._path = path
        head, *pieces = _PATCH_START.split(path.read_text('utf-8-sig'))
        self._topic = _editable(head)
        self.patches: dict[str, str] = {}
        tables = [start + rest for start, rest in zip(pieces[::2], pieces[1::2])]
        for table in tables:
            keys = tomllib.loads(table)
            self.patches[keys.pop('patch')[0]['name']] = table
            if keys:
                raise Failure(f'{path}: move {", ".join(keys)} before the first [[patch]]')
        self._before = self._text()

    def add_test(self, layer: str, name: str) -> None:
        """List a test file last."""
        if layer in self._topic:
            self._topic[layer].append(name)
        else:
            self._topic = _editable(f'{self._topic.as_string().rstrip()}\n{layer} = []\n')
            self.add_test(layer, name)

    def remove_test(self, layer: str, name: str) -> None:
        """Take a test file out, if it is listed here."""
        entries = self._topic.get(layer, [])
        files = [entry if isinstance(entry, str) else entry['file'] for entry in entries]
        if name in files:
            del entries[files.index(name)]

    def _text(self) -> str:
        parts = [self._topic.as_string(), *self.patches.values()]
        return '\n\n'.join(part.rstrip() for part in parts) + '\n'

    def save(self) -> None:
        """Write the file, if anything has changed."""
        if self._text() != self._before:
            self._path.write_text(self._text())
