# SPDX-License-Identifier: GPL-2.0
"""TIER=stable is a series of its own, and its results are never those of the whole."""

import json

import pytest

from perf_exact.base.errors import Failure
from perf_exact.base.paths import ROOT
from perf_exact.commands import edit, explore, generate, matrix, options, prove
from perf_exact.report import cover_letter, fix_tables, mails, summary
from perf_exact.series import branch, manifest, wiring
from perf_exact.series.model import TIERS, LeftOut
from perf_exact.verdict.project import Project, check_tier
from perf_exact.verdict.proofs import Proof
from toy import CORE, SELFTESTS, git, replace, write


@pytest.fixture
def tiered(toy):
    """Other tests need time-two, and the last topic needs all the others."""
    kunit, selftest = (wiring._READS_LEFT_OUT[layer] for layer in ('kunit', 'selftests'))
    write(toy.root, {name: '/* A test. */\n' for name in (
        f'selftests/{selftest}', f'kunit/{kunit}', 'selftests/random.c')})
    replace(toy.manifest('harness'), '}]\nselftests = ["helpers.h"]',
            f'}}, "{kunit}"]\nselftests = ["helpers.h", "{selftest}"]')
    replace(toy.manifest('time'), 'no_kunit',
            'also_needed_by = ["group.late", "perf_time.two.large"]\nno_kunit')
    replace(toy.manifest('read'), '"time-one"]', '"time-one", "time-two"]\nguards = ["group.old"]')
    toy.manifest('random').write_text(
        'title = "Random"\nposition = 4\nneeds = ["*"]\nselftests = ["random.c"]\n')
    return toy


def project(toy, tier, topic=None):
    return Project(toy.project().tree, manifest.load(toy.root).of_tier(tier).only(topic))


def names(items):
    return [item.name for item in items]


def test_the_stable_tier_goes_without_next_patches_and_what_needs_them(tiered):
    stable = project(tiered, 'stable').series
    assert names(stable.patches) == names(stable.listed) == ['time-one', 'read-three']
    assert names(stable.topics) == ['harness', 'time', 'read']
    assert 'helper.c' not in names(stable.topics[1].tests)
    assert stable.left_out == (LeftOut('selftests', 'clock.two', 'time-two'),
                               LeftOut('selftests', 'group.late', 'time-two'),
                               LeftOut('kunit', 'perf_time.two', 'time-two'))


def test_a_tier_and_a_topic_combine(tiered):
    assert names(project(tiered, 'all', 'read').series.patches) \
        == ['time-one', 'time-two', 'read-three']
    assert names(project(tiered, 'stable', 'read').series.patches) == ['time-one', 'read-three']
    with pytest.raises(Failure, match='TOPIC=random is not known in TIER=stable'):
        project(tiered, 'stable', 'random')


def test_the_tiers_tests_differ_only_in_the_lists_of_what_to_skip(tiered):
    whole, stable = (project(tiered, tier).files([]) for tier in TIERS)
    kunit, selftests = (f'{folder}/lib/{wiring.LEFT_OUT}' for folder in (wiring.KUNIT, SELFTESTS))
    assert [path for path in whole if whole[path] != stable.get(path)
            and not path.startswith('tools/')] == [kunit]
    assert stable[kunit] == whole[kunit] + b'{ "perf_time.two",\n  "time-two" },\n'
    assert b'"group.late"' in stable[selftests] and b'time-two' not in whole[selftests]


def test_the_rest_of_the_series_empties_the_lists(tiered, tmp_path):
    tiered.put_in_git()
    listing = tiered.tree / SELFTESTS / 'lib' / wiring.LEFT_OUT
    git(tiered.tree, 'am', *mails.write(project(tiered, 'stable'), tmp_path / 'stable'))
    assert 'int line12;' in (tiered.tree / CORE).read_text() and 'time-two' in listing.read_text()
    assert 'the stable tier' in (tmp_path / 'stable/0000-cover-letter.txt').read_text()

    git(tiered.tree, 'am', *mails.write(project(tiered, 'all'), tmp_path / 'rest'))
    assert 'long line12;' in (tiered.tree / CORE).read_text()
    assert 'time-two' not in listing.read_text()


def test_a_stable_patch_may_not_need_a_next_one(tiered):
    tree = tiered.project().tree
    check_tier(tree, manifest.load(tiered.root), 'stable')
    replace(tiered.manifest('time'), 'tier = "stable"', 'tier = "next"\nnotice = "x"')
    replace(tiered.manifest('time'), 'tier = "next"\nnotice = "read() fails"', 'tier = "stable"')
    with pytest.raises(Failure, match='a stable patch needs a next one.*time-two.patch'):
        check_tier(tree, manifest.load(tiered.root), 'stable')


def test_a_patch_that_moves_keeps_its_tier(tiered, tmp_path):
    before = manifest.load(tiered.root)
    work = tiered.check_out(tmp_path / 'edit')
    replace(work / CORE, 'int line25;', 'long line25;')
    git(work, 'commit', '-qam', f'Widen more\n\n{branch.TRAILER}: random-more')
    assert [path for path in tiered.refresh(work) if not path.endswith('/series')] \
        == ['patches/linux/7.3/random-more.patch', 'patches/linux/topics/random.toml']
    assert manifest.load(tiered.root).listed[:3] == before.listed


@pytest.mark.parametrize('tier, heading', [('all', 'tier next'), ('stable', 'not in TIER=stable')])
def test_the_report_says_what_a_program_could_notice(tiered, tier, heading):
    chosen = project(tiered, tier)
    proofs = [Proof(fix, [], []) for fix in chosen.series.fixes]
    fixes, notices = fix_tables.of_check(chosen, proofs)
    assert fixes.splitlines()[0].endswith('  series')
    assert notices.startswith(heading) and notices.endswith('  read() fails')


@pytest.mark.parametrize('tested, other', [('stable', 'all'), ('all', 'stable')])
def test_a_letter_has_only_its_own_tiers_results(tiered, tmp_path, tested, other):
    summary.save(project(tiered, tested), 'Linux 7.3.1', 12, [], tmp_path)
    assert json.loads((tmp_path / summary.FILE).read_text())['tier'] == tested
    for topic in (None, 'read'):
        assert summary.load(project(tiered, tested, topic)).passed == 12
        assert 'tests pass' not in cover_letter.of_series(project(tiered, other, topic)).text


def test_no_figure_comes_from_the_stable_tier(tiered, tmp_path):
    folder = tmp_path / next(iter(matrix.JOBS))
    folder.mkdir()
    summary.save(project(tiered, 'stable'), 'Linux 7.3.1', 12, [], folder)
    with pytest.raises(Failure, match='is from TIER=stable'):
        generate.publish(tmp_path, tiered.root)


def test_prove_tries_the_stable_tier_alone(tiered):
    part = prove._parts(project(tiered, 'all'), None)[-1]
    assert (part.name, names(part.series.patches)) == ('TIER=stable', ['time-one', 'read-three'])


@pytest.mark.parametrize('command', [edit.edit, explore.explore])
def test_a_command_for_the_whole_series_refuses_a_tier(command):
    with pytest.raises(Failure, match='TIER'):
        command(options.parse({'TIER': 'stable', 'OUT': str(ROOT / 'docs')}))
