#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What a report makes of file operations: the table beside the disk's I/O, and habits."""
import csv
import errno

import recording as rec
import tap
from calls import Scene
from common import Case

FLAGS = rec.FORKS | rec.ORIGINS | rec.WITH_FILE_OPS | rec.WITH_CALLS
KEYS = ("file_read_bytes cache_hit_ratio disk_read_bytes readahead_bytes file_written_bytes "
        "disk_written_bytes write_amplification cancelled_bytes").split()
K = 1024


def disk(scene, start, path, size, op, **values):
    return scene.io(start, start + 5, None, path.encode(), bytes=size, op=op, process=b"postgres",
                    flags=rec.DETAIL | rec.ORIGIN, **values)


def using():
    scene = (Scene().file_op("read", "/table", 10, 30, entered=11, bytes=4 * K, ios=1,
                             io_bytes=64 * K)
             .file_op("read", "/table", 40, 41, offset=4 * K, bytes=12 * K, cached=12 * K)
             .file_op("write", "/wal", 50, 51, bytes=K).file_op("sync", "/wal", 52, 70)
             .file_op("write", "/temporary", 80, 81, bytes=8 * K)
             .file_op("write", "/dirty", 90, 91, bytes=8 * K)
             .file_op("write", "/half", 100, 101, bytes=8 * K)
             .file_op("write", "/again", 120, 121, bytes=4 * K)
             .file_op("write", "/again", 122, 123, bytes=4 * K).file_op("sync", "/again", 124, 140)
             .file_op("read", "/nfs", 150, 160, bytes=K)
             .file_op("read", "/huge", 170, 190, bytes=32 * K * K, op_flags=rec.NO_CACHED, ios=1)
             .file_op("read", "/huge", 191, 192, bytes=K, cached=K))
    disk(scene, 11, "/table", 64 * K, 0, file_op=1)
    for start, path, op in ((53, "/wal", 1), (110, "/half", 1), (125, "/again", 1),
                            (171, "/huge", 0), (200, "/untraced", 0)):
        disk(scene, start, path, 4 * K, op)
    return scene.add(rec.CANCEL, 85, file=scene.path("/temporary"), bytes=8 * K, pid=4211, tid=4211,
                     comm=b"postgres", process=b"postgres")


class Report(Case):
    def report(self, scene, kind, *flags):
        objects = self.objects("report", self.file(scene.recording(flags=FLAGS)), *flags)
        return [each for each in objects if each["type"] == kind]

    def text(self, scene, *flags):
        return self.tool("report", self.file(scene.recording(flags=FLAGS)), *flags).stdout


