#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""'list usdt' and 'list funcs', judged by binutils."""
import ctypes
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap
from common import run

FIXTURES = tap.TOP / "tests/fixtures/elf"
LIB = "/usr/lib/x86_64-linux-gnu/"
UNSAFE = re.compile(r"(v|k|call|lock|notrack|rep[nz]* [^r]|sys|int|ud|hlt|pushf|popf|i?div|[cdes]s "
                    r"|data16|loop|jrcxz|xbegin|xchg +%r8)")


def output(*argv, **more):
    return run(*argv, check=True, **more).stdout


def postgres():
    tap.needs("PostgreSQL")
    return os.environ["SYSTEM_TOOLS"] + "/root/usr/lib/postgresql/15/bin/postgres"


def rows(*argv):
    text = output(tap.IOTRACECTL, "list", "--format", "json", *argv)
    return [json.loads(line) for line in text.splitlines()]


def disassemble(path):
    text = output("objdump", "-d", "--no-show-raw-insn", path)
    return {int(at, 16): insn for at, insn in re.findall(r"^ +(\w+):\t(.*)", text, re.M)}


def inlined_calls(path, name):
    text = output("llvm-dwarfdump", path)
    return len(re.findall(rf'inlined_subroutine\n.*abstract_origin.*"{re.escape(name)}"', text))


