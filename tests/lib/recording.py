# SPDX-License-Identifier: GPL-2.0
"""Writes and reads docs/reference/recording-format.md's format, with no code of the tool's."""
import ctypes
import struct

import recording_delta

_xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
_xxh3.argtypes = ctypes.c_char_p, ctypes.c_size_t
_xxh3.restype = ctypes.c_uint64
_zstd = ctypes.CDLL("libzstd.so.1")
_zstd.ZSTD_compress.argtypes = (ctypes.c_char_p, ctypes.c_size_t) * 2 + (ctypes.c_int,)
_zstd.ZSTD_decompress.argtypes = (ctypes.c_char_p, ctypes.c_size_t) * 2
_zstd.ZSTD_compress.restype = _zstd.ZSTD_decompress.restype = ctypes.c_size_t

MAGIC, CHUNK_MAGIC = b"\x89iotrace", b"\x89chk"
RING = 1
HAS_CONTEXT, LAST, ZSTD, OF_INDEX, CODED = 1, 2, 4, 8, 16
NO_CPU = 0xffffffff
IO, DISK, CGROUP, FORK, SUBMIT, DROP, WAITING, FILE = range(1, 9)
NOTE, RENAME, DIRTY, CANCEL = 12, 15, 16, 24
FACT, BEGIN, LOST, END, NAME, DEVICE, OLDER, USDT, ENTER, CALL, SINCE = range(0x8000, 0x800b)
CONTAINER, CLOCK, STALL, TRIGGER, INDEX = range(0x800b, 0x8010)
RESUME = 0x8021
EVENT = 0x4000
WAIT, SPAN, FILE_OP = range(0x8000 | EVENT, 0x8003 | EVENT)
EVENTS = {IO, USDT, CALL, *range(EVENT, 2 * EVENT), *range(3 * EVENT, 4 * EVENT)}
MOMENTARY = {SUBMIT, DROP, WAITING, NOTE, RENAME, DIRTY, CANCEL, OLDER, ENTER, STALL,
             RESUME} | EVENTS
FORKS, NO_DISKS, FILES, STACKS, LUA_STACKS, WITH_USDT, WITH_CALLS = (1 << n for n in range(7))
REDACTED, ORIGINS, WITH_WAITS, WITH_SPANS, WITH_PAIRS = (1 << n for n in range(7, 12))
WITH_FILE_OPS, WITH_KEYS = 1 << 12, 1 << 13
HIT_NO_START, HIT_SPAN, HIT_KEYED, HIT_STACKS, HIT_WHOLE, HIT_FILE_OP = (1 << n for n in range(6))
FILE_OPS = "open stat read write sync truncate rename unlink".split()
WAYS = "call splice fault aio io_uring".split()
NO_OFFSET, NO_CACHED, DIRECT, INNER, NO_HOLDS = 1, 2, 4, 1 << 14, 1 << 15
TRIGGERS = "io wait call error pressure snapshot".split()
TRIGGER_STUCK, TRIGGER_HAS_CAUSE, TRIGGER_ASKED, TRIGGER_SEQUEL = 1, 2, 4, 8
END_REASONS = "unknown duration signal stop command slow to output done incident limit".split()
WAIT_OLDER, WAIT_OPEN, WAIT_FAULT = 1, 2, 4
CAUSES = ("unknown device queue throttle dirty_limit journal page lock frozen stacked reclaim "
          "remote cpu").split()
VERSION, KERNEL, HOST, ENGINE, HOOK, ARGUMENT, FILTER, PROCESSOR = range(8)
SYNC, FUA, META, READAHEAD, DETAIL, BY_KERNEL, BIO, ORIGIN = (1 << n for n in range(8))
HAS_OFFSET, SPANS, WRITEBACK, BORROWED, UNSEEN, SUBMITTER, STILL_HELD = (1 << n for n in range(7))
OF_FILE, METADATA, JOURNAL, SWAP = range(1, 5)
VIA_WRITEBACK, VIA_JOURNAL, VIA_WORKER = range(1, 4)
BEFORE_TRACE, FORGOTTEN, PASSED_ON, INTERRUPT = range(1, 5)
RETURN, TAIL, UNWOUND, OPEN, ENTRY = range(5)
ARGUMENT_ROLE, RESULT_ROLE, CALLER_ROLE, RETURN_AT_ROLE, END_TID_ROLE, SKIPPED_ROLE = range(6)
LEG_START_ROLE, COROUTINE_ROLE = 7, 15
NO_OWNER, NO_START, NO_ISSUE, NO_SECTOR = 0x100, 0x200, 0x400, 0x800
OPS = ("read write flush discard write_zeroes passthrough secure_erase zone_open zone_close "
       "zone_finish zone_append zone_reset zone_reset_all other").split()

