#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Lockdown cannot be undone, so this file's name makes it run last."""
from pathlib import Path

import tap
from devices import Disk
from guest import Case, ctl, tally


class Lockdown(Case):
    def test_integrity(self):
        lockdown = Path("/sys/kernel/security/lockdown")
        lockdown.write_text("integrity")
        self.assertIn("[integrity]", lockdown.read_text())
        with self.both_engines("-d", "sda") as traces:
            Disk("sda").read(10)
        self.assertEqual(tally(traces[0].rows, "comm"), {("dd",): 10})
        self.assertIn("lockdown", ctl("doctor").stdout)


if __name__ == "__main__":
    tap.main()
