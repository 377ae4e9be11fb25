#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""File operations in a recording: the flow, JSON, CSV, filters, exports and --redact."""
import csv
import errno
import json

import recording as rec
import tap
from calls import FlowCase, Scene, at
from common import START_NS

FLAGS = rec.FORKS | rec.ORIGINS | rec.WITH_FILE_OPS | rec.WITH_CALLS | rec.WITH_WAITS | rec.STACKS
OTHER = dict(pid=900, tid=901, comm=b"backup")


def loading():
    """The read is the second operation."""
    return (Scene().call("load", 100, 3000)
            .file_op("open", "/db/table", 110, 120, depth=1, syscall="openat", function="load")
            .file_op("read", "/db/table", 200, 1500, entered=210, depth=1, offset=8192, bytes=9000,
                     cached=808, ios=1, io_bytes=8192, wait_ns=1_100_000, syscall="pread64",
                     function="load", stack="pread\nload\nmain")
            .io(210, 1400, "load", b"/db/table", op=0, file_op=2)
            .wait(300, 1400, "load", file_op=2)
            .file_op("stat", "/etc/no\x1b[such", 1600, 1603, depth=1, error=errno.ENOENT)
            .file_op("rename", "/tmp/new", 3100, 3200, target="/db/conf", who=OTHER)
            .file_op("write", "/db/log", 3150, 3300, way="io_uring", bytes=512,
                     op_flags=rec.DIRECT | rec.NO_OFFSET)
            .file_op("read", None, 3400, 9000, entered=5000, end=rec.OPEN))


