#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The probes with which Kbuild finds what a kernel has."""
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap

COMPAT = tap.TOP / "kmod/compat"
SAMPLE = """#include <linux/types.h>
void fput(void), fd_not_exported(void);
#include "probe.h"
PROBE_NAME(HAVE_A, atomic_t);
PROBE_NAME(HAVE_B, no_such_name);
PROBE_STRUCT(HAVE_C, list_head);
PROBE_STRUCT(HAVE_D, no_such_tag);
PROBE_MEMBER(HAVE_E, list_head, next);
PROBE_MEMBER(HAVE_F,
             list_head, no_such_member);
PROBE_TYPE(HAVE_G, (u8)0, unsigned char);
PROBE_TYPE(HAVE_H, (u8)0, long);
PROBE_EXPORT(HAVE_X, fput);
PROBE_EXPORT(HAVE_Y, fd_not_exported);
"""


def probes():
    return {name for path in COMPAT.glob("features/*.c")
            for name in re.findall(r"^PROBE_\w+\((\w+),", path.read_text(), re.M)}


class Probes(unittest.TestCase):
    def build(self, text=None, *settings, series="6.12"):
        """Runs the probes in @text, or the module's own. Returns the messages and the answers."""
        tap.needs("a kernel's headers")
        kernel = Path(subprocess.check_output([tap.TOP / "scripts/kernel.sh", series],
                                              text=True).strip())
        # A kernel's make may run in another root, which has the checkout.
        (tap.TOP / "build").mkdir(exist_ok=True)
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir=tap.TOP / "build")))
        shutil.copytree(COMPAT / "features", folder / "kmod/compat/features",
                        ignore=shutil.ignore_patterns("*.c") if text else None)
        for name in "Kbuild", "dkms.conf":
            shutil.copy(tap.TOP / name, folder)
        if text:
            (folder / "kmod/compat/features/sample.c").write_text(text)
        (folder / "kmod/main.c").touch()
        make = kernel / "make" if (kernel / "make").exists() else "make"
        done = subprocess.run([make, "-s", "-C", kernel / "build", f"M={folder}", *settings,
                               "kmod/main.o"], capture_output=True, text=True, cwd=tap.TOP)
        if done.returncode:
            self.assertEqual([*folder.rglob("*.have"), *folder.glob("features.h")], [])
            return done.stderr, None
        lines = (folder / "features.h").read_text().splitlines()
        return done.stderr, {name: int(value) for _, name, value in map(str.split, lines)}

    def test_each_probe_is_used_and_each_answer_has_a_probe(self):
        text = "".join(path.read_text() for path in COMPAT.parent.glob("*/*.[ch]"))
        self.assertEqual(set(re.findall(r"\bHAVE_\w+", text)) - {"HAVE_NAME"},
                         probes() - {"HAVE_VERITY_DIGEST"})
        self.assertNotRegex(text, r"(ifn?def |defined\()HAVE_")

    def test_answers(self):
        messages, answers = self.build(SAMPLE)
        self.assertEqual(answers,
                         {f"HAVE_{name}": 1 - at % 2 for at, name in enumerate("ABCDEFGHXY")},
                         messages)

    @tap.long
    def test_any_other_error_stops_the_build_and_is_shown(self):
        for more, settings, shown in (
                ("", ["CC=no-such-compiler"], "no-such-compiler"),
                ("#include <linux/no_such_header.h>", [], "no_such_header.h"),
                ("#error broken header", [], "broken header"),
                ("PROBE_NAME(HAVE_I, atomic_t)\nPROBE_NAME(HAVE_J, a b);", [], "sample.c:1"),
                ("PROBE_MEMBER(HAVE_I, list_haed, next);", [], "list_haed"),
                ("PROBE_TYPE(HAVE_I, &no_such_function, void (*)(void));", [], "no_such_function"),
                ("PROBE_TYPE(HAVE_I, (u8)0, unsigned chra);", [], "chra"),
                ("PROBE_NAEM(HAVE_I, atomic_t);", [], "sample.c:15")):
            with self.subTest(more=more, settings=settings):
                messages, answers = self.build(f"{SAMPLE}{more}\n", *settings)
                self.assertIsNone(answers)
                self.assertIn(shown, messages)
                self.assertIn("cannot tell what this kernel has", messages)

    @tap.long
    def test_no_name_is_misspelt(self):
        """Such a probe would say no on every kernel."""
        answers = [self.build(series=series)[1] for series in ("5.10", "6.1", "7")]
        never = {name for name in probes() if not any(each[name] for each in answers)}
        # Only kernels between these have the first two. Debian's 5.10 is too late for the last.
        self.assertEqual(never, {"HAVE_EXECUTE_DISK", "HAVE_EXECUTE_END_IO", "HAVE_RQ_EVENT_QUEUE"})


if __name__ == "__main__":
    tap.main()
