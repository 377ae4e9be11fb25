#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Stacks of the JVM, of Node.js and of .NET. Each read is of a block of its own."""
import json
import os
import re
import subprocess
from pathlib import Path

import devices
import tap
from guest import IS_ARM64, Case, ctl, json_lines, only_if, run, wait_for
from test_stacks import names, not_looking, stack_of

READER_JS = tap.TOP / "tests/fixtures/jit/reader.js"
CLASSES = tap.TOP / "build/tests/selftests/jit"
# These only save time, or have the JVM compile the same methods in each run.
JAVA = ("java", "-XX:+UseSerialGC", "-Xbatch", "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=compileonly,Reader*::*", "-XX:CompileCommand=dontinline,Reader::each",
        "-XX:-TieredCompilation", "-XX:CompileThreshold=100", "-cp", CLASSES)
NAMED = "--perf-basic-prof", "--interpreted-frames-native-stack"
# The checkout may be in /tmp, so the container's own is laid over the host's.
CONTAINER = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
             'mkdir $0 $0/upper $0/work && mount -t overlay none /tmp '
             '-o lowerdir=/tmp,upperdir=$0/upper,workdir=$0/work && exec "$@"')
UNNAMED = "[unnamed JIT code]"
INTERPRETED = "[interpreted Java method]"


def scripted(stack):
    return [line for line in stack if re.search(r"\((node:.*|\w+\.js)\)$", line)]


def judged_by_node(line):
    """Leaves out the builtins, which have no file."""
    return ["{} ({})".format(name or f"<anonymous:{start}>",
                             file if file.startswith("node:") else Path(file).name)
            for name, file, start in json.loads(line) if file]


def judged_by_jstack(pid):
    thread = run("jstack", "-J-Xint", pid).stdout.partition('"main"')[2].partition("\n\n")[0]
    frames = re.findall(r"\tat (.*)\((?:.*/)?(.*)\)", thread)
    return [(re.sub(r"/0x[0-9a-f]+", "", name), place if ":" in place else None)
            for name, place in frames]


def in_java(stack):
    frames = re.findall(r"^(.*) \((\w+\.java:\d+)?(?:(?:\w+\.)?java)?\)$", "\n".join(stack), re.M)
    return [(name, place or None) for name, place in frames]


