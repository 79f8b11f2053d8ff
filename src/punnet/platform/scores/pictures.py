"""Pictures of scored photos: overlays in a folder, and stand-ins for originals that are gone."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from punnet.core.errors import BadPhoto, PunnetError
from punnet.core.images import Pixels, decode, encode_jpeg
from punnet.db.tables import photos, run_photos
from punnet.platform.photos.pictures import Pictures
from punnet.platform.review.doubts import Sighting
from punnet.platform.scores.outputs import OverlayFolder
from punnet.platform.scores.pick_list import DecidedFruit
from punnet.platform.workspace import Workspace, cache
from punnet.scoring.overlay import draw_overlay

_SIDE = 800
_PREVIEW_QUALITY = 75


class Painted(NamedTuple):
    """A photo whose frame is `width` wide. Without a `preview` it has to be decoded."""

    photo: Sighting
    preview: Pixels | None
    width: int
    found: list[DecidedFruit]


class Painter:
    """Draws into the folder `overlays`, and with `previews` keeps a small copy of each photo."""

    def __init__(self, space: Workspace, overlays: Path | None, previews: bool) -> None:
        self._space, self._previews = space, previews
        self._overlays = overlays and OverlayFolder(overlays)
        if self._overlays:
            self._overlays.claim()

    def paint(self, painted: Painted) -> None:
        photo, preview, width, found = painted
        with suppress(BadPhoto):  # It was moved in the meantime.
            pixels = decode(photo.path, _SIDE) if preview is None else preview
            if self._previews:
                small = encode_jpeg(pixels, _PREVIEW_QUALITY)
                cache.PREVIEWS.keep(self._space, f"{photo.hash}.jpg", small)
            if self._overlays:
                self._overlays.add(photo.name, overlay(pixels, width, found))


def overlay(pixels: Pixels, width: int, found: list[DecidedFruit]) -> bytes:
    return draw_overlay(
        pixels, width, [(one.xyxy, one.reasons, one.source == "person") for one in found]
    )


def picture_of(space: Workspace, pictures: Pictures, photo_id: int, side: int) -> bytes | None:
    """A JPEG of the very photo that was scored, or None if neither it nor a preview is left."""
    scored = select(photos.c.hash).join(run_photos).where(photos.c.id == photo_id).limit(1)
    with space.db.read() as db:
        content_hash = db.scalar(scored)
    if content_hash is None:
        return None
    with suppress(PunnetError):
        return pictures.region(photo_id, side)
    with suppress(BadPhoto):
        return encode_jpeg(decode(_preview(space, content_hash), side))
    return None


def _preview(space: Workspace, content_hash: str) -> Path:
    return cache.PREVIEWS.folder(space) / f"{content_hash}.jpg"
