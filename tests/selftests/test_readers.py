#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A live trace whose reader leaves, or reads nothing, or whose recording cannot be written."""
import fcntl
import os
import pty
import re
import signal
import subprocess
import termios
from pathlib import Path

import tap
from devices import Disk, fio, frozen, mount, null_blk
from guest import (IOTRACECTL, MS, PATIENCE, Case, ctl, json_lines, replay, run, status, wait_for)
from layout import PAGE

KPROBES = Path("/sys/kernel/debug/kprobes/list")
# The kernel lists kprobes, so it can judge whether the hooks are in.
HOOKED = "--hook", "kprobe"
FILLER = b"\n" * 4096


def is_hooked():
    return "blk_update_request" in KPROBES.read_text()


def unprinted(messages):
    return int(re.search(r"(\d+) lines? w\w+ not printed", messages)[1])


class Readers(Case):
    def setUp(self):
        super().setUp()
        self.disk, self.recording, self.log = null_blk(self), self.file(), self.file()

    def files_of(self, ends):
        return [self.enterContext(open(end, mode, buffering=0))
                for end, mode in zip(ends, ("rb", "wb"))]

    def full_pipe(self):
        reader, writer = self.files_of(os.pipe())
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, len(FILLER))
        writer.write(FILLER)
        return reader, writer

    def stopped_terminal(self):
        master, slave = self.files_of(pty.openpty())
        termios.tcflow(slave, termios.TCOOFF)
        return master, slave

    def launch(self, subcommand, *flags, **streams):
        """Returns the tool once it traces. Its messages go to self.log, unless redirected."""
        with open(self.log, "w") as log:
            tool = self.spawn(IOTRACECTL, subcommand, "-d", self.disk, *HOOKED, *flags,
                              **dict(stderr=log, stdin=subprocess.DEVNULL) | streams)
        if "stderr" in streams:
            wait_for(lambda: any(trace["state"] == "running" for trace in status()[1]), "the trace")
        else:
            wait_for(lambda: " as trace " in self.log.read_text(), "the trace")
        return tool

    def wait_until_unhooked(self):
        wait_for(lambda: not is_hooked(), "the hooks to go")

    def wait_until_recorded(self, count):
        wait_for(lambda: self.recording.exists() and len(replay(self.recording).rows) == count,
                 "the recording to grow")

    def assertRecorded(self, count):
        found = replay(self.recording, "--strict")
        self.assertEqual((len(found.rows), self.disk.counted().reads), (count, count))
        return found


