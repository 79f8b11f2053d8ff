"""Copies photo files into the project, for imports and for scored photos that get queued."""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from more_itertools import constrained_batches
from sqlalchemy import Connection, Row, bindparam, select

from punnet.core.errors import BadPhoto, Problem
from punnet.core.images import (
    LARGE_PIXELS,
    Frame,
    content_hash,
    decode,
    encode_jpeg,
    read_frame,
    read_photo,
)
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.video import VIDEO_SUFFIXES, sample_video
from punnet.db.photos import align_scenes, keep_photos, note_photos, storable
from punnet.db.scenes import OUTDATED, SceneFinder, Traits, outdated_count, stored_look
from punnet.db.tables import looks, photo_sources, photos
from punnet.decision.copies.landmarks import SIDE
from punnet.decision.copies.likeness import Look, look_of
from punnet.platform.workspace import Workspace, cache
from punnet.scoring.parallel import on_all_cores

_LARGE_BYTES = 32 * 1024**2
_REGROUPED_AT_ONCE = 32
_FRAME_QUALITY = 95
_Keep = Callable[[bytes, str, str], str]
_KNOWN = (
    select(photos.c.file, *looks.c["codes", "sketch", "landmarks"])
    .join(looks)
    .where(photos.c.hash == bindparam("hash"))
)
_SOURCE = select(photo_sources.c.path).where(photo_sources.c.photo_id == photos.c.id).limit(1)
_MEMBERS = (
    select(*photos.c["id", "name", "file", "captured"], *looks.c["codes", "sketch", "landmarks"])
    .add_columns(_SOURCE.scalar_subquery().label("source"))
    .outerjoin(looks)
    .where(photos.c.file.is_not(None))
    .order_by(photos.c.id)
)
# Large files and large pictures each go one at a time, so that memory doesn't grow with cores.
_LARGE_FILE_TURN, _LARGE_PICTURE_TURN = threading.Lock(), threading.Lock()


@dataclass(frozen=True, slots=True)
class StoredPhoto:
    """A photo whose file is in the store."""

    source: Path
    name: str
    hash: str
    file: str
    frame: Frame
    look: Look
    from_video: bool = False

    def traits(self) -> Traits:
        return Traits(self.name, self.frame.captured, self.look, self.from_video)


@dataclass(frozen=True, slots=True)
class Admitted:
    """A photo's place in the project. `joined`: it is new, and shows an earlier photo's scene."""

    id: int
    new: bool
    split: Split | None
    removed: bool
    joined: bool


