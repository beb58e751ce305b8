# SPDX-License-Identifier: GPL-2.0
"""faults: test the tests, by putting historical faults back."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ..base.errors import Failure, UsageError
from ..base.paths import ROOT
from ..base.process import parallel
from ..base.spelling import option
from ..base.words import matches
from ..build import kbuild
from ..report.text import conclude, paint
from ..sources.lines import NEWEST
from ..verdict import runner
from ..verdict.ktap import Result
from ..verdict.project import Project
from ..vm.machine import Machine
from .options import Options


@dataclass(frozen=True)
class Fault:
    """A file of patches/faults."""

    path: Path
    caught_by: list[str]
    origin: bool        # one of those that the project descends from

    @classmethod
    def read(cls, path: Path) -> 'Fault':
        """Parse its trailers."""
        message = path.read_text().partition('\n---\n')[0]
        caught_by = re.findall(r'(?m)^Caught-by: (\S+)$', message)
        if not caught_by:
            raise Failure(f'{path} names no test in a Caught-by line')
        return cls(path, caught_by, bool(re.search(r'(?m)^Origin: yes$', message)))


def select(options: Options) -> list[Fault]:
    """The faults that the options name."""
    if not options.kdir and options.line != NEWEST:
        raise UsageError(f'the faults are patches against Linux {NEWEST}: drop {option("LINUX")}')
    every = [Fault.read(path) for path in sorted((ROOT / 'patches/faults').glob('*.patch'))
             if not options.topic or path.name.startswith(f'{options.topic}-')]

    def named(fault: Fault, pattern: str) -> bool:
        return fault.origin if pattern == 'origins' else fnmatchcase(fault.path.stem, pattern)

    patterns = options.faults or ('*',)
    for pattern in patterns:
        if not any(named(fault, pattern) for fault in every):
            raise UsageError(f'{option("FAULTS", pattern)} matches no fault; the values are '
                             + ', '.join(['origins', *(fault.path.stem for fault in every)]))
    return [fault for fault in every if any(named(fault, pattern) for pattern in patterns)]


def _beyond_tier(project: Project, fault: Fault) -> bool:
    """Whether a fault, or a test that catches it, needs a patch that is left out."""
    if not project.series.left_out:
        return False
    if any(matches(test, [entry.pattern]) or matches(entry.pattern, [test])
           for test in fault.caught_by for entry in project.series.left_out):
        return True
    try:
        project.files(project.series.patches, [fault.path])
    except Failure:
        return True
    return False


def _try(project: Project, fault: Fault, machine: Machine,
         passing: set[str]) -> tuple[list[Result], list[str]]:
    """The tests that catch a fault, and what fell short."""
    try:
        kernel = kbuild.kernel(
            project.tree, project.files(project.series.patches, [fault.path]),
            f'fault {fault.path.stem}')
    except Failure as error:
        return [], [str(error)]
    runs = runner.run_named(project.target(kernel), machine, fault.caught_by)
    caught = [result for run in runs for result in run.results
              if result.wrong_value and result.id in passing]
    return caught, [problem for run in runs for problem in run.problems] + [
        f'{pattern} does not go from passing to a wrong value' for pattern in fault.caught_by
        if not any(matches(result.id, [pattern]) for result in caught)]


def faults(options: Options) -> int:
    """Put each historical fault back, and show which tests catch it."""
    selected = select(options)
    project = options.project()
    chosen = [fault for fault in selected if not _beyond_tier(project, fault)]
    part = f'TIER={options.tier}' if options.tier != 'all' else 'the chosen fixes'
    if not chosen:
        limit = option('TIER', options.tier) if options.tier != 'all' else option('FIXES')
        raise UsageError(f'each of these faults needs a patch that {limit} leaves out')
    control = runner.run_named(project.target(project.kernel(stock=False)), options.machine,
                               sorted({test for fault in chosen for test in fault.caught_by}))
    passing = {result.id for run in control for result in run.results if result.status == 'pass'}
    outcomes = parallel(lambda fault: _try(project, fault, options.machine, passing), chosen)

    print(f'{project.setting()}\n')
    failures = []
    for fault, (caught, found) in zip(chosen, outcomes):
        print(paint('MISSED' if found else 'caught', not found), fault.path.stem)
        for result in caught:
            print(f'       {result.id}: {result.cause}')
        failures += [f'{fault.path.stem}: {line}' for line in found]
    for fault in selected:
        if fault not in chosen:
            print(f'not in {part}: {fault.path.stem}')
    return conclude(sum(not found for _, found in outcomes), failures,
                    len(selected) - len(chosen))
