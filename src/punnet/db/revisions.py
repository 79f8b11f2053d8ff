"""The chains of revisions behind each box, mask, fruit state and "complete" mark."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from punnet.core.boxes import Box
from punnet.core.masks import Mask
from punnet.db.sql import insert_rows, next_id
from punnet.db.tables import authors, batches, fruit, photos, revisions

EDGES = ("x1", "y1", "x2", "y2")

_NEWEST = (
    select(revisions, batches.c.key, authors.c.name.label("author"))
    .join_from(revisions, batches)
    .join(authors)
    .where(revisions.c.aspect == bindparam("aspect"))
    .order_by(revisions.c.id.desc())
    .limit(1)
)
_OF_FRUIT = _NEWEST.where(revisions.c.fruit_id == bindparam("fruit"))
_OF_PHOTO = _NEWEST.where(revisions.c.photo_id == bindparam("photo"))
_SET_FRUIT = update(fruit).where(fruit.c.id == bindparam("fruit"))
# No history makes a crop complete, for a detector would learn that a fruit fills the picture.
_WHOLE = update(photos).where(~photos.c.crop)


def head(db: Connection, photo_id: int, fruit_id: int | None, aspect: str) -> Row[Any] | None:
    """The newest revision of a chain, with its batch's `key` and its `author`'s name."""
    query = _OF_PHOTO if fruit_id is None else _OF_FRUIT
    return db.execute(query, {"aspect": aspect, "fruit": fruit_id, "photo": photo_id}).first()


@dataclass(frozen=True, slots=True)
class Reviser:
    """Appends revisions to one photo, and keeps the columns derived from them in step."""

    db: Connection
    batch: int
    photo_id: int
    source: str

    def add_fruit(
        self,
        xyxy: Box,
        state: str,
        mask: Mask | None = None,
        key: str | None = None,
        prediction: int | None = None,
    ) -> int:
        row = {"photo_id": self.photo_id, "key": key, "lot": random.random(), "state": state}
        fruit_id = self.db.execute(insert(fruit), row | _edges(xyxy)).lastrowid
        first = [self._row(fruit_id, "box", xyxy), self._row(fruit_id, "state", state)]
        self.db.execute(insert(revisions), [row | {"prediction_id": prediction} for row in first])
        if mask is not None:
            self._append(fruit_id, "mask", mask.model_dump(), None)
        return fruit_id

    def revise(self, fruit_id: int | None, aspect: str, value: Any) -> None:
        """Put a JSON `value` at the head of a chain; `fruit_id` is None for a photo's own."""
        parent = head(self.db, self.photo_id, fruit_id, aspect)
        self._append(fruit_id, aspect, value, parent.id if parent else None)

    def _append(self, fruit_id: int | None, aspect: str, value: Any, parent: int | None) -> None:
        row = self._row(fruit_id, aspect, value) | {"parent_id": parent}
        revision = self.db.execute(insert(revisions), row).lastrowid
        if aspect in ("complete", "removed"):
            own = _WHOLE if aspect == "complete" else update(photos)
            self.db.execute(own.where(photos.c.id == self.photo_id), {aspect: value})
        elif aspect == "box":
            self.db.execute(_SET_FRUIT, {"fruit": fruit_id} | _edges(value))
        elif aspect == "mask":
            self.db.execute(_SET_FRUIT, {"fruit": fruit_id, "mask_revision": value and revision})
        else:
            self.db.execute(_SET_FRUIT, {"fruit": fruit_id, "state": value})

    def _row(self, fruit_id: int | None, aspect: str, value: Any) -> dict[str, Any]:
        return {
            "batch_id": self.batch,
            "photo_id": self.photo_id,
            "fruit_id": fruit_id,
            "aspect": aspect,
            "value": value,
            "source": self.source,
        }


def import_fruit(
    db: Connection, batch: int, new: Sequence[tuple[int, Box, Mask | None]]
) -> Sequence[int]:
    """Add a confirmed fruit for each (photo id, box, mask), in bulk, and return their ids."""
    first, revision = next_id(db, fruit), next_id(db, revisions)
    rows, chains = [], []
    for fruit_id, (photo_id, xyxy, mask) in enumerate(new, first):
        values = {"box": json.dumps(xyxy), "state": '"confirmed"'}
        if mask is not None:
            values["mask"] = mask.model_dump_json()
        for aspect, value in values.items():
            chains.append((revision, batch, photo_id, fruit_id, aspect, value, "import"))
            revision += 1
        outline = None if mask is None else revision - 1
        rows.append((fruit_id, photo_id, random.random(), *xyxy, "confirmed", outline))
    insert_rows(db, fruit, "id, photo_id, lot, x1, y1, x2, y2, state, mask_revision", rows)
    insert_rows(db, revisions, "id, batch_id, photo_id, fruit_id, aspect, value, source", chains)
    return range(first, first + len(new))


def import_complete(db: Connection, batch: int, photo_ids: Sequence[int]) -> None:
    """Mark complete, in bulk, photos that were never marked either way."""
    rows = [(batch, photo_id, "complete", "true", "import") for photo_id in photo_ids]
    insert_rows(db, revisions, "batch_id, photo_id, aspect, value, source", rows)
    db.execute(_WHOLE.where(photos.c.id.in_(photo_ids)), {"complete": True})


def box_of(row: Row[Any]) -> Box:
    """The box of a fruit or prediction row."""
    return (row.x1, row.y1, row.x2, row.y2)


def _edges(xyxy: Box) -> dict[str, Any]:
    return dict(zip(EDGES, xyxy, strict=True))
