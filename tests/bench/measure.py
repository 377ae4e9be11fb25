#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: measure.py FOLDER COUNT NAME...

The guest's half of the benchmark. Takes each measurement, and leaves it in FOLDER/NAME.json.
"""
import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import observed
import tracers as t

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
FOLDER, COUNT = Path(sys.argv[1]), int(sys.argv[2])
# The cheapest jobs take more, or what a tracer does once a second would weigh on each.
MANY = 5 * COUNT
# blktrace maps and clears its file 8 MiB at a time, and writes 96 bytes for each I/O.
BLKTRACE_PERIOD = (8 << 20) // 96
WORK, WORK_PG, SLEEPER = t.SCRATCH / "work", t.SCRATCH / "work-pg", t.SCRATCH / "sleeper"
DISK, OTHER_DISK, FILE_DISK, SLOW_DISK = "nullb0", "nullb1", "nullb2", "nullb3"
SLOW_DISK_NS = 30_000
SERVER_DISK, SERVER_DISK_NS = "nullb4", 100_000
READ = (WORK, "read", f"/dev/{DISK}")
# After its first five seconds iotrace also looks for stuck I/O, so the warm-up must outlast them.
DRAIN_SECONDS = 6


def warm_up(count):
    return count // 16 * 4


class Work:
    """A program that speaks as work.c does."""
    least_warm_up = 0

    def __init__(self, command, peer=False):
        self.process = t.spawn(command, peer, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.expect("ready")

    def expect(self, word):
        words = self.process.stdout.readline().split()
        if words[:1] != [word]:
            sys.exit(f"{self.process.args} failed")
        return words[1:]

    def do(self, count):
        """Returns the instructions that the program says were not part of the work."""
        print(count, file=self.process.stdin, flush=True)
        return sum(map(int, self.expect("done")))

    def spend(self, count):
        """Sleeping lets the tracer drain its buffers, and costs the host next to nothing."""
        before = t.instructions()
        spun = self.do(count)
        time.sleep(DRAIN_SECONDS)
        return t.instructions() - before - spun

    def cost(self, count=COUNT):
        """The warm-up leaves as much unread in a tracer's buffers as the measured run does."""
        self.spend(max(warm_up(count), self.least_warm_up))
        t.settle(most=20_000_000)
        busy, self.idle = self.spend(count), self.spend(0)
        return (busy - self.idle) / count

    def end(self):
        self.process.stdin.close()
        if self.process.wait():
            sys.exit(f"{self.process.args} failed")


class Waits(Work):
    """`why` clears new pages until its history is full, and from then on reuses them."""
    least_warm_up = 1 << 17


class Switches(Work):
    """Only hooks run at a switch, and they cost so little that the tool's idling would hide it."""

    def spend(self, count):
        before = self.own_instructions()
        self.do(count)
        return self.own_instructions() - before

    def own_instructions(self):
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)


@contextlib.contextmanager
def module():
    t.run("insmod", TOP / "iotrace.ko")
    yield
    t.run("rmmod", "iotrace")


@functools.cache
def untraced(command, count=COUNT, kind=Work):
    work = kind(command)
    cost = work.cost(count)
    work.end()
    return cost


def added(command, make_tracer, count=COUNT, silent=False, kind=Work):
    """`make_tracer` is given the work's PID."""
    base = untraced(command, count, Work if kind is Waits else kind)
    work = kind(command)
    tracer = make_tracer(work.process.pid)
    with contextlib.nullcontext() if tracer.peer else module():
        tracer.start()
        result = {"value": work.cost(count) - base, "untraced": base}
        result.update(tracer.memory(), idle=work.idle / DRAIN_SECONDS)
        done = max(warm_up(count), kind.least_warm_up) + count
        result.update(arrived=tracer.stop(), expected=0 if silent else done)
    work.end()
    return result


def loaded():
    base = untraced(READ)
    with module():
        return {"value": untraced.__wrapped__(READ) - base, "untraced": base}


def make_disk(name, **settings):
    folder = Path("/sys/kernel/config/nullb", name)
    folder.mkdir()
    for key, value in {**settings, "power": 1}.items():
        (folder / key).write_text(str(value))
    Path(f"/sys/block/{name}/queue/scheduler").write_text("none")


