#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

usage() {
	cat <<-END
	usage: scripts/guest.sh [OPTION...] [--] [COMMAND [ARG...]]

	Runs COMMAND, or a shell, as root in a throwaway QEMU guest. The guest sees
	this machine's files and cannot change them. iotracectl is on its PATH, and
	iotrace.ko, built for its kernel, is in the top folder of the checkout. It
	has fio, LVM, PostgreSQL and the rest of scripts/system-tools.sh, and three
	empty disks: sda, nvme0n1 and vda.

	  -k, --kernel SERIES   5.10, 6.1, 6.12, 6.12-rt, 7 or debug (default 6.12), or the
	                        folder in which a kernel was built, with a slash in its name;
	                        for arm64, 6.1-arm64, 6.12-arm64 or 6.12-arm64-16k
	  -t, --timeout SECS    fail if COMMAND takes longer (default 600)
	  -c, --cpus N          default 2
	  -s, --share DIR       let the guest write to DIR
	  -a, --append TEXT     add to the kernel's command line
	      --systemd         have systemd, with no services, as the first process
	      --plugin PLUGIN   give QEMU that plugin, as its -plugin takes it
	  -i, --icount          emulate so that a nanosecond is an instruction, by default on one CPU

	With ARCH=arm64, a SERIES is that for arm64. Such a guest is always emulated,
	and has Debian's programs for arm64 in place of this machine's.

	The exit status is COMMAND's, or 125 if the guest crashed or hung, or its
	kernel logged a warning.
	END
}

series=6.12 limit=600 cpus='' plugin='' share='' append='' icount='' systemd=''
while [ $# -gt 0 ]; do
	case $1 in
	-k | --kernel) series=${2:?needs a series} ;;
	-t | --timeout) limit=${2:?needs seconds} ;;
	-c | --cpus) cpus=${2:?needs a number} ;;
	-s | --share) share=$(realpath -e "${2:?needs a folder}") ;;
	-a | --append) append+=" ${2:?needs text}" ;;
	--plugin) plugin=${2:?needs a file} ;;
	-i | --icount) icount=1; shift; continue ;;
	--systemd) systemd=1; shift; continue ;;
	-h | --help) usage; exit ;;
	--) shift; break ;;
	-*) die "unknown option '$1'; see --help" ;;
	*) break ;;
	esac
	shift 2
done
cpus=${cpus:-$((icount ? 1 : 2))}

