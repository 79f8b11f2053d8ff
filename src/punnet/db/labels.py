"""Appends label entries and keeps the derived grades in step with them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from punnet.db.grades import rederive
from punnet.db.sql import insert_rows, next_id
from punnet.db.tables import grades, labels

_COLUMNS = "batch_id, fruit_id, attribute, level, source, suggested, seen, undoes"


@dataclass(frozen=True, slots=True)
class NewLabel:
    fruit_id: int
    attribute: str
    level: str | None
    source: str
    suggested: str | None = None
    seen: Sequence[int] = ()
    undoes: int | None = None


def append_labels(db: Connection, batch: int, new: Sequence[NewLabel]) -> None:
    rows = [
        (batch, n.fruit_id, n.attribute, n.level, n.source, n.suggested, str([*n.seen]), n.undoes)
        for n in new
    ]
    insert_rows(db, labels, _COLUMNS, rows)
    rederive(db, {label.fruit_id for label in new})


def import_first_labels(
    db: Connection, batch: int, author: int, first: Sequence[tuple[int, str, str]]
) -> None:
    """Append each (fruit id, attribute, level) to fruit that have no entry, so that it stands."""
    entries = list(enumerate(first, next_id(db, labels)))
    rows = [(entry, batch, *label, "import", None, "[]", None) for entry, label in entries]
    insert_rows(db, labels, f"id, {_COLUMNS}", rows)
    derived = [(*label, False, f"[{entry}]", f"[{author}]") for entry, label in entries]
    insert_rows(db, grades, "fruit_id, attribute, level, disputed, standing, authors", derived)
