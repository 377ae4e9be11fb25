#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""report --html, as a person uses it in Chromium."""
import json
import random
import re

import calls
import recording as rec
import scenes
import stall_scenes
import tap
from common import SAMPLE, START_NS, end, head, io, origin_io, whole
from pages import PageCase, browser
from stall_scenes import S


def stall():
    """Ten seconds of quick reads, and slow writes in the sixth and in the ninth."""
    scene = scenes.Scene(rec.FILES | rec.STACKS)
    for at in range(10_000, 10**7, 10_000):
        scene.io(at - 110, at, b"/db/table", op="read", stack=b"pread\nselect\nmain")
    for n in range(12):
        scene.io(5_400_000 - 1000 * n, 5_500_001, b"/db/wal", sector=n, stack=b"fsync\nmain")
    scene.io(8_000_000, 8_500_000, b"/backup", sector=99, comm=b"tar", pid=7, tid=7, error=5)
    scene.note(5_000_000, b"\x1b[1mcheckpoint\x1b[0m")
    return scene.bytes()


class Page(PageCase):
    def data(self, recording, *flags):
        self.tool("report", self.file(recording), "--html", "page.html", *flags)
        text = (self.folder / "page.html").read_text()
        return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])

    def open(self, recording, *flags):
        self.data(recording, *flags)
        browser().open((self.folder / "page.html").as_uri())
        self.assert_quiet()

    def test_pointing_explains_a_cell_a_rate_and_a_note(self):
        self.open(stall())
        cells = sorted(self.middles(".cell"), key=lambda at: (at[1], -at[0]))
        slower, slow = cells[0], next(at for at in cells if at[1] > cells[0][1])
        self.assertEqual(self.tip(*slow)[0], "12 I/Os took 100 ms to 125 ms")
        self.assertEqual(self.tip(*slower)[::2],
                         ["1 I/O took 500 ms to 630 ms", "1 failed in this time"])
        x, y = self.middles(".bar.ios")[40]
        self.assertRegex(self.tip(x, y)[1], r"read: (9\d|10\d)[\d.]* IOPS, [78]\d\d KiB/s")
        (note,), (five,) = self.middles("circle.note"), self.middles("#chart text", "5 s")
        self.assertAlmostEqual(note[0], five[0], delta=1)
        self.assertEqual(self.tip(*note), ["Note at 23:13:25.000 (5.000 s): checkpoint"])
        self.assert_quiet()

    def test_a_range_lists_its_slowest(self):
        self.open(stall())
        self.assertEqual(self.rows("#slowest")[0], [
            "23:13:28.500", "8.500000 s",
            "500 ms", "12 µs", "8 KiB", "99", "sda write, EIO", "tar[7]", "/backup", ""])
        (start, y), (stop, _) = (self.middles("#chart text", text)[0] for text in ("7 s", "4 s"))
        for action, x in ("Pressed", start), ("Moved", stop), ("Released", stop):
            browser().mouse(action, x, y - 200)
        rows = self.rows("#slowest")
        self.assertEqual([row[5] for row in rows], [str(n) for n in range(11, 1, -1)])
        self.assertEqual(rows[0][-2:], ["/db/wal", "fsync < main"])
        self.click("#zoom")
        self.assertEqual(self.rows("#slowest"), rows)
        self.assertFalse(self.middles("#chart text", "2 s"))
        self.click("#kinds button", "read")
        self.assertEqual({row[2] for row in self.rows("#slowest")}, {"110 µs"})
        self.click("#reset")
        self.assertEqual(self.each("#range"), ["Whole trace: 999 I/Os, 7.8 MiB"])
        self.assert_quiet()

    def test_the_page_leads_with_the_verdict(self):
        self.open(scenes.waits())
        text = self.tool("report", "test.iot").stdout.splitlines()
        self.assertEqual(self.each("section:not([hidden]) h2")[0], text[0])
        self.assertEqual([" ".join(row).split() for row in self.rows("#causes")],
                         [line.split() for line in text[3:7]])
        self.assertEqual([row[1:3] for row in self.rows("#longest")],
                         [["90.0 ms", "device"], ["600 ms", "journal"]])
        self.assertEqual(self.each(".setting"), ["/sys/block/sda/queue/scheduler = none"])
        self.assertEqual([row[:2] for row in self.rows("#by-cause")][0], ["journal", "1250.000"])
        self.open(scenes.commit())
        self.assertEqual(self.each("#verdict:not([hidden]), #wait-stacks:not([hidden])"), [])

    def test_a_flame_graph_of_waiting_time(self):
        self.open(scenes.waits())
        self.assertEqual(self.tip(*self.middles("#wait-flame div", "postgres")[0]), [
            "postgres", "1.34 s of waiting, 95.7% of all", "2 waits, 670 ms on average"])
        self.click("#wait-flame div", "redis")
        self.assertIn("by cgroup /cache", self.each("#wait-flame div"))
        self.assertIn("sda write", self.each("#flame div"))

    def test_hostile_text_in_a_wait_stays_text(self):
        self.open(scenes.hostile_wait())
        self.assertEqual(self.each("img, b"), [])
        self.assertIn("</script><img", self.each("#verdict h3")[0])

    def test_the_flame_graph_is_weighed_by_latency(self):
        def widths():
            return dict(self.each("#flame div", "[each.textContent, parseFloat(each.style.width)]"))

        self.open(scenes.commit())
        self.assertAlmostEqual(widths()["commit"], 100 * 7210 / 9710, places=2)
        self.assertEqual(self.tip(*self.middles("#flame div", "prefetch")[0])[1],
                         "6 ms of latency, 61.8% of all")
        self.click("#flame div", "flush_log")
        self.assertEqual(widths(), dict.fromkeys(
            ["all", "postgres", "commit", "flush_log", "/db/wal/0001", "sda write"], 100))

    def test_tables_sort_and_the_page_says_what_it_lacks(self):
        self.open(rec.write(SAMPLE[:-1]), "--min-size", "1K")
        self.assertEqual([row[0] for row in self.rows("#by-process")],
                         ["gzip[4300]", "fstrim[900]", "postgres[4211]"])
        self.click("#by-process th button", "IOS")
        self.assertEqual(self.rows("#by-process")[0][:2], ["postgres[4211]", "2"])
        self.assertRegex(" ".join(self.each("#warnings li")),
                         "Recorded with --all.* Filtered with --min-size 1K.* has no end")
        self.assertIn("EIO, by gzip[4300]", self.rows("#failed")[0][-1])

    def test_a_percentile_has_one_value(self):
        for count in 3, 301:
            recording = whole(*(io(10_000 + n, 5063 + 3 * (n - count // 2)) for n in range(count)))
            summary = self.objects("report", self.file(recording))[-1]
            self.assertAlmostEqual(summary["p50_ns"], 5_063_000, delta=20_000 * (count > 128))
            self.open(recording)
            figures = dict(zip(self.each("#figures dt"), self.each("#figures dd")))
            for name, title, key in ("Median", "P50(ms)", "p50_ns"), ("p99", "P99(ms)", "p99_ns"):
                self.assertEqual(figures[name], f"{summary[key] / 1e6:.3g} ms")
                for table in "#by-disk", "#by-op", "#by-process":
                    cell = self.rows(table)[0][self.each(f"{table} th").index(title)]
                    self.assertEqual(cell, f"{summary[key] / 1e6:.3f}")

    def test_a_long_log_keeps_the_notes_at_the_stall(self):
        """They are so long that the page has room for fewer than the text has."""
        log = "".join(f"{at / 1000:.6f} {at - 5000} {'x' * 480}\n" for at in range(15_000))
        self.open(stall(), "--notes", self.file(log.encode(), "log"))
        texts = [text for *_, text in self.rows("#notes")]
        times = [int(text.split()[0]) for text in texts if text.endswith("x")]
        gaps = [int(re.sub(r"\D", "", text)) for text in texts if text.endswith("left out)")]
        self.assertEqual(times, sorted(times))
        self.assertLess(len(times), 500)
        self.assertLessEqual({*range(7980, 8020), *range(8480, 8520), 5400, 5500}, set(times))
        self.assertEqual(sum(gaps), 15_001 - len(texts) + len(gaps))
        self.assertIn(f"Left out: {sum(gaps):,} notes", self.each("#warnings li")[0])
        crowded = self.middles("circle.note")[0]
        self.assertRegex(self.tip(*crowded)[-1], r"^and \d+ more notes here$")

    def test_held_and_shared_io_and_what_was_left_dirty(self):
        shares = [dict(pid=pid, tid=pid, process=name, bytes=size, file=1)
                  for pid, name, size in ((4211, b"db", 6144), (9, b"cp", 2048))]
        self.open(rec.write([head(flags=rec.ORIGINS), [
            rec.record(rec.FILE, START_NS, id=1, path=b"/old"),
            rec.record(rec.FILE, START_NS, id=2, path=scenes.HOSTILE),
            origin_io(400_000, 2000, held_ns=348 * 10**6, process=b"db", file=1, shares=shares),
            rec.record(rec.RENAME, START_NS + 10**9, from_file=1, to_file=2),
            rec.record(rec.DIRTY, START_NS + 10**9, file=1, bytes=4096)], end(1)]),
            "--by", "process,file")
        self.assertEqual(dict(zip(self.each("#figures dt"), self.each("#figures dd")))["Slowest"],
                         "350 ms")
        self.assertEqual(self.rows("#slowest")[0][2:5], ["350 ms", "348 ms", "2 ms"])
        self.assertEqual(self.rows("#slowest")[0][-1][:9], "</script>")
        self.assertEqual([row[0][:11] for row in self.rows("#by-process-and-file")],
                         ["db[4211], <", "cp[9], </sc"])
        self.assertEqual(self.tip(*self.middles("#flame div", "cp")[0])[1],
                         "87.5 ms of latency, 25% of all")
        self.assertEqual([text[:9] for text in self.each("#flame div")],
                         ["all", "cp", "db", *["</script>"] * 2, *["sda write"] * 2])
        self.assertEqual([(size, path[:9]) for size, path in self.rows("#dirty")],
                         [("4 KiB", "</script>")])
        self.assertEqual(self.each("img, b"), [])

    def test_hostile_text_stays_text(self):
        self.open(scenes.hostile())
        self.assertEqual(self.each("img, b"), [])
        for selector in "#flame", "#slowest", "#by-file", "#by-function", "#by-probe", "#notes":
            self.assertIn("</script><img src=x onerror=", self.each(selector)[0])
        self.assertIn("<img", self.tip(*self.middles("circle.note")[0])[0])
        self.assertEqual(self.each("img, b"), [])

    def test_recordings_with_little_in_them(self):
        self.open(scenes.Scene().bytes())
        self.assertEqual(self.each("#warnings li"), ["There are no events to show."])
        self.open(scenes.coroutines())
        self.assertEqual(len(self.rows("#by-function")), 5)
        self.open(rec.write([head(), SAMPLE[-2], end(1)]))
        self.assertEqual(self.each("#range"), ["Whole trace: 1 I/O, 512 B"])

    def test_joining_columns_loses_no_count_and_no_slow_io(self):
        recording, ios = scenes.busy(5000)
        data = self.data(recording)["whole"]
        tallies = [tally for column in data["columns"] for tally in column[2:]]
        self.assertEqual([sum(tally[0] for tally in tallies), sum(tally[1] for tally in tallies),
                          sum(sum(tally[4][1:]) for tally in tallies)],
                         [len(ios), sum(each["bytes"] for each in ios), len(ios)])
        start, stop = (data["origin"] + column * data["width"] for column in (100, 130))
        listed = [slow[2] for slow in data["events"] if start <= slow[1] < stop]
        real = [each["lat_us"] * 1000 for each in ios if start <= each["end_us"] * 1000 < stop]
        self.assertEqual(listed[:10], sorted(real, reverse=True)[:10])

    def test_each_column_has_what_was_in_flight_in_it(self):
        """The long ones end late, and begin before all that the timeline had by then."""
        recording, ios = scenes.busy(2000)
        data = self.data(recording)["whole"]
        spans = [((each["end_us"] - each["lat_us"]) * 1000, each["end_us"] * 1000) for each in ios]
        for at, (_, _, *tallies) in list(enumerate(data["columns"]))[::7]:
            left = data["origin"] + at * data["width"]
            right = left + data["width"]
            self.assertEqual(
                [sum(tally[3] for tally in tallies), sum(sum(tally[5][1:]) for tally in tallies)],
                [sum(max(0, min(stop, right) - max(start, left)) for start, stop in spans),
                 sum(start < right <= stop for start, stop in spans)])

    def edges(self, selector):
        return self.each(selector, "(box => [box.left, box.right])(each.getBoundingClientRect())")

    def assert_spans(self, selector, count, start, stop, ticks):
        """`ticks` are the seconds of two labels of the axis, by which the rest is measured."""
        (one, _), (two, _) = (self.middles("#chart text", f"{at} s")[0] for at in ticks)
        seconds = [[round(ticks[0] + (x - one) / (two - one) * (ticks[1] - ticks[0]), 1)
                    for x in pair] for pair in self.edges(selector)]
        self.assertEqual(seconds, [[start, stop]] * count)

    def test_a_stall_is_drawn_for_as_long_as_it_lasts(self):
        self.open(stall_scenes.stall().recording(42 * S))
        self.assertEqual(self.each("#trigger:not([hidden]), #around:not([hidden])"), [])
        self.assert_spans(".lasting", 2, 30, 32.4, (20, 35))
        self.assert_spans(".band", 1, 30, 32.4, (20, 35))
        write, wait = self.middles(".lasting")
        self.assertEqual(self.tip(*write), [
            "sda write: 2.4 s", "23:13:50.000 to 23:13:52.400 (30.000 s to 32.400 s)",
            "postgres[4211], /db/wal"])
        self.assertEqual(self.tip(*wait)[0], "fdatasync: journal by dd[238]: 2.4 s")
        top = min(y for _, y in self.middles(".cell"))
        self.assertEqual(self.tip(write[0], top)[0], "1 I/O took 2 s to 2.5 s")
        self.assertEqual(self.tip(write[0], self.middles(".bar.ios")[0][1])[2::2],
                         ["write: 0 IOPS, 0 B/s, 1 in flight", "threads waiting: 1"])
        for action in "Pressed", "Released":
            browser().mouse(action, write[0], top)
        self.assertEqual([row[2] for row in self.rows("#slowest")], ["2.4 s"])

    def test_what_never_ended_is_drawn_to_the_end(self):
        scene = stall_scenes.Scene()
        scene.stuck(20 * S, 25 * S)
        scene.wait(20 * S, 25 * S, ("device", 5 * S), kind=rec.STALL)
        scene.note(0, b"start")
        self.open(scene.recording(40 * S, reason="limit"))
        self.assert_spans(".lasting", 2, 20, 25, (10, 30))
        self.assert_spans(".unseen", 2, 25, 40, (10, 30))
        self.assertEqual(self.tip(*self.middles(".unseen")[0])[0],
                         "sda write: at least 5 s (not seen to end)")
        self.assertEqual(self.rows("#slowest")[0][:2], ["not seen", "≥ 5 s"])

    def doubts(self, scene, **totals):
        """For each event of a second or more: its kind, seconds, and doubts."""
        events = self.data(scene.recording(40 * S, **totals))["whole"]["events"]
        return [(kind, ns // 10**9, doubts) for kind, _, ns, doubts, *_ in events if ns >= 10**9]

    def test_a_stuck_io_is_drawn_once_and_is_open_only_if_it_may_be(self):
        older, no_end, still_open = 1, 2, 4
        scene = stall_scenes.Scene()
        scene.stuck(10 * S, 15 * S, sector=8)
        scene.stuck(11 * S, 16 * S, sector=24, tid=9)
        self.assertEqual(self.doubts(scene, in_flight=2), [(1, 5, no_end | still_open)] * 2)
        self.assertEqual(self.doubts(scene, lost=0), [(1, 5, no_end)] * 2)
        scene.io(10 * S, 18 * S, sector=8, bytes=16384)  # The two were merged.
        scene.stuck(20 * S, 25 * S, op=rec.OPS.index("flush"), flags=rec.NO_ISSUE | rec.NO_SECTOR)
        scene.io(20 * S, 27 * S, op="flush", flags=rec.NO_SECTOR)
        self.assertEqual(self.doubts(scene, in_flight=1), [(1, 8, 0), (2, 7, 0)])

        scene = stall_scenes.Scene()
        scene.add(rec.OLDER, 5 * S, dev=stall_scenes.SDA, count=2)
        scene.io(0, 9 * S, flags=rec.NO_START | rec.NO_ISSUE)
        self.assertEqual(self.doubts(scene), [(1, 9, older), (2, 5, older | no_end | still_open)])
        scene.io(0, 8 * S, flags=rec.NO_START | rec.NO_ISSUE)
        self.assertEqual(self.doubts(scene), [(1, 9, older), (1, 8, older)])

    def test_waits_are_drawn_without_any_io(self):
        scene = stall_scenes.Scene()
        scene.wait(2 * S, 8 * S, ("remote", 6 * S), flags=rec.WAIT_OPEN)
        self.open(scene.recording(8 * S))
        self.assert_spans(".lasting", 1, 2, 8, (3, 6))
        self.assertEqual(self.each("#chart .cell, #listing:not([hidden])"), [])
        self.assertIn("at least 6 s", self.tip(*self.middles(".lasting")[0])[0])

    def test_it_opens_at_the_trigger(self):
        scene = stall_scenes.stall()
        for at in range(0, 42 * S, 50_000):
            scene.note(at, b"request at %d" % at)
        scene.add(rec.NOTE, 28_010_000, cpu=0, text=b"snapshot begins")
        scene.note(32_410_000, stall_scenes.TRACEBACK)
        self.open(stall_scenes.incident(scene))
        self.assertEqual(self.each("section:not([hidden]) h2")[:2], [
            "Trigger: slow wait, the worst of 3: postgres[4211] in fdatasync(/db/wal)",
            "Over time"])
        self.assertEqual(self.each("#trigger dd"), [
            "2023-11-14 23:13:50.000 +01:00, 30.000 s into the trace", "2.4 s",
            stall_scenes.VERDICT.decode(), "once its incident was over"])
        self.assert_spans("path.trigger", 1, 30, 32.4, (29, 33))
        self.assertAlmostEqual(self.middles("#chart text", "23:13:50")[0][0],
                               self.edges("path.trigger")[0][0], delta=2)
        self.assertFalse(self.middles("#chart text", "20 s"))
        self.click("#reset")
        self.assertRegex(self.each("#range")[0], "^Whole trace")
        labels = self.each("text.note")
        self.assertEqual(labels[:2], ["snapshot begins", "request at 30000000"])
        self.assertEqual(self.each("#notes summary, #notes pre"), [
            "query failed (3 more lines)", "Traceback:\n    at Db.commit(Db.java:7)\nTimeoutError"])
        self.click("#around")
        self.assertFalse(self.middles("#chart text", "20 s"))
        self.assert_quiet()

    def test_the_trigger_of_a_long_night_has_its_detail(self):
        self.open(stall_scenes.night())
        self.assert_spans(".lasting", 2, 28_800, 28_802.4, (28_799, 28_803))
        self.assertGreater(len(self.middles(".bar.ios")), 50)
        self.assertLessEqual({"2023-11-15", "07:13:20"}, set(self.each("#chart text")))
        self.click("#reset")
        self.assertEqual(self.each(".beside")[0], "2.4 s · sda write · postgres[4211] · /db/wal")
        self.assert_quiet()

    def test_a_stall_has_its_bar_when_a_filter_keeps_nothing_quicker(self):
        scene = stall_scenes.Scene()
        for at in S, 8 * 3600 * S:
            scene.io(at, at + 500_000)
        self.open(scene.recording(9 * 3600 * S))
        self.assertEqual(self.each(".lasting", "each.getAttribute('fill')"), ["var(--bad)"] * 2)

    def test_a_trigger_outside_the_report_is_not_opened_at(self):
        self.assertNotIn("trigger", self.data(stall_scenes.incident(), "--to", "+25s"))

    def test_the_wall_clock_follows_its_steps(self):
        scene = stall_scenes.stall()
        scene.add(rec.CLOCK, 31 * S, wall_ns=stall_scenes.WALL_NS + 91 * 10**9, utc_offset=-3600)
        self.open(scene.recording(42 * S))
        self.assertEqual(self.tip(*self.middles(".lasting")[0])[1],
                         "23:13:50.000 to 21:14:52.400 (30.000 s to 32.400 s)")

    def test_a_long_traceback_keeps_its_ends(self):
        scene = stall_scenes.stall()
        scene.note(S, b"\n".join(b"%d" % n for n in range(101)))
        (notes,) = (each for each in self.data(scene.recording(42 * S))["sections"]
                    if each["type"] == "notes")
        self.assertEqual(notes["items"][0][5:],
                         [*map(str, range(1, 21)), 60, *map(str, range(81, 101))])

    def test_long_names_cannot_make_it_large(self):
        chance, chunks, count = random.Random(1), [], 16_000
        for first in range(1, count, 50):
            chunks.append([])
            for n in range(first, first + 50):
                text = b"%d%s" % (n, b"<" * 500)
                chunks[-1] += [
                    rec.record(rec.NAME, START_NS, id=n, text=text),
                    rec.record(rec.FILE, START_NS, id=n, path=text),
                    rec.record(rec.NOTE, START_NS + n * 2_000_000, text=text),
                    io(n * 2000, int(10 ** chance.uniform(0, 6.6)), 0, op=rec.OPS[n % 3], pid=n,
                       sector=2**63 + n, flags=rec.DETAIL, file=n, content=1, stack=n, error=5),
                    *(rec.wait(START_NS + n * 2_000_000, [
                        rec.part(rec.CAUSES[n % 13], n, chain=n, settings=n, pid=n, file=n)],
                        kind, pid=n, file=n, stack=n) for kind in (rec.STALL, rec.WAIT))]
        flags = rec.FILES | rec.STACKS | rec.WITH_WAITS
        trigger = stall_scenes.trigger(9 * S, 9 * S, verdict=b"<" * 500)
        data = self.data(rec.write([head(trigger, flags=flags), *chunks, end(2 * count)]),
                         "--limit", "100000")
        self.assertGreater(len(data["whole"]["events"]), 14_000)
        self.assertGreater(len(data["closeUp"]["events"]), 2000)
        self.assertLess((self.folder / "page.html").stat().st_size, 5 * 10**6)
        self.assertRegex(data["words"][data["whole"]["events"][0][-1]], r"^\d+<<<")

    def test_habits_and_the_use_of_files(self):
        scene = calls.Scene()
        for n in range(100):
            scene.file_op("write", "/<b>log", 10 * n, 10 * n + 5, bytes=1, stack="write\nmain")
        self.open(scene.recording(flags=rec.ORIGINS | rec.WITH_FILE_OPS))
        (share, _, habit, code), = self.rows("#habits")
        self.assertEqual((share[:3], code), ("100", "by postgres[4211]; in write < main"))
        self.assertRegex(habit, "^100 tiny writes to /<b>log, 1 B on average")
        self.assertEqual(self.rows("#by-file"),
                         [["/<b>log", "100", "0.500", "0 B", "-", "0 B", "100 B", "-", "-"]])

    def test_where_it_goes(self):
        self.sample.chmod(0o600)
        self.assertFalse(self.tool("report", self.sample, "--html", "page.html").stdout)
        self.assertEqual((self.folder / "page.html").stat().st_mode & 0o777, 0o600)
        self.assertIn("By disk", self.tool("report", self.sample, "--html", "page.html",
                                           "--format", "text").stdout)
        self.refused(1, "is a recording", "report", self.sample, "--html", self.sample)
        self.refused(2, "both name", "report", self.sample, "--html", "new", "-o", "./new")
        self.refused(2, "cannot share", "report", self.sample, "--html", "-", "--format", "json")


tap.main()
