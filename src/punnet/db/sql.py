"""Pieces of SQL that stay quick on a large project."""

import json
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Connection, Select, Table, func, select, true
from sqlalchemy.sql.expression import UnaryExpression
from sqlalchemy.sql.operators import custom_op


def among(
    column: ColumnElement[Any], ids: Collection[int] | BindParameter[str]
) -> ColumnElement[bool]:
    """`column IN ids`, as one parameter however many there are: a JSON list."""
    listed = ids if isinstance(ids, BindParameter) else json.dumps(list(ids))
    return column.in_(select(func.json_each(listed).table_valued("value")))


def folded(text: str) -> str:
    """Text as a search compares it: whatever its case, and however its accents were encoded."""
    return unicodedata.normalize("NFKC", text).casefold()


def has_text(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    """Whether `text` is part of the column, both `folded`. SQLite's LIKE folds only A to Z."""
    return func.instr(func.folded(column), folded(text)) > 0 if text else true()


def unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """The same value, in a form that SQLite won't look up in an index.

    Use it where SQLite would walk a whole index, and a few new rows or a few ids are the quick way
    in. A leading + is SQLite's own hint for that.
    """
    return UnaryExpression(column, operator=custom_op("+"), type_=column.type)


def row_count(db: Connection, query: Select[*tuple[Any, ...]], at_most: int) -> int:
    """How many rows there are, without looking for more than `at_most`."""
    rows = query.limit(at_most).subquery()
    return db.execute(select(func.count()).select_from(rows)).scalar_one()


def next_id(db: Connection, table: Table) -> int:
    """The first of a run of free ids, which stay free while this write transaction lasts."""
    return int(db.scalar(select(func.max(table.c.id))) or 0) + 1


def insert_rows(
    db: Connection, table: Table, columns: str, rows: Sequence[tuple[Any, ...]]
) -> None:
    """Insert at the driver's own speed, which is several times SQLAlchemy's.

    `columns` are parted by commas. JSON must already be text, and no default is filled in.
    """
    if rows:
        slots = ", ".join("?" * len(rows[0]))
        db.exec_driver_sql(f"INSERT INTO {table.name} ({columns}) VALUES ({slots})", list(rows))
