# SPDX-License-Identifier: GPL-2.0
"""What the manifests say of some fixes, for a terminal and for JSON."""

import textwrap
from collections.abc import Sequence

from ..series.model import Patch
from .text import plain, table

_INDENT = ' ' * 4


def as_data(fix: Patch) -> dict[str, object]:
    """The facts that help to choose a fix."""
    return {'name': fix.name, 'topic': fix.topic, 'severity': fix.severity, 'tier': fix.tier,
            'upstream': fix.upstream, 'upstream_fix': fix.merged or fix.posted or None,
            'symptom': plain(fix.symptom), 'who': plain(fix.who), 'notice': fix.notice or None}


def text(fixes: Sequence[Patch]) -> str:
    """A table, with each fix's symptom below its row."""
    heading, rule, *rows = table(
        [['fix', 'severity', 'tier', 'upstream'],
         *([fix.name, fix.severity, fix.tier, fix.upstream] for fix in fixes)]).splitlines()
    lines = [heading, rule]
    for row, fix in zip(rows, fixes):
        lines += [row, *textwrap.wrap(plain(fix.symptom), 80, initial_indent=_INDENT,
                                      subsequent_indent=_INDENT, break_on_hyphens=False)]
    return '\n'.join(lines)
