#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: exports.py [EVENTS]

Prints the processor time, memory and size of each way to read a made-up recording of ten million
events. TMPDIR needs 8 GB.
"""
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "tests/lib"))
import recording as rec  # noqa: E402

BEGIN_NS, STEP_NS, NAMES, CALLS_A_CHUNK, IOS_A_CALL = 10**10, 20_000, 200, 70, 4
CHUNKS_A_ROUND = 100
EVENTS_A_ROUND = CHUNKS_A_ROUND * CALLS_A_CHUNK * (1 + IOS_A_CALL)
ROUND_NS = EVENTS_A_ROUND * STEP_NS


def call_records(chance, start_ns):
    """A call, in which four I/Os end that took from 10 us to a second."""
    task = dict(pid=100, tid=100 + chance.randrange(32), comm=b"server")
    hit = dict(start_ns=start_ns, name=1 + chance.randrange(NAMES), scope=1, **task)
    yield rec.record(rec.ENTER, start_ns, **hit)
    for n in range(1, IOS_A_CALL + 1):
        end_ns, latency_ns = start_ns + n * STEP_NS, int(10 ** chance.uniform(4, 9))
        yield rec.record(rec.IO, end_ns, start_ns=end_ns - latency_ns, dev=rec.dev(8, 0),
                         issue_ns=end_ns - latency_ns // 2, sector=chance.getrandbits(30),
                         bytes=4096, op=chance.randrange(2), flags=rec.DETAIL | rec.ORIGIN,
                         content=1, process=b"server",
                         file=1 + chance.randrange(NAMES), function=hit["name"], **task)
    yield rec.record(rec.CALL, start_ns + IOS_A_CALL * STEP_NS, **hit)


def chunks(rounds):
    """One round of chunks is made, and the others are it with later times."""
    def body(number, shift_ns):
        chance, step_ns = random.Random(number), (1 + IOS_A_CALL) * STEP_NS
        first_ns = BEGIN_NS + shift_ns + number * CALLS_A_CHUNK * step_ns
        return b"".join(record for call in range(CALLS_A_CHUNK)
                        for record in call_records(chance, first_ns + call * step_ns))

    bodies = [[int.from_bytes(body(number, shift_ns), "little") for shift_ns in (0, ROUND_NS)]
              for number in range(CHUNKS_A_ROUND)]
    size = len(body(0, 0))
    for turn in range(rounds):
        for first, second in bodies:
            data = (first + turn * (second - first)).to_bytes(size, "little")
            records, at = [], 0
            while at < size:
                records.append(data[at:at + struct.unpack_from("<H", data, at + 2)[0]])
                at += len(records[-1])
            yield records


def groups(rounds):
    yield [rec.record(rec.DISK, dev=rec.dev(8, 0), name=b"sda"),
           rec.record(rec.BEGIN, BEGIN_NS, wall_ns=1,
                      flags=rec.FILES | rec.ORIGINS | rec.WITH_CALLS)]
    yield [record for n in range(1, NAMES + 1) for record in (
        rec.record(rec.NAME, BEGIN_NS, id=n, text=b"function_%d" % n),
        rec.record(rec.FILE, BEGIN_NS, id=n, path=b"/data/file_%d" % n))]
    yield from chunks(rounds)
    yield [rec.record(rec.END, BEGIN_NS + rounds * ROUND_NS, events=rounds * EVENTS_A_ROUND)]


def measure(folder, name, *args):
    with tempfile.TemporaryDirectory(dir=folder) as place:
        subprocess.run(["time", "-o", folder / "used", "-f", "%U %S %M", TOP / "iotracectl", *args],
                       cwd=place, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        size = sum(path.stat().st_size for path in Path(place).rglob("*"))
    user, system, peak = map(float, (folder / "used").read_text().split())
    print(f"{name:9}{user + system:7.1f} s{peak * 1024 / 1e6:6.0f} MB{size / 1e6:9.1f} MB written",
          flush=True)


def main():
    rounds = -(-int(sys.argv[1] if sys.argv[1:] else 10**7) // EVENTS_A_ROUND)
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "large.iot"
        with open(recording, "wb") as file:
            file.writelines(rec.parts(groups(rounds)))
        print(f"{rounds * EVENTS_A_ROUND} events in {recording.stat().st_size / 1e6:.0f} MB",
              flush=True)
        last_second = f"+{max(rounds * ROUND_NS // 10**9 - 1, 0)}"
        measure(Path(folder), "info", "info", recording)
        measure(Path(folder), "replay", "replay", recording)
        measure(Path(folder), "--from", "replay", recording, "--from", last_second)
        measure(Path(folder), "compress", "replay", recording, "--compress", "-w", "out")
        for kind in "blktrace", "uftrace", "chrome", "folded":
            measure(Path(folder), kind, "export", recording, "--format", kind, "-o", "out")
        measure(Path(folder), "html", "report", recording, "--html", "out")


main()
