#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""iotracectl lua on Debian's stripped nginx, which listens on a Unix socket."""
import os
import re
import socket
import unittest

import lua_support as lua
import tap

CONFIG = """
    init_worker_by_lua_block {{ require("handlers").start() }}
    server {{
        listen unix:{folder}/socket;
        location /sleep {{ content_by_lua_block {{ require("handlers").sleep() }} }}
        location /block {{ content_by_lua_block {{ require("handlers").block("{folder}/fifo") }} }}
    }}
"""


def place(word):
    return f"{lua.FIXTURES}/handlers.lua:{lua.line_of('handlers.lua', word)}"


class Nginx(unittest.TestCase):
    def setUp(self):
        self.folder = lua.scratch()
        os.mkfifo(self.folder / "fifo")
        self.fifo = self.enterContext(open(self.folder / "fifo", "r+b", buffering=0))
        self.master = lua.Program(*lua.nginx(self.folder, CONFIG.format(folder=self.folder)))
        self.addCleanup(self.stop)
        self.pid = int(lua.wait_for(self.find_worker, "a worker")[1])
        self.worker = lua.Target("--pid", self.pid)
        lua.wait_for(lambda: len(self.timers(self.worker, "ngx.timer")) == 2, "the timers")

    def find_worker(self):
        self.assertIsNone(self.master.process.poll(), "nginx has exited")
        return re.search(r"nginx's master.*: (\d+)$", self.master.run("bt").stderr)

    def stop(self):
        self.fifo.write(b"go on\n")
        self.master.process.terminate()
        self.master.process.wait(lua.PATIENCE)

    def timers(self, target, kind):
        return [timer for timer in target.json("timers") if timer.get("kind") == kind]

    def request(self, path):
        client = self.enterContext(socket.socket(socket.AF_UNIX))
        client.settimeout(lua.PATIENCE)
        client.connect(str(self.folder / "socket"))
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return client

    def live_and_core(self):
        return self.worker, lua.Target("--core", lua.take_core(self.pid))

    def test_master_points_to_workers(self):
        self.assertEqual(int(lua.status(self.pid, "PPid")), self.master.pid)
        self.assertIn(f"workers: {self.pid}", self.master.error("timers"))
        result = self.master.run("mainL")
        self.assertEqual(result.stdout, self.worker.text("mainL"))
        self.assertIn(f"workers: {self.pid}", result.stderr)

    def test_timers(self):
        self.request("/sleep")
        lua.wait_for(lambda: self.timers(self.worker, "ngx.sleep") and
                     self.worker.one("vmst")["state"] == "idle", "the sleep")
        for target in self.live_and_core():
            later, often = self.timers(target, "ngx.timer")
            self.assertEqual([later["function"]["name"], often["function"]["name"]],
                             [place("later"), place("often")])
            self.assertEqual([arg["value"] for arg in later["args"]], ["an argument", 42])
            self.assertGreaterEqual(often["due_ms"] - later["due_ms"], 1000000)
            clock, first, *_ = target.json("timers")
            self.assertEqual(first["due_ms"] - first["in_ms"], clock["now_ms"])
            self.assertEqual(target.text("dump-all-timers").count("argument"), 3)

            (sleep,) = self.timers(target, "ngx.sleep")
            self.assertEqual(f"{sleep['file']}:{sleep['line']}", place("sleep"))
            self.assertEqual(sleep["function_name"], "sleep")
            self.assertEqual(target.text("bt", sleep["thread"]).split("\n")[:2],
                             ["C:ngx.sleep", place("sleep") + " in function 'sleep'"])
            self.assertIn('local note = string "asleep"',
                          target.text("bt", "full", sleep["thread"]))
            self.assertIn("is idle", target.run("bt").stderr)
            self.assertNotIn("unaccounted", target.text("gcstat"))

    def test_corrupt_timer_tree(self):
        node_in_event, children = 40, (8, 16)
        core = lua.take_core(self.pid)
        event = self.timers(self.worker, "ngx.timer")[0]["event"]
        for child in children:
            for wrong in (int(event, 16) + node_in_event, 0x1230):
                damaged = lua.CoreCopy(core)
                damaged.poke(event, node_in_event + child, "Q", wrong)
                self.assertIn("corrupt", damaged.error("timers"))

    def test_handler_that_blocks(self):
        client = self.request("/block")
        lua.wait_for(lambda: lua.is_reading(self.pid) and "read" in self.worker.text("bt"),
                     "the read")
        for target in self.live_and_core():
            frames = target.text("bt").splitlines()
            self.assertEqual(frames[:2],
                             ["builtin:io.method.read", place("block") + " in function 'block'"])
            self.assertRegex(frames[2], r"^content_by_lua\(nginx.conf:\d+\):1 in main chunk$")
        self.fifo.write(b"an answer\n")
        self.assertIn(b"an answer", client.makefile("rb").read())


if __name__ == "__main__":
    tap.main()
