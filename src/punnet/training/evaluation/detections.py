"""What the models found in labelled photos, set against what is known of each fruit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes, as_boxes, match
from punnet.core.labelled import LabelledPhoto
from punnet.core.schema import CALL, HARVEST, SKIP
from punnet.core.scored import ScoredPhoto
from punnet.core.settings import Settings
from punnet.decision.harvest.cues import Cues, Odds
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.harvest.rates import SAFE, UNKNOWN, UNSAFE, Truth
from punnet.training.evaluation.models import group_numbers

Standard = Literal["calls", "proxy"]
STANDARDS: tuple[Standard, ...] = ("calls", "proxy")


class Found(NamedTuple):
    """One photo's detections, as JSON values."""

    xyxy: list[Any]
    confidence: list[float]
    odds: Odds

    @classmethod
    def of(cls, scored: ScoredPhoto) -> Self:
        return cls(scored.xyxy.tolist(), scored.sureness(), scored.odds())


def truth_of(photo: LabelledPhoto, standard: Standard, settings: Settings) -> Truth:
    """For each labelled fruit, whether it is safe to reach: by its call, or the paper's proxy."""
    boxes, grades = [one.xyxy for one in photo.fruit], [one.grades for one in photo.fruit]
    if standard == "calls":
        return truth_by_calls(own.get(CALL) for own in grades)
    return truth_by_proxy(
        Cues.of_photo(settings, boxes, grades, photo.width * photo.height), settings
    )


def truth_by_calls(calls: Iterable[str | None]) -> Truth:
    meanings: dict[str | None, int] = {HARVEST: SAFE, SKIP: UNSAFE}
    return np.array([meanings.get(call, UNKNOWN) for call in calls], np.int8)


def truth_by_proxy(labelled: Cues, settings: Settings) -> Truth:
    gate = HarvestGate.of_proxy(settings)
    known = [gate.accepts(labelled), gate.rejects(labelled)]
    return np.select(known, [SAFE, UNSAFE], UNKNOWN).astype(np.int8)


@dataclass(frozen=True, slots=True)
class Detections:
    """The N detections of P complete photos, which hold M labelled fruit.

    `photo` is (N,) rows of `photos`, and `fruit` (N,) the fruit matched at IoU ≥ 0.5, counted
    through all photos, or -1. `fruit_photo` and each of `labelled` are (M,), and `group` is (P,).
    """

    photos: Sequence[LabelledPhoto]
    found: Sequence[Found]
    group: NDArray[np.intp]
    cues: Cues
    xyxy: Boxes
    photo: NDArray[np.intp]
    fruit: NDArray[np.intp]
    fruit_photo: NDArray[np.intp]
    labelled: dict[Standard, Truth]

    @classmethod
    def of(
        cls, photos: Sequence[LabelledPhoto], found: Sequence[Found], settings: Settings
    ) -> Self:
        cues, fruit, before = [Cues.of_photo(settings, [], None, 1)], [], 0
        for photo, (xyxy, confidence, odds) in zip(photos, found, strict=True):
            area = photo.width * photo.height
            cues.append(Cues.of_photo(settings, xyxy, None, area, odds, confidence))
            pairs = match(xyxy, [one.xyxy for one in photo.fruit])
            fruit += [before + pairs[row] if row in pairs else -1 for row in range(len(xyxy))]
            before += len(photo.fruit)
        rows = np.arange(len(photos))
        return cls(
            photos,
            found,
            group_numbers(photos),
            Cues.joined(cues),
            as_boxes([box for one in found for box in one.xyxy]),
            rows.repeat([len(one.xyxy) for one in found]),
            np.array(fruit, np.intp),
            rows.repeat([len(photo.fruit) for photo in photos]),
            {
                name: np.array([t for p in photos for t in truth_of(p, name, settings)], np.int8)
                for name in STANDARDS
            },
        )

    def truth(self, standard: Standard) -> Truth:
        """(N,), unknown for a detection that matches no fruit."""
        return np.append(self.labelled[standard], np.int8(UNKNOWN))[self.fruit]

    def by_group(self, flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        """(G,) counts of the (N,) flagged detections."""
        return np.bincount(self.group[self.photo[flags]], minlength=self.group.max(initial=-1) + 1)
