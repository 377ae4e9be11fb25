# SPDX-License-Identifier: GPL-2.0
"""Makes recordings of waits. Times are milliseconds, and moments count from BEGIN."""
import recording as rec
from calls import Scene, at
from common import SDA, START_NS

MS = 1_000_000
FLAGS = rec.FORKS | rec.ORIGINS | rec.WITH_WAITS
WAL, TAR = "/db/pg_wal/000000010000000000000003", "/db/backup.tar"
DD = dict(pid=238, comm=b"dd", cgroup="/system.slice/backup.service", file=TAR)
DD_JSON = dict(pid=238, comm="dd", cgroup="/system.slice/backup.service", file=TAR, disk="sda")
QUEUE_SETTINGS = ("/sys/block/sda/queue/scheduler = mq-deadline\n"
                  "/sys/block/sda/queue/nr_requests = 64")
COMMIT_CHAIN = "jbd2_log_wait_commit\njbd2/sda-8[99] __wait_on_buffer"


def part(cause, ms, root=None, **values):
    return rec.part(cause, round(ms * MS), root, **{"dev": SDA} | values)


class Waits(Scene):
    """Takes text where a wait or a part has the ID of a name, a file or a cgroup."""

    def named(self, values):
        for key, text in values.items():
            if not isinstance(text, str):
                yield key, text
            elif key in ("file", "cgroup"):
                yield key, self.path(rec.FILE if key == "file" else rec.CGROUP, text)
            else:
                yield key, self.name(text)

    def path(self, kind, text):
        number = rec.name_id(text.encode()) >> 32
        self.names[kind, text] = rec.record(kind, START_NS, id=number, path=text.encode())
        return number

    def container(self, cgroup, name):
        self.names[rec.CONTAINER, cgroup] = rec.record(
            rec.CONTAINER, START_NS, cgroup=self.path(rec.CGROUP, cgroup), id=b"ab" * 32, name=name)
        return self

    def wait(self, end_ms, *parts, kind=rec.WAIT, **values):
        usual = dict(pid=4211, comm=b"postgres", syscall="fdatasync", file=WAL, cgroup="/db")
        end_ns = at(end_ms * 1000)
        self.timed.append((end_ns, kind, rec.wait(
            end_ns, [dict(self.named(each)) for each in parts], kind,
            **dict(self.named(usual | values)))))
        return self

    def recording(self, *facts, flags=FLAGS, **totals):
        return super().recording(*facts, flags=flags, **totals)


def beside_a_backup():
    """Ten seconds, in which postgres waits for three and dd for one."""
    scene = Waits()
    for n in range(1, 5):
        scene.wait(n * 1000, part("queue", 300, settings=QUEUE_SETTINGS, **DD),
                   part("queue", 25, pid=77, comm=b"cron"), part("device", 75))
    scene.wait(6000,
               part("queue", 500, chain="folio_wait_writeback", settings=QUEUE_SETTINGS, **DD),
               part("journal", 800, "queue", chain=COMMIT_CHAIN, waker_tid=99, **DD),
               part("unknown", 100, dev=0, chain="msleep"))
    return scene.wait(6500, part("dirty_limit", 1000), syscall="write", **DD)
