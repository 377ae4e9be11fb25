#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: [FUZZ_SECONDS=300] fuzz.sh [recording|notes|usdt|exits|options|lua|jit]...
#
# Runs libFuzzer, with the address and undefined-behaviour sanitizers, on each
# parser. Inputs and findings stay in build/fuzz; to try one again, give it to
# build/fuzz/bin/NAME.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"
unset MAKEFLAGS MAKELEVEL

[ $# -gt 0 ] || set -- recording notes usdt exits options lua jit
scripts/deps.sh build test fuzz
make -s -j"$(nproc)" iotracectl "${@/#/build/fuzz/bin/}"
PYTHONPATH=tests/lib PYTHONPYCACHEPREFIX=build/pycache tests/fuzz/seeds.py build/fuzz/inputs

export LUA_CORE=$TOP/build/fuzz/inputs/lua.core
failed=()
for name; do
	log=build/fuzz/$name.log
	# libFuzzer lengthens inputs as it runs more of them, and runs too few of these to get far.
	lengths=()
	[ "$name" != lua ] || lengths=(-len_control=0)
	"build/fuzz/bin/$name" -max_total_time="${FUZZ_SECONDS:-300}" -timeout=30 -close_fd_mask=3 \
		"${lengths[@]}" -artifact_prefix="build/fuzz/$name-" "build/fuzz/inputs/$name" \
		>"$log" 2>&1 ||
		{ failed+=("$name") && tail -n 60 "$log" >&2; }
	say "$name: $(grep '^#[0-9]' "$log" | tail -n 1)"
done
[ ${#failed[@]} -eq 0 ] || die "found faults in: ${failed[*]}"
