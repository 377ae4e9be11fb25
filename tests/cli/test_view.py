#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The viewer's panes, in a real terminal. What 'why', 'report' and 'replay' print is the judge."""
import re
import shlex

import recording as rec
import tap
from calls import Scene, at, crossing
from common import head
from long_scene import IOS, NOTED, SLOW, WAITS, long_chunks, long_recording
from viewing import ViewCase


def times(terminal):
    return re.findall(r"^ +(\d+\.\d{6}) ", terminal.screen(), re.M)


def functions(terminal):
    return re.findall(r"^.{12}([ +]).*? \| (.*?)(?: at .*| waited .*|:wal.*)?$", terminal.screen(),
                      re.M)


class Panes(ViewCase):
    def test_it_opens_on_the_verdict_and_the_heat_map(self):
        terminal = self.view()
        words = " ".join(terminal.screen().split())
        self.assertIn(self.tool("why", "night.iot").stdout.splitlines()[0], words)
        self.assertIn(self.objects("why", "night.iot")[-4]["because"], words)
        # Each of 70 columns is a seventh of a second. Two I/Os took 1.5 s, and end at 7.5 and 7.6.
        top = terminal.shows(r"^ +(1\.0 s|524 ms) (.*)$")[2]
        self.assertEqual([x for x, cell in enumerate(top) if cell in "░▒▓█"], [52, 53])
        terminal.keys("m").shows("Each wait, by")
        terminal.keys("m").shows("Each call, by")
        self.assertEqual(self.quit(terminal).split(), "modes kept exit 0".split())

    def test_a_stretch_narrows_every_view(self):
        terminal = self.view()
        terminal.keys("t").enter("5.95").shows(r"^5\.\d+ to [56]\.\d+ s: 0 I/Os")
        terminal.keys("S-Right", "C-Up",
                      *["Right"] * 4).shows(r": 2 I/Os, the slowest at least 262 ms")
        terminal.keys("Enter").shows(r"^5\.\d+ to 6\.\d+ s of 10\.0 s")
        terminal.shows("nothing waited for it")
        terminal.keys("3").shows("TOOK")
        self.assertEqual(times(terminal), ["6.200000", "6.400000"])
        terminal.keys("2").shows("There is nothing of this kind")
        terminal.keys("8").shows(r" 1 .* sda$")
        terminal.keys("Escape").shows(r"^0\.000 to 10\.000 s  (.*\n)+postgres waited 1\.5 s")

    def test_the_mouse(self):
        for name in "screen", "xterm":
            self.click_about(self.view(before=("env", f"TERM={name}")))

    def click_about(self, terminal):
        y = terminal.screen().splitlines().index(terminal.shows(r"^.*[░▒▓█].*$")[0])
        terminal.mouse(9 + 49, y, 9 + 55).shows(r"^[67]\.\d+ to [78]\.\d+ s of 10\.0 s")
        terminal.mouse(22, 0).is_on(r"7\.500200 .* /db/wal")
        terminal.mouse(30, 4).is_on(r"7\.600000 .* dd\[238\]")
        terminal.mouse(30, 4, button=64).is_on(r"7\.500200")
        terminal.mouse(30, 3).shows(r"^sda W 8192 at 2,")
        terminal.mouse(1, 23).shows("choose a view")

    def test_a_wait_opens_into_its_chain(self):
        terminal = self.view()
        terminal.keys("2",
                      "End").is_on(r"1500\.000 postgres\[4211\] +journal +fdatasync\(/db/pg_wal")
        terminal.keys("Enter").shows(
            r"1\.4 s \(93%\) journal, because of commits, held up by requests of dd\[238\](.*\n)+"
            r".*Chain.*\n +jbd2_log_wait_commit\n +jbd2/sda-8\[99\] __wait_on_buffer\n")
        terminal.shows(r"Stack:\n  fdatasync \[libc.so.6\]\n  flush_log \(xlog.c:90\)")
        terminal.keys("Escape").is_on(r"7\.500250")

    def test_an_io_has_its_stacks_and_what_else_was_in_flight(self):
        terminal = self.view("night.iot", "--comm", "postgres", "--open", "io", "--at", "+2")
        terminal.is_on(r"7\.500200 +1500\.000 sda +W +8192 postgres\[4211\] +/db/wal")
        terminal.keys("Enter").shows(
            r"Lua stack:\n  app.lua:12\n\nStack:\n  pwrite64 .*\n  flush_log")
        terminal.keys("/").enter("^container ").shows(r"^Details.*\ncontainer +pg$")
        terminal.keys("i").shows("In flight on that disk 6.000 to 7.500 s")
        self.assertEqual(times(terminal), ["6.200000", "7.500200", "7.600000"])
        terminal.is_on("postgres")
        terminal.keys("Escape").shows("--comm postgres")
        self.assertEqual(times(terminal), ["1.002200", "7.500200"])

    def test_the_flow_folds(self):
        terminal = self.view("night.iot", "--open", "flow", "--comm", "postgres", size=(160, 30))
        flow = self.tool("replay", "night.iot", "--comm", "postgres").stdout.splitlines()[1:]
        self.assertEqual([line[13:] for line in terminal.screen().splitlines()[3:-2] if line],
                         [line[:147] for line in flow if not re.search(r"/\* (lua|stack):", line)])
        terminal.keys("j", "j", "j", "j", "-").is_on(r"\+ +2\.200 ms .* flush_log\(\);")
        self.assertEqual(functions(terminal)[2:5],
                         [(" ", "  /* postgresql"), ("+", "  flush_log();"),
                                                    (" ", "} /* commit */")])
        terminal.keys("Enter").shows(r"^duration +2\.200 ms")
        terminal.keys("q", "-").is_on(r"\+ +2\.400 ms .* commit\(\);")
        terminal.keys("*").shows(r"\+ +1\.500  s .* commit\(\);")
        self.assertEqual(functions(terminal), [("+", "commit();")] * 2)
        terminal.keys("j", "+").is_on(r"6\.000000  .* commit\(\) \{")
        self.assertEqual([text for _, text in functions(terminal)[2:]],
                         ["  getpid();", "  /* postgresql", "  flush_log();", "} /* commit */"])
        terminal.keys("*").lacks(r"\d \+")

    def test_a_fold_hides_only_its_own_coroutine(self):
        terminal = self.view(self.file(crossing().recording()), "--open", "flow", size=(160, 30))
        terminal.keys("-").is_on(r"\+.* #1 upload\(\)")
        self.assertEqual([text for _, text in functions(terminal) if text.startswith("#")][1:],
                         ["#2 backup() {", "#2   save();", "#2 } /* backup */"])

    def test_a_fold_holds_however_long_the_call(self):
        scene = Scene().call("outer", 1, 9000).call("after", 9001, 9002)
        for n in range(2, 8000, 2):
            scene.call("inner", n, n + 1, 1).call("other", n, n + 1, tid=7)
        terminal = self.view(self.file(scene.recording()), "--open", "flow")
        terminal.keys("-").is_on(r"\+.* outer\(\) \{")
        terminal.keys("t").enter("0.003").is_on(r"0\.003000 .* other")
        self.assertNotIn("inner", terminal.screen())
        terminal.keys("End").shows(r"\+ +8\.999 ms .* \} /\* outer \*/\n.* after\(\);")
        terminal.keys("k", "+").is_on(r"0\.000001  .* outer\(\) \{")
        terminal.shows("inner")

    def test_the_flow_has_the_lines_of_replay_wherever_it_is_entered(self):
        scene = Scene().io(1e6, 1.19e6, None, sector=1).io(1.15e6, 1.34e6, None, sector=2)
        for us in range(900_000, 1_700_000, 200):
            scene.call("busy", us, us + 1, tid=7)
        for us in range(1_000_000, 1_600_000, 60_000):
            scene.io(us, us + 5, None, tid=8, sector=3)
        scene.span("request", 0.99e6, 1.6e6, flags=rec.HIT_KEYED, tid=8,
                   args=rec.hit_values(at(0.99e6), role=rec.LEG_START_ROLE))
        path = self.file(scene.recording(flags=rec.WITH_CALLS | rec.WITH_SPANS | rec.WITH_KEYS))
        terminal = self.view(path, "--open", "flow", size=(120, 24))
        terminal.keys("/").enter(" at [12],").is_on(r"1\.000000 +190\.000 ms .* at 1,")
        terminal.keys("n").is_on(r"1\.150000 +190\.000 ms .* at 2,")
        terminal.keys("n").shows("No later match")
        terminal.keys("t").enter("1.19").is_on(r"1\.190000")
        self.assertNotIn("io:", terminal.screen())
        terminal.keys("t").enter("1.6").shows(r"request\(\); /\* held 10 I/Os")
        self.assertIn("held at least 5 I/Os", self.tool("replay", path, "--from", "+1.3").stdout)

    def test_tables_sort_and_open(self):
        terminal = self.view(size=(200, 24))

        def names():
            return re.findall(r"  (\w+\[\d+\]|\[unknown)", terminal.screen())

        for key, by in ("5", "process"), ("6", "file"), ("7", "container"), ("8", "disk"):
            terminal.keys(key).shows(f" {by.upper()}▼?$")
            report = self.tool("report", "night.iot", "--by", by).stdout.splitlines()
            rows = report[next(n for n, line in enumerate(report) if by.upper() in line.split()):]
            shown = terminal.screen().replace("▼", " ").splitlines()[2:-2]
            self.assertEqual([line.split() for line in shown if line],
                             [line.split() for line in rows[:(rows + [""]).index("")]])
        heading = terminal.keys("5").shows(r"^.* PROCESS$")[0]
        terminal.mouse(heading.index("IOS"), 2).shows("IOS▼")
        self.assertEqual(names(), ["dd[238]", "postgres[4211]", "[unknown"])
        terminal.keys("I").shows("IOS▲")
        self.assertEqual(names(), ["[unknown", "postgres[4211]", "dd[238]"])
        terminal.keys("<").shows("MAIN_CAUSE▼")
        for key, row, ends in (("5", "dd", 4), ("5", "unknown", 1), ("6", "backup", 4),
                               ("7", "pg", 2), ("7", "host", 4), ("8", "nvme", 1)):
            terminal.keys(key, "Home", "/").enter(row).is_on(row)
            terminal.keys("Enter").shows("TOOK")
            self.assertEqual(len(times(terminal)), ends, row)
            terminal.keys("Escape").is_on(row)

    def test_a_narrow_table_keeps_the_sorted_column_in_sight(self):
        terminal = self.view("night.iot", "--open", "disks", "--sort", "max")
        terminal.shows(r"MAX\S*▼.* DISK$")
        terminal.is_on(r"1500\.000 .* sda$")

    def test_filters_are_those_of_replay(self):
        terminal = self.view("night.iot", "--open", "io")
        terminal.keys("&").enter("--min-lat 5").shows("--min-lat '5': give a time with its unit")
        terminal.enter("0ms --path '*.tar' --to +7").shows(
            r"7\.000 s of .* --min-lat 50ms --path '\*")
        self.assertEqual(times(terminal), ["5.100000", "6.200000"])
        terminal.keys("&", "C-u").enter("--disk sdq").shows("no disk 'sdq' in night.iot")
        terminal.keys("Escape").lacks("Filter: ")
        self.assertEqual(times(terminal), ["5.100000", "6.200000"])
        terminal.keys("Escape").shows("8.010000")

    def test_times_are_typed_as_people_read_them(self):
        terminal = self.view("night.iot", "--open", "io")
        for typed, found in (("6.3", "6.4"), ("-2s", "8.01"), ("23:13:25", "5.1"), ("12.55", "7.6"),
                             ("2023-11-14T22:13:26Z", "6.2"), ("500ms", "1.0022")):
            terminal.keys("t").enter(typed).is_on(f" {found}0* ")
        terminal.keys("t").enter("noon").shows("'noon' is not a time")

    def test_the_command_line_gives_the_same_screen(self):
        (self.folder / "it's.txt").write_text("+6 from a file\n")
        for keys in ["3", "j", "j", "[", "j", "j"], ["6", "j", "Enter", "End", "k", "k",
                                                     "i"], ["5", ">"]:
            terminal = self.view("night.iot", "--notes", "it's.txt", "--comm", "[a-z]*")
            terminal.keys(*keys, "c").shows("opens the same view")
            terminal.keys("q").lacks("opens the same view")
            screen, cursor = terminal.screen(), terminal.cursor()
            lines = [shlex.split(line) for line in self.quit(terminal).splitlines()
                     if line.startswith("iotracectl ")]
            again = self.view(*lines[0][2:])
            self.assertEqual((again.screen(), again.cursor()), (screen, cursor))
            self.assertEqual(len(lines), 1 if "i" in keys else 2)
            for words in lines[1:]:
                self.assertIn("postgres", self.tool(*words[1:]).stdout)

    def test_what_is_missing_is_said(self):
        terminal = self.view(self.file(long_recording()[:300_000]))
        terminal.shows("cut short")
        terminal = self.view(self.sample)
        terminal.shows("no verdict, since this was recorded without --waits")
        terminal.keys("2").shows("made without --waits")
        terminal.keys("6").shows("has nothing by file")
        terminal = self.view(self.file(rec.write([head()])), "--open", "flow")
        terminal.keys(*"aeis-*[", "Enter", "1", "Enter", "5", "Enter").shows("nothing to count")
        self.quit(terminal)


