#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""export --format folded, judged by flamegraph.pl."""
import re
import shutil
from xml.etree import ElementTree

import recording as rec
import scenes
import tap
from common import SDA, START_NS, Case, end, head, io, run

FLAMEGRAPH = shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


class Folded(Case):
    def lines(self, data, *flags):
        return self.tool("export", self.file(data), "--format", "folded",
                         *flags).stdout.splitlines()

    def frames(self, lines):
        """The weight of each name, as it is drawn."""
        done = run("perl", FLAMEGRAPH, input="".join(f"{line}\n" for line in lines))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        titles = ElementTree.fromstring(done.stdout).iter("{http://www.w3.org/2000/svg}title")
        found = (re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", each.text) for each in titles)
        return {each[1]: int(each[2].replace(",", "")) for each in found}

    def test_an_io_weighs_on_the_calls_that_submitted_it(self):
        lines = self.lines(scenes.commit())
        self.assertEqual(lines, ["cleaner;vacuum;sda read 2000000", "gzip;nvme0n1 write 500000",
                                 "postgres;commit;flush_log;/db/wal/0001;sda write 1210000",
                                 "postgres;commit;prefetch;/db/base/1;sda read 6000000"])
        frames = self.frames(lines)
        self.assertEqual((frames["all"], frames["commit"]), (9_710_000, 7_210_000))

    def test_every_output_blames_the_same_call(self):
        """A coroutine that began later is suspended when the first submits, and then when none."""
        scene = scenes.Scene()
        scene.call(b"running", 100, 500)
        scene.call(b"suspended", 200, 900)
        scene.io(300, 400, function=b"running")
        scene.io(600, 650)
        self.assertEqual(self.lines(scene.bytes()),
                         ["postgres;running;sda write 100000", "postgres;sda write 50000"])
        rows = self.objects("report", "test.iot", "--by", "function")
        self.assertEqual({each.get("function"): each.get("latency_sum_ns") for each in rows
                          if each["type"] == "row"},
                         {"running": 100_000, "suspended": None, None: 50_000})

    def test_other_weights(self):
        for weight, total, commit in (("bytes", 32768, 16384), ("count", 4, 2),
                                      ("time", 7_000_000, 4_000_000)):
            frames = self.frames(self.lines(scenes.commit(), "--by", weight))
            self.assertEqual((frames["all"], frames["commit"]), (total, commit))

    def test_stacks_run_from_the_outside_in(self):
        scene = scenes.Scene(rec.STACKS | rec.LUA_STACKS)
        for at in 100, 200:
            scene.io(at, at + 50, stack=b"pwrite\nlua_pcall\nmain", lua_stack=b"a.lua:9\nb.lua:2")
        scene.io(300, 320, b"/log", detail_flags=rec.WRITEBACK)
        self.assertEqual(self.lines(scene.bytes()), [
            "postgres;[writeback];/log;sda write 20000",
            "postgres;main;lua_pcall;pwrite;b.lua:2;a.lua:9;sda write 100000"])

    def test_without_disks_calls_are_weighed(self):
        scene = scenes.Scene(rec.NO_DISKS | rec.WITH_CALLS)
        scene.call(b"main", 100, 200)
        scene.call(b"step 12", 110, 140, 1)
        self.assertEqual(self.frames(self.lines(scene.bytes())),
                         {"all": 100_000, "postgres": 100_000, "main": 100_000,
                          r"step\x2012": 30_000})
        self.refused(1, "traced no disk", "export", "test.iot", "--format=folded", "--by=bytes")
        self.refused(1, "traced no function", "export", self.sample, "--format=folded", "--by=time")

    def test_a_stacked_device_is_not_counted_twice(self):
        upper = rec.dev(253, 0)
        device = rec.record(rec.DEVICE, dev=upper, flags=1, nr_lower=1,
                            extra=rec.lower_device(SDA, b"sda"))
        data = rec.write([head(rec.record(rec.DISK, dev=upper, name=b"dm-0"), device),
                          [io(2000), io(2001, dev=upper)], end(2)])
        self.assertEqual(self.lines(data), ["postgres;sda write 1210000"])

    def test_sums_survive_more_stacks_than_memory_holds(self):
        frames = b"\n".join([b"f" * 1000] * 15)
        chunks = [[rec.record(rec.NAME, START_NS, id=n + 1, text=b"%d\n%s" % (n % 1200, frames)),
                   io(2000 + n, flags=rec.DETAIL, stack=n + 1)] for n in range(1300)]
        lines = self.lines(rec.write([head(), *chunks, end(1300)]), "--by", "count")
        self.assertGreater(len(lines), 1200)
        self.assertEqual(sum(int(line.split()[-1]) for line in lines), 1300)

    def test_waiting_time_runs_from_the_caller_to_the_culprit(self):
        commit = "journal;jbd2_log_wait_commit;jbd2/sda-8[60] wait_on_buffer;by dd[238]"
        self.assertEqual(self.lines(scenes.waits(), "--by", "wait"), [
            "postgres;commit;flush_log;fdatasync;device;folio_wait_bit 90000000",
            f"postgres;commit;flush_log;fdatasync;{commit} 600000000",
            f"postgres;fsync;{commit} 650000000",
            "redis;main;lookup;a.lua:9;[page fault];cpu 10000000",
            "redis;main;lookup;a.lua:9;[page fault];throttle;by cgroup /cache 50000000"])
        self.assertEqual(self.lines(scenes.waits()),
                         ["postgres;commit;flush_log;/db/wal;sda write 1210000"])
        self.refused(1, "no waits.*--waits", "export", self.sample, "--format=folded", "--by=wait")

    def test_flamegraph_draws_all_the_waiting_time(self):
        frames = self.frames(self.lines(scenes.waits(), "--by", "wait"))
        self.assertEqual((frames["all"], frames["redis"]), (1_400_000_000, 60_000_000))
        (line,) = self.lines(scenes.hostile_wait(), "--by", "wait")
        self.assertTrue(line.isprintable())
        self.assertEqual(self.frames([line])["queue"], 5 * 10**9)

    def test_hostile_text_stays_in_its_frame(self):
        (line,) = self.lines(scenes.hostile())
        self.assertTrue(line.isprintable())
        self.assertEqual(line.count(";"), 5)
        self.assertEqual(self.frames([line])["sda write"], 500_000)


tap.main()
