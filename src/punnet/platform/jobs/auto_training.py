"""Starts training by itself when enough has been labelled since the last time."""

from sqlalchemy import Connection, exists, func, select

from punnet.core.scored import DETECTOR, QUICK_DETECTOR
from punnet.db.photos import KEPT
from punnet.db.tables import batches, fruit, labels, photos, snapshot_sizes
from punnet.db.tallies import photo_counts
from punnet.platform.jobs.runner import Job, Jobs
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.retraining import Cycle
from punnet.platform.workspace import Workspace

_QUICK_MINUTES = 1.5
# Each refresh stores a model, and one more photo teaches less and less.
_GROWTH_BETWEEN_REFRESHES = 1.25


def start_due_training(space: Workspace, jobs: Jobs) -> Job | None:
    """Start a full cycle, or else a refresh of the quick detector, if one is due."""
    trainings = [(job, job.task.cycle) for job in jobs.all(200) if isinstance(job.task, TrainTask)]
    if any(job.state == "running" for job, _ in trainings):
        return None
    wishes = space.settings.learning
    last_full = next((job.created for job, cycle in trainings if not cycle.quick), 0)
    last_quick = next((cycle.snapshot for _, cycle in trainings if cycle.quick), None)
    detector = Registry(space).current().get(DETECTOR)
    # A fully trained detector is never replaced by a quick one behind the user's back.
    replaceable = wishes.live and (not detector or detector.card.architecture == QUICK_DETECTOR)
    with space.db.read() as db:
        if 0 < wishes.retrain_after <= _labels_since(db, last_full):
            cycle = Cycle(minutes=wishes.retrain_minutes)
        elif replaceable and _quick_is_due(
            db,
            wishes.quick_detector_after,
            max(last_quick or 0, (detector and detector.snapshot) or 0),
        ):
            cycle = Cycle([DETECTOR], _QUICK_MINUTES, quick=True)
        else:
            return None
    return jobs.start(TrainTask(cycle=cycle))


def _labels_since(db: Connection, when: float) -> int:
    made = select(func.count()).join_from(labels, batches).where(batches.c.created > when)
    return db.execute(made.where(labels.c.level.is_not(None))).scalar_one()


def _quick_is_due(db: Connection, first_after: int, last_snapshot: int) -> bool:
    counts, sizes = photo_counts(db), snapshot_sizes.c
    taught = db.scalar(select(sizes.teaching).where(sizes.snapshot_id == last_snapshot)) or 0
    if not first_after or counts.complete == counts.total:
        return False
    boxed = exists().where(fruit.c.photo_id == photos.c.id, fruit.c.state == "confirmed")
    teaching = select(photos.c.id).where(KEPT, photos.c.complete, photos.c.split == "train")
    return counts.teaching >= taught * _GROWTH_BETWEEN_REFRESHES and (
        db.scalar(teaching.where(boxed).offset(first_after - 1).limit(1)) is not None
    )
