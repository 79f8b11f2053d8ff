"""Makes a grader's probabilities mean what they say: one temperature, and an offset per level.

Class weights and pasted occluders help a grader learn but leave it leaning, which the offsets undo.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from punnet.core.errors import BadPhoto
from punnet.core.labelled import LabelledPhoto
from punnet.models.grader import Grader
from punnet.training.graders.train import Task

MIN_FRUIT = 50
_MIN_FRUIT_PER_LEVEL = 10
_MAX_FRUIT = 600


def calibrate(grader: Grader, photos: Sequence[LabelledPhoto], task: Task) -> dict[str, Any] | None:
    """Calibrate on held-out `photos` and say how. With too few grades, leave it raw."""
    grader.temperature.fill_(1)
    grader.offsets.zero_()
    graded, patches = task.graded(photos), []
    for index in np.random.default_rng(0).permutation(len(graded)):
        with suppress(BadPhoto):
            patches += task.patches(graded[index])
        if len(patches) >= _MAX_FRUIT:
            break
    if len(patches) < MIN_FRUIT:
        return None
    crops = torch.from_numpy(np.stack([patch.crop(task.size) for patch in patches]))
    with torch.no_grad():
        logits = torch.cat([grader.logits(grader.features(part)) for part in crops.split(32)])
    grades = torch.tensor([patch.grade for patch in patches])
    temperature, offsets = fit_calibration(logits, grades, task.costs)
    grader.temperature.fill_(temperature)
    grader.offsets.copy_(offsets)
    return {"fruit": len(patches), "temperature": temperature, "offsets": offsets.tolist()}


def fit_calibration(logits: Tensor, grades: Tensor, costs: Sequence[float]) -> tuple[float, Tensor]:
    """The divisor of (N, K) `logits`, and the (K,) offsets, that make (N,) `grades` likeliest.

    Fruit are weighted by `costs`, so a lean that the user asked for stays. The offsets are zero
    unless every level has enough fruit: a level that `val` lacks must not become impossible.
    """
    levels = logits.shape[1]
    leaning = float(grades.bincount(minlength=levels).min() >= _MIN_FRUIT_PER_LEVEL)
    values = torch.zeros(1 + levels, requires_grad=True)
    search = torch.optim.LBFGS([values], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        search.zero_grad()
        scores = logits / values[0].exp() + values[1:] * leaning
        # The prior keeps a small set with no mistakes from driving the temperature to zero.
        prior = values.square().sum() / len(grades)
        total = F.cross_entropy(scores, grades, torch.tensor(costs, dtype=scores.dtype)) + prior
        total.backward()
        return total

    search.step(loss)
    return values[0].exp().item(), values[1:].detach()
