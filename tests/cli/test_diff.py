#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""diff, on recordings whose difference is known, because the test has made it."""
import collections
import functools
import itertools
import json
import os
import statistics
import subprocess

import recording as rec
import tap
from common import NVME, SDA, Case
from pages import PageCase, browser
from workloads import SHAPES, USUAL, Run

NO_WAITS = USUAL & ~rec.WITH_WAITS
STACKS = USUAL | rec.STACKS
HOSTILE = "/db/\x1b[2J</script><img src=x>\"\n"


@functools.cache
def usual(seed=1, **values):
    return Run(seed).steady(**values).bytes()


class Found:
    """The JSON of a comparison."""

    def __init__(self, objects):
        self.objects, self.top = objects, objects[0]
        self.verdict, self.changes = self.top["verdict"], self.top["changes"]
        self.caveats = "\n".join(self.top["caveats"])
        self.total, = self.of("total")
        self.compared = [table["by"] for table in self.of("table") if table["compared"]]
        self.results = [check["result"] for check in self.of("check")]

    def of(self, kind):
        return [each for each in self.objects if each["type"] == kind]

    def rows(self, by):
        return [row for row in self.of("row") if row["by"] == by]

    def said(self, by):
        """Each row's name and what is said of it, in order."""
        return [(row[by], row["changes"] or row["verdict"]) for row in self.rows(by)]


class DiffCase(Case):
    def pair(self, *runs):
        for run, name in zip(runs, ("a.iot", "b.iot")):
            self.file(run if isinstance(run, bytes) else run.bytes(), name)
        return "a.iot", "b.iot"

    def diff(self, before, after, *flags, **options):
        return Found(self.objects("diff", *self.pair(before, after), *flags, **options))


