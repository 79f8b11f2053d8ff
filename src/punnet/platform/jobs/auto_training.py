"""Starts training by itself when enough has been labelled since the last time."""

from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from punnet.core.minimums import DETECTOR_FRUIT
from punnet.core.scored import DETECTOR, QUICK_DETECTOR
from punnet.db.photos import KEPT
from punnet.db.sql import row_count
from punnet.db.tables import batches, fruit, labels, photos, snapshot_sizes
from punnet.db.tallies import photo_counts
from punnet.platform.jobs.runner import Job, Jobs
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.retraining import Cycle
from punnet.platform.workspace import Workspace

RECENT_JOBS = 200
_QUICK_MINUTES = 1.5
# Each refresh stores a model, and one more photo teaches less and less.
_GROWTH_BETWEEN_REFRESHES = 1.25
# One that is killed every time, as for lack of memory, must not start for ever.
_TRIES = 3


class Training(NamedTuple):
    job: Job
    cycle: Cycle


class Shortfall(NamedTuple):
    """What the complete photos of train lack for a first detector."""

    photos: int
    fruit: int


def start_due_training(space: Workspace, jobs: Jobs) -> Job | None:
    """Start a full cycle, or else a refresh of the quick detector, if one is due."""
    trainings = trainings_among(jobs.all(RECENT_JOBS))
    if any(job.state == "running" for job, _ in trainings):
        return None
    wishes = space.settings.learning
    full, quick = (last_attempt(trainings, quick=kind) for kind in (False, True))
    detector = Registry(space).current().get(DETECTOR)
    # A fully trained detector is never replaced by a quick one behind the user's back.
    replaceable = wishes.live and (not detector or detector.card.architecture == QUICK_DETECTOR)
    snapshots = (quick and quick.cycle.snapshot, detector and detector.snapshot)
    with space.db.read() as db:
        if 0 < wishes.retrain_after <= _labels_since(db, full.job.created if full else 0):
            cycle = Cycle(minutes=wishes.retrain_minutes)
        elif replaceable and _quick_is_due(
            db, wishes.quick_detector_after, max(one or 0 for one in snapshots)
        ):
            cycle = Cycle([DETECTOR], _QUICK_MINUTES, quick=True)
        else:
            return None
    return jobs.start(TrainTask(cycle=cycle))


def trainings_among(jobs: list[Job]) -> list[Training]:
    return [Training(job, job.task.cycle) for job in jobs if isinstance(job.task, TrainTask)]


def last_attempt(trainings: list[Training], *, quick: bool) -> Training | None:
    """The newest of that kind. One that was killed doesn't count, so that it is tried again."""
    own = [one for one in trainings if one.cycle.quick == quick]
    killed = len(list(takewhile(lambda one: one.job.state == "killed", own)))
    return next(iter(own if killed >= _TRIES else own[killed:]), None)


def detector_shortfall(db: Connection, photos_wanted: int) -> Shortfall:
    """A photo with no fruit teaches something, but is not one of the `photos_wanted`."""
    own = (fruit.c.photo_id == photos.c.id) & (fruit.c.state == "confirmed")
    teaching = select(photos.c.id).where(KEPT, photos.c.complete, photos.c.split == "train")
    return Shortfall(
        photos_wanted - row_count(db, teaching.where(exists().where(own)), photos_wanted),
        DETECTOR_FRUIT - row_count(db, teaching.join(fruit, own), DETECTOR_FRUIT),
    )


def _labels_since(db: Connection, when: float) -> int:
    made = select(func.count()).join_from(labels, batches).where(batches.c.created > when)
    return db.execute(made.where(labels.c.level.is_not(None))).scalar_one()


def _quick_is_due(db: Connection, first_after: int, last_snapshot: int) -> bool:
    counts, sizes = photo_counts(db), snapshot_sizes.c
    taught = db.scalar(select(sizes.teaching).where(sizes.snapshot_id == last_snapshot)) or 0
    if not first_after or counts.complete == counts.whole:
        return False
    grown = counts.teaching >= taught * _GROWTH_BETWEEN_REFRESHES
    return grown and not any(detector_shortfall(db, first_after))
