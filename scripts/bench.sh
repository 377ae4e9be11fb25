#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: bench.sh [OPTION...] [ROW...]
#
# Runs iotrace and its peers on the same work, and prints what each costs.
# --help lists the options and the rows; docs/reference/performance.md has the method.
#
# The peers are Debian 13's, since Debian 12's biosnoop does not load on 6.12.
# They are unpacked into the cache with their libraries. Nothing is installed.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"
unset MAKEFLAGS MAKELEVEL

unpack_peers() {
	local packages

	use_suite trixie "$PWD/apt" || return
	APT+=(-o Dir::State::status=/dev/null)
	packages=$(apt-get "${APT[@]}" --simulate --no-install-recommends install \
		libbpf-tools bpftrace dash blktrace linux-perf uftrace) || return
	awk '$1 == "Inst" { print $2, substr($3, 2) }' <<<"$packages" >versions
	# shellcheck disable=SC2046 # a list of names
	unpack_packages $(cut -d' ' -f1 versions) || return
	ln -s usr/bin usr/lib64 root/
	mkdir -p root/{dev,proc,sys,run,tmp}
	rm -r apt
}

scripts/deps.sh build guest test
cached bench-peers unpack_peers || die "cannot fetch the peers; they need Debian's trixie archive"
BENCH_PEERS=$CACHE/bench-peers BENCH_LUAJIT=$(scripts/luajit.sh luajit2)
export BENCH_PEERS BENCH_LUAJIT PYTHONPYCACHEPREFIX=$TOP/build/pycache
make -s tools >&2
make -s -C tests/bench >&2
make -s -C tests/selftests "$TOP/build/tests/probes/cluster.tar" >&2
exec tests/bench/compare.py "$@"
