"""Lists the models, and changes which are in use."""

from typing import Any

from fastapi import APIRouter

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.core.scored import FAST_FORM, ModelCard
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.modelling.quality import Quality, how_good
from punnet.platform.modelling.retraining import Cycle
from punnet.platform.modelling.speeding_up import SHARE

router = APIRouter(prefix="/models")


class ListedModel(ModelCard):
    """A detector's thresholds are those in force. `overridden` names those that the project sets.

    One that no longer `fits` the project's levels can't be used. Rolling back leads to `fallback`.
    """

    id: int
    snapshot: int | None
    parent: int | None
    created: float
    current: bool
    scores: bool
    outcome: str
    why: str
    first_outcome: str
    first_why: str
    quality: Quality
    fits: bool
    fallback: int | None
    overridden: list[str]


@router.get("")
def listed(project: Served, person: Annotator) -> list[ListedModel]:
    """Worst examples give away held-out answers, so only reviewers get them."""
    settings, fallbacks = project.settings, project.models.fallbacks()
    detection = settings.detection
    models: list[dict[str, Any]] = [
        one.summary()
        | one.card.in_force(detection)._asdict()
        | {"quality": how_good(one.card, settings), "fits": project.models.fits(one.card)}
        | {"fallback": fallbacks.get(one.id)}
        for one in project.models.all()
    ]
    reports = [report for model in models for report in model["metrics"].values() if report]
    ids = project.gallery.ids_of({one["hash"] for report in reports for one in report["worst"]})
    for report in reports:
        worst = [one | {"photo": ids[one["hash"]]} for one in report["worst"] if one["hash"] in ids]
        report["worst"] = worst if person.may("reviewer") else None
    overridden = list(detection.model_dump(exclude_none=True))
    return [ListedModel(**model, overridden=overridden) for model in models]


@router.post("/fast-form")
def fast_form(project: Served, _: Reviewer) -> int:
    """It gets the time that it has in a cycle."""
    minutes = round(SHARE * project.settings.learning.retrain_minutes, 1)
    return project.jobs.start(TrainTask(cycle=Cycle([FAST_FORM], minutes))).id


@router.post("/{model_id}/repeat")
def repeat(project: Served, _: Reviewer, model_id: RowId) -> int:
    return project.jobs.start(TrainTask(cycle=Cycle(repeat=model_id))).id


@router.post("/{model_id}/use")
def use(project: Served, _: Reviewer, model_id: RowId) -> int:
    return project.models.use(model_id).id


@router.post("/{model_id}/roll-back")
def roll_back(project: Served, _: Reviewer, model_id: RowId) -> int:
    """Names the model to leave, so that a page that is out of date can't go back twice."""
    model = project.models.get(model_id)
    if not model.current:
        raise PunnetError(f"Model {model_id} is no longer in use, so nothing was rolled back.")
    return project.models.roll_back(model.card.component).id
