#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The verdict of 'why' on recordings whose waits are known."""
import csv
import random
from collections import Counter

import recording as rec
import tap
from common import NVME, SDA, START_NS, Case, flags_of
from wait_scenes import (COMMIT_CHAIN, DD, DD_JSON, MS, QUEUE_SETTINGS, TAR, WAL, Waits,
                         beside_a_backup, part)


class WhyCase(Case):
    def text(self, scene, *flags):
        return self.tool("why", self.file(scene.recording()), *flags).stdout

    def of_type(self, wanted, scene, *flags):
        return [each for each in self.objects("why", self.file(scene.recording()), *flags)
                if each["type"] == wanted]

    def row(self, scene):
        return self.of_type("verdict", scene)[0]


class Text(WhyCase):
    def test_one_program(self):
        dd = f"requests of dd[238] (backup.service) ahead on sda, for {TAR}"
        self.assertEqual(self.text(beside_a_backup(), "--comm", "postgres"), f"""\
postgres waited 3.0 s on storage, in 5 calls, during 30% of 10.0 s. The longest took 1.4 s.

SHARE      TIME  CAUSE        BECAUSE OF
  60%     1.8 s  queue        {dd} (94% of this time)
  27%    800 ms  journal      commits, held up by {dd}
  10%    300 ms  device       the time that sda took
   3%    100 ms  unknown      a sleep in msleep

The longest: fdatasync({WAL}) in postgres[4211], at 23:13:24.600
    500 ms  queue        {dd}
                         chain: folio_wait_writeback
    800 ms  journal      commits, held up by {dd}
                         chain: jbd2_log_wait_commit < jbd2/sda-8[99] __wait_on_buffer
    100 ms  unknown      a sleep in msleep
                         chain: msleep

Settings that bear on queue:
  /sys/block/sda/queue/scheduler = mq-deadline
  /sys/block/sda/queue/nr_requests = 64
""")

    def test_it_ranks_the_machine_unless_tasks_were_chosen(self):
        text = self.text(beside_a_backup())
        self.assertRegex(text, r"\AProcesses waited 4.0 s on storage, in 6 calls, during 35% of")
        self.assertRegex(text, r"WHO WAITED MOST.*\n"
                               r"postgres\[4211\] +3.0 s +5  60% queue by dd\[238\] .*\n"
                               r"dd\[238\] +1.0 s +1  100% dirty_limit\n")
        self.assertIn("WHO WAITED", self.text(beside_a_backup(), "--min-wait", "1ms"))
        for key, fact in (rec.FILTER, b"--cgroup /db"), (rec.ARGUMENT, b"psql"):
            path = self.file(beside_a_backup().recording(rec.record(rec.FACT, key=key, text=fact)))
            self.assertNotIn("WHO WAITED", self.tool("why", path).stdout)

    def test_storage_is_not_the_problem(self):
        self.assertEqual(self.text(Waits()),
                         "Storage is not the problem: nothing waited for it in 10.0 s.\n")
        for count, ms, is_problem in (10, 40, False), (10, 60, True), (1, 150, True):
            scene = Waits()
            for n in range(count):
                scene.wait(500 * (n + 1), part("queue", ms, settings=QUEUE_SETTINGS))
            text = self.text(scene)
            self.assertEqual(text.startswith("Storage is not the problem: "), not is_problem)
            self.assertIn(f"during {round(count * ms / 100)}% of 10.0 s", text)
            self.assertEqual("Settings" in text, is_problem)
            self.assertIs(self.of_type("waited", scene)[0]["storage_is_the_problem"], is_problem)

    def test_what_is_small_does_not_crowd_it(self):
        scene = Waits().wait(2000, part("cpu", 49), part("queue", 898, **DD), part("device", 50),
                             part("queue", 3, pid=77, comm=b"cron"))
        causes, longest = self.text(scene, "--comm", "postgres").split("The longest: ")
        self.assertRegex(causes, rf"901 ms  queue .* for {TAR}\n")
        self.assertEqual([line.split()[:3] for line in longest.splitlines()[1:]
                          if "chain:" not in line],
                         [["898", "ms", "queue"], ["50.0", "ms", "device"], ["52.0", "ms", "in"]])
        self.assertIn("in 2 small parts\n", longest)
        self.assertEqual(len(self.of_type("wait", scene)[0]["causes"]), 4)

    def test_a_stall_is_printed_first_and_counted_once(self):
        frozen = dict(chain="percpu_rwsem_wait", pid=60, comm=b"fsfreeze")
        scene = (Waits().wait(2000, part("frozen", 2000, **frozen), kind=rec.STALL,
                              flags=rec.WAIT_OLDER)
                 .wait(10_000, part("frozen", 10_000, **frozen),
                       flags=rec.WAIT_OLDER | rec.WAIT_OPEN))
        self.assertEqual(self.text(scene).splitlines()[:5], [
            f"Still waiting at 23:13:22.000: postgres[4211] has been in fdatasync({WAL}) "
            "for at least 2.0 s, since before the trace",
            "     2.0 s  frozen       a freeze on sda by fsfreeze[60]",
            "                         chain: percpu_rwsem_wait",
            "",
            "postgres waited at least 10.0 s on storage, in 1 call, during 100% of 10.0 s. "
            "The longest took at least 10.0 s (began before the trace, not ended)."])
        stall, = self.of_type("waiting", scene, "--min-wait", "5s")
        self.assertEqual((stall["ended"], stall["older"], stall["duration_ns"]),
                         (False, True, 2000 * MS))
        done = self.tool("why", self.file(scene.recording()), "--format", "csv")
        self.assertIn("for at least 2.0 s", done.stderr)
        self.assertEqual(len(done.stdout.splitlines()), 2)

    def test_a_stall_counts_where_its_end_is_not_seen(self):
        frozen = dict(chain="percpu_rwsem_wait", pid=60, comm=b"fsfreeze")
        scene = (Waits().wait(3000, part("frozen", 2000, **frozen), kind=rec.STALL)
                 .wait(9000, part("frozen", 8000, **frozen)))
        whole, cut = self.file(scene.recording()), self.file(scene.recording()[:-200])
        for command in "why", "report":
            for arguments in [cut], [whole, "--to", "+5"]:
                self.assertRegex(self.tool(command, *arguments).stdout,
                                 r"(?m)^postgres waited at least 2.0 s on storage, in 1 call, .*"
                                 r"\(not ended\).\n\n.*\n +100% +2.0 s +frozen .*fsfreeze\[60\]$")
        self.assertIn("waited 8.0 s on storage, in 1 call", self.text(scene, "--to", "+9.5"))
        for flags in [], ["--to", "+9.5"]:
            self.assertIn("nothing waited", self.text(scene, "--min-wait", "9s", *flags))

    def test_every_sentence_names_its_culprit_once(self):
        culprits = {"dd[238]": DD, "cgroup /batch": dict(cgroup="/batch"),
                    "/nfs": dict(file="/nfs")}
        for name, culprit in culprits.items():
            for root in rec.CAUSES:
                scene = Waits()
                for cause in rec.CAUSES:
                    scene.wait(10, part(cause, 1, root, **culprit))
                rows = self.of_type("verdict", scene)
                self.assertEqual([row["because"].count(name) for row in rows],
                                 [1] * len(rec.CAUSES), rows)

    def test_text_from_programs_stays_text(self):
        evil = '=\033[2J",\n'
        scene = Waits().wait(500, part("queue", 400, pid=5, comm=evil.encode(), file="/" + evil,
                                       cgroup="/" + evil, chain=evil, settings=evil),
                             comm=evil.encode(), syscall=evil, stack=evil)
        self.assertNotIn("\033", self.text(scene))
        self.assertEqual(self.row(scene)["culprit"]["comm"], evil)
        row, = csv.DictReader(self.text(scene, "--format", "csv").splitlines())
        self.assertEqual(row["culprit_comm"], "'=\\x1b[2J\",\\x0a")


