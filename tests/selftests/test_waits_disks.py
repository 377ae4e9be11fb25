#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Waits for a disk, its queue and the layers above it. Judges: the victim, strace, fio."""
import os
import shutil
import subprocess
import time
import types

import tap
from devices import ext4, fio_command, fio_totals, mapper, null_blk
from guest import run, wait_for
from waits import MIB, SLOWNESS, STAGE, Actor, Scene, time_by_cause


class Device(Scene):
    def check_role(self, role, syscall):
        disk = null_blk(self, delay_ms=200 if self.by_strace else 50)
        victim = self.victim(role, disk.path)
        waits = self.check(self.watch(victim, 6), victim, syscall, "device")
        self.assertEqual(len(waits), 6)
        self.assertEqual({part["disk"] for wait in waits for part in wait["causes"]
                          if part["cause"] == "device"}, {disk.name})
        return victim

    def test_direct_reads(self):
        self.check_role("direct-read", "read")

    def test_aio(self):
        self.check_role("aio", "io_getevents")

    def test_io_uring(self):
        self.check_role("uring", "io_uring_enter")

    def test_like_calls_stay_apart_when_each_is_preempted(self):
        victim = self.check_role("preempted-uring", "io_uring_enter")
        self.assertTrue(all(call.preemptions for call in victim.calls), victim.calls)


class Judges(Scene):
    def test_strace(self):
        """Its stops are all that comes between these calls."""
        self.by_strace = True
        victim = self.victim("uring", null_blk(self, delay_ms=100 * SLOWNESS).path)
        waits = self.check(self.watch(victim, 4), victim, "io_uring_enter", "device")
        self.assertEqual(len(waits), 4)

    def fio(self, name, path, *options):
        """With one I/O at a time, all of its latency is a wait."""
        command = fio_command(types.SimpleNamespace(path=path), f"--cpus_allowed={STAGE}",
                              "--prioclass=2", *options)
        return self.spawn("chrt", "-f", 2, self.program(shutil.which("fio"), name), *command[1:],
                          stdout=subprocess.PIPE, text=True)

    def check_fio(self, trace, victim, file, count):
        """Returns the waits for @file."""
        reads = fio_totals(victim.communicate()[0])["read"]
        waits = [wait for wait in trace.stop().of("wait") if wait["pid"] == victim.pid and
                 (wait["file"] == file or str(wait["syscall"]).startswith("io_"))]
        judged = reads["lat_ns"]["mean"] * count
        self.assertEqual(reads["total_ios"], count)
        self.assertAlmostEqual(sum(wait["duration_ns"] for wait in waits), judged,
                               delta=judged / 10, msg=waits)
        self.assertLess(time_by_cause(waits)["unknown"], judged / 20, waits)
        self.check_neighbour(trace)
        return waits

    @tap.long
    def test_fio_on_a_slow_disk(self):
        disk = null_blk(self, delay_ms=100 * SLOWNESS)
        for engine in "psync", "libaio", "io_uring":
            trace = self.why("--comm", engine)
            victim = self.fio(engine, disk.path, "--number_ios=8", f"--ioengine={engine}")
            waits = self.check_fio(trace, victim, disk.path, 8)
            self.assertEqual(time_by_cause(waits).most_common(1)[0][0], "device")

    @tap.long
    def test_fio_behind_a_deep_fio_job(self):
        disk, point = self.narrow_disk(busy=MIB, quiet=MIB // 16)
        disk.mark()
        flood = self.fio("flood", point / "busy", "--iodepth=16", "--time_based", "--runtime=600")
        wait_for(lambda: disk.counted().reads > 64, "the flood")
        trace = self.why("--comm", "victim")
        victim = self.fio("victim", point / "quiet", "--number_ios=6", "--ioengine=psync")
        waits = self.check_fio(trace, victim, f"{point}/quiet", 6)
        largest = max((part for wait in waits for part in wait["causes"]),
                      key=lambda part: part["ns"])
        self.assertEqual((largest["cause"], largest["culprit"]["pid"], largest["culprit"]["file"]),
                         ("queue", flood.pid, f"{point}/busy"))


class Queue(Scene):
    def behind_a_flood(self, role, flooding):
        """Returns the trace, the victim, and the culprit."""
        disk, point = self.narrow_disk(busy=MIB // 2, quiet=MIB // 16)
        flood = Actor(self, "flood", flooding, point / "busy")
        victim = self.victim(role, point / "quiet")
        trace = self.why("--pid", victim.pid)
        # It must end, since whoever waits for a tag can be passed over again and again.
        flood.begin(400)
        wait_for(disk.in_flight, "the flood")
        victim.act(3)
        return trace.stop(), victim, flood.culprit | {"file": str(point / "busy")}

    def test_behind_a_deep_reader(self):
        trace, victim, culprit = self.behind_a_flood("direct-read", "read-flood")
        waits = self.check(trace, victim, "read", "queue", culprit)
        self.assertEqual([os.path.basename(wait["file"]) for wait in waits], 3 * ["quiet"])

    def test_group_commit(self):
        trace, victim, culprit = self.behind_a_flood("group-commit", "write-flood")
        followers = self.check(trace, victim, "futex", {"queue", "journal"}, culprit)
        leader = [wait for wait in trace.of("wait") if wait["syscall"] == "fdatasync"]
        self.assertEqual([wait["tid"] for wait in leader], 3 * [victim.pid])
        self.assertEqual(len(followers), 6)
        # The queue and the journal can take about as long as each other.
        (cause, _), = time_by_cause(followers).most_common(1)
        self.assertGreater(time_by_cause(leader)[cause], time_by_cause(leader).total() / 4)
        largest = max((part for wait in followers for part in wait["causes"]),
                      key=lambda part: part["ns"])
        self.assertEqual(largest["culprit"]["pid"], culprit["pid"], followers)


class Stacked(Scene):
    def check_layer(self, top, size):
        victim = self.victim("direct-write", top.path, size)
        self.check(self.watch(victim, 4), victim, "write", "stacked", {"disk": top.alias})

    def test_delay(self):
        self.check_layer(mapper(self, "late", f"0 8192 delay {null_blk(self).path} 0 80",
                                "dm_delay"), 4096)

    def test_crypt(self):
        """Any cipher is slow if it is given enough."""
        table = f"0 262144 crypt aes-xts-plain64 {os.urandom(32).hex()} 0 {null_blk(self).path} 0"
        self.check_layer(mapper(self, "secret", table, "dm_crypt", "xts", "ecb"), 4 * MIB)


class Suspended(Scene):
    def linear(self):
        disk = null_blk(self, memory_backed=1, size=64)
        return mapper(self, "paused", f"0 131072 linear {disk.path} 0")

    def check_suspend(self, top, victim):
        trace = self.why("--pid", victim.pid)
        suspender = self.spawn("dmsetup", "suspend", "--noudevsync", top.alias)
        try:
            self.assertEqual(suspender.wait(), 0)
            victim.begin().blocked()
            time.sleep(0.3)
        finally:
            run("dmsetup", "resume", "--noudevsync", top.alias)
        victim.finish()
        self.check(trace.stop(), victim, "write", "frozen",
                   {"pid": suspender.pid, "comm": "dmsetup"})

    def test_device(self):
        top = self.linear()
        self.check_suspend(top, self.victim("direct-write", top.path))

    def test_file_system(self):
        top = self.linear()
        self.check_suspend(top, self.victim("write", ext4(self, top) / "file"))


if __name__ == "__main__":
    tap.main()
