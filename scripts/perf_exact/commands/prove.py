# SPDX-License-Identifier: GPL-2.0
"""prove: walk the series. Every build and run is cached, so the walk resumes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..base.errors import Failure
from ..base.process import parallel
from ..build import kbuild
from ..report.text import conclude, table
from ..series import commits, overlay
from ..series.commits import Step
from ..series.model import LAYERS, Patch, Series
from ..series.overlay import Overlay
from ..verdict import alone, runner
from ..verdict.ktap import Result
from ..verdict.project import Project
from ..verdict.proofs import Proof
from ..vm.machine import Machine
from .options import Options


@dataclass
class _Visit:
    """What was found at one commit."""

    failures: list[str] = field(default_factory=list)
    proofs: dict[str, list[Result]] = field(default_factory=dict)   # by fix


@dataclass
class _Part:
    """Some of the series, which must pass by itself."""

    name: str       # the variables that select it
    series: Series
    machines: list[Machine]


def _warnings(project: Project, done: Sequence[Step], tested: Overlay | None) -> list[str]:
    """Build a commit as it stands, with only the tests that it has.

    @tested is the commit with the final tests, if that is built anyway. It stands in for a patch
    whose C files it leaves alone: the rest was linked as it is at the last commit of tests.
    """
    fitted = project.patch_files()
    patches = [fitted[step.name] for step in done if step.name in fitted]
    tests = [test for step in done if not isinstance(step, Patch) for test in step.files]
    files = overlay.make(project.tree, patches, tests)
    sources = [path for path in files if path.endswith(('.c', '.h'))]
    if tested and isinstance(done[-1], Patch) and all(tested.get(p) == files[p] for p in sources):
        files = tested
    found = project.build(files, f'commit {done[-1].name}').warnings
    return found + kbuild.selftest_warnings(
        kbuild.selftests(project.tree, tests, project.machine.arch))


def _visit(project: Project, steps: Sequence[Step], index: int, default: Machine) -> _Visit:
    """Build one commit, and run the tests of its own fix and of the fix that follows."""
    visit = _Visit()
    done = steps[:index + 1]
    fixes = [step for step in steps[index:index + 2] if isinstance(step, Patch) and step.is_fix]
    try:
        files = project.files([step for step in done if isinstance(step, Patch)])
        visit.failures += _warnings(project, done, files if fixes else None)
        if fixes:
            target = project.target(
                project.build(files, f'commit {done[-1].name} with the final tests'),
                lacks=[patch for patch in project.series.patches if patch not in done])
        for fix in fixes:
            runs = runner.run_named(target, default.showing(fix), fix.proofs)
            visit.proofs[fix.name] = [result for run in runs for result in run.results]
            visit.failures += [problem for run in runs for problem in run.problems
                               if not problem.startswith(runner.ZERO_TESTS)]
    except Failure as error:
        visit.failures.append(str(error))
    visit.failures = [f'at {done[-1].name}: {failure}' for failure in visit.failures]
    return visit


def _parts(project: Project, topic: str | None) -> list[_Part]:
    """The tier stable also runs on each model that a fix names, as it reaches their drivers."""
    chosen, machine = project.series, project.machine
    if chosen.unchosen:
        return [_Part('The chosen fixes', chosen, [machine])]
    names = [topic] if topic else [each.name for each in chosen.topics[1:]]
    parts = [_Part(f'TOPIC={name}', chosen.only(name), [machine]) for name in names]
    if not topic:
        named = [replace(machine, cpu=fix.cpu) for fix in chosen.fixes
                 if fix.cpu and machine.is_ours]
        parts.append(_Part('TIER=stable', chosen.of_tier('stable'),
                           list(dict.fromkeys([machine, *named]))))
    return parts


def _part_alone(project: Project, part: _Part) -> tuple[int, list[str]]:
    """How many tests pass with only a part of the series applied, and the failures."""
    project = project.with_series(part.series)
    try:
        target = project.target(project.kernel(stock=False))
    except Failure as error:
        return 0, [f'{part.name}: {error}']
    runs = [(machine, runner.run_cached(layer, target, machine))
            for machine in part.machines for layer in LAYERS]
    return (sum(run.count('pass') for _, run in runs),
            [f'{part.name} on {machine}: {failure}' for machine, run in runs
             for failure in run.failures()])


def prove(options: Options) -> int:
    """Check that each fix is needed where it stands, and that it works by itself."""
    project = options.project()
    project.target(project.kernel(stock=False))
    fixes = {fix.name: fix for fix in project.series.fixes}
    by_itself = dict(zip(fixes, parallel(lambda fix: alone.failures(project, fix), fixes.values())))
    steps = commits.steps(project.series)
    visits = parallel(lambda index: _visit(project, steps, index, options.machine),
                      range(len(steps)))

    rows, failures, passed = [['commit', 'build', 'just before', 'with it', 'alone']], [], 0
    for before, step, visit in zip([_Visit(), *visits], steps, visits):
        found, verdicts = list(visit.failures), ['', '', '']
        if isinstance(step, Patch) and step.is_fix:
            proof = Proof.collect(step, before.proofs.get(step.name, []),
                                  visit.proofs.get(step.name, []), project.claim(step),
                                  project.unbuilt(step.proofs, step))
            found += proof.flaws('just before the fix')
            found += [f'{step.name} alone: {failure}' for failure in by_itself[step.name]]
            verdicts = [*proof.verdicts(), 'FAIL' if by_itself[step.name] else 'PASS']
        rows.append([step.name, 'see below' if visit.failures else 'clean', *verdicts])
        failures += found
        if not found:
            passed += 1

    parts = _parts(project, options.topic)
    outcomes = parallel(lambda part: _part_alone(project, part), parts)
    print(f'{project.setting()}\n\n{table(rows)}\n')
    for part, (count, found) in zip(parts, outcomes):
        print(f'{part.name} alone: {count} pass, {len(found)} fail')
        failures += found
        if not found:
            passed += 1
    return conclude(passed, failures)
