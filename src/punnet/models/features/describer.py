"""A vector for each fruit and each photo, for live graders and for choosing what to label.

A fruit's blocks are DINOv2's layer 9 over the middle and the border of its box (`centre`, `rim`),
layer 6 over the middle (`texture`), and what `measured` gives. The network sees the shared crop
with a wider margin, stretched until the box is square.
"""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Box, as_boxes, clip
from punnet.core.crops import PAD_GREY, crop_fruit, resize
from punnet.core.errors import PunnetError
from punnet.core.images import Pixels, decode
from punnet.core.labelled import LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.models.features import measured
from punnet.models.features.backbone import LAYER_WIDTH, NAME, PATCH, FrozenBackbone

Features = NDArray[np.float32]

# Each block's length, and a scale that gives it a fair say in the distance between two fruit.
# The blocks that need a mask get next to none, or having a mask would itself look like a likeness.
_LAYOUT = {
    "centre": (LAYER_WIDTH, 0.1),
    "rim": (LAYER_WIDTH // 2, 0.15),
    "texture": (LAYER_WIDTH // 2, 0.15),
    "colour": (measured.COLOUR_VALUES, 0.7),
    "surroundings": (measured.SURROUNDINGS_VALUES, 0.5),
    "outline": (measured.OUTLINE_VALUES, 0.02),
    "skin": (measured.COLOUR_VALUES, 0.02),
}
_STARTS = list(accumulate((length for length, _ in _LAYOUT.values()), initial=0))
BLOCKS = {name: slice(*_STARTS[index : index + 2]) for index, name in enumerate(_LAYOUT)}
MASK_BLOCKS = ("outline", "skin")
FRUIT_WIDTH = _STARTS[-1]
PHOTO_WIDTH = LAYER_WIDTH + measured.COLOUR_VALUES

_SIDE = 11 * PATCH
_EXPANSION = 1.3
_THUMBNAIL = 8 * PATCH
_BATCH = 4
_SKIN_PIXELS = 3000


def _disc(share_of_box: float) -> measured.Region:
    steps = (np.arange(_SIDE) + 0.5 - _SIDE / 2) / (_SIDE / 2 / _EXPANSION)
    inside: measured.Region = np.hypot(steps[None], steps[:, None]) <= share_of_box
    return inside


def _patch_weights(region: measured.Region) -> Features:
    counts = region.reshape(_SIDE // PATCH, PATCH, -1, PATCH).sum(axis=(1, 3))
    return np.asarray(counts / counts.sum(), np.float32)


_CENTRE = _patch_weights(_disc(0.6))
_RIM = _patch_weights(_disc(1) & ~_disc(0.6))
_BODY = _disc(0.8)[::2, ::2]


class FruitDescriber:
    """Describes fruit and photos on one core. Not for two threads at once.

    Vectors can be compared only within one `version`. When the network's weights can't be had,
    its blocks are zero and `notice` says so.
    """

    def __init__(self, cache: Path | None = None) -> None:
        self.notice: str | None = None
        self._backbone: FrozenBackbone | None = None
        try:
            self._backbone = FrozenBackbone(threads=1)
        except PunnetError as error:
            self.notice = f"Suggested grades rest on colour and shape alone. {error}"
        self.version = f"{NAME if self._backbone else 'measured'}-2"

    def describe(self, photo: LabelledPhoto, which: Sequence[int]) -> Features:
        """(len(which), FRUIT_WIDTH) for those of `photo.fruit`. Raises BadPhoto.

        A fruit's vector depends on its box, its mask and the other boxes of its photo.
        """
        features = np.zeros((len(which), FRUIT_WIDTH), np.float32)
        if not len(which):
            return features
        boxes = clip(as_boxes([fruit.xyxy for fruit in photo.fruit]), photo.width, photo.height)
        smallest = max((boxes[:, 2:] - boxes[:, :2]).max(axis=1).min(), 1)
        pixels = decode(photo.path, int(max(photo.width, photo.height) * min(1, _SIDE / smallest)))
        zoom = (pixels.shape[1] / photo.width, pixels.shape[0] / photo.height) * 2
        for start in range(0, len(which), _BATCH):
            rows, batch = features[start : start + _BATCH], which[start : start + _BATCH]
            crops = np.stack([_square_crop(pixels, tuple(boxes[index] * zoom)) for index in batch])
            self._fill_network_blocks(rows, crops)
            for row, index, crop in zip(rows, batch, crops, strict=True):
                row[BLOCKS["colour"]] = measured.colour(crop[::2, ::2][_BODY])
                around = measured.surroundings(boxes, index, photo.width, photo.height)
                row[BLOCKS["surroundings"]] = around
                if (mask := photo.fruit[index].mask) and (bitmap := mask.bitmap()):
                    _fill_mask_blocks(row, bitmap, pixels, zoom[0])
        for name, (_, scale) in _LAYOUT.items():
            features[:, BLOCKS[name]] *= scale
        return features

    def describe_photo(self, photo: LabelledPhoto) -> Features:
        """(PHOTO_WIDTH,) for the photo as a whole, whatever its labels. Raises BadPhoto."""
        thumbnail = resize(decode(photo.path, _THUMBNAIL), _THUMBNAIL, _THUMBNAIL)
        whole = np.zeros(LAYER_WIDTH)
        if self._backbone:
            whole = self._backbone(thumbnail[None])[0, ..., LAYER_WIDTH:].mean(axis=(0, 1))
        colour = measured.colour(thumbnail.reshape(-1, 3))
        return np.concatenate([whole * _LAYOUT["centre"][1], colour / 4], dtype=np.float32)

    def _fill_network_blocks(self, rows: Features, crops: Pixels) -> None:
        if self._backbone:
            early, late = np.split(self._backbone(crops), 2, axis=3)
            # Channels are redundant: half of them are enough for the lesser blocks.
            for name, patches, weights in (
                ("centre", late, _CENTRE),
                ("rim", late[..., ::2], _RIM),
                ("texture", early[..., ::2], _CENTRE),
            ):
                rows[:, BLOCKS[name]] = np.einsum("nyxc,yx->nc", patches, weights)


def has_mask(features: Features) -> NDArray[np.bool_]:
    """(N,) whether each of the (N, FRUIT_WIDTH) fruit had a mask."""
    return np.asarray(features[:, BLOCKS["outline"]].any(axis=1))


def hidden_shares(features: Features) -> Features:
    """(N,) what the outlines of (N, FRUIT_WIDTH) fruit with masks say is hidden."""
    return np.asarray(features[:, BLOCKS["outline"]][:, -1] / _LAYOUT["outline"][1]) ** 2


def _square_crop(pixels: Pixels, xyxy: Box) -> Pixels:
    """The shared crop, centred on the box and stretched until the box is square.

    Every fruit then fills the same patches, and what lies beyond the photo's edge shows as grey.
    """
    corners = np.reshape(xyxy, (2, 2))
    sides = np.maximum(corners[1] - corners[0], 1)
    reach = np.ceil(sides * _EXPANSION).astype(int) + 2
    origin = np.floor(corners.mean(axis=0) - reach / 2)
    shift = np.column_stack([np.eye(2), -origin])
    around = cv2.warpAffine(
        pixels, shift, reach.tolist(), flags=cv2.INTER_NEAREST, borderValue=(PAD_GREY,) * 3
    )
    crop = crop_fruit(np.asarray(around), tuple((corners - origin).ravel()), _SIDE, _EXPANSION)
    x, y = np.minimum(_SIDE * (1 - sides / sides.max()) / 2, _SIDE / 2 - 1).astype(int)
    return resize(crop[y : _SIDE - y, x : _SIDE - x], _SIDE, _SIDE)


def _fill_mask_blocks(row: Features, bitmap: Bitmap, pixels: Pixels, zoom: float) -> None:
    inside = bitmap.array()
    if not inside.any():
        return
    row[BLOCKS["outline"]] = measured.outline(inside)
    places = np.flatnonzero(inside)
    down, across = np.divmod(places[:: 1 + len(places) // _SKIN_PIXELS], bitmap.width)
    down = ((down + bitmap.y) * zoom).astype(int).clip(max=pixels.shape[0] - 1)
    across = ((across + bitmap.x) * zoom).astype(int).clip(max=pixels.shape[1] - 1)
    row[BLOCKS["skin"]] = measured.colour(pixels[down, across])
