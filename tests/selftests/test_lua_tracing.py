#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--lua-func and --lua-stack. The judges are the scripts' own lines, which their offsets encode."""
import os
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import lua_support as lua
import tap
from devices import Disk, mount, null_blk
from guest import IOTRACECTL, Case, ctl, json_lines, replay, run, status, tally, wait_for

SCRIPT = lua.FIXTURES / "calls.lua"
JUMPS = lua.FIXTURES / "jumps.lua"
JUMPERS = {f"{JUMPS}:{lua.line_of('jumps.lua', word)}": word for word in
           "reads sleeps relays splits guards replaces yields resumes throws names".split()}
LOCALS = lua.FIXTURES / "locals.lua"
WRITER = """local file = io.open("{}", "w")
file:setvbuf("no")
for i = 1, 100 do
  file:write("one")
  file:write(i, "\\n")
  local text = ("%d"):format(i)
  file:write(text)
end"""
SERVER = "server {{ listen 127.0.0.1:8080; location / {{ content_by_lua_file {}; }} }}"
HANDLER = """local function load(path)
  ngx.sleep(0.01)
  local text = io.open(path):read("*a")
  return #text
end
ngx.print(load(ngx.var.uri))
"""
LEAVING = """local function leave() ngx.print(8192) ngx.exit(200) end
local function stay() ngx.print(8192) end
local function relay() stay() end
if ngx.var.args then relay() else leave() end
"""
YIELDING = """local function nap() return ngx.sleep(0.05) end
local function leave() return ngx.exit(200) end
nap()
ngx.print(8192)
leave()
"""
# No request goes on until three are inside load().
GATHERING = """local function fetch(path)
  local text = io.open(path):read("*a")
  return #text
end
local function load(path)
  package.inside = (package.inside or 0) + (ngx.var.args and 1 or 0)
  while package.inside % 3 > 0 do ngx.sleep(0.01) end
  ngx.log(ngx.ERR, tostring(coroutine.running()))
  return (fetch(path))
end
ngx.print(load(ngx.var.uri))
"""


def place(word):
    return f"{SCRIPT}:{lua.line_of('calls.lua', word)}"


def luajit(build):
    return lua.root(build) / "usr/bin/luajit"


def places(event):
    return [frame.split(" in ")[0] for frame in event["lua_stack"]]


