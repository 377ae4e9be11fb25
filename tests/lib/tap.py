# SPDX-License-Identifier: GPL-2.0
"""Runs a file's unittest cases as a kselftest. CASE=TEXT keeps those with TEXT in their name."""
import os
import sys
import time
import unittest
from pathlib import Path

import ksft

TOP = Path(__file__).resolve().parents[2]
IOTRACECTL = str(TOP / "iotracectl")

# kselftest's runner preloads stdbuf's library, which must not reach the programs under test.
os.environ.pop("LD_PRELOAD", None)


def cases(suite):
    for item in suite:
        yield from cases(item) if isinstance(item, unittest.TestSuite) else [item]


def run_case(case):
    result = unittest.TestResult()
    began = time.monotonic()
    case.run(result)
    for part, text in result.errors + result.failures:
        for line in f"{part}\n{text}".splitlines():
            ksft.print_msg(line)
    name = f"{case.id().removeprefix('__main__.')} ({time.monotonic() - began:.1f} s)"
    if result.skipped:
        ksft.test_result_skip(name)
    else:
        ksft.test_result(result.wasSuccessful(), name)


def main():
    """Each case stands alone: there is no setUpClass, so share costly things with a cache."""
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    suite = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    chosen = [case for case in cases(suite) if os.environ.get("CASE", "") in case.id()]
    ksft.print_header()
    ksft.set_plan(len(chosen))
    for case in chosen:
        run_case(case)
    ksft.finished()
