#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""'watch' and its incidents. Judges: how each stall was made, its victim's clocks, and /dev/log."""
import os
import re
import shutil
import signal
import time
from pathlib import Path

import tap
from devices import fio_command, frozen, mapper, null_blk, suspended
from guest import (MS, PATIENCE, SYSFS_MODULE, Case, ctl, json_lines, only_if, replay, run, status,
                   wait_for)
from probe_support import BUILT
from watching import SLOW_MS, Watching


class Stalls(Watching):
    def test_each_stall_once_through_a_restart_and_a_full_disk(self):
        counters = self.folder / "incidents.prom"
        flags = "--prometheus", counters, "--exec", self.note_taker()
        watch = self.watch(*flags)
        stalls = [self.freeze()]
        self.wait_for_files(1)
        stalls += [self.throttle()]
        self.stop(watch)
        watch = self.watch(*flags)
        with self.full_folder():
            stalls += [self.suspend()]
            wait_for(lambda: "No space left" in self.log(), "the message")
            wait_for(lambda: "\niotrace_incidents_unsaved 1\n" in counters.read_text(), "the count")
            self.assertEqual(len(self.files_saved()), 2)
        self.wait_for_files(3)
        self.stop(watch)

        incidents = self.incidents()
        self.assertEqual([(each["cause"], each.get("culprit")) for each in incidents],
                         [("frozen", "fsfreeze"), ("throttle", "/limited"), ("frozen", "dmsetup")])
        for incident, (victim, call) in zip(incidents, stalls):
            self.check_incident(incident, victim, call)
        self.assertEqual(self.noted(3), [each["file"] for each in incidents])
        self.assertEqual(re.findall(r'(\w+)"} ([1-9]\d*)', counters.read_text()),
                         [(incidents[2]["kind"], "1"), ("frozen", "1")])
        self.assertIn("\niotrace_incidents_unsaved 0\n", counters.read_text())

    def test_a_storm_is_one_incident_and_its_worst_names_it(self):
        watch = self.watch(f"--after={20 * SLOW_MS}ms")
        stalls = [self.freeze(), self.freeze(3), self.freeze()]
        self.stop(watch)
        incident, = self.incidents()
        self.check_incident(incident, *stalls[1])
        waits = [wait for wait in replay(incident["file"]).of("wait")
                 if wait["duration_ns"] > SLOW_MS * MS]
        self.assertEqual([wait["pid"] for wait in waits], [victim.pid for victim, _ in stalls])

    @tap.long
    def test_the_folder_is_on_the_disk_that_hangs(self):
        self.saved = self.point / "incidents"
        watch = self.watch()
        with suspended(self.top):
            for count in 1, 2:
                ctl("snapshot", f"number {count}")
                wait_for(lambda: self.log().count(": incident ") == count, "its line")
        self.wait_for_files(2)
        self.stop(watch)
        self.assertEqual([each["event"] for each in self.incidents()][:2],
                         [f"iotracectl snapshot: number {count}" for count in (1, 2)])
        self.assertNotIn("iotracectl[", "".join(each["event"] for each in self.incidents()))

    @tap.long
    def test_a_stall_that_outlasts_the_watch(self):
        watch, victim = self.watch(), self.writer()
        with frozen(self.point):
            victim.begin().blocked()
            time.sleep(3 * SLOW_MS / 1000)
            self.stop(watch)
        incident, = self.incidents()
        self.assertEqual((incident["stuck"], incident["cause"]), (True, "frozen"))
        self.assertGreater(incident["end_ns"] - incident["start_ns"], 3 * SLOW_MS * MS)


