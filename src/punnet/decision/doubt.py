"""Which predictions and boxes are worth a reviewer's time."""

import heapq
import random
from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes, iou
from punnet.core.review_reasons import AUDIT, UNCERTAIN, UNFAMILIAR
from punnet.core.scored import DETECTOR
from punnet.core.settings.review import Review

K = TypeVar("K")

# Above every unsure grade, since a sample that is never reached says nothing.
_AUDIT_WEIGHT = 2.1
_SURE_DETECTION = 0.7
# Below the first, a detection and a box are different fruit; from the second, they agree.
_ELSEWHERE_IOU, _IN_PLACE_IOU = 0.25, 0.6


def doubts_about(
    confidence: float,
    probabilities: Mapping[str, Mapping[str, float]],
    harvest: bool,
    limits: Review,
) -> dict[str, float]:
    """A weight for the detection and for each attribute that is in doubt; higher is sooner.

    The weight is the chance of being wrong, plus 1 when the fruit would be harvested, because a
    wrong harvest costs more than a wrong skip.
    """
    sureness = {name: max(odds.values()) for name, odds in probabilities.items()}
    unsure = {name: sure for name, sure in sureness.items() if sure < limits.grade_below}
    if confidence < limits.detection_below:
        # Measured from the threshold, so that faint boxes don't crowd out every unsure grade.
        unsure[DETECTOR] = confidence - limits.detection_below + limits.grade_below
    return {subject: 1 - sure + harvest for subject, sure in unsure.items()}


def audit_draw(photo_hash: str, count: int, share: float) -> dict[int, float]:
    """Weights for those of a photo's `count` predictions that are drawn, by their place.

    Only the photo decides the lots, so scoring it again draws the same. A lower lot weighs more,
    so the heaviest audits of any number of runs are still a uniform sample.
    """
    lots = random.Random(photo_hash)
    drawn = ((place, lots.random()) for place in range(count))
    return {place: _AUDIT_WEIGHT - lot / 10 for place, lot in drawn if lot < share}


def within_budget(weights: Mapping[str, Mapping[K, float]], budget: int) -> dict[str, set[K]]:
    """Each reason's heaviest items that fit. Audits and photos get a quarter each at most."""
    kept: dict[str, set[K]] = {}
    for reason in (AUDIT, UNFAMILIAR, UNCERTAIN):
        room = budget - sum(map(len, kept.values())) if reason == UNCERTAIN else budget // 4
        kept[reason] = set(heapq.nlargest(room, weights[reason], weights[reason].__getitem__))
    return kept


def box_doubts(
    found: Boxes, confidence: NDArray[np.float32], known: Boxes
) -> tuple[list[int], dict[int, int]]:
    """The sure detections that nobody boxed, and {known box: detection} where they part ways.

    These are the "overlooked" and "badly located" errors of ObjectLab (Tkachenko et al., 2023).
    """
    overlap = iou(found, known)
    nearest = overlap.max(axis=1, initial=0)
    sure = np.flatnonzero(confidence >= _SURE_DETECTION)
    borne_out = overlap.max(axis=0, initial=0) >= _IN_PLACE_IOU
    astray = [row for row in sure.tolist() if _ELSEWHERE_IOU <= nearest[row] < _IN_PLACE_IOU]
    pairs = {int(overlap[row].argmax()): row for row in sorted(astray, key=nearest.__getitem__)}
    misplaced = {own: row for own, row in pairs.items() if not borne_out[own]}
    return sure[nearest[sure] < _ELSEWHERE_IOU].tolist(), misplaced
