# SPDX-License-Identifier: GPL-2.0
"""Which faults a kernel has, by the selftests alone: for kernels that can't run our KUnit cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..base.errors import Failure
from ..base.process import parallel
from ..base.progress import progress
from ..base.words import matches
from ..series import manifest
from ..series.choice import Choice
from ..series.model import Patch, Series
from ..sources import lines
from ..vm.machine import Machine
from . import runner
from .ktap import Result, Value
from .runner import Run, Target

PRESENT, NOT_PRESENT, UNKNOWN = 'present', 'not present', "can't tell"


@dataclass(frozen=True)
class Finding:
    """What the selftests say of one fault."""

    fix: Patch
    verdict: str
    results: Sequence[Result] = ()
    value: Value | None = None      # that shows it
    reason: str = ''                # why they can't tell


def fixes(release: str, choice: Choice) -> list[Patch]:
    """The fixes of all lines, the most severe first, with their proofs on a release's line."""
    named = choice.named(manifest.load(line=lines.of(release)))
    return sorted((patch for patch in named if patch.is_fix), key=lambda fix: fix.rank)


def selftests_of(patterns: Sequence[str], whole: Series) -> list[str]:
    """Those of some patterns that name selftests."""
    programs = [test.path.stem for test in whole.tests(whole.patches) if test.layer == 'selftests']
    return [pattern for pattern in patterns
            if any(matches(program, [pattern.partition('.')[0]]) for program in programs)]


def _doubt(fix: Patch, results: Sequence[Result], line: str) -> str:
    """Why results without a wrong value don't clear the kernel."""
    if broken := [result for result in results if result.status == 'fail']:
        return f'{broken[0].id} could not finish'
    if not any(result.status == 'pass' for result in results):
        return next((result.skip_reason for result in results), 'its tests did not run')
    if line in fix.only_kunit:
        return f'on {line}, only a KUnit case shows it'
    return ''


def judge(fix: Patch, results: Sequence[Result], release: str) -> Finding:
    """From the results of the machine that shows the fix's fault."""
    if 'selftests' in fix.unreachable:
        return Finding(fix, UNKNOWN, reason='only a KUnit case shows it')
    line = lines.of(release)
    own = [result for result in results if matches(result.id, fix.proofs)]
    value = next((result.wrong_value for result in own if result.wrong_value), None)
    if value and fix.is_absent(line):      # its tests may then meet another fault
        return Finding(fix, UNKNOWN, own, reason=f'{line} has no {fix.omissions[line].reason}')
    if value:
        return Finding(fix, PRESENT, own, value)
    if reason := _doubt(fix, own, line):
        return Finding(fix, UNKNOWN, own, reason=reason)
    return Finding(fix, NOT_PRESENT, own)


def _run_all(target: Target, machine: Machine, patterns: Sequence[str],
             timeout: float | None) -> Run:
    """If a test brings the kernel down, each program that was not reached gets a new guest."""
    with progress(f'Running the selftests on {machine}'):
        runs = [runner.run('selftests', target, machine, patterns, timeout)]
    if not runs[0].ktap:
        log = '\n  '.join(runs[0].console.splitlines()[-10:])
        raise Failure(f'the kernel ran no test on {machine}: {runs[0].problems[0]}\n  {log}')
    for program in dict.fromkeys(pattern.partition('.')[0] for pattern in patterns):
        if f'selftests: perf_events: {program}\n' not in runs[0].ktap:
            own = [pattern for pattern in patterns if pattern.partition('.')[0] == program]
            with progress(f'Running {program} on {machine}'):
                runs.append(runner.run('selftests', target, machine, own, timeout))
    return replace(runs[0], results=[result for run in runs for result in run.results],
                   problems=[problem for run in runs for problem in run.problems],
                   ktap=''.join(run.ktap for run in runs),
                   console=''.join(run.console for run in runs))


def in_guests(target: Target, default: Machine, chosen: Sequence[Patch], tests: Series,
              timeout: float | None) -> dict[Machine, Run]:
    """Run each fix's selftests on the machine that shows its fault."""
    patterns: dict[Machine, list[str]] = {}
    for fix in chosen:
        for pattern in selftests_of(fix.proofs, tests):
            patterns.setdefault(default.showing(fix), []).append(pattern)
    runs = parallel(lambda machine: _run_all(target, machine, patterns[machine], timeout), patterns)
    return dict(zip(patterns, runs))
