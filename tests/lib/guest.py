# SPDX-License-Identifier: GPL-2.0
"""What every selftest needs: the module, a trace to look at, and programs to run beside it."""
import collections
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import kernel
from tap import IOTRACECTL, TOP

if not os.environ.get("IOTRACE_GUEST"):
    sys.exit("this loads the module, so it runs only in a guest; use scripts/test.sh")

ENGINES = ("tracepoint", "kprobe")
MODULE = TOP / "iotrace.ko"
SYSFS_MODULE = Path("/sys/module/iotrace")
MS = 1_000_000
IS_ARM64 = os.uname().machine == "aarch64"
# QEMU translates a program anew for each address that it is loaded at, which doubles the time to
# start it. So addresses are random only in the files of tests that have to do with them.
RANDOM_ADDRESSES = any(word in Path(sys.argv[0]).name for word in ("probe", "stacks", "lua"))
# Only a test that is about to fail waits this long.
PATIENCE = 120


def run(*command, check=True, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="backslashreplace", timeout=PATIENCE, **options)
    if check and done.returncode:
        kernel.explain_failure(*command)
        raise AssertionError(f"{command} exited with {done.returncode}: {done.stderr}")
    return done


def ctl(*arguments, **options):
    return run(IOTRACECTL, *arguments, **options)


def json_lines(text):
    return json.loads("[" + text.rstrip("\n").replace("\n", ",") + "]")


def status():
    """Returns the module's object, and the list of traces."""
    module, *others = json_lines(ctl("status", "--format", "json").stdout)
    return module, [each for each in others if each["type"] == "trace"]


@contextlib.contextmanager
def kernel_setting(path, value):
    """Writes a kernel setting for as long as the body takes."""
    path = Path(path)
    old = path.read_text()
    old = old.split("[")[1].split("]")[0] if "[" in old else old
    path.write_text(f"{value}\n")
    try:
        yield
    finally:
        if path.exists():
            path.write_text(old)


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return result


def only_if(kernel_has_it):
    """A case of a mechanism that this kernel lacks does not exist, since a skip is a failure."""
    return lambda case: case if kernel_has_it else None


def load_module():
    if not SYSFS_MODULE.exists():
        run("insmod", MODULE)


class Output:
    """The JSON of a trace or a replay, by type."""

    def read(self, text):
        self.text = text
        self.objects = json_lines(text)
        self.header, self.summary = self.objects[0], self.objects[-1]
        assert (self.header["type"], self.summary["type"]) == ("header", "summary")
        self.rows = self.of("io")
        self.lost = sum(lost["count"] for lost in self.of("lost"))
        assert self.lost == self.summary["lost"], self.summary
        ends = [row["end_ns"] for row in self.rows]
        assert ends == sorted(ends), "rows are out of order"
        return self

    def of(self, kind):
        return [item for item in self.objects if item["type"] == kind]

    def where(self, **wanted):
        return [row for row in self.rows if all(row.get(k) == v for k, v in wanted.items())]


def replay(path, *flags):
    return Output().read(ctl("replay", path, "--format", "json", *flags).stdout)


def tally(rows, *keys):
    """Counts the rows that have each combination of values."""
    return collections.Counter(tuple(row.get(key) for key in keys) for row in rows)


class Trace(Output):
    """A running 'iotracectl start'. Its output can be read once it has ended."""

    def __init__(self, case, *flags, wrapper=()):
        self.path = case.file()
        self.process = case.spawn(*wrapper, IOTRACECTL, "start", "--format", "json", "-o",
                                  self.path, *flags, stderr=subprocess.PIPE, text=True)
        self.messages = ""

    def armed(self):
        for line in self.process.stderr:
            self.messages += line
            if " as trace " in line:
                self.id = int(line.split(" as trace ")[1].split(";")[0])
                return self
        raise AssertionError(f"the trace did not start: {self.messages}")

    def printed(self, text):
        return text in self.path.read_text()

    def wait(self, expected_status=0):
        self.process.wait(PATIENCE)
        # What COMMAND left running may still hold the pipe.
        os.set_blocking(self.process.stderr.fileno(), False)
        self.messages += "".join(iter(self.process.stderr.readline, ""))
        assert self.process.returncode == expected_status, (self.process.returncode, self.messages)
        return self.read(self.path.read_text())

    def stop(self, expected_status=0):
        self.process.send_signal(signal.SIGINT)
        return self.wait(expected_status)


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        Path("/proc/sys/kernel/randomize_va_space").write_text("2" if RANDOM_ADDRESSES else "0")
        load_module()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm")))
        self.files = 0

    def run(self, result):
        """A detached trace that a failed case has left would fail many of the later ones."""
        super().run(result)
        if not result.wasSuccessful():
            ctl("stop", "--all", check=False)

    def file(self):
        """Returns a new name in memory, away from every disk."""
        self.files += 1
        return self.folder / f"file{self.files}"

    def spawn(self, *command, **options):
        process = self.enterContext(subprocess.Popen([str(word) for word in command], **options))
        self.addCleanup(process.kill)
        return process

    def setting(self, path, value):
        """Writes a kernel setting until the case ends."""
        self.enterContext(kernel_setting(path, value))

    def trace(self, *flags, **options):
        return Trace(self, *flags, **options).armed()

    def trace_command(self, *flags, expected_status=0):
        return self.trace(*flags).wait(expected_status)

    @contextlib.contextmanager
    def both_engines(self, *flags, lossless=True):
        """Traces the body with each engine at once, and demands the same rows of both."""
        kernel.needs("KPROBES")
        traces = [Trace(self, "--hook", engine, *flags) for engine in ENGINES]
        yield [trace.armed() for trace in traces]
        for trace, engine in zip(traces, ENGINES):
            self.assertEqual(trace.stop().header["engine"], engine)
        if not lossless:
            return
        for trace in traces:
            self.assertEqual((trace.lost, trace.summary["in_flight"]), (0, 0),
                             (trace.header, trace.summary))
        keys = ("disk", "op", "sector", "bytes", "comm", "error", "requeues", "cgroup", "partition",
                "file", "offset", "via")
        self.assertSameCounts(*(tally(trace.rows, *keys) for trace in traces))

    def assertSameCounts(self, first, second):
        first, second = collections.Counter(first), collections.Counter(second)
        self.assertEqual((first - second).most_common(8), (second - first).most_common(8))

    def assertRefused(self, done, exit_status, *words):
        self.assertEqual((done.returncode, done.stdout), (exit_status, ""), done.stderr)
        # On arm64, a caution comes as soon as probes are armed.
        self.assertEqual(done.stderr.count("\n") - done.stderr.count("kernel.panic_on_warn"), 1,
                         done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)
