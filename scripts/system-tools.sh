#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: system-tools.sh
#
# Unpacks PostgreSQL, LVM and the other packages listed below into the cache, with
# their libraries, unless they are there, and prints their folder, which holds:
#   root/   the packages' files; a guest sees them under this machine's own
#   bin/    the few programs that tests also run outside a guest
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

# Prints the libraries that the packages need, whether or not this machine has them. libc must
# match this machine's loader, and only scripts and PostgreSQL's JIT use the others left out.
libraries() {
	apt-get "${APT[@]}" -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache= \
		--simulate --no-install-recommends install "${packages[@]}" |
		awk '$1 == "Inst" && $2 ~ /^lib/ && $2 !~ /^libc(6$|-)|perl|python|llvm|z3/ { print $2 }'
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

# Another list is another folder.
name=system-tools-$(sha256sum <<<"${packages[*]} ${programs[*]}" | cut -c-8)
cached "$name" unpack ||
	die "cannot fetch ${packages[*]}; they need Debian 12's main and security archives"
echo "$CACHE/$name"
