#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Containers by name, and files by every path that leads to them."""
import collections
import json
import os
import shutil
import subprocess
from pathlib import Path

import kernel
import tap
from devices import Disk, ext4
from guest import Case, ctl, json_lines, only_if, replay, run, wait_for

KIB = 1024
# Each container writes to its root and to a volume, and then waits to be let go.
WORK = ("dd if=/dev/zero of=/log bs=8k count=1 conv=fsync; "
        "dd if=/dev/zero of=/data/db bs=16k count=1 conv=fsync; echo; read line")


def written(rows, *keys):
    """The bytes of files, by the values of some keys."""
    total = collections.Counter()
    for row in rows:
        if row["op"] == "write" and row.get("file", "[")[0] != "[":
            total[tuple(row.get(key) for key in keys)] += row["bytes"]
    return total


def write(path, size):
    with open(path, "wb", buffering=0) as file:
        file.write(bytes(size))
        os.fsync(file.fileno())


class Mounted(Case):
    def setUp(self):
        super().setUp()
        self.disk = Disk("vda")
        self.top = ext4(self, self.disk)
        for name in "lower/bin", "lower/data", "upper", "work", "volume":
            (self.top / name).mkdir(parents=True)

    def mount(self, *arguments, point=None, **options):
        point = point or self.file()
        point.mkdir()
        run("mount", *arguments, point, **options)
        self.addCleanup(run, "umount", point)
        return point

    def overlay(self):
        return self.mount("-t", "overlay", "overlay", "-o",
                          "lowerdir={0}/lower,upperdir={0}/upper,workdir={0}/work".format(self.top))


@only_if(all(map(kernel.has_option, ("POSIX_MQUEUE", "CGROUP_BPF", "CGROUP_PIDS"))))
class Containers(Mounted):
    is_running = False

    def setUp(self):
        super().setUp()
        shutil.copy("/run/busybox", self.top / "lower/bin/sh")
        (self.top / "lower/bin/dd").symlink_to("sh")
        os.sync()

    def check(self, name, command, find_pid):
        """Starts the container during the traces. Returns the rows of the one that names it."""
        recording = self.file()
        named = self.trace("-d", self.root, "--container", name[:-1] + "?")
        by_path = self.trace("-d", self.disk, "--path", "/data")
        whole = self.trace("-d", self.disk, "-w", recording)
        ops = self.trace("--file-ops", "--op", "write", "--container", name, "--path", "/data",
                         "--comm", "dd")
        self.assertIn("matches nothing yet", named.messages)
        container = self.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.is_running = True
        self.assertEqual(container.stdout.readline(), b"\n")
        for trace in named, by_path, whole, ops:
            wait_for(lambda: trace.printed("/volume/db"), "the container's rows")
        later = self.trace("--container", name, "--path", f"/proc/{find_pid()}/root/data/db")
        self.assertNotIn("nothing", later.messages)
        write(self.top / "host", 4 * KIB)
        run("nsenter", "-t", find_pid(), "-a", "/bin/dd", "if=/dev/zero", "of=/data/db", "bs=4k",
            "count=1", "conv=fsync,notrunc")
        container.communicate(b"\n")
        self.is_running = False
        for trace in named, by_path, whole, later, ops:
            trace.stop()

        keys = "container", "comm", "file", "container_file"
        log = {(name, "dd", f"{self.top}/upper/log", "/log"): 8 * KIB}
        db = {(name, "dd", f"{self.top}/volume/db", "/data/db"): 16 * KIB}
        for output in named, replay(recording, "--container", name):
            self.assertEqual(written(output.where(comm="dd"), *keys), log | db)
        for output in by_path, replay(recording, "--path", "/data"):
            self.assertEqual(written(output.where(container=name), *keys), db)
            self.assertEqual(written(output.rows, "comm"), {("dd",): 20 * KIB})
        self.assertEqual(written(ops.of("file"), *keys), db)
        return named.rows

    def test_runc(self):
        self.root = self.mount("-t", "overlay", "overlay", "-o",
                               "lowerdir=lower,upperdir=upper,workdir=work",
                               point=self.top / "root", cwd=self.top)
        bundle = self.file()
        bundle.mkdir()
        run("runc", "spec", cwd=bundle)
        config = json.loads((bundle / "config.json").read_text())
        config["root"] = {"path": str(self.root)}
        config["process"] |= {"terminal": False, "args": ["sh", "-c", f"exec 2>/dev/null; {WORK}"]}
        config["linux"]["cgroupsPath"] = "/anywhere"
        config["mounts"].append({"destination": "/data", "source": f"{self.top}/volume",
                                 "options": ["bind"]})
        (bundle / "config.json").write_text(json.dumps(config))
        self.addCleanup(run, "runc", "delete", "-f", "job", check=False)
        procs = Path("/sys/fs/cgroup/anywhere/cgroup.procs")
        rows = self.check("job", ("runc", "run", "-b", bundle, "job"),
                          lambda: procs.read_text().split()[0])
        self.assertLess(max(row["container_pid"] for row in rows if row["comm"] == "dd"), 20)

    @tap.long
    def test_podman(self):
        self.root = self.overlay()
        podman = ("podman", "--root", self.file(), "--runroot", "/run/test-podman",
                  "--storage-driver=vfs", "--cgroup-manager=cgroupfs", "--events-backend=none",
                  "--runtime=runc")
        pid, container_id = self.file(), self.file()
        self.addCleanup(lambda: self.is_running and run(*podman, "rm", "-ft0", "web", check=False))
        rows = self.check("web", (
            *podman, "run", "-i", "--rm", "--name=web", "--network=none", "--log-driver=none",
            "--security-opt=seccomp=unconfined", "--ulimit=host", "--pidfile", pid, "--cidfile",
            container_id, "-v", f"{self.top}/volume:/data", "--rootfs", self.root, "sh", "-c",
            f"exec 2>/dev/null; {WORK}"), pid.read_text)
        self.assertEqual({row["container_id"] for row in rows}, {container_id.read_text()})


