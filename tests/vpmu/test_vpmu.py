# SPDX-License-Identifier: GPL-2.0
"""The virtual PMU, seen from the bare-metal guest in vpmu/tests/ and from QEMU's command line."""

import re

import pytest

from bare_metal import AMD, BARE, INTEL, passes, run

ALL = [*INTEL, *AMD]
WITH_OLD_LBR = ['haswell', 'skylake', 'icelake']
VERSION_6 = ['lunarlake', 'lunarlake-atom', 'diamondrapids']
WITH_ACR = ['lunarlake-atom', 'diamondrapids']

# A suite -> the cores that it runs on, and those where it also runs with a thread for each CPU.
# On a core without its feature, a suite checks that the registers are absent.
SUITES = {
    'identity': (ALL, ['haswell', 'icelake', 'lunarlake-atom']),
    'registers': (INTEL, WITH_OLD_LBR),
    'counting': (INTEL, [*WITH_OLD_LBR, 'lunarlake-atom']),
    'events': (INTEL, [*WITH_OLD_LBR, *VERSION_6]),
    'overflow': (INTEL, [*WITH_OLD_LBR, 'alderlake-atom']),
    'pebs': (INTEL, [*WITH_OLD_LBR, *VERSION_6]),
    'records': (INTEL, [*WITH_OLD_LBR, 'diamondrapids']),
    'reset': (ALL, [*WITH_OLD_LBR, 'lunarlake-atom', 'zen4']),
    'memory': (ALL, ['haswell', 'icelake', *VERSION_6, 'zen4']),
    'topdown': (INTEL, ['icelake', *VERSION_6]),
    'snapshots': (VERSION_6, VERSION_6),
    'perfmon6': (INTEL, []),
    'acr': (['icelake', *VERSION_6], WITH_ACR),
    'arch_pebs': (['haswell', *VERSION_6], ['diamondrapids']),
    'lbr': ([*WITH_OLD_LBR, 'sapphirerapids', *VERSION_6], WITH_OLD_LBR),
    'arch_lbr': (INTEL, ['sapphirerapids', 'lunarlake-atom', 'diamondrapids']),
    'bts': (INTEL, ['haswell', 'lunarlake-atom']),
    'amd': (AMD, AMD),
    'ibs': (AMD, AMD),
    'deadline': (AMD, AMD),
}


def unexpected(messages):
    return [line for line in messages if 'not modelled' not in line]


@pytest.mark.parametrize('suite, core, clock', [
    (suite, core, clock) for suite, lists in SUITES.items()
    for clock, cores in zip(['icount', 'threads'], lists) for core in cores])
def test_suite(command, suite, core, clock):
    assert passes(command(suite, core, icount=clock == 'icount')) == []


@pytest.mark.parametrize('suite, core, skid', [
    *((suite, core, skid) for suite in ['overflow', 'pebs'] for core, skid in
      [('haswell', 1), ('skylake', 2), ('icelake', 300), ('diamondrapids', 5)]),
    ('acr', 'lunarlake-atom', 150), ('bts', 'skylake', 7), ('amd', 'zen3', 300), ('amd', 'zen4', 1),
])
def test_skid(command, suite, core, skid):
    assert passes(command(suite, core, skid=skid)) == []


@pytest.mark.parametrize('suite, core, delay', [
    ('pebs', 'haswell', 1), ('pebs', 'skylake', 2), ('pebs', 'icelake', 30),
    *((suite, core, 2) for suite in ['pebs', 'snapshots'] for core in VERSION_6),
])
def test_pebs_delay(command, suite, core, delay):
    assert passes(command(suite, core, delay=delay)) == []


@pytest.mark.parametrize('strict', [True, False], ids=['strict', 'lax'])
@pytest.mark.parametrize('core', [*WITH_OLD_LBR, 'lunarlake-atom'])
def test_strict_mode(command, core, strict):
    messages = passes(command('strict', core, strict=strict))
    assert (unexpected(messages) if strict else messages) == []


@pytest.mark.parametrize('core, options', [
    ('haswell', {'seed': 1, 'delay': 2}),
    ('skylake', {'seed': 2, 'icount': False}),
    ('skylake', {'seed': 3, 'strict': True}),
    ('icelake', {'seed': 4, 'skid': 7, 'delay': 1}),
    ('graniterapids', {'seed': 5}),
    ('alderlake-atom', {'seed': 6}),
    ('lunarlake', {'seed': 7, 'icount': False}),
    ('lunarlake-atom', {'seed': 8, 'delay': 2}),
    ('diamondrapids', {'seed': 9, 'skid': 3}),
    ('zen3', {'seed': 10, 'icount': False}),
    ('zen4', {'seed': 11, 'skid': 5}),
])
def test_random_use(command, core, options):
    assert unexpected(passes(command('fuzz', core, **options))) == []


@pytest.mark.parametrize('suite, core, base', [
    *(('identity', core, base) for core in ['haswell', 'lunarlake-atom']
      for base in ['max', 'EPYC', 'Cascadelake-Server,level=4']),
    *((suite, 'zen4', base) for suite in ['identity', 'amd', 'ibs', 'deadline']
      for base in ['max', 'Cascadelake-Server']),
])
def test_the_option_brings_the_identity(command, suite, core, base):
    passes(command(suite, core, base=base))


def test_one_warning_names_each_unmodelled_event(command):
    first, second = passes(command('unmodelled', 'skylake'))
    assert re.search(r'warning: .*0x412e.*LLC misses.* not modelled', first)
    assert re.search(r'warning: .*event=0xd1,umask=0x01.* not modelled', second)


def test_the_guest_notices_a_wrong_pmu(command):
    arguments = [str(word).replace('vpmu-skid=0', 'vpmu-skid=1')
                 for word in command('overflow', 'skylake')]
    result = run(arguments)
    assert result.returncode == 3
    assert re.search(r'^not ok \d+ - each_counter_raises_a_pmi$', result.stdout, re.M)


@pytest.mark.parametrize('accelerator, cpu, message', [
    ('tcg', 'max,vpmu=pentium', 'valid models are haswell, skylake, icelake'),
    ('tcg', 'max,vpmu=', 'valid models are haswell, skylake, icelake'),
    ('tcg', 'max,vpmu-skid=5', 'vpmu-skid needs vpmu='),
    ('tcg', 'max,vpmu-pebs-delay=5', 'vpmu-pebs-delay needs vpmu='),
    ('tcg', 'max,vpmu-strict=on', 'vpmu-strict needs vpmu='),
    ('tcg', 'max,vpmu=skylake,vpmu-skid=-1', 'vpmu-skid'),
    ('tcg', 'max,vpmu=skylake,vpmu-pebs-delay=soon', 'vpmu-pebs-delay'),
    ('tcg', 'pentium3,vpmu=skylake', 'vpmu needs a 64-bit CPU model'),
    ('tcg', 'max,apic=off,vpmu=skylake', 'vpmu needs a local APIC'),
    # The build has no KVM; qtest is the other accelerator that it has.
    ('qtest', 'qemu64,vpmu=skylake', 'vpmu needs -accel tcg'),
])
def test_bad_options_are_refused(qemu, accelerator, cpu, message):
    result = run([qemu, *BARE, '-accel', accelerator, '-cpu', cpu, '-S'])
    assert result.returncode == 1
    assert message in result.stderr
