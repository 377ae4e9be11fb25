#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Every filter, on a recording."""
import os

import recording as rec
import tap
from common import SAMPLE, SDA, START_NS, Case, end, head, io, origin_io

KEPT = {
    "--disk sda": [1, 2, 4, 5],
    "-d /dev/nvme0n1": [3],
    "-d 259:0,sda": [1, 2, 3, 4, 5],
    "-d all": [1, 2, 3, 4, 5],
    "--pid 4211": [1, 2, 3],
    "-p 4211 --no-children": [1, 2],
    "-p 4300,900": [3, 4],
    "-p 4211 --all": [1, 2, 3, 4, 5],
    "--tid 4212": [2],
    "--comm post* --comm gzi?": [1, 3],
    "--comm [^a-g]*": [1, 2],
    "--cgroup db": [1, 2],
    "--cgroup /sys/fs/cgroup/dbx/": [3],
    "--cgroup 0::/db/main": [1, 2],
    "--cgroup /db*": [1, 2, 3],
    "--cgroup ma?n": [1, 2],
    "--cgroup /ma?n": [],
    "--op read,discard": [2, 4, 5],
    "--op W": [1, 3],
    "--min-lat 10ms": [3, 4, 5],
    "--min-lat 10.001ms": [3, 5],
    "--min-lat 10ms --min-lat 0": [1, 2, 3, 4, 5],
    "--min-size 64K": [3, 4],
    "--errors": [3],
    "-p 4211 --op write -d sda": [1],
}


class Filters(Case):
    def test_each(self):
        for flags, sectors in KEPT.items():
            with self.subTest(flags=flags):
                self.assertEqual(self.sectors(self.sample, *flags.split()), sectors)

    def test_the_summary_adds_to_what_the_module_filtered(self):
        summary = self.objects("replay", self.sample, "-p", "4211", "--op", "write")[-1]
        self.assertEqual([summary[key] for key in ("events", "filtered", "hidden")],
                         [2, 7 + 3, 3 + 2])

    def test_a_disk_that_takes_over_a_number(self):
        renamed = rec.record(rec.DISK, START_NS, dev=SDA, name=b"sdq")
        path = self.file(rec.write([head(), [io(2000, sector=1), renamed, io(3000, sector=2)],
                                    end(2)]))
        self.assertEqual(self.sectors(path, "-d", "sdq"), [2])

    def test_pid_warns_if_older_processes_are_not_listed(self):
        path = self.file(rec.write([head(flags=0), *SAMPLE[1:]]))
        self.assertIn("missed descendants", self.tool("replay", path, "-p", "4211").stderr)
        self.assertNotIn("missed", self.tool("replay", self.sample, "-p", "4211").stderr)

    def test_standard_input_beside_a_file_named_dash(self):
        self.file(b"", "-")
        with self.sample.open("rb") as source:
            self.assertEqual(self.sectors("-", "-d", "nvme0n1", stdin=source), [3])


def file(number, path, inode=None):
    return rec.record(rec.FILE, id=number, inode=inode or number, path=os.fsencode(path))


def write(at_us, number, **values):
    """Its sector is its time."""
    return origin_io(at_us, 1, 0, sector=at_us, file=number, content=rec.OF_FILE, **values)


def rename(at_us, old, new):
    return rec.record(rec.RENAME, START_NS + at_us * 1000, from_file=old, to_file=new)


class Origins(Case):
    def recording(self, *records, host=b"db1"):
        events = sum(int.from_bytes(each[:2], "little") == rec.IO for each in records)
        header = [each for each in head(flags=rec.FORKS | rec.ORIGINS) if b"db1" not in each]
        return self.file(rec.write([[rec.record(rec.FACT, key=rec.HOST, text=host), *header],
                                    *([each] for each in records), end(events)]))

    def check(self, path, flag, expected):
        for value, sectors in expected.items():
            with self.subTest(value=value):
                self.assertEqual(self.sectors(path, flag, value), sectors)


