# SPDX-License-Identifier: GPL-2.0
"""The parts of the manual that come from the manifests and from the matrix's results."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..series.model import Patch, Series, Topic
from ..sources.lines import LINES
from .summary import Summary
from .text import enumerated


def markdown(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table."""
    lines = [heading, ['---' for _ in heading], *rows]
    return ''.join('| ' + ' | '.join(cell.replace('|', r'\|') for cell in line) + ' |\n'
                   for line in lines)


def paragraph(text: str, first: str = '', rest: str = '') -> str:
    """Text in lines of the manual's width. A line that began with a dash would start a list."""
    glued = text.strip().replace(' - ', '\0- ')
    return textwrap.fill(glued, 100, initial_indent=first, subsequent_indent=rest,
                         break_on_hyphens=False, break_long_words=False).replace('\0', ' ')


def _tests(fix: Patch) -> Iterator[str]:
    """The first proof in each layer, or why a layer has none. KUnit suites are named perf_*."""
    kunit = [proof for proof in fix.proofs if proof.startswith('perf_')]
    selftests = [proof for proof in fix.proofs if proof not in kunit]
    for layer, label, proofs in (('selftests', 'Selftest', selftests),
                                 ('kunit', 'KUnit case', kunit)):
        if proofs:
            yield f'{label}: `{proofs[0]}`'
        elif layer in fix.unreachable:
            yield f'{label}: none, because {fix.unreachable[layer]}'


def _facts(patch: Patch) -> Iterator[str]:
    if patch.is_fix:
        yield f'Severity: `{patch.severity}`'
    yield f'Tier: `{patch.tier}`'
    if patch.merged:
        yield f"Upstream: another's fix is merged ({patch.merged})"
    elif patch.posted:
        yield f"Upstream: [another's fix is posted]({patch.posted})"
    if patch.untraced:
        yield f'`Fixes:` tag: none, because {patch.untraced}'
    if patch.omissions:
        yield 'Only for Linux ' + enumerated(line for line in LINES if line not in patch.omissions)
    if needs := [*patch.needs, *patch.proofs_need]:
        yield f'Needs, on the lines that have them: {", ".join(f"`{name}`" for name in needs)}'
    if patch.cpu:
        yield f'Shows with `--cpu {patch.cpu}`'
    if patch.mode:
        yield f'Shows with `--mode {patch.mode}`'
    yield from _tests(patch)


def _section(patch: Patch) -> str:
    texts = [text for text in (patch.symptom, patch.who, patch.credit) if text]
    prose = ' '.join(text.removesuffix('.') + '.' for text in texts)
    facts = '\n'.join(paragraph(fact, '- ', '  ') for fact in _facts(patch))
    return f'### {patch.name}\n\n{paragraph(prose)}\n\n{facts}\n'


def patches(topic: Topic) -> str:
    """A section for each patch of a topic, in the order of the series."""
    return '\n'.join(_section(patch) for patch in topic.listed)


def _link(patch: Patch, folder: str = '') -> str:
    return f'[`{patch.name}`]({folder}{patch.topic}.md#{patch.name})'


def notices(whole: Series) -> str:
    """What a working program could notice of each patch of the tier next."""
    return markdown(['Patch', 'What a working program could notice'],
                    ([_link(patch), patch.notice]
                     for patch in whole.listed if patch.tier == 'next'))


def most_important(whole: Series) -> str:
    """The fixes whose manifests name a call, the most severe first."""
    chosen = sorted((fix for fix in whole.listed if fix.call), key=lambda fix: fix.rank)
    return markdown(['What goes wrong', 'Fix'],
                    ([fix.call, _link(fix, 'docs/fixes/')] for fix in chosen))


def _line_row(fix: Patch) -> list[str]:
    cells, reasons = [_link(fix, 'fixes/')], []
    for line in LINES:
        omission = fix.omissions.get(line)
        if not omission:
            cells.append('fixed')
        elif omission.kind == 'unaffected':
            cells.append('not affected')
            reasons.append(omission.reason)
        else:
            cells.append('feature absent')
            reasons.append(f'no {omission.reason}')
    return [*cells, '; '.join(dict.fromkeys(reasons))]


def lines(whole: Series) -> str:
    """What each line needs of each fix. The matrix checks every cell."""
    return markdown(['Fix', *LINES, 'Why a line goes without it'],
                    (_line_row(patch) for patch in whole.listed if patch.is_fix))


def counts(by_line: Mapping[str, Series]) -> str:
    """How many fixes each line gets."""
    return markdown(['Linux', 'Fixes', 'Of those, `stable`'],
                    ([line, str(len(whole.fixes)), str(len(whole.of_tier('stable').fixes))]
                     for line, whole in by_line.items()))


def results(jobs: Mapping[str, Summary]) -> str:
    """What the published jobs of the matrix found."""
    return markdown(['Job', 'Release', 'Faults seen on stock', 'Tests that pass with the series'],
                    ([f'`{name}`', found.release, str(len(found.fixes)), str(found.passed)]
                     for name, found in jobs.items()))
