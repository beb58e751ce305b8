# SPDX-License-Identifier: GPL-2.0
"""One fix on a stock kernel, with only the patches that it needs."""

from ..base.errors import Failure
from ..series.model import Patch
from ..vm.machine import Machine
from . import runner
from .project import Project
from .proofs import Claim, Proof, guard_flaws


def _with_only(project: Project, fix: Patch) -> Project:
    """It keeps all tests as they are, so that only the patched files are built anew."""
    whole = project.whole()
    needed = whole.with_needs([fix.name])
    others = [patch.name for patch in whole.patches if patch.name not in needed]
    unneeded = [patch.name for patch in project.series.unneeded]
    return project.with_series(whole.not_needing([*others, *unneeded]))


def failures(project: Project, fix: Patch) -> list[str]:
    """It must build without a warning, and pass its own proofs and the guards of every topic."""
    part = _with_only(project, fix)
    try:
        kernel = part.build(part.files(part.series.patches), f'{fix.name} alone')
        target = part.target(kernel, lacks=part.series.unneeded)
    except Failure as error:
        return [str(error)]

    guards = [pattern for topic in part.series.topics for pattern in topic.guards]
    default, showing = project.machine, project.machine.showing(fix)
    patterns: dict[Machine, list[str]] = {default: list(guards)}
    patterns.setdefault(showing, []).extend(fix.proofs)
    runs = {machine: runner.run_named(target, machine, patterns[machine]) for machine in patterns}
    results = {machine: [result for run in runs[machine] for result in run.results]
               for machine in runs}

    proof = Proof.collect(fix, [], results[showing], Claim.ANY, part.unbuilt(fix.proofs, fix))
    problems = [problem for each in runs.values() for run in each for problem in run.problems
                if not problem.startswith(runner.ZERO_TESTS)]
    return [*kernel.warnings, *problems, *proof.flaws(''),
            *guard_flaws(guards, results[default], 'here', part.unbuilt(guards))]
