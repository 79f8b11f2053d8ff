"""Commands that make a project and move labels in and out."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    InBackground,
    ProjectFolder,
    Result,
    answer,
    err,
    open_project,
    out,
    progress_bars,
    run_job,
    show_table,
)
from punnet.core.errors import PunnetError

commands = typer.Typer()

_FORMATS = "coco, yolo, voc, cvat, labelme, labelstudio, csv, xlsx, parquet or crops."


@commands.command()
def init(
    project: ProjectFolder,
    crop: Annotated[str, typer.Option(help="melon, cherry or tomato.")],
    reach_only: Annotated[
        bool,
        typer.Option(
            "--reach-only",
            help="Ripeness doesn't count: harvest all that is safe to reach.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a project with a crop's levels, policies and thresholds."""
    from punnet.platform.project import Project

    with Project.create(project, crop, reach_only=reach_only) as made:
        result = {"project": str(made.folder), "crop": made.settings.crop}
    advice = f"Made {project}. Add photos with `punnet import {project} PATH`."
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
    maps: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="CLASS=LEVEL", help="A class's level, or none. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the counts and classes, and store nothing.")
    ] = False,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Add photos, labels, or a table of grades and calls. Importing again adds nothing."""
    from punnet.platform.jobs.tasks import ImportTask

    pairs = [text.rpartition("=") for text in maps or ()]
    if not all(name and level for name, _, level in pairs):
        raise PunnetError("Write --map as CLASS=LEVEL, such as --map red=ripe.")
    class_map = {name.strip(): level.strip() for name, _, level in pairs}
    task = ImportTask(
        source=path, author=author, model_labelled=model_labelled, split=split, class_map=class_map
    )
    if not dry_run:
        return run_job(project, task, background, as_json, _show_import)
    with progress_bars() as on_progress:  # Not as a job, whose record would be something stored.
        report = task.model_copy(update={"dry_run": True}).run(open_project(project), on_progress)
    answer(report, as_json, _show_import)


@commands.command()
def export(
    project: ProjectFolder,
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    format: Annotated[str, typer.Option(help=_FORMATS)],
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

    task = ExportTask(out=folder, format=format)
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
    answer(asdict(open_project(project).status()), as_json, _show_status)


def _listed(counts: Result) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def _counts_of(report: Result) -> str:
    new = "Would add" if report["dry_run"] else "New"
    if report["rows"] is not None:
        return (
            "Read {rows:,} rows ({format}): {matched:,} matched, {left_out:,} did not."
            " {new}: {new_grades:,} of {grades:,} answers, of which {differing:,} differ from"
            " somebody else's and go to review."
        ).format(**report, new=new, matched=report["rows"] - report["left_out"])
    videos = f", {report['videos']:,} videos" if report["videos"] else ""
    return (
        "Read {photos:,} photos{and_videos} and {fruit:,} fruit, with {grades:,} grades and"
        " {outlines:,} outlines ({format}). {new}: {new_photos:,} photos, {new_fruit:,} fruit,"
        " {new_grades:,} grades."
    ).format(**report, new=new, and_videos=videos)


def _show_import(report: Result) -> None:
    out.print(_counts_of(report))
    if report["authors"]:
        out.print(
            "Grades by " + "; ".join(f"{who} ({n:,})" for who, n in report["authors"].items())
        )
    if report["differing"] and report["rows"] is None:
        out.print(f"{report['differing']:,} grades differ from somebody else's and go to review.")
    if report["classes"]:
        rows = (
            (
                name,
                report["class_counts"][name],
                ", ".join(map("=".join, got.items())) or "no grade",
            )
            for name, got in report["classes"].items()
        )
        show_table(("Class", "Fruit", "Maps to"), rows)
    for attribute, count in report["ungraded"].items():
        if count:
            out.print(f"{count:,} fruit came without {attribute}.")
    if report["left_out"] and report["rows"] is None:
        out.print(f"{report['left_out']:,} labelled objects were left out.")
    if report["copies"]:
        out.print(f"{report['copies']:,} new photos show a scene that another photo shows too.")
    if report["leaked_photos"]:
        out.print(
            f"{report['leaked_photos']:,} held-out photos share a scene with another split,"
            " so they are left out of held-out figures. `punnet duplicates PROJECT` lists them."
        )
    if report["unclear"]:
        out.print(f"The import will need --map CLASS=LEVEL for: {', '.join(report['unclear'])}.")
    if report["dry_run"]:
        out.print("This was a dry run: nothing was stored.")
    elif report["batch"]:
        out.print(f"This is import {report['batch']}; `punnet revert` can take it back.")


def _show_status(status: Result) -> None:
    photos = f"{status['photos']:,}, {status['complete']:,} complete ({_listed(status['splits'])})"
    rows = [("Photos", photos if status["photos"] else "0"), ("Fruit", f"{status['fruit']:,}")]
    if status["leaked"]:
        rows.append(("Leaked", f"{status['leaked']:,} held-out photos"))
    for name, levels in status["levels"].items():
        left = {"ungraded": status["ungraded"][name]} if name in status["ungraded"] else {}
        rows.append((name.capitalize(), _listed(levels | left)))
    rows += [("To review", status["review_open"]), ("Models", _listed(status["models"]) or "none")]
    for name, value in rows:
        out.print(f"{name:<11}{value}")
    for warning in status["warnings"]:
        out.print(warning, style="yellow")
    out.print("\nNext: {advice} with `punnet {command}`.".format(**status["next_step"]))
