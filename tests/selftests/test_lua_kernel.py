#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""iotracectl lua on what takes a kernel of our own: its cores, and a disk that hangs."""
import resource
import signal
from pathlib import Path

import lua_support as lua
import tap
from devices import mapper
from guest import Case, run


def lines(target):
    return [frame["line"] for frame in target.json("bt") if frame["kind"] == "lua"]


def stack_of(work):
    return [lua.line_of("busy.lua", word) for word in (work, "caller", "main")]


class Kernel(Case):
    def abort(self, program):
        core = self.file()
        self.setting("/proc/sys/kernel/core_pattern", core)
        self.setting("/proc/sys/kernel/core_uses_pid", 0)
        resource.prlimit(program.pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
        program.process.send_signal(signal.SIGABRT)
        program.process.wait(lua.PATIENCE)
        return lua.Target("--core", core)

    @lua.on_each_build
    def test_core_answers_as_the_process_did(self, build):
        by_size = Path("/proc/sys/kernel/core_sort_vma")
        if by_size.exists():
            self.setting(by_size, int(build == "luajit2"))
        with lua.start(build, "scene.lua", *lua.listed_files(build)) as program:
            facts, _, total = program.hear(), program.hear(), program.hear()
            program.settle()
            commands = [("bt", "full"), ("threads",), ("val", facts["values"]), ("ir", 1),
                        ("gcstat",), ("gcpath", "10K")]
            live = [program.text(*words) for words in commands]
            core = self.abort(program)
        self.assertEqual([core.text(*words) for words in commands], live)
        self.assertEqual(core.one("gc")["bytes"], total)

    @lua.on_each_build
    def test_core_of_the_interpreter(self, build):
        with lua.start_busy(build, "compiled", options=["-joff"]) as program:
            lua.wait_for(lambda: lines(program) == stack_of("compiled"), "the loop")
            core = self.abort(program)
        self.assertEqual(lines(core), stack_of("compiled"))
        self.assertFalse(core.json("bt")[0]["approximate"])

    def test_hung_disk(self):
        disk = mapper(self, "hung", "0 2048 zero", "dm_zero")
        run("dmsetup", "suspend", "--noudevsync", "hung")
        with lua.start_busy("luajit2", "read_file", disk.path) as program:
            try:
                lua.wait_for(lambda: lua.status(program.pid, "State") == "D" and
                             "io.method.read" in program.text("bt"), "the read")
                self.assertEqual(lines(program), stack_of("read_file"))
                result = program.run("gcstat")
                self.assertIn("total", result.stdout)
                self.assertIn("in disk wait", result.stderr)
            finally:
                run("dmsetup", "resume", "--noudevsync", "hung")
            self.assertEqual(program.hear(), 512)


tap.main()
