"""Copies and leaks."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from punnet.annotate.access.identity import Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.platform.photos.duplicates import DuplicateReport

router = APIRouter(prefix="/duplicates")

_MOST_PHOTOS = 1200


@router.get("")
def report(
    project: Served,
    _: Reviewer,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=50)] = 5,
) -> DuplicateReport:
    return project.duplicates.report(offset, limit, _MOST_PHOTOS)


@router.post("/separate")
def separate(
    project: Served,
    _: Reviewer,
    photos: Annotated[list[RowId], Body(embed=True, max_length=_MOST_PHOTOS)],
) -> None:
    project.duplicates.separate(photos)
