"""Thinning: `best` against the paper's `ranked`, speed and memory, SAM's masks, and tiling."""

import argparse
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks import thinning_outlines, thinning_tiles
from benchmarks.data import DATA
from benchmarks.figures import Figure
from punnet import Project
from punnet.core.masks import Bitmap
from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.mask_quality import MASK_FIGURES
from punnet.decision.thinning.plan import Fruitlet, PhotoPlan
from punnet.decision.thinning.priorities import cluster_scores, ranks, robust_bounds
from punnet.platform.thinning.result import MEASURES, ThinResult

_PARTS = ("plans", "speed", "outlines", "masks", "tiles")
_CROPS = ("tomato", "cherry")
_PAPER = {"contact": -44.8, "spacing": 21.2, "density": -24.6}
_FRUIT, _FRAME = 300, (4032, 3024)
_TRAINING_MINUTES = 2


def run(options: Sequence[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks thinning")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS, help="parts to run")
    parser.add_argument("--crops", nargs="+", choices=_CROPS, default=_CROPS, help="to plan for")
    parser.add_argument("--project", type=Path, help="a cherry project whose SAM masks to reuse")
    parser.add_argument("--tomato", type=Path, help="a tomato project; masks need a detector")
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
            projects = {"tomato": arguments.tomato, "cherry": arguments.project}
            for crop in arguments.crops:
                yield from _plans(project_for(crop, projects[crop]), crop)
        if "speed" in arguments.only:
            yield from _speed()
        if "outlines" in arguments.only:
            yield from thinning_outlines.figures()
        if "masks" in arguments.only:
            yield from _masks(project_for("tomato", arguments.tomato))
    if "tiles" in arguments.only:
        yield from thinning_tiles.run(["--trained", arguments.trained] if arguments.trained else [])


def _plans(project: Project, crop: str) -> Iterator[Figure]:
    """Both methods on the same clusters, from people's outlines or SAM's of the labelled boxes."""
    plans = {m: project.thinning.plan(rules=Thinning(method=m)) for m in ("ranked", "best")}
    if problems := plans["best"].problems:
        raise SystemExit(f"{problems[0].source}: {problems[0].cause}")
    # No choice of fruit within the limits leaves fewer short than one that may take any.
    unsparing = project.thinning.plan(rules=Thinning(nearly_as_large=0))
    tuned = set()
    if crop == "tomato":
        tuned = {photo.name for photo in project.labels().split("train")}
        yield from _compared("tomato train, tuned on", plans, unsparing, lambda p: p in tuned)
    name = "tomato val and test" if tuned else crop
    yield from _compared(name, plans, unsparing, lambda photo: photo not in tuned)
    if crop != "cherry":
        return
    summaries = {method: plan.summary() for method, plan in plans.items()}
    yield Figure("Crowded, of 2 or 3 fruit: no removal allowed", summaries["best"]["too_small"])
    for method, summary in summaries.items():
        yield Figure(f"Left short at random, as many as {method}", summary["short_at_random"])
    for measure, name in MEASURES.items():
        yield Figure(f"Median {name}: the paper, on other data", _PAPER[measure], "%")
        for method, summary in summaries.items():
            medians = summary["medians"][measure]
            yield Figure(f"Median {name}: {method}", 100 * medians["change"], "%")
            control = 100 * medians["random_change"]
            yield Figure(f"Median {name}: at random, as many as {method}", control, "%")


def _compared(
    name: str, plans: dict[str, ThinResult], unsparing: ThinResult, among: Callable[[str], bool]
) -> Iterator[Figure]:
    def crowded(plan: ThinResult) -> pd.DataFrame:
        return plan.thinnable[plan.thinnable["photo"].map(among)]

    def short(plan: ThinResult) -> int:
        return int((crowded(plan)["meets_targets"] == 0).sum())

    yield Figure(f"{name}: crowded clusters of 4 or more fruit", len(crowded(unsparing)))
    for method, plan in plans.items():
        own, label = crowded(plan), f"{name}, {method}"
        largest = 100 * own["largest_removed"].sum() / (own["removed"] > 0).sum()
        yield Figure(f"{label}: fruit removed", own["removed"].sum())
        yield Figure(f"{label}: ripe fruit removed", own["ripe_removed"].sum())
        target = 10 if method == "best" else None
        yield Figure(f"{label}: the largest fruit goes in", largest, "%", at_most=target)
        yield Figure(f"{label}: clusters left short", short(plan))
    ranked = short(plans["ranked"])
    yield Figure(f"{name}: left short, best / ranked", short(plans["best"]) / ranked, at_most=0.7)
    yield Figure(f"{name}: the least that the limits allow", short(unsparing) / ranked)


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
