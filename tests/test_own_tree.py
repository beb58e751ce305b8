# SPDX-License-Identifier: GPL-2.0
"""KDIR with a real tree: edited, built in, in a path with spaces, and never written to."""

import re
import shutil

import pytest

from scripts import ROOT, sources
from toy import git, write


@pytest.fixture(scope='module')
def own(make, tmp_path_factory):
    """A developer's tree, which has one of the two fixes for lost samples."""
    path = tmp_path_factory.mktemp('own') / 'my linux'
    make('source', OUT=path)
    git(path, 'apply', ROOT / 'patches/linux/lost-bts-batch.patch')
    write(path, {'.config': 'CONFIG_PERF_EVENTS=n\n', 'kernel/events/core.o': 'not an object',
                 'include/config/auto.conf': '', 'include/generated/autoconf.h': '#error stale\n'})
    yield path
    shutil.rmtree(path)


@pytest.fixture
def make_there(make, own, tmp_path):
    before = sources.linux('7.3', own).identity()
    yield lambda *targets, **variables: make(*targets, KDIR=own, OUT=tmp_path / 'out', **variables)
    assert sources.linux('7.3', own).identity() == before


def test_diagnose_names_the_faults_that_the_tree_has(make_there):
    out = make_there('diagnose', TOPIC='lost', status=2).stdout
    assert re.search(r'^lost +bts-batch .* PASS ', out, re.M)
    assert re.search(r'^lost +sideband .* FAIL ', out, re.M)
    assert re.findall(r'(\S+): the tree has this fault', out) == ['lost-sideband']


@pytest.mark.parametrize('layer, tests', [('kunit', 'perf_lost*'), ('selftests', 'lost_samples')])
def test_the_rest_of_the_series_goes_on_a_copy(make_there, layer, tests):
    assert re.search(r'^[1-9]\d* passed, 0 failed', make_there(layer, TESTS=tests).stdout, re.M)


def test_the_guest_runs_the_trees_kernel(make_there, linux):
    assert make_there('run', CMD='uname -r').stdout == f'{linux.version}\n'


def test_the_mails_leave_out_what_the_tree_has(make_there, tmp_path):
    make_there('series', TOPIC='lost')
    mails = ''.join(path.read_text() for path in (tmp_path / 'out').glob('*.patch'))
    assert '+++ b/kernel/events/ring_buffer.c' in mails
    assert '+++ b/arch/x86/events/intel/ds.c' not in mails
