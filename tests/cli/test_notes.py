#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--notes: how a file is read, and where its notes appear."""
import csv
import json
import re

import recording as rec
import tap
from calls import FlowCase, Scene, at, commit
from common import START_NS, WALL_NS, end, head, io


def abc():
    """The run in uftrace's discussion of external data: 31178.248988259 is 0 here."""
    return (Scene().call("__monstartup", 0, 2.127).call("__cxa_atexit", 6.784, 7.473)
            .call("main", 8.625, 11.259).call("a", 8.749, 11.160, 1).call("b", 8.907, 11.040, 2)
            .call("c", 9.016, 10.814, 3).call("getpid", 9.161, 10.133, 4))


class NotesCase(FlowCase):
    def notes(self, text, name="notes"):
        return "--notes", self.file(text if isinstance(text, bytes) else text.encode(), name).name

    def read(self, text):
        """The notes that JSON shows for the sample, which warns of none."""
        self.assertNotIn("notes:", self.tool("replay", self.sample, *self.notes(text)).stderr)
        return [(each["time_ns"] - START_NS, each.get("tid"), each["text"])
                for each in self.objects("replay", self.sample, *self.notes(text))
                if each["type"] == "note"]


class Places(NotesCase):
    def test_extern_dat_with_a_prototype(self):
        notes = self.notes("# this is external data for uftrace\n5.000008741\tmessage from user\n"
                           "getpid\tpid_t getpid(void)\n")
        self.assertEqual(self.flow(abc(), "-f", "+time", *notes), """\
# DURATION     TID        TIMESTAMP       FUNCTION
   2.127 us [  4211]        5.000000000 | __monstartup();
   0.689 us [  4211]        5.000006784 | __cxa_atexit();
            [  4211]        5.000008625 | main() {
                            5.000008741 |   /* note: message from user */
            [  4211]        5.000008749 |   a() {
            [  4211]        5.000008907 |     b() {
            [  4211]        5.000009016 |       c() {
            [  4211]        5.000009161 |         /* note: pid_t getpid(void) */
   0.972 us [  4211]        5.000009161 |         getpid();
   1.798 us [  4211]        5.000010814 |       } /* c */
   2.133 us [  4211]        5.000011040 |     } /* b */
   2.411 us [  4211]        5.000011160 |   } /* a */
   2.634 us [  4211]        5.000011259 | } /* main */
""")

    def test_a_note_comes_before_an_event_of_its_time(self):
        scene = Scene().call("f", 1, 4).call("g", 2, 3, 1)
        self.assertEqual(self.lines(scene, *self.notes("+3us in g\n+2us before g\n+1us first")), [
            "/* note: first */", "f() {", "  /* note: before g */", "  g() {",
            "    /* note: in g */", "  } /* g */", "} /* f */"])
        rows = self.tool("replay", self.sample, *self.notes("+20ms [9] x")).stdout.splitlines()
        self.assertEqual((rows[2], rows[3].split()[0]), ("# note at 20.000: [9] x", "20.000"))

    def test_threads(self):
        scene = (Scene().call("leaf", 1, 5, tid=8).call("f", 2, 20).call("g", 3, 19, 1)
                 .call("h", 4, 18, 2).usdt("p", "x", 4.5).call("other", 7, 30, tid=7))
        self.assertEqual(self.lines(scene, *self.notes("+6us none\n+8us [4211] in h"))[4:8], [
            "      /* p:x() */", "      /* note: none */", "other();", "      /* note: in h */"])

    def test_before_and_after_the_trace(self):
        notes = self.notes("+1h after\n1.0 before")
        lines = self.lines(commit(), *notes)
        self.assertEqual((lines[0], lines[-1]), ("/* note: before */", "/* note: after */"))
        cut = self.file(rec.write([head(), [io(2000)]]), "cut.iot")
        self.assertEqual([each["type"] for each in self.objects("replay", cut, *notes)],
                         ["header", "note", "io", "note", "summary"])

    def test_notes_are_no_events_and_can_be_saved(self):
        notes = self.notes("+1h after\n1.0 before\n+15ms between")
        merged = self.objects("replay", self.sample, *notes)
        self.assertEqual([each for each in merged if each["type"] != "note"],
                         self.objects("replay", self.sample))
        self.tool("replay", self.sample, *notes, "-w", "saved.iot")
        self.assertEqual(self.objects("replay", "saved.iot"), merged)

    def test_a_note_on_a_function_goes_with_its_calls(self):
        scene = (Scene().call("f", 1, 2).call("f", 3, 90).call("f", 91, 91, end=rec.ENTRY)
                 .call("T<a, b>::m", 92, 93, 2))
        notes = self.notes("f one\nT<a, b>::m\tmethod\nf two")
        both = ["/* note: one */", "/* note: two */"]
        self.assertEqual(self.lines(scene, *notes), [
            *both, "f();", *both, "f();", *both, "f(); /* entry only */",
            "    /* note: method */", "    T<a, b>::m();"])
        self.assertEqual(self.lines(scene, *notes, "--min-call", "50us"), [*both, "f();"])

    def test_order_is_stable_across_files(self):
        found = self.objects("replay", self.sample, *self.notes("+2 c\n+1 a\n+2 d"),
                             *self.notes("+2 e\n+1 b", "more"))
        self.assertEqual("".join(each.get("text", "") for each in found), "abcde")

    def test_a_range_applies(self):
        found = self.objects("replay", self.sample, *self.notes("+1 a\n+2 b\n+3 c\n+4 d"),
                             "--from", "+2", "--to", "+3")
        self.assertEqual("".join(each.get("text", "") for each in found), "bc")


