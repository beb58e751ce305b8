# SPDX-License-Identifier: GPL-2.0
"""check: each fault on the stock kernel and with the series."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..base.errors import Failure, Unbuildable, UsageError
from ..base.progress import say
from ..base.spelling import command, option
from ..report import fix_tables, junit, summary
from ..report.text import conclude, paint
from ..verdict import both_kernels, unneeded
from ..verdict.both_kernels import BothKernels
from ..verdict.ktap import Result
from ..verdict.project import Project
from ..verdict.proofs import Proof
from ..verdict.runner import Run
from .options import Options


def _as_case(proof: Proof) -> Result:
    """A fix as a test case, for JUnit."""
    flaws = proof.flaws('on stock')
    if flaws:
        status = 'fail'
    elif proof.with_fix:
        status = 'pass'
    else:
        status = 'skip'
    return Result('fixes', proof.fix.name, status, flaws, 'none of its tests can run here')


def clear(folder: Path) -> None:
    """A run that ends early must not leave the verdict of the last one."""
    for stale in ('report.txt', 'junit.xml', summary.FILE):
        (folder / stale).unlink(missing_ok=True)


def print_report(text: str, folder: Path) -> None:
    """With colours on a terminal."""
    for verdict in ('PASS', 'FAIL', 'NO PROOF'):
        text = text.replace(f'  {verdict} ', f'  {paint(verdict, verdict == "PASS")} ')
    print(text)
    print(f'The report, the KTAP logs and junit.xml are in {folder}')


def print_json(setting: str, fixes: Sequence[object], failures: Sequence[str]) -> int:
    """Returns the exit status."""
    print(json.dumps({'setting': setting, 'fixes': fixes, 'failures': failures}, indent=1))
    return 1 if failures else 0


def _run_untested(project: Project, folder: Path, timeout: float | None,
                  resume: bool) -> BothKernels:
    """Stock goes first, to show which patches this release does not need."""
    conflicts = project.fitting.conflicts
    if conflicts:
        say(f'notice: these patches do not apply: {", ".join(conflicts)}. Their tests will show '
            'whether the tree needs them')
    try:
        stock = both_kernels.run(project, folder, ['stock'], timeout, resume)
    except Unbuildable:
        _check_fits(project)
        raise
    fixed = unneeded.fixed(stock)
    if names := unneeded.to_leave_out(project, fixed):
        project = project.with_series(project.series.not_needing(names))
    _check_fits(project)
    patched = both_kernels.run(project, folder, ['patched'], timeout, resume)
    runs = [run for pair in zip(stock.runs, patched.runs) for run in pair]
    return BothKernels(project, runs, fixed)


def _check_fits(project: Project) -> None:
    try:
        project.files(project.series.patches)
    except Failure as error:
        if project.tree.pristine:
            raise
        raise Failure(f'{error}\n{command("diagnose")} tests a tree as it is, and '
                      f'{command("apply", PARTIAL=1)} takes the patches that apply.') from error


def write(project: Project, folder: Path, timeout: float | None, resume: bool = False,
          as_json: bool = False) -> int:
    """Test both kernels, print the report and leave it in a folder. Returns the exit status."""
    clear(folder)
    if project.tree.is_tested:
        _check_fits(project)        # a conflict should not wait for a build
        done = both_kernels.run(project, folder, timeout=timeout, resume=resume)
    else:
        done = _run_untested(project, folder, timeout, resume)
    project = done.project
    proofs = done.proofs()

    # On stock, failed tests are the point; only a run that broke counts against us.
    judged = {}
    for boot, run in done.runs:
        judged[str(boot)] = run if boot.kernel == 'patched' else replace(run, results=[])
    failures = [f'{name}: {failure}' for name, run in judged.items() for failure in run.failures()]
    failures += [flaw for proof in proofs for flaw in proof.flaws('on stock')]
    problems = done.guard_flaws() + done.unknown_dependents() + done.wrong_layers()
    failures += problems
    judged['fixes'] = Run('fixes', [_as_case(proof) for proof in proofs], problems, '', '')
    junit.write(folder / 'junit.xml', judged, project.versions())

    if not failures:
        passed = sum(run.count('pass') for boot, run in done.runs if boot.kernel == 'patched')
        summary.save(project, project.setting(), passed, proofs, folder)
        unneeded.remember(project, [patch.name for patch in project.series.unneeded])
    text = fix_tables.page(done, fix_tables.of_check(project, proofs, done.fixed))
    (folder / 'report.txt').write_text('\n'.join([text, *(f'FAIL {x}' for x in failures), '']))

    if as_json:
        fixes = [fix_tables.as_data(project, proof) for proof in proofs]
        for fix, proof in zip(fixes, proofs):
            if proof.fix.name in done.fixed:
                fix['left_out'] = unneeded.FIXED
            fix['series'] = {result.id: result.status for result in proof.with_fix}
        return print_json(project.setting(), fixes, failures)
    print_report(text, folder)
    return conclude(sum(run.count('pass') for run in judged.values()), failures,
                    sum(run.count('skip') for run in judged.values()))


def refuse_tests(options: Options, name: str) -> None:
    """For the commands that give a verdict on each fix."""
    if options.tests:
        raise UsageError(f'{command(name)} runs every test of a fix; {option("TESTS")} is for '
                         f'{command("kunit")} and {command("selftests")}')


def check(options: Options) -> int:
    """Build the stock and the patched kernel, test both, and print a row for each fix."""
    refuse_tests(options, 'check')
    return write(options.as_applied(), options.results_folder(), options.timeout,
                 as_json=options.json)
