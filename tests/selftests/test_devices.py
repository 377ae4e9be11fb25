#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Partitions and devices built on others. The judges are dd, sysfs and the disks' counters."""
import fcntl
import os
import struct

import kernel
import tap
from devices import (BLKZEROOUT, Disk, ext4, is_kernel_thread, loop, mapper, null_blk,
                     nvme_multipath, raid, scsi_debug, stat_of, uses_scsi_debug, volume_on_crypt)
from guest import (MS, SYSFS_MODULE, Case, Trace, ctl, json_lines, only_if, replay, run,
                   tally, wait_for)
from layout import PAGE

# Such a bio has forgotten its partition by the time that a hook sees it.
BIOS_NAME_DISKS = kernel.declares("blk_types.h", "bi_disk")
# A bio holds up to 256 pages.
CHAIN = 1024 * PAGE


def listed():
    lines = json_lines(ctl("list", "disks", "--format", "json").stdout)
    return {line["disk"]: line for line in lines}


def total(rows):
    return sum(row["bytes"] for row in rows)


class Partitions(Case):
    @uses_scsi_debug
    def test_every_spelling_of_the_second_partition(self):
        disk = scsi_debug(self, "num_parts=2")
        first, second = Disk(f"{disk}1"), Disk(f"{disk}2")
        start = int((second.sysfs / "start").read_text())
        point = ext4(self, second, "8M")
        run("mount", "-o", "remount,ro", point)
        link = self.file()
        link.symlink_to(second.path)
        spellings = second.path, f"{second.major}:{second.minor}", link, point / "lost+found"
        recording = self.file()

        others = [Trace(self, "-d", spelling) for spelling in spellings]
        whole = self.trace("-d", f"{disk.major}:{disk.minor}", "-w", recording)
        for trace in others:
            trace.armed()
        second.mark()
        with self.both_engines("-d", second) as traces:
            first.write(3, "oflag=dsync")
            second.read(5, "skip=2")
            disk.read(2)
        self.assertEqual(second.counted().reads, 5)
        for trace in *traces, *(trace.stop() for trace in others):
            flushes = trace.where(op="flush", partition=None) if BIOS_NAME_DISKS else []
            self.assertEqual(tally((row for row in trace.rows if row not in flushes),
                                   "disk", "partition", "comm", "sector"),
                             {(disk.name, second.name, "dd", start + 16 + 8 * i): 1
                              for i in range(5)})
            self.assertEqual(trace.summary["filtered"], 0)
        self.assertIn(f"lost+found is on {second}\n", others[-1].messages)
        self.assertEqual(tally((row for row in whole.stop().rows if row["bytes"]), "partition"),
                         {(first.name,): 3, (second.name,): 5, (None,): 2})
        self.assertEqual(replay(recording, "-d", second).rows, whole.where(partition=second.name))

        line = listed()[disk.name]
        self.assertEqual((line["partitions"], line["stacked"], line["bytes"], line["minor"]),
                         ([first.name, second.name], False, 32 << 20, disk.minor))
        self.assertRefused(ctl("start", "-d", f"{disk}3", check=False), 1, "no disk", disk.name)
        self.assertRefused(ctl("start", "-d", self.folder, check=False), 1, "no single disk")


