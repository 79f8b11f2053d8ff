"""One retraining cycle: snapshot, train, compare with the models in use, promote."""

import hashlib
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from filelock import FileLock, Timeout

from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, FAST_FORM, QUICK_DETECTOR
from punnet.core.settings import Settings
from punnet.core.settings.training import Recipe
from punnet.db.sites import find_site, site_names
from punnet.db.snapshots import taught, teaches
from punnet.platform.modelling.fast_form import FormOutcome
from punnet.platform.modelling.pool import keep_scored, lend, site_to_adapt, unlabelled
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.modelling.repeating import record_cycle, repeat_of
from punnet.platform.modelling.snapshots import Snapshots
from punnet.platform.modelling.speeding_up import LastStep, plan_last_step, speed_up
from punnet.platform.workspace import Workspace, cache
from punnet.scoring.runtime import read_card, runs_only
from punnet.training.cycle import POOL, POOL_MINUTES, pool_pays, pool_size, train_cycle

# Of the budget, what is kept back for comparing and storing the models.
_PROMOTION_SHARE = 0.02
# How many photos from outside val are enough to judge a model on.
_SAMPLE = 60

DETECTORS: tuple[str, ...] = get_args(Recipe.model_fields["detector"].annotation)


@dataclass(frozen=True)
class Cycle:
    """What to train. `snapshot` None means the labels as they are now.

    `detector` names the network for this cycle, in place of the settings' `training.detector`.
    With a `site`, the cycle adapts the models in use to it. `steps` are by model, and take the
    place of `minutes`. `repeat` is a model, whose own cycle takes the place of all the rest.
    """

    only: Sequence[str] | None = None
    minutes: float = 30
    seed: int = 0
    snapshot: int | None = None
    quick: bool = False
    detector: str | None = None
    site: str | None = None
    steps: Mapping[str, int] = field(default_factory=dict)
    repeat: int | None = None


@dataclass(frozen=True)
class CycleResult:
    """`models` include those held back. `problems` names what could not be trained, and why.

    `fast_form` says what came of each model's fast form, if the cycle tried to make one.
    """

    snapshot: int
    models: list[Model]
    problems: list[Problem]
    fast_form: list[FormOutcome] = field(default_factory=list)


