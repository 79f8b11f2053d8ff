"""Cuts large photos with small fruit into tiles, which any detector then trains on as photos.

It keeps every tile with fruit, and as many without.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np

from punnet.core.boxes import areas, as_boxes, clip
from punnet.core.errors import BadPhoto
from punnet.core.files import staged_file
from punnet.core.images import encode_jpeg
from punnet.core.labelled import LabelledPhoto
from punnet.core.progress import OnProgress, Progress
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.tiles import needs_tiles, tiles_of

_TILE_PIXELS = 640
_SMALL_FRUIT = 32  # COCO's bound on the side of a small object
_LARGEST_INPUT = 1280
_MIN_VISIBLE = 0.2
_MIN_EMPTY_TILES = 4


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


def as_tiles(
    photos: Sequence[LabelledPhoto], side: int, cache: Path, until: float, on_progress: OnProgress
) -> tuple[list[LabelledPhoto], int]:
    """The tiles of complete `photos`, and how many photos were left out.

    Those are the unreadable ones, and those not cut by `until`, a reading of `time.monotonic`.
    Tiles stay in `cache`, so the next cycle gets further.
    """

    def cut(photo: LabelledPhoto) -> list[LabelledPhoto]:
        if not needs_tiles(photo.width, photo.height, side):
            return [photo]
        late = monotonic() > until and photo is not photos[0]
        try:
            return _cut(photo, side, cache / "tiles" / f"{photo.hash}-{side}", late)
        except BadPhoto:
            return []

    tiles, left_out = [], 0
    for done, own in enumerate(on_all_cores(cut, photos), 1):
        on_progress(Progress("Cutting tiles", done, len(photos)))
        tiles += own
        left_out += not own
    return tiles, left_out


def _cut(photo: LabelledPhoto, side: int, folder: Path, late: bool) -> list[LabelledPhoto]:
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
    for window in empty[max(_MIN_EMPTY_TILES, len(tiles) - len(empty)) :]:
        del tiles[window]

    if missing := {window: tile for window, tile in tiles.items() if not tile.path.exists()}:
        if late:
            return []
        pixels = OpenPhoto(photo.path).resized(max(width, height))
        for (left, top, right, bottom), tile in missing.items():
            with staged_file(tile.path, disposable=True) as draft:
                draft.write_bytes(encode_jpeg(pixels[top:bottom, left:right], quality=95))
    return list(tiles.values())
