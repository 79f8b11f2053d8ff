"""Rulings that change no label, such as "this box is right". They hold for the evidence seen."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, false, func, insert, select

from punnet.db.batches import is_reverted
from punnet.db.tables import settlements


def settle(
    db: Connection, batch: int, photo_id: int, fruit_id: int | None, subject: str, basis: str
) -> None:
    question = {"photo_id": photo_id, "fruit_id": fruit_id, "subject": subject, "basis": basis}
    db.execute(insert(settlements), question | {"batch_id": batch, "settled": True})


def take_back_settlements(db: Connection, batch: int, undone: int) -> None:
    """Append to `batch` the opposite of each settlement in the batch `undone`."""
    question = settlements.c["photo_id", "fruit_id", "subject", "basis"]
    made = select(*question, settlements.c.settled).where(settlements.c.batch_id == undone)
    for row in db.execute(made).all():
        opposite = {"batch_id": batch, "settled": not row.settled}
        db.execute(insert(settlements), row._asdict() | opposite)


def is_settled(photo_id: Any, fruit_id: Any, subject: Any, basis: Any) -> ColumnElement[bool]:
    """For use in a query: each argument is a value or a column of the outer query."""
    newest = (
        select(settlements.c.settled)
        .where(settlements.c.photo_id == photo_id, settlements.c.fruit_id.is_(fruit_id))
        .where(settlements.c.subject == subject, settlements.c.basis == basis)
        .where(~is_reverted(settlements.c.batch_id))
        .order_by(settlements.c.id.desc())
        .limit(1)
        .correlate_except(settlements)
    )
    return func.coalesce(newest.scalar_subquery(), false())
