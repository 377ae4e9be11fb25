#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: herd.sh LITMUS...
#
# Runs herd7 on each file, under the memory model of Linux 6.12. Debian 12 has no herd7, so
# that of Debian 14 is unpacked into the cache, with its C library. Nothing is installed.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

unpack() {
	unpack_source 'tools/memory-model/*' && use_suite forky "$PWD/apt" &&
		unpack_packages herdtools7 libc6 libgmp10 && rm -rf apt
}

cached herd unpack || die "cannot fetch herd7 and the kernel's memory model from Debian's archive"
mapfile -t files < <(realpath -e "$@")
cd "$CACHE/herd/tools/memory-model"
root=$CACHE/herd/root
lib=$(echo "$root"/usr/lib/*-linux-gnu)
exec "$lib"/ld-linux-*.so.? --library-path "$lib" "$root/usr/bin/herd7" \
	-set-libdir "$root/usr/share/herdtools7/herd" -variant lkmmv1 -conf linux-kernel.cfg "${files[@]}"
