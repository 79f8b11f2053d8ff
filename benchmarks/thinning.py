"""Thinning: `best` against the paper's `ranked`, speed and memory, SAM's masks, and tiling."""

import argparse
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from benchmarks import thinning_tiles
from benchmarks.data import DATA
from benchmarks.figures import Figure
from punnet import Project
from punnet.core.masks import Bitmap
from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.mask_quality import MASK_FIGURES
from punnet.decision.thinning.plan import Fruitlet, PhotoPlan
from punnet.decision.thinning.priorities import cluster_scores, ranks, robust_bounds
from punnet.platform.thinning.result import MEASURES

_PARTS = ("plans", "speed", "masks", "tiles")
_PAPER = {"contact": -44.8, "spacing": 21.2, "density": -24.6}
_FRUIT, _FRAME = 300, (4032, 3024)
_TRAINING_MINUTES = 2


def run(options: Sequence[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks thinning")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS, help="parts to run")
    parser.add_argument("--project", type=Path, help="a cherry project whose SAM masks to reuse")
    parser.add_argument("--tomato", type=Path, help="a tomato project with a detector, for masks")
    parser.add_argument("--trained", help="a cherry project with a detector, for tiles")
    arguments = parser.parse_args(options)
    with ExitStack() as stack:

        def project_for(crop: str, folder: Path | None) -> Project:
            if folder is not None:
                return stack.enter_context(Project(folder))
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            project = stack.enter_context(Project.create(scratch / crop, crop))
            project.import_(DATA / crop)
            return project

        if "plans" in arguments.only:
            yield from _plans(project_for("cherry", arguments.project))
        if "speed" in arguments.only:
            yield from _speed()
        if "masks" in arguments.only:
            yield from _masks(project_for("tomato", arguments.tomato))
    if "tiles" in arguments.only:
        yield from thinning_tiles.run(["--trained", arguments.trained] if arguments.trained else [])


def _plans(project: Project) -> Iterator[Figure]:
    """Both methods on the same clusters, from SAM masks of the labelled boxes."""
    ranked, best = (project.thinning.plan(rules=Thinning(method=m)) for m in ("ranked", "best"))
    if best.problems:
        raise SystemExit(f"{best.problems[0].source}: {best.problems[0].cause}")
    summaries = {"ranked": ranked.summary(), "best": best.summary()}
    yield Figure("Clusters in cherry", summaries["best"]["clusters"])
    yield Figure(
        "Crowded, of 2 or 3 fruit: the caps allow no removal", summaries["best"]["too_small"]
    )
    yield Figure("Crowded, of 4 or more fruit", summaries["best"]["crowded"])
    for method, summary in summaries.items():
        yield Figure(f"{method}: fruit removed", summary["remove"])
        yield Figure(f"{method}: clusters left short of the targets", summary["short"])
        yield Figure(f"{method}: the same, removing as many at random", summary["short_at_random"])
    share = summaries["best"]["short"] / summaries["ranked"]["short"]
    yield Figure("Clusters left short: best / ranked", share, at_most=0.5)
    for measure, name in MEASURES.items():
        yield Figure(f"Median {name}: the paper, on other data", _PAPER[measure], "%")
        for method, summary in summaries.items():
            medians = summary["medians"][measure]
            yield Figure(f"Median {name}: {method}", 100 * medians["change"], "%")
            control = 100 * medians["random_change"]
            yield Figure(f"Median {name}: at random, as many as {method}", control, "%")


def _speed() -> Iterator[Figure]:
    for label, sizes in (("4 to 12", (4, 12)), ("20", (20, 20))):
        fruit = _generated_fruit(sizes)
        seconds = []
        for _ in range(8):
            start = time.perf_counter()
            _plan(fruit)
            seconds.append(time.perf_counter() - start)
        name = f"{_FRUIT} generated masks in 12 MP, in bunches of {label}"
        target = 100 if sizes[0] == 4 else None
        yield Figure(name, 1000 * statistics.median(seconds[1:]), "ms", at_most=target)
    small, large = (_peak_megabytes(_generated_fruit((4, 12), spread)) for spread in (1, 4))
    yield Figure("Peak memory of that plan, in 12 MP", small, "MB")
    yield Figure("The same masks in 16 times the area, over that", large / small, "×", at_most=1.1)


def _plan(fruit: list[Fruitlet]) -> None:
    rules = Thinning()
    risks = np.array([cluster.risks for cluster in PhotoPlan(fruit, rules).clusters])
    ranks(cluster_scores(risks, robust_bounds(risks, rules), rules))


def _peak_megabytes(fruit: list[Fruitlet]) -> float:
    tracemalloc.start()
    _plan(fruit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _generated_fruit(sizes: tuple[int, int], spread: int = 1) -> list[Fruitlet]:
    """Crowded bunches of ellipses about 70 px wide. `spread` moves the bunches apart."""
    rng, fruit = np.random.default_rng(0), []
    columns, rows = (8, 6) if sizes[0] < 20 else (5, 3)
    for cell in np.ndindex(columns, rows):
        middle = (np.array(cell) + 0.5) * _FRAME / (columns, rows) * spread
        count = int(rng.integers(sizes[0], sizes[1] + 1))
        for place in range(count):
            # A sunflower's spiral packs them about a diameter apart.
            turn = 2.4 * place
            offset = 38 * np.sqrt(place) * np.array([np.cos(turn), np.sin(turn)])
            x, y = (middle + offset + rng.normal(0, 8, 2) - 45).astype(int).tolist()
            window = np.zeros((90, 90), np.uint8)
            axes = rng.integers(30, 41, 2).tolist()
            cv2.ellipse(window, (45, 45), axes, rng.uniform(0, 180), 0, 360, 1, -1)
            mask = Bitmap.from_array(window > 0, x, y)
            fruit.append(Fruitlet(mask.xyxy, mask, float(rng.choice([0, 0.5, 1]))))
    assert len(fruit) >= _FRUIT
    return fruit[:_FRUIT]


def _masks(project: Project) -> Iterator[Figure]:
    if "detector" not in project.models.current():
        project.train(["detector", "ripeness"], _TRAINING_MINUTES)
    found = project.thinning.mask_quality("test")
    yield Figure("Outlined fruit in tomato test", found["outlined"])
    yield Figure("Of those, matched by a detection", found["matched"])
    for name, key in zip(("mIoU", "Dice", "boundary F1 at 2 px"), MASK_FIGURES, strict=True):
        yield Figure(f"SAM on matched detections: {name}", found[key])
