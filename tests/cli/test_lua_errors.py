#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""iotracectl lua on wrong arguments, on programs that it cannot read, and on damaged cores."""
import os
import random
import subprocess
import sys
import unittest

import lua_support as lua
import tap


class Core(lua.CoreCopy):
    def __init__(self):
        scene = lua.scene("luajit2")
        super().__init__(scene.core_file)
        self.facts, self.sound = scene.facts, scene.core


class Usage(unittest.TestCase):
    def test_wrong_words(self):
        target = lua.scene("luajit2").core
        for message, *words in [
                ("needs a COMMAND",), ("did you mean 'gcstat'", "gcstats"), ("too few", "val"),
                ("too many", "gcstat", 1), ("not an address", "val", "7z"),
                ("not an address", "val", "(Table*)0x10"), ("not 'full'", "bt", "L", "L"),
                ("no type", "gcpath", 10, "tabs"), ("neither a size", "gcpath", "1big"),
                ("gives no line", "func", "a.lua"), ("names no VM", "gc", "vm=x"),
                ("either --pid", "gc", "--pid", 1), ("not a trace's number", "ir", "x")]:
            self.assertIn(message, target.error(*words, code=2))
        self.assertIn("either --pid", lua.Target().error("gc", code=2))

    def test_wrong_breakpoints(self):
        for message, *words in [
                ("lb FILE:LINE --pid PID", "lb"), ("lrb FILE:LINE --pid PID", "lrb", "a.lua:1"),
                ("give FILE:LINE", "lb", "a.lua", "--pid", os.getpid()),
                ("a core", "lb", "a.lua:1", "--core", "core"),
                ("'iotracectl lua linfob'", "linfob", 1),
                ("does not go by process", "ldel", "absent.lua:1", "--pid", os.getpid())]:
            self.assertIn(message, lua.Target().error(*words, code=2))

    def test_wrong_addresses(self):
        scene = lua.scene("luajit2")
        table = scene.facts["values"]
        for target in (scene.live, scene.core):
            for command in ("val", "bt", "uv", "fenv", "dumpstack", "threadpc", "gcpath", "bc"):
                for address in ("0x10", "0xfffffffffffffff8"):
                    self.assertIn(f"nothing valid at {address}", target.error(command, address))
            self.assertIn("no function at", target.error("val", f"(GCfunc*){table}"))
            self.assertIn("not a thread", target.error("bt", table))
            self.assertIn("not a table", target.error("tabgets", scene.facts["closure"], "x"))
            self.assertIn("in no function", target.error("pc", table))


# Lays out the start of a main thread, as a build of LuaJIT that cannot be read would.
IMITATION = """
import ctypes, mmap, struct, sys
MAP_32BIT = 0x40
page = mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_32BIT)
start = ctypes.addressof(ctypes.c_char.from_buffer(page))
struct.pack_into(sys.argv[1], page, 0, 0, 0, 6, 1, 0, start + int(sys.argv[2]))
print(0, flush=True)
input()
"""


class OtherPrograms(unittest.TestCase):
    def check(self, argv, message, env=None):
        with lua.Program(argv, env) as target:
            target.hear()
            for each in (target, lua.Target("--core", lua.take_core(target.pid))):
                self.assertIn(message, each.error("bt"))

    def test_no_lua(self):
        self.check(["sh", "-c", "echo 0; read line"], "no LuaJIT VM")

    def test_plain_lua(self):
        root = lua.root("lua5.1")
        self.check([root / "usr/bin/lua5.1", "-e", "print(0) io.flush() io.read()"], "plain Lua",
                   {"LD_LIBRARY_PATH": root / f"usr/lib/{lua.MACHINE}-linux-gnu"})

    def test_narrow_references(self):
        self.check([sys.executable, "-c", IMITATION, "I4BI", "48"], "2.0, or 2.1 without GC64")

    def test_unknown_layout(self):
        self.check([sys.executable, "-c", IMITATION, "Q4BQ", "96"], "fails the layout check")

    def test_exited(self):
        with subprocess.Popen(["true"]) as child:
            lua.wait_for(lambda: lua.status(child.pid, "State") == "Z", "the exit")
            self.assertIn("has exited", lua.Target("--pid", child.pid).error("bt"))

    def test_not_nginx(self):
        self.assertIn("is not nginx", lua.scene("luajit2").live.error("timers"))

    def test_not_a_core(self):
        for path in (tap.IOTRACECTL, __file__, lua.scratch()):
            self.assertIn("not a core file", lua.Target("--core", path).error("bt"))
        self.assertIn("cannot open", lua.Target("--core", lua.scratch() / "absent").error("bt"))


