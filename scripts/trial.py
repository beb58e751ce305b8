# SPDX-License-Identifier: GPL-2.0
"""All the tests on the stock kernel, and with the series, and what they say of each fix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import emulator, suites, ui
from .ktap import Result
from .machine import Machine
from .process import parallel
from .project import Project
from .proof import Proof
from .series import Patch
from .suites import Run


@dataclass(frozen=True)
class Boot:
    """One guest."""

    kernel: str     # stock or patched
    machine: Machine
    layer: str
    patterns: Sequence[str] = ()

    def __str__(self) -> str:
        return f'{self.kernel}-{self.machine}-{self.layer}'


@dataclass(frozen=True)
class Trial:
    """What the guests did."""

    project: Project
    runs: Sequence[tuple[Boot, Run]]

    def results(self, kernel: str, fix: Patch) -> list[Result]:
        """All results from the machine that shows this fix's fault."""
        return [result for boot, done in self.runs for result in done.results
                if (boot.kernel, boot.machine) == (kernel, fix.machine(self.project.machine))]

    def proofs(self) -> list[Proof]:
        """One for each fix, also those that this line goes without."""
        return [Proof.collect(fix, self.results('stock', fix), self.results('patched', fix),
                              self.project.claim(fix)) for fix in fixes(self.project)]


def fixes(project: Project) -> list[Patch]:
    """The fixes of all lines, in the chosen topics."""
    return [patch for patch in project.series.listed if patch.is_fix]


def _boots(project: Project, target: suites.Target, kernels: Sequence[str]) -> list[Boot]:
    """Everything on the chosen machine, and on others the tests of the fixes that need them."""
    default = project.machine
    elsewhere: dict[Machine, list[str]] = {}
    for fix in fixes(project):
        if fix.machine(default) != default:
            elsewhere.setdefault(fix.machine(default), []).extend(fix.proofs)
    parts = [(machine, layer, patterns) for machine, proofs in elsewhere.items()
             for layer, patterns in suites.split(proofs, target).items()]
    parts = [(default, 'selftests', []), (default, 'kunit', []), *parts]
    return [Boot(kernel, *part) for part in parts for kernel in kernels]


def run(project: Project, folder: Path, kernels: Sequence[str] = ('stock', 'patched'),
        timeout: float | None = None, resume: bool = False) -> Trial:
    """Build and boot, and leave the logs in a folder. To @resume is to reuse finished runs."""
    # Side by side, because each has stretches that use one core.
    builds: list[Callable[[], object]] = [lambda: emulator.binary(project.machine),
                                          lambda: project.kernel(stock=True)]
    parallel(lambda build: build(), builds)
    targets = {name: project.target(project.kernel(name == 'stock'),
                                    project.series.patches if name == 'stock' else [])
               for name in kernels}

    def start(boot: Boot) -> Run:
        arguments = boot.layer, targets[boot.kernel], boot.machine, boot.patterns
        with ui.progress(f'Running {boot}'):
            done = (suites.run_cached if resume else suites.run)(*arguments, timeout)
        done.save(folder, str(boot))
        return done

    boots = _boots(project, targets['stock'], kernels)
    return Trial(project, list(zip(boots, parallel(start, boots))))
