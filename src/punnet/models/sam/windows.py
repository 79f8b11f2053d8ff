"""The part of a photo that is embedded: all of it, or a closer view for a small fruit."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.boxes import Box
from punnet.core.images import Frame, Pixels
from punnet.models.sam.segmenter import INPUT_SIZE

# A fruit is small when it spans fewer of the input's pixels than this, or 8 cells of a mask.
_SMALL = 32
# A window this close to the input's size has few more pixels to show.
_CLOSEST = 1.4 * INPUT_SIZE
# Windows overlap by a quarter, so a small fruit always lies well inside the nearest one.
_STEP = 0.75
# A close-up is this many times as wide as its fruit is long, and never only a few pixels.
_ROOM, _LEAST = 1.35, 8


@dataclass(frozen=True, slots=True)
class Window:
    """Whole pixels of the frame, with the top left at (x, y)."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def whole(cls, frame: Frame) -> Self:
        return cls(0, 0, frame.width, frame.height)

    @classmethod
    def around(cls, xyxy: Box, frame: Frame) -> Self:
        """The widest view in which the fruit at `xyxy` is not small.

        Views halve in size and lie on a fixed grid, so that neighbours share an embedding.
        """
        x1, y1, x2, y2 = xyxy
        side = max(frame.width, frame.height)
        while side > _CLOSEST and max(x2 - x1, y2 - y1) * INPUT_SIZE / side < _SMALL:
            side //= 2
        width, height = min(side, frame.width), min(side, frame.height)
        x, y = (
            _start((x1 + x2) / 2, width, frame.width),
            _start((y1 + y2) / 2, height, frame.height),
        )
        return cls(x, y, width, height)

    @classmethod
    def close_up(cls, xyxy: Box) -> Self:
        """A square with one fruit in its middle. It may reach beyond the frame."""
        x1, y1, x2, y2 = xyxy
        side = max(math.ceil(_ROOM * max(x2 - x1, y2 - y1)), _LEAST)
        return cls(round((x1 + x2 - side) / 2), round((y1 + y2 - side) / 2), side, side)

    def within(self, frame: Frame) -> Self:
        x, y = max(self.x, 0), max(self.y, 0)
        right, bottom = self.x + self.width, self.y + self.height
        return type(self)(x, y, min(right, frame.width) - x, min(bottom, frame.height) - y)

    def cut(self, pixels: Pixels, frame: Frame) -> Pixels:
        """This part of a photo that was decoded at any size."""
        across, down = pixels.shape[1] / frame.width, pixels.shape[0] / frame.height
        rows = slice(round(self.y * down), round((self.y + self.height) * down))
        return pixels[rows, round(self.x * across) : round((self.x + self.width) * across)]

    def shares(self, xy: ArrayLike) -> NDArray[np.float32]:
        """(N, 2) points of the frame, from 0 to 1 across the window."""
        inside = np.reshape(xy, (-1, 2)) - np.array([self.x, self.y])
        return np.asarray(inside / (self.width, self.height), np.float32)


def _start(centre: float, side: int, length: int) -> int:
    """Where the window begins, of those spread evenly along `length`, that is nearest `centre`."""
    count = int(np.ceil((length - side) / (side * _STEP))) + 1
    starts = np.linspace(0, length - side, count)
    return round(float(starts[np.abs(starts + side / 2 - centre).argmin()]))
