# SPDX-License-Identifier: GPL-2.0
"""Puts the series in the user's tree: all of it or nothing.

The series is first applied to a copy of the files that it touches, so a conflict costs nothing.
An earlier release is taken out of that copy first.
"""

import contextlib
import functools
import os
import shlex
import shutil
import signal
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..base import git, spelling
from ..base.errors import Failure
from ..base.progress import say
from ..sources.trees import Tree
from . import commits, fitting, manifest, overlay, placing, upgrade, wiring
from .fingerprints import Release
from .fitting import Fitting
from .model import Series
from .upgrade import EditedTests, Removal

_BUSY = ('rebase-apply', 'rebase-merge', 'MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD')

# A temporary repository, and a commit in it
_Commit = tuple[Path, str]


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, from our children too."""
    old = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, old)


@contextlib.contextmanager
def _umask_of(tree: Path) -> Iterator[None]:
    """New files get the modes that the tree's files have, whatever our own umask."""
    old = os.umask(0o077 & ~(tree / 'kernel/events').stat().st_mode)
    try:
        yield
    finally:
        os.umask(old)


def _has_crlf(path: Path) -> bool:
    return b'\r\n' in path.read_bytes()


def is_checkout(tree: Path) -> bool:
    """Whether the tree is the top of a git repository that has a commit."""
    if not (tree / '.git').exists():
        return False
    git.theirs(tree, 'rev-parse', '--git-dir')
    return git.works_in_theirs(tree, 'rev-parse', '--verify', 'HEAD')


class Obstacle(Failure):
    """The user's work is in the way, and these commands keep it and clear the way."""

    def __init__(self, message: str, commands: Sequence[Sequence[str]]) -> None:
        super().__init__(message)
        self.commands = [shlex.join(command) for command in commands]


def _commit_command(tree: Path, message: str, paths: Sequence[str]) -> list[str]:
    """A git commit for the user to run, with our name if git knows none of theirs."""
    command = ['git', '-C', str(tree)]
    if not git.works_in_theirs(tree, 'var', 'GIT_AUTHOR_IDENT'):
        command += ['-c', f'user.name={git.NAME}', '-c', f'user.email={git.EMAIL}']
    return [*command, 'commit', '-m', message, '--', *paths]


def _uncommitted(tree: Path, status: str) -> Obstacle:
    entries = status.splitlines()
    commands = []
    if untracked := [entry[3:] for entry in entries if entry.startswith(('??', '!!'))]:
        commands.append(['git', '-C', str(tree), 'add', '--force', '--', *untracked])
    commands.append(_commit_command(tree, 'Save local changes', [entry[3:] for entry in entries]))
    return Obstacle(f'files that the series changes have uncommitted changes:\n{status}', commands)


def _in_the_way(tree: Path, edited: EditedTests) -> Obstacle:
    commands = [['mv', '--backup=numbered', str(tree / path), str(tree / f'{path}.mine')]
                for path in edited.paths]
    if is_checkout(tree):
        listing = ['ls-tree', '--name-only', 'HEAD', '--', *edited.paths]
        if committed := git.theirs(tree, *listing).splitlines():
            commands.append(_commit_command(tree, 'Move local tests aside', committed))
    return Obstacle(str(edited), commands)


def _fast_forward(tree: Path, old: str, new: str, committer: Mapping[str, str]) -> None:
    """What git merge --ff-only does, without the many settings that can change or refuse it."""
    # core.autocrlf may have been set after the tree was checked out.
    line_ends = [] if _has_crlf(tree / 'Makefile') else \
        ['-c', 'core.autocrlf=input', '-c', 'core.eol=lf']
    move = [*line_ends, 'read-tree', '-m', '-u']
    git.works_in_theirs(tree, 'update-index', '-q', '--refresh')    # or read-tree will say why
    git.theirs(tree, *move, old, new)
    try:
        git.theirs(tree, 'update-ref', '-m', 'perf-exact apply', '--stdin',
                   stdin=f'update HEAD {new} {old}\nupdate ORIG_HEAD {old}\n', **committer)
    except Failure:
        git.theirs(tree, *move, new, old)
        raise


def _commit(tree: Path, made: Sequence[_Commit], paths: Sequence[str]) -> None:
    """Build the commits beside the work tree, and then move to them in one step."""
    theirs = functools.partial(git.theirs, tree)
    for name in _BUSY:
        if (tree / theirs('rev-parse', '--git-path', name)).exists():
            raise Failure(f'a git am, rebase or merge is under way ({name}); finish it first')
    if dirty := theirs('--no-optional-locks', 'status', '--porcelain', '--no-renames',
                       '--untracked-files=all', '--ignored', '--', *paths):
        raise _uncommitted(tree, dirty)

    committer = {} if git.works_in_theirs(tree, 'var', 'GIT_COMMITTER_IDENT') else git.COMMITTER
    index = str(made[0][0] / '.git/their-index')
    old = head = theirs('rev-parse', 'HEAD')
    theirs('read-tree', head, GIT_INDEX_FILE=index)
    for repository, commit in made:
        name, email, date, message = git.run(
            repository, 'show', '--no-patch', '--format=%an%n%ae%n%aD%n%B', commit).split('\n', 3)
        theirs('apply', '--cached', '--whitespace=nowarn', GIT_INDEX_FILE=index,
               stdin=git.run(repository, 'diff', f'{commit}^', commit))
        head = theirs('commit-tree', '--no-gpg-sign', '-p', head,
                      theirs('write-tree', GIT_INDEX_FILE=index),
                      stdin=message.rstrip() + '\n', GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email,
                      GIT_AUTHOR_DATE=date, **committer)
    with _uninterrupted():
        _fast_forward(tree, old, head, committer)


