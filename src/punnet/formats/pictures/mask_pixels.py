"""A mask picture as one number for each pixel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from punnet.formats.bad_labels import BadLabel

Codes = NDArray[np.int32]
"""A grey value or palette index as it is; a colour as 0xRRGGBB, plus `COLOUR`."""

COLOUR = 1 << 24
WHITE = 255
MAX_PICTURE_PIXELS = 64_000_000

_FORMATS = ("PNG", "BMP", "TIFF", "WEBP", "JPEG")
# In a photo hardly any pixel equals its neighbours, and in a mask all do but those on an edge.
_FLAT = 0.4
_FEW_CODES = 8
_GLANCED_PIXELS = 500_000
_BLUR, _SHARP = 48, 0.9


@dataclass(frozen=True, slots=True)
class MaskPicture:
    """`colours` has the code of the colour that each palette index is shown in."""

    codes: Codes
    colours: dict[int, int]

    def present(self) -> list[int]:
        """Found among the first pixels of runs, which are few."""
        flat = self.codes.ravel()
        return list(np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])).tolist())

    def border(self) -> Codes:
        return np.concatenate([*self.codes[[0, -1]], *self.codes.T[[0, -1]]])


def read_mask(path: Path) -> MaskPicture:
    """Not by the photos' decoder, whose conversions would change the numbers."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PICTURE_PIXELS:
                raise BadLabel(
                    f"over the limit of {MAX_PICTURE_PIXELS // 10**6} megapixels for a mask"
                )
            if image.format in ("JPEG", "MPO"):
                return MaskPicture(_black_and_white(ImageOps.exif_transpose(image)), {})
            palette = np.reshape(image.getpalette() or [], (-1, 3)).astype(np.uint8)
            picture = MaskPicture(_codes(image), dict(enumerate(colour_codes(palette).tolist())))
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise BadLabel(f"can't be read as a mask: {error}") from None
    # Some rows of a large picture are enough to see that it is a photo, and far quicker.
    step = picture.codes.size // _GLANCED_PIXELS + 1
    rows, below = picture.codes[:-1:step], picture.codes[1::step]
    marked = rows[:, 1:] != picture.codes[0, 0]
    flat = marked & (rows[:, 1:] == rows[:, :-1]) & (rows == below)[:, 1:]
    if flat.sum() < _FLAT * marked.sum() and len(np.unique(rows)) >= _FEW_CODES:
        raise BadLabel("it is shaded as a photo is, so it is no mask")
    return MaskPicture(_sharpened(picture), picture.colours)


def code_name(code: int) -> str:
    return f"#{code - COLOUR:06x}" if code >= COLOUR else str(code)


def _codes(image: Image.Image) -> Codes:
    if image.mode in ("1", "L", "P", "F") or image.mode.startswith("I"):
        return np.asarray(image.convert("L") if image.mode == "1" else image).astype(np.int32)
    pixels = np.asarray(image.convert("RGBA"))
    codes, clear = colour_codes(pixels[..., :3]), pixels[..., 3] < 128
    if clear.any():  # Then black is a colour like any other.
        codes = np.where(clear, 0, np.where(codes, codes, WHITE)).astype(np.int32)
    return codes


def colour_codes(colours: NDArray[np.uint8]) -> Codes:
    red, green, blue = (colours[..., at].astype(np.int32) for at in range(3))
    is_grey = (red == green) & (green == blue)
    return np.where(is_grey, red, COLOUR | red << 16 | green << 8 | blue)


def _black_and_white(image: Image.Image) -> Codes:
    """JPEG blurs the values, so that only black and white can be told apart afterwards."""
    pixels = np.asarray(image.convert("RGB"))
    light, dark = pixels.max(axis=2), pixels.min(axis=2)
    is_sharp = np.mean((light < _BLUR) | (dark > WHITE - _BLUR)) >= _SHARP
    if not is_sharp or (light - dark).max() > _BLUR or 0 < light.max() < WHITE - _BLUR:
        raise BadLabel("a JPEG mask must be black and white; save it as PNG")
    return np.where(light > 127, WHITE, 0).astype(np.int32)


def _sharpened(picture: MaskPicture) -> Codes:
    """Smoothed or resized edges hold many values that fill no area. Each becomes the nearest."""
    codes, present = picture.codes, picture.present()
    if len(present) < _FEW_CODES:
        return codes
    inner = codes[1:-1, 1:-1]
    around = (codes[:-2, 1:-1], codes[2:, 1:-1], codes[1:-1, :-2], codes[1:-1, 2:])
    solid = np.unique(inner[np.logical_and.reduce([inner == other for other in around])])
    if not 0 < 2 * len(solid) < len(present):
        return codes

    def colours(values: NDArray[np.integer]) -> NDArray[np.integer]:
        channels = np.stack([values >> shift & 255 for shift in (16, 8, 0)], axis=-1)
        return np.where(values[:, None] >= COLOUR, channels, values[:, None])

    from scipy.spatial import KDTree

    _, nearest = KDTree(colours(solid)).query(colours(np.array(present)))
    return np.asarray(solid[nearest][np.searchsorted(present, codes)], np.int32)
