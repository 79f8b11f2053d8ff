"""The one decoder: a file in, upright 8-bit sRGB out."""

import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from punnet.core.errors import BadPhoto

if TYPE_CHECKING:
    from punnet.core.colour import Conversion

Pixels = NDArray[np.uint8]

# Raised whenever some file decodes to other pixels than before. Whatever is worked out from pixels
# and kept, such as scores and features, is keyed on it. Records that name none are of version 1.
# Looks are the exception: if many photos change, raise RULES in db/scenes.py too.
DECODER_VERSION = 3
MAX_PIXELS = 250_000_000
MAX_PHOTO_BYTES = 1024**3
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".tif", ".tiff", ".heic", ".heif"}
    | {".hif", ".avif"}
)
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF")
# A file over this must have the pixels to show for it, at the size of uncompressed 16-bit RGBA.
_LARGE_BYTES, _MAX_BYTES_PER_PIXEL = 256 * 1024**2, 8
_JPEG_HEADER_BYTES = 1024**2
_READ_UNSEEN_BYTES = 16 * 1024**2
# A camera set to Adobe RGB embeds no profile. It writes this EXIF entry, in either byte order.
_ADOBE_RGB = re.compile(b"(\1\0\2\0\4\0\0\0|\0\1\0\2\0\0\0\4)R03\0")
_QUARTER_TURNS = frozenset({5, 6, 7, 8})
# Which way each EXIF orientation runs through the stored rows and columns.
_STEPS = {2: (1, -1), 3: (-1, -1), 4: (-1, 1), 6: (-1, 1), 7: (-1, -1), 8: (1, -1)}
# A photo over this is converted in strips, since each whole copy of it would cost up to 1 GB.
LARGE_PIXELS = 32_000_000
_STRIP_ROWS = 256
# Follows a converted HEIC, where saving the picture anew drops it. It ends as a JPEG does, or
# Ultralytics would take the file for damaged.
_ORIGIN = b"Converted from %b\xff\xd9"

Image.MAX_IMAGE_PIXELS = None  # Pillow's limit is below ours, which `_opened` enforces.
Image.core.set_blocks_max(4)  # Reusing up to 64 MB saves faulting in new pages for each photo.
ImageFile.MAXBLOCK = 1 << 24  # In one piece, a 12 MP photo is decoded and copied a tenth sooner.


@dataclass(frozen=True, slots=True)
class Frame:
    """What a photo's header says: its upright size, and when it was taken, in local time."""

    width: int
    height: int
    captured: datetime | None = None


def content_hash(data: bytes) -> str:
    """The name a photo is known by."""
    return hashlib.sha256(data).hexdigest()


def is_litter(name: str) -> bool:
    """Whether a file or folder is hidden, or left behind by an archiver or by Windows."""
    return name.startswith((".", "__MACOSX")) or name.lower() in ("thumbs.db", "desktop.ini")


def find_photos(folder: Path) -> list[Path]:
    """Every photo under `folder`, sorted, leaving out hidden files and archive litter."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not is_litter(name)]
        paths = (Path(parent, name) for name in files if not is_litter(name))
        found += [path for path in paths if path.suffix.lower() in PHOTO_SUFFIXES]
    return sorted(found)


def read_photo(path: Path) -> bytes:
    """A photo file's bytes. A large one whose header shows that it is no photo is not read."""
    try:
        if not (path.is_file() and path.stat().st_size < _READ_UNSEEN_BYTES):
            read_frame(path)
        return path.read_bytes()
    except OSError as error:
        raise BadPhoto(error.strerror or str(error)) from None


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
        return _orientation(image)


def decode(source: Path | bytes, long_side: int | None = None) -> Pixels:
    """Upright (H, W, 3) sRGB, whatever colour space or HDR transfer the file is in.

    With `long_side`, it is the smallest of 1/8, 1/4, 1/2 or full size that keeps the longer side
    at least that long. For a JPEG that is several times faster.
    """
    with _opened(source) as image:
        to_srgb = _conversion(image)
        if image.format in ("PNG", "TIFF"):
            from punnet.core.depth import with_8_bits

            image = with_8_bits(image, has_profile=bool(to_srgb or image.info.get("icc_profile")))
        if image.format in ("JPEG", "MPO"):  # A HEIC's draft is a thumbnail, which hides damage.
            _refuse_blank_tail(image)
            if long_side is not None:
                ratio = long_side / max(image.size)
                wanted = max(1, int(image.width * ratio)), max(1, int(image.height * ratio))
                image.draft("RGB", wanted)
            factor = 1
        else:
            longest = max(image.size)
            factor = next((f for f in (8, 4, 2) if longest >= f * (long_side or longest)), 1)
        if image.width * image.height > LARGE_PIXELS:
            return _in_strips(image, factor, to_srgb)
        ImageOps.exif_transpose(image, in_place=True)
        return _rgb(image, factor, to_srgb)


def portable(data: bytes) -> tuple[bytes, str | None]:
    """A photo that other tools can read: HEIC or AVIF as a JPEG with that suffix, or as it is."""
    if not _is_heif(data):
        return data, None
    return encode_jpeg(decode(data), 95) + _ORIGIN % content_hash(data).encode(), ".jpg"


