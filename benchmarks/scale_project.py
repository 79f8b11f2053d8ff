"""A large generated project, written in bulk as the product would have left it.

Four photos in five are boxed, and the rest wait in the pool, scored. Of the fruit, half came graded
in an import and a fifth were graded in the app, a save each, so the work left lies far down. One in
twenty had a second opinion, and a fifth of those differ; half the disputes have a ruling.
"""

import json
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert, select

from punnet import Project
from punnet.core.boxes import Box
from punnet.core.images import content_hash, encode_jpeg
from punnet.core.masks import Bitmap, Mask, Polygons
from punnet.core.schema import CALL, HARVEST, OCCLUSION, RIPENESS, SKIP
from punnet.db import tables
from punnet.db.batches import author_id, open_batch
from punnet.db.grades import rederive
from punnet.db.labels import import_first_labels
from punnet.db.revisions import import_complete, import_fruit
from punnet.db.scenes import RULES
from punnet.db.sql import insert_rows, next_id
from punnet.decision.copies.landmarks import LANDMARK
from punnet.decision.copies.likeness import CODED, look_of
from punnet.platform.modelling.held_out import HeldOutScores
from punnet.platform.thinning import ranking
from tests.exact_models import colour_grader, fixed_detector

ANNOTATORS = [f"annotator{number}" for number in range(8)]
LEVELS = {OCCLUSION: ("0", "1", "2"), RIPENESS: ("unripe", "half", "ripe")}

_WIDTH, _HEIGHT = 320, 240
_BOXED, _COMPLETE = 0.8, 0.78
_IMPORTED, _GRADED, _CALLED, _SECOND_OPINIONS = 0.5, 0.7, 0.03, 0.05
_AT_ONCE = 2_000
_TURN = np.linspace(0, 2 * np.pi, 20, endpoint=False)
_RING = 25 + 24.5 * np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_DISC = Bitmap.from_array(np.hypot(*np.ogrid[-24.5:25, -24.5:25]) < 25)
_SETTINGS = f"\n[team]\nsecond_opinions = {_SECOND_OPINIONS}\n[learning]\nlive = false\n"


def build(folder: Path, photos: int, *, outlines: bool = False) -> None:
    """With ten fruit for each of its `photos`, and with `outlines` one for every fruit."""
    random.seed(0)
    Project.create(folder, "tomato").close()
    with (folder / "punnet.toml").open("a", encoding="utf-8") as settings:
        settings.write(_SETTINGS)
    with Project(folder) as project:
        boxed = range(1, int(photos * _BOXED) + 1)
        with project.space.db.write() as db:
            db.exec_driver_sql("PRAGMA cache_size=-500000")
            batch = open_batch(db, "import", author_id(db, "unknown", "unknown"), note="generated")
            _add_photos(db, project, photos, batch)
            for part in _parts(boxed):
                boxes = ((p, box) for p in part for box in _boxes(p))
                drawn = [(p, box, _outline(p, box) if outlines else None) for p, box in boxes]
                import_fruit(db, batch, drawn)
                import_complete(db, batch, [p for p in part if p <= photos * _COMPLETE])
            _add_answers(db, batch)
        _add_models(project)
        _add_scores(project, range(len(boxed) + 1, photos + 1))
        _add_plan(project, boxed)
        # The caches that evaluating val, scoring and using the review queue leave.
        project.policies.lab.refresh()
        project.scores.summary()
        project.review.count()


def _parts(ids: range) -> Iterator[range]:
    return (ids[start : start + _AT_ONCE] for start in range(0, len(ids), _AT_ONCE))


