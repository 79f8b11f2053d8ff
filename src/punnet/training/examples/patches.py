"""A photo as a grid of DINOv2's patches, and which of them an outline or a box covers."""

import math
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.boxes import as_boxes
from punnet.core.crops import resize
from punnet.core.images import decode
from punnet.core.labelled import LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.models.features.backbone import LAYER_WIDTH, PATCH, DeepBackbone

Matrix = NDArray[np.float32]
Cells = NDArray[np.bool_]

# Attention's cost grows with the fourth power of the side, so a closer look is taken in tiles.
_TILE = 48
_MOST_TILES_ACROSS = 3
_PATCHES_PER_FRUIT = 1.8
_SAMPLES = 4


class Cover(NamedTuple):
    """Patches by their place in reading order, with `weights` that add up to 1."""

    cells: NDArray[np.intp]
    weights: Matrix

    def mean(self, values: Matrix) -> Matrix:
        """Of one value, or one row, for each patch of the photo."""
        return self.weights @ values[self.cells]


class Moments(NamedTuple):
    """How many patches there are, their sum, and the sum of their outer products."""

    patches: int
    total: Matrix
    products: Matrix

    @classmethod
    def of(cls, features: Matrix) -> Self:
        return cls(len(features), features.sum(axis=0), features.T @ features)


class PatchGrid:
    """`features` has a row for each patch, in reading order. `cell` is a patch's size in pixels."""

    def __init__(self, features: Matrix, photo: LabelledPhoto) -> None:
        self.shape = rows, columns = features.shape[:2]
        self.features = features.reshape(rows * columns, -1)
        self.cell = np.array([photo.width / columns, photo.height / rows])
        self._moments = Moments.of(self.features)

    def centre(self, cell: int) -> tuple[float, float]:
        x, y = (np.array(divmod(cell, self.shape[1])[::-1]) + 0.5) * self.cell
        return float(x), float(y)

    def touched_by(self, xyxy: ArrayLike) -> Cells:
        """(patches,) True for those that any of (N, 4) boxes reaches."""
        touched = np.zeros(self.shape, bool)
        for x1, y1, x2, y2 in (as_boxes(xyxy) / np.tile(self.cell, 2)).clip(0):
            touched[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)] = True
        return touched.ravel()

    def covered_by(self, mask: Bitmap) -> Cover:
        """The patches that show most of the outline, which a patch at its rim may not."""
        x1, x2, across = _samples(mask.x, mask.width, self.cell[0], self.shape[1])
        y1, y2, down = _samples(mask.y, mask.height, self.cell[1], self.shape[0])
        hits = np.pad(mask.array(), 1)[np.ix_(down, across)]
        shares = hits.reshape(y2 - y1, _SAMPLES, x2 - x1, _SAMPLES).mean(axis=(1, 3)) + 1e-6
        rows, columns = np.nonzero(shares >= shares.max() / 2)
        weights = shares[rows, columns].astype(np.float32)
        return Cover((rows + y1) * self.shape[1] + columns + x1, weights / weights.sum())

    def moments_without(self, left_out: Cells) -> Moments:
        whole, part = self._moments, Moments.of(self.features[left_out])
        return Moments(
            whole.patches - part.patches, whole.total - part.total, whole.products - part.products
        )


def tiles_for(fruit_share: float) -> int:
    """How many tiles across show a fruit that spans this share of the photo's longer side."""
    return min(math.ceil(_PATCHES_PER_FRUIT / (fruit_share * _TILE)), _MOST_TILES_ACROSS)


def read_patches(backbone: DeepBackbone, photo: LabelledPhoto, tiles: int) -> Matrix:
    """(rows, columns, LAYER_WIDTH) features, with `tiles` along the longer side."""
    frame = np.array([photo.width, photo.height])
    columns, rows = np.maximum(np.rint(frame / frame.max() * tiles * _TILE), 1).astype(int).tolist()
    pixels = resize(decode(photo.path, tiles * _TILE * PATCH), columns * PATCH, rows * PATCH)
    features = np.empty((rows, columns, LAYER_WIDTH), np.float32)
    for top, bottom in _spans(rows):
        for left, right in _spans(columns):
            tile = pixels[top * PATCH : bottom * PATCH, left * PATCH : right * PATCH]
            features[top:bottom, left:right] = backbone(np.ascontiguousarray(tile)[None])[0]
    return features


def _spans(patches: int) -> list[tuple[int, int]]:
    return list(
        pairwise(np.linspace(0, patches, math.ceil(patches / _TILE) + 1, dtype=int).tolist())
    )


def _samples(start: int, length: int, step: float, count: int) -> tuple[int, int, NDArray[np.intp]]:
    """Along one axis: the patches that a mask reaches, and points in them as its padded pixels."""
    first, end = min(int(start / step), count - 1), min(math.ceil((start + length) / step), count)
    points = (np.arange(first * _SAMPLES, end * _SAMPLES) + 0.5) * step / _SAMPLES
    return first, end, (points - start + 1).clip(0, length + 1).astype(np.intp)
