"""Pictures of photos and fruit."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId, Xyxy

router = APIRouter()

Side = Annotated[int, Query(ge=16, le=4096)]


@router.get("/photos/{photo}/picture")
def picture(
    project: Served, photo: RowId, side: Side, box: Annotated[Xyxy | None, Query()] = None
) -> Response:
    return _jpeg(project.pictures.region(photo, side, box))


@router.get("/photos/{photo}/crop")
def crop(
    project: Served,
    photo: RowId,
    side: Side,
    box: Annotated[Xyxy, Query()],
    expansion: Annotated[float, Query(ge=1, le=4)],
) -> Response:
    return _jpeg(project.pictures.crop(photo, side, box, expansion))


def _jpeg(data: bytes) -> Response:
    # A picture's address names its project, and photos never change.
    keep = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(data, media_type="image/jpeg", headers=keep)
