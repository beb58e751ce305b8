# SPDX-License-Identifier: GPL-2.0
"""The report of check and of diagnose: a row for each fix."""

from collections.abc import Sequence

from ..series.model import Patch, Series
from ..verdict.both_kernels import BothKernels
from ..verdict.diagnosis import NOT_PRESENT, PRESENT, UNKNOWN, Finding
from ..verdict.ktap import Value
from ..verdict.project import Project
from ..verdict.proofs import Proof
from ..verdict.unneeded import FIXED
from .text import table


def _name(fix: Patch) -> list[str]:
    return [fix.topic, fix.name.removeprefix(f'{fix.topic}-')]


def _row(proof: Proof) -> list[str]:
    return [*_name(proof.fix), *proof.headline()]


def _notices(series: Series) -> list[list[str]]:
    if series.tier == 'all':
        heading = 'tier next'
        noticed = [patch for patch in series.patches if patch.tier == 'next']
    else:
        heading, noticed = f'not in TIER={series.tier}', list(series.beyond_tier)
    return [[heading, 'what a working program could notice'],
            *([patch.name, patch.notice] for patch in noticed)]


def of_check(project: Project, proofs: Sequence[Proof], fixed: Sequence[str] = ()) -> list[str]:
    """Tables of the fixes that count here, of those that don't, and of the tier next."""
    fixes = [['topic', 'fix', 'value', 'stock returned', 'right', 'stock', 'series']]
    left_out = [['left out', 'because', 'its tests on stock']]
    for proof in proofs:
        if reason := project.omission(proof.fix):
            left_out.append([proof.fix.name, reason, proof.verdicts()[0].lower()])
        elif proof.fix.name in fixed:
            fixes.append([*_name(proof.fix), FIXED, '-', '-', *proof.verdicts()])
        else:
            fixes.append([*_row(proof), *proof.verdicts()])
    others = [rows for rows in (left_out, _notices(project.series)) if len(rows) > 1]
    return [table(rows) for rows in (fixes, *others)]


def of_diagnosis(proofs: Sequence[Proof]) -> str:
    """A table of the faults of one kernel."""
    rows = [[*_row(proof), proof.verdicts()[0]] for proof in proofs]
    return table([['topic', 'fault', 'value', 'returned', 'right', 'tests'], *rows])


def page(done: BothKernels, tables: Sequence[str]) -> str:
    """The versions, the tables, and the totals of each guest."""
    totals = '\n'.join(f'{boot}: {run.totals()}' for boot, run in done.runs)
    return '\n\n'.join([done.project.setting(), *tables, totals])


def evidence(finding: Finding) -> str:
    """What a verdict rests on."""
    if value := finding.value:
        return f'{value.what}: {value.got}, where {value.right} is right'
    passed = sum(result.status == 'pass' for result in finding.results)
    return finding.reason or f'{passed} of {len(finding.results)} tests pass'


def of_findings(setting: str, findings: Sequence[Finding]) -> str:
    """The report on a kernel that only the selftests have looked at."""
    rows = [[*_name(each.fix), each.verdict, evidence(each)] for each in findings]
    verdicts = [each.verdict for each in findings]
    totals = ', '.join(f'{verdicts.count(word)} {word}' for word in (PRESENT, NOT_PRESENT, UNKNOWN))
    return '\n\n'.join([setting, table([['topic', 'fault', 'verdict', 'evidence'], *rows]), totals])


def _data(fix: Patch, value: Value | None) -> dict[str, object]:
    return {'name': fix.name, 'topic': fix.topic, 'tier': fix.tier, 'severity': fix.severity,
            'wrong_value': value and {'what': value.what, 'got': value.got, 'right': value.right}}


def as_data(project: Project, proof: Proof) -> dict[str, object]:
    """A fix's row, for JSON. "stock" is the kernel that is tested as it is."""
    return {**_data(proof.fix, proof.first_wrong_value),
            'left_out': project.omission(proof.fix) or None,
            'stock': {result.id: result.status for result in proof.without}}


def finding_as_data(finding: Finding) -> dict[str, object]:
    """The same for a finding."""
    return {**_data(finding.fix, finding.value), 'left_out': None,
            'stock': {result.id: result.status for result in finding.results},
            'verdict': finding.verdict, 'reason': finding.reason or None}
