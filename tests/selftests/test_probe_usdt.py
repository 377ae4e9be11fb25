#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""USDT probes: their values, their semaphores, and the places that a program can be in."""
import os
import re
import shutil
import struct
from pathlib import Path

import tap
from devices import Disk, mount
from guest import IS_ARM64, Case, ctl, json_lines, only_if, replay
from layout import PAGE
from probe_support import BUILT, Recorded, Server, hits

OPERANDS = [
    ("low", list(range(101, 108))),
    ("high", list(range(108, 116))),
    ("parts", [-2, 0xfffffffe, -2, 254, 0x11223344fffffffe, 0x12]),
    ("constants", [-1, 200, 5000000000]),
    ("memory", [10, 77, -13]),
    ("symbols", [22, 20, -21, 23, 30]),
    ("got", ["hello"]),
    ("thread", [-9]),
    ("floats", [2.5, None, 0.1, 2.5, 3]),
    *([] if IS_ARM64 else [("x87", [-1, 0, 1, str(0x3fff << 64 | 1 << 63)]),
                           ("avx512", [0, 0]), ("wide", [str(-2**100), 2**64 - 1])]),
    ("none", []),
    ("twelve", [-1, 200, -300, 60000, -70000, 4000000000, -5000000000, 2**64 - 1, 9, 10, 11, 12]),
    ("formats", ["tab\there", "0xffffffff", 2**32 - 1, "B", -1]),
    ("twice", [1]),
    ("twice", [2, 5]),
    # A page that is still on the disk, a string that is too long, and the last byte of a mapping.
    ("pointer", [ord("o"), int.from_bytes(b"on", "little"), "on disk", 7]),
    ("pointer", [0x78, 0x7878, "x" * 1023, 7]),
    ("pointer", [0x78, None, "x", 7]),
] + 12 * [("pointer", [None, None, None, 7])]

CONTAINER = """mount -t tmpfs none "$0" && cd "$0" && mkdir -p lower/app upper work root &&
    cp "$1" lower/app/server &&
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none root &&
    exec chroot root /app/server"""


def writable_segments_with_semaphore(path):
    """How many of them map the page of the file that holds its one semaphore."""
    site = json_lines(ctl("list", "usdt", path, "--format=json").stdout)[0]
    page = site["semaphore_offset"] // PAGE
    data = path.read_bytes()
    first, count = struct.unpack_from("<32xQ16xH", data)
    segments = struct.iter_unpack("<IIQ16xQ16x", data[first:first + 56 * count])
    return sum(offset // PAGE <= page <= (offset + size - 1) // PAGE
               for kind, flags, offset, size in segments if kind == 1 and flags & 2)


