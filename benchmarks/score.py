"""`Project.score` against the paper's pipeline, with the same weights, sizes and thresholds.

Each side runs in a process of its own, on every core, and is warmed up first. Neither side's
time covers loading models. Punnet's covers the database, the review queue and the table too.
"""

import argparse
import multiprocessing
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.data import DATA
from benchmarks.figures import Figure
from punnet.core.boxes import Box, match
from punnet.core.images import find_photos

# By photo name: each fruit's box, then its decision and its grades in the order of their names.
Answers = dict[str, list[tuple[Box, tuple[str, ...]]]]
Pipeline = Callable[[list[Path]], Answers]

_SETS = {"12 MP": ("tomato-12mp", 36), "640 px": ("tomato/images", 80)}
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
    arguments = parser.parse_args(options)
    for name, (folder, count) in _SETS.items():
        with tempfile.TemporaryDirectory() as scratch:
            project = shutil.copytree(arguments.project, Path(scratch, "project"))
            rounds = [
                _fresh_copies(DATA / folder, size, Path(scratch, f"round-{number}"))
                for number, size in enumerate([_WARM_UP_PHOTOS] + [count] * arguments.rounds)
            ]
            ours, paper = (_measure_apart(side, project, rounds) for side in (_punnet, _paper))
        yield from _figures(name, ours, paper, has_targets=name == "12 MP")


def _figures(
    name: str, ours: Measurement, paper: Measurement, has_targets: bool
) -> Iterator[Figure]:
    medians = []
    for side, times in ("paper's pipeline", paper.milliseconds), ("Punnet", ours.milliseconds):
        medians.append(statistics.median(times))
        yield Figure(f"{name}: {side}", medians[-1], "ms a photo", spread=statistics.pstdev(times))
    speed, memory = (4, 2) if has_targets else (None, None)
    yield Figure(f"{name}: speed-up", medians[0] / medians[1], "×", at_least=speed)
    yield Figure(f"{name}: peak memory, paper's pipeline", paper.gigabytes, "GB")
    yield Figure(f"{name}: peak memory, Punnet", ours.gigabytes, "GB", at_most=memory)

    pairs = []
    for photo, theirs in paper.answers.items():
        own = ours.answers.get(photo, [])
        same = match([box for box, _ in own], [box for box, _ in theirs])
        pairs += [(own[i][1], theirs[j][1]) for i, j in same.items()]
    for side, answers in ("paper's pipeline", paper.answers), ("Punnet", ours.answers):
        fruit = sum(map(len, answers.values()))
        yield Figure(f"{name}: fruit found, {side}", fruit / len(paper.answers), "a photo")
    yield Figure(f"{name}: fruit found by both", len(pairs) / len(paper.answers), "a photo")
    if pairs:
        for what, part in ("decision", slice(0, 1)), ("grades", slice(1, None)):
            equal = statistics.mean(own[part] == theirs[part] for own, theirs in pairs)
            yield Figure(f"{name}: of those, with the same {what}", 100 * equal, "%")


def _fresh_copies(source: Path, count: int, folder: Path) -> list[Path]:
    """Photos with bytes added after the picture, so that the project has seen none of them."""
    originals = find_photos(source)
    folder.mkdir()
    copies = [folder / f"{number}.jpg" for number in range(count)]
    for number, copy in enumerate(copies):
        copy.write_bytes(originals[number % len(originals)].read_bytes() + bytes(copy))
    return copies


def _measure_apart(
    side: Callable[[Path], Pipeline], project: Path, rounds: list[list[Path]]
) -> Measurement:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, side, project, rounds).result()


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


def _paper(folder: Path) -> Pipeline:
    """Full decode, stock Ultralytics `predict`, then one eager call for each fruit and grader."""
    import cv2
    import torch

    import punnet.models.ultralytics_setup  # noqa: F401

    # isort: split
    from ultralytics import YOLO

    from punnet import Project
    from punnet.core.crops import crop_fruit
    from punnet.core.schema import RIPENESS
    from punnet.core.scored import DETECTOR
    from punnet.decision.gate import HarvestGate
    from punnet.models.export import WEIGHTS_FILE
    from punnet.models.grader import load_grader
    from punnet.scoring.runtime import read_card, usable_cores

    with Project(folder) as project:
        settings, folders = project.settings, project.models.current_folders()
    cards = {name: read_card(own) for name, own in folders.items()}
    detector = YOLO(folders.pop(DETECTOR) / WEIGHTS_FILE)
    graders = {name: load_grader(own) for name, own in sorted(folders.items())}
    gate = HarvestGate(settings, settings.gate.named(None), RIPENESS in graders)

    def grade(name: str, pixels, box: Box) -> str:
        bgr = crop_fruit(pixels, box, cards[name].input_size)
        crop = torch.from_numpy(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        return cards[name].levels[int(graders[name](crop[None]).argmax())]

    @torch.inference_mode()
    def pipeline(paths: list[Path]) -> Answers:
        torch.set_num_threads(usable_cores())  # Ultralytics' first call gives one up.
        answers: Answers = {}
        for path in paths:
            pixels = cv2.imread(str(path))
            (found,) = detector.predict(
                pixels,
                imgsz=cards[DETECTOR].input_size,
                conf=settings.detection.confidence,
                iou=settings.detection.nms_iou,
                agnostic_nms=True,
                device="cpu",
                verbose=False,
            )
            boxes = [tuple(box) for box in found.boxes.xyxy.tolist()]
            grades = [{name: grade(name, pixels, box) for name in graders} for box in boxes]
            verdicts = gate.judge(boxes, grades, pixels.shape[1], pixels.shape[0])
            said = [(v.decision, *own.values()) for v, own in zip(verdicts, grades, strict=True)]
            answers[path.name] = list(zip(boxes, said, strict=True))
        return answers

    return pipeline
