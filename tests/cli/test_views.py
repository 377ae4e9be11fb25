#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What replay and info print."""
import csv
import json
import os
import pty
import re
import unicodedata

import recording as rec
import tap
from common import START_NS, WALL_NS, Case, end, head, io, whole
from scenes import Scene

HOSTILE = [b"a\nb\r", b"\033[2J\033]0;x\007", b'a"b,c;d', b"back\\slash", b"=cmd|x", b"%s%n",
           b"\xff\xc3", "é\u202e\u2028\x9b".encode(), b"x" * 15, b""]


class Text(Case):
    def test_layout(self):
        path = self.file(whole(io(1204118, sector=1052672),
                               io(1205902, 1764, 4, "flush", bytes=0, flags=rec.NO_SECTOR)))
        done = self.tool("replay", path)
        self.assertEqual(done.stdout, """\
TIME(ms)   DISK     ID      COMM             PID     T   SECTOR      BYTES   QUE(ms)  LAT(ms)
1204.118   sda      8:0     postgres         4211    W   1052672     8192      0.012    1.210
1205.902   sda      8:0     postgres         4211    F   -           0         0.004    1.764
""")
        self.assertRegex(done.stderr, r"\Aiotracectl: 2 I/Os, 8.0 KiB in 10.0 s; p50 1.2[01]\d ms, "
                                      r"p99 1.764 ms, max 1.764 ms; 0 lost\n\Z")

    def test_errors_and_unknowns(self):
        rows = self.tool("replay", self.sample).stdout.splitlines()
        self.assertEqual(rows[3].split()[-2:], ["50.000", "EIO"])
        self.assertEqual(rows[5].split(), "99.000 sda 8:0 ? ? R 5 512 ? ?".split())

    def test_a_name_of_multibyte_characters_keeps_the_columns(self):
        def columns(text):
            return sum(0 if unicodedata.combining(char) else
                       1 + (unicodedata.east_asian_width(char) in "WF") for char in text)

        names = ("postgres", "запись", "数据库", "\U0001f4be\U0001f680", "e\u0301te\u0301", "ｄｂ")
        table = self.file(whole(*(io(2000, comm=name.encode()) for name in names)))
        scene = Scene()
        for index, name in enumerate(each.encode() for each in names):
            scene.call(b"f", 10 * index + 1, 10 * index + 5, comm=name, scope=name)
        flow = self.file(scene.bytes(), "flow.iot")
        for locale in "C", "C.UTF-8":
            for args, mark in ((table,), "4211"), ((flow, "-f", "+task,module"), "|"):
                rows = self.tool("replay", *args, env={"LC_ALL": locale}).stdout.splitlines()[1:]
                self.assertEqual(len(rows), len(names))
                self.assertEqual(len({columns(row[:row.index(mark)]) for row in rows}), 1, rows)
                self.assertTrue(all(name in row for name, row in zip(names, rows)), rows)

    def test_fields(self):
        def first(*args):
            return self.tool("replay", self.sample, *args).stdout.splitlines()[1].split()

        self.assertEqual(first("-f", "lat,comm,latency_ns"), ["1.210", "postgres"])
        self.assertEqual(first("-f", "+wall,dev", "--fields", "+flags,cgroup"), first() + [
            "2023-11-14T23:13:20.010000+01:00", "1.198", "sync,fua", "/db/main"])

    def test_color(self):
        def on_terminal(**env):
            ours, theirs = pty.openpty()
            self.tool("replay", self.sample, stdout=theirs, env={"TERM": "xterm"} | env)
            os.close(theirs)
            with open(ours, "rb", buffering=0) as terminal:
                return terminal.read(4096)

        self.assertIn(b"\033[", on_terminal())
        self.assertNotIn(b"\033", on_terminal(NO_COLOR="1"))
        colored = self.tool("replay", self.sample, "--color", "always").stdout
        self.assertRegex(colored, "\033\\[31m.*EIO")
        self.assertEqual(re.sub("\033\\[\\d+m", "", colored),
                         self.tool("replay", self.sample).stdout)

    def test_info(self):
        text = self.tool("info", self.sample).stdout
        for line in ("format +1, .*, complete", "host +db1", "disks +sda, nvme0n1",
                     r"began +2023-11-14T23:13:20.000000\+01:00", "duration +10.000 s",
                     "command +pg_ctl", "hooks +first, second", "events +5, 1.1 MiB, 1 failed"):
            self.assertRegex(text, f"(?m)^{line}$")


