"""Which of SAM's outlines are fruit, and which of those that overlap stands for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation
from scipy.special import expit

from punnet.core.boxes import SAME_FRUIT_IOU, Boxes, iou
from punnet.decision.hidden_share import hidden_share
from punnet.models.sam import Outline
from punnet.training.examples.patches import Cover, Matrix, PatchGrid

Values = NDArray[np.float64]

# Two outlines are of one fruit when this share of the smaller lies in the other.
_SHARED = 0.5
# Of log sizes, until the examples say otherwise.
_SIZE_SPREAD = 0.4


@dataclass(frozen=True, slots=True)
class Candidate:
    """An outline, the patches that it covers, and those just beyond it."""

    outline: Outline
    inside: NDArray[np.bool_]
    cover: Cover
    beyond: NDArray[np.intp]
    hidden: float

    @classmethod
    def of(cls, outline: Outline, grid: PatchGrid) -> Self:
        cover, inside = grid.covered_by(outline.mask), outline.mask.array()
        own = np.zeros(grid.shape, bool)
        own.flat[cover.cells] = True
        beyond = np.flatnonzero(binary_dilation(own, np.ones((3, 3), bool)) & ~own)
        return cls(outline, inside, cover, beyond, hidden_share(inside))

    def merit(self, heat: Matrix) -> float:
        return float(self.cover.mean(heat)) * self.outline.quality * self.outline.solidity**2


def sureness(
    candidates: Sequence[Candidate], heat: Matrix, contrast: float, sizes: Values
) -> Values:
    """(N,) chances that the outlines are fruit. `sizes` are the examples', in pixels."""
    usual = np.median(np.log(sizes))
    squares = np.square(np.log(sizes) - usual).sum()
    spread = np.sqrt((squares + 3 * _SIZE_SPREAD**2) / (len(sizes) + 2))
    odds = []
    for one in candidates:
        mask, likeness = one.outline.mask, float(one.cover.mean(heat))
        size = (np.log(mask.width * mask.height) / 2 - usual) / spread
        odds.append(
            1.41 * np.log(max(likeness, 0.05))
            + 0.033 * likeness * contrast
            + 3.69 * heat[one.cover.cells].std()
            + 2.51 * one.outline.quality
            - 3.49 * one.hidden**0.5
            - 0.6 * abs(np.log(mask.width / mask.height))
            - max(0.38 * size, -0.76 * size)
            + 0.8 / len(sizes)
            - 0.44
        )
    return np.asarray(expit(np.array(odds)))


def one_for_each_fruit(
    candidates: Sequence[Candidate], boxes: Boxes, sure: Values, known: Boxes, rejected: Boxes
) -> list[int]:
    """Surest first, the candidates that are neither a surer one's fruit nor already answered."""
    answered = iou(boxes, np.vstack([known, rejected])).max(axis=1, initial=0) >= SAME_FRUIT_IOU
    overlap = iou(boxes, boxes)
    chosen: list[int] = []
    for index in np.lexsort((-sure, ~answered)).tolist():
        near = (other for other in chosen if overlap[index, other])
        if not any(
            overlap[index, other] >= SAME_FRUIT_IOU or _shared(candidates[index], candidates[other])
            for other in near
        ):
            chosen.append(index)
    return [index for index in chosen if not answered[index]]


def _shared(first: Candidate, second: Candidate) -> bool:
    masks = first.outline.mask, second.outline.mask
    bounds = np.array([mask.xyxy for mask in masks])
    (x1, y1), (x2, y2) = bounds[:, :2].max(axis=0), bounds[:, 2:].min(axis=0)
    if x2 <= x1 or y2 <= y1:
        return False
    a, b = (
        one.inside[y1 - mask.y : y2 - mask.y, x1 - mask.x : x2 - mask.x]
        for one, mask in zip((first, second), masks, strict=True)
    )
    smaller = min(np.count_nonzero(first.inside), np.count_nonzero(second.inside))
    return bool(np.count_nonzero(a & b) >= _SHARED * smaller)
