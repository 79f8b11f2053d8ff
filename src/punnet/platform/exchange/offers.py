"""Works out whose each incoming label is: its source's author's, or whoever a stamp credits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from punnet.core.authors import Author
from punnet.core.boxes import Box
from punnet.core.masks import Mask
from punnet.core.schema import RIPENESS, Attribute
from punnet.db.photo_history import same_box
from punnet.formats.classes import map_attributes, map_class
from punnet.formats.stamps import Stamp


class Answer(NamedTuple):
    """A grade on offer. It is `carried` if an export holds it unchanged for its author.

    `shown` is a level that its author had in sight, which keeps it out of the agreement figures.
    """

    author: Author
    attribute: str
    level: str
    shown: str | None = None
    carried: bool = False


@dataclass(slots=True)
class Offer:
    """An incoming fruit, with the author of each of its labels."""

    xyxy: Box
    mask: Mask | None
    box_by: Author
    mask_by: Author
    answers: list[Answer] = field(default_factory=list)
    stamp: Stamp | None = None
    box_carried: bool = False
    mask_carried: bool = False


def offer(author: Author, xyxy: Box, mask: Mask | None, stamp: Stamp | None) -> Offer:
    """What differs from the stamp is the work of the source's `author`."""
    made = Offer(xyxy, mask, author, author, stamp=stamp)
    if stamp and same_box(xyxy, stamp.xyxy):
        made.box_by, made.box_carried = Author.of_credit(stamp.box_by), True
    if stamp and mask and stamp.outline_by and stamp.has_outline(mask):
        made.mask_by, made.mask_carried = Author.of_credit(stamp.outline_by), True
    return made


def exported_grades(
    stamp: Stamp | None,
    questions: Mapping[str, Attribute],
    class_name: str,
    class_map: Mapping[str, str],
) -> dict[str, tuple[str, list[str]]]:
    """A stamp's grades in this project's levels, each with its credits."""
    found: dict[str, tuple[str, list[str]]] = {}
    for name, grade in stamp.grades.items() if stamp else ():
        if name in questions and grade.level in questions[name].ids:
            levels = {name: grade.level}
        else:
            levels, _ = map_attributes({name: grade.level}, questions)
        if class_map and class_name in (grade.level, f"{name}_{grade.level}") and name == RIPENESS:
            levels = map_class(class_name, questions, class_map) or levels
        found |= {attribute: (level, grade.by) for attribute, level in levels.items()}
    return found


def answers(
    author: Author,
    grades: Mapping[str, str],
    exported: Mapping[str, tuple[str, list[str]]],
) -> list[Answer]:
    """`exported` has the level that each attribute was exported with, and its credits.

    A changed grade gives both answers, so that the change is a dispute wherever it arrives.
    """
    found = []
    for attribute, level in grades.items():
        was, credits = exported.get(attribute, (None, []))
        givers = [Author.of_credit(credit) for credit in credits]
        if was is not None:
            # Only answers that agree are exported, so comparing them would flatter their authors.
            found += [
                Answer(giver, attribute, was, was if index else None, carried=True)
                for index, giver in enumerate(givers)
            ]
        if level != was:
            found.append(Answer(author, attribute, level, None if givers == [author] else was))
    return found
