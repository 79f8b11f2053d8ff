"""Makes an INT8 copy of a model, and times it beside the full one."""

import math
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from punnet.core.boxes import as_boxes
from punnet.core.images import Pixels
from punnet.core.labelled import LabelledPhoto
from punnet.core.scored import DETECTOR, SMALL_DETECTOR, ModelCard, write_card
from punnet.models.int8 import quantize
from punnet.scoring.detection import detector_input
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.scoring.tiles import needs_tiles

_CALIBRATION_PHOTOS = 32
_CROPS_PER_PHOTO = 4
_TIMED_CALLS = 20


def int8_copy(folder: Path, train: Sequence[LabelledPhoto], target: Path) -> None:
    """Write the copy to `target`, with its ranges from `train`.

    The copy keeps the torch weights, so training and exports go on from those.
    """
    card = read_card(folder)
    with_fruit = [photo for photo in train if photo.fruit]
    chosen = np.random.default_rng(0).permutation(len(with_fruit))[:_CALIBRATION_PHOTOS]
    inputs = [_input_from(with_fruit[index], card) for index in chosen]
    shutil.copytree(folder, target)
    quantize(folder, inputs, target, plain=card.architecture == SMALL_DETECTOR)
    card.recipe["precision"] = "INT8"
    write_card(card, target)


def speed_ups(fast: Path, others: Sequence[Path], photo: LabelledPhoto) -> list[float]:
    """How many times as fast as each of the `others` it runs here, on a photo with fruit."""
    inputs = {one: _input_from(photo, read_card(one))[:1] for one in (fast, *others)}
    networks = {one: openvino_runtime(cores=1)(one, own.shape) for one, own in inputs.items()}
    least = dict.fromkeys(inputs, math.inf)
    for folder in [*inputs] * _TIMED_CALLS:  # in turns, so that other work slows all alike
        started = time.perf_counter()
        networks[folder](inputs[folder])
        least[folder] = min(least[folder], time.perf_counter() - started)
    return [least[one] / least[fast] for one in others]


def _input_from(photo: LabelledPhoto, card: ModelCard) -> Pixels:
    opened, size = OpenPhoto(photo.path), card.input_size
    xyxy = as_boxes([fruit.xyxy for fruit in photo.fruit])
    if card.component != DETECTOR:
        return opened.crops(xyxy.take(range(_CROPS_PER_PHOTO), axis=0, mode="wrap"), size)
    if not (card.tile and needs_tiles(photo.width, photo.height, card.tile)):
        return detector_input(opened.resized(size), card)
    zoom = size / card.tile
    left, top = (xyxy[0, :2] * zoom - size / 2).clip(0).astype(int)
    seen = opened.resized(round(max(photo.width, photo.height) * zoom))
    return detector_input(seen[top : top + size, left : left + size], card)
