# SPDX-License-Identifier: GPL-2.0
"""Lets one known warning of the kernel's pass, where any other fails the guest."""
import contextlib
import os
import re

from guest import kernel_setting
from tap import TOP

# What scripts/guest.sh looks for on the console.
TROUBLE = (TOP / "scripts/guest/trouble.regex").read_text().rstrip("\n")


@contextlib.contextmanager
def tolerating_warning(function, caller):
    """The body's log stays off the console, and is judged here instead."""
    with open("/dev/kmsg", "rb", buffering=0) as log:
        os.set_blocking(log.fileno(), False)
        log.seek(0, os.SEEK_END)
        try:
            with kernel_setting("/proc/sys/kernel/printk", 1), \
                    kernel_setting("/proc/sys/kernel/panic_on_warn", 0):
                yield
        finally:
            text = b"".join(iter(lambda: log.read(8192), None)).decode()
            within = r"(?:(?!WARNING: |BUG: |end trace).)*"
            known = rf"WARNING: [^\n]* {function}\+{within} {caller}\+{within}end trace"
            assert not re.search(TROUBLE, re.sub(known, "", text, flags=re.DOTALL)), text
