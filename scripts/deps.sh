#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: deps.sh GROUP...
#
# On Debian 12, installs the packages of each group that are missing. Elsewhere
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
		libzydis-dev:Zydis/Zydis.h libiberty-dev:libiberty/demangle.h
		libzstd-dev:zstd.h zlib1g-dev:zlib.h libmount-dev:libmount/libmount.h
		libkmod-dev:libkmod.h libutf8proc-dev:utf8proc.h libjansson-dev:jansson.h'
	[guest]='qemu-system-x86:qemu-system-x86_64 cpio:cpio
		kmod:modprobe xz-utils:xz pahole:pahole e2fsprogs:mkfs.ext4 sqlite3:sqlite3'
	[test]='libmnl-dev:libmnl/libmnl.h python3:python3 sg3-utils:sg_inq
		time:time perl:perl patch:patch
		g++:g++ clang:clang lld:ld.lld binutils:readelf golang-go:go systemtap-sdt-dev:sys/sdt.h
		python3.11:python3.11 uftrace:uftrace gdb:gcore libc6-dbg:gcore
		fdisk:sfdisk tmux:tmux blktrace:blkparse strace:strace util-linux-extra:fincore
		chromium:chromium libdevel-nytprof-perl:nytprofhtml'
	[cross]='gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc libc6-dev-arm64-cross:aarch64-linux-gnu-gcc'
	[arm64]='qemu-system-arm:qemu-system-aarch64 g++-aarch64-linux-gnu:aarch64-linux-gnu-g++'
	[deb]='build-essential:g++ dpkg-dev:dpkg-buildpackage debhelper:dh dh-dkms:dh_dkms
		lintian:lintian'
	[install]='dkms:dkms ccache:ccache git:git openssl:openssl systemd:systemctl'
	[kernel]='flex:flex bison:bison bc:bc libssl-dev:openssl/ssl.h'
	[chroot]='debootstrap:debootstrap'
	[fuzz]='clang:clang libclang-rt-dev:clang'
	[lint]='clang-format:clang-format clang-tidy:clang-tidy sparse:sparse
		shellcheck:shellcheck flake8:flake8 perl:perl git:git'
)

present() {
	if is_debian_12; then
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
	elif [[ $2 == *.h ]]; then
		[ -e "/usr/include/$2" ]
	else
		PATH=$PATH:/sbin:/usr/sbin command -v "$2" >/dev/null
	fi
}

missing=()
for group; do
	[ -n "${groups[$group]:-}" ] || die "no group '$group'; there are ${!groups[*]}"
	for entry in ${groups[$group]}; do
		present "${entry%%:*}" "${entry#*:}" || missing+=("${entry%%:*}")
	done
done
[ ${#missing[@]} -gt 0 ] || exit 0

is_debian_12 || die "install your distribution's packages for these of Debian's: ${missing[*]}"
say "installing ${missing[*]}"
as_root apt-get -qq update >&2 || say "some package lists could not be updated"
as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
	install -y --no-install-recommends "${missing[@]}" >/dev/null
