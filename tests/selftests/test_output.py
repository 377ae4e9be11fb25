#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What a live trace prints and records, also when its output fails."""
import csv
import os
import shutil
import signal
import subprocess

import tap
from devices import Disk, fio, mount, null_blk
from guest import (ENGINES, IOTRACECTL, PATIENCE, Case, ctl, json_lines, replay, run, status, tally,
                   wait_for)

NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


class Printing(Case):
    def test_text_and_summary(self):
        done = ctl("start", "--disk", "sda", "--", *Disk("sda").reader(3))
        header, *rows = (line.split() for line in done.stdout.splitlines())
        self.assertEqual(header, "TIME(ms) DISK ID COMM PID T SECTOR BYTES QUE(ms) LAT(ms)".split())
        self.assertEqual([row[1:4] + row[5:8] for row in rows],
                         [["sda", "8:0", "dd", "R", str(8 * i), "4096"] for i in range(3)])
        self.assertRegex(done.stderr, r"3 I/Os, 12.0 KiB .* p50 .* p99 .* max .* 0 lost")

    def test_each_spelling_of_a_disk(self):
        for spelling in "sda", "/dev/sda", "8:0", "all":
            trace = self.trace_command("-d", spelling, "--", *Disk("sda").reader(1))
            self.assertEqual(tally(trace.rows, "disk"), {("sda",): 1})

    def test_duration(self):
        trace = self.trace_command("--duration", "300ms")
        self.assertGreaterEqual(trace.summary["end_ns"] - trace.header["start_ns"], 300_000_000)

    def test_commands_output_stays_out_of_json(self):
        done = ctl("start", "--format", "json", "--", "echo", "hello")
        self.assertEqual([item["type"] for item in json_lines(done.stdout)], ["header", "summary"])
        self.assertIn("hello\n", done.stderr)

    def test_hostile_names(self):
        disk, recording = null_blk(self), self.file()
        names = [b"a\nb", b"\x1b[2Jx", b'q"u,o', b"=1+1", b"\xff\xfe"]
        with self.both_engines("-d", disk) as traces:
            recorder = self.trace("-d", disk, "-w", recording)
            for name in names:
                link = bytes(self.folder) + b"/" + name
                os.symlink(shutil.which("dd"), link)
                subprocess.run(disk.reader(1), executable=link, check=True)
        recorder.stop()
        self.assertEqual([row["comm"] for row in traces[0].rows],
                         [name.decode(errors="replace") for name in names])
        escaped = [r"a\x0ab", r"\x1b[2Jx", 'q"u,o', "=1+1", r"\xff\xfe"]
        text = ctl("replay", recording).stdout.splitlines()[1:]
        self.assertEqual([line.split()[3] for line in text], escaped)
        cells = csv.DictReader(ctl("replay", recording, "--format", "csv").stdout.splitlines())
        self.assertEqual([row["comm"] for row in cells], [*escaped[:3], "'=1+1", escaped[4]])

    def test_reader_that_leaves(self):
        for engine in ENGINES:
            done = run("bash", "-c", f"{IOTRACECTL} start --hook {engine} | head -1;"
                       "exit ${PIPESTATUS[0]}")
            self.assertTrue(done.stdout.startswith("TIME(ms)"))
            self.assertEqual(done.stderr.count("\n"), 1, done.stderr)

    def test_status_and_doctor_name_the_hooks(self):
        with self.both_engines("-d", "sda") as traces:
            listed = {trace["id"]: trace for trace in status()[1]}
            texts = ctl("status").stdout, ctl("doctor").stdout
        for trace, hook in zip(traces, ("tracepoint:block_rq_issue", "kprobe:blk_update_request")):
            self.assertIn(hook, listed[trace.id]["hooks"])
            self.assertEqual(listed[trace.id]["disks"], ["sda"])
            for text in texts:
                self.assertIn(hook, text)

    def test_list_disks_agrees_with_lsblk(self):
        listed = json_lines(ctl("list", "disks", "--format", "json").stdout)
        judge = run("lsblk", "-bdnro", "KNAME,MAJ:MIN,SIZE").stdout.splitlines()
        self.assertCountEqual([f"{d['disk']} {d['major']}:{d['minor']} {d['bytes']}"
                               for d in listed if "partition" not in d],
                              [line for line in judge if not line.endswith(" 0")])

    def test_no_privilege(self):
        tool = shutil.copy(IOTRACECTL, self.folder)
        self.folder.chmod(0o755)
        for subcommand in "start", "status", "stop":
            self.assertRefused(run(*NOBODY, tool, subcommand, check=False), 1, "root")


