#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""How the viewer treats its terminal."""
import os
import random
import re
import signal

import recording as rec
import tap
from calls import Scene
from viewing import ViewCase

MODES = "#{alternate_on}#{mouse_any_flag}#{keypad_cursor_flag}#{cursor_flag}"


class Manners(ViewCase):
    def test_a_signal_gives_the_terminal_back(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1,
                       signal.SIGSEGV, signal.SIGABRT):
            with self.subTest(signal=number):
                terminal = self.view(before=("prlimit", "--core=0", "env", "--default-signal"))
                self.assertEqual(terminal.tmux("display", "-p", MODES), "1110\n")
                os.kill(terminal.pid, number)
                status, left = terminal.ended()
                self.assertEqual(status, 128 + number)
                self.assertIn("modes kept", left)
                self.assertEqual(terminal.tmux("display", "-p", MODES), "0001\n")

    def test_it_can_be_suspended(self):
        terminal = self.terminal("env", "PS1=shell:", "bash", "--norc", "-i")
        terminal.enter(f"{tap.IOTRACECTL} view night.iot --open io").shows("TOOK")
        terminal.keys("C-z").shows("Stopped(.*\n)+shell:")
        self.assertEqual(terminal.tmux("display", "-p", MODES), "0001\n")
        terminal.enter("fg").shows("TOOK")
        terminal.keys("Down").is_on(r"5\.100000")
        self.assertEqual(terminal.tmux("display", "-p", MODES), "1110\n")

    def test_resize(self):
        terminal = self.view("night.iot", "--open", "io", "--at", "+8")
        for width, height in (40, 7), (3, 2), (132, 50), (80, 24):
            terminal.tmux("resize-window", "-x", width, "-y", height)
            terminal.keys("1", "5", "?", "q", "3")
            if height > 2:
                terminal.shows(rf"\A(.*\n){{{height - 1}}}\? Help")
                terminal.is_on(r"8\.010000")
        terminal.keys("a").type("kept")
        terminal.tmux("resize-window", "-x", 100, "-y", 30)
        terminal.shows(r"\A(.*\n){28}Note at 8\.010000 \[238\]: kept$")

    def test_the_main_keys_and_the_help_fit_80_columns(self):
        terminal = self.view()
        for key, last in ("1", "Slow"), ("3", "Note"), ("4", "Note"), ("5", "Command"):
            terminal.keys(key).shows(rf"^\? Help  q Quit .* {last}\n\Z")
        terminal.keys("?").shows(r"^1 to 8, Tab .*\nEnter .* narrow to it\nEsc ")
        terminal.keys("Space").shows("hold Shift")

    def test_colour_is_optional(self):
        color = r"\x1b\[(\d+;)*[34][0-7]m"
        self.assertRegex(self.view().screen("-e"), color)
        for before, flags in ((["env", "NO_COLOR=1"], []), ([], ["--color", "never"]),
                              (["env", "TERM=vt100"], [])):
            terminal = self.view("night.iot", *flags, before=before)
            self.assertNotRegex(terminal.screen("-e"), color)
            terminal.shows("[░▒▓█]")
            terminal.keys("3", "j").is_on(r"5\.100000")

    def test_text_stays_text_and_wide_text_stays_in_its_column(self):
        evil = "\x1b]0;owned\x07\x1b[2J\u202e\x9b".encode() + b"\xff"
        scene = Scene().call(evil, 1, 9).io(2, 3, evil, b"/" + evil, comm=b"\x1b[5m\n")
        scene.io(4, 5, None, ("/" + "表" * 60 + "/端").encode(), comm="数据库e\u0301".encode(), pid=7,
                 tid=7)
        scene.add(rec.NOTE, 6, text=evil)
        name = self.file(scene.recording(flags=rec.WITH_CALLS | rec.FILES), os.fsdecode(evil))
        terminal = self.view(name, "--open", "io", before=("env", "LC_ALL=C"))
        terminal.shows(r" 8192 数据库e\u0301\[7\] {9}/表{9}$")
        terminal.keys("Right").shows(r" 8192 数据库e\u0301\[7\] {9}/表{19}$")
        for keys in ["3", "Right"], ["Enter"], ["4"], ["6"], ["Enter", "c"]:
            terminal.keys(*keys).shows(r"x1b.*owned")
        terminal.keys("q", "BSpace").shows(r"  /表+\.\.\.表+/端$")
        self.assertNotIn("owned", terminal.tmux("display", "-p", "#{pane_title}"))
        self.assertRegex(self.quit(terminal), re.escape(r"\x1b]0;owned\x07"))
        self.assertNotIn("owned", terminal.tmux("display", "-p", "#{pane_title}"))

    def test_random_keys(self):
        chance = random.Random(1)
        keys = [*"12345678jkhlfbdugGvm[]nNsSoOi-+*<>Ic!?rp\t\r\r\x7f\x7f", "/wal\r", "t6.1\r",
                "anote\r", "e2\r", "xy", "T1ms\r", "&\x15--comm dd\r", "&\x15\r"]
        terminal = self.view()
        for _ in range(6):
            terminal.type("".join(chance.choices(keys, k=200)))
        terminal.keys("1", "t").type("the end").shows("Go to time: the end")
        terminal.keys("C-c").lacks("the end")
        self.quit(terminal)

    def test_refusals(self):
        self.refused(2, "needs a terminal", "view", "night.iot")
        self.refused(2, "--func is for a live trace", "view", "night.iot", "--func", "main")
        self.refused(2, "never changes or copies", "view", "night.iot", "-w", "copy")
        self.refused(2, "--notes is for a recording", "view", "--notes", "night.iot")
        self.refused(2, "choose overview, waits, .* or in-flight", "view", "--open", "all")
        os.mkfifo(self.folder / "pipe")
        for argv, status, pattern in (
                (["view", "missing"], 1, "cannot open missing"),
                (["view", "night.iot", "--disk", "sdq"], 1, "no disk 'sdq'"),
                (["view", "night.iot", "--at", "noon"], 2, "'noon' is not a time"),
                (["view", "night.iot", "--sort", "p99"], 2, "--sort is for a table"),
                (["view", "-"], 2, "a pipe does not allow"),
                (["view", "pipe"], 2, "a pipe does not allow")):
            ended, left = self.terminal(tap.IOTRACECTL, *argv).ended()
            self.assertEqual(ended, status, left)
            self.assertIn(pattern, left)
        left = self.terminal("env", "TERM=dumb", tap.IOTRACECTL, "view", "night.iot").ended()[1]
        self.assertRegex(left, "cannot draw on a terminal of type 'dumb'(.*\n)+modes kept")


tap.main()
