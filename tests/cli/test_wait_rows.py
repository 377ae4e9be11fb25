#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Waits among the rows of 'replay', under its filters, and in what it writes."""
import csv

import recording as rec
import tap
from common import NVME, START_NS, Case
from wait_scenes import COMMIT_CHAIN, DD, DD_JSON, FLAGS, MS, TAR, WAL, Waits, beside_a_backup, part

COMMIT = part("device", 10), part("journal", 30, "queue", chain=COMMIT_CHAIN, waker_tid=99, **DD)
SAID = f"waited 40.0 ms in fdatasync({WAL}): 75% journal by dd[238] (backup.service), 25% device"


class RowsCase(Case):
    def replay(self, scene, *flags, **how):
        return self.tool("replay", self.file(scene.recording(**how)), *flags).stdout.splitlines()

    def waits(self, scene, *flags):
        return self.objects("replay", self.file(scene.recording()), *flags)[1:-1]


class Rows(RowsCase):
    def test_json(self):
        scene = Waits().container("/db", b"pg").wait(
            100, *COMMIT, start_ns=START_NS + 50 * MS, tid=4212, comm=b"walwriter",
            process=b"postgres", function="flush", stack="flush\nmain", lua_stack="a.lua:1")
        self.assertEqual(self.waits(scene), [dict(
            type="wait", start_ns=START_NS + 50 * MS, end_ns=START_NS + 100 * MS,
            duration_ns=40 * MS, pid=4211, tid=4212, comm="walwriter", process="postgres",
            cgroup="/db", container="pg", container_id="ab" * 32, syscall="fdatasync", file=WAL,
            ended=True, older=False, fault=False, function="flush", stack=["flush", "main"],
            lua_stack=["a.lua:1"], causes=[
                dict(cause="device", ns=10 * MS, culprit=None, root="device", disk="sda", chain=[],
                     settings=[]),
                dict(cause="journal", ns=30 * MS, root="queue", disk="sda", settings=[],
                     chain=COMMIT_CHAIN.split("\n"), waker_tid=99,
                     culprit=DD_JSON)])])

    def test_a_fault_that_did_not_end(self):
        scene = Waits().wait(100, part("page", 5), syscall=0, file=0, cgroup=0,
                             flags=rec.WAIT_FAULT | rec.WAIT_OPEN)
        wait, = self.waits(scene)
        self.assertEqual([wait[key] for key in ("syscall", "file", "cgroup", "fault", "ended")],
                         [None, None, None, True, False])
        self.assertIn("waited at least 5.0 ms (not ended) in a page fault", self.replay(scene)[1])

    def test_table(self):
        lines = self.replay(Waits().wait(90, COMMIT[1], kind=rec.STALL)
                            .wait(100, *COMMIT, stack="flush\nmain", lua_stack="a.lua:1"))
        self.assertEqual(lines[1], f"# waiting at 90.000: postgres[4211] has been in "
                                   f"fdatasync({WAL}) for at least 30.0 ms")
        self.assertRegex(lines[2], "^# +30.0 ms  journal +commits, held up by requests of dd")
        self.assertRegex(lines[3], "^# +chain: jbd2_log_wait_commit < jbd2/")
        self.assertEqual(lines[4].split(None, 5),
                         ["100.000", "sda", "8:0", "postgres", "4211", SAID])
        self.assertEqual(lines[5:], ["    lua a.lua:1", "    flush", "    main"])

    def test_csv(self):
        scene = Waits().wait(90, COMMIT[0], kind=rec.STALL).wait(100, *COMMIT, start_ns=START_NS)
        keys = "type", "duration_ns", "latency_ns", "end", "syscall", "file", "cause", "culprit"
        self.assertEqual([[row[key] for key in keys]
                          for row in csv.DictReader(self.replay(scene, "--format", "csv"))],
                         [["waiting", "10000000", "", "open", "fdatasync", WAL, "device", ""],
                          ["wait", "40000000", "", "", "fdatasync", WAL, "journal", "dd[238]"]])

    def test_flow(self):
        scene = (Waits().call("commit", 1000, 102_000).call("flush", 2000, 101_000, 1)
                 .wait(90, COMMIT[1], kind=rec.STALL, function="flush")
                 .wait(100, *COMMIT, start_ns=START_NS + 3 * MS, function="flush", stack="f\ng")
                 .wait(200, *COMMIT))
        lines = [line.split(" | ") for line in self.replay(scene, flags=FLAGS | rec.WITH_CALLS)[1:]]
        self.assertRegex(lines.pop(2)[1], r"^    /\* waiting: postgres.*; chain: jbd2_log_wait")
        self.assertEqual([line[1] for line in lines],
                         ["commit() {", "  flush() {", f"    /* {SAID} */",
                          "      /* stack: f < g */",
                          "  } /* flush */", "} /* commit */", f"/* postgres[4211] {SAID} */"])
        self.assertEqual(lines[2][0].split()[:2], ["40.000", "ms"])

    def test_info(self):
        text = self.tool("info", self.file(beside_a_backup().recording())).stdout
        self.assertRegex(text, r"(?s)traced +disks, files, waits\n.*\nwaits +6\nwaited +4.0 s\n")