class Table(Report):
    def test_by_file(self):
        self.assertEqual({row["file"]: tuple(map(row.get, KEYS))
                          for row in self.report(using(), "row", "--by", "file")}, {
            "/table": (16 * K, 0.75, 64 * K, 60 * K, 0, 0, None, 0),
            "/wal": (0, None, 0, None, K, 4 * K, 4, 0),
            "/temporary": (0, None, 0, None, 8 * K, 0, 0, 8 * K),
            "/dirty": (0, None, 0, None, 8 * K, None, None, 0),
            "/half": (0, None, 0, None, 8 * K, 4 * K, None, 0),
            "/again": (0, None, 0, None, 8 * K, 4 * K, 0.5, 0),
            "/nfs": (K, 0, None, None, 0, 0, None, 0),
            "/huge": (32 * K * K + K, None, 4 * K, None, 0, 0, None, 0),
            "/untraced": (None, None, 4 * K, None, None, 0, None, None)})

    def test_a_process_has_one_row(self):
        row, = self.report(using(), "row", "--by", "process")
        self.assertEqual([row[key] for key in ("file_ops", "file_ops_ns", "ios", "cancelled_bytes",
                                               "file_written_bytes", "disk_written_bytes")],
                         [13, 92_000, 6, 8 * K, 33 * K, 12 * K])

    def test_text_and_csv(self):
        lines = self.text(using(), "--by", "file", "--sort", "ahead").splitlines()
        at = lines.index("By file, sorted by AHEAD")
        self.assertEqual([" ".join(line.split()) for line in lines[at + 1:at + 3]], [
            "OPS TOOK(ms) FILE_READ CACHED DISK_READ AHEAD FILE_WRITE DISK_WRITE AMPL CANCELLED "
            "FILE",
            "2 0.021 16.0 KiB 75% 64.0 KiB 60.0 KiB 0 B 0 B - 0 B /table"])
        self.assertLessEqual(max(map(len, self.text(using()).splitlines())), 120)
        rows = csv.DictReader(self.text(using(), "--by", "file", "--format", "csv").splitlines())
        self.assertEqual({row["file"]: row["disk_written_bytes"] for row in rows}["/dirty"], "")

    def test_filters_apply_to_cancelled_writes(self):
        for flags in ("--pid", "7"), ("--path", "/wal"):
            rows = self.report(using(), "row", "--by", "file", *flags)
            self.assertNotIn("/temporary", [row["file"] for row in rows])

    def test_by_function(self):
        scene = using().call("load", 1, 45)
        scene.file_op("stat", "/table", 42, 44, depth=1)
        rows = {row.get("function"): row for row in self.report(scene, "row", "--by", "function")}
        self.assertEqual((rows["file:read"]["calls"], rows["file:read"]["ios"]), (5, 1))
        self.assertEqual(rows["load"]["self_ns"], 42_000)
        rows = self.report(scene, "row", "--by", "function,file", "--path", "/table")
        self.assertEqual({row["function"]: row["file_ops"] for row in rows},
                         {"file:read": 2, "file:stat": 1, "load": 1})

    def test_an_inner_time_counts_once(self):
        scene = (Scene().file_op("read", "/from", 10, 30, entered=29, way="splice", bytes=K)
                 .file_op("write", "/to", 11, 29, way="splice", depth=1, op_flags=rec.INNER))
        self.assertEqual([[row["file_ops_ns"] for row in self.report(scene, "row", "--by", by)]
                          for by in ("process", "file")], [[20_000], [20_000, 18_000]])


def repeated(count, *ops, every=100):
    """Each is the arguments of an operation that takes 10 us, in which N is the round's number."""
    scene = Scene()
    for n in range(count):
        for step, (op, path, facts) in enumerate(ops):
            start = 1 + n * every + 12 * step
            scene.file_op(op, path.replace("N", str(n)), start, start + 10,
                          **{key: value(n) if callable(value) else value
                             for key, value in facts.items()})
    return scene


class Habits(Report):
    def habits(self, scene):
        return [(each["habit"], each["file"], each["count"], each["share"])
                for each in self.report(scene, "habit")]

    def test_each_habit(self):
        scene = repeated(100, ("open", "/conf", {}), ("stat", "/lib/N", dict(error=errno.ENOENT)),
                         ("read", "/in", dict(offset=lambda n: n + 1, bytes=1)),
                         ("write", "/log", dict(bytes=511)), ("sync", "/log", {}))
        self.assertCountEqual(self.habits(scene), [
            ("reopening", "/conf", 100, 0.2), ("failed_lookups", "/lib/0", 100, 0.2),
            ("tiny_reads", "/in", 100, 0.2), ("tiny_writes", "/log", 100, 0.2),
            ("sync_after_write", "/log", 100, 0.2)])

    def test_a_program_without_them_gets_none(self):
        block = "write", "/log", dict(bytes=4 * K)
        for scene in (repeated(200, ("open", "/N", {}), ("read", "/N", dict(bytes=30)),
                               ("read", "/N", dict(offset=30)), block, block, ("sync", "/log", {})),
                      repeated(200, ("open", "/secret", dict(error=errno.EACCES))),
                      repeated(200, ("write", "/log", dict(bytes=1, way="io_uring"))),
                      repeated(99, ("open", "/conf", {})),
                      repeated(200, ("open", "/conf", {}), every=10_000),
                      repeated(200, ("open", "/conf", {})).file_op("sync", "/db", 30_000, 200_000)):
            self.assertEqual(self.habits(scene), [])
            self.assertNotIn("Habits", self.text(scene))

    def test_the_code_responsible(self):
        each_its_own = dict(who=lambda n: dict(pid=n + 1, tid=n + 1, comm=b"cat"))
        for facts, words in (({}, "by postgres[4211]; record with --stack to see the code\n"),
                             (dict(function="load"), "by postgres[4211], in load\n"),
                             (dict(stack="open\nmain", lua_stack="a.lua:3"), "in open < main\n"),
                             (each_its_own, "by threads named cat;")):
            text = self.text(repeated(150, ("open", "/c\x1bonf", facts)))
            self.assertRegex(text, r"100% +1\.500  150 opens of /c\\x1bonf; keep it open")
            self.assertIn(words, text)

    def test_two_pieces_of_code_are_two_habits(self):
        scene = repeated(100, *(("write", "/log", dict(bytes=1, stack=each)) for each in "aba"))
        self.assertEqual([(each["stack"], each["count"]) for each in self.report(scene, "habit")],
                         [(["a"], 200), (["b"], 100)])