class Shares(Origins):
    def setUp(self):
        super().setUp()
        own = dict(pid=4211, tid=4211, comm=b"postgres", cgroup=7, file=1, content=rec.OF_FILE)
        other = dict(pid=50, tid=51, comm=b"gzip", cgroup=8, file=2, content=rec.OF_FILE)
        self.path = self.recording(
            *SAMPLE[1], file(1, "/db/a"), file(2, "/backup/b"),
            write(10, 1, cgroup=7, shares=[own | dict(bytes=4096), other | dict(bytes=4096)]),
            write(9000, 1, cgroup=7, held_ns=5_000_000),
            *(rec.record(rec.DIRTY, START_NS + 10**7, file=n, bytes=n * 4096) for n in (1, 2)))

    def test_any_share_keeps_a_row(self):
        for flags in "--pid 50", "--tid 51", "--comm gzip", "--cgroup dbx", "--path /backup":
            self.assertEqual(self.sectors(self.path, *flags.split()), [10], flags)
        self.assertEqual(self.sectors(self.path, "--pid", "50", "--comm", "postgres"), [])

    def test_a_row_is_headed_by_a_share_that_is_kept(self):
        for flags, head_of_row in (("--pid 50", (50, "/backup/b")), ("--path b", (50, "/backup/b")),
                                   ("--pid 4211", (4211, "/db/a"))):
            row = self.ios(self.path, *flags.split())[0]
            self.assertEqual((row["pid"], row["file"], row["bytes"]), (*head_of_row, 8192))

    def test_min_lat_has_the_time_held(self):
        self.check(self.path, "--min-lat", {"5001us": [9000], "5002us": []})

    def test_what_was_left_dirty(self):
        def dirty(*flags):
            return self.objects("replay", self.path, *flags)[-1].get("dirty", {}).get("bytes", 0)

        self.assertEqual([dirty("--op", "write"), dirty("--path", "/backup"), dirty("--pid", "50")],
                         [12288, 8192, 0])


class Containers(Origins):
    def test_by_name_id_and_pod(self):
        def container(cgroup, **facts):
            return rec.record(rec.CONTAINER, cgroup=cgroup, **facts)

        path = self.recording(
            container(1, id=b"db12" + b"0" * 60, name=b"web"),
            container(2, id=b"7" * 64, name=b"db", pod=b"pg-0", pod_namespace=b"prod"),
            *(write(10 * n, 0, cgroup=n) for n in (1, 2, 3, 4)),
            container(3, id=b"late-job", name=b"late-job"))
        self.check(path, "--container", {
            "web": [10], "db12": [10], "db": [20], "containerd://7777": [20], "w*,pg-?": [10, 20],
            "prod/pg-0": [20], "prod/*/db": [20], "prod/pg-0/web": [], "test/*": [], "prod": [],
            "late-job": [30], "late": [], "*": [10, 20, 30]})
        self.assertRegex(self.tool("replay", path, "--container", "wbe").stderr,
                         r"\Aiotracectl: no container .* wbe; it has web, prod/pg-0, late-job")

    def test_by_the_path_that_it_sees(self):
        inner = b"/data/temp"
        path = self.recording(
            file(1, "/vol/7/temp"), file(2, "/vol/7/dump", 1), file(3, "/vol/8/temp"),
            rec.record(rec.NAME, id=rec.name_id(inner), text=inner),
            write(10, 1, container_file=rec.name_id(inner)), write(20, 3), rename(30, 1, 2))
        self.check(path, "--path", {"/data": [10], "/data/dump": [10], "/vol": [10, 20],
                                    "/data/other": []})


