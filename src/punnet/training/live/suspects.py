"""Ranks grades by out-of-sample self-confidence, as cleanlab does (Northcutt et al., 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from punnet.models.features.describer import Features
from punnet.training.live.grader import fit_live_grader

FOLDS = 5
# Not confident learning's threshold per level: where levels shade into each other, that doubts
# twice as many grades and finds no more wrong ones.
_SHARE_OF_CHANCE = 0.5


@dataclass(frozen=True, slots=True)
class Suspicion:
    """For N labels: (N, K) `probabilities`, the (N,) `score` of each being wrong, the `suspect`."""

    probabilities: NDArray[np.float64]
    score: NDArray[np.float64]
    suspect: NDArray[np.bool_]


def suspicion(
    features: Features, labels: Sequence[str], groups: Sequence[str], levels: Sequence[str]
) -> Suspicion | None:
    """Judge each label by a grader that saw none of its group. None if there are too few."""
    if len(set(groups)) < FOLDS:
        return None
    odds = np.zeros((len(labels), len(levels)))
    for taught, judged in GroupKFold(FOLDS).split(features, groups=groups):
        grader = fit_live_grader(features[taught], [labels[row] for row in taught], levels)
        if grader is None:
            return None
        odds[judged] = grader.predict(features[judged]).probabilities
    given = odds[np.equal.outer(np.asarray(labels), np.asarray(levels))]
    return Suspicion(odds, 1 - given, given < _SHARE_OF_CHANCE / len(levels))
