#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Recordings that are cut, damaged, newer or foreign, and output that cannot be written."""
import os
import random
import resource
import shutil
import subprocess

import recording as rec
import tap
from common import SAMPLE, START_NS, Case, end, head, io, run, whole

PARTS = list(rec.parts(SAMPLE))


def damaged(part):
    return part[:-1] + bytes([part[-1] ^ 1])


class Input(Case):
    def test_the_second_reader_agrees_with_the_tool(self):
        records = rec.read(self.sample.read_bytes())
        self.assertEqual([(each["time_ns"], each["bytes"]) for each in records
                          if each["kind"] == rec.IO],
                         [(each["end_ns"], each["bytes"]) for each in self.ios(self.sample)])
        for data in b"".join(PARTS[:-1]), damaged(b"".join(PARTS)):
            self.assertRaises(ValueError, rec.read, data)

    def test_cut(self):
        path = self.file(b"".join(PARTS[:5])[:-1])
        self.assertEqual(self.sectors(path), [1, 2, 3])
        self.assertRegex(self.tool("replay", path).stderr, r"cut short.* 90.000 ms")
        self.assertIs(self.objects("replay", path)[-1]["truncated"], True)
        self.assertIn("cut short", self.tool("info", path).stdout)
        self.tool("replay", path, "--strict", status=3)

    def test_damaged_and_missing_chunks_count_as_lost(self):
        for middle, words in ((damaged(PARTS[3]), "damaged bytes"), (b"", "is missing"),
                              (bytes(4099), "skipped 4099 damaged bytes")):
            path = self.file(b"".join([*PARTS[:3], middle, *PARTS[4:]]))
            self.assertEqual(self.sectors(path), [3, 4, 5])
            self.assertIn(words, self.tool("replay", path, "--strict", status=3).stderr)
            info, = self.objects("info", path)
            self.assertEqual((info["damaged_parts"], info["lost_by_cause"]), (1, {"damaged": 2}))

    def test_without_its_first_chunk(self):
        path = self.file(b"".join([PARTS[0], damaged(PARTS[1]), *PARTS[2:]]))
        rows = self.tool("replay", path, "-f", "time,disk,id,wall").stdout.splitlines()
        self.assertEqual(rows[2].split(), ["10.000", "?", "8:0", "?"])

    def test_bytes_after_the_end(self):
        done = self.tool("replay", self.file(b"".join(PARTS * 2)))
        self.assertEqual(done.stdout, self.tool("replay", self.sample).stdout)
        self.assertIn("ignored what follows", done.stderr)

    def test_what_a_newer_release_may_add(self):
        path = self.file(rec.write([
            head(rec.record(rec.FACT, key=999, text=b"new")),
            [rec.record(0x3000, START_NS, extra=b"\xff" * 500),
             io(2000, extra=b"\xff" * 40, flags=0x8010)], end(1, extra=b"\xff" * 8)]))
        self.assertEqual(self.objects("replay", path),
                         self.objects("replay", self.file(whole(io(2000)), "plain.iot")))

    def test_random_fields_under_good_checksums(self):
        chance = random.Random(1)
        for _ in range(100):
            groups = [[bytes(chance.choice([0, 255, chance.randrange(256)])
                             if at >= 4 and chance.random() < 0.03 else byte
                             for at, byte in enumerate(record)) for record in group]
                      for group in SAMPLE]
            found = self.objects("replay", self.file(rec.write(groups)), "-f", "+wall", "-p", "900")
            self.assertEqual((found[0]["type"], found[-1]["type"]), ("header", "summary"))

    def test_files_that_are_refused(self):
        for data, pattern in (
                (b"", "empty.*; make one with"),
                (b"TIME(ms) DISK\n" * 9, "not an iotrace recording; make one with"),
                (PARTS[0][:20], "cut short.*; copy or record it again"),
                (damaged(PARTS[0]), "damaged header; copy it again"),
                (rec.file_header(3, b"7.0\n"), r"format 3, from iotracectl 7.0\\x0a.*; upgrade")):
            self.refused(1, "test.iot.*" + pattern, "info", self.file(data))
            self.refused(1, pattern, "replay", self.file(data), "-o", "rows")
        for subcommand in "info", "replay":
            self.refused(1, "absent: No such file.*; give a file", subcommand, "absent")
            self.refused(1, "Is a directory; give a file", subcommand, ".")

    def test_as_a_user_without_root(self):
        self.folder.chmod(0o755)
        tool = shutil.copy(tap.IOTRACECTL, self.folder)
        os.chmod(tool, 0o755)
        user = {} if os.getuid() else dict(user=65534, group=65534, extra_groups=[])
        self.sample.chmod(0o644)
        self.assertEqual(run(tool, "replay", self.sample, **user).stdout,
                         self.tool("replay", self.sample).stdout)
        self.sample.chmod(0)
        done = run(tool, "replay", self.sample, **user)
        self.assertEqual(done.returncode, 1)
        self.assertIn("Permission denied; a recording is private", done.stderr)

    def test_memory_does_not_grow_with_length(self):
        def groups(count):
            yield head()
            for at in range(0, count * 100, 100):
                yield [each for key in range(at + 1, at + 101) for each in (
                    rec.record(rec.CGROUP, START_NS, id=key, path=b"/%0400d" % key),
                    rec.record(rec.FACT, START_NS, key=rec.HOOK, text=b"late"),
                    rec.record(rec.FORK, START_NS, pid=key + 5000, parent=4211),
                    io(2000 + key, cgroup=key))]
            yield end(count * 100)

        def peak_kib(count):
            """GNU time forks the tool from a small process; a child of Python starts large."""
            done = run("time", "-f", "%M", tap.IOTRACECTL, "replay", "-p", "4211", "--format",
                       "json", self.file(rec.write(groups(count))), stdout=subprocess.DEVNULL)
            self.assertIn(f" {count * 100} I/Os", done.stderr)
            return int(done.stderr.split()[-1])

        self.assertLess(peak_kib(1500), peak_kib(150) + 1024)