class Data(WhyCase):
    def test_json(self):
        lines = self.objects("why", self.file(beside_a_backup().recording()), "--pid", "4211")
        self.assertEqual([each["type"] for each in lines],
                         ["header", *["wait"] * 5, "waited", *["verdict"] * 4, "waiter", "summary"])
        self.assertEqual([[each[key] for key in ("cause", "ns", "share", "waits", "culprit")]
                          for each in lines[7:11]],
                         [["queue", 1800 * MS, 0.6, 5, DD_JSON],
                          ["journal", 800 * MS, 0.266667, 1, DD_JSON],
                          ["device", 300 * MS, 0.1, 4, None],
                          ["unknown", 100 * MS, 0.033333, 1, None]])
        self.assertEqual((lines[7]["culprit_ns"], lines[7]["settings"]),
                         (1700 * MS, QUEUE_SETTINGS.split("\n")))
        self.assertEqual((lines[8]["root"], lines[8]["chain"]), ("queue", COMMIT_CHAIN.split("\n")))
        self.assertEqual(lines[11], dict(type="waiter", pid=4211, comm="postgres", ns=3000 * MS,
                                         waits=5, cause="queue", cause_ns=1800 * MS,
                                         culprit=DD_JSON))
        self.assertEqual([lines[12][key] for key in ("waits", "waited_ns", "filtered")],
                         [5, 3000 * MS, 1])

    def test_csv_agrees_with_json(self):
        rows = csv.DictReader(self.text(beside_a_backup(), "--format", "csv").splitlines())
        self.assertEqual([(row["cause"], int(row["ns"]), float(row["share"]), row["culprit_comm"],
                           row["because"]) for row in rows],
                         [(row["cause"], row["ns"], row["share"],
                           row["culprit"]["comm"] if row["culprit"] else "", row["because"])
                          for row in self.of_type("verdict", beside_a_backup())])

    def test_the_manual_has_every_key(self):
        def keys(value):
            inner = value.values() if isinstance(value, dict) else value
            return set(value if isinstance(value, dict) else ()).union(
                *(keys(each) for each in inner if isinstance(each, (dict, list))))

        page = (tap.TOP / "docs/reference/why.md").read_text()
        lines = self.objects("why", self.file(beside_a_backup().recording()))[1:-1]
        titles = self.text(beside_a_backup(), "--format", "csv").split("\n")[0].split(",")
        self.assertEqual([key for key in (*keys(lines), *titles) if f"`{key}`" not in page], [])


