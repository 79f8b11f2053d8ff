"""The command that examines an installation."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import AsJson, answer, progress_bars, show_table

commands = typer.Typer()


@commands.command()
def doctor(
    project: Annotated[
        Path | None, typer.Argument(metavar="[PROJECT]", help="Use its settings and its disk.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check versions, disk, device and weights, then export and run a tiny model."""
    from punnet.platform.doctor import examine

    with progress_bars() as on_progress:
        findings = examine(project and project.expanduser(), on_progress)
    sound = all(one.state != "fault" for one in findings)
    rows = [(one.topic, one.state, one.text) for one in findings]
    result = {"ok": sound, "findings": [asdict(one) for one in findings]}
    answer(result, as_json, lambda _: show_table(("Check", "State", "Found"), rows))
    if not sound:
        raise typer.Exit(1)
