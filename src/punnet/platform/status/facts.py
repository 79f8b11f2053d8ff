"""What the next step goes by. Every count here stays quick at a million fruit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, exists, func, select

from punnet.core.labelled import HELD_OUT, Split
from punnet.core.minimums import FEW_PHOTOS, HELD_OUT_SCENES, POOL_PHOTOS
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, QUICK_DETECTOR, attributes_graded
from punnet.core.settings import Settings
from punnet.core.settings.gate import CERTIFIED
from punnet.db.checks import check_under_way
from punnet.db.doubts import asked_for_certificate
from punnet.db.photos import KEPT, UNFINISHED, places_owed
from punnet.db.policies import refusal, saved_policies
from punnet.db.sql import row_count, unindexed
from punnet.db.tables import (
    batches,
    fruit,
    labels,
    photos,
    scorings,
    snapshot_sizes,
    snapshots,
)
from punnet.db.tallies import POOL, PhotoCounts, answer_counts, fruit_count, photo_counts
from punnet.decision.selection import Pick
from punnet.platform.jobs.auto_training import (
    RECENT_JOBS,
    Shortfall,
    Training,
    detector_shortfall,
    last_attempt,
    trainings_among,
)
from punnet.platform.jobs.runner import Job, Jobs
from punnet.platform.labelling.evidence import held_out_due
from punnet.platform.modelling.held_out import in_split
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.status.recent import Recent, recent_work
from punnet.platform.workspace import Workspace

# Training again is worth its time once a model's labels have grown by this share, within limits.
_GROWTH = 0.25
_NEW_PHOTOS = (10, 500)
_NEW_GRADES = (50, 5_000)
_FIRST_PHOTOS = 3


@dataclass(frozen=True)
class Grading:
    """`taught` counts train's grades by level. `left` fruit have no answer, and `to_teach` of
    those are in train.
    """

    taught: Counter[str]
    left: int
    to_teach: int


@dataclass(frozen=True)
class HeldOut:
    """`scenes` are those that can test a model, counted only as far as is enough."""

    scenes: int = HELD_OUT_SCENES
    leaked: int = 0
    can_box_more: bool = False


@dataclass(frozen=True)
class Facts:
    """`grading` has the attributes that count. `tried` has each component's last full training,
    whether or not its model went into use, and `outgrown` names those with many labels since.

    `lapse` says why the certificate doesn't stand. `attempt` is the result of the last try at one,
    unless a model is newer.

    `new_kinds` has a pool photo of each kind that has no labels, and `due` the held-out splits that
    want photos now. `can_teach_more` says whether any unfinished photo may be in train.
    """

    settings: Settings
    photos: PhotoCounts
    fruit: int
    shortfall: Shortfall
    grading: dict[str, Grading]
    held_out: dict[Split, HeldOut] = field(default_factory=dict)
    in_use: dict[str, Model] = field(default_factory=dict)
    tried: dict[str, Model] = field(default_factory=dict)
    outgrown: frozenset[str] = frozenset()
    training: Job | None = None
    refresh: Job | None = None
    scored: bool = False
    queued: int = 0
    certified: bool = False
    lapse: str | None = None
    judgements: int = 0
    attempt: dict[str, Any] | None = None
    reverting: bool = False
    checking: tuple[int, int] | None = None  # a run, and the photos left to label for it
    recent: Recent = field(default_factory=Recent)
    taught_fruit: int = 0
    can_teach_more: bool = True
    new_kinds: dict[int, Pick] = field(default_factory=dict)
    due: list[Split] = field(default_factory=list)

    @property
    def unfinished(self) -> int:
        return self.photos.whole - self.photos.complete

    @property
    def photos_short(self) -> int:
        """How many more complete photos a full detector wants. Unlabelled ones halve the need."""
        pool_teaches = self.settings.training.learn_from_pool and self.unfinished >= FEW_PHOTOS
        return max(0, (POOL_PHOTOS if pool_teaches else FEW_PHOTOS) - self.photos.teaching)

    @property
    def lacking(self) -> list[str]:
        """The components that count and that no model in use provides."""
        graded = attributes_graded({name: model.card for name, model in self.in_use.items()})
        needed = [DETECTOR] if self.photos.whole else []
        return [name for name in (*needed, *self.grading) if name not in {*self.in_use, *graded}]


def gather(
    space: Workspace, jobs: Jobs, queued: int, reverting: bool, picks: Mapping[int, Pick]
) -> Facts:
    settings, recent = space.settings, jobs.all(RECENT_JOBS)
    registry, trainings = Registry(space), trainings_among(recent)
    models = registry.all()
    in_use = {model.card.component: model for model in models if model.current}
    tried = _last_trained(models, trainings, settings)
    training = next((job for job, cycle in trainings if not cycle.quick), None)
    refresh = last_attempt(trainings, quick=True)
    newest = max((model.created for model in in_use.values()), default=0)
    attempts = (job.result for job in recent if job.task.kind == "certify" and job.created > newest)
    with space.db.read() as db:
        counts, confirmed = photo_counts(db), fruit_count(db)
        grading = {
            name: _grading(db, name, attribute.ids, confirmed)
            for name, attribute in settings.attributes.items()
            if name != RIPENESS or not settings.gate.reach_only
        }
        certificate = saved_policies(db).get(CERTIFIED)
        lapse = refusal(db, settings, certificate) if certificate else None
        return Facts(
            settings,
            counts,
            confirmed,
            detector_shortfall(db, settings.learning.quick_detector_after or _FIRST_PHOTOS),
            grading,
            {split: _held_out(db, split, settings, counts) for split in HELD_OUT},
            in_use,
            tried,
            frozenset(
                name for name, model in tried.items() if _outgrown(db, model, counts, grading)
            ),
            training,
            refresh.job if refresh else None,
            scored=bool(row_count(db, select(scorings).where(scorings.c.finished), 1)),
            queued=queued,
            certified=certificate is not None and lapse is None,
            lapse=lapse,
            judgements=asked_for_certificate(db),
            attempt=next(filter(None, attempts), None),
            reverting=reverting,
            checking=check_under_way(db),
            recent=recent_work(db, space.gate(db)),
            taught_fruit=fruit_count(db, "train"),
            can_teach_more=_can_teach_more(db, settings, counts),
            new_kinds=_new_kinds(db, picks),
            due=list(held_out_due(db, settings.splits)),
        )


def _can_teach_more(db: Connection, settings: Settings, counts: PhotoCounts) -> bool:
    begun = counts.splits.get("train", 0) - counts.crops["train"] - counts.teaching
    reserved = sum(places_owed(db, settings.splits, with_pool=True).values())
    return bool(begun) or counts.splits.get(POOL, 0) > reserved


def _new_kinds(db: Connection, picks: Mapping[int, Pick]) -> dict[int, Pick]:
    """Picks lag a little behind the labels, so one may have left the pool since."""
    new = [photo_id for photo_id, pick in picks.items() if pick.unseen]
    waiting = select(photos.c.id).where(photos.c.id.in_(new), unindexed(photos.c.split).is_(None))
    return {photo_id: picks[photo_id] for photo_id in db.scalars(waiting.where(KEPT))}


def _grading(db: Connection, name: str, levels: tuple[str, ...], confirmed: int) -> Grading:
    in_train = answer_counts(db, name, "train")
    taught = Counter({level: in_train[level] for level in levels})
    left = confirmed - answer_counts(db, name).total()
    return Grading(taught, left, fruit_count(db, "train") - in_train.total())


def _held_out(db: Connection, split: Split, settings: Settings, counts: PhotoCounts) -> HeldOut:
    """A crop tests no detector, so it counts only where there is nothing else."""
    own = select(photos.c.scene).where(in_split(split))
    usable = own.where(photos.c.complete) if counts.whole else own
    if (scenes := row_count(db, usable.distinct(), HELD_OUT_SCENES)) == HELD_OUT_SCENES:
        return HeldOut()
    leaked = select(func.count()).where(photos.c.split == split, photos.c.leaked, ~photos.c.removed)
    drawn = POOL in counts.splits and places_owed(db, settings.splits, with_pool=True)[split]
    begun = row_count(db, own.where(UNFINISHED), 1)
    return HeldOut(scenes, db.execute(leaked).scalar_one(), bool(drawn or begun))


def _last_trained(
    models: list[Model], trainings: list[Training], settings: Settings
) -> dict[str, Model]:
    """Refreshes and fast forms don't count, nor do graders of other levels than today's."""
    asked_for = {cycle.snapshot for job, cycle in trainings if not cycle.quick and job.result}
    refreshed = {cycle.snapshot for _, cycle in trainings if cycle.quick} - asked_for
    levels = {name: attribute.ids for name, attribute in settings.attributes.items()}

    def counts(model: Model) -> bool:
        if model.card.made_from:
            return False
        if model.card.component != DETECTOR:
            return model.card.levels == levels.get(model.card.component)
        is_refresh = model.card.architecture == QUICK_DETECTOR and model.snapshot in refreshed
        return not is_refresh and model.card.levels in ((), levels.get(RIPENESS))

    return {model.card.component: model for model in reversed(models) if counts(model)}


def _outgrown(
    db: Connection, model: Model, counts: PhotoCounts, grading: dict[str, Grading]
) -> bool:
    name = model.card.component
    frozen = select(snapshots.c.created, snapshot_sizes.c.teaching).join(snapshot_sizes)
    snapshot = db.execute(frozen.where(snapshots.c.id == model.snapshot)).first()
    when, teaching = snapshot or (model.created, 0)
    if name == DETECTOR:
        return bool(counts.teaching - teaching >= _worth_training(teaching, *_NEW_PHOTOS))
    if name not in grading:
        return False
    wanted = _worth_training(grading[name].taught.total() / (1 + _GROWTH), *_NEW_GRADES)
    before = select(batches.c.id).where(batches.c.created <= when).order_by(batches.c.id.desc())
    trains = exists().where(
        fruit.c.id == labels.c.fruit_id, photos.c.id == fruit.c.photo_id, photos.c.split == "train"
    )
    since = select(labels.c.id).where(
        labels.c.batch_id > (db.scalar(before.limit(1)) or 0),
        unindexed(labels.c.attribute) == name,
        labels.c.level.in_(list(grading[name].taught)),
        trains,
    )
    return row_count(db, since, wanted) == wanted


def _worth_training(had: float, least: int, most: int) -> int:
    return min(max(least, round(had * _GROWTH)), most)
