#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""I/O that does not end. A suspended device holds it for as long as a test likes."""
import time

import tap
from devices import loop, mapper, null_blk, suspended
from guest import MS, Case, Trace, ctl, json_lines, replay, tally, wait_for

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
        self.assertRegex(text, f"waiting .*dd.*{dd.pid}.*in flight for")
        self.assertRegex(ctl("replay", recording).stdout, "still has 2 in flight.*owner unknown")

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