def retrain(space: Workspace, cycle: Cycle, on_progress: OnProgress) -> CycleResult:
    snapshots, registry = Snapshots(space), Registry(space)
    settings, starts = space.settings, None
    if cycle.repeat is not None:
        cycle, settings, starts = _as_before(space, cycle.repeat)
    settings = check_cycle(settings, cycle)
    with _turn_to_train(space, on_progress):
        started = time.monotonic()
        site = None if cycle.site is None else check_adapting(space, cycle.site)
        with space.db.read() as db:
            site_id = find_site(db, site) if site else None
        if site and not cycle.snapshot:
            keep_scored(space, site, on_progress)
        snapshot = cycle.snapshot or snapshots.freeze()
        dataset = snapshots.load(snapshot)
        starts = registry.current() if starts is None else starts
        previous = {name: one.folder for name, one in starts.items() if not runs_only(one.folder)}
        # Named by what it is asked for, so that asking again after a kill finds its checkpoints.
        only, minutes = sorted(cycle.only or ()), float(cycle.minutes)
        recipe = settings.training, settings.detection, cycle.repeat, sorted(cycle.steps.items())
        asked = repr((snapshot, only, minutes, cycle.seed, site, *recipe))
        work = cache.TRAINING.folder(space) / hashlib.sha256(asked.encode()).hexdigest()[:16]
        work.mkdir(parents=True, exist_ok=True)
        pool = _pool_for(space, dataset, settings, replace(cycle, site=site), starts.get(DETECTOR))
        last_step = _last_step(space, dataset, settings, cycle, on_progress)
        trained, problems, fast_form = [], [], []
        end = started + 60 * cycle.minutes * (1 - _PROMOTION_SHARE)
        left = (end - time.monotonic() - (last_step.seconds if last_step else 0)) / 60
        components = [name for name in only if name != FAST_FORM]
        outcomes = train_cycle(
            dataset,
            settings,
            work,
            components=components,
            minutes=max(left, cycle.minutes / 2),
            seed=cycle.seed,
            previous=previous,
            cache=cache.SAMPLES.folder(space),
            on_progress=on_progress,
            pool=pool,
            site=site,
            steps=cycle.steps,
        )
        for outcome in outcomes if components or not only else ():
            if isinstance(outcome, Problem):
                problems.append(outcome)
            else:
                record_cycle(outcome, work.name, minutes, site_id, settings, starts)
                trained.append(_enter(space, outcome, snapshot, quick=cycle.quick))
                on_progress(Progress(f"{trained[-1].card.component}: {trained[-1].why}"))
        if last_step and (trained or FAST_FORM in only):
            # It inherits the time that the full models left, but a resumed cycle starts late.
            seconds = min(max(end - time.monotonic(), last_step.seconds / 2), 2 * last_step.seconds)
            try:
                fast_form = speed_up(
                    space,
                    replace(last_step, seconds=seconds),
                    dataset,
                    snapshot,
                    work=work,
                    seed=cycle.seed,
                    steps=cycle.steps.get(FAST_FORM),
                    again=FAST_FORM in (*only, *cycle.steps),
                    on_progress=on_progress,
                )
            except PunnetError as error:
                problems.append(Problem(FAST_FORM, str(error)))
        shutil.rmtree(work, ignore_errors=True)
    if not (trained or fast_form):
        causes = " ".join(f"{p.source}: {p.cause.rstrip('.')}." for p in problems)
        raise PunnetError(f"Nothing could be trained. {causes}")
    return CycleResult(snapshot, trained, problems, fast_form)


def _last_step(
    space: Workspace, dataset: Dataset, settings: Settings, cycle: Cycle, on_progress: OnProgress
) -> LastStep | None:
    only, adapting = cycle.only or (), cycle.site is not None
    if cycle.quick:
        return None
    try:
        return plan_last_step(space, dataset, settings, only, cycle.minutes, cycle.steps, adapting)
    except PunnetError as error:
        if FAST_FORM in (*only, *cycle.steps):
            raise
        on_progress(Progress(str(error)))
        return None


def _as_before(space: Workspace, model_id: int) -> tuple[Cycle, Settings, dict[str, Model]]:
    """The cycle that made a model, by its steps, with its settings and the models it began from."""
    model, record, steps, starts = repeat_of(Registry(space), model_id)
    with space.db.read() as db:
        site = None if record.site is None else site_names(db)[record.site]
    only = [name for name in steps if name != POOL]
    cycle = Cycle(
        only,
        record.minutes,
        model.card.seed,
        model.snapshot,
        site=site,
        steps=steps,
        repeat=model_id,
    )
    then = {"training": record.training, "detection": record.detection}
    return cycle, space.settings.model_copy(update=then), starts


def check_cycle(settings: Settings, cycle: Cycle) -> Settings:
    """Refuse a cycle that makes no sense, and return the settings to train it with."""
    components = [DETECTOR, *settings.attributes, FAST_FORM]
    if strangers := set(cycle.only or ()) - set(components):
        raise PunnetError(f"Can't train '{min(strangers)}'. Use {', '.join(components)}.")
    if strangers := cycle.steps.keys() - {*components, POOL}:
        raise PunnetError(f"Can't count steps of '{min(strangers)}'. Use {', '.join(components)}.")
    if any(count < (name != POOL) for name, count in cycle.steps.items()):
        raise PunnetError("A model needs at least one step.")
    if not 0 < cycle.minutes <= 7 * 24 * 60:
        raise PunnetError("The minutes must be above 0 and no more than a week.")
    if not 0 <= cycle.seed < 2**32:
        raise PunnetError("The seed must be a whole number from 0 to 4294967295.")
    if detector := QUICK_DETECTOR if cycle.quick else cycle.detector:
        if detector not in DETECTORS:
            raise PunnetError(f"There is no detector '{detector}'. Use {', '.join(DETECTORS)}.")
        recipe = settings.training.model_copy(update={"detector": detector})
        return settings.model_copy(update={"training": recipe})
    return settings


