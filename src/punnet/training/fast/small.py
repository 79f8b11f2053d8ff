"""Makes a small detector's folder from the full models: its network, thresholds and shortcuts."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import numpy as np
import torch
from numpy.typing import NDArray

from punnet.core.errors import BadPhoto
from punnet.core.images import DECODER_VERSION
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.memory import keep_freed_memory
from punnet.core.scored import DETECTOR, SMALL_DETECTOR, ModelCard, Shortcut, write_card
from punnet.core.settings import Detection, Settings
from punnet.models.small_detector import SmallDetector, load_small_detector, save_small_detector
from punnet.scoring.detection import Detector, side_seen
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.scoring.scorer import Scorer
from punnet.training.detectors.lessons import Lessons
from punnet.training.detectors.teachers import looking
from punnet.training.evaluation.thresholds import choose_thresholds
from punnet.training.fast.distil import distil
from punnet.training.loop.fit import TrainingRun
from punnet.training.samples.tiling import Framing, as_tiles

# Of the time, the most that cutting tiles and boxing unlabelled photos may take.
_PREPARING_SHARE = 0.2
# The input size makes nearly all fruit 28 pixels wide, and a grader's crop wants twice that.
_MOST_DETAIL = 2
_BARS = (0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
# Of the fruit found on val, the share to which a shortcut may give another level than the grader.
_MOST_DIFFERING = 0.005


@dataclass(frozen=True, slots=True)
class Teaching:
    """The `full` models' folders, and what else a small detector is made from.

    The full detector boxes the unlabelled photos of `pool`. `previous` is a small detector.
    """

    full: Mapping[str, Path]
    dataset: Dataset
    pool: Sequence[LabelledPhoto]
    previous: Path | None
    cache: Path


def make_small_detector(teaching: Teaching, settings: Settings, run: TrainingRun) -> None:
    """Write it into the run's folder. Raises WeightsUnavailable if it has nothing to start from."""
    teacher = read_card(teaching.full[DETECTOR])
    graders = {name: folder for name, folder in sorted(teaching.full.items()) if name != DETECTOR}
    shortcuts = {name: Shortcut(levels=read_card(own).levels) for name, own in graders.items()}
    size = 32 * math.ceil(teacher.input_size / 32)
    keep_freed_memory()
    torch.manual_seed(run.seed)
    network, source = _start(teaching.previous, shortcuts)
    photos = [photo for photo in teaching.dataset.split("train") if photo.complete]
    lessons = _lessons(teaching, photos, teacher, settings.detection, run)
    recipe, notes = distil(network, lessons, graders, size, run)
    save_small_detector(network, run.folder)
    tile, zooms = teacher.in_force(settings.detection).tile, teacher.recipe.get("zooms")
    sides = [max(photo.width, photo.height) for photo in photos]
    # The graders have learnt from no more detail than the training photos have.
    detail = np.median([side / side_seen(side, size, tile) for side in sides]).clip(1, _MOST_DETAIL)
    card = ModelCard(
        component=DETECTOR,
        architecture=SMALL_DETECTOR,
        input_size=size,
        tile=tile,
        shortcuts=shortcuts,
        detail=round(float(detail), 2),
        decoder=DECODER_VERSION,
        seed=run.seed,
        starting_weights=source,
        recipe=recipe | ({"zooms": zooms} if zooms else {}),
        notes=tuple(notes),
    )
    write_card(card, run.folder)


def tune(
    folder: Path, full: Mapping[str, Path], val: Sequence[LabelledPhoto], settings: Settings
) -> None:
    """Choose a small detector's thresholds, and from where each of its shortcuts can be trusted."""
    card = read_card(folder)
    card.confidence, card.nms_iou = choose_thresholds(folder, val, settings.detection.tile)
    card.recipe["thresholds"] = "chosen on val"
    detector = Detector(openvino_runtime()(folder, None), card, settings.detection)
    graders = Scorer({name: full[name] for name in card.shortcuts}, settings.detection)

    def both_views(photo: LabelledPhoto) -> NDArray[np.float64]:
        rows = detector(OpenPhoto(photo.path))
        graded = graders.grade(photo.path, rows[:, :4]).values()
        return np.hstack([rows[:, 5:], *(one.probabilities for one in graded)])

    estimated, graded = np.hsplit(np.vstack(list(on_all_cores(both_views, val))), 2)
    ours, theirs = card.split(estimated), card.split(graded)
    for name, shortcut in card.shortcuts.items():
        allowed = settings.shortcut_levels(name)
        shortcut.sure_from = sure_from(shortcut.levels, allowed, ours[name], theirs[name])
    write_card(card, folder)


def sure_from(
    levels: tuple[str, ...],
    allowed: Sequence[str],
    estimated: NDArray[np.floating],
    graded: NDArray[np.floating],
) -> dict[str, float]:
    """The lowest bar at which (N, K) estimates of the `allowed` levels agree with the grader's."""
    for bar in _BARS:
        bars = dict.fromkeys(allowed, bar)
        settled = Shortcut(levels=levels, sure_from=bars).settle(estimated)
        differing = settled.any(axis=1) & (settled.argmax(axis=1) != graded.argmax(axis=1))
        if differing.sum() <= _MOST_DIFFERING * len(graded):
            return bars
    return {}


def _start(previous: Path | None, shortcuts: dict[str, Shortcut]) -> tuple[SmallDetector, str]:
    levels = [(name, one.levels) for name, one in shortcuts.items()]
    if previous and levels == [(k, v.levels) for k, v in read_card(previous).shortcuts.items()]:
        with suppress(OSError):  # Lost weights only cost the head start.
            return load_small_detector(previous), f"model {previous.name}"
    network = SmallDetector([len(own) for _, own in levels], pretrained=True)
    return network, network.source


def _lessons(
    teaching: Teaching,
    photos: Sequence[LabelledPhoto],
    teacher: ModelCard,
    detection: Detection,
    run: TrainingRun,
) -> Lessons:
    """Photos are cut up as they were for the full detector."""
    until = monotonic() + (math.inf if run.steps else run.seconds_left * _PREPARING_SHARE)
    tile, zooms = teacher.in_force(detection).tile, teacher.recipe.get("zooms", {})
    framing = Framing(tile, zooms, teacher.input_size)
    labelled, _ = as_tiles(photos, framing, teaching.cache, until, run.on_progress)
    waiting, _ = as_tiles(teaching.pool, framing, teaching.cache, until, run.on_progress)
    look, pool = looking(teaching.full[DETECTOR]), []
    for photo in waiting:
        if monotonic() < until:
            with suppress(BadPhoto):
                pool.append(look(photo))
    return Lessons(labelled, pool)
