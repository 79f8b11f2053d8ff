"""What people chose for fruit in thinning plans. Choices are appended, and the newest counts."""

from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, insert, select

from punnet.db.batches import REVERTED
from punnet.db.tables import authors, batches, fruit, thinning_choices


class Chosen(NamedTuple):
    value: Any
    author: str


def standing_choices(db: Connection, photo_id: int) -> dict[int, dict[str, Chosen]]:
    """By fruit id and aspect."""
    query = (
        select(*thinning_choices.c["fruit_id", "aspect", "value"], authors.c.name)
        .join_from(fruit, thinning_choices)
        .join(batches)
        .join(authors)
        .where(fruit.c.photo_id == photo_id, thinning_choices.c.batch_id.not_in(REVERTED))
        .order_by(thinning_choices.c.id)
    )
    newest = {(row.fruit_id, row.aspect): Chosen(row.value, row.name) for row in db.execute(query)}
    standing: dict[int, dict[str, Chosen]] = defaultdict(dict)
    for (fruit_id, aspect), chosen in newest.items():
        if chosen.value is not None:
            standing[fruit_id][aspect] = chosen
    return standing


def append_choice(db: Connection, batch: int, fruit_id: int, aspect: str, value: Any) -> None:
    chain = (thinning_choices.c.fruit_id == fruit_id) & (thinning_choices.c.aspect == aspect)
    parent = db.scalar(select(func.max(thinning_choices.c.id)).where(chain))
    row = {"batch_id": batch, "fruit_id": fruit_id, "parent_id": parent}
    db.execute(insert(thinning_choices), row | {"aspect": aspect, "value": value})
