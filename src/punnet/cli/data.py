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
    open_project,
    out,
    run_job,
    show_table,
)
from punnet.core.errors import PunnetError

commands = typer.Typer()


@commands.command()
def init(
    project: ProjectFolder,
    crop: Annotated[str, typer.Option(help="melon, cherry or tomato.")],
    as_json: AsJson = False,
) -> None:
    """Make a project with a crop's levels, policies and thresholds."""
    from punnet.platform.project import Project

    with Project.create(project, crop) as made:
        result = {"project": str(made.folder), "crop": made.settings.crop}
    advice = f"Made {project}. Add photos with `punnet import {project} PATH`."
    answer(result, as_json, lambda _: out.print(advice))


@commands.command("import")
def import_(
    project: ProjectFolder,
    path: Annotated[Path, typer.Argument(help="A photo, folder, zip, COCO file or data.yaml.")],
    author: Annotated[str | None, typer.Option("--as", help="Who made these labels.")] = None,
    model_labelled: Annotated[
        bool, typer.Option("--model-labelled", help="Record that a model made them.")
    ] = False,
    split: Annotated[str | None, typer.Option(help="train, val or test.")] = None,
    maps: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="CLASS=LEVEL", help="A class's level, or none. Repeatable."),
    ] = None,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Add photos, with any COCO or YOLO labels. Importing again adds nothing."""
    from punnet.platform.jobs.tasks import ImportTask

    pairs = [text.rpartition("=") for text in maps or ()]
    if not all(name and level for name, _, level in pairs):
        raise PunnetError("Write --map as CLASS=LEVEL, such as --map red=ripe.")
    class_map = {name.strip(): level.strip() for name, _, level in pairs}
    task = ImportTask(
        source=path, author=author, model_labelled=model_labelled, split=split, class_map=class_map
    )
    run_job(project, task, background, as_json, _show_import)


@commands.command()
def export(
    project: ProjectFolder,
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    format: Annotated[str, typer.Option(help="coco or yolo.")],
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Write the photos and their current labels."""
    from punnet.platform.jobs.tasks import ExportTask

    def show(result: Result) -> None:
        out.print(f"Wrote {result['photos']:,} photos and {result['fruit']:,} fruit to {folder}.")

    run_job(project, ExportTask(out=folder, format=format), background, as_json, show)


@commands.command()
def status(project: ProjectFolder, as_json: AsJson = False) -> None:
    """Show counts and the next useful step."""
    answer(asdict(open_project(project).status()), as_json, _show_status)


def _listed(counts: Result) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def _show_import(report: Result) -> None:
    out.print(
        f"Read {report['photos']:,} photos and {report['fruit']:,} fruit ({report['format']})."
        f" New: {report['new_photos']:,} photos, {report['new_fruit']:,} fruit,"
        f" {report['new_grades']:,} grades."
    )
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
    if report["leaked_photos"]:
        out.print(
            f"{report['leaked_photos']:,} held-out photos share a scene with another split,"
            " so they are left out of held-out figures."
        )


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
    out.print("\nNext: {advice} with `punnet {command}`.".format(**status["next_step"]))
