"""The evaluation report."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.errors import PunnetError
from punnet.core.labelled import Split
from punnet.platform.jobs.tasks.evaluation import EvaluateTask
from punnet.platform.policies.evaluation import Subject

router = APIRouter(prefix="/evaluation")


@router.post("/{split}")
def evaluate(project: Served, _: Reviewer, split: Split) -> int:
    return project.jobs.start(EvaluateTask(split=split)).id


@router.get("/{split}/report")
def download(project: Served, _: Annotator, split: Subject) -> HTMLResponse:
    if (report := project.reports.latest(split)) is None:
        raise PunnetError(f"There is no report on {split} yet. Evaluate first.")
    attachment = {"Content-Disposition": f'attachment; filename="evaluation-{split}.html"'}
    return HTMLResponse(project.reports.html(report), headers=attachment)
