"""Finds the look-alikes of a few boxed fruit, in their own photo or another.

SAM is clicked where patches are like the examples. Its outlines are then ranked by that likeness
and by how much they look like one whole thing.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import maximum_filter

from punnet.core.boxes import Box, areas, as_boxes
from punnet.core.images import Frame
from punnet.core.labelled import LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.models.features.backbone import LAYER_WIDTH, DeepBackbone
from punnet.training.examples.likeness import background_of, blurred, likeness
from punnet.training.examples.patches import Matrix, Moments, PatchGrid, read_patches, tiles_for
from punnet.training.examples.ranking import Candidate, one_for_each_fruit, sureness
from punnet.training.examples.tightening import BoxStyle, Outliner, learn_box_style, outlines_in

# Rejecting a box takes a fifth of the time that drawing one does.
WORTH_SHOWING = 0.3

_PHOTOS, _EXAMPLES_PER_PHOTO = 6, 24
_KEPT_BYTES = 200_000_000
# Of an example's likeness, what a peak needs for a click, and what any other patch does.
_PEAK, _SLOPE = 0.17, 0.35
_CLICKS = 60


class LookAlike(NamedTuple):
    xyxy: Box
    confidence: float
    mask: Bitmap


@dataclass(frozen=True, slots=True)
class Taught:
    """A row for each example in `fruit` and `sizes`, and for each wrong box in `rejected`.

    `background` is by photo hash, and sizes are shares of the photo's longer side.
    """

    fruit: Matrix
    sizes: NDArray[np.float64]
    rejected: Matrix
    background: dict[str, Moments]
    style: BoxStyle
    tiles: int


@dataclass(slots=True)
class _Reading:
    """What the networks have said of a photo. `clicked` holds SAM's answers by patch."""

    grid: PatchGrid
    clicked: dict[int, list[Candidate]] = field(default_factory=dict)


