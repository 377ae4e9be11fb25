#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: rpm.sh
#
# Builds iotrace-dkms and iotrace-tools into build/rpm, and prints their paths. The
# tool is the static one, so the packages serve any release. Nothing of iotrace is installed.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"
unset MAKEFLAGS MAKELEVEL

scripts/deps.sh rpm
out=$TOP/build/rpm
rm -rf "$out"
make -s static install DESTDIR="$out/stage" PREFIX=/usr >&2
strip -o "$out/stage/usr/bin/iotracectl" build/static/iotracectl
rpmbuild -bb --quiet -D "_topdir $out/work" -D "_rpmdir $out" -D "stage $out/stage" \
	-D "_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm" \
	-D "iotrace_version $(make -s print-VERSION)" scripts/iotrace.spec >&2
rm -rf "$out/stage" "$out/work"
printf '%s\n' "$out"/*.rpm
