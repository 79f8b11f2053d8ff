"""What an export writes beside each fruit: which project it left, and who had said what of it.

A stamp travels as one attribute of the fruit, so it outlasts editing, filtering and merging of the
label files. Comparing a fruit with its stamp shows exactly what was changed on the way.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, cycle
from operator import mul
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from punnet.core.authors import Credit
from punnet.core.boxes import Box, iou
from punnet.core.masks import Bitmap, Mask
from punnet.formats.bad_labels import BadLabel

STAMP = "punnet"

_WEIGHTS = (1, 2, 3, 4, 5)
# Other tools round coordinates to two decimals.
_ROUNDING = 0.005


class StampedGrade(BaseModel):
    level: str
    by: Annotated[list[Credit], Field(min_length=1)]


class Stamp(BaseModel):
    """`complete_by` marked the fruit's photo complete. `outline_sum` shows a changed outline."""

    project: str
    xyxy: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    box_by: Credit
    outline_by: Credit | None = None
    outline_sum: FiniteFloat | None = None
    complete_by: Credit | None = None
    grades: dict[str, StampedGrade] = {}

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def has_outline(self, mask: Mask) -> bool:
        slack = 0 if isinstance(mask, Bitmap) else _ROUNDING * sum(map(len, mask.polygons))
        return self.outline_sum is not None and abs(outline_sum(mask) - self.outline_sum) <= (
            slack * max(_WEIGHTS)
        )


def read_stamp(text: str) -> Stamp:
    try:
        return Stamp.model_validate_json(text)
    except ValidationError:
        raise BadLabel(
            f"its '{STAMP}' value, which says who labelled it, is damaged; put it back as it was"
            " exported, or delete it"
        ) from None


def own_stamps(fruit: Sequence[tuple[Box, str]]) -> list[Stamp | None]:
    """The stamp of each of a photo's (box, stamp).

    Copying a box in an editor copies its stamp, which stays with the box nearest to the original.
    """
    holders = defaultdict(list)
    for index, (_, text) in enumerate(fruit):
        holders[text].append(index)
    found: list[Stamp | None] = [None] * len(fruit)
    for text, own in holders.items():
        if text:
            stamp = read_stamp(text)
            nearest = iou([fruit[at][0] for at in own], stamp.xyxy).argmax() if own[1:] else 0
            found[own[nearest]] = stamp
    return found


def outline_sum(mask: Mask) -> float:
    """A checksum that rounding hardly moves."""
    numbers = (*mask.xyxy, *mask.runs) if isinstance(mask, Bitmap) else chain(*mask.polygons)
    return round(float(sum(map(mul, numbers, cycle(_WEIGHTS)))), 3)
