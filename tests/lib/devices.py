# SPDX-License-Identifier: GPL-2.0
"""Disks that last as long as a test case, work for them, and the judges of that work."""
import collections
import contextlib
import itertools
import json
import mmap
import os
import socket
from pathlib import Path

import kernel
from async_io import Aio
from guest import IS_ARM64, only_if, run, wait_for
from kernel_log import tolerating_warning

NULLB = Path("/sys/kernel/config/nullb")
SCSI_DEBUG = Path("/sys/bus/pseudo/drivers/scsi_debug")
NVMET = Path("/sys/kernel/config/nvmet")
CGROUPS = Path("/sys/fs/cgroup")
BLKDISCARD, BLKZEROOUT = 0x1277, 0x127F
# Without these, ext4 reads its bitmaps and clears its inodes at a random time after a mount.
QUIET_EXT4 = "-o", "noinit_itable,no_prefetch_block_bitmaps"

Stat = collections.namedtuple("Stat", """reads read_merges read_sectors read_ms writes write_merges
    write_sectors write_ms in_flight busy_ms queue_ms discards discard_merges discard_sectors
    discard_ms flushes flush_ms""")
serial = itertools.count()


def stat_of(name):
    return Stat(*map(int, Path("/sys/class/block", name, "stat").read_text().split()))


class Disk:
    mount_options = ()

    def __init__(self, name):
        self.attach(name)

    def attach(self, name):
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
        return stat_of(self.name)

    def mark(self):
        self.marked = self.stat()

    def counted(self):
        """What the kernel has counted since mark()."""
        return Stat(*(now - then for now, then in zip(self.stat(), self.marked)))

    def counted_bytes(self):
        counted = self.counted()
        return (counted.read_sectors + counted.write_sectors) * 512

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


def load_configurable(folder, *module):
    if not folder.exists():
        run("modprobe", *module)
        run("mount", "-t", "configfs", "configfs", folder.parent, check=False)


def power_on(folder, delay_ms, **settings):
    """Returns the name of the null_blk disk."""
    if delay_ms:
        settings.update(irqmode=2, completion_nsec=int(delay_ms * 1_000_000))
    for key, value in {**settings, "power": 1}.items():
        (folder / key).write_text(str(value))
    # Older kernels name it by its number.
    if Path("/sys/block", folder.name).exists():
        return folder.name
    return "nullb" + (folder / "index").read_text().strip()


def null_blk(case, delay_ms=0, **settings):
    load_configurable(NULLB, "null_blk", "nr_devices=0")
    folder = NULLB / f"nullb_{os.getpid()}_{next(serial)}"
    folder.mkdir()
    disk = Disk(power_on(folder, delay_ms, **{"size": 1024, **settings}))
    disk.folder = folder
    disk.remove = lambda: folder.exists() and folder.rmdir()
    case.addCleanup(disk.remove)
    (disk.queue / "scheduler").write_text("none")
    return disk


def slow_down(disk, point, delay_ms, **settings):
    """Changes the null_blk disk that is mounted at @point. It keeps its data, and caches none."""
    run("umount", point)
    (disk.folder / "power").write_text("0")
    disk.attach(power_on(disk.folder, delay_ms, **settings))
    mount_at(point, disk)


# Debian builds no such module for arm64.
uses_scsi_debug = only_if(not IS_ARM64 or kernel.has_option("SCSI_DEBUG"))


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


def sparse_file(case, megabytes):
    path = case.file()
    path.touch()
    os.truncate(path, megabytes << 20)
    return path


def loop(case, megabytes=64, backing=None, options=()):
    run("modprobe", "loop")
    path = run("losetup", "--find", "--show", *options,
               backing or sparse_file(case, megabytes)).stdout.strip()
    case.addCleanup(run, "losetup", "-d", path)
    return Disk(os.path.basename(path))


def mapped(case, name):
    """Takes over a device that device-mapper has been given."""
    case.addCleanup(run, "dmsetup", "remove", "--noudevsync", "--retry", name)
    (disk,) = (Disk(path.parents[1].name) for path in Path("/sys/block").glob("dm-*/dm/name")
               if path.read_text() == f"{name}\n")
    disk.alias = name
    return disk


def mapper(case, name, table, *modules):
    run("modprobe", "-a", "dm_mod", *modules)
    run("dmsetup", "create", name, "--noudevsync", input=table)
    return mapped(case, name)


@contextlib.contextmanager
def suspended(disk):
    """A mapped device holds all I/O for as long as the body takes."""
    run("dmsetup", "suspend", "--noudevsync", "--nolockfs", disk.alias)
    try:
        yield
    finally:
        run("dmsetup", "resume", "--noudevsync", disk.alias)


def raid(case, level, *members):
    """An array with no superblock and no resync, so that it does no I/O of its own."""
    run("modprobe", f"raid{level}")
    run("mdadm", "--build", "/dev/md0", f"--level={level}", "--assume-clean",
        f"--raid-devices={len(members)}", *(member.path for member in members))
    case.addCleanup(run, "mdadm", "--stop", "/dev/md0")
    disk = Disk("md0")
    # The first to open it scans for partitions.
    os.close(os.open(disk.path, os.O_RDONLY))
    return disk


