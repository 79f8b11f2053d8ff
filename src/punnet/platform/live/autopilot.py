"""Starts training by itself when enough has been labelled since the last time."""

from sqlalchemy import Connection, func, select

from punnet.core.scored import DETECTOR, QUICK_DETECTOR
from punnet.db.photos import KEPT
from punnet.db.tables import batches, fruit, labels, photos, snapshot_photos
from punnet.platform.jobs.board import Job, Jobs
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.registry import Registry
from punnet.platform.retraining import Cycle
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
    teaching = select(func.count()).where(photos.c.complete, photos.c.split == "train")
    with_fruit = photos.c.id.in_(select(fruit.c.photo_id).where(fruit.c.state == "confirmed"))
    frozen = snapshot_photos.c
    taught = select(func.count()).where(
        frozen.snapshot_id == last_snapshot, frozen.complete, frozen.split == "train"
    )
    unfinished = select(photos.c.id).where(KEPT, ~photos.c.complete).limit(1)
    return (
        db.scalar(unfinished) is not None
        and 0 < first_after <= db.execute(teaching.where(with_fruit)).scalar_one()
        and db.execute(teaching).scalar_one()
        >= db.execute(taught).scalar_one() * _GROWTH_BETWEEN_REFRESHES
    )
