"""Finds the earlier views that are likeliest to show what a new one does, in fixed memory."""

import numpy as np
from numpy.typing import NDArray

from punnet.decision.tracking.motion import Spots

_TABLES, _BITS = 8, 20
# Each bit of a key says which of two numbers in a spot's code is the larger.
_PAIRS = np.random.default_rng(0).permuted(np.tile(np.arange(128), (_TABLES, 1)), axis=1)
_ROWS = np.arange(_TABLES)


class Recall:
    """Like spots often get the same key, under which a table holds the last view that had it."""

    def __init__(self) -> None:
        self._views = np.full((_TABLES, 1 << _BITS), -1, np.int32)

    def add(self, spots: Spots, view: int) -> list[int]:
        """Returns the earlier views that share keys with it, those that share most first."""
        larger = spots.codes[:, _PAIRS[:, :_BITS]] > spots.codes[:, _PAIRS[:, _BITS : 2 * _BITS]]
        keys: NDArray[np.int64] = larger @ (1 << np.arange(_BITS))
        held = self._views[_ROWS, keys]
        self._views[_ROWS, keys] = view
        views, votes = np.unique(held[held >= 0], return_counts=True)
        return list(views[np.argsort(-votes, kind="stable")].tolist())
