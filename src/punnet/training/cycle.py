"""One retraining cycle: a snapshot in, a model folder for each component out."""

import math
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import HELD_OUT, Dataset
from punnet.core.memory import keep_freed_memory
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.scored import DETECTOR, write_card
from punnet.core.settings import Settings

if TYPE_CHECKING:
    from punnet.training.loop.fit import TrainingRun
    from punnet.training.loop.plan import Plan

_TIME_SHARES = {DETECTOR: 0.58, OCCLUSION: 0.32, RIPENESS: 0.1}
_OTHER_SHARE = 0.15
# A short cycle is split more evenly, since even the easiest model needs its first steps.
_BASE_SECONDS = 20
_TILING_SHARE = 0.25


def train_cycle(
    dataset: Dataset,
    settings: Settings,
    work: Path,
    *,
    components: Sequence[str] | None,
    minutes: float,
    seed: int,
    previous: Mapping[str, Path],
    cache: Path,
    on_progress: OnProgress,
) -> Iterator[Path | Problem]:
    """Train "detector" and attributes by name, or all for None, within `minutes`.

    Yields `work / component` as each model is finished, or a Problem when it can't be trained.
    `previous` gives the folders of models to start from. Called again with the same `work`, it
    yields the folders that are still there and takes up the rest from their checkpoints.
    """
    started = monotonic()
    wanted = _checked(components, dataset, minutes)

    import torch

    from punnet.models.device import choose_device
    from punnet.training.graders.plan import plan_grader
    from punnet.training.loop.fit import TrainingRun

    keep_freed_memory()
    device = choose_device(settings.device)
    if device.refused or device.name != "cpu":
        on_progress(Progress(device.reason))
    shares = {
        name: _BASE_SECONDS + _TIME_SHARES.get(name, _OTHER_SHARE) * minutes * 60 for name in wanted
    }
    finished = [name for name in wanted if (work / name).is_dir()]
    yield from (work / name for name in finished)
    spent = sum(shares[name] for name in finished) / sum(shares.values())
    end = started + minutes * 60 * (1 - spent)

    def with_budget(progress: Progress) -> None:
        on_progress(replace(progress, budget_left=max(0.0, end - monotonic())))

    plans: dict[str, Plan] = {}
    cut_by = started + minutes * 60 * _TILING_SHARE
    # The longest goes last, so it inherits whatever time the others don't need.
    for name in sorted(set(wanted) - set(finished), key=lambda name: (shares[name], name)):
        with_budget(Progress(f"Preparing {name}", 0, 1))
        torch.manual_seed(seed)
        try:
            if name == DETECTOR:
                plans[name] = _plan_in_tiles(
                    dataset, settings, previous.get(name), cache, cut_by, with_budget
                )
            else:
                plans[name] = plan_grader(name, dataset, settings.training, previous.get(name))
        except PunnetError as error:
            yield Problem(name, str(error))
            continue
        for note in plans[name].notes:
            on_progress(Progress(note))

    reserve = _finishing_seconds(dataset)
    for name in list(plans):
        left = max(0.0, end - monotonic())
        # Finishing can outlast a very short cycle; half the time then still goes to learning.
        learning = max(left - reserve * len(plans), left / 2)
        deadline = monotonic() + learning * shares[name] / sum(shares[other] for other in plans)
        plan = plans.pop(name)
        checkpoint = work / f"{name}.{plan.architecture}.checkpoint"
        if device.refused:
            plan = replace(plan, notes=(*plan.notes, device.reason))
        draft = work / f"{name}.part"
        # The last model's own pace tells more: from a checkpoint, it needs only part of the rest.
        tell = with_budget if plans else on_progress
        run = TrainingRun(name, draft, checkpoint, deadline, seed, tell, device=device.name)
        torch.manual_seed(seed)
        try:
            _make(plan, run, dataset, settings)
        except PunnetError as error:
            yield Problem(name, str(error))
            continue
        run.folder.rename(work / name)
        checkpoint.unlink(missing_ok=True)
        yield work / name


def _plan_in_tiles(
    dataset: Dataset,
    settings: Settings,
    previous: Path | None,
    cache: Path,
    cut_by: float,
    on_progress: OnProgress,
) -> "Plan":
    """The detector's plan, on tiles where the fruit are too small for whole photos."""
    from punnet.models.device import choose_device
    from punnet.training.detectors.plan import plan_detector
    from punnet.training.samples.tiling import as_tiles, choose_tile

    photos = [photo for photo in dataset.split("train") if photo.complete]
    side = choose_tile(photos) if settings.detection.tile is None else settings.detection.tile
    recipe, device = settings.training, choose_device(settings.device).name
    if not side:
        return plan_detector(dataset, recipe, previous, cache, device)
    tiles, left_out = as_tiles(photos, side, cache, cut_by, on_progress)
    plan = plan_detector(replace(dataset, photos=tuple(tiles)), recipe, previous, cache, device)
    notes = [f"The fruit are small, so large photos are seen in tiles of {side} pixels."]
    if left_out:
        notes.append(f"Left out {left_out} photos that were unreadable or not cut in time.")
    return replace(
        plan,
        train=lambda run: plan.train(run).model_copy(update={"tile": side}),
        notes=(*plan.notes, *notes),
    )


def _checked(components: Sequence[str] | None, dataset: Dataset, minutes: float) -> list[str]:
    known = [DETECTOR, *dataset.attributes]
    if unknown := [name for name in components or () if name not in known]:
        raise PunnetError(f"There is no model '{unknown[0]}'. Choose from {', '.join(known)}.")
    if not 0 < minutes < math.inf:
        raise PunnetError(f"Training can't take {minutes:g} minutes. Give a number above 0.")
    return [name for name in known if not components or name in components]


def _finishing_seconds(dataset: Dataset) -> float:
    """A generous guess at the time to export, tune and evaluate one model on two cores."""
    seen = dataset.split("val") * 2 + dataset.split("test")  # val is for tuning and promotion too
    return 6.5 + sum(0.08 + 0.008 * photo.width * photo.height / 1e6 for photo in seen)


def _make(plan: "Plan", run: "TrainingRun", dataset: Dataset, settings: Settings) -> None:
    from punnet.training.evaluation.card import fill_card

    started = monotonic()
    shutil.rmtree(run.folder, ignore_errors=True)
    run.folder.mkdir(parents=True)
    card = plan.train(run)
    for note in card.notes:
        run.on_progress(Progress(note))
    card.notes = plan.notes + card.notes
    write_card(card, run.folder)
    held_out = {split: dataset.split(split) for split in HELD_OUT}
    card = fill_card(run.folder, held_out, settings, run.on_progress)
    card.seconds = round(monotonic() - started, 1)
    write_card(card, run.folder)
