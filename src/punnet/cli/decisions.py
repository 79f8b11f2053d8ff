"""Commands that write a table of fruit."""

from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    InBackground,
    Policy,
    ProjectFolder,
    Result,
    TableFile,
    answer,
    open_project,
    out,
    run_job,
)

commands = typer.Typer()


@commands.command()
def score(
    project: ProjectFolder,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos or folders.")],
    policy: Policy = None,
    file: Annotated[
        Path | None,
        typer.Option("--out", help="The CSV file. Default: a new one in PROJECT/scores."),
    ] = None,
    overlays: Annotated[
        bool, typer.Option(help="Draw each photo's decisions, in a folder beside the table.")
    ] = True,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Find and grade the fruit in new photos, decide harvest or skip, and queue the uncertain."""
    from punnet.platform.jobs.tasks import ScoreTask

    def show(result: Result) -> None:
        out.print(
            f"{result['photos']:,} photos, {result['fruit']:,} fruit: {result['harvest']:,} to"
            f" harvest under {result['policy']}, {result['queued']:,} queued for review."
        )
        out.print(f"Table: {result['out']}")
        if result["overlays"]:
            out.print(f"Overlays: {result['overlays']}")

    task = ScoreTask(paths=tuple(paths), out=file, policy=policy, overlays=overlays)
    run_job(project, task, background, as_json, show)


@commands.command()
def decide(
    project: ProjectFolder, file: TableFile, policy: Policy = None, as_json: AsJson = False
) -> None:
    """Decide harvest or skip from the stored labels, with no model."""
    from punnet.formats.table import write_table

    table = open_project(project).decide(policy)
    write_table(table, file)
    harvest = int((table["decision"] == "harvest").sum())
    said = f"{len(table):,} fruit, {harvest:,} to harvest. Table: {file}"
    result = {"fruit": len(table), "harvest": harvest, "out": str(file)}
    answer(result, as_json, lambda _: out.print(said))


@commands.command()
def review(project: ProjectFolder, file: TableFile, as_json: AsJson = False) -> None:
    """Write the open review queue, most pressing first."""
    from punnet.formats.table import write_table

    table = open_project(project).review.table()
    write_table(table, file)
    said = f"{len(table):,} fruit await review. Table: {file}"
    answer({"review_open": len(table), "out": str(file)}, as_json, lambda _: out.print(said))
