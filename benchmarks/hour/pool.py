"""A fast detector from ten labelled photos, with the rest of `train` as an unlabelled pool."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np

from benchmarks.data import crop_dataset, tomato_settings
from benchmarks.figures import Figure
from benchmarks.learning.trials import cycle, figures_of, over_seeds
from punnet.core.labelled import Dataset
from punnet.core.scored import DETECTOR
from punnet.scoring.runtime import read_card

PHOTOS, MINUTES = 10, 10
TARGETS = {"tomato": 0.84, "apple": 0.89, "pear": 0.84}


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--steps", type=int, help="the detector's, in place of the clock")
    add("--pool-photos", type=int, default=100, help="with --steps")
    add("--no-baseline", action="store_true", help="skip the cycle that has no pool")


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    minutes = arguments.minutes or MINUTES
    steps = {DETECTOR: arguments.steps, "pool": arguments.pool_photos} if arguments.steps else {}
    given = f"{arguments.steps} steps" if steps else f"{minutes:g} minutes"
    for crop in arguments.crops:
        dataset, taught, alone = crop_dataset(crop), [], []
        train, held = dataset.split("train"), dataset.split(arguments.split)
        for seed in range(arguments.seeds):
            drawn = [train[at] for at in np.random.default_rng(seed).permutation(len(train))]
            few, work = Dataset({}, tuple(drawn[:PHOTOS])), scratch / f"{crop}-{seed}"
            pool = [replace(one, fruit=(), complete=False, split=None) for one in drawn[PHOTOS:]]
            started = process_time()
            made = cycle(few, tomato_settings(), work, minutes, seed=seed, pool=pool, steps=steps)
            spent = {"minutes": (process_time() - started) / 60}
            taught.append(
                figures_of(made[DETECTOR], held) | read_card(made[DETECTOR]).recipe | spent
            )
            if not arguments.no_baseline:
                made = cycle(few, tomato_settings(), work / "alone", minutes, seed=seed)
                alone.append(figures_of(made[DETECTOR], held)["ap50"])
        title = f"Ten {crop} photos and the pool, {given}"
        yield over_seeds(f"{title}: AP50", [run["ap50"] for run in taught], at_least=TARGETS[crop])
        named = {
            "ap": "AP",
            "pool_photos": "pool photos",
            "steps": "steps",
            "minutes": "core-minutes",
        }
        for key, name in named.items():
            yield over_seeds(f"{title}: {name}", [run[key] for run in taught])
        if alone:
            yield over_seeds(f"Ten {crop} photos without the pool: AP50", alone)
