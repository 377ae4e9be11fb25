# SPDX-License-Identifier: GPL-2.0
"""For the selftests of probes: the programs that probes.mk builds, and ways to read a flow."""
import re
import subprocess
import tempfile
from pathlib import Path

from guest import IS_ARM64, ctl, replay, run
from tap import TOP

BUILT = TOP / "build/tests/probes"


class Recorded:
    """A traced COMMAND: its own output, the live text, and the JSON of the recording."""

    def __init__(self, flags, command, compare=True):
        self.folder = tempfile.TemporaryDirectory(dir="/dev/shm")
        self.path, text = Path(self.folder.name, "trace"), Path(self.folder.name, "text")
        done = ctl("start", "--strict", "-w", self.path, "-o", text, *flags, "--", *command,
                   cwd=self.folder.name)
        self.output, self.messages, self.text = done.stdout, done.stderr, text.read_text()
        self.json = replay(self.path)
        if compare:
            untraced = run(*command, cwd=self.folder.name).stdout
            assert self.output == untraced, (self.output, untraced)

    def replayed(self, *flags):
        return ctl("replay", self.path, *flags).stdout


def began(item):
    return item.get("start_ns") or item.get("end_ns") or item["time_ns"]


def describe(call):
    """As in '  name(1, 2) = 3', then how it ended if not by a return. '...' is no entry seen."""
    entered = "start_ns" in call or call["end"] == "entry"
    text = "  " * call["depth"] + call["name"]
    text += "(" + (", ".join(map(str, call.get("args", []))) if entered else "...") + ")"
    text += "".join(f" = {value}" for value in call.get("retval", []))
    return text if call["end"] == "return" else f"{text} {call['end']}"


def trees(calls):
    """For each thread, in the order of their first calls, the calls in the order they began."""
    threads = {}
    for call in sorted(calls, key=began):
        threads.setdefault(call["tid"], []).append(describe(call))
    return list(threads.values())


def flow(text):
    """The lines of a flow, without their columns."""
    lines = []
    for columns, body in re.findall(r"^([^#\n].*?) \| (.*)", text, re.M):
        # A line waits only so long for its call to end, and a guest can stall for longer.
        slow = re.match(r" *([2-9]\d\d\.\d+ ms|[\d.]+  s)", columns)
        opening = re.sub(r"} /\* (.*) \*/", r"\1() {", body)
        if slow and lines[-1:] == [opening]:
            lines[-1] = opening.removesuffix(" {") + ";"
        else:
            lines.append(body)
    return lines


def hits(output, *keys):
    return [tuple(hit[key] for key in keys) for hit in output.of("usdt")]


class Server:
    """A running server.c, which waits inside exchange() between orders."""

    def __init__(self, case, *command, plugin=BUILT / "libplugin.so"):
        self.process = case.spawn(*(command or [BUILT / "server"]), plugin, bufsize=0,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid
        self.answer()

    def answer(self):
        return int(self.process.stdout.readline())

    def ask(self, orders):
        self.process.stdin.write(orders.encode())
        return [self.answer() for _ in orders]

    def finish(self):
        return self.process.communicate()[0].decode(), self.process.returncode

    def code(self):
        """Its program's own code, as it is in memory."""
        found = re.search(r"^(\w+)-(\w+) r-xp", Path(f"/proc/{self.pid}/maps").read_text(), re.M)
        start, end = (int(text, 16) for text in found.groups())
        with open(f"/proc/{self.pid}/mem", "rb", 0) as memory:
            memory.seek(start)
            return memory.read(end - start)

    def changed_bytes(self):
        """How many bytes of its code differ from their files; on arm64, how many instructions."""
        changed = 0
        maps = Path(f"/proc/{self.pid}/maps").read_text()
        for start, end, offset in re.findall(r"^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +/", maps, re.M):
            with open(f"/proc/{self.pid}/mem", "rb", 0) as memory, \
                    open(f"/proc/{self.pid}/map_files/{start.lstrip('0')}-{end.lstrip('0')}",
                         "rb") as file:
                memory.seek(int(start, 16))
                file.seek(int(offset, 16))
                for _ in range(int(start, 16), int(end, 16), 4096):
                    page, original = memory.read(4096), file.read(4096)
                    changed += page != original and sum(
                        a != b for a, b in zip(*(memoryview(each).cast("I" if IS_ARM64 else "B")
                                                 for each in (page, original))))
        return changed
