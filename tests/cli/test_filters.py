#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Every filter, on a recording."""
import recording as rec
import tap
from common import SAMPLE, SDA, START_NS, Case, end, head, io

KEPT = {
    "--disk sda": [1, 2, 4, 5],
    "-d /dev/nvme0n1": [3],
    "-d 259:0,sda": [1, 2, 3, 4, 5],
    "-d all": [1, 2, 3, 4, 5],
    "--pid 4211": [1, 2, 3],
    "-p 4211 --no-children": [1, 2],
    "-p 4300,900": [3, 4],
    "-p 4211 --all": [1, 2, 3, 4, 5],
    "--tid 4212": [2],
    "--comm post* --comm gzi?": [1, 3],
    "--comm [^a-g]*": [1, 2],
    "--cgroup db": [1, 2],
    "--cgroup /sys/fs/cgroup/dbx/": [3],
    "--cgroup 0::/db/main": [1, 2],
    "--op read,discard": [2, 4, 5],
    "--op W": [1, 3],
    "--min-lat 10ms": [3, 4, 5],
    "--min-lat 10.001ms": [3, 5],
    "--min-lat 10ms --min-lat 0": [1, 2, 3, 4, 5],
    "--min-size 64K": [3, 4],
    "--errors": [3],
    "-p 4211 --op write -d sda": [1],
}


class Filters(Case):
    def test_each(self):
        for flags, sectors in KEPT.items():
            with self.subTest(flags=flags):
                self.assertEqual(self.sectors(self.sample, *flags.split()), sectors)

    def test_the_summary_adds_to_what_the_module_filtered(self):
        summary = self.objects("replay", self.sample, "-p", "4211", "--op", "write")[-1]
        self.assertEqual([summary[key] for key in ("events", "filtered", "hidden")],
                         [2, 7 + 3, 3 + 2])

    def test_a_disk_that_takes_over_a_number(self):
        renamed = rec.record(rec.DISK, START_NS, dev=SDA, name=b"sdq")
        path = self.file(rec.write([head(), [io(2000, sector=1), renamed, io(3000, sector=2)],
                                    end(2)]))
        self.assertEqual(self.sectors(path, "-d", "sdq"), [2])

    def test_pid_warns_if_older_processes_are_not_listed(self):
        path = self.file(rec.write([head(flags=0), *SAMPLE[1:]]))
        self.assertIn("missed descendants", self.tool("replay", path, "-p", "4211").stderr)
        self.assertNotIn("missed", self.tool("replay", self.sample, "-p", "4211").stderr)

    def test_standard_input_beside_a_file_named_dash(self):
        self.file(b"", "-")
        with self.sample.open("rb") as source:
            self.assertEqual(self.sectors("-", "-d", "nvme0n1", stdin=source), [3])


tap.main()
