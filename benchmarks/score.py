"""`Project.score` against two baselines, with the same weights, sizes and thresholds.

Each side runs in a process of its own, on every core, and is warmed up first. No side's
time covers loading models. Punnet's covers the database, the review queue and the table too.
"""

import argparse
import multiprocessing
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.data import DATA
from benchmarks.figures import Figure
from benchmarks.score_baselines import Answers, Pipeline, export_int8, paper, ultralytics_int8
from punnet.core.boxes import match
from punnet.core.images import find_photos

_PARTS = ("speed", "precision", "start", "memory")
# The photos, how many a round has, and the speed-ups wanted on the two baselines.
_SETS = {"12 MP": ("tomato-12mp", 48, 7, 3), "640 px": ("tomato/images", 120, 5, 2)}
_SEASON = 10_000
_WARM_UP_PHOTOS = 3


@dataclass(frozen=True)
class Measurement:
    """One side's time for a photo in each round, its peak memory, and its last round's answers."""

    milliseconds: list[float]
    gigabytes: float
    answers: Answers


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks score", description=__doc__)
    parser.add_argument("--project", type=Path, required=True, help="trained; it is not changed")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    asked = parser.parse_args(options)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        project = shutil.copytree(asked.project, scratch / "project")
        if "speed" in asked.only:
            apart(export_int8, project)
            for photos in _SETS:
                yield from _speed(photos, project, scratch, asked.rounds)
        if "precision" in asked.only:
            yield from _precision(project)
        if "start" in asked.only:
            yield _start(project, scratch)
        if "memory" in asked.only:
            yield from _memory(project, scratch)


def _speed(name: str, project: Path, scratch: Path, count: int) -> Iterator[Figure]:
    folder, size, *targets = _SETS[name]
    rounds = [
        _fresh_copies(DATA / folder, photos, scratch / f"{name} {number}")
        for number, photos in enumerate([_WARM_UP_PHOTOS] + [size] * count)
    ]
    sides = {"Punnet": _punnet, "paper's pipeline": paper, "Ultralytics INT8": ultralytics_int8}
    measured = {side: apart(_measure, load, project, rounds) for side, load in sides.items()}
    medians = {side: statistics.median(one.milliseconds) for side, one in measured.items()}
    for side, one in measured.items():
        spread = statistics.pstdev(one.milliseconds)
        yield Figure(f"{name}: {side}", medians[side], "ms a photo", spread=spread)
        yield Figure(f"{name}: {side}, peak memory", one.gigabytes, "GB")
        fruit = sum(map(len, one.answers.values()))
        yield Figure(f"{name}: {side}, fruit found", fruit / size, "a photo")
    for side, target in zip(list(sides)[1:], targets, strict=True):
        speed_up = medians[side] / medians["Punnet"]
        yield Figure(f"{name}: speed-up on {side}", speed_up, "×", at_least=target)
        pairs = []
        for photo, theirs in measured[side].answers.items():
            own = measured["Punnet"].answers.get(photo, [])
            same = match([box for box, _ in own], [box for box, _ in theirs])
            pairs += [(own[i][1], theirs[j][1]) for i, j in same.items()]
        yield Figure(f"{name}: fruit found by it too", len(pairs) / size, "a photo")
        equal = statistics.mean(own[0] == theirs[0] for own, theirs in pairs)
        yield Figure(f"{name}: of those, with the same decision", 100 * equal, "%")


def _precision(folder: Path) -> Iterator[Figure]:
    """The models in use, as scoring runs them, against their float32 originals."""
    from punnet import Project
    from punnet.platform.modelling.int8 import float_original
    from punnet.training.evaluation.int8_agreement import (
        MAX_AP_LOSS,
        MIN_EQUAL,
        agreement,
        run_pass,
    )

    with Project(folder) as project:
        models, test = project.models.current(), project.labels().split("test")
        gate, in_use = project.space.current_gate(), project.models.current_folders()
        originals = {name: float_original(project.models, m).folder for name, m in models.items()}
    yield Figure("Models in INT8", sum(in_use[name] != originals[name] for name in models))
    found = agreement(run_pass(in_use, test, gate, False), run_pass(originals, test, gate, True))
    yield Figure("Against float32 on test: AP lost", found.ap_loss, at_most=MAX_AP_LOSS)
    yield Figure(f"  equal decisions, of {found.fruit}", found.equal, at_least=MIN_EQUAL)
    yield Figure("  more unsafe acceptances", found.more_unsafe, at_most=0)


def _start(project: Path, scratch: Path) -> Figure:
    """The first run compiles the models for this CPU, and is left out."""
    seconds = []
    for photo in _fresh_copies(DATA / "tomato-12mp", 6, scratch / "single"):
        started = time.perf_counter()
        subprocess.run(_command(project, photo), check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    median = statistics.median(seconds[1:])
    return Figure("`punnet score` on one 12 MP photo, from process start", median, "s", at_most=2)


def _memory(project: Path, scratch: Path) -> Iterator[Figure]:
    season = _fresh_copies(DATA / "tomato/images", _SEASON, scratch / "season")[0].parent
    started, gigabytes = time.perf_counter(), []
    with psutil.Popen(_command(project, season), stdout=subprocess.DEVNULL) as scoring:
        while scoring.poll() is None:
            gigabytes.append(scoring.memory_info().rss / 1e9)
            time.sleep(0.5)
    if scoring.returncode:
        raise subprocess.CalledProcessError(scoring.returncode, scoring.args)
    yield Figure(f"`punnet score` on {_SEASON:,} photos", time.perf_counter() - started, "s")
    yield Figure("  peak memory", max(gigabytes), "GB", at_most=1.5)
    growth = max(gigabytes) / max(gigabytes[: len(gigabytes) // 4])
    yield Figure("  over the first quarter's peak", growth, "×", at_most=1.1)


def _command(project: Path, photos: Path) -> list[str]:
    return [sys.executable, "-m", "punnet", "score", str(project), str(photos), "--json"]


def _fresh_copies(source: Path, count: int, folder: Path) -> list[Path]:
    """Photos with bytes added after the picture, so that the project has seen none of them."""
    originals = find_photos(source)
    folder.mkdir()
    copies = [folder / f"{number}.jpg" for number in range(count)]
    for number, copy in enumerate(copies):
        copy.write_bytes(originals[number % len(originals)].read_bytes() + bytes(copy))
    return copies


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def _measure(
    side: Callable[[Path], Pipeline], project: Path, rounds: list[list[Path]]
) -> Measurement:
    pipeline, milliseconds = side(project), []
    for paths in rounds:
        start = time.perf_counter()
        answers = pipeline(paths)
        milliseconds.append(1000 * (time.perf_counter() - start) / len(paths))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    return Measurement(milliseconds[1:], peak * unit / 1e9, answers)


def _punnet(folder: Path) -> Pipeline:
    from punnet import Project

    project = Project(folder)
    graded = sorted(project.models.current_folders().keys() & project.settings.attributes.keys())

    def pipeline(paths: list[Path]) -> Answers:
        answers: Answers = {}
        for row in project.score(paths).table.to_dict("records"):
            box = (row["x1"], row["y1"], row["x2"], row["y2"])
            said = tuple(row[column] for column in ("decision", *graded))
            answers.setdefault(row["photo"], []).append((box, said))
        return answers

    return pipeline
