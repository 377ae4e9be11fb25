#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--files and --path. The judges are FIEMAP, the superblock and the disk's counters."""
import contextlib
import csv
import mmap
import os
from concurrent.futures import ThreadPoolExecutor

import kernel
import tap
from devices import CGROUPS, Disk, cgroup, ext4, mount_at, mount_existing, null_blk, reading, xfs
from guest import Case, Trace, ctl, replay, run, tally
from layout import BLOCK, PAGE, blocks_at, blocks_in, blocks_of, journal_of

SIZE = max(32 * BLOCK, 8 * PAGE)
MADV_PAGEOUT = 21
HOSTILE = "new\nline", "\x1b[31mred", 'a "quote", a \\', "=1+1", os.fsdecode(b"bad\xff")


class Files(Case):
    def open(self, path, flags=os.O_RDWR, **options):
        file = os.open(path, flags, **options)
        self.opened.append(file)
        return file

    def close_all(self):
        while self.opened:
            os.close(self.opened.pop())

    def open_too_deep(self, point, flags):
        """A file whose path is longer than a record holds."""
        folder = point.joinpath(*["d" * 250] * 9)
        folder.mkdir(parents=True, exist_ok=True)
        return self.open(folder / "deep", flags)

    def prepare(self, point):
        """Leaves files that are on the disk and not in memory, and returns their names."""
        (point / "sub dir").mkdir()
        names = "sub dir/cold", "direct", "mapped", "deleted", "linked", "buffer", *HOSTILE
        for name in names:
            (point / name).write_bytes(bytes(SIZE))
        os.write(self.open_too_deep(point, os.O_RDWR | os.O_CREAT), bytes(BLOCK))
        os.link(point / "linked", point / "other name")
        self.close_all()
        run("umount", point)
        return names

    def work(self, point):
        """Returns the blocks of the files that it deletes or that have no name."""
        def direct(name):
            return self.open(point / name, os.O_RDWR | os.O_DIRECT)

        (point / "sub dir/cold").read_bytes()
        with mmap.mmap(self.open(point / "mapped"), SIZE) as pages:
            pages.madvise(mmap.MADV_RANDOM)
            pages[5 * PAGE] = pages[7 * PAGE] + 1
            pages.flush()
        # The pages of this direct I/O are those of another file.
        with mmap.mmap(self.open(point / "buffer"), 2 * BLOCK) as pages:
            os.preadv(direct("direct"), [pages], 3 * BLOCK)
            os.pwrite(direct("direct"), pages, 9 * BLOCK)
        page, gone = mmap.mmap(-1, BLOCK), {}
        for name in HOSTILE:
            os.preadv(direct(name), [page], BLOCK)
        for name in "deleted", "linked":
            file = direct(name)
            gone[name] = blocks_of(file)
            os.preadv(file, [page], 0)
            os.unlink(point / name)
            os.preadv(file, [page], BLOCK)
        deep = self.open_too_deep(point, os.O_RDONLY)
        os.read(deep, BLOCK)
        for i in range(12):
            (point / f"small{i}").write_bytes(bytes(BLOCK))
        run("sync", "-f", point)
        small = [direct(f"small{i}") for i in range(12)]
        small.sort(key=lambda file: min(blocks_of(file)))
        for files in small, small[::-1]:
            with reading([(file, 0) for file in files]):
                pass
        (point / "late").write_bytes(bytes(SIZE))
        return gone, blocks_of(deep)

    def check(self, make):
        disk, self.opened = Disk("vda"), []
        point = make(self, disk)
        self.addCleanup(self.close_all)
        names = self.prepare(point)
        journal, recording = journal_of(disk), self.file()
        mount_at(point, disk)
        run("sync", "-f", point)
        recorded = Trace(self, "--files", "-d", point, "-w", recording)
        chosen = Trace(self, "-d", disk, "--path", point / "sub dir", "--path", "dir*t")
        with self.both_engines("--files", "-d", disk) as traces:
            recorded.armed(), chosen.armed()
            gone, deep = self.work(point)
            self.close_all()
            run("umount", point)
        recorded.stop(), chosen.stop()

        again = mount_existing(self, disk, "-o", "ro")
        names += "late", *(f"small{i}" for i in range(12))
        blocks = {name: gone.get(name) or blocks_at(again / name) for name in names}
        for trace in traces:
            self.check_places(trace, point, blocks, journal)
            self.check_files(trace, point)
            self.assertEqual([row.get("file") for row in trace.rows
                              if row["op"] == "read" and row["sector"] * 512 in deep], [None])

        wanted = str(point / "sub dir/cold"), str(point / "direct")
        expected = [row for row in recorded.rows if row.get("file") in wanted]
        keys = "file", "offset", "op", "sector", "bytes"
        self.assertEqual(tally(chosen.rows, *keys), tally(expected, *keys))
        self.assertEqual(sum(row["bytes"] for row in expected), SIZE + 4 * BLOCK)
        self.assertEqual(replay(recording, "--path", point / "sub dir", "--path", "dir*t").rows,
                         expected)
        self.assertEqual(replay(recording).objects, recorded.objects)
        return recording, recorded, point

    @staticmethod
    def shown(point, name):
        return os.fsencode(point / name).decode(errors="replace")

    def check_places(self, trace, point, blocks, journal):
        """Whatever a row says is where the file system says that it is."""
        blocks = {self.shown(point, name): places for name, places in blocks.items()}
        data = {place for places in blocks.values() for place in places}
        for row in trace.where(op="read") + trace.where(op="write"):
            file, covered = row.get("file"), blocks_in(row)
            # An unmount writes the journal's first block itself.
            if row["op"] == "write" and (row["comm"] != "umount" or file or
                                         kernel.declares("jbd2.h", "JBD2_JOURNAL_REQ_FLAGS")):
                self.assertEqual(file == "[journal]", covered[0] // BLOCK in journal, row)
            if file in (None, "[journal]", "[metadata]"):
                self.assertTrue(row.get("spans_files") or data.isdisjoint(covered), row)
                continue
            own = [place in blocks[file] for place in covered]
            self.assertEqual((any(own), not all(own)), (True, "spans_files" in row), row)
            self.assertEqual(row.get("offset"), blocks[file].get(covered[0]), row)
        for what in dict(file="[journal]"), dict(file="[metadata]", op="read"), \
                dict(file="[metadata]", op="write"), dict(spans_files=True, op="write"), \
                dict(spans_files=True, op="read", offset=0), \
                dict(spans_files=True, op="read", offset=None):
            self.assertTrue(trace.where(**what), what)

    def check_files(self, trace, point):
        def seen(name):
            return [(row["op"], row["offset"] // BLOCK, row["bytes"] // BLOCK, "deleted" in row)
                    for row in trace.where(file=self.shown(point, name), pid=os.getpid())]

        self.assertEqual(sum(count for _, _, count, _ in seen("sub dir/cold")), SIZE // BLOCK)
        self.assertEqual(seen("direct"), [("read", 3, 2, False), ("write", 9, 2, False)])
        self.assertEqual(seen("mapped"), [(op, page * PAGE // BLOCK, PAGE // BLOCK, False)
                                          for op, page in (("read", 7), ("read", 5), ("write", 5))])
        for name in "deleted", "linked":
            self.assertEqual(seen(name), [("read", 0, 1, False), ("read", 1, 1, True)])
        for name in HOSTILE:
            self.assertEqual(seen(name), [("read", 1, 1, False)])
        # The unmount wrote this, after it had dropped the name.
        self.assertEqual(seen("late"), [("write", 0, SIZE // BLOCK, False)])

    def test_ext4(self):
        recording, recorded, point = self.check(ext4)
        text = ctl("replay", recording).stdout
        self.assertEqual(len(text.splitlines()), 1 + len(recorded.rows))
        self.assertNotIn("\x1b", text)
        self.assertIn(f"{point}/sub dir/cold", text)
        text = ctl("replay", recording, "--format", "csv").stdout
        table = list(csv.DictReader(text.splitlines()))
        self.assertEqual(len(table), len(recorded.rows))
        self.assertIn(f"{point}/=1+1", [line["file"] for line in table])

    def test_xfs(self):
        self.check(xfs)

    def test_large_commit_takes_no_slot_for_each_block(self):
        slots, disk = 28, null_blk(self, delay_ms=20, memory_backed=1, size=64, hw_queue_depth=1)
        point = ext4(self, disk)
        self.setting(disk.queue / "scheduler", "mq-deadline")
        self.setting(disk.queue / "nr_requests", 128)
        for number in range(6 * slots):
            (point / str(number)).mkdir()
        last = os.open(point / str(number), os.O_RDONLY)
        self.addCleanup(os.close, last)
        with self.both_engines("--files", "-d", disk, "--table-size", slots) as traces:
            os.fsync(last)
        for trace in traces:
            rows = trace.where(file="[journal]")
            self.assertGreater(sum(row["bytes"] for row in rows), 6 * slots * BLOCK)
            self.assertEqual(tally(rows, "spans_files"), {(None,): len(rows)})
            self.assertNotIn("context_lost", trace.summary)

    def test_each_thread_in_direct_io_keeps_its_own_file(self):
        """The disk takes one request at a time, so the threads wait in the midst of extents."""
        disk = null_blk(self, delay_ms=20, memory_backed=1, size=64, hw_queue_depth=1)
        point = ext4(self, disk)
        self.setting(disk.queue / "scheduler", "none")
        reads = [(point / str(number), number * BLOCK) for number in range(24)]
        for path, _ in reads:
            path.write_bytes(bytes(SIZE))
        run("sync", "-f", point)

        def read(path, offset):
            with open(os.open(path, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file:
                return os.preadv(file.fileno(), [mmap.mmap(-1, 2 * BLOCK)], offset)

        with self.both_engines("--files", "-d", disk) as traces:
            with ThreadPoolExecutor(len(reads)) as threads:
                self.assertEqual(set(threads.map(read, *zip(*reads))), {2 * BLOCK})
        for trace in traces:
            self.assertEqual(tally(trace.where(op="read", pid=os.getpid()), "file", "offset"),
                             {(str(path), offset): 1 for path, offset in reads})
            self.assertNotIn("context_lost", trace.summary)

    def test_swap(self):
        disk = null_blk(self, memory_backed=1, size=8, irqmode=0)
        run("mkswap", disk.path)
        run("swapon", disk.path)
        self.addCleanup(run, "swapoff", disk.path, check=False)
        content = os.urandom(SIZE)
        pages = self.enterContext(mmap.mmap(-1, SIZE, flags=mmap.MAP_PRIVATE))
        group, _ = cgroup(self, "swapped")
        (group / "cgroup.procs").write_text("0")
        pages.write(content)
        (CGROUPS / "cgroup.procs").write_text("0")
        disk.mark()
        with self.both_engines("--files", "-d", disk) as traces:
            pages.madvise(MADV_PAGEOUT)
            # This empties the swap cache, and then finds no more.
            with contextlib.suppress(BlockingIOError):
                if (group / "memory.reclaim").exists():
                    (group / "memory.reclaim").write_text("1M")
                else:
                    (group / "memory.high").write_text("0")
            (group / "memory.high").write_text("max")
            self.assertEqual(pages[:], content)
            # Some of Python's own pages went too, and could come back between the traces' ends.
            run("swapoff", disk.path)
        counted = disk.counted()
        self.assertTrue(counted.writes and counted.reads, counted)
        self.assertEqual(tally(traces[0].rows, "op", "file", "offset"),
                         {("write", "[swap]", None): counted.writes,
                          ("read", "[swap]", None): counted.reads})


if __name__ == "__main__":
    tap.main()
