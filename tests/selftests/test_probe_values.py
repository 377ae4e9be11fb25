#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Values that take more than a general register: of USDT probes, and of functions by DWARF."""
import os

import tap
from devices import Disk, mount
from guest import IS_ARM64, Case, ctl
from probe_support import BUILT, Recorded

SLICES = ["apple", "", "xxx", "x" * 1023, "to its end", None]


def arguments(traced, name):
    return [hit["args"] for hit in traced.json.of("usdt") if hit["name"] == name]


class Operands(Case):
    def setUp(self):
        super().setUp()
        self.text = mount(self, Disk("vda")) / "string"
        self.text.write_text("on disk")
        os.sync()

    def test_vectors_wide_numbers_and_slices(self):
        traced = Recorded(["--usdt=fix:*", "--func=take_slice", "--span=fix:job,arg1",
                           "--args=vectors=str", "--args=slice=str:arg2",
                           "--args=fix:job*=str:arg2,skip", "--args=take_slice=skip,str:arg1"],
                          [BUILT / "unusual", self.text], compare=False)
        self.assertEqual(arguments(traced, "vectors"),
                         [[text, -n, str((n + 1 << 64) - n), n + 0.5, n + 0.25]
                          for n, text in enumerate(["in memory", "on disk", "on disk"], 1)])
        self.assertEqual(arguments(traced, "floats"), [[2.5, 0.1, 5, 1.1], [-1e300, 3, -2e300, 4]])
        self.assertEqual(arguments(traced, "wide"),
                         [[0.1, 7, 7], ["-1e+400", str(-2**100), str(2**128 - 2**100)]])
        self.assertEqual([text for text, _ in arguments(traced, "slice")], SLICES)
        self.assertEqual([call["args"][0] for call in traced.json.of("call")], SLICES)
        self.assertEqual([(span["args"], span["end"]) for span in traced.json.of("span")],
                         [(["one"], "return"), (["two"], "open")])

    def test_statics_that_share_a_name(self):
        for name in "unusual", "unusual-lld", "unusual-debug":
            with self.subTest(name):
                traced = Recorded(["--usdt=twin:*"], [BUILT / name, self.text], compare=False)
                right, unknown = [[1, 101], [2, 201]], [[1, None], [2, None]]
                self.assertEqual(arguments(traced, "uses"), right)
                # On arm64, GCC names a label of its own in place of the variable.
                self.assertEqual(arguments(traced, "in_static"), unknown if IS_ARM64 else right)
                # lld lists a hidden function with the other symbols of its source file.
                is_known = name != "unusual" and not IS_ARM64
                self.assertEqual(arguments(traced, "only_names"), right if is_known else unknown)
                self.assertEqual("will show as ?" in traced.messages, not is_known)

    def test_bad_lengths(self):
        for flag, *words in (("--args=slice=str:arg1", "another argument"),
                             ("--args=slice=str:5", "str:arg2"),
                             ("--args=slice=str:arg3", "has 2 arguments"),
                             ("--retval=take_slice=str:arg2", "give str")):
            self.assertRefused(ctl("start", "--usdt=slice", "--func=take_slice", flag, "--",
                                   BUILT / "unusual", check=False), 2, *words)


tap.main()
