# SPDX-License-Identifier: GPL-2.0
"""Recordings of a stall, with and without a trigger. Times are in us."""
import struct

import recording as rec
import scenes
from common import SDA, START_NS, WALL_NS, head

S = 10**6
EVENT = b"postgres[4211] in fdatasync(/db/wal)"
VERDICT = b"100% journal, because of dd[238]"
TRACEBACK = b"query failed\nTraceback:\n\tat Db.commit(Db.java:7)\nTimeoutError"


def ns(us):
    return START_NS + us * 1000


def trigger(from_us, to_us, kind="wait", **values):
    usual = dict(wall_ns=WALL_NS + from_us * 1000, utc_offset=3600, count=1, event=EVENT)
    return rec.record(rec.TRIGGER, ns(to_us), start_ns=ns(from_us),
                      trigger_kind=rec.TRIGGERS.index(kind), **usual | values)


class Scene(scenes.Scene):
    def __init__(self):
        super().__init__(rec.FILES | rec.WITH_WAITS)

    def reads(self, from_us, to_us, every_us=20_000):
        for at in range(from_us + every_us, to_us, every_us):
            self.io(at - 110 - at * 7 % 900, at, b"/db/table", op="read")

    def stuck(self, from_us, at_us, **values):
        usual = dict(dev=SDA, pid=4211, tid=4211, comm=b"postgres", op=rec.OPS.index("write"),
                     bytes=8192, flags=rec.NO_ISSUE)
        self.add(rec.WAITING, at_us, start_ns=ns(from_us), **usual | values)

    def recording(self, to_us, *ahead, reason="unknown", **totals):
        """The records `ahead` come before BEGIN."""
        records = sorted(self.records, key=lambda each: struct.unpack_from("<Q", each, 8))
        events = sum(struct.unpack_from("<H", each)[0] in rec.EVENTS for each in records)
        records = [*self.names.values(), *records]
        return rec.write([
            head(*ahead, flags=self.flags),
            *(records[at:at + 50] for at in range(0, len(records), 50)),
            [rec.record(rec.END, ns(to_us), events=events, reason=rec.END_REASONS.index(reason),
                        **totals)]])


def stall(at_us=30 * S):
    """Ten seconds of quick reads on each side of a write of 2.4 s, for which postgres waits."""
    scene, end_us = Scene(), at_us + 2_400_000
    scene.reads(at_us - 10 * S, at_us)
    scene.io(at_us, end_us, b"/db/wal")
    scene.wait(at_us, end_us, ("journal", end_us - at_us, dict(pid=238, comm=b"dd", dev=SDA)),
               file=b"/db/wal")
    scene.reads(end_us, at_us + 10 * S)
    return scene


def incident(scene=None):
    ahead = trigger(30 * S, 32_400_000, count=3, verdict=VERDICT)
    return (scene or stall()).recording(42 * S, ahead, reason="incident")


def night():
    """--stop-on-slow ends it after eight hours."""
    at_us = 8 * 3600 * S
    scene = stall(at_us)
    scene.reads(0, at_us - 10 * S, 60 * S)
    scene.records.append(trigger(at_us, at_us + 2_400_000))
    return scene.recording(at_us + 10 * S, reason="slow")