def converted_from(path: Path) -> str | None:
    """The hash of the photo that `portable` made this file from."""
    try:
        with path.open("rb") as file:
            file.seek(-100, os.SEEK_END)
            found = re.search(_ORIGIN % b"([0-9a-f]{64})", file.read())
    except OSError:
        return None
    return found[1].decode() if found else None


def encode_jpeg(pixels: Pixels, quality: int = 88) -> bytes:
    """(H, W, 3) RGB as a JPEG file without metadata."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return file.getvalue()


@contextmanager
def _opened(source: Path | bytes) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles a turned one.
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            with _image_in(file, size) as image:
                pixels, shape = image.width * image.height, f"{image.width}×{image.height}"
                if pixels > MAX_PIXELS:
                    raise BadPhoto(f"{shape} is over the limit of 250 megapixels")
                if size > _LARGE_BYTES + _MAX_BYTES_PER_PIXEL * pixels:
                    raise BadPhoto(f"damaged: {size >> 20} MB is far too much for {shape} pixels")
                yield image
    except UnidentifiedImageError:
        raise BadPhoto("not a JPEG, HEIC, AVIF, PNG, WebP, BMP or TIFF picture") from None
    except MemoryError:
        raise BadPhoto("there is not enough memory to decode it; save it smaller") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise BadPhoto(getattr(error, "strerror", None) or f"damaged: {error}".strip()) from None


def _is_heif(data: bytes) -> bool:
    return data[4:8] == b"ftyp"


def _image_in(file: IO[bytes], size: int) -> Image.Image:
    if size > MAX_PHOTO_BYTES:
        raise BadPhoto("the file is over the limit of 1 GB")
    file.seek(0)
    head = file.read(32)
    file.seek(0)
    if size > _LARGE_BYTES and (_is_heif(head) or head.startswith(b"RIFF")):
        # Their libraries read the whole file before they look at it.
        raise BadPhoto("the file is over the limit of 256 MB for HEIC, AVIF and WebP")
    if size > _LARGE_BYTES and head.startswith(b"\xff\xd8"):
        # Pillow would search all of it for a header, a byte at a time.
        Image.open(io.BytesIO(file.read(_JPEG_HEADER_BYTES)), formats=_FORMATS)
        file.seek(0)
    if not _is_heif(head) or b"avif" in head:
        return Image.open(file, formats=_FORMATS)
    from pillow_heif import HeifImageFile

    return HeifImageFile(file)


def _refuse_blank_tail(image: Image.Image) -> None:
    """A cut-off download or copy is often filled up with zeros, which would decode as stripes."""
    file: IO[bytes] = image.fp  # type: ignore[attr-defined]
    header_end = file.tell()
    file.seek(-32, os.SEEK_END)
    if not any(file.read()):
        file.seek(header_end)
        if b"\xff\xd9" not in file.read():
            raise BadPhoto("damaged: image file is truncated and filled up with zeros")


def _orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return int(orientation or 1) if orientation in range(1, 9) else 1


def _conversion(image: Image.Image) -> "Conversion | None":
    profile = image.info.get("icc_profile")
    codes = None if profile and image.format != "PNG" else _code_points(image)
    is_adobe = _ADOBE_RGB.search(image.info.get("exif") or b"")
    if not (profile or codes or is_adobe):
        return None
    from punnet.core import colour

    if codes:
        return colour.from_code_points(*codes)
    return colour.from_profile(profile, image.mode) if profile else colour.from_adobe_rgb()


def _code_points(image: Any) -> tuple[int, int] | None:
    """The primaries and transfer that the file names. Pillow reads neither PNG's nor AVIF's."""
    info = image.info
    if image.format == "PNG":
        image.fp.seek(0)
        chunk = re.search(b"\0\0\0\4cICP(.)(.)", image.fp.read(image.tile[0].offset), re.DOTALL)
        return chunk and (ord(chunk[1]), ord(chunk[2]))
    if image.format == "AVIF":
        from pillow_heif import open_heif

        image.fp.seek(0)
        info = open_heif(image.fp).info
    named = info.get("nclx_profile")
    return named and (named["color_primaries"], named["transfer_characteristics"])


def _in_strips(image: Image.Image, factor: int, to_srgb: "Conversion | None") -> Pixels:
    image.load()  # which turns a TIFF upright
    orientation, (width, height) = _orientation(image), image.size
    shape, turned = (-(-height // factor), -(-width // factor)), orientation in _QUARTER_TURNS
    upright = np.empty((*(shape[::-1] if turned else shape), 3), np.uint8)
    down, across = _STEPS.get(orientation, (1, 1))
    stored = (upright.swapaxes(0, 1) if turned else upright)[::down, ::across]
    for top in range(0, height, _STRIP_ROWS):
        strip = _rgb(image.crop((0, top, width, min(top + _STRIP_ROWS, height))), factor, to_srgb)
        stored[top // factor :][: len(strip)] = strip
    return upright


def _rgb(image: Image.Image, factor: int, to_srgb: "Conversion | None") -> Pixels:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    if image.mode != "RGB" and not (to_srgb and image.mode == "CMYK"):
        image = image.convert("RGB")
    pixels = np.asarray(image.reduce(factor) if factor > 1 else image)
    return to_srgb(pixels) if to_srgb else pixels


def _capture_time(exif: Image.Exif) -> datetime | None:
    written = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(written).strip("\0 "), "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None
