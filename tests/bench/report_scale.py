#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The CPU time and peak memory of a report, with few rows and with more than its tables hold."""
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "tests/lib"))
import recording as rec  # noqa: E402

IOTRACECTL = TOP / "iotracectl"
PER_CHUNK = 2000
SDA = rec.dev(8, 0)


def renumbered(chunk, sequence):
    """recording.chunk() looks at every record, which takes longer than the report."""
    header = chunk[:12] + struct.pack("<I", sequence) + chunk[16:48]
    return header + struct.pack("<Q", rec.name_id(header)) + chunk[56:]


def make_chunks(time_ns, names):
    """Each I/O has one of so many processes, files and stacks, which are named before it."""
    draw = random.Random(1)
    for first in range(1, names + 1, PER_CHUNK):
        records = []
        for at in range(PER_CHUNK):
            key, start_ns = first + at % names, time_ns - int(draw.lognormvariate(13, 1.5)) - 9
            if at < names:
                records += [rec.record(rec.FILE, time_ns, id=key, path=b"/srv/data/%032d" % key),
                            rec.record(rec.NAME, time_ns, id=key, text=b"caller_%d\n" % key * 8)]
            records.append(rec.record(rec.IO, time_ns, start_ns=start_ns, issue_ns=start_ns + 5,
                                      dev=SDA, bytes=4096, pid=key, tid=key, comm=b"db",
                                      flags=rec.DETAIL | rec.ORIGIN, process=b"db", file=key,
                                      stack=key))
        yield rec.chunk(records, 0)


def measure(events, cycle, time_ns):
    report = subprocess.Popen(["/usr/bin/time", "-f", "%U %S %M", IOTRACECTL, "report", "-", "-o",
                               os.devnull], stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    begin = rec.record(rec.BEGIN, 1, flags=rec.FILES | rec.ORIGINS | rec.STACKS)
    report.stdin.write(rec.write([[rec.record(rec.DISK, dev=SDA, name=b"sda"), begin]]))
    chunks = events // PER_CHUNK
    for at in range(chunks):
        report.stdin.write(renumbered(cycle[at % len(cycle)], at + 1))
    last = rec.chunk([rec.record(rec.END, time_ns, events=events)], chunks + 1)
    user, system, kilobytes = map(float, report.communicate(last)[1].split())
    return user + system, kilobytes * 1024 / 1e6


def main():
    time_ns = 10**12
    print(f"{'EVENTS':>10} {'NAMES':>7} {'CPU(s)':>7} {'PEAK(MB)':>8}")
    for names in 100, 200_000:
        cycle = list(make_chunks(time_ns, names))
        for events in 10**6, 10**7:
            seconds, megabytes = measure(events, cycle, time_ns)
            print(f"{events:10} {names:7} {seconds:7.1f} {megabytes:8.0f}", flush=True)


main()
