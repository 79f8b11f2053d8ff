"""Commands that make a project and move labels in and out."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    Choices,
    InBackground,
    Maps,
    ProjectFolder,
    Result,
    Site,
    answer,
    err,
    meanings,
    open_project,
    out,
    progress_bars,
    run_job,
    to_type,
)
from punnet.cli.import_report import show_import, show_waiting
from punnet.core.errors import OpenQuestions

commands = typer.Typer()

_FORMATS = "coco, yolo, voc, cvat, labelme, labelstudio, csv, xlsx, parquet or crops."


@commands.command()
def init(
    project: ProjectFolder,
    crop: Annotated[str, typer.Option(help="Any name, such as strawberry.")],
    reach_only: Annotated[
        bool,
        typer.Option(
            "--reach-only",
            help="Ripeness doesn't count: harvest all that is safe to reach.",
        ),
    ] = False,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="PROJECT|BUNDLE", help="Start with the models of this one."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a project for any crop, with levels to edit, and perhaps with another's models."""
    from punnet.platform.project import Project

    with Project.create(project, crop, reach_only=reach_only, from_=source) as made:
        taken = {name: model.id for name, model in made.models.current().items()}
        result = {
            "project": str(made.folder),
            "crop": made.settings.crop,
            "models": taken,
            "left_out": [asdict(one) for one in made.left_out],
        }
    advice = f"Made {project}."
    if taken:
        advice += f" It has {source}'s {', '.join(sorted(taken))}, not yet measured on your photos."
    for one in made.left_out:
        advice += f" The {one.source} model was left out: {one.cause}."
    advice += f" Add photos with {to_type('import', project, 'PATH')}."
    if not reach_only:
        advice += " Only ripe fruit will be harvested; --reach-only waives that."
    answer(result, as_json, lambda _: out.print(advice))


@commands.command("import")
def import_(
    project: ProjectFolder,
    path: Annotated[Path, typer.Argument(help="A photo, video, folder, zip, label file or table.")],
    author: Annotated[
        str | None,
        typer.Option("--as", help="Who made these labels. The same name again corrects them."),
    ] = None,
    model_labelled: Annotated[
        bool,
        typer.Option("--model-labelled", help="A model made them. Needed for shapes with a score."),
    ] = False,
    split: Annotated[str | None, typer.Option(help="train, val or test.")] = None,
    site: Site = None,
    maps: Maps = None,
    choices: Choices = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Files or a folder to leave out. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and the counts, and store nothing.")
    ] = False,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Add photos, labels, or a table of grades and calls. Importing again adds nothing."""
    from punnet.platform.jobs.tasks import ImportTask

    class_map, chosen = meanings(maps, choices)
    task = ImportTask(
        source=path,
        author=author,
        model_labelled=model_labelled,
        split=split,
        site=site,
        class_map=class_map,
        choices=chosen,
        skip=tuple(skip or ()),
        dry_run=dry_run,
    )
    if dry_run:
        with progress_bars() as on_progress:  # Not as a job, whose record would be stored.
            report = task.run(open_project(project), on_progress)
        return answer(report, as_json, show_import)
    try:
        run_job(project, task, background, as_json, show_import)
    except OpenQuestions as asked:
        answer({"error": str(asked), **asdict(asked.report)}, as_json, show_waiting)
        err.print(str(asked), style="red")
        raise typer.Exit(1) from None


@commands.command()
def export(
    project: ProjectFolder,
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    format: Annotated[str, typer.Option(help=_FORMATS)],
    snapshot: Annotated[
        int | None, typer.Option(metavar="ID", help="The labels that a training froze.")
    ] = None,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Write the photos and their current labels, with who gave them."""
    from punnet.platform.jobs.tasks import ExportTask

    def show(result: Result) -> None:
        out.print(
            "Wrote {photos:,} photos and {fruit:,} fruit, with {grades:,} grades and"
            " {outlines:,} outlines, to {folder}.".format(**result, folder=folder)
        )
        if result["left_behind"]:
            out.print(f"Not exported: {_listed(result['left_behind'])}.")

    task = ExportTask(out=folder, format=format, snapshot=snapshot)
    if background:
        return run_job(project, task, background, as_json, show)
    with progress_bars() as on_progress:
        result = open_project(project).jobs.run(task, on_progress)
    answer(result, as_json, show)
    if result["lost_photos"]:
        err.print(
            f"This export lacks {result['lost_photos']:,} photos, whose files are missing or"
            " damaged. Import their originals again or restore a backup, then export anew."
        )
        raise typer.Exit(1)


@commands.command()
def status(project: ProjectFolder, as_json: AsJson = False) -> None:
    """Show counts and the next useful step."""
    answer(asdict(open_project(project).status()), as_json, partial(_show_status, project))


def _listed(counts: Result) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def _show_status(project: Path, status: Result) -> None:
    photos = f"{status['photos']:,}, {status['complete']:,} complete ({_listed(status['splits'])})"
    rows = [("Photos", photos if status["photos"] else "0"), ("Fruit", f"{status['fruit']:,}")]
    if status["leaked"]:
        rows.append(("Leaked", f"{status['leaked']:,} held-out photos"))
    if status["crops"]:
        rows.append(("Crops", f"{status['crops']:,} of the photos"))
    for name, levels in status["levels"].items():
        left = {"ungraded": status["ungraded"][name]} if name in status["ungraded"] else {}
        rows.append((name.capitalize(), _listed(levels | left)))
    rows += [("To review", status["review_open"]), ("Models", _listed(status["models"]) or "none")]
    for name, value in rows:
        out.print(f"{name:<11}{value}")
    if status["gained"]:
        out.print("In the last ten minutes of labelling:", *status["gained"])
    for warning in status["warnings"]:
        out.print(warning, style="yellow")
    for sentence in (*status["waiting"].values(), *status["enough"].values()):
        out.print(sentence)
    step = status["next_step"]
    out.print(f"\nNext: {step['advice']} with {_command_for(project, step)}. {step['why']}")


def _command_for(project: Path, step: Result) -> str:
    further = {"import": ["PATH"], "score": ["PATH"], "serve": ["--open"]}
    # Without its number, `sites check` would begin a check of the newest run.
    further["sites check"] = [step["request"].get("run")]
    return to_type(*step["command"].split(), project, *further.get(step["command"], ()))
