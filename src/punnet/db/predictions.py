"""What the latest scoring run said about a photo, set against the fruit known now."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, select

from punnet.core.boxes import match
from punnet.core.labelled import HELD_OUT
from punnet.db.revisions import box_of
from punnet.db.tables import fruit, predictions, run_photos

_LATEST_RUN = select(func.max(run_photos.c.run_id)).where(
    run_photos.c.photo_id == bindparam("photo")
)
_LATEST = select(predictions).where(
    predictions.c.photo_id == bindparam("photo"),
    predictions.c.run_id == _LATEST_RUN.scalar_subquery(),
)
_KNOWN = (
    select(fruit)
    .where(fruit.c.photo_id == bindparam("photo"), fruit.c.state != "deleted")
    .order_by(fruit.c.id)
)


class Predicted(NamedTuple):
    by_fruit: dict[int, Row[Any]]
    unmatched: list[Row[Any]]


def known_fruit(db: Connection, photo_id: int) -> list[Row[Any]]:
    """The fruit that predictions are matched to: rejected ones too, so they stay rejected."""
    return list(db.execute(_KNOWN, {"photo": photo_id}))


def latest_predictions(db: Connection, photo: Row[Any], known: list[Row[Any]]) -> Predicted:
    """Nothing for a held-out photo, whose labels must not lean on a model."""
    if photo.split in HELD_OUT:
        return Predicted({}, [])
    rows = db.execute(_LATEST, {"photo": photo.id}).all()
    pairs = match([box_of(row) for row in rows], [box_of(row) for row in known])
    return Predicted(
        {known[own].id: rows[found] for found, own in pairs.items()},
        [row for found, row in enumerate(rows) if found not in pairs],
    )


def latest_confidences(db: Connection, photo_id: int) -> list[float]:
    return [row.confidence for row in db.execute(_LATEST, {"photo": photo_id})]


def likeliest(probabilities: dict[str, dict[str, float]]) -> dict[str, str]:
    """A prediction's level for each attribute."""
    return {name: max(odds, key=odds.__getitem__) for name, odds in probabilities.items()}
