#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Installing, and building through dkms. Nothing is written outside a test's folder."""
import os
from pathlib import Path

import tap
from common import RELEASE, Case, run

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"

# Stands in for dkms and the module loaders, and notes each call.
STAND_IN = """#!/bin/sh
cd "${0%/*}"
echo "${0##*/} $*" >>calls
added=added-${2#*/}
case $1 in
status) [ ! -e "$added" ] || echo added ;;
add) : >"$added" ;;
remove) rm "$added" ;;
install) [ "$4" != headerless ] ;;
esac
"""


def files_in(folder):
    return {str(path.relative_to(folder)): path.stat().st_mode & 0o777
            for path in folder.rglob("*") if path.is_file()}


class Install(Case):
    def setUp(self):
        super().setUp()
        self.calls = self.file(b"", "calls")
        for name in "dkms", "modprobe", "insmod", "rmmod":
            self.file(STAND_IN.encode(), name).chmod(0o755)
        self.file(b"#!/bin/sh\nexit 1\n", "dpkg-query").chmod(0o755)

    def guarded_make(self, *args, succeeds=True):
        done = self.make(*args, path=f"{self.folder}:{PATH}")
        self.assertEqual(done.returncode == 0, succeeds, done.stderr)
        return done.stderr

    def test_into_a_destdir_and_out_again(self):
        stage = self.folder / "a stage"
        for variables, prefix, source in (([], "usr/local", "usr/src"),
                                          (["PREFIX=/opt/io"], "opt/io", "opt/io/src")):
            self.addCleanup(os.umask, os.umask(0o077))
            self.guarded_make("install", f"DESTDIR={stage}", *variables)
            found = files_in(stage)
            self.assertEqual(found.pop(f"{prefix}/bin/iotracectl"), 0o755)
            self.assertEqual(set(found.values()), {0o644})
            for name in (f"{prefix}/share/man/man8/iotracectl.8",
                         f"{prefix}/share/bash-completion/completions/iotracectl",
                         f"{prefix}/include/linux/iotrace.h",
                         f"{prefix}/include/linux/iotrace_record.h",
                         f"{source}/iotrace-{RELEASE}/dkms.conf"):
                self.assertIn(name, found)
            for page in (tap.TOP / "docs").rglob("*.md"):
                self.assertIn(f"{prefix}/share/doc/iotrace/{page.relative_to(tap.TOP / 'docs')}",
                              found)
            for unit in (tap.TOP / "scripts").glob("*.service"):
                self.assertEqual([name for name in found if name.endswith(unit.name)],
                                 [f"{prefix}/lib/systemd/system/{unit.name}"])
            self.assertIn(RELEASE, run(stage / prefix / "bin/iotracectl", "--version").stdout)

            other = stage / prefix / "include/linux/other.h"
            other.touch()
            self.guarded_make("uninstall", f"DESTDIR={stage}", *variables)
            other.unlink()
            self.assertEqual(files_in(stage), {})
        self.assertEqual(self.calls.read_text(), "")

    def test_registers_only_with_dkms_and_loads_nothing(self):
        prefix, module = self.folder / "prefix", f"iotrace/{RELEASE}"
        for target in "install", "install", "uninstall", "uninstall":
            self.guarded_make(target, f"PREFIX={prefix}", "KVER=6.99")
        self.assertEqual([line for line in self.calls.read_text().splitlines()
                          if not line.startswith("dkms status")],
                         2 * [f"dkms add {module} --sourcetree {prefix}/src",
                              f"dkms install {module} -k 6.99", f"dkms remove {module} --all"])
        self.assertEqual(files_in(prefix), {})

    def test_replaces_an_older_release_but_not_a_namesake(self):
        prefix = self.folder / "prefix"
        self.guarded_make("install", f"PREFIX={prefix}", "VERSION=0.0.1")
        (prefix / "src/iotrace-21.6").mkdir()
        self.guarded_make("install", f"PREFIX={prefix}")
        self.assertIn("dkms remove iotrace/0.0.1 --all", self.calls.read_text())
        self.assertEqual({path.name for path in (prefix / "src").iterdir()},
                         {"iotrace-21.6", f"iotrace-{RELEASE}"})

    def test_leaves_the_packages_alone(self):
        self.file(b"#!/bin/sh\necho installed\n", "dpkg-query")
        for target in "install", "uninstall":
            self.assertIn("apt purge", self.guarded_make(
                target, f"PREFIX={self.folder}/prefix", succeeds=False))
        self.assertEqual(self.calls.read_text(), "")

    def test_the_packages_have_the_releases_number(self):
        self.assertIn(f"iotrace ({RELEASE}) ",
                      (tap.TOP / "debian/changelog").read_text().splitlines()[0])

    def test_failures_say_what_to_do(self):
        self.assertIn("install that kernel's headers", self.guarded_make(
            "install", f"PREFIX={self.folder}/prefix", "KVER=headerless", succeeds=False))
        self.assertIn("give an absolute path", self.guarded_make(
            "install", f"DESTDIR={self.folder}/", "PREFIX=usr", succeeds=False))
        self.assertRegex(self.guarded_make("module", f"KDIR={self.folder}/none", succeeds=False),
                         "No kernel headers in .*none.*apt install linux-headers-.*KDIR=")

    @tap.long
    def test_dkms_builds_for_a_kernel_that_is_not_running(self):
        tap.needs("a kernel's headers")
        kernel = Path(run(tap.TOP / "scripts/kernel.sh", "6.12", check=True).stdout.strip())
        release = (kernel / "release").read_text().strip()
        stage, tree, modules = (self.folder / name for name in ("stage", "tree", "modules"))
        self.guarded_make("install", f"DESTDIR={stage}")
        tree.mkdir()
        (modules / release).mkdir(parents=True)

        # dkms installs only as root. With a program to sign with, it would make a key in
        # /var/lib/dkms, and its depmod knows only /lib/modules.
        as_root = ["unshare", "--map-root-user"] if os.getuid() else []
        env = {"PATH": PATH, "TMPDIR": str(self.folder), "sign_file": str(self.sample)}
        headers = "-k", release, "--kernelsourcedir", kernel / "build"
        for step in (["add", "--sourcetree", stage / "usr/src"], ["build", *headers],
                     ["install", *headers, "--no-depmod"]):
            done = run(*as_root, "dkms", *step, f"iotrace/{RELEASE}", "--dkmstree", tree,
                       "--installtree", modules, env=env)
            logs = "".join(path.read_text() for path in tree.rglob("make.log"))
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr + logs)
            if step[0] == "build":
                self.assertIn(f"{self.sample} not found, modules won't be signed", done.stdout)

        module, = (modules / release / "updates/dkms").glob("iotrace.ko*")
        self.assertEqual(run("modinfo", "-F", "vermagic", module, env=env).stdout.split()[0],
                         release)
        self.assertEqual(run("modinfo", "-F", "version", module, env=env).stdout.strip(), RELEASE)


tap.main()
