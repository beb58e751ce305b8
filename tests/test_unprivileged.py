# SPDX-License-Identifier: GPL-2.0
"""A user who isn't root fetches, applies, builds and boots. Under root, that user is nobody."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from scripts import ROOT, cache, process, series
from scripts.project import Project


@pytest.fixture(scope='module')
def make_as_user(linux, qemu):
    """In a new home. Its cache starts with QEMU and with ccache's objects, which take minutes."""
    Project(linux, series.load()).kernel(stock=False)
    with tempfile.TemporaryDirectory(prefix='perf-exact.') as name:
        home = Path(name)
        shutil.copytree(ROOT, home / 'checkout',
                        ignore=shutil.ignore_patterns('.git', 'results', 'edit'))
        for folder in (qemu.parent, cache.folder('ccache')):
            shutil.copytree(folder, home / '.cache/perf-exact' / folder.relative_to(cache.root()))

        user = {}
        if not os.getuid():
            nobody = pwd.getpwnam('nobody')
            user = {'user': nobody.pw_uid, 'group': nobody.pw_gid, 'extra_groups': []}
            subprocess.run(['chown', '-R', f'{nobody.pw_uid}:{nobody.pw_gid}', home], check=True)

        def run(*arguments):
            return subprocess.run(['make', '-s', *arguments], cwd=home / 'checkout', text=True,
                                  env=process.environment({'HOME': name, 'TMPDIR': name}),
                                  stdin=subprocess.DEVNULL, capture_output=True, **user)
        run.home = home
        yield run


def test_a_user_builds_and_tests(make_as_user):
    done = make_as_user('kunit', 'selftests', 'TESTS=*basics')
    assert done.returncode == 0, done.stdout + done.stderr
    assert (make_as_user.home / '.cache/perf-exact/kernel').stat().st_uid != 0


def test_a_user_applies_only_where_they_may_write(make_as_user):
    tree = make_as_user.home / 'linux'
    assert make_as_user('source', f'OUT={tree}').returncode == 0
    core = (tree / 'kernel/events/core.c').read_bytes()

    (tree / 'arch/x86/events').chmod(0o555)
    done = make_as_user('apply', f'KDIR={tree}')
    (tree / 'arch/x86/events').chmod(0o755)
    assert 'arch/x86/events is not a folder that you can write to' in done.stderr
    assert (tree / 'kernel/events/core.c').read_bytes() == core

    assert make_as_user('apply', f'KDIR={tree}').returncode == 0
    assert (tree / 'kernel/events/core.c').read_bytes() != core
