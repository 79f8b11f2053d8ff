"""Overlapping tiles of a large photo, and which tile answers for each fruit at the seams.

Each tile answers for the fruit nearest its own centre, and boxes cut by a seam are dropped. Fruit
wider than the overlap come from one more look at the whole photo.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Box, Boxes

# Of a tile's side. A fruit no larger than this is whole in the tile that answers for it.
OVERLAP = 0.2
# A photo barely larger than a tile is shrunk instead, which saves four passes.
_WORTH_TILING = 1.25
# Two tiles place one fruit slightly apart. Both answer near the seam, so that neither leaves it.
_SLACK = 0.006


@dataclass(frozen=True, slots=True)
class Tile:
    """A `window` of whole pixels. It answers for the fruit whose centres lie in `core`."""

    window: tuple[int, int, int, int]
    core: Box

    def answers_for(self, xyxy: Boxes) -> NDArray[np.bool_]:
        """(N,) for (N, 4) boxes in the photo's pixels. A box cut off by a seam is left out."""
        centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
        own = ((centres >= self.core[:2]) & (centres <= self.core[2:])).all(axis=1)
        to_edges = (xyxy - self.window) * (1, 1, -1, -1)
        return np.asarray(own & ~((to_edges < 1) & np.isfinite(self.core)).any(axis=1))


def needs_tiles(width: int, height: int, side: int | None) -> bool:
    return bool(side and max(width, height) > _WORTH_TILING * side)


def tiles_of(width: int, height: int, side: int) -> list[Tile]:
    """The fewest tiles that cover the photo, row by row."""
    return [
        Tile((left, top, right, bottom), (x1, y1, x2, y2))
        for top, bottom, y1, y2 in _spans(height, side)
        for left, right, x1, x2 in _spans(width, side)
    ]


def _spans(length: int, side: int) -> list[tuple[int, int, float, float]]:
    """Along one axis, each tile's start and end, then its core's."""
    spare = max(0, length - side)
    starts = np.linspace(0, spare, math.ceil(spare / (side * (1 - OVERLAP))) + 1).astype(int)
    seams = [-math.inf, *((starts[:-1] + side + starts[1:]) / 2).tolist(), math.inf]
    return [
        (start, min(start + side, length), low - _SLACK * side, high + _SLACK * side)
        for start, low, high in zip(starts.tolist(), seams, seams[1:], strict=False)
    ]
