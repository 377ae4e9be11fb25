#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The viewer on a live trace, in a real terminal. dd's own counts are the judge."""
import os
import signal
from pathlib import Path

import devices
import tap
from guest import IOTRACECTL, PATIENCE, Case, ctl, replay, status, wait_for
from terminal import Terminal


class Live(Case):
    def start(self, *flags):
        terminal = Terminal(self.file(), IOTRACECTL, "view", *flags, patience=PATIENCE, pause=.2,
                            env=os.environ | {"HOME": str(self.folder)})
        self.addCleanup(terminal.close)
        return terminal

    def view(self, *flags):
        terminal = self.start(*flags)
        terminal.shows("^LIVE")
        return terminal

    def test_it_follows_and_pauses_and_keeps_notes(self):
        disk, path = devices.null_blk(self, delay_ms=20), self.file()
        terminal = self.view("--disk", disk, "--comm", "dd", "-w", path)
        disk.read(5)
        terminal.shows(r"^dd waited(.*\n)+ *\d+% device: the time that nullb(.*\n)+.* 5 I/Os")
        terminal.keys("3", "k").shows("^PAUSED")
        disk.read(7)
        wait_for(lambda: len(replay(path).rows) == 12, "the recording to go on")
        terminal.keys("a").enter("here").is_on("here")
        self.assertEqual(terminal.screen().count(" dd["), 5)
        terminal.keys("8").shows(rf" 5 .* {disk}$")
        terminal.keys("p").shows(rf"^LIVE(.*\n)+.* 12 .* {disk}$")
        code, left = terminal.keys("q").ended()
        self.assertEqual((code, status()[1]), (0, []), left)
        self.assertRegex(left, "12 I/Os(.*\n)+modes kept")
        recorded = replay(path)
        self.assertEqual([(note["text"], note["time_ns"]) for note in recorded.of("note")],
                         [("here", recorded.rows[3]["end_ns"])])

    def test_a_command_and_a_refusal(self):
        reader = " ".join(map(str, devices.null_blk(self).reader(3)))
        terminal = self.start("--open", "io", "--", "sh", "-c",
                              rf"printf 'a\033[2Jb\n'; {reader}; exit 7")
        terminal.shows(r"^ENDED(.*\n)+(.* dd\[.*\n){3}")
        terminal.keys("a").shows("give -w FILE")
        code, left = terminal.keys("q").ended()
        self.assertEqual(code, 7)
        self.assertIn(r"a\x1b[2Jb", left)
        code, left = self.start("--disk", "nowhere").ended()
        self.assertRegex(f"{code} {left}", r"\A1 iotracectl: .*nowhere")

    def test_the_trace_goes_with_the_viewer(self):
        terminal = self.view("--disk", devices.null_blk(self))
        self.assertEqual(len(status()[1]), 1)
        os.kill(terminal.pid, signal.SIGKILL)
        wait_for(lambda: not status()[1], "the trace to go")

    @tap.long
    def test_a_pause_keeps_a_mark_that_came_last(self):
        disk = devices.null_blk(self)
        terminal = self.view("--disk", disk, "--open", "io")
        disk.read(100)
        terminal.shows("sector 792")
        ctl("mark", "last")
        terminal.shows("note: last")
        terminal.keys("g").shows("^PAUSED(.*\n)+.*sector 0$")
        terminal.keys("G").shows("sector 792\n.*note: last")

    @tap.long
    def test_its_past_stays_within_its_memory(self):
        def memory():
            return max(link.stat().st_blocks * 512
                       for link in Path(f"/proc/{terminal.pid}/fd").iterdir()
                       if "iotrace-live" in os.readlink(link))

        def read_and_mark(text):
            for _ in range(10):
                disk.read(15000)
            ctl("mark", text)

        disk = devices.null_blk(self)
        terminal = self.view("--disk", disk, "--history", "1M", "--buffer-size", "64M", "--open",
                             "io")
        read_and_mark("first")
        terminal.shows("note: first")
        self.assertLess(memory(), 5 << 18)
        terminal.keys("g").shows(r"^PAUSED \(p follows\)  (?!0\.000)")
        paused = terminal.screen()
        read_and_mark("second")
        ctl("stop", "--all")
        terminal.keys("!").shows("300000 I/Os")
        terminal.keys("q").shows("TOOK")
        wait_for(lambda: memory() < 5 << 19, "the backlog to go")
        terminal.keys("G").shows("note: first")
        terminal.keys("g")
        wait_for(lambda: terminal.screen() == paused, "the same rows")
        terminal.keys("p", "G").shows(r"^ENDED(.*\n)+.* dd\[.*\n.*note: second")
        terminal.keys("O", "O").shows("No earlier note")
        self.assertNotIn("damaged", terminal.screen())


tap.main()
