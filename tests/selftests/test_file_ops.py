#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""File operations. Judges: the calls' own results, strace -c, /proc/PID/io and fincore."""
import collections
import contextlib
import ctypes
import errno
import mmap
import os
import re
import resource
import signal
import socket
import subprocess
import threading
from pathlib import Path

import kernel
import tap
from async_io import AT_FDCWD, Aio, Ring, address
from devices import ext4, fio, mount, nfs, null_blk
from guest import MS, Case, ctl, json_lines, only_if, replay, run, wait_for
from layout import BLOCK, PAGE
from waits import BUILT

SEES_URING = kernel.has_option("IO_URING") and kernel.declares("io_uring_types.h", "io_kiocb")
# Where overlays verify their data, older kernels could sleep as they look beneath one.
SEES_BENEATH = (kernel.declares("dcache.h", "D_REAL_METADATA") or
                not kernel.declares("fsverity.h", "raw_digest"))
OWN_IO = Path("/proc/thread-self/io")
FAMILIES = {"open": "open openat", "stat": "stat lstat newfstatat statx access faccessat2",
            "read": "read pread64", "write": "write pwrite64", "sync": "fsync fdatasync",
            "truncate": "ftruncate", "rename": "rename renameat renameat2",
            "unlink": "unlink unlinkat rmdir"}


def own_io(key):
    return int(dict(line.split(": ") for line in OWN_IO.open())[key])


class FileOps(Case):
    def setUp(self):
        super().setUp()
        self.disk = null_blk(self, memory_backed=1, size=64)
        self.point = ext4(self, self.disk)

    @contextlib.contextmanager
    def watching(self, *flags):
        """Traces this thread. The list then has its operations on files in self.point."""
        self.traced = self.trace("--file-ops", "--tid", threading.get_native_id(), *flags)
        ops = []
        yield ops
        self.assertEqual(self.traced.stop().lost, 0)
        ops += [op for op in self.traced.of("file")
                if Path(op["file"] or "").is_relative_to(self.point)]

    def summed_up(self, ops, *keys):
        return [(op["op"], os.path.relpath(op["file"], self.point), *map(op.get, keys))
                for op in ops]

    def opened(self, path, flags=os.O_RDWR | os.O_CREAT):
        file = os.open(path, flags)
        self.addCleanup(os.close, file)
        return file

    def cold(self, name, blocks):
        (self.point / name).write_bytes(os.urandom(blocks * BLOCK))
        file = self.opened(self.point / name)
        os.fsync(file)
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_RANDOM)
        return file


