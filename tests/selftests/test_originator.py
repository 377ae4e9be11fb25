#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Writeback is charged to whoever dirtied the file. The judge is what each process wrote."""
import collections
import os
import subprocess

import tap
from devices import cgroup, ext4, is_kernel_thread, loop, null_blk
from guest import Case, Trace, replay, run
from layout import BLOCK

MIB = 1 << 20


def writer(path, *operands):
    return "dd", "if=/dev/zero", f"of={path}", "bs=1M", "conv=notrunc", "status=none", *operands


def written(trace, *keys):
    """The bytes of files that were written, by the file's name and some keys."""
    totals = collections.Counter()
    for row in trace.where(op="write"):
        if row.get("file", "").startswith("/"):
            totals[os.path.basename(row["file"]), *(row.get(key) for key in keys)] += row["bytes"]
    return totals


class Originator(Case):
    def file_system(self, **settings):
        """One whose requests never span files, and are written only when that is asked for."""
        disk = null_blk(self, memory_backed=1, size=64, **settings)
        self.setting(disk.queue / "nomerges", 2)
        point = ext4(self, disk)
        run("sync", "-f", point)
        return disk, point

    def finished(self, *command):
        process = self.spawn(*command)
        self.assertEqual(process.wait(), 0)
        return process.pid

    def test_writers_that_have_gone(self):
        group, inside = cgroup(self, "writers")
        disk, point = self.file_system()
        (point / "older").write_bytes(bytes(BLOCK))
        big = self.spawn("sh", "-c", 'read go && exec "$@"', "sh",
                         *writer(point / "big", "count=16"), stdin=subprocess.PIPE)
        filters = ("--pid", big.pid), ("--cgroup", group), ("--comm", "tee")
        common, recording = ("--files", "-d", disk), self.file()
        filtered = [Trace(self, *common, *flags) for flags in filters]
        recorded = Trace(self, *common, "-w", recording)
        with self.both_engines(*common) as traces:
            for trace in recorded, *filtered:
                trace.armed()
            big.communicate(b"\n")
            grouped = self.finished(*inside, *writer(point / "grouped", "count=1"))
            run("tee", point / "named", input="x" * BLOCK)
            self.finished(*writer(point / "shared", "count=1"))
            last = self.finished(*writer(point / "shared", "count=1", "seek=1"))
            own = self.finished(*writer(point / "own", "count=1", "conv=fsync"))
            command = self.trace_command(*common, "--", "sh", "-c", '"$@" && sync -f "$0"', point,
                                         *writer(point / "command", "count=1"))

        for trace in traces:
            self.assertSameCounts(written(trace, "via"), {
                ("big", "writeback"): 16 * MIB, ("grouped", "writeback"): MIB,
                ("named", "writeback"): BLOCK, ("shared", "writeback"): 2 * MIB,
                ("command", "writeback"): MIB, ("own", None): MIB, ("older", None): BLOCK})
            self.assertLessEqual(
                {("big", big.pid, "dd"), ("grouped", grouped, "dd"), ("shared", last, "dd"),
                 ("own", own, "dd")}, written(trace, "pid", "comm").keys())
            self.assertEqual(written(trace, "pid")["shared", last], 2 * MIB)
            for pid in {row["submitter"]["pid"] for row in trace.where(via="writeback")
                        if row.get("file", "").startswith("/")}:
                self.assertTrue(is_kernel_thread(pid))
            # Nothing saw who wrote this, so it stays the flusher's.
            (older,) = trace.where(file=str(point / "older"))
            self.assertTrue(is_kernel_thread(older["pid"]))
        self.assertEqual(written(command), {("command",): MIB})
        self.assertEqual(recorded.stop().objects, replay(recording).objects)
        expected = {("big",): 16 * MIB}, {("grouped",): MIB}, {("named",): BLOCK}
        for trace, flags, files in zip(filtered, filters, expected):
            self.assertEqual(written(trace.stop()), files)
            self.assertEqual(written(replay(recording, *flags)), files)

    def test_a_kernel_thread_that_writes_a_file(self):
        disk, point = self.file_system()
        with self.both_engines("--files", "-d", disk) as traces:
            self.finished(*writer(point / "image", "count=1", "conv=fsync"))
            loop(self, backing=point / "image").write(3)
            run("sync", "-f", point)
        for trace in traces:
            rows = trace.where(file=str(point / "image"), op="write")
            self.assertEqual(sum(row["bytes"] for row in rows if row["comm"] == "dd"), MIB)
            later = [row for row in rows if row["comm"] != "dd"]
            self.assertEqual(sum(row["bytes"] for row in later), 3 * BLOCK)
            self.assertTrue(all(is_kernel_thread(row["pid"]) for row in later))

    def test_more_dirty_files_than_the_table_holds(self):
        disk, point = self.file_system(hw_queue_depth=2, submit_queues=1)
        with self.both_engines("--files", "-d", disk, "--table-size", 8, lossless=False) as traces:
            for i in range(100):
                (point / str(i)).write_bytes(b"x")
            run("sync", "-f", point)
        for trace in traces:
            owners = written(trace, "pid", "via")
            self.assertEqual((len(owners), trace.lost), (100, 0))
            forgotten = [pid for _, pid, via in owners if (pid, via) != (os.getpid(), "writeback")]
            self.assertTrue(all(map(is_kernel_thread, set(forgotten))))
            self.assertTrue(100 - 64 <= len(forgotten) < 100, len(forgotten))
            # The device's own pages have an entry too.
            self.assertIn(trace.summary["originators_lost"] - len(forgotten), (0, 1, 2))
            self.assertIn("had to be forgotten", trace.messages)


if __name__ == "__main__":
    tap.main()
