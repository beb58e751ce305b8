# SPDX-License-Identifier: GPL-2.0
"""The selftests of a few fixes, for mails: their cases alone, and the helpers that those use."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..base.errors import Failure
from ..base.words import matches
from ..series import c_excerpt, commits, overlay, wiring
from ..series.commits import Tests
from ..series.model import Patch, Series, TestFile
from ..sources.trees import Tree
from .cover_letter import subject_of

_HELPERS = '''\
selftests/perf_events: Add helpers for tests of event values

The tests here check signals and mappings, but not the counts, times and
samples that an event reports. Add the helpers that the next patch uses
for that. A check logs the value that it got and the right one. A test
skips if the machine lacks something that it needs.

Assisted-by: LLM
'''


def _cases(fix: Patch, program: TestFile) -> list[str]:
    """Those of a program that the fix's tests are in."""
    stems = ['.'.join(pattern.split('.')[:2]) for pattern in fix.proofs]
    return [case for case in c_excerpt.cases(program.path.read_text())
            if matches(f'{program.path.stem}.{case}', stems)]


def _in_tree(tree: Tree, test: TestFile) -> set[str]:
    """What earlier mails have put into this file must stay."""
    path = tree.path / wiring.destination(test)
    if overlay.has_other_text(tree, test):
        raise Failure(f'{path} exists and differs from the file of that name in the series')
    if not path.exists():
        return set()
    return c_excerpt.defined(overlay.read(path).decode(errors='replace'))


def _message(fixes: Sequence[Patch], program: TestFile, title: str) -> str:
    paragraphs = [f'selftests/perf_events: Check {commits.in_a_sentence(title)}']
    for fix in fixes:
        paragraphs += [textwrap.fill(f'Add the tests of "{subject_of(fix.path)}", which find a '
                                     'wrong value without that patch:', 72),
                       '\n'.join(f'  {case}' for case in _cases(fix, program))]
    return '\n\n'.join([*paragraphs, commits.closing('selftests')])


def steps(tree: Tree, chosen: Series, fixes: Sequence[Patch], folder: Path) -> list[Tests]:
    """A commit of helpers, and one for each program. Their files are written to @folder."""
    tests = {test.name: test for test in chosen.tests(chosen.patches) if test.layer == 'selftests'}
    sources = {name: test.path.read_text() for name, test in tests.items()
               if name.endswith(('.c', '.h'))}
    proved = {name: [fix for fix in fixes if _cases(fix, tests[name])]
              for name in sources if name.endswith('.c')}
    programs = [name for name in proved if proved[name]]
    if not programs:
        return []
    roots = {name: {f'case {case}' for fix in proved[name] for case in _cases(fix, tests[name])}
             for name in programs}
    for name in sources:
        if (name in programs or name.endswith('.h')) and (have := _in_tree(tree, tests[name])):
            roots[name] = roots.get(name, set()) | have
    texts = c_excerpt.cut(sources, roots)
    kept = [f'{tests[name].path.stem}.{case}' for name in programs
            for case in c_excerpt.cases(texts[name])]

    def part(name: str) -> TestFile:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(texts[name])
        skips = [entry for entry in tests[name].left_out
                 if any(matches(case, ['.'.join(entry.pattern.split('.')[:2])]) for case in kept)]
        return replace(tests[name], path=path, left_out=skips, marks=())

    helpers = [part(name) if name in texts else tests[name] for name in tests
               if name not in sources or (name in texts and name not in programs)]
    titles = {topic.name: topic.title for topic in chosen.topics}
    return [Tests('helpers', _HELPERS, helpers),
            *(Tests(name, _message(proved[name], tests[name], titles[proved[name][0].topic]),
                    [part(name)]) for name in programs)]
