"""Makes an INT8 copy of a model, and times it beside the original."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from punnet.core.boxes import as_boxes
from punnet.core.images import Pixels
from punnet.core.labelled import LabelledPhoto
from punnet.core.scored import DETECTOR, ModelCard
from punnet.models.int8 import quantize
from punnet.scoring.detection import detector_input
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.scoring.scorer import CROPS_PER_BATCH
from punnet.scoring.tiles import needs_tiles

_CALIBRATION_PHOTOS = 32
_TIMED_CALLS = 20


def int8_copy(folder: Path, train: Sequence[LabelledPhoto], target: Path) -> float:
    """Write the copy to `target`, with its ranges from `train`. Gives how many times faster it is.

    The copy keeps the torch weights, so training and exports go on from those.
    """
    card = read_card(folder)
    with_fruit = [photo for photo in train if photo.fruit]
    chosen = np.random.default_rng(0).permutation(len(with_fruit))[:_CALIBRATION_PHOTOS]
    inputs = [_input_from(with_fruit[index], card) for index in chosen]
    shutil.copytree(folder, target)
    quantize(folder, inputs, target)
    networks = [openvino_runtime(cores=1)(own, inputs[0].shape) for own in (folder, target)]
    seconds = np.empty((_TIMED_CALLS, 2))
    for call, side in np.ndindex(seconds.shape):  # in turns, so that other work slows both alike
        started = time.process_time()
        networks[side](inputs[0])
        seconds[call, side] = time.process_time() - started
    before, after = np.median(seconds, axis=0)
    return float(before / after)


def _input_from(photo: LabelledPhoto, card: ModelCard) -> Pixels:
    opened, size = OpenPhoto(photo.path), card.input_size
    xyxy = as_boxes([fruit.xyxy for fruit in photo.fruit])
    if card.component != DETECTOR:
        return opened.crops(xyxy.take(range(CROPS_PER_BATCH), axis=0, mode="wrap"), size)
    if not (card.tile and needs_tiles(photo.width, photo.height, card.tile)):
        return detector_input(opened.resized(size), card)
    zoom = size / card.tile
    left, top = (xyxy[0, :2] * zoom - size / 2).clip(0).astype(int)
    seen = opened.resized(round(max(photo.width, photo.height) * zoom))
    return detector_input(seen[top : top + size, left : left + size], card)
