"""One way to drive a page with real keys and clicks, in Chromium and in Firefox."""

import base64
import json
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

SECONDS = 30
# WebDriver's code points for keys that have no character.
NAMED_KEYS = {
    **{"Enter": "\ue006", "Control": "\ue009", "Escape": "\ue00c"},
    **{"ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"},
}


class Window:
    """Subclasses give `goto`, `resize`, `evaluate`, `keys`, `click_at`, `screenshot`, `close`."""

    def until(self, script):
        """Wait for an expression to be true."""
        deadline = time.monotonic() + SECONDS
        while not self.evaluate(f"Boolean({script})"):
            assert time.monotonic() < deadline, (script, self.evaluate("document.body.innerText"))
            time.sleep(0.04)

    def each(self, selector, script="e.textContent"):
        return self.evaluate(f"{_all(selector)}.map(e => {script})")

    def text(self, selector):
        return self.each(selector)[0]

    def sees(self, selector, text=""):
        wanted = f"e.checkVisibility() && e.textContent.includes({json.dumps(text)})"
        self.until(f"{_all(selector)}.some(e => {wanted})")

    def press(self, *combinations):
        for combination in combinations:
            keys = combination.split("+") if len(combination) > 1 else [combination]
            self.keys([("down", key) for key in keys] + [("up", key) for key in keys[::-1]])

    def type(self, text):
        self.keys([(way, key) for key in text for way in ("down", "up")])

    def click(self, selector, text="", *, index=0, times=1):
        """With the mouse, on an element that nothing covers once it is scrolled into view."""
        self.sees(selector, text)
        wanted = f"e.checkVisibility() && e.textContent.includes({json.dumps(text)})"
        x, y, reached = self.evaluate(f"""(e => {{
            e.scrollIntoView({{block: "nearest"}});
            const box = e.getBoundingClientRect();
            const [x, y] = [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
            return [x, y, e.contains(document.elementFromPoint(x, y))];
        }})({_all(selector)}.filter(e => {wanted}).at({index}))""")
        assert reached, f"{selector} {text} is covered"
        self.click_at(x, y, times)


def _all(selector):
    return f"[...document.querySelectorAll({json.dumps(selector)})]"


class ChromiumWindow(Window):
    def __init__(self, browser):
        self._page, self.errors = browser.new_page(), []
        self._page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.goto, self.evaluate, self.close = (
            self._page.goto,
            self._page.evaluate,
            self._page.close,
        )

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def keys(self, steps):
        for way, key in steps:
            getattr(self._page.keyboard, way)(key)

    def click_at(self, x, y, times):
        self._page.mouse.click(x, y, click_count=times)

    def screenshot(self, path):
        self._page.screenshot(path=path)


class Firefox:
    """Over WebDriver BiDi, since Playwright drives only its own builds."""

    def __init__(self, socket):
        self._socket, self._sent, self.errors = socket, 0, []
        self.call(
            "session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": "accept"}}
        )
        self.call("session.subscribe", events=["log.entryAdded"])

    def call(self, method, **params):
        self._sent += 1
        self._socket.send(json.dumps({"id": self._sent, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(SECONDS))).get("id") != self._sent:
            if reply.get("params", {}).get("type") == "javascript":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def started_firefox(program, profile):
    from websockets.sync.client import connect

    log = Path(profile) / "log"
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + SECONDS
        while not (address := re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", log.read_text())):
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        with connect(f"{address[0]}/session", max_size=None, proxy=None) as socket:
            yield Firefox(socket)
    finally:
        process.terminate()
        process.wait(SECONDS)


class FirefoxWindow(Window):
    def __init__(self, firefox):
        self._firefox, self.errors = firefox, firefox.errors
        self._context = firefox.call("browsingContext.create", type="window")["context"]

    def goto(self, url):
        self._call("browsingContext.navigate", url=url, wait="complete")

    def resize(self, width, height):
        self._call("browsingContext.setViewport", viewport={"width": width, "height": height})

    def evaluate(self, script):
        expression = f"Promise.resolve({script}).then(value => JSON.stringify(value ?? null))"
        outcome = self._firefox.call(
            "script.evaluate",
            expression=expression,
            target={"context": self._context},
            awaitPromise=True,
        )
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    def keys(self, steps):
        actions = [
            {"type": f"key{w.title()}", "value": NAMED_KEYS.get(key, key)} for w, key in steps
        ]
        self._call(
            "input.performActions", actions=[{"type": "key", "id": "keys", "actions": actions}]
        )

    def click_at(self, x, y, times):
        presses = [{"type": f"pointer{way}", "button": 0} for way in ("Down", "Up")]
        actions = [{"type": "pointerMove", "x": x, "y": y}, *presses * times]
        self._call(
            "input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}]
        )
        self._call("input.releaseActions")  # or the next click would count as a double one

    def screenshot(self, path):
        Path(path).write_bytes(
            base64.b64decode(self._call("browsingContext.captureScreenshot")["data"])
        )

    def close(self):
        self._call("browsingContext.close")

    def _call(self, method, **params):
        return self._firefox.call(method, context=self._context, **params)
