#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# kernel.sh copies this beside a kernel that has a root of its own to build in. It
# runs make there, as the caller, with that kernel's folder and the current one in
# their usual places. The mounts are private, and go when it ends.
set -euo pipefail

kernel=$(dirname "$(realpath "$0")")
sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)
# shellcheck disable=SC2016 # the inner shell's variables
exec "${sudo[@]}" unshare --mount sh -ec '
	kernel=$1 here=$2 user=$3 root=$1/trixie
	shift 3
	for folder in "$kernel" "$here" /proc /dev; do
		mkdir -p "$root$folder"
		mount --rbind "$folder" "$root$folder"
	done
	exec chroot --userspec="$user" "$root" env -u MAKEFLAGS -C "$here" make -s "$@"
' sh "$kernel" "$PWD" "$(id -u):$(id -g)" "$@"
