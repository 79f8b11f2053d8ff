"""Finds a photo's fruit with a detector's network: whole or in tiles, then one box for each."""

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes, clip
from punnet.core.crops import PAD_GREY
from punnet.core.images import Frame, Pixels
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.scored import ModelCard
from punnet.core.settings import Detection
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.runtime import Forward
from punnet.scoring.tiles import OVERLAP, needs_tiles, tiles_of

# (N, 5 + K): xyxy, confidence, then the probabilities of the card's levels or shortcuts.
Rows = NDArray[np.float64]

_STRIDE = 32
# Enlarging a photo beyond its own pixels helps up to twice, and costs memory beyond this side.
_MOST_ENLARGED, _LONGEST_ENLARGED = 2, 4096


class Detector:
    def __init__(self, network: Forward, card: ModelCard, detection: Detection) -> None:
        self._network, self._card = network, card
        self._confidence, self._nms_iou, self._tile = card.in_force(detection)

    def __call__(self, photo: OpenPhoto, zoom: float = 1) -> Rows:
        """The photo's fruit in its full frame, surest first."""
        frame, size = photo.frame, self._card.input_size
        long_side = max(frame.width, frame.height)
        side = side_seen(long_side, size, self._tile, zoom)
        if self._card.detail:
            photo.limit(side * self._card.detail)
        if side <= size:
            return self._distinct(self._whole(photo, side), frame)
        seen = photo.resized(side)
        small = _in_frame(self._in_tiles(seen), seen, frame)
        # A fruit wider than the overlap may be cut in every tile, but is plain in the whole photo.
        whole, overlap = self._whole(photo, size), OVERLAP * size * long_side / side
        large = whole[(whole[:, 2:4] - whole[:, :2]).max(axis=1) > overlap]
        return self._distinct(np.vstack([small, large]), frame)

    def _whole(self, photo: OpenPhoto, side: int) -> Rows:
        seen = photo.resized(side)
        return _in_frame(self._candidates(seen), seen, photo.frame)

    def _in_tiles(self, seen: Pixels) -> Rows:
        found = []
        for tile in tiles_of(seen.shape[1], seen.shape[0], self._card.input_size):
            left, top, right, bottom = tile.window
            rows = self._candidates(seen[top:bottom, left:right])
            rows[:, :4] += (left, top, left, top)
            found.append(rows[tile.answers_for(rows[:, :4])])
        return np.vstack(found)

    def _candidates(self, seen: Pixels) -> Rows:
        rows = self._network(detector_input(seen, self._card))[0]
        sure = rows[rows[:, 4] >= self._confidence]
        return np.asarray(sure[np.isfinite(sure).all(axis=1)], np.float64)

    def _distinct(self, rows: Rows, frame: Frame) -> Rows:
        rows[:, :4] = clip(rows[:, :4], frame.width, frame.height)
        rows = rows[(rows[:, 2:4] - rows[:, :2] >= 1).all(axis=1)]
        return rows[distinct(rows[:, :4], rows[:, 4], self._nms_iou)[:MAX_FRUIT_PER_PHOTO]]


def side_seen(long_side: int, size: int, tile: int | None, zoom: float = 1) -> int:
    """How long a photo's `long_side` is for a detector of that input `size`. Any more is tiled."""
    usual = long_side * size / tile if tile and needs_tiles(long_side, 0, tile) else size
    sharp = max(usual, long_side, min(_MOST_ENLARGED * long_side, _LONGEST_ENLARGED))
    side = round(min(usual * zoom, sharp))
    return side if needs_tiles(side, 0, size) else min(side, size)


def distinct(xyxy: Boxes, confidence: NDArray[np.floating], nms_iou: float) -> NDArray[np.intp]:
    """The indices of the boxes that overlap no surer kept box by over `nms_iou`, surest first."""
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    return np.asarray(cv2.dnn.NMSBoxes(xywh.tolist(), confidence.tolist(), 0, nms_iou), np.intp)


def detector_input(pixels: Pixels, card: ModelCard) -> Pixels:
    """A (1, H, W, 3) batch, grown right and down to a shape that the detector takes."""
    step = card.input_size if card.square else _STRIDE
    down, across = (-side % step for side in pixels.shape[:2])
    padded = cv2.copyMakeBorder(
        pixels, 0, down, 0, across, cv2.BORDER_CONSTANT, value=(PAD_GREY,) * 3
    )
    return np.asarray(padded, np.uint8)[None]


def _in_frame(rows: Rows, seen: Pixels, frame: Frame) -> Rows:
    rows[:, :4] *= (frame.width / seen.shape[1], frame.height / seen.shape[0]) * 2
    return rows
