# SPDX-License-Identifier: GPL-2.0
"""Translate between the series' files and a git branch.

A trailer in each commit names its step, so that it survives rewording and rebasing.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from ..base import git
from ..base.errors import Failure
from ..sources import lines
from ..sources.trees import Tree
from . import backport, commits, hunks, manifest, overlay, quilt, wiring
from .manifest_edit import Editor, new_patch
from .model import Series, Topic

TRAILER = 'Perf-exact-step'


def mails(tree: Tree, whole: Series) -> str:
    """The series as one mailbox, with the trailers."""
    with commits.repository(tree, whole) as (folder, made):
        return ''.join(git.run(folder, *git.FORMAT_PATCH, '--stdout', '-1', commit)
                       .replace('\n---\n', f'\n{TRAILER}: {name}\n---\n', 1)
                       for name, commit in made.items())


def _essence(mail: str) -> str:
    """A patch without what changes whenever an earlier patch does."""
    return re.sub(r'(?m)^(index \w+\.\.\w+|@@ ).*\n', '', mail).strip()


def _is_our_test(path: str, tree: Tree) -> bool:
    return bool(wiring.origin(path)) and not (tree.path / path).exists() \
        and Path(path).name not in ('Makefile', '.gitignore', wiring.LEFT_OUT)


def _write_patches(tree: Tree, folder: Path, root: Path,
                   old: Series) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Returns each topic's patch names, and the topic in which each test file first appears."""
    patches = {patch.name: patch.topic for patch in old.patches}
    tests = {f'{topic.name}-{layer}': topic.name for topic in old.topics
             for layer in ('kunit', 'selftests')}
    names: dict[str, list[str]] = {topic.name: [] for topic in old.topics}
    homes: dict[str, str] = {}
    topic = old.topics[0].name

    for commit in git.run(folder, 'rev-list', '--reverse', f'{commits.BASE}..').split():
        slug, message = git.run(folder, 'show', '-s', '--format=%f%n%B', commit).split('\n', 1)
        name = next(iter(re.findall(rf'(?m)^{TRAILER}: ([\w.-]+)$', message)), '')
        topic = patches.get(name) or tests.get(name) or topic
        paths = git.run(folder, 'diff', '--name-only', f'{commit}^', commit).splitlines()
        for path in paths:
            homes.setdefault(path, topic)
        code = [path for path in paths if not wiring.origin(path)
                or ((tree.path / path).exists() and path.endswith(('.c', '.h')))]
        if name in tests or not code:
            continue

        name = name or f'{topic}-{slug.lower()[:48].strip("-.")}'
        if any(name in taken for taken in names.values()):
            raise Failure(f'two commits are both {name}; change the {TRAILER} line of one')
        names[topic].append(name)
        mail = re.sub(rf'(?m)^{TRAILER}: .*\n', '', git.run(
            folder, *git.FORMAT_PATCH, f'--unified={hunks.context(folder, commit)}', '--stdout',
            '-1', commit, '--', *code))
        file = quilt.folder(root, old.line) / f'{name}.patch'
        if newer := quilt.nearest(root, name, lines.newer(old.line)):
            backport.store(mail, folder, commit, file, newer)
        elif not file.exists() or _essence(file.read_text()) != _essence(mail):
            file.write_text(mail)

    for patch in old.patches:
        if not any(patch.name in kept for kept in names.values()):
            if old.line != lines.NEWEST:
                raise Failure(f'the branch has dropped {patch.name}. To leave it out of '
                              f'{old.line}, say "unaffected" or "absent" in its manifest')
            for line in lines.LINES:
                (quilt.folder(root, line) / patch.path.name).unlink(missing_ok=True)
    return names, homes


def _with_omitted(names: list[str], topic: Topic) -> list[str]:
    """Put back the patches that only other lines have, each after the one that it followed."""
    names, place = list(names), 0
    for patch in topic.listed:
        if patch not in topic.patches:
            names.insert(place, patch.name)
        if patch.name in names:
            place = names.index(patch.name) + 1
    return names


def _check_nothing_lost(tree: Tree, folder: Path, new: Series) -> None:
    paths = [patch.path for patch in new.patches]
    tests = new.tests(new.patches)
    files = overlay.make(tree, paths, tests)
    generated = overlay.touched([], tests) - overlay.touched(paths)
    for path in git.run(folder, 'diff', '--name-only', commits.BASE).splitlines():
        theirs = (folder / path).read_bytes() if (folder / path).exists() else None
        ours = files.get(path, b'')
        if theirs != ours and not (path in generated and ours and theirs
                                   and set(theirs.splitlines()) <= set(ours.splitlines())):
            raise Failure(f'a change to {path} would be lost. The commits that add tests, and '
                          'the Makefiles of the tests, are generated: move the change to a patch')


def _write_tests(tree: Tree, folder: Path, old: Series, homes: Mapping[str, str],
                 manifests: Mapping[str, Editor]) -> None:
    """@homes has the topic in which each file first appears."""
    known = {wiring.destination(test): test for test in old.tests(old.patches)}
    for path in sorted({*known, *homes}):
        place = wiring.origin(path)
        if not place or not _is_our_test(path, tree):
            continue
        layer, name = place
        if (folder / path).exists():
            home = known[path].path if path in known else old.root / layer / name
            home.parent.mkdir(parents=True, exist_ok=True)
            home.write_bytes((folder / path).read_bytes())
            if path not in known:
                manifests[homes[path]].add_test(layer, name)
        elif path in known:
            known[path].path.unlink()
            for editor in manifests.values():
                editor.remove_test(layer, name)


def write_back(tree: Tree, folder: Path, root: Path) -> None:
    """Make the patches, tests, manifests and quilt series under @root say what the branch does."""
    old = manifest.load(root, lines.of(tree.version))
    names, homes = _write_patches(tree, folder, root, old)
    manifests = {topic.name: Editor(manifest.path_of(root, topic.name)) for topic in old.topics}
    _write_tests(tree, folder, old, homes, manifests)

    unaffected = lines.unrelated(old.line)
    for topic in old.topics:
        editor = manifests[topic.name]
        editor.patches = {name: editor.patches.get(name) or new_patch(name, unaffected)
                          for name in _with_omitted(names[topic.name], topic)}
        editor.save()
    for line in lines.LINES:
        (quilt.folder(root, line) / 'series').write_text(manifest.quilt_text(root, line))
    _check_nothing_lost(tree, folder, manifest.load(root, old.line))
