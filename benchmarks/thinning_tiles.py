"""Tiling: AP50 on mosaics of cherry tiles, against the same tiles scored one at a time."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.data import DATA
from benchmarks.figures import Figure
from punnet import Project
from punnet.core.images import decode
from punnet.core.labelled import LabelledPhoto
from punnet.core.settings import Detection
from punnet.scoring.scorer import Scorer
from punnet.training.evaluation.metrics import Matches

ACROSS = 7


def run(options: Sequence[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks thinning")
    parser.add_argument("--trained", type=Path, help="a cherry project with a detector")
    parser.add_argument("--minutes", type=float, default=4, help="else, train one for this long")
    parser.add_argument("--split", choices=("val", "test"), default="test")
    asked = parser.parse_args(options)
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(asked.trained) if asked.trained else _trained(scratch, asked.minutes)
        detector = project.models.current()["detector"].folder
        photos = [photo for photo in project.labels().split(asked.split) if photo.complete]
        mosaics = [
            _mosaic(photos[start : start + ACROSS**2], Path(scratch, f"{start}.png"))
            for start in range(0, len(photos), ACROSS**2)
        ]

        apart, tiled = _ap50(detector, photos), _ap50(detector, mosaics)
        yield Figure(f"AP50 on {len(photos)} cherry tiles, one at a time", apart)
        yield Figure("AP50 on their mosaics, untiled", _ap50(detector, mosaics, tile=0))
        yield Figure("AP50 on their mosaics, tiled", tiled)
        yield Figure("Share of the per-tile AP50 that tiling keeps", tiled / apart, at_least=0.95)


def _ap50(detector: Path, photos: Sequence[LabelledPhoto], tile: int | None = None) -> float:
    """Over every box down to 1% confidence: a cap for each photo would favour the small photos."""
    scorer = Scorer({"detector": detector}, Detection(confidence=0.01, tile=tile))
    found = list(scorer.score(photo.path for photo in photos))
    truth = [[fruit.xyxy for fruit in photo.fruit] for photo in photos]
    matches = Matches.of([one.xyxy for one in found], [one.confidence for one in found], truth)
    return matches.average_precision(np.ones((1, len(photos))))[0, 0].item()


def _trained(scratch: str, minutes: float) -> Project:
    project = Project.create(Path(scratch, "cherry"), "cherry")
    project.import_(DATA / "cherry")
    project.train("detector", minutes)
    return project


def _mosaic(photos: Sequence[LabelledPhoto], path: Path) -> LabelledPhoto:
    """The photos side by side, so the seams of scoring's tiles fall anywhere in them."""
    side = max(max(photo.width, photo.height) for photo in photos)
    pixels = np.zeros((side * -(-len(photos) // ACROSS), side * ACROSS, 3), np.uint8)
    fruit = []
    for index, photo in enumerate(photos):
        top, left = (side * place for place in divmod(index, ACROSS))
        pixels[top : top + photo.height, left : left + photo.width] = decode(photo.path)
        shift = np.array([left, top, left, top])
        fruit += [replace(one, xyxy=tuple(shift + one.xyxy)) for one in photo.fruit]
    Image.fromarray(pixels).save(path, compress_level=1)
    return LabelledPhoto(path, path.name, *pixels.shape[1::-1], tuple(fruit), complete=True)
