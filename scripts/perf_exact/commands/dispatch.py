# SPDX-License-Identifier: GPL-2.0
"""Runs a command, for either front end, and turns what goes wrong into a message."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from ..base import cache
from ..base.errors import Breakdown, Failure, Unbuildable, UsageError
from ..base.hardware import ARM64
from ..base.paths import IS_INSTALLED
from ..base.progress import say
from ..base.spelling import command, option
from ..sources import bundle, packages
from . import apply, conflicts, matrix
from .cache import prune_after_command
from .catalog import Command
from .options import Options

# These rest on the virtual PMU's exact behaviour, or on x86 programs.
_OUR_PMU_ONLY = ('faults', 'compare', 'sweep', 'explore', 'needed', 'debug', 'coverage', 'bench',
                 'tools', 'examples')

# These take a tree that has an earlier release of the series.
_ANY_TREE = ('apply', 'diagnose', 'jobs', 'list')

# With the stock kernel these take it too, and test it as it is.
_ONE_KERNEL = ('run', 'shell', 'kunit', 'selftests', 'explore', 'sweep')

# The others upgrade their copy of the tree, but for these, which look at what each patch changes.
_PRESENT_SERIES_ONLY = ('series', 'prove', 'needed', 'coverage', 'lint', 'debug')

# What `git bisect run` takes as a bad commit, as one that can't be tested, and as a reason to stop
_BAD, _UNTESTABLE, STOP_BISECTING = 1, 125, 128

# A shell's statuses for a program that can't start. git then tries it on a good commit.
_DID_NOT_START = (126, 127)


def _package_groups(chosen: Command, options: Options) -> list[str]:
    groups = list(chosen.packages)
    machines = []
    if chosen.name == 'matrix':
        machines = [matrix.JOBS[name][1] for name in matrix.chosen_jobs(options)]
    elif 'build' in groups and 'ARCH' in chosen.variables:
        machines = [options.machine]
    if any(machine.arch == ARM64 for machine in machines):
        groups.append('arm64')
    if any(machine.kvm for machine in machines):
        groups.append('kvm')
    if chosen.name == 'list' and options.kdir:
        groups.append('series')
    if chosen.name == 'test' and 'slow' in options.tests:
        groups.append('slow')
    if chosen.name == 'bench' and 'commands' in options.tests:
        groups.append('virtme-ng')
    return groups


def run(chosen: Command, options: Options, ask: bool) -> int:
    """Check and install what a command needs, and call it. @ask: before installing."""
    if chosen.needs_checkout and IS_INSTALLED:
        raise UsageError(f"{command(chosen.name)} works on the project's own files: run "
                         f'"make {chosen.name}" in a checkout')
    if chosen.name in _OUR_PMU_ONLY and not options.machine.is_ours:
        raise UsageError(f'{command(chosen.name)} needs the virtual PMU: drop {option("ARCH")} and '
                         f'{option("ACCEL")}')
    conflicts.check(chosen, options)
    if chosen.takes_bundle and (path := os.environ.get(bundle.SETTING)):
        with bundle.use(Path(path).expanduser().absolute()) as used:
            conflicts.check_bundle(used, options)
            return chosen.function(options)
    cache.bound()       # a wrong setting should not wait for the command's end
    groups = _package_groups(chosen, options)
    if groups and not packages.install(groups, ask):
        if options.bisect:
            raise Failure('no commit can be tested without those packages')
        return 1
    takes_any_tree = chosen.name in _ANY_TREE or (options.stock and chosen.name in _ONE_KERNEL)
    if 'KDIR' in chosen.variables and not takes_any_tree:
        apply.refuse_released(options, upgrades_its_copy=chosen.name not in _PRESENT_SERIES_ONLY)
    if chosen.name == 'cache':
        return chosen.function(options)
    try:
        status = chosen.function(options)
    except (Failure, OSError):
        prune_after_command()
        raise
    prune_after_command()
    return status


def exit_status(work: Callable[[], int]) -> int:
    """That of some work, or of its error."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        status = work()
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 128 + signal.SIGPIPE
    except (Failure, OSError) as error:
        say(f'error: {error}')
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        say('interrupted')
        return 128 + signal.SIGINT


def for_bisect(work: Callable[[], int]) -> int:
    """The same for `git bisect run`. Only a failed test or a broken guest is the commit's fault."""
    def judged() -> int:
        try:
            status = work()
        except Unbuildable as error:
            say(f'This commit cannot be tested: {error}')
            return _UNTESTABLE
        except Breakdown as error:
            say(f'error: {error}')
            return _BAD
        except (Failure, OSError) as error:
            say(f'error: {error}')
            return STOP_BISECTING
        return status if status in (0, _UNTESTABLE, *_DID_NOT_START) else _BAD

    return exit_status(judged)
