#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: sysroot.sh
#
# Unpacks the arm64 libraries that the tool and the selftests link with into the cache, unless
# they are there, and prints the root of their files. The C library comes with the cross compiler.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

packages=(libdw-dev libelf-dev libiberty-dev libmnl-dev libncurses-dev libnl-genl-3-dev
	libutf8proc-dev libxxhash-dev libzstd-dev systemtap-sdt-dev zlib1g-dev)

unpack() {
	local needed

	use_arm64 "$PWD/apt" || return
	needed=$(needed_by "${packages[@]}" | grep -E '^(lib|zlib|systemtap)' |
		grep -vE '^lib(c6|c-|gcc|python)') || return
	# shellcheck disable=SC2086 # a list of names
	unpack_packages $needed && rm -rf apt || return
	# The linker would follow these out of the root.
	find root -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do
		ln -sfnr "root$target" "$link"
	done
}

name=sysroot-arm64-$(sha256sum <<<"${packages[*]}" | cut -c-8)
cached "$name" unpack || die "cannot fetch ${packages[*]}; they need Debian 12's main archive"
echo "$CACHE/$name/root"