class Calls(FileOps):
    def test_each_operation(self):
        self.addCleanup(os.chdir, os.getcwd())
        (self.point / "folder").mkdir()
        folder = self.opened(self.point / "folder", os.O_RDONLY)
        os.chdir(self.point)
        ends = *os.pipe(), *(each.detach() for each in socket.socketpair())
        with self.watching() as ops:
            file = os.open("a", os.O_RDWR | os.O_CREAT)
            os.write(file, b"12345")
            os.writev(file, [b"67", b"8"])
            os.pwrite(file, b"x", 100)
            os.preadv(file, [bytearray(2), bytearray(500)], 1)
            os.read(file, 4)
            os.fdatasync(file)
            os.ftruncate(file, 50)
            os.fstat(file)
            log = os.open(self.point / "a", os.O_WRONLY | os.O_APPEND)
            os.write(log, b"end")
            self.assertRaises(OSError, os.read, log, 1)
            os.rename("a", "b", dst_dir_fd=folder)
            self.assertRaises(OSError, os.stat, self.point / "a")
            self.assertRaises(OSError, os.open, "no\x1b[thing", os.O_RDONLY, dir_fd=folder)
            os.unlink("folder/b")
            for reader, writer in ends[:2], ends[2:]:
                os.write(writer, b"unseen")
                os.read(reader, 6)
                os.fstat(reader)
            for each in file, log, *ends:
                os.close(each)
        self.assertEqual(self.summed_up(ops, "offset", "bytes", "error"), [
            ("open", "a", None, None, None), ("write", "a", 0, 5, None), ("write", "a", 5, 3, None),
            ("write", "a", 100, 1, None), ("read", "a", 1, 100, None), ("read", "a", 8, 4, None),
            ("sync", "a", None, None, None), ("truncate", "a", 50, None, None),
            ("stat", "a", None, None, None), ("open", "a", None, None, None),
            ("write", "a", 50, 3, None), ("read", "a", 53, 0, "EBADF"),
            ("rename", "a", None, None, None), ("stat", "a", None, None, "ENOENT"),
            ("open", "folder/no\x1b[thing", None, None, "ENOENT"),
            ("unlink", "folder/b", None, None, None)])
        self.assertEqual([op["target"] for op in ops if op["op"] == "rename"],
                         [f"{self.point}/folder/b"])
        self.assertEqual({(op["pid"], op["tid"]) for op in ops}, {(os.getpid(), os.getpid())})
        self.assertNotIn(6, [op["bytes"] for op in self.traced.of("file")])

    def test_counts_agree_with_strace(self):
        """Its output goes to files too, so that every read and write is one of a file."""
        script = f"""cd {self.point}; exec </dev/shm >log 2>&1; mkdir -p a/b; seq 3000 >a/b/c
            cp a/b/c a/d; sync a/d; truncate -s 9 a/d; mv a/d e; cat e nothing e; rm -r a e"""
        counts, recording = self.file(), self.file()
        run("strace", "-fc", "-U", "name,calls,errors", "-o", counts, "sh", "-c", script)
        trace = self.trace_command("--file-ops", "-w", recording, "--", "sh", "-c", script)
        judged = {name: (int(calls), int(*errors)) for name, calls, *errors
                  in map(str.split, counts.read_text().splitlines()) if calls.isdigit()}
        for op, names in FAMILIES.items():
            found = [each for each in trace.of("file")
                     if each["op"] == op and each["syscall"] in names.split()]
            self.assertEqual((op, len(found), sum(bool(each["error"]) for each in found)),
                             (op, *map(sum, zip(*(judged.get(name, (0, 0))
                                                  for name in names.split())))))
            self.assertTrue(found, op)
        self.assertEqual(replay(recording).of("file"), trace.of("file"))

    @only_if(OWN_IO.exists())
    def test_bytes_agree_with_the_kernel(self):
        source, file = self.cold("source", 64), self.opened(self.point / "copy")
        with self.watching() as ops:
            before = own_io("wchar")
            for size in range(1, 9000, 700):
                os.write(file, os.read(source, size))
            os.sendfile(file, source, BLOCK, 3 * BLOCK)
            os.copy_file_range(source, file, 777)
            written = own_io("wchar") - before
        for op, name in ("read", "source"), ("write", "copy"):
            self.assertEqual(sum(each["bytes"] for each in ops if each["op"] == op and
                                 each["file"].endswith(name)), written)

    def test_splice(self):
        source, file = self.cold("source", 4), self.opened(self.point / "copy")
        reader, writer = os.pipe()
        with self.watching() as ops:
            os.splice(source, writer, 100, offset_src=7)
            os.splice(reader, file, 100)
            os.sendfile(file, source, None, 50)
        self.assertEqual(self.summed_up(ops, "offset", "bytes", "way"), [
            ("read", "source", 7, 100, "splice"), ("write", "copy", 0, 100, "splice"),
            ("write", "copy", 100, 50, "splice"), ("read", "source", 0, 50, "splice")])

    def test_what_the_page_cache_served(self):
        file = self.cold("table", 64 * PAGE // BLOCK)
        for page in 3, 4, 40:
            os.pread(file, PAGE, page * PAGE)
        direct, buffer = self.opened(self.point / "table", os.O_DIRECT), mmap.mmap(-1, PAGE)
        resident = int(run("fincore", "-bno", "RES", self.point / "table").stdout)
        with self.watching() as ops:
            os.pread(file, 100, 5 * PAGE - 30)
            os.pread(file, 100 * PAGE, 0)
            os.pread(file, 100 * PAGE, 0)
            os.preadv(direct, [buffer], 0)
        self.assertEqual([(op["bytes"], op["cached_bytes"], op["io_bytes"]) for op in ops],
                         [(100, 30, PAGE), (64 * PAGE, resident + PAGE, 63 * PAGE - resident),
                          (64 * PAGE, 64 * PAGE, 0), (PAGE, 0, PAGE)])
        for op in ops:
            self.assertEqual(sum(row["bytes"] for row in self.traced.where(file_op=op["id"])),
                             op["io_bytes"])

    @tap.long
    def test_a_page_that_has_only_some_of_its_blocks(self):
        self.point = mount(self, null_blk(self, memory_backed=1, size=64),
                           "mkfs.ext4", "-qF", "-b", "1024")
        file = self.opened(self.point / "small")
        os.write(file, b"12345")
        with self.watching() as ops:
            os.pread(file, BLOCK, 0)
        self.assertEqual(self.summed_up(ops, "cached_bytes", "ios"), [("read", "small", 5, 0)])

    def test_an_operation_holds_its_wait(self):
        slow = null_blk(self, delay_ms=80)
        file, buffer = self.opened(slow.path, os.O_DIRECT), mmap.mmap(-1, BLOCK)
        with self.watching("--waits"):
            os.readv(file, [buffer])
        op, = (op for op in self.traced.of("file") if op["file"] == slow.path)
        wait, = (wait for wait in self.traced.of("wait") if wait.get("file_op") == op["id"])
        self.assertTrue(op["start_ns"] < wait["start_ns"] < wait["end_ns"] < op["end_ns"])
        self.assertEqual((op["ios"], op["wait_ns"]), (1, wait["duration_ns"]))
        self.assertGreater(op["wait_ns"], 50 * MS)

    @only_if(OWN_IO.exists())
    def test_writes_that_deletion_cancels(self):
        recording = self.file()
        with self.watching("-w", recording):
            before = own_io("cancelled_write_bytes")
            for name in "kept", "deleted", "cut":
                (self.point / name).write_bytes(bytes(8 * BLOCK))
            (self.point / "deleted").unlink()
            os.truncate(self.point / "cut", 0)
            cancelled = own_io("cancelled_write_bytes") - before
            os.fsync(self.opened(self.point / "kept"))
        rows = {os.path.basename(row["file"]): (row["file_written_bytes"], row["cancelled_bytes"],
                                                row.get("disk_written_bytes"))
                for row in json_lines(ctl("report", recording, "--by", "file", "--format",
                                          "json").stdout) if row.get("file_written_bytes")
                and row["file"].startswith(str(self.point))}
        self.assertEqual(rows, {"kept": (8 * BLOCK, 0, 8 * BLOCK),
                                "deleted": (8 * BLOCK, cancelled // 2, 0),
                                "cut": (8 * BLOCK, cancelled // 2, 0)})

    def test_a_full_buffer_loses_nothing_silently(self):
        file = self.opened(self.point / "log")
        trace = self.trace("--file-ops", "--tid", os.getpid(), "--buffer-size", "8K")
        trace.process.send_signal(signal.SIGSTOP)
        for _ in range(300):
            os.write(file, b"x")
        trace.process.send_signal(signal.SIGCONT)
        seen = [op["offset"] for op in trace.stop().of("file") if op["op"] == "write"]
        self.assertEqual((len(seen) + trace.lost, len(set(seen))), (300, len(seen)))
        self.assertGreater(trace.lost, 0)


class Commands(FileOps):
    def test_top_and_hist(self):
        script = f"dd if=/dev/zero of={self.point}/out bs=1k count=8 conv=fsync 2>/dev/null"
        shown = {name: json_lines(ctl(name, "--file-ops", "--interval", "1h", "--format", "json",
                                      "--", "sh", "-c", script).stdout) for name in ("top", "hist")}
        row, = (row for row in shown["top"] if row.get("file") == f"{self.point}/out")
        self.assertEqual([row[key] for key in ("file_written_bytes", "disk_written_bytes",
                                               "write_amplification")], [8192, 8192, 1])
        self.assertEqual([each["call"]["count"] for each in shown["hist"]
                          if each.get("function") == "file:write"], [8])

    def test_tables_by_thread_folder_and_ending_agree_with_strace(self):
        recording, log = self.file(), self.file()
        jobs = ("wal/1.log", 3), ("wal/2.sst", 5), ("data/3.sst", 7), ("data/LOCK", 11)
        for folder in "wal", "data":
            (self.point / folder).mkdir()
        ctl("start", "--file-ops", "-w", recording, "--", "strace", "-ffy", "--seccomp-bpf", "-o",
            log, "-e", "trace=pwrite64", "fio", "--thread", "--rw=write", "--end_fsync=1",
            *(word for name, blocks in jobs
              for word in ("--name=job", f"--filename={self.point / name}",
                           f"--size={blocks * BLOCK}")))
        writes = [(int(path.suffix[1:]), Path(name), int(size))
                  for path in self.folder.glob(f"{log.name}.*") for name, size
                  in re.findall(r"^pwrite64\(\d+<(.*?)>.* = (\d+)$", path.read_text(), re.M)]
        self.assertEqual(len(writes), sum(blocks for _, blocks in jobs))
        for by, key, name in (("thread", "tid", lambda tid, file: tid),
                              ("dir", "dir", lambda tid, file: str(file.parent)),
                              ("ext", "ext", lambda tid, file: file.suffix or "[none]")):
            judged = collections.Counter()
            for tid, file, size in writes:
                judged[name(tid, file)] += size
            rows = json_lines(ctl("report", recording, "--by", by, "--path", self.point,
                                  "--format", "json").stdout)
            for column in "file_written_bytes", "disk_written_bytes":
                self.assertEqual({row[key]: row[column] for row in rows
                                  if row["type"] == "row" and row.get(column)}, judged, column)

    def test_a_report_finds_the_habits(self):
        recording = self.file()
        script = f"""cd {self.point}; echo x >conf
            i=0; while [ $i -lt 150 ]; do read x <conf; printf x; i=$((i + 1)); done >log"""
        ctl("start", "--file-ops", "-w", recording, "--", "sh", "-c", script)
        self.assertLessEqual({("reopening", f"{self.point}/conf", 151),
                              ("tiny_writes", f"{self.point}/log", 150)},
                             {(each["habit"], each["file"], each["count"]) for each
                              in json_lines(ctl("report", recording, "--format", "json").stdout)
                              if each["type"] == "habit"})

    @tap.long
    def test_a_report_finds_the_other_habits(self):
        for script, *habit in (
                ("dd if=data of=/dev/null bs=1 count=900", "tiny_reads", 899),
                ("i=0; while [ $i -lt 300 ]; do [ -e no$i ]; i=$((i + 1)); done",
                 "failed_lookups", 300),
                ("fio --name=a --rw=write --size=164k --fsync=1 --end_fsync=1 --thread",
                 "sync_after_write", 41)):
            recording = self.file()
            (self.point / "data").write_bytes(bytes(BLOCK))
            ctl("start", "--file-ops", "-w", recording, "--", "sh", "-c", script, cwd=self.point)
            found = {each["habit"]: each["count"] for each
                     in json_lines(ctl("report", recording, "--format", "json").stdout)
                     if each["type"] == "habit"}
            self.assertAlmostEqual(found.get(habit[0], 0), habit[1], delta=2, msg=(habit, found))

    def test_filters_of_a_live_trace(self):
        with self.watching("--errors", "--op", "open", "--path", self.point):
            for name in self.point / "nothing", self.file():
                self.assertRaises(OSError, os.stat, name)
                self.assertRaises(OSError, os.open, name, os.O_RDONLY)
            self.opened(self.point / "new")
        self.assertEqual(self.summed_up(self.traced.of("file")), [("open", "nothing")])

    @tap.long
    def test_inside_a_call_with_its_stack(self):
        self.cold("table", 1)
        recording = self.file()
        ctl("start", "--file-ops", "--func", "read@libc", "--stack", "-w", recording, "--", "dd",
            f"if={self.point}/table", "of=/dev/null", "count=1")
        op, = (op for op in replay(recording, "--op", "read", "--path", self.point).of("file"))
        self.assertRegex(f"{op['function']} {op['stack'][0]}", r"^\w*read \w*read\b")
        self.assertRegex(ctl("replay", recording).stdout, r'(?s)\| \w*read\(\) {.*'
                         r'\|   file:read\("[^"]*/table", 0\) {.*\|     /\* io: ')

    def test_an_operation_that_has_not_ended(self):
        os.mkfifo(self.point / "fifo")
        trace = self.trace("--file-ops", "--comm", "cat")
        reader = self.spawn("cat", self.point / "fifo")
        wait_for(lambda: "fifo_open" in Path(f"/proc/{reader.pid}/stack").read_text(), "the open")
        self.assertEqual(self.summed_up([op for op in trace.stop().of("file") if not op["ended"]],
                                        "end_ns", "pid"), [("open", "fifo", None, reader.pid)])


class Ways(FileOps):
    def test_page_faults(self):
        file = self.cold("mapped", 64 * PAGE // BLOCK)
        with mmap.mmap(file, 0) as memory, mmap.mmap(file, 0) as again:
            memory.madvise(mmap.MADV_RANDOM)
            with self.watching() as ops:
                memory[40 * PAGE + 5]
                again[40 * PAGE]
                memory[3 * PAGE] = 1
        self.assertEqual(self.summed_up(ops, "way", "offset", "bytes", "cached_bytes", "ios"), [
            ("read", "mapped", "fault", 40 * PAGE, PAGE, 0, 1),
            ("read", "mapped", "fault", 40 * PAGE, PAGE, PAGE, 0),
            ("write", "mapped", "fault", 3 * PAGE, PAGE, None, 1)])

    def test_a_fault_that_is_tried_again_is_one_operation(self):
        """The reader keeps catching up with readahead. The kernel's count of faults judges."""
        slow = null_blk(self, delay_ms=20, size=2)
        with mmap.mmap(self.opened(slow.path), 2 << 20, prot=mmap.PROT_READ) as memory:
            memory.madvise(mmap.MADV_SEQUENTIAL)
            with self.watching():
                before = resource.getrusage(resource.RUSAGE_THREAD)
                memory.find(b"x")
                after = resource.getrusage(resource.RUSAGE_THREAD)
        offsets = [op["offset"] for op in self.traced.of("file") if op["file"] == slow.path]
        self.assertEqual(offsets, sorted(set(offsets)))
        faults = after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt
        self.assertTrue(0.8 * faults - 8 <= len(offsets) <= faults, (faults, offsets))

    def test_aio(self):
        self.cold("table", 4)
        file = self.opened(self.point / "table", os.O_RDWR | os.O_DIRECT)
        buffer = mmap.mmap(-1, BLOCK)
        aio, reader = self.enterContext(Aio()), self.opened(self.point / "table", os.O_RDONLY)
        with self.watching() as ops:
            results = [aio.do(Aio.READ, file, buffer, BLOCK), aio.do(Aio.WRITE, file, buffer, 0),
                       aio.do(Aio.FSYNC, file), aio.do(Aio.WRITE, reader, buffer, 0)]
        self.assertEqual(results, [BLOCK, BLOCK, 0, -errno.EBADF])
        self.assertEqual(self.summed_up(ops, "way", "offset", "bytes", "error"), [
            ("read", "table", "aio", BLOCK, BLOCK, None), ("write", "table", "aio", 0, BLOCK, None),
            ("sync", "table", "aio", None, None, None), ("write", "table", "aio", 0, 0, "EBADF")])
        self.assertEqual([op["io_bytes"] for op in ops[:2]], [BLOCK, BLOCK])

    def test_io_uring(self):
        kernel.needs("IO_URING")
        file, ring, buffer = self.cold("table", 4), Ring(self), bytearray(BLOCK)
        near, far = (self.enterContext(each) for each in socket.socketpair())
        far.send(b"unseen")
        ring.register(near.fileno(), file)
        with self.watching() as ops:
            self.addCleanup(os.close, ring.do(Ring.OPENAT, AT_FDCWD, self.point / "table"))
            ring.do(Ring.STATX, AT_FDCWD, self.point / "nothing", offset=buffer)
            ring.do(Ring.READ, file, buffer, 300, BLOCK)
            ring.do(Ring.READ, file, buffer, 300, BLOCK)
            ring.do(Ring.WRITE, 1, buffer, 20, 9, Ring.FIXED_FILE)
            self.assertEqual(ring.do(Ring.READ, 0, buffer, 6, 0, Ring.FIXED_FILE), 6)
            ring.do(Ring.FSYNC, file)
            ring.do(Ring.RENAMEAT, AT_FDCWD, self.point / "table", AT_FDCWD, self.point / "new")
            ring.do(Ring.UNLINKAT, AT_FDCWD, self.point / "new")
        if not SEES_URING:
            self.assertRegex(self.traced.messages, "io_uring.* not seen")
            return
        self.assertEqual(self.summed_up(ops, "offset", "bytes", "cached_bytes", "error"), [
            ("open", "table", None, None, None, None),
            ("stat", "nothing", None, None, None, "ENOENT"),
            ("read", "table", BLOCK, 300, 0, None), ("read", "table", BLOCK, 300, 300, None),
            ("write", "table", 9, 20, None, None), ("sync", "table", None, None, None, None),
            ("rename", "table", None, None, None, None), ("unlink", "new", None, None, None, None)])
        self.assertEqual({op["way"] for op in ops}, {"io_uring"})
        self.assertNotIn(6, [op["bytes"] for op in self.traced.of("file")])

    @tap.long
    def test_many_in_flight_each_hold_their_own(self):
        disk = null_blk(self, delay_ms=2)
        for engine in ["libaio", "io_uring"] if SEES_URING else ["libaio"]:
            trace = self.trace("--file-ops", "--disk", disk.path, "--op", "read")
            count = fio(disk, f"--ioengine={engine}", "--iodepth=16", "--number_ios=200",
                        "--size=64m")["read"]["total_ios"]
            ops = {op["id"]: op["offset"] for op in trace.stop().of("file")
                   if (op["file"], op["ios"]) == (disk.path, 1)}
            self.assertEqual(len(ops), count, engine)
            self.assertEqual({row["file_op"]: row["sector"] * 512 for row in trace.rows}, ops)

    @tap.long
    @only_if(Path("/proc/sys/abi/vsyscall32").exists())
    def test_a_32_bit_call_is_said_to_be_unseen(self):
        read_of_no_file = bytes.fromhex("53 b803000000 bbffffffff cd80 5b c3")
        code = mmap.mmap(-1, BLOCK, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        code.write(read_of_no_file)
        with self.watching():
            self.assertEqual(ctypes.CFUNCTYPE(ctypes.c_int)(address(code))(), -errno.EBADF)
        self.assertEqual(self.traced.summary["file_ops_unseen"], ["32_bit"])


class FileSystems(FileOps):
    def check_round_trip(self, folder, named, cached=(10, 0)):
        """Writes and reads a file in @folder, which the trace calls @named."""
        with self.watching():
            file = self.opened(folder / "file")
            os.write(file, bytes(2 * BLOCK))
            os.fsync(file)
            os.pread(file, 10, 0)
            os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
            os.pread(file, 10, 0)
        self.assertEqual([(op["op"], op["bytes"], op["cached_bytes"])
                          for op in self.traced.of("file") if op["file"] == str(named / "file")],
                         [("open", None, None), ("write", 2 * BLOCK, None), ("sync", None, None),
                          *(("read", 10, each) for each in cached)])

    def test_overlay(self):
        """The file has the name that its disk I/O has."""
        for name in "lower", "upper", "work", "merged":
            (self.point / name).mkdir()
        run("mount", "-t", "overlay", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work",
            "merged", cwd=self.point)
        self.addCleanup(run, "umount", self.point / "merged")
        sees_cache = SEES_BENEATH and "PREEMPT_RT" not in os.uname().version
        self.check_round_trip(self.point / "merged", self.point / "upper",
                              (10, 0) if sees_cache else (None, None))
        self.assertTrue(self.traced.where(op="read", file=f"{self.point}/upper/file"))

    @tap.long
    @only_if(kernel.has_option("NFSD") and not os.uname().release.startswith("5.10."))
    def test_nfs(self):
        """On Linux 5.10 this server, which has no daemons, lets no client mount it."""
        remote = nfs(self, self.point)
        self.check_round_trip(remote, remote)

    @only_if(not run("modprobe", "fuse", check=False).returncode)
    def test_fuse(self):
        point = self.file()
        point.touch()
        server = self.spawn(BUILT / "fuse", null_blk(self).path, point, stdout=subprocess.PIPE)
        self.assertEqual(server.stdout.readline(), b"mounted\n")
        self.addCleanup(run, "umount", point)
        file = self.opened(point, os.O_RDONLY)
        with self.watching():
            os.pread(file, 100, BLOCK)
        self.assertIn((str(point), BLOCK, 100, 0),
                      [(op["file"], op["offset"], op["bytes"], op["cached_bytes"])
                       for op in self.traced.of("file")])


if __name__ == "__main__":
    tap.main()
