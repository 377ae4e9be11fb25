#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Spans in a program that reads its own clock around each probe."""
import re

import tap
from devices import null_blk
from guest import MS, Case, ctl, json_lines
from probe_support import BUILT, Recorded, began

PROGRAM = BUILT / "spans"
REQUEST = "--span=request__queued,request__served,arg1=arg2"


def shapes(spans):
    return [(span["name"], span.get("args"), span["depth"], span["end"], "duration_ns" in span)
            for span in sorted(spans, key=began)]


class Spans(Case):
    def assertAsTheProgramTimedThem(self, traced, *names):
        told = {(name, int(number)): list(map(int, times))
                for name, number, *times in map(str.split, traced.output.splitlines())
                if name in names}
        spans = [span for span in traced.json.of("span") if "duration_ns" in span]
        self.assertCountEqual([(span["name"], span["args"][0]) for span in spans], told)
        for span in spans:
            times = told[span["name"], span["args"][0]]
            self.assertTrue(times[0] <= span["start_ns"] <= times[1] <=
                            times[2] <= span["end_ns"] <= times[3], (span, times))

    def test_on_a_thread_by_a_key_and_between_functions(self):
        traced = Recorded(["--span=shop:job", REQUEST, "--span=batch_open,batch_close",
                           "--args=batch=int"], [PROGRAM], compare=False)
        self.assertAsTheProgramTimedThem(traced, "shop:job", "shop:request", "batch")
        self.assertEqual(shapes(traced.json.of("span")), [
            *(("shop:job", [12 - depth], depth, "return", True) for depth in range(3)),
            ("shop:job", [20], 0, "unwound", False), ("shop:job", [31], 0, "return", True),
            ("shop:job", [30], 1, "unwound", False),
            *(("shop:request", [number], 0, "return", True) for number in range(4)),
            ("batch", [7], 0, "return", True), ("shop:job", [40], 1, "return", True)])
        self.assertEqual({span["name"] for span in traced.json.of("span") if "end_tid" in span},
                         {"shop:request"})
        self.assertEqual((traced.json.of("usdt"), traced.json.of("call")), ([], []))
        self.assertEqual(traced.replayed(), traced.text)

    def test_a_request_holds_what_the_thread_that_served_it_did(self):
        disk = null_blk(self, delay_ms=20)
        traced = Recorded([REQUEST.replace(",arg", f"@{PROGRAM},arg"),
                           "--disk", disk.path, "--waits"],
                          ["env", f"DISK={disk.path}", PROGRAM], compare=False)
        self.assertEqual([(span["args"], span["ios"], span["wait_ns"] > 15 * MS * span["ios"])
                          for span in traced.json.of("span")][:3],
                         [([number], number, True) for number in (3, 2, 1)])
        rows = json_lines(ctl("report", traced.path, "--by=arg1", "--format=json").stdout)
        self.assertEqual({row["value"]: row["ios"] for row in rows if row["type"] == "row"},
                         {str(number): number for number in range(4)})
        self.assertEqual(traced.replayed(), traced.text)

    def test_min_call_keeps_the_slow_spans(self):
        disk = null_blk(self, delay_ms=100)
        traced = Recorded([REQUEST.replace(",arg", f"@{PROGRAM},arg"),
                           f"--span=job__start,job__done@{PROGRAM}", "--min-call=400ms"],
                          ["env", f"DISK={disk.path}", PROGRAM], compare=False)
        told = {(name, int(number)): list(map(int, times))
                for name, number, *times in map(str.split, traced.output.splitlines())}
        surely, perhaps = ({span for span, times in told.items()
                            if times[end] - times[start] >= 400 * MS}
                           for start, end in ((1, 2), (0, 3)))
        kept = {(span["name"], span["args"][0]) for span in traced.json.of("span")
                if "duration_ns" in span}
        self.assertTrue(set() < surely <= kept <= perhaps < told.keys(), (told, kept))

    def test_prometheus(self):
        path = self.folder / "spans.prom"
        for flags in [], ["--file-ops"]:
            done = ctl("hist", "--prometheus", path, "--usdt=job__*", *flags, "--", PROGRAM)
            told, samples = done.stdout + done.stderr, dict(
                line.rsplit(" ", 1) for line in path.read_text().splitlines())
            for name in ('usdt_hits_total{probe="shop:job__done"}',
                         'call_seconds_count{function="shop:job"}'):
                self.assertEqual(int(samples["iotrace_" + name]), told.count("shop:job "))
        self.assertGreater(int(samples['iotrace_file_op_bytes_total{function="file:read"}']), 0)

    def test_a_key_is_not_matched_across_hits_that_are_missing(self):
        traced = Recorded([REQUEST, "--comm=spans"], [PROGRAM, self.file()], compare=False)
        self.assertEqual(shapes(traced.json.of("span")), [
            ("shop:request", [9], 0, "open", False), ("shop:request", None, 0, "return", False)])

    def test_it_says_when_a_span_needs_a_key(self):
        traced = Recorded([REQUEST.rpartition(",")[0], "--span=job"], [PROGRAM], compare=False)
        self.assertEqual(re.findall(r"the spans (\S+) overlap", traced.messages), ["shop:request"])

    def test_a_pair_needs_no_flag(self):
        traced = Recorded(["--usdt=shop:*"], [PROGRAM], compare=False)
        self.assertAsTheProgramTimedThem(traced, "shop:job")
        self.assertEqual(len(traced.json.of("usdt")), 7 + 5 + 4 + 4)
        self.assertRegex(traced.text, r"\ATIME(.*\n)+.* shop:job\(40\) took [\d.]+ ms\n")

    def test_the_file_behind_a_descriptor(self):
        traced = Recorded(["--func=store", "--args=store=fd,int", "--retval=store=int",
                           "--where=ret<1K"], [PROGRAM, self.file()], compare=False)
        links = [line.removeprefix("file ") or -1 for line in traced.output.splitlines()]
        self.assertEqual([call["args"] for call in traced.json.of("call")],
                         [[link, 100 * number] for number, link in enumerate(links)])
        self.assertEqual((links[1:3], links[3][:5]), (["/", -1], "pipe:"))
        skipped = Recorded(["--func=store", "--args=store=skip,int", "--where=arg2>100"],
                           [PROGRAM, self.file()], compare=False)
        self.assertEqual([call["args"] for call in skipped.json.of("call")], [[200], [300]])

    def test_top_and_hist(self):
        def rows(command, *flags):
            done = ctl(command, "--format=json", "--interval=100", *flags, "--", PROGRAM)
            jobs = [line.split()[1] for line in done.stderr.splitlines() if "shop:job " in line]
            return jobs, [each for each in json_lines(done.stdout) if "by" in each][1:]

        jobs, found = rows("top", "--span=shop:job", "--by=arg1")
        self.assertCountEqual([row["value"] for row in found if "longest_ns" in row], jobs)
        jobs, found = rows("hist", "--usdt=job__*", "--func=batch_open")
        self.assertEqual({row["function"]: row["hits"] or row["call"]["count"] for row in found},
                         {"shop:job": len(jobs), "shop:job__start": len(jobs) + 2,
                          "shop:job__done": len(jobs), "batch_open": 1})

    def test_stacks(self):
        traced = Recorded(["--span=shop:job", "--usdt=request__queued", "--func=batch_open",
                           "--stack"], [PROGRAM], compare=False)
        self.assertEqual(traced.json.header["disks"], [])

        def callers(kind):
            stacks = ([frame.split()[0] for frame in each["stack"]]
                      for each in sorted(traced.json.of(kind), key=began))
            return [stack[:stack.index("main")] for stack in stacks]

        self.assertEqual(callers("span"),
                         [depth * ["job"] + ["try_job"] for depth in (1, 2, 3, 1, 1, 2, 1)])
        self.assertEqual(callers("usdt"), 4 * [["queue_requests"]])
        self.assertEqual(callers("call"), [["batch_open"]])
        self.assertEqual(traced.replayed(), traced.text)
        done = ctl("top", "--span=shop:job", "--by=caller", "--frame=try_job", "--format=json",
                   "--interval=100", "--", PROGRAM)
        self.assertEqual({row["caller"]: row["calls"] for row in json_lines(done.stdout)
                          if row["type"] == "row"}, {"try_job": 4, "job": 3})


tap.main()
