"""The command that lists copies and leaks."""

from dataclasses import asdict
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    ProjectFolder,
    Result,
    answer,
    open_project,
    out,
    progress_bars,
    show_table,
)

commands = typer.Typer()

_GROUPS_SHOWN, _PHOTOS_SHOWN = 10, 6


@commands.command()
def duplicates(
    project: ProjectFolder,
    separate: Annotated[
        list[int] | None,
        typer.Option(metavar="ID", help="Take this photo out of a wrong group. Repeatable."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every group in full.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the photos that show one scene, and the held-out ones that leak."""
    with open_project(project) as opened:
        with progress_bars() as on_progress:
            opened.duplicates.regroup(on_progress)
        if separate:
            opened.duplicates.separate(separate)
        limits = (None, None) if everything or as_json else (_GROUPS_SHOWN, _PHOTOS_SHOWN)
        answer(asdict(opened.duplicates.report(0, *limits)), as_json, _show)


def _show(report: Result) -> None:
    for group in report["groups"]:
        splits = ", ".join(f"{size:,} in {split}" for split, size in group["splits"].items())
        out.print(f"One scene: {splits}", style="bold")
        rows = [
            (p["id"], p["name"], p["split"] or "pool", "yes" if p["leaked"] else "", p["joined_by"])
            for p in group["photos"]
        ]
        show_table(("Id", "Photo", "Split", "Leaked", "Joined by"), rows)
        out.print()
    out.print(f"Groups: {report['group_count']:,}, with {report['grouped_photos']:,} photos.")
    out.print(f"Exact copies, stored once: {report['exact_copies']:,}.")
    out.print(f"Leaked photos, left out of held-out figures: {report['leaked_photos']:,}.")
    if sum(len(group["photos"]) for group in report["groups"]) < report["grouped_photos"]:
        out.print("--all lists every photo.")
    if report["groups"]:
        out.print("If a photo doesn't belong in its group, take it out with --separate ID.")
