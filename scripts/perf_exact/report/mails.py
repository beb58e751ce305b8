# SPDX-License-Identifier: GPL-2.0
"""The series as mails, with cover letters."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base import git
from ..base.process import parallel
from ..base.progress import say
from ..series import commits, fitting, hunks, install
from ..series.commits import Step
from ..series.model import Patch
from ..verdict.project import Project
from . import batches, cover_letter, own_tests, recipients
from .batches import Batch
from .cover_letter import Letter


def _with_room_for(letter: Letter, template: str) -> str:
    """git's cover letter, without its lists of commits and files if the mail would be too large."""
    if len((template + letter.subject + letter.text).encode()) <= batches.MAIL_BYTES:
        return template
    return re.sub(r'(?s)(?<=BLURB HERE \*\*\*\n\n).*\n( \d+ files changed[^\n]*\n)( [^\n]*\n)*',
                  r'\1', template)


@dataclass(frozen=True)
class _Outbox:
    """Commits in a temporary repository, on their way to be mails."""

    project: Project
    repository: Path
    made: dict[str, str]
    sender: str

    def _base_commit(self) -> str:
        """The commit of the user's tree that the mails apply to, if there is one."""
        tree = self.project.tree
        if tree.pristine or not install.is_checkout(tree.path):
            return ''
        paths = git.run(self.repository, 'diff', '--name-only', commits.BASE).splitlines()
        if git.theirs(tree.path, '--no-optional-locks', 'status', '--porcelain', '--', *paths):
            say('notice: the mails name no base-commit, because files that they change have '
                'uncommitted changes')
            return ''
        return git.theirs(tree.path, 'rev-parse', 'HEAD')

    def _format(self, made: list[str], options: Sequence[str], folder: Path) -> None:
        """Write the mails, each with the context that it needs."""
        folder.mkdir(parents=True, exist_ok=True)
        contexts = [hunks.USUAL_CONTEXT, *(hunks.context(self.repository, each) for each in made)]
        for lines in set(contexts):
            mails = git.run(self.repository, *git.FORMAT_PATCH, *options, f'--unified={lines}',
                            '--cover-letter', '--numbered', '-o', '.git/mails',
                            f'{made[0]}^..{made[-1]}', env=git.identity(self.sender)).splitlines()
            for mail, needed in zip(mails, contexts, strict=True):
                if needed == lines:
                    shutil.move(self.repository / mail, folder / Path(mail).name)

    def write(self, steps: Sequence[Step], letter: Letter, folder: Path) -> list[Path]:
        """Some of the commits, which follow each other. Returns their mails."""
        made = [self.made[step.name] for step in steps]
        paths = git.run(self.repository, 'diff', '--name-only', f'{made[0]}^', made[-1])
        options = recipients.options(self.project.tree.path, paths.splitlines())
        if base := self._base_commit():
            options.append(f'--base={commits.BASE}')
        self._format(made, options, folder)

        cover, *patches = sorted(folder.glob('*.patch'))
        stand_in = git.run(self.repository, 'rev-parse', commits.BASE).strip()
        # `git am *.patch` stops at a mail without a diff, so the letter has another ending.
        cover.with_suffix('.txt').write_text(
            _with_room_for(letter, cover.read_text())
            .replace(f'base-commit: {stand_in}', f'base-commit: {base}')
            .replace('*** SUBJECT HERE ***', letter.subject)
            .replace('*** BLURB HERE ***', letter.text))
        cover.unlink()
        return patches


def _missing(steps: Sequence[Step], made: dict[str, str]) -> list[Step]:
    return [step for step in steps if step.name in made]


def _write_batches(project: Project, steps: Sequence[Step], folder: Path, sender: str) -> None:
    ordered = [step for batch in batches.of(steps) for step in batch.steps]
    files = fitting.in_order(project.tree, project.series,
                             [step for step in ordered if isinstance(step, Patch)])
    with commits.repository(project.tree, project.series, files, ordered, sender) as found:
        outbox = _Outbox(project, *found, sender)
        planned = batches.of(_missing(ordered, outbox.made))
        for number, batch in enumerate(planned):
            letter = cover_letter.of_batch(project, batch, planned[:number], bool(sender))
            outbox.write(batch.steps, letter, folder / f'{number + 1}-{batch.kind}')


def _patch_files(project: Project) -> dict[str, Path]:
    """If they need room among the patches that the tree has, they go on top all the same."""
    files = project.patch_files()
    if not project.fitting.restored:
        return files
    return fitting.in_order(project.tree, project.series, [
        patch for patch in project.series.patches if patch.name not in project.fitting.present])


def write(project: Project, folder: Path, sender: str = '', in_batches: bool = False) -> list[Path]:
    """Write a cover letter and what the tree lacks of the series, and return the patches."""
    steps = batches.within_size(commits.steps(project.series))
    with commits.repository(project.tree, project.series, _patch_files(project), steps,
                            sender) as (repository, made):
        if not (steps := _missing(steps, made)):
            return []
        patches = _Outbox(project, repository, made, sender).write(
            steps, cover_letter.of_series(project, bool(sender)), folder)
    if in_batches:
        _write_batches(project, steps, folder / 'batches', sender)
    return patches


def write_topics(project: Project, folder: Path, sender: str = '') -> None:
    """Write each topic as a series of its own, in a folder with its name."""
    parallel(lambda topic: write(project.with_series(project.series.only(topic.name)),
                                 folder / topic.name, sender, in_batches=True),
             cover_letter.topics(project))


def write_fixes(project: Project, named: Sequence[Patch], folder: Path,
                sender: str = '') -> list[Path]:
    """The same for a few fixes. Their tests are only their own selftests."""
    files = _patch_files(project)
    fixes = [fix for fix in project.series.fixes if fix in named and fix.name in files]
    if not files:
        return []
    with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
        tests = own_tests.steps(project.tree, project.series, fixes, Path(name))
        steps = batches.within_size([*project.series.patches, *tests])
        with commits.repository(project.tree, project.series, files, steps, sender) as found:
            outbox = _Outbox(project, *found, sender)
            steps = _missing(steps, outbox.made)
            letter = cover_letter.of_fixes(project, fixes, Batch('', steps), bool(sender))
            patches = outbox.write(steps, letter, folder)
        if len(steps) > batches.MOST_MAILS:
            _write_batches(project, steps, folder / 'batches', sender)
    return patches
