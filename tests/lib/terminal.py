# SPDX-License-Identifier: GPL-2.0
"""A real terminal, which tmux provides, for a program that draws on it."""
import os
import re
import shlex
import subprocess
import time

import tap


class Terminal:
    """Runs `argv` under a shell that stays, and then shows its exit status and the tty's modes."""

    def __init__(self, socket, *argv, size=(80, 24), patience=30,
                 pause=0.01, **options):
        tap.needs("tmux")
        self.socket, self.patience, self.pause = socket, patience, pause
        script = (f"before=$(stty -g); sh -c 'echo $$ >\"$0\"; exec \"$@\"' "
                  f"{shlex.join(map(str, (f'{socket}.pid', *argv)))}; status=$?; "
                  '[ "$(stty -g)" = "$before" ] && echo "modes kept"; '
                  'echo "exit $status"; exec sleep 1000')
        self.tmux("-u", "-f", "/dev/null", "new-session", "-d", "-x", size[0], "-y", size[1],
                  "sh", "-c", script, **options)

    def tmux(self, *words, **options):
        return subprocess.run(["tmux", "-S", self.socket, *map(str, words)], check=True,
                              stdout=subprocess.PIPE, encoding="utf-8", **options).stdout

    def close(self):
        self.tmux("kill-server")

    @property
    def pid(self):
        with open(f"{self.socket}.pid") as file:
            return int(file.read())

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def cursor(self):
        """The row that is in reverse video, between the heading and the message."""
        rows = self.screen("-e", "-S", 3).splitlines()
        marked = [row for row in rows[:-2] if re.match(r"(\x1b\[[\d;]*m)*\x1b\[(0;)?7m", row)]
        return re.sub(r"\x1b\[[\d;]*m", "", marked[0]) if marked else ""

    def shows(self, pattern, look=None):
        """Waits until the screen, or what `look` gives, matches. Returns the match."""
        due = time.monotonic() + self.patience
        while not (found := re.search(pattern, (look or self.screen)(), re.M)):
            if time.monotonic() > due:
                raise AssertionError(f"no {pattern!r} in\n{(look or self.screen)()}\n"
                                     f"{self.screen() if look else ''}")
            time.sleep(self.pause)
        return found

    def is_on(self, pattern):
        return self.shows(pattern, self.cursor)

    def lacks(self, pattern):
        return self.shows(rf"\A(?![\s\S]*(?:{pattern}))")

    def keys(self, *keys):
        """As tmux names them. A key right after Escape would be read as a part of it."""
        self.tmux("send-keys", *keys)
        return self

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in os.fsencode(text)))
        return self

    def enter(self, text):
        return self.type(text + "\r")

    def mouse(self, x, y, to_x=None, button=0):
        """A click, or a drag along a line."""
        steps = [(button, x, "M")] + [(0, x if to_x is None else to_x, "m")] * (not button)
        if self.tmux("display", "-p", "#{mouse_sgr_flag}") == "1\n":
            return self.type("".join(f"\x1b[<{code};{at + 1};{y + 1}{end}"
                                     for code, at, end in steps))
        return self.type(b"".join(b"\x1b[M" + bytes([35 if end == "m" else 32 + code, 33 + at,
                                                     33 + y])
                                  for code, at, end in steps))

    def ended(self):
        """Waits for the program's end. Returns its status and all that is left on the screen."""
        status = int(self.shows(r"^exit (\d+)$")[1])
        return status, self.screen("-J", "-S", "-")