class Filters(RowsCase):
    def test_each(self):
        scene = (Waits().wait(100, part("device", 1), pid=1, start_ns=START_NS)
                 .wait(200, part("device", 5), part("queue", 5, dev=NVME, **DD), pid=2, file="/b/f")
                 .wait(300, part("remote", 20, dev=0), pid=3, comm=b"ls", file=0, cgroup="/ls"))
        for flags, pids in {"--min-wait 10ms": [2, 3], "--min-wait 11ms": [3],
                            "--disk nvme0n1": [2, 3], "--disk sda": [1, 2, 3],
                            "--path /b": [2], f"--path {TAR}": [], "--pid 1 --all": [1],
                            "--pid 238": [], "--tid 2": [2], "--comm ls": [3],
                            "--cgroup /db": [1, 2], "--from +150ms --to +250ms": [2],
                            "--min-lat 1s --op read": [1, 2, 3]}.items():
            kept = self.waits(scene, *flags.split())
            self.assertEqual([each["pid"] for each in kept], pids, flags)
        self.assertNotIn("no file", self.tool("replay", "test.iot", "--path", "/b").stderr)


class Rewriting(RowsCase):
    def test_a_narrowed_copy_has_the_names_of_the_parts(self):
        waits = self.waits(beside_a_backup(), "--comm", "postgres", "-w", "copy.iot")
        self.assertEqual(self.objects("replay", "copy.iot")[1:-1], waits)
        records = rec.read((self.folder / "copy.iot").read_bytes())
        self.assertEqual([len(each["parts"]) for each in records if each["kind"] == rec.WAIT],
                         [3] * 5)

    def test_redaction(self):
        scene = beside_a_backup().wait(7000, part(
            "throttle", 5, cgroup="/secret", settings="/sys/fs/cgroup/secret/io.max = 8:0 wbps=1"))
        self.replay(scene, "--redact", "-w", "shared.iot")
        data = (self.folder / "shared.iot").read_bytes()
        chain_id = rec.name_id(COMMIT_CHAIN.encode()).to_bytes(8, "little")
        for secret in b"secret", b"backup", b"pg_wal", chain_id:
            self.assertNotIn(secret, rec.in_clear(data))
        rows = {each["cause"]: each for each in self.objects("why", "shared.iot")
                if each["type"] == "verdict"}
        self.assertEqual(rows["journal"]["chain"], COMMIT_CHAIN.split("\n"))
        self.assertEqual(rows["throttle"]["settings"], ["io.max = 8:0 wbps=1"])
        self.assertRegex(rows["queue"]["because"], r"dd\[238\] \(cgroup-\w+\).*, for /file-\w+")


tap.main()
