"""Review questions that no label answers, such as "is this box right?".

A ruling settles one for the evidence that it saw, its `basis`. An objection opens one.
"""

from typing import Any

from sqlalchemy import ColumnElement, Connection, ScalarSelect, false, func, insert, select

from punnet.db.batches import is_reverted
from punnet.db.tables import settlements

_history = settlements.alias("history")


def settle(
    db: Connection,
    batch: int,
    photo_id: int,
    fruit_id: int | None,
    subject: str,
    basis: str,
    *,
    settled: bool = True,
) -> None:
    question = {"photo_id": photo_id, "fruit_id": fruit_id, "subject": subject, "basis": basis}
    db.execute(insert(settlements), question | {"batch_id": batch, "settled": settled})


def take_back_settlements(db: Connection, batch: int, undone: int) -> None:
    """Append to `batch` the opposite of each settlement in the batch `undone`."""
    question = settlements.c["photo_id", "fruit_id", "subject", "basis"]
    made = select(*question, settlements.c.settled).where(settlements.c.batch_id == undone)
    for row in db.execute(made).all():
        opposite = {"batch_id": batch, "settled": not row.settled}
        db.execute(insert(settlements), row._asdict() | opposite)


def is_settled(photo_id: Any, fruit_id: Any, subject: Any, basis: Any) -> ColumnElement[bool]:
    """For use in a query: each argument is a value or a column of the outer query."""
    return func.coalesce(_newest("settled", photo_id, fruit_id, subject, basis), false())


def _newest(
    column: str, photo_id: Any, fruit_id: Any, subject: Any, basis: Any
) -> ScalarSelect[Any]:
    own = _history.c
    return (
        select(own[column])
        .where(own.photo_id == photo_id, own.fruit_id.is_(fruit_id))
        .where(own.subject == subject, own.basis == basis, ~is_reverted(own.batch_id))
        .order_by(own.id.desc())
        .limit(1)
        .correlate_except(_history)
        .scalar_subquery()
    )


# A row of `settlements` that is the last word on its question.
IS_LATEST = settlements.c.id == _newest(
    "id", *settlements.c["photo_id", "fruit_id", "subject", "basis"]
)
