# SPDX-License-Identifier: GPL-2.0
"""A kernel tree of a few lines and a series for it, to test the scripts without a build."""

import difflib
import subprocess

from scripts import lines, series, sources
from scripts.project import Project

CORE = 'kernel/events/core.c'
SELFTESTS = 'tools/testing/selftests/perf_events'

TREE = {
    'Makefile': 'VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 1\nEXTRAVERSION =\n',
    'MAINTAINERS': 'PERF\nF:\tkernel/events/*\nF:\ttools/lib/perf/\n',
    'README': 'Linux\n',
    '.gitignore': '.*\n',
    'lib/Kconfig.debug': 'menu\nconfig HW_BREAKPOINT_KUNIT_TEST\nendmenu\n',
    'kernel/events/Makefile': 'obj-y := core.o\n',
    CORE: ''.join(f'int line{n};\n' for n in range(60)),
    f'{SELFTESTS}/Makefile': 'TEST_GEN_PROGS := mmap\ninclude ../lib.mk\n',
    f'{SELFTESTS}/.gitignore': 'mmap\n',
}

SERIES = '''\
# A comment
topic harness Test infrastructure
kunit Kconfig
kunit .kunitconfig
kunit core-kunit.h into kernel/events/core.c
selftest helpers.h

topic time Times
# About the first fix
fix time-one
\tproof clock.one perf_time.one
fix time-two
\tproof clock.two
\tno-kunit it needs exec
\ton CPU=haswell
kunit time.c
kunit helper.c after time-two
selftest clock.c

topic read Group reads
needs time-one
fix read-three
\tproof group.three
selftest group.c
'''

# Each patch's line. The second is within the context of the first.
PATCHES = {'time-one': 10, 'time-two': 12, 'read-three': 40}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def snapshot(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes()
            for path in folder.rglob('*') if '.git' not in path.parts}


def git(folder, *arguments):
    return subprocess.run(['git', '-c', 'user.name=Test', '-c', 'user.email=test@example.invalid',
                           *arguments], cwd=folder, check=True, capture_output=True,
                          text=True).stdout


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


class Toy:
    def __init__(self, folder):
        self.tree, self.root = folder / 'my linux', folder / 'project'
        write(self.tree, TREE)
        write(self.root, {'patches/series': SERIES, 'kunit/Kconfig': 'config X\n',
                          'kunit/.kunitconfig': 'CONFIG_X=y\n'})
        write(self.root, {name: f'/* Tests of {name}. More. */\n' for name in (
            'kunit/core-kunit.h', 'kunit/time.c', 'kunit/helper.c', 'selftests/helpers.h',
            'selftests/clock.c', 'selftests/group.c')})
        old = TREE[CORE]
        for name, line in PATCHES.items():
            new = old.replace(f'int line{line};', f'long line{line};')
            diff = ''.join(difflib.unified_diff(old.splitlines(True), new.splitlines(True),
                                                f'a/{CORE}', f'b/{CORE}'))
            write(self.root, {f'patches/linux/{name}.patch': (
                f'From {"0" * 40} Mon Sep 17 00:00:00 2001\n'
                'From: perf-exact developers <perf-exact@example.invalid>\n'
                'Date: Thu, 1 Jan 2026 00:00:00 +0000\n'
                f'Subject: [PATCH] perf/core: Widen line{line}\n\n# Why.\n\nAssisted-by: LLM\n---\n'
                f' {CORE} | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)\n\n'
                f'diff --git a/{CORE} b/{CORE}\n{diff}')})
            old = new

    def project(self, topic=None):
        tree = sources.linux('7.3', self.tree)
        return Project(tree, series.load(self.root, lines.of(tree.version)).only(topic))

    def put_in_git(self):
        git(self.tree, 'init', '-q')
        git(self.tree, 'add', '-Af')
        git(self.tree, 'commit', '-qm', 'Linux')
