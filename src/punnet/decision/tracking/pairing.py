"""Says which fruit of one view are which of another, from where they went and how they look."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes
from punnet.core.crops import crop_fruit
from punnet.core.images import Pixels
from punnet.decision.tracking.motion import (
    Motion,
    Spots,
    boxes_at,
    centres,
    sizes,
    spots_of,
)

Values = NDArray[np.float64]

_PATCH = 12
# The corners of a crop show the background, which changes as the camera moves.
_SKIN = np.hypot(*(np.indices((_PATCH, _PATCH)) - (_PATCH - 1) / 2)) < _PATCH / 2
EDGE = 0.006  # A box this near the picture's edge is cut by it.
_NEIGHBOURS, _NEARBY = 7, 0.2
# A fruit may have this many times the parallax of the spots.
_BEYOND = 3.0
# What a fit is worth at the depth of one neighbour, and at any depth. The furthest lose `_FADE`.
_BESIDE, _ANYWHERE, _FADE = 0.8, 0.9, 0.2
_LEAST_FIT = 0.27
_OTHER_COLOUR, _UNKNOWN = 25, 0.6


class View(NamedTuple):
    """A picture's spots, its fruit's (N, 4) boxes in their units, and (N, S, S, 3) Lab crops."""

    spots: Spots
    xyxy: Boxes
    patches: Pixels

    @property
    def whole(self) -> NDArray[np.bool_]:
        """(N,) whether each fruit is clear of the picture's edges."""
        far = np.array([self.spots.size.real, self.spots.size.imag]) - EDGE
        return np.asarray(((self.xyxy[:, :2] > EDGE) & (self.xyxy[:, 2:] < far)).all(axis=1))


def view_of(pixels: Pixels, xyxy: Boxes) -> View:
    """`xyxy` is in the pixels of the (H, W, 3) RGB picture."""
    patches = np.zeros((len(xyxy), _PATCH, _PATCH, 3), np.uint8)
    for patch, box in zip(patches, xyxy, strict=True):
        patch[:] = cv2.cvtColor(crop_fruit(pixels, tuple(box), _PATCH, 1), cv2.COLOR_RGB2LAB)
    return View(spots_of(pixels), xyxy / max(pixels.shape[:2]), patches)


def pairs(first: View, second: View, motion: Motion) -> list[tuple[int, int]]:
    """One to one, the best fit first: each fruit's index in either view."""
    fit, found = _fit(first, second, motion), []
    while fit.max(initial=0) >= _LEAST_FIT:
        row, column = divmod(int(fit.argmax()), fit.shape[1])
        found.append((row, column))
        fit[row], fit[:, column] = 0, 0
    return found


def _fit(first: View, second: View, motion: Motion) -> Values:
    """(N, M) up to 1: how well each fruit would cover each other one, and how alike they look.

    A smooth fruit has few spots of its own, so its parallax is taken from those around it. One
    that hangs clear of them may lie anywhere along the line that parallax takes there, so its looks
    must make up for that.
    """
    fit = np.zeros((len(first.xyxy), len(second.xyxy)))
    if not (fit.size and len(motion.places)):
        return fit
    apart = abs(centres(first.xyxy)[:, None] - motion.places)
    beside = motion.parallax[apart.argsort(axis=1)[:, :_NEIGHBOURS]]
    around = np.median(beside.real, axis=1) + 1j * np.median(beside.imag, axis=1)
    spread = motion.parallax - around[:, None]
    line = np.exp(0.5j * np.angle((spread**2 / (apart + _NEARBY) ** 2).sum(axis=1)))
    reach = np.minimum(_BEYOND * np.quantile(abs(spread), 0.97, axis=1), motion.most)
    moved = motion.common.of_boxes(first.xyxy)
    needed = centres(second.xyxy) - centres(moved)[:, None] - around[:, None]
    rows, columns = np.nonzero(abs(needed) < (reach + abs(sizes(moved)))[:, None])
    along = (needed[rows, columns] / line[rows]).real.clip(-reach[rows], reach[rows])
    slid = around[rows] + along * line[rows]
    parallax = np.column_stack([around[rows], slid, beside[rows]])
    frame = motion.common.of_boxes(_frame(first))
    guesses, frames = (
        boxes_at(centres(box)[..., None] + parallax, sizes(box)[..., None])
        for box in (moved[rows], frame)
    )
    cover = _cover(guesses, frames, second.xyxy[columns, None], _frame(second))
    alike = _likeness(first, second)[rows, columns]
    placed = (
        np.maximum(cover[:, 0], _BESIDE * cover[:, 2:].max(axis=1, initial=0)) * (1 + alike) / 2
    )
    hanging = cover[:, 1] * alike * _ANYWHERE * (1 - _FADE * abs(along) / (reach[rows] + 1e-9))
    fit[rows, columns] = np.maximum(placed, hanging)
    return fit


def _cover(guesses: Boxes, old_frame: Boxes, found: Boxes, frame: Boxes) -> Values:
    """The IoU of boxes that broadcast, within the part that both pictures show."""
    one, other = _shared(guesses, frame), _shared(found, old_frame)
    both = _area(_shared(one, other))
    least = np.minimum(_area(guesses), _area(found)) * 0.7  # Two slivers agree by chance.
    return np.asarray(both / (np.maximum(_area(one) + _area(other) - both, least) + 1e-12))


def _likeness(first: View, second: View) -> Values:
    """(N, M) up to 1. Of a fruit that an edge cuts, only the colour can be compared."""
    patterns, colours = [], []
    for view in (first, second):
        skin = view.patches[:, _SKIN].astype(float)
        mean = skin.mean(axis=1, keepdims=True)
        pattern = (skin - mean).reshape(len(skin), -1)
        patterns.append(pattern / (np.linalg.norm(pattern, axis=1, keepdims=True) + 1e-9))
        colours.append(mean[:, 0, 1] + 1j * mean[:, 0, 2])
    same = np.where(first.whole[:, None] & second.whole, patterns[0] @ patterns[1].T, _UNKNOWN)
    return np.asarray(
        same.clip(0) / (1 + (abs(colours[0][:, None] - colours[1]) / _OTHER_COLOUR) ** 2)
    )


def _frame(view: View) -> Boxes:
    return np.array([0, 0, view.spots.size.real, view.spots.size.imag])


def _shared(one: Boxes, other: Boxes) -> Boxes:
    low, high = np.maximum(one[..., :2], other[..., :2]), np.minimum(one[..., 2:], other[..., 2:])
    return np.concatenate([low, high], axis=-1)


def _area(xyxy: Boxes) -> Values:
    return np.asarray((xyxy[..., 2] - xyxy[..., 0]).clip(0) * (xyxy[..., 3] - xyxy[..., 1]).clip(0))
