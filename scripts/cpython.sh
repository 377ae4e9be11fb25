#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: cpython.sh [VERSION...]
#
# Puts these versions of CPython from conda-forge into the cache, which needs
# micromamba, and prints every interpreter that is there. A VERSION is such as
# 3.13, 3.13.0, or 3.14t for a free-threaded build. The selftests of
# --python-stack have a long case for each interpreter that this prints.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

for version; do
	[[ $version =~ ^3\.[0-9.]+t?$ ]] || die "'$version' is no version such as 3.13 or 3.14t"
	command -v micromamba >/dev/null || die "other versions of CPython need micromamba"
	package=python=$version
	[[ $version != *t ]] || package=python-freethreading=${version%t}
	cached "cpython-$version" micromamba create -q -y -p ./root -c conda-forge "$package" >&2 ||
		die "cannot fetch $package from conda-forge"
done
compgen -G "$CACHE/cpython-*[0-9t]/root/bin/python3" || :
