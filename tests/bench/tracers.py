# SPDX-License-Identifier: GPL-2.0
"""How each tracer is started, known to be armed, stopped, and asked what it saw. In a guest."""
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

if not os.environ.get("IOTRACE_GUEST"):
    sys.exit("this attaches probes, so it runs only in a guest; use scripts/bench.sh")

PEERS = Path(os.environ["BENCH_PEERS"], "root")
CGROUP = Path("/sys/fs/cgroup/bench")
# In memory, and the same inside the peers' root.
SCRATCH = Path("/dev/shm/bench")
OUT = SCRATCH / "out"
DATA, STDOUT, STDERR = OUT / "data", OUT / "stdout", OUT / "stderr"
# poll, futex, clock_nanosleep, epoll_wait, ppoll and epoll_pwait
WAITING_CALLS = {"7", "202", "230", "232", "271", "281"}


def run(*command, peer=False):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          preexec_fn=enter_peers if peer else None)
    if done.returncode:
        sys.exit(f"{command} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def enter_peers():
    os.chroot(PEERS)
    os.chdir(SCRATCH)


def prepare():
    CGROUP.mkdir()
    SCRATCH.mkdir()
    for folder in ("dev", "proc", "sys"):
        run("mount", "--rbind", f"/{folder}", PEERS / folder)


def spawn(command, peer=False, before_exec=lambda: None, **options):
    """Starts a program whose every instruction counts."""
    def enter():
        if peer:
            enter_peers()
        (CGROUP / "cgroup.procs").write_text("0")
        before_exec()

    return subprocess.Popen([str(word) for word in command], preexec_fn=enter, text=True, **options)


def instructions():
    return 1000 * int((CGROUP / "cpu.stat").read_text().split()[1])


def settle(most=2_000_000):
    """Waits until the tracer has next to nothing to do."""
    while True:
        before = instructions()
        time.sleep(0.6)
        if instructions() - before < most:
            return


def clear():
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()


def number(pattern, text):
    return sum(int(found.replace(",", "")) for found in re.findall(pattern, text, re.M))


class Tracer:
    """`count` says how many events are in the output, once the tracer has ended."""
    peer = True

    def __init__(self, command, count):
        self.command, self.count = command, count

    def start(self):
        with STDOUT.open("w") as stdout, STDERR.open("w") as stderr:
            self.process = spawn(self.command, self.peer, stdout=stdout, stderr=stderr)
        while not self.is_armed():
            if self.process.poll() is not None:
                self.fail()
            time.sleep(0.2)

    def fail(self):
        sys.exit(f"{self.command} exited with {self.process.returncode}: {STDERR.read_text()}")

    def is_armed(self):
        """The peers say nothing that reaches a file in time. One that is not armed loses events."""
        settle()
        call = Path(f"/proc/{self.process.pid}/syscall").read_text().split()
        return call[0] in WAITING_CALLS

    def memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return {"resident": 1024 * number(r"^VmHWM:\s*(\d+)", status)}

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        if self.process.wait() not in (0, -signal.SIGINT):
            self.fail()
        return self.count()


class Iotrace(Tracer):
    peer = False

    def __init__(self, flags, count):
        super().__init__(["iotracectl", *flags], count)

    def is_armed(self):
        return " as trace " in STDERR.read_text()

    def memory(self):
        lines = map(json.loads, run("iotracectl", "status", "--format", "json").splitlines())
        return {**super().memory(),
                "module": next(line["memory"] for line in lines if "max_memory" in line)}


def printed_rows():
    return STDOUT.read_bytes().count(b" work ")


def recorded_events():
    return json.loads(run("iotracectl", "info", "--format", "json", DATA))["events"]


def iotrace_rows(*flags):
    return Iotrace(["start", *flags], printed_rows)


def iotrace_record(*flags):
    return Iotrace(["start", "-w", DATA, *flags], recorded_events)


def iotrace_table(command, disk):
    return Iotrace([command, "--disk", disk, "--format", "json"], lambda: sum(
        line["ios"] for line in map(json.loads, STDOUT.open())
        if line["type"] == {"top": "row"}.get(command, command)))


def iotrace_watch():
    return Iotrace(["watch", OUT / "incidents", "--strict"], lambda: None)


def iotrace_why(*flags):
    return Iotrace(["why", "--strict", *flags], lambda: number(
        r" on storage, in ([\d,]+) call", STDOUT.read_text()))


def offcputime(pid, minimum_us):
    """Counts microseconds, and only those of uninterruptible sleeps."""
    return Tracer(["offcputime-libbpf", "-p", pid, "--state", 2, "-m", minimum_us],
                  lambda: number(r"^ +- +sleeper \(\d+\)\n +(\d+)", STDOUT.read_text()))


def biosnoop(disk):
    return Tracer(["biosnoop-libbpf", "-d", disk], printed_rows)


def fsslower(pid):
    return Tracer(["fsslower-libbpf", "-t", "ext4", "-m", 0, "-p", pid], printed_rows)


def biosnoop_bt():
    return Tracer(["bpftrace", "/usr/sbin/biosnoop.bt"], printed_rows)


def biolatency():
    """Choosing a disk would cost it a quarter more, and no other has I/O."""
    return Tracer(["biolatency-libbpf"], lambda: number(r"-> \d+ +: (\d+)", STDOUT.read_text()))


def blktrace(disk):
    return Tracer(["blktrace", "-a", "issue", "-a", "complete", "-d", f"/dev/{disk}", "-D", DATA],
                  lambda: number(r"Reads Completed: +([\d,]+)", run(
                      "blkparse", "-D", DATA, "-i", disk, "-f", "", peer=True).split("Total")[-1]))


def perf_record(pid, events, samples_each):
    return Tracer(["perf", "record", "-p", pid, "-o", DATA, "-e", events], lambda: number(
        r"Captured and wrote .*\((\d+) samples", STDERR.read_text()) // samples_each)


def perf_stacks(pid):
    """`perf script` unwinds the stacks, and the tracer keeps what that took as `afterwards`."""
    def unwound():
        before = instructions()
        with STDOUT.open("w") as stdout:
            spawn(["perf", "script", "-i", DATA, "--symfs", files, "--no-inline"], peer=True,
                  stdout=stdout).wait()
        tracer.afterwards = instructions() - before
        return STDOUT.read_bytes().count(b" read_blocks")

    # The peers' root has another C library.
    files = OUT / "files"
    for path in set(re.findall(r" /(.*)", Path(f"/proc/{pid}/maps").read_text())):
        (files / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"/{path}", files / path)
    tracer = Tracer(["perf", "record", "-p", pid, "-o", DATA, "-e", "block:block_io_start", "-B",
                     "-m", "128M", "--call-graph", "dwarf", "--user-callchains"], unwound)
    return tracer


def perf_usdt(program, pid):
    run("perf", "buildid-cache", "--add", program, peer=True)
    run("perf", "probe", "-x", program, "%sdt_bench:hit", peer=True)
    return perf_record(pid, "sdt_bench:hit", 1)


def perf_calls(program, pid):
    run("perf", "probe", "-x", program, "-a", "step_*", "-a", "step_*%return", peer=True)
    return perf_record(pid, f"probe_{program.name}:*", 2)
