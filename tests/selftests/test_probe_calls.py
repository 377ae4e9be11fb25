#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The flow of calls. Every program must print the same traced as untraced."""
import functools
import os
import re
import shutil
import signal
from pathlib import Path

import lua_support as lua
import tap
from devices import cgroup
from guest import IS_ARM64, Case, ctl, json_lines, only_if, replay, tally, wait_for
from probe_support import BUILT, Recorded, Server, began, flow, trees

SIGNALS = """
t_survive(10) = 7
  t_raise(10) = 3
    t_handler(10)
      t_leaf(10) = 20
      t_land(0) = 11
        t_jump(2) unwound
          t_jump(1) unwound
            t_jump(0) unwound
        t_leaf(5) = 10
    t_leaf(1) = 2
  t_leaf(3) = 6
t_survive(12) = 7
  t_raise(12) unwound
    t_handler(12) unwound
      t_leaf(12) = 24
  t_leaf(3) = 6
t_handler(12) unwound
  t_leaf(12) = 24
t_leaf(4) = 8"""


@functools.cache
def scenes(program="scenes"):
    """One trace of scenes.c serves all its cases."""
    return Recorded(["--func=t_*", "--usdt=scenes:*", "--args=begin=str", "--args=t_*=int",
                     "--args=t_values=str,int,int,char,skip,hex,uint,str,int", "--retval=t_*=int",
                     *(f"--args=t_{name}=skip" for name in ("vector", "swap", "data")),
                     *(f"--retval=t_{name}=skip" for name in ("handler", "coroutine"))],
                    [BUILT / program])


def scene(name, *program):
    """Returns what it printed, and its calls."""
    current, calls, traced = None, [], scenes(*program)
    for item in sorted(traced.json.of("call") + traced.json.of("usdt"), key=began):
        if item["name"] == "begin":
            current, = item["args"]
        elif item["type"] == "call" and current == name:
            calls.append(item)
    return int(dict(map(str.split, traced.output.splitlines()))[name]), calls


def lines(text):
    return text.strip("\n").split("\n")


