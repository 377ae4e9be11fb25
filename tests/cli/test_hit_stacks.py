#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The stacks of calls, hits and spans in a recording."""
import csv

import recording as rec
import tap
from calls import FlowCase, Scene

USER, LUA = ["put (/src/store.c:20)", "main (/src/store.c:26)"], ["app.lua:3"]
STACKS = "\n".join(USER), LUA[0]


def stacked():
    return (Scene().call("put", 1, 9, args=rec.hit_values(b"key"), stacks=STACKS)
            .usdt("db", "hit", 2, 5, stacks=STACKS[:1]).span("job", 10, 20, stacks=STACKS))


class Stacks(FlowCase):
    def test_json_and_csv(self):
        path = self.file(stacked().recording(flags=rec.WITH_CALLS | rec.STACKS))
        self.assertEqual([(each["type"], each.get("args"), each["stack"], each.get("lua_stack"))
                          for each in self.objects("replay", path)[1:-1]],
                         [("usdt", [5], USER, None), ("call", ["key"], USER, LUA),
                          ("span", None, USER, LUA)])
        rows = csv.DictReader(self.tool("replay", path, "--format=csv").stdout.splitlines())
        self.assertEqual([row["stack"] for row in rows], 3 * [" < ".join(USER)])

    def test_the_flow_has_them_once_beneath_the_entry(self):
        lua, user = f"  /* lua: {LUA[0]} */", f"  /* stack: {' < '.join(USER)} */"
        self.assertEqual(self.lines(stacked()), [
            'put("key") {', lua, user, "  /* db:hit(5) */", "  " + user, "} /* put */", "job();",
            lua, user])

    def test_a_long_one_is_wrapped(self):
        frames = [f"function_{number} (file.c:{number})" for number in range(30)]
        lines = self.flow(Scene().call("f", 1, 2, stacks=["\n".join(frames)]), "-f", "+task")
        lines = lines.splitlines()[1:]
        self.assertLessEqual(max(map(len, lines)), 120)
        self.assertEqual(len({line.index("|") for line in lines}), 1)
        self.assertEqual(" ".join(line.split("|")[1].strip() for line in lines[1:]),
                         f"/* stack: {' < '.join(frames)} */")

    def test_a_table_has_them_beneath_the_row(self):
        scene = Scene().usdt("db", "hit", 2, stacks=STACKS)
        text = self.tool("replay", self.file(scene.recording(flags=rec.WITH_USDT))).stdout
        self.assertEqual(text.splitlines()[2:],
                         [f"    {line}" for line in ("lua app.lua:3", *USER)])

    def test_a_rewrite_keeps_their_names_and_redacts_them(self):
        self.tool("replay", self.file(stacked().recording()), "--min-call=9us", "--redact", "-w",
                  "shared.iot")
        self.assertEqual([each["stack"] for each in self.objects("replay", "shared.iot")[1:-1]],
                         2 * [["put (store.c:20)", "main (store.c:26)"]])

    def test_a_hit_that_is_too_short_for_them_is_damage(self):
        scene = Scene().usdt("db", "hit", 2, flags=rec.HIT_STACKS)
        done = self.tool("replay", self.file(scene.recording()))
        self.assertIn("damaged", done.stderr)
        self.assertNotIn("db:hit", done.stdout)


tap.main()
