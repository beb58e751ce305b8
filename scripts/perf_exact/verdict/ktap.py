# SPDX-License-Identifier: GPL-2.0
"""Test output -> results, through the KTAP parser of the kernel's kunit.py."""

import functools
import importlib.util
import inspect
import io
import itertools
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from ..base.words import matches

_VALUE = re.compile(r'value: (.+): got (\S+), right (\S+)( WRONG)?\s*$')
_PROGRAM = re.compile(r'^# selftests: perf_events: (\S+)\n(.*?)'
                      r'(?:^(ok|not ok) \d+ selftests: perf_events: \1\b([^\n]*)|\Z)', re.M | re.S)
_SKIP = re.compile(r'^([ \t]*)ok \d+ .*# SKIP ?(.*)', re.M)
# 6.1's harness gives the name of a skipped test only in the line before its result.
_NAMELESS_SKIP = re.compile(r'^(# +OK +(\S+)\nok \d+ )(?=# SKIP)', re.M)
# The reason in the plan, or else in the last result, of a program that gives up
_PROGRAM_SKIP = re.compile(r'^(?:1\.\.0|ok \d+) +# SKIP ?(.*)', re.M | re.I)
_PLAN = re.compile(r'^(K?TAP version|1\.\.\d)', re.M)
# fixture.case or fixture.variant.case
_HARNESS_NAME = re.compile(r'\w+(\.\w+)?\.(\w+)')
_RESULT_LINE = re.compile(r'([ \t]*)(?:not )?ok \d+')
_ARRIVAL = re.compile(r'\s*# arrived: ([\d.]+)$')
_REASON = re.compile(r'\s*# (?:\S+: )?skipped: (.*)')
# How the two harnesses and our helpers report a failure that is not a wrong value
_MISHAP = re.compile(r'(ASSERTION|EXPECTATION) FAILED|try (faulted|timed out)'
                     r'|test case (cleanup )?timed out'
                     r'|internal error|Unknown error|failed to initialize|set-up failed'
                     r'|Test (terminated|exited|ended)|Illegal usage|ERROR SPAWNING'
                     r'|:Expected ')
_SKIP_STATUS = 4
_PARSER_LOCK = threading.Lock()
_STATUS = {'SUCCESS': 'pass', 'FAILURE': 'fail', 'SKIPPED': 'skip'}


@dataclass(frozen=True)
class Value:
    """One value check, as a test logged it."""

    what: str
    got: str
    right: str
    wrong: bool


def value_in(line: str) -> Value | None:
    """The value check that a line of a log reports, if any."""
    match = _VALUE.search(line)
    return Value(match[1], match[2], match[3], bool(match[4])) if match else None


@dataclass(frozen=True)
class Result:
    """One test case."""

    layer: str
    id: str
    status: str         # pass, fail or skip
    log: list[str]
    skip_reason: str = ''
    seconds: float = field(default=0, compare=False)    # by the host's clock

    @property
    def values(self) -> list[Value]:
        """Its value checks, in order."""
        return [value for line in self.log if (value := value_in(line))]

    @property
    def wrong_value(self) -> Value | None:
        """The value for which it failed; None if it passed, or broke in another way."""
        wrong = (value for value in self.values if value.wrong and self.status == 'fail')
        return next(wrong, None)

    @property
    def mishap(self) -> str:
        """The first sign in its log of a crash, a timeout, or a failed assertion or set-up."""
        return next((line.strip(' #') for line in self.log if _MISHAP.search(line)), '')

    @property
    def cause(self) -> str:
        """Why it failed."""
        if value := self.wrong_value:
            return f'{value.what}: got {value.got}, right {value.right}'
        if self.mishap:
            return f'failed, but not by a wrong value: {self.mishap}'
        return 'failed, but not by a wrong value'


def parser_files(tree: Path) -> list[Path]:
    """The files of a tree that it takes to read results."""
    return [tree / f'tools/testing/kunit/kunit_{name}.py' for name in ('printer', 'parser')]


@functools.cache
def _kunit_tool(tree: Path) -> tuple[ModuleType, ModuleType]:
    """The tree's own printer and parser, whatever other tree's have been loaded."""
    def load(path: Path) -> ModuleType:
        spec = importlib.util.spec_from_file_location(path.stem, path)
        assert spec and spec.loader
        module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    printer, parser = map(load, parser_files(tree))
    return printer, parser


