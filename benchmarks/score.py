"""`Project.score` with what a cycle left in use, against two baselines with its full models.

Each side runs in a process of its own, on every core, and is warmed up first. No side's
time covers loading models. Punnet's covers the database, the review queue and the table too.
"""

import argparse
import itertools
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from benchmarks.data import DATA
from benchmarks.figures import Figure
from benchmarks.score_baselines import (
    Answers,
    Pipeline,
    eighth_decode,
    export_int8,
    paper,
    ultralytics_int8,
)
from benchmarks.sites.data import SITES, site_photos
from punnet.core.boxes import match
from punnet.core.images import find_photos
from punnet.core.scored import DETECTOR

_PARTS = ("speed", "accuracy", "start", "memory")
# The photos, how many a short and a long run have, and the speed-ups wanted on the two baselines.
_SETS = {"12 MP": ("tomato-12mp", 48, 288, 7, 2), "640 px": ("tomato/images", 120, 1146, 10, 2)}
_DECODING = "decoding at an eighth"
_SEASON = 10_000
_WARM_UP_PHOTOS = 12
_paddings = itertools.count(1)


@dataclass(frozen=True)
class Measurement:
    """One side's time for a photo in each round, its memory, and its last round's answers."""

    milliseconds: list[float]
    gigabytes: float
    answers: Answers


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks score", description=__doc__)
    parser.add_argument("--project", type=Path, required=True, help="trained; it is not changed")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument(
        "--split", choices=("val", "test"), default="test", help="val is to tune on"
    )
    asked = parser.parse_args(options)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        project = shutil.copytree(asked.project, scratch / "project")
        if "speed" in asked.only:
            apart(export_int8, project)
            for photos in _SETS:
                yield from _speed(photos, project, scratch, asked.rounds)
        if "accuracy" in asked.only:
            yield from _accuracy(project, asked.split)
        if "start" in asked.only:
            yield _start(project, scratch)
        if "memory" in asked.only:
            yield from _memory(project, scratch)


def _speed(name: str, project: Path, scratch: Path, count: int) -> Iterator[Figure]:
    """Filling the review queue costs Punnet about the same in a run of any length.

    The baselines have no such cost, so only Punnet is timed on long runs as well.
    """
    folder, size, long_size, *targets = _SETS[name]
    long_rounds = [
        _fresh_copies(DATA / folder, photos, scratch / name / str(number))
        for number, photos in enumerate([_WARM_UP_PHOTOS] + [long_size] * count)
    ]
    rounds = [paths[:size] for paths in long_rounds]
    runs = {f"Punnet, {size} photos": rounds, f"Punnet, {long_size:,} photos": long_rounds}
    measured = {
        run: apart(_measure, _punnet, shutil.copytree(project, scratch / name / run), photos)
        for run, photos in runs.items()
    }
    sides = {"paper's pipeline": paper, "Ultralytics INT8": ultralytics_int8}
    timed = sides | ({_DECODING: eighth_decode} if name == "12 MP" else {})
    measured |= {side: apart(_measure, load, project, rounds) for side, load in timed.items()}
    shutil.rmtree(scratch / name)
    medians = {side: statistics.median(one.milliseconds) for side, one in measured.items()}
    for side, one in measured.items():
        spread = statistics.pstdev(one.milliseconds)
        yield Figure(f"{name}: {side}", medians[side], "ms a photo", spread=spread)
        yield Figure("  memory", one.gigabytes, "GB")
    for run in runs:
        for side, target in zip(sides, targets, strict=True):
            yield Figure(f"{name}: {run}, on {side}", medians[side] / medians[run], "×", target)
        if _DECODING in medians:
            over = medians[run] / medians[_DECODING]
            yield Figure(f"{name}: {run}, over {_DECODING}", over, "×", at_most=1.8)
    ours = measured[next(iter(runs))].answers
    yield Figure(f"{name}: fruit found by Punnet", sum(map(len, ours.values())) / size, "a photo")
    for side in sides:
        pairs = []
        for photo, theirs in measured[side].answers.items():
            own = ours.get(photo, [])
            same = match([box for box, _ in own], [box for box, _ in theirs])
            pairs += [(own[i][1], theirs[j][1]) for i, j in same.items()]
        yield Figure(f"{name}: fruit found by {side} too", len(pairs) / size, "a photo")
        equal = statistics.mean(own[0] == theirs[0] for own, theirs in pairs)
        yield Figure(f"{name}: of those, with the same decision", 100 * equal, "%")


