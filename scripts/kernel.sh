#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: kernel.sh SERIES | source
#
# Unpacks one of Debian's kernels (6.1 or 6.12) into the cache, unless it is
# there, and prints its folder, which holds:
#   vmlinuz   the image
#   release   what uname -r says in it
#   build     the headers, for KDIR
#   root/     the packages' files, modules included
# With "source" it unpacks checkpatch and the kselftest harness instead.
#
# Nothing is installed: that would build an initramfs and touch the boot loader.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# Prints the dependencies of package $1 that match the pattern $2.
depends() {
	apt-cache depends "$1" 2>/dev/null |
		awk -v re="$2" '$1 ~ /Depends:$/ && $2 ~ re { print $2 }' | grep .
}

download() {
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@" >&2
}

unpack_kernel() {
	local flavour=$1 dest=$2 image headers support release deb

	image=$(depends "linux-image-$flavour" '^linux-image-') || return
	headers=$(depends "linux-headers-$flavour" '^linux-headers-') || return
	support=$(depends "$headers" '^linux-(headers|kbuild)-') || return
	# shellcheck disable=SC2086 # a list of names
	download "$image" "$headers" $support || return
	release=${image#linux-image-}

	mkdir -p root/usr/lib
	ln -s usr/lib root/lib
	for deb in ./*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C root || return
		rm "$deb"
	done
	PATH=$PATH:/sbin depmod -b root "$release" || return
	sed -i "s|/usr/src/|$dest/root/usr/src/|g" "root/usr/src/$headers/Makefile" || return
	ln -s "root/boot/vmlinuz-$release" vmlinuz
	ln -s "root/usr/src/$headers" build
	echo "$release" >release
}

unpack_source() {
	local name=linux-source-6.12

	download $name || return
	dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/$name.tar.xz | xz -dT0 |
		tar -x --strip-components=1 --wildcards \
			$name/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch} \
			$name/tools/testing/selftests/{lib.mk,'kselftest*'} || return
	rm ./*.deb
}

dest=$CACHE/kernel-${1:-}
case ${1:-} in
6.1) unpack=(unpack_kernel amd64 "$dest") ;;
6.12) unpack=(unpack_kernel 6.12-amd64 "$dest") ;;
source) unpack=(unpack_source) ;;
*) die "no kernel '${1:-}'; there are 6.1, 6.12 and source" ;;
esac

mkdir -p "$CACHE"
exec 9>"$dest.lock"
flock 9
if [ ! -d "$dest" ]; then
	command -v apt-get >/dev/null ||
		die "the guest kernels are Debian 12's packages; run this in a Debian 12 container"
	say "unpacking kernel $1 into $dest"
	attempt() {
		rm -rf "$dest.part"
		mkdir "$dest.part"
		(cd "$dest.part" && "${unpack[@]}")
	}
	# Point releases leave the mirrors, so old package lists name files that are gone.
	attempt || { as_root apt-get -qq update >&2 && attempt; } ||
		die "cannot fetch kernel $1; it needs Debian 12's main and security archives"
	mv "$dest.part" "$dest"
fi
echo "$dest"
