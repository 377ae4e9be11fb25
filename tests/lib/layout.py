# SPDX-License-Identifier: GPL-2.0
"""Where a file system says that its files and its journal lie: the judge of --files."""
import fcntl
import os
import struct

BLOCK = 4096
PAGE = os.sysconf("SC_PAGE_SIZE")
FS_IOC_FIEMAP = 0xC020660B
FIEMAP, EXTENT = struct.Struct("QQIIII"), struct.Struct("QQQ32x")
MOST_EXTENTS = 64


def blocks_of(file):
    """Maps each block of an open file, by its place on the device, to its offset. All in bytes."""
    request = bytearray(FIEMAP.pack(0, 1 << 40, 0, 0, MOST_EXTENTS, 0))
    request += bytes(EXTENT.size * MOST_EXTENTS)
    fcntl.ioctl(file, FS_IOC_FIEMAP, request)
    extents = (EXTENT.unpack_from(request, FIEMAP.size + i * EXTENT.size)
               for i in range(FIEMAP.unpack_from(request)[3]))
    return {place + at: offset + at for offset, place, length in extents
            for at in range(0, length, BLOCK)}


def blocks_at(path):
    file = os.open(path, os.O_RDONLY)
    try:
        return blocks_of(file)
    finally:
        os.close(file)


def blocks_in(row):
    return range(row["sector"] * 512, row["sector"] * 512 + row["bytes"], BLOCK)


def journal_of(disk):
    """The numbers of the blocks that hold the journal of ext4 or XFS, by the superblock."""
    with open(disk.path, "rb") as device:
        head = device.read(2048)
    if head.startswith(b"XFSB"):
        start, group_size, length, bits = struct.unpack_from(">48xQ28xI8xI24xB", head)
        extents = [(length, (start >> bits) * group_size + start % (1 << bits))]
    else:
        # The superblock has a copy of the root of the journal's extent tree.
        root = 1024 + 0x10C
        count, depth = struct.unpack_from("<2xH2xH", head, root)
        assert depth == 0
        extents = [struct.unpack_from("<4xH2xI", head, root + 12 * (i + 1)) for i in range(count)]
    return {block for length, start in extents for block in range(start, start + length)}
