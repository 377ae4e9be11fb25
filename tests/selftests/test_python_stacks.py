#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--python-stack. The judge is Python's own traceback, taken on the line of each read."""
import ast
from pathlib import Path

import kernel
import tap
from devices import mount, null_blk
from guest import IS_ARM64, Case, ctl, only_if, replay, run, tally

BUILT = tap.TOP / "build/tests/selftests"
PYTHON = "/usr/bin/python3.11"
LIBRARY = "libpython3.11.so.1.0"
SCRIPT = tap.TOP / "tests/fixtures/python/scenes.py"
SCENES = ("calls", "generators", "coroutines", "threads", "forks", "lines", "names", "no_lines",
          "depths", "imports", "interpreters", "repeats")
MOST_FRAMES = 128
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def shown(text):
    text = text if len(text) <= 255 else "..." + text[-255:]
    return text.encode(errors="surrogateescape").decode(errors="replace")


def expected(stack):
    frames = [f"{shown(name)} ({shown(file)}:{line if line and line > 0 else '?'})"
              for name, file, line in stack]
    return frames if len(frames) <= MOST_FRAMES else frames[:MOST_FRAMES] + ["[cut short]"]


def tracebacks(output):
    """Gives the scene, the thread and the stack of each block."""
    return {number: (scene, tid, expected(stack))
            for number, scene, tid, stack in map(ast.literal_eval, output.splitlines())}