class Verdicts(DiffCase):
    def test_another_length_and_other_numbers_are_no_change(self):
        before, after = Run(1).steady(), Run(2, 30, disks=((NVME, "sda"),)).steady()
        found = self.diff(before, after)
        self.assertEqual((found.verdict, found.caveats), ("same", ""))
        self.assertEqual([found.said(by) for by in found.compared],
                         [[(name, "same")] for name in ("device", "postgres", "/db/table", "sda")])
        for side, run in ("before", before), ("after", after):
            for key, wanted in (("ios", len(run.latencies) / run.seconds),
                                ("wait_ns", sum(run.latencies) / run.seconds),
                                ("mean_ns", statistics.mean(run.latencies)),
                                ("p50_ns", statistics.median(run.latencies)),
                                ("max_ns", max(run.latencies))):
                self.assertAlmostEqual(found.total[key][side], wanted, delta=wanted / 200)

    def test_more_slower_and_larger_are_told_apart(self):
        for values, up, down in ((dict(rate=200), ["more"], ["less"]),
                                 (dict(mean=0.004), ["slower"], ["faster"]),
                                 (dict(mean=0.004, size=65536), ["larger"], ["smaller"]),
                                 (dict(mean=0.008, size=12288), ["slower", "larger"],
                                  ["faster", "smaller"]),
                                 (dict(rate=50, mean=0.004), ["slower", "less"],
                                  ["faster", "more"])):
            with self.subTest(values):
                self.assertEqual(self.diff(usual(), usual(2, **values)).total["changes"], up)
                self.assertEqual(self.diff(usual(2, **values), usual()).total["changes"], down)

    def test_a_job_that_takes_twice_as_long_is_slower(self):
        before, after = Run(1).job(), Run(2).job(mean=0.004)
        found = self.diff(before, after, "--fail-if", "wait>50%", status=4)
        self.assertEqual((found.top["per"], found.total["wait_ns"]["trend"]), ("second", "same"))
        self.assertEqual(found.said("process"), [("postgres", ["slower", "less"])])
        self.assertAlmostEqual(found.total["gained_ns"], 5e8, delta=2e7)

        found = self.diff(before.bytes(command=["job"]), after.bytes(command=["job"]))
        self.assertEqual((found.top["per"], found.total["changes"]), ("run", ["slower"]))
        self.assertAlmostEqual(found.total["gained_ns"], 2e9, delta=1e8)

    def test_a_job_that_does_twice_the_work_is_more(self):
        before, after = Run(1).job().bytes(command=["job"]), Run(2).job(2000)
        self.assertEqual(self.diff(before, after.bytes(command=["job"])).changes, ["more"])
        again = Run(3).job().bytes(command=["job"])
        self.assertEqual(self.diff(before, again).verdict, "same")
        found = self.diff(before, after.bytes(command=["./new/job"]))
        self.assertEqual(found.verdict, "same")
        self.assertIn("add --per run", found.caveats)
        self.assertEqual(self.diff(before, after, "--per", "run", "--all").verdict, "unknown")
        self.assertEqual(self.diff(before, after.bytes(command=["x"]), "--per", "run").changes,
                         ["more"])

    def test_one_stall_is_no_noise(self):
        after = Run(2).steady().io(4, 3, cause="frozen")
        found = self.diff(usual(), after, "--fail-if", "wait>20%", status=4)
        self.assertEqual(found.total["changes"], ["stall"])
        self.assertEqual(found.said("cause"), [("frozen", ["new", "stall"]), ("device", "same")])
        self.assertIn("to 3.0 s", found.top["headline"])
        self.assertEqual(self.diff(after, usual()).total["changes"], ["stall_gone"])
        self.assertEqual(self.diff(Run(1).steady().io(1, 2, cause="frozen"), after).verdict, "same")

    def test_a_change_in_a_part_of_the_time_is_seen(self):
        after = Run(2).steady(stop=6).steady(mean=0.02, start=6)
        self.assertEqual(self.diff(usual(), after).total["changes"], ["slower"])
        warming_up = Run(1).steady(mean=0.0024, spread=0.01, stop=2).steady(spread=0.01, start=2)
        self.assertEqual(self.diff(warming_up, usual(2, mean=0.0028, spread=0.01)).changes,
                         ["slower"])
        one_burst = (Run(seed).steady(5000, mean, start=2, stop=2.1)
                     for seed, mean in ((1, 0.001), (2, 0.005)))
        self.assertEqual(self.diff(*one_burst).total["changes"], ["slower"])

    def test_more_of_what_was_always_slow_is_not_slower(self):
        def run(seed, syncs, mean=0.02):
            return Run(seed).steady().steady(syncs, mean, file="/db/wal")

        found = self.diff(run(1, 20), run(2, 120), "--fail-if", "slower")
        self.assertEqual(found.changes, ["more", "slower_mix"])
        self.assertEqual(found.said("process"), [("postgres", ["more", "slower_mix"])])
        self.assertEqual(self.diff(run(2, 120), run(1, 20)).changes, ["less", "faster_mix"])
        self.assertEqual(self.diff(run(1, 20), run(2, 120, 0.03)).changes, ["slower", "more"])

    def test_a_slower_tail_alone(self):
        before = Run(1, flags=NO_WAITS).steady(300, spread=0.05)
        after = Run(2, flags=NO_WAITS).steady(288, spread=0.05).steady(12, 0.005, spread=0.05)
        self.assertEqual(self.diff(before, after).changes, ["slower_tail"])

    def test_too_little_data_is_not_no_change(self):
        for before, after in ((Run(1).steady(1), Run(2).steady(1, 0.006)), (Run(1), Run(2))):
            found = self.diff(before, after, "--fail-if", "mean>10%", "--fail-if", "slower",
                              status=5)
            self.assertEqual((found.verdict, found.results), ("too_few", ["undecided"] * 2))


