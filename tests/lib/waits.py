# SPDX-License-Identifier: GPL-2.0
"""For the selftests of waits: actors that time their own calls, and the check of a verdict."""
import collections
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from devices import CGROUPS, ext4, null_blk, slow_down
from guest import IOTRACECTL, MS, Case, Trace, wait_for
from layout import BLOCK, PAGE
from tap import TOP

BUILT = TOP / "build/tests/selftests/waits"
KIB, MIB = 1 << 10, 1 << 20
# An actor that is told to act this often does so until the case ends.
FOREVER = 1 << 30
# The neighbour has the other CPU, so it is never in an actor's way.
STAGE = 1
# Emulation blurs anything shorter, so the judge has no opinion of it.
LONG = 10 * MS
# The debug kernel needs so much CPU time that a disk must be slower there to be what is waited for.
SLOWNESS = 5 if Path("/sys/kernel/debug/kmemleak").exists() else 1


class Call(collections.namedtuple("Call", "tid start_ns end_ns cpu_ns sleeps preemptions strace_ns",
                                  defaults=(0,))):
    @property
    def off_cpu_ns(self):
        return (self.strace_ns or self.end_ns - self.start_ns) - self.cpu_ns

    def holds(self, wait):
        middle = (wait["start_ns"] + wait["end_ns"]) // 2
        return self.tid == wait["tid"] and self.start_ns <= middle <= self.end_ns


class Strace:
    """Times a victim's system calls from outside."""

    def __init__(self, case, pid):
        self.path = case.file()
        process = case.spawn("strace", "-f", "-T", "-ttt", "-e", "raw=all", "-o", self.path, "-e",
                             "trace=read,write,fsync,futex,io_getevents,io_uring_enter", "-p", pid,
                             stderr=subprocess.PIPE)
        case.assertIn(b"attached", process.stderr.readline())
        os.sched_setaffinity(process.pid, {0})
        os.sched_setscheduler(process.pid, os.SCHED_FIFO, os.sched_param(3))

    def judge(self, calls):
        """Gives each call the time of its longest system call. A page fault has none."""
        # The two clocks are read in turn, and any delay between them makes this smaller.
        skew = max(time.time_ns() - time.monotonic_ns() for _ in range(9))
        begun, seen = {}, []
        for line in self.path.read_text().splitlines():
            tid, stamp, rest = line.split(maxsplit=2)
            if not rest.startswith("<..."):
                begun[tid] = round(float(stamp) * 1e9) - skew
            if took := re.search(r" <([\d.]+)>$", rest):
                seen.append((int(tid), begun[tid], round(float(took[1]) * 1e9)))
        for call in calls:
            yield call._replace(strace_ns=max(
                (ns for tid, start_ns, ns in seen
                 if tid == call.tid and call.start_ns <= start_ns <= call.end_ns), default=0))


def schedule(pid, policy, cpu=STAGE):
    os.sched_setaffinity(pid, {cpu})
    os.sched_setscheduler(pid, policy, os.sched_param(2 if policy == os.SCHED_FIFO else 0))


