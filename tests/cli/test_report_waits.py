#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The verdict and the waiting time in a report."""
import csv
import itertools

import recording as rec
import scenes
import tap
from common import START_NS, Case, end, head, origin_io

MS = 1_000_000
KEYS = "disk op process comm cgroup container file cause".split()


class Waits(Case):
    def setUp(self):
        super().setUp()
        self.waits = self.file(scenes.waits())

    def rows(self, by, *flags, path=None):
        return [each for each in self.objects("report", path or self.waits, "--by", by, *flags)
                if each["type"] == "row"]

    def test_it_leads_with_the_verdict(self):
        text = self.tool("report", self.waits).stdout
        self.assertRegex(text, r"\AProcesses waited 1.4 s on storage, in 3 calls")
        self.assertRegex(text.splitlines()[3], r"89% .* journal .*dd\[238\]")
        self.assertLess(text.index("The longest: fdatasync(/db/wal)"), text.index("Host:"))
        header, *objects = self.objects("report", self.waits)
        lead = itertools.takewhile(lambda each: each["type"] != "table", objects)
        self.assertEqual(header["type"], "header")
        self.assertEqual([(each["cause"], each["ns"] / MS) for each in lead
                          if each["type"] == "verdict"],
                         [("journal", 1250), ("device", 90), ("throttle", 50), ("cpu", 10)])

    def test_it_says_when_nothing_waited(self):
        quiet = self.file(rec.write([head(flags=rec.WITH_WAITS), end(0)]))
        self.assertRegex(self.tool("report", quiet).stdout, r"\AStorage is not the problem")

    def test_a_stuck_wait_is_listed_even_if_its_end_is_left_out(self):
        flags = self.waits, "--to", "+0.61s"
        self.assertRegex(self.tool("report", *flags).stdout,
                         r"Stuck waits\n.*\n.* 600.400 +postgres.* cleaner\[4212\] has been in ")
        self.assertEqual([each["tid"] for each in self.objects("report", *flags)
                          if each["type"] == "waiting"], [4212])
        self.assertEqual(self.rows("cause", *flags[1:]), [])

    def test_by_cause(self):
        self.assertEqual([(each["cause"], each["wait_sum_ns"] / MS, each["waits"], each["shared"],
                           each["wait_max_ns"] / MS) for each in self.rows("cause")],
                         [("journal", 1250, 2, 0, 650), ("device", 90, 0, 1, 90),
                          ("throttle", 50, 1, 0, 50), ("cpu", 10, 0, 1, 10)])
        self.assertEqual([(each["process"], each["cause"]) for each in self.rows("process,cause")],
                         [("postgres", "journal"), ("postgres", "device"), ("redis", "throttle"),
                          ("redis", "cpu")])
        self.assertEqual([each["cause"] for each in self.rows("cause", "--comm", "redis")],
                         ["throttle", "cpu"])

    def test_every_table_adds_up_to_the_verdict(self):
        for by in (*KEYS, *map(",".join, itertools.permutations(KEYS, 2))):
            with self.subTest(by):
                rows = self.rows(by)
                self.assertEqual([sum(each.get(key, 0) for each in rows)
                                  for key in ("wait_sum_ns", "waits", "ios")],
                                 [1400 * MS, 3, "cause" not in by])

    def test_the_usual_tables_have_the_main_cause(self):
        for by, wanted in (("process", [("postgres", 1340, "journal"), ("redis", 60, "throttle")]),
                           ("disk", [("sda", 1340, "journal"), ("nvme0n1", 50, "throttle"),
                                     (None, 10, "cpu")]),
                           ("file", [("/db/wal", 690, "journal"), ("/db/base", 650, "journal"),
                                     (None, 60, "throttle")])):
            self.assertEqual([(each.get(by), each["wait_sum_ns"] / MS, each["main_cause"])
                              for each in self.rows(by, "--sort", "wait")], wanted)
        self.assertRegex(self.tool("report", self.waits, "--by", "op").stdout,
                         r"10.000 +cpu .* \[no disk\] wait\n")

    def test_by_stack(self):
        scene = scenes.Scene(rec.STACKS | rec.WITH_WAITS)
        scene.io(100, 200, stack=b"fsync\nmain")
        scene.wait(100, 300, ("device", 200), stack=b"fsync\nmain")
        (row,) = self.rows("stack", path=self.file(scene.bytes()))
        self.assertEqual((row["stack"], row["ios"], row["wait_sum_ns"]),
                         (["fsync", "main"], 1, 200_000))

    def test_csv_gets_its_new_columns_at_the_end(self):
        texts = (self.tool("report", path, "--by=process", "--format=csv").stdout
                 for path in (self.sample, self.waits))
        plain, waits = (next(csv.reader(text.splitlines())) for text in texts)
        self.assertEqual(waits, plain + ["wait_sum_ns", "main_cause", "waits", "wait_p50_ns",
                                         "wait_p99_ns", "wait_max_ns"])

    def test_a_wait_leaves_a_process_its_pid_in_the_container(self):
        def wait(at_ms):
            return rec.wait(START_NS + at_ms * MS, [rec.part("device", MS, dev=rec.dev(8, 0))],
                            pid=4211, comm=b"postgres")

        path = self.file(rec.write([head(flags=rec.WITH_WAITS | rec.ORIGINS), [
            wait(2), origin_io(5000, process=b"postgres", ns_pid=1), wait(9)], end(3)]))
        for by in "process", "process,disk":
            (row,) = self.rows(by, path=path)
            self.assertEqual((row["container_pid"], row["waits"], row["ios"]), (1, 2, 1))

    def test_the_rows_that_find_no_room_keep_their_time(self):
        waits = [rec.wait(START_NS + MS + n, [rec.part("lock", 1000)], pid=n + 1, comm=b"job")
                 for n in range(70_000)]
        path = self.file(rec.write([head(flags=rec.WITH_WAITS),
                                    *(waits[at:at + 500] for at in range(0, len(waits), 500)),
                                    end(len(waits))]))
        rows = self.rows("process", path=path)
        self.assertEqual((rows[-1]["others"], rows[-1]["main_cause"]), (True, "lock"))
        self.assertEqual(sum(each["wait_sum_ns"] for each in rows), 70 * MS)

    def test_a_recording_without_waits(self):
        self.assertNotRegex(self.tool("report", self.sample).stdout, "(?i)wait")
        for flags in ("--by", "cause"), ("--by", "process,cause"), ("--sort", "wait"):
            self.refused(1, "without --waits", "report", self.sample, *flags)

    def test_hostile_text_stays_text(self):
        path = self.file(scenes.hostile_wait())
        for line in self.tool("report", path).stdout.split("\n"):
            self.assertTrue(line.isprintable(), line)


tap.main()