def check_adapting(space: Workspace, site: str) -> str:
    """Refuse to adapt without models or labels, and give the site's name as it is spelt."""
    if DETECTOR not in Registry(space).current():
        raise PunnetError("There is no detector to adapt yet. Train one first.")
    return site_to_adapt(space, site)


def _pool_for(
    space: Workspace, dataset: Dataset, settings: Settings, cycle: Cycle, start: Model | None
) -> list[LabelledPhoto]:
    """The unlabelled photos to learn from; none where that would not repay its time."""
    waiting, most = unlabelled(dataset, cycle.site), pool_size(cycle.minutes, cycle.steps)
    in_use, has_time = start.folder if start else None, cycle.steps or cycle.minutes >= POOL_MINUTES
    wanted = most and has_time and DETECTOR in (cycle.only or [DETECTOR])
    if wanted and pool_pays(dataset, settings.training, in_use, len(waiting), cycle.site):
        return lend(space, waiting, most)
    return []


def adopt_detector(space: Workspace, weights: Path) -> Model:
    """Enter a user's own weights as a challenger, like any trained detector."""
    from punnet.platform.modelling.held_out import labelled_splits
    from punnet.training.detectors.adopt import adopt_yolo_weights
    from punnet.training.evaluation.card import fill_card

    with cache.scratch(space) as scratch:
        folder = scratch / "model"
        adopt_yolo_weights(weights, folder, space.settings)
        fill_card(folder, labelled_splits(space), space.settings)
        return _enter(space, folder, None)


def _enter(space: Workspace, folder: Path, snapshot: int | None, *, quick: bool = False) -> Model:
    """Store a new model, and put it in use if the evidence allows."""
    from punnet.platform.modelling.held_out import labelled_photos, labelled_sample
    from punnet.training.promotion import Evidence, compare

    registry = Registry(space)
    if stored := registry.find(folder):
        return stored
    card, in_use = read_card(folder), registry.current_folders()
    champion = registry.current().get(card.component)
    # A refresh can start before a full detector is in use and end after, having waited or resumed.
    if quick and champion and champion.card.architecture != QUICK_DETECTOR:
        why = f"Held back: a quick refresh never replaces fully trained model {champion.id}."
        return registry.add(folder, snapshot, None, "refused", why)
    learnt_from = [one for one in (snapshot, champion and champion.snapshot) if one]
    labelled, seen = teaches(card.component), taught(card.component, learnt_from)
    evidence = Evidence(
        labelled_photos(space, "val"),
        unseen=labelled_sample(space, labelled & ~seen, _SAMPLE),
        trained_on=labelled_sample(space, labelled & seen, _SAMPLE),
    )
    rival, ripeness = in_use.get(card.component), in_use.get(RIPENESS)
    outcome, why = compare(folder, rival, evidence, space.settings, ripeness)
    if champion:
        kept = outcome == "refused"
        why += (
            f" Model {champion.id} stays in use." if kept else f" It replaces model {champion.id}."
        )
    parent = champion.id if champion and champion.folder.name in card.starting_weights else None
    return registry.add(folder, snapshot, parent, outcome, why)


def _turn_to_train(space: Workspace, on_progress: OnProgress) -> FileLock:
    """Two cycles at once would halve each other's time, so the later one waits."""
    lock = FileLock(space.folder / "training.lock")
    try:
        lock.acquire(timeout=0)
        lock.release()
    except Timeout:
        on_progress(Progress("Waiting for another training to end. The list of jobs shows it."))
    return lock
