# SPDX-License-Identifier: GPL-2.0
"""apply: the series in the user's tree."""

from ..base.errors import Failure, UsageError
from ..base.progress import say
from ..base.spelling import command, option
from ..series import fingerprints, fitting, manifest, upgrade
from ..series.fitting import Conflict
from ..series.install import Obstacle, install
from ..series.model import Series
from ..sources import lines, trees
from ..verdict import unneeded
from ..verdict.project import Project
from .options import Options


def _apply_command(options: Options) -> str:
    tier = None if options.tier == 'all' else options.tier
    return command('apply', anywhere=True, KDIR=options.kdir, TOPIC=options.topic, TIER=tier,
                   FIXES=' '.join(options.fixes) or None, PARTIAL=1 if options.partial else None)


def refuse_released(options: Options, upgrades_its_copy: bool) -> None:
    """Stop a command at a tree with a harmful release, or with one that it cannot take out."""
    if not options.kdir:
        return
    tree = trees.linux(options.linux, options.kdir)
    whole = manifest.load(line=lines.of(tree.version))
    release = upgrade.outdated(tree, fingerprints.releases(), whole)
    if not release:
        return
    found = f'{options.kdir} has release {release.name} of the series'
    advice = f'Upgrade it first:\n    {_apply_command(options)}'
    if release.is_harmful:
        raise Failure(f'{found}, which breaks working programs (see docs/upgrading.md). {advice}')
    if not upgrades_its_copy:
        raise Failure(f'{found}, which is an earlier one. {advice}')
    say(f'{found}. The patched kernel gets the present series in its place, and the tree stays as '
        'it is.')


def to_apply(options: Options, keep_present: bool) -> Project:
    """What the options choose, less what the tree does not need, or with PARTIAL cannot take."""
    project = options.as_chosen()
    tree, whole = project.tree, project.whole()
    if options.fixes and keep_present:      # or their tests would begin to skip
        project = project.with_series(options.choice.of(whole, fitting.present(tree, whole)))
    project = unneeded.left_out(project)
    if options.partial:
        project = project.with_series(fitting.largest(tree, project.series, upgrade.restored(tree)))
    return project


def print_left_out(chosen: Series) -> None:
    """The patches that were asked for, and are missing."""
    for patch in chosen.unneeded:
        print(f'Left out {patch.name}: '
              + (unneeded.FIXED if patch.is_fix else 'this release does without it'))
    for name, reason in chosen.unchosen.items():
        if reason:
            print(f'Left out {name}: {reason}')


def _advice(options: Options, error: Exception) -> str:
    if not isinstance(error, Conflict):
        return ''
    return (f'\nIf it may have that fix in another form, run {command("check", KDIR=options.kdir)} '
            f'first: what that finds to be fixed is left out. {option("PARTIAL", 1)} takes the '
            'patches that apply.')


def apply(options: Options) -> int:
    """Apply the series to your tree, or upgrade it there: all of it or nothing."""
    if not options.kdir:
        raise UsageError(f'{command("apply")} needs a tree, as in: '
                         f'{command("apply", KDIR="linux")} '
                         f'({command("source", OUT="linux")} gives you one)')
    project = to_apply(options, keep_present=True)
    tree, chosen = project.tree, project.series
    if options.partial and not chosen.fixes:
        print_left_out(chosen)
        raise Failure(f'no fix applies to Linux {tree.version}\n{tree.path} is as it was.')
    try:
        count = install(tree, chosen, fingerprints.releases())
    except Obstacle as obstacle:
        commands = '\n    '.join([*obstacle.commands, _apply_command(options)])
        raise Failure(f'{obstacle}\n{tree.path} is as it was. To keep your work and go '
                      f'on, run:\n    {commands}') from obstacle
    except (Failure, OSError) as error:
        raise Failure(f'{error}\n{tree.path} is as it was.{_advice(options, error)}') from error
    print_left_out(chosen)
    if count:
        print(f'Applied {count} patches to Linux {tree.version} in {tree.path}')
        if chosen.unchosen or tree.version not in lines.TESTED.values():
            print(f'Check the result with: {command("check", KDIR=options.kdir)}')
    elif chosen.unchosen or not options.choice.is_everything:
        print(f'{tree.path} has that part of the series already')
    else:
        print(f'{tree.path} has the whole series already')
    return 0
