"""The commands that list and change sites, and that check a run at one."""

from dataclasses import asdict
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    ListByDefault,
    ProjectFolder,
    Result,
    answer,
    open_project,
    out,
    show_table,
    to_type,
)

commands, _sites = typer.Typer(), typer.Typer(cls=ListByDefault, no_args_is_help=True)
commands.add_typer(_sites, name="sites", help="List, check or rename the farms, or move photos.")

_Name = Annotated[str, typer.Argument(metavar="SITE")]


@_sites.command("list")
def list_sites(project: ProjectFolder, as_json: AsJson = False) -> None:
    """List the sites. The word `list` can be left out."""
    answer({"sites": list(map(asdict, open_project(project).sites.all()))}, as_json, _show_sites)


@_sites.command()
def check(
    project: ProjectFolder,
    run: Annotated[
        int | None, typer.Argument(metavar="[RUN]", min=1, max=2**53, help="Default: the newest.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="First move the run's photos to this site.")
    ] = None,
    more: Annotated[bool, typer.Option("--more", help="Draw more, for narrower ranges.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw a few of a run's photos to label. Once they are complete, give its corrected counts."""
    begun = open_project(project).checks.begin(run, site, more=more)

    def show(_: Result) -> None:
        if figures := begun.figures:
            out.print(figures.words)
            rows = [
                (name.removeprefix("ripeness_"), one.found, one.value, f"{one.low} to {one.high}")
                for name, one in figures.counts.items()
            ]
            show_table(("", "Models", "Corrected", "Range"), rows)
        if waiting := [one.name for one in begun.photos if not one.complete]:
            out.print(f"To check run {begun.run}, box every fruit in these:", *waiting, sep="\n  ")
            out.print(
                f"Use Field → Check in {to_type('serve', project)}, or import their labels. Then"
                " run this again."
            )
            if any(one.model_labelled for one in begun.photos):
                out.print("Where a model has marked one complete, reopen and complete it yourself.")
        elif begun.named and begun.teaches and not begun.outdated:
            out.print(f"Next: {to_type('adapt', project, '--site', begun.site)}.")

    answer(asdict(begun), as_json, show)


@_sites.command()
def change(
    project: ProjectFolder,
    site: _Name,
    name: Annotated[str | None, typer.Option(help="Its new name.")] = None,
    min_scale: Annotated[
        float | None, typer.Option(help="The share of a photo that its smallest fruit covers.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rename a site, or set the smallest fruit to pick there."""
    sites = open_project(project).sites
    if min_scale is not None:
        sites.set_min_scale(site, min_scale)
    if name is not None:
        sites.rename(site, name)
    list_sites(project, as_json)


@_sites.command()
def move(
    project: ProjectFolder,
    to: _Name,
    site: Annotated[
        str | None, typer.Option("--from", metavar="SITE", help="That site's photos.")
    ] = None,
    run: Annotated[int | None, typer.Option(min=1, max=2**53, help="That run's photos.")] = None,
    named: Annotated[str, typer.Option(help="Those with this in their name or path.")] = "",
    as_json: AsJson = False,
) -> None:
    """Move photos to a site, which is added if new. Their labels and splits stay."""
    moved = open_project(project).sites.move(to, site=site, run=run, named=named)
    answer({"moved": moved}, as_json, lambda _: out.print(f"Photos moved to {to}: {moved:,}."))


def _show_sites(result: Result) -> None:
    rows = [
        (
            *(one["name"], f"{one['photos']:,}", f"{one['complete']:,}"),
            "the project's" if one["min_scale"] is None else f"{one['min_scale']:g}",
            *("yes" if one[mark] else "no" for mark in ("checked", "certified")),
        )
        for one in result["sites"]
    ]
    show_table(("Site", "Photos", "Complete", "Smallest fruit", "Checked", "Certified"), rows)
