#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""These cases bar modules for good, so this file's name makes it run after lockdown's."""
from pathlib import Path

import tap
from guest import ctl
from installed import START, Installed


class Refusal(Installed):
    """In the order in which the kernel's checks hide one another."""

    def test_1_lockdown(self):
        lockdown = Path("/sys/kernel/security/lockdown")
        if "[none]" in lockdown.read_text():
            lockdown.write_text("integrity")
        self.assertNotLoaded(ctl(*START, check=False), "signature", "mokutil --import")

    def test_2_enforced_signatures(self):
        Path("/sys/module/module/parameters/sig_enforce").write_text("1")
        self.assertNotLoaded(ctl(*START, check=False), "Key was rejected", "mokutil --import")
        self.assertRegex(ctl("doctor", check=False).stdout, "fail +module .*mokutil --import")

    def test_3_modules_disabled(self):
        Path("/proc/sys/kernel/modules_disabled").write_text("1")
        self.assertNotLoaded(ctl(*START, check=False), "modules_disabled")


if __name__ == "__main__":
    tap.main()
