#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The frames that a stack shows at each instruction of a program, judged by llvm-symbolizer
and by Go's own tools."""
import functools
import http.server
import itertools
import json
import lzma
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path

import tap
from common import run

os.environ.pop("DEBUGINFOD_URLS", None)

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


def functions(program, **options):
    text = output(tap.IOTRACECTL, "list", "funcs", "--format", "json", program, **options)
    return {int(row["address"], 16): row for row in map(json.loads, text.splitlines())}


def build_id(path):
    return re.search(r"Build ID: (\w+)", output("readelf", "-n", path))[1]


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

    def test_each_kind_of_compression(self):
        whole, program = self.build("g++", "nested.cc", "-fopenmp"), self.folder / "packed"
        for kind in "zlib-gnu", "zstd":
            with self.subTest(kind):
                output("objcopy", f"--compress-debug-sections={kind}", whole, program)
                self.assertAsJudged(program, whole)

    def test_parts_that_llvm_splits_off(self):
        tap.needs("clang")
        program = self.build("clang", "caller.c", "-D_GNU_SOURCE", "-fbasic-block-sections=all")
        parts = re.findall(r"^(\w+) t (\w+)\.__part", output("nm", program), re.M)
        code = instructions(program)
        self.assertEqual([frames[-1][0] for frames in
                          shown(program, [code[int(at, 16)] for at, _ in parts])],
                         [name for _, name in parts])
        self.assertGreater(len(parts), 2)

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


