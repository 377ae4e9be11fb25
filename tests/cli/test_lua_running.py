#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""iotracectl lua on a program that is at work, which must go on working."""
import os
import signal
import subprocess
import unittest

import lua_support as lua
import tap
from lua_support import on_each_build, start_busy, status, wait_for


def line(word):
    return lua.line_of("busy.lua", word)


def lines(frames):
    return [frame["line"] for frame in frames if frame["kind"] == "lua"]


CALLERS = [line("caller"), line("main")]


def wait_for_state(target, state):
    return wait_for(lambda: (now := target.one("vmst"))["state"] == state and now, state)


class Backtraces(unittest.TestCase):
    def check_interpreted(self, frames):
        self.assertIn(lines(frames), ([line("interpreted"), *CALLERS],
                                      [line("leaf"), line("interpreted"), *CALLERS]))

    @on_each_build
    def test_interpreter(self, build):
        with start_busy(build, "interpreted", options=["-joff"]) as target:
            wait_for(lambda: line("interpreted") in lines(target.json("bt")), "the loop")
            for _ in range(100):
                frames = target.json("bt")
                self.check_interpreted(frames)
                self.assertFalse(any(frame["approximate"] for frame in frames), frames)

    @on_each_build
    def test_interpreter_in_a_core(self, build):
        with start_busy(build, "compiled", options=["-joff"]) as target:
            wait_for(lambda: line("compiled") in lines(target.json("bt")), "the loop")
            core = lua.Target("--core", lua.take_core(target.pid))
        frames = core.json("bt", "full")
        self.assertEqual(lines(frames), [line("compiled"), *CALLERS])
        self.assertEqual([local["name"] for local in frames[0]["locals"]], ["n"])
        self.assertFalse(frames[0]["approximate"])
        self.assertEqual(core.one("vmst")["state"], "interpreted")

    @on_each_build
    def test_builtin(self, build):
        with start_busy(build, "in_c") as target:
            target.settle()
            self.assertEqual(target.text("bt").split()[:2],
                             ["builtin:io.read", f"{lua.FIXTURES}/busy.lua:{line('in_c')}"])

    @on_each_build
    def test_compiled_loop(self, build):
        with start_busy(build, "compiled") as target:
            wait_for_state(target, "compiled")
            for each in (target, lua.Target("--core", lua.take_core(target.pid))):
                frames = each.json("bt", "full")
                self.assertEqual(lines(frames), [line("compiled"), *CALLERS])
                self.assertEqual(frames[0]["trace"], each.one("vmst")["trace"])
                self.assertEqual([frame["approximate"] for frame in frames[:2]], [True, False])
                self.assertNotIn("locals", frames[0])

    @on_each_build
    def test_call_from_inlined_function(self, build):
        with start_busy(build, "call_from_trace") as target:
            target.settle()
            for each in (target, lua.Target("--core", lua.take_core(target.pid))):
                self.assertEqual(lines(each.json("bt")),
                                 [line("inlined"), line("call_from_trace"), *CALLERS])
                self.assertRegex(each.text("bt"), r"^\S+ in .* \(in trace #\d")


class States(unittest.TestCase):
    def test_main_thread_has_exited(self):
        with lua.start("luajit2", "headless.lua") as program:
            program.settle()
            questions = ("val", "kept.answer"), ("val", "kept")
            before = [program.text(*words) for words in questions]
            print(file=program.process.stdin, flush=True)
            wait_for(lambda: status(program.pid, "State") == "Z", "the main thread to exit")
            self.assertIn("42", before[0])
            self.assertEqual([program.text(*words) for words in questions], before)
            self.assertRegex(program.text("memory"), r"Lua heap.* [1-9]")

    def check_states(self, build, work, states, options=()):
        """Looks until it has seen each state. The callers must be right in all of them."""
        with start_busy(build, work, options=options) as target:
            wait_for(lambda: lines(target.json("bt"))[-2:] == CALLERS, "the work")
            for state in states:
                wait_for_state(target, state)
            for _ in range(20):
                self.assertEqual(lines(target.json("bt"))[-2:], CALLERS)
            for _ in range(3):
                self.assertIn("total", target.text("gcstat"))
                self.assertIn("globals", target.text("gcpath", 1000))

    @on_each_build
    def test_interpreter_and_its_collector(self, build):
        self.check_states(build, "garbage", ["interpreted", "gc"], ["-joff"])

    @on_each_build
    def test_trace_and_its_collector(self, build):
        self.check_states(build, "garbage", ["compiled", "gc_compiled"])

    @on_each_build
    def test_exit_handler(self, build):
        self.check_states(build, "exits", ["exit"])

    @on_each_build
    def test_compiler(self, build):
        self.check_states(build, "compiler", ["recorder", "optimizer", "assembler", "c"])

    def test_two_vms(self):
        with start_busy("luajit2", "second_vm") as target:
            second = target.hear()
            target.settle()
            vms = {vm["running"]: vm for vm in target.json("vms")}
            self.assertEqual(vms[False]["main"], second)
            self.assertEqual(target.one("mainL")["address"], vms[True]["main"])
            self.assertIn("of 2", target.run("gc").stderr)
            self.assertEqual(target.one("g", second)["address"], vms[False]["global"])
            self.assertEqual(target.one("vmst", second)["state"], "idle")
            records = target.json("gcstat", f"vm={vms[False]['vm']}")
            self.assertEqual(sum(r["bytes"] for r in records if r["type"] in
                                 ("gc_objects", "gc_part") and r.get("name") != "unaccounted"),
                             vms[False]["bytes"])
            self.assertIn("no VM 3", target.error("gc", "vm=3"))

    def test_thousands_of_vms(self):
        script = ("local ffi = require('ffi') ffi.cdef('void *luaL_newstate(void);') "
                  "for _ = 1, 4100 do ffi.C.luaL_newstate() end print(0) io.flush() io.read()")
        with lua.Program([lua.root("luajit2") / "usr/bin/luajit", "-e", script]) as target:
            target.hear()
            self.assertEqual(len({vm["main"] for vm in target.json("vms")}), 4101)


