#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--where and --by on the values of hits, calls and spans."""
import recording as rec
import tap
from calls import FlowCase, Scene
from recording import hit_values

TRACED = rec.WITH_CALLS | rec.WITH_USDT | rec.WITH_WAITS | rec.ORIGINS


def result(value):
    return hit_values(value, role=rec.RESULT_ROLE)


def writes():
    return (Scene().call("write", 10, 20, args=hit_values(b"/db/wal", 8192), result=result(8192))
            .io(11, 12, "write", b"/db/wal")
            .call("write", 30, 70, args=hit_values(b"/tmp/x", 1), result=result(-28))
            .io(31, 32, "write", b"/tmp/x").wait(40, 60, "write", "journal")
            .call("write", 80, 81, args=hit_values(b"/db/wal", None), result=result(1))
            .usdt("db", "tick", 90, 0.1, 2**62 + 1))


class Values(FlowCase):
    def recorded(self, scene, flags=TRACED):
        return self.file(scene.recording(flags=flags))

    def kept(self, *conditions, scene=None):
        """When each hit and call that is kept ended, in microseconds."""
        objects = self.objects("replay", self.recorded(scene or writes()),
                               *(f"--where={each}" for each in conditions))
        return [each.get("end_ns", each.get("time_ns")) // 1000 % 1000 for each in objects
                if each["type"] in ("call", "usdt")]

    def rows(self, scene, by, keys, *flags):
        return [tuple(row.get(key) for key in keys.split())
                for row in self.objects("report", self.recorded(scene), "--by", by, *flags)
                if row["type"] == "row"]


class Where(Values):
    def test_numbers_and_globs(self):
        for conditions, expected in (
                (["arg1=/db/*"], [20, 81]), (["arg1!=/db/*"], [70, 90]), (["arg2 >= 8K"], [20, 90]),
                (["arg2<0x2000"], [70]), (["arg2!=1"], [20, 90]), (["arg2=81*"], [20]),
                (["ret<0"], [70]), (["ret=-28"], [70]), (["arg1=/db/*", "ret>1"], [20]),
                (["write:ret<0"], [70, 90]), (["db:tick:arg1=0.1"], [20, 70, 81, 90]),
                ([f"tick:arg2={2**62}"], [20, 70, 81]), (["arg1>0"], [90])):
            with self.subTest(conditions):
                self.assertEqual(self.kept(*conditions), expected)

    def test_a_skipped_value_keeps_its_place(self):
        scene = Scene().call("f", 1, 2, 0, hit_values(None, role=rec.SKIPPED_ROLE) + hit_values(7))
        self.assertEqual((self.kept("arg1=7", scene=scene), self.kept("arg2=7", scene=scene)),
                         ([], [2]))
        self.assertEqual(self.lines(scene), ["f(7);"])

    def test_a_result_decides_the_entry_too(self):
        scene = (Scene().call("f", 1, 9, result=result(1)).usdt("p", "in", 2)
                 .call("f", 11, 19, result=result(0)).usdt("p", "out", 12)
                 .call("f", 20, 9e6, result=result(1)).usdt("p", "slow", 8e6)
                 .call("f", 10e6, 19e6, result=result(0)).usdt("p", "last", 18e6))
        self.assertEqual(self.lines(scene, "--where=f:ret=1"), [
            "f() {", "  /* p:in() */", "} = 1; /* f */", "/* p:out() */", "/* p:slow() */",
            "f() = 1;", "/* p:last() */"])
        self.assertEqual(self.rows(scene, "function", "calls total_ns", "--where=f:ret=1"),
                         [(2, 9_000_000_000 - 12_000)])

    def test_a_function_is_not_charged_for_the_calls_that_are_left_out(self):
        expected = [("write", 2, 1, None), (None, 0, 1, 20_000)]
        keys = "function calls ios wait_sum_ns"
        self.assertEqual(self.rows(writes(), "function", keys, "--where=arg1=/db/*"), expected)

    def test_it_says_when_there_was_nothing_to_compare(self):
        for condition, words in ("arg3=1", "no event had that value"), ("g:arg1=1", "that name"):
            self.assertIn(words, self.tool("replay", self.recorded(writes()), "--where",
                                           condition).stderr)

    def test_redaction(self):
        self.tool("replay", self.recorded(writes()), "--where=arg1=/db/*", "--redact", "-w", "out")
        self.assertNotIn(b"/db", rec.in_clear((self.folder / "out").read_bytes()))

    def test_refusals(self):
        for pattern, condition in (("give a value", "size>1"), ("give a value", "arg1"),
                                   ("from 1", "arg0=1"), ("not a number", "arg1<b*")):
            self.refused(2, pattern, "replay", self.sample, "--where", condition)
        self.refused(1, "has none", "replay", self.sample, "--where=arg1=1")
        self.refused(2, "--args or --retval", "start", "--func=main@" + tap.IOTRACECTL,
                     "--where=arg1=1")


class By(Values):
    def test_an_argument_has_the_io_and_the_waits_of_its_calls(self):
        self.assertEqual(
            self.rows(writes(), "arg1", "value calls hits total_ns ios wait_sum_ns main_cause"),
            [("/tmp/x", 1, 0, 40_000, 1, 20_000, "journal"),
             ("/db/wal", 2, 0, 11_000, 1, None, None), ("0.1", 0, 1, None, 0, None, None)])
        text = self.tool("report", self.recorded(writes()), "--by=arg2").stdout
        self.assertRegex(text, r"By arg2, .*\n.* ARG2\n.* 1\n.* 8192\n.* \[unknown\]\n")

    def test_a_result(self):
        self.assertEqual(self.rows(writes(), "ret", "value calls ios"),
                         [("-28", 1, None), ("8192", 1, None), ("1", 1, None)])

    def test_pairs(self):
        self.assertEqual(self.rows(writes(), "arg1,cause", "value cause wait_sum_ns"),
                         [("/tmp/x", "journal", 20_000)])
        self.assertEqual(self.rows(writes(), "probe,arg1", "probe value hits"),
                         [("db:tick", "0.1", 1)])
        self.assertEqual(self.rows(writes(), "function,file", "function file ios", "--sort=name"),
                         [("write", "/db/wal", 1), ("write", "/tmp/x", 1), ("write", None, 0)])
        for by in "probe,file", "probe,function", "ret,cause", "arg1,arg2", "arg0", "value":
            self.refused(2, f"--by '{by}'", "report", self.sample, "--by", by)

    def test_time_is_counted_once_in_each_row_under_recursion(self):
        scene = Scene().io(4, 5, "f")
        for depth, value in enumerate((1, 2, 1)):
            scene.call("f", 1 + depth, 11 - depth, depth, hit_values(value))
        self.assertEqual(self.rows(scene, "arg1", "value total_ns ios"),
                         [("1", 10_000, 1), ("2", 8000, 1)])

    def test_hostile_text(self):
        path = self.recorded(Scene().call("f", 1, 2, args=hit_values(b"=\033[2J\n<script>")))
        for flags in ["--format=text"], ["--format=csv"], ["--html=-"]:
            shown = self.tool("report", path, "--by=arg1", *flags).stdout
            self.assertNotIn("\033", shown)
            self.assertNotIn("\n<script>\"", shown)
            self.assertIn("x1b[2J", shown)


tap.main()
