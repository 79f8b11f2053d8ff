"""No route may tell a person anything about the fruit that they may be asked to judge blind.

Two projects are the same but for their secrets: the models' view of blind and held-out fruit, and
the answers that others gave. Each secret changes places with that of a like fruit in another photo,
so totals are equal. Any route whose answer then differs has let a secret out.
"""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from itertools import product

import pytest
from fastapi.routing import APIRoute, iter_route_contexts
from sqlalchemy import false, update

from punnet import Project
from punnet.annotate.routes.context import Served
from punnet.core.edits import AddFruit, Grade
from punnet.db.doubts import add_doubt, ask_for_certificate
from punnet.db.tables import fruit
from punnet.db.visibility import Viewer
from punnet.platform.live.advice import Advice, Suggestion
from tests.annotate.access.test_guard import events_of, send
from tests.annotate.test_job_routes import team_of
from tests.exact_models import colour_grader, fixed_detector
from tests.projects import save, scene_project, write_scenes

pytestmark = pytest.mark.slow

# Photos 1 and 2 are train, and 3 and 4 val. Each has a fruit in each of these places.
PHOTOS = (1, 2, 3, 4)
AUDITED, FIRST_OPINION, NO_OPINION, OPEN = PLACES = range(4)
LEVELS = {"occlusion": ("0", "1", "2"), "ripeness": ("ripe", "half", "unripe")}
SETTINGS = "[team]\nsecond_opinions = 0.5\n[review]\nbudget = 0"

IN_PATHS = {"photo": PHOTOS, "fruit": range(1, 17), "split": ("val",), "token": ("0" * 32,)}
QUERY = {"policy": "safety-first", "attribute": "ripeness", "name": "", "side": 64}
QUERY |= {"box": [0, 0, 9, 9], "expansion": 1}
QUERIES = {"scores/{run}/photos": [{}, {"having": "harvest"}, {"having": "unripe"}]}
QUERIES["gallery"] = [{}, {"level": "ripe"}, {"attribute": "occlusion", "level": "0"}]
QUERIES["scores/rows/file"] = [{"format": "csv"}]
QUERIES["thin/removals"] = [{"photo": PHOTOS}]
IN_REVIEW = [{}, {"reason": "uncertain"}, {"run": 1}, *({"fruit": one} for one in range(1, 17))]
FILTERS = [{}, {"answer": "ripe"}, {"model_disagrees": True}, {"confidence_below": 0.9}]
LEASES = [{"attribute": name, "count": 99} for name in (*LEVELS, "call")]
POLICY = {"max_occlusion": "0", "max_overlap": 0}
# What to send to the routes that need a body. The test fails on one that is missing here.
BODIES = {
    "edits": [{"project": "", "author": "", "edits": []}],
    "editor/take": [{"count": 4}],
    "editor/embed": [{"photos": []}],
    "editor/photos/{photo}/segment": [{}],
    "grade/take": LEASES,
    "grid/take": LEASES,
    "grid/take-photos": [{"count": 4}],
    "grid/find": [{"wanted": {"attribute": "ripeness"} | own, "after": 0} for own in FILTERS],
    "uploads/{token}/import": [{}],
    "review/take": [{"count": 99} | own for own in IN_REVIEW],
    "policies/lab/compare": [
        {"policy": POLICY, "baseline": POLICY | {"max_occlusion": "2"}, "truth": "proxy"}
        | {"source": source}
        for source in ("scored", "val")
    ],
}


def fruit_id(photo, place):
    return (photo - 1) * len(PLACES) + place + 1


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blind")
    with scene_project(folder, 0, settings=SETTINGS) as project:
        for split, seeds in (("train", (1, 2)), ("val", (3, 4))):
            write_scenes(folder / "photos" / split, seeds, width=256, height=256)
            project.import_(folder / "photos" / split, split=split)
        boxes = [[4 + 14 * place, 20, 18 + 14 * place, 34, 0.9] for place in PLACES]
        models = [fixed_detector(folder / "detector", boxes)]
        for name, channels in zip(LEVELS, ((0, 1, 2), (2, 1, 0)), strict=True):
            ids = project.settings.attributes[name].ids
            models.append(colour_grader(folder / name, name, ids, channels))
        for model in models:
            project.models.add(model, None, None, "chosen", "")
        for photo, place in product(PHOTOS, PLACES):
            xyxy = tuple(4 * edge for edge in boxes[place][:4])
            save(project, "Boxer", AddFruit(fruit=f"{photo}-{place}", photo=photo, xyxy=xyxy))
        twice = [fruit_id(*one) for one in product(PHOTOS, (FIRST_OPINION, NO_OPINION))]
        with project.space.db.write() as db:
            db.execute(
                update(fruit).values(lot=0.9 - 0.8 * fruit.c.id.in_(twice).cast(fruit.c.lot.type))
            )
        project.score(folder / "photos")
        with project.space.db.write() as db:
            ask_for_certificate(db, "call", [fruit_id(photo, AUDITED) for photo in (3, 4)])
            for photo in 1, 2:
                add_doubt(db, fruit_id(photo, AUDITED), "call", "audit", 2)
                for place in FIRST_OPINION, NO_OPINION:
                    add_doubt(db, fruit_id(photo, place), "call", "uncertain", 1)
    return project.folder


