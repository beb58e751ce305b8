# SPDX-License-Identifier: GPL-2.0
"""git in folders of our own, where the user's configuration has no say."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from . import process

NAME = 'perf-exact developers'
EMAIL = 'perf-exact@example.invalid'
COMMITTER = {'GIT_COMMITTER_NAME': NAME, 'GIT_COMMITTER_EMAIL': EMAIL}
FORMAT_PATCH = ('format-patch', '--zero-commit', '--no-signature')


def _environment(folder: Path, extra: Mapping[str, str] | None) -> dict[str, str]:
    return {'GIT_CONFIG_GLOBAL': '/dev/null', 'GIT_CONFIG_NOSYSTEM': '1',
            'XDG_CONFIG_HOME': '/dev/null', 'GIT_CEILING_DIRECTORIES': str(folder.parent),
            'GIT_AUTHOR_NAME': NAME, 'GIT_AUTHOR_EMAIL': EMAIL, **COMMITTER, **(extra or {})}


def run(folder: Path, *arguments: str | Path, stdin: str = '',
        env: Mapping[str, str] | None = None) -> str:
    """The output of a git command, which must succeed."""
    return process.output(['git', *arguments], folder, _environment(folder, env), stdin)


def attempt(folder: Path, *arguments: str | Path,
            env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    """A git command that may fail."""
    return process.attempt(['git', *arguments], folder, _environment(folder, env))


def commit_all(folder: Path, message: str) -> None:
    """Commit every file, also those that a .gitignore names."""
    run(folder, 'add', '--all', '--force')
    run(folder, 'commit', '--quiet', '--allow-empty', '--cleanup=verbatim', '--file=-',
        stdin=message)
