#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Breakpoints go in and come out under signals, and beside processes that are stuck."""
import contextlib
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import tap
from devices import Disk, ext4, frozen
from guest import IOTRACECTL, Case, ctl, status, wait_for
from layout import PAGE
from probe_support import BUILT, Server

NETLINK_GENERIC = 16
MANY = "--func=some_*"


class Signals(Case):
    def setUp(self):
        super().setUp()
        self.server = Server(self, BUILT / "server-many")

    def kill_midway(self, number, *arguments):
        """Runs the tool, and signals it as soon as the first of 4,000 sites has changed."""
        before = self.server.code()
        process = self.spawn(IOTRACECTL, *arguments)
        while self.server.code() == before:
            self.assertIsNone(process.poll())
        process.send_signal(number)
        self.assertEqual(process.wait(), -number)

    def check_nothing_is_left(self):
        wait_for(lambda: not status()[1], "the trace to go")
        self.assertEqual((self.server.changed_bytes(), self.server.ask("h")), (0, [0]))

    def test_killed_while_arming(self):
        self.kill_midway(signal.SIGKILL, "start", "--pid", self.server.pid, MANY, "-o", self.file())
        self.check_nothing_is_left()

    def test_stop_is_terminated(self):
        ctl("start", "--pid", self.server.pid, MANY, "-w", self.file(), "--detach")
        self.kill_midway(signal.SIGTERM, "stop")
        self.check_nothing_is_left()


class Stuck(Case):
    def setUp(self):
        super().setUp()
        self.point = ext4(self, Disk("vda"))
        self.program = shutil.copy(BUILT / "server", self.folder)
        self.server = Server(self, self.program)
        self.flags = "--pid", self.server.pid, "--func=handle"

    @contextlib.contextmanager
    def stuck(self, *words):
        """Another process holds its mmap lock for as long as the body takes."""
        process = self.spawn(BUILT / "stuck", self.point / "file", *words, bufsize=0,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()

        def asleep():
            return sum(" D " in path.read_text()
                       for path in Path(f"/proc/{process.pid}/task").glob("*/stat"))

        with frozen(self.point):
            for threads in range(1, 3 if "fork" in words else 2):
                process.stdin.write(b"\n")
                wait_for(lambda: asleep() == threads, "it to be stuck")
            yield process
            # This is a real fork(), where Python's own way to run a program is not.
            os.waitpid(os.fork() or os._exit(0), 0)

    def test_stranger_that_maps_only_libc(self):
        with self.stuck():
            trace = self.trace(*self.flags)
            self.server.ask("h")
            self.assertEqual(len(trace.stop().of("call")), 1)
            self.assertEqual((status()[1], self.server.changed_bytes()), ([], 0))

    def test_arming_is_refused(self):
        for how in self.program, "fork":
            with self.subTest(how), self.stuck(how) as process:
                self.assertRefused(ctl("start", *self.flags, check=False), 1,
                                   f"process {process.pid} (stuck)", "fork()")
                self.assertEqual((status()[1], self.server.changed_bytes()), ([], 0))

    def test_removal_waits_and_nothing_waits_for_it(self):
        ending, other = self.trace(*self.flags), self.trace("-d", "sda")
        recording = self.file()
        detached = ctl("start", *self.flags, "--detach", "-w", recording).stdout.strip()
        with self.stuck(self.program) as process:
            name = f"process {process.pid} (stuck)"
            self.assertIn(name, ending.stop().messages)
            self.assertIn(name, ctl("stop", detached).stderr)
            self.assertEqual([(trace["state"], trace.get("blocker")) for trace in status()[1]], [
                ("draining", process.pid), ("running", None), ("draining", process.pid)])
            self.assertIn(name, ctl("status").stdout)
            ctl("mark", "meanwhile")
            with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC) as stranger:
                stranger.bind((0, 0))
            self.assertEqual(len(other.stop().of("note")), 1)
            self.assertEqual(self.server.ask("h"), [0])
            self.assertGreater(self.server.changed_bytes(), 0)
        wait_for(lambda: not status()[1], "the traces to go")
        self.assertEqual(self.server.changed_bytes(), 0)


class Children(Case):
    def test_only_one_thread_lowers_a_semaphore(self):
        """Two could lower it twice, so in a child that is not traced the others leave it be."""
        server = Server(self)
        trace = self.trace("--pid", server.pid, "--no-children", "--usdt=request")
        self.assertEqual(server.ask("tfh"), [1, 0, 1])
        self.assertEqual(len(trace.stop().of("usdt")), 1)

    def test_child_that_loads_an_lld_program_anew(self):
        server = Server(self, BUILT / f"server-lld-for-{PAGE}")
        trace = self.trace("--pid", server.pid, "--usdt=request")
        self.assertEqual([bool(answer) for answer in server.ask("xh")], [False, True])
        self.assertEqual(len(trace.stop().of("usdt")), 1)
        self.assertEqual((server.changed_bytes(), server.ask("h")), (0, [0]))


tap.main()
