"""Which of the real photos overlap, by their true names and by methods that Punnet doesn't use."""

from collections import defaultdict
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# Tiles of 640 pixels were cut every 512. They are compared at a quarter of that size.
_TILE, _STRIDE = 160, 128
_SAME_PIXELS = 0.98  # Neighbours reach 0.99, and other tiles 0.9 at most.
_LEAST_INLIERS = 20  # Melon's frames from twenty seconds apart reach 16.
_FARTHEST_FRAMES = 2

Pair = tuple[Path, Path]


def source_of(tile: Path) -> str:
    return tile.stem.rpartition("_")[0]


def frame_of(path: Path) -> int:
    return int(path.name.partition("_mp4-")[2][:4])


def tile_pairs(tiles: list[Path]) -> list[Pair]:
    """Tiles of one photo that have the same pixels along a side or in a corner."""
    by_source = defaultdict(list)
    for tile in tiles:
        by_source[source_of(tile)].append(tile)
    grey = {tile: _read(tile, cv2.IMREAD_REDUCED_GRAYSCALE_4) for tile in tiles}
    pairs = (pair for own in by_source.values() for pair in combinations(own, 2))
    return [(a, b) for a, b in pairs if _are_neighbours(grey[a], grey[b])]


def frame_pairs(files: list[Path]) -> list[Pair]:
    """Copies of one frame, and of nearby frames that SIFT finds to share a view."""
    first = {frame_of(path): path for path in reversed(files)}
    near = (
        pair for pair in combinations(sorted(first), 2) if pair[1] - pair[0] <= _FARTHEST_FRAMES
    )
    shared = [{a, b} for a, b in near if share_a_view(first[a], first[b])]
    shared += [{frame} for frame in first]
    return [(a, b) for a, b in combinations(files, 2) if {frame_of(a), frame_of(b)} in shared]


def share_a_view(first: Path, second: Path) -> bool:
    """Whether enough SIFT matches, at full size, fit one pair of cameras."""
    (places, own), (other_places, others) = _sift(first), _sift(second)
    nearest = cv2.BFMatcher().knnMatch(own, others, k=2)
    clear = [best for best, next_best in nearest if best.distance < 0.8 * next_best.distance]
    if len(clear) < _LEAST_INLIERS:
        return False
    ends = places[[one.queryIdx for one in clear]], other_places[[one.trainIdx for one in clear]]
    _, fits = cv2.findFundamentalMat(*ends, cv2.USAC_FAST, 1.5, 0.999, 2000)
    return fits is not None and int(fits.sum()) >= _LEAST_INLIERS


def _are_neighbours(first: NDArray[Any], second: NDArray[Any]) -> bool:
    def part(grey: NDArray[Any], x: int, y: int) -> NDArray[Any]:
        return grey[max(y, 0) : _TILE + min(y, 0), max(x, 0) : _TILE + min(x, 0)].ravel()

    steps = product((-_STRIDE, 0, _STRIDE), repeat=2)
    parts = ((part(first, x, y), part(second, -x, -y)) for x, y in steps)
    return any(
        min(a.std(), b.std()) > 1 and np.corrcoef(a, b)[0, 1] > _SAME_PIXELS for a, b in parts
    )


@cache
def _sift(path: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    finder = cv2.SIFT.create(2500, contrastThreshold=0.01)
    points, slopes = finder.detectAndCompute(_read(path, cv2.IMREAD_GRAYSCALE), None)
    return np.array([one.pt for one in points]), np.sqrt(slopes / slopes.sum(1, keepdims=True))


def _read(path: Path, how: int) -> NDArray[Any]:
    return np.asarray(cv2.imread(path, how))
