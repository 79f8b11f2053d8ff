"""A full training cycle on what 15 person-minutes in Punnet give. Their costs are assumed."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import tomato
from benchmarks.figures import Figure
from benchmarks.hour.curves import MINUTES, simulate
from benchmarks.learning.trials import figures_of, over_seeds
from punnet import Project
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.scored import DETECTOR

TARGETS = {DETECTOR: ("ap50", 0.86), OCCLUSION: ("macro_f1", 0.80), RIPENESS: ("macro_f1", 0.87)}


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    """`--project` is one that the annotator has already worked on. It is not changed."""
    tested, minutes = tomato().split(arguments.split), arguments.minutes or MINUTES
    results: dict[str, list[float]] = {component: [] for component in TARGETS}
    for seed in range(arguments.seeds):
        if not (labelled := arguments.project):
            simulate("punnet", seed, arguments.keep or scratch, arguments.refresh_minutes)
            labelled = (arguments.keep or scratch) / f"punnet-{seed}"
        with Project(shutil.copytree(labelled, scratch / f"trained-{seed}")) as project:
            for model in project.train(minutes=minutes, seed=seed).models:
                print(f"{model.card.component}, {model.card.architecture}: {model.why}")
            in_use = project.models.current_folders()
        for component, (key, _) in TARGETS.items():
            folder = in_use.get(component)
            results[component].append(figures_of(folder, tested)[key] if folder else 0)
    for component, (key, target) in TARGETS.items():
        title = f"{MINUTES} person-minutes, {minutes:g}-minute cycle: {component} {key}"
        yield over_seeds(title, results[component], at_least=target)
