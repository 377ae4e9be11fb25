#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: luajit.sh luajit | luajit2 | nginx | lua5.1
#
# Unpacks one of the programs that the Lua tests look into, with the packages
# that it needs, into the cache, unless it is there, and prints its folder. That
# is the root of the packages' files. They are arm64's with ARCH=arm64, or in its guest.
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

cached_packages "lua-$1" "${packages[@]}" ||
	die "cannot fetch $1; it needs Debian 12's main and security archives"