def volume_on_crypt(case, disk):
    """Returns the volume vg-data, and the encrypted device between it and the disk."""
    run("modprobe", "-a", "dm_crypt", "xts", "ecb")
    key = case.file()
    key.write_bytes(os.urandom(32))
    run("cryptsetup", "open", "--type=plain", "--cipher=aes-xts-plain64", "--key-size=256",
        f"--key-file={key}", disk.path, "secret")
    crypt = mapped(case, "secret")
    only = ("--devices", "/dev/mapper/secret", "--autobackup=n")
    run("lvm", "vgcreate", *only, "vg", "/dev/mapper/secret")
    run("lvm", "lvcreate", *only, "--noudevsync", "-Zn", "-L8M", "-n", "data", "vg")
    case.addCleanup(run, "rm", "-rf", "/dev/vg")
    return mapped(case, "vg-data"), crypt


def tolerating_nvmet_warning():
    """An older target flushes the system's work as a host connects, and warns if that has any."""
    return tolerating_warning("check_flush_dependency", "nvmet_tcp_install_queue")


def nvme_multipath(case, backing=None):
    """Returns a head and the names of its two paths, which lead to a target on loopback."""
    def make(folder, **settings):
        folder.mkdir()
        case.addCleanup(folder.rmdir)
        for key, value in settings.items():
            (folder / key).write_text(str(value))

    def connect(fabrics):
        """Linux 5.10's target can reset its first connection, or leave it without an answer."""
        with contextlib.suppress(ConnectionResetError):
            return fabrics.write(options)

    kernel.needs("NVME_MULTIPATH")
    load_configurable(NVMET, "-a", "nvmet_tcp", "nvme_tcp")
    run("busybox", "ip", "link", "set", "lo", "up")
    subsystem, port = NVMET / "subsystems/iotrace", NVMET / "ports/1"
    address = dict(addr_traddr="127.0.0.1", addr_trsvcid=4420)
    make(subsystem, attr_allow_any_host=1)
    make(subsystem / "namespaces/1", device_path=backing or sparse_file(case, 64),
         buffered_io=int(not backing), enable=1)
    make(port, addr_trtype="tcp", addr_adrfam="ipv4", **address)
    (port / "subsystems/iotrace").symlink_to(subsystem)
    case.addCleanup((port / "subsystems/iotrace").unlink)
    options = ("nqn=iotrace,transport=tcp,nr_io_queues=1,duplicate_connect,keep_alive_tmo=120,"
               "traddr={addr_traddr},trsvcid={addr_trsvcid}").format(**address).encode()
    for _ in range(2):
        with tolerating_nvmet_warning(), open("/dev/nvme-fabrics", "r+b", buffering=0) as fabrics:
            wait_for(lambda: connect(fabrics), "the target")
            number = int(fabrics.read(64).split(b",")[0].split(b"=")[1])
        case.addCleanup(Path(f"/sys/class/nvme/nvme{number}/delete_controller").write_text, "1")

    def paths():
        return sorted(path.name for path in Path("/sys/block").glob("nvme*c*n1"))

    wait_for(lambda: len(paths()) == 2, "both paths")
    head = Disk(paths()[0].split("c")[0] + "n1")
    # Opening waits for the partition scan, or does it.
    os.close(os.open(head.path, os.O_RDONLY))
    return head, paths()


def mount(case, disk, *mkfs):
    """Makes an ext4 file system, and returns where it is mounted."""
    run(*(mkfs or ("mkfs.ext4", "-qF", "-E", "lazy_itable_init=0,lazy_journal_init=1")), disk.path,
        *(() if mkfs else ("64M",)))
    disk.mount_options = QUIET_EXT4
    return mount_existing(case, disk)


def mount_at(point, disk, *options):
    words = *disk.mount_options, *options, disk.path, point
    # An ext4 that does not know this option prefetches nothing.
    if run("mount", *words, check=False).returncode:
        run("mount", *(str(word).replace(",no_prefetch_block_bitmaps", "") for word in words))


def mount_existing(case, disk, *options):
    point = case.file()
    point.mkdir()
    mount_at(point, disk, *options)
    case.addCleanup(lambda: point.is_mount() and run("umount", point))
    return point


@contextlib.contextmanager
def frozen(point):
    run("fsfreeze", "--freeze", point)
    try:
        yield
    finally:
        run("fsfreeze", "--unfreeze", point)


def hold_writeback(case):
    """Whenever its timer wakes the flusher, it writes all that a new device has dirty."""
    case.setting("/proc/sys/vm/dirty_writeback_centisecs", 60000)


