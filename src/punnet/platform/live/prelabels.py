"""Runs the current detector ahead of the people who box photos."""

from collections.abc import Collection

from sqlalchemy import select

from punnet.core.errors import Problem
from punnet.core.scored import DETECTOR
from punnet.db.photos import KEPT, SHUFFLED, UNFINISHED, pickable
from punnet.db.tables import leases, photos
from punnet.db.visibility import IS_HELD_OUT
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.runs import ScoringRun, photos_scored_by
from punnet.platform.workspace import Workspace

# How many unfinished photos are kept pre-labelled. Each new detector does them all again.
_AHEAD = 32


class Prelabeller:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._models: dict[str, int] = {}
        self._run: ScoringRun | None = None
        self._done: set[int] = set()

    def label_next(self, picks: Collection[int] = (), *, only_leased: bool = False) -> bool:
        """Pre-label the photo that will be opened soonest. False when there is none to do."""
        current = {name: model.id for name, model in Registry(self._space).scoring().items()}
        if DETECTOR not in current:
            return False
        leased = photos.c.id.in_(select(leases.c.item).where(leases.c.task == "photo"))
        ahead = (
            select(photos.c.id, photos.c.file)
            .where(KEPT, UNFINISHED, ~IS_HELD_OUT)
            .order_by(~leased, photos.c.split.is_(None), photos.c.id.not_in(picks), SHUFFLED)
            .limit(_AHEAD)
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
