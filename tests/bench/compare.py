#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The host's half of the benchmark: chooses what to measure and where, and prints the table."""
import argparse
import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import viewer

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
RESULTS = TOP / "build/bench"
PEERS = Path(os.environ["BENCH_PEERS"])

# `ours` and `theirs` name measurements. `target` is a ratio if there is a peer, else a figure.
Row = collections.namedtuple("Row", "name job unit ours peer theirs target key",
                             defaults=("", None, None, "value"))
VIEWED = {"iotrace-view": ("10M events", 1), "iotrace-view-names": ("10M, of 500,000 files", 1),
          "iotrace-view-large": ("100M, of 5M files", 2)}
CPU_COUNTS = 1, 8, 64
ROWS = [
    Row("rows", "print each I/O", "instr", "iotrace-rows", "biosnoop", "biosnoop", 0.1),
    Row("bpftrace", "print each I/O", "instr", "iotrace-rows", "biosnoop.bt", "bpftrace"),
    Row("record", "record each I/O", "instr", "iotrace-record", "blktrace", "blktrace", 0.5),
    Row("kprobe", "  with --hook kprobe", "instr", "iotrace-kprobe", "blktrace", "blktrace", 1),
    Row("ext4", "  of a file on ext4", "instr", "iotrace-ext4", "blktrace", "blktrace-ext4", 0.8),
    Row("stacked", "  of a volume of device-mapper", "instr", "iotrace-stacked"),
    Row("min-lat", "  below --min-lat", "instr", "iotrace-min-lat", "blktrace", "blktrace", 0.25),
    Row("stack", "  with --stack", "instr", "iotrace-stack", "perf record, script", "perf-stack",
        0.05),
    Row("lua", "  with --lua-stack", "instr", "iotrace-lua", target=8000),
    Row("python", "  with --python-stack", "instr", "iotrace-python"),
    Row("hist", "histogram", "instr", "iotrace-hist", "biolatency", "biolatency", 0.35),
    Row("top", "top", "instr", "iotrace-top", "biolatency", "biolatency", 0.35),
    Row("write", "a buffered write", "% more", "iotrace-append", target=5, key="share"),
    Row("pgbench", "pgbench, under why", "% more", "iotrace-pgbench", target=2, key="why"),
    Row("pgbench", "  under watch", "% more", "iotrace-pgbench", target=2, key="watch"),
    Row("pgbench", "  untraced again", "% more", "iotrace-pgbench", key="again"),
    *(Row("masked", job, "instr", name, target=5000, key="masked") for job, name in (
        ("interrupts off, for reads", "iotrace-masked"),
        ("  for writeback", "iotrace-masked-writeback"),
        ("  with --stack", "iotrace-masked-stack"), ("  with --lua-stack", "iotrace-masked-lua"),
        ("  for pgbench, under watch", "iotrace-pgbench"))),
    *(row for count in CPU_COUNTS for row in (
        Row("cpus", f"record, busy CPUs: {count}", "instr", f"iotrace-cpus-{count}"),
        Row("cpus", "  in the module", "instr", f"iotrace-cpus-{count}", key="module"),
        Row("cpus", "  its writes to shared lines", "%", f"iotrace-cpus-{count}", key="shared"))),
    Row("other", "I/O on another disk", "instr", "iotrace-other", target=100),
    Row("loaded", "module loaded, no trace", "instr", "iotrace-loaded", target=0),
    Row("usdt", "record a USDT hit", "instr", "iotrace-usdt", "perf record", "perf-usdt", 0.45),
    Row("call", "record a call", "instr", "iotrace-call", "perf record", "perf-call", 0.62),
    Row("uftrace", "record a call", "instr", "iotrace-call", "uftrace record", "uftrace"),
    Row("fileop", "print each file operation", "instr", "iotrace-file-ops", "fsslower", "fsslower",
        1),
    Row("fileop", "  of another program, --pid", "instr", "iotrace-file-ops-pid"),
    Row("fileop", "  --comm", "instr", "iotrace-file-ops-comm"),
    Row("switch", "switch on a pipe, why --pid", "instr", "iotrace-pipe-pid", target=80),
    Row("switch", "  --comm", "instr", "iotrace-pipe-comm", target=80),
    Row("switch", "  --cgroup", "instr", "iotrace-pipe-cgroup", target=80),
    Row("switch", "  watched", "instr", "iotrace-pipe"),
    Row("switch", "switch on a futex, why --pid", "instr", "iotrace-futex-pid", target=80),
    Row("switch", "  --comm", "instr", "iotrace-futex-comm", target=80),
    Row("switch", "  --cgroup", "instr", "iotrace-futex-cgroup", target=80),
    Row("switch", "  watched", "instr", "iotrace-futex"),
    Row("wait", "explain a wait", "instr", "iotrace-wait", "offcputime", "offcputime", 1),
    Row("wait", "  below the minimum", "instr", "iotrace-wait-short", "offcputime",
        "offcputime-short", 1),
    Row("idle", "a second of an idle trace", "M instr", "iotrace-rows", key="idle"),
    Row("idle", "  of why", "M instr", "iotrace-wait", key="idle"),
    Row("replay", "replay a call", "instr", "iotrace-replay", "uftrace replay", "uftrace-replay",
        0.1),
    Row("size", "an I/O in a recording", "bytes", "iotrace-size", target=24),
    Row("size", "  with --compress", "bytes", "iotrace-size-packed"),
    Row("size", "  of 2,000 files, not 100", "bytes", "iotrace-size-files"),
    Row("launch", "launch to armed", "M instr", "iotrace-launch", "biosnoop", "biosnoop-launch",
        0.1),
    Row("launch", "  in wall time", "ms", "iotrace-launch-wall", "biosnoop",
        "biosnoop-launch-wall", 0.1),
    Row("memory", "resident memory", "MB", "iotrace-rows", target=16, key="resident"),
    Row("memory", "  of why", "MB", "iotrace-wait", key="resident"),
    Row("memory", "the module's memory", "MB", "iotrace-rows", key="module"),
    Row("memory", "  for why", "MB", "iotrace-wait", key="module"),
    Row("large", "that of why --stack, with 512 CPUs", "MB", "iotrace-memory-512", key="module"),
    Row("fio", "fio, recorded", "IOPS", "iotrace-fio-record", "untraced", "fio"),
    Row("fio", "  with --stack, none lost", "IOPS", "iotrace-fio-stack", "untraced", "fio"),
    Row("fio", "fio, printed", "IOPS", "iotrace-fio-rows", "untraced", "fio"),
    Row("reader", "one reader, 2 CPUs", "M/s", "iotrace-reader", key="record 2"),
    Row("reader", "one reader, 128 CPUs", "M/s", "iotrace-reader", key="record 128"),
    Row("reader", "  printing", "M/s", "iotrace-reader", key="print 128"),
    *(row for name, (job, scale) in VIEWED.items() for row in (
        Row("view", f"view {job}: first screen", "ms", name, target=300 * scale, key="first"),
        Row("view", "  the slowest jump", "ms", name, target=100 * scale, key="jump"),
        Row("view", "  peak memory", "MB", name, target=200 * scale, key="memory"))),
]
SCALES = {"instr": 1, "IOPS": 1, "%": 1, "% more": 1, "bytes": 1}
OBSERVED = "--icount", "--plugin", f"{TOP}/build/tests/bench/observer.so,folder={RESULTS}"
# The options of the guest, for the measurements that need others than --icount.
GUESTS = {
    **dict.fromkeys(("fio", "iotrace-fio-record", "iotrace-fio-stack", "iotrace-fio-rows",
                     "iotrace-launch-wall", "biosnoop-launch-wall"), ()),
    **{row.ours: OBSERVED for row in ROWS if row.key == "masked"},
    **{f"iotrace-cpus-{count}": (*OBSERVED, "--cpus", str(count + 1)) for count in CPU_COUNTS},
    # From Linux 6.9 on, only the firmware can say that there are more.
    "iotrace-memory-512": ("--kernel", "6.1", "--append", "possible_cpus=512"),
}


