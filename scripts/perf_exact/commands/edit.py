# SPDX-License-Identifier: GPL-2.0
"""edit, refresh: the series as a git branch, and back."""

from pathlib import Path

from ..base.errors import UsageError
from ..base.progress import say
from ..base.spelling import command, option
from ..series import backport, commits, edit_tree, manifest
from ..series.model import Series
from ..sources import lines, trees
from .options import Options


def _select(options: Options) -> tuple[Series, Path]:
    """Unlike other commands, these take an outdated backport: they are how it gets mended."""
    if options.topic or options.tier != 'all' or options.kdir:
        raise UsageError('the branch is the whole series on a pristine tree: drop '
                         f'{option("TOPIC")}, {option("TIER")} and {option("KDIR")}')
    if options.linux not in (options.line, lines.TESTED[options.line]):
        raise UsageError(f'the branch is on the release that its line is written for, which is '
                         f'{lines.TESTED[options.line]} and not {options.linux}')
    return manifest.load(line=options.line), (options.out or Path('edit')).resolve()


def edit(options: Options) -> int:
    """Make the series a git branch to work on."""
    whole, folder = _select(options)
    edit_tree.check_out(trees.linux(lines.TESTED[whole.line]), whole, folder)
    line = None if whole.line == lines.NEWEST else whole.line
    print(f'The series is the branch {edit_tree.NAME} in {folder}, on top of the tag '
          f'{commits.BASE}.\nCommit your changes there, and then run '
          + command('refresh', LINUX=line, OUT=options.out))
    return 0


def refresh(options: Options) -> int:
    """Bring the branch that edit made back into the checkout."""
    before, folder = _select(options)
    paths = edit_tree.check_in(trees.linux(lines.TESTED[before.line]), folder)
    print('\n'.join(f'Changed {path}' for path in paths) or 'Nothing changed')
    known = {patch.name for patch in before.listed}
    for patch in manifest.load().listed:
        if patch.name not in known:
            print(f'Describe {patch.name} in {manifest.FOLDER}/{patch.topic}.toml')
    outdated = [message for line in lines.LINES
                for message in backport.outdated(manifest.load(line=line))]
    for message in dict.fromkeys(outdated):
        say(message)
    return 0
