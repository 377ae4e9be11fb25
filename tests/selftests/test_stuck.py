#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""I/O that does not end. A suspended device holds it for as long as a test likes."""
import os
import re
import time
from pathlib import Path

import tap
from devices import (SCSI_DEBUG, fio_command, loop, mapper, null_blk, nvme_multipath, raid, reading,
                     scsi_debug, suspended, uses_scsi_debug)
from guest import MS, Case, Trace, ctl, json_lines, replay, run, tally, wait_for

AFTER = "--stuck-after", "300ms"


class Stuck(Case):
    def setUp(self):
        """A volume, on a disk with requests, on the gate."""
        super().setUp()
        self.gate = mapper(self, "gate", f"0 8192 linear {null_blk(self).path} 0")
        self.disk = loop(self, backing=self.gate.path, options=["--direct-io=on"])
        self.volume = mapper(self, "volume", f"0 4096 linear {self.disk.path} 1000")
        self.flags = "-d", self.disk, "-d", "volume", *AFTER

    def hang(self, *blocks):
        """Returns a process for each block, which waits to read it from the volume."""
        before = self.disk.in_flight()
        readers = [self.spawn(*self.volume.reader(1, f"skip={block}")) for block in blocks]
        wait_for(lambda: self.disk.in_flight() == before + len(blocks), "the reads")
        return readers

    def wait_for_reports(self, count, *traces):
        for trace in traces:
            try:
                wait_for(lambda: trace.path.read_text().count('"stuck"') >= count, "the reports")
            except AssertionError as error:
                self.fail(f"{error}, with only these:\n{trace.path.read_text()}")

    def test_hung_before_and_during_the_trace(self):
        disk, volume, recording = self.disk, self.volume, self.file()
        with suspended(self.gate):
            readers = self.hang(10, 20)
            recorded = Trace(self, *self.flags, "-w", recording)
            other = Trace(self, *self.flags, "--comm", "nobody")
            # The reads are still in flight when these traces end.
            with self.both_engines(*self.flags, lossless=False) as traces:
                recorded.armed(), other.armed()
                began = time.monotonic_ns()
                (dd,) = self.hang(30)
                hung = time.monotonic_ns()
                self.wait_for_reports(4, recorded, *traces)
                self.wait_for_reports(2, other)
                asked = time.monotonic_ns()
                status = json_lines(ctl("status", "--format", "json").stdout)
                answered = time.monotonic_ns()
                text = ctl("status").stdout
        for reader in dd, *readers:
            self.assertEqual(reader.wait(), 0)

        keys = "disk", "comm", "pid", "op", "sector", "bytes"
        waiting = {(volume.name, "dd", dd.pid, "read", 240, 4096): 1,
                   (disk.name, "dd", dd.pid, "read", 1240, 4096): 1}
        for trace in *traces, recorded.stop():
            older = [line for line in trace.of("stuck") if line.get("before_trace")]
            known = [line for line in trace.of("stuck") if line not in older]
            self.assertEqual(tally(older, "disk", "count", "pid"),
                             {(volume.name, 2, None): 1, (disk.name, 2, None): 1})
            self.assertEqual(tally(known, *keys), waiting)
            for line in known:
                self.assertGreaterEqual(line["age_ns"], 300 * MS)
                self.assertTrue(began < line["time_ns"] - line["age_ns"] < hung)
            self.assertEqual(trace.summary["stuck"], 6)
            lines = [line for line in status
                     if line["type"] == "in_flight" and line["id"] == trace.id]
            self.assertEqual(tally(lines, *keys), waiting)
            for line in lines:
                self.assertTrue(asked - hung < line["age_ns"] < answered - began)
        for trace in traces:
            self.assertEqual((trace.rows, trace.summary["in_flight"], trace.lost), ([], 2, 0))
        self.assertEqual(tally(recorded.where(disk=disk.name), "pid"), {(dd.pid,): 1, (None,): 2})
        self.assertEqual(replay(recording).objects, recorded.objects)
        self.assertEqual(tally(other.stop().of("stuck"), "before_trace"), {(True,): 2})

        self.assertEqual(tally((line for line in status if line["type"] == "disk"),
                               "disk", "in_flight"), {(volume.name, 3): 1, (disk.name, 3): 1})
        self.assertIn("volume has 3 in flight", text)
        self.assertRegex(text, "disks .*volume")
        self.assertRegex(text, f"waiting .*dd.*{dd.pid}.*in flight for")
        self.assertRegex(ctl("replay", recording).stdout, "still has 2 in flight.*owner unknown")

    def older(self, trace):
        return {line["disk"]: line["count"] for line in trace.of("stuck")
                if line.get("before_trace")}

    @tap.long
    def test_hung_before_the_trace_on_a_busy_disk(self):
        """Only the first half of the disk lies on the gate."""
        table = f"0 8192 linear {self.gate.path} 0\n8192 8192 linear {null_blk(self).path} 0"
        disk = loop(self, backing=mapper(self, "halves", table).path, options=["--direct-io=on"])
        with suspended(self.gate):
            readers = [self.spawn(*disk.reader(1, f"skip={block}")) for block in (10, 20)]
            wait_for(lambda: disk.in_flight() == 2, "the reads")
            load = self.spawn(*fio_command(disk, "--offset=4M", "--iodepth=8", "--time_based",
                                           "--runtime=300", "--output=/dev/null"))
            wait_for(lambda: disk.counted().reads > 200, "the load")
            trace = self.trace("-d", disk, "--comm", "nobody", *AFTER)
            wait_for(lambda: trace.printed('"stuck"') or trace.printed('"note"'), "the report")
            trace.stop()
            load.terminate(), load.wait()
        self.assertEqual([reader.wait() for reader in readers], [0, 0])
        self.assertEqual((self.older(trace), trace.of("note")), ({disk.name: 2}, []))

    @uses_scsi_debug
    def test_hung_before_the_trace_in_the_scheduler(self):
        disk = scsi_debug(self)
        self.setting(disk.queue / "scheduler", "mq-deadline")
        file = os.open(disk.path, os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, file)
        self.setting(SCSI_DEBUG / "every_nth", 1)
        self.setting(SCSI_DEBUG / "opts", "0x8000")
        with reading(*([(file, block * 8192)] for block in range(9))):
            try:
                trace = self.trace("-d", disk, *AFTER)
                wait_for(lambda: trace.printed('"stuck"') or trace.printed('"note"'), "the report")
                trace.stop()
            finally:
                (SCSI_DEBUG / "opts").write_text("0")
        self.assertEqual((self.older(trace), trace.of("note")), ({disk.name: 9}, []))

    @tap.long
    def test_hung_before_the_trace_where_the_kernel_keeps_no_count(self):
        self.setting(self.disk.queue / "iostats", 0)
        self.setting(self.disk.queue / "scheduler", "none")
        busy = Path("/sys/kernel/debug/block", self.disk.name, "hctx0/busy")
        with suspended(self.gate):
            readers = [self.spawn(*self.volume.reader(1, f"skip={block}")) for block in (10, 20)]
            wait_for(lambda: busy.read_text().count("\n") == 2, "the reads")
            short = self.trace("-d", "volume", "--stuck-after", "1h")
            trace = self.trace("-d", self.disk, "-d", "gate", *AFTER)
            self.wait_for_reports(1, trace)
            trace.stop(), short.stop()
        self.assertEqual([reader.wait() for reader in readers], [0, 0])
        self.assertEqual(self.older(trace), {self.disk.name: 2})
        self.assertRegex(trace.messages, "gate has been suspended since before the trace.*unknown")
        self.assertRegex(short.of("note")[0]["text"], "^volume still had 2 in flight from before")
        self.assertEqual(short.of("stuck"), [])

    def without_iostats(self, *disks):
        """Returns the kernel's count for the volume, a trace's counts, and its unknown disks."""
        for disk in disks:
            self.setting(disk.queue / "iostats", 0)
        with suspended(self.gate):
            readers = self.hang(10, 20)
            counted = self.volume.in_flight()
            # A vendor's release says little, and this one says nothing.
            trace = self.trace("-d", self.disk, *(f"--disk={disk}" for disk in disks), *AFTER,
                               wrapper=("setarch", "--uname-2.6"))
            self.wait_for_reports(1, trace)
            trace.stop()
        self.assertEqual([reader.wait() for reader in readers], [0, 0])
        advice = r"\S+ has iostats off, .* unknown; write 1 to /sys/block/(.*)/queue/iostats"
        notes = [re.sub(advice, r"\1", note["text"]) for note in trace.of("note")]
        return counted, self.older(trace), sorted(notes)

    def test_mapped_devices_without_iostats(self):
        """Older kernels count there all the same, and an idle device then needs no note."""
        idle = mapper(self, "idle", f"0 4096 linear {null_blk(self).path} 0")
        counted, older, unknown = self.without_iostats(self.volume, idle)
        if not counted:
            self.assertEqual(older, {self.disk.name: 2})
            self.assertEqual(unknown, sorted([self.volume.name, idle.name]))
            return
        self.assertEqual(older, {self.disk.name: 2, self.volume.name: 2})
        # Some drivers of that version count, and some do not.
        is_in_doubt = re.search(r"Driver version: +4\.48\.", run("dmsetup", "version").stdout)
        self.assertEqual(unknown, [idle.name] if is_in_doubt else [])

    def test_an_array_without_iostats(self):
        array = raid(self, 1, null_blk(self), null_blk(self))
        self.assertEqual(self.without_iostats(array)[1:], ({self.disk.name: 2}, [array.name]))

    @tap.long
    def test_a_multipath_head_without_iostats(self):
        head, _ = nvme_multipath(self)
        self.assertEqual(self.without_iostats(head)[1:], ({self.disk.name: 2}, [head.name]))

    def test_more_in_flight_than_the_table_holds(self):
        self.disk.mark()
        with self.both_engines(*self.flags, "--table-size", 7, lossless=False) as traces:
            with suspended(self.gate):
                readers = self.hang(*range(0, 60, 10))
            for reader in readers:
                self.assertEqual(reader.wait(), 0)
            self.volume.read(1, "skip=100")
        self.assertEqual(self.disk.counted().reads, 7)
        for trace in traces:
            self.assertEqual(len(trace.rows) + trace.summary["lost_by_cause"]["table_full"], 2 * 7)
            self.assertEqual(tally(trace.rows[-2:], "sector"), {(800,): 1, (1800,): 1})
            self.assertEqual(trace.summary["in_flight"], 0)


if __name__ == "__main__":
    tap.main()
