"""A photo being scored, decoded no larger than the work on it needs."""

import math
from pathlib import Path

import numpy as np

from punnet.core.boxes import Boxes
from punnet.core.crops import PAPER_EXPANSION, crop_fruit, resize
from punnet.core.images import Frame, Pixels, decode, read_frame, read_photo

# Most of a JPEG's decoding time is the same at any scale, so decoding larger than the detector
# needs is cheaper than decoding again for the crops.
_FIRST_LONG_SIDE = 1600
_LEAST_PREVIEW = _FIRST_LONG_SIDE // 2
# A crop is enlarged by more than this only when the file has no more pixels to give.
_MAX_ENLARGEMENT = 2


class OpenPhoto:
    """The bytes of one file, read once, and the largest decoding made of them so far.

    A camera's frame, (H, W, 3) RGB, is decoded already and has no bytes.
    """

    def __init__(self, file: Path | bytes | Pixels) -> None:
        self._pixels: Pixels | None = None
        if isinstance(file, np.ndarray):
            self.data, self.frame, self._pixels = b"", Frame(file.shape[1], file.shape[0]), file
        else:
            self.data = file if isinstance(file, bytes) else read_photo(file)
            self.frame = read_frame(self.data)
        self._long_side = self._most = max(self.frame.width, self.frame.height)

    def limit(self, long_side: float) -> None:
        """Decode no larger than this takes, however small the fruit are."""
        self._most = min(max(math.ceil(long_side), _LEAST_PREVIEW), self._long_side)

    def pixels(self, long_side: int = 0) -> Pixels:
        """(H, W, 3) RGB whose longer side is at least `long_side`, or as long as it may be."""
        wanted = min(max(long_side, _FIRST_LONG_SIDE), self._most)
        if self._pixels is None or max(self._pixels.shape[:2]) < wanted:
            self._pixels = decode(self.data, wanted)
        return self._pixels

    def resized(self, long_side: int) -> Pixels:
        """(H, W, 3) RGB in the photo's shape, its longer side exactly `long_side`."""
        pixels = self.pixels(long_side)
        zoom = long_side / self._long_side
        size = max(1, round(self.frame.width * zoom)), max(1, round(self.frame.height * zoom))
        return resize(pixels, *size)

    def preview(self) -> Pixels:
        """(H, W, 3) RGB, halved until its longer side is under 1,600."""
        pixels = self.pixels()
        halvings = (max(pixels.shape) // _FIRST_LONG_SIDE).bit_length()
        return resize(pixels, *(max(1, side >> halvings) for side in pixels.shape[1::-1]))

    def long_side_for_crops(self, xyxy: Boxes, size: int) -> int:
        """How large to decode for crops of `size` pixels of these (N, 4) boxes."""
        smallest = (xyxy[:, 2:] - xyxy[:, :2]).max(axis=1).min(initial=self._long_side)
        stretch = size / (max(float(smallest), 1) * PAPER_EXPANSION)
        return math.ceil(self._long_side * stretch / _MAX_ENLARGEMENT)

    def crops(self, xyxy: Boxes, size: int) -> Pixels:
        """(N, size, size, 3) crops of at least one box, given in the full frame."""
        pixels = self.pixels(self.long_side_for_crops(xyxy, size))
        zoom = pixels.shape[1] / self.frame.width, pixels.shape[0] / self.frame.height
        return np.stack([crop_fruit(pixels, tuple(box), size) for box in xyxy * (zoom * 2)])
