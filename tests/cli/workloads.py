# SPDX-License-Identifier: GPL-2.0
"""Seeded recordings of made-up workloads, for comparing. Times are seconds since BEGIN."""
import math
import random
from operator import itemgetter

import recording as rec
from common import SDA, START_NS, WALL_NS

USUAL = rec.FORKS | rec.ORIGINS | rec.WITH_WAITS
SHAPES = "steady", "bursty", "drifting", "heavy", "crowd"


def ns(seconds):
    return round(seconds * 1e9)


class Run:
    """Each seed gives other PIDs, and other IDs to the names."""

    def __init__(self, seed, seconds=10, flags=USUAL, disks=((SDA, "sda"),)):
        self.seconds, self.flags, self.disks = seconds, flags, disks
        self.random, self.pid = random.Random(seed), 1000 + 100 * seed
        self.names, self.timed, self.latencies = {}, [], []

    def id(self, kind, text):
        if text and (kind, text) not in self.names:
            data = text.encode()
            number = rec.name_id(data) if kind == rec.NAME else self.pid << 20 | len(self.names)
            self.names[kind, text] = number, rec.record(
                kind, START_NS, id=number, **{"text" if kind == rec.NAME else "path": data})
        return self.names[kind, text][0] if text else 0

    def io(self, start, took, comm="postgres", file="/db/table", stack=None, function=None,
           cause="device", size=8192, disk=0, cpu=0):
        """An I/O, and its thread's wait for it."""
        end_ns = START_NS + ns(start) + ns(took)
        dev, pid = self.disks[disk][0], self.pid + len(comm)
        both = dict(pid=pid, tid=pid, comm=comm.encode(), process=comm.encode(),
                    file=self.id(rec.FILE, file), stack=self.id(rec.NAME, stack),
                    function=self.id(rec.NAME, function))
        self.timed.append((end_ns, rec.record(
            rec.IO, end_ns, start_ns=end_ns - ns(took), issue_ns=end_ns - ns(took), dev=dev,
            bytes=size, content=rec.OF_FILE, flags=rec.DETAIL | rec.ORIGIN, **both)))
        if self.flags & rec.WITH_WAITS:
            parts = [rec.part(cause, ns(took), dev=dev), *[rec.part("cpu", ns(cpu))] * bool(cpu)]
            self.timed.append((end_ns, rec.wait(end_ns, parts, syscall=self.id(rec.NAME, "pread64"),
                                                **both)))
        self.latencies.append(ns(took))
        return self

    def took(self, mean, spread=0.3):
        return mean * self.random.lognormvariate(-spread**2 / 2, spread)

    def steady(self, rate=100, mean=0.002, spread=0.3, start=0, stop=None, **values):
        """Requests come by chance, however long the earlier ones take."""
        while (start := start + self.random.expovariate(rate)) < (stop or self.seconds):
            took = self.took(mean, spread)
            if start + took < self.seconds:
                self.io(start, took, **values)
        return self

    def job(self, count=1000, mean=0.002, **values):
        """One I/O after another. The recording ends with it."""
        self.seconds = 0
        for _ in range(count):
            took = self.took(mean)
            self.io(self.seconds, took, **values)
            self.seconds += took
        return self

    def bursty(self, rate=100, mean=0.002, **values):
        """Idle for four fifths of the time, and slower in some bursts than in others."""
        start = 0
        while (start := start + self.random.expovariate(1 / 0.4)) < self.seconds:
            stop = min(start + self.random.expovariate(1 / 0.1), self.seconds)
            self.steady(5 * rate, self.took(mean, 0.4), start=start, stop=stop, **values)
            start = stop
        return self

    def drifting(self, rate=100, mean=0.002, **values):
        """The rate and the latency wander together, and remember about a second."""
        level, memory = self.random.gauss(0, 0.25), 0.9
        for tenth in range(round(10 * self.seconds)):
            level = memory * level + self.random.gauss(0, 0.25 * math.sqrt(1 - memory**2))
            self.steady(rate * math.exp(level), mean * math.exp(level), start=tenth / 10,
                        stop=(tenth + 1) / 10, **values)
        return self

    def heavy(self, **values):
        """One I/O in a hundred takes ten times the mean."""
        return self.steady(spread=1.4, **values)

    def crowd(self, rate=100, **values):
        """Many rows, each with few events."""
        for letter in "abcdefghijklmnopqrst":
            self.steady(rate / 20, comm=f"app-{letter}", file=f"/data/{letter}", **values)
        return self

    def bytes(self, *filters, command=(), cut=False, lost=0):
        facts = [(rec.HOST, "db1"), *((rec.ARGUMENT, word) for word in command),
                 *((rec.FILTER, text) for text in filters)]
        head = [*(rec.record(rec.FACT, key=key, text=text.encode()) for key, text in facts),
                *(rec.record(rec.DISK, dev=dev, name=name.encode()) for dev, name in self.disks),
                rec.record(rec.BEGIN, START_NS, wall_ns=WALL_NS, flags=self.flags)]
        end_ns = START_NS + ns(self.seconds) + 1000
        body = [*(record for _, record in self.names.values()),
                *(record for _, record in sorted(self.timed, key=itemgetter(0))),
                *[rec.record(rec.LOST, end_ns, count=lost)] * bool(lost)]
        end = rec.record(rec.END, end_ns, events=len(self.timed), lost=lost,
                         reason=rec.END_REASONS.index("command" if command else "duration"))
        return rec.write([head, *(body[at:at + 200] for at in range(0, len(body), 200)),
                          *[[end]] * (not cut)])
