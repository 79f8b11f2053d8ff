"""How much each author has answered, and how fast."""

from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from punnet.db.batches import REVERTED
from punnet.db.changes import Changes
from punnet.db.sql import unindexed
from punnet.db.tables import batches, labels, reverted

# A longer wait between two saves is a break, and no part of anybody's pace.
_BREAK_SECONDS = 120
_LEAST_SECONDS = 5


@dataclass(slots=True)
class Pace:
    """By author id, without reverted work."""

    reverts: int = 0
    changes: Changes = field(default_factory=Changes)
    answers: Counter[int] = field(default_factory=Counter)
    last_save: dict[int, float] = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    timed: Counter[int] = field(default_factory=Counter)

    def per_minute(self, author: int) -> float | None:
        spent = self.seconds[author]
        return 60 * self.timed[author] / spent if spent >= _LEAST_SECONDS else None

    def caught_up(self, db: Connection) -> "Pace":
        reverts = db.execute(select(func.count()).select_from(reverted)).scalar_one()
        pace = deepcopy(self)  # so that a failure leaves this one whole
        then = pace.changes.advance(db)
        if then is None or reverts != self.reverts:
            pace, then = Pace(reverts, pace.changes), None
        pace._add_saves(db, then.batches if then else 0)
        pace._add_imports(db, then.labels if then else 0)
        return pace

    def _add_saves(self, db: Connection, last_batch: int) -> None:
        given = select(func.count(labels.c.level)).where(labels.c.batch_id == batches.c.id)
        saves = (
            select(batches.c.author_id, batches.c.created, given.scalar_subquery())
            .where(batches.c.id > last_batch, unindexed(batches.c.kind) == "edit")
            .where(batches.c.id.not_in(REVERTED))
            .order_by(batches.c.id)
        )
        for author, created, answers in db.execute(saves):
            self.answers[author] += answers
            gap, self.last_save[author] = created - self.last_save.get(author, 0), created
            if answers and 0 <= gap < _BREAK_SECONDS:
                self.seconds[author] += gap
                self.timed[author] += answers

    def _add_imports(self, db: Connection, last_label: int) -> None:
        """Unlike a save, an import goes on adding to its batch."""
        own = (labels.c.batch_id == batches.c.id) & (labels.c.id > last_label)
        given = select(func.count(labels.c.level)).where(own).scalar_subquery()
        imports = select(batches.c.author_id, given).where(batches.c.kind == "import")
        for author, answers in db.execute(imports.where(batches.c.id.not_in(REVERTED))):
            self.answers[author] += answers
