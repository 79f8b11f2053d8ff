"""The papers' ablations: variants of a recipe, each trained alike and measured alike."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import OCCLUSION
from punnet.core.settings import Settings
from punnet.core.settings.training import Recipe
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.training.cycle import train_cycle
from punnet.training.evaluation.models import evaluate_model

PAPER_BACKBONES = ("mobilenetv3_small_100", "shufflenet_v2_x1_0", "efficientnet_b0", "resnet18")
_TIMED_CALLS = 30

Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Study:
    """`variants` names the recipes made from a project's own; `measure` fills in a model's row."""

    component: str
    variants: Callable[[Recipe], Mapping[str, Recipe]]
    measure: Callable[[Path, Sequence[LabelledPhoto], Settings], Row]


def run_study(
    study: Study,
    dataset: Dataset,
    photos: Sequence[LabelledPhoto],
    settings: Settings,
    work: Path,
    *,
    minutes: float,
    seed: int,
    on_progress: OnProgress,
) -> Iterator[Row]:
    """Train each variant afresh for `minutes`, and measure it on `photos`.

    Models stay in `work`, so a study that is run again goes on where it stopped.
    """
    for name, recipe in study.variants(settings.training).items():
        own = settings.model_copy(update={"training": recipe})
        asked = repr((recipe, settings.detection.tile, minutes, seed))
        folder = work / hashlib.sha256(asked.encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)

        def report(progress: Progress, name: str = name) -> None:
            on_progress(replace(progress, stage=f"{name}: {progress.stage}"))

        [model] = train_cycle(
            dataset,
            own,
            folder,
            components=[study.component],
            minutes=minutes,
            seed=seed,
            previous={},
            cache=work,
            on_progress=report,
        )
        if isinstance(model, Problem):
            raise PunnetError(f"Can't train {name}. {model.cause}")
        followed = read_card(model).recipe
        start = {key: followed.get(key) for key in ("pretrained", "steps")}
        yield {"variant": name} | start | study.measure(model, photos, own)


def _grader_variants(recipe: Recipe) -> dict[str, Recipe]:
    """RGHD tables 4 to 7. The last three vary the project's own backbone."""
    own = recipe.backbone
    choices = [
        *((backbone, "none", "ce") for backbone in (*PAPER_BACKBONES, own)),
        *((own, attention, "ce") for attention in ("se", "cbam", "egsa")),
        *((own, "none", loss) for loss in ("weighted-ce", "focal")),
        (own, "egsa", "weighted-ce"),
    ]
    keys = ("backbone", "attention", "loss")
    return {
        ", ".join(choice): recipe.model_copy(update=dict(zip(keys, choice, strict=True)))
        for choice in choices
    }


def _measure_grader(folder: Path, photos: Sequence[LabelledPhoto], settings: Settings) -> Row:
    figures = evaluate_model(folder, photos, settings).get("figures")
    if not figures:
        raise PunnetError("No fruit in that split has an occlusion grade. Grade some first.")
    interval = {f"macro_f1_{end}": figures["macro_f1"][end] for end in ("low", "high")}
    size = read_card(folder).input_size
    crop = np.zeros((1, size, size, 3), np.uint8)
    network, seconds = openvino_runtime(cores=1)(folder, crop.shape), []
    for _ in range(_TIMED_CALLS):
        started = time.perf_counter()
        network(crop)
        seconds.append(time.perf_counter() - started)
    values = {name: figure["value"] for name, figure in figures.items()}
    return values | interval | {"ms_per_fruit": 1000 * float(np.median(seconds))}


GRADER_STUDY = Study(OCCLUSION, _grader_variants, _measure_grader)
