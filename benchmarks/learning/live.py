"""Live graders and strategies on tomato, whose occlusion grades are model-labelled."""

import math
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import tomato
from benchmarks.figures import Figure
from benchmarks.learning.replay import Fruit, f1_curve, grid_actions
from benchmarks.learning.trials import over_seeds
from punnet.core.labelled import Dataset, Split
from punnet.core.schema import CANT_TELL, OCCLUSION, RIPENESS
from punnet.decision.selection import DEFAULT_STRATEGY, STRATEGIES
from punnet.models.features.describer import BLOCKS, MASK_BLOCKS, FruitDescriber
from punnet.scoring.parallel import on_all_cores
from punnet.training.live.grader import fit_live_grader

COUNTS = range(0, 601, 50)
FEW = 200
F1_TARGETS = {OCCLUSION: 0.78, RIPENESS: 0.85}


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    dataset, describer, seeds = tomato(), FruitDescriber(), range(arguments.seeds)
    if describer.notice:
        print(describer.notice)
    started = perf_counter()
    train = _describe(dataset, "train", describer)
    pool = train[RIPENESS]
    yield Figure("Describing a fruit", 1000 * (perf_counter() - started) / len(pool.labels), "ms")
    started = perf_counter()
    fit_live_grader(pool.features, pool.labels.tolist(), pool.levels)
    yield Figure(f"Refit on {len(pool.labels)} labels", perf_counter() - started, "s", at_most=1)
    held = _describe(dataset, arguments.split, describer)

    strategies = list(dict.fromkeys([*arguments.strategies, "random"]))
    with threadpool_limits(1):  # Each seed has a core to itself.
        for given in ("outlines", "boxes only"):
            for name in F1_TARGETS:
                pool, tested = train[name].graded(), held[name].graded()
                yield from _accuracy(f"{name}, {given}", pool, tested, strategies, seeds, name)
            yield from _keys(given, list(train.values()), seeds)
            for fruit in (*train.values(), *held.values()):
                for block in MASK_BLOCKS:
                    fruit.features[:, BLOCKS[block]] = 0


def _describe(dataset: Dataset, split: Split, describer: FruitDescriber) -> dict[str, Fruit]:
    photos = dataset.split(split)
    features = np.vstack([describer.describe(photo, range(len(photo.fruit))) for photo in photos])
    grades = [fruit.grades for photo in photos for fruit in photo.fruit]
    return {
        name: Fruit(features, np.array([g.get(name, CANT_TELL) for g in grades]), attribute.ids)
        for name, attribute in dataset.attributes.items()
    }


def _accuracy(
    title: str, pool: Fruit, held: Fruit, strategies: Sequence[str], seeds: range, attribute: str
) -> Iterator[Figure]:
    curves = {}
    for name in strategies:
        replay = partial(f1_curve, pool, held, STRATEGIES[name], COUNTS)
        curves[name] = np.array(list(on_all_cores(replay, seeds)))
    bar = over_seeds(f"{title}: random, F1 at {COUNTS[-1]} labels", curves["random"][:, -1])
    yield bar
    for name, curve in curves.items():
        judged = name == DEFAULT_STRATEGY
        few = curve[:, COUNTS.index(FEW)]
        target = F1_TARGETS[attribute] if judged else None
        yield over_seeds(f"{title}: {name}, F1 at {FEW} labels", few, at_least=target)
        # One seed's curve is noisy enough to touch the bar by luck, so the mean curve has to.
        reached = (
            n for n, f1 in zip(COUNTS, curve.mean(axis=0), strict=True) if f1 >= bar.value - 1e-9
        )
        half = COUNTS[-1] / 2 if judged else None
        needed = next(reached, math.inf)
        yield Figure(
            f"{title}: {name}, labels to match random's {COUNTS[-1]}", needed, at_most=half
        )


def _keys(given: str, attributes: Sequence[Fruit], seeds: range) -> Iterator[Figure]:
    actions = np.zeros((len(seeds), 2))
    for pool in attributes:
        replay = partial(grid_actions, pool, STRATEGIES[DEFAULT_STRATEGY])
        actions += np.array(list(on_all_cores(replay, seeds))) / len(pool.labels)
    hovering, clicking = actions.T
    yield over_seeds(f"Keys per fruit, {given}: a hovered fix is one key", hovering, at_most=0.6)
    yield over_seeds(f"Keys per fruit, {given}: if each fix also took a click", clicking)
