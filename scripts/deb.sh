#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: deb.sh
#
# Builds iotrace-dkms and iotrace-tools into build/deb, checks them with lintian,
# and prints their paths. Nothing of iotrace is installed.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"
umask 022
unset MAKEFLAGS MAKELEVEL

scripts/deps.sh build deb
version=$(make -s print-VERSION)
packaged=$(dpkg-parsechangelog -S Version)
[ "$packaged" = "$version" ] ||
	die "debian/changelog is at $packaged and dkms.conf at $version; add an entry for $version"

# dpkg-buildpackage cleans its folder and writes to the one above, so it gets a copy.
out=$TOP/build/deb
rm -rf "$out"
mkdir -p "$out/source"
read -ra module_files < <(make -s print-KMOD_FILES)
tar -c --hard-dereference Makefile debian docs include scripts tools "${module_files[@]}" |
	tar -x --no-same-owner -C "$out/source"
# Ubuntu's lintian knows only Ubuntu's releases.
series=$(sed -n 's/^UBUNTU_CODENAME=//p' /etc/os-release)
[ -z "$series" ] || sed -i "1s/) unstable;/) $series;/" "$out/source/debian/changelog"

say "building; the log is $out/log"
if ! (cd "$out/source" && dpkg-buildpackage --build=binary --no-sign) >"$out/log" 2>&1; then
	tail -n 20 "$out/log" >&2
	die "the packages do not build; see $out/log"
fi
rm -rf "$out/source"
lintian --allow-root --display-info --fail-on error,warning "$out"/*.changes >&2 ||
	die "lintian faults the packages; 'lintian-explain-tags TAG' says how to mend each"
printf '%s\n' "$out"/*.deb
