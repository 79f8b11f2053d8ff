"""Appends label entries and keeps the derived grades in step with them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, bindparam, insert, select

from punnet.db.tables import batches, grades, labels
from punnet.decision.consensus import Entry, derive

_HISTORY = (
    select(labels, batches.c.author_id)
    .join(batches)
    .where(labels.c.fruit_id.in_(bindparam("fruit", expanding=True)))
    .order_by(labels.c.id)
)
_REPLACE_GRADE = insert(grades).prefix_with("OR REPLACE")


@dataclass(frozen=True, slots=True)
class NewLabel:
    fruit_id: int
    attribute: str
    level: str | None
    source: str
    suggested: str | None = None
    seen: Sequence[int] = ()
    undoes: int | None = None


def _entries_of(db: Connection, fruit_ids: Collection[int]) -> dict[tuple[int, str], list[Entry]]:
    """Each (fruit id, attribute)'s entries, oldest first."""
    history = defaultdict(list)
    for row in db.execute(_HISTORY, {"fruit": list(fruit_ids)}):
        entry = Entry(
            row.id, row.author_id, row.level, row.source == "ruling", row.seen, row.undoes
        )
        history[row.fruit_id, row.attribute].append(entry)
    return history


def append_labels(db: Connection, batch: int, new: Sequence[NewLabel]) -> None:
    if not new:
        return
    db.execute(insert(labels), [asdict(label) | {"batch_id": batch} for label in new])
    history = _entries_of(db, {label.fruit_id for label in new})
    derived = [
        {"fruit_id": fruit_id, "attribute": attribute}
        | asdict(derive(history[fruit_id, attribute]))
        for fruit_id, attribute in {(label.fruit_id, label.attribute) for label in new}
    ]
    db.execute(_REPLACE_GRADE, derived)
