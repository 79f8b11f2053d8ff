"""The scored fruit that the policy lab tries thresholds on, held in memory.

A new label or score has only its photo read again. After much reading, the whole is kept in the
cache, so that the next process starts from there.
"""

import io
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any
from zipfile import BadZipFile

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray
from pydantic import BaseModel
from sqlalchemy import Connection, select

from punnet.core.boxes import Indices
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.settings import Settings
from punnet.db.changes import Changes, Cursor
from punnet.db.levels import retired_levels
from punnet.db.sql import next_id
from punnet.db.tables import photos, revisions
from punnet.db.tallies import photo_counts
from punnet.decision.harvest.cues import Cues, level_ids
from punnet.decision.harvest.rates import UNKNOWN, Truth
from punnet.platform.modelling.held_out import HeldOutScores, in_split
from punnet.platform.policies.lab_reading import NOT_SHOWN, Fruit, found_fruit, scored_fruit, truths
from punnet.platform.workspace import Workspace, cache
from punnet.training.evaluation.detections import STANDARDS, Standard

MOST_FRUIT = 250_000
_PHOTOS_AT_ONCE = 256
# Fewer are read again in about the time that saving takes.
_FRUIT_PER_SAVE = 20_000
_FILE = "fruit.npz"
_OF_THE_PROXY = {"min_scale", "overlap_thresholds", "proxy_occlusion"}

_IN_VAL = select(photos.c.id).where(in_split("val"), photos.c.complete)
_HIDDEN = select(photos.c.id).where(NOT_SHOWN)


@dataclass(frozen=True, slots=True)
class Val:
    """The N detections of val. `unscored` counts the complete photos that lack scores."""

    fruit: Fruit
    truth: dict[Standard, Truth]
    unscored: int


class _Basis(BaseModel):
    """What the arrays were read from. No photo below `oldest` has been read for its scores.

    `found_in` are the val photos that have scores, with or without detections.
    """

    levels: str = ""
    proxy: str = ""
    scores: tuple[str, int] | None = None
    edits: Cursor | None = None
    runs: Cursor | None = None
    oldest: int = 0
    in_val: set[int] = set()
    hidden: set[int] = set()
    found_in: set[int] = set()


