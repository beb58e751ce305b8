# SPDX-License-Identifier: GPL-2.0
"""Options that can't go together. If one were ignored, the verdict would be on something else."""

from ..base.errors import UsageError
from ..base.spelling import command, option
from ..sources.bundle import Bundle
from ..verdict.project import FULL
from .catalog import Command
from .options import VARIABLES, Options

_OF_A_BUILD = ('KDIR', 'KERNEL', 'CONFIG', 'MBOX', 'GDB')
_OF_A_GUEST = ('CPU', 'MODE', 'ARCH', 'ACCEL', 'SMP', 'MEMORY', 'APPEND', 'TIMEOUT')


def _refuse(options: Options, names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if name in options.given:
            raise UsageError(f'{option(name)} {reason}')


def check(chosen: Command, options: Options) -> None:
    """Raise an error that names the first conflict."""
    # make has always let a command ignore the older variables.
    _refuse(options, tuple(name for name, variable in VARIABLES.items()
                           if not variable.from_environment and name not in chosen.variables),
            f'is not for {command(chosen.name)}')
    if options.out and options.out.exists() and not options.out.is_dir() \
            and chosen.name != 'bundle':
        raise UsageError(f'{option("OUT", options.out)} is not a folder')
    if options.live:
        _refuse(options, (*_OF_A_BUILD, *_OF_A_GUEST, 'IMAGE'),
                f'cannot go with {option("LIVE")}, which tests the running kernel')
    if options.image:
        _refuse(options, (*_OF_A_BUILD, 'ARCH'),
                f'cannot go with {option("IMAGE")}, which is a finished x86-64 kernel')
    if options.program:
        _refuse(options, ('CMD', 'FILES'), "cannot go with a program after --, which has all of "
                "the host's files")
        _refuse(options, ('OUT',), f'cannot go with a program after --; {option("RW")} lets that '
                'write to a folder')
    else:
        _refuse(options, ('RW', 'USER'), 'is for a program that is given after --')


def check_bundle(used: Bundle, options: Options) -> None:
    """Refuse what the bundle does not have."""
    advice = 'Unset it to build that'
    _refuse(options, ('KDIR', 'MBOX', 'GDB', 'BISECT', 'ARCH', 'ACCEL'),
            f'needs more than {used.name} has. {advice}')
    if set(options.config) - {FULL}:
        raise UsageError(f'{used.name} has no kernel for that {option("CONFIG")}. {advice}')
    if options.image or options.live:
        return      # the kernel is not the bundle's
    _refuse(options, ('TOPIC', 'FIXES'), f'needs more than {used.name} has. {advice}')
    line_or_release = used.label.line if options.linux == options.line else used.label.release
    for name, asked, present in (('LINUX', options.linux, line_or_release),
                                 ('TIER', options.tier, used.label.tier)):
        if name in options.given and asked != present:
            raise UsageError(f'{used.name} was made with {option(name, present)}, and not with '
                             f'{option(name, asked)}')
