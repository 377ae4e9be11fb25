#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Spans in a replay, a report and the exports, and what --span refuses."""
import csv
import json

import recording as rec
import tap
from calls import FlowCase, Scene, at
from common import run

QUERY = "postgresql:query"
ASKED = rec.WITH_SPANS | rec.WITH_WAITS
PROGRAM = """
#include <sys/sdt.h>
int main(int argc, char **argv)
{
    STAP_PROBE1(shop, job__start, argc);
    STAP_PROBE(shop, job__done);
    STAP_PROBE(shop, lone__start);
}
"""


def queries():
    """The last is a request, which another thread ends."""
    return (Scene().span(QUERY, 10, 3010, args=rec.hit_values(b"insert"))
            .io(100, 2100, QUERY, b"/db/wal").wait(110, 2110, QUERY)
            .span(QUERY, 4000, 4020, args=rec.hit_values(b"select"))
            .span("request", 5, 5005, args=rec.hit_values(7), flags=rec.HIT_KEYED,
                  result=rec.hit_values(12, role=rec.END_TID_ROLE)))


class Spans(FlowCase):
    def recorded(self, scene, flags=ASKED):
        return self.file(scene.recording(flags=flags))

    def text(self, *flags):
        return self.tool("replay", self.recorded(queries()), *flags).stdout.splitlines()[1:]

    def test_json(self):
        *objects, summary = self.objects("replay", self.recorded(queries()))
        first, _, request = (each for each in objects if each["type"] == "span")
        self.assertEqual(first, dict(
            type="span", name=QUERY, start_ns=at(10), end_ns=at(3010), duration_ns=3_000_000,
            args=["insert"], pid=4211, tid=4211, comm="postgres", module="app", depth=0,
            end="return"))
        self.assertEqual((request["duration_ns"], request["end_tid"]), (5_000_000, 12))
        self.assertEqual([each["function"] for each in objects if each["type"] in ("io", "wait")],
                         [QUERY, QUERY])
        self.assertEqual((summary["spans"], summary["events"]), (3, 5))

    def test_the_flow_and_min_call(self):
        lines = [f'            [  4211] | {QUERY}("insert") {{',
                 "   2.000 ms [  4211] |   /* io: sda W 8192 at 64, /db/wal */",
                 "   2.000 ms [  4211] |   /* waited 2.0 ms in fdatasync(): 100% device */",
                 f"   3.000 ms [  4211] | }} /* {QUERY} */",
                 f'  20.000 us [  4211] | {QUERY}("select");',
                 "   5.000 ms [  4211] | request(7); /* ended by thread 12 */"]
        self.assertEqual(self.text(), lines)
        self.assertEqual(self.text("--min-call", "1ms"), lines[:4] + lines[5:])
        self.assertNotIn(lines[5], self.text("--min-call", "6ms"))

    def test_a_pair_that_was_not_asked_for_keeps_the_table_and_the_columns(self):
        flags = rec.NO_DISKS | rec.WITH_USDT
        scene = Scene().span("gc", 1, 199_001).span("gc", 200_000, 200_001, end=rec.OPEN)
        before = self.tool("replay", self.recorded(Scene(), flags), "--format=csv").stdout.strip()
        path = self.recorded(scene, flags | rec.WITH_PAIRS)
        self.assertRegex(self.tool("replay", path).stdout,
                         r"\ATIME.*\n.* gc\(\) took 199.000 ms\n.* gc\(\), still open\n\Z")
        lines = self.tool("replay", path, "--format=csv").stdout.splitlines()
        self.assertTrue(lines[0].startswith(before + ","))
        self.assertEqual([(row["type"], row["duration_ns"]) for row in csv.DictReader(lines)],
                         [("span", "199000000"), ("span", "")])

    def rows(self, scene, *keys):
        return {row.get("function"): tuple(row.get(key) for key in keys)
                for row in self.objects("report", self.recorded(scene), "--by", "function")
                if row["type"] == "row"}

    def test_percentiles(self):
        self.assertEqual(self.rows(queries(), "calls", "call_p50_ns", "longest_ns", "ios"),
                         {QUERY: (2, 20_000, 3_000_000, 1),
                          "request": (1, 5_000_000, 5_000_000, 0)})

    def test_a_call_is_not_charged_for_a_span_that_outlasts_it(self):
        scene = (Scene().call("main", 0, 200).call("begin", 1, 10, 1).span("txn", 2, 100, 2)
                 .call("commit", 20, 110, 3).io(3, 4, "txn").io(30, 40, "commit")
                 .io(101, 102, "commit"))
        self.assertEqual(self.rows(scene, "ios", "self_ns"), {
            "main": (3, 91_000), "begin": (1, 1000), "txn": (2, 18_000), "commit": (2, 90_000)})

    def test_exports(self):
        path = self.recorded(queries())
        events = json.loads(self.tool("export", path, "--format=chrome").stdout)["traceEvents"]
        self.assertEqual([(each["ph"], each["name"], each["ts"], each.get("dur"))
                          for each in events if each.get("cat") == "span"],
                         [("X", QUERY, 10, 3000), ("X", QUERY, 4000, 20),
                          ("b", "request", 5, None), ("e", "request", 5005, None)])
        self.assertEqual(self.tool("export", path, "--format=folded", "--by=time").stdout,
                         f"postgres;{QUERY} 3020000\n")

    def test_uftrace_reads_them(self):
        self.tool("export", self.recorded(queries()), "--format=uftrace", "-o", "out")
        self.assertRegex(run("uftrace", "replay", "--no-pager", "-d", self.folder / "out").stdout,
                         rf'20.000 us .* {QUERY}\("select"\);')

    def test_redaction(self):
        self.tool("replay", self.recorded(queries()), "--redact", "-w", "shared.iot")
        self.assertEqual([each["args"] for each in self.objects("replay", "shared.iot")
                          if each["type"] == "span"], [["[redacted]"], ["[redacted]"], [7]])


