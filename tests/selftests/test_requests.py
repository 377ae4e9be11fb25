#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Each request gets one right row from both engines. The judges are fio and the disk's counters."""
import errno
import fcntl
import os
import re
import struct
from pathlib import Path
from statistics import mean, median

import tap
from devices import (BLKDISCARD, BLKZEROOUT, SCSI_DEBUG, Disk, cgroup, ext4, fio, loop, mapper,
                     null_blk, scsi_debug, uses_scsi_debug)
from guest import MS, SYSFS_MODULE, Case, ctl, run, tally, wait_for


CHANGELING = """
import mmap, os, sys
page, files = mmap.mmap(-1, 4096), [os.open(path, os.O_DIRECT) for path in sys.argv[3:]]
homes = [os.open(f"{path}/cgroup.procs", os.O_WRONLY) for path in sys.argv[1:3]]
name = os.open("/proc/self/comm", os.O_WRONLY)
for n in range(60):
    if n % 3 == 0:
        os.write(name, b"name%d" % (n // 3))
    if n % 5 == 0:
        os.write(homes[n // 5 % 2], b"0")
    os.preadv(files[n % 4], [page], n % 2 * 4096)
"""


class Counts(Case):
    @tap.long
    def test_owner_beside_a_busy_loop(self):
        for disk in Disk("sda"), Disk("nvme0n1"), Disk("vda"), loop(self), null_blk(self):
            with self.subTest(disk=disk.name):
                with self.both_engines("-d", disk) as traces:
                    loops = [self.spawn("sh", "-c", "while :; do :; done") for _ in range(2)]
                    dd = self.spawn(*disk.reader(100, "skip=10"))
                    self.assertEqual(dd.wait(), 0)
                    for each in loops:
                        each.kill()
                for trace in traces:
                    self.assertEqual(
                        [(row["sector"], row["bytes"]) for row in trace.rows],
                        [(80 + 8 * i, 4096) for i in range(100)])
                    self.assertEqual(
                        tally(trace.rows, "comm", "pid", "tid", "op", "disk", "major", "minor"),
                        {("dd", dd.pid, dd.pid, "read", disk.name, disk.major, disk.minor): 100})
                    for row in trace.rows:
                        self.assertEqual(row["end_ns"] - row["start_ns"], row["latency_ns"])
                        self.assertEqual(row["queue_ns"] + row["device_ns"], row["latency_ns"])

    def test_a_thread_that_changes_between_its_reads(self):
        """Each bio is at the address of the last, so it finds that one's entry as it was left."""
        disk = null_blk(self, memory_backed=1)
        raw = null_blk(self)
        point = ext4(self, disk)
        for name in "ab":
            (point / name).write_bytes(bytes(8192))
        os.sync()
        homes = [cgroup(self, name)[0] for name in ("one", "two")]
        paths = [point / "a", raw.path, point / "b", point / "b"]
        with self.both_engines("--disk", disk, "--disk", raw, "--files", "--op", "read") as traces:
            run("python3", "-c", CHANGELING, *homes, *paths)
        wanted = [(f"name{n // 3}", f"/{homes[n // 5 % 2].name}",
                   None if n % 4 == 1 else str(paths[n % 4]), None if n % 4 == 1 else n % 2 * 4096)
                  for n in range(60)]
        for trace in traces:
            self.assertEqual([tuple(map(row.get, ("comm", "cgroup", "file", "offset")))
                              for row in trace.rows], wanted)

    def test_eight_reads_of_one_sector(self):
        disk = null_blk(self, delay_ms=5)
        with self.both_engines("-d", disk) as traces:
            job = fio(disk, "--iodepth=8", "--size=4k", "--io_size=1600k", "--norandommap",
                      "--time_based", "--runtime=500ms")
        self.assertGreater(job["read"]["total_ios"], 16)
        for trace in traces:
            self.assertEqual(tally(trace.rows, "sector"), {(0,): job["read"]["total_ios"]})
            self.assertGreaterEqual(min(row["device_ns"] for row in trace.rows), 5 * MS)
            self.assertTrue(any(later["start_ns"] < row["end_ns"]
                                for row, later in zip(trace.rows, trace.rows[4:])))

    def check_io_uring(self, disk, *options):
        self.setting(disk.queue / "nomerges", 2)
        with self.both_engines("-d", disk) as traces:
            job = fio(disk, "--ioengine=io_uring", "--iodepth=32", "--number_ios=2000",
                      "--iodepth_batch_submit=8", *options)
        for trace in traces:
            self.assertEqual(len(trace.rows), job["read"]["total_ios"])
            self.assertEqual(sum(row["bytes"] for row in trace.rows), job["read"]["io_bytes"])
            self.assertTrue(all("pid" in row and "queue_ns" in row for row in trace.rows))

    def test_io_uring_on_nvme(self):
        self.check_io_uring(Disk("nvme0n1"))

    def test_io_uring_without_statistics(self):
        disk = Disk("nvme0n1")
        self.setting(disk.queue / "iostats", 0)
        # Writeback throttling, where it is on, has requests stamped too.
        run("sh", "-c", f"echo 0 >{disk.queue}/wbt_lat_usec", check=False)
        self.check_io_uring(disk)
        self.assertEqual(disk.counted().reads, 0)

    def test_io_uring_with_poll_queues(self):
        def reload_driver(*parameters):
            run("rmmod", "nvme")
            run("modprobe", "nvme", *parameters)
            disk = Disk("nvme0n1")
            os.close(os.open(disk.path, os.O_RDONLY))
            return disk

        self.addCleanup(reload_driver)
        disk = reload_driver("poll_queues=2")
        self.assertEqual((disk.queue / "io_poll").read_text(), "1\n")
        self.check_io_uring(disk, "--hipri")

    def test_split(self):
        disk = Disk("sda")
        self.setting(disk.queue / "max_sectors_kb", 64)
        with self.both_engines("-d", disk) as traces:
            disk.read(1, "bs=1M")
        self.assertEqual(disk.counted().reads, 16)
        self.assertEqual(tally(traces[0].rows, "sector", "bytes", "comm"),
                         {(128 * i, 65536, "dd"): 1 for i in range(16)})

    def test_merges(self):
        # Rising and falling batches merge bios; a random fill also merges whole requests.
        patterns = ("--rw=read",), ("--rw=read:-8k",), ("--rw=randread", "--iodepth_batch_submit=1")
        disk = null_blk(self, delay_ms=5, hw_queue_depth=1)
        self.setting(disk.queue / "scheduler", "mq-deadline")
        self.setting(disk.queue / "nr_requests", 128)
        for pattern in patterns:
            with self.subTest(pattern=pattern):
                disk.mark()
                with self.both_engines("-d", disk) as traces:
                    job = fio(disk, "--iodepth=64", "--iodepth_batch_submit=16", "--size=512k",
                              "--iodepth_batch_complete_min=16", *pattern)
                counted = disk.counted()
                self.assertGreater(counted.read_merges, 0)
                self.assertEqual(tally(traces[0].rows, "comm"), {("fio",): counted.reads})
                self.assertEqual(sum(row["bytes"] for row in traces[0].rows),
                                 job["read"]["io_bytes"])

    def test_sync_writes_and_their_flushes(self):
        disk = Disk("sda")
        self.assertEqual((disk.queue / "write_cache").read_text(), "write back\n")
        self.assertEqual((disk.queue / "fua").read_text(), "0\n")
        for scheduler in "none", "mq-deadline":
            with self.subTest(scheduler=scheduler):
                self.setting(disk.queue / "scheduler", scheduler)
                disk.mark()
                with self.both_engines("-d", disk) as traces:
                    disk.write(20, "oflag=dsync")
                flushes = disk.counted().flushes
                self.assertGreaterEqual(flushes, 20)
                self.assertEqual(tally(traces[0].rows, "op", "comm", "bytes"),
                                 {("write", "dd", 4096): 20, ("flush", "dd", 0): flushes})
                self.assertEqual([row["sector"] for row in traces[0].where(op="write")],
                                 list(range(0, 160, 8)))
                self.assertTrue(all("sync" in row["flags"] for row in traces[0].where(op="write")))
                self.assertFalse(any("sector" in row for row in traces[0].where(op="flush")))

    @uses_scsi_debug
    def test_five_operations(self):
        for disk, command in (scsi_debug(self, "lbpu=1", "lbpws=1"), ("sg_inq", "-o")), \
                             (Disk("nvme0n1"), ("nvme", "flush")):
            with self.subTest(disk=disk.name), open(disk.path, "r+b", buffering=0) as device:
                with self.both_engines("-d", disk) as traces:
                    disk.read(1, "skip=1")
                    disk.write(1, "seek=2")
                    fcntl.ioctl(device, BLKDISCARD, struct.pack("QQ", 1 << 20, 1 << 20))
                    fcntl.ioctl(device, BLKZEROOUT, struct.pack("QQ", 2 << 20, 1 << 16))
                    run(*command, disk.path)
                rows = traces[0].rows
                self.assertEqual([(row["op"], row["sector"], row["bytes"]) for row in rows[:4]],
                                 [("read", 8, 4096), ("write", 16, 4096),
                                  ("discard", 2048, 1 << 20), ("write_zeroes", 4096, 1 << 16)])
                self.assertEqual(set(tally(rows[4:], "op", "comm", "sector")),
                                 {("passthrough", command[0], None)})


