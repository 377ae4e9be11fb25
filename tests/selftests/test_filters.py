#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A filter keeps just what it should, and the same in the kernel as on a recording."""
import mmap
import os
import shlex
import subprocess
import threading

import tap
from devices import Disk, cgroup, null_blk, scsi_debug, uses_scsi_debug
from guest import IOTRACECTL, SYSFS_MODULE, Case, Output, ctl, replay, run, tally, wait_for


def shell_line(words):
    return shlex.join(map(str, words))


class Filters(Case):
    def check(self, disks, work, expected, keys):
        """Runs work under all the filters at once; expected has each one's tally of keys."""
        sources = [word for disk in disks for word in ("-d", disk)]
        recording = self.file()
        whole = self.trace(*sources, "-w", recording)
        traces = {flags: self.trace(*sources, *flags.split()) for flags in expected}
        work()
        total = len(whole.stop().rows)
        for flags, trace in traces.items():
            with self.subTest(flags=flags):
                for output in trace.stop(), replay(recording, *flags.split()):
                    self.assertEqual(tally(output.rows, *keys), expected[flags])
                    self.assertEqual(len(output.rows) + output.summary["filtered"], total)

    @uses_scsi_debug
    def test_by_io(self):
        fast, slow = null_blk(self), null_blk(self, delay_ms=900)
        bad = scsi_debug(self, "opts=2", "medium_error_start=4096", "medium_error_count=8")

        def work():
            fast.read(3)
            fast.write(2, "bs=16K")
            slow.read(1, "bs=8K")
            run(*bad.reader(1, "bs=512", "skip=4096"), check=False)

        self.check([fast, slow, bad], work, {
            "--op write": {("write", 16384): 2},
            "--op discard,read --min-size 4K": {("read", 4096): 3, ("read", 8192): 1},
            "--min-size 8193": {("write", 16384): 2},
            "--min-lat 900ms": {("read", 8192): 1},
            "--errors": {("read", 512): 1},
        }, ("op", "bytes"))

    def test_by_process(self):
        disk = null_blk(self)
        # A child that is there before the trace, and a grandchild that comes during it.
        script = f"""
            exec 3<&0
            (echo; read go <&3; exec {shell_line(disk.reader(1, "bs=512"))}) &
            wait
            sh -c '{shell_line(disk.reader(2, "bs=1K"))}; :'
            exec {shell_line(disk.reader(3, "bs=2K"))}"""
        parent = self.spawn("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        parent.stdout.readline()

        def work():
            parent.communicate(b"go\n")
            disk.read(4)

        family = {(512,): 1, (1024,): 2, (2048,): 3}
        self.check([disk], work, {
            f"--pid {parent.pid}": family,
            f"--pid {parent.pid} --no-children": {(2048,): 3},
            f"--pid {parent.pid} --all": {**family, (4096,): 4},
            "--comm d[a-d]": {**family, (4096,): 4},
            "--comm d": {},
        }, ("bytes",))

    def test_by_thread(self):
        disk = null_blk(self)
        device = os.open(disk.path, os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, device)
        go = threading.Event()
        thread = threading.Thread(daemon=True, target=lambda: go.wait() and
                                  os.preadv(device, [mmap.mmap(-1, 4096)], 0))
        thread.start()
        pid, tid = os.getpid(), thread.native_id

        def work():
            go.set()
            thread.join()
            os.preadv(device, [mmap.mmap(-1, 4096)], 0)

        self.check([disk], work, {
            f"--tid {tid}": {(pid, tid): 1},
            f"--pid {pid} --no-children": {(pid, tid): 1, (pid, pid): 1},
        }, ("pid", "tid"))

    def test_command_hides_others_and_says_so(self):
        disk = null_blk(self)
        gate = self.file()
        os.mkfifo(gate)
        trace = self.trace("-d", disk, "--", "sh", "-c",
                           f"read go <{gate}; {shell_line(disk.reader(5))}; exit 7")
        disk.write(3)
        gate.write_text("go\n")
        trace.wait(7)
        self.assertEqual(tally(trace.rows, "op"), {("read",): 5})
        self.assertIn("3 hidden", trace.messages)

    def test_by_cgroup(self):
        disk = null_blk(self)
        cgroup(self, "one")
        inner, in_one = cgroup(self, "one/inner")
        _, in_two = cgroup(self, "one-more")
        # No controller is on for this one.
        (inner / "own").mkdir()
        self.addCleanup((inner / "own").rmdir)

        def work():
            disk.read(5, wrapper=in_one)
            disk.read(2, wrapper=(*in_one[:-1], inner / "own"))
            disk.read(7, wrapper=in_two)

        self.check([disk], work, {
            "--cgroup one": {("/one/inner",): 5, ("/one/inner/own",): 2},
            "--cgroup one/inner/own": {("/one/inner/own",): 2},
            "--cgroup *-more --cgroup ow?": {("/one-more",): 7, ("/one/inner/own",): 2},
            "--cgroup /sys/fs/cgroup/one-more/": {("/one-more",): 7},
        }, ("cgroup",))

    def test_by_cgroup_under_throttling(self):
        disk = Disk("sda")
        (one, in_one), (two, in_two) = cgroup(self, "one"), cgroup(self, "two")
        for group in one, two:
            (group / "io.max").write_text(f"{disk.major}:{disk.minor} riops=20")
        with self.both_engines("-d", disk, "--cgroup", "one") as traces:
            other = self.spawn(*in_two, *disk.reader(20, "skip=1000"))
            disk.read(20, wrapper=in_one)
            other.wait()
        self.assertEqual(tally(traces[0].rows, "cgroup", "sector"),
                         {("/one", 8 * i): 1 for i in range(20)})
        self.assertEqual(tally(traces[0].rows, "comm"), {("dd",): 20})
        self.assertTrue(any("held_ns" in row for row in traces[0].rows), "none was throttled")
        self.assertEqual(traces[0].summary["hidden"], 20)

    def test_inside_a_pid_namespace(self):
        disk, out = null_blk(self), self.file()
        gate = self.file()
        os.mkfifo(gate)
        done = run("unshare", "-pf", "sh", "-c", f"""
            (read go <{gate}; exec {shell_line(disk.reader(3))}) &
            {IOTRACECTL} start -d {disk} --pid $! --tid $! --format json -o {out} -- sh -c '
                {shell_line(disk.reader(2))}; echo >{gate}; while kill -0 '$!'; do :; done' &
            wait""")
        self.assertEqual(tally(Output().read(out.read_text()).rows, "container_pid"), {(2,): 3},
                         done.stderr)

    def test_a_number_that_passes_to_another_volume(self):
        disk, recording = null_blk(self), self.file()
        run("modprobe", "dm_mod")

        def create(name):
            run("dmsetup", "create", name, "--table", f"0 2048 linear {disk.path} 0")
            self.addCleanup(run, "dmsetup", "remove", name, check=False)
            return Disk(f"dm-{os.minor(os.stat(f'/dev/mapper/{name}').st_rdev)}")

        def read(count, alias):
            volume.read(count)
            wait_for(lambda: whole.printed(f'"disk_alias":"{alias}"'), alias)

        volume = create("monday")
        self.addCleanup(run, "dmsetup", "remove", "kept", check=False)
        one = self.trace("-d", "monday", "-d", disk)
        whole = self.trace("-w", recording)
        read(1, "monday")
        wait_for(lambda: one.printed('"disk_alias"'), "the first row")
        run("dmsetup", "rename", "monday", "kept")
        read(2, "kept")
        wait_for(lambda: one.printed('"kept"'), "the new name")
        run("dmsetup", "remove", "kept")
        self.assertEqual(create("tuesday").name, volume.name)
        read(4, "tuesday")
        expected = {("monday",): 1, ("kept",): 2}
        self.assertEqual(tally(whole.stop().where(disk=volume.name), "disk_alias"),
                         expected | {("tuesday",): 4})
        for output in one.stop(), replay(recording, "-d", "kept", "-d", disk):
            self.assertEqual(tally(output.where(disk=volume.name), "disk_alias"), expected)
            self.assertEqual(output.summary["bytes"], 7 * 4096)
        self.assertIn("kept has gone", one.messages)

    def test_a_table_that_is_too_large(self):
        self.setting(SYSFS_MODULE / "parameters/max_memory_mb", 64)
        done = ctl("start", "--table-size", "4M", check=False)
        self.assertRefused(done, 1, "lower --table-size")
        self.assertNotIn("--buffer-size", done.stderr)

    def test_targets_that_are_not_there(self):
        self.assertRefused(ctl("start", "-d", "sdz", check=False), 1, "no disk 'sdz'", "sda")
        self.assertRefused(ctl("start", "--pid", 4000000, check=False), 1, "4000000")
        self.assertRefused(ctl("start", "--cgroup", "nowhere", check=False), 1, "nowhere")
        self.assertRefused(run("unshare", "-pf", IOTRACECTL, "start", "--pid", os.getpid(),
                               check=False), 1, "in this PID namespace")


if __name__ == "__main__":
    tap.main()
