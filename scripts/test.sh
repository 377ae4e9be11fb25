#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: [ONLY="FILE..."] [CASE="TEXT..."] test.sh [unit|cli|SERIES|FOLDER|soak|endurance]... | check
#
# Runs the host's suites, and the selftests in a guest of each kernel series; by
# default unit, cli, 6.1 and 6.12, which then share most of the selftests out between
# them, and leave out the cases marked @tap.long. soak is the longest tests, on the debug kernel.
# endurance is an hour of 'watch' under load, on 6.12.
# A FOLDER, with a slash in its name, is one in which a kernel of your own was built.
# With ARCH=arm64 each SERIES is that for arm64, and the default is 6.12 alone.
# ONLY=block keeps the files test_block*, and CASE keeps the Python cases with a TEXT
# in their name. A skip counts as a failure.
#
# check is cli and unit without the sanitizers, and installs and fetches nothing.
# It leaves out the cases that declare, with tap.needs() or TEST_NEEDS(), that they
# need more than Python and the packages that build the tool.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"

# Without arguments, these run only in the other guest. Each guest then takes about as long.
declare -A left_out=()
IOTRACE_SHORT=
if [[ $# = 0 && ${ARCH:-} = arm64 ]]; then
	set -- 6.12
	[ -n "${ONLY:-}" ] || IOTRACE_SHORT=1
elif [ $# = 0 ]; then
	set -- 6.1 6.12 cli unit
	if [ -z "${ONLY:-}" ]; then
		IOTRACE_SHORT=1
		left_out=(
			[6.1]="containers diff lua_kernel output probe_calls probe_deploy probe_safety
				probe_functions probe_servers probe_spans probe_usdt readers stacks_deferred
				tracer versions waits waits_disks waits_hung waits_servers writeback
				python_stacks zz_lockdown zzz_signature"
			[6.12]="devices doctor file_ops files filters handed_down loading lua_tracing
				probe_teardown recordings stack_copy stacks stacks_jit stacks_kernel statistics
				stuck tallies unseen view waits_files waits_limits watch"
		)
	fi
fi
export IOTRACE_SHORT
logs=build/tests/logs
cpus=$(nproc)
export ONLY=${ONLY:-} CASE=${CASE:-} PYTHONPATH=$TOP/tests/lib PYTHONPYCACHEPREFIX=$TOP/build/pycache
unset MAKEFLAGS MAKELEVEL IOTRACE_CHECK

build() {
	make -s "$@" >&2
}

series_of() {
	case $1 in
	soak) echo debug ;;
	endurance) echo 6.12 ;;
	*) echo "$1" ;;
	esac
}

suite_of() {
	[[ $1 = soak || $1 = endurance ]] && echo "tests/$1" || echo tests/selftests
}

arch_of() {
	! is_arm64 "$1" || echo arm64
}

# Prints the tests in the folder $1, with the suffix $2, that ONLY keeps.
chosen() {
	local names name

	read -ra names <<<"${ONLY:-*}"
	for name in "${names[@]}"; do
		compgen -G "$1/test_$name*.$2" || :
	done | sort -u
}

# Prints the unit tests' programs, as built in the folder $1.
unit_programs() {
	chosen tests/unit c | sed "s|^tests/unit\(.*\)\.c|$1\1|"
}

# A guest has no network.
fetch() {
	local program part

	for part in "${programs[0]:+host}" "${guests[@]}"; do
		for program in ${part:+luajit luajit2 nginx}; do
			ARCH=$(arch_of "$part") scripts/luajit.sh "$program" || return
		done
		scripts/system-tools.sh "$(arch_of "$part")" || return
	done
	for part in "${guests[@]}"; do
		ARCH=$(arch_of "$part") scripts/prometheus.sh &&
			scripts/kernel.sh "$(series_of "$part")" || return
	done
} >/dev/null

run_guest() {
	local slowness=1 boot=()

	[ "$(series_of "$1")" != debug ] || slowness=4
	! is_arm64 "$1" || slowness=3
	[ "$1" != endurance ] || slowness=2
	# A kprobe is a jump where it can be, as in the soak. Here each is a breakpoint, which is an NMI.
	[ "$1" != debug ] || boot=(-a sysctl.debug.kprobes-optimization=0)
	{
		flock --shared $logs scripts/guest.sh -k "$(series_of "$1")" \
			-t $((3600 * slowness)) "${boot[@]}" \
			env ONLY="$ONLY" EXCEPT="$(xargs <<<"${left_out[$1]:-}")" CASE="$CASE" \
			FILE_SECONDS=$((900 * slowness)) IOTRACE_SHORT="$IOTRACE_SHORT" \
			JUDGE="${JUDGE:-}" MESSAGES="${MESSAGES:-2000}" \
			SOAK_SECONDS="${SOAK_SECONDS:-}" \
			scripts/guest/run-suite "$(suite_of "$1")" 2>&1 ||
			echo "not ok 0 $1 # exit=$?"
	} | tee "$logs/$1" | sed -u "s/^/[$1] /"
}

