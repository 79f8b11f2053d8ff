"""Thinning plans. `rules` is JSON with the `[thinning]` settings that the page has changed."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.settings.thinning import Thinning
from punnet.platform.exchange.uploads import Token
from punnet.platform.jobs.tasks import ThinTask
from punnet.platform.thinning import Choice

router = APIRouter()

_CHANGES = TypeAdapter(dict[str, Any])


class Choosing(BaseModel):
    key: str = Field(min_length=1, max_length=64)
    choices: list[Choice] = Field(max_length=2 * MAX_FRUIT_PER_PHOTO)
    rules: dict[str, Any] = {}


class Planning(BaseModel):
    sam: bool = True
    rules: dict[str, Any] = {}


async def _rules(project: Served, rules: str = "{}") -> Thinning:
    try:
        return project.settings.thinning.but(**_CHANGES.validate_json(rules))
    except ValidationError:
        raise PunnetError("The rules must be a JSON object. Reload the page.") from None


Rules = Annotated[Thinning, Depends(_rules)]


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
) -> dict[str, Any]:
    return project.thinning.photos(rules, text, offset)


@router.get("/thin/photos/{photo}")
def plan(project: Served, person: Annotator, photo: RowId, rules: Rules) -> dict[str, Any]:
    from punnet.platform.thinning.pages import photo_view

    return photo_view(project.thinning.photo(photo, rules, person.name))


@router.get("/thin/photos/{photo}/sheet")
def sheet(project: Served, person: Annotator, photo: RowId, rules: Rules) -> HTMLResponse:
    from punnet.platform.thinning.pages import sheet_page

    return HTMLResponse(sheet_page(project.thinning.photo(photo, rules, person.name), 1))


@router.post("/thin/photos/{photo}/outline")
def outline(project: Served, _: Annotator, photo: RowId) -> None:
    project.thinning.outline(photo)


@router.post("/thin/photos/{photo}/choices")
def choose(project: Served, person: Annotator, photo: RowId, asked: Choosing) -> None:
    rules = project.settings.thinning.but(**asked.rules)
    project.thinning.choose(person.name, photo, asked.choices, rules, f"thinning:{asked.key}")


@router.post("/thin/plan")
def plan_all(project: Served, _: Reviewer, asked: Planning) -> int:
    rules = project.settings.thinning.but(**asked.rules)
    return project.jobs.start(ThinTask(rules=rules, sam=asked.sam, predicted=True)).id


@router.post("/uploads/{token}/thin")
def plan_upload(project: Served, person: Reviewer, token: Token, asked: Planning) -> int:
    rules = project.settings.thinning.but(**asked.rules)
    folder = project.transfers.finish(token, person.name)
    return project.jobs.start(
        ThinTask(paths=(folder,), upload=token, rules=rules, sam=asked.sam)
    ).id
