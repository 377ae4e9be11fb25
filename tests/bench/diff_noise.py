#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Prints the table of docs/reference/diff.md: how often diff errs. It needs no guest."""
import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path[:0] = str(TOP / "tests/lib"), str(TOP / "tests/cli")

from workloads import SHAPES, Run  # noqa: E402

RUNS, PARTNERS, TRIALS = 250, 4, 40
FACTORS = 1.25, 1.5, 2, 4


def record(folder, shape, seed, seconds=10, **values):
    path = Path(folder, f"{seed}.iot")
    path.write_bytes(getattr(Run(seed, seconds), shape)(**values).bytes())
    return path


def compare(before, after):
    text = subprocess.check_output([TOP / "iotracectl", "diff", before, after, "--format", "json"])
    return json.loads(text.partition(b"\n")[0])


def measure(folder, shape):
    before = [record(folder, shape, n) for n in range(RUNS)]
    after = [record(folder, shape, 1000 + n, 10 if n % 4 else 30) for n in range(RUNS)]
    verdicts = collections.Counter(compare(before[n], after[(n + step) % RUNS])["verdict"]
                                   for n in range(RUNS) for step in range(PARTNERS))
    yield from (f"{verdicts[verdict] / verdicts.total():.1%}"
                for verdict in ("same", "too_noisy", "changed"))
    for change, key, usual in ("slower", "mean", 0.002), ("more", "rate", 100):
        yield ", ".join(str(sum(
            change in compare(before[n], record(folder, shape, 2000 + n, **{key: usual * factor}))
            ["changes"] for n in range(TRIALS))) for factor in FACTORS)


for name in SHAPES:
    with tempfile.TemporaryDirectory() as place:
        print("|", " | ".join([name, *measure(place, name)]), "|", flush=True)
