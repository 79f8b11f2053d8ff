"""How much each author has answered, and how fast."""

from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from punnet.db.batches import REVERTED
from punnet.db.sql import next_id, unindexed
from punnet.db.tables import batches, labels, reverted

# A longer wait between two saves is a break, and no part of anybody's pace.
_BREAK_SECONDS = 120
_LEAST_SECONDS = 5


@dataclass(slots=True)
class Pace:
    """By author id, without reverted work, up to `next_batch` and `next_label`."""

    reverts: int = 0
    next_batch: int = 0
    next_label: int = 0
    answers: Counter[int] = field(default_factory=Counter)
    last_save: dict[int, float] = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    timed: Counter[int] = field(default_factory=Counter)

    def per_minute(self, author: int) -> float | None:
        spent = self.seconds[author]
        return 60 * self.timed[author] / spent if spent >= _LEAST_SECONDS else None

    def caught_up(self, db: Connection) -> "Pace":
        reverts = db.execute(select(func.count()).select_from(reverted)).scalar_one()
        pace = deepcopy(self) if reverts == self.reverts else Pace(reverts)
        pace._add_saves(db)
        pace._add_imports(db)
        pace.next_batch, pace.next_label = next_id(db, batches), next_id(db, labels)
        return pace

    def _add_saves(self, db: Connection) -> None:
        given = select(func.count(labels.c.level)).where(labels.c.batch_id == batches.c.id)
        saves = (
            select(batches.c.author_id, batches.c.created, given.scalar_subquery())
            # The sum keeps SQLite to the new batches.
            .where(batches.c.id >= self.next_batch, unindexed(batches.c.kind) == "edit")
            .where(batches.c.id.not_in(REVERTED))
            .order_by(batches.c.id)
        )
        for author, created, answers in db.execute(saves):
            self.answers[author] += answers
            gap, self.last_save[author] = created - self.last_save.get(author, 0), created
            if answers and 0 <= gap < _BREAK_SECONDS:
                self.seconds[author] += gap
                self.timed[author] += answers

    def _add_imports(self, db: Connection) -> None:
        """Unlike a save, an import goes on adding to its batch."""
        own = (labels.c.batch_id == batches.c.id) & (labels.c.id >= self.next_label)
        given = select(func.count(labels.c.level)).where(own).scalar_subquery()
        imports = select(batches.c.author_id, given).where(batches.c.kind == "import")
        for author, answers in db.execute(imports.where(batches.c.id.not_in(REVERTED))):
            self.answers[author] += answers
