# SPDX-License-Identifier: GPL-2.0
"""Recordings with calls, probes, notes, I/O and waits, for tests of the views. Times are in us."""
import random
import struct

import recording as rec
from common import NVME, SDA, START_NS, end, head, io

FLAGS = rec.FORKS | rec.FILES | rec.WITH_CALLS | rec.WITH_USDT
HOSTILE = b'</script><img src=x onerror="document.title=1">;\x1b[2J\n\\\xff%n 12'
HOSTILE_COMM = b'<b>"\x1b[2J\n;\xff'


class Scene:
    def __init__(self, flags=FLAGS):
        self.flags, self.names, self.records, self.ticket = flags, {}, [], 0

    def name(self, text, kind=rec.NAME):
        number = rec.name_id(text)
        words = {"text" if kind == rec.NAME else "path": text}
        self.names[kind, text] = rec.record(kind, START_NS, id=number, **words)
        return number

    def add(self, kind, at_us, **values):
        self.records.append(rec.record(kind, START_NS + at_us * 1000, **values))

    def hit(self, kind, at_us, name, scope=b"db", **values):
        usual = dict(pid=4211, tid=4211, comm=b"postgres")
        self.add(kind, at_us, name=self.name(name), scope=self.name(scope), **usual | values)

    def call(self, name, from_us, to_us, depth=0, args=(), result=(), end=rec.RETURN, **values):
        values |= dict(start_ns=START_NS + from_us * 1000, depth=depth)
        extra = rec.hit_values(*args)
        self.hit(rec.ENTER, from_us, name, extra=extra, **values)
        self.hit(rec.CALL, to_us, name, end=end, **values,
                 extra=extra + rec.hit_values(*result, role=rec.RESULT_ROLE))

    def io(self, from_us, to_us, path=None, flags=0, **values):
        self.ticket += 1
        for key in {"function", "stack", "lua_stack"} & set(values):
            values[key] = self.name(values[key])
        if path:
            values |= dict(file=self.name(path, rec.FILE), content=1)
        values["ticket"] = self.ticket
        flags |= rec.DETAIL
        if self.flags & rec.WITH_CALLS:
            begun = io(from_us, 0, 0, flags=flags | rec.NO_ISSUE, **values)
            self.records.append(struct.pack("<H", rec.SUBMIT) + begun[2:])
        self.records.append(io(to_us, to_us - from_us, flags=flags, **values))

    def _named(self, values):
        names = {"syscall", "function", "stack", "lua_stack", "chain", "settings"}
        return {key: self.name(value) if key in names else
                self.name(value, rec.FILE) if key == "file" else value
                for key, value in values.items()}

    def wait(self, from_us, to_us, *parts, **values):
        """Each part is a cause, its microseconds and perhaps a dict."""
        usual = dict(pid=4211, comm=b"postgres", syscall=b"fdatasync",
                     start_ns=START_NS + from_us * 1000)
        parts = [rec.part(cause, us * 1000, **self._named(dict(*more)))
                 for cause, us, *more in parts]
        self.records.append(rec.wait(START_NS + to_us * 1000, parts, **self._named(usual | values)))

    def note(self, at_us, text, tid=0):
        self.add(rec.NOTE, at_us, text=text, tid=tid)

    def bytes(self):
        records = sorted(self.records, key=lambda each: struct.unpack_from("<Q", each, 8))
        kinds = [struct.unpack_from("<H", each)[0] for each in records]
        events = sum(kind in rec.EVENTS for kind in kinds)
        records = [*self.names.values(), *records]
        return rec.write([head(flags=self.flags),
                          *(records[at:at + 50] for at in range(0, len(records), 50)), end(events)])


def commit():
    """A write that its call waits for, and a read that outlives its call and overlaps another."""
    scene = Scene()
    scene.note(50, b"\x1b[31mdeploy\x1b[0m finished")
    scene.note(90, b"about to commit", tid=4211)
    scene.call(b"commit", 100, 4100, args=(7, b"orders"), result=(0,))
    scene.hit(rec.USDT, 150, b"wal__insert", b"postgresql", depth=1, extra=rec.hit_values(10, -1))
    scene.call(b"flush_log", 200, 3200, 1)
    scene.note(250, b"flushing", tid=4211)
    scene.io(300, 1510, b"/db/wal/0001", sector=1000, function=b"flush_log")
    scene.call(b"prefetch", 3300, 3400, 1)
    scene.io(3350, 9350, b"/db/base/1", op="read", sector=2000, function=b"prefetch")
    scene.call(b"vacuum", 5000, 8000, tid=4212, comm=b"cleaner")
    scene.io(5100, 7100, op="read", sector=3000, tid=4212, comm=b"cleaner", function=b"vacuum")
    scene.io(6000, 6500, sector=4000, pid=900, tid=900, comm=b"gzip", dev=NVME, error=5)
    scene.note(20_000, b"all done")
    return scene.bytes()


