"""Who is working on what. A lease lapses by itself, so an abandoned tab holds nothing for long."""

import time
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, ScalarSelect, delete, func, insert, select

from punnet.db.tables import authors, leases


def held_by_others(task: str, item: ColumnElement[int], author: int) -> ScalarSelect[int]:
    """How many other people hold `item`, for use in a query."""
    return (
        select(func.count()).where(*_others(task, author), leases.c.item == item).scalar_subquery()
    )


def holders(db: Connection, task: str, author: int) -> dict[int, str]:
    """The items that other people hold, each with a holder's name."""
    query = select(leases.c.item, authors.c.name).join(authors).where(*_others(task, author))
    return {row.item: row.name for row in db.execute(query)}


def hold(db: Connection, task: str, items: Sequence[int], author: int, minutes: float) -> None:
    """Make `items` all that this author holds of `task`."""
    db.execute(delete(leases).where(leases.c.task == task, leases.c.author_id == author))
    lease = {"task": task, "author_id": author, "expires": time.time() + minutes * 60}
    if items:
        db.execute(insert(leases), [lease | {"item": item} for item in set(items)])


def held(db: Connection, task: str, author: int) -> list[int]:
    """What this author holds or last held of `task`."""
    own = select(leases.c.item).where(leases.c.task == task, leases.c.author_id == author)
    return list(db.scalars(own))


def _others(task: str, author: int) -> tuple[ColumnElement[bool], ...]:
    return leases.c.task == task, leases.c.author_id != author, leases.c.expires > time.time()
