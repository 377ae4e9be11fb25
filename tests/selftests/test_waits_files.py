#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Waits in a file system: commits, pages, locks, freezes, FUSE. Judge: the victim's own clocks."""
import os
import subprocess
import time
from pathlib import Path

import tap
from devices import btrfs, ext4, f2fs, null_blk, uses_f2fs, xfs
from guest import MS, only_if, run, wait_for
from waits import KIB, MIB, Actor, Scene, schedule


class Commits(Scene):
    def check_beside_a_copy(self, make, *options):
        disk, point = self.narrow_disk(make, options=options)
        # Writing the bytes clears the ratio, and the other way round.
        self.setting("/proc/sys/vm/dirty_background_ratio", 10)
        Path("/proc/sys/vm/dirty_background_bytes").write_text(str(256 * KIB))
        copy = Actor(self, "copy", "write", point / "large", MIB, policy=os.SCHED_OTHER)
        # The first commit reads what the file system needs to know.
        victim = self.victim("sync", point / "log").act()
        victim.calls.clear()
        trace = self.why("--pid", victim.pid)
        disk.mark()
        copy.act(6)
        wait_for(lambda: disk.counted().write_sectors > 256, "writeback")
        victim.act(2)
        self.check(trace.stop(), victim, "fsync", {"journal", "queue"}, copy.culprit)

    def test_ext4(self):
        self.check_beside_a_copy(ext4)

    @tap.long
    def test_ext4_with_dioread_lock(self):
        self.check_beside_a_copy(ext4, "-o", "dioread_lock")

    def test_xfs(self):
        self.check_beside_a_copy(xfs)

    def test_btrfs(self):
        self.check_beside_a_copy(btrfs)

    @uses_f2fs
    def test_f2fs(self):
        self.check_beside_a_copy(f2fs)


class Shared(Scene):
    def check_second(self, first, victim, syscall, cause):
        trace = self.why("--pid", victim.pid)
        first.begin().blocked()
        victim.act()
        first.finish()
        return self.check(trace.stop(), victim, syscall, cause, first.culprit)

    def test_page(self):
        disk, point = self.narrow_disk(requests=128, cold=2 * MIB)
        (disk.queue / "read_ahead_kb").write_text("4096")
        self.check_second(Actor(self, "first", "read", point / "cold", 2 * MIB),
                          self.victim("read", point / "cold", 2 * MIB), "read", "page")

    def test_lock(self):
        _, point = self.narrow_disk(requests=128, other=4096)
        # This reads the bitmaps, so that the first writer blocks only for its data.
        Actor(self, "earlier", "direct-write", point / "earlier", 64 * KIB).act()
        wait, = self.check_second(Actor(self, "first", "direct-write", point / "file", 2 * MIB),
                                  self.victim("direct-write", point / "file"), "write", "lock")
        self.assertEqual(wait["file"], str(point / "file"))


class Frozen(Scene):
    def setUp(self):
        super().setUp()
        self.point = ext4(self, null_blk(self, memory_backed=1, size=64))
        self.writer = self.victim("write", self.point / "file")
        self.addCleanup(self.thaw)

    def freeze(self):
        """Returns the culprit, once the writer is blocked."""
        freezer = self.spawn("fsfreeze", "--freeze", self.point)
        self.assertEqual(freezer.wait(), 0)
        self.writer.begin().blocked()
        return {"pid": freezer.pid, "comm": "fsfreeze"}

    def thaw(self):
        run("fsfreeze", "--unfreeze", self.point, check=False)

    def stop_once_told(self, trace):
        """Returns the writer's 'waiting' and 'wait'."""
        wait_for(lambda: trace.printed('"waiting"'), "the report")
        (waiting,), (wait,) = trace.stop().of("waiting"), trace.of("wait")
        for each in waiting, wait:
            self.assertEqual([each[key] for key in ("pid", "syscall", "file", "ended")],
                             [self.writer.pid, "write", str(self.point / "file"), False])
            self.assertEqual(max(each["causes"], key=lambda part: part["ns"])["cause"], "frozen")
        self.assertEqual(waiting["start_ns"], wait["start_ns"])
        self.assertTrue(300 * MS <= waiting["duration_ns"] <= wait["duration_ns"], (waiting, wait))
        self.check_sums(trace)
        self.check_neighbour(trace)
        return waiting, wait

    def test_thawed(self):
        trace = self.why("--pid", self.writer.pid)
        culprit = self.freeze()
        time.sleep(0.3)
        self.thaw()
        self.writer.finish()
        self.check(trace.stop(), self.writer, "write", "frozen", culprit)

    def test_not_ended(self):
        trace = self.why("--pid", self.writer.pid, "--stuck-after", "300ms")
        culprit = self.freeze()
        for each in self.stop_once_told(trace):
            self.assertFalse(each["older"])
            found = max(each["causes"], key=lambda part: part["ns"])["culprit"]
            self.assertEqual({key: found[key] for key in culprit}, culprit)
        self.check_verdict(trace, "frozen", culprit)

    def test_older_than_the_trace(self):
        """Nothing recorded who froze it."""
        self.freeze()
        trace = self.why("--pid", self.writer.pid, "--stuck-after", "300ms")
        for each in self.stop_once_told(trace):
            self.assertTrue(each["older"])
        verdict = trace.of("verdict")[0]
        self.assertEqual((verdict["cause"], (verdict["culprit"] or {}).get("pid")),
                         ("frozen", None))


class Remote(Scene):
    @only_if(not run("modprobe", "fuse", check=False).returncode)
    def test_fuse(self):
        disk, point = null_blk(self, delay_ms=50), self.file()
        point.touch()
        server = self.spawn(self.program("fuse", "server"), disk.path, point,
                            stdout=subprocess.PIPE)
        self.assertEqual(server.stdout.readline(), b"mounted\n")
        self.addCleanup(run, "umount", point)
        schedule(server.pid, os.SCHED_FIFO)
        victim = self.victim("read", point)
        waits = self.check(self.watch(victim, 6), victim, "read", "remote",
                           {"pid": server.pid, "comm": "server"})
        self.assertEqual(max(waits[-1]["causes"], key=lambda part: part["ns"])["root"], "device")


if __name__ == "__main__":
    tap.main()
