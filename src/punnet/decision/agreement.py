"""Agreement beyond chance between people who graded the same fruit on ordered levels."""

import krippendorff
import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]


def weighted_kappa(confusion: Counts) -> float | None:
    """Cohen's kappa with quadratic weights, from two people's (K, K) counts.

    None when both only ever gave one level, since chance then explains everything. It is
    written out because scikit-learn takes over a second to import.
    """
    first, second = np.nonzero(confusion)
    if len({*first, *second}) < 2:
        return None
    levels = np.arange(len(confusion))
    weights = np.subtract.outer(levels, levels) ** 2
    by_chance = np.outer(confusion.sum(axis=1), confusion.sum(axis=0) / confusion.sum())
    return float(1 - (weights * confusion).sum() / (weights * by_chance).sum())


def ordinal_alpha(votes: Counts) -> float | None:
    """Krippendorff's alpha from (fruit, K) counts of answers, at least two for each fruit."""
    if np.count_nonzero(votes.sum(axis=0)) < 2:
        return None
    return float(krippendorff.alpha(value_counts=votes, level_of_measurement="ordinal"))
