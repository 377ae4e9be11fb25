#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The tracer under strain: it loses nothing silently, and leaves nothing behind."""
import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import tap
from devices import SCSI_DEBUG, Disk, fio, mount, null_blk, reading, scsi_debug, uses_scsi_debug
from guest import (ENGINES, IOTRACECTL, MODULE, SYSFS_MODULE, Case, Trace, ctl, json_lines, replay,
                   run, status, tally, wait_for)

DEBUGFS = Path("/sys/kernel/debug")


class Loss(Case):
    def test_stopped_reader_with_a_tiny_buffer(self):
        disk = null_blk(self)
        with self.both_engines("-d", disk, "--buffer-size", "4K", lossless=False) as traces:
            for trace in traces:
                trace.process.send_signal(signal.SIGSTOP)
            disk.read(3000)
            for trace in traces:
                trace.process.send_signal(signal.SIGCONT)
            disk.read(300)
        for trace in traces:
            self.assertGreater(trace.lost, 2000)
            self.assertEqual(len(trace.rows) + trace.lost, disk.counted().reads)
            self.assertEqual(set(tally(trace.of("lost"), "cause")), {("buffer_full",)})
            self.assertIn("--buffer-size", trace.messages)

    def test_full_table(self):
        disk = null_blk(self, delay_ms=50)
        self.setting(disk.queue / "nomerges", 2)
        with self.both_engines("-d", disk, "--table-size", "1", lossless=False) as traces:
            fio(disk, "--iodepth=32", "--number_ios=200")
        for trace in traces:
            self.assertEqual(len(trace.rows) + trace.lost, disk.counted().reads)
            self.assertEqual(set(tally(trace.of("lost"), "cause")), {("table_full",)})
            self.assertEqual(set(tally(trace.rows, "comm")), {("fio",)})

    @contextlib.contextmanager
    def holding(self, disk, blocks):
        """Reads of those blocks wait through the body, since their host is busy to them all."""
        file = os.open(disk.path, os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, file)
        self.setting(SCSI_DEBUG / "every_nth", 1)
        self.setting(SCSI_DEBUG / "opts", "0x8000")
        with reading(*([(file, block * 4096)] for block in blocks)):
            try:
                yield
            finally:
                (SCSI_DEBUG / "opts").write_text("0")

    def check_full_table_at_the_end(self, scheduler, blocks, possible):
        disk = scsi_debug(self)
        self.setting(disk.queue / "scheduler", scheduler)
        traces = [self.trace("-d", disk, "--table-size", 1, "--hook", each) for each in ENGINES]
        with self.holding(disk, blocks):
            for trace in traces:
                trace.stop()
        requests = disk.counted().reads
        self.assertIn(requests, possible)
        for trace in traces:
            self.assertEqual((trace.rows, trace.summary["in_flight"] + trace.lost), ([], requests))

    @uses_scsi_debug
    def test_full_table_at_the_end(self):
        self.check_full_table_at_the_end("none", range(0, 40, 2), [20])

    @uses_scsi_debug
    def test_full_table_at_the_end_under_a_scheduler(self):
        # The first stops the queue. Twenty wait apart, until the reads between join eleven.
        # One that the scheduler has handed on by then joins no other.
        blocks = 1000, *range(0, 40, 2), *range(1, 20, 2)
        self.check_full_table_at_the_end("mq-deadline", blocks, range(11, 21))

    @uses_scsi_debug
    def test_lost_flushes_hide_no_other_loss(self):
        held, synced = scsi_debug(self), Disk("vda")
        self.setting(held.queue / "scheduler", "none")
        traces = [self.trace("-d", held, "-d", synced, "--table-size", 1, "--hook", each)
                  for each in ENGINES]
        with self.holding(held, range(0, 40, 2)):
            synced.write(5, "oflag=dsync")
            for trace in traces:
                trace.stop()
        self.assertGreaterEqual(synced.counted().flushes, 5)
        for trace in traces:
            self.assertEqual((trace.rows, trace.summary["in_flight"] + trace.lost),
                             ([], 20 + 5 + synced.counted().flushes))

    def test_merged_requests_are_no_loss(self):
        disk = null_blk(self, delay_ms=5, hw_queue_depth=1)
        self.setting(disk.queue / "scheduler", "mq-deadline")
        self.setting(disk.queue / "nr_requests", 128)
        with self.both_engines("-d", disk, "--table-size", 1, lossless=False) as traces:
            fio(disk, "--iodepth=64", "--iodepth_batch_complete_min=16", "--size=512k")
        self.assertGreater(disk.counted().read_merges, 0)
        for trace in traces:
            self.assertEqual((len(trace.rows) + trace.lost, trace.summary["in_flight"]),
                             (disk.counted().reads, 0))

    def test_mark_without_room_is_no_event(self):
        disk = null_blk(self)
        trace = self.trace("-d", disk, "--buffer-size", "4K")
        trace.process.send_signal(signal.SIGSTOP)
        for _ in range(6):
            run("taskset", "-c", 0, IOTRACECTL, "mark", "x" * 1000)
        trace.process.send_signal(signal.SIGCONT)
        notes = trace.stop().of("note")
        self.assertEqual((trace.lost, len(notes) + trace.summary["context_lost"]), (0, 6))

    def test_strict(self):
        disk = null_blk(self)
        trace = self.trace("-d", disk, "--buffer-size", "4K", "--strict")
        trace.process.send_signal(signal.SIGSTOP)
        disk.read(500)
        trace.process.send_signal(signal.SIGCONT)
        self.assertGreater(trace.stop(3).lost, 0)

    def test_order_across_cpus(self):
        disk = null_blk(self, submit_queues=2)
        with self.both_engines("-d", disk, "-f", "+cpu") as traces:
            jobs = [self.spawn("taskset", "-c", cpu, *disk.reader(1500)) for cpu in (0, 1)]
            self.assertEqual([job.wait() for job in jobs], [0, 0])
        self.assertEqual(tally(traces[0].rows, "cpu"), {(0,): 1500, (1,): 1500})

    def test_lone_io_shows_while_the_trace_runs(self):
        disk = Disk("vda")
        with self.both_engines("-d", disk) as traces:
            disk.read(1)
            wait_for(lambda: all(trace.printed('"io"') for trace in traces), "its row")
        self.assertEqual(len(traces[0].rows), 1)

    def test_kprobes_that_are_switched_off(self):
        self.setting(DEBUGFS / "kprobes/enabled", 0)
        self.assertRefused(ctl("start", "--hook", "kprobe", "--duration", 1, check=False), 1,
                           "kprobes/enabled")


