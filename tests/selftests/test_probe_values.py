#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Unusual USDT operands, the values of functions by DWARF, and probes that are loaded later."""
import re
import signal
from pathlib import Path

import tap
from devices import mount, null_blk, slow_down
from guest import IS_ARM64, Case, ctl, json_lines, kernel_setting, only_if, replay, run, wait_for
from probe_support import BUILT, Recorded, Server, flow, hits

SLICES = ["apple", "", "xxx", "x" * 1023, "to its end", None]


def arguments(traced, name):
    return [hit["args"] for hit in traced.json.of("usdt") if hit["name"] == name]


def calls_by_gdb():
    """The lines that a flow of typed.c should have."""
    lines = []
    for line in (BUILT / "typed.gdb").read_text().splitlines():
        call = re.match(r"Breakpoint \d+, (\w+) \((.*)\) at ", line)
        if call:
            lines.append(call[1] + "(" + re.sub(r"(^|(?<=, ))\w+=", "", call[2]) + ");")
        elif line.startswith("Value returned"):
            lines[-1] = lines[-1][:-1] + " = " + line.split(" = ", 1)[1] + ";"
    text = "\n".join(lines)
    for spelling, ours in ((r" '\\\d+'", ""), (r"\d+ ('.')", r"\1"), (r'0x\w+ "', '"'),
                           (r"\b0x0\b", "NULL"), (r"\((\w+) \| (\w+)\)", r"\1|\2"),
                           (r"([\d.]+) \+ ([\d.]+)i", r"{\1, \2}"), (r"{many = .*?}}", "{...}"),
                           (r"\d\.\d{15,}", lambda long: str(float(long[0]))),
                           ('"%d"', '"%d", ...')):
        text = re.sub(spelling, ours, text)
    return text.splitlines()


def typed_flow(program, glob="t_*"):
    return flow(Recorded([f"--func={glob}", "--auto-args"], [BUILT / program], compare=False).text)


class Operands(Case):
    def test_vectors_wide_numbers_and_slices(self):
        disk = null_blk(self, memory_backed=1, size=64)
        file = mount(self, disk) / "string"
        file.write_text("on disk")
        slow_down(disk, file.parent, 10)
        traced = Recorded(["--usdt=fix:*", "--func=take_slice", "--span=fix:job,arg1",
                           "--args=vectors=str", "--args=slice=str:arg2",
                           "--args=fix:job*=str:arg2,skip", "--args=take_slice=skip,str:arg1"],
                          [BUILT / "unusual", file], compare=False)
        self.assertEqual(arguments(traced, "vectors"),
                         [[text, -n, str((n + 1 << 64) - n), n + 0.5, n + 0.25]
                          for n, text in enumerate(["in memory", "on disk", "on disk"], 1)])
        self.assertEqual(arguments(traced, "floats"), [[2.5, 0.1, 5, 1.1], [-1e300, 3, -2e300, 4]])
        self.assertEqual(arguments(traced, "wide"),
                         [[0.1, 7, 7], ["-1e+400", str(-2**100), str(2**128 - 2**100)]])
        self.assertEqual([text for text, _ in arguments(traced, "slice")], SLICES)
        self.assertEqual([call["args"][0] for call in traced.json.of("call")], SLICES)
        self.assertEqual([(span["args"], span["end"]) for span in traced.json.of("span")],
                         [(["one"], "return"), (["two"], "open")])

    def test_statics_that_share_a_name(self):
        for name in "unusual", "unusual-lld", "unusual-debug", "unusual-split":
            with self.subTest(name):
                traced = Recorded(["--usdt=twin:*"], [BUILT / name, __file__], compare=False)
                right, unknown = [[1, 101], [2, 201]], [[1, None], [2, None]]
                self.assertEqual(arguments(traced, "uses"), right)
                # On arm64, GCC names a label of its own in place of the variable.
                self.assertEqual(arguments(traced, "in_static"), unknown if IS_ARM64 else right)
                # lld lists a hidden function with the other symbols of its source file.
                is_known = name != "unusual" and not IS_ARM64
                self.assertEqual(arguments(traced, "only_names"), right if is_known else unknown)
                self.assertEqual("will show as ?" in traced.messages, not is_known)
                self.assertEqual("with -g" in traced.messages, not is_known and not IS_ARM64)

    def test_constants_that_have_a_label(self):
        right, unknown = [[2.5, 1.5]], [[None, None]]
        for name in "plain", "mold", "kept", "clang", "registers":
            with self.subTest(name):
                traced = Recorded(["--usdt=labels:*"], [BUILT / f"labels-{name}"], compare=False)
                # For arm64, the compilers put each in a register or on the stack.
                is_known = name in ("kept", "registers") or IS_ARM64
                self.assertEqual(arguments(traced, "alone"), right if is_known else unknown)
                self.assertEqual(arguments(traced, "used"), [[3.25]])
                self.assertEqual("a label of the compiler" in traced.messages, not is_known)

    def test_bad_lengths(self):
        for flag, *words in (("--args=slice=str:arg1", "another argument"),
                             ("--args=slice=str:5", "str:arg2"),
                             ("--args=slice=str:arg3", "has 2 arguments"),
                             ("--retval=take_slice=str:arg2", "give str")):
            self.assertRefused(ctl("start", "--usdt=slice", "--func=take_slice", flag, "--",
                                   BUILT / "unusual", check=False), 2, *words)


