#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A program or a library is deployed during a trace. It must run as it does untraced."""
import mmap
import os
import shutil
import subprocess
import sys
from pathlib import Path

import tap
from devices import Disk, ext4
from guest import Case, ctl, json_lines, replay, run, status, wait_for
from probe_support import BUILT, Server

# It prints the library's price(100) for each line of input.
USER = """import ctypes, sys
price = ctypes.CDLL(sys.argv[1]).price
for _ in sys.stdin: print(price(100), flush=True)"""


def in_place(new, path, flags=0):
    with open(os.open(path, os.O_WRONLY | flags), "wb") as file:
        file.write(new.read_bytes())


def through_a_mapping(new, path):
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:] = new.read_bytes()


def cut_by_name(new, path):
    os.truncate(path, 0)
    in_place(new, path)


WRITERS = {
    "cp": lambda new, path: run("cp", new, path),
    "cp -p": lambda new, path: run("cp", "-p", new, path),
    "without waiting": lambda new, path: in_place(new, path, os.O_NONBLOCK),
    "through a mapping": through_a_mapping,
    "cut by name": cut_by_name,
}


class Deploy(Case):
    def installed(self, name, folder=None):
        path = (folder or self.folder) / f"{name}-{self.file().name}"
        shutil.copy(BUILT / name, path)
        # So that "cp -p" leaves the size and the time as they were.
        shutil.copystat(BUILT / name.replace("1", "2"), path)
        return path

    def user_of(self, library):
        user = self.spawn(sys.executable, "-SIc", USER, library, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0)

        def price():
            user.stdin.write(b"\n")
            return int(user.stdout.readline())
        return user, price

    def check_overwritten(self, write, folder=None):
        app = self.installed("price-1", folder)
        trace = self.trace(f"--func=price@{app}", "--retval=price=int", "--strict")
        self.assertEqual(run(app).stdout, "101\n")
        write(BUILT / "price-2", app)
        self.assertEqual(run(app).stdout, "102\n")
        wait_for(lambda: trace.printed("its probes were removed"), "the note")
        trace.stop(expected_status=3)
        self.assertEqual([call["retval"] for call in trace.of("call")], [[101]])
        self.assertEqual(trace.summary["files_changed"], 1)
        self.assertIn(f"{app} changed: it was opened for writing", trace.messages)

    def check_replaced(self, app, replace):
        trace = self.trace(f"--func=price@{app}")
        replace()
        wait_for(lambda: trace.printed("a new file of that name is not"), "the note")
        trace.stop()

    def test_replaced_with_a_link_kept(self):
        app = self.installed("price-1")
        self.check_replaced(app, lambda: (os.link(app, self.file()),
                                          os.rename(self.installed("price-2"), app)))

    def test_each_way_to_overwrite_a_program(self):
        for name, write in WRITERS.items():
            with self.subTest(name):
                self.check_overwritten(write)

    def test_on_a_disk_and_on_an_overlay(self):
        point = ext4(self, Disk("vda"))
        self.check_overwritten(WRITERS["cp -p"], point)
        for name in "lower", "upper", "work", "merged":
            (point / name).mkdir()
        below = point / "merged" / self.installed("price-1", point / "lower").name
        run("mount", "-t", "overlay", "overlay", point / "merged", "-o",
            f"lowerdir={point}/lower,upperdir={point}/upper,workdir={point}/work")
        self.addCleanup(run, "umount", point / "merged")
        self.check_overwritten(in_place, point / "merged")
        self.check_overwritten(lambda new, path: in_place(new, point / "upper" / path.name),
                               point / "merged")
        # This copies it up, so that later runs are of another inode.
        self.check_replaced(below, lambda: below.chmod(0o700))

    def test_library_in_use_is_written_in_place(self):
        results = []
        for traced in False, True:
            library = self.installed("libprice-1.so")
            user, price = self.user_of(library)
            first = price()
            trace = traced and self.trace("--pid", user.pid, f"--func=price@{library}")
            second = price()
            in_place(BUILT / "libprice-2.so", library)
            results.append((first, second, price(), self.user_of(library)[1]()))
        self.assertEqual(results, 2 * [(101, 101, 102, 102)])
        self.assertEqual(len(trace.stop().of("call")), 1)

    def test_new_trace_sees_the_new_build(self):
        app = self.installed("price-1")
        flags = f"--func=price@{app}", "--retval=price=int"
        old = self.trace(*flags)
        run(app)
        run("cp", BUILT / "price-2", app)
        new = self.trace(*flags)
        self.assertEqual(run(app).stdout, "102\n")
        self.assertEqual([[call["retval"] for call in trace.stop().of("call")]
                          for trace in (old, new)], [[[101]], [[102]]])

    def test_library_cut_short_under_its_user(self):
        """The kernel cannot remove a uprobe past the end of a file, so that has to wait."""
        library = self.installed("libprice-1.so")
        user, price = self.user_of(library)
        price()
        trace = self.trace("--pid", user.pid, f"--func=price@{library}")
        os.truncate(library, 0)
        wait_for(lambda: status()[1][0].get("blocker") == user.pid, "the blocker")
        in_place(BUILT / "libprice-2.so", library)
        wait_for(lambda: status()[1][0]["sites"] == 0, "the removal")
        self.assertEqual(trace.stop().summary["files_changed"], 1)

    def test_replaced_by_rename(self):
        program = Path(shutil.copy(BUILT / "server", self.folder))
        server = Server(self, program)
        trace = self.trace("--pid", server.pid, "--func=handle", "--strict")
        program.chmod(0o700)
        run("cat", program)
        os.rename(shutil.copy(BUILT / "price-2", self.folder), program)
        server.ask("hh")
        wait_for(lambda: trace.printed("a new file of that name is not"), "the note")
        self.assertEqual(len(trace.stop().of("call")), 2)
        self.assertIn(f"{program} changed: it was replaced", trace.messages)

    def test_open_calls_end_and_a_detached_trace_tells(self):
        program = Path(shutil.copy(BUILT / "server", self.folder))
        plugin = Path(shutil.copy(BUILT / "libplugin.so", self.folder))
        server, recording = Server(self, program, plugin=plugin), self.file()
        server.ask("p")
        ctl("start", "--pid", server.pid, "--func=exchange", "--usdt=plugin:*", "--detach", "-w",
            recording)
        self.assertEqual(server.ask("p"), [1])
        plugin.open("r+b").close()
        self.assertEqual(server.ask("p"), [0])
        stopped = ctl("stop", "--strict", "--format=json", check=False)
        self.assertEqual((stopped.returncode, json_lines(stopped.stdout)[0]["files_changed"]),
                         (3, 1))
        played = replay(recording)
        note, = played.of("note")
        self.assertIn("libplugin.so changed", note["text"])
        self.assertIn(("open", note["time_ns"]),
                      [(call["end"], call["end_ns"]) for call in played.of("call")])
        self.assertEqual(ctl("replay", recording, "--strict", check=False).returncode, 3)


tap.main()
