"""Streams files through a run and into the database, a short transaction at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert

from punnet.core.errors import Problem
from punnet.core.images import Frame, Pixels
from punnet.core.memory import keep_freed_memory
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import DETECTOR, ScoredPhoto
from punnet.db.photos import note_photos, storable
from punnet.db.predictions import Guess, stored_guesses
from punnet.db.scorings import close_scoring, open_scoring
from punnet.db.sql import insert_rows
from punnet.db.tables import run_files, scored_files
from punnet.platform.modelling.runs import Guessed, ScoringRun, guesses_of, judge
from punnet.platform.review.doubts import DoubtQueuer, Sighting
from punnet.platform.review.familiarity import thumbnail_of
from punnet.platform.scores.already_scored import File, recognise
from punnet.platform.scores.pictures import Painted, Painter
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import in_turns, transaction
from punnet.scoring.parallel import on_all_cores

_LOOKED_UP_AT_ONCE = 256
_PHOTO_BUFFER = 32 << 20
_NOTE_FILE = insert(scored_files).prefix_with("OR REPLACE")


@dataclass(slots=True)
class _Photo:
    """On its way to the database. One that an earlier run scored has no pixels."""

    file: File
    hash: str
    frame: Frame
    appearance: bytes | None
    guesses: list[Guess]
    thumbnail: Pixels | None = None
    preview: Pixels | None = None


class PhotoStream:
    """A run that people can find again under `source`.

    Photos that were scored before take the same way as new ones, in the same order, so a run that
    follows a killed one lists and queues what that would have.
    """

    def __init__(
        self, space: Workspace, run: ScoringRun, source: str, painter: Painter | None
    ) -> None:
        keep_freed_memory(_PHOTO_BUFFER)
        self._space, self.run, self._painter = space, run, painter
        self._weighed: set[int] = set()
        self.photos = self.skipped = self.queued = 0
        self.unreadable: dict[str, Problem] = {}
        self._notes = [
            Problem(name, "no model grades it yet, so it is unknown; run `punnet train`")
            for name in space.settings.attributes
            if name not in run.graded
        ]
        with space.db.write() as db:
            open_scoring(db, run.id, source)

    @property
    def problems(self) -> list[Problem]:
        return [*self.unreadable.values(), *self._notes]

    def add(
        self, names: Mapping[Path, str], on_progress: OnProgress, stop: Event | None = None
    ) -> None:
        """Score and list these files, or those before `stop` is set, and queue their doubts."""
        files, queuer = self._recognise(names, on_progress), DoubtQueuer(self._space)
        photos = self._photos(files, queuer, on_progress, stop)
        for turn in in_turns(photos, lambda photo: len(photo.guesses)):
            with transaction(self._space, dry_run=False) as db:
                listed = self._store(db, turn, queuer)
            if self._painter:
                list(on_all_cores(self._painter.paint, listed))
        queuer.finish(self.run.models[DETECTOR].id)
        self.queued += queuer.queued
        self._notes += queuer.problems

    def close(self) -> None:
        with self._space.db.write() as db:
            close_scoring(db, self.run.id)

    def _recognise(
        self, names: Mapping[Path, str], on_progress: OnProgress
    ) -> list[File | Problem]:
        with self._space.db.read() as db:
            runs = self.run.alike(db)
        named, files = list(names.items()), []
        for start in range(0, len(named), _LOOKED_UP_AT_ONCE):
            files += recognise(self._space, named[start : start + _LOOKED_UP_AT_ONCE], runs)
            if len(named) > _LOOKED_UP_AT_ONCE:
                on_progress(Progress("Looking for photos scored before", len(files), len(named)))
        return files

    def _photos(
        self, files: list[File | Problem], queuer: DoubtQueuer, tell: OnProgress, stop: Event | None
    ) -> Iterator[_Photo]:
        new = [file.path for file in files if isinstance(file, File) and not file.earlier]
        self.run.photos = len(new)
        results = self.run.score(new) if new else iter(())
        for done, (file, stored) in enumerate(self._with_stored(files), 1):
            if stop and stop.is_set():
                return
            photo: _Photo | Problem
            if isinstance(file, Problem):
                photo = file
            elif known := file.earlier:
                photo = _Photo(file, known.hash, known.frame, known.appearance, stored)
            else:
                photo = _newly_scored(file, next(results), queuer)
            tell(Progress("Scoring", done, len(files)))
            if isinstance(photo, Problem):
                self.unreadable[photo.source] = photo
            else:
                self.unreadable.pop(photo.file.name, None)
                yield photo

    def _with_stored(
        self, files: list[File | Problem]
    ) -> Iterator[tuple[File | Problem, list[Guess]]]:
        for turn in in_turns(files, lambda _: 0):
            known = [file.earlier if isinstance(file, File) else None for file in turn]
            keys = [one and (one.photo_id, one.run) for one in known]
            stored = {}
            if any(keys):
                with self._space.db.read() as db:
                    stored = stored_guesses(db, [key for key in keys if key])
            for file, key in zip(turn, keys, strict=True):
                yield file, stored[key] if key else []

    def _store(self, db: Connection, turn: list[_Photo], queuer: DoubtQueuer) -> list[Painted]:
        rows = note_photos(db, [(p.hash, p.file.name, p.frame, p.file.path) for p in turn])
        ids = [rows[photo.hash].id for photo in turn]
        by = [self._predicted_by(photo) for photo in turn]
        fresh: list[Guessed] = []
        old: list[Guessed] = []
        for photo, photo_id, run in zip(turn, ids, by, strict=True):
            area = photo.frame.width * photo.frame.height
            (old if run else fresh).append(Guessed(photo_id, area, photo.guesses))
        recorded = iter(self.run.record_all(db, fresh))
        rejudged = iter(judge(db, self.run.gate, old))
        listed = []
        entries: list[tuple[Any, ...]] = []
        for photo, photo_id, run in zip(turn, ids, by, strict=True):
            found = next(rejudged).found if run else next(recorded)
            seen = _sighting(photo, photo_id)
            if photo_id not in self._weighed:
                self._weighed.add(photo_id)
                queuer.weigh(db, seen, found)
            listed.append(Painted(seen, photo.preview, photo.frame.width, found))
            place = self.run.id, self.photos + len(entries)
            entries.append((*place, seen.name, photo_id, run or self.run.id))
        insert_rows(db, run_files, "run_id, position, name, photo_id, predicted_by", entries)
        db.execute(_NOTE_FILE, [_file_row(*pair) for pair in zip(turn, ids, strict=True)])
        self.photos += len(turn)
        self.skipped += sum(photo.file.earlier is not None for photo in turn)
        return listed

    @staticmethod
    def _predicted_by(photo: _Photo) -> int | None:
        """Superseded predictions are stored again, since the pages show a photo's latest."""
        earlier = photo.file.earlier
        return earlier.run if earlier and not earlier.superseded else None


def _newly_scored(
    file: File, scored: ScoredPhoto | Problem, queuer: DoubtQueuer
) -> _Photo | Problem:
    if isinstance(scored, Problem):
        return Problem(file.name, scored.cause)
    thumbnail = thumbnail_of(scored.preview)
    looks = queuer.appearance(thumbnail)
    appearance = None if looks is None else looks.tobytes()
    said = scored.hash, scored.frame, appearance, guesses_of(scored)
    return _Photo(file, *said, thumbnail, scored.preview)


def _sighting(photo: _Photo, photo_id: int) -> Sighting:
    appearance = np.frombuffer(photo.appearance) if photo.appearance else None
    path, name = photo.file.path, photo.file.name
    return Sighting(photo_id, path, name, photo.hash, appearance, photo.thumbnail)


def _file_row(photo: _Photo, photo_id: int) -> dict[str, Any]:
    size, stamp = photo.file.stamp
    place = {"path": storable(str(photo.file.path)), "size": size, "stamp": stamp}
    return place | {"photo_id": photo_id, "appearance": photo.appearance}
