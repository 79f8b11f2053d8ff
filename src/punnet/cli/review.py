"""Commands about disputed and doubtful labels."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated, Any

import typer

from punnet.cli.console import (
    AsJson,
    InBackground,
    ProjectFolder,
    Result,
    TableFile,
    answer,
    open_project,
    out,
    progress_bars,
    run_job,
    show_table,
)

commands = typer.Typer()


@commands.command()
def review(
    project: ProjectFolder,
    file: TableFile,
    exceptions: Annotated[
        bool,
        typer.Option("--exceptions", help="List instead the fruit where the rule was found wrong."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write the open review queue, most pressing first."""
    from punnet.formats.table import write_table
    from punnet.platform.scores.outputs import sparing

    opened = open_project(project)
    table = opened.review.exceptions() if exceptions else opened.review.table()
    with progress_bars() as on_progress, sparing(opened.space, file, on_progress):
        write_table(table, file)
    if exceptions:
        result: Result = {"exceptions": len(table)}
        said = f"The rule was found wrong for {len(table):,} fruit."
    else:
        reasons = Counter(reason for own in table["reason"] for reason in own.split(";"))
        result = {"review_open": len(table), "reasons": dict(reasons)}
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        said = f"{len(table):,} await review: {why}." if why else "Nothing awaits review."
    answer({**result, "out": str(file)}, as_json, lambda _: out.print(f"{said} Table: {file}"))


@commands.command()
def suspects(
    project: ProjectFolder, background: InBackground = False, as_json: AsJson = False
) -> None:
    """Look for wrong grades, missed fruit and misplaced boxes, and queue them for review."""
    from punnet.platform.jobs.tasks import SuspectTask

    def show(found: Result) -> None:
        out.print(
            f"Checked {found['grades_checked']:,} grades and the boxes of"
            f" {found['photos_checked']:,} photos. Queued for review: {found['grades']:,} grades,"
            f" {found['missed']:,} missed fruit and {found['misplaced']:,} misplaced boxes."
        )
        if found["beyond_budget"]:
            out.print(
                f"{found['beyond_budget']:,} more are over review.budget. Run this again later."
            )

    run_job(project, SuspectTask(), background, as_json, show)


@commands.command()
def agreement(project: ProjectFolder, as_json: AsJson = False) -> None:
    """Show how well people agree, and each one's pace and errors against rulings."""
    answer(asdict(open_project(project).agreement.report()), as_json, _show_agreement)


def _show_agreement(report: Result) -> None:
    rows = []
    for name, own in report["questions"].items():
        rows.append([name, "everyone", own["fruit"], _figure(own["kappa"]), _figure(own["alpha"])])
        rows += [
            ["", " and ".join(pair["names"]), pair["fruit"], _figure(pair["kappa"]), None]
            for pair in own["pairs"]
        ]
    show_table(["Question", "Between", "Fruit", "Weighted kappa", "Alpha"], rows)
    if not any(own["fruit"] for own in report["questions"].values()):
        out.print("No fruit has two blind answers. Set second_opinions under [team] to get some.")
    out.print()
    headings = ["Author", "Answers", "Per minute", "Wrong suggestions accepted"]
    show_table(headings, map(_work_of, report["annotators"]))
    confusions = [
        [one["name"], question, ruled, ", ".join(f"{n} × {level}" for level, n in said.items())]
        for one in report["annotators"]
        for question, by_ruling in one["confusion"].items()
        for ruled, said in by_ruling.items()
    ]
    if confusions:
        out.print()
        show_table(["Author", "Question", "Ruled", "They had answered"], confusions)


def _work_of(one: dict[str, Any]) -> list[object]:
    name = one["name"] + (" (a model)" if one["kind"] == "model" else "")
    accepted = f"{one['wrong_accepted']} of {one['wrong_suggestions']}"
    pace = _figure(one["per_minute"], 1)
    return [name, one["answers"], pace, accepted if one["wrong_suggestions"] else "-"]


def _figure(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
