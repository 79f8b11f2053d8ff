"""The count of everything that an import read, added and left behind."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from punnet.core.errors import OpenQuestions, Problem, PunnetError
from punnet.core.schema import Attribute
from punnet.formats.incoming import ClassNotes
from punnet.formats.yolo_layout import may_name_classes
from punnet.platform.exchange.meanings import Meanings
from punnet.platform.exchange.plan import ImportPlan
from punnet.platform.exchange.samples import Sample

_ASKED_AT_ONCE = 12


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
    `plan` says how the source was read. A dry run also has `samples` of its boxes.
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
    plan: ImportPlan = field(default_factory=ImportPlan)

    def __post_init__(self) -> None:
        self.passed: Counter[Passed] = Counter()
        self.samples: list[Sample] = []

    def name_passed(self, source: str) -> None:
        counts = (+self.passed).items()
        self.problems += [Problem(source, f"{count:,} {why}") for why, count in counts]

    def map_classes(
        self, found: Counter[str], class_map: Mapping[str, str], questions: Mapping[str, Attribute]
    ) -> None:
        """The plan for a table of answers, in which only the classes can be unclear."""
        meanings = Meanings(questions, "", class_map)
        meanings.learn_classes(found, ClassNotes())
        plan = ImportPlan(classes=list(meanings.classes.values()), levels=meanings.levels)
        self.follow(plan, meanings.strangers)

    def follow(
        self, plan: ImportPlan, unmapped: Collection[str], misfits: Collection[Problem] = ()
    ) -> None:
        """Take `plan` as this import's. Only a dry run goes on while questions are open.

        `unmapped` are the user's keys that fit no class or flag, and `misfits` their other slips.
        """
        self.plan = plan
        self.classes = {one.name: one.grade for one in plan.classes}
        self.class_counts = {one.name: one.count for one in plan.classes}
        self.unclear = [one.name for one in plan.classes if not one.means]
        names = ", ".join(one.name for one in plan.classes + plan.flags) or "none"
        slips = [
            Problem(name, f"The labels have no class '{name}' to map. They have: {names}")
            for name in sorted(unmapped)
        ]
        slips += misfits
        # An open choice may yet bring up what they are meant for.
        if slips and not (self.dry_run or any(one.answer is None for one in plan.choices)):
            raise PunnetError(f"{slips[0].cause}.")
        self.problems += slips
        if plan.questions and not self.dry_run:
            raise OpenQuestions(self._asking(), self)

    def _asking(self) -> str:
        lines = ["Nothing was stored. Answer these, and import again."]
        if any(map(str.isdigit, self.unclear)):
            unread = (one for one in self.problems if may_name_classes(one.source))
            lines += [f"The class list {one.source} can't be used: {one.cause}." for one in unread]
        asked, more = self.plan.questions[:_ASKED_AT_ONCE], self.plan.questions[_ASKED_AT_ONCE:]
        lines += [f"{one.text} Give {' or '.join(one.flags)}." for one in asked]
        if more:
            lines.append(f"A dry run lists {len(more):,} more.")
        if any(not one.means for one in self.plan.classes + self.plan.flags):
            levels = ", ".join(self.plan.levels)
            lines.append(f"LEVEL is one of {levels}; none keeps the fruit without a grade.")
        return "\n".join(lines)
