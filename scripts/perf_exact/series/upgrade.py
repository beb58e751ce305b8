# SPDX-License-Identifier: GPL-2.0
"""Finding an earlier release of the series in the user's tree, and the tree's files without it.

The release is taken out hunk by hunk. So neither the tree's history nor a pristine copy of its
version is needed, and the user's own changes in the same files stay.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base import git
from ..base.errors import Failure
from ..base.spelling import command
from ..sources import lines
from ..sources.trees import Tree
from . import fingerprints, manifest, overlay, placing, record_release, versions, wiring
from .fingerprints import OldPatch, OldTest, Release
from .model import MARKS, Patch, Series, TestFile
from .overlay import Overlay

# All that is left of a Makefile that only the tests needed
_EMPTY = b'# SPDX-License-Identifier: GPL-2.0\n'

# A path in the tree -> its lines
_Texts = dict[str, list[bytes]]


@dataclass(frozen=True)
class Removal:
    """What to take out of a tree before the series goes in."""

    files: Overlay
    message: str    # for its commit


class EditedTests(Failure):
    """Test files that we would replace or remove hold the user's work."""

    def __init__(self, paths: Sequence[str], reason: str) -> None:
        super().__init__('\n'.join(f'{path} {reason}' for path in paths))
        self.paths = paths


def _content(tree: Tree, path: str) -> bytes | None:
    return overlay.read(tree.path / path) if (tree.path / path).is_file() else None


def _patches(tree: Tree, release: Release) -> list[OldPatch]:
    """Those that the release gave to this tree. It may have had fewer lines than there are now."""
    line = lines.of(tree.version, {line for patch in release.patches for line in patch.lines})
    return [patch for patch in release.patches if line in patch.lines]


def _texts(tree: Tree, release: Release, changed: Overlay) -> _Texts:
    """The files that the release's patches touch."""
    paths = {hunk.path for patch in _patches(tree, release) for hunk in patch.hunks}
    return {path: (changed.get(path, _content(tree, path)) or b'').splitlines(keepends=True)
            for path in paths}


def _undo(patch: OldPatch, texts: _Texts) -> fingerprints.Hunk | None:
    """Reverse a patch if all of it is there. Otherwise return a hunk that is not."""
    copies = {hunk.path: list(texts[hunk.path]) for hunk in patch.hunks}
    for hunk in reversed(patch.hunks):
        if not hunk.undo(copies[hunk.path]):
            return hunk
    texts.update(copies)
    return None


def _whole_patches(tree: Tree, release: Release, changed: Overlay) -> list[OldPatch]:
    """The release's patches of which the tree has every hunk."""
    texts = _texts(tree, release, changed)
    return [patch for patch in reversed(_patches(tree, release)) if not _undo(patch, texts)]


def _has_a_part(patch: OldPatch, texts: _Texts) -> bool:
    """A hunk that only removes lines does not count: it may match a tree that never had them."""
    return any('+' in hunk.shape and hunk.places(texts[hunk.path], applied=True)
               for hunk in patch.hunks)


def _is_released(tree: Tree, test: OldTest) -> bool:
    content = _content(tree, test.path)
    return content is not None and fingerprints.digest(content) in test.digests


def _released_tests(tree: Tree, release: Release) -> list[OldTest]:
    """The release's test files that the tree has, unchanged."""
    return [test for test in release.tests if _is_released(tree, test)]


def _current_tests(tree: Tree, whole: Series) -> set[str]:
    """The paths of today's test files that the tree has, unchanged."""
    return {path for path, _, text in record_release.test_files(whole)
            if _content(tree, path) == text}


def _lists_skips(tree: Tree, test: OldTest) -> bool:
    """Whether this is the generated header as TIER=stable writes it, with some entries."""
    return Path(test.path).name == wiring.LEFT_OUT and b'\n{' in (_content(tree, test.path) or b'')


