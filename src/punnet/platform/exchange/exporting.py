"""Exports labels with their authors, counting what goes out and what stays behind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from more_itertools import chunked
from sqlalchemy import Connection, func, select

from punnet.core.authors import Author
from punnet.core.errors import Problem
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.progress import OnProgress, Progress
from punnet.core.settings import Team
from punnet.db.datasets import PhotoLabels, as_dataset, current_labels, grade_authors, project_id
from punnet.db.photo_history import PhotoHistory, histories, past_grade_authors
from punnet.db.photos import KEPT
from punnet.db.snapshots import read_snapshot
from punnet.db.tables import fruit, grades, photos, snapshots
from punnet.db.visibility import awaits_blind_answer
from punnet.formats.files.splits import LEAKED
from punnet.formats.stamps import Stamp, StampedGrade, outline_sum
from punnet.formats.writing import can_hold, write_dataset
from punnet.platform.photos.duplicates import Duplicates
from punnet.platform.workspace import Workspace

_STAMPED_AT_ONCE = 200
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
    with space.db.read() as db:
        if snapshot is None:
            labelled, left_behind, frozen = current_labels(db, questions), _left_behind(db), None
        else:
            (questions, labelled), left_behind = read_snapshot(db, snapshot), {}
            frozen = db.scalar(select(snapshots.c.created).where(snapshots.c.id == snapshot))
        if spare_blind and (hidden := _hide_blind(db, space.settings.team, labelled)):
            left_behind["grades that wait for a blind answer"] = hidden
        dataset = as_dataset(db, space.store, questions, labelled)
        by_id = dict(zip((one.photo_id for one in labelled), dataset.photos, strict=True))
        dataset = replace(dataset, photos=tuple(_stamped(db, by_id, frozen, on_progress)))
    del labelled, by_id
    written: list[LabelledPhoto] = []
    problems = write_dataset(dataset, out, format.lower(), on_progress, written.append)
    if leaked := sum(photo.leaked for photo in written):
        cause = (
            f"{leaked:,} photos of val and test show a scene that is in another split too. They"
            f" are set apart as '{LEAKED}': neither train nor measure on them"
        )
        problems.append(Problem(LEAKED, cause))
    boxed = [one for photo in written for one in photo.fruit]
    graded, outlined = sum(len(one.grades) for one in boxed), sum(bool(one.mask) for one in boxed)
    lost = sum(can_hold(format.lower(), photo) for photo in dataset.photos) - len(written)
    counts = (len(written), len(boxed), graded, outlined, lost)
    return ExportReport(format.lower(), *counts, left_behind, problems)


def _hide_blind(db: Connection, team: Team, labelled: list[PhotoLabels]) -> int:
    """Take those grades out of `labelled`, and return how many."""
    query = select(*grades.c["fruit_id", "attribute"]).join(fruit).where(awaits_blind_answer(team))
    levels = {one[0]: one[2] for photo in labelled for one in photo.fruit}
    found = (levels.get(fruit_id, {}).pop(name, None) for fruit_id, name in db.execute(query))
    return sum(level is not None for level in found)


def _stamped(
    db: Connection, by_id: dict[int, LabelledPhoto], frozen: float | None, on_progress: OnProgress
) -> Iterator[LabelledPhoto]:
    project, done = project_id(db), 0
    leaked = set(db.scalars(select(photos.c.id).where(photos.c.leaked)))
    for photo_ids in chunked(by_id, _STAMPED_AT_ONCE):
        past, givers = histories(db, photo_ids, frozen), _givers(db, photo_ids, frozen)
        for photo_id in photo_ids:
            photo, history = by_id[photo_id], past[photo_id]
            complete_by = history.author(None, "complete").credit if photo.complete else None
            own = [
                replace(one, stamp=_stamp(one, history, givers, project, complete_by).text())
                for one in photo.fruit
            ]
            yield replace(photo, fruit=tuple(own), leaked=photo_id in leaked)
        on_progress(Progress("Finding authors", done := done + len(photo_ids), len(by_id)))


def _givers(db: Connection, photo_ids: list[int], frozen: float | None) -> _Givers:
    if frozen is None:
        now = grade_authors(db, photo_ids)
        return lambda fruit_id, name, _: now[fruit_id, name]
    then = past_grade_authors(db, photo_ids, frozen)
    return lambda *grade: then[grade] or [Author("unknown", "unknown")]


def _stamp(
    one: LabelledFruit,
    history: PhotoHistory,
    givers: _Givers,
    project: str,
    complete_by: str | None,
) -> Stamp:
    return Stamp(
        project=project,
        xyxy=one.xyxy,
        box_by=history.author(one.id, "box").credit,
        outline_by=history.author(one.id, "mask").credit if one.mask else None,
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
