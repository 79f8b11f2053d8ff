"""What people chose for a fruit in a thinning plan. Choices are appended; the newest counts."""

from collections import defaultdict
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, StrictBool, model_validator
from sqlalchemy import Connection, func, insert, select

from punnet.core.edits import RowId
from punnet.db.batches import REVERTED
from punnet.db.tables import authors, batches, fruit, thinning_choices


class Choice(BaseModel, frozen=True, extra="forbid"):
    """About a `fruit`, or a `prediction` that is not a fruit yet.

    "remove" takes true or false. "cluster" takes any name, and a photo's fruit that share one are
    a cluster. None hands the fruit back to the plan.
    """

    fruit: RowId | None = None
    prediction: RowId | None = None
    aspect: Literal["remove", "cluster"] = "remove"
    value: StrictBool | str | None = Field(default=None, union_mode="left_to_right")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.fruit is None and self.prediction is None:
            raise ValueError("name a fruit or a prediction")
        named = isinstance(self.value, str) and len(self.value) <= 64
        fits = named if self.aspect == "cluster" else isinstance(self.value, bool)
        if not (fits or self.value is None):
            raise ValueError("remove takes true or false, and cluster a short name")
        return self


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


def append_choice(db: Connection, batch: int, fruit_id: int, choice: Choice) -> None:
    chain = (thinning_choices.c.fruit_id == fruit_id) & (thinning_choices.c.aspect == choice.aspect)
    parent = db.scalar(select(func.max(thinning_choices.c.id)).where(chain))
    row = {"batch_id": batch, "fruit_id": fruit_id, "parent_id": parent}
    db.execute(insert(thinning_choices), row | {"aspect": choice.aspect, "value": choice.value})
