# SPDX-License-Identifier: GPL-2.0
"""Trees in between: merges, other versions of a patch, and a part of the series."""

import json
import re
import shutil
from dataclasses import replace as changed

import pytest

from perf_exact.base.errors import Failure
from perf_exact.commands.options import Options, parse
from perf_exact.series import backport, fitting, manifest, merging, placing, wiring
from perf_exact.sources import trees
from perf_exact.verdict.project import Project
from toy import CORE, SELFTESTS, git, replace, snapshot, write


@pytest.fixture(autouse=True)
def toy_for_commands(toy, monkeypatch, tmp_path):
    """Each release is the toy's tree as it is now, and commands take the toy's series."""
    base = shutil.copytree(toy.tree, tmp_path / 'release')
    monkeypatch.setattr(placing, '_release', lambda version: trees.Tree(base, version))
    monkeypatch.setattr(Options, 'as_chosen', lambda options: Project(
        trees.linux('7.3', toy.tree), options.choice.of(manifest.load(toy.root))))
    write(toy.root, {'selftests/lib/run.h': '/* Runs. */\n'})
    replace(toy.manifest('harness'), '"helpers.h"', '"helpers.h", "lib/run.h"')


@pytest.fixture
def apply(perf_exact, toy):
    return lambda *words, **options: perf_exact('apply', '--kdir', toy.tree, *words, **options)


@pytest.fixture
def standings(perf_exact, toy):
    def ask():
        fixes = json.loads(perf_exact('list', '--kdir', toy.tree, '--json').stdout)
        return {fix['name']: (fix['in_tree'], fix['in_tree_detail']) for fix in fixes}
    return ask


def widened(toy):
    return [line for line in (toy.tree / CORE).read_text().splitlines() if line.startswith('long')]


def test_a_patch_whose_context_differs_is_merged_and_then_known(toy, apply, standings):
    replace(toy.tree / CORE, 'int line42;', 'char line42;')
    toy.put_in_git()
    assert standings()['read-three'] == ('applies', 'by a three-way merge')
    assert 'Applied read-three by a three-way merge' in apply().stdout
    assert 'long line40;\nint line41;\nchar line42;' in (toy.tree / CORE).read_text()
    assert 'perf/core: Widen line40' in git(toy.tree, 'log', '--format=%s')
    assert set(standings().values()) == {('is there already', None)}
    assert 'has the whole series already' in apply().stdout


@pytest.mark.parametrize('line', [40, 41])
def test_a_change_in_or_beside_a_patchs_lines_is_a_conflict(toy, apply, standings, line):
    replace(toy.tree / CORE, f'int line{line};', f'char line{line};')
    before = snapshot(toy.tree)
    assert standings()['read-three'] == ('conflicts', None)
    assert '--partial' in apply(status=1).stderr
    assert snapshot(toy.tree) == before


def test_a_removal_is_not_taken_for_present_beside_a_change(toy, standings):
    patch = toy.patch('read-three')
    patch.write_text(re.sub(r'(@@ -\d+,7 \+\d+),7', r'\1,6', patch.read_text())
                     .replace('+long line40;\n', ''))
    replace(toy.tree / CORE, 'int line39;', 'char line39;')
    assert standings()['read-three'] == ('conflicts', None)
    replace(toy.tree / CORE, 'int line40;\n', '')
    assert standings()['read-three'] == ('is there already', None)


def version_for(toy, folder, old, new):
    mail = toy.patch('read-three').read_text().replace(old, new)
    record = backport.record(toy.patch('read-three'))
    write(toy.root, {f'patches/linux/{folder}/read-three.patch':
                     mail.replace('\n---\n', f'\n---\n{record}\n')})
    toy.generate()


def test_the_neighbouring_lines_version_is_tried(toy, apply):
    version_for(toy, '6.18', 'int line41', 'char line41')
    replace(toy.tree / CORE, 'int line41;', 'char line41;')
    assert 'Applied read-three as for 6.18.15' in apply().stdout
    assert 'long line40;' in widened(toy)


@pytest.mark.parametrize('release, result', [('7.3.1', 'short'), ('7.3.0', 'long')])
def test_a_version_for_a_release_comes_first_up_to_that_release(toy, apply, release, result):
    version_for(toy, release, '+long', '+short')
    apply()
    assert f'{result} line40;' in (toy.tree / CORE).read_text()


