"""Only a ruling may overturn a ruling or end a dispute, so others' objections go to review."""

from typing import Any

from sqlalchemy import Connection, Row, select

from punnet.core.scored import DETECTOR
from punnet.db.grades import standing_ruling
from punnet.db.revisions import head
from punnet.db.settlements import IS_LATEST, settle
from punnet.db.tables import authors, batches, grades, labels, settlements

_SAYS = {
    "confirmed": "says that this is a fruit",
    "rejected": "says that this is not a fruit",
    "deleted": "wants this box deleted",
}


def needs_ruling(db: Connection, fruit: Row[Any], state: str, author: int) -> bool:
    """Whether giving a fruit this `state` would end a dispute, or somebody else's ruling."""
    if state == fruit.state or (fruit.state, state) == ("unconfirmed", "confirmed"):
        return False
    revised = (head(db, fruit.photo_id, fruit.id, aspect) for aspect in ("state", "box"))
    rulings = [one.batch_id for one in revised if one and one.source == "ruling"]
    if state != "confirmed":
        own = grades.c.fruit_id == fruit.id
        if db.scalar(select(grades.c.fruit_id).where(own, grades.c.disputed)):
            return True
        graded = select(labels.c.batch_id).where(own, labels.c.fruit_id == grades.c.fruit_id)
        rulings += db.scalars(graded.where(standing_ruling()))
        rulings += [row.batch_id for row in _questions(db, fruit) if row.settled]
    by_others = select(batches.c.id).where(batches.c.id.in_(rulings), batches.c.author_id != author)
    return db.scalar(by_others.where(batches.c.kind == "ruling")) is not None


def record_objection(db: Connection, batch: int, fruit: Row[Any], state: str, author: int) -> None:
    """Open the question "is this a fruit?". Undoing or reverting the batch closes it again."""
    name = db.scalar(select(authors.c.name).where(authors.c.id == author))
    settle(db, batch, fruit.photo_id, fruit.id, DETECTOR, f"{name} {_SAYS[state]}.", settled=False)


def settle_objections(db: Connection, batch: int, fruit: Row[Any]) -> None:
    for row in _questions(db, fruit):
        if row.subject == DETECTOR and not row.settled:
            settle(db, batch, fruit.photo_id, fruit.id, DETECTOR, row.basis)


def _questions(db: Connection, fruit: Row[Any]) -> list[Row[Any]]:
    own = select(settlements).filter_by(photo_id=fruit.photo_id, fruit_id=fruit.id)
    return list(db.execute(own.where(IS_LATEST)))
