"""Thinning plans. `rules` is JSON with the `[thinning]` settings that the page has changed."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.boxes import Box
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.settings.thinning import Thinning
from punnet.platform.exchange.uploads import Token
from punnet.platform.jobs.tasks import ThinTask
from punnet.platform.thinning import Choice, PlannedPhotos, ThinningPlans

router = APIRouter()

_CHANGES = TypeAdapter(dict[str, Any])


class Choosing(BaseModel):
    key: str = Field(min_length=1, max_length=64)
    choices: list[Choice] = Field(max_length=2 * MAX_FRUIT_PER_PHOTO)
    rules: dict[str, Any] = {}


class Planning(BaseModel):
    sam: bool = True
    rules: dict[str, Any] = {}


class PlannedFruit(BaseModel):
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


class PlannedCluster(BaseModel):
    """`view` is the part of the photo to zoom to."""

    cluster: int
    letter: str
    global_rank: int
    cluster_score: float
    fruit: int
    removed: int
    cap: int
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


@router.post("/thin/photos/{photo}/choices")
def choose(project: Served, person: Annotator, photo: RowId, asked: Choosing) -> None:
    rules = project.settings.thinning.but(**asked.rules)
    project.thinning.choose(person.name, photo, asked.choices, rules, f"thinning:{asked.key}")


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
