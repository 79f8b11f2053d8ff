"""What the live models currently say."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from punnet.core.scored import Grades
from punnet.decision.selection import Pick


@dataclass(frozen=True, slots=True)
class Suggestion:
    level: str
    confidence: float


class Suggestions(Mapping[int, Suggestion]):
    """Suggestions by fruit id, held as arrays so that passing them between processes is instant."""

    def __init__(self, ids: Sequence[int], grades: Grades) -> None:
        order = np.argsort(ids)
        self._ids = np.asarray(ids, np.int64)[order]
        self._levels, self._probabilities = grades.levels, grades.probabilities[order]

    def __getitem__(self, fruit_id: int) -> Suggestion:
        row = self._ids.searchsorted(fruit_id)
        if row == len(self._ids) or self._ids[row] != fruit_id:
            raise KeyError(fruit_id)
        odds = self._probabilities[row]
        return Suggestion(self._levels[odds.argmax()], float(odds.max()))

    def __iter__(self) -> Iterator[int]:
        return map(int, self._ids)

    def __len__(self) -> int:
        return len(self._ids)


@dataclass(frozen=True, slots=True)
class Advice:
    """For one attribute: suggestions by fruit id, and why to grade which fruit next, in order."""

    suggestions: Mapping[int, Suggestion] = field(default_factory=dict)
    picks: dict[int, str] = field(default_factory=dict)


@dataclass(slots=True)
class News:
    """What one step of learning changed. `looks` are short vectors that compare fruit by id."""

    advice: dict[str, Advice] = field(default_factory=dict)
    photo_picks: dict[int, Pick] | None = None
    looks: dict[int, NDArray[np.float32]] = field(default_factory=dict)
    notice: str | None = None
    busy: bool = False
