#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--around, and times that count back from a recording's end."""
import json

import recording as rec
import tap
from common import START_NS, WALL_NS, Case, head, io

SECOND = 10**9
START = "start", "--disk", "no-such-disk"


def trigger(first, last):
    return rec.record(rec.TRIGGER, START_NS + last * SECOND, start_ns=START_NS + first * SECOND,
                      count=1, event=b"a write")


class RangeCase(Case):
    """The trace lasts 60 s, and has an I/O in sector N at N s."""

    def minute(self, first=(), last=(), ended=True, **options):
        ios = ([io(n * 10**6, sector=n)] for n in range(1, 60))
        end = [[*last, rec.record(rec.END, START_NS + 60 * SECOND, events=59)]]
        return self.file(rec.write([head(*first, **options), *ios, *end * ended]))

    def ends(self, *args, **options):
        found = self.sectors(*args, **options)
        self.assertEqual(found, list(range(found[0], found[-1] + 1)))
        return found[0], found[-1]


class FromTheEnd(RangeCase):
    def test_either_end(self):
        path = self.minute()
        for flags, ends in (("--from -10s --to -2s", (50, 58)), ("--from=-2500ms", (58, 59)),
                            ("--to -57", (1, 3)), ("--from +55 --to -3.5", (55, 56)),
                            ("--from -1h", (1, 59)), ("--from -5 --to +56", (55, 56))):
            self.assertEqual(self.ends(path, *flags.split()), ends, flags)
        self.assertNotIn("--from", self.tool("replay", path, "--from", "-1h").stderr)

    def test_a_recording_that_was_cut_ends_with_its_last_event(self):
        self.assertEqual(self.ends(self.minute(ended=False), "--from", "-2s"), (57, 59))

    def test_a_stored_note_does_not_move_the_end(self):
        self.tool("replay", self.minute(), "--notes", self.file(b"+1h late", "notes"), "-w", "n")
        self.assertEqual(self.ends("n", "--from", "-2s"), (58, 59))

    def test_slips(self):
        path = self.minute()
        for pattern, flags in (("swap them", "--from -2s --to -10s"),
                               ("swap them", "--from -2s --to +10s"),
                               ("before the trace began, 60.0 s before its end", "--to -2m"),
                               ("'-x': not a time; write -10s", "--from -x")):
            self.refused(2, pattern, "replay", path, "-o", "rows", *flags.split())

    def test_a_pipe_and_a_live_trace_have_no_end_yet(self):
        for flag in "--from", "--to", "--around":
            with open(self.minute()) as file:
                self.refused(2, f"{flag} -1s counts back .* pipe .*; name the recording's file",
                             "replay", "-", flag, "-1s", "-o", "rows", stdin=file)
        for command in "start", "why", "top":
            self.refused(2, "this trace is live; count from", command, *START[1:], "--to", "-1s")
        self.refused(2, "this trace is live; name a recording", "why", *START[1:], "--around", "+1")


class Around(RangeCase):
    def test_every_spelling(self):
        path = self.minute()
        for around, ends in (("+20s", (15, 25)), ("+20,2s", (18, 22)), ("25.0,0s", (20, 20)),
                             ("-10s,1500ms", (49, 51)), ("+1", (1, 6)), ("-0s", (55, 59)),
                             ("2023-11-14 23:13:40,500", (16, 25)),
                             ("2023-11-14 22:13:40,5Z,1s", (20, 21)),
                             (f"{WALL_NS // SECOND + 30},1m", (1, 59))):
            self.assertEqual(self.ends(path, "--around", around), ends, around)

    def test_the_whole_of_a_trigger(self):
        for where in "first", "last":
            path = self.minute(**{where: [trigger(20, 32)]})
            self.assertEqual(self.ends(path, "--around", "trigger"), (15, 37))
            self.assertEqual(self.ends(path, "--around", "trigger,1s"), (19, 33))

    def test_a_time_inside_a_long_stall_shows_that_stall(self):
        end_ns = START_NS + 59 * SECOND
        wait = rec.wait(end_ns, [rec.part("frozen", 45 * SECOND)], pid=4211, comm=b"postgres")
        for stall in io(59 * 10**6, lat_us=45 * 10**6, sector=60), wait:
            path = self.minute(last=[stall], flags=rec.FORKS | rec.WITH_WAITS)
            for around, found in ("+20", True), ("+10", True), ("+8", False):
                lines = self.tool("replay", path, "--around", around, "--format", "json").stdout
                self.assertEqual(found, any(json.loads(line).get("start_ns") == end_ns - 45 * SECOND
                                            for line in lines.splitlines()), around)

    def test_a_pipe_gives_only_a_trigger_at_its_start(self):
        with open(self.minute(first=[trigger(20, 22)])) as file:
            self.assertEqual(self.ends("-", "--around", "trigger,1s", stdin=file), (19, 23))
        with open(self.minute(last=[trigger(20, 22)])) as file:
            self.refused(1, "a pipe cannot be read ahead", "replay", "-", "--around", "trigger",
                         stdin=file)

    def test_each_reader_does_as_with_from_and_to(self):
        def output(*args):
            return self.tool(*args).stdout.splitlines()

        path = self.minute(first=[trigger(20, 22)], flags=rec.FORKS | rec.WITH_WAITS)
        for command in (("report", path, "--format", "csv"), ("why", path, "--format", "json"),
                        ("export", path, "--format", "folded")):
            wanted = output(*command, "--from", "+19", "--to", "+23")
            self.assertNotEqual(output(*command), wanted)
            self.assertEqual(output(*command, "--around", "trigger,1s"), wanted)

    def test_a_new_recording_lists_it(self):
        self.tool("replay", self.minute(), "--around", "+20,1s", "-w", "part.iot")
        self.assertEqual(self.ends("part.iot"), (19, 21))
        info = json.loads(self.tool("info", "part.iot", "--format", "json").stdout)
        self.assertEqual(info["filters"], ["--around +20,1s"])

    def test_slips(self):
        path = self.minute()
        self.refused(1, "has no trigger.*; give --around a time", "replay", path, "-o", "rows",
                     "--around", "trigger")
        for pattern, flags in (("not a time; write trigger", "noon"), ("its unit", "+20,2"),
                               ("its unit", "trigger,10"), ("leave off --from", "+1 --to +2"),
                               ("give it once", "+1 --around +2"),
                               ("before the trace began", "2023-11-14T12:00Z")):
            self.refused(2, pattern, "replay", path, "-o", "rows", "--around", *flags.split())
        self.assertIn("--around +1h is after the recording's end",
                      self.tool("replay", path, "--around", "+1h").stderr)


tap.main()
