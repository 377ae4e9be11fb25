#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--kernel-stack. The judges are ftrace's stacks of I/O, and /proc's of a sleeping thread."""
import re
from pathlib import Path

import tap
from devices import ext4, null_blk
from guest import ctl, run, wait_for
from waits import Scene

BUILT = tap.TOP / "build/tests/selftests/stack"
KERNEL = " ([kernel])"


def kernel_part(stack):
    return [frame.removesuffix(KERNEL) for frame in stack if frame.endswith(KERNEL)]


def program_part(stack):
    return [frame.split(" (")[0] for frame in stack[len(kernel_part(stack)):]]


def plain(function):
    return function.split(".")[0].split("+")[0]


class KernelStacks(Scene):
    def ftrace(self):
        """Returns the file in which ftrace logs the stack of each bio that is submitted."""
        instance = Path("/sys/kernel/tracing/instances/stacks")
        instance.mkdir()
        self.addCleanup(instance.rmdir)
        (instance / "options/stacktrace").write_text("1")
        (instance / "events/block/block_bio_queue/enable").write_text("1")
        return instance / "trace"

    def assertSubmitted(self, stack, log):
        """Outside the block layer's entrance, both hooks see the same."""
        logged = [[plain(line) for line in re.findall(r"=> (\S+)", lines)]
                  for lines in re.findall(r"(?: => .*\n)+", log)]
        frames = kernel_part(stack)
        self.assertIn("submit_bio", " ".join(frames), stack)
        entrance = max(at for at, name in enumerate(frames) if name.startswith("submit_bio"))
        outer = frames[entrance + 1:]
        self.assertGreater(len(outer), 3, stack)
        self.assertIn(outer, [other[-len(outer):] for other in logged])
        self.assertRegex(frames[0], "^_*(blk|dm|submit_bio)_", stack)

    def test_reads_and_writeback(self):
        disk = null_blk(self, memory_backed=1, size=64)
        point = ext4(self, disk)
        (point / "data").touch()
        run("sync", "-f", point)
        log = self.ftrace()
        with self.both_engines("-d", disk, "--kernel-stack") as traces:
            run(BUILT / "caller", disk.path, "plain", 9000)
            run(BUILT / "deferrer", point / "data", "save_row", 0)
            run("sync", "-f", point)
        text = log.read_text()
        for trace in traces:
            read, = trace.where(sector=8 * 9000)
            self.assertSubmitted(read["stack"], text)
            self.assertEqual(program_part(read["stack"])[1:5], ["fetch", "folded", "plain", "main"])
            write, = trace.where(file=str(point / "data"))
            self.assertSubmitted(write["stack"], text)
            self.assertIn("worker_thread", kernel_part(write["stack"]))
            self.assertEqual(program_part(write["stack"])[0], "[deferred]")
            self.assertEqual(program_part(write["stack"])[2:5], ["put", "save_row", "main"])
            commit = trace.where(file="[journal]")[0]
            self.assertIn("kjournald2", kernel_part(commit["stack"]))
            self.assertEqual(program_part(commit["stack"]), [])

    def test_a_wait_and_the_caller_of_its_io(self):
        disk, path = null_blk(self, delay_ms=700), self.file()
        trace = self.trace("-d", disk, "--waits", "--comm", "caller", "--kernel-stack", "-w", path)
        reader = self.spawn(BUILT / "caller", disk.path, "plain", 1)
        wait_for(lambda: disk.in_flight() and ") D " in Path(f"/proc/{reader.pid}/stat")
                 .read_text(), "the read")
        judged = [plain(line.split()[1]) for line in open(f"/proc/{reader.pid}/stack")]
        reader.wait()
        wait = max(trace.stop().of("wait"), key=lambda wait: wait["duration_ns"])
        frames = kernel_part(wait["stack"])
        self.assertGreater(len(judged), 3)
        self.assertEqual(frames[-len(judged):], judged)
        self.assertEqual(program_part(wait["stack"])[1:3], ["fetch", "folded"])
        self.assertRegex(ctl("report", path, "--by", "caller", "--format", "csv").stdout,
                         r"\bfetch\b")

    def test_refusals(self):
        self.assertRefused(ctl("start", "--kernel-stack", "--func", "main", "--", BUILT / "caller",
                               check=False), 2, "--kernel-stack", "--disk")


if __name__ == "__main__":
    tap.main()
