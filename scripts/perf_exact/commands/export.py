# SPDX-License-Identifier: GPL-2.0
"""series: the series as mail, or for quilt."""

from pathlib import Path

from ..base.errors import Failure, UsageError
from ..base.folders import check_unused, new_folder
from ..base.progress import say
from ..base.spelling import command, option
from ..report import mails, packaging, summary
from ..verdict.project import Project
from . import apply
from .options import Options


def _write(project: Project, options: Options, folder: Path) -> list[Path]:
    if options.format == 'quilt':
        return packaging.write(project, folder)
    if options.fixes:
        return mails.write_fixes(project, options.choice.named(project.whole()), folder,
                                 options.signoff)
    patches = mails.write(project, folder, options.signoff, in_batches=bool(options.topic))
    if patches and not options.topic:
        mails.write_topics(project, folder / 'topics', options.signoff)
    return patches


def series(options: Options) -> int:
    """Write the series as mails with cover letters, or as a quilt series for a package."""
    if not options.out:
        raise UsageError(f'{command("series")} needs a folder, as in: '
                         + command('series', OUT='outgoing'))
    if options.signoff and options.format == 'quilt':
        raise UsageError(f'{option("SIGNOFF")} is for mails, not for {option("FORMAT", "quilt")}')
    check_unused(options.out)
    project = apply.to_apply(options, keep_present=False)
    with new_folder(options.out) as folder:
        if not (patches := _write(project, options, folder)):
            part = 'the whole' if options.choice.is_everything else 'that part of the'
            apply.print_left_out(project.series)
            raise Failure(f'{project.tree.path} has {part} series already')
    apply.print_left_out(project.series)
    done = f'{len(patches)} patches for Linux {project.tree.version} and'
    if options.format == 'quilt':
        print(f'{done} their series file are in {options.out}')
        return 0
    done += f' a cover letter are in {options.out}'
    if (options.out / 'topics').exists():
        done += '; topics/ has each topic on its own, with batches to send'
    elif (options.out / 'batches').exists():
        done += '; batches/ has them in portions to send'
    print(done)
    if not summary.load(project):
        say(f'The letter has no test results: `{command("check")}` has not passed with this '
            'series yet. Run it on the same tree first.')
    return 0