def test_a_version_for_a_release_is_outdated_by_its_lines(toy):
    version_for(toy, '7.3.1', '+long', '+short')
    assert not backport.outdated(manifest.load(toy.root))
    replace(toy.patch('read-three'), '# Why.', '# Why not.')
    [message] = backport.outdated(manifest.load(toy.root))
    assert '7.3.1/read-three.patch was not made from' in message


@pytest.mark.parametrize('key, applies', [
    ('has = ["line59"]', True), ('has = ["line60"]', False),
    ('lacks = ["line60"]', True), ('lacks = ["line59"]', False)])
def test_a_version_stays_off_a_tree_that_breaks_its_assumption(toy, standings, key, applies):
    replace(toy.manifest('read'), 'tier =', f'assumes."7.3".{key}\ntier =')
    assert standings()['read-three'][0] == ('applies' if applies else 'conflicts')


def test_a_known_upstream_fix_counts_as_ours(toy, apply, standings):
    replace(toy.manifest('read'), 'tier =', 'upstream_code = "u64 line40;"\ntier =')
    replace(toy.tree / CORE, 'int line40;', 'u64 line40;')
    assert standings()['read-three'][0] == 'is there already'
    apply()
    assert widened(toy) == ['long line10;', 'long line12;']


def test_partial_takes_what_applies_with_its_needs_and_check_keeps_to_that(toy, apply, standings):
    replace(toy.manifest('read'), 'tier =', 'needs = ["time-two"]\ntier =')
    replace(toy.tree / CORE, 'int line12;', 'char line12;')
    assert standings()['read-three'] == ('conflicts', 'it needs time-two')
    out = apply('--partial').stdout
    assert 'Left out time-two: it conflicts\nLeft out read-three: it needs time-two\n' in out
    assert 'Check the result with: ' in out
    assert widened(toy) == ['long line10;']
    assert '"group.three"' in (toy.tree / SELFTESTS / 'lib' / wiring.LEFT_OUT).read_text()

    options = parse({'KDIR': str(toy.tree)})
    judged = options.as_applied()
    assert [patch.name for patch in judged.series.patches] == ['time-one']
    files = judged.files(judged.series.patches)
    assert {path: (toy.tree / path).read_bytes() for path in files} == files
    assert len(changed(options, fixes=('*',)).as_applied().series.patches) == 3


def test_partial_with_nothing_to_take_changes_nothing(toy, apply):
    replace(toy.tree / CORE, 'int line', 'char line')
    before = snapshot(toy.tree)
    assert 'no fix applies' in apply('--partial', status=1).stderr
    assert snapshot(toy.tree) == before


def test_fixes_go_in_one_by_one_in_any_order(toy, apply):
    listing = toy.tree / SELFTESTS / 'lib' / wiring.LEFT_OUT
    apply('--fixes', 'time-two')
    assert widened(toy) == ['long line12;'] and '"clock.one"' in listing.read_text()
    apply('--fixes', 'time-one')
    assert widened(toy) == ['long line10;', 'long line12;']
    assert '"clock.' not in listing.read_text() and '"group.three"' in listing.read_text()
    apply()
    assert len(widened(toy)) == 3 and 'three' not in listing.read_text()


def test_without_the_base_a_merge_is_not_tried(toy, monkeypatch):
    monkeypatch.setattr(placing, '_release', lambda version: None)
    replace(toy.tree / CORE, 'int line42;', 'char line42;')
    project = toy.project()
    with pytest.raises(Failure, match='read-three.patch does not apply'):
        fitting.fit(project.tree, project.series).check(project.tree)


@pytest.mark.parametrize('ours, theirs, merged', [
    ('aXcd', 'abYd', 'aXYd'), ('acd', 'abYcd', 'aYcd'), ('Xabcd', 'abcdY', 'XabcdY'),
    ('aXcd', 'aYcd', None), ('abXcd', 'abYcd', None), ('ad', 'abYcd', None)])
def test_changes_of_our_own_may_touch_but_not_overlap(ours, theirs, merged):
    def file(letters):
        return {'f': ''.join(f'{letter}\n' for letter in letters).encode()}
    assert merging.close(file(ours), file('abcd'), file(theirs)) == (merged and file(merged))
