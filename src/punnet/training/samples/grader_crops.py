"""Training crops for graders: each fruit with its surroundings, posed anew for every step."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Box, Boxes, areas
from punnet.core.crops import crop_fruit
from punnet.core.images import Pixels, decode
from punnet.core.labelled import LabelledFruit, LabelledPhoto

_MARGIN = 0.35
_STRETCH = 0.3
_BOX_NOISE = 0.025


@dataclass(frozen=True, slots=True)
class Patch:
    """A fruit at `xyxy` in (H, W, 3) `pixels`, and its grade as a level's index.

    `outline` is (H, W), 255 on the fruit. A patch ends near its fruit only where the photo does.
    """

    pixels: Pixels
    xyxy: Boxes
    outline: NDArray[np.uint8] | None
    grade: int

    @property
    def at_edge(self) -> bool:
        height, width = self.pixels.shape[:2]
        gaps = np.r_[self.xyxy[:2], (width, height) - self.xyxy[2:]]
        return bool(gaps.min() < 0.1 * (self.xyxy[2:] - self.xyxy[:2]).max())

    def crop(self, size: int) -> Pixels:
        return crop_fruit(self.pixels, self._box, size)

    def cropped_outline(self, size: int) -> NDArray[np.bool_] | None:
        """(size, size), True where `crop` shows the fruit."""
        if self.outline is None:
            return None
        picture = np.asarray(cv2.cvtColor(self.outline, cv2.COLOR_GRAY2RGB), np.uint8)
        return crop_fruit(picture, self._box, size)[..., 0] > 127

    @property
    def _box(self) -> Box:
        x1, y1, x2, y2 = self.xyxy.tolist()
        return x1, y1, x2, y2


def load_patches(
    photo: LabelledPhoto, attribute: str, levels: tuple[str, ...], size: int
) -> list[Patch]:
    """The photo's fruit that have a grade, each kept at no more than `size` pixels across."""
    graded = [fruit for fruit in photo.fruit if fruit.grades.get(attribute) in levels]
    smallest = math.sqrt(max(areas([fruit.xyxy for fruit in graded]).min(initial=1e12), 1))
    pixels = decode(photo.path, math.ceil(max(photo.width, photo.height) * size / smallest))
    return [
        _cut(
            pixels,
            pixels.shape[1] / photo.width,
            fruit,
            levels.index(fruit.grades[attribute]),
            size,
        )
        for fruit in graded
    ]


def pose(patch: Patch, random: np.random.Generator) -> Patch:
    """The same fruit stretched, mirrored and turned.

    A free turn needs the outline, to draw the new box, and would lose the photo's edge.
    """
    free = patch.outline is not None and not patch.at_edge
    angle = math.radians(random.uniform(0, 360) if free else 90 * random.integers(4))
    cos, sin = math.cos(angle), math.sin(angle)
    stretch = np.exp(np.array([1, -1]) * random.uniform(-_STRETCH, _STRETCH) / 2)
    linear = np.array([[cos, -sin], [sin, cos]]) * stretch * (random.choice([-1, 1]), 1)
    height, width = patch.pixels.shape[:2]
    frame = _corners(np.array([0, 0, width, height])) @ linear.T
    shift = -frame.min(0)
    shape = np.maximum(np.ptp(frame, axis=0).round(), 1).astype(int).tolist()
    matrix = np.column_stack([linear, shift + (linear.sum(1) - 1) / 2])
    pixels = cv2.warpAffine(patch.pixels, matrix, shape, borderMode=cv2.BORDER_REPLICATE)
    corners = _corners(patch.xyxy) @ linear.T + shift
    posed = Patch(np.asarray(pixels), np.r_[corners.min(0), corners.max(0)], None, patch.grade)
    if patch.outline is None:
        return posed
    outline = np.asarray(cv2.warpAffine(patch.outline, matrix, shape), np.uint8)
    return with_outline(posed, outline) if free else replace(posed, outline=outline)


def with_outline(patch: Patch, outline: NDArray[np.uint8]) -> Patch:
    """The patch with this outline, and its box drawn tight around it."""
    x, y, width, height = cv2.boundingRect(outline >> 7)
    xyxy = np.array([x, y, x + width, y + height], float) if width else patch.xyxy
    return replace(patch, outline=outline, xyxy=xyxy)


def misplace_box(patch: Patch, random: np.random.Generator) -> Patch:
    """The patch with its box a little off, as a detector's is."""
    sides = np.tile(patch.xyxy[2:] - patch.xyxy[:2], 2)
    return replace(patch, xyxy=patch.xyxy + random.normal(0, _BOX_NOISE, 4) * sides)


def _cut(pixels: Pixels, decoded_at: float, fruit: LabelledFruit, grade: int, size: int) -> Patch:
    box = np.reshape(fruit.xyxy, (2, 2)) * decoded_at
    side = max(float(np.ptp(box, axis=0).max()), 1)
    limit = np.array(pixels.shape[1::-1])
    low = np.floor(box[0] - _MARGIN * side).clip(0, limit - 1).astype(int)
    high = np.ceil(box[1] + _MARGIN * side).clip(low + 1, limit).astype(int)
    # Small fruit is enlarged first, or each later warp would blur it more than scoring does.
    shape = np.maximum((high - low) * size / side, 1).round().astype(int)
    zoom = shape / (high - low)
    window = pixels[low[1] : high[1], low[0] : high[0]]
    method = cv2.INTER_AREA if side > size else cv2.INTER_LINEAR
    resized = np.asarray(cv2.resize(window, shape.tolist(), interpolation=method), np.uint8)
    outline = None
    if bitmap := fruit.mask and fruit.mask.bitmap():
        scale = zoom * decoded_at
        shift = (np.array([bitmap.x, bitmap.y]) * decoded_at - low) * zoom + (scale - 1) / 2
        matrix = np.column_stack([np.diag(scale), shift])
        outline = np.asarray(
            cv2.warpAffine(bitmap.array() * np.uint8(255), matrix, shape.tolist()), np.uint8
        )
    return Patch(resized, ((box - low) * zoom).ravel(), outline, grade)


def _corners(xyxy: Boxes) -> Boxes:
    return xyxy[[[0, 1], [2, 1], [0, 3], [2, 3]]]
