#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The tool with a module that is not its own release's."""
import tap
from devices import Disk
from guest import MODULE, Case, ctl, run


class Versions(Case):
    def setUp(self):
        super().setUp()
        self.version = ctl("--version").stdout.split()[1]

    def swap(self, *module):
        run("rmmod", "iotrace")
        run("insmod", *module)
        self.addCleanup(run, "rmmod", "iotrace")

    def check_stranger(self, protocol, *words):
        built = MODULE.resolve().parent
        self.swap(built.with_name(built.name.replace("guest", "stranger")) / "iotrace.ko",
                  f"protocol={protocol}")
        self.assertRefused(ctl("start", check=False), 1, "77.7", self.version, *words)
        self.assertIn("77.7", ctl("doctor", check=False).stdout)

    def test_another_projects_module(self):
        self.check_stranger(0, "Open-CAS")

    def test_release_without_the_feature(self):
        self.check_stranger(1, "does not support")

    def test_release_with_another_protocol(self):
        self.check_stranger(2, "protocol 2")

    def test_other_release_that_has_the_features(self):
        other, path = "9" + self.version[1:], self.file()
        path.write_bytes(MODULE.read_bytes().replace(f"{self.version}\0".encode(),
                                                     f"{other}\0".encode()))
        self.swap(path)
        self.assertEqual(len(self.trace_command("--", *Disk("sda").reader(3)).rows), 3)
        self.assertIn(f"the module is {other} and iotracectl is {self.version}",
                      ctl("doctor").stdout)


if __name__ == "__main__":
    tap.main()