@functools.cache
def read_slowly():
    make_disk(SLOW_DISK, irqmode=2, completion_nsec=SLOW_DISK_NS)
    return SLEEPER, "read", f"/dev/{SLOW_DISK}"


@functools.cache
def read_file():
    make_disk(FILE_DISK, size=64, irqmode=0, memory_backed=1)
    t.run("mkfs.ext4", "-qF", "-b4096", "-E", "lazy_itable_init=0", f"/dev/{FILE_DISK}")
    t.run("mount", "-o", "noatime", f"/dev/{FILE_DISK}", "/mnt")
    Path("/mnt/table").write_bytes(bytes(4 << 20))
    os.sync()
    return WORK, "read", "/mnt/table"


@functools.cache
def read_cached():
    """The file stays in the page cache from when it is written."""
    table = Path(read_file()[-1]).with_name("cached")
    table.write_bytes(bytes(4 << 20))
    os.sync()
    return WORK, "cached", table


def append():
    """The hooks run in the writer. The file is emptied before any of it is written back."""
    path = Path(read_file()[-1]).with_name("log")
    path.touch()
    result = added((WORK, "append", path), lambda pid: t.iotrace_rows("--disk", FILE_DISK),
                   silent=True, kind=Switches)
    return result | {"share": 100 * result["value"] / result["untraced"]}


def file_ops_of_another(*flags):
    """As at a switch, only hooks run."""
    other = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    result = added(read_cached(), lambda pid: t.iotrace_rows(
        "--disk", FILE_DISK, "--file-ops", *(flags or ("--pid", other.pid))), silent=True,
        kind=Switches)
    other.communicate()
    return result


def read_from_lua():
    return Path(os.environ["BENCH_LUAJIT"], "usr/bin/luajit"), HERE / "work.lua", f"/dev/{DISK}"


def run_uftrace(data, action):
    work = Work(("uftrace", "record", "--no-libcall", "--no-event", "-d", data, WORK_PG, "call"),
                peer=True)
    result = action(work)
    work.end()
    return result


def uftrace_cost():
    cost = run_uftrace(t.DATA, Work.cost) - untraced((WORK, "call"))
    report = t.run("uftrace", "report", "-d", t.DATA, "-f", "call", peer=True)
    return {"value": cost, "arrived": t.number(r"^ *(\d+) +step_", report),
            "expected": warm_up(COUNT) + COUNT}


def launch(command, peer, announcement, clock):
    """A terminal makes each tracer say at once that it is armed. The first run fills the caches."""
    runs = []
    for _ in range(3):
        ours, theirs = os.openpty()
        # The child reads the clock, so that forking and joining the cgroup do not count.
        process = t.spawn(command, peer, lambda: os.write(1, b"%d\n" % clock()), stdout=theirs,
                          stderr=theirs)
        os.close(theirs)
        said = b""
        while announcement not in said:
            said += os.read(ours, 4096)
        runs.append(clock() - int(said.split()[0]))
        process.terminate()
        process.wait()
        os.close(ours)
    return {"value": min(runs)}


def launch_iotrace(clock):
    with module():
        return launch(("iotracectl", "start", "--disk", DISK), False, b" as trace ", clock)


def launch_biosnoop(clock):
    return launch(("biosnoop-libbpf", "-d", DISK), True, b"TIME", clock)


def fio(count=5 * COUNT):
    text = t.run("fio", "--name=job", f"--filename=/dev/{DISK}", "--direct=1", "--bs=4k",
                 "--rw=randread", "--norandommap", "--ioengine=io_uring", "--iodepth=32",
                 "--iodepth_batch=16", "--iodepth_batch_complete_max=32", "--numjobs=2", "--thread",
                 "--gtod_reduce=1", "--clocksource=clock_gettime", f"--number_ios={count}",
                 "--group_reporting", "--output-format=json")
    return json.loads(text[text.index("{"):])["jobs"][0]["read"]


def fio_traced(tracer):
    with module():
        tracer.start()
        done = fio()
        return {"value": done["iops"], "arrived": tracer.stop(), "expected": done["total_ios"]}


def fio_with_stacks():
    """A first, short run has the tool read the debug data, which in a guest takes many seconds."""
    tracer = t.iotrace_record("--disk", DISK, "--stack", "--strict")
    with module():
        tracer.start()
        first = fio(1024)
        t.settle(most=100_000_000)
        done = fio()
        return {"value": done["iops"], "arrived": tracer.stop(),
                "expected": first["total_ios"] + done["total_ios"]}


