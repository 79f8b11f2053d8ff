"""Chooses the confidence and suppression at which a detector gives one box for each fruit."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from punnet.core.labelled import LabelledPhoto
from punnet.core.scored import DEFAULT_CONFIDENCE, DEFAULT_NMS_IOU, DETECTOR
from punnet.core.settings import Detection
from punnet.scoring.detection import distinct
from punnet.scoring.scorer import Scorer
from punnet.training.evaluation.metrics import Matches
from punnet.training.evaluation.trials import scored_by

_CONFIDENCES = [step / 20 for step in range(1, 17)]
# Any lower would merge fruit that touch, whose overlap the harvest gate has to see.
_NMS_IOUS = (0.3, 0.4, 0.5, 0.6, 0.7)
# Of choices whose F1 is this near the best, the one nearest the defaults wins.
_TIE = 0.005


def choose_thresholds(
    folder: Path, val: Sequence[LabelledPhoto], tile: int | None
) -> tuple[float, float]:
    """The `confidence` and `nms_iou` with the best F1 on these complete photos, at IoU 0.5."""
    everything = Detection(confidence=_CONFIDENCES[0], nms_iou=1, tile=tile)
    scorer = Scorer({DETECTOR: folder}, everything)
    found = [(scored.xyxy, scored.confidence) for scored in scored_by(scorer, val)]
    truth = [[fruit.xyxy for fruit in photo.fruit] for photo in val]
    f1: dict[tuple[float, float], float] = {}
    for nms_iou in _NMS_IOUS:
        boxes, sureness = [], []
        for xyxy, sure in found:
            kept = distinct(xyxy, sure, nms_iou)
            boxes.append(xyxy[kept])
            sureness.append(sure[kept])
        matches = Matches.of(boxes, sureness, truth)
        f1 |= {(confidence, nms_iou): matches.f1(confidence) for confidence in _CONFIDENCES}
    good = [choice for choice, own in f1.items() if own >= max(f1.values()) - _TIE]
    defaults = np.array([DEFAULT_CONFIDENCE, DEFAULT_NMS_IOU])
    return min(good, key=lambda choice: abs(defaults - choice).sum())
