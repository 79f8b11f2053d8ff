"""A picture of a photo with each fruit's decision drawn on it."""

from collections.abc import Sequence

import cv2

from punnet.core.boxes import Box
from punnet.core.images import Pixels, encode_jpeg

# Blue and orange from the Okabe-Ito palette, which colour-blind eyes tell apart.
_HARVEST, _SKIP = (86, 180, 233), (230, 159, 0)
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.42


def draw_overlay(
    pixels: Pixels, width: int, fruit: Sequence[tuple[Box, Sequence[str], bool]]
) -> bytes:
    """A JPEG of `pixels`, given each fruit's box in a frame of `width`, why it is skipped, and
    whether a person had a say in that.
    """
    picture = pixels.copy()
    # Fruit to harvest is drawn last, so that it is never covered.
    for box, why, by_person in sorted(fruit, key=lambda one: not one[1]):
        x1, y1, x2, y2 = (round(edge * picture.shape[1] / width) for edge in box)
        colour, caption = (_SKIP, why[0]) if why else (_HARVEST, "HARVEST")
        caption += " (person)" if by_person else ""
        cv2.rectangle(picture, (x1, y1), (x2, y2), colour, 1 if why else 3)
        (across, down), _ = cv2.getTextSize(caption, _FONT, _FONT_SCALE, 1)
        x, y = min(x1, picture.shape[1] - across - 4), max(y1, down + 5)
        cv2.rectangle(picture, (x, y - down - 5), (x + across + 4, y), colour, cv2.FILLED)
        cv2.putText(picture, caption, (x + 2, y - 3), _FONT, _FONT_SCALE, (0, 0, 0), 1, cv2.LINE_AA)
    return encode_jpeg(picture)
