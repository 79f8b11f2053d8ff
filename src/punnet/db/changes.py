"""Tells what is held in memory about photos when to look at them again."""

from sqlalchemy import ColumnElement, Connection, Integer, func, literal_column, select

from punnet.db.sql import unindexed
from punnet.db.tables import fruit, labels, looks, revisions, run_photos

_SCORED = literal_column("run_photos.rowid", Integer)
# Each source of change is only appended to: its rows' order, and the photo of each.
_SOURCES = {
    "labels": (labels.c.id, select(fruit.c.photo_id).join_from(labels, fruit)),
    "revisions": (revisions.c.id, select(unindexed(revisions.c.photo_id))),
    "scores": (_SCORED, select(unindexed(run_photos.c.photo_id))),
    "arrivals": (looks.c.id, select(unindexed(looks.c.photo_id))),
}
_TABLES = {"labels": labels, "revisions": revisions, "scores": run_photos, "arrivals": looks}
# Past this many new rows, starting afresh is about as quick.
_MOST_ROWS = 50_000


class Changes:
    """Follows some of "labels", "revisions", "scores" and "arrivals" (photos copied in)."""

    def __init__(self, *sources: str) -> None:
        self._sources = sources
        self._seen: list[int] | None = None

    def photos(self, db: Connection) -> set[int] | None:
        """Those that changed since the last call. None stands for any of them."""
        seen, self._seen = self._seen, None
        newest = [_newest(db, _SOURCES[name][0], name) for name in self._sources]
        changed = None
        if seen is not None and sum(newest) - sum(seen) <= _MOST_ROWS:
            changed = set[int]()
            for name, then, now in zip(self._sources, seen, newest, strict=True):
                order, photos = _SOURCES[name]
                if now > then:
                    changed.update(db.scalars(photos.where(order > then)))
        self._seen = newest
        return changed


def _newest(db: Connection, order: ColumnElement[int], source: str) -> int:
    return db.scalar(select(func.max(order)).select_from(_TABLES[source])) or 0
