# SPDX-License-Identifier: GPL-2.0
"""A recording that is long enough to get an index. I/O number n has sector n, and ends at n ms."""
import functools
import random

import recording as rec
from common import NVME, SDA, START_NS, WALL_NS, head

MS = 1_000_000
IOS = 24_000
SLOW = 3000, 20_000
WAITS = 500, 23_000
NOTED = 12_345


def at(ms):
    return START_NS + round(ms * MS)


def path(n):
    return b"/data/%0300d/f%d" % (0, n)


def moment(n, chance):
    """Most I/Os name a new file, so a reader forgets some. A few use one from long before."""
    file = n if n % 3 else max(n - 3001, 1) // 3 * 3 + 1
    if file == n:
        yield rec.record(rec.FILE, at(n), id=n, path=path(n))
    if n % 50 == 1:
        yield rec.record(rec.FORK, at(n), pid=100 + chance.randrange(40),
                         parent=chance.choice((1, 1, 100 + chance.randrange(40))))
    pid, took_ms = 100 + chance.randrange(40), 900 if n in SLOW else chance.uniform(.1, .9)
    start_ns = at(n - took_ms)
    yield rec.record(rec.IO, at(n), start_ns=start_ns, issue_ns=start_ns, sector=n, bytes=4096,
                     dev=NVME if n % 4 else SDA, pid=pid, tid=pid, comm=b"db", process=b"db",
                     flags=rec.DETAIL | rec.ORIGIN, file=file, content=1, error=5 * (n == 7777))
    if n in WAITS:
        yield rec.wait(at(n), [rec.part("queue", 400 * MS, dev=SDA, pid=238, comm=b"dd")], pid=pid,
                       comm=b"db")
    if n % 7000 == 0:
        yield rec.record(rec.LOST, at(n), count=3, cause=n // 7000 % 2)
    if n == NOTED:
        yield rec.record(rec.NOTE, at(n), text=b"deploy")
    if n == 9000:
        yield rec.record(rec.CLOCK, at(n), wall_ns=WALL_NS + 3600 * 10**9, utc_offset=3600)
        yield rec.record(rec.DISK, at(n), dev=SDA, name=b"sdz")


@functools.cache
def long_chunks():
    chance = random.Random(1)
    body = [[record for n in range(first, first + 100) for record in moment(n, chance)]
            for first in range(1, IOS, 100)]
    return [head(flags=rec.FORKS | rec.ORIGINS | rec.WITH_WAITS), *body,
            [rec.record(rec.DIRTY, at(IOS), file=IOS - 1, bytes=8192)],
            [rec.record(rec.END, at(IOS + 1), events=IOS + len(WAITS), lost=9, reason=1)]]


@functools.cache
def long_recording():
    """With no index, as an earlier release wrote it."""
    return rec.write(long_chunks())
