# SPDX-License-Identifier: GPL-2.0
"""The subject and the text of a cover letter."""

import email
import textwrap
from pathlib import Path

from ..series import backport, quilt
from ..series.model import Patch, Series, Topic
from ..sources.lines import LINES
from ..verdict.project import Project
from . import summary
from .summary import Summary
from .text import plain

_INTRODUCTION = """\
perf_event reports wrong counts, times and states in ordinary use. This series
corrects them in these areas, on top of Linux {version}:"""

_STABLE = """\
It is the stable tier of a longer series, and leaves out each patch that a
working program could notice. The tests of those patches skip."""

_METHOD = """\
The tests of each area follow its fixes. They are written for QEMU with an
emulated Intel PMU, and have not run on silicon."""

_AUTHORSHIP = """\
The patches were written by an LLM and carry no Signed-off-by, which is for the
person who submits them to add."""


def _fill(text: str, first: str = '', rest: str = '') -> str:
    return textwrap.fill(text, 72, initial_indent=first, subsequent_indent=rest,
                         break_on_hyphens=False)


def _subject(path: Path) -> str:
    text = email.message_from_string(path.read_text())['Subject']
    return ' '.join(text.split()).removeprefix('[PATCH] ')


def symptom(series: Series, fix: Patch) -> str:
    """As plain text. It is that of the newest form of a fix, which a backport need not share."""
    newest = quilt.nearest(series.root, fix.name, list(LINES))
    assert newest
    if not fix.symptom \
            or backport.message(fix.path.read_text()) != backport.message(newest.read_text()):
        return ''
    return plain(fix.symptom)


def _item(series: Series, fix: Patch, found: Summary | None) -> str:
    details = [symptom(series, fix), found.fixes.get(fix.name, '') if found else '']
    return '\n'.join([_fill(_subject(fix.path), ' - ', '   '),
                      *(_fill(text, '   ', '   ') for text in details if text)])


def _area(topic: Topic) -> str:
    count = sum(patch.is_fix for patch in topic.patches)
    return f' - {topic.title}: {count} {"fix" if count == 1 else "fixes"}'


def _results(project: Project, found: Summary | None) -> str:
    if not found:
        return 'The fixes and their symptoms:'
    whole = found.series != summary.fingerprint(project.series)
    return (f'With {"the fixes of all areas" if whole else "the series"}, {found.passed} tests '
            f'pass and none fails ({found.setting}). The symptom of each fault, and the first '
            'wrong value that its tests show:')


def topics(project: Project) -> list[Topic]:
    """Those that have fixes of their own."""
    return [topic for topic in project.series.topics
            if any(patch.is_fix for patch in topic.patches)]


def subject(project: Project) -> str:
    """Without the numbers that git puts before it."""
    first, *others = topics(project) or project.series.topics
    return f'perf: {"Fix counts, times and states" if others else first.title}'


def text(project: Project) -> str:
    """With results, if `make` has passed with exactly these patches and tests."""
    found = summary.load(project)
    areas = map(_area, topics(project))
    opening = [_fill(_INTRODUCTION.format(version=project.tree.version)), '\n'.join(areas)]
    if project.series.tier == 'stable':
        opening.append(_fill(_STABLE))
    return '\n\n'.join([*opening, _fill(_METHOD), _fill(_results(project, found)),
                        *(_item(project.series, fix, found) for fix in project.series.fixes),
                        _fill(_AUTHORSHIP)])
