#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: deps.sh GROUP...
#
# Installs the packages of each group that are missing, with apt or dnf. Elsewhere
# it installs nothing, and lists what to install. A package that starts a service,
# adds udev rules or rebuilds the initramfs belongs in system-tools.sh instead.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# Each entry is Debian's package, then a program or header that shows it is there.
declare -A groups=(
	[build]='gcc:gcc make:make libc6-dev:stdio.h pkgconf:pkg-config scdoc:scdoc
		libnl-genl-3-dev:libnl3/netlink/genl/genl.h libxxhash-dev:xxhash.h
		uthash-dev:uthash.h libelf-dev:libelf.h libdw-dev:elfutils/libdw.h
		libiberty-dev:libiberty/demangle.h
		libzstd-dev:zstd.h zlib1g-dev:zlib.h
		libutf8proc-dev:utf8proc.h libjansson-dev:jansson.h libncurses-dev:curses.h'
	[guest]='qemu-system-x86:qemu-system-x86_64 cpio:cpio
		kmod:modprobe xz-utils:xz pahole:pahole e2fsprogs:mkfs.ext4 sqlite3:sqlite3'
	[test]='libmnl-dev:libmnl/libmnl.h python3:python3 sg3-utils:sg_inq
		time:time perl:perl patch:patch
		g++:g++ clang:clang lld:ld.lld mold:mold binutils:readelf golang-go:go
		rustc:rustc systemtap-sdt-dev:sys/sdt.h
		llvm:llvm-symbolizer dwz:dwz libdebuginfod1:gdb
		openjdk-17-jdk-headless:jstack nodejs:node
		python3.11:python3.11 libpython3.11:gdb musl-tools:musl-gcc
		uftrace:uftrace gdb:gcore libc6-dbg:gcore
		fdisk:sfdisk tmux:tmux blktrace:blkparse strace:strace util-linux-extra:fincore
		chromium:chromium libdevel-nytprof-perl:nytprofhtml'
	[cross]='gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc libc6-dev-arm64-cross:aarch64-linux-gnu-gcc'
	[arm64]='qemu-system-arm:qemu-system-aarch64 g++-aarch64-linux-gnu:aarch64-linux-gnu-g++'
	[static]='libbz2-dev:bzlib.h liblzma-dev:lzma.h'
	[rpm]='rpm:rpmbuild'
	[deb]='build-essential:g++ dpkg-dev:dpkg-buildpackage debhelper:dh dh-dkms:dh_dkms
		lintian:lintian'
	[install]='dkms:dkms ccache:ccache git:git openssl:openssl systemd:systemctl'
	[kernel]='flex:flex bison:bison bc:bc libssl-dev:openssl/ssl.h'
	[chroot]='debootstrap:debootstrap'
	[fuzz]='clang:clang libclang-rt-dev:clang'
	[lint]='clang-format:clang-format clang-tidy:clang-tidy sparse:sparse
		shellcheck:shellcheck flake8:flake8 perl:perl git:git'
)

# Fedora's and RHEL's names, where they are not Debian's with -devel for -dev. The tests need Debian.
declare -A rpm_names=(
	[libc6-dev]=glibc-devel [pkgconf]=pkgconf-pkg-config [libnl-genl-3-dev]=libnl3-devel
	[libxxhash-dev]=xxhash-devel [libelf-dev]=elfutils-libelf-devel [libdw-dev]=elfutils-devel
	[libiberty-dev]=binutils-devel [zlib1g-dev]=zlib-devel [libutf8proc-dev]=utf8proc-devel
	[libjansson-dev]=jansson-devel [libncurses-dev]=ncurses-devel
)
# What has the same files, in a release of Debian or Ubuntu that lacks the package.
declare -A stand_ins=(
	[dh-dkms]=dkms [pahole]=dwarves [python3.11]=python3 [util-linux-extra]=util-linux
	[chromium]=chromium-browser [openjdk-17-jdk-headless]=default-jdk-headless
	[libpython3.11]=gdb
)
# What serves as well, and in Ubuntu 22.04 and Debian 11 cannot be installed beside the package.
declare -A rivals=([pkgconf]=pkg-config)

manager=
if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
	manager=apt
elif command -v dnf >/dev/null; then
	manager=dnf
fi

is_offered() {
	[ -n "$(apt-cache show "$1" 2>/dev/null)" ]
}

is_installed() {
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

# Prints the package to take for Debian 12's $1.
package_for() {
	local name=${rpm_names[$1]:-$1}

	if [ "$manager" = dnf ]; then
		echo "${name/%-dev/-devel}"
	elif [ -n "${stand_ins[$1]:-}" ] && ! is_offered "$1"; then
		echo "${stand_ins[$1]}"
	else
		echo "$1"
	fi
}

present() {
	if [ "$manager" = apt ]; then
		is_installed "$1" || is_installed "$(package_for "$1")" ||
			{ [ -n "${rivals[$1]:-}" ] && is_installed "${rivals[$1]}"; }
	elif [ "$manager" = dnf ]; then
		rpm -q --quiet --whatprovides "$(package_for "$1")"
	elif [[ $2 == *.h ]]; then
		[ -e "/usr/include/$2" ]
	else
		PATH=$PATH:/sbin:/usr/sbin command -v "$2" >/dev/null
	fi
}

missing=()
for group; do
	[ -n "${groups[$group]:-}" ] || die "no group '$group'; there are ${!groups[*]}"
	[[ $manager != dnf || $group == build ]] ||
		die "the tests and the packages are made on Debian or Ubuntu; here, run 'make tools module'"
	for entry in ${groups[$group]}; do
		present "${entry%%:*}" "${entry#*:}" || missing+=("${entry%%:*}")
	done
done
[ ${#missing[@]} -gt 0 ] || exit 0

[ -n "$manager" ] || die "install your distribution's packages for these of Debian's: ${missing[*]}"
[ "$manager" != apt ] || as_root apt-get -qq update >&2 || say "some package lists could not be updated"
for at in "${!missing[@]}"; do
	name=${missing[at]}
	missing[at]=$(package_for "$name")
	# The tool is built and most tests run without one judge.
	if [[ $manager = apt && ${groups[test]} =~ (^|[[:space:]])"$name": ]] &&
		! is_offered "${missing[at]}"; then
		say "this release has no $name, so the tests that need it will fail"
		unset 'missing[at]'
	fi
done
[ ${#missing[@]} -gt 0 ] || exit 0
say "installing ${missing[*]}"
if [ "$manager" = dnf ]; then
	as_root dnf install -y -q "${missing[@]}" >&2 ||
		die "dnf did not install them; on RHEL and its rebuilds, first enable CRB and EPEL"
else
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		install -y --no-remove --no-install-recommends "${missing[@]}" >/dev/null
fi
