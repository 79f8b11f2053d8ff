"""How the scene moved between two views: one move of the whole picture, plus parallax.

Near plants cross the picture faster than far ones, so no one warp fits a walking camera's views.
What the common move leaves unexplained at each matched spot is kept, as that spot's parallax.
Places are complex numbers, x + iy, in units of the picture's longer side.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes
from punnet.core.crops import resize
from punnet.core.images import Pixels

Points = NDArray[np.complex64]

_PIXELS = 90_000
_MOST_SPOTS, _REGIONS, _MARGIN, _FAINTEST = 750, 6, 4, 0.5
_BLOB_BLUR, _SPOT_BLUR, _SPOT_SIZE = 1.4, 1.0, 3.0
# Lowe's test: a match counts if the next likest spot is clearly less like it.
_RATIO = 0.95
# Two matches back each other if they are near and moved alike. Very near spots share their pixels.
_NEAREST, _FARTHEST, _SLACK, _STRAIN, _BACKERS = 0.035, 0.25, 0.006, 0.15, 3
_LEAST_MATCHES, _LEAST_SPAN = 16, 0.2
_COMMON_WITHIN = 0.02
_MOST_ZOOM = 2.5


class Spots(NamedTuple):
    """A view's (N,) SIFT `places` and (N, 128) `codes`. `size` is its far corner."""

    places: Points
    codes: NDArray[np.uint8]
    size: complex


class Move(NamedTuple):
    """Takes a place p to `turn` × p + `shift`, so it also zooms."""

    turn: complex
    shift: complex

    def reversed(self) -> "Move":
        return Move(1 / self.turn, -self.shift / self.turn)

    def at(self, place: complex) -> complex:
        """How far, and which way, it moves this place."""
        return (self.turn - 1) * place + self.shift

    def of_boxes(self, xyxy: Boxes) -> Boxes:
        return boxes_at(self.turn * centres(xyxy) + self.shift, sizes(xyxy) * abs(self.turn))


class Motion(NamedTuple):
    """The `common` move, and the `parallax` of each match at `places` in the first view."""

    common: Move
    places: Points
    parallax: Points
    most: float = math.inf

    def within(self, most: float) -> "Motion":
        """Without the matches of more parallax than that, which are of other, similar plants."""
        kept = abs(self.parallax) <= most
        return Motion(self.common, self.places[kept], self.parallax[kept], most)


def centres(xyxy: Boxes) -> Points:
    return np.asarray((xyxy[..., 0] + xyxy[..., 2] + 1j * (xyxy[..., 1] + xyxy[..., 3])) / 2)


def sizes(xyxy: Boxes) -> Points:
    return np.asarray(xyxy[..., 2] - xyxy[..., 0] + 1j * (xyxy[..., 3] - xyxy[..., 1]))


def boxes_at(centre: Points, size: Points) -> Boxes:
    low, high = centre - size / 2, centre + size / 2
    return np.stack([low.real, low.imag, high.real, high.imag], axis=-1, dtype=np.float64)


def spots_of(pixels: Pixels) -> Spots:
    """Those of an (H, W, 3) RGB picture of any size."""
    zoom = math.sqrt(_PIXELS / (pixels.shape[0] * pixels.shape[1]))
    width, height = (max(1, round(side * zoom)) for side in pixels.shape[1::-1])
    grey = cv2.cvtColor(resize(pixels, width, height), cv2.COLOR_RGB2GRAY)
    x, y = _blobs(np.asarray(grey, np.float32))
    # SIFT's own search through sizes and angles takes five times as long. A camera is held about
    # level and about as far from the row, and upright codes tell more spots apart.
    marked = [
        cv2.KeyPoint(*place, _SPOT_SIZE, 0) for place in zip(x.tolist(), y.tolist(), strict=True)
    ]
    sift = cv2.SIFT.create(0, 1, 0, 10, _SPOT_BLUR, cv2.CV_8U)
    codes = sift.compute(grey, marked)[1] if marked else np.zeros((0, 128))
    side = max(width, height)
    places = np.asarray((x + 1j * y) / side, np.complex64)
    return Spots(places, np.asarray(codes, np.uint8), complex(width, height) / side)


def _blobs(grey: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The columns and rows of the peaks of the Hessian's determinant, as in SURF."""
    smooth = cv2.GaussianBlur(grey, (0, 0), _BLOB_BLUR)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *orders) for orders in ((2, 0), (0, 2), (1, 1)))
    strength = xx * yy - xy * xy
    peaks = strength >= np.maximum(cv2.dilate(strength, np.ones((5, 5), np.uint8)), _FAINTEST)
    y, x = np.add(np.nonzero(peaks[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]), _MARGIN)
    # Regions take turns, or leaves against the sky would take every place.
    region = y * _REGIONS // grey.shape[0] * _REGIONS + x * _REGIONS // grey.shape[1]
    order = np.lexsort((-strength[y, x], region))
    rank = np.arange(len(order)) - np.searchsorted(region[order], region[order])
    kept = order[np.argsort(rank, kind="stable")[:_MOST_SPOTS]]
    return x[kept], y[kept]


def motion_between(first: Spots, second: Spots) -> Motion | None:
    """None unless they show the same scene."""
    starts, ends = _matches(first, second)
    apart = abs(starts[:, None] - starts)
    moves = ends - starts
    alike = abs(moves[:, None] - moves) < _SLACK + _STRAIN * apart
    backed = (alike & (apart > _NEAREST) & (apart < _FARTHEST)).sum(axis=1) >= _BACKERS
    starts, ends = starts[backed], ends[backed]
    if len(starts) < _LEAST_MATCHES or max(np.ptp(starts.real), np.ptp(starts.imag)) < _LEAST_SPAN:
        return None
    before, after = (points.view(np.float32).reshape(-1, 2) for points in (starts, ends))
    warp, _ = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=_COMMON_WITHIN)
    if warp is None:
        return None
    common = Move(complex(*warp[:, 0]), complex(*warp[:, 2]))
    if not 1 / _MOST_ZOOM < abs(common.turn) < _MOST_ZOOM:
        return None
    return Motion(common, starts, ends - (common.turn * starts + common.shift))


def _matches(first: Spots, second: Spots) -> tuple[Points, Points]:
    """Where the spots that are each other's likest lie in either view."""
    if min(len(first.places), len(second.places)) < _LEAST_MATCHES:
        return first.places[:0], second.places[:0]
    one, other = (_unit(spots.codes) for spots in (first, second))
    alike = one @ other.T
    rows, likest = np.arange(len(one)), alike.argmax(axis=1)
    best = alike[rows, likest]
    mutual = best == alike.max(axis=0)[likest]
    alike[rows, likest] = 0
    kept = mutual & (1 - best < _RATIO**2 * (1 - alike.max(axis=1)))
    return first.places[kept], second.places[likest[kept]]


def _unit(codes: NDArray[np.uint8]) -> NDArray[np.float32]:
    """RootSIFT (Arandjelović and Zisserman, 2012)."""
    roots = np.sqrt(codes, dtype=np.float32)
    return np.asarray(roots / np.sqrt(np.einsum("ij,ij->i", roots, roots) + 1)[:, None])
