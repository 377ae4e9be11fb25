#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""scripts/guest.sh must fail when the guest does, or no selftest means anything."""
import concurrent.futures
import subprocess
import unittest

import tap


def guest(script, seconds=600):
    tap.needs("a guest")
    return subprocess.run([tap.TOP / "scripts/guest.sh", "-t", str(seconds), "sh", "-c", script],
                          capture_output=True, text=True, errors="replace")


class Runner(unittest.TestCase):
    def test_output_and_status_come_through(self):
        done = guest("echo out; echo err >&2; exit 7")
        self.assertEqual((done.returncode, done.stdout), (7, "out\n"))
        self.assertTrue(done.stderr.endswith("err\n"))

    @tap.long
    def test_guests_of_one_kernel_can_start_together(self):
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            for done in pool.map(guest, ["sleep 1000"] * 2, [1] * 2):
                self.assertIn("hung", done.stderr)

    @tap.long
    def test_crash(self):
        done = guest("echo c >/proc/sysrq-trigger")
        self.assertEqual(done.returncode, 125)
        self.assertIn("Kernel panic", done.stderr)

    def test_warning(self):
        done = guest("echo '<4>WARNING: made up by a test' >/dev/kmsg")
        self.assertEqual(done.returncode, 125)
        self.assertIn("made up by a test", done.stderr)

    @tap.long
    def test_leaked_uprobe(self):
        done = guest("echo '<4>uprobe: sh:1 failed to unregister, leaking uprobe' >/dev/kmsg")
        self.assertEqual(done.returncode, 125)
        self.assertIn("leaking uprobe", done.stderr)

    @tap.long
    def test_hang(self):
        done = guest("sleep 1000", seconds=2)
        self.assertEqual(done.returncode, 125)
        self.assertIn("hung", done.stderr)


if __name__ == "__main__":
    tap.main()
