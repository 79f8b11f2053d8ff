"""What can be measured of a fruit without a network: colour, outline and surroundings."""

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes, areas
from punnet.core.images import Pixels
from punnet.decision.hidden_share import hidden_share

Values = NDArray[np.float64]
Region = NDArray[np.bool_]

COLOUR_VALUES = 28
OUTLINE_VALUES = 12
SURROUNDINGS_VALUES = 10
_PERCENTILES = (5, 15, 30, 50, 70, 85, 95)
_EDGE_MARGIN = 0.005
_OUTLINE_SIDE = 100


def colour(skin: Pixels) -> Values:
    """(COLOUR_VALUES,) percentiles of hue, redness, blueness and brightness of (N, 3) RGB."""
    red, green, blue = skin.T + 4.0
    total = red + green + blue
    # Zero is yellow and the circle is cut at blue, so that green to red to purple is unbroken.
    hue = np.arctan2(3**0.5 * (red - green), red + green - 2 * blue)
    channels = (hue, (red - green) / total, blue / total, np.log(total) / 4)
    return np.percentile(channels, _PERCENTILES, axis=1).T.ravel()


def outline(region: Region) -> Values:
    """(OUTLINE_VALUES,) measures of how far a region is from one whole, round body.

    The last is the square root of its hidden share.
    """
    zoom = _OUTLINE_SIDE / max(region.shape)
    size = [max(2, round(side * zoom)) for side in region.shape[::-1]]
    cover = cv2.resize(region.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    image = (cover >= cover.max() / 2).astype(np.uint8)
    parts, _ = cv2.findContours(image, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(parts)
    hull = cv2.convexHull(points)
    area, hull_area = float(image.sum()), cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1
    _, radius = cv2.minEnclosingCircle(points)
    _, _, width, height = cv2.boundingRect(points)
    depth = float(cv2.distanceTransform(np.pad(image, 1), cv2.DIST_L2, 5).max())
    spreads = np.linalg.eigvalsh(np.cov(np.nonzero(image), bias=True)) + 1 / 12
    corners = hull[:, 0].astype(float)
    chord = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).max()
    rim = max(parts, key=len)[:, 0].astype(float)
    step = max(1, len(rim) // 16)
    heading = np.arctan2(*(np.roll(rim, step, axis=0) - rim).T)
    turn = (heading - np.roll(heading, step) + np.pi) % (2 * np.pi) - np.pi
    turn *= np.sign(turn.sum())
    body = area**0.5
    return np.array([
        max(1 - area / hull_area, 0) ** 0.5,
        area / (np.pi * (radius + 0.5) ** 2),
        area / (width * height),
        depth / (radius + 0.5),
        depth / body,
        (spreads[0] / spreads[1]) ** 0.5,
        np.log(sum(cv2.arcLength(part, True) for part in parts) / body + 1),
        chord / body,
        turn.max(),
        turn.min(),
        turn.std(),
        hidden_share(region) ** 0.5,
    ])  # fmt: skip


def surroundings(boxes: Boxes, index: int, width: int, height: int) -> Values:
    """(SURROUNDINGS_VALUES,) on a box's shape and size, its neighbours and the photo's edge."""
    x1, y1, x2, y2 = boxes[index]
    across, down = max(x2 - x1, 1), max(y2 - y1, 1)
    sizes = np.maximum(areas(boxes), 1)
    others = np.delete(boxes, index, axis=0)
    low, high = np.maximum(others[:, :2], (x1, y1)), np.minimum(others[:, 2:], (x2, y2))
    shared = (high - low).clip(0).prod(axis=1) / sizes[index]
    relative = np.log(np.delete(sizes, index) / sizes[index])
    gaps = np.array([x1 / width, y1 / height, 1 - x2 / width, 1 - y2 / height])
    cut = gaps < _EDGE_MARGIN
    aspect = np.log(across / down)
    return np.array([
        aspect,
        abs(aspect),
        np.log(sizes[index] / (width * height)),
        np.log(sizes[index] / np.median(sizes)),
        shared.max(initial=0) ** 0.5,
        shared[relative > 0].sum() ** 0.5,
        shared[relative <= 0].sum() ** 0.5,
        (shared**0.5 * relative.clip(-1, 1)).sum(),
        cut.any(),
        cut[::2].any() * aspect - cut[1::2].any() * aspect,
    ])  # fmt: skip
