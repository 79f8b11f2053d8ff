"""Takes files from the pages, one request each, and starts the job that reads them."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from punnet.annotate.access.guard import MAX_FILE_BYTES
from punnet.annotate.access.identity import Admin, Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.annotate.routes.score import Scoring
from punnet.core.errors import PunnetError
from punnet.core.labelled import Split
from punnet.db.batches import clean_name
from punnet.platform.exchange.uploads import Token
from punnet.platform.jobs.tasks import AdoptTask, ImportTask, ScoreTask
from punnet.platform.jobs.tasks.transfer import PICTURES

router = APIRouter(prefix="/uploads")


class Origin(BaseModel):
    """Who made an upload's labels, and the split and site that its photos go to.

    A `dry_run` keeps the upload until its job is confirmed or discarded.
    """

    author: str | None = None
    model_labelled: bool = False
    split: Split | None = None
    site: str | None = None
    dry_run: bool = False


@dataclass(frozen=True)
class UploadLimits:
    files: int
    bytes: int
    file_bytes: int
    photo_suffixes: list[str]


@router.get("/limits")
def limits(project: Served, _: Annotator) -> UploadLimits:
    transfers = project.transfers
    return UploadLimits(transfers.max_files, transfers.max_bytes, MAX_FILE_BYTES, sorted(PICTURES))


@router.post("")
def begin(project: Served, person: Annotator) -> Token:
    return project.transfers.begin(person.name)


@router.post("/{token}/files")
async def receive(
    project: Served,
    person: Annotator,
    token: Token,
    name: str,
    request: Request,
    saved: Annotated[float | None, Query(ge=0, le=2**33)] = None,
) -> None:
    try:
        with project.transfers.receiving(token, person.name, name, saved) as write:
            async for chunk in request.stream():
                await run_in_threadpool(write, chunk)
    except ClientDisconnect:
        raise PunnetError(f"{name} was cut short. Upload it again.") from None


@router.post("/{token}/abandon")
def abandon(project: Served, person: Annotator, token: Token) -> None:
    project.transfers.abandon(token, person.name)


@router.post("/{token}/import")
def import_(project: Served, person: Annotator, token: Token, origin: Origin) -> int:
    photos_only = not person.may("reviewer")
    if photos_only and origin != Origin():
        raise HTTPException(
            403, "Importing labels or choosing a split or site needs the reviewer role."
        )
    origin.author = clean_name(origin.author) if origin.author else None
    origin.site = clean_name(origin.site) if origin.site else None
    folder = project.transfers.finish(token, person.name)
    options = origin.model_dump()
    options["held" if origin.dry_run else "upload"] = token
    task = ImportTask(source=folder, photos_only=photos_only, **options)
    return project.jobs.start(task).id


@router.post("/{token}/score")
def score(project: Served, person: Reviewer, token: Token, asked: Scoring) -> int:
    project.space.gate_at(asked.site, asked.policy)
    folder = project.transfers.finish(token, person.name)
    return project.jobs.start(ScoreTask(paths=(folder,), upload=token, **asked.model_dump())).id


@router.post("/{token}/adopt")
def adopt(project: Served, person: Admin, token: Token) -> int:
    files = list(project.transfers.finish(token, person.name).iterdir())
    if [file.suffix for file in files] != [".pt"]:
        project.transfers.discard(token)
        raise PunnetError("Upload one Ultralytics weights file, such as best.pt.")
    return project.jobs.start(AdoptTask(weights=files[0], upload=token)).id
