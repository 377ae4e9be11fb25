#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Programs in a root of their own, whose paths and links name other files on the host.
Their debug data is parsed only by a worker."""
import lzma
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path
from unittest import mock

import lua_support as lua
import tap

BUILD = "luajit2"
SCRIPT = "for i = 1, 200 do x = i .. '' .. #_G end print(0) io.flush() io.read()"
BUILD_ID = re.compile(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", re.S)
GUARD = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>
static pid_t tool;
__attribute__((constructor)) static void begin(void) { tool = getpid(); }
#define GUARD(name) long name(long a, long b, long c, long d, long e, long f, long g, long h) { \\
    if (getpid() == tool) _exit(99); \\
    return ((long (*)())dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g, h); }
"""


def output(*argv):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def functions(*words):
    return output(tap.IOTRACECTL, "list", "funcs", *words)


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(0o755)


class Roots(unittest.TestCase):
    """The program is at self.program, both on the host and under self.root."""

    def setUp(self):
        self.prefix, self.root = lua.scratch(), lua.scratch()
        self.program = self.prefix / "bin/luajit"
        self.original = lua.root(BUILD) / "usr/bin/luajit"
        own = self.original.read_bytes()
        other = own.replace(BUILD_ID.search(own)[1], bytes(20))
        self.put_both(self.program, own, other.replace(b"lua_gettop", b"lua_onhost"))
        for library in re.findall(r"(/\S+) \(", output("ldd", self.original)):
            put(self.inside(library), Path(library).read_bytes())

        names = (lua.library(BUILD) / "jit/vmdef.lua").read_bytes()
        self.put_both(self.prefix / "data/luajit-2.1/jit/vmdef.lua", names,
                      names.replace(b"tab.", b"host."))
        for share in self.prefix / "share", self.inside(self.prefix / "share"):
            share.symlink_to(self.prefix / "data")

    def inside(self, path):
        return self.root / Path(path).relative_to("/")

    def put_both(self, path, own, other):
        put(self.inside(path), own)
        put(path, other)

    def start(self, *wrapper, path="?.lua"):
        target = self.enterContext(lua.Program(
            [shutil.which("unshare"), "--map-root-user", *wrapper, self.program, "-e", SCRIPT],
            {"LUA_PATH": path}))
        target.hear()
        target.settle()
        return target

    def in_chroot(self, **more):
        return self.start(f"--root={self.root}", **more)

    def in_namespace(self, **more):
        return self.start("--mount", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"',
                          self.inside(self.prefix), self.prefix, **more)

    def assertOwnNames(self, target):
        self.assertRegex(target.text("ir", 1), r"FLOAD +\d+  tab\.")
        self.assertIn("in no function", target.error("pc", "&lua_gettop"))
        self.assertIn("no symbol", target.error("pc", "&lua_onhost"))

    def test_lua_in_a_chroot(self):
        self.assertOwnNames(self.in_chroot())

    def test_lua_in_a_mount_namespace(self):
        self.assertOwnNames(self.in_namespace())

    def test_lua_with_a_deleted_program(self):
        target = self.in_chroot()
        self.inside(self.program).unlink()
        self.inside(self.program).symlink_to(self.program)
        self.assertOwnNames(target)

    def test_package_path_stays_inside(self):
        self.inside(self.prefix / "share").unlink()
        climb = "/.." * len(self.root.parts)
        self.assertOwnNames(self.in_chroot(path=f"{climb}{self.prefix}/data/luajit-2.1/?.lua"))

    def test_core_takes_no_names_from_another_program(self):
        target = self.in_namespace(path=f"{self.prefix}/data/luajit-2.1/?.lua")
        core = lua.Target("--core", lua.take_core(target.pid))
        self.assertRegex(core.text("ir", 1), r"FLOAD +\d+  #\d")
        self.assertIn("no symbol", core.error("pc", "&lua_onhost"))
        shutil.copytree(self.inside(self.prefix), self.prefix, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("share"))
        self.assertOwnNames(core)

    def debug_files(self, link):
        """Gives the program a debug file at @link. The host's differs only in a name."""
        real = self.prefix / "real.debug"
        for path, name in (real, "of_the_host"), (self.inside(real), "of_its_own"):
            output("objcopy", f"--add-symbol={name}=.text:1,function", self.original, path)
        self.inside(link).parent.mkdir(parents=True, exist_ok=True)
        self.inside(link).symlink_to(real)

    def assertOwnDebugFile(self):
        target = self.in_chroot()
        self.assertEqual(re.findall(r"\bof_\w+", functions(*target.flags)), ["of_its_own"])
        self.assertIn("in no function", target.error("pc", "&of_its_own"))
        self.assertIn("no symbol", target.error("pc", "&of_the_host"))

    def test_debug_file_by_build_id(self):
        found = BUILD_ID.search(self.original.read_bytes())[1].hex()
        self.debug_files(f"/usr/lib/debug/.build-id/{found[:2]}/{found[2:]}.debug")
        self.assertOwnDebugFile()

    def test_debug_file_by_link(self):
        self.debug_files(self.prefix / "bin/real.debug")
        output("objcopy", "--remove-section=.gnu_debuglink", self.inside(self.program))
        output("objcopy", f"--add-gnu-debuglink={self.prefix}/real.debug",
               self.inside(self.program))
        self.assertOwnDebugFile()

    def test_the_hosts_debug_file_with_the_same_build_id(self):
        self.assertIn("_int_malloc", functions(*self.in_chroot().flags, "*alloc"))


