#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Recordings in each released format give the output that they gave. Never rewrite the files."""
import json

import recording as rec
import tap
from common import Case

FOLDER = tap.TOP / "tests/fixtures/recordings"


class Format1(Case):
    def test_it_has_every_type_of_record(self):
        self.assertEqual({each["kind"] for each in rec.read((FOLDER / "format1.iot").read_bytes())},
                         {*range(rec.IO, rec.FILE + 1), rec.NOTE, *range(rec.FACT, rec.SINCE + 1)})

    def test_text(self):
        for name in "format1.iot", "format1-compressed.iot":
            self.assertEqual(self.tool("replay", FOLDER / name).stdout,
                             (FOLDER / "format1.txt").read_text())

    def test_json_may_only_gain_keys(self):
        then = [json.loads(line) for line in (FOLDER / "format1.json").read_text().splitlines()]
        now = self.objects("replay", FOLDER / "format1.iot")
        self.assertEqual([{key: new.get(key) for key in old} for old, new in zip(then, now)], then)
        self.assertEqual(len(now), len(then))


tap.main()
