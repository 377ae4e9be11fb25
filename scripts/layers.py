#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: layers.py [FOLDER...]

Fails on an include that goes the wrong way. Each FOLDER, by default tools and kmod, lists its
layers in the file LAYERS, lowest first. A file may include from its own layer and from the lines
above it. Folders that share a line are side by side, and include nothing of each other.
"""
import re
import sys
from pathlib import Path
from typing import Iterator


def read_ranks(root: Path) -> dict[str, int]:
    lines = (line.partition("#")[0].split() for line in (root / "LAYERS").read_text().splitlines())
    return {layer: rank for rank, layers in enumerate(lines) for layer in layers}


def faults_of(root: Path) -> Iterator[str]:
    ranks = read_ranks(root)
    for path in sorted(root.rglob("*.[ch]")):
        own = str(path.parent.relative_to(root))
        if own not in ranks:
            yield f"{path}: {root}/LAYERS does not list its folder"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            found = re.match(r'\s*#\s*include\s*"(.+)/[^/]+"', line)
            if found and found[1] != own and ranks.get(found[1], sys.maxsize) >= ranks[own]:
                yield f"{path}:{number}: {own}/ may not include from {found[1]}/; see {root}/LAYERS"


if __name__ == "__main__":
    roots = sys.argv[1:] or ("tools", "kmod")
    faults = [fault for root in roots for fault in faults_of(Path(root))]
    sys.exit("\n".join(faults) or None)
