# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the scripts that run on the build machine.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${IOTRACE_CACHE:-${XDG_CACHE_HOME:-${HOME:-/var}/.cache}/iotrace}
export TOP CACHE

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "'$*' needs root, and there is no sudo; run 'make deps' as root"
	fi
}

# Points apt, in this shell only, at one of Debian's suites and the machine's own mirror. It
# keeps its state in the folder $2, and leaves the machine's alone.
use_suite() {
	local mirror

	# shellcheck disable=SC2016 # apt's own variables
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
		awk '$2 == "bookworm" { print $1; exit }')
	[ -n "$mirror" ] || return
	mkdir -p "$2/lists/partial"
	printf 'deb %s %s main\n' "$mirror" "${1%-backports}" >"$2/sources.list"
	[[ $1 != *-backports ]] || printf 'deb %s %s main\n' "$mirror" "$1" >>"$2/sources.list"
	APT=(-o "Dir::Etc::SourceList=$2/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$2/lists" -o "Dir::Cache=$2" -o "APT::Default-Release=$1"
		-o "APT::Sandbox::User=$(id -un)")
	apt-get "${APT[@]}" -qq update >&2
}
APT=(-o "APT::Sandbox::User=$(id -un)")

# Likewise points apt at the machine's own suites, but for arm64, and as if nothing were installed.
use_arm64() {
	mkdir -p "$1/lists/partial"
	APT=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/dev/null
		-o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" -o Acquire::Languages=none
		-o "APT::Sandbox::User=$(id -un)")
	apt-get "${APT[@]}" -qq update >&2
}

# A kernel's series says which processor it is for. ARCH=arm64 says so for those that do not.
is_arm64() {
	[[ $1 == *arm64* ]]
}

series_for_arch() {
	if [[ ${ARCH:-} == arm64 && $1 != */* ]] && ! is_arm64 "$1"; then
		echo "$1-arm64"
	else
		echo "$1"
	fi
}

# Prints these packages and all that they need, whether or not this machine has them.
needed_by() {
	apt-get "${APT[@]}" -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache= \
		--simulate --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }'
}

# Unpacks packages into ./root, without installing them.
unpack_packages() {
	local deb

	apt-get "${APT[@]}" -qq download "$@" >&2 || return
	mkdir -p root/usr/lib
	ln -sfn usr/lib root/lib
	for deb in ./*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C root || return
		rm "$deb"
	done
}

# Unpacks the files of the kernel's source that match the patterns given.
unpack_source() {
	local name=linux-source-6.12

	apt-get "${APT[@]}" -qq download $name >&2 || return
	dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/$name.tar.xz | xz -dT0 |
		tar -x --strip-components=1 --wildcards "${@/#/$name/}" || return
	rm ./*.deb
}

# usage: cached NAME COMMAND...
# Runs COMMAND in a folder that becomes $CACHE/NAME if it succeeds, unless that is there.
cached() (
	dest=$CACHE/$1
	shift
	mkdir -p "$CACHE"
	exec 9>"$dest.lock"
	flock 9
	[ ! -d "$dest" ] || exit 0
	command -v apt-get >/dev/null ||
		die "${dest##*/} comes from Debian 12's packages; run this in a Debian 12 container"
	say "preparing $dest"
	attempt() {
		rm -rf "$dest.part"
		mkdir "$dest.part"
		(cd "$dest.part" && "$@")
	}
	# Point releases leave the mirrors, so old package lists name files that are gone.
	attempt "$@" || { as_root apt-get -qq update >&2 && attempt "$@"; } || exit
	mv "$dest.part" "$dest"
)

unpack_arm64_packages() {
	use_arm64 "$PWD/apt" && unpack_packages "$@" && rm -rf apt
}

# usage: cached_packages NAME PACKAGE...
# Prints the root of the packages' files. They are arm64's with ARCH=arm64, and in its guest.
cached_packages() {
	local name=$1 how=unpack_packages

	[[ ${ARCH:-} != arm64 && $(uname -m) != aarch64 ]] || name+=-arm64 how=unpack_arm64_packages
	cached "$name" $how "${@:2}" && echo "$CACHE/$name/root"
}
