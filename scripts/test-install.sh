#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: [DEBS=FOLDER] test-install.sh [packages|rpm|source]...
#
# Installs iotrace in a guest, uses it and removes it: from Debian's packages, from the
# RPMs, and from a clone of HEAD; by default each. scripts/guest/install has the steps.
# DEBS names packages of this release that are already built.
#
# Compiling under emulation is slow. So this machine compiles the same files at the
# same paths first, and DKMS's builds in the guest find the objects in ccache.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"
unset MAKEFLAGS MAKELEVEL

[ $# -gt 0 ] || set -- packages rpm source
for part; do
	[[ $part =~ ^(packages|rpm|source)$ ]] || die "no part '$part'; there are packages, rpm and source"
done
scripts/deps.sh build guest install
kernel=$(scripts/kernel.sh 6.12)
version=$(make -s print-VERSION)
older=0.0.1
work=$TOP/build/test-install
debs=$(realpath -m "${DEBS:-build/deb}")
settings=(CFLAGS=-O0 KCFLAGS=-g0 DEBIAN_KERNEL_USE_CCACHE=1 "CCACHE_DIR=$work/ccache" CCACHE_DEPEND=1
	'CCACHE_SLOPPINESS=file_stat_matches,include_file_ctime,include_file_mtime,locale')

# Builds release $1 from the module's source in $2, where DKMS will.
warm_cache() {
	local folder=$work/dkms/iotrace/$1/build

	say "compiling the module $1 into the cache"
	mkdir -p "${folder%/*}"
	cp -r "$2" "$folder"
	env "${settings[@]}" make -s -j"$(nproc)" -C "$kernel/build" M="$folder" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	rm -r "$work/dkms/iotrace"
}

# Something to upgrade from: package $1 under an older number.
make_older() {
	local tree=$work/older/$1

	dpkg-deb --raw-extract "$debs/$1"_*.deb "$tree"
	sed -i "s/${version//./\\.}/$older/g" "$tree"/DEBIAN/*
	if [ -d "$tree/usr/src" ]; then
		mv "$tree/usr/src/iotrace-$version" "$tree/usr/src/iotrace-$older"
		sed -i "s/\"$version\"/\"$older\"/" "$tree/usr/src/iotrace-$older/dkms.conf"
	fi
	dpkg-deb --root-owner-group -Znone --build "$tree" "$tree.deb" >/dev/null
}

prepare_packages() {
	[ -n "${DEBS:-}" ] || scripts/deb.sh >/dev/null
	mkdir "$work/older"
	make_older iotrace-dkms
	make_older iotrace-tools
	dpkg-deb --extract "$debs"/iotrace-dkms_*.deb "$work/newer"
	warm_cache $older "$work/older/iotrace-dkms/usr/src/iotrace-$older"
	warm_cache "$version" "$work/newer/usr/src/iotrace-$version"
}

unpack_debian_11() {
	use_suite bullseye "$PWD/apt" && unpack_packages {coreutils,libc6}/bullseye && rm -rf apt
}

prepare_rpm() {
	scripts/rpm.sh >/dev/null
	cached debian-11 unpack_debian_11
	make -s -o tools install DESTDIR="$work/rpm"
	warm_cache "$version" "$work/rpm/usr/src/iotrace-$version"
}

prepare_source() {
	git clone -q "file://$TOP" "$work/clone"
	say "building the clone's tool"
	env "${settings[@]}" make -s -C "$work/clone" install DESTDIR="$work/stage"
	warm_cache "$version" "$work/stage/usr/src/iotrace-$version"
}

rm -rf "$work"/{clone,dkms,newer,older,rpm,stage}
mkdir -p "$work/dkms"
for part; do
	"prepare_$part"
done
exec scripts/guest.sh -k 6.12 -c 1 -t 3600 --systemd env "${settings[@]}" KERNEL="$kernel" \
	OLD_ROOT="$CACHE/debian-11/root" WORK="$work" DEBS="$debs" VERSION="$version" OLDER=$older scripts/guest/install "$@"
