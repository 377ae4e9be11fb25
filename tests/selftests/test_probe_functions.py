#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Functions that are hard to follow: Go's, tail calls, IFUNCs, and those of odd processes."""
import functools
import os
import re
import signal
from pathlib import Path

import tap
from guest import Case, ctl, json_lines, tally, wait_for
from probe_support import BUILT, Recorded, Server, began, describe, flow, trees

DISK = "/dev/vda"
LINKERS = "bfd", "gold", "lld", "mold"


@functools.cache
def goroutines(program="stacks"):
    """What the program printed of each scene, and the calls of each goroutine."""
    traced = Recorded(["--func=main.t[A-Z]*", "--no-func=*.func1", "--args=main.t[DFL]*=int",
                       "--retval=main.t*=int64"], [BUILT / program], compare=False)
    scenes, calls = {}, {}
    for scene, *facts in map(str.split, traced.output.splitlines()):
        scenes.setdefault(scene, []).append(facts)
    for call in sorted(traced.json.of("call"), key=began):
        calls.setdefault(call["coroutine"], []).append(call)
    return scenes, calls


class Go(Case):
    def test_stacks_that_move(self):
        for program in "stacks", "stacks-stripped":
            scenes, calls = goroutines(program)
            self.assertEqual([facts[1:] for facts in scenes["grow"]], 3 * [["300", "true"]])
            for number, *_ in scenes["grow"]:
                self.assertEqual(list(map(describe, calls[number])), [
                    f"{'  ' * depth}main.tDescend({300 - depth}) = {300 - depth}"
                    for depth in range(301)])

    def test_goroutines_that_change_threads(self):
        scenes, calls = goroutines()
        self.assertEqual(len(scenes["move"]), 4)
        for number, inside, around in scenes["move"]:
            call, = calls[number]
            self.assertEqual(call["retval"], [int(inside)])
            self.assertTrue(int(inside) <= call["duration_ns"] <= int(around), (call, around))
        self.assertTrue(any("end_tid" in calls[number][0] for number, *_ in scenes["move"]))

    def test_panics_and_goexit(self):
        scenes, calls = goroutines()
        (number, _), = scenes["fail"]
        self.assertEqual(list(map(describe, calls[number])), [
            "main.tRecover() = 7", "  main.tFail(1) unwound", "    main.tFail(0) unwound",
            "main.tFail(0) unwound", "main.tLeaf(3) = 6", "main.tFail(-1) unwound"])

    def test_io_is_inside_the_calls_of_its_goroutine(self):
        traced = Recorded(["--func=main.t[SUB]*", "--args=main.tSave=skip,int", "--disk", DISK,
                           "--waits", "--file-ops"], [BUILT / "stacks", DISK], compare=False)
        writes = traced.json.where(op="write")
        self.assertEqual({row["sector"] // 16: row.get("function") for row in writes},
                         {i: None if i % 3 == 2 else "main.tSave" for i in range(12)})
        blocks = dict(re.findall(r"(#\d+) +main.tSave\((\d+)\) {", traced.text))
        self.assertEqual(sorted(re.findall(r"(#\d+) {7}/\* io.*? W 4096 at (\d+)", traced.text)),
                         sorted((each, str(8 * int(block))) for each, block in blocks.items()))
        self.assertEqual(len(blocks), 8)
        folded = ctl("export", traced.path, "--format=folded", "--by=bytes").stdout
        for caller in "tUpload", "tBackup":
            self.assertRegex(folded, rf"(?m);main.{caller};main.tSave;.* 16384$")
        table = json_lines(ctl("report", traced.path, "--by=function", "--format=json").stdout)
        self.assertLessEqual({("main.tUpload", 4, 4), ("main.tBackup", 4, 4), ("main.tSave", 8, 8)},
                             set(tally(table, "function", "calls", "ios")))

    @tap.long
    def test_the_whole_runtime(self):
        done = ctl("start", "--func=runtime.*", "--func=main.*", "-w", self.file(), "--",
                   BUILT / "stacks")
        self.assertEqual(re.findall(r"^grow \d+ (.*)", done.stdout, re.M), 3 * ["300 true"])
        self.assertRegex(done.stdout, r"(?m)^fail \d+ 7$")


class Tails(Case):
    def test_same_tree_as_uftrace(self):
        theirs = flow((BUILT / "tails.uftrace").read_text())
        traced = Recorded(["--func=t_*", "--func=main"], [BUILT / "tails"])
        self.assertIn("    t_compare();", theirs)
        self.assertEqual(flow(traced.text), theirs)

    def test_through_the_plt_of_a_stripped_library(self):
        theirs = flow((BUILT / "tails.uftrace").read_text())
        traced = Recorded(["--func=t_*@libtails", "--func=main@libtails"], [BUILT / "tails-shared"])
        self.assertEqual(flow(traced.text), theirs)

    def test_called_from_another_file(self):
        theirs = [line[2:] for line in flow((BUILT / "tails.uftrace").read_text())[1:-1]]
        for program in "tails-apart", "tails-apart-no-plt":
            traced = Recorded(["--func=t_*@libtails"], [BUILT / program])
            self.assertEqual(flow(traced.text), theirs, program)

    def test_a_target_that_the_program_replaces_holds_no_later_call(self):
        traced = Recorded(["--func=t_direct@libtails", "--func=t_leaf@libtails",
                           "--func=t_compare@libtails"], [BUILT / "tails-interposed"])
        calls = traced.json.of("call")
        self.assertEqual(tally(calls, "name", "depth"), {("t_direct", 0): 2, ("t_compare", 0): 5})
        self.assertNotIn(("unwound",), tally(calls, "end"))

    def test_a_return_that_went_unseen_is_seen_later(self):
        server = Server(self, BUILT / "lookouts")
        before = server.code()
        trace = self.trace("--pid", server.pid, "--func=t_outward", "--retval=t_outward=int")
        wait_for(lambda: server.ask("o") and trace.printed('"return"'), "a return")
        ends = list(map(describe, trace.stop().of("call")))
        unseen = ends.count("t_outward() tail")
        self.assertGreater(unseen, 0)
        self.assertEqual(set(ends[unseen:]), {f"t_outward() = {os.getpid()}"})
        self.assertTrue(server.code() == before)

    def test_a_busy_function_that_is_not_traced_loses_its_sites(self):
        server = Server(self, BUILT / "lookouts")
        trace = self.trace("--pid", server.pid, "--func=t_inward", "--retval=t_inward=int")
        armed = server.changed_bytes()
        self.assertEqual(server.ask("i"), [3])
        wait_for(lambda: server.ask("b") == [5000] and server.changed_bytes() == armed - 1,
                 "the removal")
        self.assertEqual(server.ask("i"), [3])
        self.assertEqual(list(map(describe, trace.stop().of("call"))),
                         ["t_inward() = 2", "t_inward() tail"])
        self.assertEqual(server.changed_bytes(), 0)

    def test_no_func_keeps_a_target_free_of_sites(self):
        server = Server(self, BUILT / "lookouts")
        trace = self.trace("--pid", server.pid, "--func=t_inward", "--no-func=untraced")
        server.ask("i")
        self.assertEqual(list(map(describe, trace.stop().of("call"))), ["t_inward() tail"])

    def test_io_of_a_library_and_a_long_run(self):
        traced = Recorded(["--func=t_*", "--retval=t_*=int", "--disk", DISK],
                          [BUILT / "tails", DISK], compare=False)
        row, = traced.json.where(op="write")
        calls = sorted(traced.json.of("call"), key=began)
        self.assertEqual(trees(calls[:3]),
                         [["t_save() = 4096", "  t_write() = 4096", "t_even() = 1"]])
        self.assertEqual(row["function"], "t_write")
        self.assertGreater(calls[1]["end_ns"], row["end_ns"])
        self.assertEqual(tally(calls[2:], "end"), {("return",): 17, ("tail",): 84})
        self.assertEqual({call["end"] for call in calls if "duration_ns" in call}, {"return"})


class Chosen(Case):
    def test_ifuncs_copies_and_inlined_calls(self):
        for program in "chosen", "chosen-fixed":
            traced = Recorded(["--func=picked", "--func=scaled", "--func=folded",
                               "--retval=picked=int"], [BUILT / program])
            self.assertEqual(trees(traced.json.of("call")), [[
                "picked() = 42", "scaled.constprop.0()", "scaled.constprop.0()", "folded()"]])
            self.assertIn("folded is inlined in 2 places, where the calls go unseen; "
                          "the first is in main", traced.messages)

    def test_memcpy(self):
        traced = Recorded(["--func=memcpy@libc", "--args=memcpy=hex,skip,uint",
                           "--retval=memcpy=hex"], [BUILT / "chosen"])
        calls = [call for call in traced.json.of("call") if call["args"][1] > 7000]
        self.assertEqual([(call["name"], call["end"], call["args"][1]) for call in calls],
                         [("memcpy", "return", size) for size in range(7001, 7006)])
        self.assertEqual({call["retval"][0] for call in calls}, {calls[0]["args"][0]})


class Processes(Case):
    def behead(self, server):
        os.kill(server.pid, signal.SIGUSR1)
        wait_for(lambda: ") Z " in Path(f"/proc/{server.pid}/stat").read_text(), "the exit")

    def constant_memory(self, server):
        """Linkers differ in which mappings share a page with code, and so get its breakpoints."""
        tid = os.listdir(f"/proc/{server.pid}/task")[-1]
        maps = Path(f"/proc/{tid}/maps").read_text()
        with open(f"/proc/{tid}/mem", "rb", 0) as memory:
            return [os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
                    for start, end in re.findall(r"^(\w+)-(\w+) r-.*/server", maps, re.M)]

    def test_main_thread_has_exited_whichever_the_linker(self):
        for linker in LINKERS:
            server = Server(self, BUILT / f"server-headless-{linker}")
            self.behead(server)
            before = self.constant_memory(server)
            trace = self.trace("--pid", server.pid, "--func=handle", "--usdt=request",
                               *(["--stack"] if linker == "bfd" else []))
            self.assertTrue(all(server.ask("hfh")), linker)
            self.assertFalse(self.constant_memory(server) == before, linker)
            trace.stop()
            self.assertEqual(tally(trace.of("call") + trace.of("usdt"), "name", "end"),
                             {("handle", "return"): 3, ("request", None): 3}, linker)
            if linker == "bfd":
                self.assertRegex(str(trace.of("call")[0]["stack"]), "handle.*serve")
            self.assertTrue(self.constant_memory(server) == before, linker)
            self.assertEqual(server.ask("h"), [0], linker)

    def test_a_span_outlives_the_main_thread(self):
        server = Server(self, BUILT / "server-headless-bfd")
        trace = self.trace("--pid", server.pid, "--span=request,spin,arg1")
        server.ask("h")
        self.behead(server)
        server.ask("s")
        self.assertEqual([span["end"] for span in trace.stop().of("span") if "start_ns" in span],
                         ["return"])


tap.main()
