#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--lua-func and --lua-stack. The judges are the scripts' own lines, which their offsets encode."""
import os
import re
import socket
import subprocess

import lua_support as lua
import tap
from devices import Disk, mount, null_blk
from guest import IOTRACECTL, Case, ctl, json_lines, replay, run, status, tally, wait_for

SCRIPT = lua.FIXTURES / "calls.lua"
SERVER = "server {{ listen 127.0.0.1:8080; location / {{ content_by_lua_file {}; }} }}"
HANDLER = """local function load(path)
  ngx.sleep(0.01)
  local text = io.open(path):read("*a")
  return #text
end
ngx.print(load(ngx.var.uri))
"""


def place(word):
    return f"{SCRIPT}:{lua.line_of('calls.lua', word)}"


def luajit(build):
    return lua.root(build) / "usr/bin/luajit"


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
            ([3, "t"], [4, "t"], 1, "return", place("leaf returns"))])
        self.assertEqual(calls("leaf", "caller")[0], (place("calls leaf"),))
        self.assertEqual(calls("nothing", "args", "retval", "end"),
                         [(["true", "nil", "x" * 255 + "..."], None, "return")])
        self.assertEqual(calls("count", "args", "retval"), [([*range(1, 13), "..."], [13, "nil"])])
        self.assertEqual(calls("tail", "end") + calls("fails", "end"), [("tail",), ("unwound",)])
        self.assertEqual(calls("worker", "depth", "end"), [(1, "return")])
        self.assertEqual(calls("deep", "args", "depth", "end"),
                         [([n], 201 - n, "return") for n in range(201)])

        for row in trace.rows:
            self.assertEqual(row["lua_stack"][0], f"{SCRIPT}:{row['sector'] // 8}")
        self.assertEqual([(row["function"], row["lua_stack"]) for row in trace.rows[:3]], [
            (f"{SCRIPT}:0", [place("after error")]),
            (f"{SCRIPT}:0", [place("after yield")]),
            (place("read"), [place("in read"), place("worker reads"), place("resumes")])])
        self.assertEqual(trace.rows[3]["lua_stack"][48:], ["[cut short]"])
        self.assertEqual((len(trace.rows), trace.lost), (4, 0))

    def test_luajit(self):
        self.check_build("luajit")

    def test_luajit2(self):
        self.check_build("luajit2")

    def test_compiled_code_is_marked(self):
        disk, leaf = null_blk(self), place("leaf").split("/")[-1]
        trace = self.trace_command("-d", disk, "--lua-stack", "--lua-func", leaf, "--lua-func",
                                   "absent.lua:1", "--", luajit("luajit2"), SCRIPT, disk.path,
                                   "hot")
        self.assertEqual(set(tally(trace.of("call"), "name")), {(place("leaf"),)})
        self.assertLess(len(trace.of("call")), 300)
        self.assertIn("compiler is on", trace.messages)
        self.assertIn("compiler is on", trace.of("note")[0]["text"])
        self.assertIn("saw no call of 'absent.lua:1'", trace.messages)
        self.assertEqual((len(trace.rows), trace.rows[0]["lua_stack"]), (300, [place("in trace")]))
        lines = re.search(r" \(approximate: trace \d+, lines (\d+)-(\d+)\)$",
                          trace.rows[-1]["lua_stack"][0])
        self.assertTrue(int(lines[1]) <= lua.line_of("calls.lua", "in trace") <= int(lines[2]))

    def test_with_calls_of_machine_code(self):
        disk = null_blk(self)
        trace = self.trace_command("-d", disk, "--lua-func", "*", "--func", "pread64@libc", "--",
                                   luajit("luajit2"), "-joff", SCRIPT, disk.path)
        self.assertEqual(len(trace.rows), 4)
        for row in trace.rows:
            self.assertIn("pread", row["function"])
        self.assertEqual(len([call for call in trace.of("call") if call["name"] == place("deep")]),
                         201)

    def test_file_operations(self):
        disk = null_blk(self)
        trace = self.trace_command("--file-ops", "--lua-stack", "--path", disk.path, "--op", "read",
                                   "--", luajit("luajit2"), "-joff", SCRIPT, disk.path)
        self.assertEqual([op["lua_stack"][0] for op in trace.of("file")],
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

    def test_a_handler_reads_a_cold_file(self):
        disk, handler = Disk("sda"), self.folder / "handler.lua"
        cold = mount(self, disk) / "cold"
        cold.write_bytes(bytes(8192))
        handler.write_text(HANDLER)
        command, environment = lua.nginx(self.folder, SERVER.format(handler))
        run("/run/busybox", "ip", "link", "set", "lo", "up")
        master = self.spawn(*command, env=environment)
        self.addCleanup(master.wait)
        self.addCleanup(master.terminate)
        self.assertEqual(wait_for(lambda: self.get(cold), "nginx"), "8192")
        with open(cold) as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

        stacks = self.trace("--pid", master.pid, "--lua-stack", "--files")
        calls = self.trace("--pid", master.pid, "-d", disk, "--lua-func", "handler.lua:1")
        self.assertEqual([each.get("probes") for each in status()[1]],
                         [None, ["--lua-func handler.lua:1"]])
        callers = self.trace("--pid", master.pid, "--lua-func", "handler.lua:1", "--func",
                             "fopen@libc", "--lua-stack")
        self.assertEqual(self.get(cold), "8192")
        self.assertEqual([call["lua_stack"] for call in callers.stop().of("call")],
                         [[f"{handler}:{line}", f"{handler}:6"] for line in (3, 1)])
        ctl("stop", calls.id)
        row, = stacks.stop().rows
        self.assertEqual((row["comm"], row["file"], row["lua_stack"]),
                         ("nginx", str(cold), [f"{handler}:3", f"{handler}:6"]))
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
        self.assertEqual([(call["args"], call["retval"])
                          for call in json_lines(point.communicate()[0]) if call["type"] == "call"],
                         [([str(cold)], [8192])])
        self.assertEqual([each["id"] for each in status()[1]], [other.id])


tap.main()
