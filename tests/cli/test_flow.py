#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Calls and USDT hits in a replay: the flow, JSON and CSV."""
import csv

import recording as rec
import tap
from calls import FlowCase, Scene, at, commit

IO = "/* io: sda W 8192 at 64, /db/wal/0001 */"
HIT = "/* postgresql:wal__insert(10, 0) */"


class Layout(FlowCase):
    def test_leaves_fold_and_io_is_where_it_was_submitted(self):
        self.assertEqual(self.flow(commit()), f"""\
# DURATION     TID     FUNCTION
            [  4211] | commit() {{
            [  4211] |   {HIT}
            [  4211] |   flush_log() {{
   1.210 ms [  4211] |     {IO}
   3.102 ms [  4211] |   }} /* flush_log */
   0.972 us [  4211] |   getpid();
   3.240 ms [  4211] | }} /* commit */
""")

    def test_a_leaf_folds_across_another_thread(self):
        scene = Scene().call("a", 1, 10).call("b", 2, 20, tid=7).call("c", 3, 4, 1, tid=7)
        self.assertEqual(self.lines(scene), ["a();", "b() {", "  c();", "} /* b */"])

    def test_io_that_outlives_its_call(self):
        scene = Scene().call("submit", 1, 5).io(2, 900, "submit", b"/db/wal/0001").call("f", 6, 7)
        self.assertEqual(self.lines(scene), ["submit() {", "  " + IO, "} /* submit */", "f();"])

    def test_slow_io_is_marked_and_ends_later(self):
        scene = Scene().call("submit", 1, 5).io(2, 900_002, "submit").call("f", 500_000, 500_001)
        self.assertEqual(self.lines(scene), [
            "submit() {", "  /* io submitted: sda W 8192 at 64 */", "} /* submit */", "f();",
            "/* io: sda W 8192 at 64, from submit */"])
        self.assertRegex(self.flow(scene), r"\n 900.000 ms \[  4211\] \| /\* io: ")

    def test_filtered_io_leaves_no_line(self):
        scene = Scene().call("f", 1, 9).io(2, 3, "f").io(4, 5, "f").call("g", 10, 90)
        scene.io(11, 12, "g").io(13, 80, "g").call("h", 91, 93).io(92, 200, "h")
        line = "  /* io: sda W 8192 at 64 */"
        self.assertEqual(self.lines(scene, "--min-lat", "50us"),
                         ["f();", "g() {", line, "} /* g */", "h() {", line, "} /* h */"])

    def test_values_and_ways_to_end(self):
        scene = (Scene().call("f", 1, 2, args=rec.hit_values(-1, b"x", None, 0.5),
                              result=rec.hit_values(7, role=rec.RESULT_ROLE))
                 .call("g", 3, 6, result=rec.hit_values(0, role=rec.RESULT_ROLE))
                 .call("tail", 4, 5, 1, end=rec.TAIL).call("thrown", 7, 8, end=rec.UNWOUND)
                 .call("go", 9, 9, end=rec.ENTRY).call("old", 10, 10, flags=1)
                 .call("last", 11, 12, end=rec.OPEN))
        self.assertEqual(self.lines(scene), [
            'f(-1, "x", ?, 0.5) = 7;', "g() {", "  tail(); /* tail call */", "} = 0; /* g */",
            "thrown(); /* unwound */", "go(); /* entry only */", "} /* old, entry not seen */",
            "last(); /* still open */"])

    def test_hostile_text(self):
        for text in b"a\nb\r", b"\033[2J\033]0;x\007", b"%s%n", b"\xff\xc3", "\u202e\x9b".encode():
            args = rec.hit_values(text)
            scene = (Scene().call(text, 1, 9, args=args, scope=text, comm=text)
                     .usdt(text, text, 2, text, comm=text).add(rec.NOTE, 3, text=text))
            scene.io(4, 5, text, text, comm=text, stack=scene.name(text))
            for flags, count in ((["-f", "+task,module"], 7), (["--format", "csv"], 5),
                                 (["--format", "json"], 6)):
                with self.subTest(text=text, flags=flags):
                    shown = self.flow(scene, *flags)
                    # A note's further lines are marked, and so cannot pass for events.
                    self.assertEqual(shown.count("\n") - shown.count("\n#    | "), count)
                    self.assertTrue(shown.replace("\n", "").isprintable(), shown)


class Filters(FlowCase):
    def test_depth_keeps_what_is_inside_hidden_calls(self):
        self.assertEqual(self.lines(commit(), "--depth", "1"),
                         ["commit() {", "  " + HIT, "  " + IO, "} /* commit */"])

    def test_min_call(self):
        everything = self.lines(commit())
        self.assertEqual(self.lines(commit(), "--min-call", "972ns"), everything)
        everything.remove("  getpid();")
        self.assertEqual(self.lines(commit(), "--min-call", "973ns"), everything)
        self.assertEqual(self.lines(commit(), "--min-call", "1s"), [HIT, IO])
        summary = self.objects("replay", self.file(commit().recording()), "--min-call", "1ms")[-1]
        self.assertEqual((summary["calls"], summary["filtered"]), (2, 1))

    def test_min_call_at_the_edges_of_a_range(self):
        scene = Scene().call("a", 10, 30).call("long", 40, 140).call("b", 150, 170)
        self.assertEqual(self.lines(scene, "--from", "+20us", "--to", "+160us", "--min-call",
                                    "50us"), ["long();"])

    def test_a_range_that_begins_inside_calls_keeps_their_depth(self):
        scene = commit().usdt("p", "late", 3000, depth=2)
        self.assertEqual(self.lines(scene, "--from", "+2ms"), [
            "    /* p:late() */", "  } /* flush_log */", "  getpid();", "} /* commit */"])


