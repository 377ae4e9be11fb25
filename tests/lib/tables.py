# SPDX-License-Identifier: GPL-2.0
"""Running 'top' and 'hist' in a guest, and judging their figures."""
import math
import signal
import subprocess

from guest import IOTRACECTL, PATIENCE, json_lines


def exact(rows, key, per_mille):
    return sorted(row[key] for row in rows)[math.ceil(len(rows) * per_mille / 1000) - 1]


class Watcher:
    """A running 'top' or 'hist'."""

    def __init__(self, case, *words, wrapper=()):
        self.path = case.file()
        with open(self.path, "w") as out:
            self.process = case.spawn(*wrapper, IOTRACECTL, *words, stdout=out,
                                      stderr=subprocess.PIPE, text=True)
        self.hear(" as trace ")

    def hear(self, text):
        line = self.process.stderr.readline()
        assert text in line, line

    def stop(self, expected_status=0):
        self.process.send_signal(signal.SIGTERM)
        self.messages = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == expected_status, self.messages
        return self.path.read_text()

    def objects(self, kind):
        return [each for each in json_lines(self.path.read_text()) if each["type"] == kind]
