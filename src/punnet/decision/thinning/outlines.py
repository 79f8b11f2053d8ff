"""A fruit's region, from its mask or else the ellipse in its box, at a cost set by its own size."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Box
from punnet.core.masks import Bitmap

Floats = NDArray[np.float64]

_TURN = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


@dataclass(frozen=True, slots=True)
class Outline:
    """`hull` is (N, 2) points of the frame. An ellipse has neither `pixels` nor a `rim`.

    `pixels` is the mask's window inside one blank pixel, and `rim` the (M, 2) boundary pixels of
    its largest part. `eccentricity` is that of the ellipse with the same second moments (Eq. 9).
    """

    xyxy: Box
    centre: tuple[float, float]
    area: float
    eccentricity: float
    hull: Floats
    pixels: NDArray[np.uint8] | None = None
    rim: NDArray[np.int32] | None = None

    @classmethod
    def of(cls, xyxy: Box, mask: Bitmap | None) -> Self:
        return (mask and cls.of_mask(mask)) or cls.of_box(xyxy)

    @classmethod
    def of_box(cls, xyxy: Box) -> Self:
        x1, y1, x2, y2 = xyxy
        centre = (x1 + x2) / 2, (y1 + y2) / 2
        a, b = max((x2 - x1) / 2, 1e-6), max((y2 - y1) / 2, 1e-6)
        eccentricity = math.sqrt(1 - (min(a, b) / max(a, b)) ** 2)
        own = (centre[0] - a, centre[1] - b, centre[0] + a, centre[1] + b)
        return cls(own, centre, math.pi * a * b, eccentricity, _CIRCLE * (a, b) + centre)

    @classmethod
    def of_mask(cls, mask: Bitmap) -> Self | None:
        """None when no pixel is set."""
        pixels = np.zeros((mask.height + 2, mask.width + 2), np.uint8)
        pixels[1:-1, 1:-1] = mask.array()
        moments = cv2.moments(pixels)
        if not (area := moments["m00"]):
            return None
        middle = moments["m10"] / area, moments["m01"] / area
        centre = mask.x + middle[0] - 0.5, mask.y + middle[1] - 0.5
        # A pixel is a square, with a variance of its own.
        mean = (moments["mu20"] + moments["mu02"]) / (2 * area) + 1 / 12
        spread = math.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"]) / area
        eccentricity = math.sqrt(2 * spread / (mean + spread))
        parts = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        spokes = cv2.convexHull(np.concatenate(parts))[:, 0] - np.array(middle)
        # The region reaches half a pixel beyond the centres of its outermost pixels.
        reach = 1 + 0.5 / np.maximum(np.hypot(spokes[:, :1], spokes[:, 1:]), 0.5)
        rim = np.asarray(max(parts, key=len)[:, 0], np.int32)
        return cls(mask.xyxy, centre, area, eccentricity, spokes * reach + centre, pixels, rim)

    @property
    def diameter(self) -> float:
        """Of the disc with the same area (Eq. 3)."""
        return 2 * math.sqrt(self.area / math.pi)

    def covers(self, xs: Floats, ys: Floats) -> NDArray[np.bool_]:
        """(len(ys), len(xs)): which points of that grid of the frame lie on the fruit."""
        x1, y1, x2, y2 = self.xyxy
        if self.pixels is None:
            across, down = (xs - self.centre[0]) / (x2 - x1), (ys - self.centre[1]) / (y2 - y1)
            return np.asarray(across**2 + down[:, None] ** 2 <= 0.25)
        rows = self.pixels.take((ys - (y1 - 1)).astype(np.intp), 0, mode="clip")
        return rows.take((xs - (x1 - 1)).astype(np.intp), 1, mode="clip").view(np.bool_)
