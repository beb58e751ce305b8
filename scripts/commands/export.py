# SPDX-License-Identifier: GPL-2.0
"""make series: the series as mail."""

import shutil
from pathlib import Path

from .. import commits, evidence, git, hunks, letter, ui
from ..options import Options
from ..project import Project
from ..ui import Failure
from .source import check_unused, new_folder


def _format(repository: Path, made: list[str], folder: Path) -> None:
    """Write the mails, each with the context that it needs."""
    folder.mkdir(parents=True, exist_ok=True)
    contexts = [hunks.USUAL_CONTEXT, *(hunks.context(repository, commit) for commit in made)]
    for lines in set(contexts):
        mails = git.run(repository, *git.FORMAT_PATCH, f'--unified={lines}', '--cover-letter',
                        '--numbered', '-o', '.git/mails', commits.BASE).splitlines()
        for mail, needed in zip(mails, contexts, strict=True):
            if needed == lines:
                shutil.move(repository / mail, folder / Path(mail).name)


def write(project: Project, folder: Path) -> list[Path]:
    """Write the cover letter and the patches that the tree lacks, and return the patches."""
    with commits.repository(project.tree, project.series) as (repository, made):
        if not made:
            return []
        _format(repository, list(made.values()), folder)

    cover, *patches = sorted(folder.glob('*.patch'))
    # `git am *.patch` stops at a mail without a diff, so the letter has another ending.
    cover.with_suffix('.txt').write_text(
        cover.read_text().replace('*** SUBJECT HERE ***', letter.subject(project))
        .replace('*** BLURB HERE ***', letter.text(project)))
    cover.unlink()
    return patches


def write_topics(project: Project, folder: Path) -> None:
    """Write each topic as a series of its own, in a folder with its name."""
    for topic in letter.topics(project):
        write(Project(project.tree, project.series.only(topic.name)), folder / topic.name)


def series(options: Options) -> int:
    """Write the series in OUT as git format-patch files, whole and by topic, with letters."""
    if not options.out:
        raise Failure('make series needs a folder, as in: make series OUT=outgoing')
    check_unused(options.out)
    project = Project.select(options)
    with new_folder(options.out) as folder:
        if not (count := len(write(project, folder))):
            raise Failure(f'{project.tree.path} has the whole series already')
        if not options.topic:
            write_topics(project, folder / 'topics')
    print(f'{count} patches for Linux {project.tree.version} and a cover letter are in '
          f'{options.out}' + '; topics/ has each topic on its own' * (not options.topic))
    if not evidence.load(project):
        ui.say('The letter has no test results: `make` has not passed with this series yet. '
               'Run it with the same LINUX or KDIR first.')
    return 0