_FILE = struct.Struct("<8sII16s")
_RING = struct.Struct("<6QI4xQI4x")
_CHUNK = struct.Struct("<4sIIIQQIIQ")
_RECORD = struct.Struct("<HHIQ")


# For each type: its fixed fields, their names, and the name of the string that follows them.
_IO = ("<4Q4I16s3H2B", "start_ns issue_ns sector cgroup dev bytes pid tid comm flags error "
       "requeues op partition", None)
_DETAILED = (_IO[0] + "3Q2I16s2B2xI3Q", _IO[1] + " ticket file offset submitter_pid submitter_tid "
             "submitter_comm content detail_flags file_op function stack lua_stack", None)
_WITH_ORIGIN = (_DETAILED[0] + "3Q16s16sI2BHQ", _DETAILED[1] + " id above held_ns above_devs "
                "process ns_pid via unknown nr_shares container_file", None)
_SHARE = ("<2Q4I16s16sH3B3x", "file cgroup bytes pid tid ns_pid comm process flags content via "
          "unknown")
_HIT = ("<4Q2I16sH2B", "start_ns name scope cgroup pid tid comm depth end flags", None)
_FILE_OP = ("<4x2Qx2Bx2H7Q4I16s", "stack lua_stack op way op_flags error file target syscall "
            "function offset io_bytes wait_ns ios id bytes cached process")
_WAIT = ("<8Q2I16s16s2HI", "start_ns duration_ns cgroup file syscall function stack lua_stack "
         "pid tid comm process nr_parts flags file_op", None)
_PART = ("<5Q2I16sI2B2x", "ns chain settings cgroup file pid dev comm waker_tid cause root")
_LAYOUTS = {
    WAIT: _WAIT,
    STALL: _WAIT,
    IO: _IO,
    SUBMIT: _IO,
    WAITING: _IO,
    RESUME: ("<Q2I", "coroutine pid tid", None),
    DROP: ("<Q", "ticket", None),
    FILE: ("<2Q2I", "id inode dev flags", "path"),
    RENAME: ("<2Q", "from_file to_file", None),
    DIRTY: ("<2Q", "file bytes", None),
    CANCEL: ("<3Q2I16s16s", "file bytes cgroup pid tid process comm", None),
    CONTAINER: ("<Q72s16s256s256s256s", "cgroup id runtime name pod pod_namespace", None),
    CLOCK: ("<Qi4x", "wall_ns utc_offset", None),
    NOTE: ("<I", "tid", "text"),
    NAME: ("<Q", "id", "text"),
    DEVICE: ("<I2H128s", "dev flags nr_lower alias", None),
    OLDER: ("<II", "dev count", None),
    USDT: _HIT,
    ENTER: _HIT,
    CALL: _HIT,
    SPAN: _HIT,
    FILE_OP: _HIT,
    DISK: ("<2I32s", "dev sequence name", None),
    CGROUP: ("<Q", "id", "path"),
    FORK: ("<II", "pid parent", None),
    FACT: ("<I", "key", "text"),
    BEGIN: ("<QiI", "wall_ns utc_offset flags", None),
    LOST: ("<QI4x", "count cause", None),
    SINCE: ("<2Q", "events lost", None),
    END: ("<11Q", "events lost filtered hidden in_flight context_lost dirtiers_lost files_changed "
          "sleeps_lost file_ops_unseen reason", None),
    TRIGGER: ("<2QiI3B5x512s128s512s", "start_ns wall_ns utc_offset count trigger_kind flags cause "
              "event culprit verdict", None),
}


def dev(major, minor):
    return major << 20 | minor


def _check(data):
    return _xxh3(data, len(data))


def _sealed(data):
    return data + struct.pack("<Q", _check(data))


def _layout(kind, flags):
    layout = _LAYOUTS.get(kind, ("", "", None))
    if layout is not _IO or not flags & DETAIL:
        return layout
    return _WITH_ORIGIN if flags & ORIGIN else _DETAILED


def _pack(layout, names, values):
    """Takes what it packs out of `values`."""
    blanks = struct.unpack(layout, bytes(struct.calcsize(layout)))
    return struct.pack(layout, *map(values.pop, names.split(), blanks))


