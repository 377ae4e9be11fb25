#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Recordings with kinds of record that only a later release knows."""
import recording as rec
import tap
from common import START_NS, Case, end, head, io, whole

MODULE_EVENT, TOOL_EVENT = rec.EVENT | 0x100, rec.EVENT | 0x8100
MODULE_OTHER, TOOL_OTHER = 0x100, 0x8100
NEW = MODULE_EVENT, TOOL_EVENT, MODULE_OTHER, TOOL_OTHER
IOS = io(10_000, sector=1), io(30_000, sector=2, pid=900, tid=900)
SKIPPED = "skipped, since this release does not know their kind"


def new(kind, at_ms):
    return rec.record(kind, START_NS + at_ms * 10**6, extra=b"secret")


class Newer(Case):
    def setUp(self):
        super().setUp()
        self.plain = self.file(whole(*IOS), "plain.iot")
        self.parts = list(rec.parts([
            head(), [new(MODULE_EVENT, 5)], [new(MODULE_OTHER, 6), IOS[0]],
            [new(TOOL_EVENT, 20), IOS[1], new(MODULE_EVENT, 40), new(TOOL_OTHER, 50)], end(5)]))
        self.newer = self.file(b"".join(self.parts))

    def counts(self, path, *flags):
        summary = self.objects("replay", path, "--strict", *flags)[-1]
        return tuple(summary.get(key, 0) for key in ("events", "unknown", "filtered", "lost"))

    def rewrite(self, *flags):
        """Returns the new kinds that are left, each with its time in ms."""
        self.tool("replay", self.newer, "--strict", "-w", "out.iot", *flags)
        return [(each["kind"], (each["time_ns"] - START_NS) // 10**6)
                for each in rec.read((self.folder / "out.iot").read_bytes()) if each["kind"] in NEW]

    def test_rows_and_exports_skip_them_and_say_so(self):
        for command, *flags in (("replay",), ("replay", "--format", "csv"),
                                ("export", "--format", "chrome"), ("export", "--format", "folded")):
            with self.subTest(flags):
                done = self.tool(command, self.newer, "--strict", *flags)
                # The totals at the end of a Chrome trace count them.
                self.assertEqual(*(each.stdout.split("otherData")[0]
                                   for each in (done, self.tool(command, self.plain, *flags))))
                self.assertIn(f"3 {SKIPPED}", done.stderr)
                self.assertIn("; 0 lost", done.stderr)

    def test_report_and_info_count_them(self):
        for args in ("report", "--strict"), ("info",):
            done = self.tool(*args, self.newer)
            self.assertIn(f"3 {SKIPPED}", done.stderr)
            self.assertNotIn("damaged", done.stdout + done.stderr)
        info, = self.objects("info", self.newer)
        self.assertEqual([info[key] for key in ("events", "ios", "unknown", "lost")], [5, 2, 3, 0])
        self.assertNotIn(SKIPPED, self.tool("info", self.plain).stderr)

    def test_the_range_of_time_applies(self):
        self.assertEqual(self.counts(self.newer), (5, 3, 0, 0))
        self.assertEqual(self.counts(self.newer, "--from", "+15ms"), (3, 2, 2, 0))
        self.assertEqual(self.counts(self.newer, "--to", "+25ms"), (3, 2, 2, 0))

    def test_they_match_no_other_filter(self):
        for flags, ios in ((("--pid", "4211"), 1), (("--comm", "post*"), 2), (("--tid", "900"), 1),
                           (("--disk", "sda"), 2), (("--min-lat", "1us"), 2)):
            with self.subTest(flags):
                self.assertEqual(self.counts(self.newer, *flags), (ios, 0, 5 - ios, 0))
                self.assertEqual(self.rewrite(*flags), [])
                self.assertEqual(self.counts("out.iot"), (ios, 0, 5 - ios, 0))

    def test_a_rewrite_keeps_them(self):
        everything = [(MODULE_EVENT, 5), (MODULE_OTHER, 6), (TOOL_EVENT, 20), (MODULE_EVENT, 40),
                      (TOOL_OTHER, 50)]
        for flags in (), ("--compress",):
            self.assertEqual(self.rewrite(*flags), everything)
            self.assertEqual(self.counts("out.iot"), (5, 3, 0, 0))
        # What is no event may be a name, which the events after it need.
        self.assertEqual(self.rewrite("--from", "+15ms", "--to", "+35ms"), everything[1:3])
        self.assertEqual(self.counts("out.iot"), (2, 1, 3, 0))

    def test_redact_leaves_them_out_and_counts_them_as_filtered(self):
        self.assertEqual(self.rewrite("--redact"), [])
        self.assertNotIn(b"secret", rec.in_clear((self.folder / "out.iot").read_bytes()))
        self.assertEqual(self.counts("out.iot"), (2, 0, 3, 0))

    def test_one_in_a_damaged_part_is_lost(self):
        self.parts[2] = self.parts[2][:-1] + b"x"
        summary = self.objects("replay", self.file(b"".join(self.parts)), "--strict", status=3)[-1]
        self.assertEqual((summary["unknown"], summary["lost_by_cause"]), (2, {"damaged": 1}))


tap.main()
