#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""I/O that passes the usual hooks by is traced, or else counted as lost. The disks judge."""
import errno
import re
import signal
import subprocess
from pathlib import Path

import kernel
import tap
from devices import Disk, cgroup, fio_command, loop, mapper, null_blk, raid
from guest import Case, ctl, kernel_setting, replay, run, status, tally, wait_for

FTRACE = Path("/proc/sys/kernel/ftrace_enabled")
KPROBES = "/sys/kernel/debug/kprobes/enabled"


class Pages(Case):
    """Before Linux 6.3 these go through rw_page, and make no bio."""

    def zram(self, size):
        run("modprobe", "zram")
        self.addCleanup(run, "rmmod", "zram")
        disk = Disk("zram0")
        (disk.sysfs / "disksize").write_text(size)
        return disk

    def test_buffered_reads_of_zram_and_brd(self):
        run("modprobe", "brd", "rd_nr=1", "rd_size=1024")
        self.addCleanup(run, "rmmod", "brd")
        for disk in self.zram("1M"), Disk("ram0"):
            with self.subTest(disk.name), self.both_engines("-d", disk) as traces:
                run("dd", f"if={disk.path}", "of=/dev/null", "bs=64K")
            sectors = [at for row in traces[0].where(op="read", comm="dd")
                       for at in range(row["sector"], row["sector"] + row["bytes"] // 512)]
            self.assertEqual(sorted(sectors), list(range(2048)))

    def test_swap_on_zram(self):
        disk = self.zram("64M")
        run("mkswap", disk.path)
        run("swapon", disk.path)
        self.addCleanup(run, "swapoff", disk.path)
        group, inside = cgroup(self, "small")
        (group / "memory.max").write_text("4M")
        swapped = self.file()
        self.addCleanup(swapped.unlink)
        trace = self.trace("-d", disk, "--files")
        disk.mark()
        # From Linux 6.12, a page of zeroes is swapped out with no I/O.
        run(*inside, "sh", "-c",
            f"dd if=/dev/urandom of={swapped} bs=64K count=128; cksum {swapped}")
        counted = disk.counted()
        trace.stop()
        self.assertGreater(min(counted.read_sectors, counted.write_sectors), 2048)
        self.assertEqual([sum(row["bytes"] for row in trace.where(op=op)) // 512
                          for op in ("read", "write")] + [trace.lost],
                         [counted.read_sectors, counted.write_sectors, 0])
        self.assertEqual(set(tally(trace.rows, "file")), {("[swap]",)})


class Gaps(Case):
    def read_unseen(self, disk):
        disk.read(5)
        with kernel_setting(KPROBES, 0):
            disk.read(50)
        disk.read(5)

    def test_hooks_switched_off_in_mid_trace(self):
        disk = Disk("vda")
        for flags, rows in (("-d", disk), 10), ((), 10), (("--comm=nobody",), 0):
            with self.subTest(flags):
                trace = self.trace("--hook=kprobe", "--strict", *flags)
                self.read_unseen(disk)
                trace.stop(expected_status=3)
                self.assertEqual((len(trace.rows), trace.summary["lost_by_cause"]),
                                 (rows, {"unseen": 50}))
                self.assertIn("vda counted I/O that no hook saw", trace.messages)

    def test_stopped_from_outside(self):
        disk, recording = Disk("vda"), self.file()
        ctl("start", "--hook=kprobe", "-d", disk, "--detach", "-w", recording)
        self.read_unseen(disk)
        stopped = ctl("stop", "--strict", check=False)
        self.assertEqual(stopped.returncode, 3)
        self.assertIn("10 I/Os, 0 filtered, 50 lost", stopped.stderr)
        self.assertEqual(replay(recording).summary["lost_by_cause"], {"unseen": 50})

    @tap.long
    def test_busy_devices_that_split_bios_have_none(self):
        first, second = (null_blk(self, delay_ms=5) for _ in range(2))
        striped = mapper(self, "striped", f"0 65536 striped 2 16 {first.path} 0 {second.path} 0")
        array = raid(self, 0, loop(self, 16), loop(self, 16))
        for disk in striped, array:
            disk.mark()
            self.spawn(*fio_command(disk, "--bs=64k", "--iodepth=8", "--time_based",
                                    "--runtime=600", "--rate_iops=200"),
                       stdout=subprocess.DEVNULL)
            wait_for(lambda: disk.counted().reads, "fio")
        for _ in range(2):
            trace = self.trace_command("--duration=1", "--strict")
            self.assertLessEqual({striped.name, array.name}, {row["disk"] for row in trace.rows})


class Ftrace(Case):
    def test_kprobes_and_the_setting_exclude_each_other(self):
        disk = Disk("vda")

        def rows(*flags):
            return len(self.trace_command("-d", disk, *flags, "--", *disk.reader(5)).rows)

        # Without ftrace, and on arm64, kprobes are breakpoints.
        if kernel.has_option("KPROBES_ON_FTRACE"):
            with kernel_setting(FTRACE, 0):
                self.assertRefused(ctl("start", "--hook=kprobe", check=False), 1, "ftrace_enabled")
                self.assertRegex(ctl("doctor").stdout, r"warn +kprobe .*ftrace_enabled")
                self.assertEqual(rows(), 5)
            trace = self.trace("--hook=kprobe")
            with self.assertRaises(OSError) as refusal:
                FTRACE.write_text("0")
            self.assertEqual(refusal.exception.errno, errno.EBUSY)
            trace.stop()
            with kernel_setting(FTRACE, 0):
                pass
        self.assertEqual((rows(), rows("--hook=kprobe")), (5, 5))
        self.assertEqual(Path("/sys/kernel/debug/kprobes/list").read_text().count("blk_"), 0)


class Summaries(Case):
    def test_lost_stacks_are_in_each(self):
        disk, recording = null_blk(self), self.file()
        ctl("start", "-d", disk, "--stack", "--buffer-size=256K", "--detach", "-w", recording)
        owner = status()[1][0]["pid"]
        self.addCleanup(run, "kill", f"-{signal.SIGKILL}", owner, check=False)
        run("kill", f"-{signal.SIGSTOP}", owner)
        run(tap.TOP / "build/tests/selftests/stack/caller", disk.path, "churn", 1)
        running, text = status()[1][0], ctl("status").stdout
        run("kill", f"-{signal.SIGCONT}", owner)
        lost = running["context_lost"]
        self.assertEqual((running["lost"], running["events"], lost > 0), (0, 60, True))
        self.assertIn(f"0 events lost, {lost} names, stacks", text)

        for command in (("stop", "--strict"), ("replay", recording, "--strict"),
                        ("report", recording, "--strict"), ("info", recording)):
            with self.subTest(command[0]):
                done = ctl(*command, check=False)
                self.assertEqual(done.returncode, 3 if "--strict" in command else 0)
                self.assertIn(f"0 events lost, {lost} names, stacks", done.stdout + done.stderr)

    def test_stop_calls_only_io_io(self):
        ctl("start", "--func=getpid@libc.so.6", "--pid", self.spawn("sleep", 600).pid, "--detach",
            "-w", self.file())
        self.assertRegex(ctl("stop").stderr, r"stopped: 0 events, ")


class Pressure(Case):
    def test_netlink_runs_out_of_memory(self):
        disk, log = Disk("vda"), self.file()
        trace = self.trace("-d", disk, "--strict", "--stuck-after=10ms")
        strace = self.spawn("strace", "-o", log, "-p", trace.process.pid, "--trace=sendmsg,recvmsg",
                            "--inject=sendmsg:error=ENOBUFS:when=2+5",
                            "--inject=recvmsg:error=ENOBUFS:when=3+17", stderr=subprocess.DEVNULL)
        rounds = 0
        while not log.exists() or min(len(re.findall(rf"{call}.*INJECTED", log.read_text()))
                                      for call in ("sendmsg", "recvmsg")) < 8:
            self.assertIsNone(trace.process.poll())
            disk.read(10)
            rounds += 1
        self.assertEqual(len(trace.stop().rows), 10 * rounds)
        strace.wait()


tap.main()
