"""Authors, and the batches that every label and revision belongs to."""

from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, bindparam, exists, insert, select

from punnet.core.authors import MAX_NAME as MAX_NAME
from punnet.core.authors import AuthorKind as AuthorKind
from punnet.core.authors import clean_name as clean_name
from punnet.db.tables import authors, batches, remarks, reverted

_AUTHOR = select(authors.c.id).where(authors.c.handle == bindparam("handle"))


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
    part_of: int | None = None,
) -> int:
    row = {"key": key or uuid4().hex, "kind": kind, "author_id": author, "note": note}
    return db.execute(insert(batches), row | {"finding": finding, "part_of": part_of}).lastrowid


def keep_remark(db: Connection, batch: int, message: str, overruled: tuple[int, ...]) -> None:
    db.execute(insert(remarks), {"batch_id": batch, "message": message, "overruled": overruled})


def remark_on(db: Connection, batch: int) -> tuple[str, tuple[int, ...]]:
    row = db.execute(select(remarks).where(remarks.c.batch_id == batch)).first()
    return (row.message, tuple(row.overruled)) if row else ("", ())


_undone = reverted.alias("undone")
# A revert counts until it is itself reverted. That is final, so the nesting ends there.
IN_FORCE = reverted.c.revert_id.not_in(select(_undone.c.batch_id))
REVERTED = select(reverted.c.batch_id).where(IN_FORCE).correlate(None)


def is_reverted(batch_id: ColumnElement[int]) -> ColumnElement[bool]:
    """The same as `in_(REVERTED)`, and quicker for a few rows."""
    return exists().where(reverted.c.batch_id == batch_id, IN_FORCE).correlate_except(reverted)
