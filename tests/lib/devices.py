# SPDX-License-Identifier: GPL-2.0
"""Disks that last as long as a test case, work for them, and the judges of that work."""
import collections
import itertools
import json
import os
from pathlib import Path

from guest import run, wait_for

NULLB = Path("/sys/kernel/config/nullb")
SCSI_DEBUG = Path("/sys/bus/pseudo/drivers/scsi_debug")
CGROUPS = Path("/sys/fs/cgroup")

Stat = collections.namedtuple("Stat", """reads read_merges read_sectors read_ms writes write_merges
    write_sectors write_ms in_flight busy_ms queue_ms discards discard_merges discard_sectors
    discard_ms flushes flush_ms""")
serial = itertools.count()


class Disk:
    def __init__(self, name):
        self.name = name
        self.path = f"/dev/{name}"
        self.sysfs = Path("/sys/class/block", name)
        self.queue = self.sysfs / "queue"
        wait_for(lambda: os.path.exists(self.path) and self.sysfs.exists(), self.path)
        self.major, self.minor = map(int, (self.sysfs / "dev").read_text().split(":"))
        self.mark()

    def __str__(self):
        return self.name

    def stat(self):
        return Stat(*map(int, (self.sysfs / "stat").read_text().split()))

    def mark(self):
        self.marked = self.stat()

    def counted(self):
        """What the kernel has counted since mark()."""
        return Stat(*(now - then for now, then in zip(self.stat(), self.marked)))

    def in_flight(self):
        return sum(map(int, (self.sysfs / "inflight").read_text().split()))

    def read(self, count, *operands, wrapper=()):
        run(*wrapper, *self.reader(count, *operands))

    def reader(self, count, *operands):
        return ("dd", f"if={self.path}", "of=/dev/null", "iflag=direct", "bs=4096", "status=none",
                f"count={count}", *operands)

    def write(self, count, *operands, wrapper=()):
        run(*wrapper, "dd", "if=/dev/zero", f"of={self.path}", "oflag=direct", "bs=4096",
            f"count={count}", *operands)


def null_blk(case, delay_ms=0, **settings):
    if not NULLB.exists():
        run("modprobe", "null_blk", "nr_devices=0")
        run("mount", "-t", "configfs", "configfs", NULLB.parent, check=False)
    folder = NULLB / f"nullb_{os.getpid()}_{next(serial)}"
    folder.mkdir()
    if delay_ms:
        settings.update(irqmode=2, completion_nsec=int(delay_ms * 1_000_000))
    for key, value in {"size": 1024, **settings, "power": 1}.items():
        (folder / key).write_text(str(value))
    disk = Disk(folder.name)
    disk.remove = lambda: folder.exists() and folder.rmdir()
    case.addCleanup(disk.remove)
    (disk.queue / "scheduler").write_text("none")
    return disk


def scsi_debug(case, *parameters):
    run("modprobe", "scsi_debug", "dev_size_mb=32", "delay=0", *parameters)
    case.addCleanup(wait_for, lambda: not run("rmmod", "scsi_debug", check=False).returncode,
                    "scsi_debug to unload")
    found = wait_for(lambda: list(SCSI_DEBUG.glob("adapter0/host*/target*/*/block/*")), "its disk")
    disk = Disk(found[0].name)
    # Opening waits for the partition scan.
    os.close(os.open(disk.path, os.O_RDONLY))
    disk.mark()
    return disk


def loop(case, megabytes=64):
    run("modprobe", "loop")
    backing = case.file()
    backing.touch()
    os.truncate(backing, megabytes << 20)
    path = run("losetup", "--find", "--show", backing).stdout.strip()
    case.addCleanup(run, "losetup", "-d", path)
    return Disk(os.path.basename(path))


def mapper(case, name, table, *modules):
    run("modprobe", "-a", "dm_mod", *modules)
    run("dmsetup", "create", name, "--noudevsync", "--table", table)
    case.addCleanup(run, "dmsetup", "remove", "--noudevsync", "--retry", name)
    return Disk(run("dmsetup", "info", "-c", "--noheadings", "-o", "blkdevname",
                    name).stdout.strip())


def mount(case, disk, *mkfs):
    """Makes a file system, and returns where it is mounted."""
    run(*(mkfs or ("mkfs.ext4", "-qF", "-E", "lazy_itable_init=0,lazy_journal_init=1")), disk.path,
        *(() if mkfs else ("64M",)))
    point = case.file()
    point.mkdir()
    run("mount", disk.path, point)
    case.addCleanup(lambda: point.is_mount() and run("umount", point))
    return point


def cgroup(case, name):
    """Returns a cgroup that is charged for its I/O, and a prefix that runs a command in it."""
    path = CGROUPS / name
    (path.parent / "cgroup.subtree_control").write_text("+io +memory")
    path.mkdir()
    case.addCleanup(path.rmdir)
    return path, ("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', path)


def fio_command(disk, *options):
    return ("fio", "--name=job", f"--filename={disk.path}", "--direct=1", "--bs=4k", "--thread",
            "--ioengine=libaio", "--rw=randread", "--group_reporting", "--output-format=json",
            "--eta=never", "--disk_util=0", "--clocksource=clock_gettime", *options)


def fio_totals(text):
    job = json.loads(text[text.index("{"):])["jobs"][0]
    assert not job["error"], job
    return job


def fio(disk, *options):
    return fio_totals(run(*fio_command(disk, *options)).stdout)