class Fields(FlowCase):
    def test_each_column(self):
        for field, title, cell in (
                ("duration", "DURATION", "0.972 us"), ("tid", "TID", "[  4211]"),
                ("pid", "PID", "[  4211]"), ("cpu", "CPU", "1"),
                ("time", "TIMESTAMP", "5.003300000"), ("delta", "TIMEDELTA", "78.000 us"),
                ("wall", "WALL", "2023-11-14T23:13:20.003300+01:00"),
                ("elapsed", "ELAPSED", "3.300 ms"), ("task", "TASK NAME", "postgres"),
                ("comm", "COMM", "postgres"), ("module", "MODULE NAME", "app")):
            with self.subTest(field=field):
                heading, *lines = self.flow(commit(), "-f", field).splitlines()
                self.assertEqual(heading.strip("# ").removesuffix("FUNCTION").strip(), title)
                self.assertEqual(lines[5].split("|")[0].strip(), cell)
                self.assertEqual({line.index("|") + 2 for line in lines},
                                 {heading.index("FUNCTION")})

    def test_a_name_of_multibyte_characters_keeps_the_columns(self):
        scene = Scene().call("f", 1, 2, comm="запись".encode()).call("g", 3, 4)
        lines = self.flow(scene, "-f", "task").splitlines()
        self.assertEqual(lines[1].index("|"), lines[2].index("|"))

    def test_a_column_of_tables_is_refused(self):
        self.refused(2, "no field 'sector'.*--format csv", "replay",
                     self.file(commit().recording()), "-f", "+sector")


class Table(FlowCase):
    def table(self, flags, *more):
        scene = (Scene().usdt("postgresql", "query__start", 1, b"insert into orders values(1)")
                 .io(2, 3, "", b"/srv/db/data/base/5/16384"))
        return self.tool("replay", self.file(scene.recording(flags=flags)), *more).stdout

    def test_hits_among_io_fit_in_120_columns(self):
        for flags in rec.WITH_USDT, rec.WITH_USDT | rec.FILES:
            heading, hit, io = self.table(flags).splitlines()
            self.assertLessEqual(max(map(len, (heading, hit, io))), 120)
            self.assertEqual(hit.index("postgresql:"), heading.index(" T ") + 1)
        self.assertTrue(io.endswith(" /srv/db/data/base/5/16384"))

    def test_a_column_that_is_asked_for_stays_in_its_place(self):
        heading, hit, _ = self.table(rec.WITH_USDT, "-f", "+tid").splitlines()
        self.assertRegex(hit[heading.index("TID"):], "^4211 +postgresql:")


class Data(FlowCase):
    def setUp(self):
        super().setUp()
        self.path = self.file(
            Scene().call("f", 1, 9, 2, rec.hit_values(-3, b"=a,b"),
                         rec.hit_values(7, role=rec.RESULT_ROLE))
            .usdt("db", "query", 2, b'"q"', None, 1.5).io(3, 4, "f")
            .call("g", 10, 11, end=rec.UNWOUND).recording())

    def test_json(self):
        _, hit, io, call, unwound, summary = self.objects("replay", self.path)
        task = dict(pid=4211, tid=4211, comm="postgres")
        self.assertEqual(hit, dict(task, type="usdt", time_ns=at(2), cpu=1, provider="db",
                                   name="query", address="0x401000", args=['"q"', None, 1.5]))
        self.assertEqual(call, dict(task, type="call", start_ns=at(1), end_ns=at(9), name="f",
                                    duration_ns=8000, module="app", depth=2, end="return",
                                    args=[-3, "=a,b"], retval=[7]))
        self.assertEqual((io["function"], unwound["end"]), ("f", "unwound"))
        self.assertNotIn("duration_ns", unwound)
        self.assertEqual([summary[key] for key in ("events", "ios", "usdt", "calls")], [4, 1, 1, 2])

    def test_csv(self):
        text = self.tool("replay", self.path, "--format", "csv").stdout
        keys = "type", "end_ns", "function", "duration_ns", "end", "text"
        rows = csv.DictReader(text.splitlines())
        self.assertEqual([[row[key] for key in keys] for row in rows], [
            ["usdt", str(at(2)), "", "", "", 'db:query(""q"", ?, 1.5)'],
            ["io", str(at(4)), "f", "", "", ""],
            ["call", str(at(9)), "f", "8000", "return", 'f(-3, "=a,b") = 7'],
            ["call", str(at(11)), "g", "", "unwound", "g()"]])

    def test_info(self):
        text = self.tool("info", self.path).stdout
        for line in "traced +disks, usdt, calls", "calls +2", "USDT hits +1":
            self.assertRegex(text, f"(?m)^{line}$")


tap.main()