"$TOP/scripts/deps.sh" build guest
series=$(series_for_arch "$series")
kernel=$("$TOP/scripts/kernel.sh" "$series")
[[ $series != */* ]] || series=${kernel##*/kernel-}
if is_arm64 "$series"; then
	"$TOP/scripts/deps.sh" cross arm64
	foreign=arm64 tools=tools-arm64 console=ttyAMA0 terminal=ttyS0
else
	foreign='' tools=tools console=ttyS0 terminal=ttyS1
fi
system_tools=$("$TOP/scripts/system-tools.sh" $foreign)/root
release=$(cat "$kernel/release")
# With all its checks, that kernel takes minutes to run the firmware's code for routing interrupts.
[ "$series" != debug ] || append="pci=noacpi $append"
# Guests that start together build in the same folders, so they take turns.
flock "$TOP" make -s --no-print-directory -C "$TOP" $tools "guest-module-$series" >&2

work=$(mktemp -d "${TMPDIR:-/tmp}/iotrace-guest.XXXXXX")
qemu_pid=
trap '[ -z "$qemu_pid" ] || kill "$qemu_pid" 2>/dev/null || :; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

# Prints its arguments so that a POSIX shell reads them back unchanged.
quote() {
	local arg

	for arg; do
		printf "'%s' " "${arg//\'/\'\\\'\'}"
	done
}

make_initramfs() {
	local root=$work/initramfs file

	mkdir -p "$root"/{bin,modules}
	cp "$system_tools/bin/busybox" "$root/bin/"
	cp "$TOP/scripts/guest/init" "$root/"
	PATH=$PATH:/sbin modprobe -d "$kernel/root" -S "$release" -C /dev/null --show-depends -a \
		virtio_pci virtio_console 9pnet_virtio 9p overlay |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r file; do
			xz -dcf "$file" >"$root/modules/${file##*/}"
			echo "${file##*/}"
		done >"$root/modules/order"
	{
		echo "TOP=$(quote "$TOP")"
		echo "CWD=$(quote "$PWD")"
		echo "KERNEL=$(quote "$kernel")"
		echo "MODULE=$(quote "$TOP/build/guest-$series/iotrace.ko")"
		echo "SHARE=$(quote "$share")"
		echo "SYSTEMD=$systemd"
		echo "FOREIGN=$foreign"
		echo "TERMINAL=/dev/$terminal"
		echo "TERM=$(quote "${TERM:-dumb}")"
		echo "set -- $(quote "$@")"
	} >"$root/job"
	(cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initramfs.cpio"
}

# /dev/kvm can exist and still hang every guest, so only a boot that answers counts.
kvm_works() {
	local log

	[ -w /dev/kvm ] && grep -qwE 'vmx|svm' /proc/cpuinfo || return 1
	log=$(timeout 5 qemu-system-x86_64 -accel kvm -cpu host -nodefaults -display none \
		-no-reboot -serial stdio -kernel "$kernel/vmlinuz" \
		-append 'console=ttyS0 panic=-1' </dev/null 2>&1) || :
	[[ $log == *'Linux version'* ]]
}

# Keeps this script, and so QEMU, on one processor: one that no other guest has, if there is one.
# Without KVM, QEMU 7.2's devices use no memory barriers. An NVMe disk that runs beside the guest
# then misses a write to its shadow doorbell, and stalls until the guest resets it.
keep_to_one_processor() {
	local ranges range cpu

	IFS=, read -ra ranges < <(awk '/^Cpus_allowed_list/ { print $2 }' /proc/$$/status)
	for range in "${ranges[@]}"; do
		for cpu in $(seq "${range%-*}" "${range#*-}"); do
			exec 7>"$CACHE/cpu-$cpu.lock"
			! flock -n 7 || break 2
		done
	done
	taskset -cp "$cpu" $$ >/dev/null
}

# QEMU splits its options at commas.
commas() {
	echo "${1//,/,,}"
}

make_initramfs "$@"
dir=$(commas "$work")
qemu=(-nodefaults -display none -no-reboot -nic none -smp "$cpus" -m 3G
	-kernel "$kernel/vmlinuz" -initrd "$work/initramfs.cpio"
	-append "console=$console loglevel=5 mitigations=off cryptomgr.notests no_timer_check
		tsc=reliable oops=panic panic_on_warn=1 panic=-1 $append"
	-chardev "file,id=log,path=$dir/console" -serial chardev:log
	-virtfs 'local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap'
	-virtfs "local,path=$(commas "$system_tools"),mount_tag=tools,security_model=none,readonly=on"
	-device virtio-serial-pci -device virtio-scsi-pci
	-device 'scsi-hd,drive=scsi' -device 'nvme,drive=nvme,serial=iotrace'
	-device 'virtio-blk-pci,drive=virtio')
if [ -n "$foreign" ]; then
	# Pointers are signed, but with a hash that is cheap to emulate.
	qemu=(qemu-system-aarch64 -machine 'virt,gic-version=3,mte=on' "${qemu[@]}")
	model=max,pauth-impdef=on,sve=off,sme=off,lpa2=off shell_port=(-device 'pci-serial,chardev=shell')
else
	qemu=(qemu-system-x86_64 "${qemu[@]}")
	model=max,-la57 shell_port=(-serial chardev:shell)
fi
if [ -n "$icount" ]; then
	qemu+=(-accel tcg -icount 'shift=0,sleep=off' -cpu "$model")
elif [ -z "$foreign" ] && kvm_works; then
	qemu+=(-accel kvm -cpu host)
else
	# With a thread for each CPU, one can keep a stale translation of code that another
	# patches. Switching any tracepoint on, with or without iotrace, then ends in "Oops: int3".
	qemu+=(-accel "tcg,thread=${IOTRACE_TCG_THREAD:-single}" -cpu "$model")
	[ "${IOTRACE_TCG_THREAD:-}" = multi ] || keep_to_one_processor
fi
[ -z "$plugin" ] || qemu+=(-plugin "$plugin")
[ -z "$share" ] ||
	qemu+=(-virtfs "local,path=$(commas "$share"),mount_tag=share,security_model=none")
for disk in scsi nvme virtio; do
	truncate -s 1G "$work/$disk.img"
	qemu+=(-drive "if=none,id=$disk,file=$dir/$disk.img,format=raw,cache=unsafe,discard=unmap")
done
add_port() {
	qemu+=(-chardev "file,id=$1,path=$dir/$1" -device "virtserialport,chardev=$1,name=$1")
}
add_port status

qemu_status=0
if [ $# -eq 0 ]; then
	[ -t 0 ] || die "a shell needs a terminal; give a COMMAND instead"
	"${qemu[@]}" -chardev stdio,id=shell,signal=off "${shell_port[@]}" || qemu_status=$?
else
	mkfifo "$work/stdout" "$work/stderr"
	add_port stdout
	add_port stderr
	cat "$work/stdout" &
	cat "$work/stderr" >&2 &
	# Holding both open lets the readers end even if QEMU never starts.
	timeout -k 5 "$limit" "${qemu[@]}" </dev/null 8>"$work/stdout" 9>"$work/stderr" &
	qemu_pid=$!
	wait $qemu_pid || qemu_status=$?
	qemu_pid=
	wait
fi

fail() {
	say "$1; the end of the kernel's log:"
	tail -n 80 "$work/console" >&2 || :
	exit 125
}

trouble=$(cat "$TOP/scripts/guest/trouble.regex")
[ $qemu_status -ne 124 ] || fail "the guest hung: no end after $limit seconds"
! grep -asE -m 1 -B 3 -A 150 "$trouble" "$work/console" >&2 ||
	fail "the guest's kernel reported that fault"
# The guest must say how COMMAND ended, so silence fails.
[ -s "$work/status" ] || fail "the guest stopped before COMMAND ended"
exit "$(cat "$work/status")"
