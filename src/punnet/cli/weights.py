"""The command that fetches pretrained weights ahead of need."""

from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import AsJson, Result, answer, open_project, out, progress_bars, show_table
from punnet.core.errors import PunnetError
from punnet.core.progress import Progress

commands = typer.Typer()


@commands.command()
def weights(
    project: Annotated[
        Path | None,
        typer.Argument(metavar="[PROJECT]", help="Fetch what its settings name, not the defaults."),
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Copy them here, for a machine with no network."),
    ] = None,
    from_: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help="Take them from a folder that --to wrote."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch and prepare all pretrained weights, so that later work needs no network."""
    from punnet.models.catalogue import named_weights, pack, unpack
    from punnet.models.weights import user_cache

    named = named_weights(open_project(project).settings if project else None)
    if from_:
        unpack(from_)
    rows, problems = [], []
    with progress_bars() as on_progress:
        for done, one in enumerate(named):
            on_progress(Progress("Fetching and preparing weights", done, len(named)))
            path = None
            try:
                found = one.fetch()
                if one.convert and not to:  # The other machine converts them for itself.
                    one.convert()
                path = str(found)
            except PunnetError as error:
                problems.append({"source": one.purpose, "cause": str(error)})
            rows.append({"purpose": one.purpose, "source": one.source, "path": path})
    if to:
        pack(named, to)

    def show(_: Result) -> None:
        states = ((r["purpose"], "ready" if r["path"] else "missing", r["source"]) for r in rows)
        show_table(("For", "State", "Weights"), states)
        if to:
            out.print(f"Copy {to} to the other machine, and run `punnet weights --from` it there.")

    answer({"weights": rows, "cache": user_cache(), "problems": problems}, as_json, show)
    if problems:
        raise typer.Exit(1)
