"""Drives a stock Firefox over WebDriver BiDi. Playwright needs a build of its own."""

import json
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

PATIENCE = 60  # seconds
ENTER = "\ue007"

_BOX_OF = """async (selector) => {
  while (!document.querySelector(selector)?.checkVisibility()) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  return JSON.stringify(document.querySelector(selector).getBoundingClientRect());
}"""


@contextmanager
def firefox_tab(program, profile):
    profile.mkdir()
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = (re.search(r"BiDi listening on (\S+)", line) for line in process.stderr)
            with connect(f"{next(filter(None, said))[1]}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.kill()


class Tab:
    """`errors` collects the exceptions that its scripts leave uncaught."""

    def __init__(self, socket):
        self._socket, self.errors = socket, []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._id = self._ask("browsingContext.create", type="tab")["context"]

    def set_cookie(self, name, text, domain):
        value = {"type": "string", "value": text}
        self._ask("storage.setCookie", cookie={"name": name, "value": value, "domain": domain})

    def go(self, url):
        self._ask("browsingContext.navigate", context=self._id, url=url, wait="complete")

    def wait_for(self, selector):
        """Returns the element's x, y, width and height, once it is visible."""
        answer = self._ask(
            "script.callFunction",
            functionDeclaration=_BOX_OF,
            arguments=[{"type": "string", "value": selector}],
            target={"context": self._id},
            awaitPromise=True,
        )
        return json.loads(answer["result"]["value"])

    def press(self, *keys):
        strokes = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self._act("key", strokes)

    def drag(self, start, end):
        first, last = ({"type": "pointerMove", "x": x, "y": y} for x, y in (start, end))
        down, up = ({"type": way, "button": 0} for way in ("pointerDown", "pointerUp"))
        self._act("pointer", [first, down, last, up])

    def click(self, selector):
        box = self.wait_for(selector)
        middle = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.drag(middle, middle)

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._ask("input.performActions", context=self._id, actions=[source])

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            if message["params"]["type"] == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