def calls_of_iotrace(count):
    work = Work((WORK, "call"))
    tracer = t.iotrace_record("--pid", work.process.pid, "--func", "step_*", "--buffer-size", "16M")
    with module():
        tracer.start()
        work.do(count)
        tracer.stop()
    work.end()


def calls_of_uftrace(count):
    run_uftrace(t.DATA, lambda work: work.do(count))


def replayed(record, command, peer=False):
    """The difference between two lengths leaves out the cost of starting."""
    costs = []
    for count in COUNT, 2 * COUNT:
        t.clear()
        record(count)
        before = t.instructions()
        with t.STDOUT.open("w") as stdout:
            t.spawn(command, peer, stdout=stdout, stderr=subprocess.DEVNULL).wait()
        costs.append(t.instructions() - before)
    text = t.STDOUT.read_bytes()
    return {"value": (costs[1] - costs[0]) / COUNT, "expected": 2 * COUNT,
            "arrived": text.count(b"step_") - text.count(b"}")}


def record_reads(*flags, command=READ, disk=DISK):
    return added(command, lambda pid: t.iotrace_record("--disk", disk, *flags), MANY)


def record_volume():
    """Only the volume is traced, so each I/O has one row."""
    t.run("modprobe", "dm_mod")
    t.run("dmsetup", "create", "volume", "--noudevsync", "--table",
          f"0 {1 << 21} linear /dev/{OTHER_DISK} 0")
    result = record_reads(command=(WORK, "read", "/dev/dm-0"), disk="dm-0")
    t.run("dmsetup", "remove", "--noudevsync", "volume")
    return result


def perf_stacks():
    """What `perf script` takes to start drops out of the difference between two runs."""
    def run(count):
        tracers = []
        result = added(READ, lambda pid: tracers.append(t.perf_stacks(pid)) or tracers[0], count)
        t.clear()
        return result, tracers[0].afterwards

    (few, less), (many, more) = run(400), run(2000)
    many["value"] += (more - less) / (many["expected"] - few["expected"])
    return many


def switches(on, *flags):
    return added((SLEEPER, on), lambda pid: t.iotrace_why(*flags), silent=True, kind=Switches)


def watched_switches(on):
    """With no filter, `why` also counts this script's waits for the host's files."""
    return {"value": switches(on)["value"]}


def switches_beside_process(on):
    other = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    result = switches(on, "--pid", other.pid)
    other.communicate()
    return result


def switches_beside_cgroup(on):
    t.CGROUP.with_name("other").mkdir(exist_ok=True)
    return switches(on, "--cgroup", "/other")


def offcputime(minimum_us):
    """It prints no count, but its total must come to most of the time that the disk took."""
    result = added(read_slowly(), lambda pid: t.offcputime(pid, minimum_us), kind=Waits)
    seen_ns, least_ns = 1000 * result.pop("arrived"), result.pop("expected") * SLOW_DISK_NS // 2
    if (seen_ns >= least_ns) != (1000 * minimum_us < SLOW_DISK_NS):
        sys.exit(f"offcputime saw {seen_ns} ns of sleep, with a minimum of {minimum_us} us")
    return result


def on_every_cpu():
    os.sched_setaffinity(0, {0})
    readers = observed.Readers(lambda: Work(READ), COUNT)
    readers()
    base = observed.observe(FOLDER, readers)["all"]
    with module():
        seen = observed.traced(FOLDER, t.iotrace_record("--disk", DISK), readers)
    readers.end()
    return seen | {"value": (seen["all"] - base) / readers.count, "expected": 2 * readers.count,
                   "module": seen["module"] / readers.count,
                   "shared": 100 * seen["shared"] / seen["writes"]}


def masked(work, *flags):
    with module():
        seen = observed.traced(FOLDER, t.iotrace_record(*flags), work)
    if not seen.pop("arrived"):
        sys.exit(f"a trace with {flags} saw nothing")
    return seen


def masked_by_reads(*flags, command=READ):
    work = Work(command)
    seen = masked(lambda: work.do(1000), "--disk", DISK, *flags)
    work.end()
    return seen


