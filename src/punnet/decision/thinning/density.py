"""Cluster density D: the union of some fruit over their smallest rotated rectangle (§5.1.1)."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from punnet.core.boxes import as_boxes
from punnet.decision.thinning.outlines import Floats, Outline

Members = tuple[int, ...]

# Overlap is measured on a grid laid over each fruit's own box, so no canvas is ever drawn.
_GRID = (np.arange(48) + 0.5) / 48


class Rectangle(NamedTuple):
    """`corners` is (4, 2) points of the frame."""

    corners: Floats
    area: float
    aspect: float


class Layout:
    """One photo's fruit. `Members` are indices into it, in rising order."""

    def __init__(self, outlines: Sequence[Outline]) -> None:
        self._outlines = outlines
        self.centres = np.array([one.centre for one in outlines]).reshape(-1, 2)
        self.diameters = np.array([one.diameter for one in outlines])
        self._edges = as_boxes([one.xyxy for one in outlines]).T.copy()
        self._rectangles: dict[Members, Rectangle] = {}
        self._bits: dict[tuple[int, int], int] = {}
        edges = self._edges
        self._earlier = cache(lambda index: _overlapping_before(edges, index))

    def rectangle(self, members: Members) -> Rectangle:
        if members not in self._rectangles:
            origin = self.centres[members[0]]
            points = np.concatenate([self._outlines[index].hull for index in members]) - origin
            fitted = cv2.minAreaRect(points.astype(np.float32))
            short, long = sorted(max(side, 1e-6) for side in fitted[1])
            corners = np.asarray(cv2.boxPoints(fitted), np.float64) + origin
            self._rectangles[members] = Rectangle(corners, short * long, long / short)
        return self._rectangles[members]

    def density(self, members: Members, within: Members | None = None) -> float:
        """D, on the members' own rectangle or on that of the fruit `within`."""
        if not members:
            return 0.0
        present = set(members)
        union = sum(self._own_area(index, present) for index in members)
        return min(union / self.rectangle(within or members).area, 1.0)

    def repeats(self, share: float) -> set[int]:
        """The fruit that repeat an earlier one: over `share` of the smaller lies on the other."""
        found: set[int] = set()
        for index in range(len(self._outlines)):
            for other in (other for other in self._earlier(index) if other not in found):
                small, large = sorted((index, other), key=self.diameters.__getitem__)
                whole = self._covered(small, small)
                if (whole & self._covered(small, large)).bit_count() > share * whole.bit_count():
                    found.add(index)
                    break
        return found

    def _own_area(self, index: int, present: set[int]) -> float:
        """The part of a fruit that no earlier one of those present covers."""
        area = self._outlines[index].area
        others = [other for other in self._earlier(index) if other in present]
        if not others or not (whole := self._covered(index, index)):
            return area
        left = whole
        for other in others:
            if not (left := left & ~self._covered(index, other)):
                break
        return area * left.bit_count() / whole.bit_count()

    def _covered(self, index: int, by: int) -> int:
        """The points of one fruit's grid that lie on another, as the bits of a number."""
        if (index, by) not in self._bits:
            x1, y1, x2, y2 = self._outlines[index].xyxy
            inside = self._outlines[by].covers(x1 + _GRID * (x2 - x1), y1 + _GRID * (y2 - y1))
            self._bits[index, by] = int.from_bytes(np.packbits(inside).tobytes())
        return self._bits[index, by]


def _overlapping_before(edges: Floats, index: int) -> list[int]:
    """The earlier fruit whose boxes meet this one's; in a heap, only the latest of them."""
    x1, y1, x2, y2 = edges[:, index].tolist()
    left, top, right, bottom = edges[:, :index]
    return list(
        ((left < x2) & (right > x1) & (top < y2) & (bottom > y1)).nonzero()[0][-32:].tolist()
    )
