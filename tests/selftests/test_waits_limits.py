#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Waits for a limit on I/O, memory or the CPU. Judge: the victim's own clocks."""
import contextlib
import os
from pathlib import Path

import tap
from devices import cgroup, charge_io_cost, null_blk
from guest import MS, only_if, run, wait_for
from layout import PAGE
from waits import FOREVER, KIB, MIB, STAGE, Actor, Scene, cgroups_have


class Throttle(Scene):
    def check_limit(self, disk, inside, group, count=6, **options):
        victim = self.victim("direct-write", disk.path, wrapper=inside, **options)
        return self.check(self.watch(victim, count), victim, "write", "throttle",
                          {"cgroup": f"/{group.name}", "disk": disk.name})

    def test_io_max(self):
        group, inside = cgroup(self, "limited")
        disk = null_blk(self)
        (group / "io.max").write_text(f"{disk.major}:{disk.minor} wiops=10")
        self.check_limit(disk, inside, group)

    def test_io_max_of_an_ancestor(self):
        group, _ = cgroup(self, "parent")
        _, inside = cgroup(self, "parent/child")
        disk = null_blk(self)
        (group / "io.max").write_text(f"{disk.major}:{disk.minor} wiops=10")
        waits = self.check_limit(disk, inside, group)
        self.assertEqual({wait["cgroup"] for wait in waits}, {"/parent/child"})

    def test_io_cost(self):
        group, inside = cgroup(self, "weighed")
        disk = null_blk(self)
        charge_io_cost(disk, 10)
        self.check_limit(disk, inside, group)

    @only_if(cgroups_have("io.latency"))
    def test_io_latency(self):
        """A sibling misses its target until the victim's cgroup may have one request at a time."""
        self.setting("/sys/module/blk_cgroup/parameters/blkcg_debug_stats", 1)
        (group, inside), (favoured, protected) = cgroup(self, "yielding"), cgroup(self, "favoured")
        disk = null_blk(self, delay_ms=100, hw_queue_depth=128)
        (disk.queue / "max_sectors_kb").write_text(str(PAGE // KIB))
        (favoured / "io.latency").write_text(f"{disk.major}:{disk.minor} target=1000")
        Actor(self, "favoured", "read-flood", disk.path, wrapper=protected, policy=os.SCHED_OTHER,
              cpu=0).begin(FOREVER)
        earlier = Actor(self, "earlier", "direct-write", disk.path, 8 * PAGE, wrapper=inside)
        wait_for(lambda: earlier.act() and "depth=1" in (group / "io.stat").read_text().split(),
                 "the throttle")
        self.check_limit(disk, inside, group, count=3, size=8 * PAGE)


class Memory(Scene):
    def test_dirty_limit(self):
        _, point = self.narrow_disk()
        # Writing the bytes clears the ratio, and the other way round.
        self.setting("/proc/sys/vm/dirty_ratio", 20)
        Path("/proc/sys/vm/dirty_bytes").write_text(str(2 * MIB))
        copy = Actor(self, "copy", "write", point / "large", MIB, policy=os.SCHED_OTHER)
        victim = self.victim("write", point / "small", 16 * KIB)
        trace = self.why("--pid", victim.pid)
        copy.begin(FOREVER)
        wait_for(lambda: (point / "large").stat().st_size > 2 * MIB, "the copy")
        wait_for(lambda: sum(call.off_cpu_ns for call in victim.act(8).slept()) > 500 * MS,
                 "the throttle")
        self.check(trace.stop(), victim, "write", "dirty_limit", copy.culprit)

    def test_swap(self):
        # RHEL 9.0 polls for a page from swap, and null_blk ends a polled request with no delay.
        can_poll = Path("/sys/module/null_blk/parameters/poll_queues").exists()
        limit = max(MIB, 64 * PAGE)
        disk = null_blk(self, delay_ms=40, memory_backed=1, size=16 * limit // MIB,
                        hw_queue_depth=512, **{"poll_queues": 0} if can_poll else {})
        run("mkswap", disk.path)
        run("swapon", disk.path)
        self.addCleanup(run, "swapoff", disk.path)
        self.setting("/proc/sys/vm/page-cluster", 0)
        group, inside = cgroup(self, "cramped")
        victim = self.victim("touch", size=4 * limit, wrapper=inside)

        def squeezed():
            (group / "memory.high").write_text(str(limit))
            return int((group / "memory.current").read_text()) <= limit

        # Unlike memory.max, this kills nobody if the disk is too slow for it.
        wait_for(squeezed, "the victim to be swapped out")
        (group / "memory.high").write_text("max")
        (group / "memory.max").write_text(str(limit))
        self.check(self.watch(victim, 8), victim, None, "reclaim",
                   {"cgroup": "/cramped", "disk": disk.name})


class Cpu(Scene):
    # Under strace, the victim would do its waiting for a CPU at strace's stops.
    by_strace = False

    def favour_timers(self):
        """On a real-time kernel, a thread ends the disk's requests. The loop must let it."""
        for pid in map(int, Path("/proc/2/task/2/children").read_text().split()):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{pid}/comm").read_text() == f"ktimers/{STAGE}\n":
                    self.addCleanup(os.sched_setparam, pid, os.sched_getparam(pid))
                    os.sched_setparam(pid, os.sched_param(4))

    def test_loop_of_higher_priority(self):
        self.favour_timers()
        victim = self.victim("direct-read", null_blk(self, delay_ms=10).path)
        loop = Actor(self, "loop", "hog")
        trace = self.why("--pid", victim.pid)
        # This must not be stuck behind the loop itself.
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {0})
        victim.begin(6)
        loop.act(6)
        victim.finish()
        self.check(trace.stop(), victim, "read", "cpu", loop.culprit)

    # Newer kernels throttle a task only on its way back to user space.
    @only_if(cgroups_have("cpu.max") and
             run("grep", "-qw", "throttle_cfs_rq_work", "/proc/kallsyms", check=False).returncode)
    def test_cpu_max(self):
        """Another task uses up the cgroup's time while the victim sleeps."""
        group, inside = cgroup(self, "rationed")
        victim = self.victim("direct-read", null_blk(self, delay_ms=30).path, wrapper=inside,
                             policy=os.SCHED_OTHER)
        spender = Actor(self, "spender", "compute", wrapper=inside, policy=os.SCHED_IDLE)
        trace = self.why("--pid", victim.pid)
        (group / "cpu.max").write_text("10000 200000")
        self.addCleanup((group / "cpu.max").write_text, "max")
        spender.begin(FOREVER)
        victim.act(6)
        self.check(trace.stop(), victim, "read", "cpu", {"cgroup": "/rationed"})


if __name__ == "__main__":
    tap.main()
