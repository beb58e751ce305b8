# SPDX-License-Identifier: GPL-2.0
"""The Makefile, and the variables that reach it from the command line and from elsewhere."""

import re
from unittest import mock

import pytest

from perf_exact.base.paths import ROOT
from perf_exact.commands import dispatch, from_make, matrix
from perf_exact.commands.catalog import COMMANDS
from perf_exact.commands.options import MAKE_VARIABLES, VARIABLES
from toy import write

# The targets of the earlier releases, and the variables that each of them obeyed
PART, PMU = 'LINUX KDIR TOPIC TIER', 'CPU MODE'
MACHINE = f'{PMU} ARCH ACCEL'
RELEASED = {
    'all': f'{PART} {MACHINE} OUT TIMEOUT',
    'diagnose': f'{PART} {MACHINE} OUT TIMEOUT',
    'matrix': 'KDIR TOPIC TIER JOB OUT TIMEOUT',
    'jobs': 'KDIR JOB',
    'source': 'LINUX OUT',
    'apply': PART,
    'series': f'{PART} ARCH ACCEL OUT',
    'edit': 'LINUX OUT',
    'refresh': 'LINUX OUT',
    'kunit': f'{PART} {MACHINE} KERNEL TESTS OUT TIMEOUT V',
    'selftests': f'{PART} {MACHINE} KERNEL TESTS OUT TIMEOUT V',
    'run': f'{PART} {MACHINE} KERNEL CMD FILES OUT TIMEOUT GDB',
    'shell': f'{PART} {MACHINE} KERNEL FILES OUT TIMEOUT GDB',
    'qemu': 'ARCH ACCEL',
    'prove': f'{PART} {MACHINE}',
    'faults': f'{PART} {PMU} FAULTS',
    'explore': 'LINUX KDIR KERNEL CPU SEEDS TIMEOUT',
    'needed': 'LINUX KDIR CPU SEEDS TIMEOUT',
    'compare': f'{PART} {PMU} SEEDS TIMEOUT',
    'sweep': f'{PART} {PMU} KERNEL TESTS TIMEOUT',
    'debug': f'{PART} {PMU} KERNEL TESTS OUT TIMEOUT',
    'coverage': 'LINUX KDIR OUT TIMEOUT',
    'bench': f'{PART} {PMU} TESTS',
    'tools': f'{PART} {PMU} TIMEOUT V',
    'examples': PART,
    'figures': 'OUT',
    'lint': f'{PART} TESTS',
    'test': '',
    'clean': '',
    'distclean': '',
}

ALL_JOBS = ''.join(f'{name}\n' for name in matrix.JOBS)


@pytest.fixture
def options_of(recipe, monkeypatch):
    """What a target would give to its command, and what it says before that."""
    def parse(target, **settings):
        monkeypatch.setattr(dispatch, 'run', mock.Mock(return_value=0))
        said = recipe(target, **settings).stderr
        return dispatch.run.call_args.args[1], said
    return parse


def test_the_makefile_has_the_catalogs_targets_and_variables(make):
    out = make('--eval=show: ; @echo $(COMMANDS); echo $(VARIABLES)', 'show').stdout
    targets, variables = (sorted(line.split()) for line in out.splitlines())
    assert targets == sorted([*COMMANDS, 'all', 'help'])
    assert variables == sorted(MAKE_VARIABLES)
    assert set(VARIABLES) == {name for command in COMMANDS.values() for name in command.variables}


def test_every_released_target_takes_the_variables_that_it_took():
    for target, names in RELEASED.items():
        command = COMMANDS['check' if target == 'all' else target]
        assert set(names.split()) <= set(command.variables), target


def test_help_lists_every_command_and_variable(recipe):
    out = recipe('help').stdout
    assert re.findall(r'(?m)^  make (\w*) ', out) \
        == ['' if name == 'check' else name for name in COMMANDS]
    assert re.search(r'Variables: (.*)', out)[1].split() == MAKE_VARIABLES


def test_make_alone_is_check_and_installs_without_asking(make, recipe, monkeypatch):
    assert make('-n').stdout.endswith('from_make all\n')
    monkeypatch.setattr(dispatch, 'run', mock.Mock(return_value=0))
    recipe('all')
    dispatch.run.assert_called_once_with(COMMANDS['check'], mock.ANY, ask=False)