class Blame(Report):
    def rows(self, scene, by, key, *flags):
        return {row.get(by.split(",")[-1]): row.get(key)
                for row in self.report(scene, "row", "--by", by, *flags)}

    def test_filters_make_up_no_habit_and_no_amplification(self):
        scene = Scene()
        for start in range(0, 90_000, 3000):
            scene.file_op("write", "/wal", start, start + 1, bytes=3 * K)
            scene.file_op("write", "/wal", start + 10, start + 500, bytes=K)
            disk(scene.file_op("sync", "/wal", start + 600, start + 2900), start + 700, "/wal",
                 4 * K, 1)
        for flags, amplification in ((), 1), (("--min-call=100us",), None):
            self.assertEqual(self.report(scene, "habit", *flags), [])
            self.assertEqual(self.rows(scene, "file", "write_amplification", *flags),
                             {"/wal": amplification})

    def test_the_end_of_a_file_is_no_tiny_read(self):
        scene = Scene()
        for start in range(0, 1200, 10):
            scene.file_op("read", "/a", start, start + 4, bytes=4 * K)
            scene.file_op("read", "/a", start + 5, start + 9, offset=4 * K, bytes=100)
        self.assertEqual(self.report(scene, "habit"), [])

    def test_each_row_has_the_time_of_a_splice_once(self):
        scene = (Scene().file_op("read", "/a/from", 0, 1020, entered=1, way="splice")
                 .file_op("write", "/b/to", 1, 1019, way="splice", depth=1, op_flags=rec.INNER))
        self.assertEqual(self.rows(scene, "dir", "file_ops_ns"), {"/a": 1_020_000, "/b": 1_018_000})
        for flags, took in ((), 1_020_000), (("--path=/b",), 1_018_000):
            self.assertEqual(self.rows(scene, "comm", "file_ops_ns", *flags), {"postgres": took})

    def test_an_operation_of_io_uring_has_its_io(self):
        scene = disk(Scene().file_op("read", "/a", 10, 90, way="io_uring"), 20, "/a", K, 0,
                     file_op=1)
        self.assertEqual(self.rows(scene, "function", "ios"), {"file:read": 1})
        self.assertIn("1 left out", self.tool("export", self.file(scene.recording(flags=FLAGS)),
                                              "--format=folded", "--by=time").stderr)

    def test_the_caller_of_a_fault_and_of_a_buffered_write(self):
        scene = (Scene().file_op("read", "/a", 1, 2, way="fault", stack="scan\nquery\nmain")
                 .file_op("write", "/a", 3, 4, stack="write\n_IO_file_write\n_IO_flush\nlog"))
        path = self.file(scene.recording(flags=FLAGS | rec.STACKS))
        for by in "caller", "function,caller":
            self.assertEqual({row["caller"] for row in self.objects("report", path, "--by", by)
                              if row["type"] == "row"}, {"scan", "log"})

    def test_a_path_keeps_a_slow_operation_whole(self):
        scene = disk(Scene().file_op("sync", "/a", 10, 6_000_000, entered=20), 20, "/a", K, 1,
                     file_op=1).file_op("stat", "/b", 6_000_010, 6_000_020, error=errno.ENOENT)
        self.assertEqual(self.rows(scene, "function", "ios", "--path=/a"), {"file:sync": 1})
        done = self.tool("replay", self.file(scene.recording(flags=FLAGS)), "--path=/b",
                         "--where=ret=ENOENT")
        self.assertIn('file:stat("/b") = ENOENT', done.stdout)
        self.assertNotIn("no file", done.stderr)


if __name__ == "__main__":
    tap.main()
