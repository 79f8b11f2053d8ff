"""What the editor reads, and its prompts to SAM. Its edits go through `saving`."""

from fastapi import APIRouter
from pydantic import BaseModel, Field, FiniteFloat

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId, Xyxy
from punnet.core.masks import Bitmap
from punnet.platform.jobs.tasks import MaskTask
from punnet.platform.labelling.editor import LeasedPhotos, Worksheet
from punnet.platform.photos.masks import SamStatus

router = APIRouter(prefix="/editor")


class Taking(BaseModel):
    count: int = Field(ge=0, le=10)
    keep: list[RowId] = Field(default=[], max_length=1000)
    skipped: list[RowId] = Field(default=[], max_length=1000)


class Ahead(BaseModel):
    photos: list[RowId] = Field(max_length=4)


class Prompt(BaseModel):
    points: list[tuple[FiniteFloat, FiniteFloat, bool]] = Field(default=[], max_length=100)
    box: Xyxy | None = None


@router.post("/take")
def take(taking: Taking, project: Served, person: Annotator) -> LeasedPhotos:
    return project.worksheets.take(person.name, taking.count, taking.keep, taking.skipped)


@router.get("/photos/{photo}")
def read(photo: RowId, project: Served, person: Annotator) -> Worksheet:
    return project.worksheets.read(person.name, photo)


@router.post("/photos/{photo}/open")
def open_photo(photo: RowId, project: Served, person: Annotator) -> Worksheet:
    return project.worksheets.open(person.name, photo)


@router.post("/photos/{photo}/suggest")
def suggest(photo: RowId, project: Served, person: Annotator) -> Worksheet:
    return project.worksheets.suggest(person.name, photo)


@router.post("/embed")
def embed(ahead: Ahead, project: Served, person: Annotator) -> None:
    project.worksheets.prepare(person.name, ahead.photos)


@router.get("/photos/{photo}/sam")
def sam_status(photo: RowId, project: Served, _: Annotator) -> SamStatus:
    return project.masks.status(photo)


@router.post("/photos/{photo}/segment")
def segment(photo: RowId, prompt: Prompt, project: Served, _: Annotator) -> Bitmap | None:
    return project.masks.segment(photo, prompt.points, prompt.box)


@router.post("/photos/{photo}/masks")
def mask_photo(photo: RowId, project: Served, _: Annotator) -> int:
    return project.masks.suggest(photo)


@router.post("/fruit/{fruit}/dismiss-mask")
def dismiss_mask(fruit: RowId, project: Served, _: Annotator) -> None:
    project.masks.dismiss(fruit)


@router.post("/masks")
def mask_project(project: Served, _: Reviewer) -> int:
    """The id of the job that masks every box: the one already running, or a new one."""
    running = (job for job in project.jobs.all() if job.state == "running")
    masking = next((job for job in running if isinstance(job.task, MaskTask)), None)
    return (masking or project.jobs.start(MaskTask())).id
