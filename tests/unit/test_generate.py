# SPDX-License-Identifier: GPL-2.0
"""The generated files follow the manifests, and lint fails on one that does not."""

import functools

import pytest

from perf_exact.base.errors import Failure
from perf_exact.commands import generate, lint
from perf_exact.report import doc_tables
from toy import replace


@pytest.fixture
def fresh(toy, recipe, monkeypatch):
    """The toy is the checkout, and all that is generated has just been."""
    toy.add_manual()
    monkeypatch.setattr(generate, 'stale', functools.partial(generate.stale, toy.root))
    monkeypatch.setattr(generate, 'ROOT', toy.root)
    recipe('generate')
    return toy


@pytest.mark.parametrize('file, old, new, stale, text', [
    ('patches/linux/topics/read.toml', 'gives 1', 'gives 2', 'docs/fixes/read.md',
     '### read-three\n\n`read()` gives 2 (3).'),
    ('patches/linux/topics/time.toml', 'read() fails', 'a | b', 'docs/fixes/README.md', r'a \| b'),
    ('patches/linux/topics/time.toml', 'no_kunit', 'absent."6.1" = "PEBS"\nno_kunit',
     'docs/lines.md',
     '(fixes/time.md#time-two) | fixed | fixed | fixed | feature absent | no PEBS |'),
    ('patches/linux/topics/time.toml', 'no_kunit', 'absent."6.1" = "PEBS"\nno_kunit',
     'docs/fixes/time.md', '- Only for Linux 7.3, 6.18 and 6.12\n'),
    ('patches/linux/6.1/series', '../7.3/time-two.patch\n', '', 'patches/linux/6.1/series',
     'time-two'),
    ('docs/fixes/time.md', '# time-one', '# by hand', 'docs/fixes/time.md', '# time-one'),
])
def test_a_stale_file_fails_lint_until_it_is_generated(fresh, recipe, file, old, new, stale, text):
    replace(fresh.root / file, old, new)
    assert f'{fresh.root / stale} is stale: run make generate' in lint.generated(None)
    assert f'Changed {stale}\n' in recipe('generate').stdout
    assert text in (fresh.root / stale).read_text()
    assert lint.generated(None) == []


def test_the_text_around_a_table_is_kept(fresh, recipe):
    page = fresh.root / 'docs/fixes/read.md'
    page.write_text('Before \\1\n<!-- patches -->\nold\n<!-- end -->\nAfter\n')
    recipe('generate')
    assert page.read_text().startswith('Before \\1\n<!-- patches -->\n### read-three\n')
    assert page.read_text().endswith('\n<!-- end -->\nAfter\n')


def test_a_page_without_the_place_for_its_table_is_named(fresh):
    replace(fresh.root / 'docs/fixes/read.md', '<!-- patches -->', '')
    with pytest.raises(Failure, match='read.md has no "<!-- patches -->"'):
        lint.generated(None)


def test_a_minus_sign_does_not_start_a_list():
    assert doc_tables.paragraph('x' * 96 + ' 500 - 2^48') == 'x' * 96 + '\n500 - 2^48'
