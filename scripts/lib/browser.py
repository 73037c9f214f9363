"""Drives headless Chromium through its DevTools protocol, over a pair of pipes."""

import base64
import fcntl
import json
import os
import select
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

from llvm import Failure

PATIENCE_SECONDS = 120
FLAGS = [
    "--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--disable-quic",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
    # A test follows links faster than Chromium would let a page add to its history.
    "--disable-ipc-flooding-protection",
]
MODIFIERS = {"Alt": 1, "Control": 2, "Shift": 8}
KEY_CODES = {
    "Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
    "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40,
}


class Browser:
    """One tab. Use it in a `with` statement."""

    def __enter__(self) -> Self:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (its_input, self.commands), (self.answers, its_output) = os.pipe(), os.pipe()

        def place_pipes() -> None:
            spare = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (its_input, its_output)]
            for end, number in zip(spare, (3, 4)):
                os.dup2(end, number)

        # Chromium has no sandbox for root.
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            ["chromium", *FLAGS, *sandbox, f"--user-data-dir={self.profile.name}"],
            preexec_fn=place_pipes,  # noqa: PLW1509 (there is one thread)
            close_fds=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
        )
        os.close(its_input)
        os.close(its_output)
        self.unread, self.count = b"", 0
        self.events: list[dict[str, Any]] = []
        self.tab: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        self.call("Performance.enable", timeDomain="threadTicks")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        return self

    def __exit__(self, *_: object) -> None:
        # Chromium ends when its input does.
        os.close(self.commands)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self.profile.cleanup()

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.answers], [], [], PATIENCE_SECONDS)
            data = os.read(self.answers, 1 << 20) if ready else b""
            if not data:
                raise Failure("Chromium does not answer")
            self.unread += data
        text, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        if message.get("method") == "Runtime.exceptionThrown":
            raise Failure(f"the page threw {message['params']['exceptionDetails']}")
        self.events += [message] if "method" in message else []
        return message

    def call(self, method: str, **params: object) -> Any:
        self.count += 1
        command = {"id": self.count, "method": method, "params": params, **self.tab}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.count:
            pass
        if "error" in answer or "exceptionDetails" in answer["result"]:
            raise Failure(f"{method} {params}: {answer}")
        return answer["result"]

    def seen(self, method: str) -> list[Any]:
        """The parameters of each such event since the last navigation began."""
        return [event["params"] for event in self.events if event["method"] == method]

    def navigate(self, method: str, until: str, **params: object) -> None:
        self.events = []
        self.call(method, **params)
        while not self.seen(until):
            self.receive()
        self.await_paint()

    def open(self, path: Path, fragment: str = "", width: int = 1280, height: int = 720) -> None:
        """Loads a file afresh."""
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        for url in ("about:blank", path.as_uri() + fragment):
            self.navigate("Page.navigate", "Page.loadEventFired", url=url)

    def go(self, steps: int) -> None:
        """Does what the Back and Forward buttons do, and waits for a step within the page."""
        history = self.call("Page.getNavigationHistory")
        here, there = (history["entries"][history["currentIndex"] + step] for step in (0, steps))
        if here["url"].split("#")[0] != there["url"].split("#")[0]:
            raise Failure(f"{steps} steps from {here['url']} leave the page")
        self.navigate("Page.navigateToHistoryEntry", "Page.navigatedWithinDocument", entryId=there["id"])

    def metrics(self) -> dict[str, float]:
        """Durations are seconds of processor time, which other programs do not stretch."""
        return {metric["name"]: metric["value"] for metric in self.call("Performance.getMetrics")["metrics"]}

    def evaluate(self, expression: str) -> Any:
        result = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        return result["result"].get("value")

    def await_paint(self) -> None:
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def texts(self, selector: str) -> list[str]:
        """The text of each such element that is not hidden."""
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return list(self.evaluate(f"{nodes}.filter((node) => !node.hidden).map((node) => node.textContent)"))

    def point(self, selector: str, start: str = "") -> dict[str, float]:
        """Moves the mouse to the first such element whose text begins with `start`."""
        place: dict[str, float] = self.evaluate(f"""{{
            const nodes = [...document.querySelectorAll({json.dumps(selector)})];
            const node = nodes.find((node) => node.textContent.startsWith({json.dumps(start)}));
            if (node.closest("aside")) node.scrollIntoView({{ block: "nearest" }});
            const box = node.getClientRects()[0];
            ({{ x: box.x + box.width / 2, y: box.y + box.height / 2 }});
        }}""")
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        self.await_paint()
        return place

    def click(self, selector: str, start: str = "") -> None:
        place = self.point(selector, start)
        for action in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=action, button="left", clickCount=1, **place)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)
        self.await_paint()

    def press(self, *keys: str) -> None:
        """Presses and releases each key, such as `a`, `Tab` or `Shift+Enter`."""
        for chord in keys:
            *held, key = chord.split("+") if len(chord) > 1 else [chord]
            code = KEY_CODES.get(key, ord(key.upper()) if len(key) == 1 and key.isalnum() else 0)
            event = {"key": key, "windowsVirtualKeyCode": code, "modifiers": sum(MODIFIERS[name] for name in held)}
            text = "\r" if key == "Enter" else key if len(key) == 1 and "Control" not in held else ""
            self.call("Input.dispatchKeyEvent", type="keyDown" if text else "rawKeyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def screenshot(self, path: Path) -> None:
        self.await_paint()
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
