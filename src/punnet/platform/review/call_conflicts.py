"""The gate's view of labelled fruit, and the manual calls that go against it."""

import json
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from operator import itemgetter
from typing import Any, NamedTuple

from more_itertools import chunked, map_reduce
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Row, exists, select

from punnet.core.boxes import Box
from punnet.core.schema import CALL, HARVEST, SKIP
from punnet.core.settings import Settings
from punnet.db.changes import Changes, Cursor
from punnet.db.grades import standing_ruling
from punnet.db.predictions import Predicted, latest_predictions
from punnet.db.revisions import box_of
from punnet.db.sites import DEFAULT_SITE_ID, site_names
from punnet.db.sql import among, unindexed
from punnet.db.tables import fruit, grades, labels, photos, run_photos
from punnet.db.tallies import photo_counts_by_site
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate, Verdict
from punnet.platform.workspace import Workspace, cache

_PHOTOS_AT_ONCE = 500
# Judging this many photos again is quicker than writing the cache.
_PHOTOS_PER_SAVE = 50
_FILE = "conflicts.json"


def gate_call(verdict: Verdict) -> str | None:
    return None if verdict.safe is None else HARVEST if verdict.safe else SKIP


class SiteGates(dict[int, HarvestGate]):
    """The default policy's gate, by the id of each site."""

    def __init__(self, space: Workspace, db: Connection) -> None:
        super().__init__({site: space.gate(db, None, site) for site in site_names(db)})
        self._photos = {site: own.total for site, own in photo_counts_by_site(db).items()}

    def mark(self) -> str:
        """Changes with the rules, and as photos come to or leave a site that has its own."""
        usual = self[DEFAULT_SITE_ID].to_json()
        own = {site: rules for site, gate in self.items() if (rules := gate.to_json()) != usual}
        return json.dumps([usual, own, [self._photos.get(site) for site in own]])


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
        unboxed = [] if photo.complete or photo.crop else found.unmatched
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
            None if photo.crop else photo.width * photo.height,
            [one.probabilities if one else {} for one in (*said, *unboxed)],
            sureness + [None] * len(unboxed),
        )
        fruit_ids = [row.id for row in present]
        yield PhotoCues(photo, fruit_ids, labelled, cues[: len(present)], boxes, found.by_fruit)


class _Found(BaseModel):
    """`accepted` and `refused` map fruit to photo, under the `gate` and up to the `cursor`.

    `pool` has the scored photos with no split, whose predictions stop counting if held out.
    """

    gate: str
    cursor: Cursor | None = None
    accepted: dict[int, int] = {}
    refused: dict[int, int] = {}
    pool: set[int] = set()


class Conflicts(NamedTuple):
    """Fruit that the gate has `accepted` though called unsafe, and `refused` though called safe."""

    accepted: list[int]
    refused: list[int]


class CallConflicts:
    """Judges only the photos that changed since it, or any process before it, last looked."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._turn = threading.Lock()
        self._found: _Found | None = None
        self._unsaved = 0

    def current(self) -> Conflicts:
        with self._turn:
            # Unset while it is updated, so that a failure leaves nothing half done.
            found, self._found = self._found or self._load(), None
            with self._space.db.read() as db:
                self._found = found = self._caught_up(db, found)
            if self._unsaved >= _PHOTOS_PER_SAVE:
                self._unsaved = 0
                cache.CONFLICTS.keep(self._space, _FILE, found.model_dump_json().encode())
            return Conflicts(list(found.accepted), list(found.refused))

    def _caught_up(self, db: Connection, found: _Found | None) -> _Found:
        gates = SiteGates(self._space, db)
        rule = gates.mark()
        cursor = found.cursor if found and found.gate == rule else None
        changes = Changes("labels", "revisions", "scores", cursor=cursor)
        changed = changes.photos(db)
        if found and changed is not None:
            placed = among(photos.c.id, found.pool) & (unindexed(photos.c.split) != "")
            changed.update(db.scalars(select(photos.c.id).where(placed)))
            if not changed:
                return found
            found.pool -= changed
            found.accepted = {f: p for f, p in found.accepted.items() if p not in changed}
            found.refused = {f: p for f, p in found.refused.items() if p not in changed}
            call = exists().where(grades.c.fruit_id == fruit.c.id, grades.c.attribute == CALL)
            called = select(fruit.c.photo_id).where(among(fruit.c.photo_id, changed), call)
            self._unsaved += len(changed)
        else:
            found = _Found(gate=rule)
            called = select(fruit.c.photo_id).join(grades).where(grades.c.attribute == CALL)
            self._unsaved = _PHOTOS_PER_SAVE
        for ids in chunked(sorted(set(db.scalars(called))), _PHOTOS_AT_ONCE):
            placed_at = db.execute(
                select(*photos.c["site_id", "id"]).where(among(photos.c.id, ids))
            )
            for site, own in map_reduce(placed_at, itemgetter(0), itemgetter(1)).items():
                _judge_calls(db, gates[site], own, found)
        found.cursor = changes.cursor
        return found

    def _load(self) -> _Found | None:
        with suppress(ValidationError):
            return _Found.model_validate_json(cache.CONFLICTS.read(self._space, _FILE) or b"")
        return None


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
