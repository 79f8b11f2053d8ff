"""Asks a strategy which of the pool's photos to box next."""

import numpy as np
from sqlalchemy import Connection, select

from punnet.db.photos import KEPT, SHUFFLED, pickable
from punnet.db.tables import photos
from punnet.decision.selection import Candidates, Pick, Strategy
from punnet.models.features.backbone import LAYER_WIDTH
from punnet.platform.live.features import FruitFeatures
from punnet.platform.workspace import Workspace

# A pick chooses among so many photos of the pool, and knows as many of train.
_SAMPLE = 500
_PICKS = 24
_AT_ONCE = 8


class PhotoPicker:
    def __init__(self, space: Workspace, features: FruitFeatures, strategy: Strategy) -> None:
        self._space, self._features, self._strategy = space, features, strategy
        self.picked: list[int] = []

    def describe_next(self) -> bool:
        """Describe a few of the photos that picks are made from. False when none is left."""
        with self._space.db.read() as db:
            pool, taken = self._pool_and_taken(db)
        wanted = [one for one in (*taken, *pool) if pool and one not in self._features.whole_photos]
        for photo_id in wanted[:_AT_ONCE]:
            self._features.describe_photo(photo_id)
        return bool(wanted)

    def pick(self, db: Connection) -> dict[int, Pick]:
        """By photo id, best first."""
        described = {k: v for k, v in self._features.whole_photos.items() if v is not None}
        pool, taken = ([one for one in ids if one in described] for ids in self._pool_and_taken(db))
        picks = {}
        if pool:
            rows = np.stack([described[one] for one in (*pool, *taken)])
            # Colour varies most with the fruit in view, so it serves only without the network.
            rows = rows[:, :LAYER_WIDTH] if rows[:, :LAYER_WIDTH].any() else rows
            candidates = Candidates(rows[: len(pool)], rows[len(pool) :], photos=True)
            picks = {pool[pick.index]: pick for pick in self._strategy(candidates, _PICKS, 0)}
        self.picked = list(picks)
        return picks

    def _pool_and_taken(self, db: Connection) -> tuple[list[int], list[int]]:
        open_to_models = KEPT & ~photos.c.crop & pickable(db, self._space.settings.splits)
        some = select(photos.c.id).where(open_to_models).order_by(SHUFFLED).limit(_SAMPLE)
        pool, taken = (db.scalars(some.where(photos.c.split == split)) for split in (None, "train"))
        return list(pool), list(taken)