class Renames(Origins):
    def test_a_file_matches_by_each_of_its_names(self):
        path = self.recording(
            file(1, "/d/tmp"), file(2, "/d/a", 1), file(3, "/d/tmp"), file(4, "/d/b", 3),
            file(5, "/d/b.1", 3), file(6, "/d/b"),
            write(10, 1), rename(20, 1, 2), write(30, 2), write(40, 3), rename(50, 3, 4),
            rename(60, 4, 5), write(70, 5), write(80, 6))
        self.check(path, "--path", {"/d/a": [10, 30], "b.1": [40, 70], "/d/b": [40, 70, 80],
                                    "tmp": [10, 30, 40, 70]})

    def test_a_name_that_another_file_has_had(self):
        path = self.recording(file(1, "/d/tmp"), file(2, "/d/tmp"), file(3, "/d/a", 2),
                              write(10, 1), write(20, 2), rename(30, 2, 3))
        self.check(path, "--path", {"/d/a": [20]})

    def test_folders_and_an_exchange(self):
        path = self.recording(
            file(1, "/new"), file(2, "/live", 1), file(3, "/live"), file(4, "/new", 3),
            file(5, "/new/x.db"), file(6, "/live/y.db"), file(7, "/newer/x.db"),
            write(10, 5), write(20, 6), write(25, 7), rename(30, 1, 2), rename(30, 3, 4))
        self.check(path, "--path", {"/live/x.*": [10], "/new/y.db": [20], "/live": [10, 20]})

    def test_a_pipe_says_what_it_has_missed(self):
        path = self.recording(file(1, "/d/tmp"), file(2, "/d/a", 1), write(10, 1), write(15, 1),
                              rename(20, 1, 2), write(30, 2))
        with path.open("rb") as source:
            said = self.tool("replay", "-", "--path", "/d/a", stdin=source).stderr
        self.assertRegex(said, r"/d/tmp was renamed to /d/a; .* 2 I/Os, 16")
        self.assertNotIn("left out", self.tool("replay", path, "--path", "/d/a").stderr)

    def test_a_filter_that_matches_nothing_says_so(self):
        path = self.recording(file(1, "/d/tmp"), file(2, "/d/a", 1), write(10, 1), rename(20, 1, 2))
        self.assertIn("no file in", self.tool("replay", path, "--path", "/e").stderr)
        self.assertNotIn("no file in", self.tool("replay", path, "--path", "/d/a").stderr)
        self.assertIn("no cgroup in", self.tool("replay", path, "--cgroup", "e").stderr)

    def test_a_volume_is_followed_and_its_successor_is_not(self):
        dev = rec.dev(253, 0)

        def volume(sequence, alias):
            return (rec.record(rec.DISK, dev=dev, sequence=sequence, name=b"dm-0"),
                    rec.record(rec.DEVICE, dev=dev, alias=alias))

        path = self.recording(*volume(5, b"old"), write(10, 0, dev=dev),
                              *volume(5, b"new"), write(20, 0, dev=dev),
                              *volume(6, b"next"), write(30, 0, dev=dev))
        self.check(path, "-d", {"old": [10, 20], "new": [10, 20], "next": [30]})


class Links(Origins):
    def test_they_are_followed_on_the_machine_of_the_recording(self):
        top = self.folder.resolve()
        for name in "real", "kept", "links":
            (top / name).mkdir()
        for name in "a", "b[1]":
            (top / "real" / name).touch()
        (top / "kept/a").hardlink_to(top / "real/a")
        (top / "short").symlink_to("links/../real")
        (top / "links/b.db").symlink_to(top / "real/b[1]")
        (top / "links/ahead").symlink_to("../real/c")
        (top / "loop").symlink_to("loop")
        inode = (top / "real/a").stat().st_ino
        records = (file(1, top / "real/a", inode), file(2, top / "real/b[1]"),
                   file(3, top / "real/c"), file(4, "/elsewhere/a", inode),
                   *(write(10 * n, n) for n in (1, 2, 3, 4)))
        self.check(self.recording(*records, host=os.uname().nodename.encode()), "--path", {
            f"{top}/short": [10, 20, 30], f"{top}/short/[ac]": [10, 30], f"{top}/kept": [10],
            f"{top}/kept/a": [10], f"{top}/links/*.db": [20], f"{top}/links/ahead": [30],
            f"/proc/self/root{top}/real/a": [10], f"{top}/loop": []})
        self.check(self.recording(*records), "--path", {f"{top}/short": []})


tap.main()