def _expected(tree: Tree, release: Release, found: Sequence[OldPatch]) -> list[OldPatch]:
    """The patches that must have come with the tree's tests, given those that were found."""
    tests = _released_tests(tree, release)
    topics = {test.topic for test in tests}
    # The topics that may have come with their optional patches. Each can have its own tier.
    complete = set() if any(_lists_skips(tree, test) for test in tests) else set(topics)
    expected = []
    for patch in _patches(tree, release):
        # Another topic may need it only for an optional patch.
        is_own = not patch.optional and patch.name.partition('-')[0] in topics
        if is_own or complete.intersection(patch.topics):
            expected.append(patch)
        if patch.optional and patch not in found:
            complete.difference_update(patch.topics)
    chosen, unneeded = (wiring.marked(tree.path, mark) for mark in MARKS)
    return [patch for patch in expected
            if patch.name not in unneeded and (patch.name in chosen or not chosen)]


def _best_by_tests(tree: Tree, releases: Sequence[Release]) -> list[Release]:
    """The releases of which the tree has the most test files."""
    counts = [len(_released_tests(tree, release)) for release in releases]
    return [release for release, count in zip(releases, counts) if count == max(counts)]


def _best_match(tree: Tree, releases: Sequence[Release]) -> Release | None:
    """Releases share many files. The tests decide among them, and then the patches."""
    def likeness(release: Release) -> tuple[int, int, bool]:
        found = _whole_patches(tree, release, {})
        missing = [patch for patch in _expected(tree, release, found) if patch not in found]
        return sum(len(patch.hunks) for patch in found), -len(missing), not release.is_harmful

    candidates = _best_by_tests(tree, releases)
    if len(candidates) > 1:
        return max(candidates, key=likeness)
    return candidates[0] if candidates else None


def present(tree: Tree, patches: Sequence[Patch]) -> list[Patch]:
    """Those of today's patches that the tree has."""
    absent = overlay.absent(tree, [patch.path for patch in patches])
    return [patch for patch in patches if patch.path not in absent]


def without(tree: Tree, patches: Sequence[Patch]) -> Overlay:
    """The files of today's patches, which the tree has, with those reversed."""
    paths = overlay.touched(patch.path for patch in patches)
    with overlay.excerpt(tree, paths) as folder:
        for patch in reversed(patches):
            git.run(folder, 'apply', '--reverse', patch.path)
        return {path: _content(Tree(folder, tree.version), path) for path in paths}


def _has_old_tests(tree: Tree, release: Release, whole: Series) -> bool:
    """A part of today's file does not count, though it may be all that the release's file had."""
    parts = {wiring.destination(test) for test in whole.tests(whole.patches)
             if not overlay.has_other_text(tree, test)}
    return bool({test.path for test in _released_tests(tree, release)}
                - _current_tests(tree, whole) - parts)


def _are_current(found: Sequence[OldPatch], whole: Series) -> bool:
    """Whether today's series has each of these patches, with the same diff."""
    def diff(hunks: Iterable[fingerprints.Hunk]) -> list[tuple[str, str, str]]:
        return [(hunk.path, hunk.before, hunk.after) for hunk in hunks]

    current = [diff(fingerprints.hunks(patch.path)) for patch in whole.patches]
    return all(diff(patch.hunks) in current for patch in found)


def _has(tree: Tree, release: Release, whole: Series) -> bool:
    """Whether the tree has a part of the release that today's series does not have."""
    if _has_old_tests(tree, release, whole):
        return True
    if _current_tests(tree, whole) - {test.path for test in _released_tests(tree, release)}:
        return False
    found = _whole_patches(tree, release, {})
    if _are_current(found, whole):
        return False
    # The tests don't tell. Many patches are the same in both, so see what today's leave behind.
    rest = without(tree, present(tree, whole.patches))
    texts = _texts(tree, release, rest)
    return bool(_whole_patches(tree, release, rest)) \
        or any(_has_a_part(patch, texts) for patch in found)


def outdated(tree: Tree, releases: Sequence[Release], whole: Series) -> Release | None:
    """The release that the tree has, unless all that it has of it is also in today's series."""
    release = _best_match(tree, releases)
    if release and _has(tree, release, whole):
        return release
    return None


def _undo_adapted(tree: Tree, patch: Patch, whole: Series, texts: _Texts) -> bool:
    """Reverse a patch that was merged, or taken from another line, if it has not changed since."""
    candidates = versions.of(whole, patch, tree.version)
    paths = overlay.touched(version.path for version in candidates)
    with overlay.excerpt(tree, paths) as folder:
        overlay.write(folder, {path: b''.join(texts[path]) for path in paths if texts.get(path)})
        if not placing.take_out(folder, candidates):
            return False
        for path, text in placing.contents(folder, paths).items():
            texts[path] = (text or b'').splitlines(keepends=True)
    return True


