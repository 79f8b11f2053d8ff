"""The `punnet` command."""

import json
import sys
from typing import Annotated

import typer

from punnet.cli import (
    ablations,
    data,
    decisions,
    doctor,
    duplicates,
    jobs,
    learning,
    models,
    review,
    scoring,
    serving,
    sites,
    thinning,
    upkeep,
    users,
    weights,
)
from punnet.cli.console import err
from punnet.core.errors import PunnetError

_GROUPS = (
    *(serving, data, duplicates, learning, models, ablations, scoring, decisions, thinning, review),
    *(sites, jobs, users, upkeep, weights, doctor),
)

app = typer.Typer(
    help="Label fruit photos and turn the labels into field decisions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _group in _GROUPS:
    app.add_typer(_group.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"punnet {version('punnet')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except PunnetError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error}. Check the path, its permissions and the disk's space.")


def _fail(message: str) -> None:
    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    err.print(message, style="red")
    sys.exit(1)
