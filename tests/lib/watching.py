# SPDX-License-Identifier: GPL-2.0
"""For the tests of 'watch': a watch, a system log, and stalls whose causes are known."""
import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

from devices import cgroup, ext4, frozen, mapper, null_blk, suspended
from guest import IOTRACECTL, MS, PATIENCE, Case, ctl, json_lines, replay, run, wait_for
from waits import SLOWNESS, Actor, Scene

SLOW_MS = 500 * SLOWNESS


class Watching(Case):
    program = Scene.program

    def setUp(self):
        super().setUp()
        self.disk = null_blk(self, memory_backed=1, size=64)
        self.top = mapper(self, "data", f"0 131072 linear {self.disk.path} 0")
        self.point = ext4(self, self.top)
        self.saved, self.logged = self.file(), ""
        self.saved.mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=64m", "incidents", self.saved)
        self.addCleanup(run, "umount", "--lazy", self.saved)
        self.syslog = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.syslog.bind("/dev/log")
        self.syslog.setblocking(False)
        self.addCleanup(os.unlink, "/dev/log")

    def watch(self, *flags):
        """Only the victims' waits trigger, since the guest's own files are remote and slow."""
        chosen = () if "--" in flags else ("--comm=victim*", "--comm=dd", "--comm=iotracectl")
        watch = self.spawn(IOTRACECTL, "watch", self.saved, f"--slow={SLOW_MS}ms", "--history=8M",
                           f"--after={2 * SLOW_MS}ms", "--all", *chosen, *flags,
                           stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        messages = ""
        while " as trace " not in messages:
            line = watch.stderr.readline()
            self.assertTrue(line, messages)
            messages += line
        return watch

    def stop(self, watch):
        watch.terminate()
        self.assertEqual(watch.wait(PATIENCE), 0, self.log())

    def log(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.logged += self.syslog.recv(9999).decode() + "\n"
        return self.logged

    def files_saved(self):
        return sorted(self.saved.glob("*Z.iot"))

    def wait_for_files(self, count):
        wait_for(lambda: self.log() and len(self.files_saved()) >= count, "the incident")

    def incidents(self):
        return [each for each in json_lines(ctl("incidents", self.saved, "--format=json").stdout)
                if each["type"] == "incident"]

    def note_taker(self):
        """A program for --exec, whose name a shell would not take."""
        path = self.folder / "take; a $note"
        path.write_text(f'#!/bin/sh\ntest -s "$1" && echo "$@" >>{self.folder}/noted\n')
        path.chmod(0o755)
        return path

    def noted(self, count):
        path = self.folder / "noted"
        wait_for(lambda: path.exists() and path.read_text().count("\n") >= count, "--exec")
        return path.read_text().splitlines()

    @contextlib.contextmanager
    def full_folder(self):
        self.assertIn("No space", run("cp", "/dev/zero", self.saved / "filler", check=False).stderr)
        yield
        (self.saved / "filler").unlink()

    def writer(self, path=None, **options):
        self.files += 1
        return Actor(self, f"victim{self.files}", "direct-write", path or self.point / "file",
                     **options)

    def stall(self, obstacle, length):
        """Returns the victim, and its call."""
        victim = self.writer().act()
        with obstacle:
            victim.begin().blocked()
            time.sleep((0.5 + length) * SLOW_MS / 1000)
        return victim, victim.finish().calls[-1]

    def freeze(self, length=1):
        return self.stall(frozen(self.point), length)

    def suspend(self, length=1):
        return self.stall(suspended(self.top), length)

    def throttle(self):
        group, inside = cgroup(self, "limited")
        disk = null_blk(self)
        victim = self.writer(disk.path, wrapper=inside)
        (group / "io.max").write_text(f"{disk.major}:{disk.minor} wbps={2048000 // SLOW_MS}")
        victim.act()
        victim.process.kill()
        victim.process.wait()
        return victim, victim.calls[-1]

    def check_incident(self, incident, victim, call):
        """It names the victim's call, its recording has that wait, and the log has one line."""
        self.assertIn(f"{victim.name}[{victim.pid}]", incident["event"])
        self.assertTrue(call.start_ns <= incident["start_ns"] < incident["end_ns"] <= call.end_ns,
                        (call, incident))
        self.assertFalse(incident["stuck"])
        self.assertTrue([wait for wait in replay(incident["file"]).of("wait")
                         if call.holds(wait) and wait["duration_ns"] > SLOW_MS * MS])
        line, = (line for line in self.log().splitlines() if f"incident {incident['file']}" in line)
        self.assertTrue(line.endswith(incident["verdict"]), line)
        self.assertEqual(Path(incident["file"]).stat().st_mode & 0o777, 0o600)