def served():
    """Thread 12 serves request 1 and then 2, while thread 4211 goes on with its own I/O."""
    scene, worker = Scene(), dict(tid=12)
    for number, start, leg, stop in (1, 10, 10, 3000), (2, 20, 3000, 9000):
        scene.span("request", start, stop, args=rec.hit_values(number), flags=rec.HIT_KEYED,
                   result=rec.hit_values(12, role=rec.END_TID_ROLE) +
                   rec.hit_values(at(leg), role=rec.LEG_START_ROLE))
    for start in 5, 100, 3100, 4100, 8900:
        scene.io(start, start + 500, None, b"/db/wal", **worker)
    return scene.wait(3100, 4700, None, "journal", **worker).io(200, 300, None)


class Legs(FlowCase):
    def setUp(self):
        super().setUp()
        self.path = self.file(served().recording(flags=ASKED | rec.WITH_KEYS))

    def test_json(self):
        self.assertEqual([[each[key] for key in ("leg_start_ns", "ios", "io_bytes", "wait_ns")]
                          for each in self.objects("replay", self.path) if each["type"] == "span"],
                         [[at(10), 1, 8192, 0], [at(3000), 2, 16384, 1_600_000]])

    def test_the_flow_keeps_them_apart_when_the_first_is_left_out(self):
        text = self.tool("replay", self.path, "--min-call=5ms").stdout
        self.assertEqual([line.split(" | ")[1] for line in text.splitlines() if "request" in line],
                         ["request(2); /* ended by thread 12 */ /* held 2 I/Os, waited 1.6 ms */"])

    def test_a_table(self):
        self.assertEqual({row.get("value"): (row["ios"], row.get("wait_sum_ns"))
                          for row in self.objects("report", self.path, "--by", "arg1")
                          if row["type"] == "row"}, {"1": (1, None), "2": (2, 1_600_000)})


class Refusals(FlowCase):
    def test_spelling(self):
        for typed in "a,b,c", "a,", "a,b,arg1,arg2":
            self.refused(2, "give BEGIN,END", "start", "--span", typed)
        for typed in "a,b,arg0", "a,b,ret", "a,b,arg1=", "a,b,arg13", "a,b,arg1x":
            self.refused(2, "arg1 to arg12", "start", "--span", typed)
        self.refused(2, "where to look", "start", "--span", "a,b")

    def test_probes(self):
        run("g++", "-x", "c++", "-o", self.folder / "shop", "-", input=PROGRAM, check=True)
        for pattern, typed in (("no pair of USDT probes", "lone"),
                               ("no function, and no USDT probe matches 'nil'", "job__start,nil"),
                               ("shop:job__done has no arg1", "job,arg1")):
            self.refused(1, pattern, "start", "--span", typed, "--", "./shop")
        self.refused(2, "--min-call filter calls", "start", "--usdt=job__start", "--min-call=1s",
                     "--", "./shop")


tap.main()
