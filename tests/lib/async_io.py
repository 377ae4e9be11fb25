# SPDX-License-Identifier: GPL-2.0
"""io_uring and AIO by their system calls."""
import ctypes
import mmap
import os
import struct

AT_FDCWD = -100
IO_SETUP, IO_DESTROY, IO_SUBMIT, IO_GETEVENTS = {
    "x86_64": (206, 207, 209, 208), "aarch64": (0, 1, 2, 4)}[os.uname().machine]
libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long


def call(number, *arguments):
    """Returns the result, or a negative errno."""
    result = libc.syscall(*(ctypes.c_long(each) for each in (number, *arguments)))
    return result if result >= 0 else -ctypes.get_errno()


def address(data):
    return ctypes.addressof(ctypes.c_char.from_buffer(data))


class Ring:
    """Takes one request at a time."""
    FSYNC, OPENAT, STATX, READ, WRITE, RENAMEAT, UNLINKAT = 3, 18, 21, 22, 23, 35, 36
    FIXED_FILE = 1

    def __init__(self, case):
        parameters = bytearray(120)
        self.fd = call(425, 1, address(parameters))
        case.addCleanup(os.close, self.fd)
        self.tail, = struct.unpack_from("I", parameters, 44)
        self.head, _, _, _, _, self.results = struct.unpack_from("6I", parameters, 80)
        self.rings = case.enterContext(mmap.mmap(self.fd, 4096))
        self.entry = case.enterContext(mmap.mmap(self.fd, 64, offset=0x10000000))
        self.count = 0

    def register(self, *files):
        numbers = bytearray(struct.pack(f"{len(files)}i", *files))
        assert call(427, self.fd, 2, address(numbers), len(files)) == 0

    def do(self, opcode, fd, data=None, length=0, offset=0, flags=0):
        """Returns the request's result. A path may stand for @data, and for @offset too."""
        paths = [bytearray(os.fsencode(each) + b"\0") if isinstance(each, os.PathLike) else each
                 for each in (data, offset)]
        data, offset = (each if isinstance(each, int) else address(each) if each else 0
                        for each in paths)
        self.entry[:] = struct.pack("BBHiQQi4xQ24x", opcode, flags, 0, fd, offset, data, length,
                                    self.count)
        struct.pack_into("I", self.rings, self.tail, self.count + 1)
        assert call(426, self.fd, 1, 1, 1, 0, 0) == 1
        result, = struct.unpack_from("8xi", self.rings, self.results + self.count % 2 * 16)
        self.count += 1
        struct.pack_into("I", self.rings, self.head, self.count)
        return result


class Aio:
    """A context manager, whose end waits for all that is in flight."""
    READ, WRITE, FSYNC = 0, 1, 2

    def __init__(self, depth=4):
        context = bytearray(8)
        assert call(IO_SETUP, depth, address(context)) == 0
        self.context, = struct.unpack("Q", context)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        assert call(IO_DESTROY, self.context) == 0

    def submit(self, *requests):
        """Each is an opcode, a descriptor, a buffer or None, and an offset."""
        blocks = [bytearray(struct.pack("16xHHIQQq16x", opcode, 0, fd, address(data) if data else 0,
                                        len(data or b""), offset))
                  for opcode, fd, data, offset in requests]
        pointers = bytearray(struct.pack(f"{len(blocks)}Q", *map(address, blocks)))
        return call(IO_SUBMIT, self.context, len(blocks), address(pointers))

    def collect(self):
        event = bytearray(32)
        assert call(IO_GETEVENTS, self.context, 1, 1, address(event), 0) == 1
        return struct.unpack("16xq8x", event)[0]

    def do(self, opcode, fd, data=None, offset=0):
        submitted = self.submit((opcode, fd, data, offset))
        return submitted if submitted < 0 else self.collect()