def recorded_size(files, how="plain"):
    """maker.c describes the I/Os."""
    count = 1_000_000
    made = subprocess.check_output([TOP / "build/tests/bench/maker", str(count), str(files), how,
                                    "ios"])
    return {"value": len(made) / count}


ON_HOST = {
    "iotrace-size": lambda: recorded_size(100),
    "iotrace-size-packed": lambda: recorded_size(100, "compress"),
    "iotrace-size-files": lambda: recorded_size(2000),
    "iotrace-reader": lambda: json.loads(subprocess.check_output(TOP / "build/tests/bench/reader")),
    "iotrace-view": lambda: viewer.measure(10**7, 200, "plain"),
    "iotrace-view-names": lambda: viewer.measure(10**7, 10**7, "plain"),
    "iotrace-view-large": lambda: viewer.measure(10**8, 10**8, "compress"),
}


def path_of(name):
    return RESULTS / f"{name}.json"


def in_guest(names, count, *options):
    """With --icount an idle guest's clock races ahead, so a wait for the host looks like a hang."""
    if subprocess.call([
            TOP / "scripts/guest.sh", "--share", RESULTS, "--timeout", "3600", *options, "--append",
            "sysctl.kernel.hung_task_timeout_secs=0", "env", f"BENCH_PEERS={PEERS}",
            f"BENCH_LUAJIT={os.environ['BENCH_LUAJIT']}", "PYTHONDONTWRITEBYTECODE=1",
            HERE / "measure.py", RESULTS, str(count), *names]):
        sys.exit("bench: a measurement failed")