class TargetRunsOn(unittest.TestCase):
    def setUp(self):
        self.target = self.enterContext(start_busy("luajit2", "echo"))
        self.big = self.target.hear()
        self.target.settle()

    def assert_runs(self):
        wait_for(lambda: status(self.target.pid, "TracerPid") == "0", "the tool to let go")
        self.assertEqual(self.target.ask("still here"), "still here")

    def test_memory_is_unchanged(self):
        def data():
            with open(f"/proc/{self.target.pid}/maps") as maps, \
                    open(f"/proc/{self.target.pid}/mem", "rb") as memory:
                for start, end in ([int(edge, 16) for edge in entry.split()[0].split("-")]
                                   for entry in maps):
                    if any(start <= address < end for address in places):
                        yield os.pread(memory.fileno(), end - start, start)

        places = [int(self.big, 16), int(self.target.one("mainL")["address"], 16)]
        # The kernel writes the number of a thread's processor into its memory.
        os.sched_setaffinity(self.target.pid, {min(os.sched_getaffinity(0))})
        self.assert_runs()
        self.target.settle()
        before = list(data())
        for words in (["bt", "full"], ["gcstat"], ["gcpath", 1000], ["val", self.big]):
            self.target.text(*words)
        self.target.settle()
        self.assertTrue(before and before == list(data()))

    def test_tool_is_killed(self):
        def kill_during_pause():
            with subprocess.Popen(self.target.command("gcstat"), stdout=subprocess.DEVNULL) as tool:
                while tool.poll() is None:
                    if status(self.target.pid, "TracerPid") != "0":
                        tool.kill()
            return tool.returncode == -signal.SIGKILL

        for _ in range(5):
            wait_for(kill_during_pause, "a chance to kill the tool")
            self.assert_runs()

    def test_output_is_not_read(self):
        with subprocess.Popen(self.target.command("val", self.big), stdout=subprocess.PIPE) as tool:
            tool.stdout.read(1)
            self.assertEqual(status(self.target.pid, "TracerPid"), "0")
            self.assert_runs()
            self.assertIsNone(tool.poll())
            tool.kill()

    def test_stopped_target_stays_stopped(self):
        os.kill(self.target.pid, signal.SIGSTOP)
        wait_for(lambda: status(self.target.pid, "State") == "T", "the stop")
        self.assertEqual(lines(self.target.json("bt"))[-2:], CALLERS)
        wait_for(lambda: status(self.target.pid, "State") == "T", "the stop to go on")
        os.kill(self.target.pid, signal.SIGCONT)
        self.assert_runs()


class DiskWait(unittest.TestCase):
    def test_is_read_as_it_is(self):
        fifo = lua.scratch() / "fifo"
        os.mkfifo(fifo)
        with start_busy("luajit2", "disk_wait", fifo) as target:
            try:
                wait_for(lambda: status(target.pid, "State") == "D" and
                         "posix_spawn\n" in target.text("bt"), "the wait")
                self.assertEqual(lines(target.json("bt")), [line("disk_wait"), *CALLERS])
                self.assertIn("in disk wait", target.run("gcstat").stderr)
            finally:
                os.close(os.open(fifo, os.O_WRONLY))
            self.assertEqual(target.hear(), "woke")


if __name__ == "__main__":
    tap.main()
