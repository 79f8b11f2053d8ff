"""What scoring runs found, for the Score tab."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from punnet.annotate.access.identity import Admin, Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.annotate.routes.pictures import Side
from punnet.core.authors import MAX_NAME
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.platform.jobs.tasks import ScoreTask
from punnet.platform.project import Project
from punnet.platform.scores.listing import ListedPhoto, ScoredRun
from punnet.platform.scores.results import Scores
from punnet.platform.scores.season.rows import Season
from punnet.platform.scores.summary import Search, Totals
from punnet.platform.scores.walks.videos import ListedVideo, Playback

router = APIRouter(prefix="/scores")

_RUNS, _PHOTOS = 200, 24


class Scoring(BaseModel):
    policy: str
    rescore: bool = False
    crops: bool | None = None
    walk: bool | None = None
    site: str | None = None
    name: str | None = Field(default=None, max_length=MAX_NAME)


class Naming(BaseModel):
    name: str


class FolderScoring(Scoring):
    folder: str = Field(pattern=r"^[^\x00]+$")
    watch: bool = False


@dataclass(frozen=True)
class ScoredPhotos:
    """`next` is the position at which the following page starts."""

    photos: list[ListedPhoto]
    next: int | None


async def _seen(project: Served, person: Annotator) -> Scores:
    return project.scores.seen_by(person.name)


Seen = Annotated[Scores, Depends(_seen)]


@router.get("")
def runs(scores: Seen) -> list[ScoredRun]:
    return scores.all(_RUNS)


@router.get("/rows")
def rows(scores: Seen, policy: str, site: str | None = None, row: str | None = None) -> Season:
    return scores.season(site, row, policy)


@router.get("/rows/file")
def rows_file(
    project: Served, season: Annotated[Season, Depends(rows)], format: Literal["csv", "html"]
) -> FileResponse:
    file = project.transfers.new_folder() / f"rows-and-weeks.{format}"
    season.write(file)
    return _sent(project, file)


@router.post("/{run}/name")
def rename(project: Served, _: Reviewer, run: RowId, asked: Naming) -> ScoredRun:
    return project.scores.rename(run, asked.name)


@router.post("/folder")
def score_folder(project: Served, _: Admin, asked: FolderScoring) -> int:
    path = Path(asked.folder.strip())
    if not path.is_absolute():
        raise PunnetError("Give the folder's whole path, as the server sees it.")
    return project.jobs.start(ScoreTask(paths=(path,), **asked.model_dump(exclude={"folder"}))).id


@router.post("/unlabelled")
def score_unlabelled(project: Served, _: Reviewer, asked: Scoring) -> int:
    return project.jobs.start(ScoreTask(**asked.model_dump())).id


@router.get("/pictures/{photo}")
def picture(project: Served, _: Annotator, photo: RowId, side: Side) -> Response:
    if (data := project.scores.picture(photo, side)) is None:
        raise HTTPException(404, "That photo was moved or changed after scoring.")
    return Response(
        data, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"}
    )


@router.get("/{run}/summary")
def summary(
    scores: Seen, run: RowId, policy: str, effort: Annotated[int, Query(ge=1)] = 1
) -> Totals:
    return scores.totals(run, policy, effort)


@router.get("/{run}/photos")
def photos(
    scores: Seen,
    run: RowId,
    policy: str,
    having: str | None = None,
    folder: str | None = None,
    day: str | None = None,
    start: Annotated[int, Query(ge=0)] = 0,
) -> ScoredPhotos:
    found = scores.browse(run, policy, Search(having, folder, day), start, _PHOTOS + 1)
    return ScoredPhotos(found[:_PHOTOS], found[-1].position if len(found) > _PHOTOS else None)


@router.get("/{run}/videos")
def videos(scores: Seen, run: RowId) -> list[ListedVideo]:
    return scores.videos(run)


@router.get("/{run}/videos/{position}")
def playback(scores: Seen, run: RowId, position: int, policy: str) -> Playback:
    return scores.playback(run, policy, position)


@router.get("/{run}/videos/{position}/copy")
def playable_copy(scores: Seen, run: RowId, position: int) -> FileResponse:
    return FileResponse(scores.playable_copy(run, position), media_type="video/mp4")


@router.get("/{run}/report")
def report(project: Served, scores: Seen, run: RowId, policy: str) -> FileResponse:
    return _download(project, scores, run, policy, ".html")


@router.get("/{run}/table")
def table(
    project: Served,
    _: Reviewer,
    scores: Seen,
    run: RowId,
    policy: str,
    format: Literal["csv", "xlsx", "parquet"] = "csv",
) -> FileResponse:
    return _download(project, scores, run, policy, f".{format}")


def _download(project: Project, scores: Scores, run: int, policy: str, ending: str) -> FileResponse:
    return _sent(project, scores.download(project.transfers.new_folder(), run, policy, ending))


def _sent(project: Project, file: Path) -> FileResponse:
    tidy = BackgroundTask(project.transfers.discard, file.parent.name)
    return FileResponse(file, filename=file.name, background=tidy)
