#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Listing incidents, what a recording says of its trigger, and the usage of 'watch'."""
import shutil

import recording as rec
import tap
from common import START_NS, WALL_NS, Case, end, head, io

S = 10**9


def trigger(at, took, kind="wait", cause=None, **values):
    return rec.record(
        rec.TRIGGER, START_NS + int((at + took) * S), start_ns=START_NS + at * S,
        wall_ns=WALL_NS + at * S, count=1, trigger_kind=rec.TRIGGERS.index(kind),
        **dict(event=b"db[7] in fsync(/secret)", verdict=b"because of /secret") | values,
        **dict(flags=rec.TRIGGER_HAS_CAUSE, cause=rec.CAUSES.index(cause)) if cause else {})


class Incidents(Case):
    def incident(self, path, *times, **values):
        (self.folder / path).parent.mkdir(exist_ok=True)
        host = rec.record(rec.FACT, key=rec.HOST, text=path.split("/")[0].encode())
        self.file(rec.write([head(host, trigger(*times, **values)), [io(1000)],
                             end(1, reason=rec.END_REASONS.index("incident"))]), path)

    def listed(self, kind, *folders, **options):
        return [each for each in self.objects("incidents", *folders, **options)
                if each["type"] == kind]

    def test_by_time_and_by_cause(self):
        self.incident("a/1.iot", 300, 2, cause="queue", culprit=b"backup")
        self.incident("a/2.iot", 100, 5, cause="queue", culprit=b"backup")
        self.incident("a/3.iot", 200, 9, cause="queue", culprit=b"vacuum")
        self.incident("a/4.iot", 400, 1, kind="error", culprit=b"sda")
        shutil.copy(self.folder / "a/1.iot", self.folder / "a/copy.iot")
        shutil.copy(self.sample, self.folder / "a")
        self.assertEqual([each["file"] for each in self.listed("incident", "a", "a/")],
                         [f"a/{number}.iot" for number in (2, 3, 1, 4)])
        self.assertEqual([tuple(map(each.get, ("cause", "culprit", "count", "sum_ns", "worst")))
                          for each in self.listed("group", "a")],
                         [("queue", "vacuum", 1, 9 * S, "a/3.iot"),
                          ("queue", "backup", 2, 7 * S, "a/2.iot"), (None, "sda", 1, 0, "a/4.iot")])
        self.assertRegex(self.tool("incidents", "a").stdout,
                         r"\n2023-11-14T22:15:00.0+(Z|\+00:00) +slow wait +5.0 s  a/2.iot\n"
                         r".*/secret\)\n    verdict: because")

    def test_hosts_that_stalled_together(self):
        for path, at, took in (("a/1.iot", 100, 30), ("b/1.iot", 105, 1), ("c/1.iot", 131, 1),
                               ("a/2.iot", 200, 1), ("a/3.iot", 202, 1), ("b/2.iot", 300, 1),
                               ("c/2.iot", 304, 1)):
            self.incident(path, at, took, cause="device")
        together, = self.listed("together", *"abc")
        self.assertEqual(together["incidents"],
                         [{"host": host, "file": f"{host}/1.iot"} for host in "abc"])
        self.assertRegex(self.tool("incidents", *"abc").stdout,
                         r"Stalled together\n(.* [abc] .*\n){3}\Z")

    def test_a_stall_in_two_recordings_is_listed_once(self):
        self.incident("a/1.iot", 100, 120, flags=rec.TRIGGER_STUCK)
        self.incident("a/1-end.iot", 100, 900, flags=rec.TRIGGER_SEQUEL)
        self.incident("a/2.iot", 500, 120, flags=rec.TRIGGER_STUCK)
        self.assertEqual([(each["file"], each.get("began_in"), each["stuck"])
                          for each in self.listed("incident", "a")],
                         [("a/1-end.iot", "a/1.iot", False), ("a/2.iot", None, True)])
        self.assertEqual([each["sum_ns"] for each in self.listed("group", "a")], [1020 * S])

    def test_text_stays_text(self):
        self.incident("a/\x1b.iot", 1, 1, event=b"\x1b[2J", verdict=b"\xff\n", culprit=b"\x07",
                      cause="lock")
        for command in ("incidents", "a"), ("info", "a/\x1b.iot"):
            self.assertNotRegex(self.tool(*command).stdout, "[\x1b\x07]")
        self.assertEqual(self.listed("incident", "a")[0]["event"], "\x1b[2J")

    def test_a_file_that_cannot_be_read_hides_no_other(self):
        self.incident("a/1.iot", 1, 1)
        self.file(b"not one" * 20, "a/0.iot")
        self.assertEqual(len(self.listed("incident", "a", status=1)), 1)
        self.assertIn("a/0.iot", self.tool("incidents", "a", status=1).stderr)
        self.refused(1, "cannot list b", "incidents", "a/..", "b")
        self.refused(2, "needs a folder", "incidents")

    def test_a_copy_keeps_the_trigger_and_redacts_it(self):
        self.incident("a/1.iot", 1, 2, cause="lock", culprit=b"/secret")
        self.tool("replay", "a/1.iot", "--to=+5s", "-w", "copy.iot")
        self.tool("replay", "a/1.iot", "--redact", "-w", "plain.iot")
        source, copy, plain = (self.objects("info", path)[0]
                               for path in ("a/1.iot", "copy.iot", "plain.iot"))
        self.assertEqual([each["ended_by"] for each in (source, copy, plain)],
                         ["incident", "to", "incident"])
        self.assertEqual(copy["trigger"], source["trigger"])
        self.assertEqual((plain["trigger"]["cause"], plain["trigger"]["end_ns"]),
                         ("lock", START_NS + 3 * S))
        self.assertNotIn(b"secret", rec.in_clear((self.folder / "plain.iot").read_bytes()))

    def test_wrong_usage_of_watch(self):
        for status, pattern, *words in (
                (2, "needs a folder"), (2, "choose io, wait", "d", "--on=io,slow"),
                (2, "1 to 100", "d", "--pressure=101"), (2, "1 to 100", "d", "--pressure=5x"),
                (2, "leaves out", "d", "--on=io", "--pressure=5%"),
                (2, "no shell", "d", "--on=io", "--exec=echo it"),
                (1, "no such program", "d", "--on=io", "--exec=absent"),
                (2, r"\*.prom", "d", "--on=io", "--prometheus=counts"),
                (1, "cannot make the folder", "no/d", "--on=io")):
            self.refused(status, pattern, "watch", *words)
        self.assertFalse((self.folder / "d").exists())


tap.main()
