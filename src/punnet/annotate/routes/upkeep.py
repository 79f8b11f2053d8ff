"""The Upkeep tab: backups, checks, levels and reverts."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from punnet.annotate.access.identity import Admin, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.errors import PunnetError
from punnet.platform.jobs.tasks import BackupTask, CheckTask, RevertTask
from punnet.platform.upkeep.levels import LevelChange, LevelSummary
from punnet.platform.upkeep.reverts import AuthorSummary, BatchSummary, Reversal, Target

router = APIRouter(prefix="/upkeep")


class LevelRequest(BaseModel):
    """`other` is the level to go after, or to merge into. None means first, or no merge."""

    verb: Literal["rename", "add", "retire"]
    attribute: str
    level: str | None = None
    name: str = Field(default="", max_length=60)
    definition: str = Field(default="", max_length=500)
    other: str | None = None
    dry_run: bool = False


class BackupFile(BaseModel):
    out: str
    size: int
    created: float


class UpkeepOverview(BaseModel):
    levels: dict[str, list[LevelSummary]]
    batches: list[BatchSummary]
    authors: list[AuthorSummary]
    backups: list[BackupFile]


@router.get("")
def overview(project: Served, _: Reviewer) -> UpkeepOverview:
    made = project.upkeep.backups()
    return UpkeepOverview(
        levels=project.levels.all(),
        batches=project.reverts.batches(),
        authors=project.reverts.authors(),
        backups=[BackupFile(out=one.out.name, size=one.size, created=one.created) for one in made],
    )


@router.post("/check")
def check(project: Served, _: Reviewer) -> int:
    return project.jobs.start(CheckTask()).id


@router.post("/backup")
def backup(project: Served, _: Admin) -> int:
    return project.jobs.start(BackupTask()).id


@router.get("/backups/{name}")
def download(project: Served, _: Admin, name: str) -> FileResponse:
    """Only for admins, since a backup holds the accounts."""
    for one in project.upkeep.backups():
        if one.out.name == name:
            return FileResponse(one.out, filename=name)
    raise PunnetError("There is no such backup. Make another.")


@router.post("/levels")
def change_level(project: Served, _: Admin, asked: LevelRequest) -> LevelChange:
    levels, level, dry_run = project.levels, asked.level or "", asked.dry_run
    if asked.verb == "retire":
        return levels.retire(asked.attribute, level, asked.other, dry_run=dry_run)
    if asked.verb == "rename":
        return levels.rename(asked.attribute, level, asked.name, asked.definition, dry_run=dry_run)
    return levels.add(
        asked.attribute,
        asked.name,
        after=asked.other,
        first=asked.other is None,
        id=asked.level,
        definition=asked.definition,
        dry_run=dry_run,
    )


@router.post("/reach-only")
def set_reach_only(
    project: Served, _: Admin, reach_only: Annotated[bool, Body(embed=True)]
) -> None:
    project.policies.set_reach_only(reach_only)


@router.get("/revert")
def preview(project: Served, _: Admin, target: Annotated[Target, Depends()]) -> Reversal:
    return project.reverts.preview(target)


@router.post("/revert")
def revert(project: Served, person: Admin, target: Target) -> int:
    return project.jobs.start(RevertTask(target=target, by=person.name)).id
