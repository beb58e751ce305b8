# SPDX-License-Identifier: GPL-2.0
"""The KUnit suites and the selftests land in a tree in the kernel's own shape."""

import graphlib
import os
import re

import pytest

from perf_exact.base.errors import Failure
from perf_exact.base.paths import ROOT
from perf_exact.build import kconfig
from perf_exact.series import install, manifest, model, record_release, wiring
from perf_exact.sources.lines import LINES, NEWEST
from toy import SELFTESTS, replace, write

# The headers that the kernel has, or that the wiring writes
NOT_OURS = {'internal.h', 'perf_event.h', 'kselftest_harness.h', wiring.LEFT_OUT}


def includes(series):
    """Each test file's path in the tree, and those of our files that it includes."""
    tests = {wiring.destination(test): test for test in series.tests(series.patches)}
    graph = {}
    for path, test in tests.items():
        graph[path] = []
        for name in re.findall(r'(?m)^#\s*include "(.+)"', test.path.read_text()):
            places = [os.path.normpath(f'{folder}/{name}')
                      for folder in (os.path.dirname(path), wiring.KUNIT)]
            found = [place for place in places if place in tests]
            assert found or os.path.basename(name) in NOT_OURS, f'{path} lacks {name}'
            graph[path] += found[:1]
    return graph


def circle(series):
    try:
        graphlib.TopologicalSorter(includes(series)).prepare()
    except graphlib.CycleError as error:
        return sorted({os.path.basename(path) for path in error.args[1]})
    return []


@pytest.mark.parametrize('line', LINES)
def test_no_headers_include_each_other(line):
    assert circle(manifest.load(line=line)) == []


def test_a_circle_is_found(toy):
    replace(toy.manifest('harness'), '"helpers.h"', '"helpers.h", "lib/a.h", "lib/b.h"')
    write(toy.root / 'selftests', {'helpers.h': '#include "lib/a.h"\n',
                                   'lib/a.h': '#include "b.h"\n',
                                   'lib/b.h': '#include "../helpers.h"\n'})
    assert circle(manifest.load(toy.root)) == ['a.h', 'b.h', 'helpers.h']


@pytest.mark.parametrize('tier', model.TIERS)
def test_each_topic_brings_the_headers_that_it_includes(tier):
    series = manifest.load().of_tier(tier)
    for topic in series.topics:
        assert includes(series.only(topic.name))


def test_only_older_lines_get_a_version_shim():
    def shims(line):
        series = manifest.load(line=line)
        return {test.name for test in series.tests(series.patches)
                if 'compat' in test.path.relative_to(ROOT).parts}

    assert shims(NEWEST) == set()
    assert shims('6.18') == {'compat-6.18.h'}
    assert shims('6.12') == {'compat-6.12.h', 'compat-6.12.c', 'lib/fake_pmu_context.c',
                             'lib/kselftest_harness.h'}
    assert shims('6.1') > shims('6.12')


def test_a_file_that_no_line_has_is_named(toy):
    replace(toy.manifest('time'), '"time.c"', '"time.c", "compat-6.1.h"')
    with pytest.raises(Failure, match='there is no file .*kunit/compat-6.1.h'):
        manifest.load(toy.root)


@pytest.mark.parametrize('wanted, fragments', [
    ('selftests/config', ['base', 'x86_64']),
    ('selftests/config', ['base', 'arm64']),
    ('selftests/config.x86_64', ['base', 'x86_64']),
    ('kunit/.kunitconfig', ['base']),
])
def test_the_guest_has_what_the_tests_ask_for(wanted, fragments):
    guest = kconfig.fragments(fragments) | {wiring.OPTION: 'y'}
    options = kconfig.read(ROOT / wanted)
    assert options and {name: guest.get(name) for name in options} == options


