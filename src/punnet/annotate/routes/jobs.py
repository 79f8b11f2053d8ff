"""Follows, cancels and resumes jobs, and hands over what they made."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from punnet.annotate.access.identity import Annotator, Person, Reviewer, need
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.core.scored import ModelCard
from punnet.db.jobs import JobState
from punnet.platform.exchange.samples import Sample
from punnet.platform.exchange.uploads import Token
from punnet.platform.jobs.outputs import outputs_of, zipped
from punnet.platform.jobs.progress import Report
from punnet.platform.jobs.runner import Job
from punnet.platform.jobs.tasks import ExportTask, ImportTask
from punnet.platform.modelling.quality import how_good
from punnet.platform.modelling.retraining import Cycle
from punnet.platform.project import Project

router = APIRouter(prefix="/jobs")

_LOG_CHARACTERS = 20_000
_PROBLEMS = 500
_OPTIONS = {"cycle", "policy", "format", "dry_run", "watch"}
_NOT_FOR_PAGES = {"out", "overlays", "basis"}
_OF_A_MODEL = ("id", "component", "outcome", "why")


class JobRow(BaseModel):
    """`asking` says that the job waits for a person. Only a running job has a `stage`."""

    id: int
    kind: str
    state: JobState
    created: float
    ended: float | None
    asking: bool
    resumable: bool
    stage: str | None = None
    share_done: float | None = None
    # What it was asked, where its kind takes these.
    cycle: Cycle | None = None
    policy: str | None = None
    format: str | None = None
    dry_run: bool = False
    watch: bool = False


class JobDetail(JobRow):
    """Each kind of job has its own `result`. Only reviewers get the log and the downloads."""

    progress: Report
    result: dict[str, Any] | None
    error: str | None
    log: str
    downloads: list[str]
    warning: str | None


class Settled(BaseModel):
    """What a person has made of an import's plan."""

    class_map: dict[str, str] = {}
    choices: dict[str, str] = {}
    skip: tuple[str, ...] = ()
    dry_run: bool = False


@router.get("")
def listed(project: Served, _: Annotator) -> list[JobRow]:
    """Only a running job's progress is read, which keeps polling cheap."""
    rows = []
    for job in project.jobs.all():
        rows.append(row := JobRow(**_heading(job)))
        if job.state == "running":
            report = job.report()
            row.stage, row.share_done = report.stage, report.share_done
    return rows


@router.get("/{job_id}")
def detail(project: Served, person: Annotator, job_id: RowId) -> JobDetail:
    job = project.jobs.get(job_id)
    done = job.state == "done"
    told = {
        "progress": asdict(job.report()),
        "result": job.result and _result(project, job, job.result),
        "error": job.error,
        "log": job.log()[-_LOG_CHARACTERS:] if person.may("reviewer") else "",
        "downloads": list(_downloads(project, job, person)),
        "warning": job.task.warning(project, job.result) if done and job.result else None,
    }
    return JobDetail(**_heading(job), **_pathless(project, told))


@router.post("/{job_id}/cancel")
def cancel(project: Served, _: Reviewer, job_id: RowId) -> None:
    project.jobs.cancel(job_id)


@router.post("/{job_id}/resume")
def resume(project: Served, person: Reviewer, job_id: RowId, told: Settled | None = None) -> None:
    task = project.jobs.get(job_id).task
    if task.kind in ("adopt", "backup", "revert"):
        need(person, "admin")
    if told and isinstance(task, ImportTask):
        task = task.model_copy(update=told.model_dump(exclude_unset=True, exclude={"dry_run"}))
    project.jobs.resume(job_id, task)


@router.post("/{job_id}/confirm")
def confirm(project: Served, _: Reviewer, job_id: RowId, told: Settled) -> int:
    """Start the import that this job was a dry run of, or with `dry_run` another preview."""
    job = project.jobs.get(job_id)
    token = project.transfers.claim(_held(job))
    place: dict[str, object] = {"source": project.transfers.root / token, "held": None}
    place["held" if told.dry_run else "upload"] = token
    return project.jobs.start(job.task.model_copy(update=told.model_dump() | place)).id


@router.get("/{job_id}/samples")
def samples(project: Served, _: Reviewer, job_id: RowId) -> list[Sample]:
    return project.transfers.samples(_held(project.jobs.get(job_id)))


@router.post("/{job_id}/discard")
def discard(project: Served, _: Reviewer, job_id: RowId) -> None:
    project.transfers.discard(_held(project.jobs.get(job_id)))


@router.get("/{job_id}/downloads/{name}")
def download(project: Served, person: Reviewer, job_id: RowId, name: str) -> Response:
    job = project.jobs.get(job_id)
    stored = _downloads(project, job, person).get(name)
    if stored is None or job.result is None:
        raise PunnetError(f"Job {job_id} has no such download. Run it again.")
    folder = project.transfers.new_folder()
    tidy = BackgroundTask(project.transfers.discard, folder.name)
    try:
        path = job.task.download(project, job.result, stored, person.name, folder)
    except BaseException:
        project.transfers.discard(folder.name)
        raise
    stem = f"punnet-job-{job_id}-{name}"
    if path.is_file():
        filename = path.name if path.parent == folder else stem + path.suffix
        return FileResponse(path, filename=filename, background=tidy)
    attachment = {"Content-Disposition": f'attachment; filename="{stem}.zip"'}
    return StreamingResponse(zipped(path), 200, attachment, "application/zip", tidy)


def _downloads(project: Project, job: Job, person: Person) -> dict[str, Path]:
    """An export that holds grades which wait for a blind answer is for admins only."""
    whole = isinstance(job.task, ExportTask) and not job.task.spare_blind
    return outputs_of(project, job) if person.may("admin" if whole else "reviewer") else {}


def _heading(job: Job) -> dict[str, Any]:
    own = {name: getattr(job, name) for name in ("id", "state", "created", "ended")}
    asking = job.state == "failed" and job.result is not None
    if isinstance(job.task, ImportTask) and job.task.held and job.state == "done":
        asking = job.task.source.exists()
    own |= {"asking": asking, "resumable": job.is_worth_resuming and not asking}
    return own | job.task.model_dump(include={"kind", *_OPTIONS})


def _held(job: Job) -> Token:
    if not (isinstance(job.task, ImportTask) and job.task.held and job.state == "done"):
        raise PunnetError(f"Job {job.id} is not a finished preview of an upload.")
    return job.task.held


def _result(project: Project, job: Job, result: dict[str, Any]) -> dict[str, Any]:
    problems = result.get("problems", [])
    told = {key: value for key, value in result.items() if key not in _NOT_FOR_PAGES}
    if job.task.kind in ("train", "adopt"):
        told["models"] = [
            {key: one[key] for key in _OF_A_MODEL}
            | {"quality": how_good(ModelCard.model_validate(one), project.settings).headline}
            for one in result["models"]
        ]
    return told | {"problems": problems[:_PROBLEMS], "problem_count": len(problems)}


def _pathless(project: Project, value: Any) -> Any:
    """Messages name the server's folders, which mean nothing to a person at a browser."""
    if isinstance(value, str):
        transfer = re.escape(str(project.transfers.root)) + r".[0-9a-f]{32}"
        text = re.sub(transfer, "the upload", re.sub(transfer + r"[/\\]", "", value))
        return text.replace(str(project.folder), project.folder.name)
    if isinstance(value, list):
        return [_pathless(project, one) for one in value]
    if isinstance(value, dict):
        return {key: _pathless(project, one) for key, one in value.items()}
    return value
