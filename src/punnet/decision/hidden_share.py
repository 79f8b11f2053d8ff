"""A first guess at how much of a fruit is hidden, from its outline and with no grade to learn from.

A whole fruit is close to an ellipse, so what its outline lacks of one is taken to be hidden.
"""

import re

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.schema import Attribute
from punnet.core.scored import Grades

_SIDE = 64
_ROUNDS = 30
# What a fruit in full view lacks of its ellipse.
_UNEVENNESS = 0.06
# How far off a guess tends to be, in square roots of the share.
_ERROR = 0.11
_PERCENTAGE = re.compile(r"(\d+(?:[.,]\d+)?)\s*%")


def hidden_share(region: NDArray[np.bool_]) -> float:
    """From 0 to 1, for an (H, W) array that is True on the visible part."""
    size = [max(2, round(side * _SIDE / max(region.shape))) for side in region.shape[::-1]]
    cover = cv2.resize(region.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    seen = (cover >= cover.max() / 2).astype(np.uint8)
    corners = cv2.convexHull(cv2.findNonZero(seen)).reshape(-1, 2).astype(float)
    return max(1 - np.count_nonzero(seen) / _ellipse_area(corners) - _UNEVENNESS, 0)


def guess_occlusion(shares: ArrayLike, occlusion: Attribute) -> Grades | None:
    """The levels of (N,) hidden shares. None unless the levels' definitions give percentages."""
    if (limits := _limits(occlusion)) is None:
        return None
    # The logistic function. SciPy's would add a fifth to the start of every command.
    below = 0.5 + 0.5 * np.tanh((np.sqrt(limits) - np.sqrt(shares)[:, None]) / _ERROR / 2)
    odds = np.diff(below, axis=1, prepend=0, append=1)
    return Grades(occlusion.ids, odds.astype(np.float32))


def _limits(occlusion: Attribute) -> NDArray[np.float64] | None:
    """Where each level but the last ends, as in "5–30% hidden"."""
    named = [_PERCENTAGE.findall(level.definition) for level in occlusion.levels[:-1]]
    if not all(named):
        return None
    limits = np.array([max(float(one.replace(",", ".")) for one in own) for own in named]) / 100
    return limits if (np.diff(limits) > 0).all() else None


def _ellipse_area(points: NDArray[np.float64]) -> float:
    """Of the smallest ellipse round (N, 2) pixels, by Titterington's (1976) reweighting."""
    lifted = np.column_stack([points, np.ones(len(points))])
    weights = np.full(len(points), 1 / len(points))
    for _ in range(_ROUNDS):
        moments = lifted.T * weights @ lifted + 1e-9 * np.eye(3)
        weights *= (lifted @ np.linalg.inv(moments) * lifted).sum(axis=1)
        weights /= weights.sum()
    centred = points - weights @ points
    axes = np.sqrt(2 * np.linalg.eigvalsh(centred.T * weights @ centred).clip(0)) + 0.5
    return float(np.pi * axes.prod())