# The options of the guest that are for booting, for other programs or for KUnit
NOT_FOR_SELFTESTS = """
    NR_CPUS BLK_DEV_INITRD CC_OPTIMIZE_FOR_PERFORMANCE TTY BUG KALLSYMS BINFMT_ELF BINFMT_SCRIPT
    MULTIUSER SHMEM TMPFS FILE_LOCKING EVENTFD SIGNALFD TIMERFD KUNIT RUNTIME_TESTING_MENU
    64BIT HYPERVISOR_GUEST KERNEL_LZ4 UNWINDER_FRAME_POINTER SERIAL_8250 SERIAL_8250_CONSOLE
    SERIAL_8250_NR_UARTS SERIAL_8250_RUNTIME_UARTS HW_BREAKPOINT_KUNIT_TEST
""".split()


def test_the_selftests_ask_for_the_rest_of_what_the_guest_has():
    asked = kconfig.read(ROOT / 'selftests/config') | kconfig.read(ROOT / 'selftests/config.x86_64')
    guest = kconfig.fragments(['base', 'x86_64'])
    assert [name for name, value in guest.items() if value != 'n' and name not in asked
            and name.removeprefix('CONFIG_') not in NOT_FOR_SELFTESTS] == []


def wire(toy, layer, files, **into):
    write(toy.root / layer, files)
    for name in files:
        test = model.TestFile(layer, name, toy.root / layer / name,
                              into.get(os.path.basename(name).removesuffix('.c'), ''))
        wiring.add(toy.tree, test)


@pytest.mark.parametrize('ours', ['CONFIG_A=y\nCONFIG_B=y\n', '\ufeffCONFIG_A=y\r\n\r\nCONFIG_B=y'])
@pytest.mark.parametrize('theirs', ['CONFIG_A=y\nCONFIG_MINE=m\n', 'CONFIG_A=y\nCONFIG_MINE=m'])
def test_the_config_adds_to_the_trees_own(toy, ours, theirs):
    write(toy.tree / SELFTESTS, {'config': theirs})
    for _ in range(2):
        wire(toy, 'selftests', {'config': ours})
        assert (toy.tree / SELFTESTS / 'config').read_text() \
            == 'CONFIG_A=y\nCONFIG_MINE=m\nCONFIG_B=y\n'


def test_the_trees_config_is_neither_an_edited_test_nor_part_of_a_release(toy):
    replace(toy.manifest('harness'), '"helpers.h"', '"config", "helpers.h"')
    write(toy.root, {'selftests/config': 'CONFIG_B=y\n'})
    write(toy.tree / SELFTESTS, {'config': 'CONFIG_A=y\n'})
    project = toy.project()
    install._check_no_overwrite(project.tree, project.series)
    assert f'{SELFTESTS}/config' not in record_release.record(toy.root)


def test_a_program_in_a_folder_keeps_its_name(toy):
    files = ['lib/a.h', 'lib/b.h', 'x86/pebs.c', 'x86/pmu.c', 'big/main.c', 'big/a.c', 'big/b.c']
    wire(toy, 'selftests', dict.fromkeys(files, ''), a='big/main.c', b='big/main.c')
    assert (toy.tree / SELFTESTS / 'Makefile').read_text().splitlines() == [
        'TEST_GEN_PROGS := mmap', 'CFLAGS += -iquote ..', 'LOCAL_HDRS += $(wildcard lib/*.h)',
        'vpath %.c x86', 'TEST_GEN_PROGS += pebs', 'TEST_GEN_PROGS += pmu',
        'vpath %.c big', 'TEST_GEN_PROGS += main', 'include ../lib.mk', '',
        '$(OUTPUT)/main: CFLAGS += -O2', '$(OUTPUT)/main: $(wildcard big/*.c)']


def test_one_makefile_builds_the_suites_and_their_library(toy):
    wire(toy, 'kunit', dict.fromkeys(['compat-6.1.h', 'lib/a.h', 'lib/a.c', 'b_kunit.c'], ''))
    assert (toy.tree / wiring.KUNIT / 'Makefile').read_text().splitlines()[1:] == [
        'ccflags-y += -include $(srctree)/kernel/events/tests/compat-6.1.h',
        'obj-y += lib/a.o', 'obj-y += b_kunit.o']
