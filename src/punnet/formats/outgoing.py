"""What a writer is given: photos already copied into the export, and the classes to use."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from punnet.core.labelled import LabelledFruit
from punnet.core.schema import RIPENESS, Attribute
from punnet.formats.spool import NamedPhotos

UNGRADED_CLASS = "fruit"
INCOMPLETE = "incomplete"


@dataclass(frozen=True, slots=True)
class Classes:
    """Class `names` in order: one for each of the ripeness `levels`, then one for the ungraded."""

    names: tuple[str, ...]
    levels: tuple[str, ...]

    @classmethod
    def of(cls, attributes: Mapping[str, Attribute], used: set[str | None]) -> "Classes":
        """`used` has each ripeness that a fruit has, and None if one is ungraded."""
        ripeness = attributes.get(RIPENESS)
        levels = ripeness.ids if ripeness and used & set(ripeness.ids) else ()
        names = tuple(f"{RIPENESS}_{level}" if level.isdigit() else level for level in levels)
        all_graded = levels and used <= set(levels)
        return cls(names if all_graded else (*names, UNGRADED_CLASS), levels)

    def index(self, fruit: LabelledFruit) -> int:
        level = fruit.grades.get(RIPENESS)
        return self.levels.index(level) if level in self.levels else len(self.levels)

    def name(self, fruit: LabelledFruit) -> str:
        return self.names[self.index(fruit)]

    def other_grades(self, fruit: LabelledFruit) -> dict[str, str]:
        """What the class does not say. Said twice, a ripeness would go stale in an editor."""
        is_said = fruit.grades.get(RIPENESS) in self.levels
        return {k: level for k, level in fruit.grades.items() if not (is_said and k == RIPENESS)}


@dataclass(frozen=True, slots=True)
class Outgoing:
    """One dataset in `folder`. `splits` holds each split's photos by file name.

    A photo's file is in its format's photo folder, and no two names share a stem. Either all
    the photos are `complete`, or none is.
    """

    folder: Path
    classes: Classes
    splits: dict[str, NamedPhotos]
    attributes: dict[str, Attribute]
    complete: bool

    @property
    def questions(self) -> dict[str, tuple[str, ...]]:
        """The levels of each attribute that the classes do not stand for."""
        said = RIPENESS if self.classes.levels else None
        return {name: each.ids for name, each in self.attributes.items() if name != said}

    def write_class_list(self, file_name: str) -> None:
        text = "".join(f"{name}\n" for name in self.classes.names)
        (self.folder / file_name).write_text(text, encoding="utf-8")