class Types(Case):
    def assertAsGdb(self, program, changed=None):
        """@changed is what is left of t_changed's values, once the compiler has changed it."""
        expected = calls_by_gdb()
        self.assertEqual(len(expected), 16)
        if changed:
            expected[-2:] = [changed.format(n, 6 * n) for n in (7, 8)]
        if IS_ARM64:
            # The function need not keep the address of a large result.
            expected = [re.sub(r"^(t_large.*\)) = .*", r"\1 = ?;", line) for line in expected]
        self.assertEqual(typed_flow(program), expected)

    def test_optimised_as_gdb_shows_them(self):
        self.assertAsGdb("typed-apart", "t_changed.constprop.0(?, 6, {}) = {};")
        self.assertAsGdb("typed-clang-O2", "t_changed(?, 6, {}) = ?;")

    def test_split_dwarf(self):
        self.assertAsGdb("typed-gcc-5-O2", "t_changed.constprop.0(?, 6, {}) = {};")
        self.assertAsGdb("typed-clang-5-O2", "t_changed(?, 6, {}) = ?;")

    @tap.long
    def test_other_split_dwarf(self):
        self.assertAsGdb("typed-gcc-4-O2", "t_changed.constprop.0(?, 6, {}) = {};")
        self.assertAsGdb("typed-clang-4-O2", "t_changed(?, 6, {}) = ?;")
        self.assertAsGdb("typed-gcc-5-O0")

    def test_unoptimised_as_gdb_and_uftrace_show_them(self):
        self.assertAsGdb("typed-gcc-O0")
        # For the other calls, uftrace has no values or wrong ones.
        chosen = r"t_text.*|t_enums\(RED.*|t_nothing.*|t_changed.*"
        judged = (BUILT / "typed.uftrace").read_text()
        for spelling, ours in (('"NULL"', "NULL"), ("'x', 1", "'x', true"),
                               ("APPEND|READ", "READ|APPEND")):
            judged = judged.replace(spelling, ours)
        self.assertEqual(re.findall(chosen, "\n".join(calls_by_gdb())), re.findall(chosen, judged))

    @tap.long
    def test_other_builds(self):
        self.assertAsGdb("typed-gcc-O2", "t_changed.constprop.0(?, 6, {}) = {};")
        self.assertAsGdb("typed-clang-O0")
        self.assertClasses("classes-gcc-O2")
        self.assertClasses("classes-clang-O2")

    def test_go(self):
        traced = Recorded(["--func=main.t_*", "--no-func=*.func1", "--auto-args"],
                          [BUILT / "typed-go"], compare=False)
        self.assertEqual([(call["args"], call["retval"]) for call in traced.json.of("call")], [
            ([-3, "apple", 2.5, "{x = 1, y = -2}", "true"], [-4]),
            ([5], [2.5, "apple", None, "{x = 5, y = -1}"]),
            ([-3], [-2, "true", "{tab = 0x0, data = 0x0}"])])

    def assertClasses(self, program):
        lines = typed_flow(program, "*t_[acvp][dlia][daec]*")
        self.assertEqual([re.sub(r"0x\w+", "this", line) for line in lines], [
            "shop::Till::t_add(this, 5, High) = 15;",
            "t_classes({id = 1}, {id = 2}, {id = 3}, {inner = {id = 4}}, 5) = "
            + ("?;" if IS_ARM64 else "{id = 15};"),
            't_view({}, "apple", {{id = 7}, more = 8}) = "pple";',
            "t_pack(1, 2, 3) = 6;"])

    def test_classes(self):
        self.assertClasses("classes-gcc-O0")

    def test_the_result_of_a_tail_call_has_the_callers_type(self):
        self.assertEqual([line.strip() for line in typed_flow("typed-gcc-O2", "last_*")], [
            "last_unsigned(-3) {", "last_called(-3) = -2;", "} = 4294967294; /* last_unsigned */",
            'last_finds("a=1", 61) = "=1";', "last_returns_nothing(1) {",
            "last_passes_on(1) {", "last_called(1) = 2;",
            "} = 2; /* last_passes_on */", "} /* last_returns_nothing */"])

    def test_with_other_flags(self):
        traced = Recorded(["--func=t_enums", "--func=t_text", "--func=t_members", "--auto-args",
                           "--args=t_text=skip,hex", "--where=t_enums:arg1=GREEN"],
                          [BUILT / "typed-gcc-O2"], compare=False)
        self.assertEqual([(call["args"], call["retval"]) for call in traced.json.of("call")][:2],
                         [(["0x0"], ["ello"]), (["GREEN", 77, "WRITE"], [10])])
        redacted = self.file()
        ctl("replay", traced.path, "--redact", "-w", redacted)
        self.assertIn(b'tag = "ab"', str(traced.json.of("call")).encode())
        self.assertNotIn("ab", str([call["args"] for call in replay(redacted).of("call")]))

    def test_without_types(self):
        traced = Recorded(["--func=t_floats", "--auto-args"], [BUILT / "typed-bare"], compare=False)
        self.assertEqual(flow(traced.text), ["t_floats();"])
        self.assertIn("no values are shown for t_floats", traced.messages)


