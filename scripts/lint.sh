#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: lint.sh [format|layers|checkpatch|module|compile|arm64|tidy|shell|python]...
#
# Runs the checks that are named, or all. Style is checked everywhere, and types
# in the module and the tool. FILES="A B" narrows the checks that go by file.
# TIDY_NODES is how far clang's analyzer follows each function's paths. Its own
# default, which 'make test-matrix' uses, takes four times as long.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"
unset MAKEFLAGS MAKELEVEL

# Prints the files whose names match the pattern $1.
files() {
	# shellcheck disable=SC2086 # a list of names
	find ${FILES:-.ci include kmod scripts tests tools} -type f | grep -E "$1" | sort || :
}

in_parallel() {
	xargs -r -P "$(nproc)" -n 8 "$@"
}

lint_format() {
	files '\.(c|h|cc)$' | in_parallel clang-format --dry-run -Werror
}

lint_layers() {
	scripts/layers.py
}

lint_checkpatch() {
	local source

	source=$(scripts/kernel.sh source)
	files '\.[ch]$' | in_parallel "$source/scripts/checkpatch.pl" --file
}

lint_module() {
	make -s guest-module-6.1 guest-module-6.12 SPARSE='C=2 CF=-Wsparse-error' &&
		make -s guest-module-5.10
}

lint_compile() {
	make -s -j"$(nproc)" lint-tools
}

lint_arm64() {
	make -s -j"$(nproc)" lint-arm64 && make -s guest-module-6.12-arm64-headers
}

lint_tidy() {
	local flags

	flags=$(make -s print-TOOL_FLAGS | sed 's/"/\\"/g')
	flags+=" -Xclang -analyzer-config -Xclang max-nodes=${TIDY_NODES:-40000}"
	files '^tools/.*\.c$' | in_parallel sh -c "clang-tidy --quiet \"\$@\" -- $flags 2>&1" sh |
		sed '/^[0-9]* warnings\? generated/d'
}

lint_shell() {
	files . | xargs -r grep -lE '^#!/bin/(ba|busybox )?sh|^# shellcheck shell=' |
		xargs -r shellcheck -x
}

lint_python() {
	files '\.py$' | xargs -r flake8 --max-line-length 100
}

[ $# -gt 0 ] || set -- format layers checkpatch module compile arm64 tidy shell python
scripts/deps.sh build guest lint
[[ " $* " != *" arm64 "* ]] || scripts/deps.sh cross
for check; do
	declare -F "lint_$check" >/dev/null || die "no check '$check'; the top of $0 lists them"
done
# Together, since several wait for a download or keep only one processor busy.
declare -A running
for check; do
	("lint_$check" 2>&1 | sed -u "s/^/[$check] /") &
	running[$check]=$!
done
failed=()
for check; do
	wait "${running[$check]}" || failed+=("$check")
done
[ ${#failed[@]} -eq 0 ] || die "failed: ${failed[*]}"
say "passed: $*"
