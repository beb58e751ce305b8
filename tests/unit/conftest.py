# SPDX-License-Identifier: GPL-2.0
"""Unit tests start with an empty cache, and can fetch no source, so they build and boot nothing."""

import functools
import signal
import subprocess

import pytest

from perf_exact import cli
from perf_exact.base import spelling
from perf_exact.build import toolchain
from perf_exact.commands import from_make
from perf_exact.series.placing import _history, _release
from perf_exact.sources import packages, tarballs

parser = functools.cache(cli.make_parser)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv('PERF_EXACT_CACHE', str(tmp_path / 'cache'))
    for variable, _ in tarballs.SITES.values():
        monkeypatch.setenv(variable, str(tmp_path / 'unit tests fetch no source'))
    monkeypatch.setattr(toolchain, 'program', lambda *_: pytest.fail('unit tests build nothing'))
    yield
    # Or the system tests would go on believing that no release can be fetched.
    _release.cache_clear()
    _history.cache_clear()


@pytest.fixture
def call(monkeypatch, capsys):
    """Runs a front end in this process, which is quicker than a new one. It installs nothing."""
    monkeypatch.setattr(packages, 'install', lambda groups, ask: True)
    monkeypatch.setattr(signal, 'signal', lambda number, handler: None)

    def run(main, status):
        with monkeypatch.context() as patched:
            patched.setattr(spelling, '_for_make', True)
            try:
                found = main()
            except SystemExit as ending:
                found = ending.code
        done = subprocess.CompletedProcess([], found, *capsys.readouterr())
        assert found == status, f'{done.stdout}\n{done.stderr}'
        return done
    return run


@pytest.fixture
def perf_exact(call, monkeypatch):
    """The command line."""
    monkeypatch.setattr(cli, 'make_parser', parser)

    def run(*words, status=0):
        return call(lambda: cli.main([str(word) for word in words]), status)
    return run


@pytest.fixture
def recipe(call):
    """What the Makefile runs for a target, with these variables typed after it."""
    def run(target, status=0, environment=(), **typed):
        arguments = ['make', target, *(f'{name}={value}' for name, value in typed.items())]
        values = dict(environment, **{name: str(value) for name, value in typed.items()})
        return call(lambda: from_make.main(target, arguments, values), status)
    return run
