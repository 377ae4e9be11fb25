#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What led to an I/O, in rows, the summary, rewritten recordings and exports."""
import csv
import json
import struct

import recording as rec
import tap
from common import NVME, SDA, START_NS, WALL_NS, Case, end, head, origin_io, run

CRYPT, VOLUME = rec.dev(253, 0), rec.dev(253, 1)
MS = 10**6
CONTAINER_ID = b"0123456789abcdef" * 4
WORKER = dict(detail_flags=rec.SUBMITTER, submitter_pid=71, submitter_tid=71,
              submitter_comm=b"kworker/0:0")
NO_OWNER = dict(flags=rec.NO_OWNER, pid=0, tid=0, comm=b"")


def io(*times, **values):
    return origin_io(*times, **dict(process=b"postgres") | values)


def waiting(*times, **values):
    return struct.pack("<H", rec.WAITING) + io(*times, **values)[2:]


def file(number, path, us=0):
    return rec.record(rec.FILE, START_NS + us * 1000, id=number, path=path)


def rename(us, old, new):
    return rec.record(rec.RENAME, START_NS + us * 1000, from_file=old, to_file=new)


def dirty(number, size):
    return rec.record(rec.DIRTY, START_NS + 9 * 10**9, file=number, bytes=size)


def share(pid, name, size, **values):
    return dict(pid=pid, tid=pid, comm=name, process=name, bytes=size) | values


def stacked(dev, name, alias, *lower):
    return [rec.record(rec.DISK, dev=dev, name=name),
            rec.record(rec.DEVICE, dev=dev, flags=1, alias=alias, nr_lower=len(lower),
                       extra=b"".join(rec.lower_device(*each) for each in lower))]


DEVICES = [*stacked(CRYPT, b"dm-0", b"luks", (SDA, b"sda")),
           *stacked(VOLUME, b"dm-1", b"vg-db", (CRYPT, b"dm-0"), (SDA, b"sda"))]
NAMES = [file(1, b"/db/secret-a"), file(2, b"/db/secret-b"),
         rec.record(rec.NAME, START_NS, id=9, text=b"/data/secret-inside"),
         rec.record(rec.FORK, START_NS, pid=11, parent=5),
         rec.record(rec.CGROUP, START_NS, id=7, path=b"/secret-pods/x"),
         rec.record(rec.CGROUP, START_NS, id=8, path=b"/secret-other"),
         rec.record(rec.CONTAINER, START_NS, cgroup=7, id=CONTAINER_ID, runtime=b"containerd",
                    name=b"secret-web", pod=b"secret-pod", pod_namespace=b"secret-shop")]
SHARES = [share(10, b"a", 2048, file=1, content=rec.OF_FILE, via=rec.VIA_WRITEBACK),
          share(11, b"b", 4096, file=2, content=rec.OF_FILE, tid=12, comm=b"b-io", cgroup=8),
          dict(bytes=2048, flags=rec.NO_OWNER, unknown=rec.BEFORE_TRACE)]
HELD = io(400_000, sector=1, held_ns=350 * MS, via=rec.VIA_WORKER, file=1, **WORKER)
UNKNOWN = io(410_000, sector=2, unknown=rec.BEFORE_TRACE, **NO_OWNER)
SHARED = io(420_000, sector=3, pid=10, tid=10, comm=b"a", process=b"a", file=1, shares=SHARES)
CONTAINED = io(430_000, sector=4, cgroup=7, ns_pid=1, file=1, container_file=9)
STACK = [io(440_000, 1000, sector=5, above=22, above_devs=[CRYPT, VOLUME], error=5),
         io(441_000, 3000, sector=6, dev=CRYPT, id=22, above=21, above_devs=[VOLUME]),
         io(442_000, 5000, sector=7, dev=VOLUME, id=21)]
ALL = [HELD, UNKNOWN, SHARED, CONTAINED, *STACK]


class OriginCase(Case):
    def recording(self, *records, facts=(), flags=0):
        events = sum(struct.unpack_from("<H", each)[0] == rec.IO for each in records)
        groups = (records[at:at + 200] for at in range(0, len(records), 200))
        return self.file(rec.write([
            head(*facts, *DEVICES, flags=rec.FORKS | rec.ORIGINS | flags), NAMES, *groups,
            end(events, filtered=1, hidden=1)]))

    def lines(self, *args):
        return self.tool("replay", *args).stdout.splitlines()[1:]

    def summary(self, *args):
        return self.objects("replay", *args)[-1]

    def rewrite(self, source, *flags):
        self.tool("replay", source, "-w", "out.iot", *flags)
        return self.folder / "out.iot"

    def assert_has(self, found, **wanted):
        self.assertEqual({key: found.get(key) for key in wanted}, wanted)