class FileOps(FlowCase):
    def setUp(self):
        super().setUp()
        self.path = self.file(loading().recording(flags=FLAGS), "ops.iot")

    def ops(self, *flags, path=None):
        return [each for each in self.objects("replay", path or self.path, *flags)
                if each["type"] == "file"]

    def text(self, *flags):
        return self.tool("replay", self.path, *flags).stdout.splitlines()[1:]

    def test_flow(self):
        self.assertEqual([line.split(" | ")[1] for line in self.text()], [
            "load() {",
            '  file:open("/db/table");',
            '  file:read("/db/table", 8192) {',
            "    /* stack: pread < load < main */",
            "    /* io: sda R 8192 at 64, /db/table */",
            "    /* waited 1.1 ms in fdatasync(): 100% device */",
            "  } = 9000; /* file:read, 808 cached */",
            r'  file:stat("/etc/no\x1b[such") = ENOENT;',
            "} /* load */",
            'file:rename("/tmp/new", "/db/conf");',
            'file:write("/db/log", ?) = 512; /* io_uring, direct */',
            "file:read(?, 0); /* not ended */"])
        self.assertIn(' 100.000 us [   901]          backup | file:rename("/tmp/new", "/db/conf");',
                      self.text())

    def test_json(self):
        opened, read, stat, rename, write, unended = self.ops()
        self.assertEqual(read, {
            "type": "file", "op": "read", "file": "/db/table", "offset": 8192, "bytes": 9000,
            "error": None, "start_ns": at(200), "end_ns": at(1500), "pid": 4211, "tid": 4211,
            "comm": "postgres", "duration_ns": 1_300_000, "cgroup": None, "way": "call",
            "syscall": "pread64", "cached_bytes": 808, "target": None, "ios": 1, "io_bytes": 8192,
            "wait_ns": 1_100_000, "id": 2, "direct": False, "ended": True, "process": "postgres",
            "function": "load", "stack": ["pread", "load", "main"]})
        for op, wanted in (
                (opened, dict(offset=None, bytes=None, cached_bytes=None)),
                (stat, dict(error="ENOENT", file="/etc/no\x1b[such")),
                (rename, dict(target="/db/conf")),
                (write, dict(offset=None, direct=True, way="io_uring", wait_ns=None)),
                (unended, dict(file=None, end_ns=None, duration_ns=None, bytes=None, ended=False))):
            self.assertEqual({key: op[key] for key in wanted}, wanted)
        objects = self.objects("replay", self.path)
        self.assertEqual([each["type"] for each in objects if each.get("file_op") == 2],
                         ["io", "wait"])
        self.assertEqual((objects[-1]["file_ops"], objects[-1]["events"]), (6, 9))

    def test_what_is_not_known_is_null(self):
        scene = Scene().file_op("read", "/a", 1, 2, bytes=5, op_flags=rec.NO_CACHED | rec.NO_HOLDS)
        op, = self.ops(path=self.file(scene.recording(flags=FLAGS)))
        self.assertEqual([op[key] for key in ("cached_bytes", "ios", "io_bytes", "wait_ns")],
                         [None] * 4)

    def test_csv(self):
        rows = csv.DictReader(self.tool("replay", self.path, "--format", "csv").stdout.splitlines())
        self.assertEqual([(row["type"], row["op"], row["bytes"], row["cached_bytes"])
                          for row in rows if row["file_op"] == "2"],
                         [("io", "read", "8192", ""), ("wait", "", "", ""),
                          ("file", "read", "9000", "808")])

    def test_filters(self):
        for flags, ids in (("--pid 900", [4]), ("--path /db", [1, 2, 4, 5]), ("--errors", [3]),
                           ("--op open,rename", [1, 4]), ("--op w", [5]), ("--op flush", []),
                           ("--min-call 1ms", [2, 6]), ("--where ret>=4K", [2]),
                           ("--where ret=-2", [3]), ("--where arg1=*/log", [5]),
                           ("--where read:arg2>0 --op read", [2]), ("--frame main", [2]),
                           ("--from +0.00305s --to +0.004s", [4, 5]), ("--depth 1", [4, 5, 6])):
            with self.subTest(flags=flags):
                self.assertEqual([op["id"] for op in self.ops(*flags.split())], ids)
                flow = "".join(self.text(*flags.split()))
                self.assertEqual(flow.count("{"), flow.count("}"))

    def test_a_filter_needs_operations(self):
        self.refused(1, "trace with --file-ops", "replay", self.sample, "--op", "open")
        self.refused(2, "add --file-ops", "start", "--op", "open")

    def test_a_copy_replays_whole(self):
        self.tool("replay", self.path, "-w", "copy.iot", "--pid", "4211,900", "--compress")
        self.assertEqual(self.ops(path="copy.iot"), self.ops())

    def test_redact(self):
        self.tool("replay", self.path, "-w", "safe.iot", "--redact")
        self.assertNotRegex(rec.in_clear((self.folder / "safe.iot").read_bytes()),
                            b"table|/tmp|conf|such")
        ops = self.ops(path="safe.iot")
        self.assertEqual([(op["op"], op["bytes"], op["syscall"]) for op in ops],
                         [(op["op"], op["bytes"], op["syscall"]) for op in self.ops()])
        self.assertEqual(ops[0]["file"], ops[1]["file"])
        self.assertRegex(ops[3]["target"], "^/file-")

    def test_what_was_not_seen(self):
        for bit, key in enumerate(("32_bit", "io_uring", "aio", "faults", "other")):
            path = self.file(Scene().recording(flags=FLAGS, file_ops_unseen=1 << bit))
            done = self.tool("replay", path, "--format", "json", "--strict", status=3)
            self.assertEqual(json.loads(done.stdout.splitlines()[-1])["file_ops_unseen"], [key])
            self.assertIn("were not seen", done.stderr)
            self.assertRegex(self.tool("report", path).stdout, "Unseen: .*were not seen")

    def test_exports(self):
        self.tool("export", self.path, "--format", "chrome", "-o", "trace.json")
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertEqual([(each["ph"], each["name"], each["ts"], each["args"]["file"])
                          for each in events if each.get("cat") == "file" and "args" in each], [
            ("X", "file:open", 110, "/db/table"), ("X", "file:read", 200, "/db/table"),
            ("X", "file:stat", 1600, "/etc/no\x1b[such"), ("X", "file:rename", 3100, "/tmp/new"),
            ("b", "file:write", 3150, "/db/log"), ("X", "file:read", 3400, None)])
        folded = self.tool("export", self.path, "--format", "folded", "--by", "time").stdout
        self.assertRegex(folded, r"load;file:read 1300000\n")
        self.assertRegex(folded, r"load 1587000\n")

    def test_a_damaged_operation_is_refused(self):
        whole = rec.HIT_FILE_OP | rec.HIT_STACKS
        for kind, flags, extra in ((rec.FILE_OP, whole, b""), (rec.FILE_OP, 0, rec.file_op()),
                                   (rec.ENTER, whole, bytes(24)), (rec.CALL, whole, rec.file_op()),
                                   (rec.FILE_OP, whole, rec.file_op(cached=1)),
                                   (rec.FILE_OP, whole, rec.file_op(process=b"x" * 16))):
            scene = Scene().hit(kind, 5, "file:read", "file", start_ns=START_NS, flags=flags,
                                extra=extra)
            done = self.tool("replay", self.file(scene.recording(flags=FLAGS)))
            self.assertIn("damaged", done.stderr)
            self.assertNotIn("file:", done.stdout)


if __name__ == "__main__":
    tap.main()