def _accuracy(folder: Path, split: str) -> Iterator[Figure]:
    """What scores photos, against the full models. With "val", the other sites' `train` is used."""
    from punnet import Project
    from punnet.platform.modelling.familiarity import ensure_familiar
    from punnet.training.fast.check import MAX_LOSS, MAX_SITE_LOSS, compare, run_pass

    with Project(folder) as project:
        home, gate = project.labels().split(split), project.space.current_gate()
        forms = project.models.scoring(), project.models.current()
        for models in forms:
            ensure_familiar(project.space, models[DETECTOR])
    folders = [{name: model.folder for name, model in models.items()} for models in forms]
    fast, full = (run_pass(own, home, gate) for own in folders)
    found = compare(fast, full)
    yield Figure(f"On {split}: the full detector's AP", full.ap)
    yield Figure("  AP gained", found.ap, at_least=-MAX_LOSS)
    for name, gain in found.macro_f1.items():
        yield Figure(f"  {name} macro-F1 gained", gain, at_least=-MAX_LOSS)
    yield Figure("  unsafe acceptances by the full models", full.unsafe_accepted)
    yield Figure("  more unsafe acceptances", found.more_unsafe, at_most=0)
    for name, site in SITES.items():
        photos = site_photos(name, "test" if split == "test" else "train")
        photos = [replace(photo, site=name) for photo in photos]  # so that its zoom is found
        fast, full = (run_pass(own, photos, gate) for own in folders)
        yield Figure(f"{site.title.capitalize()}: the full detector's F1", full.f1[name])
        yield Figure("  F1 gained", compare(fast, full).f1, at_least=-MAX_SITE_LOSS)


def _start(project: Path, scratch: Path) -> Figure:
    """The first run compiles the models, and the bytecode that an install has. It is left out."""
    seconds = []
    keeping = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    for photo in _fresh_copies(DATA / "tomato-12mp", 6, scratch / "single"):
        started = time.perf_counter()
        subprocess.run(
            _command(project, photo), check=True, capture_output=True, env=os.environ | keeping
        )
        seconds.append(time.perf_counter() - started)
    median = statistics.median(seconds[1:])
    return Figure("`punnet score` on one 12 MP photo, from process start", median, "s", at_most=1.5)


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
    yield Figure("  peak memory", max(gigabytes), "GB", at_most=1)
    growth = max(gigabytes) / max(gigabytes[: len(gigabytes) // 4])
    yield Figure("  over the first quarter's peak", growth, "×", at_most=1.1)


def _command(project: Path, photos: Path) -> list[str]:
    return [sys.executable, "-m", "punnet", "score", str(project), str(photos), "--json"]


def _fresh_copies(source: Path, count: int, folder: Path) -> list[Path]:
    """Photos with bytes added after the picture, so that each is new and of a new size."""
    originals = find_photos(source)
    folder.mkdir(parents=True)
    copies = [folder / f"{number}.jpg" for number in range(count)]
    for number, copy in enumerate(copies):
        copy.write_bytes(originals[number % len(originals)].read_bytes() + b"." * next(_paddings))
    os.sync()  # or whoever saves a file next would wait for these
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
    processes = [psutil.Process(), *psutil.Process().children()]
    gigabytes = sum(one.memory_info().rss for one in processes) / 1e9
    pipeline([])
    return Measurement(milliseconds[1:], gigabytes, answers)


def _punnet(folder: Path) -> Pipeline:
    from punnet import Project

    project = Project(folder)
    graded = sorted(project.models.current_folders().keys() & project.settings.attributes.keys())

    def pipeline(paths: list[Path]) -> Answers:
        answers: Answers = {}
        for row in project.score(paths).table.to_dict("records") if paths else ():
            box = (row["x1"], row["y1"], row["x2"], row["y2"])
            said = tuple(row[column] for column in ("decision", *graded))
            answers.setdefault(row["photo"], []).append((box, said))
        return answers

    return pipeline
