# SPDX-License-Identifier: GPL-2.0
"""Coded chunks, as docs/reference/recording-format.md has them. Records are bytes."""
import io
import itertools
import struct

FRONT, PIECE, VALUES = 32, 9, 960
ALL = 2**64 - 1
IOS, CALLS, WAITS = {1, 5, 7}, {0x8008, 0x8009, 0xc001, 0xc002}, {0xc000, 0x800d}


def _words(record):
    return list(struct.unpack(f"<{len(record) // 8}Q", record))


def _apply(words, time_ns, take):
    """`take` gives each number. Its argument says which number would make a given record."""
    kind, count = words[0] & 0xffff, len(words)
    words[1] = (time_ns + take(lambda aim: aim[1] - time_ns)) & ALL
    if count < (5 if kind in IOS else 3 if kind in CALLS else 17 if kind in WAITS else ALL):
        return
    words[2] = (words[1] - take(lambda aim: aim[1] - aim[2])) & ALL
    if kind in WAITS:
        words[3] = (words[1] - words[2] - take(lambda aim: aim[1] - aim[2] - aim[3])) & ALL
        words[16] = (words[3] - take(lambda aim: aim[3] - aim[16])) & ALL
    if kind not in IOS:
        return
    issued = take(lambda aim: aim[3] and aim[3] - aim[2] + 1)
    words[3] = issued and (words[2] + issued - 1) & ALL
    moved = take(lambda aim: max(2 * (aim[4] - words[4]), 2 * (words[4] - aim[4]) - 1))
    step = -(moved + 1) // 2 if moved % 2 else moved // 2
    words[4] = (words[4] + step) & ALL
    if count >= 14:
        along = (words[13] + 512 * step) & ALL
        place = take(lambda aim: 0 if aim[13] == along else (aim[13] >> 9 | aim[13] << 55) + 1)
        words[13] = ((place - 1) << 9 | (place - 1) >> 55) & ALL if place else along


def _number(value):
    size = max(-(-value.bit_length() // 7), 1)
    if size > 8:
        return b"\0" + value.to_bytes(8, "little")
    return ((2 * value + 1) << (size - 1)).to_bytes(size, "little")


def encode(records):
    """Makes other choices than the tool does: a record is like the last of its type and size, and
    a patch has a whole word."""
    data, latest, values, added, time_ns = [], {}, [None] * VALUES, itertools.count(), 0

    def patches(base, aim):
        changed = [at for at, word in enumerate(aim) if word != base[at]] or [0]
        for at in changed:
            head = at << 1 | (at == changed[-1])
            if aim[at] in values:
                data.append(struct.pack("<H", (64 + values.index(aim[at])) << 6 | head))
            else:
                data.append(struct.pack("<HQ", 7 << 6 | head, aim[at]))
                values[next(added) % VALUES] = aim[at]

    def take(solve):
        numbers.append(solve(aim) & ALL)
        return numbers[-1]

    for count, record in enumerate(records):
        aim, shape, numbers = _words(record), record[:4], []
        blank = [aim[0] & 0xffffffff] + [0] * (len(aim) - 1)
        earlier, base = latest.get(shape, (count, blank))
        base, latest[shape] = base.copy(), (count, aim)
        _apply(base, time_ns, take)
        is_patched = base[:FRONT] != aim[:FRONT]
        data.append(_number(2 + 2 * (count - earlier) + is_patched) + shape * (count == earlier))
        data.extend(map(_number, numbers))
        if is_patched:
            patches(base, aim[:FRONT])
        for at in range(FRONT, len(aim), PIECE):
            patches(aim[at - PIECE:at], aim[at:at + PIECE])
        time_ns = aim[1]
    return b"".join(data)


def decode(data):
    """Returns the records, joined. Raises ValueError or IndexError if the data is bad."""
    source, records, bases, time_ns = io.BytesIO(data), [], [], 0
    values, added = {}, itertools.count()

    def read(size):
        piece = source.read(size)
        if len(piece) != size:
            raise ValueError("the data ends inside a record")
        return piece

    def take(_=None):
        first = read(1)
        size = (first[0] & -first[0]).bit_length()
        return int.from_bytes(first + read(size - 1) if size else read(8), "little") >> size

    def patched(words):
        patch = 0
        while not patch & 1:
            patch, = struct.unpack("<H", read(2))
            at, code = patch >> 1 & 31, patch >> 6
            if code >= 64:
                words[at] = values[code - 64]
                continue
            word = bytearray(words[at].to_bytes(8, "little"))
            word[code // 8:code // 8 + code % 8 + 1] = read(code % 8 + 1)
            words[at] = values[next(added) % VALUES] = struct.unpack("<Q", word)[0]
        return words

    while source.tell() < len(data):
        lead = take()
        if not lead:
            raise ValueError("a record begins with 0")
        shape = read(4) if lead < 4 else bases[1 - lead // 2][:4]
        size = int.from_bytes(shape[2:], "little")
        if lead == 1:
            records.append(shape + read(size - 4))
            continue
        words = _words(shape + bytes(size - 4) if lead < 4 else bases[1 - lead // 2])[:FRONT]
        _apply(words, time_ns, take)
        time_ns = words[1]
        if lead & 1:
            patched(words)
        while len(words) < size // 8:
            words += patched(words[-PIECE:][:size // 8 - len(words)])
        bases.append(struct.pack(f"<{len(words)}Q", *words))
        records.append(bases[-1])
    return b"".join(records)