class Scripts(Case):
    def check_build(self, build):
        disk, recording = null_blk(self), self.file()
        command = luajit(build), "-joff", SCRIPT, disk.path
        done = ctl("start", "-d", disk, "--lua-func", "*", "--lua-stack", "-w", recording, "-o",
                   text := self.file(), "--", *command)
        self.assertEqual(done.stdout, run(*command).stdout)
        self.assertNotIn("compiler", done.stderr)
        self.assertEqual(ctl("replay", recording).stdout, text.read_text())
        self.assertNotIn("\33", text.read_text())
        trace = replay(recording)

        def calls(word, *keys):
            return [tuple(call.get(key) for key in keys) for call in trace.of("call")
                    if call["name"] == place(word)]

        self.assertEqual(calls("leaf", "args", "retval", "depth", "end", "return_at"), [
            ([1.5, "a\n\33b"], [2.5, "a\n\33b"], 1, "return", place("leaf returns")),
            ([3, "t"], [4, "t"], 2, "return", place("leaf returns"))])
        self.assertEqual(calls("leaf", "caller")[0], (place("calls leaf"),))
        self.assertEqual(calls("nothing", "args", "retval", "end"),
                         [(["true", "nil", "x" * 255 + "..."], None, "return")])
        self.assertEqual(calls("count", "args", "retval"), [([*range(1, 13), "..."], [13, "nil"])])
        self.assertEqual(calls("tail", "retval", "end") + calls("fails", "end"),
                         [([4, "t"], "return"), ("unwound",)])
        self.assertEqual(calls("builtin", "end", "retval"), [("return", ["4"])])
        self.assertEqual(calls("again", "end", "depth"),
                         3 * [("tail", 17)] + [("return", 17 - n) for n in range(17)])
        self.assertEqual(calls("worker", "depth", "end"), [(1, "return")])
        self.assertEqual(calls("deep", "args", "depth", "end"),
                         [([n], 201 - n, "return") for n in range(201)])

        for row in trace.rows:
            self.assertEqual(places(row)[0], f"{SCRIPT}:{row['sector'] // 8}")
        self.assertEqual([(row["function"], places(row)) for row in trace.rows[:3]], [
            (f"{SCRIPT}:0", [place("after error")]),
            (f"{SCRIPT}:0", [place("after yield")]),
            (place("read"), [place("in read"), place("worker reads"), place("resumes")])])
        worker, = (call["coroutine"] for call in trace.of("call")
                   if call["name"] == place("worker"))
        self.assertEqual([row.get("coroutine") for row in trace.rows], [None, None, worker, None])
        self.assertEqual(trace.rows[3]["lua_stack"][48:], ["[cut short]"])
        self.assertEqual((len(trace.rows), trace.lost), (4, 0))
        for frame in place("worker reads"), f"*:{lua.line_of('calls.lua', 'worker reads')} in *":
            self.assertEqual(replay(recording, "--frame", frame).rows, [trace.rows[2]])

    def test_luajit(self):
        self.check_build("luajit")

    def test_luajit2(self):
        self.check_build("luajit2")

    def test_tail_calls_of_functions_that_are_given_by_line(self):
        """With the compiler on, and by way of functions that are not traced and have no name."""
        disk = null_blk(self)
        trace = self.trace_command("-d", disk, "--lua-func", place("passes"), "--lua-func",
                                   place("leaf"), "--", luajit("luajit2"), SCRIPT, disk.path,
                                   "tails")
        self.assertEqual([(call["name"], call["depth"], call["end"], call.get("retval"))
                          for call in trace.of("call")], [
            (place("passes"), 0, "return", [2, "nil"]),
            (place("leaf"), 1, "return", [4, "t"]), (place("passes"), 0, "return", [4, "t"]),
            (place("passes"), 0, "return", None), (place("leaf"), 0, "return", [1, "nil"])])
        self.assertEqual([row["function"] for row in trace.rows], [place("passes")])

    def trace_jumps(self, build, *flags, options=(), words=()):
        disk, recording = null_blk(self), self.file()
        said = ctl("start", "-d", disk, *(f"--lua-func={each}" for each in JUMPERS), *flags, "-w",
                   recording, "--", luajit(build), *options, JUMPS, disk.path, *words).stdout
        return replay(recording), [line.split("\t") for line in said.splitlines()]

    def check_jumps(self, build, *options):
        """The script says when each call ran, and what it gave."""
        trace, said = self.trace_jumps(build, "--func", "pread64@libc", options=options)
        calls = [call for call in trace.of("call") if call["name"] in JUMPERS]
        self.assertEqual([JUMPERS[call["name"]] for call in calls], [line[0] for line in said])
        self.assertEqual((calls.pop()["end"], said.pop()[0]), ("tail", "names"))
        for call, (word, began, ended, least, *results) in zip(calls, said):
            self.assertEqual(call["end"], "unwound" if word == "throws" else "return", word)
            self.assertEqual(call["depth"], 0, word)
            self.assertGreaterEqual(call.get("duration_ns", 0), int(least), word)
            self.assertLess(int(began), call["start_ns"], word)
            self.assertLess(call["end_ns"], int(ended), word)
            given = [str(value) for value in call.get("retval", [])]
            self.assertEqual(given, results[-len(given):] if word == "splits" else results, word)
        self.assertEqual(calls[0]["return_at"],
                         f"{JUMPS}:{lua.line_of('jumps.lua', 'jumps to pread')}")
        # One is the tail call, and one is that of the coroutine which a tail call resumes.
        reads = [call["depth"] for call in trace.of("call") if "pread" in call["name"]]
        self.assertEqual(reads, [1] + 8 * [0] + [1] + 5 * [0])

    def test_tail_calls_of_c_functions(self):
        self.check_jumps("luajit2")

    def test_tail_calls_of_c_functions_in_luajit(self):
        self.check_jumps("luajit", "-joff")

    def test_tail_calls_of_c_functions_hold_their_io(self):
        trace, _ = self.trace_jumps("luajit2", "--lua-locals")
        self.assertEqual([(row["sector"], JUMPERS[row["function"]]) for row in trace.rows
                          if row.get("function")], [(8, "reads"), (0, "resumes")])
        self.assertEqual([call["locals"] for call in trace.of("call")
                          if JUMPERS[call["name"]] == "splits"], [["x = 2.5"], ["x = 3.5"]])

    def test_tail_calls_of_c_functions_that_get_compiled(self):
        trace, _ = self.trace_jumps("luajit2", words=["hot"])
        returns = [call for call in trace.of("call") if call["end"] == "return" and "args" in call]
        self.assertGreater(len(returns), 100)
        for call in returns:
            number = call["args"][-1]
            self.assertEqual(call["retval"], [number - 0.5, 0.5] if len(call["args"]) == 1 else
                             ["true", -number] if number < 0 else ["false", call["retval"][1]])
        self.assertEqual([row.get("function") for row in trace.rows], 300 * [None])

    def test_compiled_calls_are_warned_of(self):
        disk, leaf = null_blk(self), place("leaf").split("/")[-1]
        trace = self.trace_command("-d", disk, "--lua-stack", "--lua-func", leaf, "--lua-func",
                                   "absent.lua:1", "--", luajit("luajit2"), SCRIPT, disk.path,
                                   "hot")
        self.assertEqual(set(tally(trace.of("call"), "name")), {(place("leaf"),)})
        self.assertLess(len(trace.of("call")), 300)
        self.assertIn("compiler is on", trace.messages)
        self.assertIn("compiler is on", trace.of("note")[0]["text"])
        self.assertIn("saw no call of 'absent.lua:1'", trace.messages)
        self.assertEqual([row["lua_stack"] for row in trace.rows],
                         300 * [[place("in trace") + " in main chunk"]])

    def check_compiled(self, build):
        disk, expected = null_blk(self), lua.tracebacks(build)
        rows = self.trace_command("-d", disk, "--lua-stack", "--", luajit(build),
                                  lua.FIXTURES / "sites.lua", disk.path).rows
        self.assertEqual(len(rows), len(expected))
        for row, (shape, frames) in zip(rows, expected):
            found = [frame.replace(f"{lua.FIXTURES}/", "") for frame in row["lua_stack"]]
            if shape not in lua.DOUBTFUL_SHAPES or "approximate" not in found[0]:
                self.assertEqual(found, frames, shape)

    def test_compiled_code_has_the_frames_of_a_traceback(self):
        self.check_compiled("luajit2")

    @tap.long
    def test_compiled_code_of_luajit(self):
        self.check_compiled("luajit")

    def test_code_that_takes_the_place_of_other_code(self):
        disk = null_blk(self)
        trace = self.trace("-d", disk, "--lua-stack")
        said = run(luajit("luajit2"), lua.FIXTURES / "repeats.lua", disk.path).stdout.splitlines()
        self.assertEqual(len(set(said)), 12)
        for row, frames in zip(trace.stop().rows, said, strict=True):
            self.assertEqual("\t".join(row["lua_stack"][1:3]), frames)

    def test_compiled_writes(self):
        out = self.file()
        trace = self.trace_command("--file-ops", "--lua-stack", "--path", out, "--op", "write",
                                   "--", luajit("luajit2"), "-e", WRITER.format(out))
        self.assertEqual([op["lua_stack"] for op in trace.of("file")],
                         [[f"(command line):{line} in main chunk"] for line in 100 * [4, 5, 5, 7]])

    def locals_trace(self, *flags):
        trace = self.trace_command(*flags, "--", luajit("luajit2"), "-e", "print = type", LOCALS)
        word = {f"{LOCALS}:{lua.line_of('locals.lua', word)}": word
                for word in "save inner guarded last first crowded".split()}
        return [(word.get(call["name"]), call) for call in trace.of("call")]

    def test_a_name_or_any_line(self):
        for patterns, expected in (
            (["save", "locals.lua:guard*", "other.lua:first"], ["save", "guarded"]),
            (["first", f"locals.lua:{lua.line_of('locals.lua', 'in inner')}"], ["inner", "first"]),
            (["last"], ["last"]),
            ([f"locals.lua:{lua.line_of('locals.lua', 'in save')}"], ["save"]),
        ):
            calls = self.locals_trace(*(f"--lua-func={each}" for each in patterns))
            self.assertEqual([word for word, _ in calls], expected)
            self.assertFalse(any("locals" in call for _, call in calls))

    def test_locals_and_tables(self):
        recording, output = self.file(), self.file()
        said = ctl("start", "--lua-func", "save", "--lua-func", "crowded", "--lua-locals", "-w",
                   recording, "-o", output, "--", luajit("luajit2"), LOCALS).stdout
        judge = {name: re.sub("0x0+", "0x", value)
                 for name, value in (line.split("\t") for line in said.splitlines())}
        save, crowded = replay(recording).of("call")
        options = judge["options"] + ' {10, "secret", {deep = {deeper = table: 0x}}, [2.5] = false}'
        ring = judge["ring"]
        judge.update(key='"k\33"', options=options, ring=f"{ring} {{{{{{{ring}}}}}}}",
                     big=f"{judge['big']} {{{16 * '120, '}...}}")
        shown = [re.sub(r"(deeper = table: 0x)\w+", r"\1", each) for each in save["locals"]]
        self.assertEqual(shown, [f"{name} = {value}" for name, value in judge.items()])
        self.assertIn('{10, "secret", ', save["args"][1])
        self.assertRegex(save["retval"][0], r"^table: 0x\w+ {ok = true}$")
        self.assertEqual(crowded["locals"][::8], ["a = 1", "i = nil", "..."])
        self.assertIn("/* locals: key = ", output.read_text())
        self.assertNotIn("\33", output.read_text())
        ctl("replay", recording, "--redact", "-w", redacted := self.file())
        self.assertNotRegex(ctl("replay", redacted).stdout, "secret|deep")

    def test_with_calls_of_machine_code(self):
        disk = null_blk(self)
        trace = self.trace_command("-d", disk, "--lua-func", "*", "--func", "pread64@libc", "--",
                                   luajit("luajit2"), "-joff", SCRIPT, disk.path)
        self.assertEqual(len(trace.rows), 4)
        for row in trace.rows:
            self.assertIn("pread", row["function"])
        reads = [call for call in trace.of("call") if "pread" in call["name"]]
        self.assertEqual([call["depth"] for call in reads], [1, 1, 3, 203])
        self.assertEqual([call.get("coroutine") for call in reads],
                         [row.get("coroutine") for row in trace.rows])
        self.assertEqual(len([call for call in trace.of("call") if call["name"] == place("deep")]),
                         201)

    def test_file_operations(self):
        disk = null_blk(self)
        trace = self.trace_command("--file-ops", "--lua-stack", "--path", disk.path, "--op", "read",
                                   "--", luajit("luajit2"), "-joff", SCRIPT, disk.path)
        self.assertEqual([places(op)[0] for op in trace.of("file")],
                         [f"{SCRIPT}:{op['offset'] // 4096}" for op in trace.of("file")])
        self.assertEqual(len(trace.of("file")), 4)

    def test_a_forged_vm_and_no_vm(self):
        disk = null_blk(self)
        trace = self.trace("-d", disk, "--lua-stack")
        run(tap.TOP / "build/tests/selftests/forged_lua", disk.path, 300)
        disk.read(3)
        rows = trace.stop().rows
        self.assertEqual(tally(rows, "comm"), {("forged_lua",): 300, ("dd",): 3})
        self.assertTrue(any("lua_stack" in row for row in rows), "the walk was never begun")
        self.assertFalse(any("lua_stack" in row for row in rows[300:]))

    def test_refusals(self):
        for exit_status, flags, words in (
            (2, ("--lua-func", "app.lua", "--", "true"), "FILE:LINE"),
            (2, ("--lua-func", "12", "--", "true"), "FILE:LINE"),
            (2, ("--lua-locals", "--", "true"), "--lua-func"),
            (2, ("--lua-func", "*"), "--pid"),
            (1, ("--lua-func", "*", "--pid", os.getpid()), "found no LuaJIT"),
            (1, ("--lua-func", "*@/bin/true"), "holds no LuaJIT"),
        ):
            self.assertRefused(ctl("start", *flags, check=False), exit_status, words)


