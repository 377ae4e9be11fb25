#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The line from which compiled code has called C. The judge is debug.traceback()."""
import fcntl
import os
import re
import termios
import unittest

import lua_support as lua
import tap

LAST_READS = 6


class Sites(unittest.TestCase):
    def advance(self, program, reads):
        pipe = program.process.stdin.fileno()
        os.write(pipe, bytes(reads))
        lua.wait_for(lambda: not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))), "the reads")
        program.settle()

    @lua.on_each_build
    def test_the_last_reads_of_each_loop(self, build):
        expected, done, compiled = lua.tracebacks(build), 0, set()
        with lua.start(build, "sites.lua", "-") as program:
            for at, (shape, frames) in enumerate(expected):
                if [shape] == [later for later, _ in expected[at + LAST_READS:][:1]]:
                    continue
                self.advance(program, at - done)
                done = at
                text = program.text("bt").replace(f"{lua.FIXTURES}/", "")
                compiled |= {shape} if "in trace #" in text else set()
                with self.subTest(shape=shape, read=at):
                    if shape != "by_type" or "approximate" not in text:
                        found = re.findall(r"(?m)^(sites.*?)(?: \(in trace #\d+\))?$", text)
                        self.assertEqual(found, frames)
        self.assertEqual(compiled, {shape for shape, _ in expected})


if __name__ == "__main__":
    tap.main()
