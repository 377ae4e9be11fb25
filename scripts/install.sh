#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: PREFIX=DIR DESTDIR=[DIR] VERSION=N KVER=RELEASE install.sh install|uninstall FILE...
#
# The work of 'make install' and 'make uninstall'. The FILEs are the module's source.
# Without DESTDIR, dkms builds and installs the module for KVER. It is never loaded.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

action=${1:-}
[[ $action =~ ^(un)?install$ && $# -gt 1 && -n ${VERSION:-} && -n ${KVER:-} ]] ||
	die "run 'make install' or 'make uninstall'"
[[ ${PREFIX:-} == /* ]] || die "PREFIX is '${PREFIX:-}'; give an absolute path, such as /usr/local"
shift
cd "$TOP"
umask 022
PATH=$PATH:/usr/sbin:/sbin
DESTDIR=${DESTDIR:-}
unset MAKEFLAGS MAKELEVEL

# dkms looks in /usr/src. Any prefix but the system's keeps the source to itself.
case ${PREFIX%/} in
'' | /usr | /usr/local) source_tree=/usr/src ;;
*) source_tree=$PREFIX/src ;;
esac
source=$DESTDIR$source_tree/iotrace-$VERSION
root=$DESTDIR$PREFIX
manual=$root/share/doc/iotrace

# Calls $1 with the mode, origin and place of each file but the module's source.
each_file() {
	local header page unit

	"$1" 755 iotracectl "$root/bin/iotracectl"
	"$1" 644 build/iotracectl.8 "$root/share/man/man8/iotracectl.8"
	"$1" 644 scripts/iotracectl.bash "$root/share/bash-completion/completions/iotracectl"
	for header in include/uapi/linux/*.h; do
		"$1" 644 "$header" "$root/include/linux/${header##*/}"
	done
	while read -r page; do
		"$1" 644 "$page" "$manual/${page#docs/}"
	done < <(find docs -type f)
	for unit in scripts/*.service; do
		"$1" 644 "$unit" "$root/lib/systemd/system/${unit##*/}"
	done
}

put() {
	install -D -m "$1" -- "$2" "$3" || die "cannot install $3; run as root, or set PREFIX"
}

remove() {
	rm -f -- "$3" || die "cannot remove $3; run as root"
}

remove_folder() {
	rm -rf -- "$1" || die "cannot remove $1; run as root"
}

# Prints this release's number, and that of each other whose source is here. The header tells
# them from another project of the same name.
releases() {
	local folder

	echo "$VERSION"
	for folder in "${source%"$VERSION"}"*; do
		[[ $folder == "$source" || ! -e $folder/include/uapi/linux/iotrace_record.h ]] ||
			echo "${folder#"${source%"$VERSION"}"}"
	done
}

# Also before an install: dkms would keep a module that it built from older source.
remove_modules() {
	local release

	for release in $(releases); do
		if [ -z "$DESTDIR" ] && dkms status "iotrace/$release" 2>/dev/null | grep . >/dev/null
		then
			dkms remove "iotrace/$release" --all ||
				die "dkms cannot remove iotrace/$release; run as root, and see 'dkms status'"
		fi
		remove_folder "${source%"$VERSION"}$release"
	done
}

# dkms has one iotrace, whatever the prefix.
refuse_to_replace_packages() {
	local package

	for package in iotrace-dkms iotrace-tools; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' $package 2>/dev/null)" != installed ] ||
			die "the package $package is installed, and this would damage it;" \
				"first run 'apt purge iotrace-dkms iotrace-tools'"
		[[ ! -d /var/lib/rpm && ! -d ${HOME:-}/.rpmdb ]] || ! rpm -q --quiet $package 2>/dev/null ||
			die "the package $package is installed, and this would damage it;" \
				"first run 'dnf remove iotrace-dkms iotrace-tools'"
	done
}

register_module() {
	command -v dkms >/dev/null ||
		die "the tool is installed, but the module needs dkms; install that, and run this again"
	dkms add "iotrace/$VERSION" --sourcetree "$source_tree" ||
		die "the tool is installed, but dkms did not take the module; run this as root"
	dkms install "iotrace/$VERSION" -k "$KVER" ||
		die "the tool is installed, but dkms did not build the module for $KVER;" \
			"install that kernel's headers, or name another with KVER=RELEASE"
	say "installed for $KVER; as root, try 'iotracectl start'"
	[ ! -d /sys/module/iotrace ] || say "the module from before is loaded until 'rmmod iotrace'"
}

[ -n "$DESTDIR" ] || refuse_to_replace_packages
if [ "$action" = uninstall ]; then
	remove_modules
	each_file remove
	remove_folder "$manual"
else
	remove_folder "$manual"
	each_file put
	remove_modules
	for file; do
		put 644 "$file" "$source/$file"
	done
	[ -n "$DESTDIR" ] || register_module
fi
