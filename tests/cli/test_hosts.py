#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Other distributions: 'make deps' with stand-ins for their package managers."""
import shutil

import tap
from common import Case, run

# Each has nothing installed but apt's pkg-config, and notes what it is asked to install.
STAND_INS = {
    "dnf": 'echo "$@" >"${0%/*}/asked"', "rpm": "exit 1", "id": "echo 0",
    "apt-get": 'echo "$@" >"${0%/*}/asked"',
    "dpkg-query": '[ "$4" = pkg-config ] && echo installed',
    "apt-cache": '[ "$2" = dh-dkms ] || [ "$2" = uftrace ] || exec seq 99999'}


class Dependencies(Case):
    def deps(self, programs, *groups):
        for name in "id", *programs:
            self.file(f"#!/bin/sh\n{STAND_INS[name]}\n".encode(), name).chmod(0o755)
        for name in "dirname", "env", "seq", "bash":
            (self.folder / name).symlink_to(shutil.which(name))
        return run(tap.TOP / "scripts/deps.sh", *groups, env={"PATH": str(self.folder)})

    def asked(self):
        return set((self.folder / "asked").read_text().split())

    def test_dnf(self):
        self.assertEqual(self.deps(["dnf", "rpm"], "build").returncode, 0)
        self.assertLess({"install", "gcc", "libnl3-devel", "libzstd-devel"}, self.asked())
        self.assertEqual([name for name in self.asked() if name.endswith("-dev")], [])

    def test_an_ubuntu_that_has_no_dh_dkms(self):
        self.deps(["apt-get", "apt-cache", "dpkg-query"], "deb")
        self.assertEqual({"dkms", "dh-dkms", "debhelper"} & self.asked(), {"dkms", "debhelper"})

    def test_an_installed_pkg_config_is_not_replaced(self):
        self.deps(["apt-get", "apt-cache", "dpkg-query"], "build")
        self.assertEqual({"gcc", "pkgconf", "--no-remove"} & self.asked(), {"gcc", "--no-remove"})

    def test_a_release_that_lacks_one_judge_gets_the_rest(self):
        done = self.deps(["apt-get", "apt-cache", "dpkg-query"], "build", "test")
        self.assertEqual({"gcc", "strace", "uftrace"} & self.asked(), {"gcc", "strace"})
        self.assertIn("has no uftrace", done.stderr)

    def test_another_manager_gets_a_list(self):
        done = self.deps([], "build")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "install your distribution's packages .* scdoc")


tap.main()
