# SPDX-License-Identifier: GPL-2.0
"""Results for a terminal: tables, colours and the closing line."""

import os
import re
import sys
from collections.abc import Iterable, Sequence


def paint(text: str, good: bool) -> str:
    """Colour a verdict, on a terminal."""
    if not sys.stdout.isatty() or os.environ.get('NO_COLOR'):
        return text
    return f'\033[{32 if good else 31}m{text}\033[0m'


def enumerated(words: Iterable[str]) -> str:
    """As in "a", "a and b" or "a, b and c"."""
    *first, last = words
    return f'{", ".join(first)} and {last}' if first else last


def plain(markdown: str) -> str:
    """A manifest's sentences, without their marks and with their last full stop."""
    text = re.sub(r'`|\[([^]]*)\]\([^)]*\)', r'\1', markdown)
    return text and text.removesuffix('.') + '.'


def table(rows: Sequence[Sequence[str]]) -> str:
    """Align rows in columns; the first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ['-' * width for width in widths], *rows[1:]]
    return '\n'.join('  '.join(map(str.ljust, row, widths)).rstrip() for row in ruled)


def conclude(passed: int, failures: Sequence[str], skipped: int = 0) -> int:
    """Print the failures and the closing line, and return the exit status."""
    for failure in failures:
        print(paint('FAIL', False), failure)
    line = f'{passed} passed, {len(failures)} failed' + (f', {skipped} skipped' if skipped else '')
    print(paint(line, not failures))
    return 1 if failures else 0
