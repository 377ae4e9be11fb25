#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A watch under load for an hour must not grow. The judge is /proc."""
import collections
import os
import re
import subprocess
import threading
import time
from pathlib import Path

import tap
from devices import ext4, fio_command, null_blk
from guest import TOP, status
from watching import SLOW_MS, Watching

SECONDS = 3600
CHURN = TOP / "build/tests/endurance/churn"
# For a hash table that doubles late.
SLACK_KIB = 256


def size_of(watch):
    """The KiB and the descriptors of both its processes, and the module's bytes."""
    pids = watch.pid, *Path(f"/proc/{watch.pid}/task/{watch.pid}/children").read_text().split()
    sizes = (re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
             for pid in pids)
    return (sum(int(size) for each in sizes for size in each),
            sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids), status()[0]["memory"])


def forks():
    return int(re.search(r"processes (\d+)", Path("/proc/stat").read_text())[1])


class Endurance(Watching):
    def test_memory_does_not_grow(self):
        """Its tables have the first half to fill."""
        folder = ext4(self, null_blk(self, delay_ms=2, memory_backed=1, size=64))
        folder = folder.joinpath(*4 * [200 * "d"])
        folder.mkdir(parents=True)
        watch = self.watch("--comm=*", "--on=wait", "--max-size=1M")
        messages = collections.deque(maxlen=1)
        reader = threading.Thread(target=messages.extend, args=[watch.stderr], daemon=True)
        reader.start()
        self.spawn(*fio_command(null_blk(self), "--time_based", "--runtime=1d", "--rate_iops=200"),
                   stdout=subprocess.DEVNULL)
        churn = self.spawn("nice", CHURN, cwd=folder)
        sizes, until = [], time.monotonic() + SECONDS
        while time.monotonic() < until:
            victim, _ = self.freeze()
            victim.process.kill()
            time.sleep(10 * SLOW_MS / 1000)
            self.log()
            sizes.append(size_of(watch))
            if len(sizes) % 15 == 0:
                print("# KiB, descriptors, bytes of the module:", sizes[-1], "processes:", forks())
        self.assertIsNone(churn.poll())
        churn.kill()
        self.stop(watch)
        reader.join()
        print("#", len(sizes), "stalls;", *messages, end="")
        self.assertGreater(self.log().count(": incident "), len(sizes) // 2)
        third, last = (list(map(min, zip(*sizes[len(sizes) * at // 4:len(sizes) * (at + 1) // 4])))
                       for at in (2, 3))
        print("# the least in the third quarter and in the last:", third, last)
        self.assertLessEqual(last[0], third[0] + SLACK_KIB)
        self.assertEqual(last[1:], third[1:])


if __name__ == "__main__":
    tap.main()
