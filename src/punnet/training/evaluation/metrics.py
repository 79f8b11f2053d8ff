"""Detection and grading figures on arrays, for the data as it is or for many resamples at once.

`weights` are (B, P): how many times each of B resamples holds each of P photos. A figure that a
resample can't give, such as the recall of a level it lacks, is NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.boxes import iou
from punnet.decision.harvest.cues import Values
from punnet.decision.harvest.rates import share

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALL_POINTS = np.linspace(0, 1, 101)


@dataclass(frozen=True, slots=True)
class Matches:
    """The D detections of P photos, surest first, paired with labelled fruit as COCO pairs them.

    `photo`, `index` (within that photo) and `confidence` are (D,). `fruit` is (10, D): at each
    IoU threshold, the labelled fruit of the photo that the detection claims, or -1. `labelled`
    is (P,), the photos' counts of fruit.
    """

    photo: NDArray[np.intp]
    index: NDArray[np.intp]
    confidence: Values
    fruit: NDArray[np.intp]
    labelled: NDArray[np.intp]

    @classmethod
    def of(
        cls, found: Sequence[ArrayLike], confidence: Sequence[ArrayLike], truth: Sequence[ArrayLike]
    ) -> Self:
        """From each photo's (N, 4) found boxes, their (N,) confidence and its (M, 4) true boxes."""
        sureness = [np.asarray(values, np.float64) for values in confidence]
        overlaps = [iou(boxes, known) for boxes, known in zip(found, truth, strict=True)]
        claims = [_claim(*pair) for pair in zip(overlaps, sureness, strict=True)]
        counts = [len(values) for values in sureness]
        order = np.argsort(-np.concatenate(sureness), kind="stable")
        return cls(
            photo=np.repeat(np.arange(len(counts)), counts)[order],
            index=np.concatenate([np.arange(count) for count in counts])[order],
            confidence=np.concatenate(sureness)[order],
            fruit=np.hstack(claims)[:, order],
            labelled=np.array([overlap.shape[1] for overlap in overlaps]),
        )

    def f1(self, confidence: float) -> float:
        """Of the detections that are at least so sure, at IoU 0.5."""
        hits = self.fruit[0, self.confidence >= confidence] >= 0
        return float(2 * hits.sum() / (len(hits) + self.labelled.sum()))

    def average_precision(self, weights: Values) -> Values:
        """(B, 10) COCO's 101-point AP at each IoU threshold."""
        copies = weights[:, self.photo]
        ranks, labelled = copies.cumsum(axis=1), (weights @ self.labelled)[:, None]
        ap = np.empty((len(weights), len(IOU_THRESHOLDS)))
        for column, hit in enumerate(self.fruit >= 0):
            # The curve's corners all lie at hits, so the far more numerous misses are skipped.
            hits = copies[:, hit].cumsum(axis=1)
            precision = hits / np.maximum(ranks[:, hit], 1)
            envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            reached = RECALL_POINTS.searchsorted(hits / np.maximum(labelled, 1), side="right")
            ap[:, column] = (envelope * np.diff(reached, axis=1, prepend=0)).sum(axis=1)
        return np.where(labelled > 0, ap / len(RECALL_POINTS), np.nan)


def average_precision(
    found: Sequence[ArrayLike], confidence: Sequence[ArrayLike], truth: Sequence[ArrayLike]
) -> tuple[float, float]:
    """AP50 and AP, with arguments as for `Matches.of`."""
    ap = Matches.of(found, confidence, truth).average_precision(np.ones((1, len(truth))))[0]
    return float(ap[0]), float(ap.mean())


def macro_f1(true: ArrayLike, predicted: ArrayLike) -> float:
    """From (N,) level ids or indices."""
    levels, codes = np.unique(np.stack([true, predicted]), return_inverse=True)
    confusion = np.zeros((len(levels), len(levels)))
    np.add.at(confusion, tuple(codes.reshape(2, -1)), 1)
    return float(confusion_macro_f1(confusion))


def confusion_macro_f1(confusion: Values) -> Values:
    """Mean F1 of (…, K, K) counts, over the levels that are labelled or predicted."""
    occurrences = confusion.sum(axis=-1) + confusion.sum(axis=-2)
    f1 = share(2 * confusion.diagonal(axis1=-2, axis2=-1), occurrences)
    return share(np.nansum(f1, axis=-1), (occurrences > 0).sum(axis=-1))


def _claim(overlap: Values, confidence: Values) -> NDArray[np.intp]:
    """(10, N) fruit claimed: surest detection first, each takes the closest fruit still free."""
    rows = np.arange(len(IOU_THRESHOLDS))
    claimed = np.full((len(rows), len(confidence)), -1, np.intp)
    free = np.ones((len(rows), overlap.shape[1]), bool)
    order = np.argsort(-confidence, kind="stable")
    for detection in order[overlap.max(axis=1, initial=0)[order] >= IOU_THRESHOLDS[0]]:
        on_offer = overlap[detection] * free
        closest = on_offer.argmax(axis=1)
        hit = on_offer[rows, closest] >= IOU_THRESHOLDS
        claimed[hit, detection] = closest[hit]
        free[rows[hit], closest[hit]] = False
    return claimed