def _boxes(photo: int) -> list[Any]:
    """12 or 13, in rows. Some touch their neighbours."""
    corners = ((n % 5 * 60 + (photo + n * n) % 23, n // 5 * 75 + 5) for n in range(12 + photo % 2))
    return [(float(x), float(y), x + 50.0, y + 50.0) for x, y in corners]


def _outline(photo: int, box: Box) -> Mask:
    """In one photo of four a bitmap, as SAM leaves. Otherwise a polygon, as people draw."""
    if _DISC and photo % 4 == 0:
        return _DISC.model_copy(update={"x": int(box[0]), "y": int(box[1])})
    return Polygons(polygons=((_RING + box[:2]).round(1).ravel().tolist(),))


def _add_photos(db: Connection, project: Project, count: int, batch: int) -> None:
    """One picture, with bytes after its end that make each file a photo of its own."""
    pixels = np.full((_HEIGHT, _WIDTH, 3), (60, 120, 50), np.uint8)
    picture, look = encode_jpeg(pixels, 50), look_of(pixels)
    for part in _parts(range(1, count + 1)):
        rows, looks = [], []
        for number in part:
            digest = content_hash(data := picture + str(number).encode())
            path = project.space.store.path(file := f"{digest[:2]}/{digest}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            scene = number - (number % 10 == 0)  # One photo in ten is a burst's second.
            split = ("val", "test", "train", "train", "train", "train", "train")[scene % 7]
            place = (split, "import") if number <= count * _BOXED else (None, None)
            name, frame = f"row{number // 500}/IMG{number}.jpg", (_WIDTH, _HEIGHT)
            rows.append((number, digest, name, *frame, file, scene, *place, batch, 0, 0, 0, 0))
            codes = random.randbytes(96 * CODED.itemsize)
            landmarks = look.landmarks[:4] + random.randbytes(400 * LANDMARK.itemsize)
            looks.append((number, codes, look.sketch, RULES, landmarks))
        columns = "id, hash, name, width, height, file, scene, split, split_reason, import_batch"
        insert_rows(db, tables.photos, f"{columns}, leaked, removed, complete, created", rows)
        insert_rows(db, tables.photo_sources, "photo_id, path", [(r[0], f"/{r[2]}") for r in rows])
        insert_rows(db, tables.looks, "photo_id, codes, sketch, rules, landmarks", looks)


def _add_answers(db: Connection, batch: int) -> None:
    unknown, people = author_id(db, "unknown", "unknown"), [author_id(db, n) for n in ANNOTATORS]
    total = next_id(db, tables.fruit) - 1
    twice = set(db.scalars(select(tables.fruit.c.id).where(tables.fruit.c.lot < _SECOND_OPINIONS)))
    for part in _parts(range(1, int(total * _GRADED) + 1)):
        saves = _Saves(db, people)
        imported = [one for one in part if one <= total * _IMPORTED]
        first = [
            (one, name, levels[one % 3]) for one in imported for name, levels in LEVELS.items()
        ]
        import_first_labels(db, batch, unknown, first)
        for one in part:
            who = one // 16
            if one > total * _IMPORTED:
                saves.add(who, one, OCCLUSION, LEVELS[OCCLUSION][one % 3])
            elif one <= total * _CALLED:
                saves.add(who, one, CALL, HARVEST if one % 3 == 0 else SKIP)
            answered = list(LEVELS) if one <= total * _IMPORTED else [OCCLUSION]
            for name in answered if one in twice else ():
                saves.add(who + 1, one, name, LEVELS[name][(one + (one % 5 == 0)) % 3])
        saves.commit()
        grades = tables.grades.c
        ruled = select(tables.grades).where(grades.fruit_id.between(part[0], part[-1]))
        for row in db.execute(ruled).all():
            if row.disputed and row.fruit_id % 2:
                saves.add(0, row.fruit_id, row.attribute, LEVELS[row.attribute][0], row.standing)
        saves.commit()


class _Saves:
    """Answers that each have a batch of their own. One that has `seen` others is a ruling."""

    def __init__(self, db: Connection, people: list[int]) -> None:
        self._db, self._people = db, people
        self._waiting: list[tuple[int, int, str, str, list[int]]] = []

    def add(self, who: int, fruit: int, name: str, level: str, seen: Any = ()) -> None:
        self._waiting.append((self._people[who % len(self._people)], fruit, name, level, [*seen]))

    def commit(self) -> None:
        batches, labels = [], []
        saves = enumerate(self._waiting, next_id(self._db, tables.batches))
        for batch, (author, fruit, name, level, seen) in saves:
            kind, source = ("ruling", "ruling") if seen else ("edit", "typed")
            batches.append((batch, f"generated-{batch:09}", kind, author, "", 1.7e9 + batch))
            labels.append((batch, fruit, name, level, source, json.dumps(seen)))
        insert_rows(self._db, tables.batches, "id, key, kind, author_id, note, created", batches)
        columns = "batch_id, fruit_id, attribute, level, source, seen"
        insert_rows(self._db, tables.labels, columns, labels)
        rederive(self._db, {label[1] for label in labels})
        self._waiting.clear()


def _add_models(project: Project) -> None:
    snapshot = project.snapshots.freeze()
    with tempfile.TemporaryDirectory() as scratch:
        made = [fixed_detector(Path(scratch, "detector"), [[8, 8, 24, 24, 0.9]])] + [
            colour_grader(Path(scratch, name), name, LEVELS[name], channels)
            for name, channels in ((OCCLUSION, (0, 1, 2)), (RIPENESS, (1, 2, 0)))
        ]
        for folder in made:
            project.models.add(folder, snapshot, None, "promoted", "generated")


def _odds(number: int) -> dict[str, dict[str, float]]:
    sure = 0.4 + number % 59 / 100
    return {
        name: {own: sure if own == levels[number % 3] else (1 - sure) / 2 for own in levels}
        for name, levels in LEVELS.items()
    }


def _add_scores(project: Project, pool: range) -> None:
    """A scoring run of the pool, and the scores of val that an evaluation keeps."""
    odds = [json.dumps(_odds(number)) for number in range(177)]
    photos = tables.photos.c
    with project.space.db.write() as db:
        run = db.execute(insert(tables.runs), _run_row(project)).lastrowid
        db.execute(insert(tables.scorings), {"run_id": run, "source": "pool", "finished": True})
        for part in _parts(pool):
            insert_rows(db, tables.run_photos, "photo_id, run_id", [(p, run) for p in part])
            files = [(run, p - pool[0], f"row{p // 500}/IMG{p}.jpg", p, run) for p in part]
            columns = "run_id, position, name, photo_id, predicted_by"
            insert_rows(db, tables.run_files, columns, files)
            rows = [
                (run, p, *box, 0.9, odds[(p + n) % len(odds)], "[]")
                for p in part
                for n, box in enumerate(_boxes(p))
            ]
            columns = "run_id, photo_id, x1, y1, x2, y2, confidence, probabilities, reasons"
            insert_rows(db, tables.predictions, columns, rows)
        val = db.execute(select(photos.id, photos.hash).where(photos.split == "val")).all()
    scores = {
        digest: [boxes, [0.9] * len(boxes), [_odds(photo + n) for n in range(len(boxes))]]
        for photo, digest in val
        if (boxes := _boxes(photo))
    }
    file = HeldOutScores(project.space)._file("val")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(scores), encoding="utf-8")


def _run_row(project: Project) -> dict[str, Any]:
    settings = project.settings
    return {
        "models": {name: model.id for name, model in project.models.current().items()},
        "policy": settings.gate.policy,
        "settings": settings.model_dump(include={"gate", "detection", "review"})
        | {"thresholds": settings.gate.named(None).model_dump()},
        "created": time.time(),
    }


def _add_plan(project: Project, boxed: range) -> None:
    """What planning the thinning of every photo leaves: two clusters each."""
    ids = np.repeat(boxed, 2)
    risks = np.random.default_rng(0).random((len(ids), 3))
    ranking._file(project.space).parent.mkdir(parents=True, exist_ok=True)
    np.save(ranking._file(project.space), np.column_stack([ids, risks[:, 0] > 0.5, risks]))
