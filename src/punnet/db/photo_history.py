"""What imports and exports need to know of the fruit that photos already have."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import BindParameter, Connection, Row, bindparam, func, select

from punnet.core.authors import Author
from punnet.core.boxes import Box, iou, match
from punnet.db.batches import REVERTED
from punnet.db.revisions import box_of
from punnet.db.tables import authors, batches, fruit, labels, levels, revisions
from punnet.decision.consensus import Entry, not_undone

# Formats round coordinates, so a box that comes back is not quite the box that left.
SAME_BOX_IOU = 0.99

# What was reverted is as if it had never been, so that it can be imported again.
_STANDS = batches.c.id.not_in(REVERTED) & (batches.c.kind != "revert")
_PHOTOS: BindParameter[Any] = bindparam("photos", expanding=True)
_FRUIT = select(fruit).where(fruit.c.photo_id.in_(_PHOTOS)).order_by(fruit.c.id)
_REVISIONS = (
    select(*revisions.c["photo_id", "fruit_id", "aspect", "value", "source"])
    .add_columns(batches.c.author_id, batches.c.note, authors.c.kind.label("author_kind"))
    .add_columns(authors.c.name.label("author_name"), _STANDS.label("stands"))
    .select_from(revisions.join(batches).join(authors))
    .where(revisions.c.photo_id.in_(_PHOTOS))
    .order_by(revisions.c.id)
)
_REVISERS = (
    select(*revisions.c["photo_id", "fruit_id", "aspect", "source"], *authors.c["name", "kind"])
    .select_from(revisions.join(batches).join(authors))
    .where(revisions.c.photo_id.in_(_PHOTOS), revisions.c.aspect.in_(("box", "mask", "complete")))
)
_OWN_LEVEL = (levels.c.attribute == labels.c.attribute) & (levels.c.id == labels.c.level)
_ANSWERS = (
    select(*labels.c["id", "fruit_id", "attribute", "source"])
    .add_columns(func.coalesce(levels.c.merged_into, labels.c.level).label("level"))
    .add_columns(batches.c.author_id, _STANDS.label("stands"))
    .select_from(fruit.join(labels).join(batches).outerjoin(levels, _OWN_LEVEL))
    .where(fruit.c.photo_id.in_(_PHOTOS), labels.c.undoes.is_(None))
    .order_by(labels.c.id)
)
_Chains = dict[tuple[int | None, str], list[Row[Any]]]


def same_box(one: Box, other: Box) -> bool:
    return tuple(one) == tuple(other) or bool(iou(one, other)[0, 0] >= SAME_BOX_IOU)


@dataclass(slots=True)
class PhotoHistory:
    """A photo's `fruit` by id, and its `past` revisions by (fruit id, aspect), oldest first."""

    fruit: dict[int, Row[Any]] = field(default_factory=dict)
    past: _Chains = field(default_factory=dict)

    def chain(self, fruit_id: int | None, aspect: str) -> list[Row[Any]]:
        """The revisions that have not been reverted."""
        return [row for row in self.past.get((fruit_id, aspect), ()) if row.stands]

    def author(self, fruit_id: int | None, aspect: str) -> Author:
        """Who gave the current value. A model's suggestion belongs to whoever accepted it."""
        past = self.past[fruit_id, aspect]
        same = [row for row in past if row.value == past[-1].value]
        row = max(reversed(same), key=lambda one: (one.source != "undo", one.stands))
        if row.source == "predicted" and aspect != "state":
            return self.author(fruit_id, "state")
        return Author(row.author_name, row.author_kind)

    def had(self, boxes: Sequence[Box], *, reverted_too: bool = False) -> dict[int, int]:
        """By index, the fruit that ever had each box, even if it has moved or gone since."""
        if not (boxes and self.fruit):
            return {}
        # Of a deleted fruit and the one that was drawn in its place, the living one comes first.
        ranked = sorted(self.fruit.values(), key=lambda row: row.state == "deleted")
        past = [
            (row.id, one.value)
            for row in ranked
            for one in self.past.get((row.id, "box"), ())
            if one.stands or reverted_too
        ]
        found = match(boxes, [box for _, box in past], SAME_BOX_IOU)
        return {index: past[own][0] for index, own in found.items()}

    def near(self, boxes: Sequence[Box], placed: dict[int, int]) -> dict[int, int]:
        """By index, the fruit that each box not yet `placed` overlaps most, one to one."""
        taken = set(placed.values())
        rest = [index for index in range(len(boxes)) if index not in placed]
        free = [r for r in self.fruit.values() if r.id not in taken and r.state != "deleted"]
        if not (rest and free):
            return {}
        found = match([boxes[index] for index in rest], [box_of(row) for row in free])
        return {rest[index]: free[own].id for index, own in found.items()}


