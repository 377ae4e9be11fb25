#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""iotracectl lua on a program that stands still, judged by what LuaJIT says of itself."""
import functools
import re
import shutil
import subprocess
import unittest

import lua_support as lua
import tap
from lua_support import on_each, scene


def as_judged(value):
    """Keeps the keys that judge.describe() has."""
    if value["kind"] in ("table", "function", "thread"):
        return {"kind": value["kind"], "address": value["address"]}
    return {key: value[key] for key in ("kind", "value") if key in value}


def frames_as_judged(frames):
    return [{"address": frame["function"],
             "locals": [{"name": item["name"], "value": as_judged(item["value"])}
                        for item in frame.get("locals", [])],
             **{key: frame[key] for key in ("file", "line") if key in frame}}
            for frame in frames]


def field(target, facts, key):
    return target.one("val", "(TValue*)" + target.one("tabgets", facts["values"], key)["slot"])


class State(unittest.TestCase):
    @on_each(scene)
    def test_addresses(self, target, facts):
        vm = target.one("vms")
        main = next(thread for thread in target.json("threads") if thread["main"])
        self.assertEqual(target.one("mainL")["address"], main["address"])
        self.assertEqual(vm["main"], main["address"])
        self.assertEqual(target.one("curL")["address"], facts["threads"]["inner"]["address"])
        self.assertEqual(target.one("g", facts["threads"]["fresh"]["address"])["address"],
                         vm["global"])
        self.assertEqual(target.text("globtab"), f"(GCtab*){facts['globals']}\n")
        self.assertEqual(target.one("reg", "L")["address"], facts["registry"])
        self.assertEqual(target.one("vmst", vm["main"])["state"], "c")
        self.assertEqual(len(set(vm["layout"]["entries"] + vm["layout"]["returns"])), 6)

    @on_each(scene)
    def test_registry_keys(self, target, facts):
        self.assertEqual(target.one("reg", "by_name")["address"], facts["environment"])
        self.assertEqual(target.one("reg", "L", 77)["value"], "by number")
        self.assertEqual(target.one("reg", facts["light"])["value"], "by pointer")
        self.assertIn("no key &lua_gettop", target.error("reg", "L", "&lua_gettop"))
        self.assertIn("no symbol 'absent'", target.error("reg", "L", "&absent"))

    def test_toolkit_names(self):
        target, facts = scene("luajit2").core, scene("luajit2").facts
        thread, closure = facts["threads"]["yielded"]["address"], facts["closure"]
        place = ("scene.lua", facts["closure_line"])
        for name, *args in [
                ("vms",), ("vmst",), ("mainL",), ("curL",), ("g",), ("globtab",), ("reg",),
                ("bt", "full"), ("threads",), ("dumpstack", thread), ("threadpc", thread),
                ("val", closure), ("tabgets", facts["values"], "number"), ("uv", closure),
                ("fenv", closure), ("func", *place), ("proto", *place), ("bc", closure),
                ("pc", target.one("threadpc", thread)["pc"]), ("trace",), ("ir", 1), ("gc",),
                ("tracebymcode", target.one("trace", 1)["mcode_start"]), ("gcstat",),
                ("gcpath", "10K")]:
            text = target.text(name, *args)
            self.assertTrue(text, name)
            self.assertEqual(target.text(f"l{name}", *args), text)


