"""Brings pixels of more than 8 bits to 8.

Machine-vision cameras put 10, 12 or 14 bits in a 16-bit file and seldom say so. Taken at 16 bits,
such a picture is nearly black, so its depth is the least that holds its brightest pixel.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

_DARK = 63  # the highest that the high byte of 14 bits can be
_ROWS_AT_ONCE = 256


def with_8_bits(image: Image.Image, *, has_profile: bool) -> Image.Image:
    """A PNG or TIFF as it is, unless Pillow would clip or darken it. A profile fixes its white."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _grey(image, has_profile)
    if has_profile or not any(";16" in str(tile.args) for tile in getattr(image, "tile", ())):
        return image
    return _colour(image)


def _grey(image: Image.Image, has_profile: bool) -> Image.Image:
    image.load()  # which turns a TIFF upright
    tops = range(0, image.height, _ROWS_AT_ONCE)
    boxes = [(0, top, image.width, min(top + _ROWS_AT_ONCE, image.height)) for top in tops]

    def strip(box: tuple[int, int, int, int]) -> NDArray[Any]:
        return np.nan_to_num(np.asarray(image.crop(box), np.float32), posinf=0, neginf=0)

    peak = max(float(strip(box).max()) for box in boxes)
    if image.mode == "F" and peak < 2:  # White is 1, and processing overshoots it a little.
        step = 1 / 256
    else:
        step = 256 if has_profile and image.mode.startswith("I;16") else _step(peak)
    grey = np.concatenate([(strip(box) / step).clip(0, 255).astype(np.uint8) for box in boxes])
    return _as_turned(Image.fromarray(grey), image)


def _colour(image: Image.Image) -> Image.Image:
    """Pillow keeps only each sample's high byte, so a dark picture is read again by OpenCV."""
    file = image.fp  # type: ignore[attr-defined]
    image.load()
    bands = [name for name in image.getbands() if name != "A"]
    if max(np.max(image.getchannel(name).getextrema()) for name in bands) > _DARK:
        return image
    file.seek(0)
    deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if deep is None or deep.shape[:2] != image.size[::-1] or deep.ndim != 3 or image.mode == "CMYK":
        return image
    rgb = np.asarray(deep[..., 2::-1], np.uint16)
    rgb //= _step(float(rgb.max()))
    shown = Image.fromarray(rgb.astype(np.uint8))
    if "A" in image.getbands():
        opacity = image.getchannel("A")
        # A camera's alpha has as few bits as its colours, and would read as nearly clear.
        if np.max(opacity.getextrema()) > _DARK:
            shown.putalpha(opacity)
    return _as_turned(shown, image)


def _step(peak: float) -> int:
    """What one level of 8 bits spans, at the least even depth that holds `peak`."""
    bits = int(max(peak, 255)).bit_length()
    return 1 << (bits + bits % 2 - 8)


def _as_turned(new: Image.Image, loaded: Image.Image) -> Image.Image:
    if turn := loaded.getexif().get(ExifTags.Base.Orientation):
        new.getexif()[ExifTags.Base.Orientation] = turn
    return new