class Scenes(Case):
    def check(self, name, result, *threads):
        printed, calls = scene(name)
        self.assertEqual((printed, trees(calls)), (result, [lines(text) for text in threads]))
        return calls

    def test_values(self):
        call, = self.check("values", -993,
                           "t_values(one, -2, -5000000000, c, 0xff00, 7, eight, 9) = -4999999993")
        self.assertEqual((call["duration_ns"], call["comm"], call["module"]),
                         (call["end_ns"] - call["start_ns"], "scenes", "scenes"))
        self.assertEqual(flow(scenes().text)[:4], [
            '/* scenes:begin("values") */',
            't_values("one", -2, -5000000000, \'c\', 0xff00, 7, "eight", 9) {',
            "  /* scenes:inside(-2) */",
            "} = -4999999993; /* t_values */"])

    def test_recursion(self):
        self.check("recursion", 1000, "\n".join(
            f"{'  ' * depth}t_recurse({1000 - depth}) = {1000 - depth}" for depth in range(1000)))

    def test_tail_calls(self):
        self.check("tails", 10, """
t_tails(1) = 10
  t_tail(1) = 3
    t_bare(2) = 3
  t_tail_if(3) = 4
    t_bare(3) = 4
  t_tail_if(0) = -1
  t_tail_through(3) = 4
    t_bare(3) = 4
  t_compiled_tail(4) = 10
    t_leaf(5) = 10
  t_countdown(10) = 9""")

    def test_cold_parts(self):
        listed = json_lines(ctl("list", "funcs", "--format=json", BUILT / "scenes").stdout)
        # GCC splits a function by itself only for x86-64.
        self.assertLessEqual({"t_chilly", "t_chilly" if IS_ARM64 else "t_split"},
                             {f["name"] for f in listed if f["cold"]})
        self.check("cold", 3, """
t_split(-2) = 6
  t_rare(-2) = 2
  t_rare(-3) = 3
t_split(6) = 13
  t_leaf(6) = 12
t_chilly(13) = 1
t_chilly(-1) = 2""")

    def test_unsafe_instructions_and_data_in_code(self):
        self.check("odd_code", 784, "t_vector() = 7\nt_swap() = 8\nt_data() entry")
        self.assertIn("t_data: only entries are shown", scenes().messages)

    def test_longjmp(self):
        self.check("long_jump", 11, """
t_land(0) = 11
  t_jump(2) unwound
    t_jump(1) unwound
      t_jump(0) unwound
  t_leaf(5) = 10""")

    def test_swapcontext(self):
        self.check("contexts", 9, """
t_schedule(2) = 9
  t_coroutine(0)
    t_yield(0) = 1
  t_coroutine(1)
    t_yield(1) = 3
      t_leaf(0) = 0
      t_leaf(1) = 2
  t_leaf(4) = 8""")

    def test_jumps_without_a_plt(self):
        for name in "long_jump", "contexts", "signals":
            self.assertEqual(trees(scene(name, "scenes-no-plt")[1]), trees(scene(name)[1]))

    def test_signals(self):
        for name in "signals", "signal_stack_below", "signal_stack_above":
            with self.subTest(name):
                self.check(name, 79, SIGNALS)

    def test_threads(self):
        result, calls = scene("threads")
        self.assertEqual((result, len({call["pid"] for call in calls})), (10, 1))
        self.assertEqual(sorted(trees(calls)), [["t_thread(0) = 0"]] + [
            [f"t_thread({n}) " + (f"= {n}" if n < 4 else "unwound")] +
            50 * [f"  t_leaf({n}) = {2 * n}"] for n in (1, 2, 3, 4)])

    def test_fork_and_exec(self):
        self.check("fork_and_exec", 42 << 8, "t_fork(1) = 1",
                   "t_fork(...) = 0\nt_leaf(1) = 2\nt_exec(2) unwound\nt_leaf(21) = 42")

    def test_seccomp(self):
        self.check("sandbox", 2 << 8, "t_recurse(2) = 2\n  t_recurse(1) = 1")

    def test_min_call(self):
        calls = [call for call in scenes().json.of("call") if "duration_ns" in call]
        median = sorted(call["duration_ns"] for call in calls)[len(calls) // 2]
        kept = replay(scenes().path, f"--min-call={median}ns").of("call")
        self.assertEqual([call for call in kept if "duration_ns" in call],
                         [call for call in calls if call["duration_ns"] >= median])

    def test_replay_equals_live(self):
        self.assertEqual(scenes().replayed(), scenes().text)


class Programs(Case):
    def test_exceptions_and_mangled_names(self):
        traced = Recorded(["--func=shop::*", "--usdt=libstdcxx:*", "--args=shop::[cs]*=int",
                           "--retval=shop::[cs]*=int"], [BUILT / "shop"])
        self.assertEqual(traced.output, "closed\n3\nclosed\nnegative\n7\n")
        self.assertEqual(trees(traced.json.of("call")), [lines("""
shop::sell(1) = 3
  shop::charge(1) = 2
    shop::check(1) = 1
    shop::Till::~Till()
shop::sell(-1) = 7
  shop::charge(-1) unwound
    shop::check(-1) unwound
    shop::Till::~Till()
  shop::cart::total(4) = 6
    shop::cart::discount(4) = 3""")])
        self.assertEqual([line.split("(")[0] for line in flow(traced.text) if "libstdcxx" in line],
                         ["      /* libstdcxx:throw", "  /* libstdcxx:catch"])

    def test_exceptions_with_no_usdt_probe_to_show_the_catch(self):
        traced = Recorded(["--func=shop::*", "--no-func=*Till*"], [BUILT / "shop"])
        self.assertEqual(trees(traced.json.of("call"))[0][3:], [
            "shop::sell()", "  shop::charge() unwound", "    shop::check() unwound",
            "  shop::cart::total()", "    shop::cart::discount()"])

    @only_if(IS_ARM64)
    def test_guarded_pages_exclusives_and_tags(self):
        traced = Recorded(["--func=t_*", "--usdt=guards:*", "--args=t_tagged=str",
                           "--args=tagged=str,hex", "--retval=t_s*=int"], [BUILT / "guards"])
        self.assertEqual(traced.output, "1 0 1 7\n")
        self.assertEqual(trees(traced.json.of("call")), [[
            "t_simulated() = 0", "t_swaps() = 7", "t_tagged(ignored)", "t_tagged(checked)"]])
        self.assertEqual([hit["args"] for hit in traced.json.of("usdt")],
                         [[word, hex(int.from_bytes(word.encode(), "little"))]
                          for word in ("ignored", "checked")])
        self.assertIn("t_empty and 1 more: not traced", traced.messages)
        self.assertIn("t_swaps: some exits will show as unwound", traced.messages)

    @only_if(IS_ARM64)
    def test_a_guarded_caller_outlives_the_removal_of_sites(self):
        program = self.spawn(BUILT / "guards", "for ever")
        for _ in range(8):
            trace = self.trace("--pid", program.pid, "--func=t_simulated", "--func=switches_back")
            wait_for(lambda: trace.printed('"type":"call"'), "a call")
            ends = tally(trace.stop().of("call"), "name", "end")
            self.assertIn(("switches_back", "return"), ends)
            self.assertIsNone(program.poll())
        self.assertIn("kernel.panic_on_warn", trace.messages)

    def test_two_thousand_functions(self):
        traced = Recorded(["--func=some_*", "--retval=some_*=int"], [BUILT / "many"])
        self.assertIn("tracing 2000 functions", traced.messages)
        self.assertEqual(trees(traced.json.of("call")),
                         [[f"some_{n}() = {n}" for n in range(2000)]])

    def test_same_tree_as_uftrace(self):
        theirs = (BUILT / "tree.uftrace").read_text()
        traced = Recorded(["--func=[a-z]*", "--no-func=*_clones", "--no-func=frame_dummy",
                           "--no-func=atexit", "--no-func=call_weak_fn"], [BUILT / "tree"])
        self.assertGreater(len(flow(theirs)), 100)
        self.assertEqual(flow(traced.text), flow(theirs))
        self.assertEqual(*(re.sub(r"[\d. ]{7} [mu ]s \[[\d ]+\]", "", text.splitlines()[-1]) +
                           text.splitlines()[0] for text in (traced.text, theirs)))

    def test_attach_in_mid_call(self):
        server = Server(self)
        flags = "--pid", server.pid, "--func=serve", "--func=exchange", "--func=handle"
        first, second = self.trace(*flags), self.trace(*flags)
        server.ask("hh")
        self.assertEqual(trees(first.stop().of("call")), [[
            "exchange(...)", "handle()", "exchange()", "handle()", "exchange() open"]])
        self.assertEqual(server.finish(), ("served 2\n", 0))
        self.assertEqual(trees(second.stop().of("call"))[0][-2:], ["exchange()", "serve(...)"])

    def test_filters_and_fields(self):
        traced = Recorded(["--func=t_*", "--no-func=t_recurse", "--depth=1",
                           "--fields=module,task"], [BUILT / "scenes"])
        self.assertEqual(trees(traced.json.of("call"))[0][:3],
                         ["t_values()", "t_tails()", "t_split()"])
        self.assertEqual(tally(traced.json.of("call"), "depth", "name"), tally(
            (call for call in scenes().json.of("call")
             if not call["depth"] and call["name"] != "t_recurse"), "depth", "name"))
        self.assertEqual(traced.text.split()[:5], ["#", "TASK", "NAME", "MODULE", "NAME"])
        self.assertRegex(traced.text.splitlines()[1], r"^ +scenes +scenes \| t_values\(\)")

    def test_debug_files(self):
        linked = shutil.copy(BUILT / "server-linked", self.folder)
        stripped = BUILT / "server-stripped"
        for program in linked, stripped:
            self.assertRefused(ctl("start", "--func=handle", "--", program, check=False), 1,
                               "stripped", "debug symbols")
        shutil.copy(BUILT / "server.debug", self.folder)
        build_id = re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", stripped.read_bytes(), re.S)
        by_id = Path("/usr/lib/debug/.build-id", build_id[1][:1].hex(),
                     build_id[1][1:].hex() + ".debug")
        by_id.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILT / "server.debug", by_id)
        self.addCleanup(by_id.unlink)

        servers = [Server(self, program) for program in (linked, stripped)]
        trace = self.trace(*(f"--pid={each.pid}" for each in servers), "--func=handle")
        for server in servers:
            server.ask("hh")
        self.assertEqual(tally(trace.stop().of("call"), "module", "name", "end"),
                         {(f"server-{how}", "handle", "return"): 2
                          for how in ("linked", "stripped")})