class List(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def build(self, source, *flags):
        output("gcc", "-O2", *flags, "-o", self.folder / "program", FIXTURES / source)
        return self.folder / "program"

    def refused(self, words, *argv):
        done = subprocess.run([tap.IOTRACECTL, "list", *argv], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout, done.stderr.count("\n")), (1, "", 1))
        self.assertIn(words, done.stderr)

    def test_probes_equal_readelf(self):
        for path in postgres(), "/usr/bin/python3.11", LIB + "libstdc++.so.6":
            notes = re.findall(r"Provider: (.*)\n +Name: (.*)\n +Location: (\w+),.*Semaphore: (\w+)"
                               r"\n +Arguments: (.*)", output("readelf", "-n", path))
            found = rows("usdt", path)
            self.assertCountEqual(
                [(p, n, int(at, 16), int(sem, 16), args) for p, n, at, sem, args in notes],
                [(r["provider"], r["name"], int(r["address"], 16), int(r.get("semaphore", "0"), 16),
                  r["operands"]) for r in found])
            self.assertEqual({row["traceable"] for row in found}, {True})
        row, = rows("usdt", postgres(), "sdt_postgresql:checkpoint__d*")
        self.assertEqual(row["arg_types"], ["s32"] * 5)

    def test_operands_of_both_compilers(self):
        for compiler in "gcc", "clang":
            for name in "main", "other":
                output(compiler, "-O2", "-c", f"-DENTRY={name}", "-ffreestanding", "-o",
                       self.folder / name, "-DOPERANDS=-4@counter(%%rip) 8@%%rdi",
                       FIXTURES / "operands.c")
            program = self.folder / "program"
            for names in ["main"], ["main", "other"]:
                output(compiler, "-o", program, *(self.folder / name for name in names))
                self.assertEqual({(r["name"], *r["arg_types"]) for r in rows("usdt", program)},
                                 {("plain", "s64", "u8", "s32"), ("local", "s32", "u64")})

    def test_sites_agree_with_objdump(self):
        for path in LIB + "libc.so.6", LIB + "libsqlite3.so.0", postgres():
            code, found = disassemble(path), rows("funcs", path)
            returns = {at for at, insn in code.items() if re.match(r"(repz |bnd )?ret", insn)}
            for row in found:
                for site in row["sites"]:
                    self.assertNotRegex(code[int(site["address"], 16)], "^" + UNSAFE.pattern)
                if row["coverage"] in ("full", "partial"):
                    spans = [(int(p["address"], 16), p["bytes"]) for p in [row, *row["cold"]]]
                    self.assertEqual(
                        {at for start, size in spans
                         for at in returns.intersection(range(start, start + size))},
                        {int(s["address"], 16) for s in row["sites"] if s["kind"] == "return"})
            self.assertGreater(sum(row["coverage"] == "full" for row in found), .9 * len(found))

    def test_names_and_cold_parts(self):
        program = self.build("classes.cc", "-rdynamic")
        row, = rows("funcs", program, "ns::Box::get")
        self.assertEqual(output("c++filt", row["symbols"][0]), "ns::Box<int>::get(int) const\n")
        cold = int(re.search(r"(\w+) t split.cold", output("nm", program))[1], 16)
        before, = rows("funcs", program, "split*")
        self.assertEqual([int(part["address"], 16) for part in before["cold"]], [cold])
        output("strip", program)
        self.assertEqual(rows("funcs", program, "split*"), [before])

    def test_debug_link_needs_its_crc(self):
        program, debug = self.build("shapes.S", "-Wl,--build-id=none"), self.folder / "debug"
        output("objcopy", "--only-keep-debug", program, debug)
        output("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
        self.assertEqual(len(rows("funcs", program, "tails")), 1)
        debug.write_bytes(debug.read_bytes() + b"\0")
        self.refused("stripped", "funcs", program, "tails")

    def test_an_ifunc_is_its_variants(self):
        """The loader says where in libc each one leads in this process."""
        libc, maps = ctypes.CDLL("libc.so.6"), Path("/proc/self/maps").read_text()
        base = int(re.search(r"^(\w+)-.*/libc.so.6$", maps, re.M)[1], 16)
        names = set(re.findall(r"IFUNC .* (\w+)@@GLIBC_2",
                               output("readelf", "-W", "--dyn-syms", LIB + "libc.so.6")))
        self.assertLessEqual({"memcpy", "strlen", "time"}, names)
        nameless = self.folder / "libc.so.6"
        output("objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", LIB + "libc.so.6",
               nameless)
        for path in LIB + "libc.so.6", nameless:
            found = rows("funcs", path)
            for name in names:
                own = [row for row in found if name in row["symbols"]]
                if name.strip("_") in ("time", "gettimeofday"):
                    self.assertIn("vDSO", own[0]["reason"])
                else:
                    chosen = ctypes.cast(getattr(libc, name), ctypes.c_void_p).value - base
                    self.assertIn(hex(chosen), [row["address"] for row in own if row["sites"]])

    def test_a_library_for_the_processors_level(self):
        source, script = self.folder / "source.c", self.folder / "program"
        source.write_text("int price(void) { return 1; }")
        for folder in ".", *(f"glibc-hwcaps/x86-64-v{level}" for level in (2, 3, 4, 9)):
            (self.folder / folder).mkdir(parents=True, exist_ok=True)
            output("gcc", "-shared", "-o", self.folder / folder / "libprice.so", source)
        source.write_text("int price(void); int main(void) { return price(); }")
        output("gcc", "-o", script, source, f"-L{self.folder}", "-lprice")
        chosen = set()
        for without in "NONE", "AVX512F", "AVX2", "SSE4_2":
            env = {"LD_LIBRARY_PATH": str(self.folder), "PATH": os.environ["PATH"],
                   "GLIBC_TUNABLES": f"glibc.cpu.hwcaps=-{without}"}
            path = re.search(r"libprice.so => (\S+)", output("ldd", script, env=env))[1]
            listed = output(tap.IOTRACECTL, "list", "funcs", "libprice", "price", env=env)
            self.assertEqual(listed.splitlines()[0], f"# {path}")
            chosen.add(path)
        self.assertGreater(len(chosen), 1)

    def test_generics_of_rust_by_their_plain_names(self):
        tap.needs("rustc")
        program = self.folder / "store"
        for flags, start in ([], ("_ZN", "_R")), (["-Csymbol-mangling-version=v0"], "_R"):
            output("rustc", *flags, "-o", program, FIXTURES / "store.rs")
            for name in "store::save", "store::Shelf::put", "<store::Shelf as store::Sink>::flush":
                found = rows("funcs", program, name)
                self.assertEqual([row["name"] for row in found], 2 * [name])
                self.assertTrue(all(row["symbols"][0].startswith(start) for row in found))
        row, = rows("funcs", program, "store::save::<u8>")
        self.assertRegex(output("c++filt", row["symbols"][0]), r"::save::<u8>$")

    def test_go_entry_follows_the_stack_check(self):
        program = self.folder / "grow"
        output("go", "build", "-o", program, FIXTURES / "grow.go",
               env={**os.environ, "GOCACHE": str(self.folder / "cache")})
        row, = rows("funcs", program, "main.depth")
        site, *exits = row["sites"]
        text = output("objdump", "--disassemble=main.depth", program)
        self.assertEqual(site["address"], "0x" + re.search(r"jbe .*\n +(\w+):", text)[1])
        self.assertEqual([each["address"] for each in exits],
                         ["0x" + at for at in re.findall(r"(\w+):.*\tret", text)])
        self.assertEqual({row["name"] for row in rows("funcs", program, "main.(*box).get")},
                         set(re.findall(r" T (main.\(\*box\[.*\]\).get)", output("nm", program))))
        name = "runtime.acquirem"
        inlined = inlined_calls(program, name)
        self.assertGreater(inlined, 10)
        self.refused(f"{name} was inlined everywhere, in {inlined} places", "funcs", program, name)
        self.assertEqual(rows("funcs", program, "runtime.sigtramp*")[0]["sites"], [])

    def test_inlined_calls_in_split_dwarf(self):
        tap.needs("clang")
        source = self.folder / "folded.c"
        source.write_text("static volatile int sum; static inline void fold(int n) { sum += n; }\n"
                          "void NAME(int n) { fold(n); if (sum) fold(3); }\n")
        builds = ("gcc", 4, "dwp"), ("gcc", 5, None), ("clang", 5, "llvm-dwp")
        for compiler, version, packer in builds:
            with self.subTest(compiler=compiler, version=version):
                whole, program = self.folder / "whole", self.folder / f"{compiler}-{version}"
                for path, *flags in (whole,), (program, "-gsplit-dwarf"):
                    for name in "one", "two":
                        output(compiler, "-O2", "-g", f"-gdwarf-{version}", *flags, "-fPIC", "-c",
                               f"-DNAME={name}", "-o", f"{name}.o", source, cwd=self.folder)
                    output(compiler, "-shared", "-o", path, "one.o", "two.o", cwd=self.folder)
                count = inlined_calls(whole, "fold")
                self.refused(f"everywhere, in {count} places", "funcs", program, "fold")
                if packer:
                    output(packer, "-o", f"{program}.dwp", "one.dwo", "two.dwo", cwd=self.folder)
                (self.folder / "one.dwo").unlink()
                self.refused(f"in {count} places" if packer else f"in at least {count // 2} places",
                             "funcs", program, "fold")

    def test_process_whose_program_is_deleted(self):
        program = shutil.copy("/bin/cat", self.folder)
        with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                              env={"LD_PRELOAD": "libstdc++.so.6"}) as child:
            child.stdin.write(b"x")
            child.stdout.read(1)
            os.unlink(program)
            self.assertEqual(len(rows("usdt", "--pid", str(child.pid), "libstdcxx:*")), 3)
        self.refused("no process", "usdt", "--pid", str(child.pid))

    def test_unusable_probe(self):
        program = self.build("shapes.S")
        content = bytearray(program.read_bytes())
        content[rows("usdt", program, "memory")[0]["offset"]] = 0xc3
        program.write_bytes(content)
        self.assertEqual(rows("usdt", program, "memory")[0]["reason"], "is not on a nop")

    def test_no_match_gives_its_reason(self):
        source, program = self.folder / "source.c", self.folder / "program"
        source.write_text("""
            int counter;
            void elsewhere(int);
            static __attribute__((noinline)) void scaled(int by) { elsewhere(counter * by); }
            static void folded(void) { counter++; }
            void entry(void) { folded(); scaled(3); scaled(3); }""")
        self.build(source, "-g", "-shared", "-fPIC")
        self.assertIn(" scaled.constprop", output("nm", program))
        for name, words in (("scaled", "give 'scaled.*'"), ("counter", "is a variable"),
                            ("elsewhere", "only uses it"),
                            ("folded", "everywhere, in 1 place, so trace a caller such as entry")):
            self.refused(words, "funcs", program, name)
        output("objcopy", "--only-keep-debug", program)
        self.refused("only debug data", "funcs", program, "entry")
        self.refused("/libc.so.6' as the FILE", "funcs", "libpthread", "pthread_create")
        source.write_text("int JLI_Launch(void); int start(void) { return JLI_Launch(); }")
        self.refused("a method of Java cannot be probed", "funcs",
                     self.build(source, "-shared", "-fPIC"), "app.Log.flush")

    def test_refusals(self):
        path, good = self.folder / "file", self.build("shapes.S").read_bytes()
        self.refused("near names are tails", "funcs", self.folder / "program", "tials")
        self.refused("fix:memory", "usdt", self.folder / "program", "fix:memroy")
        for words, content in (("run by '/bin/sh'", b"#!/bin/sh\n"), ("not an ELF", b""),
                               ("damaged", good[:1000]), ("32-bit", good[:4] + b"\1" + good[5:]),
                               ("another processor", good[:18] + b"\xb7" + good[19:])):
            path.write_bytes(content)
            self.refused(words, "funcs", path)
        os.mkfifo(self.folder / "fifo")
        self.refused("not a regular file", "usdt", self.folder / "fifo")


if __name__ == "__main__":
    tap.main()
