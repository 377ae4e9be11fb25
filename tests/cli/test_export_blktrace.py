#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""export --format blktrace, judged by blkparse, btt and fio."""
import json
import re
import struct

import recording as rec
import scenes
import tap
from common import SDA, Case, io, run, whole


class Blktrace(Case):
    def export(self, data, *flags):
        self.tool("export", self.file(data), "--format", "blktrace", "-o", "out", *flags)

    def judge(self, *argv, **options):
        done = run(*argv, cwd=self.folder, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def parsed(self, layout):
        text = self.judge("blkparse", "-q", "-f", layout + "\\n", "out")
        return [line for line in text.splitlines() if not line.startswith("Input file")]

    def test_blkparse_shows_what_is_known_of_each_io(self):
        self.export(self.sample.read_bytes())
        self.assertEqual(self.parsed("%M:%m %a %d %S %N %p %C %e %t"), [
            "8:0 Q WFS 1 8192 4211 postgres 0 000000000",
            "8:0 D WFS 1 8192 4211 postgres 0 000012000",
            "8:0 C WFS 1 8192 4211 postgres 0 001210000",
            "8:0 Q R 2 4096 4212 walwriter 0 011010000",
            "8:0 D R 2 4096 4212 walwriter 0 011022000",
            "8:0 C R 2 4096 4212 walwriter 0 011210000",
            "259:0 Q W 3 65536 4300 gzip 0 031210000",
            "259:0 D W 3 65536 4300 gzip 0 031222000",
            "8:0 Q D 4 1048576 900 fstrim 0 076210000",
            "8:0 D D 4 1048576 900 fstrim 0 076222000",
            "259:0 C W 3 65536 4300 gzip 5 081210000",
            "8:0 C D 4 1048576 900 fstrim 0 086210000",
            "8:0 C R 5 512 0 unknown 0 090210000"])

    def test_flushes_commands_and_devices_without_a_queue(self):
        self.export(whole(io(2000, op="flush", bytes=0, flags=rec.NO_SECTOR),
                          io(4000, op="passthrough", flags=rec.NO_SECTOR),
                          io(6000, flags=rec.BIO | rec.NO_ISSUE)))
        self.assertEqual(self.parsed("%a %d"),
                         ["Q FN", "D FN", "C FN", "D R", "C R", "Q W", "C W"])

    def test_overlapping_ios_are_sorted_and_none_is_missed_in_a_pipe(self):
        data, ios = scenes.busy(3000)
        self.export(data)
        times = [int(line) for line in self.parsed("%t")]
        self.assertEqual((len(times), times), (3 * len(ios), sorted(times)))
        with open(self.folder / "piped", "wb") as piped:
            self.tool("export", "test.iot", "--format", "blktrace", stdout=piped)
        with open(self.folder / "piped", "rb") as piped:
            text = self.judge("blkparse", "-i", "-", stdin=piped)
        self.assertEqual(set(re.findall(r"Skips: (\d+)", text)), {"0"})
        self.assertEqual(len(re.findall(r" [QDC] +[RW] ", text)), len(times))

    def test_btt_computes_the_same_latencies(self):
        data, ios = scenes.busy(1000)
        self.export(data)
        self.judge("blkparse", "-O", "-d", "joined", "out")
        self.judge("btt", "-i", "joined", "-q", "lat", "-l", "lat")
        for stage, que in ("q2c", 0), ("d2c", 1):
            found = [round(float(line.split()[1]) * 1e6)
                     for path in self.folder.glob(f"lat_*_{stage}.dat")
                     for line in path.read_text().splitlines()]
            self.assertEqual(sorted(found),
                             sorted(each["lat_us"] - que * each["que_us"] for each in ios))

    def test_fio_replays_it(self):
        data, ios = scenes.busy(300)
        self.export(data, "--disk", "sda")
        with open(self.folder / "target", "wb") as target:
            target.truncate(16 << 20)
        self.judge("fio", "--name=replay", "--read_iolog=out.blktrace.0", "--ioengine=psync",
                   "--replay_redirect=target", "--replay_no_stall=1", "--write_lat_log=done",
                   "--log_offset=1", "--output-format=json", "--output=result")
        wanted = sorted((each for each in ios if each["dev"] == SDA),
                        key=lambda each: each["end_us"] - each["lat_us"])
        done = (self.folder / "done_lat.1.log").read_text().splitlines()
        self.assertEqual(
            [[int(cell) for cell in line.split(",")[2:5]] for line in done],
            [[rec.OPS.index(each["op"]), each["bytes"], 512 * each["sector"]] for each in wanted])
        self.assertEqual(json.loads((self.folder / "result").read_text())["jobs"][0]["error"], 0)

    def test_notes_are_messages_in_their_places(self):
        self.export(scenes.commit())
        lines = [line.split(" N ")[-1] for line in self.parsed("%a")]
        self.assertEqual(lines[:4] + lines[-2:],
                         ["deploy finished", "about to commit", "flushing", "Q", "C", "all done"])

    def test_hostile_text_stays_text(self):
        self.export(scenes.hostile())
        lines = self.parsed("%a %C")
        self.assertEqual(len(lines), 5)
        self.assertTrue(all(line.isprintable() and r"\x1b[2J\x0a" in line for line in lines))

    def test_refusals(self):
        export = "export", "--format", "blktrace", "-o"
        self.file(b"of another CPU", "real.blktrace.1")
        self.refused(1, "real.blktrace.1 is part of a recording", *export, "real", self.sample)
        self.file(struct.pack("<I44x", 0x65617407), "alone.blktrace.0")
        self.refused(1, "alone.blktrace.0 is part of a recording", *export, "alone", self.sample)
        self.refused(2, "lacks the NAME", *export, "./", self.sample)
        calls = self.file(scenes.Scene(rec.NO_DISKS | rec.WITH_CALLS).bytes())
        self.refused(1, "traced no disk", *export, "out", calls)


tap.main()
