"""Joins the sightings of each fruit into a track.

Trackers for people and cars, such as BoT-SORT, follow from one frame to the next and forget what
has left the picture. Fruit stays put, so here a view is compared with any earlier view of the same
place. Blur, a passing leaf, a cut and the way back along the row are then all one case.
"""

from itertools import compress, islice
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes
from punnet.decision.tracking.motion import Motion, Move, motion_between
from punnet.decision.tracking.pairing import View, pairs
from punnet.decision.tracking.recall import Recall

_RECENT, _RECALLED = 4, 24
_MOST_COMPARED, _MOST_IN_VAIN = 5, 3
# The far rows stay in sight after the near fruit have changed. So views that are not neighbours
# need many more matches than those that are.
_LEAST_MATCHES = 60
# The moves from view to view add up only roughly, as they follow near plants or far ones.
_SLIP, _DRIFT = 0.1, 0.5
# Parallax between neighbours, for each unit of their common move, and between any other views.
_NEARER, _MOST_PARALLAX = 2.5, 0.35


class Step(NamedTuple):
    """What is kept of every view. `move` leads to it from the view before, if they overlap."""

    xyxy: Boxes
    whole: NDArray[np.bool_]
    size: complex
    move: Move | None


class _Reading(NamedTuple):
    """Where the moves have led, and how far they went, since the unbroken `stretch` began."""

    stretch: int
    place: complex
    walked: float


class Views(Protocol):
    """A list will do, but takes 100 kB a view."""

    def append(self, view: View, /) -> None: ...
    def __getitem__(self, at: int, /) -> View: ...


class Tracker:
    """`add` the views in order. A track gives its fruit's index in each view that has it."""

    def __init__(self, remembered: Views) -> None:
        self.steps: list[Step] = []
        self._tracks: list[list[dict[int, int]]] = []  # by view and fruit
        self._odometer: list[_Reading] = []
        self._remembered, self._recall = remembered, Recall()

    def add(self, view: View) -> None:
        now = len(self.steps)
        self._tracks.append([{now: index} for index in range(len(view.xyxy))])
        motion = motion_between(self._remembered[now - 1].spots, view.spots) if now else None
        self.steps.append(Step(view.xyxy, view.whole, view.spots.size, motion and motion.common))
        if motion:
            stretch, place, walked = self._odometer[-1]
            moved = motion.common.at(view.spots.size / 2)
            self._odometer.append(_Reading(stretch, place + moved, walked + abs(moved)))
            self._pair(now - 1, view, motion.within(_SLIP + _NEARER * abs(moved)))
        else:
            self._odometer.append(_Reading(now, 0, 0))
        self._look_back(view, now)
        self._remembered.append(view)

    def tracks(self) -> list[dict[int, int]]:
        """In the order in which they were first seen."""
        return list({id(track): track for own in self._tracks for track in own}.values())

    def _look_back(self, view: View, now: int) -> None:
        """Compare it with the earlier views that may hold fruit which the last one lacked."""
        recalled = self._recall.add(view.spots, now)[:_RECALLED]
        earlier = dict.fromkeys([*recalled[:3], *range(now - 2, now - _RECENT, -1), *recalled])
        tried: set[int] = set()
        worth = (at for at in earlier if 0 <= at < now - 1 and self._could_join(at, now, tried))
        in_vain = 0
        for then in islice(worth, _MOST_COMPARED):
            old = self._remembered[then]
            motion = motion_between(old.spots, view.spots)
            if motion and self._is_same_place(then, now, motion):
                self._pair(then, view, motion.within(_MOST_PARALLAX))
                tried.update(map(id, compress(self._tracks[then], old.whole)))
            elif (in_vain := in_vain + 1) == _MOST_IN_VAIN:
                return

    def _is_same_place(self, then: int, now: int, motion: Motion) -> bool:
        """One plant may look like the next, so the way walked between them must agree too."""
        if len(motion.places) < _LEAST_MATCHES:
            return False
        old, new = self._odometer[then], self._odometer[now]
        astray = abs(new.place - old.place - motion.common.at(self.steps[now].size / 2))
        return old.stretch != new.stretch or astray < _SLIP + _DRIFT * (new.walked - old.walked)

    def _pair(self, then: int, view: View, motion: Motion) -> None:
        for old, new in pairs(self._remembered[then], view, motion):
            self._join(self._tracks[then][old], self._tracks[-1][new])

    def _could_join(self, then: int, now: int, tried: set[int]) -> bool:
        return any(
            old.keys().isdisjoint(new.keys())
            for old in self._tracks[then]
            if now not in old and id(old) not in tried
            for new in self._tracks[now]
        )

    def _join(self, one: dict[int, int], other: dict[int, int]) -> None:
        """Two that were ever in one view are two fruit."""
        if one.keys().isdisjoint(other.keys()):
            short, long = sorted((one, other), key=len)
            long |= short
            for view, index in short.items():
                self._tracks[view][index] = long
