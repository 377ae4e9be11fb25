#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Coroutines that share threads, and change them, keep their own calls and I/O."""
import json

import tap
from calls import FlowCase, Scene, coroutine, crossing


class Coroutines(FlowCase):
    def output(self, scene, command, *flags):
        return self.tool(command, self.file(scene.recording()), *flags).stdout

    def test_flow(self):
        self.assertEqual(self.lines(crossing()), [
            "#1 upload() {", "#1   save() {", "#2 backup() {", "#2   save();",
            "#1     /* io: sda W 8192 at 64 */", "#1   } /* save, ended by thread 7 */",
            "/* io: sda W 512 at 64, by postgres[4211] */", "#1 } /* upload, ended by thread 7 */",
            "#2 } /* backup */"])

    def test_json(self):
        scene = crossing().call("yield", 80, 81, args=coroutine(0x7f00, kind=4))
        rows = map(json.loads, self.output(scene, "replay", "--format=json").splitlines())
        self.assertEqual([(row["name"], row["coroutine"], row.get("end_tid"), row.get("args"))
                          for row in rows if row["type"] == "call"],
                         [("save", "1", 7, None), ("upload", "1", 7, None),
                          ("save", "2", None, None), ("backup", "2", None, None),
                          ("yield", "0x7f00", None, None)])

    def test_each_has_its_own_time(self):
        self.assertEqual(self.output(crossing(), "export", "--format=folded", "--by=time"),
                         "postgres;backup 11000\npostgres;backup;save 56000\n"
                         "postgres;upload 11000\npostgres;upload;save 38000\n")

    def test_io_is_under_the_callers_of_its_own_coroutine(self):
        folded = self.output(crossing(), "export", "--format=folded", "--by=bytes")
        self.assertRegex(folded, r"(?m)^postgres;upload;save;.* 8192$")
        self.assertNotIn("backup", folded)

    def test_an_export_has_only_as_many_tracks_as_were_busy_at_once(self):
        scene = Scene()
        for number in range(1, 100):
            scene.call("serve", 10 * number, 10 * number + 25, args=coroutine(number))
        events = json.loads(self.output(scene, "export", "--format=chrome"))["traceEvents"]
        slices = [event for event in events if event.get("cat") == "call"]
        self.assertEqual([event["dur"] for event in slices], 99 * [25])
        self.assertEqual(len({event["tid"] for event in slices}), 3)


if __name__ == "__main__":
    tap.main()
