"""What a page needs to start, and the one route that every edit goes through."""

from itertools import groupby
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field, ValidationError

from punnet.annotate.access.identity import Annotator, Person, Role
from punnet.annotate.routes.context import Served
from punnet.annotate.routes.thin import save_choices
from punnet.core.edits import Edit, Outcome
from punnet.core.images import DECODER_VERSION
from punnet.core.schema import Attribute
from punnet.core.settings.gate import Gate
from punnet.platform.project import Project

router = APIRouter()


class Delivery(BaseModel):
    """Edits from an outbox, with whose they are and which project they were made in."""

    project: str
    author: str
    edits: list[dict[str, Any]] = Field(max_length=200)


class Session(BaseModel):
    """Browsers keep a picture for as long as `pictures`, which is in its address, is the same."""

    project: str
    pictures: str
    title: str
    name: str
    role: Role
    questions: dict[str, Attribute]
    gate: Gate


@router.get("/session")
async def session(project: Served, person: Annotator) -> Session:
    return Session(
        project=project.space.id,
        pictures=f"{project.space.id}-{DECODER_VERSION}",
        title=project.folder.name,
        name=person.name,
        role=person.role,
        questions=project.settings.questions,
        gate=project.settings.gate,
    )


@router.post("/edits")
def save(delivery: Delivery, project: Served, person: Annotator) -> list[Outcome]:
    if (delivery.project, delivery.author) != (project.space.id, person.name):
        raise HTTPException(409, f"These edits wait for {delivery.author} to open their project.")
    outcomes = []
    for thinning, edits in groupby(delivery.edits, lambda raw: "plan" in raw):
        if thinning:
            outcomes += [save_choices(project, person.name, raw) for raw in edits]
        else:
            outcomes += _save_labels(project, person, list(edits))
    return outcomes


def _save_labels(project: Project, person: Person, edits: list[dict[str, Any]]) -> list[Outcome]:
    # Checked one by one, so that a bad edit can't hold up those behind it for ever.
    checked = [_checked(raw, person) for raw in edits]
    saved = iter(project.save(person.name, [one for one in checked if isinstance(one, Edit)]))
    return [next(saved) if isinstance(one, Edit) else one for one in checked]


def _checked(raw: dict[str, Any], person: Person) -> Edit | Outcome:
    try:
        edit = Edit.model_validate(raw)
    except ValidationError as error:
        return Outcome(str(raw.get("key")), "refused", f"Not an edit: {error.errors()[0]['msg']}")
    if edit.ruling and not person.may("reviewer"):
        return Outcome(edit.key, "refused", "A ruling needs the reviewer role.")
    return edit
