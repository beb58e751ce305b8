# SPDX-License-Identifier: GPL-2.0
"""make matrix, make jobs: `make` on every line and machine, as jobs that share nothing."""

import dataclasses
from fnmatch import fnmatchcase

from .. import junit, lines, sources, ui
from ..arch import ARM64
from ..lines import LINES, NEWEST
from ..machine import Machine
from ..options import Options
from ..project import Project, results_folder
from ..suites import Run
from ..ui import Failure
from . import report

JOBS = {f'{line}-{machine}': (line, machine) for line, machine in [
    *((line, Machine(cpu)) for line in LINES for cpu in ('skylake', 'icelake')),
    (NEWEST, Machine(arch=ARM64))]}


def _chosen(options: Options) -> list[str]:
    names = list(JOBS)
    if options.kdir:
        line = lines.of(sources.linux(options.linux, options.kdir).version)
        names = [name for name in names if JOBS[name][0] == line]
    for pattern in options.jobs:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise Failure(f'JOB={pattern} is not known; the values are {", ".join(names)}')
    return [name for name in names
            if any(fnmatchcase(name, pattern) for pattern in options.jobs or ['*'])]


def jobs(options: Options) -> int:
    """List the jobs of the matrix, one a line."""
    print('\n'.join(_chosen(options)))
    return 0


def _job(options: Options, name: str) -> list[str]:
    """Run a job, and return why it failed. It leaves a junit.xml whatever happens."""
    line, machine = JOBS[name]
    folder = results_folder(options) / name
    folder.mkdir(exist_ok=True)
    report.clear(folder)
    print(f'== {name}', flush=True)
    try:
        project = Project.select(dataclasses.replace(options, linux=line, machine=machine))
        status = report.write(project, folder, options.timeout, resume=True)
    except Failure as error:
        junit.write(folder / 'junit.xml', {name: Run('job', [], [f'set-up: {error}'], '', '')}, '')
        return [f'{name}: {error}']
    return [f'{name}: see {folder}/report.txt'] * status


def matrix(options: Options) -> int:
    """Run make on each line and machine; JOB=name runs one of them."""
    report.refuse_tests(options, 'make matrix')
    if options.machine != Machine() or options.linux != NEWEST:
        raise Failure('the matrix chooses its own lines and machines; narrow it with JOB=')
    names = _chosen(options)
    failures = [failure for name in names for failure in _job(options, name)]
    print('== The jobs')
    return ui.conclude(len(names) - len(failures), failures)