def measure(rows, count, keep):
    ours = [row.ours for row in rows]
    names = ours + [row.theirs for row in rows if row.theirs]
    names = [name for name in dict.fromkeys(names)
             if name in ours or not (keep and path_of(name).exists())]
    RESULTS.mkdir(exist_ok=True)
    for name in names:
        path_of(name).unlink(missing_ok=True)
    guests = collections.defaultdict(list)
    for name in names:
        if name not in ON_HOST:
            guests[GUESTS.get(name, ("--icount",))].append(name)
    for options, its_names in guests.items():
        in_guest(its_names, count, *options)
    for name in names:
        if name in ON_HOST:
            path_of(name).write_text(json.dumps(ON_HOST[name]()) + "\n")


def figure(row, result, exact=False):
    value = result[row.key] / SCALES.get(row.unit, 1e6)
    if row.unit in ("instr", "IOPS"):
        return round(value)
    return value if exact else round(value, 1)


def miscount(result):
    if result.get("arrived") == result.get("expected"):
        return ""
    return f"saw {result['arrived']:,} of {result['expected']:,}"


def cells(row):
    ours = json.loads(path_of(row.ours).read_text())
    theirs = json.loads(path_of(row.theirs).read_text()) if row.theirs else {}
    score = ours[row.key] / theirs[row.key] if theirs else figure(row, ours, exact=True)
    notes = [] if row.target is None else ["met" if score <= row.target else "MISSED"]
    if miscount(ours):
        notes = [f"VOID: iotrace {miscount(ours)}"]
    if ours.get(f"{row.key}_at"):
        notes.append(f"in {ours[f'{row.key}_at']}")
    if miscount(theirs):
        notes.append(f"the peer {miscount(theirs)}")
    return [row.name, row.job, row.unit, f"{figure(row, ours):,}", row.peer,
            f"{figure(row, theirs):,}" if theirs else "", f"{score:.3f}" if theirs else "",
            "" if row.target is None else f"{row.target:g}", "; ".join(notes)]


def print_table(lines):
    lines = ["ROW JOB UNIT IOTRACE PEER ITS RATIO TARGET RESULT".split(), *lines]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        print("  ".join(f"{cell:{side}{width}}"
                        for cell, side, width in zip(line, "<<<><>>><", widths)).rstrip())


def main():
    names = list(dict.fromkeys(row.name for row in ROWS))
    parser = argparse.ArgumentParser(prog="scripts/bench.sh", epilog=f"rows: {' '.join(names)}")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="by default, all")
    parser.add_argument("-n", "--count", type=int, default=40_000,
                        help="operations in a run, a multiple of 4 (default %(default)s)")
    parser.add_argument("-k", "--keep", action="store_true",
                        help="keep the peers' figures of an earlier run")
    options = parser.parse_args()
    for name in set(options.rows) - set(names):
        parser.error(f"no row '{name}'; there are {' '.join(names)}")
    if options.count < 16 or options.count % 4:
        parser.error("--count takes a multiple of 4, from 16 up")

    rows = [row for row in ROWS if row.name in (options.rows or names)]
    measure(rows, options.count, options.keep)
    lines = [cells(row) for row in rows]
    print_table(lines)
    versions = dict(map(str.split, (PEERS / "versions").open()))
    print("\n" + ", ".join(f"{name} {versions[name]}" for name in (
        "libbpf-tools", "bpftrace", "blktrace", "linux-perf", "uftrace")))
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} CPUs")
    return any(line[-1].startswith("VOID") for line in lines)


sys.exit(main())
