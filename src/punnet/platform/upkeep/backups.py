"""Backups, restoring them, and checks."""

import os
import shutil
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from filelock import FileLock
from sqlalchemy import select

from punnet.core.errors import Problem, PunnetError
from punnet.core.files import staged_file, staged_folder, sweep_drafts
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.db.backups import adopt_restored, detach_backup
from punnet.db.database import BACKUPS, Database
from punnet.db.tables import jobs, models, photos
from punnet.platform.upkeep.checking import MODEL_FILES, CheckReport, check_project
from punnet.platform.workspace import DATABASE_FILE, SETTINGS_FILE, Workspace

_LAST_PLACE = ".last-backup-folder"
# A backup stops short of a full disk, on which nobody's labels could be saved.
_SPARE_SHARE, _MOST_SPARE_BYTES = 0.02, 2**29


@dataclass(frozen=True)
class Backup:
    """A backup file. It is incomplete if there are `problems`: files that could not be read."""

    out: Path
    size: int
    created: float
    problems: list[Problem] = field(default_factory=list)


class Upkeep:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self.folder = space.folder / BACKUPS

    def check(self, on_progress: OnProgress = quietly) -> CheckReport:
        """Check the database, the labels against their history, the photos and the models."""
        return check_project(self._space, on_progress)

    def backups(self) -> list[Backup]:
        """Those in the project's own folder, newest first."""
        found = [_described(path, []) for path in self.folder.glob("*.zip")]
        return sorted(found, key=lambda backup: -backup.created)

    def backup(self, out: str | Path | None = None, on_progress: OnProgress = quietly) -> Backup:
        """Write the project as it is at this moment to one zip, while people go on working.

        `out` is a new .zip or a folder for it; by default, the project's `backups`.
        """
        place = Path(out or self.folder).expanduser().absolute()
        with FileLock(self.folder.with_suffix(".lock")):
            target = _named(place, self._space.folder.name)
            self._clear_last_draft(target.parent)
            return self._write(target, on_progress)

    def _clear_last_draft(self, folder: Path) -> None:
        """A backup that was killed left its draft where it went, which need not be `folder`."""
        note = self._space.folder / _LAST_PLACE
        with suppress(OSError):
            sweep_drafts(Path(os.fsdecode(note.read_bytes())))
        with suppress(OSError):  # The project's disk may be full, and the backup goes elsewhere.
            note.write_bytes(os.fsencode(folder))

    def _write(self, target: Path, on_progress: OnProgress) -> Backup:
        problems = []
        with staged_file(target) as draft:
            on_progress(Progress("Copying the database", 0, 1))
            copy = draft.with_name(DATABASE_FILE)
            settings = self._copy_records(copy)
            files = self._files_named_in(copy)
            on_progress(Progress("Copying the database", 1, 1))
            needed = sum(path.stat().st_size for path in [copy, *files] if path.exists())
            _check_room(target.parent, needed)
            with ZipFile(draft, "w", strict_timestamps=False) as archive:
                archive.writestr(SETTINGS_FILE, settings)
                archive.write(copy, DATABASE_FILE, ZIP_DEFLATED, 1)
                for done, path in enumerate(files, 1):
                    name = path.relative_to(self._space.folder)
                    try:
                        archive.write(path, name)
                    except (FileNotFoundError, PermissionError) as error:
                        # A job may clear its own files away meanwhile.
                        if name.parts[0] in ("photos", "models") or path.exists():
                            cause = f"left out ({error.strerror}); check the project"
                            problems.append(Problem(name.as_posix(), cause))
                    on_progress(Progress("Copying photos and models", done, len(files)))
        return _described(target, problems)

    def _copy_records(self, copy: Path) -> bytes:
        """Copy the database, and return the `punnet.toml` that goes with it."""
        file = self._space.settings_file
        while True:
            file.reload()
            settings = file.path.read_bytes()
            self._space.db.copy_to(copy)
            file.reload()
            if file.path.read_bytes() == settings:
                return settings

    def _files_named_in(self, copy: Path) -> list[Path]:
        """Stored photos and models never change, so they can be read after the database."""
        root, database = self._space.folder, Database(copy, private=True)
        with database.write() as db:
            detach_backup(db)
            results = [root / "jobs" / str(job) for job in db.scalars(select(jobs.c.id))]
            stored = db.scalars(select(photos.c.file).where(photos.c.file.is_not(None)))
            files = [self._space.store.path(file) for file in stored]
            folders = [root / "models" / digest for digest in db.scalars(select(models.c.digest))]
        database.close()
        files += [folder / name for folder in folders for name in MODEL_FILES]
        for folder in (*folders, *results, root / "scores", root / "reports"):
            files += [
                path
                for path in sorted(folder.rglob("*"))
                if path.is_file() and "/." not in f"/{path.relative_to(folder).as_posix()}"
            ]
        return list(dict.fromkeys(files))


def restore(
    backup: str | Path, folder: str | Path, on_progress: OnProgress = quietly
) -> CheckReport:
    """Unpack a backup as a project in a new or empty folder, and check it."""
    source, target = Path(backup).expanduser(), Path(folder).expanduser()
    if not source.is_file():
        raise PunnetError(f"{source} is not a file. Name a backup's .zip.")
    try:
        with ZipFile(source) as archive, staged_folder(target) as draft:
            if not {SETTINGS_FILE, DATABASE_FILE} <= set(archive.namelist()):
                raise PunnetError(f"{source} is not a backup. Labels are imported, not restored.")
            members = archive.infolist()
            _check_room(draft, sum(member.file_size for member in members))
            for done, member in enumerate(members, 1):
                archive.extract(member, draft)
                on_progress(Progress("Unpacking", done, len(members)))
            return _opened_and_checked(draft, source, on_progress)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise PunnetError(f"{source} is damaged or cut short ({error}). Try another.") from None


def _opened_and_checked(folder: Path, source: Path, on_progress: OnProgress) -> CheckReport:
    try:
        space = Workspace(folder)
    except PunnetError as error:
        raise PunnetError(str(error).replace(str(folder.resolve()), str(source))) from None
    try:
        with space.db.write() as db:
            robots = adopt_restored(db)
        report = check_project(space, on_progress)
        if robots:
            report.notes.append(
                f"Robots' tokens are not restored, so these can't score yet: {', '.join(robots)}."
                " Give each a new one under Project → People."
            )
        return report
    finally:
        space.db.close()


def _named(out: Path, project: str) -> Path:
    if out.suffix.lower() == ".zip" and not out.is_dir():
        if out.exists():
            raise PunnetError(f"{out} is already there. Name a new file, or a folder.")
        return out
    if out.is_file():
        raise PunnetError(f"{out} is a file. Name a new .zip, or a folder.")
    while (named := out / f"{project}-{time.strftime('%Y-%m-%d-%H%M%S')}.zip").exists():
        time.sleep(0.2)
    return named


def _check_room(folder: Path, needed: int) -> None:
    disk = shutil.disk_usage(folder)
    if needed + min(disk.total * _SPARE_SHARE, _MOST_SPARE_BYTES) > disk.free:
        raise PunnetError(
            f"That needs {needed / 2**20:,.1f} MB and some to spare, and the disk has"
            f" {disk.free / 2**20:,.1f} MB free. Make room or choose another disk."
        )


def _described(path: Path, problems: list[Problem]) -> Backup:
    status = path.stat()
    return Backup(path, status.st_size, status.st_mtime, problems)
