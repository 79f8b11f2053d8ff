"""The command that follows, cancels and resumes jobs."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from punnet.cli.console import AsJson, ProjectFolder, Result, answer, open_project, out, show_table

if TYPE_CHECKING:
    from punnet.platform.jobs.runner import Job

commands = typer.Typer()


@commands.command()
def jobs(
    project: ProjectFolder,
    cancel: Annotated[
        int | None, typer.Option(metavar="ID", help="Stop this job. A watch keeps its result.")
    ] = None,
    resume: Annotated[int | None, typer.Option(metavar="ID", help="Carry on with it.")] = None,
    log: Annotated[int | None, typer.Option(metavar="ID", help="Show its log.")] = None,
    as_json: AsJson = False,
) -> None:
    """List recent training, scoring, import and export jobs."""
    runner = open_project(project).jobs
    if cancel is not None:
        runner.cancel(cancel)
    if resume is not None:
        runner.resume(resume)
    if log is not None:
        answer({"log": runner.get(log).log()}, as_json, lambda result: out.print(result["log"]))
    else:
        answer({"jobs": [_summary(job) for job in runner.all()]}, as_json, _show)


def _summary(job: "Job") -> dict[str, Any]:
    own = {name: getattr(job, name) for name in ("id", "state", "created", "result", "error")}
    return own | job.task.model_dump(mode="json") | {"progress": asdict(job.report())}


def _show(result: Result) -> None:
    def detail(job: Result) -> str:
        progress = job["progress"]
        if job["state"] in ("done", "failed"):
            return str(job["error"] or "")
        left = progress["seconds_left"] if job["state"] == "running" else None
        eta = f", {left:.0f} s left" if left else ""
        return f"{progress['stage']} {progress['share_done']:.0%}{eta}"

    rows = [(job["id"], job["kind"], job["state"], detail(job)) for job in result["jobs"]]
    show_table(("Job", "Kind", "State", ""), rows)
