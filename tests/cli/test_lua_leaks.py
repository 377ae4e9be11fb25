#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""iotracectl lua on leaks, judged by what the collector frees and by the kernel's figures."""
import random
import re
import socket
import struct
import unittest
import zlib
from pathlib import Path

import lua_support as lua
import tap

APP = "package.loaded.leaky"
LIST = f"{APP}.head(.next)+"
EMPTY_TABLE = 64
HEADER, ROW = 40, 152


def obeying(build="luajit2"):
    program = lua.start(build, "obey.lua")
    program.ask("return 0")
    return program


def rows(target, *words):
    return [row for row in target.json(*words) if row["type"].startswith("shape")]


def shapes(target):
    return {(row["path"], row["kind"]): row for row in rows(target, "heap", "limit=200000")}


def freed_by(program, code):
    return program.ask(f"local before = app.settled() {code} return before - app.settled()")


def retained(program, expression):
    address = program.ask(f"return judge.address({expression})")
    program.settle()
    return program.one("retained", address)["retained_bytes"]


class Heap(unittest.TestCase):
    @lua.on_each_build
    def test_list_comes_before_the_large_table(self, build):
        with obeying(build) as program:
            program.ask("app.leak(10000)")
            program.settle()
            total, first, second, *rest = program.json("heap")
            self.assertEqual((first["path"], first["count"]), (LIST, 9999))
            self.assertEqual((second["path"], len(rest)), (f"{APP}.lookup", 18))
            found = shapes(program).values()
            self.assertEqual(sum(row["bytes"] for row in found), total["live_bytes"])
            largest = [row["path"] for row in program.json("retained")]
            self.assertLess(largest.index(f"{APP}.head"), largest.index(f"{APP}.lookup"))
            self.assertEqual(largest.count(LIST), 1)
            self.assertEqual(freed_by(program, "app.head.next = nil"), first["retained_bytes"])
            self.assertEqual(first["retained_bytes"], first["bytes"])

    @lua.on_each_build
    def test_retained_is_what_the_collector_frees(self, build):
        with obeying(build) as program:
            program.ask("app.tangle(500) app.leak(500)")
            for name in "left", "right", "tree.east", "tree", "queue", "head":
                self.assertEqual(retained(program, f"app.{name}"),
                                 freed_by(program, f"app.{name} = nil"), name)

    def test_random_graphs(self):
        dice = random.Random(1)
        with obeying() as program:
            for edges in (60, 110):
                links = ",".join(f"{{{dice.randint(1, 40)},{dice.randint(1, 40)}}}"
                                 for _ in range(edges))
                # Builds the graph anew, without the references to node "cut".
                program.ask(f"""function build(cut)
                    local nodes, new = {{}}, require("table.new")
                    for i = 1, 40 do nodes[i] = new(40 + i, 0) end
                    for _, link in ipairs({{{links}}}) do
                        if link[2] ~= cut then nodes[link[1]][link[2]] = nodes[link[2]] end
                    end
                    graph = {{ unpack(nodes, 1, 5) }}
                    if cut <= 5 then graph[cut] = false end
                    for i = 1, 40 do nodes[i] = judge.address(nodes[i]) end
                    return nodes end""")
                freed = program.ask("""local freed = {}
                    local function size(cut) build(cut) return app.settled() end
                    for i = 1, 40 do freed[i] = 0 end
                    for i = 1, 40 do freed[i] = size(99) - size(i) end
                    return freed""")
                addresses = program.ask("return build(99)")
                program.settle()
                found = {row["address"]: row["retained_bytes"]
                         for row in program.json("retained", "limit=100000")}
                for address, size in zip(addresses, freed):
                    if size and address not in found:
                        found[address] = program.one("retained", address)["retained_bytes"]
                self.assertEqual([found.get(address, 0) for address in addresses], freed)

    def test_shapes(self):
        with obeying() as program:
            program.ask("app.log_in(300) app.remember(200) app.tangle(100) "
                        "waiting = coroutine.create(function() local mine = { {}, {}, {} } "
                        "coroutine.yield() end) coroutine.resume(waiting) "
                        r"function name() app['\27[31m'] = {} end name()")
            program.settle()
            found = shapes(program)

            def count(pattern, kind="table"):
                return [row["count"] for (path, of), row in found.items()
                        if of == kind and re.search(pattern, path)]

            self.assertEqual(found[f"{APP}.sessions[*]", "table"]["count"], 300)
            orders = found[f"{APP}.sessions[*].orders[*]", "table"]
            self.assertEqual((orders["count"], orders["bytes"]), (600, 600 * EMPTY_TABLE))
            self.assertEqual(count(r"upvalue seen of leaky.lua:\d+\[\*\]$", "string"), [200])
            self.assertEqual(count(r"^_G.waiting -> local mine of .*\[\*\]$"), [3])
            tree = count(r"\.tree")
            self.assertEqual(sum(tree), sum(4**depth for depth in range(6)))
            self.assertLess(len(tree), 70)
            self.assertEqual(sum(count(r"\.queue\.")), 100)
            self.assertIn(r'["\x1b[31m"]', program.text("heap", "limit=200000"))
            self.assertEqual(shapes(lua.Target("--core", lua.take_core(program.pid))), found)

    def test_paths_are_bounded(self):
        """Keys that look like names, in more combinations than there may be shapes."""
        with obeying() as program:
            program.ask("""local n = 0
                local function letter(digit) return string.char(97 + digit) end
                local function word() n = n + 1 return (tostring(n):gsub(".", letter)) end
                local function grow(depth)
                    local t = {}
                    for i = 1, depth > 0 and 41 or 0 do t[word()] = grow(depth - 1) end
                    return t
                end
                wide = grow(3)""")
            program.settle()
            path = lua.scratch() / "wide"
            program.text("snapshot", path)
            self.assertIn(path.stat().st_size // ROW, range(65536, 2 * 65536 + 2))
            self.assertEqual(lua.Target().one("diff", path, path)["live_bytes_change"], 0)

    def test_depth_is_bounded(self):
        with obeying() as program:
            program.ask("for i = 1, 100 do deep = { [('x'):rep(i % 40 + 1)] = deep } end")
            program.settle()
            found = [row for (path, _), row in shapes(program).items() if path[:7] == "_G.deep"]
            (rest,) = [row for row in found if row["kind"] == "any"]
            self.assertEqual(rest["path"].count(".x"), 30)
            self.assertEqual(sum(row["bytes"] for row in found), freed_by(program, "deep = nil"))

    def test_garbage(self):
        with obeying() as program:
            address = program.ask("collectgarbage('stop') return judge.address({})")
            program.ask("local a, b, c, d, e, f, g, h = 1, 2, 3, 4, 5, 6, 7, 8")
            self.assertIn("it is garbage", program.error("retained", address))


class Snapshots(unittest.TestCase):
    def setUp(self):
        self.program = self.enterContext(obeying())
        self.old, self.new = lua.scratch() / "old", lua.scratch() / "new"
        self.program.ask("app.leak(2)")
        self.program.settle()
        self.program.text("snapshot", self.old)

    def test_difference(self):
        grown = self.program.ask("local before = app.settled() app.leak(10000) "
                                 "return app.settled() - before")
        self.program.settle()
        self.program.text("snapshot", self.new)
        files = lua.Target()
        first = rows(files, "diff", self.old, self.new)[0]
        self.assertEqual((first["path"], first["count_change"], first["bytes_change"]),
                         (LIST, 10000, grown))
        self.assertEqual(rows(self.program, "diff", self.old),
                         rows(files, "diff", self.old, self.new))
        self.assertEqual(rows(files, "diff", self.new, self.old)[0]["bytes_change"], -grown)
        self.assertNotIn("lookup", files.text("diff", self.old, self.new))

    def test_nothing_is_replaced(self):
        before = self.old.read_bytes()
        self.new.symlink_to(self.new.parent / "absent")
        for path in (self.old, self.new, self.old.parent):
            self.assertIn("exists", self.program.error("snapshot", path))
        self.assertEqual(self.old.read_bytes(), before)
        self.assertEqual(self.old.stat().st_mode & 0o777, 0o600)
        folder = lua.scratch()
        self.assertIn("no process", lua.Target("--pid", 2**22 - 1).error("snapshot", folder / "a"))
        self.assertEqual(list(folder.iterdir()), [])
        self.assertIn("cannot write", self.program.error("snapshot", folder / "no/such"))

    def test_wrong_files(self):
        good = self.old.read_bytes()

        def forged(at, form, value):
            data = bytearray(good[:-4])
            struct.pack_into(form, data, at, value)
            return data + struct.pack("I", zlib.crc32(data))

        for message, data in [
                ("not a snapshot", b""), ("not a snapshot", b"#!/bin/sh\n" * 10),
                ("cut short", good[:20]), ("cut short", good[:-1]), ("cut short", good[:1000]),
                ("checksum", good[:HEADER] + b"\x77" + good[HEADER + 1:]),
                ("follows its end", good + good), ("has format 2", forged(16, "I", 2)),
                ("header makes no sense", forged(20, "I", 2**31)),
                ("row makes no sense", forged(HEADER + 24, "I", 1)),
                ("row makes no sense", forged(HEADER + 28, "B", 200)),
                ("row makes no sense", forged(HEADER + 8, "Q", 2**63)),
                ("comes twice", forged(HEADER + ROW, f"{ROW}s", good[HEADER:HEADER + ROW]))]:
            self.new.write_bytes(data)
            self.assertIn(message, lua.Target().error("diff", self.old, self.new))
        self.assertIn("cannot read", self.program.error("diff", self.old.parent))
        self.assertIn("cannot open", self.program.error("diff", self.old.parent / "absent"))

    def test_wrong_words(self):
        self.assertIn("one thing", lua.Target().error("diff", self.old, code=2))
        for message, *words in [("one thing", "diff", self.old, self.old),
                                ("no number of rows", "heap", "limit=0"),
                                ("take a limit", "bt", "limit=3"), ("to a file", "snapshot", "-")]:
            self.assertIn(message, self.program.error(*words, code=2))
        self.assertIn("no ngx.shared", self.program.error("dicts"))


def kernel_bytes(pid, file, key):
    text = Path(f"/proc/{pid}/{file}").read_text()
    return [int(size) << 10 for size in re.findall(rf"^{key}: +(\d+) kB", text, re.M)]


class Outside(unittest.TestCase):
    def test_memory_from_malloc(self):
        size = 32 << 20
        with obeying() as program:
            program.settle()
            before = program.json("memory")[0]
            program.ask("local ffi = require('ffi') ffi.cdef('void *malloc(size_t);') "
                        f"ffi.fill(ffi.C.malloc({size}), {size}, 1)")
            program.settle()
            total, *kinds = program.json("memory")
            self.assertEqual(total["resident_bytes"],
                             *kernel_bytes(program.pid, "smaps_rollup", "Rss"))
            self.assertEqual(total["lua_bytes"], program.one("gc")["bytes"])
            self.assertAlmostEqual(total["outside_bytes"] - before["outside_bytes"], size,
                                   delta=size / 8)
            self.assertGreater({k["kind"]: k["resident_bytes"] for k in kinds}["anonymous"], size)


CONFIG = """
    lua_shared_dict empty 1m;
    lua_shared_dict busy 3m;
    lua_shared_dict full 64k;
    init_worker_by_lua_block {{
        local app, shared = require("leaky"), ngx.shared
        local function look()
            if shared.full:get("leak") then return app.leak(10000), shared.busy:incr("done", 1) end
            ngx.timer.at(0.01, look)
        end
        shared.busy:add("done", 0)
        shared.busy:incr("ready", 1, 0)
        ngx.timer.at(0, look)
    }}
    server {{
        listen unix:{folder}/socket;
        location /ready {{ content_by_lua_block {{ ngx.say(ngx.shared.busy:get("ready")) }} }}
        location /done {{ content_by_lua_block {{ ngx.say(ngx.shared.busy:get("done")) }} }}
        location /leak {{ content_by_lua_block {{ ngx.shared.full:set("leak", true) }} }}
        location /fill {{ content_by_lua_block {{
            for i = 1, 2000 do
                ngx.shared.busy:set(i, ("x"):rep(300))
                ngx.shared.full:set(i, ("x"):rep(300))
            end
            for name, dict in pairs(ngx.shared) do
                ngx.say(name, " ", dict:capacity(), " ", dict:free_space())
            end
        }} }}
    }}
"""


class Nginx(unittest.TestCase):
    def setUp(self):
        self.folder = lua.scratch()
        argv, env = lua.nginx(self.folder, CONFIG.format(folder=self.folder))
        self.master = lua.Program([*argv, "-g", "worker_processes 2;"], env)
        self.addCleanup(self.master.process.wait, lua.PATIENCE)
        self.addCleanup(self.master.process.terminate)
        lua.wait_for(lambda: self.get("/ready") == "2", "the workers")
        children = Path(f"/proc/{self.master.pid}/task/{self.master.pid}/children")
        self.pids = sorted(map(int, children.read_text().split()))

    def get(self, path):
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(lua.PATIENCE)
            if client.connect_ex(str(self.folder / "socket")):
                return None
            client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            return client.makefile().read().split("\n\n", 1)[1].strip()

    def test_one_worker_or_all(self):
        worker = lua.Target("--pid", self.pids[0])
        both, one = self.folder / "both", self.folder / "one"
        self.assertEqual(sorted(heap["pid"] for heap in self.master.json("snapshot", both)),
                         self.pids)
        worker.text("snapshot", one)
        self.get("/leak")
        lua.wait_for(lambda: self.get("/done") == "2", "the leak")
        for target, old, count in (self.master, both, 2 * 9999), (worker, one, 9999):
            first = rows(target, "diff", old)[0]
            self.assertEqual((first["path"], first["count_change"]), (LIST, count))
        self.assertIn("was 1 and is 2", self.master.run("diff", one).stderr)
        for command in "retained", "memory":
            self.assertEqual({row["pid"] for row in self.master.json(command)}, set(self.pids))

    def test_dicts(self):
        judged = sorted(line.split() for line in self.get("/fill").split("\n"))
        self.assertEqual(len(judged), 3)
        for target in (self.master, lua.Target("--pid", self.pids[1]),
                       lua.Target("--core", lua.take_core(self.pids[0]))):
            self.assertEqual(sorted([d["name"], str(d["capacity_bytes"]), str(d["free_bytes"])]
                                    for d in target.json("dicts")), judged)
        self.assertIn("does not say", target.error("memory"))


if __name__ == "__main__":
    tap.main()