class Blame(WhyCase):
    def test_a_culprit_needs_a_quarter(self):
        for ms, pid in (25, 77), (24.999, None):
            scene = Waits().wait(200, part("queue", ms, pid=77, comm=b"cron"),
                                 part("queue", 100 - ms))
            for line in self.row(scene), self.of_type("waiter", scene)[0]:
                self.assertEqual(line["culprit"] and line["culprit"]["pid"], pid)
            self.assertEqual("cron" in self.row(scene)["because"], bool(pid))

    def test_a_process_is_summed_over_its_files(self):
        scene = Waits().wait(200, part("queue", 40, pid=77, comm=b"cron", file="/log"),
                             *(part("queue", ms, **DD | {"file": f"/{ms}"}) for ms in (15, 25, 20)))
        row = self.row(scene)
        self.assertEqual((row["culprit"]["comm"], row["culprit"]["file"], row["culprit_ns"]),
                         ("dd", "/25", 60 * MS))

    def test_the_sentence_is_about_the_culprits_part(self):
        row = self.row(Waits().wait(200, part("journal", 60, "device", dev=NVME),
                                    part("journal", 40, "queue", **DD)))
        self.assertEqual((row["root"], row["disk"]), ("queue", "sda"))

    def test_culprits_that_are_no_process(self):
        nobody = dict(pid=None, comm=None, cgroup=None, file=None, disk=None)
        scene = Waits().container("/batch", b"etl").wait(
            200, part("throttle", 30, cgroup="/batch"), part("stacked", 20, dev=NVME),
            part("remote", 10, dev=0, file="/nfs"))
        path = self.file(scene.recording(rec.record(rec.DEVICE, dev=NVME, flags=1, alias=b"vault")))
        lines = self.objects("why", path)
        expected = [nobody | dict(cgroup="/batch", disk="sda", container="etl"),
                    nobody | dict(disk="vault"), nobody | dict(file="/nfs")]
        self.assertEqual([each["culprit"] for each in lines[1]["causes"]], expected)
        self.assertEqual([each["culprit"] for each in lines if each["type"] == "verdict"], expected)

    def test_a_crowd_hides_neither_the_culprit_nor_the_victim(self):
        for has_backup in True, False:
            scene = Waits()
            for n in range(2000):
                scene.wait(n + 5, part("queue", 1, pid=10_000 + n, comm=b"cc", file=f"/{n}"),
                           pid=20_000 + n, comm=b"ld")
                if has_backup and n >= 1000:
                    scene.wait(n + 5, part("queue", 1, **DD))
            self.assertEqual(self.row(scene)["culprit"], DD_JSON if has_backup else None)
            waiters = self.of_type("waiter", scene)
            self.assertEqual((len(waiters), waiters[0]["comm"], waiters[0]["ns"]),
                             (10, "postgres", 1000 * MS) if has_backup else (10, "ld", MS))

    def test_random_waits_add_up(self):
        chance, scene, sums, busy = random.Random(16), Waits(), Counter(), set()
        for _ in range(300):
            parts = [part(cause, chance.randint(1, 20))
                     for cause in chance.choices(rec.CAUSES, k=chance.randint(1, 4))]
            end_ms = chance.randint(100, 9000)
            scene.wait(end_ms, *parts, pid=chance.randint(1, 30))
            busy |= set(range(end_ms - sum(each["ns"] for each in parts) // MS, end_ms))
            for each in parts:
                sums[rec.CAUSES[each["cause"]]] += each["ns"]
        rows = self.of_type("verdict", scene)
        self.assertEqual({row["cause"]: row["ns"] for row in rows}, sums)
        self.assertEqual([row["ns"] for row in rows], sorted(sums.values(), reverse=True))
        self.assertEqual(self.of_type("waited", scene)[0]["trace_share"], len(busy) / 10_000)

    def test_a_wait_counts_only_from_the_start_of_the_range(self):
        scene = Waits().wait(6000, part("device", 5000))
        self.assertEqual(self.of_type("waited", scene, "--from", "+5s")[0]["trace_share"], 0.2)


class Doubts(WhyCase):
    def test_losses_are_in_the_output_and_fail_strict(self):
        path = self.file(beside_a_backup().recording(sleeps_lost=7))
        done = self.tool("why", path, "--strict", status=3)
        self.assertIn("incomplete: 0 events lost, 7 sleeps lost.\n", done.stdout)
        self.assertRegex(done.stderr, "7 sleeps lost: .*--buffer-size")
        self.assertIn("7 sleeps lost", self.tool("replay", path, "--strict", status=3).stderr)
        self.assertIn("7 sleeps lost", self.tool("info", path).stdout)
        self.assertEqual(self.objects("why", path)[-1]["sleeps_lost"], 7)
        path = self.file(beside_a_backup().add(rec.LOST, 5, count=3).recording(lost=3))
        self.assertIn("incomplete: 3 lost.", self.tool("why", path, "--strict", status=3).stdout)
        self.assertEqual(self.objects("why", path)[1]["type"], "lost")
        path = self.file(beside_a_backup().recording()[:-100])
        self.assertIn("cut short", self.tool("why", path, "--strict", status=3).stdout)

    def test_a_wait_that_does_not_add_up_is_damage(self):
        for wrong in dict(duration_ns=1), dict(nr_parts=2), dict(start_ns=START_NS + 99 * MS):
            path = self.file(Waits().wait(100, part("device", 10), **wrong).recording())
            self.assertIn("incomplete: 1 lost", self.tool("why", path).stdout)

    def test_unknown_names_and_causes(self):
        odd = dict(ns=MS, cause=200, root=200, chain=1, settings=2, cgroup=3, file=4, dev=SDA + 1)
        scene = Waits().wait(100, odd, syscall=5, file=6, cgroup=7)
        self.assertRegex(self.text(scene), r"1.0 ms  unknown +a sleep that led to cgroup \?\n")
        wait, = self.of_type("wait", scene)
        self.assertEqual([wait[key] for key in ("syscall", "file", "cgroup")], [None] * 3)


class Usage(WhyCase):
    def test_a_recording_without_waits(self):
        pattern = "has no waits; record them with 'iotracectl start --waits"
        self.refused(1, pattern, "why", self.sample, "-o", self.file(b"old", "verdict"))
        self.refused(1, pattern, "replay", self.sample, "--min-wait", "1ms")
        for args in ("why", "-"), ("replay", "-", "--min-wait", "1ms"):
            with self.sample.open() as pipe:
                self.refused(1, "--waits", *args, stdin=pipe)

    def test_flags_that_do_not_apply(self):
        for flags in "--op read", "--min-lat 1ms", "--min-size=4K", "--errors", "--depth 1", \
                     "--min-call 1ms":
            self.refused(2, "not apply to waits; --min-wait", "why", self.sample, *flags.split())
        self.assertNotIn("--min-lat", flags_of("why"))
        for flags in "--duration 1", "--stuck-after 1s", "--stack", "-- true":
            self.refused(2, "is for a live trace", "why", self.sample, *flags.split())

    def test_it_records_beside_the_verdict(self):
        text = self.text(beside_a_backup(), "--comm", "postgres", "-w", "kept.iot")
        self.assertIn("BECAUSE OF", text)
        self.assertEqual(self.tool("why", "kept.iot").stdout, text)
        self.assertEqual(self.text(beside_a_backup(), "--comm", "postgres", "-o", "verdict"), "")
        self.assertEqual((self.folder / "verdict").read_text(), text)


tap.main()
