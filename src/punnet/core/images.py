"""The one decoder: a file in, upright 8-bit RGB out."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from punnet.core.errors import BadPhoto

Pixels = NDArray[np.uint8]

MAX_PIXELS = 250_000_000
# HEIC is listed though it can't be decoded, so that such photos are named and not passed over.
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".tif", ".tiff", ".heic", ".heif"}
)
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")
_QUARTER_TURNS = frozenset({5, 6, 7, 8})

Image.MAX_IMAGE_PIXELS = None  # Pillow's limit is below ours, which `_opened` enforces.
Image.core.set_blocks_max(4)  # Reusing up to 64 MB saves faulting in new pages for each photo.


@dataclass(frozen=True, slots=True)
class Frame:
    """What a photo's header says: its upright size, and when it was taken, in local time."""

    width: int
    height: int
    captured: datetime | None = None


def content_hash(data: bytes) -> str:
    """The name a photo is known by."""
    return hashlib.sha256(data).hexdigest()


def find_photos(folder: Path) -> list[Path]:
    """Every photo under `folder`, sorted, leaving out hidden files and archive litter."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        paths = (Path(parent, name) for name in files if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in PHOTO_SUFFIXES]
    return sorted(found)


def read_frame(source: Path | bytes) -> Frame:
    """Read the header alone; damage further in shows only in `decode`."""
    with _opened(source) as image:
        exif = image.getexif()
        turned = exif.get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        width, height = image.size[::-1] if turned and image.format != "TIFF" else image.size
        return Frame(width, height, _capture_time(exif))


def read_orientation(source: Path | bytes) -> int:
    """The EXIF orientation, 1 to 8, which says how the stored pixels are turned to be upright."""
    with _opened(source) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        return int(orientation or 1) if orientation in range(1, 9) else 1


def decode(source: Path | bytes, long_side: int | None = None) -> Pixels:
    """Upright (H, W, 3) RGB.

    With `long_side`, a JPEG is decoded at the smallest of 1/8, 1/4, 1/2 or full size that keeps
    its longer side at least that long, which is several times faster.
    """
    with _opened(source) as image:
        if long_side is not None:
            ratio = long_side / max(image.size)
            wanted = max(1, int(image.width * ratio)), max(1, int(image.height * ratio))
            image.draft("RGB", wanted)
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(_rgb(image))


def encode_jpeg(pixels: Pixels, quality: int = 88) -> bytes:
    """(H, W, 3) RGB as a JPEG file without metadata."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return file.getvalue()


@contextmanager
def _opened(source: Path | bytes) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles a turned one.
        with (
            io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file,
            Image.open(file, formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise BadPhoto(f"{image.width}×{image.height} is over the limit of 250 megapixels")
            yield image
    except UnidentifiedImageError:
        raise BadPhoto("not a JPEG, PNG, WebP, BMP or TIFF picture") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise BadPhoto(getattr(error, "strerror", None) or f"damaged: {error}") from None


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255 rather than scale it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _capture_time(exif: Image.Exif) -> datetime | None:
    written = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(written).strip("\0 "), "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None
