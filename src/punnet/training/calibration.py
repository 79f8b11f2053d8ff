"""Temperature scaling (Guo et al., 2017), so that a grader's probabilities mean what they say."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from punnet.core.errors import BadPhoto
from punnet.core.labelled import LabelledPhoto
from punnet.models.grader import Grader
from punnet.training.grader import Task

MIN_FRUIT = 50
_MAX_FRUIT = 600


def calibrate(grader: Grader, photos: Sequence[LabelledPhoto], task: Task) -> float | None:
    """Set the grader's temperature from held-out `photos`. None, and 1, with too few grades."""
    grader.temperature.fill_(1)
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
    temperature = best_temperature(logits, torch.tensor([patch.grade for patch in patches]))
    grader.temperature.fill_(temperature)
    return temperature


def best_temperature(logits: Tensor, grades: Tensor) -> float:
    """The divisor of (N, K) `logits` that makes (N,) `grades` likeliest.

    It stops at a half, since a small set with no mistakes would otherwise drive it to zero.
    """
    candidates = np.geomspace(0.5, 8, 81).tolist()
    return float(min(candidates, key=lambda t: F.cross_entropy(logits / t, grades).item()))
