"""A project of 100,000 photos and a million fruit, through a real `punnet serve`.

Every timed call follows a save, so no cache can hide what a change costs.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import numpy as np

from benchmarks import scale_learning
from benchmarks.figures import Figure
from benchmarks.scale_project import ANNOTATORS, build
from punnet import Project
from punnet.platform.views.fruit import fruit_views
from tests.annotate.driving import server_process

_PARTS = ("pages", "selection", "snapshot")
_PAGE_MS, _NEXT_MS = 200, 30


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks scale", description=__doc__)
    parser.add_argument("--project", type=Path, help="build the project here, or reuse it")
    parser.add_argument("--photos", type=int, default=100_000, help="of a new project")
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--match", default="", help="time only the calls whose names hold this")
    parser.add_argument("--only", choices=_PARTS, action="append")
    arguments = parser.parse_args(options)
    parts = arguments.only or _PARTS
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.project or Path(scratch, "project")
        if not folder.exists():
            build(folder, arguments.photos)
        if "pages" in parts:
            yield from _served(folder, arguments.repeats, arguments.match)
        if "selection" in parts:
            yield from scale_learning.selection(folder)
        if "snapshot" in parts:
            yield from scale_learning.snapshot(folder)


class Visitor:
    """Makes the calls that the pages make."""

    def __init__(self, connection: Any, project: Project) -> None:
        self._connection, self._project = connection, project
        self._fruit, self._saves = project.status().fruit, 0
        self._change: dict[str, Any] = {}

    def call(self, path: str, **body: Any) -> Any:
        headers = {"Content-Type": "application/json", "Cookie": f"punnet_name={ANNOTATORS[0]}"}
        method, data = ("POST", json.dumps(body).encode()) if body else ("GET", None)
        self._connection.request(method, f"/api/{path}", data, headers)
        response = self._connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"{path}: {response.read()!r}")
        return json.load(response)

    def prepare_save(self) -> None:
        """A grade or, every third time, a moved box, anywhere in the project."""
        fruit, self._saves = random.randint(1, self._fruit), self._saves + 1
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

    def pages(self) -> dict[str, Callable[[], object]]:
        call = self.call
        return {
            "Photos": lambda: self._all("gallery/status", "gallery?removed=1&limit=1", "gallery"),
            "Editor": self._editor,
            "Grade": lambda: self._grading("grade", 32),
            "Grid": lambda: self._grading("grid", 48),
            "Grid, checking answers": self._checking,
            "Review": lambda: (call("review/take", count=8), call("review/count"), call("jobs")),
            "Team": lambda: call("team"),
            "Score": self._score,
            "Thin": self._thin,
            "Policy": self._policy,
            "Evaluation": lambda: self._all("evaluation/test", "jobs"),
            # Gradio's own event lists the snapshots.
            "Models": lambda: (self._all("jobs", "models"), self._project.snapshots.all()),
            "Jobs": lambda: self._all("jobs", "gallery/status", "policies"),
            "Upkeep": lambda: self._all("upkeep", "duplicates"),
        }

    def next_items(self) -> dict[str, Callable[[], object]]:
        return {
            "fruit": lambda: self.call("grade/take", attribute="occlusion", count=16),
            "photo": lambda: self.call("editor/take", count=1),
            "review item": lambda: self.call("review/take", count=1),
        }

    def _all(self, *paths: str) -> list[Any]:
        return [self.call(path) for path in paths]

    def _editor(self) -> None:
        first, *_ = self.call("editor/take", count=3)["tasks"]
        self.call(f"editor/photos/{first['photo']}/open", first=True)

    def _grading(self, screen: str, count: int) -> None:
        self._all("grade/left", "grid/examples?attribute=occlusion")
        self.call(f"{screen}/take", attribute="occlusion", count=count)

    def _checking(self) -> None:
        self.call("grid/authors?attribute=occlusion")
        self.call("grid/find", wanted={"attribute": "occlusion"}, after=0)

    def _score(self) -> None:
        run = self.call("scores")[0]
        parts = (f"scores/{run['id']}/{p}?policy={run['policy']}" for p in ("summary", "photos"))
        self._all("policies", *parts)

    def _thin(self) -> None:
        _, listed = self._all("thin/settings", "thin/photos")
        self.call(f"thin/photos/{listed['photos'][0]['id']}")

    def _policy(self) -> None:
        listed, *_ = self._all("policies", "policies/lab", "policies/certificate")
        baseline, policy = (one["thresholds"] for one in listed[:2])
        tried = {"policy": policy, "baseline": baseline, "truth": "proxy", "source": "scored"}
        self.call("policies/lab/compare", **tried)


def _served(folder: Path, repeats: int, match: str) -> Iterator[Figure]:
    with (
        Project(folder) as project,
        server_process(folder) as (_, url),
        closing(HTTPConnection(urlsplit(url).netloc, timeout=600)) as connection,
    ):
        visitor, status = Visitor(connection, project), project.status()
        yield Figure("photos", status.photos / 1000, "thousand")
        yield Figure("fruit", status.fruit / 1000, "thousand")
        timed = [
            *((f"first page: {k}", call, _PAGE_MS) for k, call in visitor.pages().items()),
            *((f"next {k}", call, _NEXT_MS) for k, call in visitor.next_items().items()),
            ("status", lambda: visitor.call("gallery/status"), _PAGE_MS),
            ("save", visitor.save, _NEXT_MS),
        ]
        for name, call, target in (one for one in timed if match in one[0]):
            first, *later = (_after_a_save(visitor, call) for _ in range(repeats + 1))
            yield Figure(f"{name}, p95", float(np.percentile(later, 95)), "ms", at_most=target)
            yield Figure("  the first time since the server started", first, "ms")


def _after_a_save(visitor: Visitor, call: Callable[[], object]) -> float:
    visitor.prepare_save()
    visitor.save()
    visitor.prepare_save()
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)
