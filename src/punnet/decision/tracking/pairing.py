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
    Points,
    Spots,
    boxes_at,
    centres,
    sizes,
    spots_of,
)

Values = NDArray[np.float64]

_PATCH = 12
_EDGE = 0.006
_NEIGHBOURS = 7
_DEPTH_STEP, _MOST_DEPTHS = 0.008, 40
# What a fit is worth at the depth of the fruit's surroundings, of one neighbour, and of any spot.
_AROUND, _BESIDE, _ANYWHERE = 1.0, 0.85, 0.6
_LEAST_FIT = 0.25
_OTHER_COLOUR = 25


class View(NamedTuple):
    """A picture's spots, its fruit's (N, 4) boxes in their units, and (N, S, S, 3) Lab crops."""

    spots: Spots
    xyxy: Boxes
    patches: Pixels

    @property
    def whole(self) -> NDArray[np.bool_]:
        """(N,) whether each fruit is clear of the picture's edges."""
        far = np.array([self.spots.size.real, self.spots.size.imag]) - _EDGE
        return np.asarray(((self.xyxy[:, :2] > _EDGE) & (self.xyxy[:, 2:] < far)).all(axis=1))


def view_of(pixels: Pixels, xyxy: Boxes) -> View:
    """`xyxy` is in the pixels of the (H, W, 3) RGB picture."""
    patches = np.zeros((len(xyxy), _PATCH, _PATCH, 3), np.uint8)
    for patch, box in zip(patches, xyxy, strict=True):
        patch[:] = cv2.cvtColor(crop_fruit(pixels, tuple(box), _PATCH), cv2.COLOR_RGB2LAB)
    return View(spots_of(pixels), xyxy / max(pixels.shape[:2]), patches)


def pairs(first: View, second: View, motion: Motion) -> list[tuple[int, int]]:
    """One to one, the best fit first: each fruit's index in either view."""
    fit = _placing(first, second, motion) * _likeness(first, second)
    found = []
    while fit.max(initial=0) >= _LEAST_FIT:
        row, column = divmod(int(fit.argmax()), fit.shape[1])
        found.append((row, column))
        fit[row], fit[:, column] = 0, 0
    return found


def _placing(first: View, second: View, motion: Motion) -> Values:
    """(N, M) how well each fruit would cover each other one, at the best of its likely depths.

    A smooth fruit has few spots of its own, so its parallax is taken from those around it. One
    that hangs clear of its background may lie at any depth that the picture shows.
    """
    nearest = abs(centres(first.xyxy)[:, None] - motion.places).argsort(axis=1)[:, :_NEIGHBOURS]
    beside = motion.parallax[nearest]
    around = np.median(beside.real, axis=1) + 1j * np.median(beside.imag, axis=1)
    depths = np.unique((motion.parallax / _DEPTH_STEP).round()) * _DEPTH_STEP
    depths = depths[:: 1 + len(depths) // _MOST_DEPTHS]
    anywhere = np.broadcast_to(depths, (len(beside), len(depths)))
    moved = motion.common.of_boxes(first.xyxy)
    frame = motion.common.of_boxes(np.array([0, 0, first.spots.size.real, first.spots.size.imag]))
    fit = np.zeros((len(first.xyxy), len(second.xyxy)))
    for worth, parallax in ((_AROUND, around[:, None]), (_BESIDE, beside), (_ANYWHERE, anywhere)):
        fit = np.maximum(fit, worth * _cover(moved, frame, parallax, second))
    return fit


def _cover(moved: Boxes, frame: Boxes, parallax: Points, second: View) -> Values:
    """(N, M) the best IoU over (N, K) parallaxes, within the part that both pictures show."""
    guesses = boxes_at(centres(moved)[:, None] + parallax, sizes(moved)[:, None])
    reach = np.hstack([guesses[..., :2].min(axis=1), guesses[..., 2:].max(axis=1)])
    rows, columns = np.nonzero(_area(_shared(reach[:, None], second.xyxy)))
    own = np.array([0, 0, second.spots.size.real, second.spots.size.imag])
    one = _shared(guesses[rows], own)
    other = _shared(
        second.xyxy[columns, None], boxes_at(centres(frame) + parallax, sizes(frame))[rows]
    )
    both = _area(_shared(one, other))
    # Two slivers at an edge agree by chance.
    least = np.minimum(_area(moved)[rows], _area(second.xyxy)[columns])[:, None] * 0.7
    cover = np.zeros((len(moved), len(second.xyxy)))
    union = np.maximum(_area(one) + _area(other) - both, least)
    cover[rows, columns] = (both / (union + 1e-12)).max(axis=1)
    return cover


def _likeness(first: View, second: View) -> Values:
    """(N, M) up to 1. Of a fruit that an edge cuts, only the colour can be compared."""
    shades, colours = [], []
    for view in (first, second):
        lightness = view.patches[..., 0].reshape(-1, _PATCH**2).astype(float)
        lightness -= lightness.mean(axis=1, keepdims=True)
        shades.append(lightness / (np.linalg.norm(lightness, axis=1, keepdims=True) + 1e-9))
        middle = view.patches[:, 3:-3, 3:-3].mean(axis=(1, 2))
        colours.append(middle[:, 1] + 1j * middle[:, 2])
    pattern = np.where(first.whole[:, None] & second.whole, shades[0] @ shades[1].T, 0.6)
    colour = 1 / (1 + (abs(colours[0][:, None] - colours[1]) / _OTHER_COLOUR) ** 2)
    return np.asarray((0.5 + 0.5 * pattern.clip(0)) * (0.3 + 0.7 * colour))


def _shared(one: Boxes, other: Boxes) -> Boxes:
    low, high = np.maximum(one[..., :2], other[..., :2]), np.minimum(one[..., 2:], other[..., 2:])
    return np.concatenate([low, high], axis=-1)


def _area(xyxy: Boxes) -> Values:
    return np.asarray((xyxy[..., 2] - xyxy[..., 0]).clip(0) * (xyxy[..., 3] - xyxy[..., 1]).clip(0))
