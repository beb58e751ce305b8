#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Install the Debian packages that the command $1 lacks. On other systems, list what is missing.
set -eu

# PACKAGE:PROBE, where PROBE is a program, a /file, a header.h or a pkg-config module.pc
base="python3:python3 git:git xz-utils:xz"
build="$base gcc:gcc libc6-dev:stdio.h binutils:ld bison:bison flex:flex bc:bc perl:perl
	libelf-dev:gelf.h lz4:lz4 ccache:ccache rsync:rsync cpio:cpio busybox-static:busybox
	bzip2:bzip2 ninja-build:ninja pkgconf:pkg-config libglib2.0-dev:glib-2.0.pc zlib1g-dev:zlib.h
	libattr1-dev:attr/libattr.h python3-venv:python3 python3-setuptools:python3
	seabios:/usr/share/seabios/bios-256k.bin qemu-system-data:/usr/share/qemu/linuxboot_dma.bin
	linux-perf:perf"
lint="$build sparse:sparse shellcheck:shellcheck flake8:flake8 mypy:mypy python3-ply:python3
	python3-git:python3"

case $1 in
help | jobs | figures | clean | distclean) wanted="python3:python3" ;;
source | apply | series | edit | refresh) wanted=$base ;;
lint) wanted=$lint ;;
coverage) wanted="$build lcov:genhtml" ;;
test) wanted="$lint python3-pytest:pytest lcov:genhtml" ;;
*) wanted=$build ;;
esac

case $1:${ARCH:-}:${ACCEL:-}:${JOB:-} in
help:* | jobs:* | figures:* | *clean:* | source:* | apply:* | series:* | edit:* | refresh:*) ;;
*:arm64:*:* | matrix:*:*: | matrix:*:*:*arm64* | matrix:*:*:*[*?[]*)
	wanted="$wanted gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc
		libc6-dev-arm64-cross:aarch64-linux-gnu-gcc qemu-system-arm:qemu-system-aarch64"
	;;
*:*:kvm:*) wanted="$wanted qemu-system-x86:qemu-system-x86_64" ;;
esac

found() {
	case $1 in
	/*) test -e "$1" ;;
	*.h) echo "#include <$1>" | gcc -E - ;;
	*.pc) pkg-config --exists "${1%.pc}" ;;
	*) command -v "$1" ;;
	esac >/dev/null 2>&1
}

debian=
installed=
# shellcheck disable=SC1090
if (. "${PERF_EXACT_OS_RELEASE:-/etc/os-release}" && [ "${ID:-}" = debian ]) 2>/dev/null; then
	debian=yes
	# shellcheck disable=SC2016,SC2046,SC2086
	installed=$(dpkg-query -W -f ' ${Package}=${db:Status-Status} ' \
		$(printf '%s\n' $wanted | cut -d: -f1) 2>/dev/null) || true
fi

missing=
for entry in $wanted; do
	package=${entry%%:*}
	if [ "$debian" ]; then
		case $installed in
		*" $package=installed "*) ;;
		*) missing="$missing $package" ;;
		esac
	elif ! found "${entry#*:}"; then
		missing="$missing $package (${entry#*:})"
	fi
done
[ "$missing" ] || exit 0

if [ -z "$debian" ]; then
	echo "error: install your system's equivalents of these Debian packages:$missing" >&2
	exit 1
fi

sudo=
if [ "$(id -u)" != 0 ]; then
	sudo=sudo
	if ! found sudo; then
		echo "error: there is no sudo. As root, run: apt-get install$missing" >&2
		exit 1
	fi
fi

log=$(mktemp "${TMPDIR:-/tmp}/perf-exact-packages.XXXXXX")
echo "Installing${sudo:+, through sudo}:$missing (log: $log)" >&2
# An unrelated source that is down fails the update, and need not stop the installation.
$sudo apt-get update >"$log" 2>&1 </dev/null || true
# shellcheck disable=SC2086
if ! $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
	-o DPkg::Lock::Timeout=300 $missing >>"$log" 2>&1 </dev/null; then
	tail -n 15 "$log" >&2
	echo "error: could not install the packages; the log is $log" >&2
	exit 1
fi
rm -f "$log"
