#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Waits for a disk, its queue and the layers above it. Judge: the victim's own clocks."""
import os
import time

import tap
from devices import ext4, mapper, null_blk
from guest import run, wait_for
from waits import MIB, Actor, Scene, time_by_cause


class Device(Scene):
    def check_role(self, role, syscall):
        disk = null_blk(self, delay_ms=50)
        victim = self.victim(role, disk.path)
        waits = self.check(self.watch(victim, 6), victim, syscall, "device")
        self.assertEqual(len(waits), 6)
        self.assertEqual({part["disk"] for wait in waits for part in wait["causes"]
                          if part["cause"] == "device"}, {disk.name})

    def test_direct_reads(self):
        self.check_role("direct-read", "read")

    def test_aio(self):
        self.check_role("aio", "io_getevents")

    def test_io_uring(self):
        self.check_role("uring", "io_uring_enter")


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
