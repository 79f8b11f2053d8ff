"""Which of SAM's outlines are fruit, and which of those that overlap stands for it.

The weights are a logistic regression over five crops, on cues that say nothing of any one crop.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from punnet.core.boxes import SAME_FRUIT_IOU, Boxes, iou
from punnet.core.masks import Bitmap
from punnet.decision.hidden_share import hidden_share
from punnet.models.sam import Outline
from punnet.training.examples.patches import Cover, Matrix, PatchGrid

Values = NDArray[np.float64]

# Two outlines are of one fruit when this share of the smaller lies in the other.
_SHARED = 0.5
# Of log sizes, until the examples say otherwise.
_SIZE_SPREAD = 0.4
_SPECK_PATCHES = 3


@dataclass(frozen=True, slots=True)
class Candidate:
    """An outline and the patches that it covers. `shape` is what its form adds to its log odds.

    Its size is the side of a square as large as its bounds, in `pixels` and in `patches`.
    """

    outline: Outline
    cover: Cover
    shape: float
    pixels: float
    patches: float

    @classmethod
    def of(cls, outline: Outline, grid: PatchGrid) -> Self:
        mask, cover = outline.mask, grid.covered_by(outline.mask)
        room = np.subtract(grid.cell * grid.shape[::-1], mask.xyxy[2:])
        cut_off = min(mask.x, mask.y, *room) < grid.cell.min() / 4
        shape = (
            2.3 * outline.quality
            - 3.6 * hidden_share(mask.array()) ** 0.5
            - (0 if cut_off else 1.1 * abs(math.log(mask.width / mask.height)))
            + 0.42 * math.log(len(cover.cells))
        )
        pixels = math.sqrt(mask.width * mask.height)
        return cls(outline, cover, shape, pixels, pixels / grid.cell.mean())

    def merit(self, heat: Matrix) -> float:
        return float(self.cover.mean(heat)) * self.outline.quality * self.outline.solidity**2


def sureness(candidates: Sequence[Candidate], heat: Matrix, sizes: Values) -> Values:
    """(N,) chances that the outlines are fruit. `sizes` are the examples', in pixels."""
    usual = np.median(np.log(sizes))
    squares = np.square(np.log(sizes) - usual).sum()
    spread = np.sqrt((squares + 3 * _SIZE_SPREAD**2) / (len(sizes) + 2))
    rows = [(one.cover.mean(heat), one.shape, one.pixels, one.patches) for one in candidates]
    likeness, shape, pixels, patches = np.array(rows, np.float64).reshape(-1, 4).T
    larger = np.log(pixels) - usual
    # Specks are seldom fruit that anybody boxes, unless the examples are as small.
    speck = np.minimum(-larger, np.log(_SPECK_PATCHES / patches)).clip(0)
    alike = 2.6 * np.log(likeness.clip(0.05)) - 1.15 * likeness.clip(max=2)
    return np.asarray(expit(1.7 + alike + shape - 5 * speck - 0.48 * larger.clip(0) / spread))


def one_for_each_fruit(
    candidates: Sequence[Candidate], boxes: Boxes, sure: Values, known: Boxes, rejected: Boxes
) -> list[int]:
    """Surest first, the candidates that are neither a surer one's fruit nor already answered."""
    answered = iou(boxes, np.vstack([known, rejected])).max(axis=1, initial=0) >= SAME_FRUIT_IOU
    overlap, masks = iou(boxes, boxes), [one.outline.mask for one in candidates]
    chosen: list[int] = []
    for index in np.lexsort((-sure, ~answered)).tolist():
        near = (other for other in chosen if overlap[index, other])
        if not any(
            overlap[index, other] >= SAME_FRUIT_IOU or _shared(masks[index], masks[other])
            for other in near
        ):
            chosen.append(index)
    return [index for index in chosen if not answered[index]]


def _shared(*masks: Bitmap) -> bool:
    bounds = np.array([mask.xyxy for mask in masks])
    (x1, y1), (x2, y2) = bounds[:, :2].max(axis=0), bounds[:, 2:].min(axis=0)
    if x2 <= x1 or y2 <= y1:
        return False
    first, second = (one.array()[y1 - one.y : y2 - one.y, x1 - one.x : x2 - one.x] for one in masks)
    smaller = min(sum(mask.runs[1::2]) for mask in masks)
    return bool(np.count_nonzero(first & second) >= _SHARED * smaller)