class Stripped(Case):
    def build_nested(self, *flags, compiler="g++", **more):
        """With two sources, one unit's share of each table is not at its start."""
        return self.build(compiler, "nested.cc", "-shared", "-fPIC", "-DSPACE=first",
                          SOURCES / "plugin.cc", *flags, **more)

    def names(self, program, whole, *more):
        return {name for frames in shown(program, instructions(whole).values(), *more)
                for name, _ in frames}

    def test_mini_debug_info(self):
        whole, program = self.build("gcc", "dropped.c", *COLLECTED), self.folder / "packed"
        output("objcopy", "--strip-debug", "--only-keep-debug", whole, self.folder / "symbols")
        (self.folder / "symbols.xz").write_bytes(
            lzma.compress((self.folder / "symbols").read_bytes(), preset=0))
        output("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={self.folder}/symbols.xz",
               whole, program)
        self.assertEqual(self.names(program, whole), self.names(whole, whole) - {"stir"})
        self.assertEqual(*({at: (row["name"], row["sites"]) for at, row in functions(each).items()}
                           for each in (program, whole)))

    def test_split_units_and_packages(self):
        builds = ("g++", 4, "dwp"), ("g++", 5, None), ("clang", 5, "llvm-dwp")
        for compiler, version, packer in builds:
            with self.subTest(compiler=compiler, version=version):
                whole = self.build_nested(f"-gdwarf-{version}", compiler=compiler, name="whole")
                for source in "plugin", "nested":
                    output(compiler, "-O2", "-g", f"-gdwarf-{version}", "-gsplit-dwarf", "-fPIC",
                           "-DSPACE=first", "-c", SOURCES / f"{source}.cc", cwd=self.folder)
                program = self.folder / "program"
                output(compiler, "-shared", "-o", program, "plugin.o", "nested.o", cwd=self.folder)
                self.assertAsJudged(program, whole)
                if packer:
                    output(packer, "-o", "program.dwp", "plugin.dwo", "nested.dwo", cwd=self.folder)
                # A file that is from another build is of no use.
                (self.folder / "plugin.dwo").replace(self.folder / "nested.dwo")
                if packer:
                    self.assertAsJudged(program, whole)
                    (self.folder / "program.dwp").unlink()
                self.assertEqual({place for frames in shown(program, instructions(whole).values())
                                  for _, place in frames}, {""})

    def test_skeletons_that_have_the_inlined_calls(self):
        whole = self.build_nested("-gdwarf-4", compiler="clang", name="whole")
        program = self.build_nested("-gdwarf-4", "-gsplit-dwarf", "-fsplit-dwarf-inlining",
                                    compiler="clang")
        next(self.folder.glob("*nested.dwo")).unlink()
        self.assertAsJudged(program, whole)

    def shrink(self, link, *flags):
        """Returns a program, and a copy of it from which dwz has moved data to 'shared'."""
        tap.needs("dwz")
        whole = self.build_nested(name="whole")
        copies = [shutil.copy(whole, self.folder / name) for name in ("program", "twin")]
        output("dwz", *flags, "-m", self.folder / "shared", "-M", link, *copies)
        return whole, copies[0]

    def test_dwz(self):
        whole, program = self.shrink("shared")
        self.assertAsJudged(program, whole)
        shared = self.folder / "shared"
        shared.write_bytes(shared.read_bytes().replace(bytes.fromhex(build_id(shared)), bytes(20)))
        self.assertNotIn("inner", self.names(program, whole))

    def test_dwz_with_a_supplementary_file(self):
        whole, program = self.shrink("shared", "--dwarf-5")
        self.assertIn(".debug_sup", output("readelf", "-SW", program))
        self.assertAsJudged(program, whole)
        shared = self.folder / "shared"
        output("objcopy", "--dump-section", f".debug_sup={self.folder}/sup", shared,
               self.folder / "unused")
        checksum = (self.folder / "sup").read_bytes()[-20:]
        shared.write_bytes(shared.read_bytes().replace(checksum, bytes(20)))
        self.assertNotIn("inner", self.names(program, whole))

    def test_files_are_sought_in_the_root_of_the_process(self):
        whole, shrunk = self.shrink(self.folder / "shared")
        self.build_nested("-gsplit-dwarf", name="split")
        root = self.folder / "root"
        inside = root / self.folder.relative_to("/")
        inside.mkdir(parents=True)
        process = self.enterContext(subprocess.Popen(
            ["unshare", "--map-root-user", sys.executable, "-c",
             "import os, sys; os.chroot(sys.argv[1]); print(flush=True); sys.stdin.read()", root],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self.assertEqual(process.stdout.readline(), b"\n")
        for program, data in (shrunk, "shared"), (self.folder / "split", "*nested.dwo"):
            shutil.copy(program, inside)
            self.assertIn("inner", self.names(program, whole))
            self.assertNotIn("inner", self.names(program, whole, str(process.pid)))
            next(self.folder.glob(data)).rename(inside / next(self.folder.glob(data)).name)
            self.assertIn("inner", self.names(program, whole, str(process.pid)))

    def publish(self, path):
        place = self.folder / "served/buildid" / build_id(path)
        place.mkdir(parents=True)
        path.rename(place / "debuginfo")

    def served_program(self, url):
        """Returns a whole program, a stripped one, and the environment that finds what it lacks."""
        whole, shrunk = self.shrink("/nowhere")
        output("objcopy", "--strip-all", shrunk, self.folder / "bare")
        self.publish(shrunk)
        self.publish(self.folder / "shared")
        return whole, self.folder / "bare", {"DEBUGINFOD_URLS": url,
                                             "DEBUGINFOD_CACHE_PATH": str(self.folder / "cache")}

    def test_functions_from_a_server_only_if_one_is_named(self):
        whole, bare, environment = self.served_program(f"file://{self.folder}/served")
        self.assertEqual(functions(bare, env=environment).keys(), functions(whole).keys())
        del environment["DEBUGINFOD_URLS"]
        self.assertLess(functions(bare, env=environment).keys(), functions(whole).keys())

    def test_frames_do_not_wait_for_a_server(self):
        asked, may_answer = threading.Event(), threading.Event()

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_GET(self):
                asked.set()
                may_answer.wait()
                super().do_GET()

        server = self.enterContext(http.server.HTTPServer(
            ("127.0.0.1", 0), functools.partial(Handler, directory=self.folder / "served")))
        threading.Thread(target=server.serve_forever, args=[.01]).start()
        self.addCleanup(server.shutdown)
        self.addCleanup(may_answer.set)
        whole, bare, environment = self.served_program(f"http://127.0.0.1:{server.server_port}")
        code = list(instructions(whole).values())
        offset, wanted = next((at, frames) for at, frames in zip(code, shown(whole, code))
                              if frames[0][0] == "inner")
        reader = self.enterContext(subprocess.Popen(
            [frames_program(), bare], env=environment, text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE))

        def ask():
            print(offset, file=reader.stdin, flush=True)
            return parsed([line.strip() for line in
                           itertools.takewhile(str.strip, reader.stdout)])

        self.assertTrue(asked.wait(60))
        self.assertEqual([place for _, place in ask()], [""])
        may_answer.set()
        deadline = time.monotonic() + 60
        while ask() != wanted:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(.02)


@functools.cache
def go_program(*flags):
    program = Path(tempfile.mkdtemp(dir=SHARED.name)) / "program"
    output("go", "build", *flags, "-o", program, SOURCES / "saver.go", env=GO_ENVIRONMENT)
    return program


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

    def test_no_step_out_of_a_function_that_has_switched_stacks(self):
        code = self.code(r"runtime\.asmcgocall").values()
        found, wanted = ({lines[-1] for lines in located(program, code)}
                         for program in (self.whole, self.bare))
        self.assertEqual((found, len(found)), (wanted, 1))

    def test_functions_and_their_sites_equal_those_of_the_symbols(self):
        found, wanted = functions(self.bare), functions(self.whole)
        for address, row in wanted.items():
            if row["bytes"] and not re.match(r"runtime\.e?text|go:text", row["name"]):
                own = found[address]
                # The table does not say which assembly and which wrappers keep Go's registers.
                count = {"none": 0, "entry": 1}.get(own["coverage"])
                self.assertEqual((own["bytes"], own["sites"][:count]),
                                 (row["bytes"], row["sites"][:count]), row["name"])
            if row["name"].startswith("main."):
                self.assertEqual((found[address]["name"], found[address]["coverage"]),
                                 (row["name"], "full"))
        self.assertGreater(sum(row["coverage"] == "full" for row in found.values()), 1000)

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
