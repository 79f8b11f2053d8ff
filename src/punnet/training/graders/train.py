"""Trains one attribute's grader, by default with weighted cross-entropy (RGHD section 2.4.4)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from punnet.core.images import Pixels
from punnet.core.labelled import LabelledPhoto
from punnet.core.settings.descent import Descent
from punnet.core.settings.training import Loss
from punnet.models.grader import Grader
from punnet.training.loop.fit import TrainingRun, fit, steps_for
from punnet.training.loop.freezing import freeze_costly_layers
from punnet.training.loop.hardware import mixed_precision
from punnet.training.loop.lanes import in_lanes
from punnet.training.loop.optimiser import Optimiser
from punnet.training.loop.working_set import MAX_BYTES, WorkingSet
from punnet.training.samples.grader_crops import Patch, load_patches, misplace_box, pose
from punnet.training.samples.lighting import relight
from punnet.training.samples.occluders import hide, is_clear

BATCH = 32
RATE = 3e-3
PRETRAINED_RATE = 6e-4
PASTED_SHARE = 0.4
OUTLINE_WEIGHT = 2.0
FOCAL_GAMMA = 2.0  # Lin et al.'s; the RGHD paper gives none
_OUTLINE_CELLS = 4


@dataclass(frozen=True, slots=True)
class Task:
    """What one grader learns. `hidden_shares` is empty unless the attribute is occlusion."""

    attribute: str
    levels: tuple[str, ...]
    size: int
    costs: tuple[float, ...]
    hidden_shares: tuple[float, ...]
    keep_hue: bool
    loss: Loss = "weighted-ce"
    steps: int | None = None
    descent: Descent = field(default_factory=Descent)

    @property
    def passes(self) -> int:
        """How often each fruit may be shown. Pictures that vary less are memorised sooner."""
        return self.descent.passes or (18 if self.keep_hue else 50)

    def counts(self, photos: Sequence[LabelledPhoto]) -> list[int]:
        found = Counter(f.grades.get(self.attribute) for photo in photos for f in photo.fruit)
        return [found[level] for level in self.levels]

    def graded(self, photos: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
        return [photo for photo in photos if any(self.counts([photo]))]

    def patches(self, photo: LabelledPhoto) -> list[Patch]:
        return load_patches(photo, self.attribute, self.levels, self.size)


class _Example(NamedTuple):
    crop: Pixels
    grade: int
    outline: NDArray[np.bool_] | None


def class_weights(counts: Sequence[float], costs: Sequence[float]) -> Tensor:
    """Equation 5 with counts floored at 1, then multiplied by each level's cost."""
    inverse = 1 / torch.tensor(counts).clamp(min=1)
    return inverse / inverse.sum() * len(counts) * torch.tensor(costs)


def grade_loss(logits: Tensor, grades: Tensor, weights: Tensor, gamma: float) -> Tensor:
    """The mean of -(1 - p)^gamma · ln p, weighted by level: cross-entropy when `gamma` is 0."""
    log_odds = logits.log_softmax(1)
    return F.nll_loss((1 - log_odds.exp()) ** gamma * log_odds, grades, weights)


def train_grader(
    grader: Grader,
    pretrained: bool,
    sources: Sequence[Sequence[LabelledPhoto]],
    task: Task,
    run: TrainingRun,
) -> tuple[dict[str, Any], list[str]]:
    """Train `grader` in place, on each of `sources` equally often. Gives the recipe, and notes."""
    random, device = np.random.default_rng(run.seed), torch.device(run.device)
    sources = [graded for photos in sources if (graded := task.graded(photos))]
    held = [WorkingSet(one, task.patches, random, MAX_BYTES // len(sources)) for one in sources]
    counts, size = (
        np.array([task.counts(photos) for photos in sources]),
        task.descent.batch or BATCH,
    )
    drawn = (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0) * counts.sum()
    weights = class_weights(
        drawn.tolist() if task.loss == "weighted-ce" else [1] * len(drawn), task.costs
    )
    weights = weights.to(device)
    outliner = nn.Sequential(
        nn.Conv2d(grader.backbone.channels[-1], _OUTLINE_CELLS**2, 1),
        nn.PixelShuffle(_OUTLINE_CELLS),
    )
    network = nn.ModuleList([grader, outliner])
    network.train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if pretrained:
        freeze_costly_layers(grader.backbone)

    def example(patches: WorkingSet[Patch]) -> _Example:
        patch = _sample(patches, task, random)
        crop = relight(patch.crop(task.size), random, keep_hue=task.keep_hue)
        return _Example(crop, patch.grade, patch.cropped_outline(task.size))

    def draw(_done: float) -> Iterator[_Example]:
        for patches in held:
            patches.refresh()
        return (example(held[row % len(held)]) for row in range(size))

    def loss(twin: nn.ModuleList, batch: Sequence[_Example]) -> Tensor:
        grading, outlining = cast(Grader, twin[0]), twin[1]
        crops = torch.from_numpy(np.stack([one.crop for one in batch])).to(device)
        with mixed_precision(device):
            features = grading.features(crops)
            logits, outlines = grading.logits(features), outlining(features[-1])
        grades = torch.tensor([one.grade for one in batch], device=device)
        graded = grade_loss(logits.float(), grades, weights, FOCAL_GAMMA * (task.loss == "focal"))
        return graded + OUTLINE_WEIGHT * _outline_loss(outlines[:, 0].float(), batch, task.size)

    rates = {grader.backbone: PRETRAINED_RATE if pretrained else RATE, network: RATE}
    limit = task.steps or steps_for(int(counts.sum()), task.passes, size)
    optimiser = Optimiser(rates, chosen=task.descent)
    with in_lanes(network, draw, lambda twin: partial(loss, twin), size) as next_loss:
        steps = fit(network, optimiser, next_loss, run, limit)
    recipe = {"steps": steps, "batch": size, "class_weights": weights.tolist()}
    return recipe | optimiser.followed, [note for patches in held for note in patches.notes]


def _sample(patches: WorkingSet[Patch], task: Task, random: np.random.Generator) -> Patch:
    patch = patches.draw()
    if task.hidden_shares and random.random() < PASTED_SHARE:
        clear = [drawn for _ in range(16) if is_clear(drawn := patches.draw())]
        if len(clear) >= 2:
            # The drawn fruit lends its grade, so pasting leaves the levels' shares as they were.
            behind, front = (pose(each, random) for each in clear[:2])
            return misplace_box(
                hide(behind, front, patch.grade, task.hidden_shares, random), random
            )
    return misplace_box(pose(patch, random), random)


def _outline_loss(drawn: Tensor, batch: Sequence[_Example], size: int) -> Tensor:
    """How badly (N, h, w) logits draw the outlines that are known.

    An outline tells far more than a grade does about which pixels are the fruit in question.
    """
    known = {row: one.outline for row, one in enumerate(batch) if one.outline is not None}
    if not known:
        return drawn.new_zeros(())
    outlines = torch.from_numpy(np.stack(list(known.values()))).to(drawn)
    shares = F.avg_pool2d(outlines, size // drawn.shape[-1])
    return F.binary_cross_entropy_with_logits(drawn[list(known)], shares)
