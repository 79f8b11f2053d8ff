"""The Photos tab: pages of photos, the project's counts, histories and removals."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.platform.labelling.history import PhotoHistory
from punnet.platform.photos.gallery import PhotoBoxes, PhotoCard, PhotoFilter
from punnet.platform.status import Status

router = APIRouter(prefix="/gallery")

PhotoIds = Annotated[list[RowId], Body(embed=True, max_length=10_000)]


@dataclass(frozen=True)
class Thumbnails:
    """Some of the `total` photos that match, and their `boxes` by photo id."""

    total: int
    photos: list[PhotoCard]
    boxes: dict[int, PhotoBoxes]


@router.get("")
def page(
    project: Served,
    person: Annotator,
    wanted: Annotated[PhotoFilter, Depends()],
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 48,
) -> Thumbnails:
    found = project.gallery.page(wanted, offset, limit, person.name)
    boxes = project.gallery.boxes([one.id for one in found.photos], wanted, person.name)
    return Thumbnails(found.total, found.photos, boxes)


@router.get("/status")
def status(project: Served, _: Annotator) -> Status:
    return project.status()


@router.get("/{photo}/history")
def history(project: Served, person: Annotator, photo: RowId) -> PhotoHistory:
    return project.history.of_photo(photo, person.name)


@router.post("/remove")
def remove(project: Served, person: Reviewer, photos: PhotoIds) -> int:
    return project.gallery.remove(photos, person.name)


@router.post("/restore")
def restore(project: Served, person: Reviewer, photos: PhotoIds) -> int:
    return project.gallery.restore(photos, person.name)
