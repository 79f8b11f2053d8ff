"""Runs the current detector ahead of the people who box photos, and picks their next photos."""

import numpy as np
from sqlalchemy import Connection, select

from punnet.core.errors import Problem
from punnet.core.scored import DETECTOR
from punnet.db.photos import KEPT, SHUFFLED, UNFINISHED, pickable
from punnet.db.predictions import latest_confidences
from punnet.db.tables import leases, photos
from punnet.db.visibility import IS_HELD_OUT
from punnet.decision.selection import Candidates, Strategy
from punnet.platform.live.features import FruitFeatures
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.runs import ScoringRun, photos_scored_by
from punnet.platform.workspace import Workspace

# How many unfinished photos are kept pre-labelled, and so how many a pick chooses among.
WINDOW = 200
_PICKS = 24


class Prelabeller:
    def __init__(self, space: Workspace, fruit_features: FruitFeatures) -> None:
        self._space, self._fruit_features = space, fruit_features
        self._models: dict[str, int] = {}
        self._run: ScoringRun | None = None
        self._done: set[int] = set()

    def label_next(self, only_leased: bool) -> bool:
        """Pre-label the photo that will be opened soonest. False when there is none to do."""
        current = {name: model.id for name, model in Registry(self._space).current().items()}
        if DETECTOR not in current:
            return False
        leased = photos.c.id.in_(select(leases.c.item).where(leases.c.task == "photo"))
        ahead = (
            select(photos.c.id, photos.c.file)
            .where(KEPT, UNFINISHED, ~IS_HELD_OUT)
            .order_by(~leased, photos.c.split.is_(None), SHUFFLED)
            .limit(WINDOW)
        )
        with self._space.db.read() as db:
            if current != self._models:
                self._models, self._run, self._done = current, None, photos_scored_by(db, current)
            ahead = ahead.where(pickable(db, self._space.settings.splits))
            rows = db.execute(ahead.where(leased) if only_leased else ahead)
            photo = next((row for row in rows.all() if row.id not in self._done), None)
        if photo is None:
            return False
        self._run = self._run or ScoringRun(self._space)
        self._done.add(photo.id)
        for scored in self._run.score([self._space.store.path(photo.file)]):
            if not isinstance(scored, Problem):
                with self._space.db.write() as db:
                    self._run.record(db, photo.id, scored)
        return True

    def describe_next(self) -> bool:
        """Describe one of the photos that picks are made from. False when there is none to do."""
        with self._space.db.read() as db:
            pool, taken = self._pool_and_taken(db)
        wanted = (one for one in (*taken, *pool) if one not in self._fruit_features.whole_photos)
        if pool and (photo_id := next(wanted, None)):
            self._fruit_features.describe_photo(photo_id)
            return True
        return False

    def pick(self, db: Connection, strategy: Strategy) -> dict[int, str]:
        """Why to box which pool photos next, in order."""
        described = {k: v for k, v in self._fruit_features.whole_photos.items() if v is not None}
        pool, taken = ([one for one in ids if one in described] for ids in self._pool_and_taken(db))
        if not pool:
            return {}
        odds = None
        if scored := [one for one in pool if one in self._done]:
            pool = scored
            doubtful = [
                min(latest_confidences(db, one), key=lambda c: abs(c - 0.5), default=0)
                for one in pool
            ]
            odds = np.column_stack([doubtful, np.subtract(1, doubtful)]).astype(np.float32)
        features = np.stack([described[one] for one in (*pool, *taken)])
        candidates = Candidates(features[: len(pool)], features[len(pool) :], odds)
        return {pool[pick.index]: pick.why for pick in strategy(candidates, _PICKS, 0)}

    def _pool_and_taken(self, db: Connection) -> tuple[list[int], list[int]]:
        open_to_models = KEPT & ~photos.c.crop & pickable(db, self._space.settings.splits)
        some = select(photos.c.id).where(open_to_models).order_by(SHUFFLED).limit(WINDOW)
        pool, taken = (db.scalars(some.where(photos.c.split == split)) for split in (None, "train"))
        return list(pool), list(taken)