class Damage(unittest.TestCase):
    def test_cycle(self):
        core = Core()
        core.poke(core.facts["values"], 0, "Q", int(core.facts["fullest"], 16))
        for words in (["gcstat"], ["threads"], ["func", "scene.lua", 1]):
            self.assertIn("is a cycle", core.error(*words))
        self.assertEqual(core.text("bt"), core.sound.text("bt"))

    def test_wild_link(self):
        core = Core()
        core.poke(core.facts["values"], 0, "Q", 0x1230)
        self.assertIn("corrupt at 0x1230", core.error("gcstat"))

    def test_bytes_that_look_like_a_prototype(self):
        core = Core()
        fake, code = core.facts["values"], core.peek(int(core.facts["closure"], 16) + 32)
        string = core.peek(code - 104 + 64)
        # A prototype's type, its count of bytecodes, and the first of them.
        for offset, form, value in (9, "B", 7), (12, "I", 1000), (104, "B", 0xff):
            core.poke(fake, offset, form, value)
        for size, chunk in (8192, 0x1230), (0, string):
            core.poke(fake, 56, "I", size)
            core.poke(fake, 64, "Q", chunk)
            self.assertIn("in no function", core.error("pc", hex(int(fake, 16) + 104)))

    def test_endless_table(self):
        core = Core()
        core.poke(core.facts["values"], 52, "I", 0xffffffff)
        self.assertIn("does not fit", core.error("gcstat"))
        self.assertIn("does not fit", core.error("gcpath", 1))
        self.assertIn("corrupt", core.error("val", "(GCtab*)" + core.facts["values"]))

    def test_broken_frame(self):
        core = Core()
        thread = core.facts["threads"]["yielded"]["address"]
        link = [slot for slot in core.sound.json("dumpstack", thread) if "link" in slot][-1]
        core.poke(link["slot"], 0, "Q", 6)
        self.assertIn("makes no sense after 1 frames", core.error("bt", thread))

    def test_cut_core(self):
        core = Core()
        state = core.offset(int(core.sound.one("mainL")["address"], 16))
        for size in (64, core.headers_end - 20, state, state + 300):
            core.path.write_bytes(core.data[:size])
            self.assertIn("cut short", core.error("gcstat"))
        core.path.write_bytes(core.data[:-2000])
        self.assertIn("cut short", core.run("gc").stderr)
        self.assertEqual(core.one("gc"), core.sound.one("gc"))

    def test_scrambled_headers(self):
        core, dice = Core(), random.Random(1)
        notes = next((offset, offset + size) for kind, _, offset, _, _, size in core.segments
                     if kind != lua.PT_LOAD)
        for turn in range(60):
            data = bytearray(core.data)
            for _ in range(20 if turn % 2 else 400):
                at = dice.randrange(*((32, core.headers_end) if turn % 2 else notes))
                data[at] = dice.choice((0, 0xff, dice.randrange(256)))
            core.path.write_bytes(data)
            result = core.run("bt")
            self.assertTrue(result.returncode == 0 or result.returncode == 1 and result.stderr)


if __name__ == "__main__":
    tap.main()
