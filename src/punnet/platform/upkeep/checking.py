"""Finds damage: in the database, between its tables and their history, and in the files."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from more_itertools import chunked
from sqlalchemy import Connection, Row, func, select

from punnet.core.errors import Problem
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import CARD_FILE
from punnet.db.database import Damaged
from punnet.db.grades import consensus_of, grade_row
from punnet.db.revisions import box_of
from punnet.db.tables import fruit, grades, models, photos, revisions
from punnet.db.tallies import miscounted
from punnet.platform.modelling.registry import CHECKSUMS, file_hash
from punnet.platform.upkeep.reverts import interrupted_reverts
from punnet.platform.workspace import DATABASE_FILE, SETTINGS_FILE, Workspace

MODEL_FILES = ("model.bin", "model.xml", CARD_FILE)
_FRUIT_PER_STEP, _PHOTOS_PER_STEP = 5_000, 200
_RESTORE = "restore a backup"
_OFF_HISTORY = f"differs from its history, so something other than Punnet wrote to it; {_RESTORE}"


@dataclass
class CheckReport:
    """How much was checked, and every fault found. `notes` say what to do after a restore."""

    fruit: int = 0
    photos: int = 0
    models: int = 0
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_project(space: Workspace, on_progress: OnProgress) -> CheckReport:
    """Reads one consistent view, so people can work meanwhile. It changes nothing."""
    report = CheckReport()
    on_progress(Progress("Checking the database", 0, 1))
    try:
        with space.db.read() as db:
            report.problems += _database_faults(db)
            on_progress(Progress("Checking the database", 1, 1))
            if report.problems:
                return report  # What its tables say can't be trusted.
            report.fruit = db.execute(select(func.count()).select_from(fruit)).scalar_one()
            report.problems += [*_fruit_faults(db, on_progress), *_mark_faults(db)]
            report.problems += [
                Problem(DATABASE_FILE, f"the counts in {name} are wrong; {_RESTORE}")
                for name in miscounted(db)
            ]
            stored = select(*photos.c["name", "hash", "file"]).where(photos.c.file.is_not(None))
            files = db.execute(stored).all()
            folders = db.execute(select(models.c.id, models.c.digest)).all()
    except Damaged as error:
        report.problems.append(Problem(DATABASE_FILE, str(error)))
        return report
    report.problems += [Problem(f"revert {k}", v) for k, v in interrupted_reverts(space).items()]
    if mistake := space.settings_file.mistake():
        report.problems.append(Problem(SETTINGS_FILE, mistake))
    report.photos, report.models = len(files), len(folders)
    with ThreadPoolExecutor(4) as pool:
        done = 0
        for part in chunked(files, _PHOTOS_PER_STEP):
            report.problems += filter(None, pool.map(lambda row: _photo_fault(space, row), part))
            on_progress(Progress("Checking photos", done := done + len(part), len(files)))
    for done, (model_id, digest) in enumerate(folders, 1):
        for cause in _model_faults(space.folder / "models" / digest):
            report.problems.append(
                Problem(f"model {model_id}", f"{cause}; {_RESTORE} or train again")
            )
        on_progress(Progress("Checking models", done, len(folders)))
    return report


def _database_faults(db: Connection) -> Iterator[Problem]:
    for (finding,) in db.exec_driver_sql("PRAGMA integrity_check(20)"):
        if finding != "ok":
            yield Problem(DATABASE_FILE, f"{finding}; {_RESTORE}")
    for table, parent in {
        (row[0], row[2]) for row in db.exec_driver_sql("PRAGMA foreign_key_check")
    }:
        yield Problem(DATABASE_FILE, f"rows of {table} name {parent} that are gone; {_RESTORE}")


def _fruit_faults(db: Connection, on_progress: OnProgress) -> Iterator[Problem]:
    last = db.scalar(select(func.max(fruit.c.id))) or 0
    for low in range(1, last + 1, _FRUIT_PER_STEP):
        high = min(last, low + _FRUIT_PER_STEP - 1)
        newest = select(func.max(revisions.c.id)).where(revisions.c.fruit_id.between(low, high))
        heads = select(*revisions.c["id", "fruit_id", "aspect", "value"]).where(
            revisions.c.id.in_(newest.group_by(*revisions.c["fruit_id", "aspect"]))
        )
        said = {
            (fruit_id, aspect): value and revision if aspect == "mask" else value
            for revision, fruit_id, aspect, value in db.execute(heads)
        }
        for row in db.execute(select(fruit).where(fruit.c.id.between(low, high))):
            held = {"box": list(box_of(row)), "state": row.state, "mask": row.mask_revision}
            for aspect, value in held.items():
                if said.get((row.id, aspect)) != value:
                    yield Problem(f"fruit {row.id}", f"its {aspect} {_OFF_HISTORY}")
        derived = consensus_of(db, range(low, high + 1))
        rows = db.execute(select(grades).where(grades.c.fruit_id.between(low, high)))
        stored = {(row.fruit_id, row.attribute): row._asdict() for row in rows}
        for key in sorted(derived.keys() | stored.keys()):
            if key not in derived or grade_row(*key, derived[key]) != stored.get(key):
                yield Problem(f"fruit {key[0]}", f"its {key[1]} grade {_OFF_HISTORY}")
        on_progress(Progress("Checking labels against their history", high, last))


def _mark_faults(db: Connection) -> Iterator[Problem]:
    marks = select(*revisions.c["photo_id", "aspect", "value"]).where(
        revisions.c.fruit_id.is_(None)
    )
    said = {(photo, aspect): value for photo, aspect, value in db.execute(marks.order_by("id"))}
    for row in db.execute(select(*photos.c["id", "name", "complete", "removed", "crop"])):
        for aspect in ("removed",) if row.crop else ("complete", "removed"):
            if said.get((row.id, aspect), False) != getattr(row, aspect):
                yield Problem(row.name, f"its '{aspect}' mark {_OFF_HISTORY}")


def _photo_fault(space: Workspace, row: Row[Any]) -> Problem | None:
    try:
        if file_hash(space.store.path(row.file)) == row.hash:
            return None
        cause = f"its copy has changed; delete photos/{row.file} and import the original again"
    except OSError as error:
        cause = f"its copy can't be read ({error.strerror}); import the original again"
    return Problem(row.name, f"{cause}, or {_RESTORE}")


def _model_faults(folder: Path) -> Iterator[str]:
    # Every folder is named by its weights' hash, but those of format 0001 have no checksums.
    expected = dict.fromkeys(MODEL_FILES, "") | {"model.bin": folder.name}
    try:
        if (folder / CHECKSUMS).exists():
            expected |= json.loads((folder / CHECKSUMS).read_bytes())
    except ValueError:
        yield f"{CHECKSUMS} has changed"
    for name, digest in expected.items():
        try:
            if not file_hash(folder / name).startswith(digest):
                yield f"{name} has changed"
        except OSError as error:
            yield f"{name} can't be read ({error.strerror})"