class Trouble(Case):
    @uses_scsi_debug
    def test_medium_error_inside_a_large_read(self):
        disk = scsi_debug(self, "opts=2", "medium_error_start=4200", "medium_error_count=8")
        with self.both_engines("-d", disk) as traces:
            failed = run(*disk.reader(1, "bs=256K", "skip=8"), check=False)
        self.assertEqual(disk.counted().reads, 1)
        (row,) = traces[0].rows
        self.assertEqual((row["sector"], row["bytes"], row["comm"]), (4096, 256 << 10, "dd"))
        self.assertIn(os.strerror(getattr(errno, row["error"])), failed.stderr)

    @uses_scsi_debug
    def test_partial_completions_once_an_end_has_been_skipped(self):
        disk, busy = scsi_debug(self), Disk("nvme0n1")
        trace = self.trace("--hook=kprobe", "-d", disk, "-d", busy, "--min-size=64K")
        # An interrupt has to land in another kprobe's handler, which not every kernel allows.
        for _ in range(3):
            if not re.search(r"(update_request|batch), skipped", ctl("status").stdout):
                fio(busy, "--iodepth=32", "--number_ios=5000")
        # Every other command moves only half of its data, and is issued again for the rest.
        self.setting(SCSI_DEBUG / "opts", "0x100")
        self.setting(SCSI_DEBUG / "every_nth", 2)
        disk.read(10, "bs=64K")
        rows = trace.stop().rows
        self.assertEqual([row["bytes"] for row in rows], 10 * [64 << 10])
        self.assertTrue(any(row.get("requeues") for row in rows))

    @uses_scsi_debug
    def test_requeues_of_a_busy_host(self):
        disk = scsi_debug(self)
        tracing = Path("/sys/kernel/tracing")
        self.setting(SCSI_DEBUG / "opts", "0x8000")
        self.setting(SCSI_DEBUG / "every_nth", 3)
        self.setting(tracing / "events/block/block_rq_issue/enable", 1)
        (tracing / "trace").write_text("")
        with self.both_engines("-d", disk) as traces:
            disk.read(30)
        issues = (tracing / "trace").read_text().count(f"rq_issue: {disk.major},{disk.minor} ")
        self.assertGreater(issues, 30)
        self.assertEqual([row["sector"] for row in traces[0].rows], list(range(0, 240, 8)))
        self.assertEqual(sum(row.get("requeues", 0) for row in traces[0].rows), issues - 30)

    @uses_scsi_debug
    def test_requeued_requests_that_grow(self):
        disk = scsi_debug(self, "ndelay=2000000")
        self.setting(disk.queue / "scheduler", "none")
        self.setting(SCSI_DEBUG / "opts", "0x8000")
        self.setting(SCSI_DEBUG / "every_nth", 2)
        with self.both_engines("-d", disk) as traces:
            job = fio(disk, "--rw=read", "--iodepth=32", "--size=2M")
        self.assertEqual(len(traces[0].rows), disk.counted().reads)
        self.assertEqual(sum(row["bytes"] for row in traces[0].rows), job["read"]["io_bytes"])

    def test_queue_time_and_device_time(self):
        disk = null_blk(self, delay_ms=5, hw_queue_depth=1)
        self.setting(disk.queue / "scheduler", "mq-deadline")
        self.setting(disk.queue / "nr_requests", 32)
        with self.both_engines("-d", disk) as traces:
            job = fio(disk, "--iodepth=16", "--number_ios=200")["read"]
        # With one request in the device at a time, fio's rate is the judge of the device's time.
        each_ns = job["runtime"] * MS / job["total_ios"]
        for trace in traces:
            self.assertEqual(tally(trace.rows, "comm"), {("fio",): disk.counted().reads})
            self.assertTrue(5 * MS <= median(row["device_ns"] for row in trace.rows) <= each_ns)
            latency = mean(row["latency_ns"] for row in trace.rows)
            self.assertTrue(0.7 < latency / job["lat_ns"]["mean"] < 1.02, (latency, job["lat_ns"]))
            self.assertGreater(mean(row["queue_ns"] for row in trace.rows), latency / 2)

    @uses_scsi_debug
    def test_io_older_than_the_trace(self):
        disk = scsi_debug(self)
        self.setting(SCSI_DEBUG / "delay", 1000)
        dd = self.spawn(*disk.reader(1, "skip=5"))
        wait_for(disk.in_flight, "the read")
        with self.both_engines("-d", disk) as traces:
            self.assertEqual(disk.in_flight(), 1)
            dd.wait()
        for trace in traces:
            (row,) = trace.rows
            self.assertEqual((row["op"], row["sector"], row["bytes"]), ("read", 40, 4096))
            self.assertFalse(row.keys() & {"pid", "comm", "start_ns", "latency_ns", "queue_ns"})

    def test_disks_that_come_and_go(self):
        with self.both_engines() as traces:
            first = null_blk(self, delay_ms=2)
            first.read(3)
            dd = self.spawn(*first.reader(100000))
            wait_for(lambda: first.counted().reads > 20, "some reads")
            first.remove()
            dd.wait()
            second = null_blk(self)
            second.write(5)
        self.assertGreater(len(traces[0].where(disk=first.name, comm="dd", op="read")), 20)
        self.assertEqual(tally(traces[0].where(op="write"), "disk", "comm"),
                         {(second.name, "dd"): 5})

    def test_clones_of_multipath_have_the_owner_above(self):
        path = null_blk(self)
        disk = mapper(self, "paths", f"0 65536 multipath 0 0 1 1 round-robin 0 1 1 {path.path} 1",
                      "dm_multipath", "dm_round_robin")
        with self.both_engines("-d", disk, "-d", path) as traces:
            disk.read(10)
        self.assertEqual(tally(traces[0].rows, "disk", "comm", "error"),
                         {(disk.name, "dd", None): 10, (path.name, "dd", None): 10})


class Fallbacks(Case):
    def test_each_hook_that_a_kernel_may_lack(self):
        disk = Disk("sda")
        for skipped in ("block_io_start,blk_account_io_start",
                        "blk_account_io_start,blk_insert_flush"):
            with self.subTest(skipped=skipped):
                self.setting(SYSFS_MODULE / "parameters/skip_hooks", skipped)
                disk.mark()
                with self.both_engines("-d", disk) as traces:
                    disk.write(5, "oflag=dsync")
                self.assertEqual(tally(traces[0].rows, "op", "comm"),
                                 {("write", "dd"): 5, ("flush", "dd"): disk.counted().flushes})

    def test_kprobes_alone(self):
        disk = Disk("nvme0n1")
        self.setting(SYSFS_MODULE / "parameters/skip_hooks", "block_rq_issue,block_rq_complete")
        trace = self.trace("-d", disk)
        fio(disk, "--iodepth=32", "--number_ios=2000")
        trace.stop()
        self.assertEqual(trace.header["engine"], "kprobe")
        self.assertEqual(len(trace.rows) + trace.lost, disk.counted().reads)


if __name__ == "__main__":
    tap.main()
