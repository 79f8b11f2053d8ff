"""Fruit overlap risk (RGHD section 2.5)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.boxes import Indices, iou, neighbours


def overlap_risk(xyxy: ArrayLike) -> NDArray[np.float64]:
    """Equation 7: each box's highest IoU with another of the same photo; 0 when it is alone."""
    pairs = iou(xyxy, xyxy)
    np.fill_diagonal(pairs, 0)
    return np.asarray(pairs.max(axis=1, initial=0))


def overlap_risks(xyxy: ArrayLike, photo: Indices) -> NDArray[np.float64]:
    """The same for the N boxes of many photos, given the (N,) `photo` that each is in."""
    first, second, overlap = neighbours(xyxy, photo)
    risk = np.zeros(len(photo))
    for side in (first, second):
        np.maximum.at(risk, side, overlap)
    return risk


def overlap_level(risk: ArrayLike, thresholds: tuple[float, float]) -> NDArray[np.intp]:
    """Equation 8: level 0, 1 or 2. A risk equal to a threshold takes the higher level."""
    return np.asarray(np.digitize(np.asarray(risk, dtype=np.float64), thresholds))
