"""A fruit's outline, as polygons or as a bitmap no larger than the fruit."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil, floor
from operator import sub
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    TypeAdapter,
    model_validator,
)

from punnet.core.boxes import Box


class Bitmap(BaseModel, frozen=True):
    """A window of the frame with its top left at (x, y).

    `runs` are row-major run lengths that alternate between background and fruit, starting with
    background.
    """

    x: NonNegativeInt
    y: NonNegativeInt
    width: PositiveInt
    height: PositiveInt
    runs: tuple[NonNegativeInt, ...]

    @model_validator(mode="after")
    def _runs_fill_the_window(self) -> Self:
        if sum(self.runs) != self.width * self.height:
            raise ValueError("the runs don't add up to width × height")
        return self

    @classmethod
    def from_array(cls, inside: NDArray[np.bool_], x: int = 0, y: int = 0) -> Self | None:
        """Trim an (H, W) array whose top left is at (x, y). None when it is empty."""
        left, top, width, height = cv2.boundingRect(inside.astype(np.uint8))
        if width == 0:
            return None
        flat = inside[top : top + height, left : left + width].ravel()
        changes = np.flatnonzero(np.diff(flat, prepend=False))
        runs = np.diff(changes, prepend=0, append=flat.size)
        return cls(x=x + left, y=y + top, width=width, height=height, runs=tuple(runs.tolist()))

    @property
    def xyxy(self) -> Box:
        return (self.x, self.y, self.x + self.width, self.y + self.height)

    @property
    def area(self) -> int:
        return sum(self.runs[1::2])

    def array(self) -> NDArray[np.bool_]:
        """The (height, width) window, True on the fruit."""
        values = np.arange(len(self.runs)) % 2 == 1
        return np.repeat(values, self.runs).reshape(self.height, self.width)

    def bitmap(self) -> Self:
        return self


class Polygons(BaseModel, frozen=True):
    """The parts of one fruit, each x1, y1, x2, y2, … in frame pixels."""

    polygons: tuple[tuple[FiniteFloat, ...], ...]

    @model_validator(mode="after")
    def _parts_are_polygons(self) -> Self:
        if not self.polygons or any(len(part) < 6 or len(part) % 2 for part in self.polygons):
            raise ValueError("an outline needs at least three x, y points in each part")
        return self

    @property
    def xyxy(self) -> Box:
        xs, ys = ([at for part in self.polygons for at in part[axis::2]] for axis in (0, 1))
        return (min(xs), min(ys), max(xs), max(ys))

    @property
    def area(self) -> int:
        """How many pixels its `bitmap` has."""
        from pycocotools import mask as coco

        return int(coco.area(self._window()[0]))

    def bitmap(self) -> Bitmap | None:
        """The pixels that COCO's tools count as inside. None when there are none."""
        from pycocotools import mask as coco

        runs, x, y = self._window()
        return Bitmap.from_array(coco.decode(runs).astype(bool), x, y)

    def _window(self) -> tuple[Any, int, int]:
        """COCO's run lengths over a window around the outline, and that window's top left."""
        from pycocotools import mask as coco

        x1, y1, x2, y2 = (max(0, int(edge)) for edge in self.xyxy)
        parts = [list(map(sub, part, cycle((x1, y1)))) for part in self.polygons]
        return coco.merge(coco.frPyObjects(parts, y2 - y1 + 1, x2 - x1 + 1)), x1, y1


Mask = Polygons | Bitmap
MASK: TypeAdapter[Mask] = TypeAdapter(Mask)


def within(mask: Mask, xyxy: Box) -> Mask | None:
    """What lies in a box, if anything. A mask that sticks out by a pixel at most is left alone."""
    if (np.subtract(mask.xyxy, xyxy) * (-1, -1, 1, 1) <= 1).all():
        return mask
    if (whole := mask.bitmap()) is None:
        return None
    left, top = max(0, floor(xyxy[0]) - whole.x), max(0, floor(xyxy[1]) - whole.y)
    right, bottom = max(0, ceil(xyxy[2]) - whole.x), max(0, ceil(xyxy[3]) - whole.y)
    kept = whole.array()[top:bottom, left:right]
    return Bitmap.from_array(kept, whole.x + left, whole.y + top) if kept.size else None


def union(masks: Sequence[Mask]) -> Mask | None:
    """The parts of one fruit as one outline, which is polygons if they all are."""
    if len(masks) < 2:
        return masks[0] if masks else None
    outlines = [mask.polygons for mask in masks if isinstance(mask, Polygons)]
    if len(outlines) == len(masks):
        return Polygons(polygons=tuple(part for parts in outlines for part in parts))
    bitmaps = [bitmap for mask in masks if (bitmap := mask.bitmap())]
    corners = np.array([bitmap.xyxy for bitmap in bitmaps])
    (x, y), (right, bottom) = corners[:, :2].min(0).tolist(), corners[:, 2:].max(0).tolist()
    inside = np.zeros((bottom - y, right - x), bool)
    for part in bitmaps:
        inside[part.y - y :, part.x - x :][: part.height, : part.width] |= part.array()
    return Bitmap.from_array(inside, x, y)
