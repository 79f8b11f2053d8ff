"""What the harvest gate knows of fruit, as arrays: one photo's, or a whole season's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.boxes import areas
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.settings import Settings
from punnet.decision.harvest.overlap import overlap_risk

Values = NDArray[np.float64]
Labels = Sequence[Mapping[str, str]]
Odds = Sequence[Mapping[str, Mapping[str, float]]]


def level_ids(settings: Settings, attribute: str) -> tuple[str, ...]:
    """The columns of a cue. An attribute that the project lacks has one, which no answer names."""
    return settings.attributes[attribute].ids if attribute in settings.attributes else ("",)


@dataclass(frozen=True, slots=True)
class Cues:
    """`occlusion` and `ripeness` are (N, levels) probabilities, all 0 where nothing is known.

    `iou` (the overlap risk), `scale` and `confidence` are (N,). For a crop, which shows neither
    the fruit's neighbours nor its size, the first two are NaN.
    """

    occlusion: Values
    ripeness: Values
    iou: Values
    scale: Values
    confidence: Values

    @classmethod
    def of_photo(
        cls,
        settings: Settings,
        xyxy: ArrayLike,
        grades: Labels | None,
        area: float | None,
        probabilities: Odds | None = None,
        confidence: Sequence[float | None] | None = None,
    ) -> Self:
        """From all N fruit of a photo of `area` pixels, which is None for a crop.

        A label is certain, and so is a box with no confidence.
        """
        scale = areas(xyxy) / (area or np.nan)
        nothing: list[Any] = [{}] * len(scale)
        known = list(zip(grades or nothing, probabilities or nothing, strict=True))

        def odds(name: str) -> Values:
            levels = level_ids(settings, name)
            said = ({own[name]: 1} if name in own else model.get(name, {}) for own, model in known)
            # An answer that names a level since retired says nothing.
            current = (one if one.keys() <= set(levels) else {} for one in said)
            rows = [[one.get(level, 0) for level in levels] for one in current]
            return np.array(rows, np.float64).reshape(-1, len(levels))

        found = [None] * len(scale) if confidence is None else confidence
        sure = np.array([1 if one is None else one for one in found], np.float64)
        iou = overlap_risk(xyxy) if area else scale
        return cls(odds(OCCLUSION), odds(RIPENESS), iou, scale, sure)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The fruit of one or more photos, in order."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.scale)