def masked_by_writeback():
    """Four writers take turns in one file, so that each request has several owners."""
    def write():
        for first in range(4):
            t.run("dd", "if=/dev/zero", f"of={path}", "bs=2M", "count=1", f"seek={first}",
                  "conv=notrunc")
        os.sync()

    path = Path(read_file()[-1]).with_name("shared")
    return masked(write, "--disk", FILE_DISK)


def pgbench():
    # Each huge page that khugepaged makes would add 0.3% to some run.
    Path("/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs").write_text("9" * 9)
    make_disk(SERVER_DISK, size=256, memory_backed=1, irqmode=2, completion_nsec=SERVER_DISK_NS)
    t.run("mkfs.ext4", "-qF", "-b4096", "-E", "lazy_itable_init=0", f"/dev/{SERVER_DISK}")
    t.run("mount", f"/dev/{SERVER_DISK}", "/srv")
    bench = observed.Pgbench(TOP / "build/tests/probes/cluster.tar", Path("/srv"))
    base = bench.observe(FOLDER)["all"]
    result = {"untraced": base / bench.TRANSACTIONS}
    for name, tracer in ("why", t.iotrace_why()), ("watch", t.iotrace_watch()):
        with module():
            tracer.start()
            seen = bench.observe(FOLDER)
            tracer.stop()
        result |= {name: 100 * (seen["all"] / base - 1), "masked": seen["masked"],
                   "masked_at": seen["masked_at"]}
    result["again"] = 100 * (bench.observe(FOLDER)["all"] / base - 1)
    t.run("umount", "/srv")
    return result


def memory_of(*flags):
    tracer = t.iotrace_why(*flags)
    with module():
        tracer.start()
        result = tracer.memory()
        tracer.stop()
    return result


