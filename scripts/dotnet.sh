#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: dotnet.sh [VERSION...]
#
# Puts these versions of .NET's SDK from conda-forge into the cache, which needs
# micromamba, and prints every one that is there. A VERSION is such as 10. The
# selftests of JIT code have a long case for each folder that this prints.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

for version; do
	[[ $version =~ ^[0-9]+$ ]] || die "'$version' is no version such as 10"
	command -v micromamba >/dev/null || die ".NET needs micromamba"
	cached "dotnet-$version" micromamba create -q -y -p ./root -c conda-forge "dotnet-sdk=$version" >&2 ||
		die "cannot fetch .NET $version from conda-forge"
done
compgen -G "$CACHE/dotnet-*[0-9]/root/lib/dotnet" || :
