"""A cycle's last step: it trains a small detector where it can, and chooses the fast form."""

import math
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from punnet.core.labelled import Dataset
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import DETECTOR, FAST_FORM, SMALL_DETECTOR
from punnet.core.settings import Settings
from punnet.core.settings.deim import DEIM_CMFNET
from punnet.platform.modelling.fast_form import (
    FormChooser,
    FormOutcome,
    checking_photos,
    latest_small_detector,
    unchecked_site,
)
from punnet.platform.modelling.pool import lend, unlabelled
from punnet.platform.modelling.registry import Registry
from punnet.platform.workspace import Workspace, cache
from punnet.training.cycle import pool_size

# A shorter cycle needs all of its time for the full models, or has too little for a small detector.
MINUTES_TO_CHECK, MINUTES_TO_DISTIL = 5, 15
SHARE = 0.45
# Exporting, quantising and checking take about this long on two cores.
_CHECKING_SECONDS, _SECONDS_A_PHOTO = 30, 0.15


@dataclass(frozen=True, slots=True)
class LastStep:
    """It takes about `seconds`, of which the last are for `checking`.

    Where a reason is given as `no_small`, it only tries INT8 copies.
    """

    seconds: float
    checking: float
    no_small: str | None


def plan_last_step(
    space: Workspace,
    dataset: Dataset,
    settings: Settings,
    only: Sequence[str],
    minutes: float,
    steps: Mapping[str, int],
    adapting: bool,
) -> LastStep | None:
    """None for a cycle that ends without it. Raises PunnetError if it is due and can't be done."""
    asked = FAST_FORM in (*only, *steps)
    if not asked and (steps or minutes < MINUTES_TO_CHECK or settings.form == "full"):
        return None
    val = checking_photos(space)
    checking = _CHECKING_SECONDS + _SECONDS_A_PHOTO * (len(val) + len(dataset.split("test")))
    in_use = Registry(space).current().get(DETECTOR)
    if adapting or not (asked or minutes >= MINUTES_TO_DISTIL):
        why = f"A small detector is trained by cycles of {MINUTES_TO_DISTIL} minutes or more."
    elif settings.training.detector == DEIM_CMFNET or (in_use and in_use.card.levels):
        why = "A detector that grades ripeness gets no small detector."
    elif site := unchecked_site(dataset.split("train"), val):
        why = f"There are too few val fruit at {site} to check a small detector there."
    elif not (why := _lacking_weights(space, settings)):
        return LastStep(60 * minutes * (1 if set(only) == {FAST_FORM} else SHARE), checking, None)
    return LastStep(checking, checking, why)


def speed_up(
    space: Workspace,
    step: LastStep,
    dataset: Dataset,
    snapshot: int,
    *,
    work: Path,
    seed: int,
    steps: int | None,
    again: bool,
    on_progress: OnProgress,
) -> list[FormOutcome]:
    """Models that have their small detector keep it, unless it is to be trained `again`."""
    deadline = time.monotonic() + max(step.seconds - step.checking, step.seconds / 2)
    chooser, registry = FormChooser(space, on_progress), Registry(space)
    if registry.scoring()[DETECTOR].card.architecture == SMALL_DETECTOR and not again:
        return []
    if step.no_small:
        on_progress(Progress(step.no_small))
        return chooser.choose()

    from punnet.models.device import choose_device
    from punnet.training.fast.small import Teaching, make_small_detector, tune
    from punnet.training.loop.fit import TrainingRun

    settings, previous = space.settings, latest_small_detector(registry)
    waiting = unlabelled(dataset, None) if settings.training.learn_from_pool else []
    pool = lend(space, waiting, pool_size(step.seconds / 60, {})) if waiting else []
    start = previous.folder if previous else None
    teaching = Teaching(chooser.folders, dataset, pool, start, cache.SAMPLES.folder(space))
    # A checkpoint is of use only with the same teachers.
    folder = work / "-".join(["small", *(str(one.id) for one in chooser.full.values())])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    run = TrainingRun(
        "the small detector",
        folder,
        folder.with_suffix(".checkpoint"),
        math.inf if steps else deadline,
        seed,
        on_progress,
        device=choose_device(settings.device).name,
        steps=steps,
    )
    make_small_detector(teaching, settings, run)
    tune(folder, chooser.folders, chooser.val, settings)
    return chooser.choose(folder, snapshot)


def _lacking_weights(space: Workspace, settings: Settings) -> str:
    from punnet.models.backbones import backbone_weights
    from punnet.models.small_detector import BACKBONE
    from punnet.models.weights import WeightsUnavailable, fetch

    if latest_small_detector(Registry(space)):
        return ""
    if not settings.training.pretrained:
        return "A small detector needs pretrained weights, which the settings rule out."
    try:
        fetch(str(backbone_weights(BACKBONE)))
    except WeightsUnavailable as error:
        return f"{error.what}, so there will be no small detector."
    return ""
