#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A recording's index changes no result, and spares the reading of what is not shown."""
import random
import re
import struct

import recording as rec
import tap
from common import Case, run
from long_scene import IOS, SLOW, long_recording

NAMES, FORKS, BOOKKEEPING, TABLE, ROOT = PARTS = range(5)
SEGMENT = struct.Struct("<Q2I12Q")
ORDERED = rec.MOMENTARY | {rec.LOST}


def index_chunks(data):
    """Yields the offset, the part and the bytes of each."""
    for offset, flags, _, body, _ in rec.chunks(data):
        if flags & rec.OF_INDEX:
            part, size = struct.unpack_from("<2I", body, 16)
            yield offset, part, body[24:24 + size]


def spoiled(data, offset):
    return data[:offset] + bytes(100) + data[offset + 100:]


class Index(Case):
    def setUp(self):
        super().setUp()
        self.file(long_recording(), "old.iot")

    def rewritten(self, *flags):
        self.tool("replay", "old.iot", "-w", "new.iot", *flags)
        return (self.folder / "new.iot").read_bytes()

    def same(self, subcommand, *flags, new="new.iot"):
        with self.subTest(flags=flags):
            old, now = (self.tool(subcommand, name, *flags) for name in ("old.iot", new))
            self.assertEqual(now.stdout, old.stdout)
            self.assertEqual(now.stderr.replace(new, "old.iot"), old.stderr)

    def bytes_read(self, *args):
        tap.needs("strace")
        run("strace", "-y", "-o", "calls", "-e", "read,pread64", tap.IOTRACECTL, *args,
            cwd=self.folder, check=True)
        return sum(map(int, re.findall(r"\.iot>.* = (\d+)$", (self.folder / "calls").read_text(),
                                       re.M)))

    def test_a_short_recording_has_none(self):
        self.tool("replay", self.sample, "-w", "new.iot")
        self.assertEqual(list(index_chunks((self.folder / "new.iot").read_bytes())), [])

    def test_it_is_as_the_manual_says(self):
        data = self.rewritten()
        self.assertEqual(rec.read(data), rec.read(long_recording()))
        pages = list(index_chunks(data))
        parts = [b"".join(page for _, part, page in pages if part == each) for each in PARTS]
        offset, table_offset, *sizes, count, _ = struct.unpack("<6Q2I", parts[ROOT])
        places = [[at for at, part, _ in pages if part == each] for each in PARTS]
        self.assertEqual((offset, table_offset, sizes),
                         (*places[ROOT], places[TABLE][0], list(map(len, parts[:ROOT]))))
        listed = places[NAMES] + places[FORKS] + places[BOOKKEEPING]
        self.assertEqual(list(struct.unpack_from(f"<{len(listed)}Q", parts[TABLE])), listed)
        segments = [SEGMENT.unpack_from(parts[TABLE], 8 * len(listed) + n * SEGMENT.size)
                    for n in range(count)]
        self.assertGreater(count, 8)
        chunks = list(rec.chunks(data))
        events = 0
        for segment, after in zip(segments[1:], segments[2:]):
            offset, sequence, _, first_ns, last_ns, _, longest_ns, _, _, before, *_ = segment
            own = [chunk for chunk in chunks if offset <= chunk[0] < after[0]]
            records = [each for chunk in own for each in chunk[4] if each["kind"] in ORDERED]
            ios = [each for each in records if each["kind"] == rec.IO]
            self.assertEqual((own[0][0], own[0][2], before), (offset, sequence, events))
            self.assertEqual((first_ns, last_ns), (records[0]["time_ns"], records[-1]["time_ns"]))
            self.assertEqual(longest_ns, max(each["time_ns"] - each["start_ns"] for each in ios))
            events += sum(each["kind"] in rec.EVENTS for each in records)
            named = {each["id"] for each in rec.decode(parts[NAMES][segment[-4]:segment[-3]])
                     if each["kind"] == rec.FILE}
            named |= {each["id"] for chunk in own for each in chunk[4] if each["kind"] == rec.FILE}
            self.assertLessEqual({each["file"] for each in ios}, named)
        self.assertGreater(segments[-1][-4], 0, "all names were never repeated")

    def test_any_range_gives_what_it_gives_without(self):
        chance = random.Random(2)
        filters = [], ["--pid", "105"], ["--disk", "sdz"], ["--path", "f*7"], ["-f", "+wall,file"]
        for flags in [], ["--compress"]:
            self.rewritten(*flags)
            for more in filters:
                first = chance.randrange(IOS)
                self.same("replay", "--from", f"+{first}ms", "--to", f"+{first + 900}ms", *more)
        for first in 0, 6990, 7001, 13_990, IOS - 10:
            self.same("replay", "--from", f"+{first}ms", "--to", f"+{first + 5}ms", "--format=json")
        self.same("replay", "--from", "-20ms", "--format", "json")
        self.same("replay", "--around", f"+{SLOW[1] - 800}ms,1ms", "--format", "csv")
        self.same("replay", "--from", "2023-11-15T00:13:30+01:00", "--to", "+19010ms")
        self.same("report", "--from", "+22s", "--format", "json")
        self.same("why", "--from", "+22s")

    def test_a_range_is_rewritten_alike(self):
        self.rewritten()
        for name in "old", "new":
            self.tool("replay", f"{name}.iot", "--from", "+20s", "--to", "+21s", "-w",
                      f"{name}.cut")
        self.assertEqual((self.folder / "new.cut").read_bytes(),
                         (self.folder / "old.cut").read_bytes())

    def test_info_has_the_same_totals(self):
        self.rewritten("--compress")
        quick, checked = (self.objects("info", "new.iot", *flags)[0] for flags in ([], ["--check"]))
        self.assertEqual((quick.pop("checked"), checked.pop("checked")), (False, True))
        self.assertEqual(checked.pop("damaged_parts"), 0)
        self.assertEqual(quick, checked)
        self.assertEqual((quick["ios"], quick["lost"], quick["errors"]), (IOS, 9, 1))
        text, checked = (self.tool("info", "new.iot", *flags).stdout for flags in ([], ["--check"]))
        self.assertEqual(re.sub(r"damage +unknown, .*--check.*\n", "", text), checked)
        self.assertNotEqual(text, checked)

    def test_little_is_read(self):
        size = len(self.rewritten())
        for args in ["info"], ["replay", "--from", "-5ms"], ["replay", "--around", "+9s,1ms"]:
            with self.subTest(args=args):
                self.assertLess(self.bytes_read(args[0], "new.iot", *args[1:]), size * 2 / 3)
                self.assertGreater(self.bytes_read(args[0], "old.iot", *args[1:]), size * .9)

    def test_check_finds_damage_that_the_index_passes_over(self):
        data = self.rewritten()
        self.file(spoiled(data, len(data) // 2), "new.iot")
        self.assertNotIn("damaged_parts", self.objects("info", "new.iot")[0])
        self.assertEqual(self.objects("info", "new.iot", "--check")[0]["damaged_parts"], 1)
        self.same("replay", "--from", "+23s")

    def test_a_damaged_index_loses_no_event(self):
        data = self.rewritten()
        expected = self.tool("replay", "old.iot", "--from", "+23s", "--pid", "105").stdout
        for part, offset in {part: offset for offset, part, _ in index_chunks(data)}.items():
            with self.subTest(part=part):
                self.file(data[:offset + 70] + b"bad!" + data[offset + 74:], "new.iot")
                self.assertEqual(self.tool("replay", "new.iot", "--from", "+23s", "--pid",
                                           "105").stdout, expected)
                info = self.objects("info", "new.iot")[0]
                self.assertEqual((info["ios"], info["lost"], info.get("damaged_parts")),
                                 (IOS, 9, None if part == FORKS else 1))

    def test_one_that_was_cut_or_shifted_opens_whole(self):
        data = self.rewritten()
        last = list(index_chunks(data))[-2][0]
        for changed in data[:last + 80], data[:5000] + b"x" + data[5000:]:
            self.file(changed, "new.iot")
            self.assertEqual(self.sectors("new.iot", "--from", f"+{IOS - 2}ms"),
                             [IOS - 2, IOS - 1, IOS])

    def test_a_pipe_gets_and_takes_one(self):
        data = self.tool("replay", "old.iot", "-w", "-", encoding=None).stdout
        self.assertEqual(data, self.rewritten())
        piped = self.tool("replay", "-", "--from", "+23s", input=data, encoding=None).stdout
        self.assertEqual(piped.decode(), self.tool("replay", "old.iot", "--from", "+23s").stdout)

    def test_that_of_a_redacted_recording_has_no_secret(self):
        for flags, is_there in ([], True), (["--redact"], False):
            pages = b"".join(page for _, _, page in index_chunks(self.rewritten(*flags)))
            self.assertEqual([word in pages for word in (b"/data/", b"\2\0\0\0db1")],
                             [is_there] * 2)
            self.assertIn(b"waited", pages)


tap.main()
