"""The one change feed: tells whatever is worked out from the database what to look at again."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, Integer, func, literal_column, select

from punnet.db.sql import unindexed
from punnet.db.tables import batches, fruit, labels, looks, revisions, run_photos, thinning_choices

# "scores" are photos that a run has scored, "arrivals" photos that were copied in, and "choices"
# what people chose to thin.
Source = Literal["labels", "revisions", "scores", "arrivals", "choices"]

# These tables are only appended to, so a row number tells old rows from new.
_ROW_NUMBERS = {
    "labels": (labels, labels.c.id),
    "revisions": (revisions, revisions.c.id),
    "scores": (run_photos, literal_column("run_photos.rowid", Integer)),
    "arrivals": (looks, looks.c.id),
    "choices": (thinning_choices, thinning_choices.c.id),
    "batches": (batches, batches.c.id),
}
_PHOTOS = {
    "labels": select(fruit.c.photo_id).join_from(labels, fruit),
    "revisions": select(unindexed(revisions.c.photo_id)),
    "scores": select(unindexed(run_photos.c.photo_id)),
    "arrivals": select(unindexed(looks.c.photo_id)),
    "choices": select(fruit.c.photo_id).join_from(thinning_choices, fruit),
}
_NEWEST = select(
    *(
        select(func.coalesce(func.max(number), 0)).select_from(table).scalar_subquery().label(name)
        for name, (table, number) in _ROW_NUMBERS.items()
    ),
    select(batches.c.key).order_by(batches.c.id.desc()).limit(1).scalar_subquery().label("key"),
)
# Past this many new rows, starting afresh is about as quick.
_MOST_ROWS = 50_000


@dataclass(frozen=True, slots=True)
class Cursor:
    """The newest row of each table at one moment. It is plain data, so it can be saved.

    `key` is that of the newest batch. It tells this database from another, or from a backup.
    """

    labels: int
    revisions: int
    scores: int
    arrivals: int
    choices: int
    batches: int
    key: str | None


class Changes:
    """Follows some `sources`, from a saved `cursor` on if there is one."""

    def __init__(self, *sources: Source, cursor: Cursor | None = None) -> None:
        self._sources, self.cursor = sources, cursor

    def advance(self, db: Connection) -> Cursor | None:
        """Move to now, and return where it stood. None means that anything may have changed."""
        then, self.cursor = self.cursor, Cursor(**db.execute(_NEWEST).one()._asdict())
        if then is None or then == self.cursor:
            return then
        grown = all(getattr(then, name) <= getattr(self.cursor, name) for name in _ROW_NUMBERS)
        key = db.scalar(select(batches.c.key).where(batches.c.id == then.batches))
        return then if grown and key == then.key else None

    def photos(self, db: Connection) -> set[int] | None:
        """Those that changed since the last call. None stands for any of them."""
        then = self.advance(db)
        now, self.cursor = self.cursor, None  # so that a call that fails misses nothing
        changed = None
        if then is not None:
            added = {name: getattr(now, name) - getattr(then, name) for name in self._sources}
            if sum(added.values()) <= _MOST_ROWS:
                changed = set[int]()
                for name in filter(added.__getitem__, self._sources):
                    is_new = _ROW_NUMBERS[name][1] > getattr(then, name)
                    changed.update(db.scalars(_PHOTOS[name].where(is_new)))
        self.cursor = now
        return changed
