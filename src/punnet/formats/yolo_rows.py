"""What the numbers of a YOLO row stand for. Tools append keypoints, scores, track ids or angles."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from operator import mul

import cv2
import numpy as np

from punnet.core.masks import Polygons
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source
from punnet.formats.shapes.drawing import Shape
from punnet.formats.shapes.geometry import MAX_OUTLINE_NUMBERS, check_outline_size, turned_box
from punnet.formats.shapes.placement import Placement
from punnet.formats.sidecar import Row

YOLO_ROW = re.compile(r"[ \t]*\d[.\d]{0,20}(?:[ \t]++[-+.\d][-+.,\deE]*+){4,}+\s*$")
# A box may be followed by a word, such as `occluded`.
WORDED_ROW = re.compile(r"\s*(\d{1,9}(?:\s+[01]?\.\d+){4})\s+([^\W\d][\w-]*)\s*$")

# Tools let a shape hang over the edge; far beyond that, the numbers are pixels.
_OVERHANG = 0.5
_KINDS = {
    "keypoints": "A box, then keypoints, which are left out",
    "outline": "The corners of an outline",
}
_EXTRAS = {
    "score": "A model's confidence, after the shape",
    "score-first": "A model's confidence, before the box",
    "degrees": "The box's turn in degrees",
    "radians": "The box's turn in radians",
    "flag": "Something else, such as a track id or a level",
}


@dataclass(frozen=True, slots=True)
class Columns:
    """`extra` says what the number is that a box or outline leaves over.

    `tracked` rows hold a box, its score and a track id.
    """

    keypoints: bool = False
    tracked: bool = False
    extra: str = ""

    def shape(self, class_name: str, row: Row, placement: Placement) -> Shape:
        drawn, degrees = Shape(class_name), 0.0
        values = row[1 : 5 if self.keypoints else 6 if self.tracked else None]
        if len(values) == 5 or (len(values) > 5 and len(values) % 2 and self.extra):
            is_first = self.extra == "score-first"
            extra, values = (values[0], values[1:]) if is_first else (values[-1], values[:-1])
            if self.extra in ("degrees", "radians"):
                degrees = extra if self.extra == "degrees" else math.degrees(extra)
            else:
                drawn.attributes["extra" if self.extra == "flag" else "score"] = f"{extra:g}"
        if len(values) < 4 or len(values) % 2:
            raise BadLabel(f"{len(values)} numbers after the class are neither a box nor a polygon")
        if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in values):
            raise BadLabel("coordinates must be fractions of the photo, from 0 to 1")
        pixels = tuple(map(mul, values, cycle((placement.width, placement.height))))
        if len(pixels) > 4:
            drawn.mask = Polygons(polygons=(pixels,))
        else:
            x, y, width, height = pixels
            drawn.box = turned_box(x, y, width, height, degrees)
        return drawn


def numbers(line: str) -> Row:
    words = line.replace(",", ".").split(maxsplit=MAX_OUTLINE_NUMBERS)
    check_outline_size(len(words))
    try:
        row = tuple(map(float, words))
    except ValueError:
        raise BadLabel("a row must be numbers, parted by spaces") from None
    if not (row[0] >= 0 and row[0].is_integer()):
        raise BadLabel("a row must start with a class number")
    return row


def columns_of(source: Source, folder: str, lines: Iterable[str]) -> Columns:
    """What the rows of one folder's files hold, asking where their numbers don't show it."""
    rows, has_bare_boxes = [], False
    for line in lines:
        if (count := len(line.split(maxsplit=5))) > 5:
            with suppress(BadLabel):
                rows.append(numbers(line))
        has_bare_boxes |= count == 5
    rows = [row for row in rows if all(map(math.isfinite, row))]
    long, where = [row for row in rows if len(row) > 6], f" in {folder}/" if folder else ""
    if long and all(len(row) % 3 == 2 and set(row[7::3]) <= {0, 1, 2} for row in long):
        return Columns(keypoints=True)  # Each keypoint's third number says whether it is seen.
    if long and all(len(row) == 7 and row[6].is_integer() and row[6] >= 1 for row in long):
        return Columns(tracked=True, extra="score")
    is_even = not has_bare_boxes and len(set(map(len, rows))) == 1
    if long and is_even and _are_boxes(long, 1) and not all(map(_is_plainly_outline, long)):
        question = (
            f"The rows{where} have {len(long[0]) - 1} numbers after the class. What are they?"
        )
        if source.choose("rows", question, _KINDS, about=folder) != "outline":
            return Columns(keypoints=True)
    # One outline with an odd number of coordinates is just damaged.
    is_damage = any(len(row) % 2 for row in long)
    if not (odd := [row for row in rows if len(row) == 6 or not is_damage]):
        return Columns()
    question = f"The rows{where} have one more number, such as {odd[0][-1]:g}. What is it?"
    answer = source.choose("extra", question, _EXTRAS, _plain_extra(odd), folder)
    return Columns(extra=answer or "flag")


def _plain_extra(rows: Sequence[Row]) -> str | None:
    last = [row[-1] for row in rows]
    if all(value.is_integer() and value >= 0 for value in last):
        # Ids and levels count up one by one. Angles and percentages leap, or start high.
        return "flag" if min(last) <= 40 and math.gcd(*map(int, last)) < 5 else None
    boxes = [row for row in rows if len(row) == 6]
    is_in_front = not _are_boxes(boxes, 1) and _are_boxes(boxes, 2)
    return "score" if all(0 <= value <= 1 for value in last) and not is_in_front else None


def _are_boxes(rows: Sequence[Row], start: int) -> bool:
    """Whether the four numbers from `start` are a box inside the photo in nearly every row."""
    boxes = (row[start : start + 4] for row in rows)
    inside = sum(max(abs(x - 0.5) + w / 2, abs(y - 0.5) + h / 2) <= 0.52 for x, y, w, h in boxes)
    return inside >= 0.9 * len(rows)


def _is_plainly_outline(row: Row) -> bool:
    """A turned rectangle, or a rounded figure. A box and keypoints make a spike or a tangle."""
    points = np.array(row[1 : len(row) - 1 + len(row) % 2], np.float32).reshape(-1, 2)
    if len(points) == 4:
        return np.allclose(points[0] + points[2], points[1] + points[3], atol=0.01)
    hull = cv2.contourArea(cv2.convexHull(points))
    return len(points) > 4 and cv2.contourArea(points) >= 0.9 * hull