class Rows(DiffCase):
    def test_rows_are_ranked_by_the_time_gained_or_lost(self):
        before = Run(1).steady(mean=0.01).steady(comm="a").steady(comm="b", mean=0.008)
        after = Run(2).steady(mean=0.01).steady(comm="a", mean=0.004).steady(comm="b")
        before.steady(20, comm="cron"), after.steady(200, 0.005, comm="tar", start=7)
        found = self.diff(before, after.io(1, 0.001, comm="ls"))
        self.assertEqual(found.said("process"),
                         [("b", ["faster"]), ("tar", ["new"]), ("a", ["slower"]),
                          ("cron", ["gone"]), ("postgres", "same"), ("ls", "too_few")])
        for row, wanted in zip(found.rows("process"), (-6e8, 3e8, 2e8, -4e7)):
            self.assertAlmostEqual(row["gained_ns"], wanted, delta=abs(wanted) / 5)
        self.assertIn("and 4 more: changed in 2, no change in 1, too little data in 1\n",
                      self.tool("diff", "a.iot", "b.iot", "--limit", "2").stdout)

    def test_a_row_that_the_totals_hide_is_in_the_headline(self):
        before, after = (Run(seed).steady(mean=0.05).steady(20, mean, comm="redis", file="/aof")
                         for seed, mean in ((1, 0.001), (2, 0.003)))
        found = self.diff(before, after, "--fail-if", "slower", "--fail-if", "wait>20%", status=4)
        self.assertEqual((found.total["verdict"], found.results), ("same", ["failed", "passed"]))
        self.assertIn("but see the process redis: slower I/O", found.top["headline"])

    def test_a_cause_counts_by_what_it_adds_to_the_waits(self):
        self.assertEqual(self.diff(usual(cpu=2e-5), usual(2, cpu=6e-5)).verdict, "same")
        found = self.diff(usual(cpu=2e-5), usual(2, cpu=0.002))
        self.assertEqual(found.changes, ["longer_waits"])
        self.assertEqual(found.said("cause"), [("cpu", ["longer_waits"]), ("device", "same")])

    def test_names_that_come_and_go_are_pooled(self):
        def run(seed, temporary):
            made = Run(seed).steady(30, file="/db/16384")
            for n, name in enumerate(temporary):
                span = dict(start=2.5 * n, stop=2.5 * (n + 1))
                made.steady(30, file=f"/db/wal/0000{seed}0A{n}", comm=f"worker-{seed}{n}", **span)
                made.steady(30, file=f"/tmp/sort.{name}", **span)
            return made

        found = self.diff(run(1, "ghij"), run(2, "klmn"))
        self.assertEqual(found.verdict, "same")
        self.assertCountEqual(dict(found.said("file")), ["/db/16384", "/db/wal/*", "/tmp/*"])
        self.assertCountEqual(dict(found.said("process")), ["postgres", "worker-*"])

    def test_a_renamed_file_keeps_its_past(self):
        after = Run(2).steady(file="/db/new", stop=8)
        old, new = after.id(rec.FILE, "/db/new"), after.id(rec.FILE, "/db/table")
        at_ns = max(after.timed)[0] + 1
        after.timed.append((at_ns, rec.record(rec.RENAME, at_ns, from_file=old, to_file=new)))
        found = self.diff(usual(), after.steady(start=8.1).bytes(cut=True))
        self.assertEqual(found.said("file"), [("/db/table", "same")])
        self.assertEqual(found.rows("file")[0]["ios"]["after"], found.total["ios"]["after"])

    def test_code_is_matched_without_its_lines(self):
        def run(seed, mean, *more):
            made = Run(seed, flags=STACKS | rec.WITH_CALLS)
            made.steady(stack=f"pread (libc.so.6)\nscan (scan.c:{seed})", function="scan")
            made.steady(mean=mean, stack=f"fsync\ncommit (wal.c:{seed})", function="commit")
            return made.steady(function=more[0]) if more else made

        found = self.diff(run(1, 0.002), run(2, 0.006, "vacuum"))
        self.assertEqual(found.said("stack"), [(["fsync", "commit"], ["slower"]),
                                               (["[unknown]"], ["new"]),
                                               (["pread", "scan"], "same")])
        self.assertEqual(dict(found.said("function")),
                         {"commit": ["slower"], "scan": "same", "vacuum": "unknown"})

    def test_rows_that_found_no_room_are_unknown_and_not_new(self):
        before = Run(1, flags=NO_WAITS).steady(file="/light", mean=1e-6, stop=0.5)
        for n in range(10000):
            before.io(1 + n / 1250, 0.001, file=f"/data/{n}")
        found = self.diff(before, Run(2, flags=NO_WAITS).steady(file="/light"), "--limit", "99999")
        self.assertRegex(found.caveats, r"\d+ light rows by file of a.iot found no room")
        self.assertEqual(dict(found.said("file"))["/light"], "unknown")


