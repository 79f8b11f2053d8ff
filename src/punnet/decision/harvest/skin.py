"""Where to touch a fruit: a point on its visible skin, from its box and the pixels alone.

Leaves, stems and background go on outside a fruit's box, whereas skin ends at an edge all round. So
skin is where every path from outside must cross a change of colour: the minimum barrier distance
of Zhang et al., ICCV 2015. It needs no model, and knows nothing of any crop's colours.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes
from punnet.core.crops import resize
from punnet.core.images import Pixels

Maps = NDArray[np.float32]

# A box is seen in this many cells each way, with a margin of more cells around it.
_CELLS, _MARGIN = 32, 4
_SIDE = _CELLS + 2 * _MARGIN
_SWEEPS = 2
# Shade changes lightness across one fruit, so that counts for less than hue.
_LAB_WEIGHTS = np.array([0.4, 1, 1], np.float32)
# Skin's barrier is at least this share of the box's upper quartile.
_ENCLOSED = 0.7
# What is left of a barrier where another fruit may be in front.
_BEHIND = 0.5
# A calyx is enclosed too, but its colour changes faster than the skin's median, by this factor.
_ROUGH = 1.2
# Of equally deep points, this favours the one nearer the box's centre.
_PULL = 0.15

_ACROSS = (np.arange(_SIDE) + 0.5 - _MARGIN) / _CELLS  # 0 to 1 within the box


def skin_points(pixels: Pixels, xyxy: Boxes) -> NDArray[np.float64]:
    """(N, 2) x and y, one inside each of a picture's (N, 4) boxes."""
    if not len(xyxy):
        return np.empty((0, 2))
    views = [_view(pixels, box) for box in xyxy]
    barriers = _barriers(np.stack(views, axis=2))
    return np.array([_deepest(views[n], barriers[..., n], box, xyxy) for n, box in enumerate(xyxy)])


def _view(pixels: Pixels, box: Boxes) -> Maps:
    """(S, S, 3) Lab. Past the picture's edge it is black, which encloses a fruit cut off there."""
    margin = (box[2:] - box[:2]) * _MARGIN / _CELLS
    low, high = np.floor(box[:2] - margin).astype(int), np.ceil(box[2:] + margin).astype(int)
    (left, top), (right, bottom) = low.clip(0), np.minimum(high, pixels.shape[1::-1])
    beyond = (top - low[1], high[1] - bottom, left - low[0], high[0] - right)
    window = cv2.copyMakeBorder(pixels[top:bottom, left:right], *beyond, cv2.BORDER_CONSTANT)
    lab = cv2.cvtColor(resize(np.asarray(window, np.uint8), _SIDE, _SIDE), cv2.COLOR_RGB2LAB)
    return np.asarray(cv2.medianBlur(lab, 3) * _LAB_WEIGHTS, np.float32)


def _barriers(views: Maps) -> Maps:
    """(S, S, N) from (S, S, N, 3): the least range of colour along any path from the rim."""
    lowest, highest = views.copy(), views.copy()
    barrier = np.full(views.shape, np.inf, np.float32)
    barrier[[0, -1]] = barrier[:, [0, -1]] = 0
    for turn in range(4 * _SWEEPS):
        colour, low, high, best = (np.rot90(m, turn) for m in (views, lowest, highest, barrier))
        for row in range(1, _SIDE - 1):
            under = np.minimum(low[row - 1], colour[row])
            over = np.maximum(high[row - 1], colour[row])
            better = over - under < best[row]
            for kept, new in (low, under), (high, over), (best, over - under):
                np.copyto(kept[row], new, where=better)
    return np.asarray(barrier.sum(axis=-1))


def _deepest(view: Maps, barrier: Maps, box: Boxes, xyxy: Boxes) -> tuple[float, float]:
    """The point of the (4,) `box` that is furthest from anything but skin."""
    x, y = (box[axis] + _ACROSS * (box[axis + 2] - box[axis]) for axis in (0, 1))
    near = xyxy[((xyxy[:, :2] < box[2:]) & (xyxy[:, 2:] > box[:2])).all(axis=1)]
    own = _radius(x, y, box)
    for other in near[(near != box).any(axis=1)]:
        barrier = np.where(_radius(x, y, other) < 1, barrier * _BEHIND, barrier)
    skin = (own < 1) & (barrier >= _ENCLOSED * np.percentile(barrier[own < 1], 75))
    rough = cv2.morphologyEx(view, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).sum(axis=2)
    skin &= rough <= _ROUGH * np.median(rough[skin])
    depth = cv2.distanceTransform(skin.astype(np.uint8), cv2.DIST_L2, 3)
    row, column = np.unravel_index(np.argmax(depth * (1 - _PULL * own)), depth.shape)
    return x[column], y[row]


def _radius(x: NDArray[np.float64], y: NDArray[np.float64], box: Boxes) -> Maps:
    """(S, S): 0 at the box's centre, and 1 on the ellipse that fills it."""
    centre, reach = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2
    return np.asarray(np.hypot((x - centre[0]) / reach[0], (y[:, None] - centre[1]) / reach[1]))