class Stacks(unittest.TestCase):
    maxDiff = None

    @on_each(scene)
    def test_running_coroutine(self, target, facts):
        frames = target.json("bt", "full", facts["threads"]["inner"]["address"])
        self.assertEqual((frames[0]["kind"], frames[0]["name"]), ("FFI", "read"))
        self.assertEqual(frames_as_judged(frames[2:]), facts["frames"])
        self.assertEqual([frame["name"] for frame in frames if "name" in frame],
                         ["read", "qsort", "pcall", "table.sort"])
        self.assertFalse(any(frame["approximate"] for frame in frames))

    @on_each(scene)
    def test_resumers_follow(self, target, facts):
        frames = target.json("bt", "full")
        threads = [facts["threads"][name]["address"] for name in ("inner", "outer")]
        self.assertEqual(list(dict.fromkeys(frame["thread"] for frame in frames)),
                         threads + [target.one("mainL")["address"]])
        self.assertEqual(frames_as_judged(f for f in frames if f["thread"] == threads[1]),
                         facts["resumer"])

    @on_each(scene)
    def test_yielded_coroutine(self, target, facts):
        thread, judged = facts["threads"]["yielded"]["address"], facts["yielded"]
        self.assertEqual(frames_as_judged(target.json("bt", "full", thread)), judged)
        self.assertEqual(target.text("bt", f"(lua_State*){thread}"),
                         f"builtin:coroutine.yield\n{judged[1]['file']}:{judged[1]['line']} "
                         f"in function <{judged[1]['file']}:{judged[1]['line'] - 2}>\n")
        following = target.one("threadpc", thread)
        self.assertEqual(following["line"], judged[1]["line"] + 1)
        self.assertEqual(target.one("pc", f"(BCIns*){following['pc']}"), following)
        slots = [as_judged(s["value"]) for s in target.json("dumpstack", thread) if "value" in s]
        self.assertEqual(slots[1:3], [item["value"] for item in judged[1]["locals"]])

    @lua.on_each_build
    def test_function_names(self, build):
        def ends(text):
            """Of the Lua frames, without the folders, which a traceback shortens."""
            text = re.sub(r"[^\s<]*/", "", text.replace("\x1b", r"\x1b"))
            return re.findall(r"(\S+:\d+):? (in .*)", text)

        with lua.start(build, "names.lua") as target:
            facts = target.hear()
            target.settle()
            listed = {line.split()[0]: line for line in target.text("threads").splitlines()}
            for index, thread in enumerate(facts):
                judged = ends(thread["traceback"])
                self.assertEqual([[frame.get("name_kind", ""), frame.get("function_name", "")]
                                  for frame in target.json("bt", thread["address"])],
                                 thread["names"])
                self.assertEqual(ends(listed[f"(lua_State*){thread['address']}"]), judged[:1])
                if index in (0, 4, len(facts) - 1):
                    self.assertEqual(ends(target.text("bt", thread["address"])), judged)

    @on_each(scene)
    def test_threads(self, target, facts):
        found = {thread["address"]: thread for thread in target.json("threads")}
        named = {name: found[thread["address"]] for name, thread in facts["threads"].items()}
        for name, thread in facts["threads"].items():
            self.assertEqual(named[name]["status"], thread["status"], name)
        self.assertEqual((named["yielded"]["in"], named["yielded"]["line"]),
                         ("coroutine.yield", facts["yielded"][1]["line"]))
        self.assertRegex(named["fresh"]["starts"], rf"scene.lua:{facts['closure_line']}$")
        self.assertIn("waits at no bytecode", target.error("threadpc", named["fresh"]["address"]))


class Values(unittest.TestCase):
    @on_each(scene)
    def test_table(self, target, facts):
        entries = [{"key": as_judged(entry["key"]), "value": as_judged(entry["value"])}
                   for entry in target.one("val", f"(GCtab*){facts['values']}")["entries"]]
        for entry in facts["entries"]:
            self.assertIn(entry, entries)
        self.assertEqual(len(entries), len(facts["entries"]) + len(["huge", "long", "light"]))
        text = target.text("val", facts["values"])
        self.assertIn(r'["text"] = string "a\x00b\x1b[31m" (len 8)', text)
        self.assertIn('["huge"] = number inf', text)
        self.assertEqual(len(target.one("val", facts["fullest"])["entries"]), 5000)

    @on_each(scene)
    def test_each_type(self, target, facts):
        value = functools.partial(field, target, facts)
        self.assertEqual(value("number")["value"], 21.5)
        self.assertEqual(value("long")["value"], "x" * 1000)
        self.assertEqual(value("light")["address"], facts["light"])
        self.assertEqual(value("table")["metatable"], facts["environment"])
        self.assertEqual(value("builtin")["name"], "io.read")
        self.assertEqual(value("c")["name"], "package.loadlib")
        self.assertEqual([value(key)["userdata"] for key in ("file", "library", "proxy", "buffer")],
                         ["file", "clib", "plain", "buffer"])
        self.assertEqual(target.one("tabgets", value("library")["cache"], "abs")["name"], "abs")
        self.assertEqual(target.one("val", facts["file"])["payload"], facts["file"])
        self.assertEqual(target.one("val", facts["threads"]["failed"]["address"])["status"], "dead")
        self.assertEqual(target.one("val", value("closure")["proto"])["last_line"],
                         facts["closure_last_line"])
        self.assertIn('no key "dog"', target.error("tabgets", facts["values"], "dog"))

    @on_each(scene)
    def test_cdata(self, target, facts):
        found = [target.one("val", "(GCcdata*)" + entry["value"]["address"])
                 for entry in target.one("val", facts["cdata"])["entries"]]
        self.assertEqual([c["ctype"] for c in found], [c["name"] for c in facts["ctypes"]])
        self.assertEqual([c["length"] for c in found], [c.get("size", 8) for c in facts["ctypes"]])
        self.assertEqual([found[i]["contents"] for i in (0, 3, 4, 5, 7)],
                         ["01 00 00 00 02 00 00 00", "-5", "7", "0x1234", "1.5"])
        self.assertEqual(target.one("val", facts["point"]), found[0])

    @on_each(scene)
    def test_upvalues_and_environments(self, target, facts):
        upvalues = target.json("uv", f"(GCfunc*){facts['closure']}")
        self.assertEqual([{"name": u["name"], "value": as_judged(u["value"])} for u in upvalues],
                         facts["upvalues"])
        self.assertFalse(upvalues[0]["closed"])
        closed = target.one("uv", field(target, facts, "closed")["address"])
        self.assertEqual((closed["closed"], closed["value"]["address"]),
                         (True, facts["environment"]))
        wrapped = target.one("uv", field(target, facts, "wrapped")["address"])
        self.assertEqual(wrapped["value"]["kind"], "thread")
        self.assertEqual(target.one("fenv", field(target, facts, "own_env")["address"])["address"],
                         facts["environment"])
        self.assertIn("no environment", target.error("fenv", facts["values"]))


