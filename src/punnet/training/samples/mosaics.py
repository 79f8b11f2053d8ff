"""Training pictures for the detector: mosaics of windows cut from complete photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes, areas, as_boxes, clip
from punnet.core.crops import PAD_GREY
from punnet.core.images import Pixels, decode
from punnet.core.labelled import LabelledPhoto
from punnet.core.schema import RIPENESS
from punnet.training.samples.cameras import cross_with_stems, from_another_camera
from punnet.training.samples.lighting import relight

_ON_FRUIT = 0.7
_ZOOM = 0.4
# Another farm's camera often stands further back, so some windows shrink the fruit much more.
_FROM_AFAR, _FURTHEST = 0.25, 0.9
_STRETCH = 0.35
_ON_ITS_SIDE = 0.25
_PADDED = 0.2
_MIN_VISIBLE = 0.2
_MIN_SIDE = 3


@dataclass(frozen=True, slots=True)
class Picture:
    """An (H, W, 3) picture and the (N, 4) boxes of all its fruit.

    `classes` and `sureness` are (N,). A box that a person drew has a sureness of 1.
    """

    pixels: Pixels
    xyxy: Boxes
    classes: NDArray[np.intp]
    sureness: NDArray[np.float64]


class Pictures(Protocol):
    def draw(self) -> Picture: ...


def load_picture(photo: LabelledPhoto, size: int, levels: Sequence[str] = ()) -> Picture:
    """The photo with its longer side at `size`, as the detector will be shown it.

    A fruit's class is the place of its ripeness in `levels`, or `len(levels)` if it has none.
    """
    zoom = size / max(photo.width, photo.height)
    shape = max(1, round(photo.width * zoom)), max(1, round(photo.height * zoom))
    pixels = cv2.resize(decode(photo.path, size), shape, interpolation=cv2.INTER_AREA)
    grades = [fruit.grades.get(RIPENESS) for fruit in photo.fruit]
    classes = [levels.index(grade) if grade in levels else len(levels) for grade in grades]
    xyxy = as_boxes([fruit.xyxy for fruit in photo.fruit]) * zoom
    sureness = np.array([fruit.sureness for fruit in photo.fruit])
    return Picture(np.asarray(pixels), xyxy, np.array(classes, np.intp), sureness)


def mosaic(
    scenes: Pictures,
    side: int,
    random: np.random.Generator,
    pieces: int,
    *,
    keep_hue: bool = False,
) -> Picture:
    """A square of `pieces` × `pieces` windows, each from a random photo.

    With `keep_hue`, for a detector that grades ripeness too, fruit are not recoloured or hidden.
    """
    pixels = np.empty((side, side, 3), np.uint8)
    cuts = (np.arange(1, pieces) + random.uniform(-0.4, 0.4, (2, pieces - 1))) * side / pieces
    across, down = ([0, *row, side] for row in cuts.astype(int).tolist())
    boxes, classes, sureness = [], [], []
    for left, right in pairwise(across):
        for top, bottom in pairwise(down):
            piece = window(scenes.draw(), right - left, bottom - top, random)
            lit = relight(piece.pixels, random, keep_hue=keep_hue)
            pixels[top:bottom, left:right] = lit if keep_hue else from_another_camera(lit, random)
            boxes.append(piece.xyxy + np.array([left, top, left, top]))
            classes.append(piece.classes)
            sureness.append(piece.sureness)
    xyxy = np.concatenate(boxes)
    if not keep_hue:
        cross_with_stems(pixels, xyxy, random)
    if random.random() < _ON_ITS_SIDE:
        pixels, xyxy = np.asarray(cv2.transpose(pixels)), xyxy[:, [1, 0, 3, 2]]
    return pad(Picture(pixels, xyxy, np.concatenate(classes), np.concatenate(sureness)), random)


def pad(scene: Picture, random: np.random.Generator) -> Picture:
    """Now and then greys the right or bottom edge, in place, as scoring does to fill its stride.

    A detector that has never seen that strip finds a row of fruit along it.
    """
    strips = random.integers(1, 32, 2) * (random.random(2) < _PADDED)
    height, width = (scene.pixels.shape[:2] - strips).tolist()
    scene.pixels[height:] = scene.pixels[:, width:] = PAD_GREY
    return _in_view(scene, width, height)


def window(scene: Picture, width: int, height: int, random: np.random.Generator) -> Picture:
    """A zoomed, stretched and perhaps mirrored part of `scene`, more often than not with fruit.

    Most of a photo is leaves, so aiming at fruit teaches more for each pixel computed.
    """
    stretch = random.uniform(-_STRETCH, _STRETCH) / 2
    zoom = np.exp(random.uniform(-_ZOOM, _ZOOM) + np.array([stretch, -stretch]))
    if random.random() < _FROM_AFAR:
        zoom *= np.exp(-random.uniform(0, _FURTHEST))
    size = np.array([width, height])
    spare = np.array(scene.pixels.shape[1::-1]) * zoom - size
    corner = random.random(2) * spare
    if len(scene.xyxy) and random.random() < _ON_FRUIT:
        aim = random.choice(scene.xyxy, p=scene.sureness / scene.sureness.sum())
        centre = aim.reshape(2, 2).mean(0) * zoom
        corner = centre - random.uniform(0.15, 0.85, 2) * size
        corner = corner.clip(np.minimum(spare, 0), np.maximum(spare, 0))
    shift = -corner
    if random.random() < 0.5:
        zoom[0], shift[0] = -zoom[0], width - shift[0]
    # OpenCV counts from pixel centres, and boxes from their corners.
    matrix = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])
    pixels = cv2.warpAffine(scene.pixels, matrix, (width, height), borderValue=(PAD_GREY,) * 3)
    whole = np.sort(scene.xyxy.reshape(-1, 2, 2) * zoom + shift, axis=1).reshape(-1, 4)
    return _in_view(replace(scene, pixels=np.asarray(pixels), xyxy=whole), width, height)


def _in_view(scene: Picture, width: int, height: int) -> Picture:
    seen = clip(scene.xyxy, width, height)
    kept = areas(seen) >= _MIN_VISIBLE * areas(scene.xyxy)
    kept &= (seen[:, 2:] - seen[:, :2]).min(axis=1) >= _MIN_SIDE
    return Picture(scene.pixels, seen[kept], scene.classes[kept], scene.sureness[kept])
