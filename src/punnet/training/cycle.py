"""One retraining cycle: a snapshot in, a model folder for each component out."""

import math
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import HELD_OUT, Dataset, LabelledPhoto
from punnet.core.memory import keep_freed_memory
from punnet.core.minimums import DETECTOR_FRUIT, MANY_PHOTOS, POOL_PHOTOS
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.scored import DETECTOR, QUICK_DETECTOR, write_card
from punnet.core.settings import Settings
from punnet.core.settings.deim import DEIM_CMFNET
from punnet.core.settings.training import Recipe
from punnet.scoring.runtime import read_card

if TYPE_CHECKING:
    from punnet.training.loop.fit import TrainingRun
    from punnet.training.loop.plan import Plan

_TIME_SHARES = {DETECTOR: 0.58, OCCLUSION: 0.32, RIPENESS: 0.1}
_OTHER_SHARE = 0.15
# A short cycle is split more evenly, since even the easiest model needs its first steps.
_BASE_SECONDS = 20
_TILING_SHARE = 0.25
_TEACHING_SHARE = 0.35

POOL = "pool"
# A shorter cycle needs all of its time for the labels.
POOL_MINUTES = 3
_POOL_PHOTOS_A_MINUTE, _MOST_POOL_PHOTOS = 25, 500
_NO_STEPS: Mapping[str, int] = {}


def pool_size(minutes: float, steps: Mapping[str, int]) -> int:
    """The most unlabelled photos, or tiles of them, that a cycle learns from."""
    return steps.get(POOL, min(_MOST_POOL_PHOTOS, math.ceil(_POOL_PHOTOS_A_MINUTE * minutes)))


def pool_pays(
    dataset: Dataset, recipe: Recipe, in_use: Path | None, unlabelled: int, site: str | None
) -> bool:
    """Whether that many unlabelled photos add to the labels, of the project or of one `site`."""
    own = [p for p in dataset.split("train") if p.complete and site in (None, p.site)]
    stays_deim = (
        recipe.detector == "auto" and in_use and read_card(in_use).architecture == DEIM_CMFNET
    )
    return (
        recipe.learn_from_pool
        and recipe.detector not in (QUICK_DETECTOR, DEIM_CMFNET)
        and not stays_deim
        and len(own) < MANY_PHOTOS
        and sum(len(photo.fruit) for photo in own) >= DETECTOR_FRUIT
        and unlabelled >= (1 if site else max(len(own), POOL_PHOTOS))
    )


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
    pool: Sequence[LabelledPhoto] = (),
    site: str | None = None,
    steps: Mapping[str, int] = _NO_STEPS,
) -> Iterator[Path | Problem]:
    """Train "detector" and attributes by name, or all for None, within `minutes`.

    Yields `work / component` as each model is finished, or a Problem when it can't be trained.
    `previous` gives the folders of models to start from. Called again with the same `work`, it
    yields the folders that are still there and takes up the rest from their checkpoints.

    The unlabelled photos of `pool` teach too, if the detector is trained. With a `site`, the models
    are adapted to it. `steps` are by component, and count photos for "pool"; given any, nothing
    follows the clock.
    """
    started, allowed = monotonic(), math.inf if steps else minutes * 60
    wanted = _checked(components, dataset, minutes)
    if site and not components:  # A grader that has no grades there would only use up the time.
        own = (photo for photo in dataset.split("train") if photo.site == site)
        graded_there = {name for photo in own for fruit in photo.fruit for name in fruit.grades}
        wanted = [name for name in wanted if name == DETECTOR or name in graded_there]

    import torch

    from punnet.models.device import choose_device
    from punnet.training.detectors.course import Course
    from punnet.training.graders.plan import plan_grader
    from punnet.training.graders.teacher import grade_pool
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
    # The longest goes last, so it inherits whatever time the others don't need.
    waiting = sorted(set(wanted) - set(finished), key=lambda name: (shares[name], name))
    if not waiting:
        return
    end = started + allowed * sum(shares[name] for name in waiting) / sum(shares.values())

    def with_budget(progress: Progress) -> None:
        on_progress(replace(progress, budget_left=None if steps else max(0.0, end - monotonic())))

    course, graded = None, []
    if DETECTOR in waiting:
        try:
            course = Course(dataset, settings, previous.get(DETECTOR), site, cache, with_budget)
            course.cut(started + allowed * _TILING_SHARE)
        except PunnetError as error:  # The last detector's files are damaged.
            yield Problem(DETECTOR, str(error))
            course, waiting = None, [name for name in waiting if name != DETECTOR]
    if course and pool:
        boxed = course.box(pool, pool_size(minutes, steps), work, allowed * _TEACHING_SHARE, seed)
        try:
            with_budget(Progress("Grading the fruit of unlabelled photos", 0, 1))
            graded = grade_pool(dataset, boxed, [one for one in waiting if one != DETECTOR], site)
        except PunnetError as error:
            on_progress(Progress(f"The graders learn nothing from unlabelled photos. {error}"))

    plans: dict[str, Plan] = {}
    for name in waiting:
        with_budget(Progress(f"Preparing {name}", 0, 1))
        torch.manual_seed(seed)
        try:
            if course and name == DETECTOR:
                plans[name] = course.plan(device.name)
            else:
                plans[name] = plan_grader(
                    name, dataset, settings.training, previous.get(name), pool=graded, site=site
                )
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
        run = TrainingRun(
            name, draft, checkpoint, deadline, seed, tell, device=device.name, steps=steps.get(name)
        )
        torch.manual_seed(seed)
        try:
            _make(plan, run, dataset, settings)
        except PunnetError as error:
            yield Problem(name, str(error))
            continue
        run.folder.rename(work / name)
        checkpoint.unlink(missing_ok=True)
        yield work / name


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
