"""The models that one training cycle makes of all tomato's labels."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import punnet
from benchmarks.data import tomato, tomato_settings
from benchmarks.figures import Figure
from benchmarks.learning.trials import cycle, figures_of
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.scored import DETECTOR
from punnet.scoring.runtime import read_card

TARGETS = {
    DETECTOR: {"ap50": 0.88, "ap": 0.65},
    OCCLUSION: {"macro_f1": 0.86},
    RIPENESS: {"macro_f1": 0.88},
}
_NAMES = {"ap50": "AP50", "ap": "AP", "macro_f1": "macro-F1"}


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    dataset = tomato()
    if arguments.project:
        folders = punnet.Project(arguments.project).models.current_folders()
        seconds = sum(read_card(folder).seconds for folder in folders.values())
        yield Figure(
            "Deployed models: time recorded on their cards", seconds / 60, "min", at_most=30
        )
    else:
        started = perf_counter()
        folders = cycle(dataset, tomato_settings(), scratch, arguments.minutes)
        yield Figure(
            "Deployed models: one cycle", (perf_counter() - started) / 60, "min", at_most=30
        )
    for component, targets in TARGETS.items():
        folder = folders.get(component)
        figures = figures_of(folder, dataset.split(arguments.split)) if folder else {}
        title = f"Deployed {component} ({read_card(folder).architecture if folder else 'none'})"
        for key, target in targets.items():
            yield Figure(f"{title}: {_NAMES[key]}", figures.get(key, float("nan")), at_least=target)
