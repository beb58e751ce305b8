# SPDX-License-Identifier: GPL-2.0
"""make diagnose: which faults a tree has, whether or not the series applies to it."""

from .. import junit, trial, ui
from ..options import Options
from ..project import Project, results_folder
from ..proof import Claim, Proof
from . import report


def diagnose(options: Options) -> int:
    """Run the tests on KDIR as it is, and say which faults it has."""
    report.refuse_tests(options, 'make diagnose')
    project = Project.select(options)
    folder = results_folder(options)
    report.clear(folder)
    done = trial.run(project, folder, ['stock'], options.timeout)
    junit.write(folder / 'junit.xml', {str(boot): run for boot, run in done.runs},
                project.versions())

    proofs = [Proof.collect(fix, results, results, Claim.ANY)
              for fix in trial.fixes(project) for results in [done.results('stock', fix)]]
    rows = [[proof.fix.topic, proof.fix.name.removeprefix(f'{proof.fix.topic}-'),
             *proof.headline(), proof.verdicts()[0]] for proof in proofs]
    text = '\n'.join([f'{project.versions()}; CPU {project.machine}', '',
                      ui.table([['topic', 'fault', 'value', 'returned', 'right', 'tests'], *rows]),
                      '', *(f'{boot}: {run.totals()}' for boot, run in done.runs)])
    (folder / 'report.txt').write_text(text + '\n')
    print(text)
    print(f'The report, the KTAP logs and junit.xml are in {folder}')

    explained = {result.id for proof in proofs if proof.wrong for result in proof.without}
    failures = [f'{proof.fix.name}: the tree has this fault' for proof in proofs if proof.wrong]
    for boot, run in done.runs:
        failures += [f'{boot}: {failure}' for failure in run.failures()
                     if failure.partition(': ')[0] not in explained]
    return ui.conclude(sum(row[-1].startswith('PASS') for row in rows), failures,
                       sum(not proof.without for proof in proofs))
