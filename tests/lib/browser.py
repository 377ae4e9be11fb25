# SPDX-License-Identifier: GPL-2.0
"""Drives a headless Chromium through pipes. It listens on no port and resolves no name."""
import base64
import json
import os
import select
import subprocess
import tempfile

import tap

FLAGS = ("--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run "
         "--disable-background-networking --disable-component-update --disable-extensions "
         "--disable-crash-reporter --hide-scrollbars --remote-debugging-pipe").split()
PATIENCE_S = 120


class Browser:
    def __enter__(self):
        tap.needs("Chromium")
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium takes commands on descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *FLAGS,
             "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self.profile.name}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env=os.environ | {"HOME": self.profile.name})
        self.unread, self.events, self.last_id, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.terminate()
        self.process.wait()
        self.process.stdout.close()
        self.profile.cleanup()

    def _receive(self):
        while b"\0" not in self.unread:
            ready = select.select([self.process.stdout], [], [], PATIENCE_S)[0]
            more = self.process.stdout.read(1 << 20) if ready else b""
            if not more:
                raise RuntimeError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self.last_id:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def seen(self, method):
        """The parameters of each such event since the page was opened."""
        return [each["params"] for each in self.events if each["method"] == method]

    def open(self, url, width=1200, height=2400):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def evaluate(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True,
                           awaitPromise=True)
        if "exceptionDetails" in result:
            raise RuntimeError(result["exceptionDetails"])
        return result["result"].get("value")

    def mouse(self, action, x, y):
        """`action` is Moved, Pressed or Released."""
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y,
                  button="none" if action == "Moved" else "left", clickCount=1)

    def picture(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