class Stacks(Case):
    def dd(self, disk, operation, count):
        """Does direct I/O of 4 KiB from sector 80 on, and returns the rows that it should make."""
        words = disk.reader(count, "skip=10") if operation == "read" else (
            "dd", "if=/dev/zero", f"of={disk.path}", "oflag=direct", "bs=4096", "status=none",
            f"count={count}", "seek=10")
        dd = self.spawn(*words)
        self.assertEqual(dd.wait(), 0)
        return [(operation, 80 + 8 * i, 4096, "dd", dd.pid, True) for i in range(count)]

    def assertRows(self, rows, expected):
        keys = "op", "sector", "bytes", "comm", "pid", "stacked"
        self.assertEqual([tuple(row.get(key) for key in keys) for row in rows], expected)

    def test_delay_and_mirror(self):
        below, legs = null_blk(self), (loop(self), loop(self))
        slow = mapper(self, "slow", f"0 8192 delay {below.path} 0 100", "dm_delay")
        array = raid(self, 1, *legs)
        recording = self.file()
        everything = Trace(self, "-w", recording)
        alone = [Trace(self, "-d", name) for name in ("slow", "/dev/mapper/slow")]
        for trace in everything, *alone:
            trace.armed()
        for disk in below, *legs:
            disk.mark()
        with self.both_engines("-d", "all") as traces:
            reads, writes = self.dd(slow, "read", 5), self.dd(array, "write", 6)
            # This one is added while the traces run.
            broken = mapper(self, "broken", f"0 8 error\n8 8 linear {below.path} 0")
            self.assertIn("Input/output error", run(*broken.reader(1), check=False).stderr)
        moved = sum(disk.counted_bytes() for disk in (below, *legs))
        self.assertEqual(moved, (5 + 2 * 6) * 4096)

        for trace in *traces, everything.stop():
            self.assertRows(trace.where(disk=slow.name, disk_alias="slow"), reads)
            self.assertRows(trace.where(disk="md0"), writes)
            self.assertEqual(tally(trace.where(disk=broken.name), "error", "disk_alias", "stacked"),
                             {("EIO", "broken", True): 1})
            # A delay counts whole ticks of the clock, which an emulator delivers late.
            for upper, lower in zip(trace.where(disk=slow.name), trace.where(disk=below.name)):
                self.assertGreater(lower["start_ns"] - upper["start_ns"], 50 * MS)
                self.assertGreaterEqual(upper["end_ns"], lower["start_ns"])
                self.assertNotIn("queue_ns", upper)
            for disk in below, *legs:
                self.assertEqual(total(trace.where(disk=disk.name, stacked=None)),
                                 disk.counted_bytes())
            self.assertEqual((trace.summary["bytes"], trace.summary["stacked"]),
                             ((5 + 6 + 1) * 4096, 5 + 2 * 6))
        for trace in alone:
            self.assertRows(trace.stop().rows, reads)
            self.assertEqual(trace.summary["bytes"], 5 * 4096)
        self.assertEqual(replay(recording).objects, everything.objects)
        self.assertEqual(replay(recording, "-d", "md0").summary["bytes"], 6 * 4096)
        self.assertEqual(listed()["md0"]["built_on"], [leg.name for leg in legs])

    def test_volume_on_an_encrypted_disk(self):
        disk = null_blk(self, memory_backed=1, size=32)
        volume, crypt = volume_on_crypt(self, disk)
        disk.mark()
        with self.both_engines("-d", "vg-data", "-d", "secret", "-d", disk) as traces:
            writes = self.dd(volume, "write", 4)
        for trace in traces:
            self.assertRows(trace.where(disk=volume.name, disk_alias="vg-data"), writes)
            self.assertEqual(tally(trace.where(disk_alias="secret"), "comm", "kernel_thread"),
                             {("dd", None): 4})
            rows = trace.where(disk=disk.name)
            self.assertEqual(tally(rows, "comm", "via"), {("dd", "worker"): disk.counted().writes})
            self.assertTrue(all(is_kernel_thread(row["submitter"]["pid"]) for row in rows), rows)
            self.assertEqual(trace.summary["bytes"], disk.counted_bytes())
        lines = listed()
        self.assertEqual([(lines[each.name].get("disk_alias"), lines[each.name]["built_on"])
                          for each in (volume, crypt, disk)],
                         [("vg-data", [crypt.name]), ("secret", [disk.name]), (None, [])])
        self.assertRegex(ctl("list", "disks").stdout, f"\n{volume} .* vg-data +on {crypt}\n")

    def test_loop_devices_count_once(self):
        disk, bare = Disk("vda"), null_blk(self)
        image = ext4(self, disk) / "an image"
        image.write_bytes(bytes(1 << 20))
        run("sync", "-f", image)
        on_file, on_device = (loop(self, backing=path, options=["--direct-io=on"])
                              for path in (image, bare.path))
        in_memory = loop(self)
        image.unlink()
        os.sync()
        alone = self.trace("-d", on_file)
        disk.mark(), bare.mark()
        with self.both_engines() as traces:
            reads = self.dd(on_file, "read", 5)
            self.dd(on_device, "read", 3)
            in_memory.read(2)
        self.assertEqual((disk.counted_bytes(), bare.counted_bytes()), (5 * 4096, 3 * 4096))
        for trace in traces:
            self.assertRows(trace.where(disk=on_file.name), reads)
            self.assertEqual((trace.summary["bytes"], trace.summary["stacked"]), (10 * 4096, 8))
        self.assertEqual(alone.stop().summary["bytes"], 5 * 4096)
        disks = on_file, on_device, in_memory
        self.assertEqual([listed()[each.name]["built_on"] for each in disks],
                         [[disk.name], [bare.name], []])

    def test_chained_bios(self):
        """Zeroes that a device cannot write by itself are sent as a chain of writes."""
        below = null_blk(self)
        disk = mapper(self, "chained", f"0 {CHAIN // 512} linear {below.path} 0")
        device = self.enterContext(open(disk.path, "r+b", buffering=0))
        self.setting(SYSFS_MODULE / "parameters/skip_hooks", "bio_endio")
        blind = self.trace("-d", disk)
        self.setting(SYSFS_MODULE / "parameters/skip_hooks", "")
        with self.both_engines("-d", disk) as traces:
            fcntl.ioctl(device, BLKZEROOUT, struct.pack("QQ", 0, CHAIN))
        rows = traces[0].rows
        self.assertGreater(len(rows), 1)
        self.assertEqual(total(rows), below.counted_bytes())
        # Only older kernels need that hook.
        lost = len(rows) - 1 if kernel.declares("blkdev.h", "blk_rq_is_scsi") else 0
        self.assertEqual((len(blind.stop().rows), blind.lost), (len(rows) - lost, lost))

    def test_chained_bio_waits_for_its_slowest_piece(self):
        slow, fast = null_blk(self), null_blk(self)
        disk = mapper(self, "uneven", f"0 8 delay {slow.path} 0 500\n"
                      f"8 {CHAIN // 512} linear {fast.path} 0", "dm_delay")
        device = self.enterContext(open(disk.path, "r+b", buffering=0))
        with self.both_engines("-d", disk, "-d", slow) as traces:
            fcntl.ioctl(device, BLKZEROOUT, struct.pack("QQ", 0, CHAIN))
        for trace in traces:
            (piece,), (first,) = trace.where(disk=slow.name), trace.where(disk=disk.name, sector=0)
            self.assertGreater(first["bytes"], piece["bytes"])
            self.assertLess(first["bytes"], total(trace.where(disk=disk.name)))
            self.assertGreaterEqual(first["end_ns"], piece["start_ns"])
            self.assertEqual(total(trace.where(disk=disk.name)), CHAIN)

    def test_split_bio_ends_with_its_slowest_piece(self):
        """A multipath head passes a bio on as it is. Its first piece here is slow, or fails."""
        below = null_blk(self).path
        table = (f"0 2048 linear {below} 0\n2048 8 delay {below} 0 500\n"
                 f"2056 2040 linear {below} 0\n4096 8 error\n4104 28664 linear {below} 0")
        head, paths = nvme_multipath(self, mapper(self, "uneven", table, "dm_delay").path)
        for path in paths:
            self.setting(f"/sys/block/{path}/queue/max_sectors_kb", PAGE // 1024)
        size = 4 * PAGE
        with self.both_engines("-d", head) as traces:
            statuses = [run(*head.reader(1, f"bs={size}", f"skip={at}"), check=False).returncode
                        for at in ((1 << 20) // size, (2 << 20) // size)]
            head.write(1, f"bs={size}", f"seek={(1 << 20) // size}", "oflag=dsync")
        self.assertEqual(statuses, [0, 1])
        for trace in traces:
            slow, failed, written = (row for row in trace.rows if row["bytes"])
            self.assertEqual([(row["bytes"], "error" in row) for row in (slow, failed, written)],
                             [(size, False), (size, True), (size, False)])
            self.assertGreater(min(slow["latency_ns"], written["latency_ns"]), 490 * MS)

    @only_if(not run("modprobe", "-n", "dm_cache_smq", check=False).returncode)
    def test_a_copy_that_is_chained_to_a_bio_is_no_piece_of_it(self):
        """A cache that writes through sends the origin a copy, which here ends long before."""
        metadata, origin = (null_blk(self, memory_backed=1, size=16) for _ in range(2))
        slow = mapper(self, "slow", f"0 8192 delay {null_blk(self).path} 0 300", "dm_delay")
        cache = mapper(self, "cache", f"0 1024 cache {metadata.path} {slow.path} {origin.path} 64 "
                       "1 writethrough smq 0", "dm_cache_smq")

        def is_cached():
            slow.mark()
            cache.read(1)
            return slow.counted().reads

        wait_for(is_cached, "the block to be promoted")
        with self.both_engines("-d", slow, "--op", "write") as traces:
            cache.write(1)
        for trace in traces:
            (row,) = trace.where(bytes=4096)
            self.assertGreater(row["latency_ns"], 290 * MS)

    def test_nvme_multipath(self):
        head, paths = nvme_multipath(self)
        point = ext4(self, head, "8M")
        data = point / "data"
        data.write_bytes(bytes(8192))
        run("mount", "-o", "remount,ro", point)

        def moved():
            return 512 * sum(stat.read_sectors + stat.write_sectors for stat in map(stat_of, paths))

        before = moved()
        with self.both_engines("--files") as traces:
            reads = self.dd(head, "read", 5)
            run("dd", f"if={data}", "of=/dev/null", "iflag=direct", "bs=8K", "count=1")
            head.write(1, "seek=4096", "oflag=dsync")
        for trace in traces:
            self.assertRows(trace.where(disk=head.name)[:5], reads)
            self.assertEqual(total(trace.where(disk=head.name, comm="dd")), moved() - before)
            self.assertEqual(trace.summary["bytes"], moved() - before)
            self.assertLessEqual({row["disk"] for row in trace.where(stacked=None)}, set(paths))
            self.assertEqual(tally(trace.where(file=str(data)), "stacked", "bytes"),
                             {(True, 8192): 1, (None, 8192): 1})
        self.assertEqual(listed()[head.name]["built_on"], paths)


if __name__ == "__main__":
    tap.main()
