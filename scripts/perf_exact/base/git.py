# SPDX-License-Identifier: GPL-2.0
"""git, in folders of our own and in the user's tree. Their settings must not change the result."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from . import process
from .errors import Failure

NAME = 'perf-exact developers'
EMAIL = 'perf-exact@example.invalid'
COMMITTER = {'GIT_COMMITTER_NAME': NAME, 'GIT_COMMITTER_EMAIL': EMAIL}
FORMAT_PATCH = ('format-patch', '--zero-commit', '--no-signature')

# The user's tree needs their name, and their settings for its files, such as safe.directory.
_THEIR_VARIABLES = re.compile(r'GIT_COMMITTER_\w+|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|'
                              r'XDG_CONFIG_HOME')
_OVERRIDES = ('-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=',
              '-c', 'i18n.commitEncoding=UTF-8', '-c', 'apply.ignoreWhitespace=no',
              '-c', 'submodule.recurse=false')


def _environment(folder: Path, extra: Mapping[str, str] | None) -> dict[str, str]:
    return {'GIT_CONFIG_GLOBAL': '/dev/null', 'GIT_CONFIG_NOSYSTEM': '1',
            'GIT_ATTR_NOSYSTEM': '1',
            'XDG_CONFIG_HOME': '/dev/null', 'GIT_CEILING_DIRECTORIES': str(folder.parent),
            'GIT_AUTHOR_NAME': NAME, 'GIT_AUTHOR_EMAIL': EMAIL, **COMMITTER, **(extra or {})}


def identity(person: str) -> dict[str, str]:
    """The environment in which "Name <address>" writes and commits. Without one, we do."""
    if not person:
        return {}
    name, _, address = person.removesuffix('>').rpartition(' <')
    return {'GIT_AUTHOR_NAME': name, 'GIT_AUTHOR_EMAIL': address,
            'GIT_COMMITTER_NAME': name, 'GIT_COMMITTER_EMAIL': address}


def run(folder: Path, *arguments: str | Path, stdin: str = '',
        env: Mapping[str, str] | None = None) -> str:
    """The output of a git command, which must succeed."""
    return process.output(['git', *arguments], folder, _environment(folder, env), stdin)


def attempt(folder: Path, *arguments: str | Path,
            env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    """A git command that may fail."""
    return process.attempt(['git', *arguments], folder, _environment(folder, env))


def theirs(tree: Path, *arguments: str, stdin: str = '', **env: str) -> str:
    """The output of a command in the user's tree. Use plumbing, which few settings reach."""
    kept = {name: value for name, value in os.environ.items() if _THEIR_VARIABLES.fullmatch(name)}
    return process.output(['git', *_OVERRIDES, *arguments], tree, {**kept, **env},
                          stdin).rstrip('\n')


def works_in_theirs(tree: Path, *arguments: str) -> bool:
    """Whether a command succeeds in the user's tree."""
    try:
        theirs(tree, *arguments)
    except Failure:
        return False
    return True


def commit_all(folder: Path, message: str) -> None:
    """Commit every file, also those that a .gitignore names."""
    run(folder, 'add', '--all', '--force')
    run(folder, 'commit', '--quiet', '--allow-empty', '--cleanup=verbatim', '--file=-',
        stdin=message)
