"""Eight annotators who take work and save one answer per request, as fast as they are let."""

import itertools
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from benchmarks.figures import Figure
from punnet import Project
from punnet.core.edits import AddFruit, Edit

_ANNOTATORS = 8
_TAKEN_AT_ONCE = 16  # what the Grade screen asks for when it tops up
_GRID = 10


@dataclass
class _Shift:
    served: list[int] = field(default_factory=list)
    errors: int = 0


def add_work(project: Project) -> None:
    """A grid of boxes on each photo, since their own fruit would last eight people a second."""
    for photo_id in range(1, project.status().photos + 1):
        photo = project.photo(photo_id)
        across, down = photo.width / _GRID, photo.height / _GRID
        adds = [
            AddFruit(
                fruit=uuid4().hex,
                photo=photo_id,
                xyxy=(x * across, y * down, (x + 1) * across, (y + 1) * down),
            )
            for x, y in itertools.product(range(_GRID), repeat=2)
        ]
        project.save("Grid", [Edit(changes=adds)])


def figures(url: str, project: Project) -> Iterator[Figure]:
    left = project.work.fruit_left()["occlusion"]
    names = [f"annotator{number}" for number in range(_ANNOTATORS)]
    start = time.perf_counter()
    with ThreadPoolExecutor(_ANNOTATORS) as pool:
        shifts = list(pool.map(lambda name: _work(url, project.space.id, name), names))
    seconds = time.perf_counter() - start
    saved = left - project.work.fruit_left()["occlusion"]
    served = [fruit for shift in shifts for fruit in shift.served]
    team = f"{_ANNOTATORS} annotators"
    yield Figure(f"{team}: {saved:,} saves", saved / seconds, "a second", at_least=100)
    yield Figure(f"{team}: errors", sum(shift.errors for shift in shifts), at_most=0)
    yield Figure(f"{team}: fruit served twice", len(served) - len(set(served)), at_most=0)
    yield Figure(f"{team}: fruit left unanswered", left - saved, at_most=0)


def _work(url: str, project_id: str, name: str) -> _Shift:
    """Until the work runs out, or the first error."""
    shift = _Shift()
    headers = {"Content-Type": "application/json", "Cookie": f"punnet_name={name}"}
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:

        def post(path: str, **body: Any) -> Any:
            connection.request("POST", f"/api/{path}", json.dumps(body).encode(), headers)
            response = connection.getresponse()
            if response.status != 200:
                raise ConnectionError(response.read())
            return json.load(response)

        try:
            while tasks := post("grade/take", attribute="occlusion", count=_TAKEN_AT_ONCE):
                for fruit in (task["fruit"]["id"] for task in tasks):
                    shift.served.append(fruit)
                    grade = {"kind": "grade", "fruit": fruit, "attribute": "occlusion"}
                    edit = {"key": uuid4().hex, "changes": [grade | {"level": str(fruit % 3)}]}
                    (outcome,) = post("edits", project=project_id, author=name, edits=[edit])
                    shift.errors += outcome["status"] != "saved"
        except OSError:
            shift.errors += 1
    return shift
