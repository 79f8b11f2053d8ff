"""Chooses the detector that suits the labels, the time and the weights that can be had."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.minimums import DETECTOR_FRUIT, FEW_PHOTOS
from punnet.core.scored import DETECTOR, QUICK_DETECTOR, ModelCard
from punnet.core.settings.deim import DEIM_CMFNET
from punnet.core.settings.training import Recipe
from punnet.models.backbones import RANDOM_WEIGHTS
from punnet.models.features.backbone import backbone_graph
from punnet.models.weights import WeightsUnavailable, fetch
from punnet.models.yolo import (
    YOLO11N,
    build_yolo,
    save_yolo,
    trainable_yolo,
    yolo11n_from,
)
from punnet.scoring.runtime import read_card
from punnet.training.detectors.lessons import Lessons
from punnet.training.detectors.quick.train import train_quick_detector
from punnet.training.detectors.yolo import Start, choose_size, train_yolo
from punnet.training.loop.fit import TrainingRun
from punnet.training.loop.plan import Plan, best_backbone, from_scratch, was_pretrained

_STAND_IN_RETIRES = (
    "YOLO11n's pretrained weights can now be had, so this detector starts from them. To go on from"
    ' the detector in use instead, set detector = "yolo11n-backbone" under [training].'
)


def plan_detector(
    dataset: Dataset,
    recipe: Recipe,
    previous: Path | None,
    cache: Path,
    device: str = "cpu",
    *,
    pool: Sequence[LabelledPhoto] = (),
    site: str | None = None,
) -> Plan:
    """Raises PunnetError when `train` has too few boxes on complete photos.

    YOLO also learns from the `pool`, which a teacher has boxed, and attends most to a `site`.
    """
    photos = [photo for photo in dataset.split("train") if photo.complete]
    if (fruit := sum(len(photo.fruit) for photo in photos)) < DETECTOR_FRUIT:
        raise PunnetError(
            f"The complete training photos hold {fruit} fruit, and a detector needs"
            f" {DETECTOR_FRUIT}. Box every fruit in a few photos and mark them complete."
        )
    in_use = read_card(previous).architecture if previous else None
    if (in_use if recipe.detector == "auto" else recipe.detector) == DEIM_CMFNET:
        from punnet.training.detectors.deim.plan import plan_deim

        return plan_deim(dataset, photos, recipe, previous, device)
    start = _previous_start(previous, recipe) if previous else None
    notes: tuple[str, ...] = ()
    if previous and start and site:
        lessons = Lessons(photos, pool, site, teaches_itself=True)
        return _yolo(start, lessons, recipe, read_card(previous).input_size, ())
    if start and start.pretrained and start.stands_in:
        # A download that failed once must not keep the project on the stand-in for good.
        with suppress(WeightsUnavailable):
            start, notes = _published_start(recipe), (_STAND_IN_RETIRES,)
    elif start is None or not start.pretrained:
        fresh, notes = _fresh_start(recipe, few=len(photos) < FEW_PHOTOS and not pool)
        if fresh is None:
            return _quick(photos, cache, notes)
        if start is None or fresh.pretrained:
            start = fresh
    size = recipe.detector_size or choose_size(photos)
    return _yolo(start, Lessons(photos, pool, site), recipe, size, notes)


def goes_on_from(previous: Path, recipe: Recipe) -> bool:
    """Whether it is a YOLO of the kind that this recipe trains further."""
    kinds = {YOLO11N: "yolo11n", _on_backbone(recipe): "yolo11n-backbone"}
    kind = kinds.get(read_card(previous).architecture)
    return kind is not None and recipe.detector in ("auto", kind)


def _published_start(recipe: Recipe) -> Start:
    network = yolo11n_from(fetch(recipe.yolo_weights))
    return Start(network, YOLO11N, recipe.yolo_weights, pretrained=True, detects=True)


def _fresh_start(recipe: Recipe, *, few: bool) -> tuple[Start | None, tuple[str, ...]]:
    """The best network that can be had, or None for the quick detector, and what was missed."""
    missing = None
    if recipe.pretrained and recipe.detector in ("auto", "yolo11n"):
        try:
            return _published_start(recipe), ()
        except WeightsUnavailable as error:
            missing = error
    if recipe.detector == "yolo11n":
        start = Start(build_yolo(), YOLO11N, RANDOM_WEIGHTS, pretrained=False, detects=False)
        return start, (from_scratch(missing, DETECTOR),) if missing else ()

    notes = [f"{missing.what}, so this detector is built on another network."] if missing else []
    if recipe.detector == QUICK_DETECTOR or (missing and few):
        try:
            backbone_graph()  # fetches its weights, or says why not
            return None, tuple(notes)
        except PunnetError as error:
            notes.append(f"{error} Until then, YOLO takes the quick detector's place.")
    backbone, lacking = best_backbone(recipe.detector_backbone, recipe.pretrained, DETECTOR)
    pretrained = backbone.source != RANDOM_WEIGHTS
    start = Start(build_yolo(backbone), _on_backbone(recipe), backbone.source, pretrained, False)
    return replace(start, stands_in=missing is not None), (*notes, *lacking)


def _previous_start(folder: Path, recipe: Recipe) -> Start | None:
    if not goes_on_from(folder, recipe):
        return None
    card = read_card(folder)
    network = trainable_yolo(folder, card.architecture)
    start = Start(network, card.architecture, f"model {folder.name}", was_pretrained(card), True)
    # Older cards don't say whether the backbone was chosen or stood in. Mostly it stood in.
    stands_in = card.architecture != YOLO11N and card.recipe.get("stands_in", True)
    return replace(start, stands_in=stands_in and recipe.detector == "auto" and recipe.pretrained)


def _on_backbone(recipe: Recipe) -> str:
    return f"{YOLO11N}+{recipe.detector_backbone}"


def _yolo(
    start: Start, lessons: Lessons, recipe: Recipe, size: int, notes: tuple[str, ...]
) -> Plan:
    def train(run: TrainingRun) -> ModelCard:
        followed, left_out = train_yolo(start, lessons, size, run, recipe.yolo)
        save_yolo(start.network, size, run.folder)
        return ModelCard(
            component=DETECTOR,
            architecture=start.architecture,
            input_size=size,
            seed=run.seed,
            starting_weights=start.source,
            recipe={**followed, "pretrained": start.pretrained, "stands_in": start.stands_in},
            notes=tuple(left_out),
        )

    return Plan(start.architecture, train, notes)


def _quick(photos: Sequence[LabelledPhoto], cache: Path, notes: tuple[str, ...]) -> Plan:
    def train(run: TrainingRun) -> ModelCard:
        train_quick_detector(
            photos,
            run.folder,
            cache=cache,
            seconds=run.seconds_left,
            seed=run.seed,
            steps=run.steps,
            on_progress=run.on_progress,
        )
        return read_card(run.folder)

    return Plan(QUICK_DETECTOR, train, notes)
