"""What a run records of each frame of a walk, and which of the frame's fruit its table lists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

from punnet.core.boxes import Box, match
from punnet.decision.pick_list import NOT_A_FRUIT
from punnet.decision.tracking.census import Tracked
from punnet.platform.modelling.runs import Prediction
from punnet.platform.scores.pick_list import PickList


@dataclass(frozen=True, slots=True)
class FrameView:
    """`walk` stands for the walk's files, and `run` followed its fruit and listed `frames` of it.

    A frame of a video has its `second`.
    """

    walk: str
    run: int
    frames: int
    second: float | None
    fruit: list[Tracked]

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        fruit = [Tracked(tuple(box), *rest) for box, *rest in stored["fruit"]]
        return replace(cls(**stored), fruit=fruit)

    def tracked(self, boxes: Sequence[Box]) -> list[Tracked | None]:
        """Which fruit of the walk each box is, if any."""
        pairs = match(boxes, [one.xyxy for one in self.fruit])
        return [self.fruit[pairs[at]] if at in pairs else None for at in range(len(boxes))]

    def here(self, found: Sequence[Prediction]) -> list[Prediction]:
        tracked = self.tracked([one.xyxy for one in found])
        return [one for one, track in zip(found, tracked, strict=True) if track and track.here]

    def counted(self, whole: PickList) -> tuple[PickList, list[Tracked | None]]:
        """The fruit that are counted here, and any that only people saw.

        They were judged among all the frame's fruit, since those are what is in their way.
        """
        tracked = self.tracked([one.xyxy for one in whole.fruit])
        kept = [
            track.here if track else one.source == "person" and NOT_A_FRUIT not in one.reasons
            for one, track in zip(whole.fruit, tracked, strict=True)
        ]
        rows = list(compress(range(len(kept)), kept))
        fruit = list(compress(whole.fruit, kept))
        part = whole._replace(fruit=fruit, cues=whole.cues[rows], marks=whole.marks[rows])
        return part, list(compress(tracked, kept))
