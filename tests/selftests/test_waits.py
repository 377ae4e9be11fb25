#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What counts as a wait, and the commands that show waits. Judge: the victim's own clocks."""
import os
import struct
import time

import tap
from devices import null_blk
from guest import MS, Output, ctl, replay
from layout import PAGE
from recording import in_clear
from waits import KIB, Actor, Scene, Why


def kernel_addresses(data):
    """The words in the kernel's maps of memory or of code. Small negative numbers lie above."""
    return [hex(word) for word, in struct.iter_unpack("<Q", data[:len(data) // 8 * 8])
            if 0xffff888000000000 <= word < 0xfffffe0000000000
            or 0xffffffff81000000 <= word < 0xffffffffff000000]


class NotStorage(Scene):
    def test_programs_that_wait_for_something_else(self):
        pipe = self.file()
        os.mkfifo(pipe)
        end = os.open(pipe, os.O_RDWR)
        self.addCleanup(os.close, end)
        sleepers = (Actor(self, "calm-uring", "idle-uring", null_blk(self, delay_ms=20).path),
                    Actor(self, "calm-nap", "nap"))
        reader = Actor(self, "calm-pipe", "read", pipe)
        computer = Actor(self, "calm-compute", "compute", policy=os.SCHED_OTHER)
        trace = self.why("--comm", "calm-*", "--stuck-after", "100ms")
        reader.begin()
        for actor in *sleepers, computer:
            actor.act(4)
        os.write(end, bytes(4 * KIB))
        reader.finish()
        trace.stop()
        self.assertEqual([len(actor.slept()) for actor in (*sleepers, reader)], [4, 4, 1])
        self.assertEqual(trace.of("wait") + trace.of("waiting") + trace.of("verdict"), [])
        self.assertEqual([each["storage_is_the_problem"] for each in trace.of("waited")], [False])


class Calls(Scene):
    def test_each_fsync_is_a_wait(self):
        disk = null_blk(self, delay_ms=40, memory_backed=1, cache_size=1)
        victim = self.victim("flush", disk.path)
        self.assertEqual(len(self.check(self.watch(victim, 5), victim, "fsync", "device")), 5)

    def test_sleeps_of_one_call_are_one_wait(self):
        """Each fsync waits for its data, and then for a flush."""
        disk = null_blk(self, delay_ms=40, memory_backed=1, cache_size=1)
        # A write of less would first wait to read the rest of its page.
        victim = self.victim("sync", disk.path, PAGE)
        self.assertEqual(len(self.check(self.watch(victim, 3), victim, "fsync", "device")), 3)
        self.assertGreaterEqual(min(call.sleeps for call in victim.slept()), 2)

    def quick_and_slow(self):
        return (Actor(self, "reader-quick", "direct-read", null_blk(self, delay_ms=20).path),
                Actor(self, "reader-slow", "direct-read", null_blk(self, delay_ms=800).path))

    def test_min_wait(self):
        quick, slow = self.quick_and_slow()
        trace = self.why("--comm", "reader-*", "--min-wait", "700ms")
        quick.act(3)
        slow.act()
        self.check(trace.stop(), slow, "read", "device")
        self.assertEqual([wait["pid"] for wait in trace.of("wait")], [slow.pid])

    def test_stop_on_slow(self):
        """No I/O is slow enough, but a call that waits for twenty in turn is."""
        disk = null_blk(self, delay_ms=50, hw_queue_depth=1)
        (disk.queue / "max_sectors_kb").write_text(str(PAGE // KIB))
        quick = Actor(self, "reader-quick", "direct-read", disk.path)
        slow = Actor(self, "reader-slow", "direct-read", disk.path, 20 * PAGE)
        trace = self.trace("--waits", "--comm", "reader-*", "--stop-on-slow", "900ms")
        quick.act(3)
        time.sleep(0.3)
        self.assertIsNone(trace.process.poll())
        slow.act()
        wait, = self.check_calls(trace.wait(), slow, "read")
        self.assertIn("something slow", trace.messages)
        self.assertGreater(wait["duration_ns"], 900 * MS)
        self.assertLess(max(row["latency_ns"] for row in trace.rows), 900 * MS)


class Commands(Scene):
    def setUp(self):
        super().setUp()
        self.disk = null_blk(self, delay_ms=50)

    def test_command(self):
        """The command's own start may wait too, for the guest's files."""
        orders = self.file()
        orders.write_text("6\n")
        trace = Why(self, "--", "sh", "-c", 'exec "$@" <"$0" >/dev/null', orders,
                    self.program("actor", "victim"), "direct-read", self.disk.path, 4 * KIB)
        waits = trace.armed().wait().of("wait")
        self.assertEqual([(wait["comm"], wait["syscall"]) for wait in waits
                          if wait["file"] == self.disk.path], 6 * [("victim", "read")])
        self.assertEqual(len({wait["pid"] for wait in waits}), 1)
        self.check_sums(trace)
        self.check_neighbour(trace)

    def test_no_filter(self):
        victim = self.victim("direct-read", self.disk.path)
        trace = self.why()
        victim.act(30)
        waits = self.check_calls(trace.stop(), victim, "read")
        ranked = [waiter["pid"] for waiter in trace.of("waiter")]
        self.assertLess(ranked.index(victim.pid), ranked.index(self.neighbour.pid))
        waiter = trace.of("waiter")[ranked.index(victim.pid)]
        self.assertEqual((waiter["cause"], waiter["waits"], waiter["ns"]),
                         ("device", 30, sum(wait["duration_ns"] for wait in waits)))
        self.check_neighbour(trace)

    def test_recording(self):
        victim, path = self.victim("direct-read", self.disk.path), self.file()
        recorder = self.trace("--waits", "--stack", "--pid", victim.pid, "-w", path)
        live = self.watch(victim, 6)
        self.assertEqual(len(recorder.stop().where(disk=self.disk.name)), 6)
        later = Output().read(ctl("why", path, "--format", "json").stdout)
        for trace in live, later:
            self.check(trace, victim, "read", "device")
        self.assertEqual(later.of("wait"), recorder.of("wait"))
        self.assertEqual(replay(path).of("wait"), recorder.of("wait"))
        records = in_clear(path.read_bytes())
        self.assertEqual(kernel_addresses(records), [])
        self.assertNotRegex(records, rb"ffffffff[89a-c][0-9a-f]{7}|ffff[89][0-9a-f]{11}")

    def test_function_and_stack(self):
        victim = self.victim("direct-read", self.disk.path)
        trace = self.trace("--waits", "--pid", victim.pid, "--func", "fetch_block", "--stack")
        victim.act(3)
        waits = self.check_calls(trace.stop(), victim, "read")
        self.assertEqual([wait["function"] for wait in waits], 3 * ["fetch_block"])
        for wait in waits:
            self.assertIn(" fetch_block reads main ",
                          " ".join(frame.split(" (")[0] for frame in wait["stack"]))


if __name__ == "__main__":
    tap.main()
