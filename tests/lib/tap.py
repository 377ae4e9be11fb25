# SPDX-License-Identifier: GPL-2.0
"""Runs a file's cases and prints TAP. CASE="A B" keeps those with A or B in their name."""
import os
import sys
import time
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
IOTRACECTL = str(TOP / "iotracectl")

# kselftest's runner preloads stdbuf's library, which must not reach the programs under test.
os.environ.pop("LD_PRELOAD", None)


def needs(what):
    """The running case needs more than the tool's own packages. 'make check' leaves it out."""
    if "IOTRACE_CHECK" in os.environ:
        raise unittest.SkipTest(f"needs {what}")


def long(case):
    """Marks a case that 'make test' has no time for. Every other way to run its file has it."""
    return None if os.environ.get("IOTRACE_SHORT") else case


def cases(suite):
    for item in suite:
        yield from cases(item) if isinstance(item, unittest.TestSuite) else [item]


def run_case(number, case):
    result = unittest.TestResult()
    began = time.monotonic()
    case.run(result)
    for part, text in result.errors + result.failures:
        for line in f"{part}\n{text}".splitlines():
            print("#", line)
    name = f"{case.id().removeprefix('__main__.')} ({time.monotonic() - began:.1f} s)"
    passed = result.wasSuccessful()
    skip = f" # SKIP {result.skipped[0][1]}" if passed and result.skipped else ""
    print("ok" if passed else "not ok", number, name + skip)
    return passed


def main():
    """Each case stands alone: there is no setUpClass, so share costly things with a cache."""
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    suite = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    texts = os.environ.get("CASE", "").split() or [""]
    chosen = [case for case in cases(suite) if any(text in case.id() for text in texts)]
    print(f"TAP version 13\n1..{len(chosen)}")
    passed = [run_case(number, case) for number, case in enumerate(chosen, 1)]
    sys.exit(not all(passed))