class Later(Case):
    EARLY = BUILT / "libearly.so"

    def test_from_the_first_hit_of_a_library(self):
        server, bystander = (Server(self, plugin=self.EARLY) for _ in range(2))
        trace = self.trace("--pid", server.pid, "--usdt=early:work", "--usdt=never:*",
                           "--span=early:load,arg1", "--span=early:load__done,early:work",
                           "--args=work=hex")
        self.assertEqual((server.ask("php"), bystander.ask("p")), ([1, 0, 1], [1]))
        self.assertEqual(bystander.changed_bytes(), 0)
        self.assertEqual(hits(trace.stop(1), "pid", "args"),
                         [(server.pid, ["0x1"]), (server.pid, ["0x3"])])
        self.assertEqual([(span["name"], span["args"], span["end"]) for span in trace.of("span")
                          if "start_ns" in span],
                         [("early:load", [7], "return"), ("early:load__done..work", [7], "return")])
        self.assertEqual(re.findall(r"no USDT probe matched '(.*?)'", trace.messages), ["never:*"])
        self.assertEqual(server.changed_bytes(), 0)

    def test_behind_a_wrapper_with_semaphores(self):
        traced = Recorded(["--usdt=*"], ["sh", "-c", 'echo -n hp | "$0" "$1"', BUILT / "server",
                                         BUILT / "libplugin.so"], compare=False)
        self.assertEqual(traced.output.split(), ["0", "1", "1", "served", "2"])
        self.assertEqual([(name, args[0]) for name, args in hits(traced.json, "name", "args")],
                         [("request", 1), ("work", 2)])

    def test_a_probe_that_never_comes_fails_the_trace(self):
        done = ctl("start", "--usdt=absent:probe", "--", "true", check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("no USDT probe matched 'absent:probe'", done.stderr)

    def test_program_goes_on_without_a_tool_that_is_stopped(self):
        server = Server(self, plugin=self.EARLY)
        trace = self.trace("--pid", server.pid, "--usdt=early:work", "--strict")
        trace.process.send_signal(signal.SIGSTOP)
        self.assertEqual(server.ask("p"), [1])
        trace.process.send_signal(signal.SIGCONT)
        wait_for(lambda: trace.printed("may be missing"), "the note")
        server.ask("p")
        self.assertEqual(hits(trace.stop(3), "args"), [([2],)])

    def test_a_file_that_is_refused_lets_its_thread_go(self):
        """The kernel refuses a site that another tracer holds with another semaphore."""
        plugin, events = BUILT / "libplugin.so", Path("/sys/kernel/tracing")
        site, = json_lines(ctl("list", "usdt", plugin, "--format=json").stdout)
        if not (events / "uprobe_events").exists():
            run("mount", "-t", "tracefs", "none", events)
        (events / "uprobe_events").write_text(f"p:other/work {plugin}:{site['offset']:#x}\n")
        self.addCleanup((events / "uprobe_events").write_text, "")
        with kernel_setting(events / "events/other/work/enable", 1):
            server = Server(self)
            trace = self.trace("--pid", server.pid, "--usdt=plugin:work")
            self.assertEqual(server.ask("p"), [0])
            trace.stop()
        self.assertIn("libplugin.so was loaded, but is not traced in full", trace.messages)
        self.assertNotIn("could not wait", trace.messages)

    def test_held_thread_survives_the_end_of_the_tool(self):
        server = Server(self, plugin=self.EARLY)
        trace = self.trace("--pid", server.pid, "--usdt=early:work")
        trace.process.send_signal(signal.SIGSTOP)
        server.process.stdin.write(b"p")
        wait_for(lambda: "hold" in Path(f"/proc/{server.pid}/stack").read_text(), "the hold")
        trace.process.kill()
        self.assertEqual(server.answer(), 1)
        wait_for(lambda: not server.changed_bytes(), "the breakpoint to go")

    @tap.long
    @only_if(not IS_ARM64)
    def test_java(self):
        log = self.file()
        traced = Recorded(["--usdt=hotspot:class__loaded", "--args=class__loaded=str:arg2"],
                          ["java", "-Xint", f"-Xlog:class+load:file={log}:none", "-version"],
                          compare=False)
        judged = [line.split()[0].replace(".", "/") for line in log.read_text().splitlines()]
        self.assertGreater(len(judged), 100)
        self.assertEqual([args[0] for args, in hits(traced.json, "args")], judged)


tap.main()