class Worker(unittest.TestCase):
    """Each function of libdw that the tool imports ends the process, unless that is a child."""

    def setUp(self):
        names = re.findall(r" U (dw(?:arf|fl|elf)_\w+)", output("nm", "-D", tap.IOTRACECTL))
        self.assertIn("dwarf_next_cfi", names)
        self.folder = lua.scratch()
        source, self.guard = self.folder / "guard.c", self.folder / "guard.so"
        source.write_text(GUARD + "".join(f"GUARD({name})\n" for name in names))
        output("cc", "-shared", "-fPIC", "-o", self.guard, source)
        self.debug, self.program = self.folder / "own.debug", self.folder / "luajit"
        output("objcopy", "--add-symbol=own=.text:1,function", "--remove-section=.gnu_debuglink",
               lua.root(BUILD) / "usr/bin/luajit", self.debug)

    def start_stripped(self, flag):
        output("objcopy", "--strip-all", flag, self.debug, self.program)
        target = self.enterContext(lua.Program([self.program, "-e", SCRIPT], {}))
        target.hear()
        target.settle()
        self.enterContext(mock.patch.dict(os.environ, LD_PRELOAD=str(self.guard)))
        return target

    def with_mini_debug_info(self, packed):
        (self.folder / "packed").write_bytes(packed)
        return self.start_stripped(f"--add-section=.gnu_debugdata={self.folder}/packed")

    def test_debug_link_and_unwind_table(self):
        target = self.start_stripped(f"--add-gnu-debuglink={self.debug}")
        self.assertRegex(functions(self.program, "ow*"), r"\bown\b")
        self.assertIn("in no function", target.error("pc", "&own"))

    def test_mini_debug_info(self):
        target = self.with_mini_debug_info(lzma.compress(self.debug.read_bytes()))
        # The JIT's machine code may lie below the program.
        maps = Path(f"/proc/{target.pid}/maps").read_text()
        start = int(re.search(r"^(\w+)-.*/luajit$", maps, re.M)[1], 16)
        address = int(re.search(r"(\w+) [tT] own\n", output("nm", self.debug))[1], 16)
        self.assertIn(f"{start + address:#x}", target.error("val", "(GCtab*)&own"))

    def test_damaged_mini_debug_info(self):
        target = self.with_mini_debug_info(lzma.compress(self.debug.read_bytes())[:1000])
        self.assertIn("no symbol", target.error("pc", "&own"))
        self.assertIn("in no function", target.error("pc", "&lua_gettop"))


if __name__ == "__main__":
    tap.main()
