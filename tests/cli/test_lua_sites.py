#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The line from which compiled code has called C. The judge is debug.traceback()."""
import fcntl
import os
import random
import re
import termios
import unittest

import lua_support as lua
import tap

LAST_READS = 10
TRACE_IR, TRACE_SNAPSHOTS, TRACE_MCODE, IR_BIAS = 32, 48, 88, 0x8000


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
                    if shape not in lua.DOUBTFUL_SHAPES or "approximate" not in text:
                        found = re.findall(r"(?m)^(sites.*?)(?: \(in trace #\d+\))?$", text)
                        self.assertEqual(found, frames)
        self.assertEqual(compiled, {shape for shape, _ in expected})

    def test_a_damaged_trace_ends_the_search(self):
        reads = [at for at, (shape, _) in enumerate(lua.tracebacks("luajit2")) if shape == "method"]
        with lua.start("luajit2", "sites.lua", "-") as program:
            self.advance(program, reads[-2])
            core = lua.CoreCopy(lua.take_core(program.pid))
            frames = program.json("bt")[:2]
            trace = int(program.one("trace", frames[0]["trace"])["address"], 16)
        places = [trace, core.peek(trace + TRACE_SNAPSHOTS), core.peek(trace + TRACE_MCODE),
                  core.peek(trace + TRACE_IR) + IR_BIAS * 8 - 256,
                  *(int(frame["proto"], 16) for frame in frames)]
        whole, dice, answers = bytes(core.data), random.Random(1), set()
        for _ in range(100):
            core.data[:] = whole
            for _ in range(12):
                core.data[core.offset(dice.choice(places)) + dice.randrange(400)] = \
                    dice.randrange(256)
            core.path.write_bytes(core.data)
            result = core.run("bt")
            self.assertIn(result.returncode, (0, 1), result.stderr)
            self.assertNotRegex(result.stderr, "Sanitizer|runtime error")
            answers.add(result.stdout)
        self.assertGreater(len(answers), 2)


if __name__ == "__main__":
    tap.main()
