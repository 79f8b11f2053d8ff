"""Commands that train models and look into them."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    InBackground,
    ProjectFolder,
    answer,
    counts,
    open_project,
    out,
    progress_bars,
    run_job,
    show_table,
)
from punnet.cli.models import show_cycle

commands = typer.Typer()


@commands.command()
def train(
    project: ProjectFolder,
    only: Annotated[
        list[str] | None, typer.Option(help="detector, an attribute, or fast-form.")
    ] = None,
    minutes: Annotated[float, typer.Option(help="Finish within this time.")] = 30,
    seed: int = 0,
    detector: Annotated[
        str | None,
        typer.Option(help="auto, yolo11n, yolo11n-backbone, quick or deim-cmfnet, for this cycle."),
    ] = None,
    steps: Annotated[
        list[str] | None, typer.Option(metavar="MODEL=N", help="Train by steps, not by the clock.")
    ] = None,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Freeze a snapshot, train on it, and promote the models that hold up."""
    from punnet.platform.jobs.tasks import TrainTask
    from punnet.platform.modelling.retraining import Cycle

    by_model = counts(steps, "Write --steps as MODEL=NUMBER, such as --steps detector=1000.")
    task = TrainTask(cycle=Cycle(only or None, minutes, seed, detector=detector, steps=by_model))
    run_job(project, task, background, as_json, show_cycle)


@commands.command()
def repeat(
    project: ProjectFolder,
    model: Annotated[int, typer.Argument(help="Any model that the cycle made.")],
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Run a cycle again, with its snapshot, seed, recipe and steps."""
    from punnet.platform.jobs.tasks import TrainTask
    from punnet.platform.modelling.retraining import Cycle

    run_job(project, TrainTask(cycle=Cycle(repeat=model)), background, as_json, show_cycle)


@commands.command()
def adapt(
    project: ProjectFolder,
    site: Annotated[str, typer.Option(metavar="NAME", help="A site with a few labelled photos.")],
    minutes: Annotated[float, typer.Option(help="Finish within this time.")] = 5,
    seed: int = 0,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Adapt the models in use to a site, and promote them if no site gets worse."""
    from punnet.platform.jobs.tasks import TrainTask
    from punnet.platform.modelling.retraining import Cycle

    task = TrainTask(cycle=Cycle(minutes=minutes, seed=seed, site=site))
    run_job(project, task, background, as_json, show_cycle)


@commands.command()
def explain(
    project: ProjectFolder,
    photo: Path,
    file: Annotated[Path, typer.Option("--out", help="The JPEG file to write.")],
    fruit: Annotated[int, typer.Option(help="Which detection; 1 is the surest.")] = 1,
    model: Annotated[int | None, typer.Option(metavar="ID", help="Default: in use.")] = None,
    as_json: AsJson = False,
) -> None:
    """Draw Grad-CAM for a fruit that DEIM-CMFNet finds in a photo."""
    from punnet.core.errors import PunnetError
    from punnet.core.files import staged_file
    from punnet.core.images import encode_jpeg
    from punnet.platform.scores.outputs import sparing

    if file.suffix.lower() not in (".jpg", ".jpeg") or file.resolve() == photo.resolve():
        raise PunnetError("--out must name a .jpg file other than the photo.")
    opened = open_project(project)
    result = asdict(opened.explain(photo, fruit, model))
    with progress_bars() as say, sparing(opened.space, file, say), staged_file(file) as draft:
        draft.write_bytes(encode_jpeg(result.pop("picture")))
    said = f"{result['ripeness'] or 'fruit'} with {result['confidence']:.0%} confidence"
    line = f"Fruit {fruit} of {result['found']}: {said}. Wrote {file}."
    answer(result | {"out": file}, as_json, lambda _: out.print(line))


@commands.command()
def snapshots(
    project: ProjectFolder,
    compare: Annotated[
        tuple[int, int] | None, typer.Option(metavar="OLD NEW", help="Count what changed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the frozen copies of the labels that models were trained from."""
    frozen = open_project(project).snapshots
    if compare is not None:
        changes = frozen.compare(*compare)
        answer(
            {"changes": changes},
            as_json,
            lambda _: show_table(("Change", "Count"), changes.items()),
        )
        return
    listed = frozen.all()
    rows = [(s.id, f"{datetime.fromtimestamp(s.created):%F %R}", s.photos, s.fruit) for s in listed]
    headings = ("Snapshot", "Frozen", "Photos", "Fruit")
    answer({"snapshots": list(map(asdict, listed))}, as_json, lambda _: show_table(headings, rows))