def with_secrets(base, folder, swapped):
    """A copy in which odd photos' fruit are ripe and clear, or if `swapped` the even ones'."""
    shutil.copytree(base, folder, ignore=shutil.ignore_patterns("cache"))

    def levels(photo, secret):
        return {
            name: ids[0 if (photo + (swapped and secret)) % 2 else 2]
            for name, ids in LEVELS.items()
        }

    said = {
        fruit_id(photo, place): levels(photo, secret=photo > 2 or place != OPEN)
        for photo, place in product(PHOTOS, PLACES)
    }
    with closing(sqlite3.connect(folder / "punnet.db", isolation_level=None)) as db:
        db.execute("DROP TRIGGER predictions_no_update")
        for one, own in said.items():
            odds = {n: {i: 0.9 if i == own[n] else 0.05 for i in sorted(LEVELS[n])} for n in own}
            changing = "UPDATE predictions SET probabilities = ? WHERE fruit_id = ?"
            assert db.execute(changing, (json.dumps(odds), one)).rowcount == 1
    project = Project(folder)
    for photo, place in product(PHOTOS, (AUDITED, FIRST_OPINION, OPEN)):
        one, given = fruit_id(photo, place), levels(photo, secret=place != OPEN)
        grades = [Grade(fruit=one, attribute=name, level=level) for name, level in given.items()]
        save(project, "Ana", *grades, key=f"ana-{one}")
    for name in LEVELS:
        sure = {
            one: (own[name], 0.99 if own[name] in ("0", "ripe") else 0.5)
            for one, own in said.items()
        }
        project.live._advice[name] = Advice({one: Suggestion(*own) for one, own in sure.items()})
    return project


@pytest.fixture(scope="module")
def twins(base, tmp_path_factory):
    """Each project's clients: an annotator, a reviewer and an admin."""
    folders = (tmp_path_factory.mktemp("twin") / "project" for _ in range(2))
    return [team_of(with_secrets(base, one, swapped)) for swapped, one in enumerate(folders)]


def answers(client, only_reading):
    """What every route answers, and every Gradio event that fills a screen, by name."""
    found = {}
    for route in iter_route_contexts(client.app.routes):
        name = getattr(route, "path", "").removeprefix("/api/")
        if name.startswith("/") or not name:
            continue
        (method,) = route.methods
        if only_reading and method != "GET" and not re.search("take|find$|lab/compare", name):
            continue
        parameters = re.findall(r"\{(\w+)\}", name)
        ids = product(*(IN_PATHS.get(one, (1,)) for one in parameters))
        for values, body, query in product(ids, BODIES.get(name, [None]), QUERIES.get(name, [{}])):
            path = route.path.format(**dict(zip(parameters, values, strict=True)))
            answer = client.request(method, path, params=QUERY | query, json=body)
            assert answer.status_code != 422, f"Say what to send to {name}: {answer.text}"
            found.setdefault(name, []).append((answer.status_code, steady(client, answer.text)))
    for event in events_of(client.app):
        if event.name.startswith("show_"):
            found[event.name] = steady(client, str(send(client, event).json().get("data")))
    return found


def steady(client, text):
    """Without times, random tokens and the project's path."""
    text = text.replace(str(client.app.state.project.folder), "")
    return re.sub(r"\b\d{10}\.\d+|\b[0-9a-f]{32}\b|\d\d:\d\d", "", text)


def leaks(twins, role=0):
    first, second = (answers(team[role], only_reading=role > 0) for team in twins)
    for name in "editor/photos/{photo}", "scores/{run}/photos", "thin/photos/{photo}":
        assert first[name][0][0] == 200, first[name][0]
    return {name for name in first if first[name] != second[name]}


def test_no_route_tells_an_annotator_a_secret(twins):
    assert leaks(twins) == set()


def test_nothing_that_a_reviewer_reads_tells_a_secret(twins):
    assert leaks(twins, role=1) == set()


@pytest.mark.parametrize(
    ("rule", "broken", "caught"),
    [
        (
            "unaided",
            lambda *_: set(),
            {"editor/photos/{photo}", "grid/take", "scores/{run}/photos"},
        ),
        (
            "may_not_see",
            property(lambda _: false()),
            {"gallery", "gallery/{photo}/history", "grid/find"},
        ),
    ],
)
def test_a_rule_that_is_taken_out_is_noticed(twins, monkeypatch, rule, broken, caught):
    monkeypatch.setattr(Viewer, rule, broken)
    assert leaks(twins) >= caught


def test_a_new_route_that_forgets_its_viewer_is_noticed(twins, monkeypatch):
    def careless(photo: int, project: Served) -> str:
        return repr(project.photo(photo))

    for annotator, *_ in twins:
        router = annotator.app.router
        route = APIRoute("/api/careless/{photo}", careless)
        monkeypatch.setattr(router, "routes", [route, *router.routes])
    assert leaks(twins) == {"careless/{photo}"}
