"""The gate's view of labelled fruit, and the manual calls that go against it."""

import json
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import uuid4

from pydantic import BaseModel, ValidationError
from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Row,
    exists,
    func,
    literal_column,
    select,
)

from punnet.core.boxes import Box
from punnet.core.schema import CALL, HARVEST, SKIP
from punnet.core.settings import Settings
from punnet.db.predictions import Predicted, latest_predictions
from punnet.db.revisions import box_of
from punnet.db.sql import among, unindexed
from punnet.db.tables import batches, fruit, grades, labels, photos, revisions, run_photos
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate, Verdict
from punnet.platform.workspace import Workspace

_PHOTOS_AT_ONCE = 500
# Judging this many photos again is quicker than writing the cache.
_PHOTOS_PER_SAVE = 50
_SCORED = literal_column("run_photos.rowid", Integer)
_NEWEST = select(
    *(select(func.max(table.c.id)).scalar_subquery() for table in (batches, labels, revisions)),
    select(func.max(_SCORED)).select_from(run_photos).scalar_subquery(),
)


def gate_call(verdict: Verdict) -> str | None:
    return None if verdict.safe is None else HARVEST if verdict.safe else SKIP


class PhotoCues(NamedTuple):
    """`cues` has a row for each of `fruit_ids`. `boxes` go on to the predictions of no fruit."""

    photo: Row[Any]
    fruit_ids: list[int]
    levels: list[dict[str, str]]
    cues: Cues
    boxes: list[Box]
    predicted: dict[int, Row[Any]]


def photo_cues(db: Connection, settings: Settings, ids: Collection[int]) -> Iterator[PhotoCues]:
    """What the gate goes by: labels, and the latest predictions where labels are missing."""
    own = among(fruit.c.photo_id, ids)
    known, levels = defaultdict(list), defaultdict[int, dict[str, str]](dict)
    boxed = select(*fruit.c["id", "photo_id", "state", "x1", "y1", "x2", "y2"])
    for row in db.execute(boxed.where(own, fruit.c.state != "deleted")).all():
        known[row.photo_id].append(row)
    graded = select(*grades.c["fruit_id", "attribute", "level"]).join(fruit).where(own)
    for fruit_id, attribute, level in db.execute(graded).all():
        if level is not None:
            levels[fruit_id][attribute] = level
    scored = exists().where(run_photos.c.photo_id == photos.c.id).label("scored")
    for photo in db.execute(select(photos, scored).where(among(photos.c.id, ids))).all():
        found = Predicted({}, [])
        if photo.scored:
            found = latest_predictions(db, photo, known[photo.id])
        present = [row for row in known[photo.id] if row.state != "rejected"]
        unboxed = [] if photo.complete else found.unmatched
        said = [found.by_fruit.get(row.id) for row in present]
        labelled = [levels[row.id] for row in present]
        sureness = [
            one.confidence if one and row.state == "unconfirmed" else None
            for row, one in zip(present, said, strict=True)
        ]
        boxes = [box_of(row) for row in (*present, *unboxed)]
        cues = Cues.of_photo(
            settings,
            boxes,
            labelled + [{}] * len(unboxed),
            photo.width * photo.height,
            [one.probabilities if one else {} for one in (*said, *unboxed)],
            sureness + [None] * len(unboxed),
        )
        fruit_ids = [row.id for row in present]
        yield PhotoCues(photo, fruit_ids, labelled, cues[: len(present)], boxes, found.by_fruit)


class _Marks(BaseModel, frozen=True):
    """The newest rows of the tables that bear on the gate. All of them are only appended to."""

    batch: int
    batch_key: str | None
    label: int
    revision: int
    scored: int


class _Found(BaseModel):
    """`accepted` and `refused` map fruit to photo. `pool` photos may yet lose their predictions."""

    gate: str
    marks: _Marks
    accepted: dict[int, int] = {}
    refused: dict[int, int] = {}
    pool: set[int] = set()


class Clashes(NamedTuple):
    """Fruit that the gate has `accepted` though called unsafe, and `refused` though called safe."""

    accepted: list[int]
    refused: list[int]