MEASUREMENTS = {
    "iotrace-rows": lambda: added(READ, lambda pid: t.iotrace_rows("--disk", DISK), MANY),
    "iotrace-record": record_reads,
    "iotrace-kprobe": lambda: record_reads("--hook", "kprobe"),
    "iotrace-hist": lambda: added(READ, lambda pid: t.iotrace_table("hist", DISK), MANY),
    "iotrace-top": lambda: added(READ, lambda pid: t.iotrace_table("top", DISK), MANY),
    "iotrace-min-lat": lambda: added(READ, lambda pid: t.iotrace_record(
        "--disk", DISK, "--min-lat", "1s"), MANY, silent=True),
    "iotrace-append": append,
    **{f"iotrace-cpus-{count}": on_every_cpu for count in (1, 8, 64)},
    "iotrace-memory-512": lambda: memory_of("--stack"),
    "iotrace-masked": masked_by_reads,
    "iotrace-masked-writeback": masked_by_writeback,
    "iotrace-masked-stack": lambda: masked_by_reads("--stack"),
    "iotrace-masked-lua": lambda: masked_by_reads("--lua-stack", command=read_from_lua()),
    "iotrace-pgbench": pgbench,
    "iotrace-other": lambda: added(READ, lambda pid: t.iotrace_record("--disk", OTHER_DISK),
                                   MANY, silent=True),
    "iotrace-loaded": loaded,
    "iotrace-ext4": lambda: record_reads(command=read_file(), disk=FILE_DISK),
    "iotrace-stacked": record_volume,
    "iotrace-stack": lambda: record_reads("--stack"),
    "iotrace-lua": lambda: added(read_from_lua(), lambda pid: t.iotrace_record(
        "--disk", DISK, "--pid", pid, "--lua-stack")),
    "iotrace-python": lambda: added(
        ("/usr/bin/python3", HERE / "work.py", f"/dev/{DISK}"),
        lambda pid: t.iotrace_record("--disk", DISK, "--pid", pid, "--python-stack")),
    "iotrace-usdt": lambda: added((WORK, "hit"), lambda pid: t.iotrace_record(
        "--pid", pid, "--usdt", "bench:hit")),
    "iotrace-call": lambda: added((WORK, "call"), lambda pid: t.iotrace_record(
        "--pid", pid, "--func", "step_*")),
    "iotrace-file-ops": lambda: added(read_cached(), lambda pid: t.Iotrace(
        ["start", "--disk", FILE_DISK, "--file-ops", "--pid", pid],
        lambda: t.STDOUT.read_bytes().count(b'read("/mnt/cached"'))),
    "iotrace-file-ops-pid": file_ops_of_another,
    "iotrace-file-ops-comm": lambda: file_ops_of_another("--comm", "postgres"),
    "fsslower": lambda: added(read_cached(), t.fsslower),
    "iotrace-pipe-pid": lambda: switches_beside_process("pipe"),
    "iotrace-pipe-comm": lambda: switches("pipe", "--comm", "postgres"),
    "iotrace-pipe-cgroup": lambda: switches_beside_cgroup("pipe"),
    "iotrace-pipe": lambda: watched_switches("pipe"),
    "iotrace-futex-pid": lambda: switches_beside_process("futex"),
    "iotrace-futex-comm": lambda: switches("futex", "--comm", "postgres"),
    "iotrace-futex-cgroup": lambda: switches_beside_cgroup("futex"),
    "iotrace-futex": lambda: watched_switches("futex"),
    "iotrace-wait": lambda: added(read_slowly(), lambda pid: t.iotrace_why("--pid", pid),
                                  kind=Waits),
    "iotrace-wait-short": lambda: added(read_slowly(), lambda pid: t.iotrace_why(
        "--pid", pid, "--min-wait", "10ms"), silent=True, kind=Waits),
    "iotrace-launch": lambda: launch_iotrace(t.instructions),
    "iotrace-launch-wall": lambda: launch_iotrace(time.monotonic_ns),
    "iotrace-fio-record": lambda: fio_traced(t.iotrace_record("--disk", DISK)),
    "iotrace-fio-stack": fio_with_stacks,
    "iotrace-fio-rows": lambda: fio_traced(t.Iotrace(
        ["start", "--disk", DISK], lambda: t.STDOUT.read_bytes().count(b" fio "))),
    "iotrace-replay": lambda: replayed(calls_of_iotrace, ("iotracectl", "replay", t.DATA)),
    "biosnoop": lambda: added(READ, lambda pid: t.biosnoop(DISK)),
    "biosnoop-launch": lambda: launch_biosnoop(t.instructions),
    "biosnoop-launch-wall": lambda: launch_biosnoop(time.monotonic_ns),
    "bpftrace": lambda: added(READ, lambda pid: t.biosnoop_bt()),
    "biolatency": lambda: added(READ, lambda pid: t.biolatency(), MANY),
    "blktrace-ext4": lambda: added(read_file(), lambda pid: t.blktrace(FILE_DISK), BLKTRACE_PERIOD),
    "blktrace": lambda: added(READ, lambda pid: t.blktrace(DISK), BLKTRACE_PERIOD),
    "offcputime": lambda: offcputime(minimum_us=1),
    "offcputime-short": lambda: offcputime(minimum_us=10_000),
    "perf-stack": perf_stacks,
    "perf-usdt": lambda: added((WORK, "hit"), lambda pid: t.perf_usdt(WORK, pid)),
    "perf-call": lambda: added((WORK, "call"), lambda pid: t.perf_calls(WORK, pid)),
    "uftrace": uftrace_cost,
    "uftrace-replay": lambda: replayed(
        calls_of_uftrace, ("uftrace", "replay", "--no-pager", "-d", t.DATA), peer=True),
    # The first run is slow, while the emulator translates.
    "fio": lambda: {"value": max(fio()["iops"] for _ in range(2))},
}


def main():
    t.prepare()
    # --stack copies up to the stack's end, and how far that is would differ from run to run.
    Path("/proc/sys/kernel/randomize_va_space").write_text("0")
    for program in (WORK, WORK_PG, SLEEPER, observed.MARK):
        shutil.copy(TOP / "build/tests/bench" / program.name, program)
    t.run("modprobe", "null_blk", "nr_devices=2", "irqmode=0", f"submit_queues={os.cpu_count()}")
    t.run("mount", "-t", "configfs", "configfs", "/sys/kernel/config")
    for disk in (DISK, OTHER_DISK):
        Path(f"/sys/block/{disk}/queue/scheduler").write_text("none")
    for name in sys.argv[3:]:
        print(f"bench: {name}", file=sys.stderr, flush=True)
        t.clear()
        (FOLDER / f"{name}.json").write_text(json.dumps(MEASUREMENTS[name]()) + "\n")


if __name__ == "__main__":
    main()
