#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The module's lock-free code. Judges: ThreadSanitizer, and herd7 with Linux's memory model."""
import re

import tap
from common import Case, run

FOLDER = tap.TOP / "tests/ordering"
SOURCES = ("block/inflight.[ch]", "core/buffer.[ch]", "core/cache.[ch]", "core/clock.h",
           "core/lua_facts.h", "core/table.h", "core/task_table.[ch]", "core/words.h")
WEAKER = ((r"smp_store_release\(", "WRITE_ONCE(*"), (r"smp_load_acquire\(", "READ_ONCE(*"),
          (r"smp_r?mb\(\);", ""), (r"cmpxchg\(", "cmpxchg_relaxed("))


class Threads(Case):
    def setUp(self):
        super().setUp()
        tap.needs("ThreadSanitizer")
        for source in (path for glob in SOURCES for path in (tap.TOP / "kmod").glob(glob)):
            for name in re.findall(r'#include [<"]((?:linux|compat)/(?!iotrace|types).*)[>"]',
                                   source.read_text()):
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).touch()

    def outcome(self, name, *flags):
        built = run("gcc", "-O1", "-g", "-fsanitize=thread", "-w", "-D_GNU_SOURCE", *flags,
                    "-include", FOLDER / "kernel.h", f"-I{self.folder}", f"-I{tap.TOP}/kmod",
                    f"-I{tap.TOP}/include/uapi", f"-I{tap.TOP}/include", "-o", self.folder / name,
                    FOLDER / f"{name}.c")
        self.assertEqual(built.returncode, 0, built.stderr)
        # The sanitizer cannot cope with the widest choice of addresses.
        done = run("env", "TSAN_OPTIONS=halt_on_error=1", "setarch", "-R", self.folder / name)
        return done.returncode, done.stderr

    def test_the_buffers(self):
        self.assertEqual(self.outcome("ring"), (0, ""))

    def test_the_tables(self):
        self.assertEqual(self.outcome("tables"), (0, ""))

    def test_no_fact_about_lua_passes_for_another(self):
        self.assertEqual(self.outcome("facts"), (0, ""))

    def test_a_weaker_release_is_caught(self):
        for name in "ring", "tables":
            self.assertIn("data race", self.outcome(name, "-DRELEASE=__ATOMIC_RELAXED")[1])


class Model(Case):
    def faults(self, *texts):
        """For each litmus test, whether its outcome can happen or it has a data race."""
        tap.needs("herd7")
        paths = [self.file(text.replace("C ", f"C {n}-", 1).encode(), f"{n}.litmus")
                 for n, text in enumerate(texts)]
        done = run(tap.TOP / "scripts/herd.sh", *paths)
        results = done.stdout.split("Test ")[1:]
        self.assertEqual(len(results), len(texts), done.stderr)
        return [" Never " not in result or "Flag " in result for result in results]

    @tap.long
    def test_each_ordering_holds_and_needs_each_of_its_barriers(self):
        for path in FOLDER.glob("*.litmus"):
            text = path.read_text()
            weakened = [text[:found.start()] + instead + text[found.end():]
                        for pattern, instead in WEAKER for found in re.finditer(pattern, text)]
            self.assertEqual(self.faults(text, *weakened), [False] + len(weakened) * [True], path)


tap.main()
