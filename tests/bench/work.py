# SPDX-License-Identifier: GPL-2.0
"""As "work read FILE", from under three Python functions."""
import mmap
import os
import sys

BLOCK_SIZE = 4096
DISK = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT)
BLOCKS = os.lseek(DISK, 0, os.SEEK_END) // BLOCK_SIZE
BLOCK = [mmap.mmap(-1, BLOCK_SIZE)]


def read_block(number):
    os.preadv(DISK, BLOCK, number * BLOCK_SIZE)


def look_up(key):
    read_block(key * 7919 % BLOCKS)


def serve(count):
    for key in range(count):
        look_up(key)


print("ready", flush=True)
for line in sys.stdin:
    serve(int(line))
    print("done", flush=True)
