#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Where an export goes: what it may replace, who may read it, and what a failure leaves."""
import json
import resource
import signal
import subprocess
import time

import recording as rec
import scenes
import tap
from common import SAMPLE, Case

OUTPUTS = {"blktrace": "out.blktrace.0", "uftrace": "out.data", "chrome": "out.json",
           "folded": "out.txt"}


class Output(Case):
    def names(self):
        return {path.name for path in self.folder.iterdir()}

    def test_it_is_as_private_as_the_recording(self):
        for recording, file, folder in (0o644, 0o644, 0o755), (0o640, 0o600, 0o700):
            self.sample.chmod(recording)
            for kind, name in OUTPUTS.items():
                self.tool("export", self.sample, "--format", kind, "-o", name, umask=0o022)
                self.assertEqual((self.folder / name).stat().st_mode & 0o777,
                                 folder if kind == "uftrace" else file, name)

    def test_recordings_and_notes_are_never_replaced(self):
        self.file(self.sample.read_bytes(), "kept.blktrace.0")
        (self.folder / "link").symlink_to("sample.iot")
        self.file(b"+1 words\n", "notes")
        export = "export", self.sample, "--format"
        self.refused(1, "is a recording", *export, "blktrace", "-o", "kept")
        for kind in "chrome", "folded":
            self.refused(1, "is a recording", *export, kind, "-o", self.sample)
            self.refused(1, "is a recording", *export, kind, "-o", "link")
            self.refused(1, "holds the notes", *export, kind, "--notes", "notes", "-o", "./notes")
            self.refused(1, "is a folder", *export, kind, "-o", ".")
            self.refused(1, "cannot write no/such", *export, kind, "-o", "no/such")

    def test_wrong_usage(self):
        self.refused(2, "needs --format", "export", self.sample)
        self.refused(2, "no format 'perf'; use blktrace", "export", self.sample, "--format=perf")
        self.refused(2, "needs a recording", "export", "--format=chrome")
        self.refused(2, "--by weighs", "export", self.sample, "--format=chrome", "--by=count")
        self.refused(2, "weighed by 'size'", "export", self.sample, "--format=folded", "--by=size")

    def test_a_full_disk_leaves_the_older_export(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

        self.file(scenes.commit())
        for kind, name in OUTPUTS.items():
            self.tool("export", self.sample, "--format", kind, "-o", name)
            before = sorted(self.folder.rglob("*"))
            self.refused(1, f"cannot write .*{name}", "export", "test.iot", "--format", kind,
                         "-o", name, preexec_fn=limit)
            self.assertEqual(sorted(self.folder.rglob("*")), before)

    def test_a_signal_leaves_nothing(self):
        for kind, name in OUTPUTS.items():
            with subprocess.Popen([tap.IOTRACECTL, "export", "-", "--format", kind, "-o", name],
                                  stdin=subprocess.PIPE, cwd=self.folder, bufsize=0) as export:
                export.stdin.write(rec.write(SAMPLE[:-1]))
                while len(self.names()) == 1 and export.poll() is None:
                    time.sleep(0.01)
                export.terminate()
                self.assertEqual(export.wait(), -signal.SIGTERM)
            self.assertEqual(self.names(), {"sample.iot"})

    def test_a_cut_recording_gives_a_whole_file(self):
        cut = self.file(rec.write(SAMPLE[:-1]))
        done = self.tool("export", cut, "--format", "chrome", "--errors", "--strict", status=3)
        self.assertIn("cut short", done.stderr)
        self.assertEqual([each["args"]["sector"] for each in json.loads(done.stdout)["traceEvents"]
                          if each["ph"] == "X"], [3])


tap.main()