def _remove_patches(tree: Tree, release: Release, whole: Series) -> tuple[Overlay, int]:
    """The files without the release's patches, and how many those were."""
    expected = _expected(tree, release, _whole_patches(tree, release, {}))
    texts = _texts(tree, release, {})
    current = {patch.name: patch for patch in whole.patches}
    unaffected = [patch.name for patch in whole.listed if patch.name not in current]
    count = 0
    for patch in reversed(_patches(tree, release)):
        missing = _undo(patch, texts)
        if not missing or (patch.name in current
                           and _undo_adapted(tree, current[patch.name], whole, texts)):
            count += 1
            continue
        if patch.name in unaffected and not _has_a_part(patch, texts):
            continue
        reverted = all(hunk.places(texts[hunk.path], applied=False) for hunk in patch.hunks)
        if (_has_a_part(patch, texts) or patch in expected) and not reverted:
            raise Failure(
                f'the tree has release {release.name} of the series, but its patch {patch.name} '
                f'cannot be taken out: {missing.path} has been changed in or beside that '
                f"patch's lines, near line {missing.line}.\nUndo that change (in git, revert "
                f'its commit), run {command("apply")} again, and then redo it. Or start from a new '
                f'tree, with {command("source")} and {command("apply")}, and carry your changes '
                'over.')
    return {path: b''.join(text) for path, text in texts.items() if text}, count


def _remove_tests(tree: Tree, release: Release, whole: Series) -> Overlay:
    current = _current_tests(tree, whole)
    found = [test for test in release.tests if _content(tree, test.path) is not None]
    edited = [test.path for test in found
              if not _is_released(tree, test) and test.path not in current
              and Path(test.path).name != wiring.LEFT_OUT]
    if edited:
        raise EditedTests(edited, f'differs from the file of that name in release {release.name}')
    return {test.path: None for test in found}


def _remove_wiring(tree: Tree, release: Release, files: Overlay) -> None:
    for path, inserted in release.wiring:
        text = files.get(path, _content(tree, path))
        if text is None:
            continue
        # With the blank line that came with it, if that is still there.
        for form in (b'\n' + inserted, b'\n' + inserted.strip() + b'\n'):
            if form in text:
                rest = text.replace(form, b'\n', 1)
                files[path] = None if rest == _EMPTY else rest
                break


def removal(tree: Tree, release: Release, whole: Series) -> Removal:
    """All of the release taken out, or an error that says what is in the way."""
    files, count = _remove_patches(tree, release, whole)
    files.update(_remove_tests(tree, release, whole))
    _remove_wiring(tree, release, files)
    message = (f'perf: Revert release {release.name} of the perf-exact series\n\n'
               f'Take out its {count} patches and its tests. The next commits replace it.\n')
    if release.is_harmful:
        message += '\nSome of that release breaks programs that work without it.\n'
    return Removal({path: text for path, text in files.items() if text != _content(tree, path)},
                   message)


def _without_tests(tree: Tree, release: Release, restored: Overlay) -> Overlay:
    files = restored | {test.path: None for test in release.tests}
    _remove_wiring(tree, release, files)
    return files


def only_tests(tree: Tree, tests: Sequence[TestFile], mail: Sequence[Path] = ()) -> Overlay:
    """The tree as it is, with the user's patches, and with these tests in place of a release's."""
    if not tree.pristine:
        whole = manifest.load(line=lines.of(tree.version))
        for release in _best_by_tests(tree, fingerprints.releases()):
            if _has_old_tests(tree, release, whole):
                return overlay.make_on(tree, _without_tests(tree, release, {}), mail, tests)
    return overlay.make(tree, mail, tests)


def restored(tree: Tree) -> Overlay:
    """The files that an earlier release has changed in a tree, without that release."""
    if not tree.pristine:
        whole = manifest.load(line=lines.of(tree.version), release=tree.version)
        if release := outdated(tree, fingerprints.releases(), whole):
            return _without_tests(tree, release, _remove_patches(tree, release, whole)[0])
    return {}