class CallConflicts:
    """Judges only the photos that changed since it, or any process before it, last looked."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._file = space.cache / "review" / "clashes.json"
        self._turn = threading.Lock()
        self._found: _Found | None = None
        self._unsaved = 0

    def current(self) -> Clashes:
        with self._turn:
            # Let go meanwhile, so that a failure leaves nothing half updated.
            found, self._found = self._found or self._load(), None
            with self._space.db.read() as db:
                self._found = found = self._caught_up(db, found)
            if self._unsaved >= _PHOTOS_PER_SAVE:
                self._save(found)
            return Clashes(list(found.accepted), list(found.refused))

    def _caught_up(self, db: Connection, found: _Found | None) -> _Found:
        gate, marks = self._space.gate(db), _marks(db)
        rule = json.dumps(gate.to_json() | {"needs_ripeness": None})
        if found and found.gate == rule and _continues(db, found.marks, marks):
            changed = _changed_photos(db, found)
            if not changed:
                return found
            found.pool -= changed
            found.accepted = {f: p for f, p in found.accepted.items() if p not in changed}
            found.refused = {f: p for f, p in found.refused.items() if p not in changed}
            call = exists().where(grades.c.fruit_id == fruit.c.id, grades.c.attribute == CALL)
            called = select(fruit.c.photo_id).where(among(fruit.c.photo_id, changed), call)
            self._unsaved += len(changed)
        else:
            found = _Found(gate=rule, marks=marks)
            called = select(fruit.c.photo_id).join(grades).where(grades.c.attribute == CALL)
            self._unsaved = _PHOTOS_PER_SAVE
        ids = sorted(set(db.scalars(called)))
        for start in range(0, len(ids), _PHOTOS_AT_ONCE):
            _judge_calls(db, gate, ids[start : start + _PHOTOS_AT_ONCE], found)
        found.marks = marks
        return found

    def _load(self) -> _Found | None:
        with suppress(OSError, ValidationError):
            return _Found.model_validate_json(self._file.read_bytes())
        return None

    def _save(self, found: _Found) -> None:
        self._unsaved = 0
        with suppress(OSError):  # A project on a full or read-only disk can still be read.
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._file.with_name(uuid4().hex)
            draft.write_text(found.model_dump_json(), encoding="utf-8")
            draft.replace(self._file)


def _marks(db: Connection) -> _Marks:
    batch, label, revision, scored = (newest or 0 for newest in db.execute(_NEWEST).one())
    key = _batch_key(db, batch)
    return _Marks(batch=batch, batch_key=key, label=label, revision=revision, scored=scored)


def _batch_key(db: Connection, batch: int) -> str | None:
    key: str | None = db.scalar(select(batches.c.key).where(batches.c.id == batch))
    return key


def _continues(db: Connection, then: _Marks, now: _Marks) -> bool:
    """False for a database that was put back from a backup, or is another project's."""
    grown = then.label <= now.label and then.revision <= now.revision and then.scored <= now.scored
    return grown and _batch_key(db, then.batch) == then.batch_key


def _changed_photos(db: Connection, found: _Found) -> set[int]:
    since = found.marks
    queries = (
        select(fruit.c.photo_id).join(labels).where(labels.c.id > since.label),
        # The sum keeps SQLite from walking the whole index of photos instead of the new rows.
        select(unindexed(revisions.c.photo_id)).where(revisions.c.id > since.revision),
        select(unindexed(run_photos.c.photo_id)).where(since.scored < _SCORED),
        select(photos.c.id).where(among(photos.c.id, found.pool), unindexed(photos.c.split) != ""),
    )
    return {photo_id for query in queries for photo_id in db.scalars(query)}


def _judge_calls(db: Connection, gate: HarvestGate, ids: Collection[int], found: _Found) -> None:
    judged = list(photo_cues(db, gate.settings, ids))
    found.pool |= {one.photo.id for one in judged if one.photo.scored and not one.photo.split}
    calls = [
        (fruit_id, one.photo.id, levels.get(CALL))
        for one in judged
        for fruit_id, levels in zip(one.fruit_ids, one.levels, strict=True)
    ]
    rows = [row for row, (*_, call) in enumerate(calls) if call]
    verdicts = gate.verdicts(Cues.joined([one.cues for one in judged])[rows])
    against = {
        calls[row][0]: (calls[row][1], gates)
        for row, gates in zip(rows, map(gate_call, verdicts), strict=True)
        if gates not in (None, calls[row][2])
    }
    rulings = select(labels.c.fruit_id, labels.c.suggested).join(
        grades, (grades.c.fruit_id == labels.c.fruit_id) & standing_ruling()
    )
    calls_ruled = rulings.where(among(labels.c.fruit_id, against), labels.c.attribute == CALL)
    ruled_in_sight_of = {tuple(row) for row in db.execute(calls_ruled)}
    for fruit_id, (photo_id, gates) in against.items():
        if (fruit_id, gates) not in ruled_in_sight_of:
            (found.accepted if gates == HARVEST else found.refused)[fruit_id] = photo_id


def standing_ruling() -> ColumnElement[bool]:
    """Whether a row of `labels` is a ruling that still counts in a row of `grades`."""
    standing = func.json_each(grades.c.standing).table_valued("value")
    stands = exists().where(standing.c.value == labels.c.id).correlate_except(standing)
    return (labels.c.source == "ruling") & stands
