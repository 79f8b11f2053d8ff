"""Thinning plans. `rules` is JSON with the `[thinning]` settings that the page has changed."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, RootModel, TypeAdapter, ValidationError

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.boxes import Box
from punnet.core.edits import Key, Outcome, RowId
from punnet.core.errors import PunnetError
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.settings.thinning import Thinning
from punnet.db.database import StoreUnavailable
from punnet.platform.exchange.uploads import Token
from punnet.platform.jobs.tasks import ThinTask
from punnet.platform.project import Project
from punnet.platform.thinning import Choice, PlannedPhotos, ThinningPlans

router = APIRouter()

_MOST_COUNTED = 20
_CHANGES = TypeAdapter(dict[str, Any])


class SentChoice(Choice, frozen=True):
    kind: Literal["thinning"]


class SeenPlan(BaseModel):
    photo: RowId
    rules: dict[str, Any] = {}


class Choosing(BaseModel):
    """An edit from the outbox, with the `plan` that its choices were made in sight of."""

    key: Key
    changes: list[SentChoice] = Field(max_length=2 * MAX_FRUIT_PER_PHOTO)
    plan: SeenPlan


class Planning(BaseModel):
    sam: bool = True
    rules: dict[str, Any] = {}


class PlannedFruit(BaseModel):
    """A lone fruit that is to be removed has a `view` to zoom to."""

    fruit_id: int | None
    prediction: int | None
    cluster: int | None
    letter: str | None
    fruit_rank: int | None
    fruit_score: float | None
    remove: int
    choice: str | None
    group: str | None
    chosen_by: str | None
    uncertain: str | None
    spacing: float | None
    smi: float | None
    ripeness: str | None
    outline: str
    source: str
    view: Box | None = None


class PlannedCluster(BaseModel):
    """`view` is the part of the photo to zoom to."""

    cluster: int
    letter: str
    global_rank: int
    cluster_score: float
    fruit: int
    removed: int
    cap: int
    later: int
    meets_targets: int
    contact_before: float | None
    contact_after: float | None
    spacing_before: float | None
    spacing_after: float | None
    density_before: float | None
    density_after: float | None
    view: Box


class PhotoPlan(BaseModel):
    """`marks` is SVG to draw over the photo. Its clusters are ranked `among` that many."""

    width: int
    height: int
    fruit: list[PlannedFruit]
    clusters: list[PlannedCluster]
    marks: str
    notes: list[str]
    among: int


class Removals(RootModel[dict[int, int]]):
    """By photo id, how many fruit its plan removes."""


async def _seen(project: Served, person: Annotator) -> ThinningPlans:
    return project.thinning.seen_by(person.name)


async def _rules(project: Served, rules: str = "{}") -> Thinning:
    try:
        return project.settings.thinning.but(**_CHANGES.validate_json(rules))
    except ValidationError:
        raise PunnetError("The rules must be a JSON object. Reload the page.") from None


Rules = Annotated[Thinning, Depends(_rules)]
Seen = Annotated[ThinningPlans, Depends(_seen)]


@router.get("/thin/settings")
def settings(project: Served, _: Annotator) -> Thinning:
    return project.settings.thinning


@router.get("/thin/photos")
def listed(
    project: Served,
    _: Annotator,
    rules: Rules,
    text: str = "",
    offset: Annotated[int, Query(ge=0)] = 0,
) -> PlannedPhotos:
    return project.thinning.photos(rules, text, offset)


@router.get("/thin/removals")
def removals(
    plans: Seen, rules: Rules, photo: Annotated[list[RowId], Query(max_length=_MOST_COUNTED)]
) -> Removals:
    return Removals(plans.removals(photo, rules))


@router.get("/thin/photos/{photo}")
def plan(plans: Seen, photo: RowId, rules: Rules) -> PhotoPlan:
    from punnet.platform.thinning.pages import photo_view

    return PhotoPlan(**photo_view(plans.photo(photo, rules)))


@router.get("/thin/photos/{photo}/sheet")
def sheet(plans: Seen, photo: RowId, rules: Rules) -> HTMLResponse:
    from punnet.platform.thinning.pages import sheet_page

    return HTMLResponse(sheet_page(plans.photo(photo, rules), 1))


@router.post("/thin/photos/{photo}/outline")
def outline(project: Served, _: Annotator, photo: RowId) -> None:
    project.thinning.outline(photo)


def save_choices(project: Project, author: str, raw: dict[str, Any]) -> Outcome:
    """They come with the other edits, so that those made offline wait in the same outbox."""
    key = str(raw.get("key"))
    try:
        asked = Choosing.model_validate(raw)
        rules = project.settings.thinning.but(**asked.plan.rules)
        project.thinning.choose(author, asked.plan.photo, asked.changes, rules, f"thinning:{key}")
    except ValidationError as error:
        return Outcome(key, "refused", f"Not a thinning choice: {error.errors()[0]['msg']}")
    except StoreUnavailable:
        raise
    except PunnetError as error:
        return Outcome(key, "refused", str(error))
    return Outcome(key, "saved")


@router.post("/thin/plan")
def plan_all(project: Served, person: Reviewer, asked: Planning) -> int:
    rules = project.settings.thinning.but(**asked.rules)
    return project.jobs.start(
        ThinTask(rules=rules, sam=asked.sam, predicted=True, viewer=person.name)
    ).id


@router.post("/uploads/{token}/thin")
def plan_upload(project: Served, person: Reviewer, token: Token, asked: Planning) -> int:
    rules = project.settings.thinning.but(**asked.rules)
    folder = project.transfers.finish(token, person.name)
    return project.jobs.start(
        ThinTask(paths=(folder,), upload=token, rules=rules, sam=asked.sam, viewer=person.name)
    ).id
