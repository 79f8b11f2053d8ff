"""Spacing, contact and tightness in a cluster (cherry paper, Eqs. 4, 5, 15 and 16).

Departure: the paper calls CR a share of pairs, but its figures only fit a share of fruit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.outlines import Floats

Flags = NDArray[np.bool_]


class Crowding(NamedTuple):
    """For each of P plans: CR, L_min, and how many fruit are nearer a neighbour than the target.

    Where fewer than two fruit stay, CR is 0 and L_min infinite.
    """

    contact: Floats
    spacing: Floats
    too_close: NDArray[np.intp]

    def meets(self, rules: Thinning) -> Flags:
        """Eq. 19."""
        return (self.contact < rules.contact_target) & (self.spacing >= rules.spacing_target)


class Neighbours:
    """Each of a cluster's N ≥ 2 fruit's nearest others, enough to outlast `removals` of them."""

    def __init__(self, centres: Floats, diameters: Floats, rules: Thinning, removals: int) -> None:
        self.count, self._rules = len(centres), rules
        depth = min(max(removals + 1, rules.neighbours), self.count - 1)
        tree = KDTree(centres)
        distances, nearest = tree.query(centres, depth + 1)
        # Among coincident fruit, a fruit need not come first in its own list.
        own = nearest == np.arange(self.count)[:, None]
        others = own.argsort(axis=1, kind="stable")[:, :depth]
        self._nearest = np.take_along_axis(nearest, others, axis=1)
        self._gaps = _steady(distances[:, 1:] / diameters[:, None])
        self._pairs = np.empty((0, 2), np.intp)
        if rules.contacts == "pairs":
            pairs = tree.query_pairs(diameters.max() * 1.001, output_type="ndarray")
            apart = np.hypot(*(centres[pairs[:, 0]] - centres[pairs[:, 1]]).T)
            self._pairs = pairs[_steady(apart / diameters[pairs].max(axis=1)) <= 1]

    @property
    def spacing(self) -> Floats:
        """(N,) L_norm: the distance to the nearest neighbour, in the fruit's own diameters."""
        return self._gaps[:, 0]

    @property
    def tightness(self) -> Floats:
        """(N,) T."""
        return np.asarray(self._gaps[:, : self._rules.neighbours].mean(axis=1))

    @property
    def involved(self) -> Flags:
        """(N,) the fruit that touch or crowd another. Removing any other can't help."""
        near = self._gaps <= max(1, self._rules.spacing_target)
        involved = np.asarray(near.any(axis=1))
        involved[self._nearest[near]] = involved[self._pairs] = True
        return involved

    @property
    def cost(self) -> int:
        """The work of measuring one plan."""
        return int(self._gaps.size + len(self._pairs))

    def measure(self, removed: Flags) -> Crowding:
        """`removed` is (P, N): the fruit that each plan takes away."""
        gone = np.ascontiguousarray(removed.T)
        gaps = np.full(gone.shape, np.inf)
        for column in range(min(int(gone.sum(axis=0).max()) + 1, self._gaps.shape[1]))[::-1]:
            np.copyto(gaps, self._gaps[:, column, None], where=~gone[self._nearest[:, column]])
        gaps[gone] = np.inf
        left = self.count - gone.sum(axis=0)
        if self._rules.contacts == "pairs":
            touching = (~gone[self._pairs].any(axis=1)).sum(axis=0)
            contact = touching / np.maximum(left * (left - 1) / 2, 1)
        else:
            contact = (gaps <= 1).sum(axis=0) / np.maximum(left, 1)
        too_close = (gaps < self._rules.spacing_target).sum(axis=0)
        return Crowding(contact, gaps.min(axis=0), too_close)


def _steady(ratios: Floats) -> Floats:
    """Rounded, so that fruit that just touch do so at every image scale."""
    return ratios.round(9)