class Recording(Case):
    def test_replay_prints_what_the_live_run_did(self):
        disk = Disk("sda")
        for form in "text", "json", "csv":
            recording = self.file()
            flags = "--format", form, "-f", "+wall,cgroup"
            live = ctl("start", "-d", disk, "-w", recording, *flags, "--", "dd", "if=/dev/zero",
                       f"of={disk.path}", "oflag=direct,dsync", "count=20", "status=none")
            self.assertEqual(recording.stat().st_mode & 0o777, 0o600)
            again = ctl("replay", recording, *flags)
            self.assertGreater(live.stdout.count("\n"), 40)
            self.assertEqual(again.stdout, live.stdout)
            self.assertTrue(live.stderr.endswith(again.stderr))

    def test_detach_and_stop(self):
        disk, first, second = null_blk(self), self.file(), self.file()
        ids = [int(ctl("start", "-d", disk, "-w", path, "--detach").stdout)
               for path in (first, second)]
        disk.read(10)
        self.assertRefused(ctl("stop", check=False), 1, *map(str, ids))
        ctl("stop", ids[0])
        self.assertEqual(len(replay(first).rows), 10)
        disk.read(5)
        ctl("stop")
        self.assertEqual(len(replay(second).rows), 15)
        self.assertRefused(ctl("stop", check=False), 1, "no trace")

    def test_failed_start_keeps_the_older_recording(self):
        recording = self.file()
        ctl("start", "-w", recording, "--", *Disk("sda").reader(2))
        older = recording.read_bytes()
        for flags in ("-d", "sdz"), ("--buffer-size", "1G"), ("--", "/no/such/program"):
            self.assertRefused(ctl("start", "-w", recording, *flags, check=False), 1)
            self.assertEqual(os.listdir(self.folder), [recording.name])
            self.assertEqual(recording.read_bytes(), older)
        ctl("start", "-w", recording, "--", "true")
        self.assertEqual(recording.with_suffix(".old").read_bytes(), older)

    def test_killed_tool_leaves_a_readable_file(self):
        disk, recording = null_blk(self), self.file()
        trace = self.trace("-d", disk, "-w", recording)
        disk.read(10)
        wait_for(lambda: trace.path.read_text().count('"io"') == 10, "the rows")
        trace.process.kill()
        trace.process.wait()
        self.assertEqual(len(replay(recording).rows), 10)
        self.assertIn("cut short", ctl("replay", recording).stderr)

    def test_full_disk(self):
        disk, small = null_blk(self), self.file()
        small.mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=16k", "small", small)
        self.addCleanup(run, "umount", small)
        for engine in ENGINES:
            tool = self.spawn(IOTRACECTL, "start", "-d", disk, "--hook", engine, "-w", small / "a",
                              stderr=subprocess.PIPE, text=True)
            tool.stderr.readline()
            disk.read(4000)
            self.assertRegex(tool.communicate(timeout=PATIENCE)[1], r"^[^\n]*No space left.*\n$")
            self.assertEqual(tool.returncode, 1)
            rows = replay(small / "a").rows
            self.assertGreater(len(rows), 200)
            self.assertEqual([row["sector"] for row in rows], list(range(0, 8 * len(rows), 8)))
            (small / "a").unlink()

    def test_recording_on_the_traced_disk(self):
        disk = Disk("vda")
        point = mount(self, disk)
        # The worst case: each write of the tool's is an I/O at once, and a journal commit.
        run("mount", "-o", "remount,sync", point)
        for engine in ENGINES:
            recording = point / engine
            trace = self.trace("-d", disk, "--hook", engine, "-w", recording)
            disk.read(5)
            run("sleep", 1)
            disk.mark()
            run("sleep", 1)
            self.assertEqual(disk.counted().writes, 0)
            trace.stop()
            self.assertEqual(len(replay(recording).where(comm="dd", op="read")), 5)

    def test_memory_does_not_grow(self):
        disk = null_blk(self)
        tool = self.spawn(IOTRACECTL, "start", "-d", disk, "-w", "/dev/null", "-o", "/dev/zero",
                          stderr=subprocess.PIPE)
        tool.stderr.readline()

        def peak_kib_after(count):
            fio(disk, "--ioengine=psync", f"--number_ios={count}")
            with open(f"/proc/{tool.pid}/status") as lines:
                return int(dict(line.split(":") for line in lines)["VmHWM"].split()[0])

        before = peak_kib_after(3000)
        # The index's heat map has a fixed size, of 1,560 KiB, and fills in the first seconds.
        self.assertLess(peak_kib_after(50000) - before, 1560 + 1024)
        tool.send_signal(signal.SIGINT)
        self.assertIn(b"53000 I/Os", tool.communicate()[1])


if __name__ == "__main__":
    tap.main()
