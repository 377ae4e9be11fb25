#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Times the commands that go through a Lua heap, and the stall that their target sees."""
import statistics
import time

import lua_support as lua

RUNS = 11


def spread(values):
    return f"{statistics.median(values):.0f} ({max(values):.0f})"


def measure(target, words):
    times, stalls = [], []
    for _ in range(RUNS):
        target.ask("")
        began = time.monotonic()
        target.text(*words)
        times.append((time.monotonic() - began) * 1000)
        stalls.append(target.ask(""))
    return times, stalls


def main():
    print(f"Median (worst) of {RUNS} runs, in ms")
    print(f"{'OBJECTS':>8} {'HEAP(MB)':>8}  {'COMMAND':16} {'TIME':12} STALL")
    for objects in (200_000, 2_000_000):
        with lua.start("luajit2", "heap.lua", str(objects)) as target:
            last = target.hear()
            megabytes = target.one("gc")["bytes"] / 1e6
            for words in (["bt"], ["gcstat"], ["gcpath", "100K"], ["gcpath", last], ["heap"]):
                times, stalls = measure(target, words)
                name = " ".join(words).replace(last, "ADDRESS")
                print(f"{objects:8} {megabytes:8.0f}  {name:16} {spread(times):12}",
                      spread(stalls))


main()
