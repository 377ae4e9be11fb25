#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: seeds.py FOLDER. Makes each fuzzer's first inputs there, and the core for lua's."""
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import lua_support as lua
import recording
import tap

FIXTURES = tap.TOP / "tests/fixtures"
# An input's size picks one of this many commands in recording.c.
RECORDING_USES = 18
folder = Path(sys.argv[1])


def seed(fuzzer, *inputs):
    (folder / fuzzer).mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / fuzzer / f"seed{number}").write_bytes(data)


def bare_records(data):
    """Takes the headers off the chunks of a plain recording."""
    return b"".join(part[52:] for part in data.split(recording.CHUNK_MAGIC)[1:])


def coded_and_cut(records):
    """A chunk that lacks its end is not checked, so whatever is done to it reaches the decoder."""
    each = []
    while records:
        size = int.from_bytes(records[2:4], "little")
        each, records = each + [records[:size]], records[size:]
    longer = [recording.record(recording.NOTE, extra=bytes(4096), text=b"")]
    size = len(recording.write([each], coded=True))
    return recording.write([each + longer], coded=True)[:size]


def with_origins():
    """The records that the first recordings lack."""
    rec = recording
    paths = b"/d/a", b"/d/b", b"/d", b"/e"
    return b"".join([
        rec.record(rec.DISK, dev=1, sequence=1, name=b"sda"),
        rec.record(rec.BEGIN, 1, wall_ns=10**18, flags=rec.ORIGINS),
        *(rec.record(rec.FILE, 1, id=1 + n, path=path) for n, path in enumerate(paths)),
        rec.record(rec.CONTAINER, 1, cgroup=1, id=b"abc", pod=b"web"),
        rec.record(rec.CLOCK, 2, wall_ns=10**17),
        *(rec.record(kind, 9, flags=rec.DETAIL | rec.ORIGIN, dev=1, cgroup=1, start_ns=5,
                     issue_ns=6, held_ns=2, id=2, above=1, above_devs=above, ns_pid=1, bytes=3,
                     shares=[dict(pid=1, file=1, bytes=1), dict(pid=2, file=2, bytes=2)])
          for kind, above in ((rec.WAITING, []), (rec.IO, []), (rec.IO, [2]))),
        rec.record(rec.RENAME, 10, from_file=1, to_file=2),
        rec.record(rec.RENAME, 11, from_file=3, to_file=4),
        rec.record(rec.DIRTY, 12, file=1, bytes=4096)])


def with_waits():
    rec = recording
    parts = [rec.part("journal", 2, "queue", chain=1, settings=1, cgroup=1, file=1, pid=2, dev=1),
             rec.part("stacked", 1, dev=1), rec.part("unknown", 1, chain=1)]
    return b"".join([
        rec.record(rec.DISK, dev=1, name=b"sda"),
        rec.record(rec.BEGIN, 1, wall_ns=10**18, flags=rec.ORIGINS | rec.WITH_WAITS),
        rec.record(rec.FILE, 1, id=1, path=b"/d/a"),
        rec.record(rec.CGROUP, 1, id=1, path=b"/c"),
        rec.record(rec.NAME, 1, id=1, text=b"f\njbd2/a[1] g"),
        *(rec.wait(9, parts, kind, pid=1, comm=b"a", file=1, syscall=1, stack=1, flags=flags)
          for kind, flags in ((rec.STALL, rec.WAIT_OLDER), (rec.WAIT, 0),
                              (rec.WAIT, rec.WAIT_OPEN | rec.WAIT_FAULT)))])


def with_spans():
    rec = recording
    span = dict(name=1, scope=1, pid=1, tid=1, flags=rec.HIT_SPAN | rec.HIT_STACKS, start_ns=3,
                depth=1, extra=rec.hit_stacks(2, 1) + rec.hit_values(b"a", 1))
    call = dict(name=2, pid=1, tid=1, start_ns=2)
    result = rec.hit_values(1, role=rec.RESULT_ROLE)
    return b"".join([
        rec.record(rec.BEGIN, 1, flags=rec.WITH_SPANS | rec.WITH_CALLS | rec.STACKS | rec.NO_DISKS),
        rec.record(rec.NAME, 1, id=1, text=b"p:s"),
        rec.record(rec.NAME, 1, id=2, text=b"f (a.c:1)\n_IO_g (libc.so.6)\nmain"),
        rec.record(rec.ENTER, 2, **call), rec.record(rec.ENTER, 3, **span),
        rec.record(rec.CALL, 4, extra=result, **call),
        *(rec.record(rec.SPAN, 5, **span | dict(flags=flags, extra=span["extra"] + result))
          for flags in (span["flags"], span["flags"] | rec.HIT_KEYED))])


