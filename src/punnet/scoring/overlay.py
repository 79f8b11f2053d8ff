"""A picture of a photo with each fruit's decision drawn on it."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from punnet.core.boxes import Boxes
from punnet.core.images import decode, encode_jpeg

LONG_SIDE = 1000
# Blue and orange from the Okabe-Ito palette, which colour-blind eyes tell apart.
_HARVEST, _SKIP = (86, 180, 233), (230, 159, 0)
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.42


def draw_overlay(path: Path, width: int, xyxy: Boxes, reasons: Sequence[Sequence[str]]) -> bytes:
    """A JPEG with (N, 4) `xyxy`, given in a frame `width` wide, and why each fruit is skipped."""
    pixels = decode(path, LONG_SIDE)
    zoom = LONG_SIDE / max(pixels.shape)
    picture = cv2.resize(pixels, None, fx=zoom, fy=zoom) if abs(zoom - 1) > 0.1 else pixels.copy()
    corners = np.rint(xyxy * picture.shape[1] / width).astype(int).tolist()
    # Fruit to harvest is drawn last, so that it is never covered.
    for (x1, y1, x2, y2), why in sorted(zip(corners, reasons, strict=True), key=lambda p: not p[1]):
        colour, caption = (_SKIP, why[0]) if why else (_HARVEST, "HARVEST")
        cv2.rectangle(picture, (x1, y1), (x2, y2), colour, 1 if why else 3)
        (across, down), _ = cv2.getTextSize(caption, _FONT, _FONT_SCALE, 1)
        x, y = min(x1, picture.shape[1] - across - 4), max(y1, down + 5)
        cv2.rectangle(picture, (x, y - down - 5), (x + across + 4, y), colour, cv2.FILLED)
        cv2.putText(picture, caption, (x + 2, y - 3), _FONT, _FONT_SCALE, (0, 0, 0), 1, cv2.LINE_AA)
    return encode_jpeg(np.asarray(picture, np.uint8))
