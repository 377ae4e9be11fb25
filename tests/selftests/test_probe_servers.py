#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Probes in Debian's own PostgreSQL and SQLite, and the I/O inside their calls."""
import os
import re
import sqlite3

import tap
from devices import Disk, ext4, mount, null_blk, slow_down
from guest import MS, Case, run, tally, wait_for
from probe_support import BUILT, Recorded, flow, hits

POSTGRES = "/usr/lib/postgresql/15/bin/"


class Postgres(Case):
    def start(self):
        self.folder.chmod(0o755)
        run("tar", "-xf", BUILT / "cluster.tar", "-C", self.folder)
        self.data, self.log = self.folder / "data", self.file()
        with self.log.open("w") as log:
            server = self.spawn(
                POSTGRES + "postgres", "-D", self.data, "-k", self.data, "--listen_addresses=",
                "--shared_buffers=300", "--autovacuum=off", "--jit=off", "--fsync=off",
                "--log_min_duration_statement=0",
                user="nobody", group="nogroup", cwd="/", stderr=log)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        wait_for(lambda: "ready to accept" in self.log.read_text() or server.poll(), "the server")
        self.assertIsNone(server.poll(), self.log.read_text())
        return server

    def cold_file(self):
        """On a disk that is slow enough for its reader to sleep, even on a busy host."""
        disk = null_blk(self, memory_backed=1, size=64)
        path = ext4(self, disk) / "cold"
        path.write_text("text")
        slow_down(disk, path.parent, 100)
        return path

    def test_queries_and_checkpoint(self):
        server, cold = self.start(), self.cold_file()
        trace = self.trace("--pid", server.pid, "--usdt=postgresql:query__start",
                           "--usdt=postgresql:checkpoint__done", "--args=query__start=str")
        timed = self.trace("--pid", server.pid, "--span=postgresql:query", "--args=query=str",
                           "--waits")
        switch = "select pg_switch_wal() is null"
        queries = ["create table t (n int)", switch, "insert into t values (6), (7)", switch,
                   "select sum(n), 'naïve' from t", "checkpoint"]
        answers = run(POSTGRES + "psql", "-XqAt", "-h", self.data, "-U", "tester", "postgres",
                      *(f"--command={query}" for query in queries)).stdout
        self.assertEqual(answers, "f\nf\n13|naïve\n")

        checkpointer, *logged = map(int, re.search(
            r"\[(\d+)\] LOG:  checkpoint complete: wrote (\d+) buffers .*; (\d+) WAL file\(s\) "
            r"added, (\d+) removed, (\d+) recycled", self.log.read_text()).groups())
        written, added, removed, recycled = logged
        self.assertTrue(written and removed + recycled, logged)
        self.assertEqual(hits(trace.stop(), "name", "args"),
                         [("query__start", [query]) for query in queries] +
                         [("checkpoint__done", [written, 300, added, removed, recycled])])
        self.assertEqual(trace.of("usdt")[-1]["pid"], checkpointer)

        # A statement that fails has no query__done, and no duration in the log.
        read = f"select length(pg_read_file('{cold}'))"
        impatient = self.trace("--pid", server.pid, "--span=query", "--stop-on-slow=300ms")
        run(POSTGRES + "psql", "-XqAt", "-h", self.data, "-U", "tester", "postgres",
            "--command=select 1 / 0", f"--command={read}", "--command=select pg_sleep(0.3)")
        self.assertIn("stopped for something slow", impatient.wait().messages)
        self.assertAsLogged(timed.stop().of("span"), failed="select 1 / 0")

        span, = (span for span in timed.of("span") if span["args"] == [read])
        inside = [each for each in timed.objects if each.get("file") == str(cold)]
        self.assertEqual(set(tally(inside, "type", "function", "tid")),
                         {(kind, "postgresql:query", span["tid"]) for kind in ("io", "wait")},
                         timed.of("wait")[-5:])
        for each in inside:
            self.assertTrue(span["start_ns"] < each["start_ns"] < span["end_ns"], (each, span))

    def assertAsLogged(self, spans, failed):
        logged = re.findall(r"\[(\d+)\] LOG:  duration: ([\d.]+) ms  statement: (.*)",
                            self.log.read_text())
        self.assertEqual([(span["args"], span["end"]) for span in spans
                          if "duration_ns" not in span], [([failed], "unwound")])
        spans = [span for span in spans if "duration_ns" in span]
        self.assertEqual([(span["pid"], span["name"], span["args"]) for span in spans],
                         [(int(pid), "postgresql:query", [text]) for pid, _, text in logged])
        # The server's clock starts a little before the first probe, and stops before the second.
        for span, (_, logged_ms, _) in zip(spans, logged):
            self.assertAlmostEqual(span["duration_ns"] / MS, float(logged_ms),
                                   delta=100 + float(logged_ms) / 5)
        self.assertGreaterEqual(spans[-1]["duration_ns"], 300 * MS)


