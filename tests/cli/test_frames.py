#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The frames that a stack shows at each instruction of a program, judged by llvm-symbolizer."""
import functools
import json
import os
import re
import tempfile
import unittest
from pathlib import Path

import tap
from common import run

SOURCES = tap.TOP / "tests/fixtures/stack"
SHARED = tempfile.TemporaryDirectory()
COLLECTED = "-ffunction-sections", "-Wl,--gc-sections"


def output(*argv, **more):
    done = run(*argv, **more)
    assert not done.returncode, (argv, done.stderr)
    return done.stdout


@functools.cache
def frames_program():
    """It is linked with the objects of the tool under test."""
    flags = output("make", "-s", "-C", tap.TOP, "print-TOOL_FLAGS", "print-TOOL_LIBS",
                   "print-PLAIN_OBJECTS", env={"PATH": os.environ["PATH"]})
    flags, libraries, objects = map(str.split, flags.splitlines())
    output("ar", "rcT", f"{SHARED.name}/tool.a", *(tap.TOP / name for name in objects))
    output("gcc", *flags, "-o", f"{SHARED.name}/frames", SOURCES / "frames.c",
           f"{SHARED.name}/tool.a", *libraries, cwd=tap.TOP)
    return f"{SHARED.name}/frames"


def instructions(program):
    """Returns the offset in the file of each that is in a function, by its address."""
    address, offset = re.search(r" \.text +PROGBITS +(\w+) (\w+)",
                                output("readelf", "-SW", program)).groups()
    sizes = re.findall(r"^(\w+) (\w+) [tTW] ", output("nm", "-S", program), re.M)
    named = {int(at, 16) + i for at, size in sizes for i in range(int(size, 16))}
    text = output("objdump", "-d", "-j", ".text", "--no-show-raw-insn", program)
    found = (int(at, 16) for at in re.findall(r"^ +(\w+):\t", text, re.M))
    return {at: at - int(address, 16) + int(offset, 16) for at in found if at in named}


def shown(program, offsets, *more, **options):
    """Returns for each offset a list of function and place, which is "" if it has no line."""
    text = output(frames_program(), program, *more, input="".join(f"{at}\n" for at in offsets),
                  **options)
    return [[re.fullmatch(r"(.*?)(?: \((?:(\S+:\d+)|\S+)\))?", line).groups("")
             for line in frames.splitlines()] for frames in text.split("\n\n")[:-1]]


def judged(program, addresses):
    tap.needs("llvm-symbolizer")
    text = output("llvm-symbolizer", "--output-style=JSON", "--functions=short", "-e", program,
                  input="".join(f"{at}\n" for at in addresses))
    return [[(each["FunctionName"],
              f"{Path(each['FileName']).name}:{each['Line']}" if each["Line"] else "")
             for each in json.loads(line)["Symbol"]] for line in text.splitlines()]


def without_symbol(frames):
    """The last frame's name is from the symbols, which the judge spells in another way."""
    return frames[:-1] + [frames[-1][1]]


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def build(self, compiler, source, *flags, name="program"):
        output(compiler, "-O2", "-g", *flags, "-o", name, SOURCES / source, cwd=self.folder)
        return self.folder / name

    def assertAsJudged(self, program, whole=None):
        """@whole is the same code with all its debug data. Returns the frames."""
        code = instructions(whole or program)
        found, wanted = shown(program, code.values()), judged(whole or program, code)
        self.assertEqual((len(found), len(wanted)), (len(code), len(code)))
        for address, ours, theirs in zip(code, found, wanted):
            self.assertEqual(without_symbol(ours), without_symbol(theirs), hex(address))
        self.assertTrue(any(len(frames) > 1 for frames in found))
        return found


class Lines(Case):
    def test_functions_inside_functions(self):
        for flags in ["-gdwarf-5"], ["-gdwarf-4", "-O0"], ["-gdwarf64", "-gz"]:
            with self.subTest(flags):
                found = self.assertAsJudged(self.build("g++", "nested.cc", "-fopenmp", *flags))
                holders = " ".join({frames[-1][0] for frames in found if len(frames) > 2})
                for holder in "with_lambda::", "local::run", "with_threads":
                    self.assertIn(holder, holders)

    def test_dropped_code_lends_nothing(self):
        """The judge too is misled by it, so it is given a link that drops nothing."""
        builds = ("clang", 5, "bfd"), ("clang", 4, "lld"), ("gcc", 5, "gold")
        for compiler, version, linker in builds:
            with self.subTest(compiler=compiler, linker=linker):
                output(compiler, "-O1", f"-gdwarf-{version}", COLLECTED[0], "-c",
                       SOURCES / "dropped.c", cwd=self.folder)
                whole, program = self.folder / "whole", self.folder / "program"
                for path, flags in (whole, ()), (program, COLLECTED):
                    output(compiler, f"-fuse-ld={linker}", *flags, "-o", path, "dropped.o",
                           cwd=self.folder)
                self.assertNotIn("unused", output("nm", program))
                code = instructions(whole)
                wanted = [without_symbol(frames) for frames in judged(whole, code)
                          if frames[-1][0] in ("kept", "main")]
                found = shown(program, instructions(program).values())
                self.assertEqual([without_symbol(frames) for frames in found
                                  if frames[-1][0] in ("kept", "main")], wanted)
                self.assertGreater(len(wanted), 10)
                self.assertEqual({frames[0] for frames in found if frames[-1][0] == "_start"},
                                 {("_start", "")})


if __name__ == "__main__":
    tap.main()
