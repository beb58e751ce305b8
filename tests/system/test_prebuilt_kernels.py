# SPDX-License-Identifier: GPL-2.0
"""--image with the kernels that Debian ships."""

import json
import re

import pytest

from perf_exact.sources.debian_kernels import PACKAGED, kernel_package
from perf_exact.sources.lines import NEWEST
from perf_exact.verdict.project import Project

pytestmark = pytest.mark.slow

# The verdicts of Debian's kernels that may differ from ours. docs/diagnose.md says why.
EXPLAINED = {('pebs-unseen-reload', "can't tell"), ('state-fork-race', 'present')}


def verdicts(pe, image, line, out):
    found = json.loads(pe('diagnose', '--image', image, '--linux', line, '--json', '--out', out,
                          status=1).stdout)
    return {fix['name']: fix['verdict'] for fix in found['fixes']}


@pytest.mark.parametrize('line, flavour', [*((line, 'amd64') for line in PACKAGED),
                                           (NEWEST, 'cloud-amd64')])
def test_a_diagnosis_agrees_with_that_of_our_stock_kernel(pe, line, flavour):
    theirs = verdicts(pe, kernel_package(line, flavour), line, 'theirs')
    ours = verdicts(pe, Project.select(line).kernel(stock=True).image, line, 'ours')
    assert list(theirs.values()).count('present') > 40
    differences = {(name, theirs[name]) for name in ours if ours[name] != theirs[name]}
    assert differences <= EXPLAINED


@pytest.mark.parametrize('line', PACKAGED)
def test_a_host_program_counts_on_the_generic_kernel(pe, tmp_path, line):
    done = pe('run', '--image', kernel_package(line), '--user', 'root', '--rw', '.', '--', 'sh',
              '-c', 'uname -r >release; perf stat -e instructions:u true')
    assert (tmp_path / 'release').read_text().startswith(f'{line}.')
    assert re.search(r'\d{4} +instructions:u', done.stderr)


def test_the_cloud_kernel_gets_a_copy_of_the_program_and_says_why(pe):
    image = kernel_package(NEWEST, 'cloud-amd64')
    done = pe('run', '--image', image, '--user', 'root', '--', 'perf', 'stat', '-e',
              'instructions:u', 'cat', input='from the host')
    assert done.stdout == 'from the host'
    assert 'no 9p' in done.stderr and re.search(r'\d{4} +instructions:u', done.stderr)
    assert '9p' in pe('run', '--image', image, '--rw', '.', '--', 'true', status=1).stderr
