"""Trains the small detector, on people's boxes and on what the full models say."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from punnet.core.crops import crop_fruit
from punnet.core.images import Pixels
from punnet.models.small_detector import CELL, SmallDetector, read_maps
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.training.detectors.cells import Assignment, assign, box_loss, favour_best
from punnet.training.detectors.lessons import Lessons, Mixture
from punnet.training.detectors.yolo import BATCH, PLAIN_FROM, window_side
from punnet.training.loop.fit import TrainingRun, fit, steps_for
from punnet.training.loop.hardware import mixed_precision
from punnet.training.loop.lanes import in_lanes
from punnet.training.loop.optimiser import Optimiser
from punnet.training.samples.mosaics import Picture, mosaic

RATE, PRETRAINED_RATE = 4e-3, 1.5e-3
PASSES = 500
_GRADE_WEIGHT = 0.15
# The share of pictures of which the graders see one fruit, as it is shown there, in its odd light.
# Grading them all would take a third of the time.
_GRADED = 0.6


class _Example(NamedTuple):
    """`odds` is (A, K): what the graders say of each cell's fruit, or zeros if nobody asked."""

    pixels: Pixels
    assigned: Assignment
    odds: NDArray[np.float32]


def distil(
    network: SmallDetector,
    lessons: Lessons,
    graders: Mapping[str, Path],
    size: int,
    run: TrainingRun,
) -> tuple[dict[str, Any], list[str]]:
    """Train the network in place, for photos seen at `size`. Gives the recipe, and notes."""
    random, device = np.random.default_rng(run.seed), torch.device(run.device)
    pictures, side = Mixture(lessons, size, random), window_side(lessons.labelled, size)
    sizes = {folder: read_card(folder).input_size for folder in graders.values()}
    teachers = [(openvino_runtime(cores=1)(one, (1, s, s, 3)), s) for one, s in sizes.items()]

    def example(picture: Picture) -> _Example:
        assigned = assign(picture.xyxy / CELL, side // CELL)
        sureness = np.append(picture.sureness, 0)[assigned.fruit]
        odds = np.zeros((len(picture.xyxy) + 1, sum(network.levels)), np.float32)
        if teachers and len(picture.xyxy) and random.random() < _GRADED:
            row = random.integers(len(picture.xyxy))
            box = tuple(picture.xyxy[row])
            said = [grade(crop_fruit(picture.pixels, box, s)[None]) for grade, s in teachers]
            odds[row] = np.hstack(said)
        assigned = assigned._replace(say=assigned.say * sureness)
        return _Example(picture.pixels, assigned, odds[assigned.fruit])

    def draw(done: float) -> Iterator[_Example]:
        pictures.refresh()
        pieces = (2 if done < PLAIN_FROM and random.random() < 0.7 else 1 for _ in range(BATCH))
        return (example(mosaic(pictures, side, random, count)) for count in pieces)

    network.train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:  # See `freeze_costly_layers`.
            layer.requires_grad_(False)
    optimiser = Optimiser({network.stages: PRETRAINED_RATE, network: RATE}, "muon")
    most = steps_for(len(lessons.labelled) + len(lessons.pool), PASSES, BATCH)
    with in_lanes(network, draw, lambda twin: partial(_loss, twin, device), BATCH) as next_loss:
        steps = fit(network, optimiser, next_loss, run, most)
    followed = {"steps": steps, "batch": BATCH, "window": side, "photos": len(lessons.labelled)}
    return followed | {"pool_photos": len(lessons.pool)} | optimiser.followed, pictures.notes


def _loss(network: SmallDetector, device: torch.device, batch: Sequence[_Example]) -> Tensor:
    def stacked(parts: Iterable[NDArray[Any]]) -> Tensor:
        return torch.from_numpy(np.stack(list(parts))).to(device)

    with mixed_precision(device):
        features = network.features(stacked(one.pixels for one in batch))
    xyxy, logits, grades = read_maps(network.exit(features.float()))
    assigned = [favour_best(one.assigned, xyxy[row], logits[row]) for row, one in enumerate(batch)]
    loss = box_loss(xyxy, logits, assigned)
    odds, share = stacked(one.odds for one in batch), stacked(one.share for one in assigned)
    graded = (share > 0) & odds.any(2)
    weights = share[graded].float() / share[graded].sum().clamp(min=1).float()
    parts = (one[graded].split(network.levels, 1) for one in (grades, odds))
    for own, wanted in zip(*parts, strict=True) if network.levels else ():
        loss = loss - _GRADE_WEIGHT * weights @ (wanted * own.log_softmax(1)).sum(1)
    return loss
