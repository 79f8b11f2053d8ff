"""The sites, checking a run at one, and adapting the models to it."""

from typing import Annotated

from fastapi import APIRouter, Body

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.modelling.retraining import Cycle
from punnet.platform.photos.sites import Site
from punnet.platform.scores.checks import Check

router = APIRouter(prefix="/sites")

Name = Annotated[str, Body()]


@router.get("")
def listed(project: Served, _: Annotator) -> list[Site]:
    return project.sites.all()


@router.post("/rename")
def rename(project: Served, _: Reviewer, site: Name, name: Name) -> None:
    project.sites.rename(site, name)


@router.post("/smallest")
def set_min_scale(
    project: Served, _: Reviewer, site: Name, share: Annotated[float | None, Body()] = None
) -> None:
    project.sites.set_min_scale(site, share)


@router.post("/move")
def move(project: Served, _: Reviewer, site: Name, to: Name, named: Name = "") -> int:
    return project.sites.move(to, site=site, named=named)


@router.get("/checks/{run}")
def check(project: Served, _: Annotator, run: RowId) -> Check:
    return project.checks.get(run)


@router.post("/checks/{run}")
def begin_check(
    project: Served, _: Reviewer, run: RowId, site: Name = "", more: Annotated[bool, Body()] = False
) -> Check:
    return project.checks.begin(run, site, more=more)


@router.post("/adapt")
def adapt(project: Served, _: Reviewer, site: Name, minutes: Annotated[float, Body()]) -> int:
    for job in project.jobs.all():
        if job.state == "running" and isinstance(job.task, TrainTask) and not job.task.cycle.quick:
            raise PunnetError(f"Job {job.id} is already training. Wait for it, or cancel it.")
    return project.jobs.start(TrainTask(cycle=Cycle(minutes=minutes, site=site))).id