def ext4(case, disk, size="64M", features=()):
    """Mounts a file system with blocks of 4 KiB, which does no I/O unless it is asked to."""
    hold_writeback(case)
    run("mkfs.ext4", "-qF", "-b4096", "-N1024", "-E",
        "nodiscard,lazy_itable_init=0,lazy_journal_init=1", *features, disk.path, size)
    disk.mount_options = *QUIET_EXT4, "-o", "commit=600"
    return mount_existing(case, disk)


def xfs(case, disk, *features):
    hold_writeback(case)
    # Or its log's worker has all metadata written after half a minute.
    run("modprobe", "xfs")
    case.setting("/proc/sys/fs/xfs/xfssyncd_centisecs", 60000)
    run("mkfs.xfs", "-qfK", "-d", "size=320m,agcount=2", *features, disk.path)
    disk.mount_options = ()
    return mount_existing(case, disk)


def btrfs(case, disk, *options):
    hold_writeback(case)
    run("modprobe", "btrfs")
    run("mkfs.btrfs", "-qfK", "-s", 4096, "-b", "256M", disk.path)
    case.addCleanup(run, "wipefs", "-qa", disk.path)
    disk.mount_options = "-o", "commit=600,nodiscard,max_inline=0"
    return mount_existing(case, disk, *options)


# Its blocks must be as large as a page, and Debian 12's mkfs.f2fs makes only those of 4 KiB.
uses_f2fs = only_if(os.sysconf("SC_PAGE_SIZE") == 4096)


def f2fs(case, disk, *options, features=()):
    hold_writeback(case)
    run("modprobe", "-a", "f2fs", "crc32")
    run("mkfs.f2fs", "-qf", "-t0", *features, disk.path, 1 << 18)
    case.addCleanup(run, "wipefs", "-qa", disk.path)
    disk.mount_options = "-o", "background_gc=off,nodiscard"
    return mount_existing(case, disk, *options)


def nfs(case, folder):
    """Exports @folder on loopback, by telling the kernel what mountd would. Returns its mount."""
    server, caches, point = case.file(), Path("/proc/net/rpc"), case.file()
    run("modprobe", "-a", "nfsd", "nfsv4")
    run("busybox", "ip", "link", "set", "lo", "up")
    for each in server, point:
        each.mkdir()
    run("mount", "-t", "nfsd", "nfsd", server)
    case.addCleanup(run, "umount", server)
    (server / "versions").write_text("-2 -3\n")
    (server / "nfsv4gracetime").write_text("10\n")
    with socket.create_server(("127.0.0.1", 2049)) as listener:
        (server / "portlist").write_text(f"{listener.fileno()}\n")
    (server / "threads").write_text("1\n")
    case.addCleanup((server / "threads").write_text, "0\n")
    with contextlib.suppress(OSError):  # A server that tracks no clients sits out its grace.
        (server / "v4_end_grace").write_text("Y\n")
    never, root_of_any_port = 2 ** 31 - 1, 0x2402
    for cache, line in (("auth.unix.ip", f"nfsd 127.0.0.1 {never} here"),
                        ("nfsd.export", f"here {folder} {never} {root_of_any_port} 0 0 0"),
                        ("nfsd.fh", f"here 1 \\x00000000 {never} {folder}")):
        (caches / cache / "channel").write_text(f"{line}\n")
    run("mount", "-it", "nfs4", "-o", "vers=4.1,addr=127.0.0.1,clientaddr=127.0.0.1", "127.0.0.1:/",
        point)
    case.addCleanup(run, "umount", point)
    return point


def cgroup(case, name):
    """Returns a cgroup that is charged for its I/O, and a prefix that runs a command in it."""
    kernel.needs("CGROUPS", "BLK_CGROUP", "MEMCG")
    path = CGROUPS / name
    (path.parent / "cgroup.subtree_control").write_text("+io +memory")
    path.mkdir()
    case.addCleanup(path.rmdir)
    return path, ("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', path)


def charge_io_cost(disk, per_second):
    """Turns io.cost on, with a model by which the disk serves only that many I/Os."""
    kernel.needs("BLK_CGROUP_IOCOST")
    number = f"{disk.major}:{disk.minor}"
    model = " ".join(f"{op}bps=999999999 {op}seqiops={per_second} {op}randiops={per_second}"
                     for op in "rw")
    (CGROUPS / "io.cost.model").write_text(f"{number} ctrl=user model=linear {model}")
    (CGROUPS / "io.cost.qos").write_text(f"{number} enable=1 ctrl=user min=100 max=100")


@contextlib.contextmanager
def reading(*batches):
    """The body runs once all the reads of 4 KiB are submitted, and then waits for them.

    A batch is a list of a file and an offset. It takes one io_submit(), so its neighbours merge.
    """
    page = mmap.mmap(-1, 4096)
    with Aio(sum(map(len, batches))) as aio:
        for batch in batches:
            assert aio.submit(*((Aio.READ, file, page, at) for file, at in batch)) == len(batch)
        yield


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


def is_kernel_thread(pid):
    parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]
    return parent == "2"
