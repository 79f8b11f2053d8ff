"""A project of 100,000 photos and a million fruit, through a real `punnet serve`.

Each screen is first opened in Chromium, just after the server has started. The calls that it made
are then repeated, each time after a save, so that no cache can hide what a change costs.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from benchmarks import scale_labels, scale_learning
from benchmarks.figures import Figure
from benchmarks.scale_openings import Call, first_opening
from benchmarks.scale_project import ANNOTATORS, build
from punnet import Project
from punnet.annotate.places import PLACES
from punnet.platform.views.fruit import fruit_views
from tests.annotate.driving import launch_chromium, server_process

_PARTS = ("screens", "work", "selection", "snapshot", "labels")
_FIRST_MS, _PAGE_MS, _NEXT_MS = 1000, 200, 30


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks scale", description=__doc__)
    parser.add_argument("--project", type=Path, help="build the project here, or reuse it")
    parser.add_argument("--photos", type=int, default=100_000, help="of a new project")
    parser.add_argument("--outlines", action="store_true", help="give a new project's fruit those")
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--match", default="", help="time only the screens and jobs so named")
    parser.add_argument("--only", choices=_PARTS, action="append")
    arguments = parser.parse_args(options)
    parts = arguments.only or _PARTS
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.project or Path(scratch, "project")
        if not folder.exists():
            build(folder, arguments.photos, outlines=arguments.outlines)
        if "screens" in parts:
            yield from _screens(folder, arguments.repeats, arguments.match)
        if "work" in parts:
            yield from _work(folder, arguments.repeats)
        if "selection" in parts:
            yield from scale_learning.selection(folder)
        if "snapshot" in parts:
            yield from scale_learning.snapshot(folder)
        if "labels" in parts:
            yield from scale_labels.measure(folder, arguments.match)


class Visitor:
    """Makes the calls that the pages make."""

    def __init__(self, connection: Any, project: Project) -> None:
        self._connection, self._project = connection, project
        self.status, self._saves = project.status(), 0
        self._change: dict[str, Any] = {}

    def call(self, path: str, **body: Any) -> Any:
        method, data = ("POST", json.dumps(body).encode()) if body else ("GET", None)
        return json.loads(self._send(Call(method, f"/api/{path}", data)))

    def repeat(self, calls: list[Call]) -> None:
        for call in calls:
            self._send(call)

    def _send(self, call: Call) -> bytes:
        headers = {"Content-Type": "application/json", "Cookie": f"punnet_name={ANNOTATORS[0]}"}
        self._connection.request(*call, headers)
        response = self._connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"{call.path}: {response.read()!r}")
        return response.read()

    def prepare_save(self) -> None:
        """A grade or, every third time, a moved box, anywhere in the project."""
        fruit, self._saves = random.randint(1, self.status.fruit), self._saves + 1
        self._change = {"kind": "grade", "fruit": fruit, "attribute": "occlusion", "level": "1"}
        if self._saves % 3 == 0:
            with self._project.space.db.read() as db:
                (view,) = fruit_views(db, [fruit], None)
            box = [edge + 0.01 for edge in view.xyxy]
            self._change = {"kind": "box", "fruit": fruit, "value": box, "parent": view.box_parent}

    def save(self) -> None:
        edits = [{"key": uuid4().hex, "changes": [self._change]}]
        (outcome,) = self.call(
            "edits", project=self._project.space.id, author=ANNOTATORS[0], edits=edits
        )
        assert outcome["status"] == "saved", outcome

    def next_items(self) -> dict[str, Callable[[], object]]:
        return {
            "fruit": lambda: self.call("grade/take", attribute="occlusion", count=16),
            "photo": lambda: self.call("editor/take", count=1),
            "review item": lambda: self.call("review/take", count=1),
        }

    def check_answers(self) -> None:
        """What Grid asks for when it turns to answers already given."""
        self.call("grid/authors?attribute=occlusion")
        self.call("grid/find", wanted={"attribute": "occlusion"}, after=0)


def _screens(folder: Path, repeats: int, match: str) -> Iterator[Figure]:
    """Each screen has a new server, so that none gains from what another has read."""
    names = [screen.name for screen in chain(*PLACES.values()) if match in screen.name]
    with sync_playwright() as playwright, closing(launch_chromium(playwright)) as browser:
        for name in names:
            with _visiting(folder) as (visitor, server, url):
                opening = first_opening(browser, url, server, name)
                yield Figure(f"{name}: first opening", opening.ms, "ms", at_most=_FIRST_MS)
                yield Figure("  the server's CPU time in that", opening.server_ms, "ms")
                yield Figure("  the browser's", opening.browser_ms, "ms")
                again = partial(visitor.repeat, opening.calls)
                yield _p95("  its calls again", visitor, again, repeats, _PAGE_MS)


def _work(folder: Path, repeats: int) -> Iterator[Figure]:
    with _visiting(folder) as (visitor, _, _):
        yield Figure("photos", visitor.status.photos / 1000, "thousand")
        yield Figure("fruit", visitor.status.fruit / 1000, "thousand")
        for name, call in visitor.next_items().items():
            yield _p95(f"next {name}", visitor, call, repeats, _NEXT_MS)
        yield _p95("grid, checking answers", visitor, visitor.check_answers, repeats, _PAGE_MS)
        yield _p95("save", visitor, visitor.save, repeats, _NEXT_MS)


@contextmanager
def _visiting(folder: Path) -> Iterator[tuple[Visitor, psutil.Process, str]]:
    with (
        Project(folder) as project,
        server_process(folder) as (process, url),
        closing(HTTPConnection(urlsplit(url).netloc, timeout=600)) as connection,
    ):
        yield Visitor(connection, project), psutil.Process(process.pid), url


def _p95(
    name: str, visitor: Visitor, call: Callable[[], object], repeats: int, target: float
) -> Figure:
    _, *later = (_after_a_save(visitor, call) for _ in range(repeats + 1))
    return Figure(f"{name}, p95", float(np.percentile(later, 95)), "ms", at_most=target)


def _after_a_save(visitor: Visitor, call: Callable[[], object]) -> float:
    visitor.prepare_save()
    visitor.save()
    visitor.prepare_save()
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)
