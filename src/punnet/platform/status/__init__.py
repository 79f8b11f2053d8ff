"""Counts, and the next useful step."""

from dataclasses import dataclass

from sqlalchemy import select

from punnet.core.schema import CALL, OCCLUSION, RIPENESS
from punnet.core.scored import attributes_graded
from punnet.db.tables import batches, imports
from punnet.db.tallies import answer_counts
from punnet.platform.jobs.runner import Jobs
from punnet.platform.live.suggestions import LiveSuggestions
from punnet.platform.review.queue import ReviewQueue
from punnet.platform.status.facts import gather
from punnet.platform.status.offers import enough_of
from punnet.platform.status.steps import Step, useful_steps
from punnet.platform.status.waiting import waiting_for
from punnet.platform.upkeep.reverts import interrupted_reverts
from punnet.platform.workspace import Workspace

_NO_RIPENESS = (
    "No fruit has a ripeness grade, so all are skipped as ripeness-unknown. Grade ripeness. If"
    " ripeness doesn't count here, say so in the project's settings."
)
_LABELLING = ("photos", "editor", "verify", "grade", "grid")


@dataclass(frozen=True)
class Status:
    """`fruit` are the confirmed ones. `models` gives the id in use for each component.

    `photos` include the `crops`, which are never complete. `labelling_step` is the most useful
    step that an annotator can take. `waiting` says what suggestions and training wait for.
    `warnings` say, with the remedy, what makes the counts or decisions other than people expect.
    `gained` tells of the last ten minutes of labelling, and `enough` of labels that no longer pay.
    """

    photos: int
    crops: int
    complete: int
    leaked: int
    splits: dict[str, int]
    fruit: int
    levels: dict[str, dict[str, int]]
    ungraded: dict[str, int]
    review_open: int
    models: dict[str, int]
    scored: bool
    next_step: Step
    labelling_step: Step | None
    waiting: dict[str, str]
    warnings: list[str]
    gained: list[str]
    enough: dict[str, str]


def project_status(
    space: Workspace, jobs: Jobs, review: ReviewQueue, live: LiveSuggestions, sam_failed: bool
) -> Status:
    interrupted = interrupted_reverts(space)
    facts = gather(space, jobs, review.count(), bool(interrupted), live.photo_picks)
    with space.db.read() as db:
        graded = {name: answer_counts(db, name) for name in space.settings.questions}
        unfinished = select(batches.c.note).join(imports).where(~imports.c.finished)
        imports_under_way = [
            f"The import of {source} has not finished. If it has stopped, import it again."
            for source in db.scalars(unfinished)
        ]
    levels = {
        name: {level: graded[name][level] for level in attribute.ids}
        for name, attribute in space.settings.questions.items()
    }
    known = attributes_graded({name: model.card for name, model in facts.in_use.items()})
    known |= {name for name, counts in levels.items() if any(counts.values())}
    warnings = [*interrupted.values(), *imports_under_way]
    if mistake := space.settings_file.mistake():
        warnings.append(f"{mistake} Until then, no decisions are made.")
    if OCCLUSION in known and RIPENESS not in known and not space.settings.gate.reach_only:
        warnings.append(_NO_RIPENESS)
    steps = list(useful_steps(facts))
    return Status(
        photos=facts.photos.total,
        crops=facts.photos.crops.total(),
        complete=facts.photos.complete,
        leaked=facts.photos.leaked,
        splits=facts.photos.splits,
        fruit=facts.fruit,
        levels=levels,
        ungraded={k: facts.fruit - sum(v.values()) for k, v in levels.items() if k != CALL},
        review_open=facts.queued,
        models={component: model.id for component, model in facts.in_use.items()},
        scored=facts.scored,
        next_step=steps[0],
        labelling_step=next((step for step in steps if step.tab in _LABELLING), None),
        waiting=waiting_for(facts, sam_failed=sam_failed),
        warnings=warnings,
        gained=facts.recent.gained,
        enough=enough_of(facts),
    )