def histories(
    db: Connection, photo_ids: Collection[int], until: float | None = None
) -> dict[int, PhotoHistory]:
    """Any other id gives an empty history. `until` leaves out the revisions made since."""
    found: dict[int, PhotoHistory] = defaultdict(PhotoHistory)
    for row in db.execute(_FRUIT, {"photos": list(photo_ids)}):
        found[row.photo_id].fruit[row.id] = row
    made = _REVISIONS if until is None else _REVISIONS.where(batches.c.created <= until)
    for row in db.execute(made, {"photos": list(photo_ids)}):
        found[row.photo_id].past.setdefault((row.fruit_id, row.aspect), []).append(row)
    return found


def revision_authors(
    db: Connection, photo_ids: Collection[int], until: float | None
) -> dict[int, dict[tuple[int | None, str], Author]]:
    """By photo, the `PhotoHistory.author` of each box, mask and "complete" mark at that time.

    Most were given once and never changed. Only the other photos' histories are read.
    """
    found: dict[int, dict[tuple[int | None, str], Author]] = {one: {} for one in photo_ids}
    revised, author = set(), cache(Author)
    made = _REVISERS if until is None else _REVISERS.where(batches.c.created <= until)
    for photo_id, fruit_id, aspect, source, name, kind in db.execute(made, {"photos": [*found]}):
        if source == "predicted" or (fruit_id, aspect) in found[photo_id]:
            revised.add(photo_id)
        found[photo_id][fruit_id, aspect] = author(name, kind)
    for photo_id, history in histories(db, revised, until).items():
        found[photo_id] = {chain: history.author(*chain) for chain in found[photo_id]}
    return found


def past_answers(
    db: Connection, photo_ids: Collection[int]
) -> dict[tuple[int, str], list[Row[Any]]]:
    """Every answer ever given to each (fruit id, attribute) of these photos, oldest first."""
    found = defaultdict(list)
    for row in db.execute(_ANSWERS, {"photos": list(photo_ids)}):
        found[row.fruit_id, row.attribute].append(row)
    return found


def past_grade_authors(
    db: Connection, photo_ids: Collection[int], until: float
) -> dict[tuple[int | None, str, str], list[Author]]:
    """Who had given each (fruit id, attribute, level) by that time, people first."""
    query = (
        select(*labels.c["id", "fruit_id", "attribute", "level", "undoes"], levels.c.merged_into)
        .add_columns(*authors.c["name", "kind"])
        .select_from(fruit.join(labels).join(batches).join(authors).outerjoin(levels, _OWN_LEVEL))
        .where(fruit.c.photo_id.in_(photo_ids), batches.c.created <= until)
    )
    rows = {row.id: row for row in db.execute(query.order_by(labels.c.id))}
    answers = not_undone([Entry(row.id, 0, row.level, undoes=row.undoes) for row in rows.values()])
    last = {(r.fruit_id, r.attribute, r.name, r.kind): r for r in (rows[one.id] for one in answers)}
    found = defaultdict(list)
    for row in sorted(last.values(), key=lambda row: row.kind != "person"):
        for level in {row.level, row.merged_into or row.level}:
            found[row.fruit_id, row.attribute, level].append(Author(row.name, row.kind))
    return found
