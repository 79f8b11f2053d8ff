"""Reads the policy lab's fruit into arrays, hundreds of photos at a time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, Select, Text, func, select, type_coerce

from punnet.core.boxes import Boxes, Indices, as_boxes, match_photos
from punnet.core.schema import CALL, OCCLUSION
from punnet.core.settings import Settings
from punnet.db.revisions import EDGES
from punnet.db.sql import among
from punnet.db.tables import fruit, grades, photos, predictions, run_photos
from punnet.db.visibility import IS_HELD_OUT
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.rates import UNKNOWN, Truth
from punnet.training.evaluation.detections import STANDARDS, truth_by_calls, truth_by_proxy

NOT_SHOWN = IS_HELD_OUT | photos.c.removed

_AREA = photos.c.width * photos.c.height
_LATEST = select(func.max(run_photos.c.run_id)).where(run_photos.c.photo_id == photos.c.id)
_SCORED = (
    select(photos.c.id, _AREA, predictions.c.confidence)
    # As text, since parsing all rows in one call is several times quicker.
    .add_columns(type_coerce(predictions.c.probabilities, Text), *predictions.c[*EDGES])
    .join_from(photos, predictions)
    .where(predictions.c.run_id == _LATEST.correlate(photos).scalar_subquery())
    .where(~NOT_SHOWN, ~photos.c.crop)
    .order_by(photos.c.id)
)


def _level(question: str) -> ColumnElement[Any]:
    own = (grades.c.fruit_id == fruit.c.id) & (grades.c.attribute == question)
    return select(grades.c.level).where(own).scalar_subquery()


_LABELLED = (
    select(photos.c.id, _AREA, _level(OCCLUSION), _level(CALL), *fruit.c[*EDGES])
    .join_from(photos, fruit)
    .where(fruit.c.state == "confirmed")
    .order_by(photos.c.id, fruit.c.id)
)


@dataclass(frozen=True, slots=True)
class Fruit:
    """N fruit that the lab can show: (N,) `photo` ids and (N, 4) boxes."""

    cues: Cues
    photo: Indices
    xyxy: Boxes

    @classmethod
    def none(cls, settings: Settings) -> Self:
        return cls(Cues.of_photo(settings, [], None, 1), np.zeros(0, np.intp), as_boxes([]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Cues.joined([one.cues for one in parts]),
            np.concatenate([one.photo for one in parts]),
            np.concatenate([one.xyxy for one in parts]),
        )

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.cues[rows], self.photo[rows], self.xyxy[rows])

    def __len__(self) -> int:
        return len(self.photo)


def scored_fruit(db: Connection, settings: Settings, photo_ids: Collection[int]) -> Fruit:
    """These photos' latest predictions, without those of held-out photos."""
    photo, xyxy, (area, confidence, texts) = _columns(db, _SCORED, photo_ids)
    odds = from_json(f"[{','.join(texts)}]")
    return Fruit(Cues.of_photos(settings, photo, xyxy, area, odds, confidence), photo, xyxy)


def found_fruit(db: Connection, settings: Settings, found: Mapping[int, Any]) -> Fruit:
    """From the values of each photo's `Found`, by its id."""
    areas = {
        row[0]: row[1]
        for row in db.execute(select(photos.c.id, _AREA).where(among(photos.c.id, found)))
    }
    boxes, confidence, odds = (
        list(chain.from_iterable(part)) for part in zip(*found.values(), strict=True)
    )
    counts = [len(own[0]) for own in found.values()]
    photo, area = np.repeat(list(found), counts), np.repeat([areas[one] for one in found], counts)
    xyxy = as_boxes(boxes)
    return Fruit(Cues.of_photos(settings, photo, xyxy, area, odds, confidence), photo, xyxy)


def truths(db: Connection, settings: Settings, found: Fruit) -> Truth:
    """(STANDARDS, N): what the labels say of each detection. It must have its whole photos."""
    photo, xyxy, (area, levels, calls) = _columns(db, _LABELLED, np.unique(found.photo).tolist())
    certain = {level: {OCCLUSION: {level: 1}} for level in settings.attributes[OCCLUSION].ids}
    odds = [certain.get(level, {}) for level in levels]
    cues = Cues.of_photos(settings, photo, xyxy, area, odds, np.ones(len(photo)))
    known = {"calls": truth_by_calls(calls), "proxy": truth_by_proxy(cues, settings)}
    matched = match_photos(found.xyxy, found.photo, xyxy, photo)
    return np.stack([np.append(known[name], np.int8(UNKNOWN))[matched] for name in STANDARDS])


def _columns(
    db: Connection, query: Select[Any], photo_ids: Collection[int]
) -> tuple[Indices, Boxes, list[Any]]:
    """A query's first column, the photo; its last four, the box; and those between."""
    rows = db.execute(query.where(among(photos.c.id, photo_ids))).all()
    photo, *rest = zip(*rows, strict=True) if rows else [()] * len(query.selected_columns)
    return np.array(photo, np.intp), np.array(rest[-4:], np.float64).T, rest[:-4]