def _cases(test: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if test.subtests and test.expected_count is None:
        # With no plan line to end the header, the parser gives it the first parameter's log.
        test.subtests[0].log[:0] = test.log
    for child in test.subtests:
        if child.subtests:
            yield from _cases(child, (*path, child.name))
        else:
            yield (*path, child.name), child


def _annotated(text: str, arrivals: Sequence[float]) -> str:
    """The parser drops when a result came and, if it is old, why a case skipped. So log both."""
    lines = _NAMELESS_SKIP.sub(r'\1\2 ', text).split('\n')
    for number, arrival in enumerate(arrivals[:len(lines)]):
        if result := _RESULT_LINE.match(lines[number]):
            lines[number] = f'{result[1]}# arrived: {arrival:f}\n{lines[number]}'
    text = _SKIP.sub(r'\1# skipped: \2\n\g<0>', '\n'.join(lines))
    # 6.18's parser would take the reason of a skip that has no name for its name.
    return re.sub(r'(?m)^([ \t]*ok \d+ +# SKIP).*', r'\1', text)


def _parse(tree: Path, text: str,
           arrivals: Sequence[float]) -> tuple[list[tuple[tuple[str, ...], Any]], list[str]]:
    text = _annotated(text, arrivals)
    said = io.StringIO()
    with _PARSER_LOCK:
        printer, parser = _kunit_tool(tree)
        stdout = printer.Printer(output=said)
        setattr(parser, 'stdout', stdout)       # they also take no printer
        count = len(inspect.signature(parser.parse_run_tests).parameters)
        top = parser.parse_run_tests(*[text.splitlines(), stdout][:count])
    errors = re.findall(r'\[ERROR\] Test: (.*)', said.getvalue())
    return [(path, case) for path, case in _cases(top, ()) if case.name], errors


def _result(layer: str, test_id: str, case: Any) -> Result:
    """6.1's KUnit reports a skipped parameter as passed; our harness logs the skip."""
    status = _STATUS.get(case.status.name, 'fail')
    reasons = [match[1].strip() for match in map(_REASON.match, case.log) if match]
    log = [line for line in case.log if not _REASON.match(line) and not _ARRIVAL.match(line)]
    if reasons and status != 'fail':
        return Result(layer, test_id, 'skip', log, reasons[-1])
    return Result(layer, test_id, status, log)


def _arrival(case: Any) -> float | None:
    """The log of a first parameter also has its case's arrival, which is later."""
    return min((float(match[1]) for match in map(_ARRIVAL.match, case.log) if match), default=None)


def _timed(layer: str, cases: Sequence[tuple[str, Any]], start: float) -> list[Result]:
    """A case took the time since the last result. Results that came together share it."""
    results = []
    for arrival, group in itertools.groupby(cases, lambda pair: _arrival(pair[1])):
        together = [_result(layer, test_id, case) for test_id, case in group]
        end = start if arrival is None else arrival
        results += [replace(result, seconds=(end - start) / len(together)) for result in together]
        start = end
    return results


def kunit(tree: Path, console: str,
          arrivals: Sequence[float] = ()) -> tuple[list[Result], list[str]]:
    """The results in a kernel log, and what is amiss with the log itself.

    @arrivals has the second at which each line came.
    """
    cases, errors = _parse(tree, console, arrivals)
    results = _timed('kunit', [('.'.join(path), case) for path, case in cases],
                     min(arrivals, default=0))
    problems = [f'truncated log: {error}' for error in errors[:1] if results]
    for suite in re.findall(r'^not ok \d+ (\S+)', console, re.M):
        if not any(matches(result.id, [suite]) and result.status == 'fail' for result in results):
            problems.append(f'suite {suite} failed outside its cases')
    return results, problems


def _selftest_id(program: str, path: Sequence[str]) -> str:
    """program.case.variant for a test of kselftest_harness.h. Any other keeps its own name."""
    name = '.'.join(path)
    if len(path) == 1 and (parts := _HARNESS_NAME.fullmatch(name)):
        return f'{program}.{parts[2]}{parts[1] or ""}'
    return f'{program}.{name}'


def _program(tree: Path, match: re.Match[str],
             arrivals: Sequence[float]) -> tuple[list[Result], list[str]]:
    """One program's part of selftests(). @arrivals starts at the line that names it."""
    program, body, verdict, remark = match.groups('')
    body = re.sub(r'(?m)^# ', '', body)
    cases, errors = _parse(tree, body, arrivals[1:])
    results = _timed('selftests', [(_selftest_id(program, path), case) for path, case in cases],
                     min(arrivals, default=0))
    has_failure = any(result.status == 'fail' for result in results)

    if '# SKIP' in remark and not has_failure:
        if errors or not results:       # it has not run what it could have
            reason = _PROGRAM_SKIP.search(body)
            results.append(Result('selftests', program, 'skip', body.splitlines(),
                                  reason[1].strip() if reason else 'the whole program skipped'))
        return results, []
    if verdict and not results and not _PLAN.search(body):     # it speaks by its status alone
        return [Result('selftests', program, 'pass' if verdict == 'ok' else 'fail',
                       [*body.splitlines(), *filter(None, [remark.strip()])])], []
    if errors or not verdict:
        return results, [f'truncated log: {program}: {(errors or ["no result line"])[0]}']
    if verdict == 'not ok' and not has_failure:
        return results, [f'{program} failed outside its cases{remark}']
    return results, []


def selftests(tree: Path, text: str,
              arrivals: Sequence[float] = ()) -> tuple[list[Result], list[str]]:
    """The same for the output of run_kselftest.sh.

    A program that skips as a whole, or prints no TAP, has one result, whose id is its name.
    """
    results, problems = [], []
    for match in _PROGRAM.finditer(text):
        first_line = text.count('\n', 0, match.start())
        own_results, own_problems = _program(tree, match, arrivals[first_line:])
        results += own_results
        problems += own_problems
    return results, problems


def as_from_runner(program: str, printed: str, status: int) -> str:
    """A program's output, as run_kselftest.sh would have passed it on."""
    name = f'selftests: perf_events: {program}'
    verdict = {0: f'ok 1 {name}', _SKIP_STATUS: f'ok 1 {name} # SKIP'}.get(
        status, f'not ok 1 {name} # exit={status}')
    return ''.join(f'# {line}\n' for line in (name, *printed.splitlines())) + f'{verdict}\n'