class Unknowns(DiffCase):
    def test_without_waits_the_time_of_io_stands_in(self):
        after = Run(2, flags=NO_WAITS | rec.STACKS).steady(mean=0.004)
        found = self.diff(usual(), after, "--fail-if", "wait>10%", status=5)
        self.assertEqual((found.top["basis"], found.changes), ("io", ["slower"]))
        self.assertEqual(found.compared, ["process", "file", "disk"])
        self.assertEqual(found.total["wait_ns"].keys() & {"before", "after"}, {"before"})
        self.assertEqual(found.total["wait_ns"]["trend"], "unknown")
        self.assertRegex(found.caveats, "b.iot was recorded without --waits.* stands in.*\n"
                                        "a.iot was recorded without --stack")
        self.assertEqual(self.diff(usual(), Run(2, flags=NO_WAITS).steady()).verdict, "same")

    def test_neither_waits_nor_disks(self):
        found = self.diff(*[Run(1, flags=rec.NO_DISKS | rec.WITH_CALLS)] * 2)
        self.assertEqual(found.verdict, "unknown")
        self.assertIn("a.iot traced no disks", found.caveats)

    def test_other_filters_leave_nothing_to_judge(self):
        after = Run(2).steady(rate=20).bytes("--comm postgres", "--pid 7")
        before = Run(1).steady().bytes("--pid 9")
        found = self.diff(before, after, "--fail-if", "ios>10%", status=5)
        self.assertEqual((found.verdict, found.said("disk")), ("unknown", [("sda", "unknown")]))
        self.assertRegex(found.caveats, r"\Aonly b.iot was recorded with --comm postgres.*\Z")
        self.assertEqual(self.diff(before, after, "--comm", "postgres").changes, ["less"])

    def test_filters_apply_to_both(self):
        after = Run(2).steady().steady(comm="tar")
        found = self.diff(usual(), after, "--comm", "postgres", "--from", "+2s")
        self.assertEqual((found.verdict, found.top["filters"]),
                         ("same", ["--comm postgres", "--from +2s"]))
        self.assertEqual({round(each["covers_ns"] / 1e6) for each in found.of("recording")}, {8000})

    def test_lost_events_are_not_less_io(self):
        after = Run(2).steady(rate=50)
        found = self.diff(usual(), after.bytes(lost=1000), "--fail-if", "ios>10%", status=5)
        self.assertEqual((found.verdict, found.total["ios"]["trend"]), ("unknown", "unknown"))
        self.assertIn("b.iot lost 1000 events", found.caveats)
        self.assertEqual(self.diff(usual(), after.bytes(lost=3), "--strict", status=3).changes,
                         ["less"])
        slower = Run(2).steady(rate=50, mean=0.004).bytes(lost=1000)
        self.assertEqual(self.diff(usual(), slower).total["changes"], ["slower"])

    def test_a_cut_recording_passes_no_check(self):
        found = self.diff(usual(), Run(2, 5).steady().bytes(cut=True), "--fail-if", "slower",
                          status=5)
        self.assertEqual(found.verdict, "same")
        self.assertRegex(found.caveats, "b.iot was cut short, so what followed its first 5.0 s")

    def test_a_disk_that_was_not_traced_is_not_gone(self):
        disks = (SDA, "sda"), (NVME, "nvme0n1")
        before = Run(1, disks=disks).steady().steady(disk=1)
        found = self.diff(before, usual(2), "--fail-if", "ios>10%", status=5)
        self.assertEqual(dict(found.said("disk")), {"sda": "same", "nvme0n1": "unknown"})
        self.assertIn("b.iot did not trace nvme0n1", found.caveats)
        self.assertEqual(self.diff(before, usual(2), "--disk", "sda").verdict, "same")
        self.assertEqual(self.diff(before, Run(2, disks=disks).steady()).said("disk"),
                         [("nvme0n1", ["gone"]), ("sda", "same")])

    def test_redacted_paths_are_not_matched(self):
        self.tool("replay", self.file(usual(2)), "--redact", "-w", "hidden.iot")
        found = self.diff(usual(), (self.folder / "hidden.iot").read_bytes())
        self.assertEqual((found.verdict, found.compared), ("same", ["cause", "process", "disk"]))


