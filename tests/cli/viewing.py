# SPDX-License-Identifier: GPL-2.0
"""Runs the viewer in a terminal."""
import os

import recording as rec
import tap
from common import NVME, Case
from terminal import Terminal
from wait_scenes import COMMIT_CHAIN, DD, FLAGS, Waits, part


def night():
    """postgres commits twice, and the second time waits behind dd. I/O n has sector n."""
    scene = Waits().container("/db", b"pg")
    wal = dict(cgroup=scene.path(rec.CGROUP, "/db"), path=b"/db/wal", process=b"postgres",
               flags=rec.DETAIL | rec.ORIGIN,
               stack=scene.name("pwrite64 [libc.so.6]\nflush_log (xlog.c:88)"),
               lua_stack=scene.name("app.lua:12"))
    dd = dict(pid=238, tid=238, comm=b"dd", cgroup=scene.path(rec.CGROUP, DD["cgroup"]),
              path=b"/db/backup[1].tar", bytes=1 << 20, process=b"dd", flags=wal["flags"])
    for n, start, took in (1, 1e6, 2e3), (2, 6e6, 1.5e6):
        scene.call("commit", start, start + took + 400).call("getpid", start + 50, start + 60, 1)
        scene.usdt("postgresql", "wal__insert", start + 70, n, depth=1)
        scene.call("flush_log", start + 100, start + took + 300, 1)
        scene.io(start + 200, start + took + 200, "flush_log", sector=n, **wal)
    scene.wait(7500.25, part("journal", 1400, "queue", chain=COMMIT_CHAIN, **DD),
               part("device", 100), stack="fdatasync [libc.so.6]\nflush_log (xlog.c:90)")
    scene.wait(1002.25, part("device", 2))
    for n, start, stop in (3, 5.0e6, 5.1e6), (4, 5.9e6, 6.2e6), (5, 6.1e6, 7.6e6), (6, 8e6, 8.01e6):
        scene.io(start, stop, None, sector=n, **dd)
    scene.io(6.3e6, 6.4e6, None, sector=7, dev=NVME, pid=0, tid=0, comm=b"",
             flags=wal["flags"] | rec.NO_OWNER)
    return scene.recording(flags=FLAGS | rec.WITH_CALLS | rec.WITH_USDT | rec.STACKS)


class ViewCase(Case):
    def setUp(self):
        super().setUp()
        self.file(night(), "night.iot")
        self.terminals = 0
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder / "home")}

    def tool(self, *args, **options):
        return super().tool(*args, **{"env": self.env} | options)

    def terminal(self, *argv, **options):
        self.terminals += 1
        terminal = Terminal(self.folder / f"socket{self.terminals}", *argv, cwd=self.folder,
                            env=self.env, **options)
        self.addCleanup(terminal.close)
        return terminal

    def view(self, *args, before=(), **options):
        terminal = self.terminal(*before, tap.IOTRACECTL, "view", *args or ["night.iot"], **options)
        terminal.shows(r"\? Help")
        return terminal

    def quit(self, terminal, status=0):
        ended, left = terminal.keys("q").ended()
        self.assertEqual(ended, status, left)
        self.assertIn("modes kept", left)
        return left
