"""Live learning as short steps, so that a new grade never waits long behind other work."""

import time
from collections.abc import Callable

import numpy as np
from sqlalchemy import Connection, func, select

from punnet.db.changes import Changes
from punnet.db.sql import unindexed
from punnet.db.tables import labels, promotions
from punnet.db.tallies import photo_counts
from punnet.decision.selection import strategy_named
from punnet.models.features.describer import FRUIT_WIDTH
from punnet.platform.live.advice import News
from punnet.platform.live.features import FruitFeatures
from punnet.platform.live.graders import LiveGraders
from punnet.platform.live.photo_picks import PhotoPicker
from punnet.platform.live.prelabels import Prelabeller
from punnet.platform.workspace import Workspace

_STEP_SECONDS = 0.25
# New features alone, with no new grade, are worth a refit only this often.
_SECONDS_BETWEEN_REFITS = 3
# A random projection keeps distances well enough to order a page.
_TO_LOOK = np.random.default_rng(0).normal(size=(FRUIT_WIDTH, 64)).astype(np.float32)


class Learner:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._strategy = strategy_named(space.settings.learning.strategy)
        self._features = FruitFeatures(space)
        self._prelabeller = Prelabeller(space)
        self._picker = PhotoPicker(space, self._features, self._strategy)
        self._changes = Changes()
        self._attributes = space.settings.attributes
        self._photos_seen: object = None
        self._fruit_changed = self._photos_changed = False
        self._refitted = 0.0

    def step(self) -> News:
        """Do the most useful quarter second of work, and refit what that or new grades outdate."""
        news = News()
        with self._space.db.read() as db:
            self._features.notice_edits(db)
            photos_moved = self._photos_moved(db)
            graded = self._newly_graded(db)
        if not graded and (photos_moved or self._photos_changed or self._features.stale):
            news.busy = self._work(news)
        overdue = time.monotonic() - self._refitted > _SECONDS_BETWEEN_REFITS
        catch_up = not graded and (overdue or not news.busy)
        self._photos_changed |= photos_moved
        if catch_up and self._fruit_changed:
            graded, self._fruit_changed = set(self._space.settings.attributes), False
        with self._space.db.read() as db:
            if graded:
                graders = self._graders(db)
                news.advice = {name: graders.advise(name, self._strategy) for name in graded}
            if catch_up and self._photos_changed:
                news.photo_picks = self._picker.pick(db)
                self._photos_changed = news.busy
        if catch_up:
            self._refitted = time.monotonic()
        news.busy |= bool(graded)
        news.notice = self._features.notice
        return news

    def learning_curve(self, attribute: str) -> list[tuple[int, float]]:
        with self._space.db.read() as db:
            return self._graders(db).learning_curve(attribute)

    def _work(self, news: News) -> bool:
        """False once nothing is left to do."""
        chores: tuple[Callable[[], bool], ...] = (
            lambda: self._prelabeller.label_next(only_leased=True),
            lambda: self._describe_fruit(news),
            self._picker.describe_next,
            lambda: self._prelabeller.label_next(self._picker.picked),
        )
        until = time.monotonic() + _STEP_SECONDS
        for chore in chores:
            while chore():
                if time.monotonic() > until:
                    return True
        return False

    def _describe_fruit(self, news: News) -> bool:
        if not self._features.stale:
            return False
        if described := self._features.describe_next():
            ids = (one.id or 0 for one in described.photo.fruit)
            news.looks.update(zip(ids, described.features @ _TO_LOOK, strict=True))
        self._fruit_changed = True
        return True

    def _graders(self, db: Connection) -> LiveGraders:
        return LiveGraders(db, self._features.fruit.values(), self._space.gate(db))

    def _newly_graded(self, db: Connection) -> set[str]:
        then = self._changes.advance(db)
        if self._attributes != self._space.settings.attributes:  # Levels changed: refit all.
            self._attributes, then = self._space.settings.attributes, None
        fresh = select(labels.c.id).where(labels.c.id > (then.labels if then else 0)).limit(1)
        return {
            one
            for one in self._attributes
            if db.scalar(fresh.where(unindexed(labels.c.attribute) == one))
        }

    def _photos_moved(self, db: Connection) -> bool:
        """Whether photos came, left the pool or were completed, or the models changed."""
        state = photo_counts(db), db.scalar(select(func.max(promotions.c.id)))
        moved, self._photos_seen = state != self._photos_seen, state
        return moved
