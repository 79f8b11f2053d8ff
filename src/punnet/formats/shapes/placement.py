"""Moves labels from the frame they were drawn on into the photo's upright frame."""

from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np

from punnet.core.boxes import Box
from punnet.core.images import MAX_PIXELS, Frame, read_orientation
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.masks import Bitmap, Mask, Polygons
from punnet.formats.bad_labels import BadLabel, NoArea
from punnet.formats.files.source import Source

_DECIMALS = 4
_HAIR = 0.01  # In pixels. Rounded fractions leave a flat box about this thick.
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
        if abs(x2 - x1) < _HAIR or abs(y2 - y1) < _HAIR:
            raise NoArea("the box has no area")
        (x1, y1), (x2, y2) = self._point(x1, y1), self._point(x2, y2)
        left, right = (x1, x2) if x1 < x2 else (x2, x1)
        top, bottom = (y1, y2) if y1 < y2 else (y2, y1)
        if not (left < right and top < bottom):
            raise BadLabel("the box has no area inside the photo")
        return left, top, right, bottom

    def mask(self, mask: Mask) -> Mask | None:
        if isinstance(mask, Polygons):
            parts = (map(self._point, part[::2], part[1::2]) for part in mask.polygons)
            return Polygons(polygons=tuple(tuple(chain.from_iterable(part)) for part in parts))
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

    def _point(self, x: float, y: float) -> tuple[float, float]:
        """In plain Python, which is ten times as fast as NumPy on the two corners of a box."""
        x = 0.0 if x <= 0 else 1.0 if x >= self.width else x / self.width
        y = 0.0 if y <= 0 else 1.0 if y >= self.height else y / self.height
        if self.turn != 1:
            across, down = _MIRRORS[self.turn]
            x, y = 1 - y if across else y, 1 - x if down else x
        return round(x * self.frame.width, _DECIMALS), round(y * self.frame.height, _DECIMALS)


def place(source: Source, photo: str, frame: Frame, width: float, height: float) -> Placement:
    """Work out what frame a label file's `width` and `height` describe; 0 means it gives none."""
    if not (width and height):
        return Placement(frame, frame.width, frame.height)
    if (width, height) == (frame.width, frame.height):
        return Placement(frame, width, height)
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise BadLabel(f"{photo} was labelled at {width:g}×{height:g}, which no photo can be")
    sizes = f"labelled at {width:g}×{height:g} but {frame.width}×{frame.height} here"
    turn, shape = 1, width / height
    if (width - height) * (frame.width - frame.height) < 0:
        turn, shape = read_orientation(source.path(photo)), height / width
        if turn not in _MIRRORS:
            raise BadLabel(f"{photo} was {sizes}, with no EXIF tag to say which way it was turned")
    if abs(shape * frame.height / frame.width - 1) > _SAME_SHAPE:
        source.report(photo, f"{sizes}; its labels were stretched to fit, so check them")
    return Placement(frame, width, height, turn)


def check_fruit_count(photo: str, count: int) -> None:
    if count > MAX_FRUIT_PER_PHOTO:
        raise BadLabel(f"{photo} has {count:,} fruit, over the limit of {MAX_FRUIT_PER_PHOTO:,}")
