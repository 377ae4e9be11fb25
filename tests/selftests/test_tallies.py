#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What the module counts for top and hist, judged by the disks' counters and a parallel trace."""
import collections
import contextlib
import mmap
import os
import signal

import devices
import tap
from guest import Case, run
from tables import Watcher, exact


@contextlib.contextmanager
def stopped(*watchers):
    for each in watchers:
        each.process.send_signal(signal.SIGSTOP)
    yield
    for each in watchers:
        each.process.send_signal(signal.SIGCONT)


def read(path, count):
    with open(os.open(path, os.O_DIRECT), "rb", buffering=0) as file, mmap.mmap(-1, 4096) as page:
        for _ in range(count):
            os.preadv(file.fileno(), [page], 0)


def added_up(watcher, name, key):
    sums = collections.Counter()
    for row in watcher.objects("row"):
        sums[row.get(name)] += row[key]
    return dict(sums)


class Tallies(Case):
    def table(self, command, *flags):
        return Watcher(self, command, "--format", "json", "--strict", *flags)

    def test_a_reader_that_stalls_loses_nothing(self):
        """The records of these I/Os would fill the buffers several times over."""
        disk = devices.null_blk(self)
        flags = "--disk", disk, "--buffer-size", "64K", "--interval", "1h"
        hist, top = self.table("hist", *flags), self.table("top", *flags)
        with stopped(hist, top):
            disk.read(8000)
            disk.write(2000, "bs=8k")
        hist.stop(), top.stop()
        counted = disk.counted()
        self.assertEqual({each["op"]: (each["ios"], each["bytes"])
                          for each in hist.objects("hist")},
                         {"read": (counted.reads, counted.read_sectors * 512),
                          "write": (counted.writes, counted.write_sectors * 512)})
        self.assertEqual(sorted((row["reads"], row["writes"]) for row in top.objects("row")),
                         [(0, 2000), (8000, 0)])
        for each in hist, top:
            (summary,) = each.objects("summary")
            self.assertEqual((summary["ios"], summary["bytes"]), (10000, disk.counted_bytes()))

    def test_times_and_intervals_agree_with_rows(self):
        """Each trace reads the clock itself, so those of two differ by microseconds."""
        disk = devices.null_blk(self, delay_ms=10, hw_queue_depth=64)
        hist = self.table("hist", "--disk", disk)
        top = self.table("top", "--disk", disk, "--by", "op", "--interval", "700ms")
        trace = self.trace("--disk", disk)
        devices.fio(disk, "--iodepth=16", "--number_ios=3000")
        hist.stop(), top.stop(), trace.stop()

        (found,) = hist.objects("hist")
        for part in "latency", "device":
            for per_mille, key in (500, "p50_ns"), (900, "p90_ns"):
                low, high = (exact(trace.rows, f"{part}_ns", per_mille + step)
                             for step in (-20, 20))
                self.assertTrue(low * 0.98 <= found[part][key] <= high * 1.02, (part, key, found))
            wanted = sum(row[f"{part}_ns"] for row in trace.rows)
            self.assertAlmostEqual(found[part]["sum_ns"], wanted, delta=wanted / 50)
        for part in "latency", "queue", "device":
            self.assertEqual(sum(each["count"] for each in found[part]["buckets"]), 3000)
        self.assertEqual(found["queue"]["sum_ns"] + found["device"]["sum_ns"],
                         found["latency"]["sum_ns"])
        # At an interval's edge, each CPU may be between the hooks of the two traces.
        so_far = 0
        for row in top.objects("row"):
            so_far += row["ios"]
            self.assertAlmostEqual(so_far,
                                   sum(each["end_ns"] < row["end_ns"] for each in trace.rows),
                                   delta=os.cpu_count())
        self.assertEqual(so_far, 3000)

    def test_more_owners_than_tallies(self):
        disk = devices.null_blk(self)
        top = self.table("top", "--disk", disk, "--by", "process", "--interval", "1h")
        readers = [self.spawn(*disk.reader(140 + n)) for n in range(48)]
        for each in readers:
            each.wait()
        top.stop()
        self.assertEqual(added_up(top, "pid", "reads"),
                         {each.pid: 140 + n for n, each in enumerate(readers)})

    def test_files_that_are_renamed_while_the_reader_stalls(self):
        disk = devices.null_blk(self, memory_backed=1)
        point = devices.ext4(self, disk)
        for name in "ab":
            (point / name).write_bytes(bytes(4096))
        os.sync()
        top = self.table("top", "--disk", disk, "--by", "file", "--op", "read", "--interval", "1h")
        with stopped(top):
            read(point / "a", 600)
            read(point / "b", 700)
            (point / "a").rename(point / "c")
            (point / "b").rename(point / "a")
            read(point / "a", 800)
        top.stop()
        self.assertEqual(added_up(top, "file", "reads"), {f"{point}/c": 600, f"{point}/a": 1500})

    def test_a_volume_takes_the_number_of_another_while_the_reader_stalls(self):
        lower = devices.null_blk(self)
        table = f"0 20480 linear {lower.path} 0"
        volume = devices.mapper(self, "snap", table)
        top = self.table("top", "--by", "disk", "--interval", "1h")
        with stopped(top):
            volume.read(600)
            run("dmsetup", "remove", "--noudevsync", "snap")
            run("dmsetup", "create", "snap", "--noudevsync", input=table)
            volume.read(900)
        top.stop()
        self.assertEqual(sorted((row["disk"], row["ios"], row["beneath_ios"], "removed" in row)
                                for row in top.objects("row")),
                         [(volume.name, 600, 0, True), (volume.name, 900, 0, False),
                          (lower.name, 1500, 1500, False)])
        self.assertEqual(top.objects("summary")[0]["ios"], 1500)

    def test_an_io_that_fails_is_not_among_them(self):
        lower = devices.null_blk(self)
        volume = devices.mapper(self, "torn", f"0 8000 linear {lower.path} 0\n8000 8 error")
        top = self.table("top", "--disk", volume, "--by", "disk", "--interval", "1h")
        run(*volume.reader(1001), check=False)
        top.stop()
        self.assertEqual([(row["ios"], row["errors"]) for row in top.objects("row")], [(1001, 1)])


if __name__ == "__main__":
    tap.main()
