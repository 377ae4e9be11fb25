#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The tool loads the installed module when it needs it."""
import errno
import os
import socket
import struct
from pathlib import Path

import tap
from devices import Disk
from guest import MODULE, SYSFS_MODULE, ctl, run
from installed import MODULES, START, Installed

NOBODY = 65534
NETLINK_GENERIC, GENL_ID_CTRL, NLM_F_REQUEST = 16, 16, 1
NLMSG_ERROR, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME = 2, 3, 2


def look_up_family():
    """Returns the errno with which the kernel answers nobody's lookup, or 0 if it finds it."""
    body = struct.pack("BBxxHH8s", CTRL_CMD_GETFAMILY, 1, 12, CTRL_ATTR_FAMILY_NAME, b"iotrace")
    os.seteuid(NOBODY)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC) as link:
            link.send(struct.pack("IHHII", 16 + len(body), GENL_ID_CTRL, NLM_F_REQUEST, 1, 0)
                      + body)
            kind, error = struct.unpack_from("4xH10xi", link.recv(65536))
    finally:
        os.seteuid(0)
    return -error if kind == NLMSG_ERROR else 0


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

    def test_not_by_a_users_lookup_of_the_family(self):
        self.assertEqual(look_up_family(), errno.ENOENT)
        self.assertFalse(SYSFS_MODULE.exists())
        self.assertIn("loaded the iotrace module", ctl(*START).stderr)
        self.assertEqual(look_up_family(), 0)

    def test_not_by_a_user(self):
        user = "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"
        for words in START, ["status"]:
            self.assertNotLoaded(run(*user, tap.IOTRACECTL, *words, check=False),
                                 "modprobe iotrace", "as root")

    def test_not_another_projects_module(self):
        built = MODULE.resolve().parent
        stranger = built.with_name(built.name.replace("guest", "stranger")) / "iotrace.ko"
        (MODULES / MODULE.name).write_bytes(stranger.read_bytes())
        run("depmod")
        self.assertNotLoaded(ctl(*START, check=False), "not loaded")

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
