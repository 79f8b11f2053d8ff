"""Exports the current labels, counting what goes out and what stays behind."""

import os
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, func, select

from punnet.core.errors import Problem
from punnet.core.progress import OnProgress
from punnet.db.batches import note_export
from punnet.db.datasets import as_dataset, current_labels
from punnet.db.photos import KEPT
from punnet.db.tables import fruit, grades, photos
from punnet.formats.writing import write_dataset
from punnet.platform.workspace import Workspace


@dataclass(frozen=True)
class ExportReport:
    """`left_behind` counts, by kind, what is removed or is not a settled label."""

    format: str
    photos: int
    fruit: int
    grades: int
    outlines: int
    left_behind: dict[str, int]
    problems: list[Problem]


def export_labels(
    space: Workspace, out: Path, format: str, on_progress: OnProgress
) -> ExportReport:
    questions = space.settings.questions
    with space.db.read() as db:
        dataset = as_dataset(db, space.store, questions, current_labels(db, questions))
        left_behind = _unsettled(db)
        leaked = db.scalar(select(func.count()).where(KEPT, photos.c.leaked))
    problems = write_dataset(dataset, out, format.lower(), on_progress)
    with space.db.write() as db:
        note_export(db, format.lower())
    if leaked:
        cause = (
            f"{leaked:,} of these photos show a scene that is in another split too, so figures"
            " measured on them will be too good; `punnet duplicates` lists them"
        )
        problems.append(Problem("val and test", cause))
    named = {problem.source for problem in problems}
    written = [p for p in dataset.photos if p.name not in named or os.access(p.path, os.R_OK)]
    boxed = [one for photo in written for one in photo.fruit]
    graded, outlined = sum(len(one.grades) for one in boxed), sum(bool(one.mask) for one in boxed)
    counts = (len(written), len(boxed), graded, outlined)
    return ExportReport(format.lower(), *counts, left_behind, problems)


def _unsettled(db: Connection) -> dict[str, int]:
    counted = select(func.count()).select_from(fruit.join(photos)).where(KEPT)
    confirmed = counted.join(grades).where(fruit.c.state == "confirmed")
    kinds = {
        "disputed grades": confirmed.where(grades.c.disputed),
        "unconfirmed fruit": counted.where(fruit.c.state == "unconfirmed"),
        "boxes marked as not a fruit": counted.where(fruit.c.state == "rejected"),
        "removed photos": select(func.count()).where(photos.c.removed),
    }
    return {kind: count for kind, query in kinds.items() if (count := db.scalar(query))}
