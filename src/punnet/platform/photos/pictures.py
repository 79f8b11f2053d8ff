"""JPEGs of photos and their parts, for the pages."""

import math
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from cachetools import LRUCache
from sqlalchemy import Row, select

from punnet.core.boxes import Box, clip
from punnet.core.crops import crop_fruit
from punnet.core.errors import BadPhoto, PunnetError
from punnet.core.images import LARGE_PIXELS, Pixels, content_hash, decode, encode_jpeg, read_photo
from punnet.db.tables import photo_sources, photos
from punnet.platform.workspace import Workspace

_CACHE_BYTES = 300 * 1024**2
_DECODERS = 4
_MAX_WHOLE_PIXELS = 128_000_000  # Decoding more at full size takes over 1 GB.


class Pictures:
    """Keeps recently decoded photos, since a page asks for many parts of the same few."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._decoded: LRUCache[tuple[int, int], Pixels] = LRUCache(
            _CACHE_BYTES, lambda pixels: min(pixels.nbytes, _CACHE_BYTES)
        )
        self._guard = threading.Lock()
        # One photo always takes the same turn, so parts asked for together decode it once.
        self._turns = [threading.Lock() for _ in range(_DECODERS)]

    def region(self, photo_id: int, side: int, xyxy: Box | None = None) -> bytes:
        """The photo, or the part of it at `xyxy`, shrunk if its longer side is over `side`."""
        pixels, (x1, y1, x2, y2) = self._pixels(photo_id, side, xyxy)
        part = pixels[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)]
        zoom = side / max(part.shape[:2])
        if zoom < 1:
            size = (max(1, round(part.shape[1] * zoom)), max(1, round(part.shape[0] * zoom)))
            smooth = cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
            part = np.asarray(cv2.resize(part, size, interpolation=smooth), np.uint8)
        return encode_jpeg(part)

    def crop(self, photo_id: int, side: int, xyxy: Box, expansion: float) -> bytes:
        """The square that `crop_fruit` cuts around `xyxy`."""
        pixels, box = self._pixels(photo_id, math.ceil(side / expansion), xyxy)
        return encode_jpeg(crop_fruit(pixels, box, side, expansion))

    def _pixels(self, photo_id: int, side: int, xyxy: Box | None) -> tuple[Pixels, Box]:
        """The smallest decoding in which the box is `side` long, and the box in its pixels."""
        with self._space.db.read() as db:
            photo = db.execute(select(photos).where(photos.c.id == photo_id)).first()
        if photo is None:
            raise PunnetError(f"There is no photo {photo_id} in this project.")
        frame = (0, 0, photo.width, photo.height)
        x1, y1, x2, y2 = clip(xyxy or frame, photo.width, photo.height)[0].tolist()
        if not (x2 > x1 and y2 > y1):
            raise PunnetError("That box lies outside the photo.")
        reduction = next((r for r in (8, 4, 2) if max(x2 - x1, y2 - y1) / r >= side), 1)
        if photo.width * photo.height > _MAX_WHOLE_PIXELS:
            reduction = max(reduction, 2)
        large = photo.width * photo.height > LARGE_PIXELS  # These share a turn, to bound memory.
        with self._turns[0 if large else photo_id % _DECODERS]:
            pixels = self._cached(photo_id, reduction)
            if pixels is None:
                pixels = decode(self._source(photo), max(frame) // reduction)
                with self._guard:
                    self._decoded[photo_id, reduction] = pixels
        across, down = pixels.shape[1] / photo.width, pixels.shape[0] / photo.height
        return pixels, (x1 * across, y1 * down, x2 * across, y2 * down)

    def _source(self, photo: Row[Any]) -> Path | bytes:
        """The project's copy or, for a photo that was only scored, an unchanged original."""
        if photo.file:
            return self._space.store.path(photo.file)
        with self._space.db.read() as db:
            own = select(photo_sources.c.path).where(photo_sources.c.photo_id == photo.id)
            paths = [Path(path) for path in db.scalars(own)]
        for path in paths:
            with suppress(BadPhoto):
                if path.is_file() and content_hash(data := read_photo(path)) == photo.hash:
                    return data
        raise PunnetError(f"{photo.name} was moved or changed after scoring. Score it again.")

    def _cached(self, photo_id: int, reduction: int) -> Pixels | None:
        with self._guard:
            for key in ((photo_id, r) for r in (8, 4, 2, 1) if r <= reduction):
                if key in self._decoded:
                    return self._decoded[key]
        return None
