"""How closely one mask follows another: IoU, Dice and boundary F1 (cherry paper, §6.7)."""

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.masks import Bitmap

MASK_FIGURES = ("iou", "dice", "boundary_f1")
# Ours: the paper does not say how near two boundaries must lie to agree.
BOUNDARY_PIXELS = 2


def compare_masks(found: Bitmap | None, true: Bitmap) -> tuple[float, float, float]:
    """No mask at all scores 0 on each."""
    if found is None:
        return 0.0, 0.0, 0.0
    corners = np.array([found.xyxy, true.xyxy], int)
    (left, top), (right, bottom) = corners[:, :2].min(axis=0) - 1, corners[:, 2:].max(axis=0) + 1
    both = np.zeros((2, bottom - top, right - left), np.uint8)
    for plane, mask in zip(both, (found, true), strict=True):
        plane[mask.y - top :, mask.x - left :][: mask.height, : mask.width] = mask.array()
    shared, total = int(both.all(axis=0).sum()), int(both.sum())
    ours, theirs = (plane > cv2.erode(plane, np.ones((3, 3), np.uint8)) for plane in both)
    precision, recall = _share_near(ours, theirs), _share_near(theirs, ours)
    boundary = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return shared / (total - shared), 2 * shared / total, boundary


def _share_near(rim: NDArray[np.bool_], other: NDArray[np.bool_]) -> float:
    away = cv2.distanceTransform((~other).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return float(np.mean(away[rim] <= BOUNDARY_PIXELS))
