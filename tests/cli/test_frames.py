#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The frames that a stack shows at each instruction of a program, judged by llvm-symbolizer
and by Go's own tools."""
import functools
import json
import os
import random
import re
import tempfile
import unittest
from pathlib import Path

import tap
from common import run

SOURCES = tap.TOP / "tests/fixtures/stack"
SHARED = tempfile.TemporaryDirectory()
GO_ENVIRONMENT = {"GOCACHE": f"{SHARED.name}/cache", **os.environ}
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


def text_of(program):
    """Returns the address and the offset of .text."""
    found = re.search(r" \.text +PROGBITS +(\w+) (\w+)", output("readelf", "-SW", program))
    return int(found[1], 16), int(found[2], 16)


def instructions(program):
    """Returns the offset in the file of each that is in a function, by its address."""
    address, offset = text_of(program)
    sizes = re.findall(r"^(\w+) (\w+) [tTW] ", output("nm", "-S", program), re.M)
    named = {int(at, 16) + i for at, size in sizes for i in range(int(size, 16))}
    text = output("objdump", "-d", "-j", ".text", "--no-show-raw-insn", program)
    found = (int(at, 16) for at in re.findall(r"^ +(\w+):\t", text, re.M))
    return {at: at - address + offset for at in found if at in named}


def located(program, offsets, *more, **options):
    """Returns for each offset the lines of its frames, and one for the step to its caller."""
    text = output(frames_program(), program, *more, input="".join(f"{at}\n" for at in offsets),
                  **options)
    return [each.splitlines() for each in text.split("\n\n")[:-1]]


def parsed(lines):
    """Returns a list of function and place, which is "" if it has no line."""
    return [re.fullmatch(r"(.*?)(?: \((?:(\S+:\d+)|\S+)\))?", line).groups("")
            for line in lines[:-1]]


def shown(*arguments, **options):
    return [parsed(lines) for lines in located(*arguments, **options)]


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

    def assertAsJudged(self, program, whole=None, code=None):
        """@whole is the same code with all its debug data. Returns the frames."""
        code = code or instructions(whole or program)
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


@functools.cache
def go_program(*flags):
    program = Path(tempfile.mkdtemp(dir=SHARED.name)) / "program"
    output("go", "build", *flags, "-o", program, SOURCES / "saver.go", env=GO_ENVIRONMENT)
    return program


def functions(program):
    text = output(tap.IOTRACECTL, "list", "funcs", "--format", "json", program)
    return {int(row["address"], 16): row for row in map(json.loads, text.splitlines())}


class Go(Case):
    """A program linked with -s -w has the same code at the same addresses as one that is not."""

    def setUp(self):
        super().setUp()
        self.whole, self.bare = go_program(), go_program("-ldflags=-s -w")
        self.assertNotRegex(output("readelf", "-SW", self.bare), r"\.symtab|debug_")

    def code(self, *packages):
        """Returns the offset of each address in those packages' functions."""
        address, offset = text_of(self.whole)
        found = re.findall(rf"^(\w+) (\w+) [tT] (?:{'|'.join(packages)})\.",
                           output("nm", "-S", self.whole), re.M)
        return {at: at - address + offset for start, size in found
                for at in range(int(start, 16), int(start, 16) + int(size, 16))}

    def test_frames_equal_those_of_addr2line_and_dwarf(self):
        code = self.code("main", "syscall")
        found = self.assertAsJudged(self.bare, self.whole, code)
        lines = output("go", "tool", "addr2line", self.bare, env=GO_ENVIRONMENT,
                       input="".join(f"{at:x}\n" for at in code)).splitlines()
        self.assertEqual([(frames[-1][0], frames[0][1]) for frames in found],
                         list(zip(lines[::2], map(os.path.basename, lines[1::2]))))
        self.assertIn(["main.put", "main.commit", "main.save"],
                      [[name for name, _ in frames] for frames in found])

    def test_steps_equal_those_of_debug_frame(self):
        code = self.code("main", "syscall").values()
        found, wanted = ([lines[-1] for lines in located(program, code)]
                         for program in (self.bare, self.whole))
        self.assertGreater(len(set(wanted)), 10)
        self.assertEqual(found, wanted)

    def test_functions_and_their_sites_equal_those_of_the_symbols(self):
        found, wanted = functions(self.bare), functions(self.whole)
        for address, row in wanted.items():
            if row["bytes"] and not re.match(r"runtime\.e?text|go:text", row["name"]):
                for key in "bytes", "coverage", "sites":
                    self.assertEqual(found[address][key], row[key], row["name"])
            if row["name"].startswith("main."):
                self.assertEqual(found[address]["name"], row["name"])
        self.assertGreater(len(found), 1000)

    def test_damaged_table(self):
        at, size = (int(number, 16) for number in re.search(
            r"gopclntab +\w+ +\w+ (\w+) (\w+)", output("readelf", "-SW", self.bare)).groups())
        content, chance = bytearray(self.bare.read_bytes()), random.Random(1)
        for place in chance.sample(range(at + 128, at + size), size // 20):
            content[place] = chance.randrange(256)
        (self.folder / "damaged").write_bytes(content)
        code = self.code("main").values()
        self.assertEqual(len(located(self.folder / "damaged", code, errors="replace")), len(code))
        self.assertGreater(len(functions(self.folder / "damaged")), 100)


if __name__ == "__main__":
    tap.main()
