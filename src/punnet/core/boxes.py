"""Boxes: xyxy pixels in a photo's upright frame."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Box = tuple[float, float, float, float]
Boxes = NDArray[np.float64]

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
    a, b = as_boxes(first)[:, None], as_boxes(second)[None]
    across = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    down = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared = across.clip(0) * down.clip(0)
    union = areas(first)[:, None] + areas(second)[None] - shared
    return np.asarray(np.divide(shared, union, out=np.zeros_like(shared), where=union > 0))


def match(found: ArrayLike, known: ArrayLike, min_iou: float = SAME_FRUIT_IOU) -> dict[int, int]:
    """Pair boxes one-to-one, closest pairs first, as {index in found: index in known}."""
    overlap = iou(found, known)
    rows, columns = np.nonzero(overlap >= min_iou)
    order = np.argsort(-overlap[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