class Usdt(Case):
    def test_operands_and_wild_pointers(self):
        file = mount(self, Disk("vda")) / "string"
        file.write_text("on disk")
        os.sync()
        builds = "values", "values-fixed", "values-clang"
        traced = Recorded(
            [*(f"--usdt=sdt_fix:*@{BUILT / name}" for name in builds), "--args=got=str",
             "--args=fix:formats=str,hex,uint,char,skip,int", "--args=pointer=uint,uint,str"],
            ["sh", "-ec", 'for program; do "$program" "$0"; done', file,
             *(BUILT / name for name in builds)])
        self.assertEqual(traced.output, 3 * "the stack grew by 0\nfaults reported: 0\n")
        for name in builds:
            with self.subTest(name):
                self.assertEqual([(hit["name"], hit["args"]) for hit in traced.json.of("usdt")
                                  if hit["comm"] == name], OPERANDS)
        self.assertEqual(traced.json.summary["events"], 3 * len(OPERANDS))
        self.assertEqual(traced.replayed(), traced.text)
        self.assertIn("fix:floats(2.5, ?, 0.1, 2.5, 3)", traced.text)

        listed = json_lines(ctl("list", "usdt", "--format=json", BUILT / "values-fixed",
                                "twice").stdout)
        self.assertEqual([hit["address"] for hit in traced.json.of("usdt")
                          if (hit["comm"], hit["name"]) == ("values-fixed", "twice")],
                         [site["address"] for site in listed])

    def test_semaphores_count_the_traces_of_their_own_process(self):
        server, bystander = Server(self), Server(self)
        os.sched_setaffinity(server.pid, {1})
        self.assertEqual(server.ask("h"), [0])
        recording = self.file()
        family = self.trace("--pid", server.pid, "--usdt", "server:*", "--args", "request=int,str",
                            "-w", recording)
        self.assertEqual((server.ask("hf"), bystander.ask("h")), ([1, 1], [0]))
        self.assertEqual((server.changed_bytes(), bystander.changed_bytes()), (1, 0))
        alone = self.trace("--pid", server.pid, "--no-children", "--usdt", "request")
        server.ask("hf")
        family.stop()
        # The child has its breakpoint taken out, and its semaphore lowered, at the first hit.
        self.assertEqual(server.ask("hf"), [1, 0])
        alone.stop()
        self.assertEqual((server.ask("hf"), server.changed_bytes()), ([0, 0], 0))

        self.assertEqual(hits(family, "provider", "name", "comm", "cpu", "args"),
                         [("server", "request", "server", 1, [n, "ping"]) for n in (2, 3, 4, 5)])
        self.assertEqual([ids == (server.pid,) * 2 for ids in hits(family, "pid", "tid")],
                         [True, False, True, False])
        self.assertEqual([args[0] for args, in hits(alone, "args")], [4, 6])
        self.assertEqual(replay(recording).objects, family.objects)

    def test_semaphore_in_a_page_that_is_mapped_twice(self):
        others = ["server-lld-static", "server-headless-mold"] if PAGE == 4096 else []
        for name in [f"server-lld-for-{PAGE}", *others]:
            with self.subTest(name):
                self.assertEqual(writable_segments_with_semaphore(BUILT / name), 2)
                running = Server(self, BUILT / name)
                trace = self.trace(f"--usdt=request@{BUILT / name}", f"--func=_init@{BUILT / name}")
                started = Server(self, BUILT / name)
                # The kernel counts once for each mapping of the site's page.
                self.assertGreater(min(running.ask("hf") + started.ask("hf")), 0)
                trace.stop()
                self.assertEqual([args[0] for args, in hits(trace, "args")], [1, 2, 1, 2])
                self.assertEqual([call["pid"] for call in trace.of("call")], [started.pid])
                for server in running, started:
                    self.assertEqual((server.ask("h"), server.changed_bytes()), ([0], 0))

    @only_if(PAGE == 4096)
    def test_command_and_library_with_such_semaphores(self):
        plugin = BUILT / "libplugin-lld.so"
        self.assertEqual(writable_segments_with_semaphore(plugin), 2)
        done = ctl("start", "--strict", "--format=json", "-o", self.folder / "hits",
                   "--usdt=request", "--usdt=plugin:work", "--", BUILT / f"server-lld-for-{PAGE}",
                   plugin, input="hpxph")
        self.assertEqual([answer != "0" for answer in done.stdout.split()[:6]],
                         [False, True, True, False, True, True])
        self.assertEqual([hit["name"] for hit in json_lines((self.folder / "hits").read_text())
                          if hit["type"] == "usdt"], ["request", "work", "work", "request"])

    def test_site_in_a_page_that_also_holds_data(self):
        """So it is in a small program for arm64, with pages of 64 KiB."""
        server = Server(self, BUILT / "server-joined")
        trace = self.trace("--pid", server.pid, "--usdt=request")
        self.assertGreater(min(server.ask("hf")), 0)
        self.assertEqual([args[0] for args, in hits(trace.stop(), "args")], [1, 2])
        self.assertEqual((server.ask("hf"), server.changed_bytes()), ([0, 0], 0))

    @only_if(PAGE > 4096)
    def test_semaphore_in_a_page_that_stays_writable_twice(self):
        server = Server(self, BUILT / "server-lld-for-4096")
        maps = Path(f"/proc/{server.pid}/maps").read_text()
        offsets = re.findall(r" rw-p (\w+) .*-for-4096$", maps, re.M)
        self.assertEqual((len(offsets), len(set(offsets))), (2, 1))
        self.assertRefused(ctl("start", "--usdt=request", "--pid", server.pid, check=False),
                           1, "mapped twice", "-z,separate-loadable-segments")

    def test_library_opened_later(self):
        server = Server(self)
        for glob in "servers:request", "server:requests":
            self.assertRefused(ctl("start", "--pid", server.pid, "--usdt", glob, check=False), 1,
                               "@FILE", "later")
        trace = self.trace("--pid", server.pid, "--usdt", f"plugin:*@{BUILT}/libplugin.so")
        self.assertEqual(server.ask("php"), [1, 0, 1])
        self.assertEqual(hits(trace.stop(), "name", "args"), [("work", [1]), ("work", [3])])
        self.assertEqual((server.ask("p"), server.changed_bytes()), ([0], 0))

    def test_container_and_deleted_files(self):
        inside = self.file()
        inside.mkdir()
        contained = Server(self, "unshare", "--mount", "sh", "-c", CONTAINER, inside,
                           BUILT / "server-static")
        self.assertEqual(list(inside.iterdir()), [])
        program, plugin = (shutil.copy(BUILT / name, self.folder)
                           for name in ("server", "libplugin.so"))
        upgraded = Server(self, program, plugin=plugin)
        upgraded.ask("p")
        os.unlink(plugin)
        os.replace(shutil.copy(BUILT / "values", self.folder), program)

        both = self.trace("--pid", contained.pid, "--pid", upgraded.pid, "--usdt", "request",
                          "--usdt", "plugin:work", "--func", "handle")
        by_path = self.trace("--pid", contained.pid, "--usdt", "request@/app/server")
        self.assertEqual((contained.ask("h"), upgraded.ask("hp")), ([1], [1, 1]))
        self.assertEqual([(pid, name, args[0]) for pid, name, args in
                          hits(both.stop(), "pid", "name", "args")],
                         [(contained.pid, "request", 1), (upgraded.pid, "request", 2),
                          (upgraded.pid, "work", 3)])
        self.assertEqual([call["pid"] for call in both.of("call")], [contained.pid, upgraded.pid])
        self.assertEqual(hits(by_path.stop(), "pid"), [(contained.pid,)])

    def test_every_user_of_a_file(self):
        before, copy = Server(self), Server(self, shutil.copy(BUILT / "server", self.folder))
        trace = self.trace("--usdt", f"server:request@{BUILT}/server")
        after = Server(self)
        self.assertEqual([each.ask("h") for each in (before, copy, after)], [[1], [0], [1]])
        self.assertEqual(hits(trace.stop(), "pid"), [(before.pid,), (after.pid,)])
        self.assertEqual([each.ask("h") for each in (before, after)], [[0], [0]])


tap.main()
