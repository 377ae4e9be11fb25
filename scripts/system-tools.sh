#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: system-tools.sh [arm64]
#
# Unpacks PostgreSQL, LVM and the other packages listed below into the cache, with
# their libraries, unless they are there, and prints their folder, which holds:
#   root/   the packages' files; a guest sees them under this machine's own
#   bin/    the few programs that tests also run outside a guest
#
# For arm64, root/ is a whole user space, and a guest sees it over this machine's own.
#
# Nothing is installed: these packages start services, add udev rules or rebuild
# the initramfs.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

packages=(btrfs-progs busybox-static conmon cryptsetup-bin dkms dmsetup f2fs-tools fio
	golang-github-containers-common lvm2 mariadb-client-core mariadb-server-core mdadm
	nvme-cli podman postgresql-15 postgresql-client-15 redis-server redis-tools runc xfsprogs)
programs=(usr/bin/fio usr/sbin/dkms usr/lib/postgresql/15/bin/initdb)
# What a guest for x86-64 finds on this machine.
user_space=(bash binutils coreutils dash diffutils e2fsprogs fdisk findutils grep gzip kmod
	libc-bin libmnl0 libstdc++6 make mawk mount perl-base procps python3 sed sg3-utils sqlite3 strace
	tar time tmux util-linux util-linux-extra xz-utils blktrace gdb-minimal
	libdw1 libjansson4 libncursesw6 ncurses-base libnl-genl-3-200 libutf8proc2 libxxhash0)

# Prints the libraries that the packages need, whether or not this machine has them. libc must
# match this machine's loader, and only scripts and PostgreSQL's JIT use the others left out.
libraries() {
	needed_by "${packages[@]}" | grep ^lib | grep -vE '^libc(6$|-)|perl|python|llvm|z3'
}

unpack() {
	local needed program

	needed=$(libraries) || return
	mkdir -p bin root/usr/{bin,sbin}
	ln -s usr/bin usr/sbin root/
	# shellcheck disable=SC2086 # a list of names
	unpack_packages "${packages[@]}" $needed || return
	for program in "${programs[@]}"; do
		cat >"bin/${program##*/}" <<-END
			#!/bin/sh
			root=\${0%/*}/../root
			lib=\$root/usr/lib/x86_64-linux-gnu
			LD_LIBRARY_PATH=\$lib:\$lib/ceph exec "\$root/$program" "\$@"
		END
	done
	chmod +x bin/*
}

unpack_arm64() {
	local needed

	use_arm64 "$PWD/apt" || return
	needed=$(needed_by "${packages[@]}" | grep -vE '^(lib)?(perl[0-9]|perl$|perl-mod|llvm|z3)|^locales') || return
	mkdir -p root/usr/{bin,sbin}
	ln -s usr/bin usr/sbin root/
	# shellcheck disable=SC2086 # a list of names
	unpack_packages $needed && rm -rf apt
}

how=unpack name=system-tools
if [ "${1:-}" = arm64 ]; then
	# DKMS would bring a compiler.
	read -ra packages <<<"${packages[*]/dkms/} ${user_space[*]}"
	how=unpack_arm64 name+=-arm64
fi
# Another list is another folder.
name+=-$(sha256sum <<<"${packages[*]} ${programs[*]}" | cut -c-8)
cached "$name" $how ||
	die "cannot fetch ${packages[*]}; they need Debian 12's main and security archives"
echo "$CACHE/$name"
