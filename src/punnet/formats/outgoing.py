"""What a writer is given: photos already copied into the export, and the classes to use."""

from dataclasses import dataclass
from pathlib import Path

from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto
from punnet.core.schema import RIPENESS

UNGRADED_CLASS = "fruit"


@dataclass(frozen=True, slots=True)
class Classes:
    """Class `names` in order: one for each of the ripeness `levels`, then one for the ungraded."""

    names: tuple[str, ...]
    levels: tuple[str, ...]

    @classmethod
    def of(cls, dataset: Dataset) -> "Classes":
        used = {fruit.grades.get(RIPENESS) for photo in dataset.photos for fruit in photo.fruit}
        ripeness = dataset.attributes.get(RIPENESS)
        levels = ripeness.ids if ripeness and used & set(ripeness.ids) else ()
        names = tuple(f"{RIPENESS}_{level}" if level.isdigit() else level for level in levels)
        all_graded = levels and used <= set(levels)
        return cls(names if all_graded else (*names, UNGRADED_CLASS), levels)

    def index(self, fruit: LabelledFruit) -> int:
        level = fruit.grades.get(RIPENESS)
        return self.levels.index(level) if level in self.levels else len(self.levels)


@dataclass(frozen=True, slots=True)
class Outgoing:
    """One dataset in `folder`. `splits` holds each split's photos by file name.

    A photo's file is at `images/SPLIT/NAME`, and no two names in a split share a stem.
    """

    folder: Path
    classes: Classes
    splits: dict[str, dict[str, LabelledPhoto]]