@pytest.mark.parametrize('target, variables, message', [
    ('kunit', {'CPU': 'zen'}, 'CPU=zen is not known; the values are skylake, icelake, haswell'),
    ('kunit', {'LINUX': '6.6'}, 'LINUX=6.6 is not known; the values are 7.3, 6.18, 6.12, 6.1'),
    ('kunit', {'ARCH': 'riscv'}, 'the values are x86_64, x86, arm64'),
    ('kunit', {'ACCEL': 'hvf'}, 'the values are tcg, kvm'),
    ('kunit', {'MODE': 'fast'}, 'the values are ideal, skid, shadow'),
    ('kunit', {'V': 'yes'}, 'the values are 0, 1'),
    ('jobs', {'ARCH': 'arm64', 'CPU': 'icelake'}, 'CPU=icelake describes the virtual PMU'),
    ('jobs', {'ARCH': 'arm64', 'ACCEL': 'kvm'}, 'ACCEL=kvm is for x86_64 only'),
    ('jobs', {'JOB': '5.4-*'}, 'the values are 7.3-skylake, 7.3-icelake, 6.18-skylake'),
    ('matrix', {'JOB': '6.1-skylake', 'CPU': 'icelake'}, 'narrow it with JOB='),
    ('faults', {'LINUX': '6.1'}, 'patches against Linux 7.3'),
    ('kunit', {'KERNEL': 'new'}, 'the values are patched, stock'),
    ('kunit', {'TOPIC': 'tim'}, 'the values are time, state, pebs, read, lost, sampling'),
    ('kunit', {'TIER': 'next'}, 'TIER=next is not known; the values are all, stable'),
    ('faults', {'FAULTS': 'none'}, 'FAULTS=none matches no fault'),
    ('run', {}, 'make run needs a command'),
    ('run', {'CMD': 'true', 'FILES': 'none'}, 'there is no file'),
    ('run', {'CMD': 'true', 'FILES': '/etc/passwd /usr/bin/passwd'}, 'the same base name'),
    ('run', {'CMD': 'true', 'TIMEOUT': 'soon'}, 'not a positive number'),
    ('run', {'CMD': 'true', 'RW': '.'}, 'RW is not a variable for make; use perf-exact --rw'),
    ('all', {'IMAGE': 'vmlinuz'}, 'IMAGE is not for make'),
    ('compare', {'SMP': 4}, 'SMP is not for make compare'),
    ('kunit', {'OUT': ROOT / 'Makefile'}, 'Makefile is not a folder'),
    ('apply', {}, 'make apply needs a tree'),
    ('apply', {'KDIR': ROOT / 'docs'}, 'is not a Linux source tree'),
    ('source', {'OUT': ROOT / 'docs'}, 'is not an empty folder'),
    ('series', {'OUT': ROOT / 'docs'}, 'is not an empty folder'),
])
def test_a_usage_error_names_its_cause(recipe, target, variables, message):
    assert message in recipe(target, status=2, **variables).stderr


@pytest.mark.parametrize('target', ['faults', 'compare', 'sweep', 'explore', 'needed', 'debug',
                                    'coverage', 'bench', 'tools', 'examples'])
def test_a_command_that_needs_our_pmu_refuses_another(recipe, target):
    assert 'needs the virtual PMU: drop ARCH' in recipe(target, ARCH='arm64', status=2).stderr


@pytest.mark.parametrize('typed, ours', [
    ('KERNAL', 'KERNEL'), ('cpu', 'CPU'), ('Kdir', 'KDIR'), ('v', 'V'), ('CUP', 'CPU'),
    ('TEST', 'TESTS'), ('FILE', 'FILES'), ('JOBS', 'JOB'), ('SEED', 'SEEDS'), ('TEIR', 'TIER'),
    ('TIME_OUT', 'TIMEOUT'), ('TOPICS', 'TOPIC'), ('LINUS', 'LINUX'), ('OUY', 'OUT'),
    ('CPY', 'CPU')])
def test_a_near_miss_is_refused_with_the_right_name(recipe, typed, ours):
    done = recipe('jobs', status=2, **{typed: 'x'})
    assert done.stderr == f'error: {typed} is not a variable of perf-exact; did you mean {ours}?\n'
    assert done.stdout == ''


@pytest.mark.parametrize('name', ['CC', 'CPP', 'CFLAGS', 'O', 'OBJ', 'OPT', 'DESTDIR', 'MAKE',
                                  'TMP', 'USER'])
def test_another_name_is_warned_of(recipe, name):
    done = recipe('jobs', **{name: 'x'})
    assert done.stderr.startswith(f'warning: {name} is not a variable') and done.stdout == ALL_JOBS


def test_our_own_settings_are_not_warned_of(recipe):
    assert recipe('jobs', PYTHON='python3', PERF_EXACT_CACHE='x').stderr == ''


