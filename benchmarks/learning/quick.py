"""The quick detector from ten random photos, each run starting from an empty cache."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.data import DATA, tomato
from benchmarks.figures import Figure
from benchmarks.learning.trials import figures_of, over_seeds
from punnet.core.images import content_hash, read_frame
from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto, Split
from punnet.formats.reading import read_source
from punnet.training.detectors.quick.train import train_quick_detector

PHOTOS = 10
SECONDS = 120
_MAX_TESTED = 80


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    for crop in arguments.crops:
        judged = crop == "tomato"
        dataset = tomato() if judged else _split_by_source(crop)
        train, held = dataset.split("train"), dataset.split(arguments.split)
        held = held[:: -(-len(held) // _MAX_TESTED)]
        runs = []
        for seed in range(arguments.seeds if judged else 1):
            drawn = np.random.default_rng(seed).permutation(len(train))[:PHOTOS]
            folder, started = scratch / f"{crop}-{seed}", perf_counter()
            photos = [train[index] for index in drawn]
            train_quick_detector(photos, folder, cache=folder / "cache", seconds=SECONDS, seed=seed)
            seconds, figures = perf_counter() - started, figures_of(folder, held)
            runs.append((figures["ap50"], figures["ap"], seconds))
        ap50, ap, times = zip(*runs, strict=True)
        title = f"Detector from {PHOTOS} {crop} photos"
        yield over_seeds(f"{title}: AP50", ap50, at_least=0.75 if judged else None)
        yield over_seeds(f"{title}: AP", ap)
        yield Figure(f"{title}: longest run, with features", max(times), "s", at_most=SECONDS)


def _split_by_source(crop: str) -> Dataset:
    """Melon in blocks of consecutive frames, one copy of each; cherry by the photo that was tiled.

    Melon's own splits put neighbouring frames on both sides, and cherry has none.
    """
    found = [photo for photo in read_source(DATA / crop).photos if photo.complete]
    if crop == "melon":
        found = list({photo.path.name.split(".rf.")[0]: photo for photo in found}.values())
    sources = [photo.path.name.rsplit("_", 1)[0] for photo in found]
    order = sorted(set(sources))
    blocks: tuple[Split, ...] = ("train", "train", "train", "val", "test")
    photos = []
    for photo, source in zip(found, sources, strict=True):
        frame, known = read_frame(photo.path), content_hash(photo.path.read_bytes())
        fruit = tuple(LabelledFruit(each.xyxy) for each in photo.fruit or ())
        split = blocks[order.index(source) * len(blocks) // len(order)]
        size = frame.width, frame.height
        photos.append(
            LabelledPhoto(photo.path, photo.name, *size, fruit, True, split, source, known)
        )
    return Dataset({}, tuple(photos))
