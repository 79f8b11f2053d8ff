"""Quality against person-minutes on tomato, for three ways of labelling. Costs are assumed."""

import math
import pickle
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from benchmarks.data import tomato
from benchmarks.figures import Figure
from benchmarks.hour.annotator import Annotator, unlabelled_project
from benchmarks.hour.cheap import CheapTrainer
from benchmarks.learning.trials import over_seeds
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.schema import OCCLUSION, RIPENESS

MINUTES = 15
_FIRST_MINUTES = (2.5, 5, 10, MINUTES)
_ARMS = {
    "punnet": ("Punnet", Annotator.follow_home, {}, _FIRST_MINUTES),
    "random": (
        "Punnet choosing at random",
        Annotator.choose_at_random,
        {"learning.strategy": "random"},
        _FIRST_MINUTES,
    ),
    "by-hand": (
        "Drawing and keying",
        Annotator.draw_and_key,
        {"learning.live": False},
        (*_FIRST_MINUTES, 30, 45, 60, 90),
    ),
}
_MEASURES = ("Finding fruit, AP50", "Occlusion, macro-F1", "Ripeness, macro-F1")
_GRADED = (OCCLUSION, RIPENESS)

# By minutes, a row of `_MEASURES` for each seed.
Curve = Mapping[float, list[list[float]]]


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--arms", nargs="+", choices=_ARMS, default=list(_ARMS))
    add("--keep", type=Path, help="a folder for projects and features; a rerun goes on from them")
    add("--plot", type=Path, help="the picture to write")
    add("--refresh-minutes", type=float, default=0, help="refresh the quick detector less often")


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    print("Person-time rests on assumed costs. These figures are the cheap trainer's.")
    folder, dataset = arguments.keep or scratch, tomato()
    trainer, tested = CheapTrainer(folder / "features"), dataset.split(arguments.split)
    curves: dict[str, Curve] = {}
    for arm in arguments.arms:
        curve: dict[float, list[list[float]]] = {}
        for seed in range(arguments.seeds):
            stages, spent = simulate(arm, seed, folder, arguments.refresh_minutes)
            for minutes, labels in stages.items():
                record = folder / f"{arm}-{seed}-{minutes:g}-{arguments.split}.txt"
                if not record.exists():
                    np.savetxt(record, _quality(trainer, labels, tested, seed))
                row = np.loadtxt(record).tolist()
                curve.setdefault(minutes, []).append(row)
                print(f"{arm}, {minutes:g} min: {_amount(labels)}; {np.round(row, 3)}", flush=True)
            print(", ".join(f"{what} {seconds:.0f} s" for what, seconds in spent.items()))
        curves[arm] = curve
        for name, values in zip(_MEASURES, np.transpose(curve[MINUTES]), strict=True):
            yield over_seeds(f"{_ARMS[arm][0]}, {MINUTES} minutes: {name}", values)
    if {"punnet", "by-hand"} <= curves.keys():
        means = {minutes: float(np.mean(rows)) for minutes, rows in curves["by-hand"].items()}
        needed = minutes_to_reach(means, float(np.mean(curves["punnet"][MINUTES])))
        title = "Drawing and keying: person-time to match the mean of those"
        if needed == math.inf:
            needed, title = max(means), f"{title}, over"
        yield Figure(title, needed / MINUTES, "×", at_least=4)
    if arguments.plot:
        _plot(curves, arguments.plot)


def simulate(
    arm: str, seed: int, folder: Path, refresh_minutes: float
) -> tuple[dict[float, Dataset], dict[str, float]]:
    """The labels by minutes, and the seconds by action. The project is `folder / ARM-SEED`."""
    _, one_round, settings, minutes = _ARMS[arm]
    record = folder / f"{arm}-{seed}.pickle"
    if not record.exists():
        truth = tomato().split("train")
        with unlabelled_project(record.with_suffix(""), truth, seed, settings) as project:
            annotator = Annotator(project, truth, minutes, seed, refresh_minutes)
            annotator.work(one_round)
        record.write_bytes(pickle.dumps((annotator.stages, annotator.spent)))
    return pickle.loads(record.read_bytes())


def minutes_to_reach(curve: Mapping[float, float], quality: float) -> float:
    """Where the curve first gets there, on a straight line from the point before, or infinity."""
    before = (0.0, 0.0)
    for minutes, value in sorted(curve.items()):
        if value >= quality:
            return float(np.interp(quality, (before[1], value), (before[0], minutes)))
        before = (minutes, value)
    return math.inf


def _quality(
    trainer: CheapTrainer, labels: Dataset, tested: list[LabelledPhoto], seed: int
) -> list[float]:
    taught = labels.split("train")
    graders = (trainer.macro_f1(one, labels.attributes[one], taught, tested) for one in _GRADED)
    return [trainer.ap50(trainer.detector(taught, seed), tested), *graders]


def _amount(labels: Dataset) -> str:
    taught = labels.split("train")
    fruit = [one for photo in taught for one in photo.fruit]
    grades = (f"{sum(name in one.grades for one in fruit)} {name}" for name in _GRADED)
    return f"{sum(one.complete for one in taught)} photos, {len(fruit)} fruit, {', '.join(grades)}"


def _plot(curves: Mapping[str, Curve], file: Path) -> None:
    from matplotlib.figure import Figure as Chart

    chart = Chart(figsize=(9, 3.4), layout="constrained")
    colours = dict(zip(_ARMS, ("#0072b2", "#e69f00", "#666666"), strict=True))
    for column, axes in enumerate(chart.subplots(1, len(_MEASURES))):
        for arm, curve in curves.items():
            values = [np.mean(rows, axis=0)[column] for rows in curve.values()]
            axes.plot(list(curve), values, "o-", ms=4, color=colours[arm], label=_ARMS[arm][0])
        axes.set(title=_MEASURES[column], xscale="log", ylim=(0.4, 1))
        axes.set_xlabel("Person-minutes, at assumed costs")
        axes.set_xticks(ticks := (2.5, 5, 15, 30, 60), map(str, ticks))
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    chart.legend(handles=axes.lines, loc="outside upper center", ncols=3, frameon=False)
    chart.savefig(file, dpi=110)
