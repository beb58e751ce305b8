# SPDX-License-Identifier: GPL-2.0
"""Where a test file lands in the kernel tree, and the lines that get it built.

These lines are written and not kept as diffs, because their context differs in every release.
"""

import json
import os
import re
from pathlib import Path, PurePosixPath

from ..base.errors import Failure
from .model import TestFile

OPTION = 'CONFIG_PERF_EVENTS_KUNIT_TEST'
SELFTESTS = 'tools/testing/selftests/perf_events'
KUNIT = 'kernel/events/tests'
KUNIT_X86 = 'arch/x86/events/tests'

# A generated header that lists the tests to skip, and the file of each layer that includes it
LEFT_OUT = 'left_out.h'
_READS_LEFT_OUT = {'kunit': 'lib/skip.c', 'selftests': 'lib/run.h'}
_LEFT_OUT_HEAD = """\
/* SPDX-License-Identifier: GPL-2.0 */
/* The tests that skip because this tree lacks a patch: { "test", "patch" }, */
"""

_SPDX = '# SPDX-License-Identifier: GPL-2.0\n'

# (file, text, the line that it goes before; at the end if that is empty)
_Edit = tuple[str, str, str]


def is_merged(test: TestFile) -> bool:
    """Whether the kernel has a file of that name, which only gets the lines that it lacks."""
    return test.layer == 'selftests' and test.name == 'config'


def destination(test: TestFile) -> str:
    """The file's path in the tree."""
    if test.layer == 'selftests':
        return f'{SELFTESTS}/{test.name}'
    if test.name.startswith('x86/'):
        return f'{KUNIT_X86}/{test.name.removeprefix("x86/")}'
    return f'{KUNIT}/{test.name}'


def origin(path: str) -> tuple[str, str] | None:
    """The inverse of destination(): the layer and the name, for a path in a folder of tests."""
    for folder, layer, prefix in ((SELFTESTS, 'selftests', ''), (KUNIT, 'kunit', ''),
                                  (KUNIT_X86, 'kunit', 'x86/')):
        if path.startswith(f'{folder}/'):
            return layer, prefix + path.removeprefix(f'{folder}/')
    return None


def _left_out_path(test: TestFile) -> str | None:
    if test.name != _READS_LEFT_OUT[test.layer]:
        return None
    return str(PurePosixPath(destination(test)).with_name(LEFT_OUT))


def _left_out_text(test: TestFile) -> str:
    entries = [f'{{ {json.dumps(entry.pattern)},\n  {json.dumps(entry.patch)} }},\n'
               for entry in test.left_out if entry.layer == test.layer]
    comments = [f'/* {mark}: {name} */\n' for mark, name in test.marks]
    return ''.join([_LEFT_OUT_HEAD, *entries, *comments])


def marked(tree: Path, mark: str) -> list[str]:
    """The patches that have one of the MARKS in a tree."""
    path = tree / SELFTESTS / 'lib' / LEFT_OUT
    text = path.read_text(errors='replace') if path.is_file() else ''
    return re.findall(rf'(?m)^/\* {mark}: (\S+) \*/', text)


def _selftest_edits(test: TestFile) -> list[_Edit]:
    if is_merged(test):
        options = [line.strip() for line in test.path.read_text('utf-8-sig').splitlines()]
        return [(destination(test), f'{option}\n', '') for option in options if option]

    name = PurePosixPath(test.name)
    folder = str(name.parent)
    makefile, before = f'{SELFTESTS}/Makefile', r'include \.\./lib\.mk'
    if name.suffix == '.h':
        headers = test.name if folder == '.' else f'$(wildcard {folder}/*.h)'
        # The harness is in "..", and only the newest lib.mk looks there.
        return [(makefile, 'CFLAGS += -iquote ..\n', before),
                (makefile, f'LOCAL_HDRS += {headers}\n', before)]
    if name.suffix != '.c':
        return []
    if test.into:
        program = f'$(OUTPUT)/{PurePosixPath(test.into).stem}'
        sources = test.name if folder == '.' else f'$(wildcard {folder}/*.c)'
        # Unoptimised, a program of this size would be slow in an emulator.
        return [(makefile, f'\n{program}: CFLAGS += -O2\n', ''),
                (makefile, f'{program}: {sources}\n', '')]

    edits = [(makefile, f'TEST_GEN_PROGS += {name.stem}\n', before),
             (f'{SELFTESTS}/.gitignore', f'{name.stem}\n', '')]
    if folder != '.':
        edits.insert(0, (makefile, f'vpath %.c {folder}\n', before))
    return edits


def _kunit_edits(test: TestFile) -> list[_Edit]:
    path = PurePosixPath(destination(test))
    top = PurePosixPath(KUNIT_X86 if path.is_relative_to(KUNIT_X86) else KUNIT)
    makefile = f'{top}/Makefile'
    if test.into:
        relative = os.path.relpath(path, PurePosixPath(test.into).parent)
        return [(test.into, f'\n#ifdef {OPTION}\n#include "{relative}"\n#endif\n', '')]
    if path.name == 'Kconfig':
        return [('lib/Kconfig.debug', f'source "{path}"\n\n', 'config HW_BREAKPOINT_KUNIT_TEST'),
                ('MAINTAINERS', f'F:\t{KUNIT}/\n', r'F:\ttools/lib/perf/')]
    if path.match('compat-*.h'):
        return [(makefile, f'ccflags-y += -include $(srctree)/{path}\n', '')]
    if path.suffix != '.c':
        return []

    edits = [(f'{top.parent}/Makefile', f'obj-$({OPTION}) += tests/\n', '')]
    if str(top) == KUNIT_X86:
        edits.append((makefile, f'ccflags-y += -I$(srctree)/{KUNIT}\n', ''))
    return [*edits, (makefile, f'obj-y += {path.relative_to(top).with_suffix(".o")}\n', '')]


def _edits(test: TestFile) -> list[_Edit]:
    return _selftest_edits(test) if test.layer == 'selftests' else _kunit_edits(test)


def touched(test: TestFile) -> list[str]:
    """The paths that add() writes."""
    paths = [destination(test), _left_out_path(test), *(path for path, _, _ in _edits(test))]
    return [path for path in paths if path]


def place(tree: Path, test: TestFile) -> None:
    """Put a test file in a tree."""
    target = tree / destination(test)
    target.parent.mkdir(parents=True, exist_ok=True)
    if not is_merged(test):
        target.write_bytes(test.path.read_bytes())
    if listing := _left_out_path(test):
        (tree / listing).write_text(_left_out_text(test))


def wire(tree: Path, test: TestFile) -> None:
    """Get it built, unless that has been done."""
    for name, text, before in _edits(test):
        path = tree / name
        old = os.fsdecode(path.read_bytes()) if path.exists() else _SPDX
        if f'\n{text.strip()}\n' in f'\n{old}\n':
            continue
        if not old.endswith('\n'):
            old += '\n'
        where = re.search(f'^{before}$' if before else r'\Z', old, re.M)
        if not where:
            raise Failure(f'cannot wire in {test.name}: {name} has no line that matches {before}')
        path.write_bytes(os.fsencode(old[:where.start()] + text + old[where.start():]))


def add(tree: Path, test: TestFile) -> None:
    """Both."""
    place(tree, test)
    wire(tree, test)