def _match_tree(new: Path, path: Path, tree: Path) -> None:
    """Give a file the mode and line ends of the one that it replaces, or else of the Makefile."""
    model = path if path.exists() else tree / 'Makefile'
    if _has_crlf(model):
        new.write_bytes(new.read_bytes().replace(b'\n', b'\r\n'))
    mode = stat.S_IMODE(model.stat().st_mode)
    if model != path and new.stat().st_mode & stat.S_IXUSR:
        mode |= (mode & 0o444) >> 2     # who may read it may run it
    new.chmod(mode)


def _copy(tree: Path, sources: Mapping[str, Path]) -> None:
    """Write every new file beside its place, and only then rename them.

    @sources has a file for each path in the tree. Where that is missing, the path is removed.
    """
    staged = {tree / path: (tree / path).with_name(f'.{Path(path).name}.perf-exact')
              for path, source in sources.items() if source.exists()}
    folders = sorted({folder for path in staged for folder in path.parents if not folder.exists()})
    with _uninterrupted():
        try:
            for folder in folders:
                folder.mkdir()
            for path, new in staged.items():
                shutil.copy(sources[str(path.relative_to(tree))], new)
                _match_tree(new, path, tree)
        except OSError:
            for new in filter(Path.exists, staged.values()):
                new.unlink()
            for folder in filter(Path.exists, reversed(folders)):
                folder.rmdir()
            raise
        for name in sources:
            if tree / name in staged:
                staged[tree / name].replace(tree / name)
            else:
                (tree / name).unlink()
                with contextlib.suppress(OSError):      # it stops at a folder that is not empty
                    os.removedirs((tree / name).parent)


def _check_no_overwrite(tree: Tree, chosen: Series) -> None:
    edited = [wiring.destination(test) for test in chosen.tests(chosen.patches)
              if overlay.has_other_text(tree, test)]
    if edited:
        raise EditedTests(edited, 'exists and differs from the file of that name in the series')


def _check_writable(tree: Path, paths: Sequence[str]) -> None:
    for path in paths:
        place = next(folder for folder in (tree / path).parents if folder.exists())
        if not place.is_dir() or not os.access(place, os.W_OK):
            raise Failure(f'{place} is not a folder that you can write to')


def _check_no_next(tree: Tree, whole: Series) -> None:
    present = fitting.present(tree, whole)
    found = [patch.name for patch in whole.patches
             if patch.name in present and patch.tier != 'stable']
    if found:
        raise Failure(f'{spelling.option("TIER", "stable")} cannot be had in this tree, which has '
                      f'patches of the tier next: {", ".join(found)}.\n'
                      f'{spelling.command("apply")} does not take those out. Start from a tree '
                      f'without them, or drop {spelling.option("TIER")}.')


@contextlib.contextmanager
def _after(removal: Removal | None, tree: Tree, whole: Series) -> Iterator[Tree]:
    """The part of the tree that matters, after a removal, which is its last commit."""
    if not removal:
        yield tree
        return
    paths = placing.touched(whole, whole.patches, tree.version) \
        | overlay.touched([], whole.tests(whole.patches))
    with overlay.excerpt(tree, {*paths, *removal.files}) as folder:
        git.run(folder, 'init', '--quiet')
        git.commit_all(folder, f'Linux {tree.version}')
        overlay.write(folder, removal.files)
        git.commit_all(folder, removal.message)
        yield Tree(folder, tree.version, pristine=False)


def _to_make_room(fitted: Fitting) -> Removal | None:
    """If the missing patches don't apply after those that the tree has, these go in again."""
    if not fitted.restored:
        return None
    return Removal(fitted.restored,
                   f'perf: Revert {len(fitted.present)} patches of the perf-exact series\n\n'
                   'The next commits put them back, among others that must go before them.\n')


def _write(tree: Path, removal: Removal | None, base: Tree, chosen: Series,
           fitted: Fitting) -> int:
    with commits.repository(base, chosen, fitted.files) as (repository, made):
        if not made:
            return 0
        for step in commits.steps(chosen):
            if step.name not in made:
                say(f'Skipping {step.name}: the tree has it already')
        steps = [(repository, commit) for commit in made.values()]
        sources = {path: repository / path for path in git.run(
            repository, 'diff', '--name-only', '--no-renames', commits.BASE).splitlines()}
        if removal:
            steps.insert(0, (base.path, 'HEAD'))
            sources = {path: base.path / path for path in removal.files} | sources
        _check_writable(tree, list(sources))
        with _umask_of(tree):
            if is_checkout(tree):
                _commit(tree, steps, list(sources))
            else:
                _copy(tree, sources)
        return len(made)


def install(tree: Tree, chosen: Series, releases: Sequence[Release]) -> int:
    """Put the series in a tree, in place of an earlier release if it has one.

    Returns how many steps of the series that took.
    """
    whole = manifest.load(chosen.root, chosen.line, tree.version)
    release = upgrade.outdated(tree, releases, whole)
    try:
        removal = upgrade.removal(tree, release, whole) if release else None
        fitted = fitting.fit(tree, chosen, removal.files if removal else None)
        fitted.check(tree)
        removal = replace(removal, files=fitted.restored) if removal else _to_make_room(fitted)
        with _after(removal, tree, whole) as base:
            _check_no_overwrite(base, chosen)
            if chosen.tier == 'stable':
                _check_no_next(base, whole)
            count = _write(tree.path, removal, base, chosen.marked(), fitted)
    except EditedTests as edited:
        raise _in_the_way(tree.path, edited) from edited
    if release:
        print(f'Took all of release {release.name} out of {tree.path}')
    for name, how in fitted.adapted.items():
        print(f'Applied {name} {how}')
    return count
