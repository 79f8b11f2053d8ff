"""Commands about the harvest gate and how well it does."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    Choices,
    Maps,
    Policy,
    ProjectFolder,
    Result,
    TableFile,
    answer,
    meanings,
    open_project,
    out,
    progress_bars,
    show_table,
)
from punnet.core.errors import PunnetError

commands = typer.Typer()


@commands.command()
def decide(
    project: ProjectFolder, file: TableFile, policy: Policy = None, as_json: AsJson = False
) -> None:
    """Decide harvest or skip from the stored labels, with no model."""
    from punnet.platform.policies.deciding import write_decisions
    from punnet.platform.scores.outputs import sparing

    opened = open_project(project)
    opened.space.current_gate(policy)  # A mistake is refused before any file is set aside.
    with progress_bars() as on_progress, sparing(opened.space, file, on_progress):
        decided = write_decisions(opened.space, file, policy, on_progress)
    said = f"{decided.total():,} fruit, {decided['harvest']:,} to harvest. Table: {file}"
    result = {"fruit": decided.total(), "harvest": decided["harvest"], "out": str(file)}
    warnings = opened.status().warnings
    answer(result | {"warnings": warnings}, as_json, lambda _: out.print(said, *warnings, sep="\n"))


@commands.command()
def evaluate(
    project: ProjectFolder,
    split: Annotated[
        str | None, typer.Option(help="train, val or test. Default: test, or all of --on.")
    ] = None,
    on: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A labelled folder, which is not stored.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --on: whose smallest fruit applies.")
    ] = None,
    maps: Maps = None,
    choices: Choices = None,
    policy: Annotated[
        list[str] | None, typer.Option(help="Test only this policy; repeatable. Default: all.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--out", help="The HTML report. Default: in PROJECT/reports.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure the models and policies on a split's or a folder's labels, and write a report."""
    from punnet.platform.policies.evaluation import check_report_path
    from punnet.platform.scores.outputs import sparing

    opened = open_project(project)
    if file:
        check_report_path(file)
    with progress_bars() as on_progress:
        report = opened.evaluate(
            split, policy or (), on_progress, on, site, *meanings(maps, choices)
        )
        with sparing(opened.space, file, on_progress) if file else nullcontext():
            written = {"out": str(opened.reports.write_html(report, file))}

    def show(_: Result) -> None:
        # The long table of recipes would push the figures off the screen. The report has it.
        for table in (one for one in report["tables"] if one["headings"][0] != "Recipe"):
            out.print(table["title"], style="bold")
            out.print(table["about"], style="dim")
            cells = [[f"{a} ({b})" if b else a for a, b in row] for row in table["rows"]]
            show_table(table["headings"], cells)
            out.print()
        out.print(*report["notes"], f"Report: {written['out']}", sep="\n")

    figures = {
        key: value for key, value in report.items() if key not in ("tables", "charts", "mark")
    }
    answer(figures | written, as_json, show)


@commands.command()
def certify(
    project: ProjectFolder,
    risk: Annotated[float, typer.Option(help="The share of unsafe fruit it may accept.")] = 0.1,
    confidence: Annotated[float, typer.Option(help="How sure that must be.")] = 0.9,
    truth: Annotated[
        str, typer.Option(help="calls: harvest/skip calls. proxy: the paper's rule on the labels.")
    ] = "calls",
    groups: Annotated[
        int, typer.Option(min=0, help="Wait for this many test scenes; more allow more harvest.")
    ] = 0,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Only take the fruit it queued out of review.")
    ] = False,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="The site it speaks for. Default: the first.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the policy that harvests most within a stated risk, or queue what that needs."""
    named = open_project(project).policies
    if withdraw:
        result = {"withdrawn": named.judgements_queued()}
        named.withdraw_queued()
        return answer(result, as_json, lambda r: out.print(f"Withdrew {r['withdrawn']:,} fruit."))
    with progress_bars() as on_progress:
        attempt = named.certify(risk, confidence, truth, groups, on_progress=on_progress, site=site)
    certificate = named.certificate(site)

    def show(_: Result) -> None:
        if attempt.outcome == "certified":
            _show_certificate(certificate)
            return out.print("Use it with --policy certified.")
        out.print(f"Not certified. {attempt.summary}")
        if truth == "calls" and attempt.split == "val":
            out.print("To certify on the occlusion grades instead, add --truth proxy.")
        if certificate and not certificate["refusal"]:
            out.print(f"The earlier certificate stands. {certificate['statement']}")

    answer(asdict(attempt) | {"certificate": certificate}, as_json, show)


@commands.command()
def policies(
    project: ProjectFolder,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Save a policy.")] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", help="The policy it starts from. Default: the project's."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as min_clear=0.9; repeatable."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Save over a policy of that name.")
    ] = False,
    delete: Annotated[str | None, typer.Option(metavar="NAME", help="Delete a saved one.")] = None,
    reach_only: Annotated[
        bool | None,
        typer.Option(
            "--reach-only/--ripe-only",
            help="From now on, harvest safe fruit at any ripeness, or only when ripe.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the policies and the certificate, or save or delete a policy."""
    from punnet.platform.policies.named import NameTaken

    opened = open_project(project)
    if save is not None:
        first = opened.space.current_gate(start).policy
        if bare := [change for change in changes or () if "=" not in change]:
            raise PunnetError(f"Give --set {bare[0]}=VALUE, or {bare[0]}= to clear it.")
        pairs = (change.partition("=")[::2] for change in changes or ())
        meant = True if replace or start == save else None
        try:
            opened.policies.save(save, first.changed(dict(pairs)), replace=meant)
        except NameTaken as taken:
            raise PunnetError(f"{taken} Choose another name, or add --replace.") from None
    elif start or changes or replace:
        raise PunnetError("--from, --set and --replace are for saving a policy. Add --save NAME.")
    if delete is not None:
        opened.policies.delete(delete)
    if reach_only is not None:
        opened.policies.set_reach_only(reach_only)
    reach_only = opened.settings.gate.reach_only
    listed = [one.summary() for one in opened.policies.all()]
    certificate = opened.policies.certificate()

    def show(_: Result) -> None:
        rows = [
            (one["name"], one["origin"], one["refusal"] or _thresholds(one["thresholds"]))
            for one in listed
        ]
        show_table(("Policy", "From", "Thresholds"), rows)
        out.print(f"Safe fruit is harvested {'at any ripeness' if reach_only else 'when ripe'}.")
        _show_certificate(certificate)

    result = {"policies": listed, "certificate": certificate, "reach_only": reach_only}
    answer(result, as_json, show)


def _thresholds(policy: Result) -> str:
    given = {key: value for key, value in policy.items() if value is not None}
    return " ".join(f"{key}={value}".removesuffix(".0") for key, value in given.items())


def _show_certificate(certificate: Result | None) -> None:
    if certificate:
        out.print(certificate["refusal"] or certificate["statement"], style="bold")
        for line in (*certificate["small_print"], certificate["audit"]["summary"]):
            out.print(f"- {line}")
