#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: kernel.sh SERIES | FOLDER | source
#
# Unpacks one of Debian's kernels (5.10, 6.1, 6.12, 6.12-rt or 7) into the cache,
# unless it is there, and prints its folder, which holds:
#   vmlinuz   the image
#   release   what uname -r says in it
#   build     the headers, for KDIR
#   root/     the packages' files, modules included
#   make      if it is there, what to run in place of make, to build a module
# Those for arm64 are 6.1-arm64, 6.12-arm64, and 6.12-arm64-16k with pages of 16 KiB.
# 6.12-arm64-headers has only what builds a module.
# The series "debug" is 6.12 built from source, with the kernel's own checks on.
# A name with a slash is the FOLDER in which a kernel of your own was built. Its modules are
# installed into the cache, and the folder printed is kernel-NAME, where NAME serves as a SERIES.
# With "source" it unpacks checkpatch and the kselftest harness instead.
#
# Nothing is installed: that would build an initramfs and touch the boot loader.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# Prints the dependencies of package $1 that match the pattern $2.
depends() {
	apt-cache "${APT[@]}" depends "$1" 2>/dev/null |
		awk -v re="$2" '$1 ~ /Depends:$/ && $2 ~ re { print $2 }' | grep .
}

# usage: unpack_headers FLAVOUR DEST [APT'S OPTION...]
# The options choose the kernel's processor. Its build tools are always for this machine's.
unpack_headers() {
	local flavour=$1 dest=$2 native=("${APT[@]}") headers common kbuild

	[ $# = 2 ] || local APT=("${@:3}")
	headers=$(depends "linux-headers-$flavour" '^linux-headers-') || return
	common=$(depends "$headers" '^linux-headers-') || return
	kbuild=$(depends "$headers" '^linux-kbuild-') || return
	unpack_packages "$headers" "$common" || return
	APT=("${native[@]}")
	unpack_packages "$kbuild" || return
	sed -i "s|/usr/src/|$dest/root/usr/src/|g" "root/usr/src/$headers/Makefile" || return
	ln -s "root/usr/src/$headers" build
}

unpack_image() {
	local image parts release

	image=$(depends "linux-image-$1" '^linux-image-') || return
	# Newer releases split an image into several packages.
	parts=$(depends "$image" '^linux-(base|binary|modules)-[0-9]') || :
	# shellcheck disable=SC2086 # lists of names
	unpack_packages "$image" $parts || return
	release=${image#linux-image-}

	PATH=$PATH:/sbin depmod -b root "$release" || return
	ln -s "$(find root -type f -name 'vmlinuz*' | head -1)" vmlinuz
	echo "$release" >release
}

unpack_kernel() {
	unpack_headers "$@" && unpack_image "$1"
}

# Writes ./make, which runs make with these arguments first.
write_make() {
	printf '#!/bin/sh\nexec make %s "$@"\n' "$*" >./make && chmod +x make
}

CROSS=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)

unpack_arm64() {
	local flavour=${1%-headers} native=("${APT[@]}") foreign

	use_arm64 "$PWD/apt" || return
	[[ $1 == *-headers ]] || unpack_image "$flavour" || return
	foreign=("${APT[@]}") APT=("${native[@]}")
	unpack_headers "$flavour" "$2" "${foreign[@]}" && rm -rf apt && write_make "${CROSS[@]}"
}

# Its headers ask for Debian 11's compiler by name.
unpack_old() {
	use_suite bullseye "$PWD/apt" && unpack_kernel amd64 "$1" || return
	rm -rf apt
	write_make CC=gcc-12
}

# Its build tools need Debian 13's libraries, so they run in a root of that release.
unpack_new() {
	"$TOP/scripts/deps.sh" chroot || return
	use_suite trixie-backports "$PWD/apt" && unpack_kernel amd64 "$1" || return
	as_root debootstrap --variant=minbase --include=gcc,make,libelf1t64,libdw1t64,pahole \
		trixie trixie "$(awk '{ print $2; exit }' apt/sources.list)" >&2 || return
	rm -rf apt
	cp "$TOP/scripts/chroot-make.sh" make
}

# Prints where the kernel that was built in the folder $1 has its image.
image_of() {
	grep -qsx CONFIG_ARM64=y "$1/.config" && echo arch/arm64/boot/Image || echo arch/x86/boot/bzImage
}

# Takes the image and the modules of the kernel that was built in the folder $1.
adopt() {
	local release arguments=()

	unset MAKEFLAGS MAKELEVEL
	release=$(cat "$1/include/config/kernel.release")
	! is_arm64 "$(image_of "$1")" || arguments=("${CROSS[@]}")
	! grep -qx CONFIG_CC_IS_CLANG=y "$1/.config" ||
		arguments+=("$(grep -qx CONFIG_LD_IS_LLD=y "$1/.config" && echo LLVM=1 || echo CC=clang)")
	[ ${#arguments[@]} = 0 ] || write_make "${arguments[@]}"
	PATH=$PATH:/sbin "$([ -x make ] && echo ./make || echo make)" -s -C "$1" \
		INSTALL_MOD_PATH="$PWD/root" INSTALL_MOD_STRIP=1 modules_install >&2 || return
	ln -s "$1/$(image_of "$1")" vmlinuz
	[ -e build ] || ln -s "$1" build
	ln -sfn ../../../../build "root/lib/modules/$release/build"
	echo "$release" >release
}

# Dies unless the folder $1 holds a built kernel that can be a guest.
check_own() {
	local file option missing=() console=SERIAL_8250_CONSOLE

	! is_arm64 "$(image_of "$1")" || console=SERIAL_AMBA_PL011_CONSOLE
	for file in .config Module.symvers "$(image_of "$1")"; do
		[ -f "$1/$file" ] || die "$1 has no $file; name the folder in which a kernel was built, with modules"
	done
	for option in BLK_DEV_INITRD DEVTMPFS TMPFS $console VIRTIO_PCI VIRTIO_CONSOLE \
		NET_9P_VIRTIO 9P_FS OVERLAY_FS SCSI_VIRTIO BLK_DEV_SD BLK_DEV_NVME VIRTIO_BLK; do
		grep -q "^CONFIG_$option=" "$1/.config" || missing+=("CONFIG_$option")
	done
	[ ${#missing[@]} = 0 ] || die "a guest needs options that $1 lacks: ${missing[*]}"
}

build_debug() {
	local config=$1

	unset MAKEFLAGS MAKELEVEL
	"$TOP/scripts/deps.sh" build guest kernel || return
	mkdir build
	(cd build && unpack_source '*' && make -s tinyconfig &&
		scripts/kconfig/merge_config.sh -m .config "$config" &&
		make -s olddefconfig) >/dev/null || return
	! grep ^CONFIG_ "$config" | grep -vxFf build/.config >&2 ||
		die "the kernel's configuration dropped those options"
	make -s -C build -j"$(nproc)" >&2 || die "the debug kernel does not build"
	adopt build
}

dest=$CACHE/kernel-${1:-}
case ${1:-} in
7) unpack=(unpack_new "$dest") ;;
6.12-rt) unpack=(unpack_kernel 6.12-rt-amd64 "$dest") ;;
5.10) unpack=(unpack_old "$dest") ;;
6.1) unpack=(unpack_kernel amd64 "$dest") ;;
6.12) unpack=(unpack_kernel 6.12-amd64 "$dest") ;;
6.1-arm64) unpack=(unpack_arm64 arm64 "$dest") ;;
6.12-arm64 | 6.12-arm64-16k | 6.12-arm64-headers) unpack=(unpack_arm64 "$1" "$dest") ;;
debug)
	unpack=(build_debug "$TOP/scripts/guest/debug.config")
	# Another configuration is another kernel.
	dest+=-$(sha256sum <"${unpack[1]}" | cut -c-8)
	;;
*/*)
	check_own "$1"
	unpack=(adopt "$(realpath "$1")")
	# A kernel that is built again is another kernel.
	dest=$CACHE/kernel-own-$({ echo "${unpack[1]}" && stat -c %Y "$1"/{"$(image_of "$1")",modules.order}; } |
		sha256sum | cut -c-8)
	! is_arm64 "$(image_of "$1")" || dest+=-arm64
	;;
own-*)
	[ -d "$dest" ] || die "no kernel '$1' is in the cache; name its folder instead"
	unpack=(false)
	;;
source) unpack=(unpack_source scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
	tools/testing/selftests/{lib.mk,'kselftest*'}) ;;
*) die "no kernel '${1:-}'; there are 5.10, 6.1, 6.12, 6.12-rt, 7, debug, 6.1-arm64, 6.12-arm64," \
	"6.12-arm64-16k and source, or name a folder" ;;
esac

cached "${dest##*/}" "${unpack[@]}" ||
	die "cannot prepare kernel $1; it needs Debian 12's main and security archives"
echo "$dest"