class Rows(OriginCase):
    def asides(self, path, *flags):
        return [" ".join(line.split()[10:]) for line in self.lines(path, *flags)]

    def test_text_says_more_only_after_its_columns(self):
        self.assertEqual(self.asides(self.recording(*ALL, io(450_000, file=1))), [
            "held 350.000 ms",
            "owner unknown: from before the trace",
            "shared by a[10] 2048 /db/secret-a + b[11] 4096 /db/secret-b + "
            "[unknown] 2048 [unknown]",
            "in container secret-web (PID 1)",
            "EIO part of I/O 22 on luks",
            "I/O 22 part of I/O 21 on vg-db",
            "I/O 21",
            ""])

    def test_files_adds_the_columns(self):
        self.assertEqual(self.asides(self.recording(HELD, CONTAINED, flags=rec.FILES)), [
            "worker - /db/secret-a held 350.000 ms",
            "- - /db/secret-a in container secret-web (PID 1, /data/secret-inside)"])

    def test_a_column_takes_the_place_of_an_aside(self):
        path = self.recording(HELD, CONTAINED)
        self.assertEqual(self.asides(path, "-f", "+held,container,container-pid"),
                         ["350.000 - -", "- secret-web 1"])
        self.assertEqual(self.lines(path, "-f", "sector"), ["1", "4"])

    def test_json(self):
        held, unknown, shared, contained, bottom, _, top = self.ios(self.recording(*ALL))
        self.assert_has(held, held_ns=350 * MS, latency_ns=1_210_000, process="postgres",
                        file="/db/secret-a", via="worker",
                        submitter=dict(pid=71, tid=71, comm="kworker/0:0"))
        self.assert_has(unknown, owner_unknown="before_trace", pid=None, process=None, held_ns=None)
        self.assertEqual(shared["shares"], [
            dict(pid=10, tid=10, comm="a", process="a", file="/db/secret-a", bytes=2048,
                 via="writeback"),
            dict(pid=11, tid=12, comm="b-io", process="b", cgroup="/secret-other",
                 file="/db/secret-b", bytes=4096),
            dict(bytes=2048, owner_unknown="before_trace")])
        self.assert_has(contained, container="secret-web", container_id=CONTAINER_ID.decode(),
                        pod="secret-pod", pod_namespace="secret-shop", container_pid=1,
                        container_file="/data/secret-inside", pid=4211, file="/db/secret-a")
        self.assert_has(bottom, above_id=22, above_disk="dm-0", io_id=None)
        self.assert_has(top, io_id=21, above_id=None, above_disk=None, shares=None)

    def test_a_container_with_no_name_goes_by_its_id(self):
        nameless = rec.record(rec.CONTAINER, START_NS, cgroup=7, id=CONTAINER_ID)
        self.assert_has(self.ios(self.recording(nameless, CONTAINED))[0], container="0123456789ab",
                        pod=None)

    def test_csv_keeps_its_columns_in_place(self):
        def rows(path):
            return list(csv.DictReader(self.tool("replay", path, "--format",
                                                 "csv").stdout.splitlines()))

        then, now = rows(self.sample), rows(self.recording(*ALL))
        self.assertEqual(list(now[0])[:len(then[0])], list(then[0]))
        self.assert_has(now[0], held_ns="350000000", file="/db/secret-a",
                        submitter="kworker/0:0[71]")
        self.assertIn("b[11] 4096 /db/secret-b", now[2]["shares"])

    def test_many_shares_are_cut_short_only_in_the_table(self):
        path = self.recording(io(5000, shares=[share(n + 1, b"\x1b[2J", 32) for n in range(256)]))
        self.assertRegex(self.lines(path)[0], r" \\x1b\[2J\[4\] 32 \+ 252 more$")
        self.assertEqual(len(self.ios(path)[0]["shares"]), 256)

    def test_stuck_goes_by_the_whole_time(self):
        path = self.recording(
            waiting(900_000, 0, held_ns=800 * MS, flags=rec.NO_ISSUE | rec.NO_SECTOR,
                    detail_flags=rec.STILL_HELD, tid=4212, comm=b"walwriter"),
            waiting(900_000, 200_000, held_ns=600 * MS, sector=8))
        self.assertEqual(self.lines(path), [
            "# stuck at 900.000: sda W 8192, by postgres[4211] thread walwriter[4212], "
            "held 800.000 ms, and has not reached the disk yet",
            "# stuck at 900.000: sda W 8192 at 8, by postgres[4211], held 600.000 ms, "
            "waiting in all for 800.000 ms"])
        held, issued = self.objects("replay", path)[1:3]
        self.assert_has(held, age_ns=800 * MS, still_held=True, start_ns=None)
        self.assert_has(issued, age_ns=800 * MS, still_held=None, held_ns=600 * MS)

    def test_the_flow_puts_it_where_it_was_submitted(self):
        line, = self.lines(self.recording(HELD, flags=rec.WITH_CALLS))
        self.assertEqual(line, "   1.210 ms [    71] | /* io: sda W 8192 at 1, /db/secret-a, "
                         "via worker, by postgres[4211], held 350.000 ms */")

    def test_a_disk_does_not_take_the_alias_of_the_one_before(self):
        def disk(sequence):
            return rec.record(rec.DISK, START_NS, dev=VOLUME, name=b"dm-1", sequence=sequence)

        path = self.recording(disk(4), io(5000, dev=VOLUME), disk(0), io(6000, dev=VOLUME),
                              disk(5), io(7000, dev=VOLUME))
        for source in path, self.rewrite(path, "--op", "write"):
            self.assertEqual([each.get("disk_alias") for each in self.ios(source)],
                             ["vg-db", "vg-db", None])