# Runs one of the host's tests in its folder, and logs it as kselftest would.
run_program() {
	local name=${1##*/} log result=ok alone=()

	log=$logs/$name
	# It starts two guests of its own, so the others must have ended.
	[ "$name" != test_guest_runner.py ] || alone=(flock "$logs")
	"${alone[@]}" env -C "${1%/*}" timeout --foreground 900 "./$name" >"$log" 2>&1 ||
		result='not ok'
	sed -i 's/^/# /' "$log"
	echo "$result 0 $1" >>"$log"
	[[ -v IOTRACE_CHECK && $result == ok ]] || sed "s/^/[$name] /" "$log"
}

# usage: start MOST COMMAND...
# Runs COMMAND in the background, once fewer than MOST others are running.
start() {
	while [ "$(jobs -r | wc -l)" -ge "$1" ]; do
		wait -n || :
	done
	"${@:2}" &
}

guests=() programs=() tools=()
for part; do
	case $part in
	check)
		[ $# = 1 ] || die "check runs by itself"
		# No cache can be made there, so a test that fetches without saying so fails.
		export IOTRACE_CHECK=1 IOTRACE_CACHE=/dev/null/cache
		mapfile -t programs < <(chosen tests/cli py && unit_programs build/tests/plain)
		;;
	cli) mapfile -t -O ${#programs[@]} programs < <(chosen tests/cli py) ;;
	unit) mapfile -t -O ${#programs[@]} programs < <(unit_programs build/tests/unit) ;;
	*/*)
		part=$(scripts/kernel.sh "$part")
		guests+=("${part##*/kernel-}")
		;;
	*) guests+=("$(series_for_arch "$part")") ;;
	esac
done
unset ARCH
# A guest for arm64 has a tool of its own.
for part in "${programs[0]:+host}" "${guests[@]}"; do
	[ -z "$part" ] || is_arm64 "$part" || tools=(iotracectl)
done

if [ -v IOTRACE_CHECK ]; then
	build -j"$cpus" iotracectl "${programs[@]}"
else
	scripts/deps.sh build guest test cross
	! is_arm64 "${guests[*]}" || scripts/deps.sh arm64
	! is_arm64 "${guests[*]}" || tools+=(build/arm64/iotracectl)
	fetch &
	build -j"$cpus" "${tools[@]}" "${programs[@]}"
	wait $!
	SYSTEM_TOOLS=$(scripts/system-tools.sh)
	export SYSTEM_TOOLS PATH=$SYSTEM_TOOLS/bin:$PATH
fi
for part in "${guests[@]}"; do
	build {guest,stranger}-module-"$(series_of "$part")"
	build -j"$cpus" -C "$(suite_of "$part")" ARCH="$(arch_of "$part")"
done

# Each keeps one processor busy. The guests take longest, so they go first, two at a time.
rm -rf $logs
mkdir -p $logs
for part in "${guests[@]}"; do
	start $((cpus < 2 ? cpus : 2)) run_guest "$part"
done
for program in "${programs[@]}"; do
	start "$cpus" run_program "$program"
done
wait

# A program's cases are nested under "# ". A program that fails with none failing counts once.
awk -v check="${IOTRACE_CHECK:-}" '
	function fail() { failed++; print FILENAME ": " $0 }
	check && sub(/^# ok [0-9].*# SKIP needs /, "") { left++; needed[$0]++; next }
	/^# not ok [0-9]/ || /^# ok [0-9].*# SKIP/ { fail(); explained = 1; next }
	/^# ok [0-9]/ { passed++ }
	(/^not ok [0-9]/ || /^ok [0-9].*# SKIP/) && !explained { fail() }
	/^(not )?ok [0-9]/ { explained = 0 }
	END {
		for (what in needed)
			list = list (list ? ", " : "") what " (" needed[what] ")"
		if (check)
			print "Left to '\''make test'\'': the selftests, the sanitizers, and " left + 0 \
				" cases" (left ? " that need " list : "")
		printf "%d passed, %d failed\n", passed, failed
		exit failed || !passed
	}
' $logs/*
