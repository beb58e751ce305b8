# SPDX-License-Identifier: GPL-2.0
"""series: the series as mail, or for quilt."""

from ..base.errors import Failure, UsageError
from ..base.folders import check_unused, new_folder
from ..base.progress import say
from ..base.spelling import command
from ..report import mails, packaging, summary
from .options import Options

_WRITERS = {'mail': mails.write, 'quilt': packaging.write}


def series(options: Options) -> int:
    """Write the series as mails with cover letters, or as a quilt series for a package."""
    if not options.out:
        raise UsageError(f'{command("series")} needs a folder, as in: '
                         + command('series', OUT='outgoing'))
    check_unused(options.out)
    project = options.project()
    with new_folder(options.out) as folder:
        patches = _WRITERS[options.format](project, folder)
        if not patches:
            raise Failure(f'{project.tree.path} has the whole series already')
        if options.format == 'mail' and not options.topic:
            mails.write_topics(project, folder / 'topics')
    if options.format == 'quilt':
        print(f'{len(patches)} patches for Linux {project.tree.version} and their series file are '
              f'in {options.out}')
        return 0
    done = (f'{len(patches)} patches for Linux {project.tree.version} and a cover letter are in '
            f'{options.out}')
    print(done if options.topic else f'{done}; topics/ has each topic on its own')
    if not summary.load(project):
        say(f'The letter has no test results: `{command("check")}` has not passed with this '
            'series yet. Run it on the same tree first.')
    return 0
