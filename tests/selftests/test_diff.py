#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""diff, on real recordings. The judges are fio and the disk's counters."""
import os

import tap
from devices import fio_command, fio_totals, null_blk
from guest import Case, ctl, json_lines, run


class Diff(Case):
    def record(self, delay_ms, *options):
        """Each run has another process and another device, as after a restart."""
        path, disk = self.file(), null_blk(self, delay_ms=delay_ms)
        trace = self.trace("--disk", disk, "--waits", "-w", path)
        job = fio_totals(run(*fio_command(disk, "--ioengine=psync", *options)).stdout)["read"]
        trace.stop()
        disk.remove()
        # Most of the trace is fio's start, so the comparison takes the time of its reads.
        began_ns = trace.rows[0]["start_ns"] - trace.header["start_ns"]
        ended_ns = trace.rows[-1]["end_ns"] - trace.header["start_ns"]
        ctl("replay", path, "--from", f"+{began_ns}ns", "--to", f"+{ended_ns}ns", "-w", path)
        return path, job

    def compare(self, before, after, test, status):
        done = ctl("diff", before[0], after[0], "--format", "json", "--fail-if", test, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        found = json_lines(done.stdout)
        total, = (each for each in found if each["type"] == "total")
        fio, = (each for each in found if each.get("process") == "fio")
        for side, (_, job) in ("before", before), ("after", after):
            self.assertAlmostEqual(total["ios"][side], job["iops"], delta=job["iops"] / 10)
            mean_ns = job["clat_ns"]["mean"]
            self.assertAlmostEqual(fio["wait_mean_ns"][side], mean_ns, delta=mean_ns / 5)
        return found[0], fio

    @tap.long
    def test_the_same_then_slower_then_more(self):
        paced = "--time_based", "--runtime=3", "--rate_iops=20"
        usual = self.record(20, *paced)

        verdict, fio = self.compare(usual, self.record(20, *paced), "changed", 0)
        self.assertEqual((verdict["verdict"], fio["verdict"]), ("same", "same"))

        slower = self.record(40, *paced)
        self.assertGreater(slower[1]["clat_ns"]["mean"], 1.5 * usual[1]["clat_ns"]["mean"])
        verdict, fio = self.compare(usual, slower, "wait>30%", 4)
        self.assertEqual((verdict["changes"], fio["changes"]), (["slower"], ["slower"]))

        more = self.record(20, *paced, "--numjobs=4")
        self.assertGreater(more[1]["iops"], 3 * usual[1]["iops"])
        verdict, fio = self.compare(usual, more, "slower", 0)
        self.assertEqual((verdict["changes"], fio["changes"]), (["more"], ["more"]))

    def test_a_command_that_does_twice_the_work(self):
        disk, paths, reads = null_blk(self, delay_ms=10), [self.file(), self.file()], []
        for path, count in zip(paths, (100, 200)):
            disk.mark()
            ctl("start", "--disk", disk, "--waits", "-w", path, "--", "sh", "-c",
                f"dd if={disk.path} of=/dev/null iflag=direct bs=4k count=$COUNT",
                env=os.environ | {"COUNT": str(count)})
            reads.append(disk.counted().reads)
        done = ctl("diff", *paths, "--format", "json", "--fail-if", "ios>50%", check=False)
        found = {each["type"]: each for each in json_lines(done.stdout)}
        self.assertEqual((done.returncode, found["diff"]["per"]), (4, "run"), done.stdout)
        ios = found["total"]["ios"]
        self.assertEqual([round(ios["before"]), round(ios["after"])], reads)
        self.assertIn("more", found["total"]["changes"])


tap.main()
