"""Commands that list, choose, quantise and export models."""

from pathlib import Path
from typing import Annotated

import typer

from punnet.cli.console import (
    AsJson,
    InBackground,
    ListByDefault,
    Policy,
    ProjectFolder,
    Result,
    answer,
    open_project,
    out,
    progress_bars,
    run_job,
    show_table,
)

commands, _models = typer.Typer(), typer.Typer(cls=ListByDefault, no_args_is_help=True)
commands.add_typer(_models, name="models", help="List, choose, quantise or export the models.")


@_models.command("list")
def list_models(
    project: ProjectFolder,
    use: Annotated[int | None, typer.Option(metavar="ID", help="Put this model in use.")] = None,
    roll_back: Annotated[
        str | None, typer.Option(metavar="COMPONENT", help="Go back to its previous model.")
    ] = None,
    adopt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Enter your own YOLO weights.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or change which are in use. The word `list` can be left out."""
    opened = open_project(project)
    if adopt is not None:
        opened.adopt_detector(adopt)
    if use is not None:
        opened.models.use(use)
    if roll_back is not None:
        opened.models.roll_back(roll_back)
    answer({"models": [model.summary() for model in opened.models.all()]}, as_json, show_models)


@_models.command()
def quantize(
    project: ProjectFolder, background: InBackground = False, as_json: AsJson = False
) -> None:
    """Score with INT8 copies of the models, where they are faster and as good on val."""
    from punnet.platform.jobs.tasks import QuantizeTask

    run_job(project, QuantizeTask(), background, as_json, lambda it: _show_forms(it["outcomes"]))


@_models.command()
def export(
    project: ProjectFolder,
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder.")],
    policy: Policy = None,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="The site where the robot will work.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a bundle for a robot: the models in use as ONNX, a policy, and a runtime for pip."""
    with progress_bars() as on_progress:
        ids = open_project(project).export_models(folder, policy, on_progress, site)
    said = f"Wrote {', '.join(ids)} and the policy to {folder}. Its README.md says how to run it."
    answer({"out": str(folder), "models": ids}, as_json, lambda _: out.print(said))


def _headline(metrics: Result) -> str | None:
    figures = metrics.get("figures", {})
    name = next((name for name in ("ap50", "macro_f1") if name in figures), None)
    return name and f"{name} {figures[name]['value']:.3f}"


def _show_forms(outcomes: list[Result]) -> None:
    for one in outcomes:
        now = f"model {one['model']} now scores" if one["model"] else "unchanged"
        out.print(f"Fast form of {one['component']}: {now}. {one['why']}")


def _mark(model: Result) -> str:
    return " *" if model["current"] else " +" if model["scores"] else ""


def show_cycle(result: Result) -> None:
    if result["models"]:
        show_models(result)
    _show_forms(result["fast_form"])


def show_models(result: Result) -> None:
    from punnet.platform.modelling.registry import OLD_COLOURS

    if not result["models"]:
        out.print("No models yet. Run `punnet train`.")
        return
    rows = [
        (
            f"{model['id']}{_mark(model)}",
            *(model[name] for name in ("component", "architecture", "snapshot")),
            *(_headline(model["metrics"].get(split, {})) for split in ("val", "test")),
            "held back" if model["outcome"] == "refused" else model["outcome"],
        )
        for model in result["models"]
    ]
    show_table(("Model", "Component", "Network", "Snapshot", "Val", "Test", "Outcome"), rows)
    fast = any(_mark(model) == " +" for model in result["models"])
    out.print("* in use" + "; + its fast form, which scores in its place" * fast)
    full = sorted((one for one in result["models"] if not one["made_from"]), key=lambda m: m["id"])
    newest = {model["component"]: model for model in full}
    for model in newest.values():
        if model["outcome"] == "refused":
            override = f"To use it all the same, run `punnet models PROJECT --use {model['id']}`."
            out.print(f"Model {model['id']}: {model['why']} {override}")
    for model in result["models"]:
        if model["current"] and model["first_outcome"] == "refused":
            out.print(f"Model {model['id']} was chosen by hand. {model['first_why']}")
    if old := [
        str(m["id"]) for m in result["models"] if m["current"] and OLD_COLOURS in m["notes"]
    ]:
        out.print(f"Model {', '.join(old)}: {OLD_COLOURS}")
