#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Long traces and shared ones: --max-size, --compress, --redact, --stop-on-slow, and notes."""
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import recording as rec
import tap
from devices import cgroup, ext4, mount, null_blk, volume_on_crypt
from guest import IOTRACECTL, MS, PATIENCE, Case, ctl, replay, run, tally, wait_for

MIB = 1 << 20
IO_SIZE = 24  # at most


class Recorder(Case):
    def record(self, *flags):
        """Returns a running 'start -w', and its file."""
        path = self.file()
        process = self.spawn(IOTRACECTL, "start", "-w", path, *flags, stderr=subprocess.PIPE,
                             text=True)
        self.assertIn(" as trace ", process.stderr.readline())
        return process, path


class MaxSize(Recorder):
    READS = 130000

    @tap.long
    def test_stopped_and_killed(self):
        """The reader is born after the trace began, and its fork is overwritten."""
        disk = null_blk(self)
        group, inside = cgroup(self, "iotrace_ring")
        stopped = self.file()
        trace = ctl("start", "-d", disk, "--max-size", "1M", "-w", stopped, "--detach",
                    "--buffer-size", "64M").stdout
        killed, cut = self.record("-d", disk, "--max-size", "1M", "--buffer-size", "64M")
        disk.read(self.READS, wrapper=inside)
        ctl("mark", "all read")
        wait_for(lambda: b"all read" in cut.read_bytes(), "the last chunk")
        ctl("stop", trace.strip())
        killed.send_signal(signal.SIGKILL)
        killed.wait(PATIENCE)

        for path in stopped, cut:
            self.assertLessEqual(path.stat().st_size, MIB)
            found = replay(path, "--pid", os.getpid(), "--cgroup", group)
            dropped = found.summary["dropped"]
            self.assertEqual([row["sector"] for row in found.rows],
                             list(range(dropped * 8, self.READS * 8, 8)))
            self.assertGreater(len(found.rows) * IO_SIZE, MIB * 3 // 4)
            self.assertEqual(set(tally(found.rows, "disk", "cgroup")),
                             {(disk.name, "/iotrace_ring")})
            self.assertEqual((found.lost, "truncated" in found.summary), (0, path == cut))
            self.assertIn(f"dropped the oldest {dropped} events", ctl("replay", path).stderr)

        whole = replay(stopped)
        self.assertEqual(sum(each["kind"] == rec.IO for each in rec.read(stopped.read_bytes())),
                         len(whole.rows))
        self.assertRefused(run("sh", "-c", 'cat "$1" 2>&- | "$0" info -', IOTRACECTL, stopped,
                               check=False), 1, "pipe", "name its file")
        straight = self.file()
        ctl("replay", stopped, "-w", straight)
        self.assertEqual(replay(straight).objects, whole.objects)

    def test_it_needs_a_file(self):
        self.assertRefused(ctl("start", "--max-size", "1M", "-w", "/dev/null", check=False), 2,
                           "--max-size", "regular file")


class Shapes(Recorder):
    def test_compress(self):
        disk, path, rows = null_blk(self), self.file(), self.file()
        ctl("start", "-d", disk, "-w", path, "--compress", "--max-size", "1M", "--format", "json",
            "-o", rows, "--", *disk.reader(2000))
        self.assertEqual(replay(path).text, rows.read_text())
        self.assertEqual(sum(each["kind"] == rec.IO for each in rec.read(path.read_bytes())), 2000)
        self.assertTrue(any(flags & rec.ZSTD for _, flags, *_ in rec.chunks(path.read_bytes())))

    def test_redact(self):
        disk, path = null_blk(self, memory_backed=1), self.file()
        secret = mount(self, disk) / "secret"
        ctl("start", "-d", disk, "--files", "-w", path, "--redact", "--", "dd", "if=/dev/zero",
            f"of={secret}", "oflag=direct", "bs=4096", "count=3")
        found = replay(path)
        self.assertNotIn(b"secret", rec.in_clear(path.read_bytes()))
        self.assertEqual({"host", "command", "redacted"} & set(found.header), {"redacted"})
        files = [row["file"] for row in found.rows if row.get("file", "").startswith("/")]
        self.assertEqual((len(files), len(set(files))), (3, 1))

    def test_each_shape_replays_what_a_stack_of_devices_showed(self):
        disk = null_blk(self, memory_backed=1)
        volume, crypt = volume_on_crypt(self, disk)
        point = ext4(self, volume, "8M")
        script = ("cd $0; dd if=/dev/zero of=a bs=64k count=4 oflag=direct status=none;"
                  "dd if=/dev/zero of=b bs=64k count=2 status=none; mv b c")
        for shape in (), ("--max-size", "1M"):
            path = self.file()
            live = ctl("start", "-d", disk, "-d", crypt, "-d", volume, "-w", path, *shape,
                       "--format", "text", "--files", "--", "sh", "-c", script, point)
            again = ctl("replay", path)
            self.assertEqual(again.stdout, live.stdout)
            self.assertTrue(live.stderr.endswith(again.stderr))
            self.assertRegex(live.stdout, r"/a  I/O \d+  part of I/O \d+ on vg-data\n")
            for flags in (), ("-d", disk):
                summary = replay(path, "--op", "write", *flags).summary
                self.assertEqual(summary["bytes"], (point / "a").stat().st_size)
                self.assertIn({"file": str(point / "c"), "bytes": (point / "c").stat().st_size},
                              summary["dirty"]["files"])
            for name in "a", "c":
                (point / name).unlink()


class Overlaps(Recorder):
    def test_a_recording_that_is_being_written(self):
        disk = null_blk(self)
        process, path = self.record("-d", disk)
        disk.read(5)
        link = self.folder / "link.prom"
        os.link(path, link)
        for command in (("start", "-w", path), ("start", "-w", link), ("start", "-o", link),
                        ("top", "-o", path), ("hist", "--prometheus", link),
                        ("replay", path, "-w", path)):
            self.assertRefused(ctl(*command, check=False), 1, "being written by another trace")
        process.terminate()
        self.assertEqual((process.wait(PATIENCE), len(replay(path, "--strict").rows)), (0, 5))

    def test_two_outputs_on_one_file(self):
        for command in (("start", "-w", "new", "-o", "./new"),
                        ("hist", "--prometheus", "new.prom", "-o", "./new.prom")):
            self.assertRefused(ctl(*command, check=False, cwd=self.folder), 2, "both name")
        self.assertEqual(os.listdir(self.folder), [])

    def test_a_probed_file(self):
        library = Path(shutil.copy(f"/lib/{os.uname().machine}-linux-gnu/libz.so.1", self.folder))
        before = library.read_bytes()
        for flag in "-o", "-w":
            self.assertRefused(ctl("start", "--func", f"deflate@{library}", flag, library,
                                   check=False), 1, "is being probed")
        self.assertEqual(library.read_bytes(), before)


class Timeline(Recorder):
    def test_stop_on_slow(self):
        fast, slow = null_blk(self), null_blk(self, delay_ms=1500)
        process, path = self.record("-d", fast, "-d", slow, "--stop-on-slow", "1400ms")
        fast.read(20)
        time.sleep(0.5)
        self.assertIsNone(process.poll())
        slow.read(1)
        self.assertEqual(process.wait(PATIENCE), 0)
        found = replay(path)
        self.assertEqual([row["disk"] for row in found.rows], [fast.name] * 20 + [slow.name])
        said = re.search(r"something slow, which ended ([\d.]+) ms", process.stderr.read())
        self.assertAlmostEqual(float(said[1]) * MS,
                               found.rows[-1]["end_ns"] - found.header["start_ns"], delta=1000)

    def test_starting_again_keeps_what_was_caught(self):
        disk, path = null_blk(self), self.file()
        said = [ctl("start", "-d", disk, "-w", path, "--max-size", "1M", "--",
                    *disk.reader(count)).stderr for count in (1, 2, 3, 4)]
        self.assertEqual({each.name[len(path.name):]: len(replay(each).rows)
                          for each in self.folder.iterdir()},
                         {".old.1": 1, ".old.2": 2, ".old": 3, "": 4})
        self.assertIn(f"{path}.old is kept as {path}.old.1\n", said[2])

    def test_mark_reaches_every_trace_in_its_place(self):
        disk = null_blk(self)
        self.assertIn("no trace is running", ctl("mark", "too early").stderr)
        traces = [self.trace("-d", disk), self.trace("-d", disk, "--op", "read")]
        disk.read(1)
        ctl("mark", "deploy", "\033[2J\ndone")
        disk.read(1)
        for trace in traces:
            self.assertEqual([each.get("text", each["type"]) for each in trace.stop().objects],
                             ["header", "io", "deploy \033[2J\ndone", "io", "summary"])
            self.assertEqual(trace.summary["events"], 2)

    def test_from_and_to(self):
        disk = null_blk(self)
        now = f"{time.time():.6f}"
        early, late = self.trace("-d", disk, "--to", "+1h"), self.trace("-d", disk, "--from", "+1h")
        wall = self.trace("-d", disk, "--from", now)
        disk.read(5)
        self.assertEqual([(len(trace.stop().rows), trace.summary["filtered"], trace.lost)
                          for trace in (early, late, wall)], [(5, 0, 0), (0, 5, 0), (5, 0, 0)])
        ended = self.trace_command("-d", disk, "--to", "+300ms")
        self.assertEqual(ended.summary["end_ns"] - ended.header["start_ns"], 300 * MS)


tap.main()
