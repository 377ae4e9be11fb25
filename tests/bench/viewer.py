# SPDX-License-Identifier: GPL-2.0
"""Times the viewer in tmux, from a key to the screen that it asks for. TMPDIR needs 4 GB."""
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "tests/lib"))
from terminal import Terminal  # noqa: E402

EVENTS_A_SECOND = 100_000
PLACES = 8


def jumps(seconds):
    """Yields the keys of each, and what the screen has only after them."""
    chance = random.Random(1)
    for pane, heading in ("2", "WAITED"), ("3", "TOOK"), ("4", "DURATION"):
        yield pane, heading
        for second in chance.sample(range(1, seconds - 1), PLACES):
            yield f"t{second}.5\r", rf"^ +{second}\.500"
        yield "G", rf"^ +{seconds - 1}\.9999"
        yield "g", r"^ +0\.0000"
    # The first I/O that takes a second is at 16.67 s, and there is one as often after it.
    yield "3", "TOOK"
    yield "T1s\rs", r"^ +16\.666\d+ +1000\.000"
    yield "s", r"^ +33\.333\d+ +1000\.000"
    yield "i", "In flight"
    yield "\r", "read_block"
    yield "q\x7f", r"^0\.000 to"
    yield "S", r"^ +16\.666\d+ +1000\.000"
    yield "o", "No later note"


def measure(events, files, packing):
    """The recording is out of the page cache at first."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/large.iot", "wb") as file:
        subprocess.run([TOP / "build/tests/bench/maker", str(events), str(files), packing],
                       stdout=file, check=True)
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        began = time.monotonic_ns()
        terminal = Terminal(f"{folder}/socket", TOP / "iotracectl", "view", file.name, pause=0)
        try:
            terminal.shows(f"in {events // 5} calls")
            first, times = time.monotonic_ns() - began, []
            for keys, pattern in jumps(events // EVENTS_A_SECOND):
                began = time.monotonic_ns()
                terminal.type(keys).shows(pattern)
                times.append((time.monotonic_ns() - began, keys))
            peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{terminal.pid}/status").read_text())
        finally:
            terminal.close()
    times.sort()
    return {"first": first, "jump": times[-1][0], "slowest_keys": times[-1][1],
            "median": times[len(times) // 2][0], "memory": int(peak[1]) * 1024}