class Noise(DiffCase):
    def verdicts(self, pairs):
        return [json.loads(self.tool("diff", *pair, "--format", "json", "--limit", "1")
                           .stdout.partition("\n")[0]) for pair in pairs]

    def runs(self, shape, seeds, **values):
        """Every third is twice as long."""
        return [self.file(getattr(Run(seed, 10 if seed % 3 else 20, NO_WAITS), shape)(**values)
                          .bytes(), f"{shape}{seed}.iot") for seed in seeds]

    def test_false_alarms_are_rare(self):
        found = collections.Counter(
            each["verdict"] for shape in SHAPES
            for each in self.verdicts(itertools.combinations(self.runs(shape, range(7)), 2)))
        self.assertEqual(found.total(), 105)
        self.assertLessEqual(found["changed"], 2, found)
        self.assertGreaterEqual(found["same"], 90, found)

    def test_real_changes_are_found(self):
        for shape, factor in zip(SHAPES, (1.5, 6, 4, 2, 1.5)):
            before = self.runs(shape, range(3))
            for change, values in (("slower", dict(mean=0.002 * factor)),
                                   ("more", dict(rate=100 * factor))):
                found = self.verdicts(itertools.product(before, self.runs(shape, [10], **values)))
                self.assertEqual([change in each["changes"] for each in found], [True] * 3,
                                 (shape, change))


class Checks(DiffCase):
    def test_each_measure_and_each_form_of_limit(self):
        wanted = {"wait>50%": "failed", "wait>150%": "passed", "ios>20%": "passed",
                  "bytes > 20.5%": "passed", "mean>1ms": "failed", "mean>3ms": "passed",
                  "p50>50%": "failed", "p99>1ms": "failed", "max>1ms": "failed",
                  "max>1s": "passed", "slower": "failed", "changed": "failed"}
        flags = [word for test in wanted for word in ("--fail-if", test)]
        found = self.diff(usual(rate=150), usual(2, rate=150, mean=0.004), *flags, status=4)
        self.assertEqual(dict(zip(wanted, found.results)), wanted)

    def test_noise_passes_but_not_in_silence(self):
        before, after = sorted((usual(), usual(2)), key=len)
        done = self.tool("diff", *self.pair(before, after), "--fail-if", "ios>0%", "-o", "out")
        self.assertRegex(done.stderr, r"\A.*'ios>0%' passed, within the noise: I/Os went .*\n\Z")

    def test_fewer_and_longer_waits_are_no_more_waiting(self):
        found = self.diff(usual(), usual(2, rate=10, mean=0.004), "--fail-if", "wait>10%")
        self.assertEqual(found.results, ["passed"])
        self.assertLess(found.total["gained_ns"], 0)

    def test_bad_tests_are_refused_before_any_reading(self):
        for test, pattern in (("wait", "in quotes for the shell"), ("p99<5ms", "needs >"),
                              ("wait>5ms", "how much it may grow"), ("p99>5", "such as 5ms"),
                              ("ios>-5%", "how much"), ("ios>nan%", "how much"),
                              ("ios>%", "how much"),
                              ("lat", "give slower"), ("slower>5%", "give slower"),
                              ("p95>5%", "p50, p99 or max")):
            self.refused(2, pattern, "diff", "none", "none", "--fail-if", test)
        self.refused(2, "more than 32", "diff", "none", "none",
                     *(f"--fail-if=ios>{n}%" for n in range(33)))


