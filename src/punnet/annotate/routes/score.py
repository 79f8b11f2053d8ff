"""What scoring runs found, for the Score tab."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.background import BackgroundTask

from punnet.annotate.access.identity import Admin, Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.annotate.routes.pictures import Side
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.db.predictions import likeliest
from punnet.platform.jobs.tasks import ScoreTask
from punnet.platform.scores.listing import ListedPhoto, ScoredRun
from punnet.platform.scores.summary import Search, Summary

router = APIRouter(prefix="/scores")

_RUNS, _PHOTOS = 200, 24
_ABOUT = ("id", "position", "name", "width", "height", "day")


@router.get("")
def runs(project: Served, _: Annotator) -> list[ScoredRun]:
    return project.scores.all(_RUNS)


@router.post("/folder")
def score_folder(
    project: Served,
    _: Admin,
    folder: Annotated[str, Body(pattern=r"^[^\x00]+$")],
    policy: Annotated[str, Body()],
    watch: Annotated[bool, Body()] = False,
) -> int:
    path = Path(folder.strip())
    if not path.is_absolute():
        raise PunnetError("Give the folder's whole path, as the server sees it.")
    return project.jobs.start(ScoreTask(paths=(path,), policy=policy, watch=watch)).id


@router.get("/pictures/{photo}")
def picture(project: Served, _: Annotator, photo: RowId, side: Side) -> Response:
    if (data := project.scores.picture(photo, side)) is None:
        raise HTTPException(404, "That photo was moved or changed after scoring.")
    return Response(
        data, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"}
    )


@router.get("/{run}/summary")
def summary(project: Served, person: Annotator, run: RowId, policy: str) -> Summary:
    return project.scores.summary(run, policy, held_out=person.may("reviewer"))


@router.get("/{run}/photos")
def photos(
    project: Served,
    _: Annotator,
    run: RowId,
    policy: str,
    having: str | None = None,
    folder: str | None = None,
    day: str | None = None,
    start: Annotated[int, Query(ge=0)] = 0,
) -> dict[str, Any]:
    found = project.scores.browse(run, policy, Search(having, folder, day), start, _PHOTOS + 1)
    following = found.pop().position if len(found) > _PHOTOS else None
    return {"photos": [_shown(photo) for photo in found], "next": following}


@router.get("/{run}/report")
def report(project: Served, person: Annotator, run: RowId, policy: str) -> HTMLResponse:
    attachment = {"Content-Disposition": f'attachment; filename="scores-{run}.html"'}
    page = project.scores.report(run, policy, held_out=person.may("reviewer"))
    return HTMLResponse(page, headers=attachment)


@router.get("/{run}/table")
def table(
    project: Served,
    _: Reviewer,
    run: RowId,
    policy: str,
    format: Literal["csv", "xlsx", "parquet"] = "csv",
) -> FileResponse:
    project.scores.get(run)
    file = project.transfers.new_folder() / f"scores-{run}.{format}"
    project.scores.write(file, run, policy)
    tidy = BackgroundTask(project.transfers.discard, file.parent.name)
    return FileResponse(file, filename=file.name, background=tidy)


def _shown(photo: ListedPhoto) -> dict[str, Any]:
    fruit = [
        {"xyxy": one.xyxy, "confidence": one.confidence, "grades": likeliest(one.probabilities)}
        | asdict(one.verdict)
        for one in photo.found
    ]
    about = {name: getattr(photo, name) for name in _ABOUT}
    return about | {"fruit": fruit}
