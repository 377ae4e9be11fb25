#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""iotracectl report, on recordings whose answers are worked out here."""
import csv
import math
import random

import common
import recording as rec
import tap
from common import NVME, SDA, START_NS, end, head, io, origin_io

DM = rec.dev(253, 0)
NASTY = b'=1+1,"\x1b[2J\n\xff'


def names(*texts):
    return [rec.record(rec.NAME, START_NS, id=rec.name_id(text), text=text) for text in texts]


def file_named(number, path):
    return rec.record(rec.FILE, START_NS, id=number, path=path)


def detailed(*times, **values):
    return io(*times, flags=rec.DETAIL, **values)


def hit(kind, at_us, name, depth=0, start_us=None, tid=7, **values):
    return rec.record(kind, START_NS + at_us * 1000, name=rec.name_id(name), depth=depth, pid=7,
                      start_ns=START_NS + (start_us or at_us) * 1000, tid=tid, **values)


def submit(at_us, ticket, function):
    return rec.record(rec.SUBMIT, START_NS + at_us * 1000, start_ns=START_NS + at_us * 1000,
                      flags=rec.DETAIL | rec.NO_ISSUE, dev=SDA, pid=7, tid=7, ticket=ticket,
                      function=rec.name_id(function))


def pick(rows, *keys):
    return [tuple(row.get(key) for key in keys) for row in rows]


class Reading(common.Case):
    def recording(self, records, flags=0):
        kinds = [int.from_bytes(each[:2], "little") for each in records]
        events = sum(kind in (rec.IO, rec.USDT, rec.CALL) for kind in kinds)
        chunks = [records[at:at + 200] for at in range(0, len(records), 200)]
        return self.file(rec.write([head(flags=1 | flags), *chunks, end(events)]))

    def of(self, kind, *args):
        return [each for each in self.objects("report", *args) if each["type"] == kind]


