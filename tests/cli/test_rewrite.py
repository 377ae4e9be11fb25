#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Parts of a recording: --from and --to, and 'replay -w' with --compress and --redact."""
import os
import pty
import resource
import select
import subprocess

import recording as rec
import tap
from calls import Scene, at, commit
from common import SAMPLE, SDA, START_NS, Case, end, head, io

PARTS = list(rec.parts(SAMPLE))
LONG = [head(), *([io(2000 + 500 * group + n, sector=n) for n in range(500)] for group in range(8)),
        end(4000)]


def damaged(part):
    return part[:-1] + bytes([part[-1] ^ 1])


class Range(Case):
    def test_both_ends_are_kept_in_each_spelling(self):
        for first, last in (("+20ms", "+0.095"), ("5.02", "5.095"),
                            ("2023-11-14T22:13:20.02Z", "2023-11-14 23:13:20.095")):
            self.assertEqual(self.sectors(self.sample, "--from", first, "--to", last), [2, 3, 4])
        summary = self.objects("replay", self.sample, "--from", "+91ms", "--to", "+98ms")[-1]
        self.assertEqual([summary[key] for key in ("events", "filtered", "from_ns", "end_ns")],
                         [1, 7 + 4, at(91_000), at(98_000)])

    def test_what_is_passed_over_is_not_read(self):
        path = self.file(b"".join([*PARTS[:3], damaged(PARTS[3]), PARTS[4], damaged(PARTS[5]),
                                   PARTS[6]]))
        flags = "--from", "+21ms", "--to", "+96ms", "--strict"
        self.assertEqual(self.sectors(path, *flags, "--pid", "4211", "--cgroup", "dbx"), [3])
        self.assertNotIn("damage", self.tool("replay", path, *flags).stderr)
        self.tool("replay", path, "--from", "+20ms", "--strict", status=3)

    def test_losses(self):
        def lost(us, count):
            return [rec.record(rec.LOST, at(us), count=count)]

        path = self.file(rec.write([head(), lost(1000, 1), [io(3000)], lost(4000, 10),
                                    lost(6000, 100), [io(7000)], lost(8000, 1000),
                                    end(2, lost=1111)]))
        summary = self.objects("replay", path, "--from", "+2ms", "--to", "+5ms")[-1]
        self.assertEqual((summary["lost_by_cause"], summary["filtered"]),
                         ({"buffer_full": 110}, 1002))

    def test_slips(self):
        self.file(b"kept", "rows")
        for pattern, *flags in (("--from 'noon': not a time; write", "--from", "noon"),
                                ("--to '\\+1x'", "--to", "+1x"),
                                ("swap them", "--from", "+2", "--to", "+1"),
                                ("swap them", "--from", "+2", "--to", "6"),
                                ("before the trace began, at 5.0.*begins with \\+", "--to", "2")):
            self.refused(2, pattern, "replay", self.sample, "-o", "rows", *flags)
        self.assertIn("write +2", self.tool("replay", self.sample, "--from", "2").stderr)
        self.assertIn("after the recording's end",
                      self.tool("replay", self.sample, "--from", "+1h").stderr)


