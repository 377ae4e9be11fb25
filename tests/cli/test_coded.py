#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The coded chunks of format 2, against a second writer and reader."""
import random
import struct

import recording as rec
import tap
from common import START_NS, Case, end, head

PROGRAMS = b"postgres", b"java", b"redis-server", b"clickhouse-serv"


def random_io(draw, end_ns, **more):
    """32 processes use 100 files of 1 GiB, on a disk of 1 TiB."""
    task, file = draw.randrange(32), 1 + draw.randrange(100)
    offset, issue_ns = draw.randrange(1 << 18) << 12, end_ns - int(draw.lognormvariate(12, 1))
    return rec.record(rec.IO, end_ns, task % 8, **dict(
        flags=rec.DETAIL | rec.ORIGIN, dev=rec.dev(8, 0), pid=900 + task, tid=900 + task,
        comm=PROGRAMS[task % 4], process=PROGRAMS[task % 4], op=draw.randrange(2),
        bytes=draw.choice([4096, 8192, 8192, 8192]), file=rec.name_id(b"%d" % file), offset=offset,
        sector=(file * 10 << 21) + offset // 512, issue_ns=issue_ns,
        start_ns=issue_ns - int(draw.lognormvariate(8, 1))) | more)


def random_event(draw, end_ns):
    hit = dict(name=draw.randrange(9), pid=7, tid=draw.randrange(7, 11), comm=b"db",
               start_ns=end_ns - draw.randrange(10**7), depth=draw.randrange(3),
               extra=rec.hit_values(*draw.sample([draw.getrandbits(40), b"x" * draw.randrange(400),
                                                  -1], draw.randrange(3))))
    shares = [dict(pid=draw.randrange(50), file=draw.randrange(9), bytes=512, comm=b"db")
              for _ in range(draw.randrange(2, 9))]
    parts = [rec.part(cause, 1 + draw.randrange(10**6), pid=draw.randrange(9))
             for cause in draw.sample(rec.CAUSES, draw.randrange(1, 5))]
    return draw.choice([
        random_io(draw, end_ns), random_io(draw, end_ns, bytes=512 * len(shares), shares=shares),
        random_io(draw, end_ns, sector=2**64 - 1, offset=draw.choice([1, 2**64 - 1]), issue_ns=0,
                  flags=rec.DETAIL | rec.ORIGIN | rec.NO_ISSUE),
        rec.record(rec.IO, end_ns, flags=rec.NO_START, sector=draw.getrandbits(64)),
        rec.record(draw.choice([rec.USDT, rec.ENTER, rec.CALL, rec.SPAN]), end_ns, **hit),
        rec.wait(end_ns, parts, pid=7, comm=b"db"),
        rec.record(rec.NOTE, end_ns, text=b"note %d" % end_ns)])


def scene(make, count):
    draw = random.Random(count)
    records = [make(draw, START_NS + 10**9 + 20_000 * at + draw.randrange(20_000))
               for at in range(count)]
    events = sum(struct.unpack_from("<H", each)[0] in rec.EVENTS for each in records)
    return [head(), *(records[at:at + 1000] for at in range(0, count, 1000)), end(events)]


def momentary(data):
    return b"".join(body for _, flags, _, body, _ in rec.chunks(data)
                    if not flags & (rec.HAS_CONTEXT | rec.OF_INDEX))


class Coded(Case):
    def rewritten(self, data, *flags):
        self.tool("replay", self.file(data), "-w", "new.iot", *flags)
        return (self.folder / "new.iot").read_bytes()

    def test_each_reads_every_byte_that_the_other_wrote(self):
        groups = scene(random_event, 3000)
        records = b"".join(each for group in groups[1:-1] for each in group)
        for coded, flags in (False, []), (True, []), (True, ["--compress"]):
            data = self.rewritten(rec.write(groups, bool(flags), coded), *flags)
            self.assertTrue(all(flags & rec.CODED for _, flags, *_ in rec.chunks(data)))
            self.assertEqual(momentary(data), records)

    def test_an_io_takes_under_24_bytes_and_fewer_compressed(self):
        source = rec.write(scene(random_io, 20_000))
        plain, packed = (len(self.rewritten(source, *flags)) for flags in ([], ["--compress"]))
        self.assertLess(plain, 24 * 20_000)
        self.assertLess(packed, plain)

    def test_a_cut_chunk_keeps_its_whole_records_but_none_that_zeroes_may_have_touched(self):
        groups = scene(random_io, 50)
        whole, start = self.ios(self.file(rec.write(groups))), rec.write(groups[:1], coded=True)
        chunk, ten = (rec.chunk(groups[1][:count], 1, coded=True) for count in (50, 10))
        for data, count in ((chunk[:len(ten)], 10), (chunk[:len(ten) - 1], 9),
                            (chunk[:len(ten) + 3], 10), (chunk[:len(ten) - 1] + bytes(40), 9)):
            path = self.file(start + data)
            self.assertEqual(self.ios(path), whole[:count])
            self.assertIn(f"last {count} records could not be checked",
                          self.tool("replay", path).stderr)

    def test_bad_data_under_good_checks_is_damage(self):
        first, middle, last = scene(random_io, 5)
        good = rec.chunk(middle, 1, coded=True)
        fresh = b"\x07" + struct.pack("<HH", 0x3000, 24) + b"\x01"
        for data, raw_size in (
                (good[56:-1], 5 * 240), (good[56:] + b"\x09", 5 * 240), (good[56:], 4 * 240),
                (b"\x09\x01", 24), (fresh + struct.pack("<H", 64 << 6 | 1), 24),
                (fresh + struct.pack("<HB", 3 << 1 | 1, 5), 24),
                (fresh + struct.pack("<HH", (7 * 8 + 1) << 6 | 2 << 1 | 1, 5), 24),
                (fresh + struct.pack("<HB", 2 * 8 << 6 | 1, 16), 24)):
            header = good[:8] + struct.pack("<I", len(data)) + good[12:32] + struct.pack(
                "<IIQ", raw_size, 5, rec.name_id(data))
            path = self.file(rec.write([first], coded=True) + header +
                             struct.pack("<Q", rec.name_id(header)) + data + rec.chunk(last, 2))
            info, = self.objects("info", path)
            self.assertEqual((info["damaged_parts"], info["lost_by_cause"]), (1, {"damaged": 5}))


tap.main()
