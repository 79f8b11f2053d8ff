"""What the parts of the benchmark share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import tomato_settings
from benchmarks.figures import Figure
from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.progress import quietly
from punnet.core.settings import Settings
from punnet.training.cycle import train_cycle
from punnet.training.evaluation.models import plain_figures
from punnet.training.evaluation.trials import run_trial


def over_seeds(
    name: str,
    values: Sequence[float],
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> Figure:
    """The mean, with the standard deviation when there is more than one value."""
    spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return Figure(name, float(np.mean(values)), "", at_least, at_most, spread)


def figures_of(folder: Path, photos: Sequence[LabelledPhoto]) -> dict[str, float]:
    """The figures of an exported model, as the product reports them."""
    trial = run_trial(folder, photos, tomato_settings())
    assert trial, "these photos have no labels for that model"
    return plain_figures(trial)


def cycle(
    dataset: Dataset,
    settings: Settings,
    work: Path,
    minutes: float,
    components: Sequence[str] | None = None,
    **given: Any,
) -> Mapping[str, Path]:
    """The folders of a training cycle, by component. More may be `given` to `train_cycle`."""
    usual: dict[str, Any] = {"seed": 0, "previous": {}}
    folders = {}
    for result in train_cycle(
        dataset,
        settings,
        work,
        components=components,
        minutes=minutes,
        cache=work / "cache",
        on_progress=quietly,
        **usual | given,
    ):
        if isinstance(result, Problem):
            raise PunnetError(f"{result.source}: {result.cause}")
        folders[result.name] = result
    return folders
