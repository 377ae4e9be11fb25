#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The tool loads the installed module when it needs it."""
from pathlib import Path

import tap
from devices import Disk
from guest import MODULE, ctl, run
from installed import MODULES, START, Installed


class Loading(Installed):
    def test_by_what_traces(self):
        done = ctl("start", "--format", "json", "--", *Disk("sda").reader(3))
        self.assertIn("loaded the iotrace module", done.stderr)
        self.assertEqual(done.stdout.count('"comm":"dd"'), 3)
        self.assertNotIn("loaded", ctl(*START).stderr)
        run("rmmod", "iotrace")
        self.assertIn("Ready", ctl("doctor").stdout)

    def test_not_by_the_others(self):
        for words in ["status"], ["stop"], ["mark", "text"]:
            self.assertNotLoaded(ctl(*words, check=False), "not loaded")

    def test_not_without_the_capability(self):
        for wrapper in ("setpriv", "--bounding-set", "-sys_module"), ("unshare", "-r"):
            self.assertNotLoaded(run(*wrapper, tap.IOTRACECTL, *START, check=False),
                                 "CAP_SYS_MODULE", "as root")

    def test_not_when_blacklisted(self):
        setting = Path("/run/modprobe.d/iotrace.conf")
        setting.parent.mkdir(exist_ok=True)
        setting.write_text("blacklist iotrace\n")
        self.addCleanup(setting.unlink)
        self.assertNotLoaded(ctl(*START, check=False), "modprobe iotrace")

    def test_one_built_for_another_kernel(self):
        (MODULES / MODULE.name).write_bytes(MODULE.read_bytes().replace(b" SMP ", b" PMS "))
        self.assertNotLoaded(ctl(*START, check=False), "Exec format error", "dkms status")


if __name__ == "__main__":
    tap.main()
