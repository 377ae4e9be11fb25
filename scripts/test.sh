#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: [ONLY="FILE..."] [CASE=TEXT] test.sh [unit|cli|SERIES|soak]...
#
# Runs the host's suites, and the selftests in a guest of each kernel series; by
# default unit, cli, 6.1 and 6.12. soak is the long tests, on the debug kernel.
# ONLY=block keeps the files test_block*, and CASE keeps the Python cases with TEXT
# in their name. A skip counts as a failure.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"

[ $# -gt 0 ] || set -- 6.1 6.12 cli unit
logs=build/tests/logs
export ONLY=${ONLY:-} CASE=${CASE:-}
unset MAKEFLAGS MAKELEVEL

build() {
	make -s "$@" >&2
}

series_of() {
	[ "$1" = soak ] && echo debug || echo "$1"
}

suite_of() {
	[ "$1" = soak ] && echo tests/soak || echo tests/selftests
}

run_part() {
	local status=0 slowness=1 boot=()

	[ "$(series_of "$1")" != debug ] || slowness=4
	# A kprobe is a jump where it can be, as in the soak. Here each is a breakpoint, which is an NMI.
	[ "$1" != debug ] || boot=(-a sysctl.debug.kprobes-optimization=0)
	if [[ $1 == unit || $1 == cli ]]; then
		make -s -C "tests/$1" run_tests
	else
		scripts/guest.sh -k "$(series_of "$1")" -t $((3600 * slowness)) "${boot[@]}" \
			env ONLY="$ONLY" CASE="$CASE" FILE_SECONDS=$((900 * slowness)) \
			MESSAGES="${MESSAGES:-2000}" SOAK_SECONDS="${SOAK_SECONDS:-}" \
			scripts/guest/run-suite "$(suite_of "$1")"
	fi 2>&1 || status=$?
	[ $status = 0 ] || echo "not ok 0 $1 # exit=$status"
}

scripts/deps.sh build guest test
build tools
for part; do
	case $part in
	unit | cli) build -j"$(nproc)" -C "tests/$part" ;;
	*)
		# A guest has no network.
		for program in luajit luajit2 nginx; do
			scripts/luajit.sh $program >/dev/null
		done
		scripts/prometheus.sh >/dev/null
		build {guest,stranger}-module-"$(series_of "$part")"
		build -j"$(nproc)" -C "$(suite_of "$part")"
		;;
	esac
done

# Each part keeps one processor busy.
rm -rf $logs
mkdir -p $logs
for part; do
	run_part "$part" | tee "$logs/$part" | sed -u "s/^/[$part] /" &
	while [ "$(jobs -r | wc -l)" -ge "$(nproc)" ]; do
		wait -n
	done
done
wait

# A program's cases are nested under "# ". A program that fails with none failing counts once.
awk '
	function fail() { failed++; print FILENAME ": " $0 }
	/^# not ok [0-9]/ || /^# ok [0-9].*# SKIP/ { fail(); explained = 1; next }
	/^# ok [0-9]/ { passed++ }
	(/^not ok [0-9]/ || /^ok [0-9].*# SKIP/) && !explained { fail() }
	/^(not )?ok [0-9]/ { explained = 0 }
	END { printf "%d passed, %d failed\n", passed, failed; exit failed || !passed }
' $logs/*
