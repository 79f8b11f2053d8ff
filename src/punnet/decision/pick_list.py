"""People outrank models: how what people have said of fruit changes the gate's decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntFlag, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Box, match
from punnet.core.review_reasons import UNFAMILIAR
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import Flags, HarvestGate

NOT_A_FRUIT, WITHHELD = "not-a-fruit", "withheld"
# A harvest call answers every question about reach, and leaves only these.
_ABOUT_RIPENESS = ("not-ripe", "ripeness-unknown")


@dataclass(slots=True)
class KnownFruit:
    """A fruit of the project. `first_xyxy` is its box before anybody moved it.

    It is `by_person` once a person has drawn, moved, confirmed, rejected or graded it. `answers`
    has people's grades and their call, with None where they disagree. Model-labelled imports
    count for neither.
    """

    id: int
    xyxy: Box
    first_xyxy: Box
    state: str
    by_person: bool = False
    answers: dict[str, str | None] = field(default_factory=dict)


class KnownPhoto(NamedTuple):
    """It is `complete` if a person has said that every fruit in it has a box."""

    fruit: Sequence[KnownFruit] = ()
    complete: bool = False
    crop: bool = False


class Mark(IntFlag):
    """What decides on a fruit besides the gate's cues."""

    REJECTED = auto()
    CALLED_SAFE = auto()
    CALLED_SKIP = auto()
    DISPUTED = auto()
    WITHHELD = auto()  # from one viewer, who may yet have to judge it blind
    UNFAMILIAR = (
        auto()
    )  # The models alone speak for it, on an unfamiliar photo of an unchecked site.


Marks = NDArray[np.uint8]


def match_known(boxes: Sequence[Box], known: Sequence[KnownFruit]) -> dict[int, KnownFruit]:
    """By index, the fruit that each detected box is.

    A detector goes on finding a fruit where it did before, however far a person moved the box.
    """
    if not known:
        return {}
    pairs = match(boxes, [one.xyxy for one in known])
    taken = set(pairs.values())
    if moved := [j for j, one in enumerate(known) if j not in taken and one.first_xyxy != one.xyxy]:
        loose = [i for i in range(len(boxes)) if i not in pairs]
        again = match([boxes[i] for i in loose], [known[j].first_xyxy for j in moved])
        pairs |= {loose[i]: moved[j] for i, j in again.items()}
    return {i: known[j] for i, j in pairs.items()}


def fruit_to_list(
    boxes: Sequence[Box], photo: KnownPhoto
) -> list[tuple[int | None, KnownFruit | None]]:
    """Each detected box's index with the fruit that it is, then the fruit that only people saw."""
    pairs = match_known(boxes, photo.fruit)
    listed: list[tuple[int | None, KnownFruit | None]] = [
        (index, pairs.get(index)) for index in range(len(boxes))
    ]
    if photo.complete:
        listed = [(index, one) for index, one in listed if one and one.by_person]
    detected = {one.id for one in pairs.values()}
    missed = (one for one in photo.fruit if one.id not in detected)
    return listed + [(None, one) for one in missed if one.by_person and one.state != "rejected"]


def reasons_to_skip(gate: HarvestGate, cues: Cues, marks: Marks) -> dict[str, Flags]:
    """For each reason, the (N,) fruit it holds for. A rejected or withheld one has no other."""

    def marked(mark: Mark) -> Flags:
        return np.asarray(marks & np.uint8(mark) > 0)

    rejected = marked(Mark.REJECTED)
    judged = ~marked(Mark.REJECTED | Mark.WITHHELD)
    reach_is_open = judged & ~marked(Mark.CALLED_SAFE)
    return {
        UNFAMILIAR: reach_is_open & marked(Mark.UNFAMILIAR) & gate.wary,
        **{
            reason: holds & (judged if reason in _ABOUT_RIPENESS else reach_is_open)
            for reason, holds in gate.reasons(cues).items()
        },
        "called-skip": judged & marked(Mark.CALLED_SKIP),
        "disputed": judged & marked(Mark.DISPUTED),
        WITHHELD: ~judged & ~rejected,
        NOT_A_FRUIT: rejected,
    }
