"""Trains YOLO11n with Ultralytics' network and loss in Punnet's own loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from punnet.core.boxes import areas
from punnet.core.images import Pixels
from punnet.core.labelled import LabelledPhoto
from punnet.core.scored import DETECTOR, ModelCard
from punnet.core.settings import Detection
from punnet.core.settings.descent import Descent
from punnet.models.backbones import Backbone, from_pixels
from punnet.models.yolo import YOLO11N, DeployedYolo, Yolo, YoloLoss, score_layers
from punnet.scoring.detection import Detector, Rows
from punnet.scoring.photo import OpenPhoto
from punnet.training.detectors.lessons import YOLO_SCALE, Lessons, Mixture
from punnet.training.loop.fit import TrainingRun, fit, steps_for
from punnet.training.loop.freezing import freeze_costly_layers
from punnet.training.loop.hardware import mixed_precision
from punnet.training.loop.lanes import in_lanes
from punnet.training.loop.optimiser import Optimiser
from punnet.training.samples.mosaics import Picture, mosaic

BATCH = 8
RATE = 2e-3
PRETRAINED_RATE = 6e-4
PASSES = 500
PLAIN_FROM = 0.85  # the end of the schedule has no mosaics, like the photos to come
# Where in the schedule the network boxes the pool itself, and how enlarged it sees the photos.
LOOKS = ((0.35, 1.25), (0.65, 1.0))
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
    start: Start, lessons: Lessons, size: int, run: TrainingRun, descent: Descent
) -> tuple[dict[str, Any], list[str]]:
    """Train the network in place. Gives the recipe followed, and notes."""
    network, photos, batch_size = start.network, lessons.labelled, descent.batch or BATCH
    random, device = np.random.default_rng(run.seed), torch.device(run.device)
    pictures = Mixture(lessons, size, random)
    side = window_side(photos, size)
    network.train().to(device, memory_format=torch.channels_last)
    looks = list(LOOKS) if lessons.pool else []

    def draw(done: float) -> Iterator[Picture]:
        if due := [zoom for at, zoom in looks if at <= done]:
            del looks[: len(due)]
            pictures.look_again(_finder(network, round(size * due[-1]), device))
        pictures.refresh()
        pieces = [
            2 if done < PLAIN_FROM and random.random() < 0.7 else 1 for _ in range(batch_size)
        ]
        return (mosaic(pictures, side, random, count) for count in pieces)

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
        {**rates, network: PRETRAINED_RATE if start.pretrained and start.detects else RATE},
        chosen=descent,
    )
    most = steps_for(len(photos) + len(lessons.pool), descent.passes or PASSES, batch_size)
    with in_lanes(network, draw, lambda twin: _loss_of(twin, device), batch_size) as next_loss:
        steps = fit(network, optimiser, next_loss, run, most)
    followed = {"steps": steps, "batch": batch_size, "window": side, "photos": len(photos)}
    return followed | optimiser.followed, pictures.notes


def _loss_of(network: Yolo, device: torch.device) -> Callable[[Sequence[Picture]], Tensor]:
    criterion = YoloLoss(network)

    def loss(batch: Sequence[Picture]) -> Tensor:
        pixels = torch.from_numpy(np.stack([picture.pixels for picture in batch])).to(device)
        with mixed_precision(device):
            raw = network(from_pixels(pixels))
        boxes = [one.xyxy / len(one.pixels) for one in batch]
        return criterion(raw, boxes, [one.sureness for one in batch])

    return loss


def _finder(network: Yolo, size: int, device: torch.device) -> Callable[[LabelledPhoto], Rows]:
    """Finds a photo's fruit as scoring would, with the network as it is now."""
    deployed = DeployedYolo(network)

    @torch.no_grad()
    def forward(pixels: Pixels) -> NDArray[np.float32]:
        return np.asarray(deployed(torch.from_numpy(pixels).to(device)).cpu())

    card = ModelCard(
        component=DETECTOR, architecture=YOLO11N, input_size=size, seed=0, starting_weights=""
    )
    detector = Detector(forward, card, Detection(confidence=YOLO_SCALE.faint))
    return lambda photo: detector(OpenPhoto(photo.path))