class LabData:
    """A failure in `catch_up` leaves it half updated, so it must then be dropped."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._settings: Settings | None = None
        self._marks: object = None
        self._unsaved = 0
        self._basis = _Basis()
        self._found = self.scored = Fruit.none(space.settings)
        self._truth: Truth = np.zeros((len(STANDARDS), 0), np.int8)
        self.val: Val
        self._restore()

    def is_for(self, settings: Settings) -> bool:
        return self._settings == settings

    def catch_up(self, db: Connection, scores: HeldOutScores) -> None:
        settings, basis, first = self._space.settings, self._basis, self._settings is None
        self._settings = settings
        edits = Changes("labels", "revisions", cursor=basis.edits)
        runs = Changes("scores", cursor=basis.runs)
        edited, rescored = edits.photos(db), runs.photos(db)
        basis.edits, basis.runs = edits.cursor, runs.cursor
        ids = [level_ids(settings, name) for name in (OCCLUSION, RIPENESS)]
        levels = repr([ids, retired_levels(db)])
        # With both cursors lost, this may be a restored database, whose ids mean other photos.
        if levels != basis.levels or (edited is None and rescored is None):
            basis.levels, basis.scores, rescored = levels, None, None
        if (proxy := settings.gate.model_dump_json(include=_OF_THE_PROXY)) != basis.proxy:
            basis.proxy, edited = proxy, None
        if (mark := scores.mark("val")) != basis.scores:
            basis.scores, edited = mark, None
            self._read_found(db, settings, scores)
        in_val, hidden = basis.in_val, basis.hidden
        # Removing a photo adds a revision. A new split or leak shows only in the photo counts.
        if (marks := (photo_counts(db), next_id(db, revisions))) != self._marks:
            self._marks = marks
            basis.in_val, basis.hidden = set(db.scalars(_IN_VAL)), set(db.scalars(_HIDDEN))
        stale = (
            basis.in_val if edited is None else (edited & basis.in_val) | (basis.in_val - in_val)
        )
        if first or stale or edited is None or in_val != basis.in_val:
            self._renew_val(db, settings, stale)
        if rescored is None:
            self.scored, basis.oldest = Fruit.none(settings), next_id(db, photos)
            self._renew_scored(db, settings, set())
        elif changed := rescored | (hidden ^ basis.hidden):
            self._renew_scored(db, settings, changed)
        if self._unsaved >= _FRUIT_PER_SAVE:
            self._save()

    def _read_found(self, db: Connection, settings: Settings, scores: HeldOutScores) -> None:
        known = scores.read("val")
        ever_val = select(photos.c.id, photos.c.hash).where(photos.c.split == "val")
        rows = db.execute(ever_val.order_by(photos.c.id))
        found = {row.id: known[row.hash] for row in rows if row.hash in known}
        parts = (dict(some) for some in chunked(found.items(), _PHOTOS_AT_ONCE))
        read = [found_fruit(db, settings, part) for part in parts]
        self._found, self._basis.found_in = Fruit.joined([Fruit.none(settings), *read]), set(found)
        self._truth = np.full((len(STANDARDS), len(self._found)), UNKNOWN, np.int8)

    def _renew_val(self, db: Connection, settings: Settings, stale: set[int]) -> None:
        found, in_val = self._found, self._basis.in_val
        for some in chunked(sorted(stale & self._basis.found_in), _PHOTOS_AT_ONCE):
            rows = _rows_of(found, set(some))
            self._truth[:, rows] = truths(db, settings, found[rows])
            self._unsaved += len(rows)
        rows = _rows_of(found, in_val)
        truth = dict(zip(STANDARDS, self._truth[:, rows], strict=True))
        counted = found if len(rows) == len(found) else found[rows]
        self.val = Val(counted, truth, len(in_val - self._basis.found_in))

    def _renew_scored(self, db: Connection, settings: Settings, changed: set[int]) -> None:
        """Whole photos, the newest first, until there are enough."""
        kept, oldest = self.scored[~np.isin(self.scored.photo, list(changed))], self._basis.oldest
        again = sorted((one for one in changed if one >= oldest), reverse=True)
        parts, read = [kept], 0
        for some in chunked(chain(again, range(oldest - 1, 0, -1)), _PHOTOS_AT_ONCE):
            if read + np.count_nonzero(kept.photo > some[0]) >= MOST_FRUIT:
                break
            parts.append(scored_fruit(db, settings, some))
            read += len(parts[-1])
        joined = Fruit.joined(parts)
        order = np.argsort(-joined.photo, kind="stable")
        oldest = int(joined.photo[order[MOST_FRUIT - 1]]) if len(order) >= MOST_FRUIT else 0
        self.scored, self._basis.oldest = joined[order[joined.photo[order] >= oldest]], oldest
        self._unsaved += read

    def _save(self) -> None:
        file, basis = io.BytesIO(), np.frombuffer(self._basis.model_dump_json().encode(), np.uint8)
        np.savez(file, basis, self._truth, *_arrays(self._found), *_arrays(self.scored))
        cache.LAB.keep(self._space, _FILE, file.getvalue())
        self._unsaved = 0

    def _restore(self) -> None:
        """A file that is missing or damaged only costs the time to read everything again."""
        path = cache.LAB.folder(self._space) / _FILE
        with suppress(OSError, EOFError, ValueError, BadZipFile), path.open("rb") as file:
            basis, truth, *arrays = np.load(file).values()
            half = len(arrays) // 2
            found, scored = _fruit(arrays[:half]), _fruit(arrays[half:])
            self._basis = _Basis.model_validate_json(basis.tobytes())
            self._truth, self._found, self.scored = truth, found, scored


def _rows_of(fruit: Fruit, photo_ids: set[int]) -> Indices:
    return np.flatnonzero(np.isin(fruit.photo, list(photo_ids)))


def _arrays(fruit: Fruit) -> list[NDArray[Any]]:
    return [fruit.photo, fruit.xyxy, *(getattr(fruit.cues, one.name) for one in fields(Cues))]


def _fruit(arrays: list[NDArray[Any]]) -> Fruit:
    photo, xyxy, *cues = arrays
    return Fruit(Cues(*cues), photo, xyxy)
