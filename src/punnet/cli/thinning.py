"""The commands that plan thinning and check its masks."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from punnet.cli.console import (
    AsJson,
    InBackground,
    ProjectFolder,
    Result,
    answer,
    open_project,
    out,
    progress_bars,
    run_job,
    show_table,
)

commands = typer.Typer()


@commands.command()
def thin(
    project: ProjectFolder,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH...]", help="New photos or folders. Default: stored labels."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="best, or the paper's ranked. Default: the project's, best.")
    ] = None,
    clusters: Annotated[
        str | None,
        typer.Option(
            metavar="N", help="Thin only the most urgent clusters: a number, or a share like 25%."
        ),
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--out", help="The table. Default: a new one in PROJECT/scores.")
    ] = None,
    contact_target: Annotated[
        float | None, typer.Option(help="The contact ratio to get under.")
    ] = None,
    spacing_target: Annotated[
        float | None, typer.Option(help="The least spacing to reach, in fruit diameters.")
    ] = None,
    sam: Annotated[
        bool, typer.Option(help="Outline the fruit that have no mask; else they are ellipses.")
    ] = True,
    predicted: Annotated[
        bool, typer.Option("--predicted", help="Use stored predictions on unfinished photos too.")
    ] = False,
    sheet_photos: Annotated[
        int | None, typer.Option(min=0, help="The most photos on the sheet. Default: 200.")
    ] = None,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Find the clusters, rank them, and choose the fruit to remove."""
    from punnet.platform.jobs.tasks.thinning import SHEET_PHOTOS, ThinTask

    with open_project(project) as opened:
        rules = opened.settings.thinning.but(
            method=method,
            clusters=clusters,
            contact_target=contact_target,
            spacing_target=spacing_target,
        )
    task = ThinTask(
        paths=tuple(paths or ()),
        out=file,
        rules=rules,
        sam=sam,
        predicted=predicted,
        sheet_photos=SHEET_PHOTOS if sheet_photos is None else sheet_photos,
    )
    run_job(project, task, background, as_json, _show_plan)


@commands.command()
def check_sam(
    project: ProjectFolder,
    split: Annotated[
        Literal["train", "val", "test"], typer.Option(help="The photos to compare on.")
    ] = "test",
    as_json: AsJson = False,
) -> None:
    """Compare SAM's masks of detected fruit with the outlines that people drew."""
    with progress_bars() as on_progress:
        result = open_project(project).thinning.mask_quality(split, on_progress)
    said = (
        "{matched:,} of {outlined:,} outlined fruit in {split} were detected. On those, mIoU is"
        " {iou:.3f}, Dice {dice:.3f} and boundary F1 {boundary_f1:.3f}."
    )
    answer(result, as_json, lambda _: out.print(said.format(**result)))


def _show_plan(result: Result) -> None:
    from punnet.platform.thinning.result import MEASURES

    out.print(
        "{photos:,} photos, {fruit:,} fruit, {clusters:,} clusters: remove {remove:,} fruit"
        " ({method}).\nOf {crowded:,} crowded clusters, {short:,} stay short of the targets;"
        " in {too_small:,} more, the limits allow no removal.\nOf {thinned:,} thinned"
        " clusters, {largest_removed:,} lose their largest fruit. Ripe fruit removed:"
        " {ripe_removed:,}.".format(**result)
    )
    if not result["fruit"]:
        out.print("There are no fruit to plan for. Label some, or name photos to detect them in.")
    if result["crowded"]:
        stages, medians = ("before", "after", "random"), result["medians"]
        show_table(
            ("Median", "Before", "Planned", "At random"),
            (
                (name, *(None if (v := medians[m][s]) is None else f"{v:.2f}" for s in stages))
                for m, name in MEASURES.items()
            ),
        )
    for note in result["notes"]:
        out.print(note)
    if result["uncertain"]:
        out.print(
            "{uncertain:,} uncertain fruit decide a plan; {queued:,} queued.".format(**result)
        )
    out.print(
        "Table: {out}\nClusters: {cluster_table}\nSheet: {sheet}\nPlots: {plots}".format(**result)
    )
