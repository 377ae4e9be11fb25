#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Stacks and calls of programs whose names are not in their own symbols and DWARF."""
import os
import re
import socket

import devices
import tap
from guest import IS_ARM64, Case, only_if, run, wait_for

BUILT = tap.TOP / "build/tests/selftests/stripped"
HAS_DEBUGINFOD = not IS_ARM64
# The runtime hides its wrappers, and [signal] stands for what sigpanic inlines too.
HIDDEN = re.compile(r"runtime\.(deferCallSave|runOpenDeferFrame|panicmem) ")


def names(stack):
    return [line.split(" (")[0] for line in stack]


class Stripped(Case):
    def setUp(self):
        super().setUp()
        self.disk = devices.null_blk(self)

    def start(self, **environment):
        return self.trace("--disk", self.disk, "--stack",
                          wrapper=["env", *(f"{k}={v}" for k, v in environment.items())])

    def read(self, program, block):
        run(BUILT / program, self.disk.path, "plain", block)

    @tap.long
    def test_go_agrees_with_its_own_traceback(self):
        trace = self.start()
        judged = run(BUILT / "saver", self.disk.path).stdout.split("\n\n")[:-1]
        stacks = [row["stack"] for row in trace.stop().where(op="write") if row["bytes"]]
        self.assertEqual((len(stacks), len(judged)), (2, 2))
        for stack, text in zip(stacks, judged):
            wanted = ["{} ({})".format(*line.split()) for line in text.splitlines()]
            wanted = ["[signal]" if "runtime.sigpanic" in line else line for line in wanted]
            self.assertEqual(*([line for line in lines if not HIDDEN.match(line)] for lines in
                               (stack[names(stack).index("main.write") + 1:], wanted)))
        self.assertIn("[signal]", stacks[1])

    @tap.long
    def test_go_functions(self):
        trace = self.trace_command("--func", "main.save", "--args", "main.save=int,int", "--",
                                   BUILT / "saver", self.disk.path)
        self.assertEqual([call["args"][1] for call in trace.objects
                          if call.get("name") == "main.save"], [0, 4096])

    @tap.long
    def test_split_dwarf_and_mini_debug_info(self):
        trace = self.start()
        for block, program in enumerate(("whole", "split", "packed")):
            self.read(program, block)
        trace.stop()
        whole, split, packed = (trace.where(sector=8 * block)[0]["stack"] for block in range(3))
        self.assertRegex(whole[2], r"folded \(caller.c:\d+\)")
        self.assertEqual(split[:-1], whole[:-1])
        self.assertEqual(names(packed), [name for name in names(whole) if name != "folded"])

    @tap.long
    @only_if(HAS_DEBUGINFOD)
    def test_a_file_from_a_server_is_used_once_it_comes(self):
        whole = (BUILT / "whole").read_bytes()
        build_id = re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", whole, re.S)[1].hex()
        served = self.folder / "served/buildid" / build_id
        served.mkdir(parents=True)
        (served / "debuginfo").write_bytes(whole)
        trace = self.start(DEBUGINFOD_URLS=f"file://{self.folder}/served",
                           DEBUGINFOD_CACHE_PATH=self.folder / "cache")
        wait_for(lambda: self.read("bare", 1) or "folded (caller.c:" in trace.path.read_text(),
                 "a frame from the server's file")

    @tap.long
    @only_if(HAS_DEBUGINFOD)
    def test_a_silent_server_holds_nothing_up(self):
        run("busybox", "ip", "link", "set", "lo", "up")
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(60)
        trace = self.start(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.getsockname()[1]}",
                           DEBUGINFOD_CACHE_PATH=self.folder / "cache", DEBUGINFOD_TIMEOUT=0)
        self.read("bare", 0)
        self.enterContext(server.accept()[0])
        for block in range(1, 10):
            self.read("bare", block)
        wait_for(lambda: re.search(r'"sector": ?72,', trace.path.read_text()), "the last row")
        self.assertEqual([any("bare+0x" in line for line in row["stack"])
                          for row in trace.stop().rows], [True] * 10)
        # Nothing is left that would keep the next trace from asking.
        self.assertEqual([name for _, _, files in os.walk(self.folder / "cache")
                          for name in files if name.startswith("debuginfo")], [])


if __name__ == "__main__":
    tap.main()