class Files(DiffCase):
    def test_refusals(self):
        self.pair(usual(), usual(2))
        self.refused(2, "needs two recordings", "diff", "a.iot")
        self.refused(2, "one argument too many", "diff", "a.iot", "b.iot", "c.iot")
        self.refused(2, "share standard input", "diff", "-", "-")
        self.refused(2, "auto, second or run", "diff", "a.iot", "b.iot", "--per", "day")
        self.refused(1, "none", "diff", "a.iot", "none", "--html", "page", "-o", "out")
        self.refused(1, "", "diff", "a.iot", self.file(b"text" * 20), "--html", "page")
        self.refused(2, "both name", "diff", "a.iot", "b.iot", "--html", "x", "-o", "x")
        for flag, name in itertools.product(("-o", "--html"), ("a.iot", "b.iot")):
            self.refused(1, "is a recording", "diff", "a.iot", "b.iot", flag, name)
        with open(self.folder / "b.iot", "ab") as appended:
            done = self.tool("diff", "a.iot", "b.iot", stdout=appended, status=1)
        self.assertIn("is being read", done.stderr)

    def test_a_pipe_gives_what_its_file_does(self):
        wanted = self.diff(usual(), usual(2, mean=0.004)).of("row")
        with subprocess.Popen(["cat", self.folder / "b.iot"], stdout=subprocess.PIPE) as cat:
            self.assertEqual(Found(self.objects("diff", "a.iot", "-", stdin=cat.stdout)).of("row"),
                             wanted)

    def test_the_page_is_as_private_as_either_recording(self):
        self.addCleanup(os.umask, os.umask(0o022))
        for private, mode in ("a.iot", 0o600), ("b.iot", 0o600), ("sample.iot", 0o644):
            for name in *self.pair(usual(), usual(2)), "sample.iot":
                (self.folder / name).chmod(0o600 if name == private else 0o644)
            self.tool("diff", "a.iot", "b.iot", "--html", "page")
            self.assertEqual((self.folder / "page").stat().st_mode & 0o777, mode)

    def test_names_stay_text(self):
        after = Run(2).steady(file=HOSTILE).bytes(f"--path {HOSTILE}")
        found = self.diff(usual(file=HOSTILE), after)
        self.assertEqual(found.rows("file")[0]["file"], HOSTILE)
        text = self.tool("diff", "a.iot", "b.iot").stdout
        self.assertNotIn("\x1b", text)
        self.assertEqual(text.count('/db/\\x1b[2J</script><img src=x>"\\x0a'), 2)

    def test_times_at_the_end_of_the_clock(self):
        after = Run(2, 1.8e10).steady(stop=1).io(1.7e10, 1e8)
        self.assertIn("stall", self.diff(usual(), after, "--html", "page").changes)


class Page(DiffCase, PageCase):
    def open(self, before, after, *flags, **options):
        self.tool("diff", *self.pair(before, after), "--html", "page.html", *flags, **options)
        browser().open((self.folder / "page.html").as_uri())
        self.assert_quiet()

    def test_the_page(self):
        def run(seed, seconds, scan, commit):
            made = Run(seed, seconds, STACKS).steady(stack=f"pread\nscan (a.c:{seed})", mean=scan)
            made.steady(stack=f"fsync\ncommit (a.c:{seed})", mean=commit, file=HOSTILE)
            return made.steady(stack=f"write\n{HOSTILE[:-1]}", comm="<b>")

        def tint(name):
            colour, = self.each("#flame div", f"each.textContent === {name!r} ? "
                                "each.style.backgroundColor : null")
            red, _, blue = map(int, colour[4:-1].split(","))
            return round((red - blue) / 100)

        before, after = run(1, 5, 0.008, 0.002), run(2, 10, 0.002, 0.032)
        self.open(before, after, "--fail-if", "slower", status=4)
        self.assertRegex(self.each("#headline h2")[0], "^Slower I/O: mean latency went from")
        self.assertRegex(self.each("#headline .bad")[0], "^'slower' failed")
        self.assertEqual([row[:2] for row in self.rows("#stack")][:2],
                         [["fsync < commit", "slower I/O"], ["pread < scan", "faster I/O"]])
        self.assertEqual(self.each("img, b"), [])
        self.assertIn("</script><img src=x>", self.rows("#file")[0][0])

        self.assertEqual(len(self.each("#chart path.before, #chart path.after")), 2)
        tips = self.each("#chart .column", "(each.onpointermove({}), byId('tip').innerText)")
        for at, made in enumerate((before, after)):
            self.assertEqual(sum(int(tip.split("\n")[at + 1].split()[1]) for tip in tips),
                             len(made.latencies))
        self.assertEqual([tint(name) for name in ("commit", "scan", "<b>")], [1, -1, 0])
        self.assertRegex(self.tip(*self.middles("#flame div", "commit")[0])[1],
                         r"gained (2\.[7-9]\d*|3|3\.[0-3]\d*) s/s of waiting")
        both = self.middles("#flame div", "scan")
        self.click("#widths button", "before")
        self.assertLess(self.middles("#flame div", "scan")[0][0], both[0][0] - 100)
        self.click("#kinds button", "waits")
        self.assertIn(f"{len(after.latencies):,} waits", self.each("#chart text.after")[0])
        self.assert_quiet()

        self.open(Run(1), Run(2, flags=STACKS))
        self.assertRegex(self.each("#headline h2")[0], "^Too little data")
        self.assertIn("no flame graph", self.each("#warnings li")[-1])


tap.main()
