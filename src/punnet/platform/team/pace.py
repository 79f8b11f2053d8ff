"""How much each author has answered, and how fast."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Integer, cast, func, select

from punnet.db.batches import REVERTED
from punnet.db.changes import Changes
from punnet.db.sql import unindexed
from punnet.db.tables import batches, labels
from punnet.decision.consensus import Entry, not_undone

# A longer wait between two saves is a break, and no part of anybody's pace.
_BREAK_SECONDS = 120
_LEAST_SECONDS = 5
# What is kept of each batch. `author` stays 0 for one that is neither a save nor an import.
_BATCH = np.dtype([("author", "i4"), ("is_save", "?"), ("seconds", "f8"), ("answers", "i8")])


class Work(NamedTuple):
    answers: int
    per_minute: float | None


class _Undo(NamedTuple):
    """`answer_batch` is the batch of the entry that it undoes, unless that is itself an undo."""

    id: int
    batch: int
    undoes: int
    answer_batch: int | None


class Pace:
    """Keeps a row for each batch id, and reads only what has been added since. For one thread."""

    def __init__(self) -> None:
        self._changes = Changes()
        self._batches = np.zeros(0, _BATCH)
        self._undos: list[_Undo] = []

    def by_author(self, db: Connection) -> dict[int, Work]:
        """Without the answers that were undone or reverted."""
        self._catch_up(db)
        known, reverted = self._batches, set(db.scalars(REVERTED))
        author, standing = known["author"].copy(), known["answers"].copy()
        author[list(reverted)] = 0
        np.subtract.at(standing, self._undone(reverted), 1)
        work = {}
        for one in np.flatnonzero(np.bincount(author)[1:]) + 1:
            own = np.flatnonzero(author == one)
            saves = own[known["is_save"][own]]
            gaps = np.diff(known["seconds"][saves], prepend=0)
            timed = (known["answers"][saves] > 0) & (gaps >= 0) & (gaps < _BREAK_SECONDS)
            spent, given = float(gaps[timed].sum()), int(standing[saves[timed]].sum())
            pace = 60 * given / spent if spent >= _LEAST_SECONDS else None
            work[int(one)] = Work(int(standing[own].sum()), pace)
        return work

    def _undone(self, reverted: set[int]) -> NDArray[np.int64]:
        """The batch of each answer that is undone."""
        undos = [one for one in self._undos if one.batch not in reverted]
        answers = {one.undoes: one.answer_batch for one in undos if one.answer_batch}
        entries = [Entry(id, 0, None) for id in answers]
        entries += [Entry(one.id, 0, None, undoes=one.undoes) for one in undos]
        redone = {entry.id for entry in not_undone(entries)}
        return np.array([batch for id, batch in answers.items() if id not in redone], np.int64)

    def _catch_up(self, db: Connection) -> None:
        then = self._changes.advance(db)
        now, self._changes.cursor = self._changes.cursor, None  # so a failure starts afresh
        assert now is not None
        known, last_label = np.zeros(now.batches + 1, _BATCH), then.labels if then else 0
        if then:
            known[: len(self._batches)] = self._batches
        created = cast(1000 * batches.c.created, Integer)
        ids, authors, saves, milliseconds = _columns(
            db,
            [batches.c.id, batches.c.author_id, batches.c.kind == "edit", created],
            batches.c.id > (then.batches if then else 0),
            unindexed(batches.c.kind).in_(("edit", "import")),
        )
        known["author"][ids], known["is_save"][ids] = authors, saves
        known["seconds"][ids] = milliseconds / 1000
        is_new = labels.c.id > last_label
        (answered,) = _columns(db, [labels.c.batch_id], is_new, labels.c.level.is_not(None))
        known["answers"] += np.bincount(answered, minlength=len(known))
        undone = labels.alias()
        answer = select(undone.c.batch_id).where(undone.c.id == labels.c.undoes)
        answer = answer.where(undone.c.level.is_not(None))
        undos = select(*labels.c["id", "batch_id", "undoes"], answer.scalar_subquery())
        reverts = select(batches.c.id).where(batches.c.kind == "revert")
        undos = undos.where(is_new, labels.c.undoes.is_not(None), labels.c.batch_id.not_in(reverts))
        found = [_Undo._make(row) for row in db.execute(undos.order_by(labels.c.id))]
        self._batches, self._undos = known, [*self._undos, *found] if then else found
        self._changes.cursor = now


def _columns(
    db: Connection, columns: list[ColumnElement[Any]], *where: ColumnElement[bool]
) -> list[NDArray[np.int64]]:
    """Whole numbers, fetched as one text a column, which is several times quicker than as rows."""
    texts = db.execute(select(*map(func.group_concat, columns)).where(*where)).one()
    return [np.fromstring(text or "", np.int64, sep=",") for text in texts]
