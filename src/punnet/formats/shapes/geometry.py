"""The numbers and figures of label files, as boxes and outlines."""

import math
from collections.abc import Iterable
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Box
from punnet.core.masks import Bitmap, Polygons
from punnet.formats.bad_labels import BadLabel, NoArea, validating
from punnet.formats.shapes.placement import Placement

MAX_OUTLINE_NUMBERS = 200_000
_ELLIPSE_POINTS = 32


def number(text: object, name: str) -> float:
    """A finite number from a label file, where it is called `name`."""
    try:
        value = float(text)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not math.isfinite(value):
        shown = "missing" if text is None else f"'{str(text)[:40]}'"
        raise BadLabel(f"{name} is {shown}, not a number such as 12 or 12.5")
    return value


def turned_box(x: float, y: float, width: float, height: float, degrees: float) -> Box:
    """The upright box around a rectangle turned about its centre, (x, y)."""
    cos, sin = (abs(part) for part in cos_sin(degrees))
    across = (abs(width) * cos + abs(height) * sin) / 2
    down = (abs(width) * sin + abs(height) * cos) / 2
    return x - across, y - down, x + across, y + down


def ellipse(x: float, y: float, across: float, down: float, degrees: float = 0) -> Polygons:
    """The outline of an ellipse with these radii, turned clockwise about its centre, (x, y)."""
    cos, sin = cos_sin(degrees)
    # Starting from the rightmost point makes the outline reach the ellipse's full width.
    start = math.degrees(math.atan2(-down * sin, across * cos))
    points: list[float] = []
    for step in range(_ELLIPSE_POINTS):
        u, v = cos_sin(start + 360 * step / _ELLIPSE_POINTS)
        points += x + across * u * cos - down * v * sin, y + across * u * sin + down * v * cos
    return polygon(points)


def polygon(points: Iterable[float]) -> Polygons:
    """From x1, y1, x2, y2, …"""
    flat = tuple(islice(points, MAX_OUTLINE_NUMBERS + 1))
    check_outline_size(len(flat))
    if len(flat) in (0, 2, 4):
        raise NoArea("an outline needs at least three points")
    with validating():
        return Polygons(polygons=(flat,))


def is_flat(outline: Polygons) -> bool:
    """Whether its points lie on a slanting line, around which a box would still have an area."""
    points = np.concatenate(outline.polygons, dtype=np.float32).reshape(-1, 2)
    return bool(np.ptp(points, axis=0).all()) and cv2.contourArea(cv2.convexHull(points)) < 0.5


def check_outline_size(numbers: int) -> None:
    if numbers > MAX_OUTLINE_NUMBERS:
        raise BadLabel(f"its outline is over the limit of {MAX_OUTLINE_NUMBERS:,} numbers")


def window(inside: NDArray[np.bool_], x: int, y: int, placement: Placement) -> Bitmap:
    """An (H, W) mask whose top left is at (x, y), cut to the frame that it was drawn on."""
    left, top = max(x, 0), max(y, 0)
    right, bottom = max(int(placement.width) - x, 0), max(int(placement.height) - y, 0)
    kept = inside[top - y : bottom, left - x : right]
    if not (bitmap := kept.size and Bitmap.from_array(kept, left, top)):
        raise (BadLabel if inside.any() else NoArea)("its mask is empty inside the photo")
    return bitmap


def cos_sin(degrees: float) -> tuple[float, float]:
    if not math.isfinite(degrees):
        raise BadLabel("its rotation is not a number")
    return math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