class Spelling(NotesCase):
    def test_times(self):
        times = ("6.5", "6.500000000999", "6,5", "[    6.500000]", "+1.5", "+1,5", "+1500ms",
                 "+1500 ms", "+1.5s:", "+0.025m", "1700000001.5", "2023-11-14T22:13:21.5Z",
                 "2023-11-14 22:13:21,500 UTC", "2023-11-14T23:13:21.5", "2023/11/14 23:13:21.5",
                 "2023-11-14T17:13:21.5-05:00", "2023-11-15 03:43:21.5 +0530",
                 "2023-11-14 23:13:21.5+01", "2023-11-14 11:13:21.5 PM",
                 "2023-11-14 11:13:21.5 pm", "2023-11-14 11:13:21.5\u202fp.m.", "+1500\u00a0ms",
                 "2023-11-14\u00a022:13:21.5\u00a0utc", "2023-11-15 01:13:21.5 +03",
                 "2023-11-15 00:13:21.5 UTC+2", "2023-11-14 17:13:21.5 GMT-0500",
                 "2023-11-15 09:13:21.5 +1100", "14 Nov 2023 23:13:21.5",
                 "1700000001500", "1700000001500000", "1700000001500000000", "1700000001500.0")
        self.assertEqual(self.read("".join(f"{time} \t[12] at {time}\n" for time in times)),
                         [(1_500_000_000, 12, f"at {time}") for time in times])

    def test_text_that_looks_like_more(self):
        self.assertEqual(self.read("+1 [warn] #1\n+2 more\n2023-11-14 23:13:23 -5 left"), [
            (10**9, None, "[warn] #1"), (2 * 10**9, None, "more"), (3 * 10**9, None, "-5 left")])
        for text in "-15 left", "+1234 rows", "utcnow() failed":
            self.assertEqual(self.read(f"2023-11-14 23:13:23 {text}"), [(3 * 10**9, None, text)])

    def test_a_log_of_redis(self):
        self.assertEqual(self.read("7:M 14 Nov 2023 23:13:21.545 * Background saving started\n"
                                   "310:C\u00a014 Nov 2023 23:13:22.001 # Write error\n"),
                         [(1_545_000_000, None, "7:M * Background saving started"),
                          (2_001_000_000, None, "310:C\u00a0# Write error")])

    def notes_of_a_trace(self, begin_s, text):
        """The times and texts of the notes, and the warnings by line."""
        begin = rec.record(rec.BEGIN, begin_s * 10**9, wall_ns=WALL_NS)
        path = self.file(rec.write([[begin], [rec.record(rec.END, (begin_s + 60) * 10**9)]]))
        done = self.tool("replay", path, *self.notes(text), "--format", "json")
        found = map(json.loads, done.stdout.splitlines())
        return ([(each["time_ns"], each["text"]) for each in found if each["type"] == "note"],
                dict(re.findall(r"notes:(\d+): (.*)", done.stderr)))

    def test_a_number_that_is_no_time(self):
        """As seconds, 310 would be inside the trace."""
        causes = {
            "a PID or a count": (
                "310 worker started", "   310\tof cat -n", "310:of grep -n", "[310] ready",
                "310:M 14 Nov 23:13:21.545 * no year", "310:signal-handler (1700000001) SIGTERM",
                "310:M 6.5 x", "14 Nov 23:13:21 x", "20231114 23:13:21 x", "2023 Nov 14 x"),
            "a version or a count": ("7.2 released", "1,234 rows", "22.04: upgraded"),
            "a count or an ID": ("4294967295 bytes", "2023111423 hourly", "1073741824 bytes",
                                 "1099511627776 bytes"),
            "a spreadsheet's": ("45244.967604166,x",),
            "no year": ("14.11 23:13:21 x", "310.5 23:13 x"),
            "no time of day": ("2023-11-14 x", "2023-11-14,23:13:21,x", "2023-11-14 | 23:13 x",
                               "14 Nov 2023 x"),
            "does not begin with a time": ("10.0.0.1 - - GET /", "6.1.0 booted", "2023-11 x",
                                           "11/14 23:13 x", "17000000015000 x", "310ms slow"),
        }
        for cause, lines in causes.items():
            for line in lines:
                with self.subTest(line):
                    notes, warnings = self.notes_of_a_trace(300, f"+1 good\n{line}")
                    self.assertEqual(notes, [(301 * 10**9, "good")])
                    self.assertIn(cause, warnings["2"])

    def test_a_number_that_is_a_time(self):
        times = {"7.200000": 7.2, "250.5": 250.5, "310.0": 310, "310.000000": 310,
                 "1700000020": 320, "31178.25": 31178.25}
        self.assertEqual(self.notes_of_a_trace(300, "".join(f"{time} x\n" for time in times)),
                         ([(round(value * 10**9), "x") for value in times.values()], {}))
        self.assertEqual(self.notes_of_a_trace(31178, "2000.25 x"), ([(2000_250_000_000, "x")], {}))
        self.assertEqual(self.notes_of_a_trace(45240, "45244.5 x"),
                         ([(45244_500_000_000, "x")], {}))

    def test_as_people_save_it(self):
        text = "+1 café\n\n# comment\n+2 [7] " + "long " * 5000 + "line\n"
        clean = self.read(text)
        self.assertEqual([len(note[2]) for note in clean], [4, 25004])
        for index, variant in enumerate((
                *(text.replace("\n", end) for end in ("\r\n", "\r", " \t\n  ")), text.strip(),
                text + "\x1a", text.replace("+1 ", "+1\u00a0"), text.encode("utf-8-sig"),
                ("\ufeff" + text.replace("\n", "\r\n")).encode())):
            with self.subTest(index):
                self.assertEqual(self.read(variant), clean)

    def test_other_encodings_are_refused_with_the_remedy(self):
        text = "+1 tea\n+2 café\n"
        for name, line in (("cp1252", 2), ("mac-roman", 2), ("utf-16", 1), ("utf-16-le", 1),
                           ("utf-16-be", 1), ("utf-32", 1)):
            self.refused(1, f"notes:{line} is not UTF-8 text.*'iconv -f ENCODING -t UTF-8'",
                         "replay", self.sample, *self.notes(text.encode(name)), "-o", "rows")

    def test_bad_lines_are_named_and_the_rest_is_used(self):
        bad = ("12:00:01 x", "+1.5q x", "1.2.3 x", "2023-02-30T00:00:00Z x", "2023-11-14 25:00 x",
               "-1 x", "9" * 30 + " x", "+3", "+1 a\0b", "comit typo")
        done = self.tool("replay", self.file(commit().recording()),
                         *self.notes("\r\n".join(("+1ms good", *bad, "+2ms good"))))
        self.assertEqual(done.stdout.count("/* note"), 2)
        self.assertEqual([line.split(":")[1:3] for line in done.stderr.splitlines()[:-1]],
                         [[" notes", str(number)] for number in range(2, len(bad) + 2)])

    def test_warnings_and_notes_have_limits(self):
        done = self.tool("replay", self.sample, *self.notes("+1 " + "é" * 20000 + "\n1x y" * 99))
        self.assertIn(": " + "é" * 16383 + "\n", done.stdout)
        self.assertRegex(done.stderr, r"notes:1: only the first 32766 (.*\n){20}.* 80 more warn")

    def test_an_empty_file_is_mentioned(self):
        self.assertIn("has no notes", self.tool("replay", self.sample, *self.notes("")).stderr)

    def test_a_wall_clock_that_is_not_known(self):
        path = self.file(rec.write([[io(2000)], end(1)]))
        self.assertIn("notes:1: skipped, since the recording has no wall clock",
                      self.tool("replay", path, *self.notes("2023-11-14T22:13:21Z x")).stderr)

    def test_files_that_are_refused(self):
        self.notes(("#" * 1023 + "\n") * (33 << 10), "large")
        self.notes("+1 x\n" * 500001, "many")
        for name, pattern in (("absent", "absent: No such file"), (".", "Is a directory"),
                              (self.sample, "is a recording; give"), ("many", "at most 500000"),
                              ("large", "at most 32 MiB")):
            self.refused(1, pattern, "replay", self.sample, "--notes", name, "-o", "rows")


