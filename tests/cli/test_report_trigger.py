#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What a report says of a trigger, of why its recording ended, and of the wall clock."""
import recording as rec
import scenes
import stall_scenes
import tap
from common import START_NS, WALL_NS, Case, end, io
from stall_scenes import S, Scene, incident, stall, trigger


class Reading(Case):
    def text(self, recording, *flags):
        return self.tool("report", self.file(recording), *flags).stdout

    def of(self, kind, recording, *flags):
        return [each for each in self.objects("report", self.file(recording), *flags)
                if each["type"] == kind]


class Trigger(Reading):
    def test_an_incident_opens_with_it(self):
        for flags in (), ("--by", "file"):
            self.assertEqual(self.text(incident(), *flags).splitlines()[:6], [
                "Trigger:  slow wait, the worst of 3: postgres[4211] in fdatasync(/db/wal)",
                "When:     2023-11-14T23:13:50.000000+01:00, 30.000 s into the trace",
                "Lasted:   2.4 s",
                "Verdict:  100% journal, because of dd[238]",
                "Ended:    once its incident was over", ""])

    def test_json_has_it_after_the_header(self):
        self.assertEqual(self.objects("report", self.file(incident()))[1], {
            "type": "trigger", "kind": "wait", "stuck": False, "start_ns": 35 * 10**9,
            "end_ns": 37_400_000_000, "wall_ns": WALL_NS + 30 * 10**9, "triggers": 3,
            "wall": "2023-11-14T23:13:50.000000+01:00", "event": stall_scenes.EVENT.decode(),
            "verdict": stall_scenes.VERDICT.decode(), "ended_by": "incident"})

    def test_stop_on_slow_has_it_late_and_without_a_verdict(self):
        scene = Scene()
        scene.records.append(trigger(S, 6 * S, "io", flags=rec.TRIGGER_STUCK, wall_ns=0))
        self.assertRegex(self.text(scene.recording(7 * S, reason="slow")),
                         r"\ATrigger:  stuck I/O: .*\nWhen:     1.000 s into the trace\n"
                         r"Lasted:   at least 5.0 s\nEnded:    .*--stop-on-slow\n\n")

    def test_a_range_that_leaves_it_out(self):
        text = self.text(incident(), "--to", "+25s")
        self.assertIn("30.000 s into the trace, and outside this report\n", text)
        self.assertNotIn("Ended:", text)

    def test_its_texts_stay_text(self):
        hostile = trigger(S, S, "snapshot", event=scenes.HOSTILE, verdict=scenes.HOSTILE)
        text = self.text(Scene().recording(2 * S, hostile))
        self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f]")
        self.assertRegex(text, r"\ATrigger:  snapshot: </script>.*\nWhen: .*\nVerdict: .* 12\n\n")

    def test_without_one_it_says_why_it_ended_if_that_is_known(self):
        self.assertIn("\nEnded:    at its --duration\n",
                      self.text(Scene().recording(S, reason="duration")))
        self.assertNotRegex(self.text(Scene().recording(S)), "Ended|Trigger")

    def test_it_draws_the_notes_and_keeps_its_marks(self):
        """A snapshot takes no time, and is far from the slowest I/O."""
        scene = stall()
        for at in range(0, 42 * S, 5000):
            scene.note(at, b"%d" % at)
        scene.add(rec.NOTE, S + 1, cpu=0, text=b"1")
        kept = {int(note["text"]) for note in
                self.of("note", scene.recording(42 * S, trigger(10 * S, 10 * S, "snapshot")))}
        self.assertEqual(len(kept), 1000)
        self.assertLessEqual({1, *range(9 * S, 11 * S, 5000), *range(29_900_000, 30 * S, 5000)},
                             kept)


class Lists(Reading):
    def test_the_wall_clock_follows_its_steps_and_has_a_date_on_another_day(self):
        scene = Scene()
        scene.note(S, b"before")
        scene.add(rec.CLOCK, 2 * S, wall_ns=WALL_NS + 3602 * 10**9, utc_offset=3600)
        scene.note(3 * S, b"after")
        self.assertIn("WALL                         TIME(ms)  TEXT\n"
                      "2023-11-14 23:13:21.000      1000.000  before\n"
                      "2023-11-15 00:13:23.000      3000.000  after\n",
                      self.text(scene.recording(4 * S)))
        self.assertEqual([note["wall"] for note in self.of("note", scene.recording(4 * S))],
                         ["2023-11-14T23:13:21.000000+01:00", "2023-11-15T00:13:23.000000+01:00"])

    def test_a_time_before_more_steps_than_are_kept_is_unknown(self):
        scene = Scene()
        scene.note(1500, b"early")
        for step in range(1, 100):
            scene.add(rec.CLOCK, 1000 * step, wall_ns=WALL_NS + step * 10**9, utc_offset=3600)
        scene.note(99_000 + S, b"late")
        self.assertRegex(self.text(scene.recording(2 * S)),
                         r"\n- +1.500  early\n23:15:00.000 +1099.000  late\n")

    def test_a_recording_without_a_wall_clock(self):
        recording = rec.write([[rec.record(rec.BEGIN, START_NS, flags=1)], [io(10_000)], end(1)])
        self.assertRegex(self.text(recording), r"Slowest I/Os\n    TIME\(ms\) .*\n +10.000 ")
        self.assertNotIn("wall", self.of("slow", recording)[0])

    def test_a_traceback_stays_beneath_its_line(self):
        scene = Scene()
        scene.note(S, stall_scenes.TRACEBACK + b"\x1b[2J\n")
        self.assertEqual(self.text(scene.recording(2 * S)).splitlines()[-4:], [
            "23:13:21.000      1000.000  query failed",
            "                          | Traceback:",
            "                          |     at Db.commit(Db.java:7)",
            "                          | TimeoutError\\x1b[2J"])


tap.main()
