"""Boxes: xyxy pixels in a photo's upright frame."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Box = tuple[float, float, float, float]
Boxes = NDArray[np.float64]
Indices = NDArray[np.intp]

SAME_FRUIT_IOU = 0.5


def as_boxes(xyxy: ArrayLike) -> Boxes:
    """Any number of boxes, none included, as an (N, 4) array."""
    return np.asarray(xyxy, dtype=np.float64).reshape(-1, 4)


def areas(xyxy: ArrayLike) -> NDArray[np.float64]:
    """(N,) areas in square pixels."""
    boxes = as_boxes(xyxy)
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def clip(xyxy: ArrayLike, width: float, height: float) -> Boxes:
    """(N, 4) boxes cut to the frame."""
    return as_boxes(xyxy).clip(0, (width, height, width, height))


def iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """(N, M) intersection over union; 0 where neither box has an area."""
    return _iou(as_boxes(first)[:, None], as_boxes(second)[None])


def match(found: ArrayLike, known: ArrayLike, min_iou: float = SAME_FRUIT_IOU) -> dict[int, int]:
    """Pair boxes one-to-one, closest pairs first, as {index in found: index in known}."""
    overlap = iou(found, known)
    rows, columns = np.nonzero(overlap >= min_iou)
    return _closest_first(rows, columns, overlap[rows, columns])


def neighbours(xyxy: ArrayLike, photo: Indices) -> tuple[Indices, Indices, NDArray[np.float64]]:
    """Of N boxes in (N,) photos, the pairs that may overlap: lower index, higher index and IoU.

    With the photos laid side by side, a box can only meet those that begin before it ends.
    """
    boxes = as_boxes(xyxy)
    shift = photo * (np.ptp(boxes) + 1 if len(boxes) else 0)
    order = np.argsort(boxes[:, 0] + shift)
    starts, ends = ((boxes[:, edge] + shift)[order] for edge in (0, 2))
    places = np.arange(len(boxes))
    counts = (starts.searchsorted(ends, "right") - places - 1).clip(0)
    left = places.repeat(counts)
    right = left + 1 + np.arange(len(left)) - (counts.cumsum() - counts).repeat(counts)
    low, high = np.minimum(order[left], order[right]), np.maximum(order[left], order[right])
    return low, high, _iou(boxes[low], boxes[high])


def match_photos(found: Boxes, found_in: Indices, known: Boxes, known_in: Indices) -> Indices:
    """`match` for many photos at once: for each found box, its index in `known`, or -1."""
    rows, columns, overlap = neighbours(np.vstack([found, known]), np.append(found_in, known_in))
    columns -= len(found)
    close = np.flatnonzero((rows < len(found)) & (columns >= 0) & (overlap >= SAME_FRUIT_IOU))
    close = close[np.lexsort((columns[close], rows[close]))]  # so that ties fall as in `match`
    pairs = _closest_first(rows[close], columns[close], overlap[close])
    matched = np.full(len(found), -1, np.intp)
    matched[list(pairs)] = list(pairs.values())
    return matched


def _iou(a: Boxes, b: Boxes) -> NDArray[np.float64]:
    """Of two (…, 4) arrays that broadcast."""
    across = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    down = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared = across.clip(0) * down.clip(0)
    union = areas(a).reshape(a.shape[:-1]) + areas(b).reshape(b.shape[:-1]) - shared
    return np.asarray(np.divide(shared, union, out=np.zeros_like(shared), where=union > 0))


def _closest_first(rows: Indices, columns: Indices, overlap: NDArray[np.float64]) -> dict[int, int]:
    order = np.argsort(-overlap, kind="stable")
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
