# SPDX-License-Identifier: GPL-2.0
"""list, the facts that it shows, and the quilt series for a package."""

import json
import re
import subprocess

import pytest

from perf_exact.base.errors import Failure
from perf_exact.report import packaging, summary
from perf_exact.series import backport, manifest, quilt
from perf_exact.series.choice import Choice
from perf_exact.series.model import SEVERITIES
from perf_exact.sources import lines
from perf_exact.sources.lines import LINES
from perf_exact.verdict import diagnosis
from toy import CORE, git, replace


def is_sorted(severities):
    return severities == sorted(severities, key=SEVERITIES.index)


@pytest.mark.parametrize('line', LINES)
def test_list_has_each_fix_of_a_line_with_the_most_severe_first(perf_exact, line):
    fixes = json.loads(perf_exact('list', '--linux', line, '--json').stdout)
    names = [fix['name'] for fix in fixes]
    assert sorted(names) == sorted(fix.name for fix in manifest.load(line=line).fixes)
    assert is_sorted([fix['severity'] for fix in fixes])
    assert re.findall(r'(?m)^\w+-\S+', perf_exact('list', '--linux', line).stdout) == names


def test_list_takes_a_topic_and_a_tier(perf_exact):
    fixes = json.loads(perf_exact('list', '--topic', 'read', '--tier', 'stable', '--json').stdout)
    assert {(fix['topic'], fix['tier']) for fix in fixes} == {('read', 'stable')}


def test_a_diagnosis_has_the_most_severe_fault_first():
    assert is_sorted([fix.severity for fix in diagnosis.fixes('7.3.8', Choice())])


def test_an_unknown_severity_is_refused(toy):
    replace(toy.manifest('read'), 'tier =', 'severity = "high"\ntier =')
    with pytest.raises(Failure, match='"high" is not known; the values are harmful'):
        manifest.load(toy.root)


def test_the_readme_has_ten_faults():
    assert sum(bool(fix.call) for fix in manifest.load().listed) == 10


def test_each_fix_has_a_fixes_tag_or_says_why_not():
    whole = manifest.load()
    for fix in (patch for patch in whole.listed if patch.is_fix):
        message = backport.message(quilt.nearest(whole.root, fix.name, list(LINES)).read_text())
        assert bool(re.search(r'(?m)^Fixes: \w{12} \("', message)) != bool(fix.untraced), fix.name
        assert fix.tier == 'stable' or '\nCc: stable@' not in message, fix.name


def test_patch_takes_the_quilt_series_without_fuzz(toy, tmp_path):
    (out := tmp_path / 'out').mkdir()
    git(toy.tree, 'apply', toy.patch('time-one'))
    packaging.write(toy.project(), out)
    names = (out / 'series').read_text().split()
    assert names == ['time-two.patch', 'read-three.patch']
    assert sorted(path.name for path in out.iterdir()) == sorted([*names, 'series'])
    for name in names:
        subprocess.run(['patch', '-p1', '--fuzz=0', '-i', out / name], cwd=toy.tree, check=True)
    assert (toy.tree / CORE).read_text().count('long') == 3


def test_a_conflict_gives_no_quilt_series(toy, tmp_path):
    replace(toy.tree / CORE, 'int line40;', 'char line40;')
    with pytest.raises(Failure, match='read-three.patch does not apply'):
        packaging.write(toy.project(), tmp_path)


def test_a_packaged_backport_has_no_record():
    for patch in manifest.load(line='6.1').patches:
        assert 'Backport-of:' not in backport.without_record(patch.path.read_text())


def names(series):
    return [patch.name for patch in series.patches]


def test_a_fix_comes_with_what_it_needs_and_the_other_tests_skip(toy):
    replace(toy.manifest('read'), 'tier =', 'proofs_need = ["time-two"]\ntier =')
    replace(toy.manifest('time'), 'notice =', 'needs = ["time-one"]\nnotice =')
    whole = manifest.load(toy.root)
    assert Choice(fixes=['READ-*']).of(whole) == whole
    part = Choice(fixes=['time-two']).of(whole)
    assert names(part) == ['time-one', 'time-two']
    assert [(entry.pattern, entry.patch) for entry in part.left_out] \
        == [('group.three', 'read-three')]


@pytest.mark.parametrize('words, message', [
    (['--fixes', 'read-lost-grop'], 'matches no fix; did you mean read-lost-group?'),
    (['--fixes', 'lost-*', '--topic', 'time'], 'matches no fix of --topic time'),
    (['--fixes', 'lost-sideband', '--tier', 'stable'], 'matches no fix of --tier stable'),
    (['--fixes', 'time-child-exit', '--linux', '6.1'], 'does not need time-child-exit: a child'),
    (['--linux', '6.12.x'], 'and exact releases such as')])
def test_a_wrong_choice_is_named(perf_exact, words, message):
    assert message in perf_exact('list', *words, status=2).stderr


@pytest.mark.parametrize('line', LINES)
def test_a_stable_patch_needs_no_patch_of_the_tier_next(line):
    whole = manifest.load(line=line)
    stable = names(whole.of_tier('stable'))
    assert whole.with_needs(stable) == stable


@pytest.mark.parametrize('release, name, is_needed', [
    ('6.12.95', 'read-group-exec', False), ('6.12.57', 'read-group-exec', False),
    ('6.12.96', 'read-group-exec', True), ('6.6.95', 'read-group-exec', True),
    ('6.18.15', 'read-group-exec', False), ('6.18.60', 'read-group-exec', True),
    ('6.12.121', 'time-cgroup-rotate', True), ('6.12.123', 'time-cgroup-rotate', False),
    ('7.2.12', 'time-cgroup-rotate', True), ('6.1.100', 'time-cgroup-rotate', False)])
def test_a_release_may_need_other_patches_than_its_line(release, name, is_needed):
    whole = manifest.load(line=lines.of(release), release=release)
    assert (name in names(whole)) == is_needed
    assert all(patch.path.is_file() for patch in whole.patches)


def test_the_tested_releases_are_those_of_the_published_matrix():
    jobs = summary.published(manifest.load().root)
    assert {job.release for job in jobs.values()} == set(lines.TESTED.values())
