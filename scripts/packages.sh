#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Install the packages that are missing, on Debian and Ubuntu. On other systems, list them.
# Usage: packages.sh --yes|--ask GROUP...
set -eu

consent=$1
shift

# shellcheck disable=SC1090
system=$(. "${PERF_EXACT_OS_RELEASE:-/etc/os-release}" 2>/dev/null && echo "${ID:-}") || true
perf_package=linux-perf
case $system in
debian) family=Debian ;;
ubuntu) family=Ubuntu perf_package=linux-tools-generic ;;
*) family= ;;
esac

# PACKAGE:PROBE, where PROBE is a program, a /file, a header.h, a pkg-config module.pc or a
# Python module.py
packages() {
	case $1 in
	python) echo python3:python3 ;;
	series) echo git:git xz-utils:xz ;;
	mail) echo perl:perl ;;
	build)
		packages series
		echo python3:python3 gcc:gcc libc6-dev:stdio.h binutils:ld make:make bison:bison \
			flex:flex bc:bc perl:perl libelf-dev:gelf.h lz4:lz4 ccache:ccache rsync:rsync \
			cpio:cpio busybox-static:busybox bzip2:bzip2 ninja-build:ninja pkgconf:pkg-config \
			libglib2.0-dev:glib-2.0.pc zlib1g-dev:zlib.h libattr1-dev:attr/libattr.h \
			python3-venv:python3 python3-setuptools:python3 \
			seabios:/usr/share/seabios/bios-256k.bin \
			qemu-system-data:/usr/share/qemu/linuxboot_dma.bin "$perf_package:perf"
		;;
	arm64)
		echo gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc \
			libc6-dev-arm64-cross:aarch64-linux-gnu-gcc qemu-system-arm:qemu-system-aarch64
		;;
	kvm) echo qemu-system-x86:qemu-system-x86_64 ;;
	lcov) echo lcov:genhtml ;;
	toml) echo python3-tomlkit:tomlkit.py ;;
	lint)
		echo sparse:sparse shellcheck:shellcheck flake8:flake8 mypy:mypy python3-ply:python3 \
			python3-git:python3
		;;
	test)
		echo python3-pytest:pytest.py python3-pip:pip.py python3-wheel:wheel.py \
			git-email:/usr/lib/git-core/git-send-email libmailtools-perl:perl
		;;
	recipes) echo cargo:cargo cmake:ctest rr:rr ;;
	virtme-ng)
		echo file:file kmod:modprobe udev:udevadm python3-argcomplete:argcomplete.py \
			python3-pkg-resources:pkg_resources.py python3-requests:requests.py
		;;
	slow) echo debootstrap:debootstrap gdb:gdb ;;
	*) echo "error: $1 is no group of packages" >&2 && return 2 ;;
	esac
}

wanted=
for group; do
	wanted="$wanted $(packages "$group")"
done

found() {
	case $1 in
	/*) test -e "$1" ;;
	*.h) echo "#include <$1>" | gcc -E - ;;
	*.pc) pkg-config --exists "${1%.pc}" ;;
	*.py) python3 -c "import ${1%.py}" ;;
	*) command -v "$1" ;;
	esac >/dev/null 2>&1
}

installed=
if [ "$family" ]; then
	# shellcheck disable=SC2016,SC2046,SC2086
	installed=$(dpkg-query -W -f ' ${Package}=${db:Status-Status} ' \
		$(printf '%s\n' $wanted | cut -d: -f1) 2>/dev/null) || true
fi

missing=
for entry in $wanted; do
	package=${entry%%:*}
	if [ "$family" ]; then
		case $installed in
		*" $package=installed "*) ;;
		# It has these states while another package's installation runs its triggers.
		*" $package=triggers-"* | *" $package=half-configured "*) ;;
		*) missing="$missing $package" ;;
		esac
	elif ! found "${entry#*:}"; then
		missing="$missing $package (${entry#*:})"
	fi
done
[ "$missing" ] || exit 0

if [ -z "$family" ]; then
	echo "error: install your system's equivalents of these Debian packages:$missing" >&2
	exit 1
fi

if [ "$consent" != --yes ]; then
	answer=
	if [ -t 0 ]; then
		printf 'Install these %s packages?%s [y/N] ' "$family" "$missing" >&2
		read -r answer || true
	fi
	case $answer in
	[yY] | [yY][eE][sS]) ;;
	*)
		echo "error: packages are missing. Give --yes to install them, or run:" \
			"apt-get install$missing" >&2
		exit 1
		;;
	esac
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
