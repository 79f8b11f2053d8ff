"""Counts, and the next useful step."""

from dataclasses import dataclass

from sqlalchemy import func, select

from punnet.core.schema import CALL
from punnet.core.scored import DETECTOR
from punnet.db.photos import KEPT
from punnet.db.tables import fruit, grades, photos
from punnet.platform.registry import Registry
from punnet.platform.review import ReviewQueue
from punnet.platform.workspace import Workspace


@dataclass(frozen=True)
class Status:
    """`fruit` are the confirmed ones. `models` gives the id in use for each component."""

    photos: int
    complete: int
    leaked: int
    splits: dict[str, int]
    fruit: int
    levels: dict[str, dict[str, int]]
    ungraded: dict[str, int]
    review_open: int
    models: dict[str, int]
    next_step: str


def project_status(space: Workspace) -> Status:
    count = func.count()
    confirmed = select(count).join_from(fruit, photos).where(KEPT, fruit.c.state == "confirmed")
    by_level = confirmed.join(grades).add_columns(grades.c.attribute, grades.c.level)
    with space.db.read() as db:
        marks = select(count, count.filter(photos.c.complete), count.filter(photos.c.leaked))
        total, complete, leaked = db.execute(marks.where(KEPT)).one()
        by_split = db.execute(select(photos.c.split, count).where(KEPT).group_by(photos.c.split))
        splits = {split or "pool": size for split, size in by_split}
        fruit_count = db.execute(confirmed).scalar_one()
        graded = {(a, v): n for n, a, v in db.execute(by_level.group_by("attribute", "level"))}
    levels = {
        name: {level: graded.get((name, level), 0) for level in attribute.ids}
        for name, attribute in space.settings.questions.items()
    }
    ungraded = {k: fruit_count - sum(v.values()) for k, v in levels.items() if k != CALL}
    models = {component: model.id for component, model in Registry(space).current().items()}
    queued = ReviewQueue(space).count()
    untrained = [
        name for name, left in ungraded.items() if left < fruit_count and name not in models
    ]
    steps = (
        (not total, "Add photos with `punnet import`."),
        (not fruit_count, "Box the fruit in a few photos with `punnet serve`."),
        (all(n == fruit_count for n in ungraded.values()), "Grade fruit with `punnet serve`."),
        (untrained or (complete and DETECTOR not in models), "Train models with `punnet train`."),
        (queued, f"Rule on {queued} queued fruit with `punnet serve`."),
        (complete < total, f"Finish {total - complete} photos with `punnet serve`."),
        (True, "Score new photos with `punnet score`."),
    )
    step = next(advice for applies, advice in steps if applies)
    return Status(
        total, complete, leaked, splits, fruit_count, levels, ungraded, queued, models, step
    )
