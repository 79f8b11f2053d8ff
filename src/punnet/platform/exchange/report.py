"""The count of everything that an import read, added and left behind."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from punnet.core.errors import Problem, PunnetError, UnmappedClasses
from punnet.core.schema import Attribute
from punnet.formats.classes import map_class


@dataclass
class ImportReport:
    """What a source held and what it added, or with `dry_run` would add.

    `classes` shows the grades that each class gave, and `unclear` those that need a mapping.
    `left_out` counts labelled objects, or a table's rows, that could not be used. `rows` is set
    for a table of answers, and `differing` counts its answers that somebody else contradicts.
    `copies` are new photos that show a scene seen before. `batch` is what `revert` takes.
    """

    format: str
    dry_run: bool = False
    batch: int | None = None
    photos: int = 0
    videos: int = 0
    fruit: int = 0
    outlines: int = 0
    grades: int = 0
    rows: int | None = None
    new_photos: int = 0
    new_fruit: int = 0
    new_grades: int = 0
    differing: int = 0
    left_out: int = 0
    copies: int = 0
    leaked_photos: int = 0
    classes: dict[str, dict[str, str]] = field(default_factory=dict)
    class_counts: dict[str, int] = field(default_factory=dict)
    unclear: list[str] = field(default_factory=list)
    ungraded: dict[str, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def map_classes(
        self, found: Counter[str], class_map: Mapping[str, str], questions: Mapping[str, Attribute]
    ) -> None:
        """Work out each class's grade. Only a dry run goes on with several that are unclear."""
        told = {name.casefold() for name in class_map}
        if strangers := told - {name.casefold() for name in found}:
            raise PunnetError(
                f"The labels have no class '{min(strangers)}' to map."
                f" They have: {', '.join(found) or 'none'}."
            )
        self.class_counts = dict(found)
        self.classes = {name: map_class(name, questions, class_map) for name in found}
        unclear = [name for name in found if not self.classes[name] and name.casefold() not in told]
        self.unclear = unclear if len(unclear) > 1 else []
        if self.unclear and not self.dry_run:
            raise UnmappedClasses(
                f"These classes match no level: {', '.join(unclear)}. Say what each is with"
                " --map CLASS=LEVEL, or --map CLASS=none for fruit without a grade.",
                self.classes,
            )
