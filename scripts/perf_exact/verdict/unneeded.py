# SPDX-License-Identifier: GPL-2.0
"""The patches that a release does not need, on the evidence of their tests.

Only a tree that we have not tested is judged so. On a tested release, a proof that passes without
its fix has stopped finding its fault, and that is a failure.
"""

from collections.abc import Collection

from ..base import cache
from ..series import overlay, wiring
from ..series.model import UNNEEDED, Patch
from .both_kernels import BothKernels
from .project import Project

FIXED = 'fixed in this release'


def _is_cleared(stock: BothKernels, fix: Patch) -> bool:
    """Each proof passes, but for those that never run on this line."""
    project = stock.project
    results = stock.own_results('stock', fix)
    ran = [result for result in results
           if result.status != 'skip' or not project.unbuilt([result.id], fix)]
    return bool(ran) and all(result.status == 'pass' for result in ran)


def fixed(stock: BothKernels) -> list[str]:
    """The fixes whose faults the tree does not have."""
    project = stock.project
    if project.tree.is_tested or any(run.problems for _, run in stock.runs):
        return []
    # An unusual guest can hide a fault. There, a fix that applies goes in.
    return [fix.name for fix in project.series.fixes if _is_cleared(stock, fix)
            and (project.is_usual_guest() or fix.name not in project.fitting.files)]


def to_leave_out(project: Project, cleared: Collection[str]) -> list[str]:
    """Those fixes and their helpers, unless a fix that stays is built on one that applies."""
    fitted, patches = project.fitting, project.series.patches
    by_name = {patch.name: patch for patch in patches}
    staying = [fix.name for fix in project.series.fixes if fix.name not in cleared]
    for name in staying:
        staying += [need for need in by_name[name].needs if need in by_name and need not in staying
                    and not (need in cleared and need in fitted.conflicts)]
    helpers = {need for name in cleared for need in by_name[name].needs}
    return [patch.name for patch in patches if patch.name not in (*staying, *fitted.present)
            and patch.name in (*cleared, *helpers, *fitted.conflicts)]


def _key(project: Project) -> str:
    """The files of the faults decide, so the evidence holds for a copy of the tree too."""
    tree, whole = project.tree, project.whole()
    paths = (tree.path / path
             for path in sorted(overlay.touched(patch.path for patch in whole.patches)))
    return cache.digest('unneeded', tree.version,
                        [overlay.read(path) for path in (*paths, *whole.paths) if path.is_file()])


def remember(project: Project, names: Collection[str]) -> None:
    """Keep a passing check's finding, for the commands that run no test on stock."""
    if names and project.is_usual_guest():
        entry = cache.entry('runs', _key(project), lambda _: None)
        for name in names:
            (entry / name).touch()


def _recall(project: Project) -> list[str]:
    """What check has found of this tree, or of the one that it was before apply."""
    if project.tree.is_tested:
        return []
    entry = cache.use('runs', _key(project))
    return [*wiring.marked(project.tree.path, UNNEEDED), *(path.name for path in entry.glob('*'))]


def left_out(project: Project) -> Project:
    """The project without those."""
    names = _recall(project)
    return project.with_series(project.series.not_needing(names)) if names else project