class Nginx(Case):
    def get(self, path):
        try:
            with socket.create_connection(("127.0.0.1", 8080)) as server:
                server.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
                return server.makefile().read().splitlines()[-1]
        except ConnectionRefusedError:
            return None

    def serve(self, source, *names):
        """Starts nginx with this handler. Returns it, its disk, and a file there for each name."""
        disk, self.handler = Disk("sda"), self.folder / "handler.lua"
        top = mount(self, disk)
        files = [top / name for name in names]
        for path in files:
            path.write_bytes(bytes(8192))
        self.handler.write_text(source)
        command, environment = lua.nginx(self.folder, SERVER.format(self.handler))
        run("/run/busybox", "ip", "link", "set", "lo", "up")
        master = self.spawn(*command, env=environment)
        self.addCleanup(master.wait)
        self.addCleanup(master.terminate)
        self.assertEqual(wait_for(lambda: self.get(files[0]), "nginx"), "8192")
        for path in files:
            with open(path) as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return master, disk, files

    def test_concurrent_requests_keep_their_own_calls(self):
        master, disk, files = self.serve(GATHERING, "a", "b", "c")
        recording = self.file()
        trace = self.trace("--pid", master.pid, "-d", disk, "--files", "--lua-func", "load",
                           "--lua-func", "fetch", "--func", "fopen@libc", "-w", recording)
        with ThreadPoolExecutor() as pool:
            self.assertEqual(list(pool.map(self.get, (f"{path}?gather" for path in files))),
                             3 * ["8192"])
        trace.stop()
        trace, flow = replay(recording), ctl("replay", recording).stdout
        logged = re.findall(r'(\*\d+) .*thread: 0x0*(\w+).*request: "(GET \S+)\?gather',
                            (self.folder / "error.log").read_text())
        self.assertEqual(len(logged), 3)
        for number, thread, line in logged:
            own = f"0x{thread}", f"{number} {line}"
            self.assertEqual([(row["coroutine"], row["request"]) for row in trace.rows
                              if f"GET {row.get('file')}" == line], [own])
            self.assertEqual([(call["depth"], call["name"].rpartition("/")[2][:13])
                              for call in trace.of("call")
                              if (call.get("coroutine"), call.get("request")) == own],
                             [(2, "fopen"), (1, "handler.lua:1"), (0, "handler.lua:5")])
            self.assertEqual(re.findall(rf"\| #0x{thread} ( *(?:/\* io|\S))", flow),
                             ["/", "  /", "    f", "    /* io", "  }", "}"])
        ctl("replay", recording, "--redact", "-w", redacted := self.file())
        self.assertEqual({row["request"] for row in replay(redacted).rows}, {"[redacted]"})
        self.assertNotIn("GET", ctl("replay", redacted).stdout)

    def test_a_call_is_not_inside_one_of_an_earlier_request(self):
        master, _, (path,) = self.serve(LEAVING, "any")
        trace = self.trace("--pid", master.pid, "--lua-func", "leave", "--lua-func", "stay")
        self.assertEqual([self.get(path), self.get(f"{path}?stay")], 2 * ["8192"])
        left, stayed = trace.stop().of("call")
        self.assertEqual((left["end"], stayed["depth"]), ("unwound", 0))
        self.assertEqual(left["coroutine"], stayed["coroutine"])

    def test_tail_calls_that_yield(self):
        master, _, (path,) = self.serve(YIELDING, "any")
        trace = self.trace("--pid", master.pid, "--lua-func", "nap", "--lua-func", "leave")
        self.assertEqual([self.get(path), self.get(path)], 2 * ["8192"])
        calls = trace.stop().of("call")
        self.assertEqual([(call["end"], call["depth"]) for call in calls[:3]],
                         [("return", 0), ("tail", 0), ("return", 0)])

    def test_a_handler_reads_a_cold_file(self):
        master, disk, (cold,) = self.serve(HANDLER, "cold")
        handler = self.handler
        stacks = self.trace("--pid", master.pid, "--lua-stack", "--files")
        calls = self.trace("--pid", master.pid, "-d", disk, "--lua-func", "handler.lua:1")
        self.assertEqual([each.get("probes") for each in status()[1]],
                         [None, ["--lua-func handler.lua:1"]])
        callers = self.trace("--pid", master.pid, "--lua-func", "handler.lua:1", "--func",
                             "fopen@libc", "--lua-stack")
        self.assertEqual(self.get(cold), "8192")
        self.assertEqual([places(call) for call in callers.stop().of("call")],
                         [[f"{handler}:{line}", f"{handler}:6"] for line in (3, 1)])
        ctl("stop", calls.id)
        row, = stacks.stop().rows
        self.assertEqual((row["comm"], row["file"], row["lua_stack"]),
                         ("nginx", str(cold), [f"{handler}:3 in function 'load'",
                                               f"{handler}:6 in main chunk"]))
        self.assertRegex(row["request"], rf"^\*\d+ GET {cold}$")
        call, = calls.wait().of("call")
        self.assertEqual((call["name"], call["args"], call["retval"], call["caller"]),
                         (f"{handler}:1", [str(cold)], [8192], f"{handler}:6"))
        self.assertEqual([row["function"] for row in calls.rows], [f"{handler}:1"])

        other = self.trace("--pid", master.pid, "-d", disk, "--lua-func", "handler.lua:1")
        point = self.spawn(IOTRACECTL, "lua", "lb", "handler.lua:1", "--pid", master.pid,
                           "--format", "json", stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                           text=True)
        next(line for line in point.stderr if " as trace " in line)
        self.assertEqual(ctl("lua", "linfob").stdout.count("--lua-func handler.lua:1"), 2)
        self.assertEqual(self.get(cold), "8192")
        ctl("lua", "ldel", "handler.lua:1")
        self.assertEqual([(call["args"], call["retval"], call["locals"][0])
                          for call in json_lines(point.communicate()[0]) if call["type"] == "call"],
                         [([str(cold)], [8192], f'path = "{cold}"')])
        self.assertEqual([each["id"] for each in status()[1]], [other.id])


tap.main()