class Sqlite(Case):
    def commit(self, features, *flags):
        """Traces one insert, and checks that the disk counted the same I/O."""
        disk = Disk("sda")
        database = mount(self, disk, "mkfs.ext4", "-qF", "-O", features, "-N", "64", "-E",
                         "nodiscard,lazy_itable_init=0,lazy_journal_init=1",
                         *(() if "^" in features else ("-J", "size=4"))) / "db"
        connection = sqlite3.connect(database)
        connection.executescript("create table t (n); insert into t values (6)")
        connection.close()
        self.setting("/proc/sys/vm/dirty_writeback_centisecs", 0)
        os.sync()
        disk.mark()
        traced = Recorded(["--func=sqlite3_*@libsqlite3.so.0", "--disk=sda", *flags],
                          ["sqlite3", database, "insert into t values (7); select sum(n) from t"],
                          compare=False)
        self.counted = disk.counted()
        self.assertEqual(traced.output, "13\n")
        self.assertEqual(traced.replayed(), traced.text)
        return traced

    def assertInsideOneStep(self, traced, rows):
        self.assertEqual(set(tally(rows, "function", "comm")), {("sqlite3_step", "sqlite3")})
        step, = (call for call in traced.json.of("call") if call["name"] == "sqlite3_step" and
                 all(call["start_ns"] < row["start_ns"] < call["end_ns"] for row in rows))

        # Each has a line directly within the braces of that call, with its latency.
        opened, inside = [], []
        for line in flow("\n".join(line for line in traced.text.splitlines()
                                   if f" {step['tid']}] |" in line)):
            depth = (len(line) - len(line.lstrip())) // 2
            if line.endswith("{"):
                opened[depth:] = [line.strip()]
            elif "/* io: " in line and ", from " not in line or "/* io submitted: " in line:
                inside.append((depth, opened[depth - 1]))
        self.assertEqual(inside, len(rows) * [(step["depth"] + 1, "sqlite3_step() {")])
        self.assertEqual(len(re.findall(rf"\d [mu ]s \[ *{step['tid']}\] \| +/\* io: sda ",
                                        traced.text)), len(rows))

    def test_commit_without_a_journal(self):
        traced = self.commit("^has_journal")
        rows = traced.json.rows
        self.assertInsideOneStep(traced, rows)
        self.assertGreater(self.counted.flushes, 0)
        self.assertEqual((len(traced.json.where(op="flush")),
                          sum(row["bytes"] for row in traced.json.where(op="write"))),
                         (self.counted.flushes, 512 * self.counted.write_sectors))

    def test_commit_with_a_journal(self):
        traced = self.commit("has_journal", "--all")
        journal = [row for row in traced.json.rows
                   if row.get("submitter", row)["comm"] == "jbd2/sda-8"]
        self.assertInsideOneStep(traced, traced.json.where(comm="sqlite3", submitter=None))
        self.assertIn("write", {row["op"] for row in journal})
        self.assertEqual({row.get("function") for row in journal}, {None})
        self.assertEqual(len(re.findall(r"\| /\* io: sda .*, by ", traced.text)),
                         sum("pid" in row for row in journal))


tap.main()
