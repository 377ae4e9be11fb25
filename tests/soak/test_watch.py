#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A watch under load for SOAK_SECONDS must not grow. The judge is /proc."""
import os
import re
import subprocess
import time
from pathlib import Path

import tap
from devices import fio_command, null_blk
from guest import status
from watching import SLOW_MS, Watching

SECONDS = int(os.environ.get("SOAK_SECONDS") or 600)
# Ever new processes and files, as on a machine that runs for months.
CHURN = "i=0; while :; do i=$((i + 1)); echo >f$i; sync f$i; rm f$i; done"


def size_of(watch):
    """The KiB and the descriptors of both its processes, and the module's bytes."""
    pids = watch.pid, *Path(f"/proc/{watch.pid}/task/{watch.pid}/children").read_text().split()
    sizes = (re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
             for pid in pids)
    return (sum(int(size) for each in sizes for size in each),
            sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids), status()[0]["memory"])


class Soak(Watching):
    def test_memory_does_not_grow(self):
        """Its tables take the first half to fill."""
        watch = self.watch("--comm=*", "--on=wait", "--max-size=1M")
        self.spawn(*fio_command(null_blk(self), "--time_based", "--runtime=1d", "--rate_iops=200"),
                   stdout=subprocess.DEVNULL)
        churn = self.spawn("sh", "-c", CHURN, cwd=self.point)
        sizes, until = [], time.monotonic() + SECONDS
        while time.monotonic() < until:
            victim, _ = self.freeze()
            victim.process.kill()
            time.sleep(10 * SLOW_MS / 1000)
            self.log()
            sizes.append(size_of(watch))
        churn.kill()
        self.stop(watch)
        print("# KiB, descriptors, bytes of the module:", sizes[::len(sizes) // 12 or 1])
        self.assertGreater(self.log().count(": incident "), len(sizes) // 2)
        third, last = (list(map(min, zip(*sizes[len(sizes) * at // 4:len(sizes) * (at + 1) // 4])))
                       for at in (2, 3))
        self.assertLessEqual(last[0], third[0] + 64)
        self.assertEqual(last[1:], third[1:])


if __name__ == "__main__":
    tap.main()