class Gaps(Case):
    """The server waits in a call that returns its order, so an exit says which call it ends."""

    def timed(self, trace):
        return {chr(call["retval"][0]): "duration_ns" in call for call in trace.stop().of("call")
                if call.get("retval", [ord("a")]) != [ord("a")]}

    def check_loss_on_one_cpu(self, server, *flags):
        trace = self.trace("--pid", server.pid, "--buffer-size", "8K", *flags)
        trace.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: ") T " in Path(f"/proc/{trace.process.pid}/stat").read_text(), "the stop")
        for cpu, orders in (0, "a" * 100), (1, "b"), (0, "c"), (1, "de"):
            os.sched_setaffinity(server.pid, {cpu})
            server.ask(orders)
        trace.process.send_signal(signal.SIGCONT)
        self.assertEqual(self.timed(trace), {"b": False, "d": False, "e": True})
        self.assertGreater(trace.lost, 0)

    def test_lost_hits(self):
        self.check_loss_on_one_cpu(Server(self), "--func=exchange", "--retval=exchange=int")

    def test_lost_hits_of_lua(self):
        script = self.file()
        script.write_text("""local function exchange()
          io.write("0\\n") io.flush()
          local order = io.read(1):byte()
          return order
        end
        while true do exchange() end""")
        server = Server(self, lua.root("luajit2") / "usr/bin/luajit", "-joff", script)
        self.check_loss_on_one_cpu(server, "--lua-func", f"{script}:1")

    def test_hits_that_are_filtered_out(self):
        group, _ = cgroup(self, "gaps")
        server = Server(self)
        trace = self.trace("--pid", server.pid, "--cgroup", group, "--func=exchange",
                           "--retval=exchange=int")
        for folder, orders in (group, "ab"), (group.parent, "c"), (group, "de"):
            (folder / "cgroup.procs").write_text(str(server.pid))
            server.ask(orders)
        self.assertEqual(self.timed(trace), {"b": True, "d": False, "e": True})


tap.main()
