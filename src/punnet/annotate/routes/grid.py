"""Pages of crops for the Grid screen, and photos for Verify."""

from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import Field, RootModel

from punnet.annotate.access.identity import Annotator
from punnet.annotate.routes import grade
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.platform.labelling.assignments import PhotoTask
from punnet.platform.labelling.grid import Author, Crop, CropFilter, CropPage, Example

router = APIRouter(prefix="/grid")


class Examples(RootModel[dict[str, list[Example]]]):
    """By level."""


class AskingForPhotos(grade.Asking):
    count: int = Field(ge=0, le=10)


@router.post("/take")
def take(asking: grade.AskingAbout, project: Served, person: Annotator) -> list[Crop]:
    return project.crops.arrange(grade.take(asking, project, person))


@router.post("/take-photos")
def take_photos(asking: AskingForPhotos, project: Served, person: Annotator) -> list[PhotoTask]:
    return project.work.take_photos(person.name, asking.count, asking.keep, aided=True)


@router.post("/find")
def find(
    wanted: CropFilter, after: Annotated[RowId, Body()], project: Served, person: Annotator
) -> CropPage:
    return project.crops.find(person.name, wanted, after)


@router.get("/examples")
def examples(attribute: str, project: Served, _: Annotator) -> Examples:
    return Examples(project.crops.examples(attribute))


@router.get("/authors")
def authors(attribute: str, project: Served, _: Annotator) -> list[Author]:
    return project.crops.authors(attribute)
