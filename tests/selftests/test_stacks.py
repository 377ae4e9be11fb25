#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--stack. Each read is of a block of its own, by which its stack is found."""
import collections
import contextlib
import ctypes
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import devices
import recording
import tap
from guest import IS_ARM64, Case, ctl, only_if, replay, run, wait_for

SOURCES = tap.TOP / "tests/fixtures/stack"
BUILT = tap.TOP / "build/tests/selftests/stack"
CALLER = BUILT / "caller"
GONE = "[cut short: file gone or changed]"


def frame(function, source="caller.c"):
    lines = (SOURCES / source).read_text().splitlines()
    mark = f"; /* {function.split('::')[-1]} */"
    number, = (n for n, line in enumerate(lines, 1) if line.replace(") /*", "; /*").endswith(mark))
    return f"{function} ({source}:{number})"


def names(stack):
    return [line.split(" (")[0] for line in stack]


def stack_of(output, block):
    row, = output.where(sector=8 * block)
    return row["stack"]


def sections(image):
    """Returns the offset and size of each section of an ELF file, by name."""
    at, count, strings = struct.unpack_from("<40xQ12xHH", image)
    headers = [struct.unpack_from("<I20xQQ", image, at + 64 * i) for i in range(count)]
    return {image[headers[strings][1] + name:].split(b"\0")[0].decode(): place
            for name, *place in headers}


@contextlib.contextmanager
def not_looking(trace):
    trace.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, trace.process.pid, os.WSTOPPED)
    yield
    trace.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def unwinding_late(trace):
    """Stops only the tool's first thread. Gives a function that waits until the others are idle."""
    def idle():
        return all(re.search(r"\) [St] ", path.read_text())
                   for path in Path(f"/proc/{pid}/task").glob("*/stat"))

    pid, ptrace = trace.process.pid, ctypes.CDLL(None).ptrace
    seize, interrupt, detach = 0x4206, 0x4207, 17
    assert not ptrace(seize, pid, None, None) and not ptrace(interrupt, pid, None, None)
    os.waitpid(pid, 0)
    wait_for(idle, "the tool")
    yield lambda: wait_for(idle, "the tool")
    ptrace(detach, pid, None, None)


