# SPDX-License-Identifier: GPL-2.0
"""The selftests on the running kernel, and on whatever PMU it has.

Two things keep that safe. The tests of a fault that can make a kernel warn or hang are not run. The
others run confined: selftests/lib/ skips a test before it changes anything outside its process.
"""

import contextlib
import os
import platform
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..base.process import tied
from ..base.progress import progress
from ..base.words import matches
from ..series.model import Patch, Series
from . import diagnosis, ktap
from .diagnosis import NOT_PRESENT, UNKNOWN, Finding
from .ktap import Result
from .runner import Run

CONFINE = 'PERF_TEST_CONFINE'

_PROGRAM_SECONDS = 300
_PMU = Path('/sys/bus/event_source/devices')


def _read(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text(errors='replace').strip()
    return 'unknown'


def release() -> str:
    """The running kernel's."""
    return platform.release()


def describe() -> str:
    """The kernel and the CPU, with nothing that identifies the machine or its user."""
    cpu = dict(re.findall(r'^(.*?)\s*: (.*)', _read(Path('/proc/cpuinfo')).partition('\n\n')[0],
                          re.M))
    numbers = ', '.join(f'{key} {cpu[key]}' for key in ('cpu family', 'model', 'stepping',
                                                        'microcode') if key in cpu)
    pmus = ', '.join(map(_read, sorted(_PMU.glob('cpu*/caps/pmu_name')))) or 'none or unnamed'
    parts = [f'Linux {release()}, running',
             f'{cpu.get("model name", platform.machine())} ({numbers})', f'PMU {pmus}',
             'under a hypervisor or an emulator' if 'hypervisor' in cpu.get('flags', '').split()
             else 'no hypervisor seen',
             f'perf_event_paranoid {_read(Path("/proc/sys/kernel/perf_event_paranoid"))}',
             'as root' if os.geteuid() == 0 else 'not as root']
    return '; '.join(parts)


def _hazard(fix: Patch) -> str:
    return 'its tests can make a kernel with the fault warn' if fix.warns else ''


def _run_program(program: Path, patterns: Sequence[str]) -> str:
    """Not through the kernel's runner, which writes to the kernel's log."""
    # A file, because the reader of a pipe would wake up and could preempt the test.
    with tempfile.TemporaryFile('w+', errors='replace') as printed:
        try:
            status = subprocess.call(tied([program]), env={CONFINE: ' '.join(patterns)},
                                     cwd=program.parent, stdin=subprocess.DEVNULL, stdout=printed,
                                     stderr=subprocess.STDOUT, timeout=_PROGRAM_SECONDS)
        except subprocess.TimeoutExpired:
            status = 1
        printed.seek(0)
        return ktap.as_from_runner(program.name, printed.read(), status)


def judge(fix: Patch, results: Sequence[Result], running: str) -> Finding:
    """As in a guest, but that we can't choose the PMU here, and that many tests skip."""
    if hazard := _hazard(fix):
        return Finding(fix, UNKNOWN, reason=f'left out: {hazard}')
    found = diagnosis.judge(fix, results, running)
    if found.verdict != NOT_PRESENT:
        return found
    if fix.cpu or fix.mode:
        return replace(found, verdict=UNKNOWN, reason='its tests pass, but only some PMUs show it')
    # With the scheduling of a real machine, it may take the test that skipped to show the fault.
    if skipped := [result for result in found.results if result.status == 'skip']:
        return replace(found, verdict=UNKNOWN, reason=skipped[0].skip_reason)
    return found


def run(tree: Path, selftests: Path, tests: Series,
        chosen: Sequence[Patch]) -> tuple[list[Finding], Run]:
    """One program after another, because tests would take each other's counters."""
    unsafe = [pattern for fix in chosen if _hazard(fix) for pattern in fix.tests]
    patterns = [pattern for fix in chosen if not _hazard(fix)
                for pattern in diagnosis.selftests_of(fix.proofs, tests)]
    text = ''
    for program in dict.fromkeys(pattern.partition('.')[0] for pattern in patterns):
        with progress(f'Running {program}'):
            text += _run_program(selftests / 'perf_events' / program,
                                 [*(f'!{pattern}' for pattern in unsafe), *patterns])
    results, problems = ktap.selftests(tree, text)
    results = [result for result in results if matches(result.id, patterns)]
    findings = [judge(fix, results, release()) for fix in chosen]
    return findings, Run('selftests', results, problems, text, '')
