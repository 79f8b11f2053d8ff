"""Commands that back up, restore and check a project, and take things back."""

import getpass
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from punnet.cli import levels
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
commands.add_typer(levels.commands)

By = Annotated[
    str | None, typer.Option("--as", metavar="NAME", help="Who does this. Default: your login.")
]


@commands.command()
def backup(
    project: ProjectFolder,
    target: Annotated[
        Path | None,
        typer.Argument(metavar="[OUT]", help="A new .zip, or a folder. Default: PROJECT/backups."),
    ] = None,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Write the whole project to one zip, even while people work."""
    from punnet.platform.jobs.tasks import BackupTask

    def show(result: Result) -> None:
        out.print(f"Wrote {result['out']} ({result['size'] / 2**20:,.1f} MB).")
        if lacking := len(result["problems"]):
            out.print(f"It is incomplete. Files that could not be read: {lacking:,}.")

    if background:
        run_job(project, BackupTask(out=target), background, as_json, show)
        return
    # Not as a job, which would need room on the project's own disk.
    with progress_bars() as on_progress:
        made = open_project(project).upkeep.backup(target, on_progress)
    answer(asdict(made), as_json, show)
    if made.problems:
        raise typer.Exit(1)


@commands.command()
def restore(
    source: Annotated[Path, typer.Argument(metavar="BACKUP", help="What `punnet backup` wrote.")],
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="A new or empty folder.")],
    as_json: AsJson = False,
) -> None:
    """Make a project from a backup, and check it."""
    from punnet.platform import upkeep

    with progress_bars() as on_progress:
        report = upkeep.restore(source, project, on_progress)
    _report_check(asdict(report) | {"project": project}, as_json, f"Restored {project}. ")


@commands.command()
def check(project: ProjectFolder, as_json: AsJson = False) -> None:
    """Check the database, the labels against their history, the photos and the models."""
    with progress_bars() as on_progress:
        report = open_project(project).upkeep.check(on_progress)
    _report_check(asdict(report), as_json)


@commands.command()
def remove(
    project: ProjectFolder,
    names: Annotated[list[str] | None, typer.Argument(metavar="[PHOTO]...")] = None,
    restore: Annotated[bool, typer.Option("--restore", help="Bring them back instead.")] = False,
    by: By = None,
    as_json: AsJson = False,
) -> None:
    """Leave photos out of the project, keeping their labels. With none, list those removed."""
    from punnet.platform.photos.gallery import PhotoFilter

    gallery = open_project(project).gallery
    if not names:
        cards = gallery.page(PhotoFilter(removed=True), limit=-1).photos
        rows = [(f"#{card.id}", card.name, card.fruit) for card in cards]
        listed = {"removed": [asdict(card) for card in cards]}
        answer(listed, as_json, lambda _: show_table(("Id", "Removed photo", "Fruit"), rows))
        return
    verb, change = ("restored", gallery.restore) if restore else ("removed", gallery.remove)
    count = change([gallery.named(name) for name in names], by or getpass.getuser())
    answer({verb: count}, as_json, lambda _: out.print(f"Photos {verb}: {count:,}."))


@commands.command()
def revert(
    project: ProjectFolder,
    batch: Annotated[
        int | None, typer.Argument(metavar="[ID]", help="An import, or a revert to undo.")
    ] = None,
    author: Annotated[str | None, typer.Option(help="Revert this person's work.")] = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d", "%Y-%m-%d %H:%M"], help="Only from this local time on."),
    ] = None,
    finish: Annotated[
        bool, typer.Option("--finish", help="Carry on with revert ID, which stopped midway.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    by: By = None,
    as_json: AsJson = False,
) -> None:
    """Take back an import or a person's work. With neither, list what can be taken back."""
    from punnet.platform.jobs.tasks import RevertTask
    from punnet.platform.upkeep.reverts import Target

    target = Target(batch, author, since.timestamp() if since else None, finish)
    if target == Target():
        reverts = open_project(project).reverts
        batches, authors = [*map(asdict, reverts.batches())], [*map(asdict, reverts.authors())]
        answer({"batches": batches, "authors": authors}, as_json, _show_targets)
    elif dry_run:
        with progress_bars() as on_progress:
            preview = open_project(project).reverts.preview(target, on_progress)
        answer(asdict(preview), as_json, _show_reversal)
    else:
        task = RevertTask(target=target, by=by or getpass.getuser())
        run_job(project, task, False, as_json, _show_reversal)


def _report_check(report: Result, as_json: bool, lead: str = "") -> None:
    faults = len(report["problems"])
    checked = ", ".join(f"{report[name]:,} {name}" for name in ("fruit", "photos", "models"))
    verdict = f"Faults found: {faults:,}." if faults else "All is well."
    text = f"{lead}Checked the database, {checked}. {verdict}"
    answer(
        {**report, "ok": not faults}, as_json, lambda _: out.print(text, *report["notes"], sep="\n")
    )
    if faults:
        raise typer.Exit(1)


def _when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def _show_targets(result: Result) -> None:
    rows = [
        (
            *(one[key] for key in ("id", "kind", "note", "author")),
            _when(one["created"]),
            "reverted" if one["reverted"] else "unfinished" if one["unfinished"] else "",
        )
        for one in result["batches"]
    ]
    show_table(("Id", "Kind", "Of", "By", "When", ""), rows)
    out.print()
    people = [(one["name"], one["edits"], _when(one["last"])) for one in result["authors"]]
    show_table(("Author", "Saves", "Latest"), people)


def _show_reversal(result: Result) -> None:
    out.print(f"{'Reverted' if result['batch'] else 'Would revert'} {result['what']}:")
    for name, count in result["changes"].items():
        out.print(f"  {count:,} {name}")
    if not result["changes"]:
        out.print("  nothing changes")
    for name, count in result["kept"].items():
        out.print(f"  kept as they are: {count:,} {name}")
    if result["batch"] and not result["what"].startswith("revert "):
        out.print(f"To undo this, revert {result['batch']}.")
