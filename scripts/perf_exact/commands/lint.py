# SPDX-License-Identifier: GPL-2.0
"""lint: the linters on all our code, and the type checkers on its source."""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ..base import cache, spelling
from ..base.errors import UsageError
from ..base.paths import ROOT
from ..base.process import Command, attempt, parallel
from ..base.progress import progress
from ..base.words import matches
from ..build import qemu, sparse
from ..report import mails
from ..report.text import conclude
from ..series import quilt
from ..sources import tools, trees
from ..sources.lines import NEWEST
from ..verdict.project import Project
from . import generate
from .options import Options


def _complaints(command: Command, cwd: Path = ROOT) -> list[str]:
    done = attempt(command, cwd, {'PYTHONDONTWRITEBYTECODE': '1'})
    if not done.returncode:
        return []
    output = (done.stdout + done.stderr).splitlines()
    return [line for line in output if line and not re.match(r'total: |NOTE: ', line)] \
        or [f'{command[0]} failed with status {done.returncode}']


def _each(command: Command, paths: Sequence[Path], cwd: Path) -> list[str]:
    return sum(parallel(lambda path: _complaints([*command, path], cwd), paths), [])


def checkpatch(project: Project) -> list[str]:
    """The kernel's, on every commit of the series, the faults and the guest's programs.

    On an older line, it reads only what that line has of its own.
    """
    line = project.series.line
    # Backports keep mainline's messages, and older releases have other rules for those.
    tree = project.tree if line == NEWEST else trees.linux(NEWEST)

    def check(paths: Sequence[Path], *ignored: str, kind: str = '--patch') -> list[str]:
        # The series lists its folder in MAINTAINERS once, and a tarball has no commits to look up.
        types = ','.join(['FILE_PATH_CHANGES', 'UNKNOWN_COMMIT_ID', *ignored])
        return _each(['scripts/checkpatch.pl', '--strict', '--no-signoff', '--terse',
                      '--color=never', '--ignore', types, kind], paths, tree.path)

    if line != NEWEST:
        backports = [patch.path for patch in project.series.patches
                     if patch.path.parent.name == line]
        backports += [path for patch in project.series.patches
                      for path in quilt.variants(ROOT, patch.name, line)]
        shims = sorted(ROOT.glob(f'*/compat/{line}/**/*.[ch]'))
        return check(backports) + check(shims, kind='--file')

    with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
        found = [text.removeprefix(f'{name}/') for text in check(mails.write(project, Path(name)))]
    faults = [path for topic in project.series.topics if topic.tests
              for path in sorted((ROOT / 'patches/faults').glob(f'{topic.name}-*.patch'))]
    programs = sorted([*ROOT.glob('scripts/guest/**/*.[ch]'), *ROOT.glob('examples/**/*.c')])
    # A fault is never mailed. It has trailers of our own, and names commits by hash alone.
    return found + check(faults, 'BAD_SIGN_OFF', 'GIT_COMMIT_ID') + check(programs, kind='--file')


def qemu_checkpatch(_: Project) -> list[str]:
    """QEMU's, on the hooks, the model and its tests."""
    command = ['scripts/checkpatch.pl', '--no-tree', '--no-signoff', '--terse', '--color=never']
    files = sorted(path for path in (ROOT / 'vpmu').rglob('*')
                   if path.suffix in ('.c', '.h', '.inc'))
    tree = trees.qemu().path
    return _each([*command, '--patch'], qemu.patches(), tree) \
        + _each([*command, '--file'], files, tree)


def shellcheck(_: Project) -> list[str]:
    """On the shell scripts."""
    return _complaints(['shellcheck', '--format=gcc', '.ci/run', *ROOT.glob('scripts/*.sh'),
                        *ROOT.glob('examples/**/*.sh')])


def actionlint(_: Project) -> list[str]:
    """On GitHub's workflows, and on the inputs and the form of the action that they use."""
    return _complaints([tools.actionlint(), '-no-color', '-oneline',
                        *sorted(ROOT.glob('.github/workflows/*.yml'))])


def flake8(_: Project) -> list[str]:
    """On the scripts and their tests."""
    return _complaints(['flake8', 'setup.py', 'scripts', 'scripts/perf-exact', 'tests', 'examples'])


def mypy(_: Project) -> list[str]:
    """On the scripts."""
    return _complaints(['mypy', f'--cache-dir={cache.use("work", "mypy")}',
                        'scripts/perf_exact'])


def generated(_: Project) -> list[str]:
    """Whether the generated files say what their sources do."""
    return [f'{path} is stale: run {spelling.command("generate")}' for path in generate.stale()]


def kernel_sparse(project: Project) -> list[str]:
    """On the kernel files that the series changes or adds."""
    return sparse.new_messages(project.tree, project.files(project.series.patches))


LINTERS: dict[str, Callable[[Project], list[str]]] = {
    'flake8': flake8, 'mypy': mypy, 'shellcheck': shellcheck, 'actionlint': actionlint,
    'generated': generated, 'checkpatch': checkpatch, 'qemu-checkpatch': qemu_checkpatch,
    'sparse': kernel_sparse,
}


def lint(options: Options) -> int:
    """Run the linters and type checkers."""
    names = [name for name in LINTERS if matches(name, options.tests or ['*'])]
    if not names:
        raise UsageError(spelling.option('TESTS', ' '.join(options.tests))
                         + ' is no linter; the values are ' + ', '.join(LINTERS))
    project = options.project()
    failures = []
    for name in names:
        with progress(f'Running {name}'):
            found = LINTERS[name](project)
        if found:
            failures.append('\n  '.join([f'{name}:', *found]))
    return conclude(len(names) - len(failures), failures)
