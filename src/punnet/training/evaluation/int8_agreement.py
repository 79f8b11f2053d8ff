"""Whether models run at a lower precision still decide as they do in float32."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from punnet.core.boxes import match
from punnet.core.labelled import LabelledPhoto
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.harvest.rates import UNSAFE
from punnet.scoring.runtime import openvino_runtime
from punnet.scoring.scorer import Scorer
from punnet.training.evaluation.detections import STANDARDS, Detections, Found
from punnet.training.evaluation.metrics import Matches
from punnet.training.evaluation.trials import scored_by

MAX_AP_LOSS = 0.01
MIN_EQUAL = 0.99


@dataclass(frozen=True, slots=True)
class Pass:
    """One set of models over complete photos. `ap` counts the boxes that scoring would keep."""

    detections: Detections
    harvested: list[bool]
    ap: float
    unsafe_accepted: int


@dataclass(frozen=True, slots=True)
class PrecisionCheck:
    """A pass against the float32 one. `equal` is a share of the fruit that either found."""

    fruit: int
    equal: float
    ap_loss: float
    more_unsafe: int

    @property
    def holds(self) -> bool:
        return self.equal >= MIN_EQUAL and self.ap_loss <= MAX_AP_LOSS and self.more_unsafe <= 0

    def __str__(self) -> str:
        return (
            f"{self.equal:.1%} of {self.fruit:,} decisions equal float32's, AP changes by"
            f" {-self.ap_loss:+.3f} and unsafe acceptances by {self.more_unsafe:+}"
        )


def run_pass(
    folders: Mapping[str, Path], photos: Sequence[LabelledPhoto], gate: HarvestGate, exact: bool
) -> Pass:
    """In float32 if `exact`, and otherwise as scoring runs the models."""
    scorer = Scorer(folders, gate.settings.detection, runtime=openvino_runtime(exact=exact))
    found = [Found.of(scored) for scored in scored_by(scorer, photos)]
    detections = Detections.of(photos, found, gate.settings)
    matches = Matches.of(
        [one.xyxy for one in found],
        [one.confidence for one in found],
        [[fruit.xyxy for fruit in photo.fruit] for photo in photos],
    )
    unsafe = np.any([detections.truth(standard) == UNSAFE for standard in STANDARDS], axis=0)
    return Pass(
        detections,
        gate.harvests(detections.cues).tolist(),
        float(matches.average_precision(np.ones((1, len(photos)))).mean()),
        int((gate.accepts(detections.cues) & unsafe).sum()),
    )


def agreement(reduced: Pass, exact: Pass) -> PrecisionCheck:
    """A fruit that only one pass found counts as skipped by the other."""
    decisions = []
    for row in range(len(exact.detections.photos)):
        ours, theirs = (np.flatnonzero(one.detections.photo == row) for one in (reduced, exact))
        pairs = match(reduced.detections.xyxy[ours], exact.detections.xyxy[theirs])
        twins = {ours[own]: theirs[twin] for own, twin in pairs.items()}
        decisions += [
            reduced.harvested[own] == (own in twins and exact.harvested[twins[own]]) for own in ours
        ]
        decisions += [not exact.harvested[alone] for alone in set(theirs) - set(twins.values())]
    return PrecisionCheck(
        len(decisions),
        float(np.mean(decisions)) if decisions else 1.0,
        exact.ap - reduced.ap,
        reduced.unsafe_accepted - exact.unsafe_accepted,
    )