class Judged(Case):
    def setUp(self):
        super().setUp()
        # While the kernel joins pages into a huge one, the frames in them are unknown.
        if HUGE_PAGES.exists():
            self.setting(HUGE_PAGES, "never")

    def check(self, command, scenes, has_our_pids=True):
        """The program starts after the trace, which knows nothing of it."""
        disk = null_blk(self)
        trace = self.trace("-d", disk, "--python-stack")
        judge = tracebacks(run(*command, "-S", SCRIPT, disk.path, *scenes).stdout)
        trace.stop()
        self.assertEqual({scene for scene, _, _ in judge.values()}, set(scenes))
        self.assertEqual(sorted(row["sector"] // 8 for row in trace.rows), sorted(judge))
        for row in trace.rows:
            scene, thread, stack = judge[row["sector"] // 8]
            self.assertEqual(row.get("python_stack"), stack, scene)
            self.assertEqual(row["tid"] == thread, has_our_pids)
            self.assertNotIn("lua_stack", row)
        self.assertNotIn("saw no Python", trace.messages)


class Debian(Judged):
    def test_a_stripped_interpreter(self):
        self.assertNotIn(".symtab", run("readelf", "-SW", PYTHON).stdout)
        self.check([PYTHON], SCENES)

    def test_a_stack_that_has_no_room_says_so(self):
        disk = null_blk(self)
        trace = self.trace("-d", disk, "--python-stack")
        judge = tracebacks(run(PYTHON, "-S", SCRIPT, disk.path, "long_names").stdout)
        for row, (_, _, stack) in zip(trace.stop().rows, judge.values(), strict=True):
            count = len(row["python_stack"]) - 1
            self.assertEqual(row["python_stack"], stack[:count] + ["[cut short]"])
            self.assertGreater(count, 25)

    def test_in_a_pid_namespace(self):
        self.check(["unshare", "--pid", "--fork", "--mount-proc", PYTHON], ["forks", "threads"],
                   has_our_pids=False)

    @only_if(not IS_ARM64)
    def test_libpython_that_is_loaded_late(self):
        self.check([BUILT / "python_embedder", LIBRARY, PYTHON], ["generators", "threads"])

    @only_if(not IS_ARM64)
    def test_never_the_frames_of_another_thread(self):
        disk = null_blk(self)
        trace = self.trace_command("-d", disk, "--python-stack", "--", BUILT / "python_embedder",
                                   LIBRARY, disk.path)
        self.assertEqual([row.get("python_stack") for row in trace.rows],
                         [["[unknown]"], None, None])

    def test_waits_file_operations_and_hits(self):
        disk, recording = null_blk(self, memory_backed=1, delay_ms=20), self.file()
        path = mount(self, disk) / "log"
        done = ctl("start", "-d", disk, "--python-stack", "--lua-stack", "--waits", "--file-ops",
                   "--func", "fsync@libc", "-w", recording, "--", PYTHON, "-S", SCRIPT, disk.path,
                   "sync", path)
        (_, _, stack), = tracebacks(done.stdout).values()
        trace = replay(recording)
        wait, = (each for each in trace.of("wait") if each.get("syscall") == "fsync")
        operation, = (each for each in trace.of("file") if each["syscall"] == "fsync")
        call, = trace.of("call")
        write, = trace.where(file=str(path), op="write")
        for event in wait, operation, call, write:
            self.assertEqual(event["python_stack"], stack, event)

    @tap.long
    def test_an_incident(self):
        disk, folder = null_blk(self, memory_backed=1, delay_ms=20), self.file()
        path = mount(self, disk) / "log"
        done = ctl("watch", folder, "--slow=20ms", "--after=1s", "--python-stack", "--", PYTHON,
                   "-S", SCRIPT, disk.path, "sync", path)
        (_, _, stack), = tracebacks(done.stdout).values()
        self.assertEqual([wait["python_stack"] for file in folder.glob("*.iot")
                          for wait in replay(file).of("wait") if wait.get("syscall") == "fsync"],
                         [stack])


class Others(Case):
    def check_forged(self, program):
        disk = null_blk(self)
        trace = self.trace_command("-d", disk, "--python-stack", "--", BUILT / program, disk.path,
                                   1000)
        stacks = [[row.get("python_stack") for row in trace.where(sector=8 * block)]
                  for block in range(6)]
        frame = "pose (forged.py:7)"
        self.assertEqual(stacks[:4], [
            [[frame]] * 8, [["[unknown: this module cannot read free-threaded CPython 3.99]"]],
            [[frame] * MOST_FRAMES + ["[cut short]"]], [["[unknown]"]]])
        self.assertEqual(len(stacks[4]), 1000)
        if kernel.has_option("NUMA_BALANCING"):
            self.assertEqual(stacks[5], [[frame]])
        for stack in [frame], ["pose (forged.py:?)"], ["pose (?:7)"], ["[unknown]"], None:
            self.assertIn(stack, stacks[4])

    def test_a_forged_interpreter(self):
        self.check_forged("python_forged")

    @only_if(not IS_ARM64)
    def test_a_forged_interpreter_on_musl(self):
        self.check_forged("python_forged_musl")

    def test_no_python(self):
        disk = null_blk(self)
        trace = self.trace_command("-d", disk, "--python-stack", "--", "dd", f"if={disk.path}",
                                   "of=/dev/null", "iflag=direct", "bs=4k", "count=3")
        self.assertEqual(tally(trace.rows, "python_stack"), {(None,): 3})
        self.assertIn("saw no Python stack", trace.messages)


class Versions(Judged):
    """Has a case for each interpreter that scripts/cpython.sh has been asked to fetch."""

    def check_version(self, python):
        if int(run(python, "-V").stdout.split(".")[1]) >= 11:
            return self.check([python], SCENES)
        disk = null_blk(self)
        read = f"os.preadv(os.open('{disk.path}', os.O_DIRECT), [mmap.mmap(-1, 4096)], 0)"
        row, = self.trace_command("-d", disk, "--python-stack", "--", python, "-Sc",
                                  f"import mmap, os; {read}").rows
        self.assertEqual(row["python_stack"], ["[unknown: CPython is older than 3.11]"])


for each in [] if IS_ARM64 else run(tap.TOP / "scripts/cpython.sh").stdout.splitlines():
    setattr(Versions, f"test_{Path(each).parts[-4]}",
            tap.long(lambda self, python=each: self.check_version(python)))

tap.main()
