# SPDX-License-Identifier: GPL-2.0
"""The Debian packages that a command needs, with mocks of apt and its kin."""

import os
import subprocess

import pytest

from perf_exact.base.paths import ROOT
from perf_exact.commands.catalog import COMMANDS
from toy import write


def packages(folder, system, programs, consent='--yes', stdin=subprocess.DEVNULL,
             groups=('series',)):
    """Run the set-up of `make source` with nothing on PATH but mocks, which log their calls."""
    write(folder, {'os-release': f'ID={system}\n'})
    (folder / 'bin').mkdir()
    for name, body in programs.items():
        write(folder, {f'bin/{name}': f'#!/bin/sh\necho "{name} $*" >>{folder}/calls\n{body}\n'})
        (folder / 'bin' / name).chmod(0o755)
    for name in ('cut', 'mktemp', 'rm'):
        (folder / 'bin' / name).symlink_to(f'/usr/bin/{name}')
    return subprocess.run([ROOT / 'scripts/packages.sh', consent, *groups], stdin=stdin,
                          capture_output=True, text=True,
                          env={'PATH': f'{folder}/bin',
                               'PERF_EXACT_OS_RELEASE': f'{folder}/os-release'})


def test_debian_gets_what_it_lacks_through_sudo(tmp_path):
    done = packages(tmp_path, 'debian', {
        'id': 'echo 1000', 'sudo': '',
        'dpkg-query': 'echo " python3=installed  git=config-files  xz-utils=installed "'})
    assert done.returncode == 0 and done.stderr.startswith('Installing, through sudo: git (log')
    last = (tmp_path / 'calls').read_text().splitlines()[-1]
    assert last.startswith('sudo env') and 'apt-get install' in last and last.endswith(' git')


def test_ubuntu_gets_its_own_package_of_perf(tmp_path):
    done = packages(tmp_path, 'ubuntu', {'id': 'echo 1000', 'sudo': '', 'dpkg-query': ''},
                    groups=['build'])
    installed = (tmp_path / 'calls').read_text().splitlines()[-1].split()
    assert done.returncode == 0 and {'apt-get', 'gcc', 'linux-tools-generic'} <= set(installed)
    assert 'linux-perf' not in installed


def test_another_system_gets_a_list(tmp_path):
    done = packages(tmp_path, 'fedora', {'python3': '', 'git': ''})
    assert done.returncode == 1 and done.stderr.endswith('packages: xz-utils (xz)\n')


LACKS_GIT = {'id': 'echo 1000', 'sudo': '', 'dpkg-query': 'echo " xz-utils=installed "'}


@pytest.mark.parametrize('answer, installs', [('y\n', True), ('Yes\n', True), ('n\n', False),
                                              ('\n', False), ('\x04', False)])
def test_a_user_at_a_terminal_is_asked(tmp_path, answer, installs):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer.encode())
    done = packages(tmp_path, 'debian', LACKS_GIT, '--ask', terminal)
    os.close(keyboard)
    os.close(terminal)
    assert done.stderr.startswith('Install these Debian packages? git [y/N] ')
    assert (done.returncode == 0) == ('apt-get' in (tmp_path / 'calls').read_text()) == installs


def test_with_nobody_to_ask_nothing_is_installed(tmp_path):
    done = packages(tmp_path, 'debian', LACKS_GIT, '--ask')
    assert done.returncode == 1 and 'apt-get' not in (tmp_path / 'calls').read_text()
    assert done.stderr.endswith('Give --yes to install them, or run: apt-get install git\n')


@pytest.mark.parametrize('state', ['installed', 'triggers-pending', 'triggers-awaited',
                                   'half-configured'])
def test_nothing_is_asked_if_nothing_is_missing(tmp_path, state):
    query = f'echo " git={state} xz-utils=installed "'
    done = packages(tmp_path, 'debian', {'dpkg-query': query}, '--ask')
    assert (done.returncode, done.stderr) == (0, '')


def test_every_group_that_a_command_names_exists(tmp_path):
    groups = {group for command in COMMANDS.values() for group in command.packages}
    done = packages(tmp_path / 'all', 'fedora', {},
                    groups=[*groups, 'arm64', 'kvm', 'slow', 'virtme-ng'])
    assert done.returncode == 1 and done.stderr.startswith("error: install your system's")
    done = packages(tmp_path / 'none', 'fedora', {}, groups=['none'])
    assert (done.returncode, done.stderr) == (2, 'error: none is no group of packages\n')