class Leaving(Readers):
    def check_recording_goes_on(self, tool, reader, exit_status=0):
        self.disk.read(10)
        self.wait_until_recorded(10)
        reader.close()
        for count in 20, 30:
            self.disk.read(10)
            self.wait_until_recorded(count)
        tool.terminate()
        self.assertEqual(tool.wait(PATIENCE), exit_status)
        self.assertRecorded(30)

    def test_head(self):
        done = run("bash", "-o", "pipefail", "-c", '"$@" | head -2', "-", IOTRACECTL, "start", "-d",
                   self.disk, "-w", self.recording, "--format", "text", "--", "sh", "-c",
                   'for turn in 1 2 3; do "$@"; sleep 1; done', "-", *self.disk.reader(100))
        self.assertEqual(done.stdout.count("\n"), 2)
        self.assertRegex(done.stderr, r"not printed, since standard output lost its reader\n"
                                      r".* 300 I/Os")
        self.assertRecorded(300)

    def test_pipe_of_rows_and_messages(self):
        reader, writer = self.files_of(os.pipe())
        tool = self.launch("start", "-w", self.recording, "--format", "csv", stdout=writer,
                           stderr=writer)
        self.check_recording_goes_on(tool, reader)

    def test_terminal_that_hangs_up(self):
        master, slave = self.files_of(pty.openpty())
        tool = self.launch("start", "-w", self.recording, "--format", "text", stdout=slave)
        self.check_recording_goes_on(tool, master)
        self.assertIn("lost its reader", self.log.read_text())

    def test_rows_on_a_full_disk(self):
        small = self.file()
        small.mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=8k", "small", small)
        self.addCleanup(run, "umount", small)
        # The folder holds at least a page.
        count = max(500, PAGE // 32)
        tool = self.launch("start", "-w", self.recording, "-o", small / "rows")
        self.disk.read(count)
        wait_for(lambda: "No space left" in self.log.read_text(), "the warning")
        self.disk.read(count)
        tool.terminate()
        self.assertEqual(tool.wait(PATIENCE), 1)
        self.assertRecorded(2 * count)
        rows = (small / "rows").read_text()
        self.assertEqual((rows.count("\n") + unprinted(self.log.read_text()), rows[-1]),
                         (2 * count + 1, "\n"))

    def test_metrics_go_on(self):
        reader, writer = self.files_of(os.pipe())
        reader.close()
        metrics = self.folder / "iotrace.prom"
        tool = self.launch("hist", "--prometheus", metrics, "--interval", "200ms", "--format",
                           "text", stdout=writer)
        for count in 7, 14:
            self.disk.read(7)
            wait_for(lambda: re.search(rf"_count{{.*}} {count}\n", metrics.read_text()), "a count")
        tool.terminate()
        self.assertEqual(tool.wait(PATIENCE), 0)


class Blocked(Readers):
    @tap.long
    def test_time_limits(self):
        """Nothing is lost, since the tool waits for its reader once the hooks are out."""
        for flags in (("start", "--duration", 1), ("start", "--to", "+1s"),
                      ("top", "--count", 1), ("hist", "--duration", 1)):
            reader, writer = self.full_pipe()
            tool = self.launch(*flags, "--format", "json", stdout=writer)
            self.wait_until_unhooked()
            self.assertTrue(os.get_blocking(writer.fileno()))
            writer.close()
            header, *_, summary = json_lines(reader.read().decode().lstrip())
            self.assertEqual(tool.wait(PATIENCE), 0)
            self.assertGreaterEqual(summary["end_ns"] - header["start_ns"], 1000 * MS, flags)

    def test_end_of_the_command(self):
        """There are too many rows for the tool to hold, so it is waiting for its reader."""
        reader, writer = self.full_pipe()
        tool = self.launch("start", "--format", "json", "--", "sh", "-c", 'read go; "$@"; exit 7',
                           "-", *self.disk.reader(10000), stdin=subprocess.PIPE, stdout=writer)
        tool.stdin.close()
        self.wait_until_unhooked()
        writer.close()
        self.assertEqual((reader.read().count(b'"type":"io"'), tool.wait(PATIENCE)), (10000, 7))

    def test_signals(self):
        for subcommand, number, blocked in (("start", signal.SIGTERM, self.full_pipe),
                                            ("top", signal.SIGINT, self.stopped_terminal),
                                            ("hist", signal.SIGHUP, self.full_pipe)):
            _, writer = blocked()
            tool = self.launch(subcommand, stdout=writer, stderr=writer)
            self.disk.read(5)
            self.assertTrue(is_hooked())
            tool.send_signal(number)
            self.assertEqual((tool.wait(PATIENCE), is_hooked()), (0, False))

    def test_lines_that_a_signal_leaves_are_counted(self):
        reader, writer = self.files_of(os.pipe())
        tool = self.launch("start", "--format", "json", "--strict", stdout=writer)
        writer.close()
        self.disk.read(10000)
        tool.terminate()
        self.assertEqual(tool.wait(PATIENCE), 3)
        printed = json_lines(reader.read().decode())
        self.assertEqual(len(printed) + unprinted(self.log.read_text()), 10002)

    @tap.long
    def test_recording_grows_and_stop_finds_it_whole(self):
        for blocked in self.full_pipe, self.stopped_terminal:
            _, writer = blocked()
            self.disk.mark()
            self.recording = self.file()
            tool = self.launch("start", "-w", self.recording, "--format", "text", stdout=writer,
                               stderr=writer)
            for count in 1000, 2000:
                self.disk.read(1000)
                self.wait_until_recorded(count)
            ctl("stop", status()[1][0]["id"])
            self.assertRecorded(2000)
            tool.terminate()
            self.assertEqual(tool.wait(PATIENCE), 0)

    @tap.long
    def test_backlog_is_bounded_and_its_gap_is_told(self):
        count = 150000
        reader, writer = self.full_pipe()
        tool = self.launch("start", "-w", self.recording, "--format", "json", "--buffer-size",
                           "16M", stdout=writer)
        writer.close()
        fio(self.disk, "--ioengine=psync", f"--number_ios={count}")
        ctl("stop", status()[1][0]["id"])
        peak_kib = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{tool.pid}/status").read_text())[1]
        self.assertLess(int(peak_kib), 28 << 10)
        text = reader.read()
        self.assertEqual(tool.wait(PATIENCE), 0)
        gap, summary = json_lines(b"\n".join(text.splitlines()[-2:]).decode())
        self.assertEqual((gap["type"], summary["ios"]), ("unprinted", count))
        self.assertEqual(text.count(b'"type":"io"') + gap["lines"], count)
        self.assertEqual(unprinted(self.log.read_text()), gap["lines"])
        info, = json_lines(ctl("info", self.recording, "--format", "json").stdout)
        self.assertEqual((info["ios"], info["lost"]), (count, 0))

    def test_stop_on_slow(self):
        _, writer = self.full_pipe()
        slow = null_blk(self, delay_ms=1500)
        self.launch("start", "-d", slow, "--stop-on-slow", "1400ms", "--format", "json",
                    stdout=writer)
        self.disk.read(10000)
        slow.read(1)
        self.wait_until_unhooked()


class BlockedRecording(Readers):
    def test_pipe(self):
        reader, writer = self.full_pipe()
        tool = self.launch("start", "-w", "-", "--duration", 1, stdout=writer)
        writer.close()
        self.wait_until_unhooked()
        self.recording.write_bytes(reader.read()[len(FILLER):])
        self.assertEqual(tool.wait(PATIENCE), 0)
        found = replay(self.recording, "--strict")
        self.assertGreaterEqual(found.summary["end_ns"] - found.header["start_ns"], 1000 * MS)

    def test_frozen_file_system(self):
        point = mount(self, Disk("vda"))
        self.recording = point / "frozen.iot"
        tool = self.launch("start", "-w", self.recording)
        with frozen(point):
            self.disk.read(50)
            wait_for(lambda: "(disk sleep)" in Path(f"/proc/{tool.pid}/status").read_text(),
                     "the tool to block")
            self.assertTrue(is_hooked())
            tool.terminate()
            self.wait_until_unhooked()
        self.assertEqual(tool.wait(PATIENCE), 0)
        self.assertRecorded(50)


tap.main()
