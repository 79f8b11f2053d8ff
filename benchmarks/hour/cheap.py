"""A trainer that is cheap enough for every point of a curve, and the same for every arm.

It fits the quick detector's head for a fixed number of steps, and the live graders, to cached
features. Its figures are below those of a full cycle.
"""

import hashlib
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from punnet.core.boxes import as_boxes
from punnet.core.crops import resize
from punnet.core.images import decode
from punnet.core.labelled import LabelledPhoto
from punnet.core.progress import quietly
from punnet.core.schema import Attribute
from punnet.models.features.backbone import PATCH, FrozenBackbone
from punnet.models.features.describer import FruitDescriber
from punnet.models.quick_head import QuickHead
from punnet.scoring.detection import distinct
from punnet.training.detectors.quick.loss import batch_loss
from punnet.training.evaluation.metrics import average_precision, macro_f1
from punnet.training.live.grader import fit_live_grader
from punnet.training.loop.fit import TrainingRun, fit
from punnet.training.loop.optimiser import Optimiser

TILE = 448
_STEPS = 1500
_RATE = 6e-3
_PROJECTION_PATCHES = 10_000
_LEAST_CONFIDENCE, _NMS_IOU = 0.01, 0.6


class CheapTrainer:
    """`tiles` gives, by hash, the photos to see in so many tiles along their longer side."""

    def __init__(self, cache: Path, tiles: Mapping[str, int] | None = None) -> None:
        self._cache, self._tiles = cache, tiles or {}
        self._backbone, self._describer = FrozenBackbone(torch.get_num_threads()), FruitDescriber()
        cache.mkdir(parents=True, exist_ok=True)

    def detector(self, photos: Sequence[LabelledPhoto], seed: int) -> QuickHead | None:
        photos = [photo for photo in photos if photo.complete]
        if not any(photo.fruit for photo in photos):
            return None
        torch.manual_seed(seed)
        random, head = np.random.default_rng(seed), QuickHead()
        head.to(memory_format=torch.channels_last)
        grids, each = [self._patches(one) for one in photos], _PROJECTION_PATCHES // len(photos)
        sample = np.vstack([random.choice(np.concatenate(grid), each) for grid in grids])
        head.fit_projection(torch.from_numpy(sample).float())
        maps = [
            (head.project(torch.from_numpy(grid[None]).float())[0], _boxes(one) * _zoom(one, grid))
            for one, grid in zip(photos, grids, strict=True)
        ]
        checkpoint = self._cache / f"{os.getpid()}.checkpoint"
        checkpoint.unlink(missing_ok=True)
        run = TrainingRun("detector", self._cache, checkpoint, math.inf, seed, quietly)
        fit(head, Optimiser({head: _RATE}), lambda _: batch_loss(head, maps, random), run, _STEPS)
        return head

    def ap50(self, head: QuickHead | None, photos: Sequence[LabelledPhoto]) -> float:
        if head is None:
            return 0
        found = []
        for photo in photos:
            grid = self._patches(photo)
            with torch.no_grad():
                rows = head(torch.from_numpy(grid[None]).float())[0].double().numpy()
            rows = rows[rows[:, 4] >= _LEAST_CONFIDENCE]
            rows[:, :4] /= PATCH * _zoom(photo, grid)
            rows[:, :4] = rows[:, :4].clip(0, (photo.width, photo.height) * 2)
            found.append(rows[distinct(rows[:, :4], rows[:, 4], _NMS_IOU)])
        boxes, sureness = [one[:, :4] for one in found], [one[:, 4] for one in found]
        return average_precision(boxes, sureness, [_boxes(photo) for photo in photos])[0]

    def macro_f1(
        self,
        name: str,
        attribute: Attribute,
        taught: Sequence[LabelledPhoto],
        tested: Sequence[LabelledPhoto],
    ) -> float:
        """0 while there are too few grades for a model."""
        if not any(name in one.grades for photo in taught for one in photo.fruit):
            return 0
        grader = fit_live_grader(*self._graded(name, taught), attribute.ids)
        features, truth = self._graded(name, tested)
        return macro_f1(truth, grader.predict(features).likeliest) if grader else 0

    def _graded(self, name: str, photos: Sequence[LabelledPhoto]) -> tuple[np.ndarray, list[str]]:
        photos = [photo for photo in photos if any(name in one.grades for one in photo.fruit)]
        grades = [one.grades.get(name, "") for photo in photos for one in photo.fruit]
        features = np.vstack([self._described(photo) for photo in photos])
        return features[np.array(grades) != ""], [level for level in grades if level]

    def _described(self, photo: LabelledPhoto) -> np.ndarray:
        """From boxes alone, as a detector gives no outlines."""
        photo = replace(photo, fruit=tuple(replace(one, mask=None) for one in photo.fruit))
        key = hashlib.sha256(photo.hash.encode() + _boxes(photo).tobytes()).hexdigest()
        return self._cached(key, lambda: self._describer.describe(photo, range(len(photo.fruit))))

    def _patches(self, photo: LabelledPhoto) -> np.ndarray:
        """(H, W, C) for the whole photo."""
        tiles = self._tiles.get(photo.hash, 1)

        def compute() -> np.ndarray:
            frame = np.array([photo.width, photo.height])
            size = (np.rint(frame / frame.max() * tiles * TILE / PATCH) * PATCH).astype(int)
            pixels = resize(decode(photo.path, tiles * TILE), *size.tolist())
            across, down = (range(0, side, TILE) for side in size)
            rows = [[pixels[y : y + TILE, x : x + TILE].copy() for x in across] for y in down]
            seen = [np.hstack([self._backbone(one[None])[0].copy() for one in row]) for row in rows]
            return np.vstack(seen).astype(np.float16)

        return self._cached(f"{photo.hash}-{tiles}", compute)

    def _cached(self, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        file = self._cache / f"{key}.npy"
        if not file.exists():
            np.save(file, compute())
        return np.load(file)


def _boxes(photo: LabelledPhoto) -> np.ndarray:
    return as_boxes([one.xyxy for one in photo.fruit])


def _zoom(photo: LabelledPhoto, grid: np.ndarray) -> np.ndarray:
    """(4,) patches for each pixel of the photo."""
    return np.array([grid.shape[1] / photo.width, grid.shape[0] / photo.height] * 2)
