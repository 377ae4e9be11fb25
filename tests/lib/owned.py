# SPDX-License-Identifier: GPL-2.0
"""For tests of whose I/O it is: programs that write, and sums over the shares of rows."""
import collections
import os

from guest import Case

MIB = 1 << 20


def writer(path, *operands):
    return "dd", "if=/dev/zero", f"of={path}", "bs=1M", "conv=notrunc", "status=none", *operands


def shares(rows):
    """Each share, with what it lacks taken from its row."""
    own = "pid", "tid", "comm", "process", "cgroup", "file", "via", "owner_unknown"
    for row in rows:
        common = {key: value for key, value in row.items() if key not in own}
        yield from [common | share for share in row.get("shares", ())] or [row]


def data(rows, *keys):
    """The bytes of files, by the file's name and some keys."""
    totals = collections.Counter()
    for share in shares(rows):
        if share.get("file", "").startswith("/") and share["bytes"]:
            totals[os.path.basename(share["file"]), *map(share.get, keys)] += share["bytes"]
    return totals


def written(trace, *keys, **wanted):
    return data(trace.where(op="write", **wanted), *keys)


class OwnerCase(Case):
    def finished(self, *command):
        """Runs a command, and returns its PID."""
        process = self.spawn(*command)
        self.assertEqual(process.wait(), 0)
        return process.pid