class Code(unittest.TestCase):
    @on_each(scene)
    def test_finding_functions(self, target, facts):
        line = facts["closure_line"]
        self.assertEqual(target.one("func", "lua/scene.lua", line)["address"], facts["closure"])
        self.assertEqual(target.one("proto", f"scene.lua:{line}")["address"],
                         target.one("val", facts["closure"])["proto"])
        self.assertIn("no function is defined", target.error("func", "cene.lua", line))

    @on_each(scene)
    def test_bytecode(self, target, facts):
        for file in lua.listed_files(target.build):
            listing = subprocess.check_output(
                [lua.root(target.build) / "usr/bin/luajit", "-bl", file], text=True,
                env=lua.environment(target.build))
            for judged in listing.strip().split("\n\n"):
                lines = [line for line in judged.split("\n") if not line.startswith("K")]
                first = re.search(r":(\d+)-", lines[0])[1]
                found = [target.text("bc", proto["address"]).splitlines()[3:]
                         for proto in target.json("proto", file, first)]
                self.assertIn([line.rstrip() for line in lines[1:]],
                              [[line.rstrip() for line in each] for each in found])

    @on_each(scene)
    def test_bytecode_range(self, target, facts):
        whole = target.json("bc", facts["closure"])
        function = target.one("val", facts["closure"])
        self.assertEqual(target.json("bc", function["code_start"], function["code_end"]), whole)
        self.assertEqual(target.json("bc", whole[2]["pc"], whole[4]["pc"])[1:], whole[2:4])


@functools.cache
def traces(build):
    dump = lua.scratch() / "dump"
    made = lua.Scene(build, "traces.lua", options=[f"-jdump=+rsT,{dump}"])
    made.dump = dump.read_text()
    return made


class Compiler(unittest.TestCase):
    maxDiff = None

    @on_each(traces)
    def test_traces(self, target, facts):
        found = target.json("trace")
        self.assertEqual(
            [(t["trace"], t["instructions"], t["exits"], t.get("link", 0), t["link_type"],
              t["mcode_start"], t["mcode_bytes"]) for t in found],
            [(t["number"], t["nins"], t["nexit"], t["link"], t["linktype"], "0x" + t["start"],
              t["size"]) for t in facts["traces"]])
        self.assertEqual(target.one("trace", found[2]["trace"]), found[2])
        self.assertEqual(target.one("tracebymcode", hex(int(found[2]["mcode_end"], 16) - 1)),
                         found[2])
        self.assertIn("in no trace", target.error("tracebymcode", "0x10"))
        self.assertIn("no trace 999", target.error("ir", 999))

    @on_each(traces)
    def test_ir(self, target, facts):
        judged = re.findall(r"^(---- TRACE (\d+) start.*\n)(?:(?!----).*\n)*"
                            r"(---- TRACE \2 IR\n(?:(?!----).*\n)*)(?:(?!.* (?:stop|abort)).*\n)*"
                            r"(---- TRACE \2 stop.*\n)", target.scene.dump, re.M)
        self.assertEqual(len(judged), len(facts["traces"]))
        self.assertGreater(len(judged), 10)
        for start, number, ir, stop in judged:
            self.assertEqual(target.text("ir", number), start + ir + stop)

    @lua.on_each_build
    def test_without_vmdef(self, build):
        program = shutil.copy(lua.root(build) / "usr/bin/luajit", lua.scratch())
        script = "for i = 1, 200 do x = i .. '' .. #_G end print(0) io.flush() io.read()"
        with lua.Program([program, "-e", script], {"LUA_PATH": "?.lua"}) as target:
            target.hear()
            target.settle()
            frames = target.json("bt")
            self.assertEqual(frames[0]["name"], "io.read")
            self.assertIn("CAT", target.text("bc", frames[1]["function"]))
            result = target.run("ir", 1)
            self.assertRegex(result.stdout, r"FLOAD +\d+  #\d")
            self.assertIn("vmdef.lua", result.stderr)


