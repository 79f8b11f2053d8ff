"""Records reverts: the batches that each names, and whether it has reached every photo."""

from typing import Any

from sqlalchemy import Connection, Select, delete, insert, literal, select, update

from punnet.db.batches import IN_FORCE, REVERTED, open_batch
from punnet.db.tables import imports, reverted, unfinished_reverts

# A revert that has been undone has nothing left to do.
UNFINISHED = (
    select(unfinished_reverts.c.batch_id)
    .where(unfinished_reverts.c.batch_id.not_in(select(reverted.c.batch_id).correlate(None)))
    .correlate(None)
)
FULLY_REVERTED = REVERTED.where(reverted.c.revert_id.not_in(UNFINISHED))


def named_by(revert: int) -> Select[int]:
    return select(reverted.c.batch_id).where(reverted.c.revert_id == revert)


def begin_revert(db: Connection, chosen: Select[Any], what: str, author: int) -> int:
    """The revert in force that names exactly the `chosen` batches, or a new, unfinished one."""
    wanted = set(db.scalars(chosen))
    naming = select(reverted.c.revert_id).where(IN_FORCE, reverted.c.batch_id == max(wanted))
    for revert in db.scalars(naming).all():
        if set(db.scalars(named_by(revert))) == wanted:
            return int(revert)
    batch = open_batch(db, "revert", author, note=what)
    named = chosen.add_columns(literal(batch))
    db.execute(insert(reverted).from_select(["batch_id", "revert_id"], named))
    db.execute(insert(unfinished_reverts), {"batch_id": batch})
    # An import that was cut short must not be resumed into a reverted batch.
    db.execute(update(imports).where(imports.c.batch_id.in_(chosen)), {"finished": True})
    return batch


def finish_revert(db: Connection, batch: int) -> None:
    db.execute(delete(unfinished_reverts).where(unfinished_reverts.c.batch_id == batch))
