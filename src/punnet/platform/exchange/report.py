"""The count of everything that an import read, added and left behind."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from punnet.core.errors import Problem, PunnetError, UnmappedClasses
from punnet.core.schema import Attribute
from punnet.formats.classes import map_class
from punnet.formats.yolo_layout import may_name_classes


class Passed(StrEnum):
    """Why an import did not simply store some grades. Each follows their number."""

    REPEATED = (
        "grades only repeat those that Punnet wrote there, so they keep their authors. For a blind"
        " second opinion, import a table of just the photo, box and answers"
    )
    OUTDATED = "exported grades have been changed or reverted here, so they were not taken"
    RULED = "grades differ from this author's own rulings, which stay"
    SAME_PLACE = (
        "grades repeat what was imported from the same place before. If they are somebody else's,"
        " import them under that person's name"
    )
    NEW_VERSION = (
        "grades differ from what was imported from the same place before, and go to review. If they"
        " are corrections, revert the earlier import and import this again"
    )


@dataclass
class ImportReport:
    """What a source held and what it added, or with `dry_run` would add.

    `classes` shows the grades that each class gave, and `unclear` those that need a mapping.
    `left_out` counts labelled objects, or a table's rows, that could not be used. `rows` is set
    for a table of answers. `authors` counts the new grades of each author, and `differing` those
    that somebody else contradicts.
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
    authors: dict[str, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.passed: Counter[Passed] = Counter()

    def name_passed(self, source: str) -> None:
        counts = (+self.passed).items()
        self.problems += [Problem(source, f"{count:,} {why}") for why, count in counts]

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
            unread = [one for one in self.problems if may_name_classes(one.source)]
            if unread and all(map(str.isdigit, unclear)):
                raise UnmappedClasses(
                    f"The classes have no names, because {unread[0].source} can't be used:"
                    f" {unread[0].cause}. Or say what each number is with --map CLASS=LEVEL.",
                    self.classes,
                )
            raise UnmappedClasses(
                f"These classes match no level: {', '.join(unclear)}. Say what each is with"
                " --map CLASS=LEVEL, or --map CLASS=none for fruit without a grade.",
                self.classes,
            )