class Actor:
    """A running fixtures/waits/actor.c. In real time, it is off the CPU only when it sleeps."""

    def __init__(self, case, name, role, path="/dev/null", size=BLOCK, wrapper=(),
                 policy=os.SCHED_FIFO, cpu=STAGE):
        self.process = case.spawn(*wrapper, case.program("actor", name), role, path, size,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid, self.name, self.calls = self.process.pid, name, []
        self.strace = None
        self.culprit = {"pid": self.pid, "comm": name}
        self.process.stdout.readline()
        schedule(self.pid, policy, cpu)

    def begin(self, count=1):
        os.write(self.process.stdin.fileno(), b"%d\n" % count)
        return self

    def finish(self):
        calls = [Call(*fields) for fields in json.loads(self.process.stdout.readline())]
        self.calls += self.strace.judge(calls) if self.strace else calls
        return self

    def act(self, count=1):
        return self.begin(count).finish()

    def blocked(self):
        """Returns once it is in state D."""
        stat = Path(f"/proc/{self.pid}/stat")
        wait_for(lambda: ") D " in stat.read_text(), f"{self.name} to block")
        return self

    def slept(self):
        least = 3 * LONG if self.strace else LONG
        return [call for call in self.calls if call.sleeps and call.off_cpu_ns >= least]


class Why(Trace):
    """A running 'iotracectl why'."""

    def __init__(self, case, *flags):
        self.path = case.file()
        self.process = case.spawn(IOTRACECTL, "why", "--format", "json", "-o", self.path, *flags,
                                  stderr=subprocess.PIPE, text=True)
        self.messages = ""


def cgroups_have(name):
    """Whether this kernel has a setting such as io.latency."""
    controller = name.split(".")[0]
    if controller not in (CGROUPS / "cgroup.controllers").read_text().split():
        return False
    (CGROUPS / "cgroup.subtree_control").write_text(f"+{controller}")
    group = CGROUPS / "iotrace_probe"
    group.mkdir()
    found = (group / name).exists()
    group.rmdir()
    return found


def named(culprit):
    return {key: value for key, value in (culprit or {}).items() if value is not None}


def time_by_cause(waits):
    totals = collections.Counter()
    for wait in waits:
        for part in wait["causes"]:
            totals[part["cause"]] += part["ns"]
    return totals


class Scene(Case):
    """All through a case, a harmless neighbour reads a disk of its own."""
    # Otherwise the victim's own clocks are the judge, which is quicker.
    by_strace = os.environ.get("JUDGE") == "strace"

    def setUp(self):
        super().setUp()
        disk = null_blk(self, delay_ms=2 * SLOWNESS ** 2)
        self.neighbour = Actor(self, "neighbour", "light-read", disk.path, policy=os.SCHED_IDLE,
                               cpu=0).begin(FOREVER)

    def program(self, built, name):
        """Returns a copy in memory, because the guest's own files are remote."""
        return shutil.copy(BUILT / built, self.folder / name)

    def victim(self, *arguments, **options):
        victim = Actor(self, "victim", *arguments, **options)
        victim.strace = Strace(self, victim.pid) if self.by_strace else None
        return victim

    def why(self, *flags):
        return Why(self, *flags).armed()

    def watch(self, victim, count):
        trace = self.why("--pid", victim.pid)
        victim.act(count)
        return trace.stop()

    def narrow_disk(self, make=ext4, requests=32, options=(), **files):
        """Returns a disk that serves two requests in 20 ms, and its mount point.

        Reads take turns, and so do writes. It has @files, by their sizes, and none is cached.
        """
        disk = null_blk(self, memory_backed=1)
        point = make(self, disk)
        for name, size in files.items():
            (point / name).write_bytes(bytes(size))
        disk.mount_options += options
        # strace adds some milliseconds to each call, for each thread that it stops meanwhile.
        slow_down(disk, point, (50 if self.by_strace else 20) * SLOWNESS, hw_queue_depth=2)
        for name, value in (("scheduler", "mq-deadline"), ("nr_requests", requests),
                            ("iosched/read_expire", 0), ("iosched/write_expire", 0),
                            ("iosched/fifo_batch", 1), ("max_sectors_kb", max(32, PAGE // KIB)),
                            ("iosched/async_depth", requests), ("wbt_lat_usec", 0)):
            if (disk.queue / name).exists():
                (disk.queue / name).write_text(str(value))
        # What is still dirty at the end goes out in larger requests.
        self.addCleanup((disk.queue / "max_sectors_kb").write_text, "124")
        return disk, point

    def check_sums(self, trace):
        waits, verdicts = trace.of("wait"), trace.of("verdict")
        for wait in waits + trace.of("waiting"):
            self.assertEqual(sum(part["ns"] for part in wait["causes"]), wait["duration_ns"], wait)
            self.assertLessEqual(wait["duration_ns"], wait["end_ns"] - wait["start_ns"], wait)
        times = [verdict["ns"] for verdict in verdicts]
        self.assertEqual(times, sorted(times, reverse=True))
        totals = time_by_cause(waits)
        self.assertLess(totals["unknown"], 0.05 * totals.total(), waits)

    def check_neighbour(self, trace):
        self.assertIsNone(self.neighbour.process.poll())
        parts = [part for wait in trace.of("wait") + trace.of("waiting") for part in wait["causes"]]
        for part in parts + trace.of("verdict"):
            self.assertNotEqual(named(part["culprit"]).get("pid"), self.neighbour.pid, part)

    def check_calls(self, trace, victim, syscall):
        """Each call that slept is one wait, of about its time off the CPU. Returns those waits."""
        threads = {call.tid for call in victim.calls}
        waits = [wait for wait in trace.of("wait") if wait["tid"] in threads]
        for wait in waits:
            if wait["duration_ns"] >= LONG:
                self.assertTrue(any(call.sleeps and call.holds(wait) for call in victim.calls),
                                (wait, victim.calls))
        matched, seen, judged = [], 0, 0
        for call in victim.slept():
            found = [wait for wait in waits if call.holds(wait)]
            # What a call lost by being preempted is no wait, and the judge cannot tell how much.
            if call.preemptions and not found:
                continue
            self.assertEqual(len(found), 1, (call, waits))
            matched += found
            seen += found[0]["duration_ns"]
            judged += min(call.off_cpu_ns, found[0]["duration_ns"]) if call.preemptions \
                else call.off_cpu_ns
        self.assertTrue(matched, victim.calls)
        self.assertAlmostEqual(seen, judged, delta=judged / 10, msg=(matched, victim.calls))
        longest = max(matched, key=lambda wait: wait["duration_ns"])
        self.assertEqual((longest["pid"], longest["comm"], longest["syscall"], longest["ended"]),
                         (victim.pid, victim.name, syscall, True))
        return matched

    def check_verdict(self, trace, cause, culprit):
        """@cause may be a set. A culprit that is no task must have no more than is given."""
        verdicts = trace.of("verdict")
        self.assertTrue(verdicts, trace.text)
        self.assertIn(verdicts[0]["cause"], {cause} if isinstance(cause, str) else cause, verdicts)
        found = named(verdicts[0]["culprit"])
        if culprit is None:
            self.assertIsNone(verdicts[0]["culprit"], verdicts)
        elif "pid" in culprit:
            self.assertEqual({key: found.get(key) for key in culprit}, culprit, verdicts)
        else:
            self.assertEqual(found, culprit, verdicts)

    def check(self, trace, victim, syscall, cause, culprit=None):
        """All that holds of every scenario. Returns the waits of the victim's calls."""
        self.check_verdict(trace, cause, culprit)
        self.check_sums(trace)
        self.check_neighbour(trace)
        return self.check_calls(trace, victim, syscall)