def test_only_assignments_count_as_typed():
    arguments = ['make', '-j2', '--directory=a', 'run', 'A=1', 'B:=x=y', 'C+=', 'D = 2', 'E::=3']
    assert from_make.typed_names(arguments) == ['A', 'B', 'C', 'D', 'E']


@pytest.mark.parametrize('name, value', [
    ('V', '2'), ('CPU', 'x86_64'), ('MODE', 'release'), ('GDB', '/usr/bin/gdb'), ('LINUX', 'yes'),
    ('KERNEL', '/boot/vmlinuz'), ('KDIR', '/'), ('TOPIC', 'news'), ('TIER', 'free'), ('JOB', 'ci'),
    ('TIMEOUT', '30s'), ('SEEDS', 'a,b'), ('FILES', 'no.c such.c'), ('FILES', "it's"),
    ('OUT', ROOT / 'Makefile'), ('FAULTS', 'off'), ('ACCEL', 'hvf'), ('ARCH', 'riscv')])
def test_an_invalid_value_in_the_environment_is_ignored_with_a_notice(options_of, name, value):
    options, said = options_of('run', environment={name: str(value)})
    assert options == options_of('run')[0]
    assert said.startswith(f'notice: ignoring {name} from the environment: ')
    assert said.count('\n') == 1


def test_a_valid_value_in_the_environment_is_as_good_as_a_typed_one(options_of, toy):
    values = {'LINUX': '6.1', 'KDIR': str(toy.tree), 'KERNEL': 'stock', 'CPU': 'icelake',
              'MODE': 'skid', 'ARCH': 'x86', 'ACCEL': 'tcg', 'TOPIC': 'time', 'TIER': 'stable',
              'TESTS': 'a b', 'FAULTS': 'origins', 'JOB': '*lake', 'SEEDS': '7', 'OUT': 'out',
              'CMD': 'true', 'FILES': str(ROOT / 'Makefile'), 'TIMEOUT': '9', 'GDB': '1', 'V': '1'}
    for target in ('run', 'kunit', 'faults', 'matrix', 'compare'):
        taken = {name: values[name] for name in COMMANDS[target].variables if name in values}
        options, said = options_of(target, environment=values)
        assert (options, said) == options_of(target, **taken)
        assert options.given == set(taken) and said == ''


@pytest.mark.parametrize('name, value', [
    ('IMAGE', 'debian:12'), ('CONFIG', 'debug'), ('MBOX', ROOT / 'Makefile'), ('SMP', '4'),
    ('MEMORY', '4G'), ('APPEND', 'quiet')])
def test_a_common_word_counts_only_on_the_command_line(options_of, name, value):
    options, said = options_of('run', environment={name: str(value), 'USER': 'nobody'})
    assert options == options_of('run')[0] != options_of('run', **{name: value})[0]
    assert said.startswith(f'notice: ignoring {name} from the environment') and 'USER' not in said


def test_a_typed_value_wins_over_one_that_it_does_not_go_with(options_of):
    options, said = options_of('run', environment={'CPU': 'icelake'}, ARCH='arm64')
    assert str(options.machine) == 'arm64' and 'ignoring CPU' in said


def test_make_passes_on_what_was_typed_and_what_was_not(make, monkeypatch):
    assert 'did you mean KERNEL?' in make('jobs', KERNAL='stock', status=2).stderr
    for name, value in {'V': '2', 'JOB': '*64', 'ARCH': 'riscv', 'KERNAL': 'stock'}.items():
        monkeypatch.setenv(name, value)
    done = make('jobs')
    assert done.stdout == '7.3-arm64\n'
    assert re.fullmatch('notice: ignoring V from the environment: .*\n', done.stderr)


def test_a_calling_makefiles_own_variables_do_no_harm(make, tmp_path):
    write(tmp_path, {'Makefile': 'export MODE := release\nexport TEST := 1\n'
                                 f'all:\n\t$(MAKE) -C "{ROOT}" jobs $(PASS)\n'})
    done = make('-C', tmp_path, 'PASS=JOB=6.1-icelake', CPU='x86_64', JOBS=4, CFLAGS='-O2 -g')
    assert done.stdout == '6.1-icelake\n'
    assert re.findall(r'(?m)^(\w+): \w+ (\w+)', done.stderr) \
        == [('notice', 'CPU'), ('notice', 'MODE')]
    assert 'did you mean JOB?' in make('-C', tmp_path, 'PASS=JOBS=6.1-icelake', status=2).stderr
