#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: luajit.sh luajit | luajit2 | nginx | lua5.1
#
# Unpacks one of the programs that the Lua tests look into, with the packages
# that it needs, into the cache, unless it is there, and prints its folder. That
# is the root of the packages' files.
#
# Nothing is installed: luajit and luajit2 conflict, and nginx would start a server.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

case ${1:-} in
luajit) packages=(luajit libluajit-5.1-2 libluajit-5.1-common) ;;
luajit2) packages=(luajit2 libluajit2-5.1-2 libluajit2-5.1-common) ;;
nginx) packages=(nginx libnginx-mod-http-{lua,ndk} lua-resty-{core,lrucache}
	libluajit2-5.1-{2,common} libpcre3 libpcre2-8-0 libssl3 libcrypt1 zlib1g) ;;
lua5.1) packages=(lua5.1 libreadline8) ;;
*) die "no program '${1:-}'; there are luajit, luajit2, nginx and lua5.1" ;;
esac
dest=$CACHE/lua-$1

unpack() (
	rm -rf "$dest.part"
	mkdir -p "$dest.part/usr/lib" && cd "$dest.part" || exit
	ln -s usr/lib lib
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${packages[@]}" >&2 || exit
	for deb in ./*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink || exit
		rm "$deb"
	done
)

mkdir -p "$CACHE"
exec 9>"$dest.lock"
flock 9
if [ ! -d "$dest" ]; then
	command -v apt-get >/dev/null ||
		die "the Lua tests use Debian 12's packages; run this in a Debian 12 container"
	say "unpacking $1 into $dest"
	# Point releases leave the mirrors, so old package lists name files that are gone.
	unpack || { as_root apt-get -qq update >&2 && unpack; } ||
		die "cannot fetch $1; it needs Debian 12's main and security archives"
	mv "$dest.part" "$dest"
fi
echo "$dest"
