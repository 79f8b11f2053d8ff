"""Counts, and the next useful step."""

from dataclasses import dataclass

from sqlalchemy import select

from punnet.core.schema import CALL, OCCLUSION, RIPENESS
from punnet.core.scored import DETECTOR, attributes_graded
from punnet.db.tables import batches, imports
from punnet.db.tallies import answer_counts, fruit_count, photo_counts
from punnet.platform.modelling.registry import Registry
from punnet.platform.review.queue import ReviewQueue
from punnet.platform.upkeep.reverts import interrupted_reverts
from punnet.platform.workspace import Workspace

_NO_RIPENESS = (
    "No fruit has a ripeness grade, so all are skipped as ripeness-unknown. Grade ripeness. If"
    " ripeness doesn't count here, say so in Upkeep → Levels or with `punnet policies PROJECT"
    " --reach-only`."
)


@dataclass(frozen=True)
class Step:
    """Something to do, with the command and the app's tab that do it."""

    advice: str
    command: str
    tab: str | None


@dataclass(frozen=True)
class Status:
    """`fruit` are the confirmed ones. `models` gives the id in use for each component.

    `warnings` say, with the remedy, what makes the counts or decisions other than people expect.
    """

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
    warnings: list[str]


def project_status(space: Workspace) -> Status:
    with space.db.read() as db:
        photos, confirmed = photo_counts(db), fruit_count(db)
        graded = {name: answer_counts(db, name) for name in space.settings.questions}
        unfinished = select(batches.c.note).join(imports).where(~imports.c.finished)
        imports_under_way = [
            f"The import of {source} has not finished. If it has stopped, import it again."
            for source in db.scalars(unfinished)
        ]
    total, complete = photos.total, photos.complete
    levels = {
        name: {level: graded[name][level] for level in attribute.ids}
        for name, attribute in space.settings.questions.items()
    }
    ungraded = {k: confirmed - sum(v.values()) for k, v in levels.items() if k != CALL}
    in_use = Registry(space).current()
    models = {component: model.id for component, model in in_use.items()}
    known = attributes_graded({name: model.card for name, model in in_use.items()})
    known |= {name for name, counts in levels.items() if any(counts.values())}
    interrupted = interrupted_reverts(space)
    warnings = [*interrupted.values(), *imports_under_way]
    if mistake := space.settings_file.mistake():
        warnings.append(f"{mistake} Until then, no decisions are made.")
    if OCCLUSION in known and RIPENESS not in known and not space.settings.gate.reach_only:
        warnings.append(_NO_RIPENESS)
    queued = ReviewQueue(space).count()
    untrained = [name for name, left in ungraded.items() if left < confirmed and name not in models]
    nothing_graded = all(left == confirmed for left in ungraded.values())
    steps = (
        (interrupted, Step("Finish the revert", "revert", "upkeep")),
        (not total, Step("Add photos", "import", None)),
        (not confirmed, Step("Box the fruit in a few photos", "serve", "editor")),
        (nothing_graded, Step("Grade fruit", "serve", "grade")),
        (
            untrained or (complete and DETECTOR not in models),
            Step("Train models", "train", "models"),
        ),
        (queued, Step(f"Rule on {queued:,} queued fruit", "serve", "review")),
        (complete < total, Step("Box the remaining photos", "serve", "editor")),
        (True, Step("Score new photos", "score", "score")),
    )
    step = next(advice for applies, advice in steps if applies)
    marks = (total, complete, photos.leaked, photos.splits)
    return Status(*marks, confirmed, levels, ungraded, queued, models, step, warnings)