class LookAlikeFinder:
    """Keeps the last photos' readings, so that asking again is quick. Safe for threads."""

    def __init__(self, sam: Outliner, backbone: DeepBackbone) -> None:
        self._sam, self._backbone = sam, backbone
        self._readings = LRUCache[tuple[str, int], _Reading](
            _KEPT_BYTES, lambda reading: reading.grid.features.nbytes
        )
        self._guard = threading.Lock()

    def prepare(self, photo: LabelledPhoto) -> None:
        """Read a photo ahead of its first example, in the way that suits all but tiny fruit."""
        self._read(photo, 1)

    def learn(
        self,
        photos: Sequence[LabelledPhoto],
        rejected: Mapping[str, ArrayLike] | None = None,
        style: BoxStyle | None = None,
    ) -> Taught | None:
        """From the first few photos that have a box, or `rejected` ones under their hash.

        None without a fruit. The photos need not be complete.
        """
        wrong = {key: as_boxes(boxes) for key, boxes in (rejected or {}).items()}
        photos = [one for one in photos if one.fruit or len(wrong.get(one.hash, ()))][:_PHOTOS]
        boxes = [as_boxes([one.xyxy for one in photo.fruit]) for photo in photos]
        sizes = [
            np.sqrt(areas(own)) / max(photo.width, photo.height)
            for photo, own in zip(photos, boxes, strict=True)
        ]
        if not any(map(len, sizes)):
            return None
        tiles = tiles_for(float(np.median(np.concatenate(sizes))))
        grids = [self._read(photo, tiles).grid for photo in photos]
        fruit = np.vstack([self._looks(*pair) for pair in zip(photos, grids, strict=True)])
        background, mistakes = {}, []
        for photo, grid, own in zip(photos, grids, boxes, strict=True):
            boxed = grid.touched_by(own)
            background[photo.hash] = (
                grid.moments_without(boxed)
                if photo.complete
                else background_of(grid, boxed, fruit.mean(axis=0))
            )
            # A box may be rejected for being badly placed on a fruit.
            for box in wrong.get(photo.hash, ())[-_EXAMPLES_PER_PHOTO:]:
                if (cells := grid.touched_by(box) & ~boxed).any():
                    mistakes.append(grid.features[cells].mean(axis=0))
        style = style or learn_box_style(self._sam, photos)
        return Taught(fruit, np.concatenate(sizes), _rows(mistakes), background, style, tiles)

    def find(
        self, taught: Taught, photo: LabelledPhoto, rejected: ArrayLike = ()
    ) -> list[LookAlike]:
        """Surest first, leaving out the photo's own fruit and what was `rejected` in it."""
        reading = self._read(photo, taught.tiles)
        grid, length = reading.grid, max(photo.width, photo.height)
        known = as_boxes([one.xyxy for one in photo.fruit])
        fruit, background = taught.fruit.mean(axis=0), list(taught.background.values())
        heat, sizes = likeness(grid, fruit, background, taught.rejected), taught.sizes * length
        candidates = self._click(reading, photo, heat, float(np.median(sizes)))
        sure = sureness(candidates, heat, sizes)
        boxes = taught.style.around([one.outline.mask.xyxy for one in candidates], photo)
        return [
            LookAlike(tuple(boxes[at].tolist()), float(sure[at]), candidates[at].outline.mask)
            for at in one_for_each_fruit(candidates, boxes, sure, known, as_boxes(rejected))
        ]

    def _click(
        self, reading: _Reading, photo: LabelledPhoto, heat: Matrix, size: float
    ) -> list[Candidate]:
        """SAM's readings of the likeliest patches, passing over those that are accounted for."""
        grid, frame = reading.grid, Frame(photo.width, photo.height)
        smooth = blurred(heat, grid)
        least = np.where(smooth == maximum_filter(smooth, 3), _PEAK, _SLOPE)
        cells = np.flatnonzero(smooth > least)
        candidates: list[Candidate] = []
        done, clicks = grid.touched_by(()), 0
        # What SAM has answered before comes first, as it is free.
        for cell in sorted(
            cells.tolist(), key=lambda at: (at not in reading.clicked, -smooth.flat[at])
        ):
            if cell not in reading.clicked:
                if done[cell] or clicks == _CLICKS:
                    continue
                clicks += 1
                answers = self._sam.outlines_at(
                    photo.path, photo.hash, frame, grid.centre(cell), size
                )
                reading.clicked[cell] = [Candidate.of(one, grid) for one in answers]
            candidates += reading.clicked[cell]
            done |= grid.touched_by(
                np.tile(grid.centre(cell), 2) + np.append(-grid.cell, grid.cell)
            )
            if best := max(reading.clicked[cell], key=lambda one: one.merit(heat), default=None):
                done[best.cover.cells] = True
        return candidates

    def _looks(self, photo: LabelledPhoto, grid: PatchGrid) -> Matrix:
        """A row for each of the photo's fruit, from within its outline or else its box."""
        fruit = photo.fruit[:_EXAMPLES_PER_PHOTO]
        bare = [one.xyxy for one in fruit if one.mask is None]
        outlined = iter(outlines_in(self._sam, photo, bare))
        looks = []
        for one in fruit:
            mask = one.mask.bitmap() if one.mask else next(outlined)
            looks.append(grid.covered_by(mask or _middle_of(one.xyxy)).mean(grid.features))
        return _rows(looks)

    def _read(self, photo: LabelledPhoto, tiles: int) -> _Reading:
        with self._guard:
            reading = self._readings.get((photo.hash, tiles))
        if reading is None:
            reading = _Reading(PatchGrid(read_patches(self._backbone, photo, tiles), photo))
            with self._guard:
                self._readings[photo.hash, tiles] = reading
        return reading


def _rows(looks: Sequence[Matrix]) -> Matrix:
    return np.array(looks, np.float32).reshape(-1, LAYER_WIDTH)


def _middle_of(xyxy: Box) -> Bitmap:
    x1, y1, x2, y2 = xyxy
    width, height = max(int((x2 - x1) / 2), 1), max(int((y2 - y1) / 2), 1)
    x, y = int(x1 + (x2 - x1) / 4), int(y1 + (y2 - y1) / 4)
    return Bitmap(x=x, y=y, width=width, height=height, runs=(0, width * height))