class Paths(Mounted):
    def test_every_way_to_a_file(self):
        top, merged = self.top, self.overlay()
        bound = self.mount("--bind", top / "volume")
        link = self.file()
        link.symlink_to(top / "volume")
        (top / "first").touch()
        (top / "second").hardlink_to(top / "first")
        hidden = self.file()
        hidden.mkdir()
        other = self.spawn("unshare", "-m", "sh", "-c", 'mount --bind "$0" "$1"; echo; exec cat',
                           top / "volume", hidden, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        other.stdout.readline()
        self.addCleanup(other.communicate)
        ways = {link: 4, f"{bound}/*.db": 4, f"/proc/{other.pid}/root{hidden}": 4, merged: 8,
                top / "first": 12, top / "second": 12}
        recording = self.file()
        whole = self.trace("-d", merged, "-w", recording)
        live = self.trace("-d", self.disk, *(word for way in (bound, merged / "data", top / "first")
                                             for word in ("--path", way)))
        self.assertIn("is on vda", whole.messages)
        for path, size in ((top / "volume/a.db", 4), (merged / "data/log", 8), (top / "second", 12),
                           (top / "other", 16)):
            write(path, size * KIB)
        self.assertEqual(sum(written(live.stop().rows).values()), 24 * KIB)
        # With no change of metadata, the flush is the caller's own.
        with open(merged / "data/log", "r+b", buffering=0) as log:
            os.fdatasync(log.fileno())
        self.assertEqual({(row["op"], row["file"]) for row in whole.stop().rows
                          if "log" in row.get("file", "")},
                         {(op, f"{top}/upper/data/log") for op in ("write", "flush")})
        for way, size in ways.items():
            with self.subTest(way=way):
                self.assertEqual(written(replay(recording, "--path", way).rows), {(): size * KIB})

    def test_a_file_system_of_another_namespace(self):
        run("umount", self.top)
        trace = self.trace("-d", self.disk, "--path", "private")
        other = self.spawn(
            "unshare", "-m", "sh", "-c",
            'mount "$0" "$1"; dd if=/dev/zero of="$1/private" count=8 conv=fsync status=none; cat',
            self.disk.path, self.top, stdin=subprocess.PIPE)
        wait_for(lambda: trace.printed("/private"), "the row")
        other.communicate()
        self.assertEqual(written(trace.stop().rows, "file"),
                         {(f"/proc/{other.pid}/root{self.top}/private",): 4 * KIB})

    def test_a_file_that_gets_its_name_last(self):
        recording, real = self.file(), self.top / "dump"
        flags = "-d", self.disk, "--path", real
        work = (f"cd {self.top}; for name in temp other; do "
                "dd if=/dev/zero of=$name bs=8k count=1 conv=fsync status=none; done; "
                "mv temp dump; mv dump dump.1; "
                "dd if=/dev/zero of=dump.1 bs=4k count=1 conv=fsync,notrunc status=none")
        printed = self.trace(*flags)
        ctl("start", *flags, "-w", recording, "--", "sh", "-c", work)
        self.assertEqual(written(printed.stop().rows), {(): 4 * KIB})
        self.assertRegex(printed.messages, "temp was renamed to .*/dump; .* 8")
        recorded = replay(recording)
        self.assertEqual((written(recorded.rows), recorded.lost), ({(): 12 * KIB}, 0))
        table = ctl("top", *flags, "--by=file", "--interval=1h", "--format=json", "--", "sh", "-c",
                    work)
        self.assertEqual({row["file"]: row["write_bytes"] for row in json_lines(table.stdout)
                          if "file" in row}, {f"{real}.1": 12 * KIB})
        self.assertNotIn("left out", table.stderr)

    def test_what_can_match_nothing_says_so(self):
        said = ctl("start", "-d", "sda", "--path", self.top, "--path", "/dev/pts", "--path",
                   "/nowhere", "--cgroup", "no*", "--", "true").stderr
        for words in (f"{self.top} is on vda, which is not traced", "/dev/pts is on devpts",
                      "/nowhere matches nothing", "no* matches nothing"):
            self.assertIn(words, said)


if __name__ == "__main__":
    tap.main()
