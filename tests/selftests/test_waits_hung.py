#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Waits that do not end, and sleeps that are lost. Judge: how each scene was set up."""
import signal
import time

import tap
from devices import ext4, mapper, null_blk
from guest import run, wait_for
from waits import KIB, SLOWNESS, STAGE, Actor, Scene, named


def largest(wait):
    return max(wait["causes"], key=lambda part: part["ns"])


class Hung(Scene):
    """The device beneath a file system stops, and the file system does not know."""

    def setUp(self):
        super().setUp()
        disk = null_blk(self, memory_backed=1, size=64)
        self.top = mapper(self, "paused", f"0 131072 linear {disk.path} 0")
        self.point = ext4(self, self.top)
        self.table = f"0 131072 delay {disk.path} 0 {100 * SLOWNESS}"
        # This reads the bitmaps.
        Actor(self, "earlier", "direct-write", self.point / "earlier", 64 * KIB).act()

    def suspend(self):
        suspender = self.spawn("dmsetup", "suspend", "--nolockfs", "--noudevsync", self.top.alias)
        self.assertEqual(suspender.wait(), 0)
        return suspender.pid

    def told(self, trace, pid):
        """Returns the largest part of what was told of @pid while it hung."""
        try:
            wait_for(lambda: any('"waiting"' in line and f'"pid":{pid},"tid"' in line
                                 for line in trace.path.read_text().splitlines()), "the report")
        finally:
            run("dmsetup", "resume", "--noudevsync", self.top.alias)
        waiting, = (each for each in trace.stop().of("waiting") if each["pid"] == pid)
        self.check_sums(trace)
        self.check_neighbour(trace)
        return largest(waiting)

    def test_behind_the_journal(self):
        trace = self.why("--comm", "sync", "--stuck-after", "500ms")
        (self.point / "empty").touch()
        suspender = self.suspend()
        part = self.told(trace, self.spawn("taskset", "-c", STAGE, "sync",
                                           self.point / "empty").pid)
        self.assertEqual((part["cause"], part["root"], named(part["culprit"]).get("pid")),
                         ("journal", "frozen", suspender), part)
        self.assertRegex(part["chain"][1], rf"^jbd2/{self.top.name}-8\[")

    def test_behind_a_lock(self):
        first = Actor(self, "first", "direct-write", self.point / "file", 64 * KIB)
        victim = self.victim("direct-write", self.point / "file")
        trace = self.why("--pid", victim.pid, "--stuck-after", "500ms")
        suspender = self.suspend()
        first.begin().blocked()
        part = self.told(trace, victim.begin().pid)
        self.assertEqual((part["cause"], part["root"], named(part["culprit"]).get("pid")),
                         ("lock", "frozen", suspender), part)
        self.assertRegex(part["chain"][1], rf"^first\[{first.pid}\] ")

    def test_followers_of_a_group_commit(self):
        """One more thread has waited for a commit too, but is now idle on another futex."""
        run("modprobe", "dm_delay")
        run("dmsetup", "reload", self.top.alias, "--table", self.table)
        run("dmsetup", "resume", "--noudevsync", self.top.alias)
        (self.point / "log").touch()
        victim = self.victim("pooled-commit", self.point / "log")
        trace = self.why("--pid", victim.pid, "--stuck-after", "500ms")
        victim.act(3)
        # So the followers are first looked at while nothing is stuck.
        time.sleep(1)
        suspender = self.suspend()
        victim.begin()
        try:
            wait_for(lambda: trace.path.read_text().count('"waiting"') >= 3, "the report")
            time.sleep(0.5)
        finally:
            run("dmsetup", "resume", "--noudevsync", self.top.alias)
        victim.finish()
        followers = [each for each in trace.stop().of("waiting") if each["tid"] != victim.pid]
        self.assertEqual([each["comm"] for each in followers], 2 * ["follower"])
        self.assertIn("idler", {wait["comm"] for wait in trace.of("wait")})
        for part in map(largest, followers):
            self.assertEqual((part["root"], named(part["culprit"]).get("pid")),
                             ("frozen", suspender), part)
            self.assertRegex(part["chain"][1], rf"^victim\[{victim.pid}\] ")


class Losses(Scene):
    def test_sleeps_that_find_the_buffer_full(self):
        victim = self.victim("direct-read", null_blk(self, delay_ms=5).path)
        trace = self.why("--pid", victim.pid, "--buffer-size", "4K", "--strict")
        trace.process.send_signal(signal.SIGSTOP)
        victim.act(60)
        trace.process.send_signal(signal.SIGCONT)
        trace.stop(3)
        slept = sum(bool(call.sleeps) for call in victim.calls)
        self.assertLess(len(trace.of("wait")), slept)
        self.assertGreaterEqual(len(trace.of("wait")) + trace.summary["sleeps_lost"], slept)


if __name__ == "__main__":
    tap.main()
