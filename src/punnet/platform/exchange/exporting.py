"""Exports labels with their authors, counting what goes out and what stays behind."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection, func, select

from punnet.core.authors import Author
from punnet.core.errors import Problem
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.memory import without_cycle_collection
from punnet.core.progress import OnProgress, Progress
from punnet.core.settings import Team
from punnet.db.datasets import PhotoLabels, as_dataset, current_blocks, grade_authors, project_id
from punnet.db.photo_history import past_grade_authors, revision_authors
from punnet.db.photos import KEPT
from punnet.db.snapshots import read_snapshot
from punnet.db.sql import among
from punnet.db.tables import fruit, grades, photos, snapshot_sizes, snapshots
from punnet.db.visibility import awaits_blind_answer
from punnet.formats.files.splits import LEAKED
from punnet.formats.stamps import Stamp, StampedGrade, outline_sum
from punnet.formats.writing import write_photos
from punnet.platform.photos.duplicates import Duplicates
from punnet.platform.workspace import Workspace

_WAITING = "grades that wait for a blind answer"
# From a fruit's id, an attribute and its level, to who gave that grade.
_Givers = Callable[[int | None, str, str], list[Author]]


@dataclass(frozen=True)
class ExportReport:
    """`left_behind` counts, by kind, what is removed, disputed or not yet confirmed.

    `lost_photos` are missing from the export because their files are missing or damaged.
    """

    format: str
    photos: int
    fruit: int
    grades: int
    outlines: int
    lost_photos: int
    left_behind: dict[str, int]
    problems: list[Problem]


def export_labels(
    space: Workspace,
    out: Path,
    format: str,
    on_progress: OnProgress,
    *,
    spare_blind: bool = False,
    snapshot: int | None = None,
) -> ExportReport:
    """Write the current labels, or those of a `snapshot` with their authors of that time.

    `spare_blind` leaves out the grades that could sway a blind answer still to come.
    """
    Duplicates(space).regroup(on_progress)  # So that every leak is known.
    questions = space.settings.questions
    with ExitStack() as reading:
        db = reading.enter_context(space.db.read())
        if snapshot is None:
            blocks, left_behind, frozen = current_blocks(db, questions), _left_behind(db), None
            total = db.execute(select(func.count()).where(KEPT)).scalar_one()
        else:
            (questions, blocks), left_behind = read_snapshot(db, snapshot), {}
            about = select(snapshots.c.created, snapshot_sizes.c.photos).join(snapshot_sizes)
            frozen, total = db.execute(about.where(snapshots.c.id == snapshot)).one()

        def stamped() -> Iterator[LabelledPhoto]:
            done = 0
            for block in blocks:
                if spare_blind and (hidden := _hide_blind(db, space.settings.team, block)):
                    left_behind[_WAITING] = left_behind.get(_WAITING, 0) + hidden
                with without_cycle_collection():
                    labelled = as_dataset(db, space.store, questions, block).photos
                    part = list(_stamped(db, [one.photo_id for one in block], labelled, frozen))
                yield from part
                on_progress(Progress("Reading labels", done := done + len(block), total))
            # Copying can take hours, and the database's log would grow for as long as it is read.
            reading.close()

        written = write_photos(questions, stamped(), out, format.lower(), on_progress)
    if written.leaked:
        cause = (
            f"{written.leaked:,} photos of val and test show a scene that is in another split too."
            f" They are set apart as '{LEAKED}': neither train nor measure on them"
        )
        written.problems.append(Problem(LEAKED, cause))
    counts = (written.photos, written.fruit, written.grades, written.outlines, written.lost_photos)
    return ExportReport(format.lower(), *counts, left_behind, written.problems)


def _hide_blind(db: Connection, team: Team, labelled: list[PhotoLabels]) -> int:
    """Take those grades out of `labelled`, and return how many."""
    levels = {one[0]: one[2] for photo in labelled for one in photo.fruit}
    query = select(*grades.c["fruit_id", "attribute"]).join(fruit).where(among(fruit.c.id, levels))
    waiting = db.execute(query.where(awaits_blind_answer(team)))
    return sum(levels[fruit_id].pop(name, None) is not None for fruit_id, name in waiting)


def _stamped(
    db: Connection, photo_ids: list[int], labelled: Sequence[LabelledPhoto], frozen: float | None
) -> Iterator[LabelledPhoto]:
    project = project_id(db)
    leaked = set(
        db.scalars(select(photos.c.id).where(among(photos.c.id, photo_ids), photos.c.leaked))
    )
    revisers, givers = revision_authors(db, photo_ids, frozen), _givers(db, photo_ids, frozen)
    for photo_id, photo in zip(photo_ids, labelled, strict=True):
        drawn_by = revisers[photo_id]
        complete_by = drawn_by[None, "complete"].credit if photo.complete else None
        own = [
            replace(one, stamp=_stamp(one, drawn_by, givers, project, complete_by).text())
            for one in photo.fruit
        ]
        yield replace(photo, fruit=tuple(own), leaked=photo_id in leaked)


def _givers(db: Connection, photo_ids: list[int], frozen: float | None) -> _Givers:
    if frozen is None:
        now = grade_authors(db, photo_ids)
        return lambda fruit_id, name, _: now[fruit_id, name]
    then = past_grade_authors(db, photo_ids, frozen)
    return lambda *grade: then[grade] or [Author("unknown", "unknown")]


def _stamp(
    one: LabelledFruit,
    drawn_by: dict[tuple[int | None, str], Author],
    givers: _Givers,
    project: str,
    complete_by: str | None,
) -> Stamp:
    return Stamp(
        project=project,
        xyxy=one.xyxy,
        box_by=drawn_by[one.id, "box"].credit,
        outline_by=drawn_by[one.id, "mask"].credit if one.mask else None,
        outline_sum=outline_sum(one.mask) if one.mask else None,
        complete_by=complete_by,
        grades={
            name: StampedGrade(
                level=level, by=[giver.credit for giver in givers(one.id, name, level)]
            )
            for name, level in one.grades.items()
        },
    )


def _left_behind(db: Connection) -> dict[str, int]:
    counted = select(func.count()).select_from(fruit.join(photos)).where(KEPT)
    confirmed = counted.join(grades).where(fruit.c.state == "confirmed")
    kinds = {
        "disputed grades": confirmed.where(grades.c.disputed),
        "unconfirmed fruit": counted.where(fruit.c.state == "unconfirmed"),
        "boxes marked as not a fruit": counted.where(fruit.c.state == "rejected"),
        "removed photos": select(func.count()).where(photos.c.removed),
    }
    return {kind: count for kind, query in kinds.items() if (count := db.scalar(query))}