class Report(Reading):
    def rows(self, path, by, *flags):
        return self.of("row", path, "--by", by, *flags)

    def test_overview(self):
        text = self.tool("report", self.sample).stdout
        for line in (r"Recorded: --all \(figures are only of what these filters kept\)",
                     r"I/Os: +5, 1.1 MiB, 1 failed; .*max 50.000 ms", r"Untimed: +1 .*",
                     r"Pending: +1 .*", r"Lost: +0",
                     r" +4 +0.400 +1.0 MiB +103.6 KiB +0 +1.210 +10.000 .* sda",
                     r" +2 +4.0 KiB +8.0 KiB +0 +1.410 +0.200 +1.210 +1.210  postgres\[4211\]",
                     r"Slowest I/Os\n.*\n23:13:20.090 +90.000 +50.000 +0.012  nvme0n1 W 65536 at "
                     r"3, EIO, by gzip\[4300\]", r"Failed I/Os\n.*\n23:13:20.090 +90.000 .*"):
            self.assertRegex(text, rf"(?m)^{line}$")
        self.assertNotIn("By file", text)
        self.assertEqual(pick(self.of("slow", self.sample, "--limit", "2"), "sector", "cgroup"),
                         [(3, "/dbx"), (4, None)])

    def test_keys_and_sorting(self):
        self.assertEqual(pick(self.rows(self.sample, "process"), "pid", "comm", "ios"),
                         [(4300, "gzip", 1), (900, "fstrim", 1), (4211, "postgres", 2),
                          (None, None, 1)])
        self.assertEqual(pick(self.rows(self.sample, "cgroup", "--sort", "name"),
                              "cgroup", "bytes"),
                         [("/db/main", 12288), ("/dbx", 65536), (None, (1 << 20) + 512)])
        self.assertEqual(pick(self.rows(self.sample, "op"), "disk", "op", "ios"),
                         [("nvme0n1", "write", 1), ("sda", "read", 2), ("sda", "write", 1),
                          ("sda", "discard", 1)])
        self.assertEqual(pick(self.rows(self.sample, "process", "--sort", "BYTES", "--limit", "1"),
                              "comm"), [("fstrim",)])
        self.assertEqual(pick(self.rows(self.sample, "disk", "--op", "read"), "ios", "iops"),
                         [(2, 0.2)])

    def test_percentiles(self):
        draw = random.Random(1)
        times = [(int(draw.lognormvariate(6, 1.5)) + 50, draw.randrange(1, 50))
                 for _ in range(3000)]
        path = self.recording([io(10**6 + at, *each) for at, each in enumerate(times)])
        (row,) = self.rows(path, "disk")
        for prefix, values in (("", [lat for lat, _ in times]), ("queue_", [q for _, q in times]),
                               ("device_", [lat - q for lat, q in times])):
            for percent in 50, 99:
                exact = sorted(values)[30 * percent - 1] * 1000
                self.assertAlmostEqual(row[f"{prefix}p{percent}_ns"], exact, delta=exact / 100)
        self.assertEqual((row["max_ns"], row["latency_sum_ns"]),
                         (max(times)[0] * 1000, sum(lat for lat, _ in times) * 1000))

    def test_a_percentile_has_one_value(self):
        """The totals and every table agree in every format: exactly for few, to 0.4% for many."""
        for count, error in (3, 0), (128, 0), (129, 0.004), (3000, 0.004):
            times = [5063 + 7 * (at - count // 2) % 4001 for at in range(count)]
            path = self.recording([io(10**6 + at, each) for at, each in enumerate(times)])
            found = self.objects("report", path) + self.objects("replay", path)[-1:]
            places = [each for each in found if each["type"] in ("row", "summary")]
            done = self.tool("report", path, "--format", "csv")
            places += csv.DictReader(done.stdout.splitlines())
            self.assertEqual(len(places), 5)
            ((p50, p99),) = {(int(each["p50_ns"]), int(each["p99_ns"])) for each in places}
            for shown, percent in (p50, 50), (p99, 99):
                exact = sorted(times)[math.ceil(count * percent / 100) - 1] * 1000
                self.assertAlmostEqual(shown, exact, delta=exact * error)
            p50, p99 = (f"{(ns + 500) // 1000 / 1000:.3f}" for ns in (p50, p99))
            text = self.tool("report", path).stdout
            for totals in text, done.stderr, self.tool("info", path).stdout:
                self.assertIn(f"p50 {p50} ms, p99 {p99} ms", totals)
            self.assertRegex(text, rf" {p50} +{p99} .* sda\n(.*\n)+.* {p50} +{p99} .* postgres")

    def test_a_pid_with_two_programs(self):
        path = self.recording([io(10_000, tid=5, comm=b"worker"), io(10_001),
                               io(10_002, comm=b"dd"), io(10_003, tid=6, comm=b"pool"),
                               io(10_004, comm=b"dd")])
        self.assertEqual(pick(self.rows(path, "process"), "comm", "ios"),
                         [("dd", 3), ("postgres", 2)])

    def test_stacked_io_counts_once(self):
        path = self.recording([
            rec.record(rec.DISK, START_NS, dev=DM, name=b"dm-0"),
            rec.record(rec.DEVICE, START_NS, dev=DM, flags=1, nr_lower=1, alias=b"vg-data",
                       extra=rec.lower_device(SDA, b"sda")),
            io(10_000), io(10_010, 1300, dev=DM, flags=rec.BIO)])
        self.assertEqual(pick(self.rows(path, "process"), "ios", "bytes"), [(1, 8192)])
        self.assertEqual(pick(self.rows(path, "disk"), "disk_alias", "stacked", "queue_p50_ns"),
                         [("vg-data", True, None), (None, None, 12_000)])
        self.assertEqual(pick(self.rows(path, "process", "--disk", "vg-data"), "max_ns"),
                         [(1_300_000,)])

    def test_functions_under_recursion(self):
        """main { walk { step { walk { I/O } } } }, and the I/O ends after them all."""
        path = self.recording([
            *names(b"main", b"walk", b"step"),
            hit(rec.ENTER, 100, b"main"), hit(rec.ENTER, 110, b"walk", 1),
            hit(rec.ENTER, 115, b"walk", tid=8), hit(rec.CALL, 119, b"walk", 0, 115, tid=8),
            hit(rec.ENTER, 120, b"step", 2), hit(rec.ENTER, 130, b"walk", 3),
            submit(135, 1, b"walk"),
            hit(rec.CALL, 160, b"walk", 3, 130), hit(rec.CALL, 170, b"step", 2, 120),
            hit(rec.CALL, 200, b"walk", 1, 110), submit(210, 2, b"main"),
            hit(rec.CALL, 300, b"main", 0, 100),
            detailed(400, 265, ticket=1, function=rec.name_id(b"walk")),
            detailed(410, 200, ticket=2, function=rec.name_id(b"main")), io(500, 50)],
            rec.WITH_CALLS)
        keys = "function calls total_ns self_ns ios latency_sum_ns".split()
        self.assertEqual(pick(self.rows(path, "function"), *keys), [
            ("main", 1, 200_000, 110_000, 2, 465_000), ("walk", 3, 94_000, 74_000, 1, 265_000),
            ("step", 1, 50_000, 20_000, 1, 265_000), (None, 0, None, None, 1, 50_000)])
        self.assertEqual(pick(self.rows(path, "function", "--depth", "1"), *keys)[0],
                         ("main", 1, 200_000, 200_000, 2, 465_000))

    def test_calls_that_never_return(self):
        path = self.recording([
            *names(b"main", b"walk"), hit(rec.ENTER, 100, b"main"), hit(rec.ENTER, 110, b"walk", 1),
            hit(rec.ENTER, 120, b"walk", 2), hit(rec.CALL, 150, b"walk", 2, 120),
            hit(rec.CALL, 190, b"walk", 1, 110, end=rec.UNWOUND),
            hit(rec.CALL, 200, b"main", 0, 100)], rec.WITH_CALLS)
        self.assertEqual(pick(self.rows(path, "function"),
                              "calls", "untimed", "total_ns", "self_ns"),
                         [(1, 0, 100_000, 70_000), (2, 1, 30_000, 30_000)])

    def test_stacks_and_probes(self):
        native, lua = b"pwrite\nmain", b"a.lua:3\na.lua:9"
        path = self.recording([
            *names(native, lua, b"pg", b"commit"), detailed(9_000, 9, 1, stack=rec.name_id(native)),
            detailed(10_000, stack=rec.name_id(native), lua_stack=rec.name_id(lua)),
            *(hit(rec.USDT, 20_000 + at, b"commit", scope=rec.name_id(b"pg")) for at in range(3))],
            rec.STACKS | rec.LUA_STACKS | rec.WITH_USDT)
        self.assertEqual(pick(self.rows(path, "stack"), "stack", "lua_stack"),
                         [(["pwrite", "main"], ["a.lua:3", "a.lua:9"]), (["pwrite", "main"], None)])
        self.assertEqual(pick(self.rows(path, "probe"), "probe", "hits"), [("pg:commit", 3)])
        text = self.tool("report", path).stdout
        self.assertRegex(text, r"  main\n +pwrite\n(.*\n)*.* a.lua:9\n +a.lua:3\n")
        self.assertIn("  in pwrite < main\n", text)

    def test_notes_stuck_and_losses(self):
        path = self.recording([
            rec.record(rec.NOTE, START_NS + 10**6, text=b"deploy\x07", tid=9),
            rec.record(rec.WAITING, START_NS + 6 * 10**9, start_ns=START_NS, dev=NVME, pid=3,
                       comm=b"dd", flags=rec.NO_ISSUE),
            rec.record(rec.OLDER, START_NS + 6 * 10**9, dev=SDA, count=2),
            rec.record(rec.LOST, START_NS + 7 * 10**9, count=12)])
        text = self.tool("report", path, "--strict", status=3).stdout
        for part in ("1.000  [9] deploy\\x07\n", "by dd[3], in flight for 6000.000 ms",
                     "sda still has 2",
                     "Lost:     12 events, which every figure lacks: 12 buffer_f"):
            self.assertIn(part, text)
        self.assertEqual(pick(self.of("stuck", path), "disk", "count"),
                         [("nvme0n1", None), ("sda", 2)])
        self.assertEqual(pick(self.of("note", path, "--by", "disk"), "text"), [("deploy\x07",)])
        self.assertIn("12 lost", self.tool("report", path, "--format", "csv").stderr)

    def test_names_stay_text(self):
        path = self.recording([file_named(1, NASTY), detailed(10_000, file=1, comm=NASTY)],
                              rec.FILES)
        self.assertNotRegex(self.tool("report", path).stdout, "[\x00-\x09\x0b-\x1f]")
        self.assertEqual(pick(self.rows(path, "file"), "file"), [(NASTY.decode(errors="replace"),)])
        (row,) = csv.DictReader(
            self.tool("report", path, "--by", "file", "--format", "csv").stdout.splitlines())
        self.assertEqual((row["file"], row["p99_ns"]), ("'=1+1,\"\\x1b[2J\\x0a\\xff", "1210000"))

    def test_too_many_files(self):
        """The heavy file comes last, and the name of the slowest I/O's is long forgotten."""
        records = []
        for number in range(1, 6001):
            records += [file_named(number, b"/%d/" % number + b"x" * 4000),
                        detailed(10**6 + number, 9000 if number == 1 else 20, file=number)]
        records += [file_named(9999, b"/heavy"), *[detailed(2 * 10**6, 8000, file=9999)] * 5]
        found = self.objects("report", self.recording(records, rec.FILES), "--limit", "9000")
        rows = [each for each in found if each["type"] == "row" and each["by"] == "file"]
        self.assertEqual(pick(rows[:1], "file", "ios", "partial"), [("/heavy", 5, None)])
        self.assertEqual((rows[-1]["others"], sum(row["ios"] for row in rows)), (True, 6005))
        self.assertEqual(next(each for each in found if each["type"] == "slow")["file"][:3], "/1/")

    def test_a_light_file_of_a_full_table_keeps_its_io_through_a_rename(self):
        records = []
        for number in range(1, 6001):
            records += [file_named(number, b"/%d/" % number + b"x" * 4000),
                        detailed(10**6 + number, 20, file=number)]
        records += [file_named(9998, b"/new/a"), file_named(9997, b"/new"),
                    file_named(9996, b"/old"), file_named(9999, b"/old/a"),
                    detailed(2 * 10**6, 15, file=9999),
                    rec.record(rec.RENAME, START_NS + 3 * 10**9, from_file=9996, to_file=9997),
                    detailed(4 * 10**6, 8000, file=9998)]
        found = self.objects("report", self.recording(records, rec.FILES))
        rows = [each for each in found if each["type"] == "row" and each["by"] == "file"]
        self.assertEqual(pick(rows[:1], "file", "ios", "partial"), [("/new/a", 2, None)])
        self.assertTrue(rows[-1]["others"])

    def test_refusals(self):
        self.file(b"precious", "out")
        self.refused(2, "--by 'owner': choose one of disk, op",
                     "report", self.sample, "--by", "owner")
        self.refused(2, "--sort 'self': .*p99",
                     "report", self.sample, "--by", "disk", "--sort", "self")
        self.refused(1, "without --files", "report", self.sample, "--by", "file", "-o", "out")
        self.refused(1, "is a recording", "report", self.sample, "-o", self.sample)
        self.refused(2, "needs a recording", "report")


def task(pid, name, **values):
    return dict(pid=pid, tid=pid, comm=name, process=name) | values


def rename(at_us, old, new):
    return rec.record(rec.RENAME, START_NS + at_us * 1000, from_file=old, to_file=new)


def volume(alias, sequence=0):
    return [rec.record(rec.DISK, START_NS, dev=DM, name=b"dm-0", sequence=sequence),
            rec.record(rec.DEVICE, START_NS, dev=DM, flags=1, alias=alias)]


class Origins(Reading):
    """I/O as the module now writes it."""

    def recording(self, records, flags=0):
        return super().recording(records, rec.ORIGINS | flags)

    def rows(self, path, by, *keys):
        return pick(self.of("row", path, "--by", by, "--sort", "name"), *keys)

    def test_each_share_has_its_bytes_and_the_io_counts_once(self):
        a, b = task(10, b"a", cgroup=1), task(11, b"b", cgroup=2)
        path = self.recording([
            file_named(1, b"/x"), file_named(2, b"/y"),
            *(rec.record(rec.CGROUP, START_NS, id=n, path=b"/g%d" % n) for n in (1, 2)),
            origin_io(10_000, 800, bytes=16384, file=2, error=5, **b, shares=[
                dict(a, file=1, bytes=4096), dict(b, file=1, bytes=4096),
                dict(b, file=2, bytes=8192)]),
            origin_io(20_000, 100, bytes=512, file=1, **a)])
        keys = "ios shared write_bytes errors latency_sum_ns max_ns".split()
        for by in "process", "comm", "cgroup":
            self.assertEqual(self.rows(path, by, *keys), [
                (1, 1, 4608, 0, 300_000, 800_000), (1, 0, 12288, 1, 600_000, 800_000)])
        self.assertEqual(self.rows(path, "file,process", "by", "file", "pid", "ios", "bytes"),
                         [("file,process", "/x", 10, 1, 4608), ("file,process", "/x", 11, 0, 4096),
                          ("file,process", "/y", 11, 1, 8192)])
        self.assertRegex(self.tool("report", path, "--by", "process,file").stdout,
                         r"By process and file, .*\nIOS  SHARED .*  PROCESS  FILE\n"
                         r".*  b\[11\]    /y\n")
        (slow, _) = self.of("slow", path)
        self.assertEqual(pick(slow["shares"], "file", "cgroup"),
                         [("/x", "/g1"), ("/x", "/g2"), ("/y", "/g2")])

    def test_every_table_adds_up_to_the_totals(self):
        draw, records, whole_ns = random.Random(2), [], 0
        for at in range(300):
            shares = [task(pid := draw.randrange(1, 5), b"p%d" % pid, cgroup=pid % 3,
                           file=draw.randrange(4), bytes=512 * draw.randrange(at % 9 and 9 or 1))
                      for _ in range(draw.randrange(1, 6))]
            held_ns, above = draw.choice((0, 777)), draw.choice(([], [], [DM]))
            records.append(origin_io(
                10_000 + at, 1001, held_ns=held_ns, above_devs=above, error=5 * (at % 7 == 0),
                shares=shares, **draw.choice(shares) | dict(bytes=sum(s["bytes"] for s in shares))))
            whole_ns += 0 if above else 1_001_000 + held_ns
        path = self.recording([*(file_named(n, b"/%d" % n) for n in (1, 2, 3)), *records])
        (totals,) = self.of("summary", path)
        for by in "process comm cgroup container file process,comm container,file".split():
            rows = self.rows(path, by, "ios", "bytes", "errors", "latency_sum_ns", "held_sum_ns")
            self.assertEqual([sum(filter(None, column)) for column in zip(*rows)],
                             [*pick([totals], "ios", "bytes", "errors")[0], whole_ns,
                              totals["held_ns"]], by)
        for by in "disk", "op,disk", "file,disk":
            ios, size, beneath, beneath_size = map(sum, zip(*self.rows(
                path, by, "ios", "bytes", "beneath_ios", "beneath_bytes")))
            self.assertEqual((ios, ios - beneath, size - beneath_size),
                             (300, totals["ios"], totals["bytes"]))

    def test_csv_has_each_key_once_and_its_old_columns_first(self):
        def titles(by):
            return self.tool("report", path, "--by", by, "--format", "csv").stdout.split("\n")[0]

        path = self.recording([origin_io(10_000)], rec.STACKS)
        keys = "disk op process comm cgroup container file stack".split()
        for by in (f"{a},{b}" for at, a in enumerate(keys) for b in keys[:at]):
            self.assertEqual(len(set(titles(by).split(","))), titles(by).count(",") + 1, by)
        self.assertRegex(titles("process"), "^pid,comm,others,partial,ios,.*,max_ns,process")

    def test_owners_go_by_the_whole_time_and_disks_by_latency(self):
        path = self.recording([origin_io(400_000, 2000, held_ns=348 * 10**6, **task(7, b"dd")),
                               origin_io(500_000, 9000, sector=1, **task(8, b"cp"))])
        self.assertEqual(self.rows(path, "process", "comm", "max_ns", "held_sum_ns"),
                         [("cp", 9 * 10**6, None), ("dd", 350 * 10**6, 348 * 10**6)])
        self.assertEqual(self.rows(path, "disk", "max_ns", "held_max_ns"),
                         [(9 * 10**6, 348 * 10**6)])
        self.assertRegex(self.tool("report", path).stdout,
                         r"max 350.000 ms\nHeld: +1 (.*\n)+.*HELD.* DISK\n(.*\n)+"
                         r"Slowest I/Os\n.*WHOLE.*\n"
                         r".* 400.000 +350.000 +2.000 .* held 348.000 ms\n")
        self.assertNotIn("HELD", self.tool("report", path, "--comm", "cp").stdout)

    def test_a_stack_of_devices_counts_its_top(self):
        path = self.recording([*volume(b"vg-db", 5), origin_io(400_000, 28_000, above_devs=[DM]),
                               origin_io(400_001, 332_000, dev=DM, flags=rec.BIO)])
        self.assertEqual(self.rows(path, "process", "ios", "max_ns"), [(1, 332 * 10**6)])
        self.assertRegex(self.tool("report", path).stdout,
                         r"max 332.000 ms\nBeneath: +1 more(.*\n)+.* vg-db\n.* sda \(beneath\)\n"
                         r"(.*\n)+Slowest I/Os\n.*\n.* vg-db W .*\n\Z")
        self.assertEqual(pick(self.of("row", path, "--by", "comm", "-d", "sda"), "max_ns"),
                         [(28 * 10**6,)])

    def test_the_headline_is_never_below_a_listed_io(self):
        stacked = rec.record(rec.DEVICE, START_NS, dev=DM, flags=1, nr_lower=1,
                             extra=rec.lower_device(SDA, b"sda"))
        stuck = rec.record(rec.WAITING, START_NS + 400 * 10**6, start_ns=START_NS + 68 * 10**6,
                           dev=SDA, flags=rec.NO_ISSUE)
        for record, remark in ((io(400_000, 332_000, dev=DM), "on another layer"),
                               (origin_io(400_000, 332_000, above_devs=[DM], error=5), "on anoth"),
                               (stuck, "stuck")):
            path = self.recording([stacked, io(100_000, 28_000), record])
            self.assertIn(f"p99 28.000 ms, max 332.000 ms ({remark}",
                          self.tool("report", path).stdout)
            self.assertEqual(self.of("summary", path)[0]["slowest_ns"], 332 * 10**6)

    def test_a_process_has_the_name_of_its_main_thread(self):
        path = self.recording([origin_io(10_000, tid=4300, comm=b"pool-3", process=b"shopd"),
                               origin_io(10_001, tid=4301, comm=b"pool-4", process=b"shopd")])
        text = self.tool("report", path).stdout
        self.assertRegex(text, r"(?m)^ +2 .*  shopd\[4211\]$")
        self.assertNotRegex(text, r"pool-.\[4211")
        self.assertEqual(self.rows(path, "process,comm", "process", "comm"),
                         [("shopd", "pool-3"), ("shopd", "pool-4")])

    def test_an_unknown_owner_has_a_row_for_each_reason(self):
        path = self.recording([
            rec.record(rec.CGROUP, START_NS, id=1, path=b"/"),
            *(origin_io(10_000, flags=rec.NO_OWNER, pid=0, tid=0, comm=b"", unknown=why, cgroup=1)
              for why in (1, 3, 1))])
        for by in "process", "comm", "container":
            self.assertEqual(self.rows(path, by, "owner_unknown", "ios", "comm", "host"),
                             [("before_trace", 2, None, None), ("passed_on", 1, None, None)])
        self.assertIn("  [unknown: from before the trace]\n", self.tool("report", path).stdout)

    def test_containers(self):
        def container(cgroup, letter, **names):
            return rec.record(rec.CONTAINER, START_NS, cgroup=cgroup, id=letter * 64, **names)

        pod = dict(name=b"pg", pod=b"db-0", pod_namespace=b"shop")
        path = self.recording([
            *(rec.record(rec.CGROUP, START_NS, id=n, path=b"/%d" % n) for n in range(1, 5)),
            container(2, b"a", **pod), container(3, b"a", **pod), container(4, b"b"),
            *(origin_io(10_000, cgroup=n, **task(n, b"p", ns_pid=7 * (n == 2))) for n in range(5))])
        self.assertEqual(
            self.rows(path, "container", "container", "container_id", "pod", "host", "ios"),
            [("pg", "a" * 64, "db-0", None, 2), ("b" * 12, "b" * 64, None, None, 1),
             (None, None, None, True, 1), (None, None, None, None, 1)])
        self.assertEqual(self.rows(path, "process", "pid", "container_pid")[2], (2, 7))
        text = self.tool("report", path).stdout
        for label in "shop/db-0/pg[aaaaaaaaaaaa]", "b" * 12, "[host]", "p[2] (PID 7 in pg)":
            self.assertIn(f"  {label}\n", text)
        self.assertIn("pg", [each.get("container") for each in self.of("slow", path)])
        self.assertNotIn("By container", self.tool("report", path, "--cgroup", "/1").stdout)
        self.refused(1, "did not record the container", "report", self.sample, "--by", "container")

    def test_a_number_that_passes_to_another_device(self):
        def ios(count):
            return [origin_io(10_000, dev=DM)] * count

        path = self.recording([*volume(b"snap", 5), *ios(1), *volume(b"snap", 6), *ios(2),
                               *volume(b"new", 7), *ios(3), *volume(b"renamed", 7), *ios(1),
                               *volume(b"again", 7)])
        for by in "disk", "op", "process,disk":
            self.assertEqual(self.rows(path, by, "disk_alias", "disk_sequence", "removed", "ios"),
                             [("snap", 5, True, 1), ("snap", 6, True, 2), ("again", 7, None, 4)])
        path = self.recording([*volume(b"monday"), *ios(1), *volume(b"tuesday"), *ios(2)])
        self.assertEqual(self.rows(path, "disk", "disk_alias", "ios"),
                         [("monday", 1), ("tuesday", 2)])

    def renamed(self, *steps):
        """A step is a file and its bytes, or two names. Steps are 10 ms apart."""
        records, at = [], 0
        for name, other, *more in steps:
            at += 0 if "at once" in more else 10_000
            records += [file_named(rec.name_id(each), each) for each in (name, other)
                        if isinstance(each, bytes)]
            records.append(rename(at, rec.name_id(name), rec.name_id(other))
                           if isinstance(other, bytes) else
                           origin_io(at, *more, file=rec.name_id(name), bytes=other))
        path = self.recording(records)
        found = self.rows(path, "file", "file", "bytes")
        self.assertEqual(self.rows(path, "process,file", "file", "bytes"), found)
        listed = self.of("slow", path, "--limit", "100")
        if len(listed) < 100:
            self.assertEqual([(name, sum(each["bytes"] for each in listed if each["file"] == name))
                              for name, _ in found], found)
        return dict(found)

    def test_a_renamed_file(self):
        self.assertEqual(self.renamed((b"/db", 1), (b"/tmp", 2), (b"/tmp", b"/db"), (b"/tmp", 4),
                                      (b"/db", 8)), {"/db": 11, "/tmp": 4})

    def test_a_renamed_folder(self):
        self.assertEqual(
            self.renamed((b"/a/1", 1), (b"/a/b/2", 2), (b"/a.b", 4), (b"/ab/1", 8), (b"/z/1", 16),
                         (b"/a", b"/z"), (b"/a/1", 32), (b"/z/b", b"/c")),
            {"/z/1": 17, "/c/2": 2, "/a.b": 4, "/ab/1": 8, "/a/1": 32})

    def test_an_io_that_is_in_flight_at_a_rename(self):
        self.assertEqual(self.renamed((b"/d/t", b"/d/f"), (b"/d", b"/e"), (b"/d/t", 1, 25_000),
                                      (b"/d/t", 2, 25_000), (b"/d/t", 4)),
                         {"/e/f": 1, "/e/t": 2, "/d/t": 4})

    def test_two_files_that_exchange_names(self):
        self.assertEqual(self.renamed((b"/a", 1), (b"/b", 2), (b"/a", b"/b"),
                                      (b"/b", b"/a", "at once"), (b"/a", 4, 15_000)),
                         {"/a": 2, "/b": 5})

    def test_renames_that_cannot_be(self):
        self.assertEqual(self.renamed((b"/a/1", 1), (b"/a", b"/a"), (b"/a", b"/a/b"),
                                      (b"/a/1", b"/a")), {"/a/1": 1})

    def test_many_renames_agree_with_a_model(self):
        draw, steps, sizes = random.Random(3), [], {}
        for _ in range(1500):
            old, new = (b"/%d/%d" % (draw.randrange(6), draw.randrange(12)) for _ in range(2))
            if draw.random() < 0.7:
                steps.append((old, 1))
                sizes[old] = sizes.get(old, 0) + 1
                continue
            old, new = (old[:2], new[:2]) if draw.random() < 0.1 else (old, new)
            steps.append((old, new))
            for name in [name for name in sizes if (name + b"/").startswith(old + b"/")]:
                size, moved = sizes.pop(name), new + name[len(old):]
                sizes[moved] = sizes.get(moved, 0) + size
        self.assertEqual(self.renamed(*steps), {name.decode(): n for name, n in sizes.items()})

    def test_the_slowest_io_follows_more_renames_than_are_kept(self):
        paths = [b"/%d" % n + b"x" * 3000 for n in range(1500)]
        records = [file_named(1, paths[0]), origin_io(10_000, file=1)]
        for n, path in enumerate(paths[1:], 2):
            records += [file_named(n, path), rename(10_000 + n, n - 1, n)]
        found = self.objects("report", self.recording(records))
        self.assertEqual([each["file"].encode() for each in found if "file" in each],
                         [paths[-1]] * 2)

    def test_discarded_bytes_are_shown(self):
        path = self.recording([origin_io(10_000), origin_io(10_001, op="discard", bytes=4096)])
        self.assertRegex(self.tool("report", path, "--by", "comm").stdout,
                         r"I/Os: +2, 12.0 KiB(.*\n)+IOS +BYTES +READ .*\n"
                         r" +2  12.0 KiB +0 B  8.0 KiB")

    def test_functions_have_percentiles_and_slowest_calls(self):
        calls = [hit(kind, 1000 * n + n * (kind == rec.CALL), b"f", 0, 1000 * n, tid=8, comm=b"w")
                 for n in range(1, 101) for kind in (rec.ENTER, rec.CALL)]
        path = self.recording([*names(b"f"), *calls], rec.WITH_CALLS)
        self.assertEqual(self.rows(path, "function", "call_p50_ns", "call_p99_ns", "longest_ns"),
                         [(50_000, 99_000, 100_000)])
        flags = "--by", "function", "--limit", "2"
        self.assertEqual(pick(self.of("slow_call", path, *flags), "duration_ns"),
                         [(100_000,), (99_000,)])
        self.assertRegex(self.tool("report", path, *flags).stdout,
                         r"Slowest calls \(2 of 100\)\n.*\n"
                         r".* 0.100  f\(\), by thread w\[8\] of 7\n")

    def test_a_recording_of_a_command(self):
        def text(*facts):
            facts = [rec.record(rec.FACT, key=key, text=words) for key, words in facts]
            dirty = rec.record(rec.DIRTY, START_NS + 1, file=1, bytes=3 << 20)
            path = self.file(rec.write([head(*facts), [file_named(1, NASTY), dirty], end(0)]))
            return self.tool("report", path).stdout

        self.assertIn("Recorded: with no filters", text())
        self.assertNotIn("command's own", text((rec.ARGUMENT, b"dd"), (rec.FILTER, b"--all")))
        page = text((rec.ARGUMENT, b"dd"))
        self.assertNotIn("no filters", page)
        self.assertRegex(page, r"Recorded: only the command's own (.*\n)+Dirty: +3.0 MiB (.*\n)+"
                         r"Left dirty by the command\n.*\n +3.0 MiB  =1\+1,.\\x1b")

    def test_bad_pairs(self):
        for by, message in (("file,file", "twice"), ("file,size", "choose two of .* stack"),
                            ("file,", "choose two"), ("disk,file,comm", "choose two")):
            self.refused(2, message, "report", self.sample, "--by", by)
        self.refused(1, "without --files", "report", self.sample, "--by", "process,file")


class ManyNotes(Reading):
    """The trace lasts from 0 to 10 s. Each note's text begins with its time in microseconds."""

    def log(self, times_us, padding=""):
        lines = (f"{(START_NS + at * 1000) / 1e9:.6f} {at} {padding}\n" for at in times_us)
        return "--notes", self.file("".join(lines).encode(), "log")

    def kept(self, *args):
        times = [int(note["text"].split()[0]) for note in self.of("note", *args)]
        self.assertEqual(times, sorted(times))
        return times

    def assert_has(self, kept, *ranges):
        self.assertEqual([at for each in ranges for at in each if at not in kept], [])

    def test_those_inside_the_trace_and_then_the_nearest(self):
        before, after = range(-4_000_000, 0, 1000), range(10_001_000, 14_000_001, 1000)
        inside = range(5000, 10**7, 25_000)
        args = self.recording([]), *self.log([*before, *inside, *after])
        self.assertEqual(self.kept(*args), [*before[-300:], *inside, *after[:300]])
        self.assertEqual(pick(self.of("summary", *args), "notes", "notes_left_out"), [(8400, 7400)])
        self.assertRegex(self.tool("report", *args).stdout,
                         r"\nNotes \(1000 of 8400\)\n.*\n +\.\.\.  \(3700 left out\)\n"
                         r".* -300.000  -300000\n(.*\n){999} +\.\.\.  \(3700 left out\)\n"
                         r"Left out: 7400 notes, .*\n\Z")

    def test_a_thousand_are_all_kept(self):
        args = self.sample, *self.log(range(-1000, 0))
        self.assertEqual(self.kept(*args), list(range(-1000, 0)))
        self.assertNotIn("notes_left_out", self.of("summary", *args)[0])
        self.assertNotIn("left out", self.tool("report", *args).stdout.lower())

    def test_each_stall_has_its_notes(self):
        """A burst at the worst takes none from the others. 20 MB is more than a report holds."""
        ios = [io(at, 100) for at in range(10_000, 10**7, 10_000)]
        ios[199], ios[699] = io(2_000_000, 300_000), io(7_000_000, 900_000)
        ios[899] = io(9_000_000, 50, error=5)
        path = self.recording(ios)
        notes = self.log([*range(50, 10**7, 100), *[6_100_001] * 3000], "x" * 160)
        for flags in (), ("--by", "disk"):
            kept = self.kept(path, *notes, *flags)
            self.assertEqual(len(kept), 1000)
            self.assert_has(kept, *(range(at - 3950, at + 4000, 100)
                                    for at in (1_700_000, 2_000_000, 7_000_000)),
                            range(6_090_050, 6_100_000, 100), (6_100_001, 8_999_950, 9_000_050))

    def test_an_io_that_never_ends(self):
        path = self.recording([rec.record(rec.WAITING, START_NS + 8 * 10**9, dev=SDA,
                                          start_ns=START_NS + 3 * 10**9, flags=rec.NO_ISSUE)])
        self.assert_has(self.kept(path, *self.log(range(0, 10**7, 1000))),
                        range(2_800_000, 3_200_000, 1000), range(7_800_000, 8_200_000, 1000))

    def test_a_slow_call_in_a_trace_without_disks(self):
        path = self.recording([*names(b"f"), hit(rec.CALL, 6_100_000, b"f", 0, 6_000_000)],
                              rec.WITH_CALLS | rec.NO_DISKS)
        self.assert_has(self.kept(path, *self.log(range(0, 10**7, 1000))),
                        range(5_700_000, 6_400_000, 1000))

    def test_long_notes_are_fewer(self):
        args = self.recording([io(8_000_000)]), *self.log(range(0, 10**7, 20_000), "x" * 32000)
        kept = self.kept(*args)
        self.assertEqual(len(kept), (4 << 20) // 32056)
        self.assert_has(kept, range(7_000_000, 9_000_000, 20_000))

    def test_json_counts_what_its_lists_lack(self):
        stuck = rec.record(rec.OLDER, START_NS + 6 * 10**9, dev=SDA, count=1)
        path = self.recording([*(io(10_000 + at, error=5) for at in range(13)), *[stuck] * 12])
        self.assertEqual(pick(self.of("summary", path), "failed_left_out", "stuck_left_out"),
                         [(3, 2)])


tap.main()
