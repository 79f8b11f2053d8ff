"""What scoring runs said about photos, set against the fruit known now."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Text, bindparam, func, select, type_coerce

from punnet.core.boxes import Box, match
from punnet.core.labelled import HELD_OUT
from punnet.core.scored import Trust
from punnet.db.revisions import EDGES, box_of
from punnet.db.sql import insert_rows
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
    .where(fruit.c.photo_id.in_(bindparam("photos", expanding=True)), fruit.c.state != "deleted")
    .order_by(fruit.c.id)
)
_STORED = (
    select(*predictions.c["photo_id", "run_id", "id", "confidence"])
    .add_columns(type_coerce(predictions.c.probabilities, Text), *predictions.c[EDGES])
    .where(predictions.c.photo_id.in_(bindparam("photos", expanding=True)))
    .where(predictions.c.run_id.in_(bindparam("runs", expanding=True)))
    .order_by(*predictions.c["photo_id", "run_id", "id"])
)


class Guess(NamedTuple):
    """What the models say of one fruit. `id` is 0 unless it is stored."""

    id: int
    xyxy: Box
    confidence: float
    probabilities: dict[str, dict[str, float]]


class Predicted(NamedTuple):
    by_fruit: dict[int, Row[Any]]
    unmatched: list[Row[Any]]


def known_fruit(db: Connection, photo_id: int) -> list[Row[Any]]:
    """The fruit that predictions are matched to: rejected ones too, so they stay rejected."""
    return known_fruit_of(db, [photo_id])[photo_id]


def known_fruit_of(db: Connection, photo_ids: Collection[int]) -> dict[int, list[Row[Any]]]:
    known = defaultdict(list)
    for row in db.execute(_KNOWN, {"photos": list(photo_ids)}):
        known[row.photo_id].append(row)
    return known


def add_predictions(
    db: Connection, run: int, photos: Mapping[int, Trust], rows: Sequence[tuple[Any, ...]]
) -> None:
    """Record that `run` scored these photos. Each of the `rows` has every column, JSON as text."""
    scored = [(photo, run, *trust) for photo, trust in photos.items()]
    insert_rows(db, run_photos, "photo_id, run_id, zoom, strangeness, unfamiliar", scored)
    columns = "id, run_id, photo_id, fruit_id, x1, y1, x2, y2, confidence, probabilities, reasons"
    insert_rows(db, predictions, columns, rows)


def stored_guesses(
    db: Connection, wanted: Collection[tuple[int, int]]
) -> dict[tuple[int, int], list[Guess]]:
    """The predictions of each (photo, run), in the order in which they were made."""
    found: dict[tuple[int, int], list[Guess]] = {pair: [] for pair in wanted}
    if wanted:
        photos, runs = (list(set(ids)) for ids in zip(*wanted, strict=True))
        rows = db.execute(_STORED, {"photos": photos, "runs": runs}).all()
        rows = [row for row in rows if row[:2] in found]
        # Parsed as one text, which takes half the time.
        odds = json.loads(f"[{','.join(row[4] for row in rows)}]")
        for row, own in zip(rows, odds, strict=True):
            found[row[:2]].append(Guess(row[2], row[5:], row[3], own))
    return found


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


def latest_guesses(db: Connection, photo_id: int) -> list[Guess]:
    rows = db.execute(_LATEST, {"photo": photo_id})
    return [Guess(row.id, box_of(row), row.confidence, row.probabilities) for row in rows]


def likeliest(probabilities: dict[str, dict[str, float]]) -> dict[str, str]:
    """A prediction's level for each attribute."""
    return {name: max(odds, key=odds.__getitem__) for name, odds in probabilities.items()}
