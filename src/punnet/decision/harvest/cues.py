"""What the harvest gate knows of fruit, as arrays: one photo's, or a whole season's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.boxes import Indices, areas
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.settings import Settings
from punnet.decision.harvest.overlap import overlap_risk, overlap_risks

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
            said = ({own[name]: 1} if name in own else model.get(name, {}) for own, model in known)
            return _columns(said, level_ids(settings, name))

        found = [None] * len(scale) if confidence is None else confidence
        sure = np.array([1 if one is None else one for one in found], np.float64)
        iou = overlap_risk(xyxy) if area else scale
        return cls(odds(OCCLUSION), odds(RIPENESS), iou, scale, sure)

    @classmethod
    def of_photos(
        cls,
        settings: Settings,
        photo: Indices,
        xyxy: ArrayLike,
        area: ArrayLike,
        probabilities: Odds,
        confidence: ArrayLike,
    ) -> Self:
        """From all N fruit of many photos, with each one's `photo` and that photo's `area`."""
        occlusion, ripeness = (
            _columns((one.get(name, {}) for one in probabilities), level_ids(settings, name))
            for name in (OCCLUSION, RIPENESS)
        )
        scale, sure = areas(xyxy) / np.asarray(area), np.asarray(confidence, np.float64)
        return cls(occlusion, ripeness, overlap_risks(xyxy, photo), scale, sure)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The fruit of one or more photos, in order."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.scale)


def _columns(said: Iterable[Mapping[str, float]], levels: tuple[str, ...]) -> Values:
    """(N, levels) probabilities. An answer that names a level since retired says nothing."""
    known = set(levels)
    current = [one if known.issuperset(one) else {} for one in said]
    return np.array([[one.get(level, 0) for one in current] for level in levels], np.float64).T
