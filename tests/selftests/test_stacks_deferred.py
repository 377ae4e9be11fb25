#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The stacks of writeback and of io_uring's workers. The judge is which function wrote where."""
import csv
import io
import os
import signal
import subprocess

import kernel
import lua_support as lua
import tap
from devices import btrfs, ext4, mapper, null_blk, xfs
from guest import Case, ctl, replay, run
from layout import BLOCK

DEFERRER = tap.TOP / "build/tests/selftests/stack/deferrer"
# Blocks this far apart share no folio, and so no I/O.
APART = 1024
RUN = 1024 * BLOCK
PAGE = os.sysconf("SC_PAGE_SIZE")


def way_of(row):
    """The function that main() called."""
    names = [frame.split(" (")[0] for frame in row.get("stack") or []]
    return names[names.index("main") - 1] if "main" in names else None


class Deferred(Case):
    def setUp(self):
        super().setUp()
        self.disk = null_blk(self, memory_backed=1, size=400)

    def mount(self, make=ext4, disk=None):
        self.point = make(self, disk or self.disk)
        self.path = self.point / "data"
        self.path.touch()
        os.truncate(self.path, 16 * APART * BLOCK)
        self.sync()

    def sync(self):
        run("sync", "-f", self.point)

    def write(self, *ways, first=0):
        run(DEFERRER, self.path,
            *(word for at, way in enumerate(ways, first) for word in (way, at * APART)))

    def writes(self, output, disk=None):
        return output.where(op="write", file=str(self.path), disk=(disk or self.disk).name)

    def ways(self, output, disk=None):
        return [(row["offset"] // BLOCK // APART, way_of(row)) for row in self.writes(output, disk)]

    def check_writeback(self, make):
        self.mount(make)
        ways = "save_row", "save_index", "save_mapped", "save_row"
        trace = self.trace("-d", self.disk, "--stack", "--strict")
        # Some file systems would put blocks from all over the file into one bio.
        for at, way in enumerate(ways):
            self.write(way, first=at)
            self.sync()
        self.write("save_index")
        self.sync()
        trace.stop()
        self.assertEqual(self.ways(trace), [*enumerate(ways), (0, "save_index")])
        self.assertEqual({(row["via"], row["comm"]) for row in self.writes(trace)},
                         {("writeback", "deferrer")})

    def test_ext4(self):
        self.check_writeback(ext4)

    def test_xfs(self):
        self.check_writeback(xfs)

    @tap.long
    def test_btrfs(self):
        self.check_writeback(btrfs)

    def test_blocks_of_one_large_folio(self):
        """Where reading ahead makes large folios, only the first write makes one dirty."""
        self.mount(xfs)
        self.path.write_bytes(bytes(2 * RUN))
        run("sh", "-c", 'sync "$0" && dd if="$0" iflag=nocache count=0 && cat "$0" >/dev/null',
            self.path)
        trace = self.trace("-d", self.disk, "--stack")
        run(DEFERRER, self.path, "save_row", APART, "save_index", APART + 2)
        self.sync()
        found = {row["offset"] // BLOCK: way_of(row) for row in self.writes(trace.stop())}
        self.assertEqual(found.pop(APART), "save_row")
        # A kernel that writes the whole folio has one I/O for both.
        self.assertIn(found, ({APART + 2: "save_index"}, {}))

    def test_each_request_of_a_long_run_on_each_device(self):
        upper = mapper(self, "deferred", f"0 {400 * 2048} linear {self.disk.path} 0")
        self.mount(disk=upper)
        trace = self.trace("--stack", "--strict")
        self.write("save_run")
        self.sync()
        trace.stop()
        for disk in upper, self.disk:
            rows = self.writes(trace, disk)
            self.assertEqual(sum(row["bytes"] for row in rows), RUN)
            self.assertEqual({way_of(row) for row in rows if row["bytes"] >= 16 * BLOCK},
                             {"save_run"})

    def test_no_stack_is_lent_to_another_process(self):
        self.mount()
        path = self.file()
        trace = self.trace("-d", self.disk, "--stack", "-w", path)
        other = self.spawn("sh", "-c", 'read go && exec "$@"', "sh", "dd", "if=/dev/zero",
                           f"of={self.path}", f"bs={PAGE}", "seek=1", "count=1",
                           "conv=notrunc", "status=none", stdin=subprocess.PIPE)
        # Only blocks that touch share an I/O, and a page may have several.
        run(DEFERRER, self.path, "save_row", PAGE // BLOCK - 1)
        other.communicate(b"\n")
        self.sync()
        trace.stop()
        row, = self.writes(replay(path))
        self.assertEqual((way_of(row), len(row["shares"])), ("save_row", 2))
        row, = self.writes(replay(path, "--comm", "dd"))
        self.assertEqual((row["comm"], row.get("stack")), ("dd", None))
        self.assertEqual(self.writes(replay(path, "--comm", "dd", "--frame", "save_row")), [])
        folded = ctl("export", path, "--format", "folded").stdout.splitlines()
        self.assertEqual({line.split(";")[0] for line in folded if "save_row" in line},
                         {"deferrer"})
        self.assertTrue(any(line.startswith("dd;") for line in folded), folded)
        table = ctl("report", path, "--by", "process,caller", "--format", "csv").stdout
        self.assertEqual([line for line in table.splitlines() if ",put," in line and
                          "deferrer" not in line], [], table)
        self.assertIn(",put,", table)

    def test_no_stack_is_lent_to_another_file(self):
        self.mount()
        path = self.file()
        trace = self.trace("-d", self.disk, "--stack", "-w", path)
        run(DEFERRER, self.path, "save_row", 0, "save_beside", 0, cwd=self.point)
        self.sync()
        trace.stop()
        table = ctl("report", path, "--by", "file,stack", "--format", "csv").stdout
        rows = list(csv.reader(io.StringIO(table)))
        found = {(way, name) for row in rows for way in ("save_row", "save_beside")
                 for name in ("data", "beside")
                 if str(self.point / name) in row and way in " ".join(row)}
        self.assertTrue(found, table)
        self.assertLessEqual(found, {("save_row", "data"), ("save_beside", "beside")})

    def test_many_small_writes_need_few_stacks(self):
        """The reader is stopped, and the buffer has room for far fewer stacks than writes."""
        self.mount(xfs)
        trace = self.trace("-d", self.disk, "--stack", "--comm", "deferrer", "--strict",
                           "--buffer-size", "2M")
        trace.process.send_signal(signal.SIGSTOP)
        self.write("save_lines")
        self.sync()
        trace.process.send_signal(signal.SIGCONT)
        self.assertEqual({way_of(row) for row in self.writes(trace.stop())
                          if row["bytes"] >= 16 * BLOCK}, {"save_lines"})

    def test_a_block_that_another_process_dirtied_again(self):
        self.mount()
        trace = self.trace("-d", self.disk, "--stack")
        self.write("save_row")
        self.sync()
        run("dd", "if=/dev/zero", f"of={self.path}", f"bs={BLOCK}", "count=1", "conv=notrunc")
        self.sync()
        rows = self.writes(trace.stop())
        self.assertEqual([(row["comm"], way_of(row) == "save_row") for row in rows],
                         [("deferrer", True), ("dd", False)])

    def test_lua(self):
        self.mount()
        script = self.file()
        script.write_text(f'local file = io.open("{self.path}", "r+") '
                          f'file:seek("set", {PAGE - 1})\n'
                          'coroutine.wrap(function() file:write("x")\nfile:flush()\n'
                          'print(coroutine.running()) end)()')
        trace = self.trace("-d", self.disk, "--lua-stack")
        said = run(lua.root("luajit2") / "usr/bin/luajit", script).stdout.split()[1]
        run("dd", "if=/dev/zero", f"of={self.path}", f"bs={PAGE}", "seek=1", "count=1",
            "conv=notrunc")
        self.sync()
        row, = self.writes(trace.stop())
        self.assertEqual(len(row["shares"]), 2)
        self.assertIn(f"{script}:3", row["lua_stack"][0])
        self.assertEqual(int(row["coroutine"], 16), int(said, 16))

    def test_python(self):
        self.mount()
        script = self.file()
        script.write_text(f"import os\ndef save():\n    os.write(os.open('{self.path}', 1), b'x')\n"
                          "save()")
        trace = self.trace("-d", self.disk, "--python-stack")
        run("/usr/bin/python3.11", "-S", script)
        self.sync()
        row, = self.writes(trace.stop())
        self.assertEqual(row["python_stack"], [f"save ({script}:3)", f"<module> ({script}:4)"])

    def check_workers(self, *ways, seen=None):
        kernel.needs("IO_URING", "KPROBES")
        self.mount()
        self.path.write_bytes(bytes(len(ways) * APART * BLOCK))
        self.sync()
        trace = self.trace("-d", self.disk, "--stack", "--strict")
        self.write(*ways)
        self.sync()
        self.assertEqual(sorted(self.ways(trace.stop())), list(enumerate(seen or ways)))

    def test_workers_of_io_uring(self):
        self.check_workers("send_direct", "send_buffered", "send_direct")

    def test_a_cancelled_request_lends_no_stack_to_its_thread(self):
        kernel.needs("IO_URING", "KPROBES")
        self.mount()
        trace = self.trace("-d", self.disk, "--stack", "--strict")
        self.write("send_cancelled", "save_row")
        self.sync()
        self.assertEqual(self.ways(trace.stop()), [(1, "save_row")])

    def test_linked_requests_of_io_uring(self):
        ways = "send_linked", "send_resumed", "send_direct", "send_linked"
        # An older kernel lets no module see their submission, and then they must have no stack.
        is_seen = kernel.declares("io_uring_types.h", "io_ring_ctx")
        self.check_workers(*ways, seen=ways if is_seen else [None, None, "send_direct", None])


if __name__ == "__main__":
    tap.main()
