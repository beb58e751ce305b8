# SPDX-License-Identifier: GPL-2.0
"""diagnose: which faults one kernel has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..base.errors import Unbuildable
from ..base.progress import say
from ..report import fix_tables, junit
from ..report.text import conclude
from ..verdict import both_kernels, diagnosis, live
from ..verdict.diagnosis import NOT_PRESENT, PRESENT, UNKNOWN, Finding
from ..verdict.ktap import Result
from ..verdict.project import Project
from ..verdict.proofs import Claim, Proof
from ..verdict.runner import Run
from . import check
from .options import Options

_STATUS = {PRESENT: 'fail', NOT_PRESENT: 'pass', UNKNOWN: 'skip'}

# A distribution's watchdog has an event on each CPU, which hides one fault and feigns another. Its
# mitigations only make the emulator slow.
_AS_OUR_KERNELS = 'nmi_watchdog=0 mitigations=off'


def _by_both_layers(project: Project, folder: Path, options: Options) -> int:
    done = both_kernels.run(project, folder, ['stock'], options.timeout)
    junit.write(folder / 'junit.xml', {str(boot): run for boot, run in done.runs},
                project.versions())

    proofs = []
    for fix in sorted(both_kernels.fixes(project), key=lambda fix: fix.rank):
        results = done.results('stock', fix)
        proofs.append(Proof.collect(fix, results, results, Claim.ANY))
    text = fix_tables.page(done, [fix_tables.of_diagnosis(proofs)])
    (folder / 'report.txt').write_text(text + '\n')

    explained = {result.id for proof in proofs if proof.wrong for result in proof.without}
    failures = [f'{proof.fix.name}: the tree has this fault' for proof in proofs if proof.wrong]
    for boot, run in done.runs:
        failures += [f'{boot}: {failure}' for failure in run.failures()
                     if failure.partition(': ')[0] not in explained]
    if options.json:
        return check.print_json(project.setting(),
                                [fix_tables.as_data(project, proof) for proof in proofs], failures)
    check.print_report(text, folder)
    return conclude(sum(proof.verdicts()[0].startswith('PASS') for proof in proofs), failures,
                    sum(not proof.without for proof in proofs))


def _report(setting: str, findings: Sequence[Finding], runs: Mapping[str, Run], folder: Path,
            as_json: bool) -> int:
    """A verdict for each fault. A test's own failure is in the logs, and nowhere else."""
    for name, run in runs.items():
        run.save(folder, name)
    cases = [Result('faults', each.fix.name, _STATUS[each.verdict], [fix_tables.evidence(each)],
                    each.reason) for each in findings]
    junit.write(folder / 'junit.xml', {'faults': Run('faults', cases, [], '', '')}, setting)
    text = fix_tables.of_findings(setting, findings)
    (folder / 'report.txt').write_text(text + '\n')

    failures = [f'{each.fix.name}: the kernel has this fault' for each in findings
                if each.verdict == PRESENT]
    if all(each.verdict == UNKNOWN for each in findings):
        failures.append('no fault could be tested')
    if as_json:
        return check.print_json(setting, list(map(fix_tables.finding_as_data, findings)), failures)
    check.print_report(text, folder)
    verdicts = [each.verdict for each in findings]
    return conclude(verdicts.count(NOT_PRESENT), failures, verdicts.count(UNKNOWN))


def _by_selftests(project: Project, folder: Path, options: Options) -> int:
    fixes = diagnosis.fixes(project.release, options.choice)
    target = project.target(project.kernel(stock=True), fixes)
    default = replace(project.machine, append=f'{_AS_OUR_KERNELS} {project.machine.append}')
    runs = diagnosis.in_guests(target, default, fixes, project.series, options.timeout)
    findings = []
    for fix in fixes:
        run = runs.get(default.showing(fix))
        findings.append(diagnosis.judge(fix, run.results if run else [], project.release))
    return _report(project.setting(), findings,
                   {f'stock-{machine}-selftests': run for machine, run in runs.items()}, folder,
                   options.json)


def _live(project: Project, folder: Path, options: Options) -> int:
    fixes = diagnosis.fixes(live.release(), options.choice)
    findings, run = live.run(project.tree.path, project.selftests(), project.series, fixes)
    return _report(live.describe(), findings, {'live-selftests': run}, folder, options.json)


def diagnose(options: Options) -> int:
    """Say which faults a kernel has: your tree as it is, a prebuilt one, or the running one."""
    check.refuse_tests(options, 'diagnose')
    if options.image or options.live:
        # The selftests are all built, whichever faults are asked about.
        diagnosis.fixes(options.line, options.choice)
        project = replace(options, tier='all', topic=None, fixes=()).as_chosen()
    else:
        project = options.as_chosen()
    folder = options.results_folder()
    check.clear(folder)
    if options.live:
        return _live(project, folder, options)
    if options.image:
        return _by_selftests(project, folder, options)

    if not project.tree.pristine:
        try:
            project.kernel(stock=True)
        except Unbuildable as error:
            say(f'notice: the tree does not build with our KUnit cases, so the selftests alone '
                f'decide. {error}')
            return _by_selftests(project.without_kunit(), folder, options)
    return _by_both_layers(project, folder, options)
