# SPDX-License-Identifier: GPL-2.0
"""What the manifests say of some fixes, for a terminal and for JSON."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..series.model import Patch
from .text import plain, table

_INDENT = ' ' * 4


@dataclass(frozen=True)
class Standing:
    """How a fix fits the user's tree."""

    state: str      # "applies", "is there already" or "conflicts"
    detail: str = ''

    def __str__(self) -> str:
        return f'{self.state} ({self.detail})' if self.detail else self.state


def as_data(fix: Patch, standing: Standing | None = None) -> dict[str, object]:
    """The facts that help to choose a fix."""
    data: dict[str, object] = {
        'name': fix.name, 'topic': fix.topic, 'severity': fix.severity, 'tier': fix.tier,
        'upstream': fix.upstream, 'upstream_fix': fix.merged or fix.posted or None,
        'symptom': plain(fix.symptom), 'who': plain(fix.who), 'notice': fix.notice or None,
        'needs': [*fix.needs, *fix.proofs_need]}
    if standing:
        data |= {'in_tree': standing.state, 'in_tree_detail': standing.detail or None}
    return data


def text(fixes: Sequence[Patch], standings: Mapping[str, Standing]) -> str:
    """A table, with each fix's symptom below its row."""
    cells = [['fix', 'severity', 'tier', 'upstream'],
             *([fix.name, fix.severity, fix.tier, fix.upstream] for fix in fixes)]
    if standings:
        column = ['in the tree', *(str(standings[fix.name]) for fix in fixes)]
        cells = [[*others, cell] for others, cell in zip(cells, column)]
    heading, rule, *rows = table(cells).splitlines()
    lines = [heading, rule]
    for row, fix in zip(rows, fixes):
        lines += [row, *textwrap.wrap(plain(fix.symptom), 80, initial_indent=_INDENT,
                                      subsequent_indent=_INDENT, break_on_hyphens=False)]
    return '\n'.join(lines)