class Triggers(Watching):
    def test_an_error(self):
        broken = mapper(self, "broken", "0 2048 error")
        watch = self.watch("--on=error", "--after=60s")
        self.freeze()
        for _ in range(3):
            self.assertEqual(run(*broken.reader(1), check=False).returncode, 1)
        self.stop(watch)
        incident, = self.incidents()
        self.assertEqual([incident[key] for key in ("kind", "triggers", "culprit", "verdict")],
                         ["error", 3, "broken", "broken failed it: Input/output error"])

    @tap.long
    def test_an_io_and_a_span(self):
        disk = null_blk(self, delay_ms=2 * SLOW_MS)
        watch = self.watch("--on=io")
        disk.read(1)
        self.stop(watch)
        program = BUILT / "spans"
        self.assertEqual(self.watch(
            "--on=call", f"--span=request__queued,request__served@{program},arg1=arg2", "--", "env",
            f"DISK={null_blk(self, delay_ms=SLOW_MS // 2).path}", program).wait(PATIENCE), 0)
        slow_io, span = self.incidents()
        self.assertEqual([slow_io[key] for key in ("kind", "stuck", "cause", "culprit")],
                         ["io", False, "device", disk.name])
        self.assertEqual((span["kind"], span.get("cause")), ("call", "device"), span)
        self.assertIn("shop:request(", span["event"])

    @tap.long
    @only_if(not run("cat", "/proc/pressure/io", check=False).returncode)
    def test_pressure_that_stays_high_is_one_incident(self):
        disk = null_blk(self, delay_ms=50)
        watch = self.watch("--on=pressure", "--pressure=30")
        self.spawn(*disk.reader(10000))
        self.wait_for_files(1)
        time.sleep(8)
        self.stop(watch)
        self.assertEqual([(each["kind"], each["cause"]) for each in self.incidents()],
                         [("pressure", "device")])

    def test_a_snapshot_has_the_recent_past_and_no_more(self):
        self.assertRefused(ctl("snapshot", check=False), 1, "no watch is running")
        disk = null_blk(self)
        watch = self.watch("--on=error", f"--before={4 * SLOW_MS}ms")
        self.assertRefused(ctl("watch", self.saved, check=False), 1, "another watch")
        disk.read(3)
        ctl("mark", "snapshot begins")
        time.sleep(5 * SLOW_MS / 1000)
        disk.write(1)
        before_ns = time.time_ns()
        ctl("snapshot", "now")
        after_ns = time.time_ns()
        self.wait_for_files(1)
        self.stop(watch)
        incident, = self.incidents()
        self.assertTrue(before_ns <= incident["wall_ns"] <= after_ns, incident)
        recorded = replay(incident["file"])
        self.assertEqual([row["op"] for row in recorded.where(disk=disk.name)], ["write"])
        self.assertEqual([note["text"] for note in recorded.of("note")],
                         ["iotracectl snapshot: now"])
        self.assertEqual(recorded.summary["ended_by"], "incident")


class Limits(Watching):
    @tap.long
    def test_the_least_severe_goes_first(self):
        """Each incident is padded, and so only two fit."""
        watch = self.watch("--max-size=1M")
        stalls = []
        for length in 3, 1, 5:
            known = self.files_saved()
            stalls += [self.freeze(length)]
            path, = wait_for(lambda: set(self.files_saved()) - set(known), "the incident")
            os.truncate(path, 512 << 10)
            if length == 1:
                kept = Path(shutil.copy(path, path.with_suffix(".kept.iot")))
        self.stop(watch)
        kept.unlink()
        self.assertEqual([re.search(r"\[(\d+)", each["event"])[1] for each in self.incidents()],
                         [str(stalls[at][0].pid) for at in (0, 2)])
        self.assertEqual(len(re.findall("dropped .* least severe", self.log())), 1)

    @tap.long
    def test_a_flood_does_not_push_the_trigger_out(self):
        watch = self.watch("--history=1M", "--after=1h", "--comm=fio", "--buffer-size=64M")
        victim, call = self.freeze()
        # The watch then reads all of it at once.
        watch.send_signal(signal.SIGSTOP)
        run(*fio_command(null_blk(self), "--number_ios=120000"))
        watch.send_signal(signal.SIGCONT)
        self.wait_for_files(1)
        self.stop(watch)
        incident, = self.incidents()
        self.check_incident(incident, victim, call)
        self.assertEqual(replay(incident["file"]).summary["ended_by"], "limit")

    @tap.long
    def test_the_folder_is_moved_away(self):
        self.saved /= "incidents"
        watch = self.watch()
        self.saved.rename(self.saved.with_name("old"))
        victim, call = self.freeze()
        self.stop(watch)
        self.check_incident(*self.incidents(), victim, call)

    def test_a_trace_that_cannot_start(self):
        self.setting(SYSFS_MODULE / "parameters/max_memory_mb", 1)
        self.assertRefused(ctl("watch", self.saved, "--on=io", "--", "true", check=False), 1,
                           "memory")


class Endings(Case):
    def test_status_and_each_recording_say_why(self):
        slow, recording = null_blk(self, delay_ms=300), self.file()
        endings = {}
        for reason, flags, end in (
                ("duration", ["--duration=100ms"], lambda trace: None),
                ("command", ["--", "true"], lambda trace: None),
                ("signal", [], lambda trace: trace.process.terminate()),
                ("stop", [], lambda trace: ctl("stop", trace.id)),
                ("slow", ["--stop-on-slow=200ms"], lambda trace: slow.read(1))):
            trace = self.trace("-d", slow, "-w", recording, *flags)
            end(trace)
            self.assertEqual(trace.wait().summary["ended_by"], reason)
            endings[trace.id] = reason
        info, = json_lines(ctl("info", recording, "--format=json").stdout)
        row, = trace.rows
        self.assertEqual([info["ended_by"], *map(info["trigger"].get, ("kind", "end_ns"))],
                         ["slow", "io", row["end_ns"]])
        trace = self.trace("-d", slow)
        trace.process.kill()
        endings[trace.id] = "death"
        wait_for(lambda: not status()[1], "its end")
        listed = [(each["id"], each["ended_by"]) for each
                  in json_lines(ctl("status", "--format=json").stdout) if each["type"] == "ended"]
        self.assertEqual(listed[:len(endings)], list(endings.items())[::-1])
        self.assertRegex(ctl("status").stdout, "was killed.*\n.*--stop-on-slow; it wrote")


if __name__ == "__main__":
    tap.main()
