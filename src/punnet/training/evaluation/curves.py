"""The points of precision-recall and calibration curves, as JSON values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from punnet.decision.harvest.cues import Values
from punnet.training.evaluation.metrics import RECALL_POINTS

_BINS = 10


def precision_recall(confidence: Values, right: NDArray[np.bool_], total: int) -> list[list[float]]:
    """[recall, precision] at each of COCO's 101 recalls that is reached, interpolated as for AP.

    `confidence` and `right` are (N,) claims. `total` counts what there is to find, missed or not.
    """
    hits = right[np.argsort(-confidence, kind="stable")].cumsum()
    best = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
    first = (hits / max(total, 1)).searchsorted(RECALL_POINTS)
    reached = first < len(hits)
    points: list[list[float]] = (
        np.c_[RECALL_POINTS[reached], best[first[reached]]].round(4).tolist()
    )
    return points


def calibration(confidence: Values, right: NDArray[np.bool_]) -> dict[str, Any]:
    """In ten equal `bins`, the [mean confidence, share right, count] of those that hold a claim.

    `error` is the expected calibration error: the bins' gap, weighted by their counts.
    """
    which = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    bins = [
        [float(confidence[own].mean()), float(right[own].mean()), int(own.sum())]
        for own in (which == one for one in np.unique(which))
    ]
    gap = sum(abs(sure - share) * count for sure, share, count in bins)
    return {"bins": bins, "error": gap / max(len(which), 1)}
