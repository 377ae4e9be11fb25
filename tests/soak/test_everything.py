#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Everything at once, for SOAK_SECONDS. The judge is the debug kernel, through its log."""
import collections
import concurrent.futures
import contextlib
import os
import random
import signal
import subprocess
import time
import unittest
from pathlib import Path

import lua_support as lua
import tap
from devices import Disk, loop, mapper, mount, null_blk
from guest import ENGINES, MODULE, PATIENCE, Case, load_module, run, status

SECONDS = int(os.environ.get("SOAK_SECONDS") or 600)
# Tracers rest now and then, or there would never be a moment for rmmod.
PERIOD, REST = 75, 15
CPU = Path("/sys/devices/system/cpu/cpu1/online")
LUAJIT = lua.root("luajit2") / "usr/bin/luajit"
SOURCES = (
    (),
    ("--files", "--stack", "--lua-stack", "--stuck-after", "50ms"),
    ("--buffer-size", "4K", "--table-size", "8", "--files"),
    ("--func", "fork@libc.so.6", "--func", "open64@libc.so.6", "--args", "open64=str", "-d", "all"),
    ("--waits", "--stack", "--lua-stack", "--stuck-after", "50ms"),
    ("--waits", "--buffer-size", "4K", "--table-size", "8"),
    ("--file-ops", "--stack", "--buffer-size", "64K", "--table-size", "8"),
    ("--file-ops", "--waits"),
    ("--lua-func", f"*@{LUAJIT}", "--lua-stack"),
)


@contextlib.contextmanager
def scope():
    """Stands in for a test case, for devices that last only a moment."""
    case = unittest.TestCase()
    try:
        yield case
    finally:
        assert case.doCleanups()


class Soak(Case):
    def test_everything_at_once(self):
        self.began, self.counts = time.monotonic(), collections.Counter()
        self.loop = loop(self, 16)
        self.addCleanup(CPU.write_text, "1")
        jobs = (self.read_disks, self.trace_and_die, self.trace_and_die, self.run_programs,
                self.change_disks, self.change_cpus, self.use_a_file_system, self.reload)
        with concurrent.futures.ThreadPoolExecutor(len(jobs)) as pool:
            for result in [pool.submit(self.repeat, *each) for each in enumerate(jobs)]:
                result.result()
        print("#", dict(self.counts))
        for name in {job.__name__ for job in jobs} | {"armed", "unloaded"}:
            self.assertGreater(self.counts[name], 0, name)
        load_module()
        self.assertEqual((status()[0]["memory"], status()[1]), (0, []))

    def repeat(self, seed, job):
        chance = random.Random(seed)
        while time.monotonic() - self.began < SECONDS:
            job(chance)
            self.counts[job.__name__] += 1

    def read_disks(self, chance):
        Disk(chance.choice(("sda", "nvme0n1", "vda"))).read(50)
        time.sleep(0.5)

    def trace_and_die(self, chance):
        if (time.monotonic() - self.began) % PERIOD > PERIOD - REST:
            return time.sleep(1)
        with subprocess.Popen([tap.IOTRACECTL, "start", "-w", "/dev/null", "--hook",
                               chance.choice(ENGINES), *chance.choice(SOURCES)],
                              stderr=subprocess.PIPE, text=True) as tool:
            if chance.random() < 0.8:
                self.counts["armed"] += " as trace " in tool.stderr.readline()
            time.sleep(chance.random() * 6)
            run(tap.IOTRACECTL, *chance.choice((["status"], ["mark", "note"])), check=False)
            ending = chance.choice((signal.SIGKILL, signal.SIGINT))
            tool.send_signal(ending)
            said = tool.communicate(timeout=PATIENCE)[1]
        # It fails, with 1, if it finds the module gone.
        self.assertIn(tool.returncode, (0, 1, -ending), said)

    def run_programs(self, chance):
        self.assertEqual(run("sh", "-c", "(echo a) | cat; exec echo b").stdout, "a\nb\n")
        done = run(LUAJIT, "-joff", lua.FIXTURES / "calls.lua", "/dev/vda")
        self.assertEqual(done.stdout.splitlines()[2:], ["13\tnil", "4\tt", "false"])

    def change_disks(self, chance):
        with scope() as case:
            disk = null_blk(case, delay_ms=1, size=16)
            mapper(case, "soak", f"0 8192 delay {disk.path} 0 2", "dm_delay").read(10)
            reader = subprocess.Popen(disk.reader(4000), stderr=subprocess.DEVNULL)
            time.sleep(chance.random())
        reader.wait(PATIENCE)

    def change_cpus(self, chance):
        for state, longest in ("0", 1), ("1", 15):
            CPU.write_text(state)
            time.sleep(chance.random() * longest)

    def use_a_file_system(self, chance):
        with scope() as case:
            case.file = self.file
            point = mount(case, self.loop, "mkfs.ext4", "-qF")
            for number in range(10):
                path = point / f"file{number}"
                path.write_bytes(bytes(chance.randrange(65536)))
                chance.choice((path.unlink, lambda: path.rename(point / "moved"), os.sync))()
            run("dd", "if=/dev/zero", f"of={point}/direct", "oflag=direct", "bs=64K", "count=4")

    def reload(self, chance):
        self.counts["unloaded"] += not run("rmmod", "iotrace", check=False).returncode
        run("insmod", MODULE, check=False)
        time.sleep(chance.random() * 8)


tap.main()
