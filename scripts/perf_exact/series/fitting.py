# SPDX-License-Identifier: GPL-2.0
"""How the series fits a tree: which patches that has, which apply and how, and which conflict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..base import cache, git
from ..base.errors import Failure
from ..sources.trees import Tree
from . import manifest, overlay, placing, versions
from .model import Patch, Series
from .overlay import Overlay
from .placing import Placed

CONFLICTS = 'it conflicts'


class Conflict(Failure):
    """No version of a patch applies."""


@dataclass(frozen=True)
class Fitting:
    """Each key is the name of a patch."""

    files: dict[str, Path]      # to apply, in this order. Each applies exactly
    present: list[str] = field(default_factory=list)
    adapted: dict[str, str] = field(default_factory=dict)       # how, if not as the line has it
    conflicts: dict[str, str] = field(default_factory=dict)     # why
    restored: Overlay = field(default_factory=dict)     # what the files go on, if not on the tree

    def check(self, tree: Tree) -> None:
        """Raise an error that names each conflict, and the place of the first."""
        for name, cause in self.conflicts.items():
            others = [other for other in self.conflicts if other != name]
            rest = f'\nNor do these: {", ".join(others)}' if others else ''
            raise Conflict(f'{name}.patch does not apply to version {tree.version}:\n{cause}{rest}')


def _cause(folder: Path, version: versions.Version) -> str:
    if not version.suits(folder):
        return '  the tree lacks code that the patch relies on, or has code that it overlooks'
    refusal = git.attempt(folder, 'apply', '--check', version.path).stderr
    return re.sub(r'(?m)^(error: )?', '  ', refusal.rstrip())


def _file(placed: Placed) -> Path:
    if not placed.is_merged:
        return placed.version.path
    name, mail = placed.version.path.name, placed.mail()
    entry = cache.entry('runs', cache.digest('merged', name, mail),
                        lambda folder: (folder / name).write_text(mail))
    return entry / name


def _how(placed: Placed) -> str:
    version = placed.version
    words = [] if version.path == version.patch.path else [f'as for {version.release}']
    if placed.is_merged:
        words.append('by a three-way merge')
    return ', '.join(words)


def _put_all(folder: Path, chosen: Series, patches: Sequence[Patch], release: str,
             among: Sequence[str] = ()) -> Fitting:
    """@among names the patches that the excerpt is to have, if not all that were chosen."""
    done, names = Fitting({}), frozenset(among or (patch.name for patch in chosen.patches))
    for patch in patches:
        candidates = versions.of(chosen, patch, release)
        if placed := placing.put(folder, candidates, names):
            done.files[patch.name] = _file(placed)
            if how := _how(placed):
                done.adapted[patch.name] = how
        else:
            done.conflicts[patch.name] = _cause(folder, candidates[0])
    return done


def _take_all_out(folder: Path, series: Series, release: str) -> list[str]:
    """Last first, because a later patch may change the lines of an earlier one."""
    return [patch.name for patch in reversed(series.patches)
            if placing.take_out(folder, versions.of(series, patch, release))][::-1]


def _plain(tree: Tree, chosen: Series) -> Fitting | None:
    """The usual case, in which the tree has each patch or takes it as the line has it."""
    for patch in chosen.patches:
        first = versions.of(chosen, patch, tree.version)[0]
        if first.path != patch.path or not first.suits(tree.path):
            return None
    missing = overlay.absent(tree, [patch.path for patch in chosen.patches])
    with overlay.excerpt(tree, overlay.touched(missing)) as folder:
        if missing and git.attempt(folder, 'apply', *missing).returncode:
            return None
    return Fitting({patch.name: patch.path for patch in chosen.patches if patch.path in missing},
                   [patch.name for patch in chosen.patches if patch.path not in missing])


def present(tree: Tree, whole: Series) -> list[str]:
    """The patches that a tree has, in any of their versions."""
    if tree.pristine:
        return []
    with overlay.excerpt(tree, placing.touched(whole, whole.patches, tree.version)) as folder:
        return _take_all_out(folder, whole, tree.version)


def _fit(tree: Tree, chosen: Series, whole: Series) -> Fitting:
    replaced = [patch.name for patch in chosen.patches if patch.upstream_code
                and versions.of(chosen, patch, tree.version)[0].is_replaced(tree.path)]
    done = _fit_ours(tree, chosen.not_needing(replaced), whole)
    return replace(done, present=[*done.present, *replaced])


def _fit_ours(tree: Tree, chosen: Series, whole: Series) -> Fitting:
    if plain := _plain(tree, chosen):
        return plain
    found = present(tree, whole)
    have = [patch.name for patch in chosen.patches if patch.name in found]
    paths = placing.touched(chosen, chosen.patches, tree.version)
    with overlay.excerpt(tree, paths) as folder:
        missing = [patch for patch in chosen.patches if patch.name not in have]
        on_top = replace(_put_all(folder, chosen, missing, tree.version), present=have)
    if not have or not (on_top.conflicts or on_top.adapted):
        return on_top

    # The missing patches may belong before those that the tree has.
    with overlay.excerpt(tree, paths) as folder:
        original = placing.contents(folder, paths)
        if _take_all_out(folder, chosen, tree.version) != have:
            return on_top
        restored = {path: text for path, text in placing.contents(folder, paths).items()
                    if text != original[path]}
        in_order = _put_all(folder, chosen, chosen.patches, tree.version)
    if in_order.conflicts.keys() < on_top.conflicts.keys() \
            or not (in_order.conflicts or in_order.adapted):
        return replace(in_order, present=have, restored=restored)
    return on_top


def fit(tree: Tree, chosen: Series, restored: Overlay | None = None) -> Fitting:
    """@restored has the tree's files without an earlier release of the series, if it has one."""
    whole = manifest.load(chosen.root, chosen.line, tree.version)
    if not restored:
        return _fit(tree, chosen, whole)
    with overlay.excerpt(tree, placing.touched(whole, whole.patches, tree.version)) as folder:
        overlay.write(folder, restored)
        done = _fit(Tree(folder, tree.version, pristine=False), chosen, whole)
    return replace(done, restored=restored | done.restored)


def in_order(tree: Tree, chosen: Series, patches: Sequence[Patch]) -> dict[str, Path]:
    """The files of some patches that the tree lacks, to go on it in just this order."""
    files: dict[str, Path] = {}
    names = present(tree, chosen)
    with overlay.excerpt(tree, placing.touched(chosen, patches, tree.version)) as folder:
        for patch in patches:
            names.append(patch.name)
            done = _put_all(folder, chosen, [patch], tree.version, names)
            done.check(tree)
            files |= done.files
    return files


def largest(tree: Tree, chosen: Series, restored: Overlay | None = None) -> Series:
    """The series without the patches that conflict, and without those that need them."""
    while True:
        done = fit(tree, chosen, restored)
        reasons = dict.fromkeys(done.conflicts, CONFLICTS)
        if not reasons:
            return chosen
        for patch in chosen.patches:
            needs = [name for name in chosen.with_needs([patch.name]) if name in done.conflicts]
            if needs and patch.name not in (*done.present, *done.conflicts):
                reasons[patch.name] = f'it needs {", ".join(needs)}'
        chosen = chosen.without(reasons)
