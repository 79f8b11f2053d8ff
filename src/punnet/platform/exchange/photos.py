"""Brings an import's photos into the project, or for a dry run only recognises them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from punnet.core.errors import BadPhoto, Problem
from punnet.core.images import converted_from
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress
from punnet.db.imports import ImportBatch
from punnet.db.photos import align_scenes, keep_photos, note_import
from punnet.db.revisions import Reviser, head
from punnet.db.tables import batches, photos
from punnet.formats.incoming import IncomingPhoto
from punnet.platform.photos.intake import Intake, StoredPhoto
from punnet.platform.workspace import Workspace

_REMOVED = "it was removed from this project; restore it in Photos to use it"

Prepared = StoredPhoto | Problem | int
"""A photo after the slow work: checked, unusable, or the id of one already here."""


class Arrived(NamedTuple):
    """A `copy` is a new photo of a scene seen before. In a dry run a new photo has no `id`."""

    id: int | None
    hash: str
    split: Split | None
    new: bool = False
    copy: bool = False


@dataclass
class Arrivals:
    """`archive` is the zip that the photos were unpacked from, if any."""

    space: Workspace
    batch: ImportBatch
    archive: Path | None
    dry_run: bool

    def __post_init__(self) -> None:
        self._intake = Intake(self.space)
        self._would_add: set[str] = set()

    def start(self, on_progress: OnProgress) -> None:
        if not self.dry_run:
            self._intake.regroup(on_progress)

    def prepare(self, turn: Sequence[IncomingPhoto]) -> list[Prepared]:
        """The slow half, which needs no transaction and may run in another thread."""
        known = [photo.known_id or self._original_of(photo) for photo in turn]
        files = [(one.path, one.name) for one, own in zip(turn, known, strict=True) if not own]
        done = iter(self._intake.inspect(files) if self.dry_run else self._intake.store(files))
        return [own or next(done) for own in known]

    def frames_of(self, video: IncomingPhoto) -> Sequence[Prepared]:
        try:
            return [] if self.dry_run else self._intake.store_video(video.path, video.name)
        except BadPhoto as error:
            return [Problem(video.name, str(error))]

    def admit(
        self, db: Connection, prepared: Sequence[Prepared], wanted: Sequence[Split | None]
    ) -> list[Arrived | str]:
        """What became of each photo, or why it stays out."""
        storing = enumerate(() if self.dry_run else prepared)
        stored = {at: one for at, one in storing if isinstance(one, StoredPhoto)}
        copies = [self._sourced(one) for one in stored.values()]
        results = self._intake.admit(db, copies, [wanted[at] for at in stored]) if stored else []
        admitted = dict(zip(stored, results, strict=True))
        arrived: list[Arrived | str] = []
        for at, one in enumerate(prepared):
            if isinstance(one, Problem):
                arrived.append(one.cause)
            elif at not in admitted:
                key = one if isinstance(one, int) else one.hash
                arrived.append(self._recognise(db, key, wanted[at]))
            elif (found := admitted[at]).removed:
                arrived.append(self._recognise(db, found.id, wanted[at]))
            else:
                found_as = found.split, found.new, found.joined
                arrived.append(Arrived(found.id, stored[at].hash, *found_as))
        new = [one.id for one in arrived if isinstance(one, Arrived) and one.new and one.id]
        if new and not self.dry_run:
            note_import(db, new, self.batch.open(db)[0])
        return arrived

    def _original_of(self, photo: IncomingPhoto) -> int | None:
        """The project's HEIC that an export wrote as this JPEG."""
        if not (digest := converted_from(photo.path)):
            return None
        stored = select(photos.c.id).where(photos.c.hash == digest, photos.c.file.is_not(None))
        with self.space.db.read() as db:
            found: int | None = db.scalar(stored)
        return found

    def _sourced(self, photo: StoredPhoto) -> StoredPhoto:
        return replace(photo, source=self.archive / photo.name) if self.archive else photo

    def _recognise(self, db: Connection, key: str | int, wanted: Split | None) -> Arrived | str:
        same = (photos.c.hash if isinstance(key, str) else photos.c.id) == key
        row = db.execute(select(photos).where(same, photos.c.file.is_not(None))).first()
        if row is None:
            new = key not in self._would_add
            self._would_add.add(str(key))
            return Arrived(None, str(key), wanted, new)
        if row.removed:
            return self._bring_back(db, row)
        if wanted and row.split is None and not self.dry_run:
            keep_photos(db, {row.id: (row.file, row.scene, wanted)})
            align_scenes(db, [row.scene])
        return Arrived(row.id, row.hash, row.split or wanted)

    def _bring_back(self, db: Connection, photo: Row[Any]) -> Arrived | str:
        """A photo that left with a reverted import returns; one that a person removed stays out."""
        last = head(db, photo.id, None, "removed")
        kind = last and db.scalar(select(batches.c.kind).where(batches.c.id == last.batch_id))
        if kind != "revert":
            return _REMOVED
        if not self.dry_run:
            Reviser(db, self.batch.open(db)[0], photo.id, "import").revise(None, "removed", False)
        return Arrived(photo.id, photo.hash, photo.split, new=True)