class Summary(OriginCase):
    def test_the_top_of_a_stack_is_counted(self):
        path = self.recording(*STACK)
        self.assert_has(self.summary(path), events=3, ios=1, bytes=8192, errors=0, max_ns=5 * MS,
                        stacked=2, beneath_errors=1, beneath_max_ns=3 * MS)
        self.assertRegex(self.tool("replay", path).stderr, "2 more on the devices beneath.*1 fail")

    def test_the_top_is_that_of_the_disks_that_are_shown(self):
        path = self.recording(*STACK)
        for disks, max_ms, above in (("sda", 1, (None, None)), ("sda,luks", 3, (22, "dm-0")),
                                     ("sda,vg-db", 5, (None, "dm-1"))):
            flags = [word for disk in disks.split(",") for word in ("-d", disk)]
            for source in (path, *flags), (self.rewrite(path, *flags),):
                self.assert_has(self.summary(*source), ios=1, bytes=8192, max_ns=max_ms * MS)
                self.assert_has(self.ios(*source)[0], above_id=above[0], above_disk=above[1])

    def test_time_held(self):
        path = self.recording(HELD, io(500_000, 9000, held_ns=MS), io(600_000))
        self.assert_has(self.summary(path), held=2, held_ns=351 * MS, max_held_ns=350 * MS,
                        max_ns=9 * MS, max_whole_ns=351_210_000)
        self.assertIn("max 9.000 ms (351.210 ms with the time held)",
                      self.tool("replay", path).stderr)

    def test_all_is_offered_only_where_it_helps(self):
        command = rec.record(rec.FACT, key=rec.ARGUMENT, text=b"dd")
        pid, comm, everyone = (rec.record(rec.FACT, key=rec.FILTER, text=text)
                               for text in (b"--pid 1", b"--comm dd", b"--all"))
        for offered, *facts in ((True, command), (True, pid), (False, comm),
                                (False, command, comm, everyone)):
            said = self.tool("replay", self.recording(HELD, facts=facts)).stderr
            self.assertEqual(("1 hidden" in said, "--all" in said), (True, offered))

    def test_what_was_left_dirty_is_listed_largest_first(self):
        sizes = [(n * 37 % 150 + 1) * 4096 for n in range(150)]
        path = self.recording(*(file(100 + n, b"/f%d" % size) for n, size in enumerate(sizes)),
                              *(dirty(100 + n, size) for n, size in enumerate(sizes)),
                              dirty(0, 1 << 20), dirty(999, 1 << 20))
        sizes.sort(reverse=True)
        self.assertEqual(self.summary(path)["dirty"], dict(
            bytes=sum(sizes) + (2 << 20), other_bytes=sum(sizes[99:]),
            files=[dict(bytes=2 << 20), *(dict(file=f"/f{n}", bytes=n) for n in sizes[:99])]))
        self.assertRegex(self.tool("replay", path).stderr,
                         r"left 46.2 MiB dirty.*\n.* 2.0 MiB  \[unknown\]\n(.*  /f\d+\n){9}"
                         r".* in other files\n")

    def test_a_dirty_file_has_its_last_name(self):
        path = self.recording(
            file(10, b"/tmp1"), file(11, b"/tmp2"), file(12, b"/final"), rename(1, 10, 11),
            rename(2, 11, 10), rename(3, 10, 12),
            # The same folder's name is used twice, and a file is renamed after its folder.
            file(20, b"/new/a"), file(21, b"/new/b"), file(22, b"/newer/c"), file(30, b"/new"),
            file(31, b"/v1"), rename(4, 30, 31), file(23, b"/new/a"), file(32, b"/new"),
            file(33, b"/v2"), rename(5, 32, 33), file(24, b"/new/a"), file(25, b"/v1/b"),
            file(26, b"/v1/z"), rename(6, 25, 26),
            *(dirty(number, 100 - number) for number in (10, 20, 21, 22, 23, 24)))
        for source in path, self.rewrite(path, "--from", "+1s"):
            self.assertEqual([each["file"] for each in self.summary(source)["dirty"]["files"]],
                             ["/final", "/v1/a", "/v1/z", "/newer/c", "/v2/a", "/new/a"])


