"""Drives headless Chromium through its DevTools protocol, over a pair of pipes."""

import base64
import fcntl
import json
import os
import select
import subprocess
import tempfile
import time

from llvm import Failure

PATIENCE_SECONDS = 120
# Without a sandbox, since root cannot have one. It opens only files that the test made.
FLAGS = [
    "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
]


class Browser:
    """One tab. Use it in a `with` statement."""

    def __enter__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (its_input, self.commands), (self.answers, its_output) = os.pipe(), os.pipe()

        def place_pipes():
            spare = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (its_input, its_output)]
            for end, number in zip(spare, (3, 4)):
                os.dup2(end, number)

        self.process = subprocess.Popen(
            ["chromium", *FLAGS, f"--user-data-dir={self.profile.name}"],
            preexec_fn=place_pipes, close_fds=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
        )
        os.close(its_input)
        os.close(its_output)
        self.unread, self.events, self.count, self.tab = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Performance"):
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        # Chromium ends when its input does.
        os.close(self.commands)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.answers], [], [], PATIENCE_SECONDS)
            data = os.read(self.answers, 1 << 20) if ready else b""
            if not data:
                raise Failure("Chromium does not answer")
            self.unread += data
        message, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(message)
        if message.get("method") == "Runtime.exceptionThrown":
            raise Failure(f"the page threw {message['params']['exceptionDetails']}")
        self.events += [message] if "method" in message else []
        return message

    def call(self, method, **params):
        self.count += 1
        command = {"id": self.count, "method": method, "params": params, **self.tab}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.count:
            pass
        if "error" in answer or "exceptionDetails" in answer["result"]:
            raise Failure(f"{method} {params}: {answer}")
        return answer["result"]

    def seen(self, method):
        """The parameters of each such event since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, width, height):
        """Loads a file, and returns the seconds until it was painted."""
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.events, start = [], time.monotonic()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.await_paint()
        return time.monotonic() - start

    def processor_seconds(self):
        """The processor time that the tab has taken, which other programs do not stretch."""
        return next(m["value"] for m in self.call("Performance.getMetrics")["metrics"] if m["name"] == "ProcessTime")

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        return result["result"].get("value")

    def await_paint(self):
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")

    def click(self, selector, start=""):
        """Clicks, with the mouse, the first such element whose text begins with `start`."""
        x, y = self.evaluate(f"""{{
            const nodes = [...document.querySelectorAll({json.dumps(selector)})];
            const node = nodes.find((node) => node.textContent.startsWith({json.dumps(start)}));
            if (node.closest("aside")) node.scrollIntoView({{ block: "nearest" }});
            const box = node.getClientRects()[0];
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        for action in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=action, x=x, y=y, button="left", clickCount=1)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)
        self.await_paint()

    def type(self, selector, text):
        self.click(selector)
        self.call("Input.insertText", text=text)
        self.await_paint()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
