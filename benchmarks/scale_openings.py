"""Opens a screen in Chromium, and times it until the last of its requests has been answered."""

import re
import time
from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import NDArray

from benchmarks.scale_project import ANNOTATORS
from tests.annotate.driving import LAPTOP

# Longer than the pause between an answer and the next request, and shorter than a poll's.
_QUIET_SECONDS = 0.8
# No screen waits for these: Gradio's endless stream, and SAM getting ready behind the editor.
_IN_BACKGROUND = re.compile(r"/heartbeat/|/sam\b|/embed\b")
_CALL = re.compile(r"/api/(?!.*(picture|crop))|/gradio_api/(queue|run)/")
_HOME = "home"


class Call(NamedTuple):
    method: str
    path: str
    body: bytes | None


class Opening(NamedTuple):
    """The second and third are CPU times. `calls` are those for data, not pictures or scripts."""

    ms: float
    server_ms: float
    browser_ms: float
    calls: list[Call]


class _Traffic:
    """A page's requests since `start`, which a request for `opener` also calls."""

    def __init__(self, page: Any, server: psutil.Process, opener: str) -> None:
        self._page, self._server, self._opener = page, server, opener
        self._open: set[Any] = set()
        self.start()
        page.on("request", self._began)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)

    def start(self) -> None:
        self._requests: list[Any] = []
        self._started, self._worked = time.perf_counter(), self._cpu_ms()
        self._last = self._started

    def settle(self, url: str) -> Opening:
        while self._open or time.perf_counter() - self._last < _QUIET_SECONDS:
            self._page.wait_for_timeout(20)
        calls = [
            Call(one.method, path, one.post_data_buffer)
            for one in self._requests
            if _CALL.match(path := one.url.removeprefix(url))
        ]
        server, browser = self._cpu_ms() - self._worked
        return Opening(1000 * (self._last - self._started), server, browser, calls)

    def _began(self, request: Any) -> None:
        if request.url.endswith(self._opener):
            self.start()
        if not _IN_BACKGROUND.search(request.url):
            self._open.add(request)
            self._requests.append(request)

    def _ended(self, request: Any) -> None:
        if request in self._open:
            self._open.remove(request)
            self._last = time.perf_counter()

    def _cpu_ms(self) -> NDArray[np.float64]:
        own = psutil.Process().children(recursive=True)
        browser = sum(sum(one.cpu_times()[:2]) for one in own if "chrom" in one.name())
        return 1000 * np.array([sum(self._server.cpu_times()[:2]), browser])


def first_opening(browser: Any, url: str, server: psutil.Process, name: str) -> Opening:
    """From Home, as people do. Home itself is timed from when Gradio has drawn the page."""
    with browser.new_context(viewport=LAPTOP) as context:
        context.add_cookies([{"name": "punnet_name", "value": ANNOTATORS[0], "url": url}])
        page = context.new_page()
        traffic = _Traffic(page, server, f"/{_HOME}/screen.js")
        page.goto(url)
        page.locator(".pn-next").wait_for(timeout=600_000)
        opening = traffic.settle(url)
        if name == _HOME:
            return opening
        traffic.start()
        page.evaluate("name => { location.hash = name }", name)
        return traffic.settle(url)