class Recordings(OriginCase):
    def test_a_rewrite_has_every_name(self):
        path = self.recording(*ALL, dirty(2, 4096))
        self.assertEqual(self.objects("replay", self.rewrite(path, "--op", "write"))[1:],
                         self.objects("replay", path)[1:])
        alone = self.rewrite(self.recording(SHARED), "--op", "write")
        self.assertEqual(self.ios(alone)[0]["shares"][1]["file"], "/db/secret-b")
        self.assertIn(11, [each["pid"] for each in rec.read(alone.read_bytes())
                           if each["kind"] == rec.FORK])

    def test_wall_follows_the_clock(self):
        step = rec.record(rec.CLOCK, START_NS + 10 * MS, wall_ns=WALL_NS - 60 * 10**9,
                          utc_offset=7200)
        path = self.recording(io(5000), step, io(20_000))
        walls = ["2023-11-14T23:13:20.005000+01:00", "2023-11-15T00:12:20.010000+02:00"]
        self.assertEqual(self.lines(path, "-f", "wall"), walls)
        self.assertEqual(self.lines(self.rewrite(path, "--from", "+15ms"), "-f", "wall"), walls[1:])
        self.assertEqual(self.summary(self.rewrite(path, "--to", "+6ms"))["end_ns"],
                         START_NS + 6 * MS)

    def test_redact(self):
        chosen = rec.record(rec.FACT, key=rec.FILTER, text=b"--container secret-web")
        path = self.recording(*ALL, dirty(2, 4096), facts=[chosen])
        out = self.rewrite(path, "--redact")
        self.assertNotIn(b"secret", rec.in_clear(out.read_bytes()))
        self.assertNotIn(CONTAINER_ID[:12], rec.in_clear(out.read_bytes()))
        held, _, shared, contained, *_ = self.ios(out)
        self.assertEqual([each["file"] == held["file"] for each in shared["shares"][:2]],
                         [True, False])
        self.assertRegex("{container} {pod} {pod_namespace} {container_pid}".format(**contained),
                         r"^container-\w{12} pod-\w{12} namespace-\w{12} 1$")
        before = self.summary(path)
        before["dirty"]["files"][0]["file"] = shared["shares"][1]["file"]
        self.assertEqual(self.summary(out), before)


class Exports(OriginCase):
    def export(self, name, *records, flags=()):
        return self.tool("export", self.recording(*records), "--format", name, *flags).stdout

    def test_folded_counts_the_top_and_the_whole_time(self):
        self.assertEqual([line.rsplit(";", 1)[1]
                          for line in self.export("folded", HELD, *STACK).splitlines()],
                         ["sda write 351210000", "vg-db write 5000000"])

    def test_folded_splits_a_shared_io(self):
        lines = self.export("folded", SHARED, flags=("--by", "bytes")).splitlines()
        self.assertEqual({line.split(";")[0]: int(line.split()[-1]) for line in lines},
                         {"a": 2048, "b": 4096, "[unknown]": 2048})

    def test_uftrace_has_the_top_under_its_process(self):
        self.export("uftrace", *STACK, io(500_000, pid=90, tid=93, comm=b"bio_aof", dev=NVME,
                                          process=b"redis-server"), flags=("-o", "uftrace.data"))
        done = run("uftrace", "replay", "--no-pager", "-f", "tid,task", cwd=self.folder)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual([" ".join(line.split()) for line in done.stdout.splitlines()[1:]], [
            '[ 4211] postgres | io("vg-db W 8192 at 7, I/O 21") = "5.000 ms";',
            '[ 93] redis-server | io("nvme0n1 W 8192 at 0") = "1.210 ms";'])

    def test_chrome_names_a_process_after_its_main_thread(self):
        thread = dict(pid=90, tid=93, comm=b"bio_aof")
        events = json.loads(self.export("chrome", rec.record(rec.USDT, START_NS, **thread),
                                        io(5000, process=b"redis-server", **thread)))["traceEvents"]
        self.assertEqual({each["args"]["name"] for each in events
                          if each["name"] == "process_name" and each["pid"] == 90},
                         {"redis-server"})

    def test_chrome_keeps_apart_disks_that_had_one_number(self):
        first, second = (rec.record(rec.DISK, START_NS, dev=SDA, name=b"sda", sequence=number)
                         for number in (1, 2))
        events = json.loads(self.export("chrome", first, io(5000), second, io(9000)))["traceEvents"]
        self.assertEqual(len({each["pid"] for each in events if each.get("cat") == "io"}), 2)


tap.main()