@functools.cache
def paths(build):
    made = lua.Scene(build, "paths.lua")
    made.live.process.stdin.write("x")
    return made


def expression(path):
    """Lua code that follows a path."""
    code = {"globals": "_G", "registry": "debug.getregistry()"}[path["root"]]
    for step in path["steps"]:
        key = step.get("key", {}).get("value")
        code = {"field": f"{code}[{str(key).lower() if key is True else repr(key)}]",
                "key": f"key({code}, {step['to']})",
                "metatable": f"getmetatable({code})",
                "env": f"getfenv({code})",
                "upvalue": f"upvalue({code}, {step.get('index')})",
                "stack": f"local_of({code}, '{step.get('name')}')"}[step["via"]]
    return code


class Memory(unittest.TestCase):
    def check_totals(self, target):
        self.assertEqual(target.one("gc")["bytes"], target.scene.bytes)
        records = target.json("gcstat")
        parts = [r for r in records if r["type"] in ("gc_objects", "gc_part")]
        self.assertNotIn("unaccounted", [part.get("name") for part in parts])
        self.assertEqual(sum(part["bytes"] for part in parts), target.scene.bytes)
        return records

    @on_each(scene)
    def test_totals(self, target, facts):
        tables = [r for r in self.check_totals(target) if r["type"] == "gc_table"]
        self.assertEqual((tables[0]["address"], tables[0]["entries"]), (facts["fullest"], 5000))

    @on_each(traces)
    def test_totals_with_traces(self, target, facts):
        counts = {r.get("kind"): r.get("count") for r in self.check_totals(target)}
        self.assertEqual(counts["trace"], len(facts["traces"]))

    @on_each(paths)
    def test_paths_can_be_followed(self, target, facts):
        lengths = {"one_key": 2, "nested": 4, "as_key": 2, "metatable": 2, "env": 2, "registry": 1,
                   "upvalue": 2, "string": 2, "weak_value": 4, "weak_key": 4, "under_weak_key": 2,
                   "shortest": 2, "local": 2}
        found = {path["object"]["address"]: path for path in target.json("gcpath", "100K")}
        self.assertEqual(set(found), {facts[name] for name in lengths})
        for name, length in lengths.items():
            path = found[facts[name]]
            self.assertEqual(target.scene.live.ask(expression(path)), facts[name], name)
            self.assertEqual(len(path["steps"]), length, name)
            self.assertEqual(target.one("gcpath", facts[name]), path)

    def test_values_by_path(self):
        target, facts = paths("luajit").live, paths("luajit").facts
        for path in ("_G", "db", "package.loaded.judge", "_G.nested[1][2.5][true]", "inherits.only",
                     "db['a.b'][-1][false].only", 'package["loaded"].string.rep'):
            self.assertEqual(target.one("val", path)["address"], target.ask(path), path)
        self.assertEqual(target.one("val", "one_key.only[20000]")["value"], 20000)
        self.assertEqual(target.one("val", "registry.held")["address"], facts["registry"])
        self.assertEqual(target.one("gcpath", "closure.captured")["object"]["address"],
                         facts["upvalue"])
        self.assertIn("local mine", target.text("bt", "full", "waiting"))
        self.assertIn("bytecode", target.text("bc", "closure", "--format", "json"))

    def test_wrong_paths(self):
        target = paths("luajit2").core
        for path, message in [("absent.x", "_G has no field absent;"),
                              ("nested[1][3]", "nested[1] has no field [3];"),
                              ("computes.x", "__index function"), ("closure.x", "no upvalue x"),
                              ("text[1].x", "text[1] is of type string")]:
            self.assertIn(message, target.error("val", path))
        for path in ("a.", "a..b", "a[", "a[]", "a['b]", "a[b]", "a[1]b", "a()", "a" + "x" * 600):
            self.assertIn("not an address or a path", target.error("val", path, code=2))

    @on_each(paths)
    def test_path_choices(self, target, facts):
        self.assertEqual(target.one("gcpath", 100000, "str")["object"]["address"], facts["string"])
        self.assertIn('globals["one_key"]["only"]\n', target.text("gcpath", facts["one_key"]))
        self.assertIn("only weak tables", target.error("gcpath", facts["garbage"]))
        steps = target.one("gcpath", facts["chain_end"])["steps"]
        self.assertEqual(sum(step.get("count", 1) for step in steps), 1001)
        sizes = [path["bytes"] for path in target.json("gcpath", 1)]
        self.assertEqual(sizes, sorted(sizes, reverse=True)[:100])


if __name__ == "__main__":
    tap.main()