class Rewrite(Case):
    def rewrite(self, source, *flags):
        self.tool("replay", source, "-w", "out.iot", *flags)
        return self.folder / "out.iot"

    def test_it_holds_what_the_filters_keep(self):
        calls = self.file(commit().recording())
        for source, *flags in ((self.sample, "--pid 4211"), (self.sample, "--disk nvme0n1"),
                               (self.sample, "--cgroup /db", "--op read"), (calls, "--depth 1"),
                               (self.sample, "--from +15ms", "--to +92ms"),
                               (calls, "--min-call 1ms"), (calls, "--path /db")):
            with self.subTest(flags):
                words = " ".join(flags).split()
                expected = self.objects("replay", source, *words)
                expected[0]["filters"] = expected[0].get("filters", []) + flags
                path = self.rewrite(source, *words)
                rec.read(path.read_bytes())
                self.assertEqual(self.objects("replay", path), expected)

    def test_forks_stay_and_the_names_of_others_go(self):
        path = self.rewrite(self.sample, "--errors")
        self.assertEqual(self.sectors(path, "--pid", "4211", "--cgroup", "dbx"), [3])
        self.assertNotIn(b"/db/main", rec.in_clear(path.read_bytes()))

    def test_a_stacked_device_alone_counts(self):
        dm = rec.dev(254, 0)
        stacked = (rec.record(rec.DISK, dev=dm, name=b"dm-0"),
                   rec.record(rec.DEVICE, dev=dm, flags=1, nr_lower=1,
                              extra=rec.lower_device(SDA, b"sda")))
        source = self.file(rec.write([head(*stacked), [io(2000), io(2001, dev=dm)], end(2)]))
        self.assertEqual(self.objects("info", self.rewrite(source, "-d", "dm-0"))[0]["ios"], 1)

    def test_in_place(self):
        before = self.sample.read_bytes()
        done = self.tool("replay", self.sample, "--errors", "--redact", "-w", "./sample.iot")
        self.assertIn("sample.iot.old, and is not redacted", done.stderr)
        self.assertEqual(self.sectors(self.sample), [3])
        self.assertEqual((self.folder / "sample.iot.old").read_bytes(), before)
        self.refused(1, "being read; choose", "replay", "sample.iot.old", "-w", "sample.iot")

    def test_in_place_on_a_full_disk(self):
        path = self.file(rec.write(LONG))
        self.refused(1, "too large.* is unchanged", "replay", path, "-w", path,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)))

    def test_cuts_and_damage_stay_visible(self):
        broken = [*PARTS[:3], damaged(PARTS[3]), *PARTS[4:]]
        for parts in PARTS[:-1], broken, broken[:-1]:
            source = self.file(b"".join(parts))
            self.assertEqual(self.objects("info", self.rewrite(source)),
                             [self.objects("info", source)[0] | {"format": 2}])
            self.tool("replay", "out.iot", "--strict", status=3)

    def test_compress(self):
        source = self.file(rec.write(LONG))
        data = self.rewrite(source, "--compress").read_bytes()
        self.assertLess(len(data), source.stat().st_size // 4)
        self.assertEqual(rec.read(data), rec.read(source.read_bytes()))
        self.assertEqual(self.objects("replay", "out.iot"), self.objects("replay", source))
        self.assertRegex(self.tool("info", "out.iot").stdout, "format .*compressed, complete")

    def test_compressed_chunks_stand_alone(self):
        parts = list(rec.parts(SAMPLE, compress=True))
        self.assertEqual(self.sectors(self.file(b"".join(parts)), "--from", "+21ms"), [3, 4, 5])
        self.assertEqual(self.sectors(self.file(b"".join(parts[:5])[:-1])), [1, 2])
        parts[3] = damaged(parts[3])
        self.assertEqual(self.sectors(self.file(b"".join(parts))), [3, 4, 5])

    def test_redact(self):
        stack = b"A::operator/(A)+0x1 (/opt/secret dir/lib.so)\nmain"
        scene = (Scene().add(rec.CGROUP, 0, id=3, path=b"/secret.slice")
                 .add(0x3000, 0, extra=b"secret").add(rec.NOTE, 2, text=b"secret")
                 .call("f", 1, 20, args=rec.hit_values(5, b"secret"), scope="/opt/secret/app",
                       result=rec.hit_values(b"secret/x.lua:3", role=rec.RETURN_AT_ROLE)))
        scene.io(3, 4, "f", b"/secret/a", cgroup=3, stack=scene.name(stack), extra=b"secret",
                 lua_stack=scene.name('/secret/x.lua:1\n[string "secret()"]:2'))
        scene.io(5, 6, "f", b"/secret/b").io(7, 8, "f", b"/secret/a")
        source = self.file(scene.recording(
            *(rec.record(rec.FACT, key=key, text=b"secret")
              for key in (rec.HOST, rec.ARGUMENT, 99)),
            rec.record(rec.DEVICE, dev=SDA, alias=b"secret--vg-root"),
            rec.record(rec.FACT, key=rec.FILTER, text=b"--cgroup secret.slice")))
        for flags in (), ("--path", "/secret", "--notes", self.file(b"+1 secret", "notes")):
            data = self.rewrite(source, "--redact", *flags).read_bytes()
            for secret in b"secret", b"db1", rec.name_id(stack).to_bytes(8, "little"):
                self.assertNotIn(secret, rec.in_clear(data))
            header, note, a, b, again, call, *_ = self.objects("replay", "out.iot")
            self.assertEqual((header["redacted"], header["filters"][0], note["text"]),
                             (True, "--cgroup [redacted]", "[redacted]"))
            self.assertTrue(a["file"] == again["file"] != b["file"])
            self.assertEqual((a["stack"], a["lua_stack"], a["cgroup"], a["end_ns"]), (
                ["A::operator/(A)+0x1 (lib.so)", "main"], ["x.lua:1", '[string ""]:2'],
                "/cgroup-3", START_NS + 4000))
            self.assertEqual([call[key] for key in ("name", "module", "args", "return_at")],
                             ["f", "app", [5, "[redacted]"], "x.lua:3"])
        self.assertIn("redacted", self.tool("info", "out.iot").stdout)


class Progress(Case):
    def test_a_slow_reading_shows_on_a_terminal_and_is_cleared(self):
        ours, theirs = pty.openpty()
        terminal = self.enterContext(open(ours, "rb", buffering=0))
        data = rec.write(LONG)
        with subprocess.Popen([tap.IOTRACECTL, "info", "-"], stdin=subprocess.PIPE, stderr=theirs,
                              stdout=subprocess.DEVNULL, env={"TERM": "xterm"}, bufsize=0) as tool:
            sent = 0
            while sent < 600 and not select.select([terminal], [], [], 0.1)[0]:
                sent += tool.stdin.write(data[sent:sent + 1])
            tool.communicate(data[sent:])
        os.write(theirs, b"\n")
        os.close(theirs)
        self.assertRegex(terminal.readline(), rb"\A(read [\d.]+ \w+\033\[K\r)+\033\[K\r\n\Z")


tap.main()
