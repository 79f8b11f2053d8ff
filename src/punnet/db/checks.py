"""The photos that are drawn at random from a run, so that people's labels can measure it."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, Select, func, insert, select

from punnet.core.scored import DETECTOR
from punnet.db.people_said import COMPLETE_BY_PERSON
from punnet.db.tables import (
    check_photos,
    models,
    photos,
    predictions,
    run_files,
    runs,
    snapshot_photos,
)

# A third order of photos, which has no bearing on SHUFFLED or DRAW.
_ORDER = func.substr(photos.c.hash, 17, 8)
# A row of `photos` that some check has drawn.
IN_A_CHECK = photos.c.id.in_(select(check_photos.c.photo_id))


def learnt_from(run: int) -> Select[int]:
    """The photos that trained the run's detector, on which it would look better than it is."""
    detector = select(runs.c.models[DETECTOR].as_integer()).where(runs.c.id == run)
    snapshot = select(models.c.snapshot_id).where(models.c.id == detector.scalar_subquery())
    then = snapshot_photos.c
    taught = then.snapshot_id == snapshot.scalar_subquery(), then.split == "train", then.complete
    return select(then.photo_id).where(*taught)


def next_to_draw(db: Connection, run: int, count: int) -> list[Row[Any]]:
    """Rows of `photos`. Their hashes decide the order, so nothing that a model says does."""
    listed = select(run_files.c.photo_id).where(run_files.c.run_id == run)
    drawn = select(check_photos.c.photo_id).where(check_photos.c.run_id == run)
    fair = photos.c.id.in_(listed), photos.c.id.not_in(learnt_from(run)), ~photos.c.removed
    query = select(photos).where(*fair, photos.c.id.not_in(drawn))
    return list(db.execute(query.order_by(_ORDER).limit(count)))


def drawn_photos(db: Connection, run: int) -> list[Row[Any]]:
    """Rows of `photos`, in the order of the draw. Those that were removed since are left out.

    Each also says whether it is `checked`. A model's labels check nothing.
    """
    query = select(photos, COMPLETE_BY_PERSON.label("checked")).join_from(photos, check_photos)
    query = query.where(check_photos.c.run_id == run, ~photos.c.removed)
    return list(db.execute(query.order_by(_ORDER)))


def predicted_by(db: Connection, run: int) -> dict[int, int]:
    """For each photo that the run lists, the run that holds its predictions."""
    return {row.photo_id: row.predicted_by for row in db.execute(_listed(run))}


def found_by_level(db: Connection, run: int, attribute: str) -> Counter[str | None]:
    """How many boxes the models drew in the run's photos, by their likeliest level, if any."""
    own = _listed(run).subquery()
    odds = func.json_each(predictions.c.probabilities, f"$.{attribute}").table_valued(
        "key", "value"
    )
    level = (
        select(odds.c.key).order_by(odds.c.value.desc()).limit(1).scalar_subquery().label("level")
    )
    same = (predictions.c.photo_id == own.c.photo_id) & (predictions.c.run_id == own.c.predicted_by)
    query = select(level, func.count()).select_from(own.join(predictions, same)).group_by(level)
    return Counter({row[0]: row[1] for row in db.execute(query)})


def _listed(run: int) -> Select[*tuple[Any, ...]]:
    """A photo that it lists under two names comes once."""
    first = func.min(run_files.c.predicted_by).label("predicted_by")
    return select(run_files.c.photo_id, first).filter_by(run_id=run).group_by(run_files.c.photo_id)


def add_to_check(db: Connection, run: int, photo_ids: Collection[int]) -> None:
    rows = [{"run_id": run, "photo_id": one} for one in photo_ids]
    db.execute(insert(check_photos).prefix_with("OR IGNORE"), rows)


def check_under_way(db: Connection) -> tuple[int, int] | None:
    """The newest run whose drawn photos people have not all completed, and how many are left."""
    left = select(check_photos.c.run_id, func.count()).join(photos)
    left = left.where(~COMPLETE_BY_PERSON, ~photos.c.removed).group_by(check_photos.c.run_id)
    row = db.execute(left.order_by(check_photos.c.run_id.desc()).limit(1)).first()
    return (row[0], row[1]) if row else None
