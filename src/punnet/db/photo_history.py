"""What an import needs to know of the fruit that photos already have."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import BindParameter, Connection, Row, bindparam, select

from punnet.core.boxes import Box, match
from punnet.db.batches import REVERTED
from punnet.db.revisions import box_of
from punnet.db.tables import authors, batches, fruit, labels, revisions

# Formats round coordinates, so a box that comes back is not quite the box that left.
SAME_BOX_IOU = 0.99

# What was reverted is as if it had never been, so that it can be imported again.
_STANDS = batches.c.id.not_in(REVERTED) & (batches.c.kind != "revert")
_PHOTOS: BindParameter[Any] = bindparam("photos", expanding=True)
_FRUIT = select(fruit).where(fruit.c.photo_id.in_(_PHOTOS)).order_by(fruit.c.id)
_REVISIONS = (
    select(*revisions.c["photo_id", "fruit_id", "aspect", "value", "source"])
    .add_columns(batches.c.author_id, batches.c.note, authors.c.kind.label("author_kind"))
    .add_columns(_STANDS.label("stands"))
    .select_from(revisions.join(batches).join(authors))
    .where(revisions.c.photo_id.in_(_PHOTOS))
    .order_by(revisions.c.id)
)
_IMPORTED = (
    select(*labels.c["fruit_id", "attribute", "level"])
    .select_from(fruit.join(labels).join(batches))
    .where(fruit.c.photo_id.in_(_PHOTOS), labels.c.source == "import", _STANDS)
    .where(batches.c.author_id == bindparam("author"))
    .order_by(labels.c.id)
)


@dataclass(slots=True)
class PhotoHistory:
    """A photo's `fruit` by id, and the revisions that stand, by (fruit id, aspect), oldest first.

    `ever_marked` is whether "complete" has any revision, reverted or not.
    """

    fruit: dict[int, Row[Any]] = field(default_factory=dict)
    chains: dict[tuple[int | None, str], list[Row[Any]]] = field(default_factory=dict)
    ever_marked: bool = False

    def chain(self, fruit_id: int | None, aspect: str) -> list[Row[Any]]:
        return self.chains.get((fruit_id, aspect), [])

    def had(self, boxes: Sequence[Box]) -> dict[int, int]:
        """By index, the fruit that ever had each box, even if it has moved or gone since."""
        if not (boxes and self.fruit):
            return {}
        # Of a deleted fruit and the one that was drawn in its place, the living one comes first.
        ranked = sorted(self.fruit.values(), key=lambda row: row.state == "deleted")
        past = [(row.id, one.value) for row in ranked for one in self.chain(row.id, "box")]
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


def histories(db: Connection, photo_ids: Collection[int]) -> dict[int, PhotoHistory]:
    """Any other id gives an empty history."""
    found: dict[int, PhotoHistory] = defaultdict(PhotoHistory)
    for row in db.execute(_FRUIT, {"photos": list(photo_ids)}):
        found[row.photo_id].fruit[row.id] = row
    for row in db.execute(_REVISIONS, {"photos": list(photo_ids)}):
        photo_id, fruit_id, aspect, *_, stands = row
        found[photo_id].ever_marked |= aspect == "complete"
        if stands:
            found[photo_id].chains.setdefault((fruit_id, aspect), []).append(row)
    return found


def imported_levels(
    db: Connection, author: int | None, photo_ids: Collection[int]
) -> dict[tuple[int, str], str]:
    """What this author's imports last said of each (fruit id, attribute) in these photos."""
    rows = db.execute(_IMPORTED, {"photos": list(photo_ids), "author": author})
    return {(fruit_id, attribute): level for fruit_id, attribute, level in rows}
