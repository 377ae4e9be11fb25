#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Debian's PostgreSQL, MariaDB and Redis commit beside a backup. Judge: their clients' clocks."""
import contextlib
import os
import subprocess
import time

import tap
from devices import SCSI_DEBUG, cgroup, ext4, scsi_debug, uses_scsi_debug
from guest import MS, run, wait_for
from layout import PAGE
from probe_support import BUILT
from waits import LONG, Scene

POSTGRES = "/usr/lib/postgresql/15/bin/"
INSERT = "insert into orders values (1) returning item;"
REQUEST_KIB = max(16, PAGE // 1024)


class Client:
    """A server's own client, which answers each line with one."""

    def __init__(self, case, *command):
        self.process = case.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                  text=True, bufsize=1)

    def ask(self, line):
        print(line, file=self.process.stdin)
        return self

    def answer(self):
        return int(self.process.stdout.readline())


@uses_scsi_debug
class Servers(Scene):
    def setUp(self):
        super().setUp()
        self.disk = scsi_debug(self, "dev_size_mb=256")
        self.point = ext4(self, self.disk, "256M")
        self.folder.chmod(0o777)
        self.socket = self.folder / "socket"

    def serve(self, ready, *command):
        """Runs a server in a cgroup of its own, and waits until it has logged @ready."""
        group, inside = cgroup(self, "server.service")
        self.addCleanup(wait_for, lambda: not (group / "cgroup.procs").read_text(), "its children")
        log = self.file()
        with log.open("w") as output:
            server = self.spawn(*inside, *command, stdout=output, stderr=output, cwd="/")
        wait_for(lambda: ready in log.read_text() or server.poll() is not None, "the server")
        self.assertIsNone(server.poll(), log.read_text())
        return server

    def slow_down(self):
        """The disk now serves two requests in 10 ms."""
        def delayed():
            # This is refused while a request is in flight.
            with contextlib.suppress(OSError):
                return (SCSI_DEBUG / "ndelay").write_text(str(10 * MS))

        os.sync()
        for name, value in (("queue/scheduler", "mq-deadline"), ("queue/nr_requests", 128),
                            ("queue/max_sectors_kb", REQUEST_KIB), ("device/queue_depth", 2)):
            (self.disk.sysfs / name).write_text(str(value))
        wait_for(delayed, "an idle disk")

    def back_up(self):
        """Returns the culprit, once it is writing."""
        _, inside = cgroup(self, "backup.service")
        path = self.point / "backup"
        backup = self.spawn(*inside, "dd", "if=/dev/zero", f"of={path}", f"bs={64 * REQUEST_KIB}k",
                            "oflag=direct")
        wait_for(lambda: path.exists() and path.stat().st_size, "the backup")
        return {"pid": backup.pid, "comm": "dd", "cgroup": "/backup.service", "file": str(path)}

    def commit(self, clients, line):
        """All commit at once. Returns when that began, and when the last had its answer."""
        start_ns = time.monotonic_ns()
        for client in clients:
            client.ask(line)
        for client in clients:
            self.assertGreater(client.answer(), 0)
        return start_ns, time.monotonic_ns()

    def check_commits(self, clients, tids, line, *flags):
        """The threads @tids serve @clients. Returns their waits."""
        # The first time, a server reads its code from the guest's own files, which are remote.
        self.commit(clients, line)
        self.slow_down()
        culprit = self.back_up()
        trace = self.why(*flags)
        rounds = []
        for _ in range(3):
            rounds.append(self.commit(clients, line))
            time.sleep(0.2)
        self.check_verdict(trace.stop(), {"queue", "journal"}, culprit)
        self.check_sums(trace)
        self.check_neighbour(trace)

        waits = [wait for wait in trace.of("wait") if wait["duration_ns"] >= LONG]
        served = [wait for wait in waits if wait["tid"] in tids]
        # Another thread may do I/O of its own, or wait for a commit or for such I/O. At other
        # times it is idle.
        busy = rounds + [(wait["start_ns"], wait["end_ns"]) for wait in trace.of("wait")
                         if wait["file"]]
        for wait in waits:
            self.assertTrue(wait["file"] or wait["syscall"] == "futex" and any(
                start_ns <= wait["end_ns"] and wait["start_ns"] <= end_ns
                for start_ns, end_ns in busy), (wait, busy))
        during = [[wait for wait in served if start_ns <= wait["start_ns"] <= end_ns]
                  for start_ns, end_ns in rounds]
        self.assertEqual(sum(during, []), served, rounds)
        seen = sum(max(sum(wait["duration_ns"] for wait in found if wait["tid"] == tid)
                       for tid in tids) for found in during)
        # A client's time includes that on the CPU, of which emulation makes much.
        judged = sum(end_ns - start_ns for start_ns, end_ns in rounds)
        self.assertTrue(judged / 2 < seen <= judged, (seen, rounds, served))
        return served

    def test_postgresql(self):
        run("tar", "-xf", BUILT / "cluster.tar", "-C", self.point)
        self.serve("ready to accept", "setpriv", "--reuid=nobody", "--regid=nogroup",
                   "--clear-groups", POSTGRES + "postgres", "-D", self.point / "data", "-k",
                   self.folder, "--listen_addresses=", "--shared_buffers=300", "--autovacuum=off",
                   "--jit=off")
        client = Client(self, POSTGRES + "psql", "-XqAt", "-h", self.folder, "-U", "tester",
                        "postgres")
        tid = client.ask("create table orders (item int); select pg_backend_pid();").answer()
        waits = self.check_commits([client], {tid}, INSERT, "--comm", "postgres")
        self.assertEqual({(wait["syscall"], os.path.dirname(wait["file"])) for wait in waits},
                         {("fdatasync", str(self.point / "data/pg_wal"))})

    def test_mariadb_commits_in_groups(self):
        (self.point / "shop").mkdir()
        self.serve("ready for connections", "mariadbd", "--no-defaults", "--user=root",
                   f"--datadir={self.point}", f"--socket={self.socket}", "--skip-networking",
                   "--skip-grant-tables", "--innodb-log-file-size=4M",
                   "--innodb-buffer-pool-size=16M", "--innodb-stats-persistent=0")
        clients = [Client(self, "mariadb", "--no-defaults", "-Nn", "-S", self.socket, "shop")
                   for _ in range(3)]
        tids = {client.ask("select tid from information_schema.processlist "
                           "where id = connection_id();").answer() for client in clients}
        clients[0].ask("create table orders (item int); select 1;").answer()
        waits = self.check_commits(clients, tids, INSERT, "--cgroup", "/server.service")
        self.assertEqual({wait["tid"] for wait in waits}, tids)
        self.assertLessEqual({("futex", None), ("fdatasync", str(self.point / "ib_logfile0"))},
                             {(wait["syscall"], wait["file"]) for wait in waits})

    def test_redis_syncs_its_append_only_file(self):
        server = self.serve("ready to accept", "redis-server", "--port", 0, "--unixsocket",
                            self.socket, "--dir", self.point, "--appendonly", "yes",
                            "--appendfsync", "always", "--save", "")
        waits = self.check_commits([Client(self, "redis-cli", "-s", self.socket)], {server.pid},
                                   "incr orders", "--comm", "redis-server")
        longest = max(waits, key=lambda wait: wait["duration_ns"])
        self.assertEqual((longest["syscall"], longest["file"]),
                         ("fdatasync", str(self.point / "appendonlydir/appendonly.aof.1.incr.aof")))


if __name__ == "__main__":
    tap.main()
