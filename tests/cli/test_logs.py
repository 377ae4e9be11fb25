#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--notes with the logs of programs. Python's datetime says what each time means."""
import gzip
import io
import json
import logging
import os
import subprocess
import time
from datetime import datetime, timedelta, timezone

import recording as rec
import tap
from common import START_NS, Case, run

BERLIN, UTC = timezone(timedelta(hours=1)), timezone.utc
BEGAN = datetime(2026, 3, 1, 13, 0, 0, tzinfo=BERLIN)
EPOCH = datetime.fromtimestamp(0, UTC)
MICRO = timedelta(microseconds=1)


def micros(moment):
    return (moment - EPOCH) // MICRO


def spell(form, seconds, began=BEGAN):
    """Besides strftime's, <ms> is milliseconds, <Z> the time in UTC, and <N> Unix time in µs."""
    moment = began + timedelta(seconds=seconds)
    us = micros(moment)
    for key, value in (("ms", f"{us // 1000 % 1000:03}"), ("N", us), ("Nms", us // 1000),
                       ("Ns", f"{us // 10**6}.{us % 10**6:06}"), ("Ne", f"{us / 1e6:.15e}"),
                       ("Z", moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"))):
        form = form.replace(f"<{key}>", str(value))
    return moment.strftime(form)


def lines(form, *seconds, **options):
    return "".join(spell(form, each, **options) + "\n" for each in seconds)


class LogCase(Case):
    def trace(self, began=BEGAN, seconds=10, *more):
        begin = rec.record(rec.BEGIN, START_NS, wall_ns=micros(began) * 1000,
                           utc_offset=int(began.utcoffset().total_seconds()))
        return self.file(rec.write([[begin], *more,
                                    [rec.record(rec.END, START_NS + seconds * 10**9)]]))

    def log(self, text, name="log"):
        return "--notes", self.file(text if isinstance(text, bytes) else text.encode(), name).name

    def shown(self, *args, **options):
        """Each note's second and text. What was said about them is left in self.said."""
        done = self.tool("replay", *args, "--format", "json", **options)
        self.said = "".join(done.stderr.splitlines(True)[:-1])
        return [((each["time_ns"] - START_NS) / 10**9, each["text"])
                for each in map(json.loads, done.stdout.splitlines()) if each["type"] == "note"]

    def read(self, text, *flags):
        return self.shown(self.trace(), *self.log(text), *flags)

    def seconds(self, *args):
        return [second for second, _ in self.read(*args)]


class Formats(LogCase):
    FINE = {
        "%Y-%m-%dT%H:%M:%S.%f+01:00 db1 app[7]: hi": "db1 app[7]: hi",
        "<13>1 %Y-%m-%dT%H:%M:%S.%f+01:00 db1 app - - - hi": "<13>1 db1 app - - - hi",
        "%b %d %H:%M:%S.%f db1 app[7]: hi": "db1 app[7]: hi",
        "<Ns> db1 app[7]: hi": "db1 app[7]: hi",
        "I%m%d %H:%M:%S.%f    7 a.go:9] hi": "I 7 a.go:9] hi",
        "W%Y%m%d %H:%M:%S.%f 7 a.cc:9] hi": "W 7 a.cc:9] hi",
        "[%Y-%m-%dT%H:%M:%S.<ms>%z][0.024s][info][gc] hi": "[0.024s][info][gc] hi",
        "[%Y-%m-%dT%H:%M:%S.<ms>%z][7][9] hi": "[7][9] hi",
        "[0.024s][<Nms>ms] hi": "[0.024s] hi",
        "%Y-%m-%d %H:%M:%S,<ms> INFO  [main] a.B - hi": "INFO  [main] a.B - hi",
        "[%Y-%m-%d %H:%M:%S,<ms>] WARN hi (kafka.B)": "WARN hi (kafka.B)",
        "INFO  [main] %Y-%m-%d %H:%M:%S,<ms> B.java:9 - hi": "INFO  [main] B.java:9 - hi",
        "%H:%M:%S.<ms> [main] INFO a.B - hi": "[main] INFO a.B - hi",
        "%d-%b-%Y %H:%M:%S.<ms> INFO [main] hi": "INFO [main] hi",
        "7:M %d %b %Y %H:%M:%S.<ms> * hi": "7:M * hi",
        "%Y/%m/%d-%H:%M:%S.%f 7f01 [db.cc:9] hi": "7f01 [db.cc:9] hi",
        "%Y-%m-%d %H:%M:%S.<ms> UTC+1 [7] LOG:  hi": "LOG:  hi",
        "[%a %b %d %H:%M:%S.%f %Y] [core:error] hi": "[core:error] hi",
        "I, [%Y-%m-%dT%H:%M:%S.%f #7]  INFO -- : hi": "I, [#7]  INFO -- : hi",
        "\033[2m<Z>\033[0m \033[32mINFO\033[0m hi": "INFO hi",
        "<Nms> INFO hi": "INFO hi", "<N> INFO hi": "INFO hi", "<N>000 INFO hi": "INFO hi",
        'time=<Z> level=info msg="hi \\"you\\"" n=1': 'hi "you" level=info n=1',
        'level=info ts="%Y-%m-%d %H:%M:%S.%f" msg=hi bare a="b c"': 'hi level=info bare a="b c"',
        '{"level":"info","ts":<Ns>,"msg":"hi","a":{"b":[1,"}"]}}': 'hi level=info a={"b":[1,"}"]}',
        '{"level":30,"time":<Nms>,"msg":"hi"}': "hi level=30",
        '{"ts":<Ne>,"msg":"hi"}': "hi",
        '{ "a": {"time": "<Z>"}, "t": 1, "@timestamp": "<Z>" }': 'a={"time": "<Z>"} t=1',
        '{"log":"hi\\n","stream":"stdout","time":"<Z>"}': "hi stream=stdout",
        '{"t":{"$date":"<Z>"},"s":"I","msg":"hi"}': "hi s=I",
        '{"MESSAGE":"hi","__REALTIME_TIMESTAMP":"<N>"}': "hi",
        '{"time":"<Z>","msg":"cut sho': "cut sho",
    }
    COARSE = {
        "%b %e %H:%M:%S db1 app[7]: hi": "db1 app[7]: hi",
        "<13>%b %e %H:%M:%S db1 app: hi": "<13> db1 app: hi",
        "%Y-%m-%dT%H:%M:%S%z db1 app[7]: hi": "db1 app[7]: hi",
        "%a %Y-%m-%d %H:%M:%S CET db1 app[7]: hi": "CET db1 app[7]: hi",
        '::1 - al [%d/%b/%Y:%H:%M:%S %z] "GET / HTTP/1.1" 200': '::1 - al "GET / HTTP/1.1" 200',
        '[%d/%b/%Y %H:%M:%S] "GET /" 200': '"GET /" 200',
        '{"time_local":"%d/%b/%Y:%H:%M:%S %z","status":200}': "status=200",
        "%Y/%m/%d %H:%M:%S [notice] 7#7: hi": "[notice] 7#7: hi",
        "%b %d, %Y %-I:%M:%S %p a.B main": "a.B main",
        "[%a %b %e %H:%M:%S %Y] sda: hi": "sda: hi",
        "%a %b %e %H:%M:%S CET %Y hi": "hi",
        "%a, %d %b %Y %H:%M:%S %z hi": "hi",
    }

    def test_each_is_placed_and_only_the_trace_is_kept(self):
        for forms, second in (self.FINE, 2.25), (self.COARSE, 2):
            for form, text in forms.items():
                with self.subTest(form):
                    self.assertEqual(self.read(lines(form, -60, second, 60)),
                                     [(second, spell(text, second))])
                    self.assertRegex(self.said, r"\A[^\n]*kept 1 of the log's 3 entries.*\n\Z")

    def test_one_file_may_have_them_all(self):
        forms = [form for form in self.FINE if not form.startswith("%H")]
        self.assertEqual(self.seconds("".join(lines(form, 2.25) for form in forms)),
                         [2.25] * len(forms))

    def test_seconds_since_boot(self):
        text = "".join(f"[{n / 4:12.6f}] sda: {n}\n" for n in range(400))
        self.assertEqual(self.seconds(text), [n / 4 for n in range(41)])

    def test_postgresql_names_the_thread(self):
        notes = self.log(lines("%Y-%m-%d %H:%M:%S.<ms> [4211] LOG:  hi", 1))
        self.assertEqual(self.objects("replay", self.trace(), *notes)[1]["tid"], 4211)

    def test_json_strings(self):
        message = 'é 😀 "q" \\ / \t\n\tat x \x1b]0;'
        line = json.dumps({"time": spell("<Z>", 1), "msg": message, "why": "a\nb", "e": ""})
        self.assertEqual(self.read(line), [(1, f'{message} why=a\nb e=""')])
        self.assertTrue(all(map(str.isprintable, self.tool(
            "replay", self.trace(), "--notes", "log").stdout.split("\n"))))
        self.assertEqual(self.read(spell(r'{"ts":<N>,"msg":"\u0000\ud800\u12"}', 1)),
                         [(1, "\ufffd\ufffd\\u12")])

    def test_the_year_and_the_day_are_the_nearest(self):
        began = datetime(2026, 12, 31, 23, 59, 55, tzinfo=BERLIN)
        for form in "%b %e %H:%M:%S E hi", "E%m%d %H:%M:%S.%f hi", "%H:%M:%S E hi":
            notes = self.log(lines(form, -9000, 1, 8, 9000, began=began))
            self.assertEqual(self.shown(self.trace(began), *notes), [(1, "E hi"), (8, "E hi")])

    def test_a_whole_second_counts_if_any_of_it_is_inside(self):
        notes = self.log(lines("%b %e %H:%M:%S hi", -1, 0, 10, 11))
        self.assertEqual(self.shown(self.trace(BEGAN + timedelta(seconds=0.5)), *notes),
                         [(-0.5, "hi"), (9.5, "hi")])

    def test_as_people_save_it(self):
        text = lines("%b %e %H:%M:%S db1 café\n\tmore", -5, 1, 2)
        clean = self.read(text)
        self.assertEqual(clean, [(1, "db1 café\n\tmore"), (2, "db1 café\n\tmore")])
        for variant in (*(text.replace("\n", end) for end in ("\r\n", "\r", " \t\n", "\n\n")),
                        text.strip(), "\ufeff" + text, "-- Logs begin at boot --\n" + text,
                        text.replace("\nMar", "\n" + "\0" * 99 + "Mar")):
            self.assertEqual(self.read(variant), clean)

    def test_bytes_that_are_not_text(self):
        text = lines("%b %e %H:%M:%S café", -5, 1, 2)
        self.assertEqual(self.read(text.encode("cp1252")), [(1, "caf\ufffd"), (2, "caf\ufffd")])
        self.assertEqual(self.said.count("iconv"), 1)
        self.refused(1, "not UTF-8", "replay", self.trace(), *self.log(text.encode("utf-16")))
        self.refused(1, "log is compressed; pipe it through zcat", "replay", self.trace(),
                     *self.log(gzip.compress(text.encode())))


class RealPrograms(LogCase):
    """Each line must fall between two readings of the clock."""

    def check(self, write):
        began = datetime.now(UTC).astimezone(BERLIN).replace(microsecond=0)
        text = write(os.environ | {"TZ": "CET-1", "LC_ALL": "C"})
        took = (datetime.now(UTC) - began).total_seconds()
        found = self.shown(self.trace(began, 3600), *self.log(text))
        self.assertEqual(self.said, "")
        self.assertTrue(found and all(0 <= second <= took for second, _ in found), found)
        return [text for _, text in found]

    def test_logger(self):
        tap.needs("logger")
        for form in "--rfc3164", "--rfc5424":
            (text,) = self.check(lambda env: run(
                "logger", "--no-act", "--stderr", "--socket-errors=off", "--socket",
                self.folder / "none", form, "hello", env=env).stderr)
            self.assertRegex(text, "^<13>.* hello$")

    def test_python_with_a_traceback(self):
        def write(env):
            handler = logging.StreamHandler(io.StringIO())
            handler.formatter = logging.Formatter("%(asctime)s %(message)s")
            handler.formatter.converter = lambda seconds: time.gmtime(seconds + 3600)
            logger = logging.Logger("app")
            logger.addHandler(handler)
            try:
                json.loads("?")
            except ValueError:
                logger.exception("failed")
            logger.error("next")
            self.written = handler.stream.getvalue()
            return self.written

        first, second = self.check(write)
        self.assertEqual(first.splitlines(), ["failed", *filter(
            None, self.written.splitlines()[1:-1])])
        self.assertEqual(second, "next")


class Tracebacks(LogCase):
    def test_each_stays_with_its_line(self):
        for form, rest in (
                ("%Y-%m-%d %H:%M:%S.<ms> failed", "java.io.IOException: at 2020-01-01 00:00:00\n"
                 "\tat a.B.c(B.java:9)\nCaused by: a.E\n\t... 3 more"),
                ("%Y/%m/%d %H:%M:%S failed", "panic: no\ngoroutine 1 [running]:\nmain.main()\n"
                 "\t/src/a.go:9 +0x1d\nexit status 2"),
                ("%Y-%m-%d %H:%M:%S.<ms> [7] ERROR:  failed", "\tWHERE t >\n\t2020-01-01 00:00:00\n"
                 "\ttime=2020-01-01T00:00:00Z\n4294967295 rows\n\t+1 more\n7.2 x\n#0 main")):
            first = spell(form, 1).split(" ", 2)[2].removeprefix("[7] ")
            self.assertEqual(self.read(lines(f"{form}\n{rest}", -9, 1, 2, 19)),
                             [(1, f"{first}\n{rest}"), (2, f"{first}\n{rest}")])

    def test_no_line_of_one_passes_for_a_row(self):
        log = self.log(lines("<Z> ERROR failed\n\tat a.B.c(B.java:9)\nsda W \x1b[2J", 1))
        self.assertEqual(self.tool("replay", self.trace(), *log).stdout.splitlines()[1:],
                         ["# note at 1000.000: ERROR failed", "#    |     at a.B.c(B.java:9)",
                          r"#    | sda W \x1b[2J"])

    def test_a_time_of_day_is_none_among_dates(self):
        self.assertEqual(self.read(lines("<Z> INFO hi", 1, 2) + "13:00:05 up 3 days"),
                         [(1, "INFO hi"), (2, "INFO hi\n13:00:05 up 3 days")])
        self.assertRegex(self.said, "log:3: lines like this one stay with the line before")

    def test_a_long_one_is_cut(self):
        for rest in "\n\té" * 20000, "é" * 2**20:
            found = self.read(lines("<Z> INFO hi<rest>", 1).replace("<rest>", rest) +
                              lines("<Z> INFO next", 2))
            self.assertEqual((len(found[0][1].encode()), found[1:]), (32767, [(2, "INFO next")]))
            self.assertIn("log:1: only the first 32767 bytes", self.said)


class Kinds(LogCase):
    def test_dates_alone_make_no_log(self):
        text = lines("%Y-%m-%d %H:%M:%S.%f deploy: done", -2, 1, *range(20, 118))
        self.assertEqual(len(self.read(text + "commit on a call")), 100)
        self.assertIn("'commit' is neither a time nor a function", self.said)
        self.assertEqual(self.seconds(text + lines("<Z> more", 2)), [1, 2])

    def test_a_first_note_with_a_plus_makes_it_none(self):
        text = lines("<Z> INFO hi", -2, 20) + lines("I%Y%m%d %H:%M:%S pasted", 30)
        self.assertEqual(self.seconds(text), [])
        self.assertEqual(self.seconds("# mine\n+0 start\n" + text), [-2, 0, 20, 30])

    def test_a_note_may_quote_a_log(self):
        text = lines('6.000000 saw [%d/%b/%Y:%H:%M:%S %z] "GET /"', 5)
        self.assertEqual(self.read(text), [(1, text[9:-1])])


class Flags(LogCase):
    def test_time_format(self):
        for form, text in (("%d.%m.%Y %H:%M:%S,%f", "<> hi"), ("%y%m%d %I:%M:%S.%f %p %z", "hi <>"),
                           ("%m/%d/%Y %H:%M:%S.%f", "[<>] hi"), ("%Hh%M:%S:%f", "<>: hi")):
            log = lines(text.replace("<>", form), -60, 2.25, 60)
            self.assertEqual([(second, text.strip()) for second, text in
                              self.read(log, "--time-format", form)], [(2.25, "hi")])
        self.assertEqual(self.read(lines('{"to":1,"at":<Nms>,"msg":"hi"}', 2.25), "--time-format",
                                   '"at":%s'), [(2.25, "hi to=1")])
        self.assertEqual(self.seconds(lines("%d.%m. %H:%M:%S.%f x", 1.5), "--time-format",
                                      "%d.%m. %T"), [1.5])

    def test_each_is_for_the_log_before_it_or_for_all(self):
        first, second = self.log(lines("<Z> INFO a", 1), "a"), self.log(lines("<Z> b", 1), "b")
        for flags, wanted in (((*first, "--clock-offset", "+2s", *second),
                               [(1, "b"), (3, "INFO a")]),
                              (("--clock-offset", "-500ms", *first, *second, "--clock-offset", "0"),
                               [(0.5, "INFO a"), (1, "b")])):
            self.assertEqual(self.shown(self.trace(), *flags), wanted)

    def test_slips(self):
        notes = self.log("+1 x")
        for pattern, *flags in (("its sign and unit", *notes, "--clock-offset", "+01:00"),
                                ("give it once", *notes, *["--clock-offset", "1s"] * 2),
                                ("no time of day", *notes, "--time-format", "yyyy-MM-dd HH:mm"),
                                ("'%Q' is no part", *notes, "--time-format", "%T %Q"),
                                ("'%' is no part", *notes, "--time-format", "%T %"),
                                ("too long", *notes, "--time-format", "%T" * 99),
                                ("name it with --notes", "--clock-offset", "1s")):
            self.refused(2, pattern, "replay", self.trace(), *flags)


class Causes(LogCase):
    def test_another_zone_and_the_offset_that_fits(self):
        for minutes, name, offset in ((0, "UTC", "+1h"), (-300, "UTC-05:00", "+6h"),
                                      (330, "UTC+05:30", "-270m")):
            zone = timezone(timedelta(minutes=minutes))
            for form in "%b %e %H:%M:%S hi", "%Y-%m-%d %H:%M:%S INFO hi":
                text = lines(form, -100, 3, 200, began=BEGAN.astimezone(zone))
                self.assertEqual(self.read(text), [])
                self.assertIn(f"machine's, UTC+01:00; it would fit in {name}, "
                              f"with --clock-offset {offset}\n", self.said)
                self.assertEqual(self.seconds(text, "--clock-offset", offset), [3])
                self.assertNotIn("zone", self.said)

    def test_written_notes_in_utc(self):
        self.assertEqual(len(self.read(lines("%F %T hi", 3, began=BEGAN.astimezone(UTC)))), 1)
        self.assertIn("with --clock-offset +1h", self.said)

    def test_a_long_log_says_which_zone_was_assumed(self):
        self.read(lines("%F %T INFO hi", -3600, 0, 3600))
        self.assertIn("no zone, and was read in the traced machine's, UTC+01:00", self.said)

    def test_another_time(self):
        for seconds, cause in (((-9000, -3600), "the last, line 2, is 1 h 0 min before it; give a"),
                               ((400, 500), "the first, line 1, is 6 min after it; give an earl"),
                               ((-2, 13), "line 1 is 2.0 s before it, and line 2 is 3.0 s after")):
            self.assertEqual(self.read(lines("<Z> INFO hi", *seconds)), [])
            self.assertIn(f"no line of log falls inside the recording: {cause}", self.said)

    def test_a_range_without_lines_is_no_fault_of_the_log(self):
        self.assertEqual(self.read(lines("<Z> INFO hi", 1), "--from", "-2s"), [])
        self.assertRegex(self.said, r"\A.*kept 0 of the log's 1 entr.*\n\Z")

    def test_times_that_cannot_be_read(self):
        for form, cause in (("%d/%m/%Y %T hi", "its day, its month or its year first; give --time"),
                            ("%y/%m/%d %T INFO hi", "or its year first"),
                            ("[0.024s][info][gc] hi", "only the time since its JVM started"),
                            ('{"at":<N>}', "no field with a time"),
                            ('{\n  "ts": <N>\n}', "not one object to a line; pipe it through jq"),
                            ("%Y%m%d-%T hi", "a form that is not known; give --time-format")):
            self.assertEqual(self.read(lines(form, *range(30))), [])
            self.assertRegex(self.said, rf"\A.* log:1: the log is skipped, since .*{cause}.*\n\Z")
        self.read(lines("%d/%m/%Y %T hi", 1), "--time-format", "%d.%m.%Y %T")
        self.assertIn("does not fit --time-format", self.said)

    def test_a_time_that_the_log_has_twice(self):
        day, year = 86400, 365 * 86400
        for form, period, cause in (("%T hi", day, "no date"), ("%b %e %T hi", year, "no year")):
            self.read(lines(form, 1, period // 3, period * 2 // 3, period + 2))
            self.assertRegex(self.said, f"log:4: .* as at line 1, .*{cause}")
        self.read(lines("%F %T INFO hi", 1, 1800, -1790, 2))
        self.assertRegex(self.said, "log:4: .* summer time")

    def test_a_recording_without_a_wall_clock(self):
        path = self.file(rec.write([[rec.record(rec.END, START_NS)]]))
        self.assertEqual(self.shown(path, *self.log(lines("<Z> INFO hi", 1, 2))), [])
        self.assertRegex(self.said, r"\A.*log is skipped, .* no wall clock.*\n\Z")


class Length(LogCase):
    def test_a_step_of_the_clock(self):
        step = rec.record(rec.CLOCK, START_NS + 4 * 10**9, utc_offset=3600,
                          wall_ns=(micros(BEGAN) - 3596 * 10**6) * 1000)
        path = self.trace(BEGAN, 10, [step])
        notes = self.log(lines("<Z> INFO hi", -3700, 1, -3594, -3000))
        self.assertEqual(self.shown(path, *notes), [(1, "INFO hi"), (6, "INFO hi")])
        with open(path) as file:
            self.shown("-", *notes, stdin=file)
        self.assertIn("not a pipe", self.said)

    def test_a_recording_that_begins_late(self):
        self.tool("replay", self.trace(), "--from", "+5", "--to", "+8", "-w", "part")
        self.assertEqual(self.shown("part", *self.log(lines("<Z> INFO hi", 1, 6, 9))),
                         [(6, "INFO hi")])

    def test_a_recording_from_a_pipe(self):
        for text in lines("%b %e %T hi", -9, 1, 9, 11), lines("%b %e %T hi", -3599, 900):
            wanted = self.read(text), self.said
            with open(self.trace()) as file:
                self.assertEqual((self.shown("-", "--notes", "log", stdin=file), self.said), wanted)

    def test_a_log_from_a_pipe_takes_no_memory(self):
        """The tool is far smaller than the 200 MB that it is given, even with a sanitizer."""
        padding = lines("<Z> INFO " + "x" * 4000, -5).encode() * 250
        with subprocess.Popen((tap.IOTRACECTL, "replay", self.trace(), "--notes", "-"),
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as tool:
            for _ in range(200):
                tool.stdin.write(padding)
            with open(f"/proc/{tool.pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if "VmHWM" in line)
            output, _ = tool.communicate(lines("<Z> INFO found", 1).encode())
        self.assertIn(b"# note at 1000.000: INFO found", output)
        self.assertLess(peak, 100_000)

    def test_too_much_inside_the_recording(self):
        notes = self.log(lines("<Z> INFO " + "x" * 32000, *(n / 128 for n in range(1100))))
        self.refused(1, "log has too much inside.*--around", "replay", self.trace(), *notes)
        self.assertEqual(len(self.shown(self.trace(), *notes, "--around", "+1,0s")), 1)
        with open(self.trace()) as file:
            said = self.tool("replay", "-", *notes, "-w", "/dev/null", stdin=file).stderr
        self.assertIn("log is left out from 8187.500 ms on", said)


tap.main()
