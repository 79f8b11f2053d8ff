"""Work for the Grade screen."""

from fastapi import APIRouter
from pydantic import BaseModel, Field, RootModel

from punnet.annotate.access.identity import Annotator
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.platform.labelling.assignments import FruitTask

router = APIRouter(prefix="/grade")


class Asking(BaseModel):
    """How many more to lease, and which to go on holding. Asking for none of either releases."""

    count: int = Field(ge=0, le=256)
    keep: list[RowId] = Field(default=[], max_length=10_000)


class AskingAbout(Asking):
    attribute: str


class FruitLeft(RootModel[dict[str, int]]):
    """By question, how many fruit nobody has answered it for."""


@router.post("/take")
def take(asking: AskingAbout, project: Served, person: Annotator) -> list[FruitTask]:
    return project.work.take_fruit(person.name, asking.attribute, asking.count, asking.keep)


@router.get("/left")
def left(project: Served, _: Annotator) -> FruitLeft:
    return FruitLeft(project.work.fruit_left())


@router.get("/notice")
def notice(project: Served, _: Annotator, topic: str = "") -> str | None:
    """What holds up the suggestions for an attribute, or for "detector"."""
    return project.live.notice or project.status().waiting.get(topic)
