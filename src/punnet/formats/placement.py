"""Moves labels from the frame they were drawn on into the photo's upright frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.boxes import Box
from punnet.core.images import Frame, read_orientation
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.masks import Bitmap, Mask, Polygons
from punnet.formats.source import BadLabel, Source

_DECIMALS = 4
_SAME_SHAPE = 0.02
# After swapping x and y, the axes that each quarter-turn EXIF orientation mirrors.
_MIRRORS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


@dataclass(frozen=True, slots=True)
class Placement:
    """Labels drawn on `width` × `height`, which EXIF orientation `turn` would make upright."""

    frame: Frame
    width: float
    height: float
    turn: int = 1

    def box(self, x1: float, y1: float, x2: float, y2: float) -> Box:
        """A rectangle drawn from any corner, cut to the photo."""
        (left, right), (top, bottom) = map(sorted, self._points((x1, y1, x2, y2)).T.tolist())
        if not (left < right and top < bottom):
            raise BadLabel("the box has no area inside the photo")
        return left, top, right, bottom

    def mask(self, mask: Mask) -> Mask | None:
        if isinstance(mask, Polygons):
            parts = (tuple(self._points(part).ravel().tolist()) for part in mask.polygons)
            return Polygons(polygons=tuple(parts))
        if mask.x + mask.width > self.width or mask.y + mask.height > self.height:
            raise BadLabel("the mask reaches outside the photo")
        if (self.width, self.height, self.turn) == (self.frame.width, self.frame.height, 1):
            return mask
        window = mask.array()
        if self.turn in _MIRRORS:
            across, down = _MIRRORS[self.turn]
            window = window.T[:: -1 if down else 1, :: -1 if across else 1]
        left, top, right, bottom = map(round, self.box(*mask.xyxy))
        if left == right or top == bottom:
            return None
        size = (right - left, bottom - top)
        scaled = cv2.resize(window.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        return Bitmap.from_array(scaled.astype(bool), left, top)

    def _points(self, flat: ArrayLike) -> NDArray[np.float64]:
        """(N, 2) points of the photo from x1, y1, x2, y2, …"""
        size = np.array((self.width, self.height))
        shares = np.asarray(flat, np.float64).reshape(-1, 2).clip(0, size) / size
        if self.turn in _MIRRORS:
            shares = np.where(_MIRRORS[self.turn], 1 - shares[:, ::-1], shares[:, ::-1])
        return np.asarray((shares * (self.frame.width, self.frame.height)).round(_DECIMALS))


def place(source: Source, photo: str, frame: Frame, width: float, height: float) -> Placement:
    """Work out what frame a label file's `width` and `height` describe; 0 means it gives none."""
    if not (width and height):
        return Placement(frame, frame.width, frame.height)
    sizes = f"labelled at {width:g}×{height:g} but {frame.width}×{frame.height} here"
    turn, shape = 1, width / height
    if (width - height) * (frame.width - frame.height) < 0:
        turn, shape = read_orientation(source.root / photo), height / width
        if turn not in _MIRRORS:
            raise BadLabel(f"{photo} was {sizes}, with no EXIF tag to say which way it was turned")
    if abs(shape * frame.height / frame.width - 1) > _SAME_SHAPE:
        source.report(photo, f"{sizes}; its labels were stretched to fit, so check them")
    return Placement(frame, width, height, turn)


def check_fruit_count(photo: str, count: int) -> None:
    if count > MAX_FRUIT_PER_PHOTO:
        raise BadLabel(f"{photo} has {count:,} fruit, over the limit of {MAX_FRUIT_PER_PHOTO:,}")
