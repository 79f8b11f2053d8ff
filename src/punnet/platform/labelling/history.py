"""Everything that was ever said of a photo and its fruit."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row, select

from punnet.core.boxes import Box
from punnet.core.errors import PunnetError
from punnet.db.revisions import box_of
from punnet.db.tables import authors, batches, fruit, labels, photos, predictions, revisions
from punnet.db.visibility import Viewer
from punnet.platform.workspace import Workspace

_WHO_AND_WHEN = (*batches.c["author_id", "created", "kind", "note"], authors.c.name)


@dataclass(frozen=True, slots=True)
class Event:
    """A label entry or a revision. `subject` is an attribute or a revision's aspect.

    `value` is a level (None once taken back), a box, a state, or whether there is a mask or
    the photo is complete or removed. `suggested` is the level or box that a model had offered.
    """

    subject: str
    value: Any
    suggested: Any
    source: str
    author: str
    by_model: bool
    time: float
    note: str


@dataclass(frozen=True, slots=True)
class FruitHistory:
    """`withheld` names the attributes whose answers are hidden until a blind one is in."""

    id: int
    xyxy: Box
    state: str
    events: list[Event]
    withheld: list[str]


@dataclass(frozen=True, slots=True)
class PhotoHistory:
    name: str
    events: list[Event]
    fruit: list[FruitHistory]


class History:
    def __init__(self, space: Workspace) -> None:
        self._space = space

    def of_photo(self, photo_id: int, viewer: str) -> PhotoHistory:
        """Oldest first, deleted fruit included, without what the viewer may not see."""
        events: dict[int | None, list[Event]] = defaultdict(list)
        with self._space.db.read() as db:
            stored = (photos.c.id == photo_id) & photos.c.file.is_not(None)
            photo = db.execute(select(photos).where(stored)).first()
            if photo is None:
                raise PunnetError(f"There is no photo {photo_id} in this project.")
            who, own = Viewer.named(db, self._space.settings, viewer), fruit.c.photo_id == photo_id
            blind, unaided = who.withheld(db, own), who.unaided(db, own)
            for row in _revisions(db, photo_id):
                value = row.value is not None if row.aspect == "mask" else row.value
                offered = box_of(row) if row.aspect == "box" and row.x1 is not None else None
                event = _event(row, row.aspect, value, offered)
                if blind[row.fruit_id] and row.author_id != who.author:
                    event = replace(event, note="")  # It may tell the answer that came with it.
                events[row.fruit_id].append(event)
            entries = {row.id: row for row in _entries(db, photo_id)}
            for row in entries.values():
                if row.author_id == who.author or row.attribute not in blind[row.fruit_id]:
                    suggested = None if row.fruit_id in unaided else row.suggested
                    event = _event(row, row.attribute, _level_after(row, entries), suggested)
                    redone = event.source == "undo" and event.value is not None
                    events[row.fruit_id].append(replace(event, source="redo") if redone else event)
            if photo.split != "train":  # Unconfirmed fruit are a model's boxes.
                own &= fruit.c.state != "unconfirmed"
            rows = db.execute(select(fruit).where(own).order_by(fruit.c.id)).all()
        for chain in events.values():
            chain.sort(key=lambda event: event.time)
        histories = [
            FruitHistory(r.id, box_of(r), r.state, events[r.id], blind[r.id]) for r in rows
        ]
        return PhotoHistory(photo.name, events[None], histories)


def _revisions(db: Connection, photo_id: int) -> list[Row[Any]]:
    query = (
        select(revisions, *predictions.c["x1", "y1", "x2", "y2"], *_WHO_AND_WHEN)
        .add_columns(authors.c.kind.label("author_kind"))
        .join_from(revisions, batches)
        .join(authors)
        .outerjoin(predictions, predictions.c.id == revisions.c.prediction_id)
    )
    return list(db.execute(query.where(revisions.c.photo_id == photo_id).order_by(revisions.c.id)))


def _entries(db: Connection, photo_id: int) -> list[Row[Any]]:
    query = (
        select(labels, *_WHO_AND_WHEN, authors.c.kind.label("author_kind"))
        .join_from(labels, batches)
        .join(authors)
        .join(fruit, fruit.c.id == labels.c.fruit_id)
    )
    return list(db.execute(query.where(fruit.c.photo_id == photo_id).order_by(labels.c.id)))


def _level_after(entry: Row[Any], entries: Mapping[int, Row[Any]]) -> str | None:
    """None if an entry takes an answer back. Undoing that gives the answer again."""
    stands = True
    while entry.undoes is not None:
        entry, stands = entries[entry.undoes], not stands
    return entry.level if stands else None


def _event(row: Row[Any], subject: str, value: Any, suggested: Any) -> Event:
    who = (row.name, row.author_kind == "model")
    source = "revert" if row.kind == "revert" else row.source
    note = "" if row.kind == "import" else row.note  # Its source's name would be on every row.
    return Event(subject, value, suggested, source, *who, row.created, note)
