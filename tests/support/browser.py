"""Headless Chromium, driven through its DevTools pipe with real mouse and key events."""

import base64
import fcntl
import itertools
import json
import os
import select
import subprocess
import tempfile

from support import need, wait_until

TIMEOUT = 60
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--disable-dev-shm-usage", "--no-pings", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--remote-debugging-pipe"]
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    """One browser with one tab. Use it in a `with`."""

    def __init__(self, width=1440, height=900):
        self._folder = tempfile.TemporaryDirectory(prefix="ringside-browser-",
                                                   ignore_cleanup_errors=True)
        its_input, self._output = os.pipe()
        self._input, its_output = os.pipe()

        def give_descriptors():
            spares = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (its_input, its_output)]
            for wanted, spare in enumerate(spares, 3):
                os.dup2(spare, wanted)

        self._process = subprocess.Popen(
            [need("chromium"), *FLAGS, f"--user-data-dir={self._folder.name}",
             *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            preexec_fn=give_descriptors, close_fds=False)
        os.close(its_input)
        os.close(its_output)
        self._numbers = itertools.count(1)
        self._unread = b""
        self._session = {}
        self.complaints = []  # Exceptions, and what the Content-Security-Policy stopped.
        self.requests = []
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.close(self._output)  # It ends when its pipe does.
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        os.close(self._input)
        self._folder.cleanup()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._input], [], [], TIMEOUT)[0], "Chromium does not answer"
            more = os.read(self._input, 1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        return json.loads(text)

    def call(self, method, **parameters):
        number = next(self._numbers)
        request = {"id": number, "method": method, "params": parameters, **self._session}
        os.write(self._output, json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != number:
            if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
                if message["params"].get("entry", {}).get("source") != "rendering":  # Advice.
                    self.complaints.append(message["params"])
            elif message.get("method") == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
        assert "error" not in message, f"{method}: {message['error']}"
        return message["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer["result"].get("description")
        return answer["result"].get("value")

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def open(self, path, fragment=""):
        """Loads the file afresh, and waits until it is no longer busy."""
        self.call("Page.navigate", url="about:blank")
        self.call("Page.navigate", url=path.resolve().as_uri() + fragment)
        wait_until(lambda: self.evaluate("document.body?.ariaBusy === 'false'"), "the page")
        self.settle()

    def settle(self):
        """Waits until a frame has been drawn."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def each(self, selector, expression):
        """The expression's value for each element `e` that matches and is shown."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".filter((e) => e.checkVisibility()).map((e) => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def box(self, selector, text=None):
        """The rectangle of the first element that matches, and has exactly that text."""
        boxes = self.each(selector, f"({json.dumps(text)} ?? e.textContent) === e.textContent && "
                          "(e.scrollIntoViewIfNeeded(), e.getBoundingClientRect().toJSON())"
                          if text else "e.getBoundingClientRect().toJSON()")
        assert any(boxes), f"nothing shown matches {selector} {text or ''}"
        return next(filter(None, boxes))

    def mouse(self, action, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **more)

    def drag(self, start, *points):
        held = {"button": "left", "clickCount": 1}
        self.mouse("Pressed", *start, **held)
        for point in points:
            self.mouse("Moved", *point, button="left", buttons=1)
        self.mouse("Released", *(start, *points)[-1], **held)

    def click(self, selector, text=None):
        box = self.box(selector, text)
        self.drag((box["x"] + min(box["width"] / 2, 20), box["y"] + box["height"] / 2))

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0), text=text)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
