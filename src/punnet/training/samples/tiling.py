"""Cuts large photos with small fruit into tiles, which any detector then trains on as photos.

It keeps every tile with fruit, and as many without.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

import numpy as np

from punnet.core.boxes import areas, as_boxes, clip
from punnet.core.errors import BadPhoto
from punnet.core.files import staged_file
from punnet.core.images import encode_jpeg
from punnet.core.labelled import LabelledPhoto
from punnet.core.progress import OnProgress, Progress
from punnet.scoring.detection import side_seen
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.tiles import needs_tiles, tiles_of

_TILE_PIXELS = 640
_SMALL_FRUIT = 32  # COCO's bound on the side of a small object
_LARGEST_INPUT = 1280
_MIN_VISIBLE = 0.2
MIN_EMPTY_TILES = 4


def choose_tile(photos: Sequence[LabelledPhoto]) -> int | None:
    """A tile's side in the photos' own pixels; None if the median fruit is plain without tiles.

    Photos that are small already, with small fruit, are taken to be tiles of larger ones to come.
    """
    sides = [np.sqrt(areas([fruit.xyxy for fruit in photo.fruit])) for photo in photos]
    zooms = [min(1, _LARGEST_INPUT / max(photo.width, photo.height)) for photo in photos]
    seen = [side * zoom for own, zoom in zip(sides, zooms, strict=True) for side in own]
    if not seen or np.median(seen) >= _SMALL_FRUIT:
        return None
    return round(_TILE_PIXELS * max(1, float(np.median(np.concatenate(sides))) / _SMALL_FRUIT))


@dataclass(frozen=True, slots=True)
class Framing:
    """How the detector is shown photos: in tiles of `tile` pixels, and at some sites closer.

    Those sites' `zooms` were found for a detector with that input `size`.
    """

    tile: int | None
    zooms: Mapping[str, float] = field(default_factory=dict)
    size: int = _TILE_PIXELS

    def side(self, photo: LabelledPhoto) -> int | None:
        """The side of the photo's tiles in its own pixels, or None if it is seen whole."""
        long_side, side = max(photo.width, photo.height), self.tile
        if zoom := self.zooms.get(photo.site):
            side = round(long_side * self.size / side_seen(long_side, self.size, self.tile, zoom))
        return side if needs_tiles(photo.width, photo.height, side) else None


def as_tiles(
    photos: Sequence[LabelledPhoto],
    framing: Framing,
    cache: Path,
    until: float,
    on_progress: OnProgress,
    empty_tiles: int = MIN_EMPTY_TILES,
) -> tuple[list[LabelledPhoto], int]:
    """The tiles of `photos`, and how many photos were left out.

    Those are the unreadable ones, and those not cut by `until`, a reading of `time.monotonic`.
    Tiles stay in `cache`, so the next cycle gets further. Any photo may give `empty_tiles`.
    """

    def cut(photo: LabelledPhoto) -> list[LabelledPhoto]:
        if not (side := framing.side(photo)):
            return [photo]
        late = monotonic() > until and photo is not photos[0]
        try:
            return _cut(photo, side, cache / "tiles" / f"{photo.hash}-{side}", late, empty_tiles)
        except BadPhoto:
            return []

    if not any(map(framing.side, photos)):
        return list(photos), 0
    tiles, left_out = [], 0
    for done, own in enumerate(on_all_cores(cut, photos), 1):
        on_progress(Progress("Cutting tiles", done, len(photos)))
        tiles += own
        left_out += not own
    return tiles, left_out


def _cut(
    photo: LabelledPhoto, side: int, folder: Path, late: bool, empty_tiles: int
) -> list[LabelledPhoto]:
    zoom = min(1, _TILE_PIXELS / side)
    width, height = round(photo.width * zoom), round(photo.height * zoom)
    windows = [tile.window for tile in tiles_of(width, height, round(side * zoom))]
    xyxy = as_boxes([fruit.xyxy for fruit in photo.fruit]) * zoom
    tiles = {}
    for index in np.random.default_rng(0).permutation(len(windows)).tolist():
        left, top, right, bottom = windows[index]
        seen = clip(xyxy - (left, top, left, top), right - left, bottom - top)
        shown = np.flatnonzero(areas(seen) >= _MIN_VISIBLE * areas(xyxy))
        tiles[windows[index]] = replace(
            photo,
            path=folder / f"{index}.jpg",
            hash=f"{folder.name}-{index}",
            width=right - left,
            height=bottom - top,
            fruit=tuple(
                replace(photo.fruit[i], xyxy=tuple(seen[i].tolist()), mask=None) for i in shown
            ),
        )
    # Most of an orchard photo is leaves and sky, which need no more examples than fruit does.
    empty = [window for window, tile in tiles.items() if not tile.fruit]
    for window in empty[max(empty_tiles, len(tiles) - len(empty)) :]:
        del tiles[window]

    if missing := {window: tile for window, tile in tiles.items() if not tile.path.exists()}:
        if late:
            return []
        pixels = OpenPhoto(photo.path).resized(max(width, height))
        for (left, top, right, bottom), tile in missing.items():
            with staged_file(tile.path, disposable=True) as draft:
                draft.write_bytes(encode_jpeg(pixels[top:bottom, left:right], quality=95))
    return list(tiles.values())
