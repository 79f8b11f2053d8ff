"""Trains YOLO11n with Ultralytics' network and loss in Punnet's own loop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from punnet.core.boxes import areas
from punnet.core.labelled import LabelledPhoto
from punnet.models.backbones import Backbone, from_pixels
from punnet.models.yolo import Yolo, YoloLoss, score_layers
from punnet.training.loop.fit import TrainingRun, fit, steps_for
from punnet.training.loop.freezing import freeze_costly_layers
from punnet.training.loop.hardware import mixed_precision
from punnet.training.loop.optimiser import Optimiser
from punnet.training.loop.working_set import WorkingSet
from punnet.training.samples.mosaics import load_picture, mosaic

BATCH = 8
RATE = 2e-3
PRETRAINED_RATE = 6e-4
PASSES = 500
PLAIN_FROM = 0.85  # the end of the schedule has no mosaics, like the photos to come
_SMALL_FRUIT_PIXELS = 28
_SIZES = (320, 1280)


@dataclass(frozen=True, slots=True)
class Start:
    """A network to train, with weights from `source`. It `detects` if its head is trained too.

    It `stands_in` if it was chosen only because YOLO11n's own weights could not be had.
    """

    network: Yolo
    architecture: str
    source: str
    pretrained: bool
    detects: bool
    stands_in: bool = False


def fruit_sizes(photos: Sequence[LabelledPhoto]) -> list[float]:
    """Each fruit's side as a share of its photo's longer side."""
    return [
        math.sqrt(area) / max(photo.width, photo.height)
        for photo in photos
        for area in areas([fruit.xyxy for fruit in photo.fruit])
    ]


def choose_size(photos: Sequence[LabelledPhoto]) -> int:
    """The input size at which nine fruit in ten are large enough to find.

    Photos are not enlarged beyond their own size, which would cost time and add nothing.
    """
    wanted = _SMALL_FRUIT_PIXELS / max(float(np.quantile(fruit_sizes(photos), 0.1)), 1e-6)
    native = float(np.median([max(photo.width, photo.height) for photo in photos]))
    return 32 * math.ceil(float(np.clip(min(wanted, native), *_SIZES)) / 32)


def window_side(photos: Sequence[LabelledPhoto], size: int) -> int:
    """The side of a training picture: room for two large fruit, and no more than the input."""
    large = float(np.quantile(fruit_sizes(photos), 0.9)) * size
    return min(size, 32 * math.ceil(max(256, 2 * large) / 32))


def train_yolo(
    start: Start, photos: Sequence[LabelledPhoto], size: int, run: TrainingRun
) -> tuple[dict[str, Any], list[str]]:
    """Train the network in place on complete `photos`. Gives the recipe followed, and notes."""
    network = start.network
    random, device = np.random.default_rng(run.seed), torch.device(run.device)
    pictures = WorkingSet(photos, lambda photo: [load_picture(photo, size)], random)
    side = window_side(photos, size)
    network.train().to(device, memory_format=torch.channels_last)
    criterion = YoloLoss(network)

    def next_loss(done: float) -> Tensor:
        pictures.refresh()
        pieces = [2 if done < PLAIN_FROM and random.random() < 0.7 else 1 for _ in range(BATCH)]
        batch = [mosaic(pictures, side, random, count) for count in pieces]
        pixels = torch.from_numpy(np.stack([picture.pixels for picture in batch])).to(device)
        with mixed_precision(device):
            raw = network(from_pixels(pixels))
        return criterion(raw, [one.xyxy / side for one in batch], [one.sureness for one in batch])

    rates: dict[nn.Module, float] = {}
    for part in network.modules():
        if isinstance(part, Backbone) and start.pretrained:
            freeze_costly_layers(part)
            rates[part] = PRETRAINED_RATE
        elif isinstance(part, nn.BatchNorm2d):
            part.momentum = 0.1  # Ultralytics' 0.03 leaves a short run with stale statistics.
    if not start.detects:
        # Scores start near zero. At the usual rate, a short run would be sure of no box.
        rates |= dict.fromkeys(score_layers(network), 8 * RATE)
    optimiser = Optimiser(
        {**rates, network: PRETRAINED_RATE if start.pretrained and start.detects else RATE}
    )
    steps = fit(network, optimiser, next_loss, run, steps_for(len(photos), PASSES, BATCH))
    return {"steps": steps, "batch": BATCH, "window": side, "photos": len(photos)}, pictures.notes
