"""What every command shares: its common parameters, progress, and how it answers."""

import json
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from typer.core import TyperGroup

from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress, Progress

if TYPE_CHECKING:
    from punnet.platform.jobs.tasks import Task
    from punnet.platform.project import Project

ProjectFolder = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Answer with one JSON object.")]
InBackground = Annotated[
    bool, typer.Option("--background", help="Return at once; follow it with `punnet jobs`.")
]
Policy = Annotated[
    str | None, typer.Option(help="A name from `punnet policies`. Default: the project's.")
]
Site = Annotated[
    str | None, typer.Option(metavar="NAME", help="The farm, house or camera that they are from.")
]
Maps = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="CLASS=LEVEL",
        help="What a class or flag means: a level, none (plain fruit) or ignore. Repeatable.",
    ),
]
Choices = Annotated[
    list[str] | None,
    typer.Option("--choose", metavar="TOPIC=ANSWER", help="As the plan offers. Repeatable."),
]
TableFile = Annotated[
    Path, typer.Option("--out", help="The .csv, .xlsx or .parquet file to write.")
]

Result = Mapping[str, Any]
_CAUSES_SHOWN, _NAMES_SHOWN = 20, 5

# Users' file and class names must not be read as Rich's markup.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


class ListByDefault(TyperGroup):
    """A group of commands in which the word `list` can be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "--help"):
            args = ["list", *args]
        return super().parse_args(ctx, args)


def meanings(maps: Maps, choices: Choices) -> tuple[dict[str, str], dict[str, str]]:
    return (
        _pairs(maps, "Write --map as CLASS=LEVEL, such as --map red=ripe."),
        _pairs(choices, "Write --choose as TOPIC=ANSWER, such as unlabelled=empty."),
    )


def counts(texts: list[str] | None, remedy: str) -> dict[str, int]:
    """From options written as NAME=NUMBER."""
    pairs = _pairs(texts, remedy)
    if not all(value.isdecimal() for value in pairs.values()):
        raise PunnetError(remedy)
    return {name: int(value) for name, value in pairs.items()}


def _pairs(texts: list[str] | None, remedy: str) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in texts or ()]
    if not all(name and value for name, _, value in pairs):
        raise PunnetError(remedy)
    return {name.strip(): value.strip() for name, _, value in pairs}


def to_type(*words: object) -> str:
    """A command that can be pasted, whatever its folder or site is called."""
    return f"`punnet {shlex.join(map(str, words))}`"


def open_project(folder: Path) -> "Project":
    from punnet.platform.project import Project

    return Project(folder)


def answer(result: Result, as_json: bool, show: Callable[[Result], None]) -> None:
    if as_json:
        print(json.dumps(result, default=str), flush=True)
        return
    show(result)
    sources: dict[str, list[str]] = {}
    for problem in result.get("problems", ()):
        sources.setdefault(problem["cause"], []).append(problem["source"])
    for cause, names in list(sources.items())[:_CAUSES_SHOWN]:
        more = (
            f" and {len(names) - _NAMES_SHOWN} more (see --json)"
            if len(names) > _NAMES_SHOWN
            else ""
        )
        err.print(f"{', '.join(names[:_NAMES_SHOWN])}{more}: {cause}", style="yellow")
    if len(sources) > _CAUSES_SHOWN:
        err.print(f"… and {len(sources) - _CAUSES_SHOWN} more; --json lists them all.")


def run_job(
    folder: Path, task: "Task", background: bool, as_json: bool, show: Callable[[Result], None]
) -> None:
    jobs = open_project(folder).jobs
    if background:
        started = {"job": jobs.start(task).id}
        answer(started, as_json, lambda r: out.print(f"Started job {r['job']}."))
        return
    with progress_bars() as on_progress:
        result = jobs.run(task, on_progress)
    answer(result, as_json, show)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Column, Table

    table = Table(*(Column(one, overflow="fold") for one in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    if not out.is_terminal:  # A pipe or a log has no edge, and grep needs each row on one line.
        table.width = out.measure(table, options=out.options.update_width(10**6)).maximum
    out.print(table, soft_wrap=False, crop=False)


@contextmanager
def progress_bars() -> Iterator[OnProgress]:
    """A bar per stage on a terminal, a line per stage elsewhere; always on stderr."""
    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    stages: dict[str, bars.TaskID] = {}
    with bars.Progress(*columns, console=err, disable=not err.is_terminal) as display:

        def show(progress: Progress) -> None:
            if not progress.total:
                err.print(progress.stage)
                return
            if progress.stage not in stages:
                stages[progress.stage] = display.add_task(progress.stage)
                if not err.is_terminal:
                    err.print(f"{progress.stage}…")
            display.update(stages[progress.stage], completed=progress.done, total=progress.total)

        yield show