def _unpack(layout, names, data):
    def plain(name, value):
        if name == "above_devs":
            return [number for number in struct.unpack("<4I", value) if number]
        return value[:value.index(0)] if isinstance(value, bytes) else value

    return {name: plain(name, value)
            for name, value in zip(names.split(), struct.unpack_from(layout, data))}


def name_id(text):
    return _check(text) or 1


def hit_values(*items, role=ARGUMENT_ROLE):
    """For a hit's `extra`: None, numbers and bytes."""
    def value(item):
        if item is None:
            return 1, b""
        if isinstance(item, bytes):
            return 7, item + b"\0"
        return (6, struct.pack("<d", item)) if isinstance(item, float) else (
            2, struct.pack("<q", item))

    return b"".join(bytes([role << 4 | kind]) + data for kind, data in map(value, items))


def hit_stacks(user, lua=0):
    """Begins the `extra` of a hit that has HIT_STACKS."""
    return struct.pack("<4x2Q", user, lua)


def file_op(**values):
    """The `extra` of a FILE_OP, or of its ENTER."""
    packed = _pack(*_FILE_OP, values)
    if values:
        raise TypeError(f"a file operation has no {list(values)}")
    return packed


def lower_device(number, name, partition=0):
    """For a DEVICE's `extra`."""
    return struct.pack("<II32s", number, partition, name)


def record(kind, time_ns=0, cpu=NO_CPU, extra=b"", **values):
    """Numbers that are not given are 0. Strings are bytes. `extra` follows the known fields.
    An I/O with the flags DETAIL and ORIGIN takes a list of `above_devs`, and a list of `shares`
    with a dict for each. A WAIT or a STALL takes a list of `parts` likewise."""
    layout, names, string = _layout(kind, values.get("flags", 0))
    key, item = ("parts", _PART) if kind in (WAIT, STALL) else ("shares", _SHARE)
    items = [dict(each) for each in values.pop(key, ())]
    if items:
        values.setdefault(f"nr_{key}", len(items))
    if "above_devs" in values:
        values["above_devs"] = b"".join(struct.pack("<I", each) for each in values["above_devs"])
    body = _pack(layout, names, values) + b"".join(_pack(*item, each) for each in items)
    body += (values.pop(string) + b"\0" if string else b"") + extra
    if values or any(items):
        raise TypeError(f"type {kind} has no {[*values, *filter(None, items)]}")
    body += bytes(-len(body) % 8)
    return _RECORD.pack(kind, _RECORD.size + len(body), cpu, time_ns) + body


def part(cause, ns, root=None, **values):
    """For a wait's `parts`. Causes go by name, and the root is the cause unless it is given."""
    return dict(values, ns=ns, cause=CAUSES.index(cause), root=CAUSES.index(root or cause))


def wait(end_ns, parts, kind=WAIT, **values):
    """Unless `values` say otherwise, it lasts as long as its parts and is a main thread's."""
    duration_ns = sum(each["ns"] for each in parts)
    usual = {"duration_ns": duration_ns, "start_ns": end_ns - duration_ns,
             "tid": values.get("pid", 0), "process": values.get("comm", b"")}
    return record(kind, end_ns, parts=parts, **usual | values)


def file_header(version=1, writer=b"test"):
    return _sealed(_FILE.pack(MAGIC, version, 0, writer))


def _through(function, data, room, *more):
    result = ctypes.create_string_buffer(room)
    size = function(result, room, data, len(data), *more)
    _require(size <= room, "zstd frame")
    return result.raw[:size]


def chunk(records, sequence, compress=False, coded=False):
    kinds, _, _, times = zip(*map(_RECORD.unpack_from, records))
    flags = (HAS_CONTEXT if set(kinds) - MOMENTARY else 0) | (LAST if END in kinds else 0)
    data = body = b"".join(records)
    if coded:
        data, flags = recording_delta.encode(records), flags | CODED
    if compress:
        data, flags = _through(_zstd.ZSTD_compress, data, 2 * len(data) + 64, 1), flags | ZSTD
    return _sealed(_CHUNK.pack(CHUNK_MAGIC, flags, len(data), sequence, min(times), max(times),
                               len(body), sum(kind in EVENTS for kind in kinds),
                               _check(data))) + data


def parts(groups, compress=False, coded=False):
    """Yields the file header, then a chunk for each list of records. Only format 2 is `coded`."""
    yield file_header(2 if coded else 1)
    for sequence, records in enumerate(groups):
        yield chunk(records, sequence, compress, coded)


