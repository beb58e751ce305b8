# SPDX-License-Identifier: GPL-2.0
"""Release tarballs, from mirrors that the tests make: a folder, and a server on loopback."""

import functools
import hashlib
import http.server
import tarfile
import threading
import zipfile
from pathlib import Path
from unittest import mock

import pytest

from perf_exact.base.errors import Failure
from perf_exact.sources import apt, tarballs, trees
from toy import TREE, write

LINUX = 'PERF_EXACT_LINUX_MIRROR'


def release(path, files):
    """Pack a tarball, and return its checksum."""
    top = path.with_name(path.name.removesuffix('.tar.xz'))
    write(top, files)
    with tarfile.open(path, 'w:xz') as archive:
        archive.add(top, top.name)
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder laid out as kernel.org is, which stands in for both default sites too."""
    folder = tmp_path / 'my mirror'
    lines = ['-----BEGIN PGP SIGNED MESSAGE-----']
    for version in ('7.3', '7.3.10', '7.3.9', '7.30.11', '7.4.12'):
        level, sub = (version.split('.') + ['0'])[1:3]
        makefile = f'VERSION = 7\nPATCHLEVEL = {level}\nSUBLEVEL = {sub}\nEXTRAVERSION =\n'
        name = f'linux-{version}.tar.xz'
        lines.append(f'{release(folder / "v7.x" / name, {**TREE, "Makefile": makefile})}  {name}')
    write(folder, {'v7.x/sha256sums.asc': '\n'.join(lines) + '\n'})

    monkeypatch.setenv('no_proxy', '127.0.0.1')
    monkeypatch.setattr(apt, 'Suite', None)
    for package, (variable, _) in tarballs.SITES.items():
        monkeypatch.setitem(tarballs.SITES, package, (variable, folder.as_uri()))
        monkeypatch.setenv(variable, str(folder))
    return folder


@pytest.fixture
def served(site, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.HTTPServer(('127.0.0.1', 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv(LINUX, f'http://127.0.0.1:{server.server_port}/')
        yield site
        server.shutdown()


def test_a_machine_without_apt_gets_the_newest_release_of_the_line(site, monkeypatch):
    monkeypatch.delenv(LINUX)
    monkeypatch.setattr(apt, 'mirror', lambda security: '')
    assert trees.linux('7.3').version == '7.3.10'


@pytest.mark.parametrize('release', ['7.3.9', '7.3.0', '7.4.12'])
def test_an_exact_release_is_fetched(site, release):
    assert trees.linux(release).version == release


def test_an_exact_release_that_no_source_has_is_named(site):
    with pytest.raises(Failure, match='no source has Linux 7.3.1: .* lists no release of'):
        trees.linux('7.3.1')


def test_an_exact_release_shares_the_tree_of_its_line(site):
    assert trees.linux('7.3').path == trees.linux('7.3.10').path != trees.linux('7.3.9').path


def test_a_line_shares_the_tree_of_its_tested_release(site, monkeypatch):
    monkeypatch.setitem(trees.lines.TESTED, '7.3', '7.3.9')
    assert trees.linux('7.3.9').path == trees.linux('7.3').path


@pytest.fixture
def bare_archive(site, monkeypatch):
    """A Debian mirror that has dropped what we need."""
    for variable, _ in tarballs.SITES.values():
        monkeypatch.delenv(variable)
    monkeypatch.setattr(apt, 'mirror', lambda security: 'a mirror')
    monkeypatch.setattr(apt, 'Suite', mock.Mock(side_effect=Failure('the suite is gone')))
    return site


def test_a_source_that_debian_lacks_comes_from_upstream(bare_archive, capsys):
    assert trees.linux('7.3').version == '7.3.10'
    assert 'notice: the suite is gone' in capsys.readouterr().err


def test_a_meson_that_debian_lacks_comes_from_qemus_tarball(bare_archive, monkeypatch, tmp_path):
    name = tarballs.QEMU_RELEASE[0]
    wheels = bare_archive / name.removesuffix('.tar.xz') / 'python/wheels'
    wheels.mkdir(parents=True)
    with zipfile.ZipFile(wheels / 'meson-1.whl', 'w') as wheel:
        wheel.writestr('mesonbuild/__init__.py', '')
    monkeypatch.setattr(tarballs, 'QEMU_RELEASE', (name, release(bare_archive / name, {})))
    found = trees.qemu_environment(trees.Tree(tmp_path, '10.0.13'))
    assert (Path(found['PYTHONPATH']) / 'mesonbuild/__init__.py').exists()


def test_make_source_takes_a_mirror_over_apt(served, recipe, tmp_path):
    recipe('source', OUT=tmp_path / 'linux')
    assert 'SUBLEVEL = 10\n' in (tmp_path / 'linux/Makefile').read_text()


def test_a_download_that_was_cut_short_is_refused_and_fetched_again(served):
    path = served / 'v7.x/linux-7.3.10.tar.xz'
    whole = path.read_bytes()
    path.write_bytes(whole[:-1])
    with pytest.raises(Failure, match='linux-7.3.10.tar.xz is corrupt or incomplete'):
        trees.linux('7.3')
    path.write_bytes(whole)
    assert trees.linux('7.3').version == '7.3.10'


def test_a_missing_file_is_named(served):
    (served / 'v7.x/linux-7.3.10.tar.xz').unlink()
    with pytest.raises(Failure, match='could not download .*linux-7.3.10.tar.xz: HTTP Error 404'):
        trees.linux('7.3')


def test_a_mirror_without_the_line_is_named(site):
    write(site, {'v7.x/sha256sums.asc': f'{"0" * 64}  linux-7.2.1.tar.xz\n'})
    with pytest.raises(Failure, match='sha256sums.asc lists no release of Linux 7.3'):
        trees.linux('7.3')


def test_a_mirror_that_is_nowhere_is_named(site, monkeypatch):
    monkeypatch.setenv(LINUX, str(site / 'none'))
    with pytest.raises(Failure, match=f'{LINUX}=.*none is neither a folder nor'):
        trees.linux('7.3')


def test_qemu_is_the_pinned_release_and_brings_its_own_meson(site, monkeypatch):
    name = tarballs.QEMU_RELEASE[0]
    assert name.startswith(f'qemu-{trees.QEMU_LINE}.')
    checksum = release(site / name, {'VERSION': '10.0.13\n', 'python/wheels/meson-1.whl': ''})
    with pytest.raises(Failure, match=f'its SHA-256 is {checksum}, not'):
        trees.qemu()
    monkeypatch.setattr(tarballs, 'QEMU_RELEASE', (name, checksum))
    assert trees.qemu_environment(trees.qemu()) == {}