def waits():
    """Two threads wait for one commit, which queues behind dd. Then redis meets its throttle."""
    scene = Scene(FLAGS | rec.WITH_WAITS | rec.ORIGINS)
    scene.add(rec.CGROUP, 0, id=7, path=b"/cache")
    dd = dict(pid=238, comm=b"dd", file=b"/backup.tar", dev=SDA)
    commit = dd | dict(root="queue", waker_tid=60,
                       settings=b"/sys/block/sda/queue/scheduler = none",
                       chain=b"jbd2_log_wait_commit\njbd2/sda-8[60] wait_on_buffer")
    scene.call(b"commit", 100, 900_000)
    scene.call(b"flush_log", 200, 800_000, 1)
    scene.io(310, 1520, b"/db/wal", rec.ORIGIN, function=b"flush_log", process=b"postgres")
    scene.wait(300, 700_000, ("device", 90_000, dict(dev=SDA, chain=b"folio_wait_bit")),
               ("journal", 600_000, commit), file=b"/db/wal", function=b"flush_log")
    scene.wait(400, 600_400, ("journal", 600_000, commit), kind=rec.STALL, tid=4212,
               comm=b"cleaner", process=b"postgres")
    scene.wait(400, 650_400, ("journal", 650_000, commit), tid=4212, comm=b"cleaner",
               process=b"postgres", file=b"/db/base", syscall=b"fsync")
    scene.wait(1_000_000, 1_060_000, ("throttle", 50_000, dict(cgroup=7, dev=NVME)),
               ("cpu", 10_000), pid=90, comm=b"redis", cgroup=7, flags=rec.WAIT_FAULT,
               stack=b"lookup\nmain", lua_stack=b"a.lua:9")
    return scene.bytes()


def hostile_wait():
    scene = Scene(FLAGS | rec.WITH_WAITS)
    part = dict(pid=5, comm=HOSTILE_COMM, file=HOSTILE, dev=SDA, waker_tid=6, settings=HOSTILE,
                chain=b"f\n" + HOSTILE + b"[6] g")
    scene.wait(100, 5_000_100, ("queue", 5_000_000, part), comm=HOSTILE_COMM, file=HOSTILE,
               syscall=HOSTILE, stack=HOSTILE)
    return scene.bytes()


def coroutines():
    """The first call ends inside the second, and one has no end."""
    scene = Scene()
    scene.call(b"first", 100, 400)
    scene.call(b"second", 200, 600)
    scene.call(b"longjmp", 450, 500, 1, end=rec.UNWOUND)
    scene.call(b"after", 520, 540, 1, args=(1.5, None))
    scene.call(b"last", 700, 900, end=rec.OPEN)
    return scene.bytes()


def hostile():
    scene = Scene()
    scene.call(HOSTILE, 100, 900, args=(HOSTILE, b"\x01" * 1000), result=(HOSTILE,),
               comm=HOSTILE_COMM)
    scene.hit(rec.USDT, 150, HOSTILE, HOSTILE, comm=HOSTILE_COMM)
    scene.note(160, HOSTILE)
    scene.note(170, HOSTILE * 40, tid=4211)
    scene.io(200, 700, HOSTILE, comm=HOSTILE_COMM, function=HOSTILE, lua_stack=HOSTILE)
    return scene.bytes()


def busy(count):
    """Overlapping reads and writes on two disks, each at its own sector. Returns them too."""
    chance = random.Random(count)
    ios = [dict(end_us=60_000 + 10 * n, lat_us=chance.choice((20, 300, 50_000)) + n % 7,
                que_us=n % 17, op=chance.choice(("read", "write")), sector=64 * n,
                bytes=4096 * chance.randint(1, 8), dev=chance.choice((SDA, NVME)),
                tid=100 + n % 3, comm=b"task%d" % (n % 3)) for n in range(count)]
    records = [io(**each) for each in ios]
    chunks = (records[at:at + 500] for at in range(0, count, 500))
    return rec.write([head(), *chunks, end(count)]), ios
