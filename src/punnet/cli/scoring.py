"""The commands that score new photos, and that read what was scored."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    InBackground,
    Policy,
    ProjectFolder,
    Result,
    Site,
    answer,
    open_project,
    out,
    progress_bars,
    run_job,
    show_table,
)

commands = typer.Typer()

_NOTHING_YET = "Nothing has been scored yet. Run `punnet score PROJECT PATH`."


@commands.command()
def score(
    project: ProjectFolder,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, videos or folders.")
    ],
    site: Site = None,
    name: Annotated[
        str | None, typer.Option(help="What to call the run. Default: its folder and date.")
    ] = None,
    policy: Policy = None,
    file: Annotated[
        Path | None,
        typer.Option("--out", help="A .csv, .xlsx or .parquet file. Default: in PROJECT/scores."),
    ] = None,
    overlays: Annotated[
        bool | None,
        typer.Option(help="Draw the decisions, beside the table. Default: for up to 20 photos."),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on scoring the photos that arrive, until Ctrl-C.")
    ] = False,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Run the models on photos they have scored before.")
    ] = False,
    crops: Annotated[
        bool | None,
        typer.Option(help="Grade each picture as one fruit. Default: if sized like your crops."),
    ] = None,
    walk: Annotated[
        bool | None,
        typer.Option(help="Count fruit once across a folder's photos. Default: if they overlap."),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the models on this Ray cluster.")
    ] = None,
    background: InBackground = False,
    as_json: AsJson = False,
) -> None:
    """Find and grade the fruit in photos or videos, decide harvest or skip, and queue the doubts.

    What these models have scored before is only judged again, so rerun it to resume.
    """
    from punnet.platform.jobs.tasks import ScoreTask

    def show(result: Result) -> None:
        _show_trust(result)
        found = f"{result['fruit']:,} fruit: {result['harvest']:,} to harvest under"
        found = "each graded as one fruit" if result["crops"] else f"{found} {result['policy']}"
        out.print(f"{_what_was_scored(result)}, {found}, {result['queued']:,} queued for review.")
        if folders := [one["name"] for one in result["walks"] if not one["video"]]:
            out.print(f"Overlapping frames, whose fruit are counted once: {', '.join(folders)}.")
        out.print(f"Table: {result['out']}")
        if result["overlays"]:
            out.print(f"Overlays: {result['overlays']}")
        else:
            out.print(f"See the overlays in the Score tab, as run {result['run']}.")

    task = ScoreTask(
        paths=tuple(paths),
        out=file,
        policy=policy,
        overlays=overlays,
        watch=watch,
        ray=ray,
        rescore=rescore,
        crops=crops,
        walk=walk,
        site=site,
        name=name,
    )
    run_job(project, task, background, as_json, show)


@commands.command()
def scores(
    project: ProjectFolder,
    run: Annotated[
        int | None,
        typer.Argument(metavar="[RUN]", min=1, max=2**53, help="Default with options: the newest."),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(help="Judge its fruit under this policy. Default: the run's.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--out", help="The table as .csv, .xlsx or .parquet, or a report as .html."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="Give the run this name.")] = None,
    as_json: AsJson = False,
) -> None:
    """List scoring runs, or give one's counts, table or report. No model is run."""
    stored = open_project(project).scores
    if not (run or policy or file) and name is None:
        return answer({"runs": [asdict(one) for one in stored.all()]}, as_json, _show_runs)
    chosen = stored.get(run) if name is None else stored.rename(run, name)
    if file:
        with progress_bars() as on_progress:
            stored.write(file, chosen.id, policy, on_progress)
    named = {"run": chosen.id, "name": chosen.name}
    about = named | {"policy": policy or chosen.policy, "models": chosen.models}
    answer(about | asdict(stored.summary(chosen.id, policy)) | {"out": file}, as_json, _show_counts)


@commands.command()
def rows(
    project: ProjectFolder,
    site: Annotated[str | None, typer.Option(help="Only this site.")] = None,
    row: Annotated[str | None, typer.Option(help="Only this row: a folder or a video.")] = None,
    policy: Policy = None,
    file: Annotated[
        Path | None,
        typer.Option("--out", help="The table as .csv, .xlsx or .parquet, or a chart as .html."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Count all runs' fruit by site, row and date. A photo that was scored again counts once."""
    from punnet.platform.scores.outputs import sparing

    opened = open_project(project)
    season = opened.scores.season(site, row, policy)
    if file:
        with progress_bars() as on_progress, sparing(opened.space, file, on_progress):
            season.write(file)

    def show(_: Result) -> None:
        if not season.rows:
            return out.print(_NOTHING_YET)
        counted = {"photos": "Photos", "fruit": "Fruit", "harvest": "Harvest"}
        counted |= {level.column: level.name for level in season.levels}
        lines = [
            (one.site, one.row, one.date, one.dated_by, *(f"{one.counts[c]:,}" for c in counted))
            for one in season.rows
        ]
        show_table(("Site", "Row", "Date", "From", *counted.values()), lines)
        for note in (*season.notes, *([f"Wrote {file}"] if file else ())):
            out.print(note)

    about = {"policy": season.policy, "notes": season.notes, "out": file}
    answer(about | {"rows": season.records()}, as_json, show)


def _what_was_scored(result: Result) -> str:
    frames = [one["frames"] for one in result["walks"] if one["video"]]
    kinds = {
        "crop" if result["crops"] else "photo": result["photos"] - sum(frames),
        "video": len(frames),
    }
    said = " and ".join(f"{n:,} {kind}{'s' * (n != 1)}" for kind, n in kinds.items() if n)
    some = (
        ("all" if result["skipped"] == result["photos"] else "some")
        if frames
        else f"{result['skipped']:,}"
    )
    return (said or "0 photos") + (f" ({some} scored before)" if result["skipped"] else "")


def _show_runs(result: Result) -> None:
    if not result["runs"]:
        return out.print(_NOTHING_YET)
    lines = [
        (
            *(one["id"], f"{datetime.fromtimestamp(one['created']):%Y-%m-%d %H:%M}", one["name"]),
            *(f"{one['photos']:,}{'' if one['finished'] else ' (unfinished)'}", one["policy"]),
        )
        for one in result["runs"]
    ]
    show_table(("Run", "Started", "Name", "Photos", "Policy"), lines)


def _show_trust(result: Result) -> None:
    for sentence in result["trust"]:
        out.print(sentence, style="yellow")


def _show_counts(result: Result) -> None:
    _show_trust(result)
    out.print(f"Run {result['run']}, {result['name']}, under {result['policy']}")
    for warning in result["warnings"]:
        out.print(warning, style="yellow")
    columns = ["photos", "fruit", "harvest", *(f"ripeness_{one}" for one in result["levels"])]
    headings = [column.removeprefix("ripeness_").capitalize() for column in columns]
    for title, key, nameless in (("Folder", "by_folder", "."), ("Date", "by_day", "no date")):
        groups = result[key].items()
        lines = [(name or nameless, *(f"{own[c]:,}" for c in columns)) for name, own in groups]
        show_table((title, *headings), lines)
    out.print("`punnet rows` adds up all runs, and says where each date comes from.")
    if result["out"]:
        out.print(f"Wrote {result['out']}")