class Steps(NotesCase):
    """The trace lasts 10 s, and has an I/O in sector N at N s."""

    def stepped(self, *steps):
        """A step is the second at which it comes, how far the clock is off, and the zone."""
        clocks = {second: [rec.record(rec.CLOCK, START_NS + second * 10**9, utc_offset=zone,
                                      wall_ns=WALL_NS + (second + off) * 10**9)]
                  for second, off, zone in steps}
        return self.file(rec.write([head(), *([io(n * 10**6, sector=n), *clocks.get(n, [])]
                                              for n in range(1, 10)), end(9)]))

    def places(self, source, *times, **options):
        """Returns the second at which each is shown, and the warnings."""
        lines = (f"{each if isinstance(each, str) else f'{WALL_NS // 10**9 + each:.6f}'} n{n}\n"
                 for n, each in enumerate(times))
        done = self.tool("replay", source, "--format", "json", *self.notes("".join(lines)),
                         **options)
        shown = sorted((each["text"], (each["time_ns"] - START_NS) / 10**9)
                       for each in map(json.loads, done.stdout.splitlines())
                       if each["type"] == "note")
        return [second for _, second in shown], re.findall(".*clock.*", done.stderr)

    def test_forward(self):
        path = self.stepped((4, 3600, 3600))
        self.assertEqual(self.places(path, 2.5, 1800, 3603.875, 3606.5, "+7"),
                         ([2.5, 4, 3.875, 6.5, 7], []))
        with open(path) as file:
            self.assertEqual(self.places("-", 2.5, 3606.5, stdin=file), ([2.5, 6.5], []))

    def test_back_to_before_the_trace(self):
        path = self.stepped((4, -3, 3600), (6, -3600, 3600))
        self.assertEqual(self.places(path, 0.5, -3592.5), ([0.5, 7.5], []))
        with open(path) as file:
            self.assertIn("not a pipe", self.places("-", -3592.5, stdin=file)[1][0])

    def test_a_time_that_comes_twice_goes_by_the_order_of_the_lines(self):
        path = self.stepped((5, -2, 3600))
        self.assertEqual(self.places(path, 3.5, 4.5, 3.25, 4.75, 6),
                         ([3.5, 4.5, 5.25, 6.75, 8], []))
        path = self.stepped((2, -4, 3600))
        self.assertEqual(self.places(path, -1.5, 1, -1.5), ([-1.5, 1, 2.5], []))

    def test_a_time_that_stays_in_doubt_is_told_of(self):
        places, (warning,) = self.places(self.stepped((5, -2, 3600)), 3.5)
        self.assertEqual(places, [3.5])
        self.assertRegex(warning, r"notes:1: .* again at \+5500.000ms")

    def test_summer_time(self):
        self.assertEqual(self.places(self.stepped((4, 0, 7200)), "2023-11-14 23:13:22",
                                     "2023-11-15 00:13:26", "2023-11-14T22:13:27Z"),
                         ([2, 6, 7], []))

    def test_from_and_to(self):
        def between(first, last):
            return "--from", str(WALL_NS // 10**9 + first), "--to", str(WALL_NS // 10**9 + last)

        self.assertEqual(self.sectors(self.stepped((4, 3600, 0)), *between(3, 3606)), [3, 4, 5, 6])
        path = self.stepped((4, -3600, 0))
        self.assertEqual(self.sectors(path, *between(-3594, -3593)), [6, 7])
        self.assertEqual(self.sectors(path, *between(1, 2)), [1, 2])
        with open(path) as file:
            self.assertIn("not a pipe", self.tool("replay", "-", *between(1, 2), stdin=file).stderr)


class Colour(NotesCase):
    def test_every_spelling(self):
        for escape in "\033", r"\033", r"\x1b", r"\x1B", r"\e":
            notes = self.notes(f"+1us {escape}[0;31m RED {escape}[0m color support?")
            self.assertEqual(self.lines(commit(), *notes, "--color", "always")[0],
                             "/* note: \033[0;31m RED \033[0m color support?\033[0m */")
            self.assertEqual(self.lines(commit(), *notes)[0], "/* note:  RED  color support? */")

    def test_other_controls_stay_text(self):
        notes = self.notes("+1us a\033[2J\033]0;x\007\\e[H\x9b1m\033[31")
        self.assertEqual(self.lines(commit(), *notes, "--color", "always")[0],
                         r"/* note: a\x1b[2J\x1b]0;x\x07\\e[H\xc2\x9b1m\x1b[31 */")

    def test_data_has_none(self):
        self.assertEqual(self.read("+1 \\e[31m=red\033[m"), [(10**9, None, "=red")])
        text = self.tool("replay", self.sample, "--notes", "notes", "--format", "csv").stdout
        last = list(csv.DictReader(text.splitlines()))[-1]
        self.assertEqual((last["type"], last["end_ns"], last["text"]),
                         ("note", str(at(10**6)), "'=red"))


tap.main()