def with_file_ops():
    rec = recording
    hit = dict(name=1, scope=1, pid=1, tid=1, start_ns=2, flags=rec.HIT_FILE_OP | rec.HIT_STACKS,
               extra=rec.file_op(op=2, id=1, file=1, target=1, bytes=9, cached=3))
    return b"".join([
        rec.record(rec.BEGIN, 1, flags=rec.WITH_FILE_OPS | rec.WITH_SPANS | rec.WITH_KEYS),
        rec.record(rec.NAME, 1, id=1, text=b"file:read"),
        rec.record(rec.FILE, 1, id=1, path=b"/d/a.b"),
        rec.record(rec.ENTER, 2, **hit),
        rec.record(rec.IO, 4, flags=rec.DETAIL, dev=1, tid=1, start_ns=3, issue_ns=3, file_op=1),
        rec.record(rec.FILE_OP, 5, **hit),
        rec.record(rec.SPAN, 6, name=1, tid=1, start_ns=1, flags=rec.HIT_SPAN | rec.HIT_KEYED,
                   extra=rec.hit_values(1, role=rec.LEG_START_ROLE))])


def compiled(source):
    subprocess.run(["gcc", "-O2", "-fPIC", "-shared", "-nostdlib", "-Wl,-z,noseparate-code",
                    "-Wl,-z,norelro", "-o", folder / "seed.so", FIXTURES / source], check=True)
    return (folder / "seed.so").read_bytes()


def jitdump():
    """Code is loaded at time 2, and moves at time 5."""
    name = b"JS:*flush /app/log.js:3:9\0"
    return (struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, 7, 1, 0)
            + struct.pack("<2I6Q", 0, 56 + len(name) + 16, 2, 7, 0x1000, 0x1000, 16, 1)
            + name + bytes(16) + struct.pack("<2I7Q", 1, 64, 5, 7, 0x1600, 0x1000, 0x1600, 16, 1))


sample = FIXTURES / "recordings/format1.iot"
packed = subprocess.run([tap.IOTRACECTL, "replay", sample, "--compress", "-w", "-"],
                        capture_output=True, check=True).stdout
bare = (bare_records(sample.read_bytes()), with_origins(), with_waits(), with_spans(),
        with_file_ops())
seed("recording", packed, sample.read_bytes(), sample.with_name("format2.iot").read_bytes(),
     *(data + bytes(more) for more in range(RECORDING_USES)
       for data in (*bare, *map(coded_and_cut, bare))))
seed("notes", b"# a\n+1ms [100] one\r\n5.5 \\e[31mred\ncommit\tvoid commit()\n"
     b"2026-03-01 12:00:01.5+01:00 wall\n", "\ufeff+1 wide\n".encode("utf-16-le"),
     b'{"ts":1700000000001,"msg":"a\\n\\ud83d\\ude00","b":[{}]}\nts=2023-11-14T22:13:20Z a="b"\n',
     b"<13>Nov 14 23:13:20 a[1]: b\n\tat c\nI1114 23:13:20.001 1 d]\n7:M 14 Nov 2023 23:13:20 e\n",
     b"::1 - - [14/Nov/2023:22:13:20 +0000] a\n[0.1s][1700000000001ms] b\nINFO [c] 23:13:20.002\n",
     b"14.11.23 11:13:20,001 PM +01 a\n01/03/2026 12:00:00 b\n")
seed("usdt", compiled("elf/operands.c"))
seed("exits", compiled("elf/shapes.S"), compiled("elf/classes.cc"))
seed("options", b"-d\nsda,8:0\n--pid=1,2\n--comm\n[a-z]*\n--min-lat\n1.5ms\n--min-size\n64K\n"
     b"--args\nf=str,int\n--path\n/a/\n--from\n2026-03-01T12:00:01Z\n--to\n+2s\n-f\n+wall\n"
     b"--span\na,b@f,arg1=arg2\n--where\np:q:arg2>=4K\n", b"--around\n-1s,2s\n",
     b"--notes\na\n--time-format\n%d.%m.%Y %T\n--clock-offset\n-1h\n")
seed("jit", jitdump(),
     b"1000 80 LazyCompile:~ /app/a b.js:28:3\n0x1100 0x40 void app.Log.flush(int)\n"
     b"1200 9 instance void [app] App.Log`1[System.__Canon]::Flush(int32)[Optimized]\n"
     b"1300 200 JS:^get size node:fs:1:1\n1400 10 Interpreter\n1500 8 Builtin:Call\n")
seed("lua", *(bytes(8 + more) for more in range(8)))

shutil.copy(lua.Scene("luajit2", "traces.lua").core_file, folder / "lua.core")
