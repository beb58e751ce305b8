# SPDX-License-Identifier: GPL-2.0
"""What check and diagnose print for scripts, given what the guests did."""

import json
from dataclasses import replace

import pytest

from perf_exact.commands.options import Options
from perf_exact.sources.lines import TESTED
from perf_exact.verdict import both_kernels, skips
from perf_exact.verdict.both_kernels import Boot, BothKernels
from perf_exact.verdict.ktap import Result
from perf_exact.verdict.project import Project
from perf_exact.verdict.runner import Run
from perf_exact.vm.machine import Machine
import toy as toys
from toy import CORE, write

RIGHT = Result('selftests', 'group.three', 'pass', [])
WRONG = Result('selftests', 'group.three', 'fail', ['# value: members: got 1, right 3 WRONG'])

FIX = {'name': 'read-three', 'topic': 'read', 'tier': 'stable', 'severity': '', 'left_out': None,
       'wrong_value': {'what': 'members', 'got': '1', 'right': '3'},
       'stock': {'group.three': 'fail'}}


@pytest.fixture
def guests(toy, monkeypatch, tmp_path):
    """Call it with the result that each kernel is to give for the toy's last fix."""
    write(toy.root, {skips.FILE: ''})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Options, 'as_chosen', lambda _: toy.project('read'))
    monkeypatch.setattr(Project, 'versions', lambda _: 'Linux 7.3.1')
    monkeypatch.setattr(Project, 'kernel', lambda _, stock: None)

    def give(**results):
        def run(project, folder, kernels=('stock', 'patched'), *_, **__):
            if 'patched' in kernels:
                give.patched = [patch.name for patch in project.series.patches]
            return BothKernels(project, [
                (Boot(kernel, Machine(), 'selftests'),
                 Run('selftests', [results[kernel]], [], '', '')) for kernel in kernels])
        monkeypatch.setattr(both_kernels, 'run', run)
    return give


def test_check_prints_json_and_still_writes_its_report(guests, perf_exact, tmp_path):
    guests(stock=WRONG, patched=RIGHT)
    assert json.loads(perf_exact('check', '--json').stdout) == {
        'setting': 'Linux 7.3.1; CPU skylake', 'failures': [],
        'fixes': [{**FIX, 'series': {'group.three': 'pass'}}]}
    assert 'FAIL 1/1  PASS 1/1' in (tmp_path / 'results/report.txt').read_text()


def test_a_failed_check_has_status_1_with_or_without_json(guests, perf_exact):
    guests(stock=WRONG, patched=WRONG)
    failures = json.loads(perf_exact('check', '--json', status=1).stdout)['failures']
    assert failures[0] == 'patched-skylake-selftests: group.three: members: got 1, right 3'
    assert f'FAIL {failures[0]}\n' in perf_exact('check', status=1).stdout


@pytest.mark.parametrize('layer, listed, advice', [
    ('selftests', [], None), ('selftests', ['6.1'], 'take 6.1 out of'),
    ('kunit', ['6.1'], None), ('kunit', ['6.12'], 'add 6.1 to')])
def test_the_lines_on_which_only_kunit_shows_a_fault_are_checked(toy, layer, listed, advice):
    write(toy.root, {skips.FILE: ''})
    project = toy.project('read')
    project = Project(replace(project.tree, pristine=True, version=TESTED['6.1']),
                      replace(project.series, line='6.1'))
    fix = both_kernels.fixes(project)[-1]
    fix.only_kunit, fix.unreachable = listed, {}
    runs = [(Boot(kernel, Machine(), layer), Run(layer, [replace(result, layer=layer)], [], '', ''))
            for kernel, result in (('stock', WRONG), ('patched', RIGHT))]
    flaws = BothKernels(project, runs).wrong_layers()
    assert [advice in flaw for flaw in flaws] == ([True] if advice else [])


def test_diagnose_prints_the_faults_as_json(guests, perf_exact):
    guests(stock=WRONG)
    found = json.loads(perf_exact('diagnose', '--json', status=1).stdout)
    assert (found['fixes'], found['failures']) == ([FIX], ['read-three: the tree has this fault'])
    guests(stock=RIGHT)
    assert json.loads(perf_exact('diagnose', '--json').stdout)['fixes'][0]['wrong_value'] is None


@pytest.mark.parametrize('words', ['int line40;', 'long long line40;'])
def test_a_fault_that_a_release_lacks_is_left_out_on_the_evidence(guests, toy, perf_exact, words):
    toys.replace(toy.tree / CORE, 'int line40;', words)
    guests(stock=RIGHT, patched=RIGHT)
    assert 'three  fixed in this release' in perf_exact('check').stdout
    assert guests.patched == ['time-one']
    assert json.loads(perf_exact('check', '--json').stdout)['fixes'][0]['left_out'] \
        == 'fixed in this release'

    applied = perf_exact('apply', '--kdir', toy.tree).stdout
    assert 'Left out read-three: fixed in this release' in applied
    assert words in (toy.tree / CORE).read_text()


def test_a_conflict_is_an_error_if_the_tree_has_the_fault(guests, toy, perf_exact):
    toys.replace(toy.tree / CORE, 'int line40;', 'char line40;')
    guests(stock=WRONG, patched=RIGHT)
    assert 'read-three.patch does not apply' in perf_exact('check', status=1).stderr


def test_a_test_that_skips_clears_no_fault(guests, perf_exact):
    guests(stock=replace(RIGHT, status='skip'), patched=RIGHT)
    assert 'fixed in this release' not in perf_exact('check').stdout
    assert 'read-three' in guests.patched


def test_a_failed_check_leaves_no_evidence(guests, toy, perf_exact):
    guests(stock=RIGHT, patched=WRONG)
    perf_exact('check', status=1)
    perf_exact('apply', '--kdir', toy.tree)
    assert 'long line40;' in (toy.tree / CORE).read_text()


def test_on_the_tested_release_a_proof_must_still_find_its_fault(guests, toy, perf_exact,
                                                                 monkeypatch):
    write(toy.tree.parent, {'identity': 'toy'})
    project = toy.project('read')
    tested = Project(replace(project.tree, pristine=True, version=TESTED['7.3']), project.series)
    monkeypatch.setattr(Options, 'as_chosen', lambda _: tested)
    guests(stock=RIGHT, patched=RIGHT)
    out = perf_exact('check', status=1).stdout
    assert 'group.three passes on stock' in out and 'fixed in this release' not in out