class Intake:
    """One import's or run's way in. Drop it if a transaction that it wrote in fails."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        with space.db.read() as db:  # now, rather than while others wait for a write to end
            self._finder = SceneFinder(db, cache.LOOKS.folder(space))
            self._hashes = set(db.scalars(select(photos.c.hash)))  # spares a query per new photo
            self._owed = outdated_count(db) > 0

    def store(
        self, files: Sequence[tuple[Path, str]], looks: Sequence[Look | None] | None = None
    ) -> list[StoredPhoto | Problem]:
        """Check and copy (path, name) pairs. This is the slow half, outside any transaction.

        A caller that has decoded the photos passes their `looks`, which saves decoding them again.
        """
        if self._owed:  # or a copy of a held-out photo would not be recognised
            self.regroup()
        with self._space.store.drafts() as drafts:
            return self._read_all(files, looks, drafts.add)

    def inspect(self, files: Sequence[tuple[Path, str]]) -> list[StoredPhoto | Problem]:
        """What `store` would give, with nothing stored and no `file`."""
        return self._read_all(files, None, lambda *_: "")

    def store_video(self, path: Path, name: str) -> list[StoredPhoto]:
        """Store all of a video's sampled frames, or none. They are one scene."""
        with cache.scratch(self._space) as scratch:
            frames = {}
            for second, pixels in sample_video(path):
                frames[second] = scratch / f"{second}.jpg"
                frames[second].write_bytes(encode_jpeg(pixels, _FRAME_QUALITY))
            with path.open("rb") as file:  # Cameras give different videos the same name.
                mark = hashlib.file_digest(file, "sha256").hexdigest()[:6]
            given = PurePosixPath(name)
            stem = f"{given.with_suffix('')}-{mark}_{given.suffix[1:]}"
            stored = self.store([(file, f"{stem}-{s:04}.jpg") for s, file in frames.items()])
        kept = (one for one in stored if isinstance(one, StoredPhoto))
        return [replace(one, source=path, from_video=True) for one in kept]

    def admit(
        self, db: Connection, stored: Sequence[StoredPhoto], wanted: Sequence[Split | None]
    ) -> list[Admitted]:
        """Record stored photos and tie them to their scenes.

        A photo in the pool gets its `wanted` split, even where its scene is elsewhere.
        """
        rows = note_photos(db, [(one.hash, one.name, one.frame, one.source) for one in stored])
        added: dict[int, Traits] = {}
        places: dict[int, tuple[str, int, Split | None]] = {}
        placed_late, first_seen = set(), []
        for one, split in zip(stored, wanted, strict=True):
            row = rows[one.hash]
            first_seen.append(row.file is None and row.id not in added)
            if first_seen[-1]:
                added[row.id] = one.traits()
                places[row.id] = one.file, row.id, split
            elif split and not (row.split or (row.id in places and places[row.id][2])):
                scene = row.scene or row.id
                places[row.id] = row.file or one.file, scene, split
                placed_late.add(scene)
        keep_photos(db, places)
        if placed_late:
            align_scenes(db, placed_late)
        joined = self._finder.join(db, added)
        ids = [rows[one.hash].id for one in stored]
        placed = select(*photos.c["id", "split"]).where(photos.c.id.in_(ids))
        splits = {row.id: row.split for row in db.execute(placed)}
        return [
            Admitted(own, new, splits[own], rows[one.hash].removed, new and own in joined)
            for one, own, new in zip(stored, ids, first_seen, strict=True)
        ]

    def scenes_of(self, db: Connection, photo: StoredPhoto) -> set[int]:
        """The scenes that admitting this photo would tie it to."""
        return self._finder.scenes_of(db, photo.traits())

    def regroup(self, on_progress: OnProgress = quietly) -> None:
        """Apply today's rules to the photos that older ones grouped, a few scenes at a time.

        Each scene is dissolved and joined again in one transaction, so a kill unmarks no leak.
        """
        with self._space.db.read() as db:
            owed = db.scalars(select(photos.c.scene).where(OUTDATED)).all() if self._owed else []
            compared = select(*photos.c["id", "scene"]).join(looks).where(OUTDATED)
            before = {row.id: row.scene for row in db.execute(compared)} if owed else {}
        sizes, done = Counter(sorted(owed)), 0
        for scenes in constrained_batches(sizes, _REGROUPED_AT_ONCE, None, sizes.get, strict=False):
            while not self._regrouped(scenes, before):
                pass
            done += sum(sizes[scene] for scene in scenes)
            on_progress(Progress("Grouping photos by scene", done, len(owed)))
        self._owed = False

    def _regrouped(self, scenes: Sequence[int], before: dict[int, int]) -> bool:
        """False if somebody changed these scenes meanwhile. Another process may have done them."""
        outdated = select(photos.c.scene).where(photos.c.scene.in_(scenes), OUTDATED)
        members = _MEMBERS.where(photos.c.scene.in_(outdated.correlate(None)))
        with self._space.db.read() as db:
            rows = db.execute(members).all()
        found = dict(zip((row.id for row in rows), on_all_cores(self._traits, rows), strict=True))
        with self._space.db.write() as db:
            if unchanged := db.execute(members).all() == rows:
                self._finder.regroup(db, found, before)
        return unchanged

    def _read_all(
        self, files: Sequence[tuple[Path, str]], looks: Sequence[Look | None] | None, keep: _Keep
    ) -> list[StoredPhoto | Problem]:
        def read(index: int) -> StoredPhoto | Problem:
            path, name = files[index][0], storable(files[index][1])
            try:
                with _turn_for(path):
                    return self._read(path, name, looks[index] if looks else None, keep)
            except BadPhoto as error:
                return Problem(name, str(error))

        return list(on_all_cores(read, range(len(files))))

    def _read(self, path: Path, name: str, look: Look | None, keep: _Keep) -> StoredPhoto:
        data = read_photo(path)
        digest, frame, suffix = content_hash(data), read_frame(data), path.suffix
        if digest in self._hashes:
            with self._space.db.read() as db:
                known = db.execute(_KNOWN, {"hash": digest}).first()
            if known:  # Keeping it again under its old name mends a lost file.
                look, suffix = stored_look(known), PurePosixPath(known.file).suffix
        # Decoding reads the whole file, so a truncated one stops here.
        look = look or _look(data, frame)
        return StoredPhoto(path, name, digest, keep(data, digest, suffix), frame, look)

    def _traits(self, row: Row[Any]) -> Traits:
        path = self._space.store.path(row.file)
        try:
            look = _look(path, read_frame(path))
        except BadPhoto:  # A lost file is for `punnet check` to report.
            look = stored_look(row)
        captured = row.captured and datetime.fromisoformat(row.captured)
        from_video = Path(row.source or "").suffix.lower() in VIDEO_SUFFIXES
        return Traits(row.name, captured, look, from_video)


def _turn_for(path: Path) -> AbstractContextManager[Any]:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise BadPhoto(error.strerror) from None
    return _LARGE_FILE_TURN if size > _LARGE_BYTES else nullcontext()


def _look(source: Path | bytes, frame: Frame) -> Look:
    with _LARGE_PICTURE_TURN if frame.width * frame.height > LARGE_PIXELS else nullcontext():
        return look_of(decode(source, SIDE))