class Long(ViewCase):
    def views(self):
        """With an index of its own, and with one that is made as it is read."""
        self.tool("replay", self.file(long_recording(), "old.iot"), "--compress", "-w", "new.iot")
        return [self.view(name, size=(420, 104)) for name in ("new.iot", "old.iot")]

    def test_both_have_one_overview(self):
        screens = []
        for terminal in self.views():
            terminal.shows(r"^9 lost  0\.000 to 24\.001 s(.*\n)+This may be incomplete: 9 lost")
            screens.append(terminal.screen().splitlines()[2:])
        self.assertEqual(*screens)
        self.assertEqual(terminal.shows("^.*[─^]{9}.*$")[0].count("!"), 3)

    def test_paging_leaves_out_no_row(self):
        for terminal in self.views():
            terminal.keys("3", "t").enter("4.0").is_on(r" 4\.000000")
            ms, seen = 4000, set()
            for key, by in [("Space", 99)] * 8 + [("b", -99)] * 20:
                ms += by
                terminal.keys(key).is_on(rf" {ms / 1000:.6f} ")
                seen |= set(re.findall(r"^ +(\d+\.\d+) .*/f(\d+)$", terminal.screen(), re.M))
            numbers = sorted(round(float(time) * 1000) for time, _ in seen)
            self.assertEqual(numbers, list(range(numbers[0], numbers[0] + 21 * 99)))
            self.assertEqual({(f"{each['sector'] / 1000:.6f}", each["file"].split("/f")[1])
                              for each in self.ios("old.iot", "--from", f"+{numbers[0]}ms", "--to",
                                                   f"+{numbers[-1]}ms")}, seen)

    def test_a_damaged_index_is_made_anew(self):
        self.tool("replay", self.file(long_recording(), "old.iot"), "-w", "new.iot")
        data = bytearray((self.folder / "new.iot").read_bytes())
        for offset, flags, _, body, _ in list(rec.chunks(bytes(data))):
            data[offset + 70] ^= flags & rec.OF_INDEX and not body[16]
        terminal = self.view(self.file(data), "--open", "io", "--at", "20", size=(420, 24))
        terminal.shows("^9 lost  damaged")
        terminal.keys("t").enter("13").is_on(r" 13\.000000 .*/f13000$")

    def test_a_size_capped_recording_that_has_wrapped(self):
        first, *rest = long_chunks()
        path = self.file(rec.size_capped([first, *rest[50:]], 3_000_001, at(5e6), 5001))
        terminal = self.view(path, "--open", "io", size=(420, 24))
        terminal.shows(r"5\.000 to 24\.001 s")
        terminal.is_on(r" 5\.001000")
        for ms in 23_000, 9001, 17_002:
            terminal.keys("t").enter(f"{ms}ms").is_on(rf" {ms / 1000:.6f} .*/f{ms}$")
        self.assertNotIn("damaged", terminal.screen())

    def test_a_long_reading_can_be_stopped(self):
        """strace makes each read slow."""
        terminal = self.view(self.file(long_recording()), before=(
            "strace", "-o", "calls", "-P", "test.iot", "-e", "inject=read:delay_enter=100ms"))
        terminal.shows("only the first")
        terminal.keys("5").shows("Reading, at")
        terminal.keys("Escape").shows("Stopped")
        terminal.keys("1").shows(r"only the first(.*\n)+.*I/Os")

    def test_jumps(self):
        for terminal in self.views():
            def lands(ms, *keys, what=""):
                terminal.keys(*keys).is_on(rf"^ +{ms / 1000:.6f} .*{what}")

            lands(SLOW[0], "s", what="900.000")
            lands(SLOW[1], "s")
            terminal.keys("s").shows("No later I/O of 524 ms or more")
            lands(NOTED, "O", what="note: deploy")
            lands(SLOW[0], "S")
            terminal.keys("/").enter("eio|f19999$")
            lands(7777, what="EIO")
            lands(19_999, "n")
            lands(7777, "N")
            lands(IOS, "G")
            lands(1, "g")
            lands(WAITS[0], "2", what="dd")
            self.assertEqual(len(times(terminal)), len(WAITS) + 4)
            terminal.keys("3", "&").enter("--pid 105").shows("--pid 105")
            terminal.keys("G").shows(r" 23\.9")
            expected = [f"{sector / 1000:.6f}"
                        for sector in self.sectors("old.iot", "--pid", "105")]
            self.assertIn("21.000000 lost 3", terminal.screen())
            self.assertEqual(times(terminal), sorted([*expected[-98:], "21.000000"]))
            # The file of that I/O is named three seconds before it.
            terminal.keys("&", "C-u").enter("--path */f1").shows(r"--path .\*/f1")
            terminal.keys("T").enter("500ms").keys("G")
            lands(SLOW[0], "S", what="/f1$")


tap.main()
