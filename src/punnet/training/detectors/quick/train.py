"""A detector from a few complete photos, in about a minute on a CPU.

A small head learns from frozen patch features. Up to half of the time goes to computing those.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np
import torch

from punnet.core.errors import PunnetError
from punnet.core.files import scratch_folder
from punnet.core.images import content_hash
from punnet.core.labelled import LabelledPhoto
from punnet.core.progress import OnProgress, quietly
from punnet.core.scored import DETECTOR, QUICK_DETECTOR, ModelCard, write_card
from punnet.models.features.backbone import PATCH, WEIGHTS, FrozenBackbone
from punnet.models.quick_head import QuickHead, save_quick_detector
from punnet.training.detectors.quick.loss import batch_loss
from punnet.training.detectors.quick.views import MAX_SIDE, View, ViewCache
from punnet.training.loop.fit import TrainingRun, fit
from punnet.training.loop.hardware import torch_threads
from punnet.training.loop.optimiser import Optimiser

# Multiples of both the patch and the scorer's stride. Few sizes keep the cache in use.
_SIZES = (448, 672, MAX_SIDE)
_PATCHES_PER_FRUIT = 2.5
_READING_SHARE = 0.5
_SAVING_SECONDS = 4
_RATE = 6e-3
_STEPS_PER_PHOTO = 300
_MIN_STEPS = 1500
_PROJECTION_PATCHES = 10_000


def train_quick_detector(
    photos: Sequence[LabelledPhoto],
    folder: Path,
    *,
    cache: Path,
    seconds: float,
    seed: int,
    steps: int | None = None,
    on_progress: OnProgress = quietly,
) -> None:
    """Write a model folder from those of `photos` that are complete, within `seconds`.

    With few photos it ends sooner. Loading and saving can't be cut short, so a
    budget of under ten seconds may be overrun. With `steps`, it reads every view and takes that
    many steps, however long that takes.
    """
    started = monotonic()
    photos = [
        replace(photo, hash=photo.hash or content_hash(photo.path.read_bytes()))
        for photo in photos
        if photo.complete
    ]
    if not any(photo.fruit for photo in photos):
        raise PunnetError(
            "No complete photo has a fruit on it. Box every fruit in a few photos and mark them"
            " complete."
        )
    backbone, size = FrozenBackbone(torch.get_num_threads()), input_size(photos)
    deadline = started + seconds * 0.97 - _SAVING_SECONDS
    read_by = math.inf if steps else monotonic() + _READING_SHARE * (deadline - monotonic())
    found = ViewCache(backbone, cache, size).gather(photos, read_by, on_progress)
    notes = []
    if unreadable := list(found.unreadable.values()):
        notes.append(f"Left out {len(unreadable)} unreadable photos, such as {unreadable[0]}.")
    if not any(len(view.xyxy) for view in found.views):
        raise PunnetError(f"{notes[0]} No fruit is left to learn from. Import them again.")
    if found.photos + len(unreadable) < len({photo.hash for photo in photos}):
        notes.append(f"Time or memory allowed for {found.photos} of {len(photos)} photos.")

    # The head is too small to gain from threads, and they stall each other on a busy machine.
    with scratch_folder(cache) as scratch, torch_threads(1):
        run = TrainingRun(DETECTOR, folder, scratch / "checkpoint", deadline, seed, on_progress)
        head, steps = _train_head(found.views, replace(run, steps=steps), _steps(found.photos))
        save_quick_detector(head, folder)
    card = ModelCard(
        component=DETECTOR,
        architecture=QUICK_DETECTOR,
        input_size=size,
        seed=seed,
        starting_weights=WEIGHTS,
        recipe={"photos": found.photos, "views": len(found.views), "steps": steps},
        notes=tuple(notes),
        seconds=round(monotonic() - started, 1),
    )
    write_card(card, folder)


def input_size(photos: Sequence[LabelledPhoto]) -> int:
    """The smallest size at which the median fruit spans a few patches, or else the largest."""
    shares = [
        max(x2 - x1, y2 - y1) / max(photo.width, photo.height)
        for photo in photos
        for x1, y1, x2, y2 in (fruit.xyxy for fruit in photo.fruit)
    ]
    enough = (size for size in _SIZES if np.median(shares) * size >= _PATCHES_PER_FRUIT * PATCH)
    return next(enough, _SIZES[-1])


def _steps(photos: int) -> int:
    return max(_MIN_STEPS, _STEPS_PER_PHOTO * photos)


def _train_head(views: list[View], run: TrainingRun, max_steps: int) -> tuple[QuickHead, int]:
    torch.manual_seed(run.seed)
    random, head = np.random.default_rng(run.seed), QuickHead()
    head.to(memory_format=torch.channels_last)
    each = 1 + _PROJECTION_PATCHES // len(views)
    sample = [random.choice(np.concatenate(view.features), each) for view in views]
    head.fit_projection(torch.from_numpy(np.vstack(sample)).float())
    maps = [(head.project(torch.from_numpy(v.features[None]).float())[0], v.xyxy) for v in views]
    optimiser = Optimiser({head: _RATE})
    return head, fit(head, optimiser, lambda _: batch_loss(head, maps, random), run, max_steps)
