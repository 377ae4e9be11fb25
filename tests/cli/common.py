# SPDX-License-Identifier: GPL-2.0
"""A sample recording, and ways to run the tool and make in a folder of a test's own."""
import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import recording as rec
import tap

START_NS = 5_000_000_000
WALL_NS = 1_700_000_000_000_000_000
SDA, NVME = rec.dev(8, 0), rec.dev(259, 0)
RELEASE = re.search(r'PACKAGE_VERSION="(.*)"', (tap.TOP / "dkms.conf").read_text())[1]
# The programs that tests run and that building the tool does not need.
JUDGES = {"blkparse", "btt", "clang", "fio", "g++", "go", "perl", "time", "tmux", "uftrace"}


def io(end_us, lat_us=1210, que_us=12, op="write", **values):
    end_ns = START_NS + end_us * 1000
    start_ns = end_ns - lat_us * 1000
    usual = dict(start_ns=start_ns, issue_ns=start_ns + que_us * 1000, cpu=1, dev=SDA, bytes=8192,
                 pid=4211, tid=4211, comm=b"postgres", op=rec.OPS.index(op))
    return rec.record(rec.IO, end_ns, **usual | values)


def origin_io(*times, flags=0, **values):
    """As io(), but as the module now writes it."""
    return io(*times, flags=flags | rec.DETAIL | rec.ORIGIN, **values)


def head(*more, flags=1):
    facts = [(rec.VERSION, b"9.8.7"), (rec.KERNEL, b"6.1.0-test"), (rec.HOST, b"db1"),
             (rec.ENGINE, b"kprobe"), (rec.HOOK, b"first"), (rec.HOOK, b"second")]
    return [*(rec.record(rec.FACT, key=key, text=text) for key, text in facts), *more,
            rec.record(rec.DISK, dev=SDA, name=b"sda"),
            rec.record(rec.DISK, dev=NVME, name=b"nvme0n1"),
            rec.record(rec.BEGIN, START_NS, wall_ns=WALL_NS, utc_offset=3600, flags=flags)]


def end(events, **totals):
    return [rec.record(rec.END, START_NS + 10**10, events=events, **totals)]


def whole(*ios):
    return rec.write([head(), ios, end(len(ios))])


# Five I/Os, told apart by their sectors 1 to 5.
SAMPLE = [
    head(rec.record(rec.FACT, key=rec.ARGUMENT, text=b"pg_ctl"),
         rec.record(rec.FACT, key=rec.FILTER, text=b"--all")),
    [rec.record(rec.FORK, START_NS, pid=4300, parent=4211),
     rec.record(rec.CGROUP, START_NS, id=7, path=b"/db/main"),
     rec.record(rec.CGROUP, START_NS, id=8, path=b"/dbx")],
    [io(10_000, sector=1, cgroup=7, flags=rec.SYNC | rec.FUA),
     io(20_000, 200, op="read", sector=2, cgroup=7, tid=4212, comm=b"walwriter", bytes=4096)],
    [io(90_000, 50_000, sector=3, cgroup=8, pid=4300, tid=4300, comm=b"gzip", dev=NVME,
        bytes=65536, error=5, requeues=2),
     io(95_000, 10_000, op="discard", sector=4, pid=900, tid=900, comm=b"fstrim", bytes=1 << 20)],
    [io(99_000, op="read", sector=5, start_ns=0, issue_ns=0, pid=0, tid=0, comm=b"", bytes=512,
        flags=rec.NO_OWNER | rec.NO_START | rec.NO_ISSUE)],
    end(5, filtered=7, hidden=3, in_flight=1),
]


def run(*argv, **options):
    if argv[0] in JUDGES:
        tap.needs(argv[0])
    usual = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")
    if "input" not in options:
        usual["stdin"] = subprocess.DEVNULL
    return subprocess.run(argv, **usual | options)


def subcommands():
    text = run(tap.IOTRACECTL, "--help").stdout.split("Examples:")[0]
    return re.findall(r"^  (\w+) ", text, re.M)


def flags_of(subcommand):
    text = run(tap.IOTRACECTL, subcommand, "--help").stdout
    found = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)", text, re.M)
    return [flag for pair in found for flag in pair if flag]


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.sample = self.file(rec.write(SAMPLE), "sample.iot")

    def file(self, data, name="test.iot"):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def tool(self, *args, status=0, **options):
        done = run(tap.IOTRACECTL, *args, cwd=self.folder, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def objects(self, *args, **options):
        text = self.tool(*args, "--format", "json", **options).stdout
        return [json.loads(line) for line in text.splitlines()]

    def ios(self, *args, **options):
        return [each for each in self.objects("replay", *args, **options) if each["type"] == "io"]

    def sectors(self, *args, **options):
        return [each["sector"] for each in self.ios(*args, **options)]

    def refused(self, status, pattern, *args, **options):
        """The tool prints nothing but one line, which matches, and changes no file."""
        def files():
            return {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

        before = files()
        with self.subTest(args=args):
            done = self.tool(*args, status=status, **options)
            self.assertFalse(done.stdout)
            self.assertRegex(done.stderr, rf"\Aiotracectl: .*{pattern}.*\n\Z")
            self.assertEqual(files(), before)

    def make(self, *args, path):
        """The suite's own make variables stay out, and the tool under test is not rebuilt."""
        return run("make", "-s", "-C", tap.TOP, "-o", "tools", *args,
                   env={"PATH": path, "HOME": str(self.folder)})
