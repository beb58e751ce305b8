# SPDX-License-Identifier: GPL-2.0
"""diagnose --live. The kernel that it finds running is always a guest's."""

import json

import pytest

from perf_exact.series import manifest

# All that a selftest could change, and the kernel's log
STATE = ('grep -r . /proc/sys/kernel/perf_* /sys/devices/cpu/rdpmc /sys/devices/system/cpu/online '
         '/proc/sys/kernel/tainted /proc/mounts /proc/cgroups; ls /sys/fs/cgroup; dmesg')


def diagnose(pe, installs, bundle, tmp_path, *options, beside=':'):
    script = f'''state() {{ {STATE}; }} 2>/dev/null
        {beside} &
        before=$(state); "$0" diagnose --live --json --out /dev/shm/out; after=$(state)
        [ "$before" = "$after" ] && cat /dev/shm/out/report.txt >&2'''
    done = pe('run', *options, '--', 'sh', '-c', script, installs['wheel'],
              env={'PERF_EXACT_BUNDLE': bundle, 'TMPDIR': '/dev/shm'})
    assert 'kernel warning' not in done.stderr
    return {fix['name']: fix for fix in json.loads(done.stdout)['fixes']}, done.stderr


@pytest.mark.parametrize('cpu, mode', [
    ('skylake', 'ideal'), pytest.param('icelake', 'skid', marks=pytest.mark.slow)])
def test_root_finds_faults_of_stock_and_changes_nothing(pe, installs, bundle, tmp_path, cpu, mode):
    found, report = diagnose(pe, installs, bundle, tmp_path, '--kernel', 'stock', '--user', 'root',
                             '--cpu', cpu, '--mode', mode)
    assert found['pebs-stale-read']['verdict'] == found['lost-sideband']['verdict'] == 'present'
    assert [fix.name for fix in manifest.load().fixes
            if found[fix.name]['verdict'] == 'not present'] == []
    assert found['pebs-stop-nested']['reason'].startswith('left out: its tests can make a kernel')
    assert found['time-cgroup-frozen']['reason'].startswith('left out: it would ')
    assert f'; PMU {cpu}; ' in report and str(tmp_path) not in report


def test_it_finds_no_fault_in_the_patched_kernel(pe, installs, bundle, tmp_path):
    found, _ = diagnose(pe, installs, bundle, tmp_path)
    verdicts = [found[fix.name]['verdict'] for fix in manifest.load().fixes]
    # 12 can be cleared, less any whose tests happen to be preempted.
    assert 'present' not in verdicts and verdicts.count('not present') >= 10


@pytest.mark.slow
def test_a_busy_cpu_gives_no_false_verdict(pe, installs, bundle, tmp_path):
    found, _ = diagnose(pe, installs, bundle, tmp_path,
                        beside='taskset -c 0 sh -c "while :; do :; done"')
    assert [name for name, fix in found.items() if fix['verdict'] == 'present'] == []
    assert 'another task took its CPU' in [fix['reason'] for fix in found.values()]
