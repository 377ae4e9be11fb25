# SPDX-License-Identifier: GPL-2.0
"""A guest in which the module is installed, and not loaded."""
import os
import shutil
from pathlib import Path

from guest import MODULE, SYSFS_MODULE, Case, run

MODULES = Path("/lib/modules") / os.uname().release
START = "start", "--duration", "10ms"


class Installed(Case):
    def setUp(self):
        """The kernel's modules give way to a folder with only this one, which is not loaded."""
        if SYSFS_MODULE.exists():
            run("rmmod", "iotrace")
        run("mount", "-t", "tmpfs", "modules", "/lib/modules")
        self.addCleanup(run, "umount", "/lib/modules")
        MODULES.mkdir()
        shutil.copy(MODULE, MODULES)
        run("depmod")

    def assertNotLoaded(self, done, *words):
        self.assertRefused(done, 1, *words)
        self.assertFalse(SYSFS_MODULE.exists())
