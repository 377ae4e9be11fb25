#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Writeback is charged to whoever dirtied each page. The judge is what each process wrote."""
import errno
import fcntl
import os
import struct
import subprocess
import threading
import time
from pathlib import Path

import kernel
import tap
from devices import (QUIET_EXT4, Disk, btrfs, cgroup, ext4, f2fs, is_kernel_thread, mount_existing,
                     null_blk, uses_f2fs, xfs)
from guest import SYSFS_MODULE, Trace, only_if, replay, run, tally
from layout import BLOCK
from owned import MIB, OwnerCase, data, shares, writer, written


class Writeback(OwnerCase):
    def file_system(self, **settings):
        """One whose requests never span files, and are written only when that is asked for."""
        disk = null_blk(self, memory_backed=1, size=64, **settings)
        self.setting(disk.queue / "nomerges", 2)
        point = ext4(self, disk)
        run("sync", "-f", point)
        return disk, point

    def test_writers_that_have_gone(self):
        group, inside = cgroup(self, "writers")
        disk, point = self.file_system()
        (point / "older").write_bytes(bytes(BLOCK))
        big = self.spawn("sh", "-c", 'read go && exec "$@"', "sh",
                         *writer(point / "big", "count=16"), stdin=subprocess.PIPE)
        filters = ("--pid", big.pid), ("--cgroup", group), ("--comm", "tee")
        common, recording = ("-d", disk), self.file()
        filtered = [Trace(self, *common, *flags) for flags in filters]
        recorded = Trace(self, *common, "-w", recording)
        with self.both_engines(*common) as traces:
            for trace in recorded, *filtered:
                trace.armed()
            big.communicate(b"\n")
            grouped = self.finished(*inside, *writer(point / "grouped", "count=1"))
            run("tee", point / "named", input="x" * BLOCK)
            first = self.finished(*writer(point / "shared", "count=1"))
            last = self.finished(*writer(point / "shared", "count=1", "seek=1"))
            own = self.finished(*writer(point / "own", "count=1", "conv=fsync"))
            command = self.trace_command(*common, "--", "sh", "-c", '"$@" && sync -f "$0"', point,
                                         *writer(point / "command", "count=1"))

        for trace in traces:
            self.assertSameCounts(written(trace, "via"), {
                ("big", "writeback"): 16 * MIB, ("grouped", "writeback"): MIB,
                ("named", "writeback"): BLOCK, ("shared", "writeback"): 2 * MIB,
                ("command", "writeback"): MIB, ("own", None): MIB, ("older", "writeback"): BLOCK})
            self.assertLessEqual(
                {("big", big.pid, "dd"), ("grouped", grouped, "dd"), ("shared", last, "dd"),
                 ("own", own, "dd")}, written(trace, "pid", "comm").keys())
            self.assertEqual(written(trace, "pid")["shared", last], MIB)
            self.assertEqual(written(trace, "pid")["shared", first], MIB)
            for pid in {row["submitter"]["pid"] for row in trace.where(via="writeback")
                        if row.get("file", "").startswith("/")}:
                self.assertTrue(is_kernel_thread(pid))
            (older,) = trace.where(file=str(point / "older"))
            self.assertEqual((older.get("pid"), older["owner_unknown"]), (None, "before_trace"))
        self.assertEqual(written(command), {("command",): MIB})
        self.assertEqual(recorded.stop().objects, replay(recording).objects)
        expected = {("big",): 16 * MIB}, {("grouped",): MIB}, {("named",): BLOCK}
        for trace, flags, files in zip(filtered, filters, expected):
            self.assertEqual(written(trace.stop()), files)
            self.assertEqual(written(replay(recording, *flags)), files)

    def test_threads_that_share_a_file(self):
        """Each page has its own writer, in a file that was dirty before the trace."""
        disk, point = self.file_system()
        file = os.open(point / "log", os.O_WRONLY | os.O_CREAT)
        self.addCleanup(os.close, file)
        os.pwrite(file, bytes(2 * BLOCK), 60 * BLOCK)

        def write(pages):
            for page in pages:
                os.pwrite(file, bytes(BLOCK), page * BLOCK)

        threads = [threading.Thread(target=write, args=(pages,))
                   for pages in (range(0, 60, 3), range(1, 30, 3), range(2, 15, 3))]
        with self.both_engines("-d", disk) as traces:
            for thread in threads:
                thread.start()
                thread.join()
            os.fdatasync(file)
        expected = {("log", thread.native_id, None): count * BLOCK
                    for thread, count in zip(threads, (20, 10, 5))}
        for trace in traces:
            self.assertEqual(written(trace, "tid", "owner_unknown"),
                             expected | {("log", None, "before_trace"): 2 * BLOCK})
            rows = trace.where(file=str(point / "log"))
            self.assertEqual({row["submitter"]["tid"] for row in rows},
                             {os.getpid()})

    def check_file_system(self, make):
        """Small files share requests, and two processes share a file."""
        disk = Disk("vda")
        point = make(self, disk)
        run("mount", "-o", "remount,noatime", point)
        (point / "cold").write_bytes(os.urandom(16 * BLOCK))
        run("sync", "-f", point)
        run("dd", f"if={point}/cold", "iflag=nocache", "count=0")
        with self.both_engines("-d", disk) as traces:
            small = [self.finished(*writer(point / f"small{i}", "count=1", "bs=8k"))
                     for i in range(4)]
            first = self.finished(*writer(point / "shared", "count=2"))
            second = self.finished(*writer(point / "shared", "count=1", "seek=2"))
            direct = self.finished(*writer(point / "direct", "count=1", "oflag=direct"))
            reader = self.finished("dd", f"if={point}/cold", "of=/dev/null", "iflag=direct",
                                   "bs=64k", "status=none")
            run("sync", "-f", point)
        expected = {(f"small{i}", pid): 2 * BLOCK for i, pid in enumerate(small)}
        expected |= {("shared", first): 2 * MIB, ("shared", second): MIB, ("direct", direct): MIB}
        for trace in traces:
            self.assertEqual(data(trace.where(op="write") + trace.where(op="zone_append"), "pid"),
                             expected)
            self.assertEqual(data(trace.where(op="read"), "pid"), {("cold", reader): 16 * BLOCK})
            self.assertFalse([each for each in shares(trace.rows)
                              if each.get("comm", "").startswith("kworker")])
        return traces, {*small, first, second, direct}

    def test_ext4(self):
        traces, writers = self.check_file_system(ext4)
        for trace in traces:
            self.assertEqual({each["pid"] for each in shares(trace.where(file="[journal]"))
                              if each.get("via") == "journal"}, writers)

    def test_xfs(self):
        traces, writers = self.check_file_system(xfs)
        for trace in traces:
            self.assertLessEqual(writers, {each.get("pid") for each
                                           in shares(trace.where(file="[journal]"))})

    def test_btrfs(self):
        self.check_file_system(btrfs)

    @uses_f2fs
    def test_f2fs(self):
        self.check_file_system(f2fs)

    def test_compressed_data(self):
        disk = Disk("vda")
        point = btrfs(self, disk, "-o", "compress=zstd")
        with self.both_engines("-d", disk) as traces:
            writers = [self.finished(*writer(point / name, "count=1")) for name in "ab"]
            halves = [self.finished(*writer(point / "c", "count=1", "bs=64k", f"seek={half}"))
                      for half in (0, 1)]
            run("sync", "-f", point)
            run("dd", f"if={point}/a", "iflag=nocache", "count=0")
            reader = self.finished("cmp", "-n", MIB, point / "a", "/dev/zero")
        for trace in traces:
            # Each 128 KiB of zeros takes one block.
            self.assertEqual(written(trace, "pid"),
                             {(name, pid): 8 * BLOCK for name, pid in zip("ab", writers)} |
                             {("c", pid): BLOCK // 2 for pid in halves})
            self.assertEqual(data(trace.where(op="read"), "pid").keys(), {("a", reader)})

    @uses_f2fs
    def test_data_that_f2fs_compresses(self):
        disk = Disk("vda")
        run("modprobe", "f2fs")
        # The debug kernel has no compression, and writes the same files whole.
        ratio = 4 if os.path.exists("/sys/fs/f2fs/features/compression") else 1
        point = f2fs(self, disk, "-o", "compress_algorithm=lz4,compress_extension=*",
                     features=("-O", "extra_attr,compression")) if ratio > 1 else f2fs(self, disk)
        with self.both_engines("-d", disk) as traces:
            alone = self.finished(*writer(point / "alone", "count=1"))
            first = self.finished(*writer(point / "shared", "count=2"))
            second = self.finished(*writer(point / "shared", "count=1", "seek=2"))
            run("sync", point / "alone")
            run("sync", "-f", point)
            command = self.trace_command("-d", disk, "--",
                                         *writer(point / "own", "count=1", "conv=fsync"))
        for trace in traces:
            # Each cluster of four pages of zeros takes one block.
            self.assertEqual(written(trace, "pid"), written(command, "pid") | {
                ("alone", alone): MIB // ratio, ("shared", first): 2 * MIB // ratio,
                ("shared", second): MIB // ratio})
        self.assertEqual(written(command), {("own",): MIB // ratio})
        self.assertFalse(command.summary.get("dirty", {}).get("files"))

    def test_encrypted_files(self):
        disk = Disk("vda")
        point = ext4(self, disk, features=("-O", "encrypt"))
        folder = os.open(point / "lost+found", os.O_RDONLY)
        self.addCleanup(os.close, folder)
        add_key, set_policy = 0xC0506617, 0x800C6613
        key = bytearray(struct.pack("I36xI36x", 2, 64) + os.urandom(64))
        run("modprobe", "-a", "xts", "cts", "ecb", "cbc", check=False)
        try:
            fcntl.ioctl(folder, add_key, key)
        except OSError as error:
            # The debug kernel's ext4 and RHEL's have no fscrypt. The file is then in the clear.
            self.assertEqual(error.errno, errno.EOPNOTSUPP)
        else:
            (point / "secret").mkdir()
            inner = os.open(point / "secret", os.O_RDONLY)
            self.addCleanup(os.close, inner)
            fcntl.ioctl(inner, set_policy, struct.pack("4B4x", 2, 1, 4, 0) + key[8:24])
        (point / "secret").mkdir(exist_ok=True)
        with self.both_engines("-d", disk) as traces:
            pid = self.finished(*writer(point / "secret/file", "count=1"))
            run("sync", point / "secret/file")
        for trace in traces:
            self.assertEqual(written(trace, "pid"), {("file", pid): MIB})

    def test_a_log_is_for_those_who_changed_the_file_system(self):
        disk = Disk("vda")
        point = xfs(self, disk)
        self.finished(*writer(point / "db", "count=1", "conv=fsync"))
        with self.both_engines("-d", disk) as traces:
            maker = self.finished("mkdir", point / "folder")
            self.finished("dd", f"if={point}/db", "of=/dev/null", "iflag=direct,noatime", "bs=1M",
                          "status=none")
            syncer = self.finished("sync", "-f", point)
        for trace in traces:
            # Nothing tells what the first record holds from before the trace.
            self.assertEqual({each.get("pid") or each["owner_unknown"] for each
                              in shares(trace.where(file="[journal]"))} - {syncer},
                             {maker, "before_trace"})

    def test_a_commit_that_was_open_before_the_trace(self):
        disk, point = self.file_system()
        (point / "early").mkdir()
        with self.both_engines("-d", disk) as traces:
            late = self.finished("mkdir", point / "late")
            run("sync", "-f", point)
        for trace in traces:
            self.assertEqual({each.get("pid") or each["owner_unknown"] for each
                              in shares(trace.where(via="journal"))}, {late, "before_trace"})

    def test_a_commit_whose_changes_nobody_saw(self):
        disk, point = self.file_system()
        self.setting(SYSFS_MODULE / "parameters/skip_hooks", "jbd2_handle_start")
        blind = self.trace("-d", disk)
        self.setting(SYSFS_MODULE / "parameters/skip_hooks", "")
        (point / "early").mkdir()
        with self.both_engines("-d", disk) as traces:
            run("sync", "-f", point)
        for trace in *traces, blind.stop():
            commit = [row for row in trace.where(file="[journal]")
                      if row.get("submitter", row)["comm"].startswith("jbd2/")]
            self.assertEqual(tally(commit, "pid", "owner_unknown").keys(), {(None, "passed_on")})

    def test_a_commit_to_an_external_journal(self):
        disk, journal = (null_blk(self, memory_backed=1, size=16) for _ in range(2))
        run("mkfs.ext4", "-qF", "-b4096", "-O", "journal_dev", journal.path)
        run("mkfs.ext4", "-qF", "-b4096", "-J", f"device={journal.path}", disk.path)
        disk.mount_options = QUIET_EXT4
        point = mount_existing(self, disk)
        run("sync", "-f", point)
        with self.both_engines("-d", journal) as traces:
            maker = self.finished("mkdir", point / "folder")
            run("sync", "-f", point)
        for trace in traces:
            self.assertEqual(tally(trace.where(via="journal"), "pid").keys(), {(maker,)})

    def check_writers_of_one_folio(self, make):
        """One large write leaves a large folio, where the kernel has those. A page may be large."""
        disk = Disk("vda")
        point = make(self, disk)
        self.finished(*writer(point / "table", "count=1", "conv=fsync"))
        with self.both_engines("-d", disk) as traces:
            first = self.finished(*writer(point / "table", "count=1", "bs=4k", "seek=1"))
            second = self.finished(*writer(point / "table", "count=14", "bs=4k", "seek=2"))
            third = self.finished(*writer(point / "table", "count=1", "bs=4k"))
            run("sync", "-f", point)
        for trace in traces:
            self.assertEqual(written(trace, "pid"), {
                ("table", first): BLOCK, ("table", second): 14 * BLOCK, ("table", third): BLOCK})

    def test_writers_of_one_folio_of_xfs(self):
        self.check_writers_of_one_folio(xfs)

    @only_if(kernel.has_option("TRANSPARENT_HUGEPAGE") and
             kernel.declares("pagemap.h", "mapping_set_folio_min_order"))
    def test_writers_of_large_blocks_of_xfs(self):
        disk = Disk("vda")
        point = xfs(self, disk, "-b", f"size={4 * BLOCK}")
        self.finished(*writer(point / "table", "count=1", "conv=fsync"))
        with self.both_engines("-d", disk) as traces:
            writers = [self.finished(*writer(point / "table", "count=1", "bs=4k", f"seek={at}"))
                       for at in (1, 6)]
            run("sync", "-f", point)
        for trace in traces:
            self.assertEqual(written(trace, "pid"), {("table", pid): 4 * BLOCK for pid in writers})

    def test_writers_of_one_folio_of_ext4(self):
        self.check_writers_of_one_folio(ext4)

    def test_writers_of_one_folio_of_btrfs(self):
        self.check_writers_of_one_folio(btrfs)

    def test_a_folio_that_was_written_in_pieces_is_not_left_dirty(self):
        disk, point = self.file_system()
        self.finished(*writer(point / "table", "count=8", "conv=fsync"))
        # The command also writes into a folio that another has made dirty.
        self.finished(*writer(point / "table", "count=1", "bs=4k", "seek=512"))
        judged = self.file()
        script = f"""if True:
            import ctypes, os, pathlib
            def dirtied():
                return int(pathlib.Path("/proc/self/io").read_text().split()[11])
            file, before = os.open("{point}/table", os.O_WRONLY), dirtied()
            os.pwrite(file, bytes({BLOCK}), 7 * {MIB})
            pathlib.Path("{judged}").write_text(str(dirtied() - before))
            for block in 1, 3, 513:
                os.pwrite(file, bytes({BLOCK}), block * {BLOCK})
            ctypes.CDLL(None).sync_file_range(file, *map(ctypes.c_long, (0, {4 * MIB})), 7)"""
        trace = self.trace_command("-d", disk, "--", "python3", "-BSc", script)
        self.assertEqual(written(trace), {("table",): 3 * BLOCK})
        self.assertEqual([each["bytes"] for each in trace.summary["dirty"]["files"]],
                         [int(Path(judged).read_text())])

    def test_a_commit_and_a_flush_say_for_whom(self):
        disk = Disk("vda")
        point = ext4(self, disk)
        self.finished(*writer(point / "db", "count=1", "conv=fsync"))
        run("sync", "-f", point)
        with self.both_engines("-d", disk) as traces:
            overwriter = self.finished(*writer(point / "db", "count=1", "conv=fdatasync"))
            run("sync", "-f", point)
            begun = time.monotonic_ns()
            maker = self.finished("mkdir", point / "folder")
            run("sync", "-f", point)
        for trace in traces:
            flushes = trace.where(op="flush", file=str(point / "db"), pid=overwriter)
            self.assertEqual(len(flushes), 1)
            commit = [row for row in trace.where(file="[journal]", via="journal")
                      if row["start_ns"] > begun]
            self.assertEqual({(row["op"], row["pid"], row["submitter"]["comm"]) for row in commit},
                             {(op, maker, "jbd2/vda-8") for op in ("write", "flush")})

    def test_what_a_command_left_dirty(self):
        kernel.needs("KPROBES")
        disk, point = self.file_system()
        other = self.spawn("sh", "-c", 'read go && exec "$@"', "sh",
                           *writer(point / "other", "count=1"), stdin=subprocess.PIPE)
        script = f"""echo >/proc/{other.pid}/fd/0; cd {point}
            for name in kept synced deleted cut old; do head -c 1M /dev/zero >$name; done
            sync synced; rm deleted; truncate -s 256K cut; mv old new"""
        trace = self.trace_command("-d", disk, "--all", "--", "sh", "-c", script)
        self.assertEqual(other.wait(), 0)
        self.assertEqual({os.path.basename(each["file"]): each["bytes"]
                          for each in trace.summary["dirty"]["files"]},
                         {"kept": MIB, "new": MIB, "cut": MIB // 4})

    def test_more_dirty_files_than_the_table_holds(self):
        disk, point = self.file_system(hw_queue_depth=2, submit_queues=1)
        with self.both_engines("-d", disk, "--table-size", 8, lossless=False) as traces:
            for i in range(100):
                (point / str(i)).write_bytes(b"x")
            run("sync", "-f", point)
        for trace in traces:
            owners = written(trace, "pid", "owner_unknown")
            self.assertEqual((len(owners), trace.lost), (100, 0))
            forgotten = [(pid, why) for _, pid, why in owners if pid != os.getpid()]
            self.assertEqual(set(forgotten), {(None, "forgotten")})
            self.assertTrue(100 - 64 <= len(forgotten) < 100, len(forgotten))
            # The device's own pages have an entry too.
            self.assertIn(trace.summary["originators_lost"] - len(forgotten), (0, 1, 2))
            self.assertIn("had to be forgotten", trace.messages)


if __name__ == "__main__":
    tap.main()
