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
class Step:
    """Something to do, with the command and the app's tab that do it."""

    advice: str
    command: str
    tab: str | None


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
    next_step: Step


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
    nothing_graded = all(left == fruit_count for left in ungraded.values())
    steps = (
        (not total, Step("Add photos", "import", None)),
        (not fruit_count, Step("Box the fruit in a few photos", "serve", "editor")),
        (nothing_graded, Step("Grade fruit", "serve", "grade")),
        (
            untrained or (complete and DETECTOR not in models),
            Step("Train models", "train", "models"),
        ),
        (queued, Step(f"Rule on {queued:,} queued fruit", "serve", "review")),
        (complete < total, Step("Box the remaining photos", "serve", "editor")),
        (True, Step("Score new photos", "score", "jobs")),
    )
    step = next(advice for applies, advice in steps if applies)
    return Status(
        total, complete, leaked, splits, fruit_count, levels, ungraded, queued, models, step
    )
