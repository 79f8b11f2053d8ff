"""Authors, and the batches that every label and revision belongs to."""

import unicodedata
from typing import Literal
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, bindparam, exists, insert, select

from punnet.core.errors import PunnetError
from punnet.db.tables import authors, batches, reverted

AuthorKind = Literal["person", "model", "unknown"]
MAX_NAME = 60

_AUTHOR = select(authors.c.id).where(authors.c.handle == bindparam("handle"))


def clean_name(name: str) -> str:
    """A name as it is stored and shown."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise PunnetError(f"A name needs 1 to {MAX_NAME} printable characters.")
    return name


def handle_of(name: str, kind: AuthorKind = "person") -> str:
    """What tells authors apart: their kind, and their name in any letter case."""
    return f"{kind}:{clean_name(name).casefold()}"


def find_author(db: Connection, name: str, kind: AuthorKind = "person") -> int | None:
    found: int | None = db.scalar(_AUTHOR, {"handle": handle_of(name, kind)})
    return found


def author_id(db: Connection, name: str, kind: AuthorKind = "person") -> int:
    """The id of that author, who is added if new."""
    row = {"name": clean_name(name), "handle": handle_of(name, kind), "kind": kind}
    return find_author(db, name, kind) or db.execute(insert(authors), row).lastrowid


def open_batch(
    db: Connection,
    kind: str,
    author: int,
    key: str = "",
    note: str = "",
    finding: str | None = None,
) -> int:
    row = {"key": key or uuid4().hex, "kind": kind, "author_id": author, "note": note}
    return db.execute(insert(batches), row | {"finding": finding}).lastrowid


def note_export(db: Connection, format: str) -> None:
    open_batch(db, "export", author_id(db, "unknown", "unknown"), note=format)


def has_exported(db: Connection) -> bool:
    return db.scalar(select(batches.c.id).where(batches.c.kind == "export").limit(1)) is not None


_undone = reverted.alias("undone")
# A revert counts until it is itself reverted. That is final, so the nesting ends there.
IN_FORCE = reverted.c.revert_id.not_in(select(_undone.c.batch_id))
REVERTED = select(reverted.c.batch_id).where(IN_FORCE).correlate(None)


def is_reverted(batch_id: ColumnElement[int]) -> ColumnElement[bool]:
    """The same as `in_(REVERTED)`, and quicker for a few rows."""
    return exists().where(reverted.c.batch_id == batch_id, IN_FORCE).correlate_except(reverted)
