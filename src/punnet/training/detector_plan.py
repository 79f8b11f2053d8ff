"""Chooses the detector that suits the labels, the time and the weights that can be had."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from punnet.core.errors import PunnetError
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.recipe import Recipe
from punnet.core.scored import DETECTOR, ModelCard
from punnet.models import features_backbone
from punnet.models.backbones import RANDOM_WEIGHTS, Backbone, WeightsUnavailable
from punnet.models.yolo import (
    STATE_FILE,
    YOLO11N,
    build_yolo,
    fetch_yolo_weights,
    save_yolo,
    yolo11n_from,
)
from punnet.scoring.runtime import read_card
from punnet.training.detector import choose_size, train_yolo
from punnet.training.fit import Run
from punnet.training.plan import Plan, best_backbone, from_scratch

MIN_FRUIT = 5
FEW_PHOTOS = 20


def plan_detector(dataset: Dataset, recipe: Recipe, previous: Path | None, cache: Path) -> Plan:
    """Raises PunnetError when `train` has too few boxes on complete photos."""
    photos = [photo for photo in dataset.split("train") if photo.complete]
    if (fruit := sum(len(photo.fruit) for photo in photos)) < MIN_FRUIT:
        raise PunnetError(
            f"Complete photos in the train split hold {fruit} fruit, and a detector needs"
            f" {MIN_FRUIT}. Box every fruit in a few photos and mark them complete."
        )
    if previous and (resumed := _from_previous(previous, photos, recipe)):
        return resumed
    missing = None
    if recipe.pretrained and recipe.detector in ("auto", "yolo11n"):
        try:
            network = yolo11n_from(fetch_yolo_weights(recipe.yolo_weights))
            return _yolo(network, YOLO11N, recipe.yolo_weights, photos, recipe)
        except WeightsUnavailable as error:
            missing = error
    if recipe.detector == "yolo11n":
        notes = (from_scratch(missing, DETECTOR),) if missing else ()
        return _yolo(build_yolo(), YOLO11N, RANDOM_WEIGHTS, photos, recipe, notes)

    notes = (f"{missing}, so the detector is built on another network.",) if missing else ()
    if recipe.detector == "quick" or (missing and len(photos) < FEW_PHOTOS):
        try:
            features_backbone.Backbone(cache, threads=1)  # fetches its weights, or says why not
            return _quick(photos, cache, notes)
        except PunnetError as error:
            notes += (f"{error} Until then, YOLO takes the quick detector's place.",)
    backbone, lacking = best_backbone(recipe.detector_backbone, recipe.pretrained, DETECTOR)
    network = build_yolo(backbone)
    return _yolo(network, _on_backbone(recipe), backbone.source, photos, recipe, notes + lacking)


def _on_backbone(recipe: Recipe) -> str:
    return f"{YOLO11N}+{recipe.detector_backbone}"


def _from_previous(folder: Path, photos: Sequence[LabelledPhoto], recipe: Recipe) -> Plan | None:
    card = read_card(folder)
    if card.architecture == YOLO11N and recipe.detector in ("auto", "yolo11n"):
        network = build_yolo()
    elif card.architecture == _on_backbone(recipe) and recipe.detector in (
        "auto",
        "yolo11n-backbone",
    ):
        network = build_yolo(Backbone(recipe.detector_backbone, pretrained=False))
    else:
        return None
    network.load_state_dict(torch.load(folder / STATE_FILE, weights_only=True))
    return _yolo(network, card.architecture, f"model {folder.name}", photos, recipe, tuned=True)


def _yolo(
    network: nn.Module,
    architecture: str,
    start: str,
    photos: Sequence[LabelledPhoto],
    recipe: Recipe,
    notes: tuple[str, ...] = (),
    tuned: bool = False,
) -> Plan:
    size = recipe.detector_size or choose_size(photos)
    all_pretrained = tuned or start == recipe.yolo_weights

    def train(run: Run) -> ModelCard:
        followed, left_out = train_yolo(network, all_pretrained, photos, size, run)
        save_yolo(network, size, run.folder)
        return ModelCard(
            component=DETECTOR,
            architecture=architecture,
            input_size=size,
            seed=run.seed,
            starting_weights=start,
            recipe=followed,
            notes=tuple(left_out),
        )

    return Plan(architecture, train, notes)


def _quick(photos: Sequence[LabelledPhoto], cache: Path, notes: tuple[str, ...]) -> Plan:
    from punnet.training.quick_detector import train_quick_detector

    def train(run: Run) -> ModelCard:
        train_quick_detector(
            photos,
            run.folder,
            cache=cache,
            seconds=run.seconds_left,
            seed=run.seed,
            on_progress=run.on_progress,
        )
        return read_card(run.folder)

    return Plan("quick", train, notes)
