# SPDX-License-Identifier: GPL-2.0
"""Makes recordings of calls, probes and the I/O inside them. Times are microseconds since BEGIN."""
import struct

import recording as rec
from common import SDA, START_NS, Case, end, head


def at(us):
    return START_NS + round(us * 1000)


class Scene:
    """Give it the events in any order. Those with the same time stay as they were given."""

    def __init__(self):
        self.names, self.timed, self.tickets, self.file_ops = {}, [], 0, 0

    def name(self, text):
        text = text if isinstance(text, bytes) else text.encode()
        self.names[text] = rec.record(rec.NAME, START_NS, id=rec.name_id(text), text=text)
        return rec.name_id(text)

    def add(self, kind, us, **values):
        self.timed.append((at(us), kind, rec.record(kind, at(us), **values)))
        return self

    def hit(self, kind, us, name, scope, stacks=(), **values):
        if stacks:
            values["flags"] = values.get("flags", 0) | rec.HIT_STACKS
            values["extra"] = rec.hit_stacks(*map(self.name, stacks)) + values["extra"]
        usual = dict(pid=4211, tid=4211, comm=b"postgres", cpu=1)
        return self.add(kind, us, name=self.name(name), scope=self.name(scope), **usual | values)

    def call(self, name, start, stop, depth=0, args=b"", result=b"", end=rec.RETURN, scope="app",
             **values):
        values.update(start_ns=at(start), depth=depth)
        if end != rec.ENTRY and not values.get("flags"):
            self.hit(rec.ENTER, start, name, scope, extra=args, **values)
        return self.hit(rec.CALL, stop, name, scope, extra=args + result, end=end, **values)

    def span(self, name, start, stop, depth=0, args=b"", result=b"", flags=0, end=rec.RETURN,
             **values):
        values.update(start_ns=at(start), depth=depth, flags=flags | rec.HIT_SPAN)
        if not flags & (rec.HIT_NO_START | rec.HIT_KEYED):
            self.hit(rec.ENTER, start, name, "app", extra=args, **values)
        return self.hit(rec.SPAN, stop, name, "app", extra=args + result, end=end, **values)

    def wait(self, start, stop, function, cause="device", **values):
        usual = dict(pid=4211, comm=b"postgres", syscall=self.name("fdatasync"),
                     function=self.name(function) if function else 0)
        parts = [rec.part(cause, at(stop) - at(start), dev=SDA)]
        self.timed.append((at(stop), rec.WAIT, rec.wait(at(stop), parts, **usual | values)))
        return self

    def path(self, path):
        if path:
            number = rec.name_id(path.encode())
            self.names[path] = rec.record(rec.FILE, START_NS, id=number, path=path.encode())
        return number if path else 0

    def file_op(self, op, path, start, stop, entered=None, way="call", depth=0, end=rec.RETURN,
                who=None, **facts):
        """It has an ENTER if it was `entered`, at that time. `who` has members of the hit."""
        self.file_ops += 1
        for key in "syscall", "function", "stack", "lua_stack":
            facts[key] = self.name(facts[key]) if key in facts else 0
        usual = dict(op=rec.FILE_OPS.index(op), way=rec.WAYS.index(way), id=self.file_ops,
                     file=self.path(path), target=self.path(facts.pop("target", None)),
                     process=(who or {}).get("comm", b"postgres"))
        flags = rec.HIT_FILE_OP | rec.HIT_STACKS
        if not entered:
            flags |= rec.HIT_KEYED if way in ("aio", "io_uring") else rec.HIT_WHOLE
        values = dict(who or {}, start_ns=at(start), depth=depth, flags=flags,
                      extra=rec.file_op(**usual | facts))
        if entered:
            self.hit(rec.ENTER, entered, f"file:{op}", "file", **values)
        return self.hit(rec.FILE_OP, stop, f"file:{op}", "file", end=end, **values)

    def usdt(self, provider, name, us, *args, **values):
        return self.hit(rec.USDT, us, name, provider, start_ns=0x401000,
                        extra=rec.hit_values(*args), **values)

    def io(self, start, stop, function, path=None, **values):
        self.tickets += 1
        usual = dict(start_ns=at(start), issue_ns=at(start), dev=SDA, bytes=8192, sector=64, cpu=1,
                     pid=4211, tid=4211, comm=b"postgres", op=1, flags=rec.DETAIL,
                     ticket=self.tickets, function=self.name(function) if function else 0)
        if path:
            self.add(rec.FILE, start, id=rec.name_id(path), path=path)
            usual.update(file=rec.name_id(path), content=1)
        return self.add(rec.SUBMIT, start, **usual | values).add(rec.IO, stop, **usual | values)

    def recording(self, *facts, flags=rec.FORKS | rec.WITH_CALLS | rec.WITH_USDT, **totals):
        """Each record has a chunk to itself, so that a range of time has some to pass over."""
        timed = sorted(self.timed, key=lambda each: each[0])
        return rec.write([head(*facts, flags=flags), *([each] for each in self.names.values()),
                          *([each[2]] for each in timed),
                          end(sum(each[1] in rec.EVENTS for each in timed), **totals)])


def commit():
    return (Scene().call("commit", 100, 3340).usdt("postgresql", "wal__insert", 110, 10, 0, depth=1)
            .call("flush_log", 120, 3222, 1).io(130, 1340, "flush_log", b"/db/wal/0001")
            .call("getpid", 3300, 3300.972, 1))


def coroutine(number, kind=3):
    return bytes([rec.COROUTINE_ROLE << 4 | kind]) + struct.pack("<Q", number)


def crossing():
    """Two begin on one thread, and are in the same function when the first writes on another."""
    moved = rec.hit_values(7, role=rec.END_TID_ROLE)
    return (Scene().call("upload", 1, 50, args=coroutine(1), result=moved)
            .call("save", 2, 40, 1, args=coroutine(1), result=moved)
            .call("backup", 3, 70, args=coroutine(2)).call("save", 4, 60, 1, args=coroutine(2))
            .add(rec.RESUME, 10, coroutine=1, pid=4211, tid=7).io(10, 20, "save", tid=7)
            .add(rec.RESUME, 41, coroutine=0, pid=4211, tid=7).io(41, 42, None, tid=7, bytes=512))


class FlowCase(Case):
    def flow(self, scene, *flags):
        return self.tool("replay", self.file(scene.recording()), *flags).stdout

    def lines(self, scene, *flags):
        """What is to the right of the columns."""
        return [line.split(" | ", 1)[1] for line in self.flow(scene, *flags).splitlines()[1:]]
