"""Tells which scored photos are unlike those that the detector learnt from."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, exists, select

from punnet.core.crops import resize
from punnet.core.errors import BadPhoto
from punnet.core.images import Pixels, decode
from punnet.core.scored import DETECTOR
from punnet.db.photos import KEPT, SHUFFLED
from punnet.db.tables import fruit, photo_doubts, photos, snapshot_photos
from punnet.decision.familiarity import MIN_SCENES, THUMBNAIL, Familiar, Values, appearance
from punnet.platform.modelling.registry import Registry
from punnet.platform.workspace import Workspace, cache
from punnet.scoring.parallel import on_all_cores

_SAMPLE = 160
# Photos that were labelled for being unfamiliar are few, and a plain sample would miss them.
_ONCE_UNFAMILIAR = 40
# Finding nothing is strange only where nearly every training photo has fruit.
_RARELY_EMPTY = 0.05
# Above any unsure grade: one such photo puts all that was said of its fruit in doubt.
_LEAST_WEIGHT, _WEIGHT_RANGE = 1.8, 0.1


class Strangeness(NamedTuple):
    weight: float
    evidence: dict[str, Any]


class Familiarity:
    """Finds nothing strange until the detector has learnt from MIN_SCENES scenes."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        detector = Registry(space).current().get(DETECTOR)
        with space.db.read() as db:
            sample = _training_photos(db, detector.snapshot if detector else None)
        self._familiar = self._fit(sample)
        self._expects_fruit = sum(not row.fruited for row in sample) <= _RARELY_EMPTY * len(sample)

    def appearance(self, thumbnail: Pixels) -> Values | None:
        """What `judge` goes by. None while it has nothing to compare with."""
        return None if self._familiar is None else appearance(thumbnail)

    def judge(self, appearance: Values | None, empty: bool) -> Strangeness | None:
        """`empty` says that no fruit was found."""
        if self._familiar is None or appearance is None:
            return None
        distance = float(self._familiar.strangeness(appearance))
        if distance > 1:
            text = "This photo is unlike the training photos in colour or texture."
            text += " No fruit was found in it." if empty else ""
        elif empty and self._expects_fruit:
            text = "No fruit was found in it, though nearly all training photos have some."
        else:
            return None
        weight = _LEAST_WEIGHT + _WEIGHT_RANGE * distance / (1 + distance)
        return Strangeness(weight, {"text": text, "strangeness": round(distance, 2)})

    def _fit(self, sample: Sequence[Row[Any]]) -> Familiar | None:
        if len({row.scene for row in sample}) < MIN_SCENES:
            return None
        looks = self._appearances(sample)
        readable = ~np.isnan(looks).any(axis=1)
        scenes = np.array([row.scene for row in sample])[readable].tolist()
        return Familiar.fit(looks[readable], scenes) if len(set(scenes)) >= MIN_SCENES else None

    def _appearances(self, sample: Sequence[Row[Any]]) -> Values:
        name = hashlib.sha256("".join(row.hash for row in sample).encode()).hexdigest()[:16]
        with suppress(ValueError, EOFError):  # missing or damaged
            return np.asarray(np.load(io.BytesIO(cache.APPEARANCES.read(self._space, name) or b"")))
        looks, data = np.stack(list(on_all_cores(self._stored_appearance, sample))), io.BytesIO()
        np.save(data, looks)
        cache.APPEARANCES.keep(self._space, name, data.getvalue())
        return looks

    def _stored_appearance(self, photo: Row[Any]) -> Values:
        try:
            return appearance(
                thumbnail_of(decode(self._space.store.path(photo.file), 4 * THUMBNAIL))
            )
        except BadPhoto:
            return appearance(np.zeros((THUMBNAIL, THUMBNAIL, 3), np.uint8)) * np.nan


def thumbnail_of(pixels: Pixels) -> Pixels:
    return resize(pixels, THUMBNAIL, THUMBNAIL)


def _training_photos(db: Connection, snapshot: int | None) -> list[Row[Any]]:
    """For a detector that was brought in, the project's own training photos have to stand in."""
    fruited = exists().where(fruit.c.photo_id == photos.c.id, fruit.c.state == "confirmed")
    query = select(*photos.c["hash", "file", "scene"], fruited.label("fruited")).where(KEPT)
    marks = photos.c
    if snapshot is not None:
        marks = snapshot_photos.c
        query = query.join(snapshot_photos).where(marks.snapshot_id == snapshot)
    query = query.where(marks.split == "train", marks.complete).order_by(SHUFFLED)
    flagged = photos.c.id.in_(select(photo_doubts.c.photo_id))
    parts = query.where(flagged).limit(_ONCE_UNFAMILIAR), query.where(~flagged).limit(_SAMPLE)
    return [row for part in parts for row in db.execute(part)]
