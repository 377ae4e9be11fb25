#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""top, hist and report, judged by the rows of a parallel trace, a terminal and Prometheus."""
import json
import mmap
import os
import re
import shlex
import signal
import threading
import urllib.parse
import urllib.request
from pathlib import Path

import devices
import kernel
import tap
from guest import IOTRACECTL, IS_ARM64, Case, ctl, json_lines, run, wait_for
from tables import Watcher, exact

# scripts/prometheus.sh has put them in the cache, beside the guest's kernel.
PROGRAMS = kernel.FOLDER.parent / f"prometheus{'-arm64' * IS_ARM64}/root/usr/bin"
UNIT = (tap.TOP / "scripts/iotrace-hist.service").read_text()


def samples(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}


def total(path, metric):
    return sum(value for name, value in samples(path).items() if name.split("{")[0] == metric)


class Statistics(Case):
    def assertWithin(self, found, wanted):
        self.assertAlmostEqual(found, wanted, delta=wanted / 100)

    def test_figures_agree_with_rows(self):
        """Each trace reads the clock itself, so those of two differ by microseconds."""
        disk = devices.null_blk(self, delay_ms=20, hw_queue_depth=32)
        recording, flags = self.file(), ("--disk", disk, "--format", "json")
        hist = Watcher(self, "hist", *flags)
        top = Watcher(self, "top", "--by", "op", "--interval", "200ms", *flags)
        trace = self.trace("--disk", disk, "-w", recording)
        for reader in [self.spawn(*disk.reader(40, f"skip={1000 * n}")) for n in range(5)]:
            reader.wait()
        disk.write(7)
        hist.stop(), top.stop(), trace.stop()

        found = {each["op"]: each for each in hist.objects("hist")}
        self.assertEqual({op: each["ios"] for op, each in found.items()}, {"read": 200, "write": 7})
        reads = trace.where(op="read")
        for part in "latency", "device":
            for per_mille, key in (500, "p50_ns"), (900, "p90_ns"), (990, "p99_ns"):
                wanted = exact(reads, f"{part}_ns", per_mille)
                # In the tail, a pause between the two traces' hooks can pick another I/O.
                low, high = (exact(reads, f"{part}_ns", min(per_mille + step, 1000))
                             for step in (-10, 10))
                self.assertTrue(low * 0.99 <= found["read"][part][key] <= high * 1.01,
                                (part, key, wanted, found["read"][part]))
            self.assertEqual(sum(each["count"] for each in found["read"][part]["buckets"]), 200)
        self.assertEqual(found["read"]["queue"]["sum_ns"] + found["read"]["device"]["sum_ns"],
                         found["read"]["latency"]["sum_ns"])
        self.assertLess(found["read"]["queue"]["p50_ns"], found["read"]["device"]["p50_ns"])

        tables = top.objects("table")
        self.assertEqual({each["end_ns"] - each["start_ns"] for each in tables[:-1]}, {200_000_000})
        self.assertEqual([sum(row[key] for row in top.objects("row"))
                          for key in ("reads", "write_bytes")], [200, 7 * 4096])

        report = json_lines(ctl("report", recording, "--by", "op", "--format", "json").stdout)
        (row,) = [each for each in report if each.get("op") == "read"]
        for key, column in ("latency_ns", "p99_ns"), ("queue_ns", "queue_p99_ns"):
            self.assertWithin(row[column], exact(reads, key, 990))

    def test_report_by_function(self):
        disk, recording = devices.null_blk(self, delay_ms=5), self.file()
        ctl("start", "--disk", disk, "--func", "read@libc", "-w", recording, "--", *disk.reader(6))
        report = json_lines(ctl("report", recording, "--by", "function", "--format", "json").stdout)
        (row,) = [each for each in report if each["type"] == "row"]
        self.assertEqual((row["function"], row["ios"], row["bytes"]), ("read", 6, 6 * 4096))
        self.assertGreater(row["total_ns"], row["latency_sum_ns"])

    def test_top_piped(self):
        point = devices.mount(self, devices.null_blk(self, memory_backed=1))
        text = ctl("top", "--by", "file", "--interval", "1h", "--", "dd", "if=/dev/zero", "bs=4k",
                   f"of={point}/a\033b", "count=5", "oflag=direct").stdout
        self.assertRegex(text, rf"(?m) 0 B +20.0 KiB( +[\d.]+){{3}}  {point}/a\\x1bb$")
        self.assertNotIn("\033", text)
        text = ctl("top", "--interval", "100ms", "--count", "3", "--disk", "vda").stdout
        self.assertEqual(text.count("0 I/Os, 0 B in 0.1 s; 0 failed, 0 lost\n"), 3, text)

    def test_a_process_has_the_name_of_its_main_thread(self):
        def work():
            Path("/proc/thread-self/comm").write_text("pool-3")
            os.preadv(device, [mmap.mmap(-1, 4096)], 0)

        disk = devices.null_blk(self)
        device = os.open(disk.path, os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, device)
        top = Watcher(self, "top", "--disk", disk, "--by", "process,comm", "--format", "json")
        worker = threading.Thread(target=work)
        worker.start(), worker.join(), top.stop()
        self.assertEqual([(row["pid"], row["process"], row["comm"]) for row in top.objects("row")],
                         [(os.getpid(), Path("/proc/self/comm").read_text().strip(), "pool-3")])

    def test_a_file_has_its_last_name(self):
        """The second rename replaces a file, so ext4 starts the writes inside it."""
        disk = devices.null_blk(self, delay_ms=20, memory_backed=1)
        point = devices.mount(self, disk)
        top = Watcher(self, "top", "--disk", disk, "--by", "file", "--interval", "1h",
                      "--format", "json")
        (point / "a").mkdir()
        for blocks, name in (1, "db"), (2, "db"), (4, None):
            (point / "a/new").write_bytes(b"x" * 4096 * blocks)
            if name:
                (point / "a/new").rename(point / "a" / name)
            run("sync", "-f", point)
        (point / "a").rename(point / "b")
        top.stop()
        self.assertEqual({row["file"]: row["write_bytes"] for row in top.objects("row")
                          if row.get("file", "").startswith("/")},
                         {f"{point}/b/db": 3 * 4096, f"{point}/b/new": 4 * 4096})

    def test_a_volume_takes_the_number_of_another(self):
        def counts():
            return sorted((value, re.search('alias="(.*?)"|$', name)[1], "sequence=" in name)
                          for name, value in samples(path).items()
                          if name.startswith(f'iotrace_ios_total{{disk="{volume}"'))

        lower, path = devices.null_blk(self), self.folder / "iotrace.prom"
        table = f"0 2048 linear {lower.path} 0"
        volume = devices.mapper(self, "snap", table)
        hist = Watcher(self, "hist", "--prometheus", path, "--interval", "100ms")
        for count, (old, new) in enumerate((("snap", "other"), ("other", "snap")), 1):
            volume.read(count)
            wait_for(lambda: len(counts()) == count, "its series")
            run("dmsetup", "remove", "--noudevsync", old)
            run("dmsetup", "create", new, "--noudevsync", input=table)
        volume.read(3)
        hist.stop()
        self.assertEqual(counts(), [(1, "snap", False), (2, "other", True), (3, "snap", True)])

    def test_top_in_a_terminal(self):
        def tmux(*words):
            return run("tmux", "-S", self.folder / "socket", "-f", "/dev/null", *words).stdout

        def shows(pattern):
            return wait_for(lambda: re.search(pattern, tmux("capture-pane", "-p")), pattern).string

        disk = devices.null_blk(self, delay_ms=50)
        for _ in range(8):
            self.spawn(*disk.reader(10**6))
        script = (f"a=$(stty -g); {shlex.quote(IOTRACECTL)} top --disk {disk} --interval 300ms; "
                  'echo "status $?"; [ "$a" = "$(stty -g)" ] && echo restored; read a')
        tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script)
        self.addCleanup(tmux, "kill-server")
        first = shows(r"(dd\[\d+\]\n.*){8}")
        self.assertRegex(first, r"\A[\d:]{8}  \d+ I/Os, .* 0 lost\n +IOPS +READ +WRITTEN +P50\(ms\)"
                         r" +P99\(ms\) +MAX\(ms\)  PROCESS\n")
        later = shows(rf"\A(?!{first[:8]})[\d:]{{8}} .*\n.*PROCESS")
        self.assertEqual(later.count("PROCESS"), 1, later)
        tmux("resize-window", "-x", "50", "-y", "9")
        shows(r"\A[\d:]{8} .*lost\n +IOPS.*PROCESS\n(.* dd\[\d+\]\n){3}and \d more\n")
        tmux("send-keys", "q")
        shows("status 0\nrestored")

    def test_losses_are_shown(self):
        disk, path = devices.null_blk(self), self.folder / "iotrace.prom"
        flags = "--disk", disk, "--buffer-size", "4K", "--strict"
        top = Watcher(self, "top", *flags)
        hist = Watcher(self, "hist", "--prometheus", path, *flags)
        for each in top, hist:
            each.process.send_signal(signal.SIGSTOP)
        disk.read(500)
        for each in top, hist:
            each.process.send_signal(signal.SIGCONT)
        counts = re.findall(r"(\d+) I/Os?, .* failed, (\d+) lost", top.stop(3))
        ios, lost = (sum(map(int, column)) for column in zip(*counts))
        self.assertEqual((ios + lost, lost > 0), (500, True))
        self.assertEqual(hist.stop(3), "")
        lost = samples(path)['iotrace_lost_events_total{cause="buffer_full"}']
        self.assertEqual((total(path, "iotrace_ios_total") + lost, lost > 0), (500, True))

    def test_stacked_and_stuck(self):
        lower = devices.null_blk(self, delay_ms=700)
        upper = devices.mapper(self, "slow", f"0 2048 linear {lower.path} 0")
        path = self.folder / "iotrace.prom"
        text = ctl("hist", "--disk", upper, "--disk", lower, "--stuck-after", "100ms",
                   "--prometheus", path, "--format", "text", "--", *upper.reader(1)).stdout
        for part in ("  1 I/O, 4.0 KiB in ", "\nslow read: 1 I/O", "\nstuck at ",
                     f"\n{lower} read (beneath): 1 I/O"):
            self.assertIn(part, text)
        labels = (f'disk="{upper}",id="{upper.major}:{upper.minor}",op="read",alias="slow",'
                  'stacked="true"')
        self.assertEqual(samples(path)[f"iotrace_ios_total{{{labels}}}"], 1)
        self.assertEqual([total(path, f"iotrace_{name}_bytes_total") for name in ("io", "beneath")],
                         [8192, 4096])
        self.assertGreater(total(path, "iotrace_stuck_ios_total"), 0)

    def test_the_file_outlasts_a_failure(self):
        disk, folder = devices.null_blk(self), self.file()
        folder.mkdir()
        path = folder / "iotrace.prom"
        hist = Watcher(self, "hist", "--disk", disk, "--prometheus", path, "--interval", "100ms")
        self.assertRefused(ctl("hist", "--prometheus", path, check=False), 1, "another trace")
        disk.read(3)
        folder.rename(self.folder / "away")
        hist.hear("counting goes on")
        disk.read(4)
        folder.mkdir()
        hist.hear("up to date again")
        hist.stop()
        self.assertEqual((total(path, "iotrace_ios_total"), list(folder.iterdir())), (7, [path]))

    def test_prometheus_answers(self):
        """hist has only the unit's capabilities, and node_exporter is another user."""
        def query(text):
            address = "http://127.0.0.1:9090/api/v1/query?query=" + urllib.parse.quote(text)
            try:
                with urllib.request.urlopen(address) as answer:
                    found = json.load(answer)["data"]["result"]
            except OSError:
                return None
            return float(found[0]["value"][1]) if found else None

        run("/run/busybox", "ip", "link", "set", "lo", "up")
        disk, path = devices.null_blk(self, delay_ms=20), self.folder / "iotrace.prom"
        self.folder.chmod(0o755)
        os.chown(self.folder, 65534, 65534)
        config = self.file()
        config.write_text(json.dumps({"scrape_configs": [{
            "job_name": "node", "scrape_interval": "1s",
            "static_configs": [{"targets": ["127.0.0.1:9100"]}]}]}))
        self.spawn(PROGRAMS / "prometheus", f"--config.file={config}", "--log.level=error",
                   f"--storage.tsdb.path={self.file()}", "--web.listen-address=127.0.0.1:9090")
        self.spawn("./prometheus-node-exporter", "--collector.disable-defaults",
                   "--collector.textfile", f"--collector.textfile.directory={self.folder}",
                   "--web.disable-exporter-metrics", "--web.listen-address=127.0.0.1:9100",
                   "--log.level=error", cwd=PROGRAMS, user=65534)

        kept = re.search("CapabilityBoundingSet=(.*)", UNIT)[1].lower().replace("cap_", ",+")
        words = re.search(r"ExecStart=iotracectl (.*) \$FLAGS", UNIT)[1].split()
        hist = Watcher(self, *(word.replace("${FILE}", str(path)) for word in words),
                       "--interval", "500ms",
                       wrapper=("setpriv", "--nnp", "--bounding-set=-all" + kept.replace(" ", "")))
        trace = self.trace("--disk", disk)
        disk.read(150)
        trace.stop()
        labels = f'{{disk="{disk}",op="read"}}'
        wait_for(lambda: query(f"iotrace_io_latency_seconds_count{labels}") == 150, "a scrape")
        hist.stop()
        # It interpolates in a bucket, whose ends are at most 1.5 times apart.
        p99 = query(f"histogram_quantile(0.99, iotrace_io_latency_seconds_bucket{labels})") * 1e9
        self.assertTrue(1 / 1.5 <= p99 / exact(trace.rows, "latency_ns", 990) <= 1.5, p99)
        self.assertEqual(query("node_textfile_scrape_error + sum(iotrace_lost_events_total) "
                               "without (cause)"), 0)


tap.main()