class Stacks(Case):
    def setUp(self):
        super().setUp()
        self.disk = devices.null_blk(self)

    def start(self, *flags):
        return self.trace("--disk", self.disk, "--stack", *flags)

    def call(self, *steps, program=CALLER, wrapper=()):
        run(*wrapper, program, self.disk.path, *steps)

    def waiting(self, *steps, program=CALLER, wrapper=()):
        process = self.spawn(*wrapper, program, self.disk.path, *steps, stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE, bufsize=0)
        self.assertEqual(process.stdout.readline(), b"waiting\n")
        return process

    def copy(self, source, name):
        return Path(shutil.copy(source, self.folder / name))

    # Debian 12 builds strace for arm64 without stacks.
    @only_if(not IS_ARM64 or "stack-trace" in run("strace", "-V").stdout)
    def test_totals_in_the_tree_of_callers_agree_with_strace(self):
        path, log = self.file(), self.file()
        ways = "plain", "plain", "plain", "threaded", "threaded", "forked"
        ctl("start", "--disk", self.disk, "--stack", "-w", path, "--", "strace", "-fk", "-o", log,
            "-e", "trace=pread64", "-P", self.disk.path, CALLER, self.disk.path,
            *(word for block, way in enumerate(ways) for word in (way, block)))
        reads = re.findall(r"pread64\(.*\n((?: > .*\n)+)", log.read_text())
        judged = collections.Counter(re.findall(rf"{CALLER}\((\w+)\+", "".join(reads)))
        self.assertEqual(judged["fetch"], len(ways))
        text = ctl("report", path, "--by", "stack").stdout
        lines = text.partition("By stack")[2].partition("\n\n")[0].splitlines()[2:]
        totals = collections.Counter()
        for line in lines:
            if re.match(r" *\d", line):
                ios = int(line.split()[0])
            totals[line.split()[-1]] += ios
        self.assertEqual({name: totals[name] for name in judged}, judged, text)

    def seen(self, trace, block):
        wait_for(lambda: re.search(rf'"sector": ?{8 * block},', trace.path.read_text()), "a row")

    def assertWhole(self, stack, *callers):
        self.assertIn("\n".join(("", *callers, "")), "\n".join(("", *names(stack), "")), stack)
        self.assertNotIn("cut short", stack[-1], stack)

    def assertPlain(self, stack):
        self.assertIn("pread", stack[0], stack)
        self.assertEqual(stack[1:5], [frame(name) for name in ("fetch", "folded", "plain", "main")])
        self.assertEqual(names(stack)[-1], "_start", stack)

    def test_callers_of_processes_that_have_gone(self):
        old = self.waiting("await", 0, "plain", 1, "forked", 2)
        trace = self.start("--stack-size", "32K")
        with not_looking(trace):
            old.communicate(b"\n")
            self.call("plain", 3, "threaded", 4, "forked", 5, "signalled", 6, "deep", 7,
                      "endless", 8, "in_vdso", 16, "replaced", 10)
            self.call("outlived", 11)
            self.call("smashed", 12)
            self.call(*(word for block, name in enumerate(
                ("red", "sky", "split", "clang", "bare", "sectionless"), 20)
                for word in (BUILT / f"{name}.so", block)))
        trace.stop()

        self.assertPlain(stack_of(trace, 1))
        self.assertEqual(stack_of(trace, 1), stack_of(trace, 3))
        for block, *callers in ((2, "forked", "main"), (4, "in_thread"), (5, "forked", "main"),
                                (6, "handler", "[signal]"), (10, "replaced", "main"),
                                (11, "survivor")):
            self.assertWhole(stack_of(trace, block), "fetch", *callers)
        self.assertWhole(stack_of(trace, 6), "raise", "signalled", "main")
        self.assertEqual(names(stack_of(trace, 7))[-20:],
                         ["descend"] * 19 + ["[cut short: end of the copied stack]"])
        self.assertEqual(names(stack_of(trace, 8))[-2:], ["descend", "[cut short: too deep]"])
        self.assertIn("linux-vdso.so.1", stack_of(trace, 16)[0])
        if IS_ARM64:
            self.assertEqual(stack_of(trace, 16)[1:], ["[cut short: no unwind data]"])
        else:
            self.assertWhole(stack_of(trace, 16), "in_vdso", "main")
        self.assertEqual(names(stack_of(trace, 12))[-2:],
                         ["smashed", "[cut short: code in no file]"])

        for block, space in (20, "red"), (21, "sky"), (22, "red"), (23, "other"):
            self.assertEqual(stack_of(trace, block)[2:4],
                             [frame(f"{space}::relay", "plugin.cc"), frame("enter", "plugin.cc")])
        self.assertRegex(stack_of(trace, 24)[2], r"^bare\.so\+0x[0-9a-f]{3,4}$")
        self.assertEqual(stack_of(trace, 24)[3], "enter (bare.so)")
        for block in range(20, 26):
            self.assertWhole(stack_of(trace, block), "through", "main")

    def test_deep_stacks_are_whole_by_default(self):
        trace = self.start()
        self.call("deep", 1, "sparse", 2)
        trace.stop()
        self.assertWhole(stack_of(trace, 1), "fetch", *["descend"] * 101, "deep", "main")
        self.assertWhole(stack_of(trace, 2), "fetch", *["descend"] * 3, "deep_in_thread")

    def test_stacks_that_are_nearly_the_same_also_after_a_loss(self):
        trace = self.start("--buffer-size", "256K")
        with not_looking(trace):
            self.call("churn", 1)
        self.seen(trace, 1)
        # The second library takes the place of the first, and has the same code.
        libraries = "red", "red", "sky", "sky", "red"
        self.call("twins", 100, *(word for block, name in enumerate(libraries, 200)
                                  for word in (BUILT / f"{name}.so", block)))
        trace.stop()
        whole = [row for row in trace.where(sector=8) if "churn" in names(row.get("stack") or [])
                 and names(row["stack"])[-1] == "_start"]
        self.assertTrue(0 < len(whole) < 60, len(whole))
        self.assertEqual(len(whole) + trace.summary["context_lost"], 60)
        for step in range(60):
            self.assertWhole(stack_of(trace, 100 + step), "fetch", "right" if step % 3 else "left",
                             "twins", "main")
        for block, name in enumerate(libraries, 200):
            self.assertEqual(set(re.findall(r"\b(red|sky)::", str(stack_of(trace, block)))), {name})

    @tap.long
    def test_the_default_buffer_holds_many_stacks_of_fio(self):
        trace = self.start("--strict")
        with not_looking(trace):
            run("taskset", 1, "fio", "--name=job", f"--filename={self.disk.path}", "--direct=1",
                "--rw=randread", "--norandommap", "--number_ios=12000", "--io_size=1G")
        stacks = collections.Counter(tuple(row["stack"]) for row in trace.stop().rows)
        self.assertEqual(stacks.total(), 12000)
        for stack in stacks:
            self.assertWhole(stack, "td_io_queue")

    @tap.long
    def test_none_is_lost_while_debug_data_is_read(self):
        trace = self.start("--strict", "--buffer-size", "1M")
        self.call("plain", 1)
        children = Path(f"/proc/{trace.process.pid}/task/{trace.process.pid}/children")
        wait_for(children.read_text, "the worker")
        worker = int(children.read_text())
        os.kill(worker, signal.SIGSTOP)
        run("taskset", 1, "fio", "--name=job", f"--filename={self.disk.path}", "--direct=1",
            "--rw=randread", "--norandommap", "--number_ios=8000", "--io_size=1G")
        os.kill(worker, signal.SIGCONT)
        rows = trace.stop().where(comm="fio")
        self.assertEqual(len(rows), 8000)
        for stack in {tuple(row["stack"]) for row in rows}:
            self.assertWhole(stack, "td_io_queue")

    @tap.long
    def test_only_its_own_stack_is_copied_of_a_goroutine(self):
        trace = self.start("--buffer-size", "1M", "--strict")
        with not_looking(trace):
            run(BUILT / "crowd", self.disk.path)
        stacks = [row["stack"] for row in trace.stop().rows]
        self.assertEqual(len(stacks), 200)
        for stack in stacks:
            self.assertWhole(stack, "main.fetch", "main.main.func1")

    @tap.long
    def test_a_stack_under_cgo_is_said_to_be_cut_short(self):
        trace = self.start()
        run(BUILT / "crossing", self.disk.path)
        stacks = [names(row["stack"]) for row in trace.stop().rows]
        self.assertEqual(len(stacks), 2)
        for stack in stacks:
            self.assertIn("fetch", stack)
            self.assertRegex(stack[-2], r"^runtime\.asmcgocall", stack)
            self.assertEqual(stack[-1], "[cut short: no unwind data]")

    def test_files_that_are_gone_before_their_stacks_are_unwound(self):
        def shift_clock(seconds):
            time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)

        def finish(process):
            settle()
            process.communicate(b"\n")

        # To the tool these two files are not new, so that is no reason to copy them.
        outside, inside = self.folder / "outside", self.folder / "inside"
        for folder in outside, inside:
            folder.mkdir()
        upgraded, contained = self.copy(CALLER, "upgraded"), self.copy(CALLER, "outside/old")
        self.addCleanup(shift_clock, -3600)
        shift_clock(3600)
        server = self.waiting("await", 0, "plain", 1, program=upgraded)
        trace = self.start()
        with unwinding_late(trace) as settle:
            self.copy(BUILT / "red.so", "new").rename(upgraded)
            finish(server)

            finish(self.waiting("plain", 2, "await", 0, program=self.copy(CALLER, "once")))
            (self.folder / "once").unlink()
            for block, name in (3, "red.so"), (4, "sky.so"):
                library = self.copy(BUILT / name, "rewritten")
                finish(self.waiting("held", 0, library, block))
            library.write_bytes(b"")

            finish(self.waiting("plain", 5, "await", 0, program=inside / "old", wrapper=(
                "unshare", "--mount", "sh", "-c",
                'mount --bind $0 ${1%/*} && exec "$@"', outside)))
            contained.unlink()
        trace.stop()

        for block in 1, 2, 5:
            self.assertPlain(stack_of(trace, block))
        for block, space in (3, "red"), (4, "sky"):
            self.assertIn(frame(f"{space}::relay", "plugin.cc"), stack_of(trace, block))

    def test_a_recording_has_the_stacks_and_none_of_their_memory(self):
        path, printed = self.file(), self.file()
        ctl("start", "--disk", self.disk, "--stack", "-w", path, "--format", "json", "-o", printed,
            "--", CALLER, self.disk.path, "plain", 1, "many", 2)
        replayed = replay(path)
        self.assertPlain(stack_of(replayed, 1))
        self.assertEqual(replayed.rows, type(replayed)().read(printed.read_text()).rows)
        stacks = [tuple(row["stack"]) for row in replayed.where(sector=16)]
        self.assertEqual(stacks, stacks[:1] * 500)
        self.assertWhole(stacks[0], "fetch", "many", "main")
        data = path.read_bytes()
        self.assertIn(frame("plain").encode(), data)
        self.assertNotIn(b"password-42", recording.in_clear(data))
        self.assertNotIn(recording.FILE + 1, {record["kind"] for record in recording.read(data)})

    def test_sqlite_and_a_program_on_the_traced_disk(self):
        self.disk, other = devices.null_blk(self, memory_backed=1), self.disk
        point = devices.mount(self, self.disk)
        for name in "split.so", "split.debug":
            with open(shutil.copy(BUILT / name, point)) as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        trace = self.start("--disk", other)
        run("sqlite3", point / "db", "create table t(x)")
        run(CALLER, other.path, point / "split.so", 100_000)
        self.seen(trace, 100_000)
        run("umount", point)
        trace.stop()

        self.assertIn(frame("red::relay", "plugin.cc"), stack_of(trace, 100_000))
        self.assertEqual(trace.where(comm="iotracectl"), [])
        commits = [row["stack"] for row in trace.where(comm="sqlite3", op="write", via=None)]
        self.assertTrue(commits)
        for stack in commits:
            self.assertRegex(" ".join(names(stack)), r"^\S*fdatasync .*sqlite3PagerCommitPhaseOne "
                             r".*sqlite3VdbeHalt sqlite3VdbeExec sqlite3_step .*libc_start_main")
            self.assertNotIn("cut short", stack[-1])

    def test_only_the_file_that_was_mapped_gives_names(self):
        older = self.waiting("await", 0, "plain", 1, "await", 0,
                             program=self.copy(CALLER, "older"))
        (self.folder / "older").unlink()
        trace = self.start()
        with not_looking(trace):
            for block, name in enumerate(("swapped", "rewritten", "fifo", "hidden/file"), 2):
                (self.folder / name).parent.mkdir(exist_ok=True)
                self.call(self.copy(BUILT / "red.so", name), block)
            self.copy(BUILT / "sky.so", "new").rename(self.folder / "swapped")
            self.copy(BUILT / "sky.so", "rewritten")
            (self.folder / "fifo").unlink()
            os.mkfifo(self.folder / "fifo")
            # Here the path leads to a file that is older than the mapping.
            (self.folder / "hidden/file").unlink()
            (self.folder / "hidden/file").symlink_to(BUILT / "sky.so")
            self.call(self.folder / "rewritten", 6)

            self.waiting("plain", 7, "await", 0, program=self.copy(CALLER, "newer"))
            (self.folder / "newer").unlink()
            inside = self.file()
            inside.mkdir()
            container = self.spawn(
                "unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
                'mount -t tmpfs none $0 && cp $1 $0 && $0/caller $2 plain 8; echo; read line',
                inside, CALLER, self.disk.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            container.stdout.readline()
            older.stdin.write(b"\n")
            older.stdout.readline()
        trace.stop()

        for block, name in enumerate(("swapped", "rewritten", "fifo", "file"), 2):
            self.assertRegex(stack_of(trace, block)[2], rf"^{name}\+0x")
            self.assertEqual(stack_of(trace, block)[3:], [GONE])
        self.assertWhole(stack_of(trace, 6), "sky::relay")
        for block in 1, 7, 8:
            self.assertPlain(stack_of(trace, block))

    def test_missed_mappings_give_no_wrong_name(self):
        trace = self.start()
        pinned = ("taskset", "-c", "1")
        with not_looking(trace):
            process = self.waiting(BUILT / "red.so", 1, "flood", 0, BUILT / "sky.so", 2,
                                   "await", 0, "plain", 3, "await", 0, wrapper=pinned)
        self.seen(trace, 2)
        process.stdin.write(b"\n")
        self.seen(trace, 3)
        with not_looking(trace):
            for state in "01":
                Path("/sys/devices/system/cpu/cpu1/online").write_text(state)
            self.call("plain", 4, wrapper=pinned)
        self.seen(trace, 4)
        with not_looking(trace):
            self.call("plain", 5, wrapper=pinned)
        trace.stop()

        self.assertWhole(stack_of(trace, 1), "red::relay")
        for block in 2, 4:
            self.assertEqual(stack_of(trace, block), ["[cut short: mappings not known]"])
        for block in 3, 5:
            self.assertPlain(stack_of(trace, block))

    def test_many_damaged_files(self):
        image, chance, steps = (BUILT / "red.so").read_bytes(), random.Random(1), []
        targets = [place for name, place in sections(image).items()
                   if re.match(r"\.(eh_frame|debug_|symtab|strtab)", name)]
        for block in range(1, 161):
            damaged, (at, size) = bytearray(image), targets[block % len(targets)]
            for _ in range(6):
                damaged[at + chance.randrange(size)] = chance.choice((0, 10, 0x7f, 0x80, 0xff))
            steps += self.file(), block
            steps[-2].write_bytes(damaged)
        steps += self.copy(BUILT / "split.so", "split.so"), 161
        os.mkfifo(self.folder / "split.debug")
        trace = self.start("--stack-size", "4K")
        self.call(*steps)
        self.seen(trace, 161)
        pid = trace.process.pid
        self.assertLess(len(os.listdir(f"/proc/{pid}/fd")), 2 * 128 + 162 + 28)
        worker = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        self.assertEqual(os.listdir(f"/proc/{worker}/fd"), ["0"])
        os.kill(worker, signal.SIGKILL)
        self.call(BUILT / "sky.so", 162)
        trace.stop()

        for block in range(1, 162):
            self.assertEqual(stack_of(trace, block)[1], frame("fetch"))
        self.assertWhole(stack_of(trace, 161), "enter", "through")
        self.assertIn(frame("sky::relay", "plugin.cc"), stack_of(trace, 162))


if __name__ == "__main__":
    tap.main()