class Json(Case):
    def test_keys(self):
        header, first, _, failed, _, unknown, summary = self.objects("replay", self.sample)
        self.assertEqual(header, dict(
            type="header", version="9.8.7", kernel="6.1.0-test", host="db1", start_ns=START_NS,
            processor="x86_64",
            wall_ns=WALL_NS, command=["pg_ctl"], disks=["sda", "nvme0n1"], engine="kprobe",
            filters=["--all"]))
        self.assertEqual(first, dict(
            type="io", start_ns=START_NS + 8_790_000, end_ns=START_NS + 10_000_000, disk="sda",
            major=8, minor=0, pid=4211, tid=4211, comm="postgres", op="write",
            flags=["sync", "fua"], sector=1, bytes=8192, queue_ns=12_000, device_ns=1_198_000,
            latency_ns=1_210_000, cgroup="/db/main"))
        self.assertEqual((failed["error"], failed["requeues"]), ("EIO", 2))
        self.assertEqual(set(unknown),
                         set("type end_ns disk major minor op flags sector bytes".split()))
        self.assertAlmostEqual(summary.pop("p50_ns"), 1_210_000, delta=1_210_000 * 0.004)
        self.assertEqual(summary, dict(
            type="summary", events=5, filtered=7, hidden=3, lost=0, in_flight=1, errors=1, ios=5,
            end_ns=START_NS + 10**10, bytes=1126912, p99_ns=50_000_000, max_ns=50_000_000))

    def test_info_joins_header_and_summary(self):
        header, *_, summary = self.objects("replay", self.sample)
        self.assertEqual(self.objects("info", self.sample), [header | summary | dict(
            type="info", format=1, hooks=["first", "second"], checked=True, damaged_parts=0,
            compressed=False, traced=["disks"])])

    def test_every_operation(self):
        path = self.file(whole(*(io(2000, op=op) for op in rec.OPS)))
        self.assertEqual(self.ios(path, "-f", "op"), [dict(type="io", op=op) for op in rec.OPS])

    def test_losses(self):
        lost = rec.record(rec.LOST, START_NS + 10**6, cpu=3, count=9, cause=0)
        path = self.file(rec.write([head(), [lost], end(0, lost=9)]))
        _, loss, summary = self.objects("replay", path)
        self.assertEqual(loss, dict(type="lost", time_ns=START_NS + 10**6, cpu=3, count=9,
                                    cause="buffer_full"))
        self.assertEqual((summary["lost"], summary["lost_by_cause"]), (9, {"buffer_full": 9}))
        done = self.tool("replay", path, "--strict", status=3)
        self.assertIn("# lost 9 on CPU 3 before 1.000: buffer_full\n", done.stdout)
        self.assertIn("--buffer-size", done.stderr)
        self.tool("replay", self.sample, "--strict")


class Csv(Case):
    def rows(self, *args):
        text = self.tool("replay", *args, "--format", "csv").stdout
        return list(csv.DictReader(text.splitlines(keepends=True), strict=True))

    def test_agrees_with_json(self):
        expected = [{key: " ".join(value) if key == "flags" else str(value)
                     for key, value in each.items() if value != []}
                    for each in self.ios(self.sample)]
        self.assertEqual([{key: value for key, value in row.items() if value != ""}
                          for row in self.rows(self.sample)], expected)

    def test_a_lone_empty_cell_is_still_a_row(self):
        self.assertEqual([row["error"] for row in self.rows(self.sample, "-f", "error")],
                         ["", "", "EIO", "", ""])

    def test_hostile_names(self):
        rows = self.rows(self.file(whole(*(io(2000, comm=name) for name in HOSTILE))))
        self.assertEqual([row["bytes"] for row in rows], ["8192"] * len(HOSTILE))
        self.assertEqual([row["comm"] for row in rows[2:5]],
                         ['a"b,c;d', "back\\\\slash", "'=cmd|x"])


class HostileNames(Case):
    def test_no_control_reaches_the_output_from_any_string(self):
        for name in HOSTILE:
            facts = [rec.record(rec.FACT, key=key, text=name) for key in range(8)]
            names = [rec.record(rec.DISK, dev=1, name=name),
                     rec.record(rec.CGROUP, id=1, path=(name * 1023)[:1023])]
            path = self.file(rec.write([facts + head(*names),
                                        [io(2000, comm=name, dev=1, cgroup=1)], end(1)]))
            for args, lines in ((["replay", "-f", "+cgroup"], 2), (["info"], 18),
                                (["replay", "--format", "csv"], 2),
                                (["replay", "--format", "json"], 3)):
                with self.subTest(name=name, args=args):
                    text = self.tool(*args, path).stdout
                    self.assertEqual(text.count("\n"), lines)
                    self.assertTrue(text.replace("\n", "").isprintable(), text)
            self.refused(1, "no disk 'sdz'", "replay", path, "-d", "sdz")

    def test_json_gives_them_back(self):
        path = self.file(whole(*(io(2000, comm=name) for name in HOSTILE)))
        lines = self.tool("replay", path, "--format", "json").stdout.splitlines()
        self.assertEqual([json.loads(line)["comm"] for line in lines[1:-1]],
                         [name.decode(errors="replace") for name in HOSTILE])


tap.main()