def write(groups, compress=False, coded=False):
    return b"".join(parts(groups, compress, coded))


def size_capped(groups, oldest, time_ns, events):
    """A ring that has wrapped, and is full. Its first chunk after the head lies at `oldest`."""
    first, *rest = (chunk(records, sequence) for sequence, records in enumerate(groups))
    ring, start = b"".join(rest), _FILE.size + _RING.size + 16 + len(first)
    header = _RING.pack(start, len(ring), oldest, time_ns, events, 0, 1, oldest + len(ring), LAST)
    return (_sealed(_FILE.pack(MAGIC, 1, RING, b"test")) + _sealed(header) + first +
            ring[-oldest:] + ring[:-oldest])


def _require(condition, what):
    if not condition:
        raise ValueError(f"the recording has a bad {what}")


def decode(body):
    at = 0
    while at < len(body):
        kind, size, cpu, time_ns = _RECORD.unpack_from(body, at)
        _require(size >= _RECORD.size and size % 8 == 0 and at + size <= len(body), "record size")
        rest = body[at + _RECORD.size:at + size]
        layout, names, string = _layout(kind, int.from_bytes(rest[64:66], "little"))
        if kind == END and len(rest) >= struct.calcsize(layout) - 32:
            rest += bytes(32)  # It may stop before any of its last four.
        values, rest = _unpack(layout, names, rest), rest[struct.calcsize(layout):]
        if string:
            values[string] = rest[:rest.index(0)]
        for key, item in ("shares", _SHARE), ("parts", _PART):
            if f"nr_{key}" in values:
                values[key] = [_unpack(*item, rest[n * struct.calcsize(item[0]):])
                               for n in range(values[f"nr_{key}"])]
        yield {"kind": kind, "cpu": cpu, "time_ns": time_ns} | values
        at += size


def _unwrap(data):
    """Takes a file from its ring header on. Returns the chunks in order, the place among them
    where the ring's begin, and the sequence that it has."""
    head = _FILE.size + _RING.size + 16
    index = data[_FILE.size + 8:head]
    _require(index == _sealed(index[:_RING.size]), "ring header")
    start, size, oldest, _, _, _, sequence, end, _ = _RING.unpack_from(index)
    ring = data[start:start + size]
    ring = ring[oldest % size:] + ring[:oldest % size]
    return data[head:start] + ring[:end - oldest], start - head, sequence


def chunks(data):
    """Yields the offset, flags, sequence, bytes and records of each chunk. The offsets are of no
    use in a ring. Raises ValueError unless the file is whole and right."""
    at, sequence, flags = _FILE.size + 8, 0, 0
    _require(len(data) >= at and data[:at] == _sealed(data[:_FILE.size]), "header")
    _require(_FILE.unpack_from(data)[:2] in ((MAGIC, 1), (MAGIC, 2)), "magic or version")
    is_ring = _FILE.unpack_from(data)[2] & RING
    data, ring_at, ring_sequence = _unwrap(data) if is_ring else (data[at:], None, None)
    at = 0
    while not flags & LAST:
        sequence = ring_sequence if at == ring_at else sequence
        header = data[at:at + _CHUNK.size + 8]
        _require(header == _sealed(header[:_CHUNK.size]), "chunk header")
        magic, flags, size, number, *times, raw_size, events, check = _CHUNK.unpack_from(header)
        at += len(header) + size
        body = data[at - size:at]
        _require((magic, number, check) == (CHUNK_MAGIC, sequence, _check(body)), "chunk")
        if flags & ZSTD:
            body = _through(_zstd.ZSTD_decompress, body, 1 << 20)
        if flags & CODED:
            body = recording_delta.decode(body)
        records = list(decode(body))
        _require(len(body) == raw_size, "size of records")
        _require(events == sum(each["kind"] in EVENTS for each in records), "count of events")
        _require(times == [pick(each["time_ns"] for each in records) for pick in (min, max)],
                 "range of times")
        yield _FILE.size + 8 + at - size - len(header), flags, sequence, body, records
        sequence += 1
    _require(at == len(data), "end")


def read(data):
    """Returns a dict for each record, but for those of the index."""
    return [record for _, flags, _, _, records in chunks(data) if not flags & OF_INDEX
            for record in records]


def in_clear(data):
    """The bytes of all its records. A search of the file itself would miss what is coded."""
    return b"".join(body for _, _, _, body, _ in chunks(data))
