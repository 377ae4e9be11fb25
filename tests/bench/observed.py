# SPDX-License-Identifier: GPL-2.0
"""Measurements of the whole guest, which only the emulator can take. observer.c counts."""
import bisect
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import tracers as t

POSTGRES = Path("/usr/lib/postgresql/15/bin")
MARK = t.SCRATCH / "mark"


def module_code():
    rows = (line.split() for line in Path("/proc/kallsyms").open() if "[iotrace]" in line)
    return sorted((int(row[0], 16), row[2]) for row in rows if row[1] in "tT")


def observe_once(folder, work):
    code = module_code() or [(0, "")]
    (folder / "range").write_text(f"{code[0][0]:x} {code[-1][0]:x}\n")
    t.run(MARK, "begin")
    work()
    time.sleep(0.3)
    t.run(MARK, "end")
    seen = json.loads((folder / "observed").read_text())
    (folder / "observed").unlink()
    for key in "masked_at", "shared_at":
        seen[key] = code[bisect.bisect(code, (seen[key] + 1,)) - 1][1] if seen[key] else ""
    return seen


def observe(folder, work):
    """What the observer saw of `work`, and of a tracer as it drained, less the cost of looking."""
    seen = observe_once(folder, work)
    seen["all"] -= observe_once(folder, lambda: None)["all"]
    return seen


def traced(folder, tracer, work):
    """The first run warms up."""
    tracer.start()
    work()
    seen = observe(folder, work)
    return seen | {"arrived": tracer.stop()}


class Readers:
    """A program on each CPU but the first, which is left to the tool."""

    def __init__(self, start_work, count):
        self.works = [start_work() for _ in range(1, os.cpu_count())]
        for cpu, work in enumerate(self.works, 1):
            os.sched_setaffinity(work.process.pid, {cpu})
        self.each = count // len(self.works)
        self.count = self.each * len(self.works)

    def __call__(self):
        for work in self.works:
            print(self.each, file=work.process.stdin, flush=True)
        for work in self.works:
            work.expect("done")

    def end(self):
        for work in self.works:
            work.end()


class Pgbench:
    """Four clients of its usual script, with every commit written to the disk."""
    TRANSACTIONS = 4 * 400

    def __init__(self, cluster, point):
        self.data, self.saved = point / "data", t.SCRATCH / "cluster.tar"
        with self.serving(cluster):
            self.run("-i", "-s", 1)
        t.run("tar", "-cf", self.saved, "-C", point, "data")

    @contextlib.contextmanager
    def serving(self, cluster):
        shutil.rmtree(self.data, ignore_errors=True)
        t.run("tar", "-xf", cluster, "-C", self.data.parent)
        server = subprocess.Popen(
            [POSTGRES / "postgres", "-D", self.data, "-k", self.data, "--listen_addresses=",
             "--autovacuum=off", "--jit=off"],
            user="nobody", group="nogroup", cwd="/", stderr=subprocess.DEVNULL)
        while subprocess.call([POSTGRES / "pg_isready", "-qh", self.data, "-U", "tester"]):
            if server.poll() is not None:
                sys.exit("postgres did not start")
            time.sleep(0.2)
        yield
        server.terminate()
        server.wait()

    def run(self, *flags):
        t.run(POSTGRES / "pgbench", "-h", self.data, "-U", "tester", *flags, "postgres")

    def transact(self, count=TRANSACTIONS):
        self.run("-n", "-c", 4, "-t", count // 4, "--random-seed", count)

    def observe(self, folder):
        """Every run begins with the same files, and with nothing left to write back."""
        with self.serving(self.saved):
            self.transact(200)
            os.sync()
            return observe(folder, self.transact)
