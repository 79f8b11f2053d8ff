"""The command that reruns the papers' ablations."""

from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    ProjectFolder,
    answer,
    open_project,
    progress_bars,
    show_table,
)

commands = typer.Typer()


@commands.command()
def ablate(
    project: ProjectFolder,
    study: Annotated[str, typer.Argument(help="graders (RGHD) or detectors (DEIM-CMFNet).")],
    minutes: Annotated[float, typer.Option(help="The time for each variant.")] = 5,
    seed: int = 0,
    split: Annotated[
        str, typer.Option(help="Where to measure: val to choose, test to report.")
    ] = "val",
    file: Annotated[Path | None, typer.Option("--out", help="Also write the table here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train each of a paper's variants on your labels, and tabulate them."""
    from punnet.formats.table import check_table_path, write_table
    from punnet.platform.scores.outputs import sparing

    if file is not None:
        check_table_path(file)
    with progress_bars() as on_progress:
        opened = open_project(project)
        table = opened.ablate(study, minutes, seed, split, on_progress).round(3)
        if file is not None:
            with sparing(opened.space, file, on_progress):
                write_table(table, file)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    headings = [name.replace("_", " ") for name in table.columns]
    answer(
        {"study": study, "split": split, "variants": rows},
        as_json,
        lambda _: show_table(headings, (list(row.values()) for row in rows)),
    )
