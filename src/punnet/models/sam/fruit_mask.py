"""From SAM's coarse candidates to one fruit's mask in the photo's pixels."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Box, iou
from punnet.core.masks import Bitmap
from punnet.models.sam.segmenter import FRUIT, TOP_LEFT, Candidates, Prompt
from punnet.models.sam.windows import Window

Logits = NDArray[np.float32]
Cells = NDArray[np.bool_]

# SAM stops short of a fruit's shaded rim. Within a box, which bounds the error, it is let further.
_BOX_THRESHOLD = -1.0
# A part or a hole below this share of the largest part is a speck or a highlight.
_SPECK = 0.05
# What a candidate's merit is multiplied by for each click that it contradicts.
_CONTRADICTION = 0.2


class Outline(NamedTuple):
    """One thing that a click may mean. The rest run from 0 to 1, and are high for a fruit.

    `quality` is SAM's own estimate of its IoU, and `solidity` the share of its convex hull that it
    fills.
    """

    mask: Bitmap
    quality: float
    solidity: float


def outlines_at(
    candidates: Candidates, prompt: Prompt, window: Window, longest: float
) -> Iterator[Outline]:
    """SAM's readings of a lone click, apart from those over `longest` pixels across."""
    height, width = candidates.logits.shape[1:]
    columns, rows = (prompt.xy * (width, height)).clip(0, (width - 1, height - 1)).astype(int).T
    for logits, quality in zip(candidates.logits[1:], candidates.quality[1:], strict=True):
        inside = _main_parts(logits > 0, rows, columns)
        x, y, across, down = cv2.boundingRect(inside.astype(np.uint8))
        if not 0 < max(across * window.width / width, down * window.height / height) <= longest:
            continue
        part = inside[y : y + down, x : x + across]
        part |= _pinholes(part, rows[:0], columns[:0])
        if mask := to_bitmap(np.where(inside, np.abs(logits), -np.abs(logits)), window, None):
            yield Outline(mask, float(quality), _solidity(part))


def fruit_logits(candidates: Candidates, prompt: Prompt) -> Logits:
    """The (H, W) candidate most like the one fruit asked for, without specks or pinholes."""
    rows, columns, wanted, corners = _in_cells(prompt, *candidates.logits.shape[1:])

    def merit(index: int) -> float:
        inside = candidates.logits[index] > 0
        if not inside.any():
            return -math.inf
        x, y, across, down = cv2.boundingRect(inside.astype(np.uint8))
        fit = iou((x, y, x + across, y + down), corners).item() if len(corners) else 1
        obedience = _CONTRADICTION ** np.count_nonzero(inside[rows, columns] != wanted)
        return float(candidates.quality[index] * _solidity(inside) * fit * obedience)

    # SAM's first output is not trained on a lone click, and blurs the other three together.
    first = int(len(prompt.kinds) == 1)
    return tidied(candidates.logits[max(range(first, len(candidates.logits)), key=merit)], prompt)


def tidied(logits: Logits, prompt: Prompt) -> Logits:
    """(H, W) `logits`, kept to the prompt's box and without specks or pinholes."""
    rows, columns, wanted, corners = _in_cells(prompt, *logits.shape)
    allowed = np.ones(logits.shape, bool)
    if len(corners):
        logits = logits - _BOX_THRESHOLD
        (x1, y1), (x2, y2) = np.floor(corners[0]).astype(int), np.ceil(corners[1]).astype(int)
        allowed[:] = False
        allowed[max(y1, 0) : y2, max(x1, 0) : x2] = True
    inside = _main_parts((logits > 0) & allowed, rows[wanted], columns[wanted])
    inside |= _pinholes(inside, rows[~wanted], columns[~wanted])
    return np.where(inside, np.abs(logits), -np.abs(logits))


def to_bitmap(logits: Logits, window: Window, box: Box | None) -> Bitmap | None:
    """Enlarge the positive part of `logits`, which cover `window`, and cut it to `box`."""
    x, y, across, down = cv2.boundingRect((logits > 0).astype(np.uint8))
    cell = np.array([window.width / logits.shape[1], window.height / logits.shape[0]])
    origin = np.array([window.x, window.y])
    low = np.maximum(np.floor((x - 1, y - 1) * cell), 0) + origin
    high = np.minimum(np.ceil((x + across + 1, y + down + 1) * cell), (window.width, window.height))
    high += origin
    if box is not None:
        low, high = np.maximum(low, np.round(box[:2])), np.minimum(high, np.round(box[2:]))
    if not across or (high <= low).any():
        return None
    first_centre = (low - origin + 0.5) / cell - 0.5
    enlarged = cv2.warpAffine(
        logits,
        np.column_stack([np.diag(1 / cell), first_centre]),
        (high - low).astype(int).tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return Bitmap.from_array(enlarged > 0, int(low[0]), int(low[1]))


def _in_cells(
    prompt: Prompt, height: int, width: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_], NDArray[np.floating]]:
    """The clicks' rows and columns, which of them are on the fruit, and any box's corners."""
    xy = prompt.xy * (width, height)
    is_click = prompt.kinds < TOP_LEFT
    columns, rows = xy[is_click].clip(0, (width - 1, height - 1)).astype(int).T
    return rows, columns, prompt.kinds[is_click] == FRUIT, xy[~is_click]


def _solidity(inside: Cells) -> float:
    """The share of its convex hull that a mask fills: near 1 for a fruit, less for a truss."""
    hull = cv2.convexHull(cv2.findNonZero(inside.astype(np.uint8)))
    cells_in_hull = cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1
    return float(np.count_nonzero(inside) / cells_in_hull)


def _main_parts(inside: Cells, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Cells:
    """The clicked parts, or else the largest, and the sizeable ones just across a stem."""
    count, part, stats, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8))
    if count == 1:
        return inside
    area = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    clicked = [number for number in part[rows, columns].tolist() if number]
    main = max(clicked or range(count), key=lambda number: area[number])
    low, high = stats[:, :2], stats[:, :2] + stats[:, 2:4]
    gap = np.maximum(low - high[main], low[main] - high).max(axis=1)
    keep = (area >= _SPECK * area[main]) & (gap <= stats[main, 2:4].max() / 2)
    keep[clicked] = True
    return np.asarray(keep[part])


def _pinholes(inside: Cells, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Cells:
    """The small enclosed gaps in a mask, apart from those clicked away."""
    outside = np.pad(~inside, 1, constant_values=True).astype(np.uint8)
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(outside, connectivity=4)
    gap = np.asarray(numbers, np.int32)
    small = stats[:, cv2.CC_STAT_AREA] < _SPECK * np.count_nonzero(inside)
    small[gap[0, 0]] = False
    small[gap[rows + 1, columns + 1]] = False
    return np.asarray(small[gap[1:-1, 1:-1]])
