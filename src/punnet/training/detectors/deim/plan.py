"""Chooses DEIM-CMFNet's classes, size and starting weights, and makes the finished model of it."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, ModelCard
from punnet.core.settings.deim import DEIM_CMFNET
from punnet.core.settings.training import Recipe
from punnet.models.backbones import RANDOM_WEIGHTS
from punnet.models.deim.deployed import load_deim, save_deim
from punnet.models.deim.dfine import pretrained_dfine, random_dfine
from punnet.models.deim.network import DeimCmfNet
from punnet.models.weights import WeightsUnavailable
from punnet.scoring.runtime import read_card
from punnet.training.detectors.deim.calibration import calibrate_deim
from punnet.training.detectors.deim.train import train_deim
from punnet.training.detectors.yolo import choose_size, fruit_sizes
from punnet.training.graders import calibration
from punnet.training.loop.fit import TrainingRun
from punnet.training.loop.plan import Plan, from_scratch, was_pretrained

# A detector's ripeness takes the grader's place, and it needs more examples than a grader does.
MIN_FRUIT_PER_LEVEL = 10
_MEDIAN_FRUIT_PIXELS = 32
_SMALLEST_SIZE = 256


def plan_deim(
    dataset: Dataset,
    photos: Sequence[LabelledPhoto],
    recipe: Recipe,
    previous: Path | None,
    device: str,
) -> Plan:
    """The plan for training on `photos`, the complete ones of the dataset's train split."""
    levels, ungraded = _levels(dataset, photos)
    network, source, pretrained, missed = _start(recipe, levels, previous)
    size = recipe.deim.size or recipe.detector_size or _size(photos, device)
    held_out = [photo for photo in dataset.split("val") if photo.complete]
    enough = sum(len(photo.fruit) for photo in held_out) >= calibration.MIN_FRUIT

    def train(run: TrainingRun) -> ModelCard:
        followed, left_out = train_deim(
            network, photos, levels, recipe.deim, run, size=size, pretrained=pretrained
        )
        calibrate_deim(network, held_out if enough else photos, levels, size)
        save_deim(network, size, run.folder)
        return ModelCard(
            component=DETECTOR,
            architecture=DEIM_CMFNET,
            input_size=size,
            square=True,
            levels=levels,
            seed=run.seed,
            starting_weights=source,
            recipe={**followed, "pretrained": pretrained},
            notes=tuple(left_out),
        )

    return Plan(DEIM_CMFNET, train, ungraded + missed)


def _levels(
    dataset: Dataset, photos: Sequence[LabelledPhoto]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The ripeness levels if all can be learnt, or else none, with a note."""
    if RIPENESS not in dataset.attributes:
        return (), ()
    levels = dataset.attributes[RIPENESS].ids
    counts = Counter(fruit.grades.get(RIPENESS) for photo in photos for fruit in photo.fruit)
    rarest = min(levels, key=counts.__getitem__)
    if counts[rarest] >= MIN_FRUIT_PER_LEVEL:
        return levels, ()
    return (), (
        f"Complete training photos hold {counts[rarest]} fruit of ripeness '{rarest}', so the"
        f" detector gives no ripeness. It will once each level has {MIN_FRUIT_PER_LEVEL}.",
    )


def _start(
    recipe: Recipe, levels: tuple[str, ...], previous: Path | None
) -> tuple[DeimCmfNet, str, bool, tuple[str, ...]]:
    """The network, where its weights are from, whether they were ever pretrained, and notes."""
    classes, parts = max(len(levels), 1), recipe.deim.parts
    resumed, notes = None, []
    if previous and (last := read_card(previous)).architecture == DEIM_CMFNET:
        network = load_deim(previous)
        if (network.parts, last.levels) == (parts, levels):
            resumed = network, f"model {previous.name}", was_pretrained(last), ()
    if resumed and resumed[2]:
        return resumed
    if recipe.pretrained:
        try:
            source = recipe.deim.weights
            return DeimCmfNet(pretrained_dfine(classes, source), parts), source, True, ()
        except WeightsUnavailable as error:
            notes.append(from_scratch(error, DETECTOR))
    if resumed:
        return resumed
    return DeimCmfNet(random_dfine(classes, "silu"), parts), RANDOM_WEIGHTS, False, tuple(notes)


def _size(photos: Sequence[LabelledPhoto], device: str) -> int:
    """YOLO's size on a GPU. A CPU learns more from many steps with the median fruit on two cells.

    Boxes are shares of the picture, so this network can't train on small windows as YOLO does.
    """
    size = choose_size(photos)
    if device != "cpu":
        return size
    enough = _MEDIAN_FRUIT_PIXELS / max(float(np.median(fruit_sizes(photos))), 1e-6)
    return min(size, max(_SMALLEST_SIZE, 32 * math.ceil(enough / 32)))
