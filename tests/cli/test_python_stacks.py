#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Python's and Lua's stacks share a slot, and each output must label each with its own language."""
import csv
import json

import calls
import recording as rec
import scenes
import tap
from viewing import ViewCase

WITH_PYTHON = 1 << 20
PYTHON, LUA = ["Store.put (/srv/store.py:20)", "<module> (/srv/app.py:7)"], ["app.lua:3"]
TEXT = "".join(frame + "\n" for frame in PYTHON)
BOTH = [(PYTHON, None), (None, LUA)]


def labelled(objects):
    return [(each.get("python_stack"), each.get("lua_stack")) for each in objects]


class Labels(calls.FlowCase):
    def setUp(self):
        super().setUp()
        scene = scenes.Scene(rec.LUA_STACKS | WITH_PYTHON | rec.WITH_WAITS)
        scene.io(100, 900, lua_stack=TEXT.encode())
        scene.io(1000, 1100, lua_stack=LUA[0].encode())
        scene.wait(50, 20_000, ("device", 19_950), lua_stack=TEXT.encode())
        self.path = self.file(scene.bytes())

    def text(self, command, *flags):
        return self.tool(command, self.path, *flags).stdout

    def test_rows(self):
        self.assertEqual([line for line in self.text("replay").splitlines() if ".py" in line or
                          ".lua" in line],
                         [f"    python {PYTHON[0]}", f"    python {PYTHON[1]}", "    lua app.lua:3",
                          f"    python {PYTHON[0]}", f"    python {PYTHON[1]}"])
        self.assertEqual(labelled(self.objects("replay", self.path)[1:-1]), BOTH + BOTH[:1])
        self.assertIn("python_stacks", self.text("info", "--format=json"))

    def test_csv_has_the_new_column_last(self):
        for command, *flags in ["replay"], ["report", "--by=stack"]:
            rows = list(csv.DictReader(self.text(command, "--format=csv", *flags).splitlines()))
            self.assertEqual(list(rows[0])[-1], "python_stack")
            self.assertEqual(set(labelled(rows)), {(" < ".join(PYTHON), ""), ("", LUA[0])})

    def test_reports(self):
        def rows(by):
            return [each for each in self.objects("report", self.path, f"--by={by}")
                    if each["type"] == "row"]

        self.assertCountEqual(labelled(rows("stack")), BOTH)
        self.assertCountEqual([row["caller"] for row in rows("caller")], ["Store.put", LUA[0]])
        self.assertRegex(self.text("report"), r" <module>\n +Store.put\n")
        self.assertIn(f"called from {' < '.join(PYTHON)}\n", self.text("why"))

    def test_flame_graph(self):
        self.assertIn(f";{PYTHON[1]};{PYTHON[0]};sda write ",
                      self.text("export", "--format=folded"))

    def test_a_filter_and_redaction_keep_the_language(self):
        self.text("replay", "--frame=Store.*", "--redact", "-w", "shared.iot")
        self.assertEqual(labelled(self.objects("replay", "shared.iot")[1:-1]),
                         2 * [(["Store.put (store.py:20)", "<module> (app.py:7)"], None)])

    def test_calls_and_hits(self):
        scene = (calls.Scene().call("put", 1, 9, stacks=("main", TEXT))
                 .usdt("db", "hit", 10, stacks=("main", LUA[0])))
        self.assertEqual([line.strip() for line in self.lines(scene) if "main" not in line],
                         ["put();", f"/* python: {' < '.join(PYTHON)} */", "/* db:hit() */",
                          "/* lua: app.lua:3 */"])
        self.path = self.file(scene.recording())
        self.assertEqual(labelled(self.objects("replay", self.path)[1:-1]), BOTH)
        events = json.loads(self.text("export", "--format=chrome"))["traceEvents"]
        self.assertEqual(labelled(event["args"] for event in events
                                  if "stack" in event.get("args", ())), BOTH)


class Viewer(ViewCase):
    def test_details(self):
        scene = scenes.Scene(WITH_PYTHON)
        scene.io(100, 900, lua_stack=TEXT.encode())
        terminal = self.view(self.file(scene.bytes()), "--open", "io")
        terminal.is_on("postgres")
        terminal.keys("Enter").shows(r"Python stack:\n  Store.put .*\n  <module> .*:7\)\n\n\S")


tap.main()
