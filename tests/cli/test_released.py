#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Recordings in each released format give the output that they gave. Never rewrite the files."""
import json

import recording as rec
import tap
from common import Case, end, head

FOLDER = tap.TOP / "tests/fixtures/recordings"


class Format1(Case):
    def test_it_has_every_type_of_record(self):
        self.assertEqual({each["kind"] for each in rec.read((FOLDER / "format1.iot").read_bytes())},
                         {*range(rec.IO, rec.FILE + 1), rec.NOTE, *range(rec.FACT, rec.SINCE + 1)})

    def test_text(self):
        for name in "format1.iot", "format1-compressed.iot":
            self.assertEqual(self.tool("replay", FOLDER / name).stdout,
                             (FOLDER / "format1.txt").read_text())

    def test_it_came_from_x86_64_and_later_ones_say(self):
        self.assertRegex(self.tool("info", FOLDER / "format1.iot").stdout, r"\nprocessor +x86_64\n")
        later = self.file(rec.write([head(rec.record(rec.FACT, key=rec.PROCESSOR, text=b"aarch64")),
                                     end(0)]))
        self.assertRegex(self.tool("info", later).stdout, r"\nprocessor +aarch64\n")
        self.assertEqual(self.objects("replay", later)[0]["processor"], "aarch64")

    def test_json_may_only_gain_keys(self):
        """The second has waits, spans and file operations."""
        for path in FOLDER / "format1.iot", FOLDER / "format1-waits.iot":
            then = list(map(json.loads, path.with_suffix(".json").read_text().splitlines()))
            now = self.objects("replay", path)
            self.assertEqual([{key: new.get(key) for key in old} for old, new in zip(then, now)],
                             then)
            self.assertEqual(len(now), len(then))


class Format2(Case):
    """These hold what those of format 1 do. The second is compressed."""

    def test_they_give_what_format_1_gives(self):
        for name in "format%d.iot", "format%d-waits.iot":
            old, new = FOLDER / (name % 1), FOLDER / (name % 2)
            self.assertEqual(self.objects("info", new)[0]["format"], 2)
            self.assertEqual(self.objects("replay", new), self.objects("replay", old))


tap.main()
