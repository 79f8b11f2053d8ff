"""Fills in what a new model's card says of it after training: thresholds and figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.images import DECODER_VERSION
from punnet.core.labelled import LabelledPhoto, Split
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.scored import DETECTOR, ModelCard, write_card
from punnet.core.settings import Settings
from punnet.scoring.runtime import read_card
from punnet.training.evaluation.models import are_enough, evaluate_model
from punnet.training.evaluation.thresholds import choose_thresholds
from punnet.training.evaluation.trials import testing


def fill_card(
    folder: Path,
    held_out: Mapping[Split, Sequence[LabelledPhoto]],
    settings: Settings,
    on_progress: OnProgress = quietly,
    *,
    choose: bool = True,
) -> ModelCard:
    """Measure the model in `folder` on val and test. A copy of a model has nothing to `choose`."""
    card = read_card(folder)
    card.metrics = {}
    if choose:
        card.decoder = DECODER_VERSION
    for done, (split, photos) in enumerate(held_out.items()):
        on_progress(Progress(f"Evaluating {card.component}", done, len(held_out)))
        try:
            if choose and split == "val" and card.component == DETECTOR:
                _choose(card, folder, testing(DETECTOR, photos), settings)
            if report := evaluate_model(folder, photos, settings):
                card.metrics[split] = report
        except PunnetError as error:  # One bad photo should not cost a trained model.
            card.notes += (f"There are no {split} figures. {error}",)
    write_card(card, folder)
    return card


def _choose(card: ModelCard, folder: Path, val: list[LabelledPhoto], settings: Settings) -> None:
    if are_enough(DETECTOR, val):
        card.confidence, card.nms_iou = choose_thresholds(folder, val, settings.detection.tile)
        card.recipe["thresholds"] = "chosen on val"
        write_card(card, folder)
