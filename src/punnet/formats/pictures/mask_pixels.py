"""A mask picture as one number for each pixel, and the lists that say what the numbers mean."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source, ancestors

Codes = NDArray[np.int32]
"""A grey value or palette index as it is; a colour as 0xRRGGBB, plus `COLOUR`."""

COLOUR = 1 << 24
WHITE = 255
MAX_MASK_PIXELS = 64_000_000

_FORMATS = ("PNG", "BMP", "TIFF", "WEBP", "JPEG")
# In a photo hardly any pixel equals the next, and in a mask all do but those on an edge.
_FLAT = 0.6
_FEW_CODES, _MAX_CODES = 8, 20_000
_BLUR, _SHARP = 48, 0.9
_LEGEND = re.compile(
    r"(_?classes|class_?(names|dict|map)|label_?(map|colou?rs|names)|labels|colou?r_?map|palette"
    r"|obj_class_to_machine_color)\.(txt|csv|json)",
    re.I,
)
_NAME = re.compile(r"[^\W\d][^\n:,;\t=\"]*|_\w+")
_NOT_CLASSES = frozenset({"background", "bg", "void", "unlabeled", "unlabelled", "ignore"})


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
            if image.width * image.height > MAX_MASK_PIXELS:
                raise BadLabel(
                    f"over the limit of {MAX_MASK_PIXELS // 10**6} megapixels for a mask"
                )
            if image.format in ("JPEG", "MPO"):
                return MaskPicture(_black_and_white(ImageOps.exif_transpose(image)), {})
            palette = np.reshape(image.getpalette() or [], (-1, 3)).astype(np.uint8)
            picture = MaskPicture(_codes(image), dict(enumerate(_packed(palette).tolist())))
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise BadLabel(f"can't be read as a mask: {error}") from None
    codes, present = picture.codes, picture.present()
    if len(present) < _FEW_CODES:
        return picture
    marked = codes[:, 1:] != codes[0, 0]
    is_flat = (marked & (codes[:, 1:] == codes[:, :-1])).sum() >= _FLAT * marked.sum()
    if not is_flat or len(present) > _MAX_CODES:
        raise BadLabel("it is shaded as a photo is, so it is no mask")
    return MaskPicture(_sharpened(codes, present), picture.colours)


def code_name(code: int) -> str:
    return f"#{code - COLOUR:06x}" if code >= COLOUR else str(code)


def is_only_legend(name: str) -> bool:
    """Whether a file is named as a list of classes is. `labels.csv` may be anything."""
    file = posixpath.basename(name).lower()
    return bool(_LEGEND.fullmatch(file)) and not file.startswith("labels.")


def legend_of(source: Source, mask: str) -> dict[int, str]:
    """Class names by code, from the nearest list of them. What is not a class is named ""."""
    for folder in ancestors(mask):
        for name in sorted(source.files):
            if posixpath.dirname(name) == folder and _LEGEND.fullmatch(posixpath.basename(name)):
                with suppress(BadLabel):
                    if legend := dict(_entries(source, name)):
                        source.take(name, "class list")
                        return {
                            code: "" if own.strip("_").lower() in _NOT_CLASSES else own
                            for code, own in legend.items()
                        }
    return {}


def _entries(source: Source, name: str) -> Iterator[tuple[int, str]]:
    """Tools write a class and its value or colour in either order, or only list the classes."""
    if name.lower().endswith(".json"):
        document = source.json(name)
        if isinstance(document, dict):
            lines = [f"{key}:{value}" for key, value in document.items()]
        else:
            lines = (
                [one for one in document if isinstance(one, str)]
                if isinstance(document, list)
                else []
            )
    else:
        lines = [line for line in source.text(name).splitlines() if line.strip()[:1] not in "#"]
    bare, is_numbered = [], False
    for line in lines:
        if not (word := _NAME.search(line)):
            continue
        # Where only spaces part them, the numbers follow the name.
        own = re.sub(
            r"( +\d{1,5}){3}$| +\d{1,5}$" if word[0] == line.strip() else r"$^", "", word[0]
        )
        numbers = [int(text) for text in re.findall(r"\d{1,5}", line.replace(own, " ", 1))]
        if len(numbers) in (1, 4):
            yield numbers[0], own.strip()
        if len(numbers) in (3, 4) and max(numbers[-3:]) <= WHITE:
            yield int(_packed(np.array(numbers[-3:], np.uint8))), own.strip()
        is_numbered |= bool(numbers)
        bare += [] if own == "__ignore__" else [own.strip()]
    if bare and not is_numbered:
        yield from enumerate(bare, int(bare[0].strip("_").lower() not in _NOT_CLASSES))


def _codes(image: Image.Image) -> Codes:
    if image.mode in ("1", "L", "P", "F") or image.mode.startswith("I"):
        return np.asarray(image.convert("L") if image.mode == "1" else image).astype(np.int32)
    pixels = np.asarray(image.convert("RGBA"))
    codes, clear = _packed(pixels[..., :3]), pixels[..., 3] < 128
    if clear.any():  # Then black is a colour like any other.
        codes = np.where(clear, 0, np.where(codes, codes, WHITE)).astype(np.int32)
    return codes


def _packed(colours: NDArray[np.uint8]) -> Codes:
    red, green, blue = (colours[..., at].astype(np.int32) for at in range(3))
    is_grey = (red == green) & (green == blue)
    return np.where(is_grey, red, COLOUR | red << 16 | green << 8 | blue)


def _black_and_white(image: Image.Image) -> Codes:
    """JPEG blurs the values, so that only black and white can be told apart afterwards."""
    pixels = np.asarray(image.convert("RGB"))
    light = pixels.max(axis=2)
    if np.mean((light < _BLUR) | (pixels.min(axis=2) > WHITE - _BLUR)) < _SHARP or (
        np.mean(pixels.min(axis=2)[light > 128] > 128) < _SHARP
        if light.max() > 128
        else light.max() > 8
    ):
        raise BadLabel("a JPEG mask must be black and white; save it as PNG")
    return np.where(light > 127, WHITE, 0).astype(np.int32)


def _sharpened(codes: Codes, present: list[int]) -> Codes:
    """Smoothed or resized edges hold many values that fill no area. Each becomes the nearest."""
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
