#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""I/O keeps its owner and file on its way to a disk. Judges: the workload, strace, io.stat."""
import os
import re
from concurrent.futures import ThreadPoolExecutor

import tap
from devices import (Disk, cgroup, charge_io_cost, ext4, fio_command, loop, mapper, null_blk,
                     nvme_multipath, raid, reading, volume_on_crypt)
from guest import MS, Trace, run, tally, wait_for
from layout import BLOCK, PAGE
from owned import MIB, OwnerCase, data, writer, written


class Stacks(OwnerCase):
    def check_story(self, trace, top, *layers):
        """Each row of data beneath @top names a row above that has its owner and outlasts it."""
        rows = {row["io_id"]: row for row in trace.rows if "io_id" in row}
        for above, below in zip((top, *layers), layers):
            found = [row for row in trace.where(disk=below.name) if row["bytes"]]
            self.assertTrue(found, below.name)
            for row in found:
                upper = rows[row["above_id"]]
                self.assertEqual(upper["disk"], above.name, row)
                self.assertLessEqual(upper["start_ns"], row["start_ns"])
                if "shares" not in upper and "shares" not in row:
                    self.assertEqual((upper.get("pid"), upper.get("file")),
                                     (row.get("pid"), row.get("file")), row)

    def test_ext4_on_lvm_on_luks(self):
        disk = Disk("vda")
        volume, crypt = volume_on_crypt(self, disk)
        point = ext4(self, volume, "8M")
        run("sync", "-f", point)
        alone = Trace(self, "-d", disk)
        with self.both_engines("-d", f"{volume},{crypt},{disk}") as traces:
            alone.armed()
            first = self.finished(*writer(point / "file", "count=2"))
            second = self.finished(*writer(point / "file", "count=1", "seek=2"))
            run("sync", "-f", point)
            reader = self.finished("dd", f"if={point}/file", "of=/dev/null", "iflag=direct",
                                   "bs=1M", "status=none")
        for trace in *traces, alone.stop():
            self.assertEqual(written(trace, "pid", disk=disk.name),
                             {("file", first): 2 * MIB, ("file", second): MIB})
            self.assertEqual(data(trace.where(op="read", disk=disk.name), "pid"),
                             {("file", reader): 3 * MIB})
        for trace in traces:
            self.check_story(trace, volume, crypt, disk)
            top = trace.where(disk=volume.name)
            self.assertEqual((trace.summary["ios"], trace.summary["bytes"]),
                             (len(top), sum(row["bytes"] for row in top)))
        self.assertEqual(alone.summary["bytes"], traces[0].summary["bytes"])

    def check_device(self, top, *bottoms, copies=1):
        """Direct writes and reads of a device, with only the disks beneath traced, and with all."""
        names = ",".join(disk.name for disk in bottoms)
        alone = Trace(self, "-d", names)
        with self.both_engines("-d", f"{top},{names}") as traces:
            alone.armed()
            pids = [self.finished(*writer(top.path, "count=2", "bs=256k", "oflag=direct")),
                    self.finished(*top.reader(2, "bs=256k"))]
        for trace in *traces, alone.stop():
            sums = {(op, pid): sum(row["bytes"] for row in trace.where(op=op, pid=pid)
                                   if row["disk"] != top.name and "meta" not in row["flags"])
                    for op, pid in zip(("write", "read"), pids)}
            self.assertEqual(list(sums.values()), [copies * MIB // 2, MIB // 2], trace.rows)
        for trace in traces:
            self.assertEqual(tally(trace.where(pid=pids[0], op="write"), "above_disk").keys(),
                             {(None,), (top.name,)})

    def disk(self, **settings):
        return null_blk(self, memory_backed=1, size=64, **settings)

    def test_many_flushes_at_once(self):
        disk = self.disk(delay_ms=300, cache_size=1)
        top = mapper(self, "flushed", f"0 8192 linear {disk.path} 0")
        file = os.open(top.path, os.O_RDWR)
        self.addCleanup(os.close, file)
        with self.both_engines("-d", f"{top},{disk}", "--op", "flush") as traces:
            with ThreadPoolExecutor(16) as threads:
                list(threads.map(os.fdatasync, 16 * [file]))
        for trace in traces:
            above = {row["io_id"]: row["tid"] for row in trace.where(disk=top.name)}
            self.assertEqual(len(above), 16)
            self.assertEqual({row["tid"] == above[row["above_id"]] and "submitter" not in row
                              for row in trace.where(disk=disk.name)}, {True})

    def test_delay(self):
        disk = self.disk()
        self.check_device(mapper(self, "slow", f"0 8192 delay {disk.path} 64 20", "dm_delay"), disk)

    def test_thin(self):
        disk, metadata = self.disk(), self.disk()
        pool = mapper(self, "pool", f"0 65536 thin-pool {metadata.path} {disk.path} 128 0 "
                      "1 skip_block_zeroing", "dm_thin_pool")
        run("dmsetup", "message", "pool", 0, "create_thin 0")
        self.check_device(mapper(self, "thin", f"0 8192 thin {pool.path} 0"), disk)

    def test_multipath(self):
        # A path that keeps its data can sleep, which dm-multipath does not allow.
        paths = null_blk(self, delay_ms=20), null_blk(self, delay_ms=20)
        top = mapper(self, "paths", "0 8192 multipath 0 0 1 1 round-robin 0 2 1 "
                     f"{paths[0].path} 1 {paths[1].path} 1", "dm_multipath", "dm_round_robin")
        self.check_device(top, *paths)

        # One bio becomes 32 requests, which are all in flight together.
        piece = max(8192, PAGE)
        (top.queue / "max_sectors_kb").write_text(str(piece // 1024))
        with self.both_engines("-d", f"{top},{paths[0]},{paths[1]}") as traces:
            pid = self.finished(*top.reader(1, f"bs={32 * piece}"))
        for trace in traces:
            above = {row["io_id"]: row["sector"] for row in trace.where(disk=top.name, pid=pid)}
            self.assertEqual(sorted((row["sector"], above.get(row.get("above_id")))
                                    for row in trace.where(above_disk=top.name, pid=pid)),
                             [(at // 512, at // 512) for at in range(0, 32 * piece, piece)])

    def test_mirror(self):
        members = self.disk(), self.disk()
        self.check_device(raid(self, 1, *members), *members, copies=2)

    def test_nvme_multipath(self):
        head, paths = nvme_multipath(self)
        with self.both_engines(lossless=False) as traces:
            pid = self.finished(*head.reader(3))
        for trace in traces:
            self.assertEqual([row["above_disk"] for row in trace.where(pid=pid)
                              if row["disk"] in paths], 3 * [head.name])

    def test_reads_that_another_program_sends_down(self):
        """Whoever suspends dm-delay submits what it holds."""
        disk = self.disk()
        top = mapper(self, "slow", f"0 8192 delay {disk.path} 0 0", "dm_delay")
        run("dmsetup", "reload", "slow", "--table", f"0 8192 delay {disk.path} 0 600000")
        run("dmsetup", "resume", "slow")
        with self.both_engines("-d", f"{top},{disk}") as traces:
            reader = self.spawn(*top.reader(1))
            try:
                wait_for(lambda: "blkdev" in run("cat", f"/proc/{reader.pid}/stack").stdout,
                         "the read")
            finally:
                run("dmsetup", "suspend", "--nolockfs", "slow")
                run("dmsetup", "resume", "slow")
            self.assertEqual(reader.wait(), 0)
        for trace in traces:
            self.assertEqual(tally(trace.where(disk=disk.name), "pid", "above_disk"),
                             {(reader.pid, top.name): 1})

    def test_mirror_with_a_bitmap(self):
        """The writer's own thread submits the copies, when it unplugs."""
        members = self.disk(), self.disk()
        run("modprobe", "raid1")
        run("mdadm", "-q", "--create", "/dev/md0", "--run", "-l1", "-n2", "-e1.2", "--assume-clean",
            "--bitmap=internal", *(member.path for member in members))
        self.addCleanup(run, "mdadm", "--stop", "/dev/md0")
        with self.both_engines("-d", f"md0,{members[0]}", lossless=False) as traces:
            # Only a batch is submitted under a plug.
            pid = self.finished(*fio_command(
                Disk("md0"), "--rw=write:4k", "--offset=1m", "--number_ios=9", "--iodepth=3",
                "--iodepth_batch=3", "--iodepth_batch_complete=3", "--output=/dev/null"))
        for trace in traces:
            rows = trace.where(op="write", disk=members[0].name)
            self.assertEqual(tally([row for row in rows if row["sector"] >= 99 * 8],
                                   "pid", "above_disk"), {(pid, "md0"): 9})
            # Its superblock is no journal. Older kernels do not mark it.
            self.assertIn({(row.get("file"), "meta" in row["flags"])
                           for row in rows if row["sector"] < 99 * 8},
                          ({("[metadata]", True)}, {(None, False)}))

    def test_loop(self):
        disk = self.disk()
        point = ext4(self, disk)
        for name in "cached", "direct":
            self.finished(*writer(point / name, "count=2", "conv=fsync"))
        run("dd", f"if={point}/cached", "iflag=nocache", "count=0")
        loops = (loop(self, backing=point / "cached", options=("--offset", 65536)),
                 loop(self, backing=point / "direct", options=("--direct-io=on",)))
        run("sync", "-f", point)
        with self.both_engines("-d", f"{disk},{loops[0]},{loops[1]}") as traces:
            pids = [self.finished(*writer(each.path, "count=3", "bs=16k", "oflag=direct"))
                    for each in loops]
            reader = self.finished(*loops[1].reader(2))
            run("sync", "-f", point)
        for trace in traces:
            self.assertEqual(written(trace, "pid", "above_disk", disk=disk.name),
                             {("cached", pids[0], loops[0].name): 12 * BLOCK,
                              ("direct", pids[1], loops[1].name): 12 * BLOCK})
            self.assertEqual(data(trace.where(op="read"), "pid"), {("direct", reader): 2 * BLOCK})


class Held(OwnerCase):
    def test_io_max(self):
        group, inside = cgroup(self, "limited")
        disk = null_blk(self, memory_backed=1, size=64)
        point = ext4(self, disk)
        self.finished(*writer(point / "file", "count=1", "conv=fsync"))
        (group / "io.max").write_text(f"{disk.major}:{disk.minor} wiops=4")
        log = self.file()
        slow = Trace(self, "-d", disk, "--cgroup", group, "--min-lat", "100ms")
        with self.both_engines("-d", disk, "--op", "write") as traces:
            slow.armed()
            run("strace", "-fTo", log, "-e", "trace=write", *inside,
                *writer(point / "file", "count=6", "bs=4k", "oflag=direct"))
        calls = re.findall(r"^(\d+) .* = 4096 <([\d.]+)>$", log.read_text(), re.M)
        for trace in traces:
            rows = trace.where(file=str(point / "file"), pid=int(calls[0][0]), cgroup="/limited")
            self.assertEqual([row["offset"] for row in rows], [i * BLOCK for i in range(6)])
            for row, (_, seconds) in zip(rows, calls):
                self.assertLess(row.get("held_ns", 0) + row["latency_ns"], float(seconds) * 1e9)
            self.assertIn(f" wbytes={sum(row['bytes'] for row in rows)} ",
                          (group / "io.stat").read_text())
            # At four a second, the first is free and the rest wait.
            self.assertGreater(sum(row.get("held_ns", 0) for row in rows), 500 * MS)
            self.assertEqual({(row["via"], row["submitter"]["comm"][:7]) for row in rows
                              if "held_ns" in row}, {("worker", "kworker")})
        self.assertGreaterEqual(len(slow.stop().where(file=str(point / "file"))), 2)

    def test_stuck_behind_io_max(self):
        group, inside = cgroup(self, "stopped")
        disk = null_blk(self)
        limit = group / "io.max"
        limit.write_text(f"{disk.major}:{disk.minor} rbps=2")
        trace = self.trace("-d", disk, "--stuck-after", "200ms")
        reader = self.spawn(*inside, *disk.reader(1))
        try:
            wait_for(lambda: trace.printed('"stuck"'), "the report")
        finally:
            limit.write_text(f"{disk.major}:{disk.minor} rbps=max")
            self.assertEqual(reader.wait(), 0)
        (stuck,), (row,) = trace.stop().of("stuck"), trace.rows
        self.assertEqual((stuck["pid"], stuck["still_held"], row["pid"]),
                         (reader.pid, True, reader.pid))
        self.assertGreaterEqual(row["held_ns"], stuck["age_ns"])

    def test_held_since_before_the_trace(self):
        group, inside = cgroup(self, "earlier")
        disk = null_blk(self)
        limit = group / "io.max"
        limit.write_text(f"{disk.major}:{disk.minor} rbps=2")
        reader = self.spawn(*inside, *disk.reader(1))
        try:
            wait_for(lambda: "blkdev" in run("cat", f"/proc/{reader.pid}/stack").stdout, "the read")
            trace = self.trace("-d", disk)
        finally:
            limit.write_text(f"{disk.major}:{disk.minor} rbps=max")
            self.assertEqual(reader.wait(), 0)
        self.assertEqual(tally(trace.stop().rows, "pid", "owner_unknown", "cgroup"),
                         {(None, "before_trace", "/earlier"): 1})

    def test_the_wait_for_a_tag(self):
        disk = null_blk(self, delay_ms=50, hw_queue_depth=1)
        file = os.open(disk.path, os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, file)
        with self.both_engines("-d", disk) as traces:
            with reading([(file, 0)], [(file, MIB)]):
                pass
        for trace in traces:
            first, second = trace.rows
            self.assertNotIn("held_ns", first)
            self.assertLess(second["start_ns"] - second["held_ns"], first["end_ns"])
            self.assertGreater(second["start_ns"], first["end_ns"])

    def test_io_cost(self):
        group, inside = cgroup(self, "weighed")
        disk = null_blk(self)
        charge_io_cost(disk, 10)
        with self.both_engines("-d", disk) as traces:
            pid = self.finished(*inside, *disk.reader(6))
        for trace in traces:
            self.assertGreater(sum(row.get("held_ns", 0) for row in trace.where(pid=pid)), 200 * MS)

    def test_workers_of_io_uring(self):
        disk = null_blk(self)
        with self.both_engines("-d", disk) as traces:
            pid = self.finished(*fio_command(disk, "--ioengine=io_uring", "--force_async=1",
                                             "--number_ios=20", "--output=/dev/null"))
        for trace in traces:
            self.assertEqual(tally(trace.rows, "pid", "process"), {(pid, "fio"): 20})
            self.assertTrue(any(row["comm"].startswith("iou-wrk") for row in trace.rows))

    def test_zoned_writes(self):
        """From Linux 6.10, a worker submits each write that had to wait for its zone."""
        disk = null_blk(self, delay_ms=5, zoned=1, zone_size=8, size=64)
        self.setting(disk.queue / "scheduler", "mq-deadline")
        self.setting(disk.queue / "max_sectors_kb", max(32, PAGE // 1024))
        with self.both_engines("-d", disk, "--op", "write") as traces:
            pid = self.finished(*writer(disk.path, "count=1", "oflag=direct"))
        for trace in traces:
            self.assertEqual(tally(trace.rows, "pid"), {(pid,): len(trace.rows)})
            self.assertEqual(sum(row["bytes"] for row in trace.rows), MIB)


class Status(OwnerCase):
    def test_failed_nvme_command(self):
        disk = Disk("nvme0n1")
        with self.both_engines("-d", disk, "--op", "passthrough") as traces:
            done = [run("nvme", "io-passthru", disk.path, "--namespace-id=1", f"--opcode={opcode}",
                        check=False).returncode for opcode in (0, 0x7c)]
        self.assertEqual([bool(status) for status in done], [False, True])
        for trace in traces:
            self.assertEqual(["error" in row for row in trace.rows], [False, True])


if __name__ == "__main__":
    tap.main()