class Lifetime(Case):
    def assertNothingLeft(self):
        module, traces = status()
        self.assertEqual((module["memory"], traces), (0, []))
        self.assertEqual(os.listdir(DEBUGFS / "iotrace"), [])
        self.assertEqual((DEBUGFS / "kprobes/list").read_text(), "")
        self.assertEqual((SYSFS_MODULE / "refcnt").read_text(), "0\n")

    @tap.long
    def test_killed_under_load(self):
        disk = null_blk(self, delay_ms=1)
        self.spawn(*disk.reader(1 << 18))
        for turn in range(32):
            with subprocess.Popen([IOTRACECTL, "start", "-d", disk.name, "--hook",
                                   ENGINES[turn % 2], "--buffer-size", "64K"],
                                  stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tool:
                line = tool.stderr.readline()
                tool.kill()
            self.assertIn(b" as trace ", line)
        self.assertNothingLeft()
        run("rmmod", "iotrace")
        self.assertNotIn("iotrace", Path("/proc/vmallocinfo").read_text())
        self.assertNotIn("relay", Path("/proc/vmallocinfo").read_text())

    def test_two_traces_and_one_ends(self):
        disk = null_blk(self)
        for engine in ENGINES:
            with self.subTest(engine=engine):
                first, second = (self.trace("-d", disk, "--hook", engine) for _ in range(2))
                disk.read(50)
                dd = self.spawn(*disk.reader(2000))
                first.stop()
                dd.wait()
                disk.read(50)
                self.assertTrue(50 <= len(first.rows) <= 2050)
                self.assertEqual(tally(second.stop().rows, "comm"), {("dd",): 2100})

    def test_every_trace_in_use_and_stop_all(self):
        flags = "-d", null_blk(self), "--buffer-size", "4K", "--table-size", 1
        traces = [Trace(self, *flags) for _ in range(status()[0]["max_traces"])]
        ids = sorted(trace.armed().id for trace in traces)
        self.assertRegex(ctl("doctor").stdout, r"(?s)warn +traces +too many.*\nReady, once")
        text = ctl("status").stdout
        self.assertRegex(text, r"\Atrace \d+: running.*\n  events ")
        self.assertIn(f"hooks of trace {', '.join(map(str, ids))}:", text)
        self.assertEqual(text.count("block_rq_complete"), 1)

        self.assertRefused(ctl("stop", "--all", ids[0], check=False), 2, "not both")
        stopped = json_lines(ctl("stop", "--all", "--format", "json").stdout)
        self.assertEqual([each["id"] for each in stopped], ids)
        for trace in traces:
            trace.wait()
        self.assertNothingLeft()
        self.assertIn("no trace is running", ctl("stop", "--all").stderr)

    def test_rmmod_during_a_trace(self):
        disk = null_blk(self)
        with self.both_engines("-d", disk) as traces:
            self.assertIn("in use", run("rmmod", "iotrace", check=False).stderr)
            disk.read(5)
        self.assertEqual(len(traces[0].rows), 5)
        self.assertNothingLeft()

    def test_cpu_that_comes_and_goes(self):
        disk = null_blk(self)
        online = Path("/sys/devices/system/cpu/cpu1/online")
        self.setting(online, 0)
        with self.both_engines("-d", disk, "-f", "+cpu") as traces:
            for _ in range(2):
                online.write_text("1")
                disk.read(20, wrapper=("taskset", "-c", 1))
                online.write_text("0")
            disk.read(5)
        for trace in traces:
            self.assertEqual(tally(trace.rows, "cpu"), {(0,): 5, (1,): 40})

    def test_tool_bound_to_another_cpu(self):
        disk = null_blk(self)
        for engine in ENGINES:
            trace = self.trace("-d", disk, "--hook", engine, "-f", "+cpu",
                               wrapper=("taskset", "-c", 0))
            disk.read(20, wrapper=("taskset", "-c", 1))
            self.assertEqual(tally(trace.stop().rows, "cpu"), {(1,): 20})

    def test_without_debugfs_mounted(self):
        disk = null_blk(self)
        trace = self.trace("-d", disk, wrapper=("unshare", "-m", "sh", "-c",
                                                f'umount -l {DEBUGFS} && exec "$@"', "sh"))
        disk.read(5)
        self.assertEqual(len(trace.stop().rows), 5)

    def test_no_module(self):
        run("rmmod", "iotrace")
        self.assertRefused(ctl("start", check=False), 1, "not loaded", "insmod")
        doctor = ctl("doctor", check=False)
        self.assertEqual(doctor.returncode, 1)
        self.assertRegex(doctor.stdout, r"fail +module")
        run("insmod", MODULE)
        self.assertIn("Ready", ctl("doctor").stdout)


class Machine(Case):
    def test_step_of_the_wall_clock(self):
        def step(seconds):
            time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() + seconds * 10**9)

        def log():
            before, wall, after = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
            return before, f"{wall // 10**9}.{wall % 10**9:09} line\n", after

        recording, notes = self.file(), self.file()
        trace = self.trace("-d", null_blk(self), "-w", recording)
        lines = []
        for seconds in 3600, -7200, 3600:
            lines.append(log())
            step(seconds)
            ctl("mark", f"stepped {len(lines)}")
            wait_for(lambda: trace.printed(f"stepped {len(lines)}"), "the mark")
        trace.stop()
        notes.write_text("".join(text for _, text, _ in lines))
        shown = [note["time_ns"] for note in replay(recording, "--notes", notes).of("note")
                 if note["text"] == "line"]
        for (before, _, after), time_ns in zip(lines, shown, strict=True):
            self.assertTrue(before - 10**6 < time_ns < after + 10**6, (before, time_ns, after))

    def test_mounts_and_a_loop_device_from_another_namespace(self):
        here, there = null_blk(self, memory_backed=1), null_blk(self, memory_backed=1)
        point = mount(self, here)
        (point / "image").write_bytes(bytes(4096))
        run("mkfs.ext4", "-qF", there.path, "8M")
        run("modprobe", "loop")
        inside = self.spawn("unshare", "-m", "sh", "-c", f"mount {there.path} {point} && cd {point}"
                            " && truncate -s 1M image && losetup -f --show image && cat",
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        device = inside.stdout.readline().strip()
        self.addCleanup(run, "losetup", "-d", device)
        listed = {each["disk"]: each
                  for each in json_lines(ctl("list", "disks", "--format", "json").stdout)}
        self.assertEqual(listed[os.path.basename(device)]["built_on"], [there.name])
        self.assertEqual([listed[disk.name]["mounts"] for disk in (here, there)],
                         [[{"path": str(point)}], []])
        self.assertRegex(ctl("list", "disks").stdout, f"\n{here} .* mounted at {point}\n")


if __name__ == "__main__":
    tap.main()