class Jit(Case):
    def setUp(self):
        super().setUp()
        self.disk = devices.null_blk(self)

    def start(self):
        self.recording = self.file()
        return self.trace("--disk", self.disk, "--stack", "-w", self.recording)

    def callers(self):
        text = ctl("report", self.recording, "--by", "caller", "--format", "json").stdout
        return {row["caller"] for row in json_lines(text) if row.get("caller")}

    def begin(self, *command):
        """Returns the process, and the first line that it has printed."""
        process = self.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                             cwd=self.folder)
        self.addCleanup(Path(f"/tmp/perf-{process.pid}.map").unlink, missing_ok=True)
        return process, process.stdout.readline()

    def seen(self, trace, block):
        wait_for(lambda: re.search(rf'"sector": ?{8 * block},', trace.path.read_text()), "a row")

    def assertWhole(self, stack):
        self.assertRegex(stack[-1], r"^(_start|clone3|(node|dotnet)\+0x)", stack)

    @only_if(not IS_ARM64)
    def test_a_jvm_in_a_container_agrees_with_jstack(self):
        trace, log = self.start(), self.file()
        process, _ = self.begin(*CONTAINER, self.file(), *JAVA,
                                f"-Xlog:jit+compilation=debug:file={log}", "Reader",
                                self.disk.path, 200, 100)
        self.seen(trace, 100)
        pid = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()
        judged = judged_by_jstack(pid)
        trace.stop()

        self.assertIn("Reader.folded", dict(judged))
        self.assertEqual(in_java(stack_of(trace, 100)), judged, stack_of(trace, 100))
        self.assertWhole(stack_of(trace, 100))
        self.assertNotIn("no names", trace.messages)
        self.assertEqual(self.callers(), {"Reader.fetch"})
        # The stack has had code that is interpreted, compiled, and compiled but given up.
        self.assertRegex(log.read_text(), r"Reader::serve .*made not entrant")
        self.assertRegex(log.read_text(), r"Reader::descend ")

    @tap.long
    @only_if(not IS_ARM64)
    def test_a_jvm_that_has_ended(self):
        trace = self.start()
        mapped = ("-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
                  "-XX:+DumpPerfMapAtExit")
        for block, flags in (100, mapped), (300, ()):
            process, _ = self.begin(*JAVA, *flags, "Reader", self.disk.path, 200, block,
                                    block + 100)
            self.seen(trace, block)
            with not_looking(trace):
                process.communicate(b"\n\n")
            self.seen(trace, block + 100)
        trace.stop()

        # The second read is by way of other code, since that of the first was given up.
        self.assertWhole(stack_of(trace, 200))
        self.assertIn("Reader.main", names(stack_of(trace, 200)))
        self.assertNotIn(UNNAMED, stack_of(trace, 200))
        self.assertEqual(stack_of(trace, 400)[-2:], [UNNAMED, "[cut short: no frame pointer]"])
        advice, = (line for line in trace.messages.splitlines() if "code have no names" in line)
        self.assertRegex(advice, rf"process {process.pid} .*-XX:\+PreserveFramePointer")
        self.assertEqual("methods have no names" in trace.messages,
                         any(INTERPRETED in row["stack"] for row in trace.rows))

    @tap.long
    @only_if(not IS_ARM64)
    def test_an_interpreted_method_of_a_jvm_that_has_ended(self):
        trace = self.start()
        process, _ = self.begin(*JAVA, "-Xint", "Reader", self.disk.path, 0, 100, 200)
        self.seen(trace, 100)
        with not_looking(trace):
            process.communicate(b"\n\n")
        trace.stop()
        self.assertEqual([stack_of(trace, block).count(INTERPRETED) for block in (100, 200)],
                         [0, 1])
        self.assertRegex(trace.messages, rf"process {process.pid} ended.* keep it running")

    @only_if(not IS_ARM64)
    def test_node_in_a_container_agrees_with_its_own_stack(self):
        trace = self.start()
        _, line = self.begin(*CONTAINER, self.file(), "node", *NAMED, READER_JS, self.disk.path,
                             100)
        self.assertFalse(Path("/tmp/perf-1.map").exists())
        self.seen(trace, 100)
        trace.stop()

        self.assertEqual(judged_by_node(line)[:2], ["fetch (reader.js)", "descend (reader.js)"])
        self.assertEqual(scripted(stack_of(trace, 100)),
                         ["readSync (node:fs)", *judged_by_node(line)])
        self.assertEqual(self.callers(), {"fetch"})
        self.assertWhole(stack_of(trace, 100))
        self.assertNotIn("no names", trace.messages)

    @tap.long
    @only_if(not IS_ARM64)
    def test_node_that_has_ended_and_its_jitdump_file(self):
        """Each process is from before the trace, as that of COMMAND is."""
        judged, shells = {}, {}
        for block, flag in (100, "--perf-basic-prof"), (200, "--perf-prof"):
            shells[block], _ = self.begin("sh", "-c", 'echo; read line; exec node "$@"', "sh", flag,
                                          NAMED[1], READER_JS, self.disk.path, block)
        trace = self.start()
        with not_looking(trace):
            for block, process in shells.items():
                judged[block] = judged_by_node(process.communicate(b"\n\n")[0])
        trace.stop()

        self.assertFalse(Path(f"/tmp/perf-{process.pid}.map").exists())
        for block, frames in judged.items():
            self.assertEqual(scripted(stack_of(trace, block))[1:], frames)
            self.assertWhole(stack_of(trace, block))

    @tap.long
    @only_if(not IS_ARM64)
    def test_a_map_that_is_missing_or_not_the_processes_own(self):
        def plant(path=None):
            (path or target).write_text("0 ffffffffffffffff JS:*\x1bplanted /app/x.js:1:1\n")

        def of_another_user():
            plant()
            os.chown(target, 1000, 1000)

        def of_an_earlier_process():
            plant()
            os.utime(target, (1, 1))

        def link():
            plant(self.folder / "other")
            target.symlink_to(self.folder / "other")

        def huge():
            plant()
            os.truncate(target, 1 << 40)

        trace = self.start()
        ways = of_another_user, of_an_earlier_process, link, lambda: os.mkfifo(target), huge, plant
        blocks = range(100, 100 * len(ways) + 101, 100)
        process, _ = self.begin("node", NAMED[1], READER_JS, self.disk.path, *blocks)
        target = Path(f"/tmp/perf-{process.pid}.map")
        self.seen(trace, blocks[0])
        for way, block in zip(ways, blocks[1:]):
            target.unlink(missing_ok=True)
            way()
            process.stdin.write(b"\n")
            self.seen(trace, block)
        trace.stop()

        for block in blocks[:-1]:
            self.assertIn(UNNAMED, stack_of(trace, block))
            self.assertEqual(scripted(stack_of(trace, block)), [])
            self.assertWhole(stack_of(trace, block))
        self.assertIn("?planted (x.js)", stack_of(trace, blocks[-1]))
        advice, = (line for line in trace.messages.splitlines() if "no names" in line)
        self.assertRegex(advice, rf"process {process.pid} has no perf map.*{' '.join(NAMED)}")

    def check_dotnet(self, home):
        command = ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", home / "dotnet",
                   CLASSES / home.parts[-4] / "Reader.dll", self.disk.path)
        trace = self.start()
        _, line = self.begin(*CONTAINER, self.file(), "env", "DOTNET_PerfMapEnabled=1", *command,
                             100)
        self.seen(trace, 100)
        unmapped, _ = self.begin("env", *command, 200)
        self.seen(trace, 200)
        trace.stop()

        judged = line.decode().split()
        self.assertEqual(judged[:2], ["Store.Reader::Fetch", "Store.Reader::Descend"])
        self.assertEqual([line for line in stack_of(trace, 100) if line.endswith("(Reader)")],
                         [f"{method} (Reader)" for method in judged])
        self.assertWhole(stack_of(trace, 100))
        self.assertIn(UNNAMED, stack_of(trace, 200))
        self.assertRegex(trace.messages, rf"process {unmapped.pid} has no perf map.*PerfMapEnabled")


for each in [] if IS_ARM64 else run(tap.TOP / "scripts/dotnet.sh").stdout.splitlines():
    setattr(Jit, f"test_{Path(each).parts[-4]}",
            tap.long(lambda self, home=Path(each): self.check_dotnet(home)))

if __name__ == "__main__":
    tap.main()