class Output(Case):
    def long(self):
        return self.file(rec.write([head(), *[[io(2000)] * 500] * 40, end(20000)]))

    def test_head(self):
        done = run("bash", "-o", "pipefail", "-c", 'cat "$1" 2>&- | "$0" replay - | head -n 2; '
                   'exit "${PIPESTATUS[1]}"', tap.IOTRACECTL, self.long())
        self.assertEqual((done.returncode, done.stdout.count("\n"), done.stderr), (0, 2, ""))

    def test_a_full_device(self):
        pattern = "No space left on device; .*make room"
        with open("/dev/full", "w") as full:
            for args in ["replay", self.sample], ["info", self.sample], ["--help"]:
                self.refused(1, "standard output: " + pattern, *args, stdout=full)
        self.refused(1, "/dev/full: " + pattern, "replay", self.sample, "-o", "/dev/full")

    def test_any_failed_write_has_a_remedy(self):
        with open(os.devnull) as read_only:
            self.refused(1, "Bad file descriptor; write elsewhere", "replay", self.sample,
                         stdout=read_only)

    def test_a_file_that_fills_ends_in_a_whole_line(self):
        self.tool("replay", self.long(), "-o", "rows", status=1,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)))
        lines = (self.folder / "rows").read_text().splitlines(keepends=True)
        self.assertEqual((len(lines), lines[-1]), (5000 // len(lines[1]), lines[1]))

    def test_a_file_is_replaced(self):
        rows = self.file(b"old\n" * 1000, "rows")
        self.assertEqual(self.tool("replay", self.sample, "-o", rows).stdout, "")
        self.assertEqual(rows.read_text(), self.tool("replay", self.sample).stdout)

    def test_places_that_are_refused(self):
        for path, pattern in ((self.sample, "is a recording.*; choose another"),
                              (".", "is a folder; name a file"),
                              ("absent/rows", "No such file.*; choose another")):
            self.refused(1, pattern, "replay", self.sample, "-o", path)


tap.main()
