"""Streams files through a run and into the database, a short transaction at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

from more_itertools import consume, sliced
from sqlalchemy import Connection, select

from punnet.core.errors import Problem
from punnet.core.images import Frame, Pixels
from punnet.core.memory import keep_freed_memory
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, ScoredPhoto, Trust
from punnet.db.photos import note_photos, storable
from punnet.db.predictions import Guess, stored_guesses
from punnet.db.scorings import (
    close_scoring,
    list_files,
    note_files,
    note_unused_inputs,
    note_views,
    open_scoring,
)
from punnet.db.sites import move_photos, site_id
from punnet.db.sql import among
from punnet.db.tables import photos as photo_rows
from punnet.decision.copies.likeness import miniature
from punnet.decision.harvest.gate import HarvestGate
from punnet.platform.modelling.runs import Guessed, ScoringRun, guesses_of, judge
from punnet.platform.review.doubts import DoubtQueuer, Sighting
from punnet.platform.scores.already_scored import File, recognise
from punnet.platform.scores.check_draw import spared
from punnet.platform.scores.pick_list import pick_lists
from punnet.platform.scores.pictures import Painted, Painter
from punnet.platform.scores.visits import Visits
from punnet.platform.scores.walks.finding import WalkSource, find_walks
from punnet.platform.scores.walks.following import Follower
from punnet.platform.scores.walks.frames import FrameView
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import in_turns, transaction
from punnet.scoring.parallel import on_all_cores

_LOOKED_UP_AT_ONCE = 256
_PHOTO_BUFFER = 32 << 20
_UNGRADED = "no model grades it yet, so it is unknown; grade some fruit and train"
_NO_RIPENESS = (
    "no model grades it yet, so fruit that nobody has graded is skipped; grade some and train, or"
    " if ripeness doesn't count, make the project reach-only"
)


@dataclass(slots=True)
class _Photo:
    """On its way to the database. One that an earlier run scored has no pixels."""

    file: File
    hash: str
    frame: Frame
    trust: Trust
    guesses: list[Guess]
    miniature: Pixels | None = None
    preview: Pixels | None = None
    view: FrameView | None = None  # of a frame of a walk
    video: Path | None = None

    @property
    def origin(self) -> Path:
        """Where it came from. A video stands for the folder of its frames."""
        return self.video / self.file.name.rpartition("/")[2] if self.video else self.file.path

    def guessed(self, photo_id: int, crop: bool) -> Guessed:
        area = None if crop else self.frame.width * self.frame.height
        return Guessed(photo_id, area, self.guesses, self.trust)


@dataclass(frozen=True, slots=True)
class ScoredWalk:
    """A video, or a folder of overlapping frames. `frames` of it are among the run's photos."""

    name: str
    video: bool
    frames: int


class PhotoStream:
    """A run that people can find again under `source`.

    Photos that were scored before take the same way as new ones, in the same order, so a run that
    follows a killed one lists and queues what that would have.
    """

    def __init__(
        self,
        space: Workspace,
        run: ScoringRun,
        source: str,
        painter: Painter | None,
        rescore: bool,
        site: str | None = None,
        name: str | None = None,
    ) -> None:
        keep_freed_memory(_PHOTO_BUFFER)
        self._space, self.run, self._painter, self._rescore = space, run, painter, rescore
        self.site, self._visits = site, Visits(space)
        self.photos = self.skipped = self.queued = self._reached = 0
        self.listed: dict[int, File] = {}  # each photo's first file, by the photo's id
        self.walks: list[ScoredWalk] = []
        self.unusable: dict[str, Problem] = {}  # the files that were tried in vain, by name
        self.unused: list[Problem] = []  # those, and what was passed over
        decides = None if space.settings.gate.reach_only else RIPENESS
        self._notes = [
            Problem(name, _NO_RIPENESS if name == decides else _UNGRADED)
            for name in space.settings.attributes
            if name not in run.graded
        ]
        with space.db.write() as db:
            open_scoring(db, run.id, source, name)

    @property
    def problems(self) -> list[Problem]:
        return [*(self.unused or self.unusable.values()), *self._notes]

    def add(
        self,
        names: Mapping[Path, str],
        on_progress: OnProgress,
        stop: Event | None = None,
        walk: bool | None = False,
    ) -> int:
        """Score and list files and queue their doubts. `walk` is as in `find_walks`.

        Returns how many came before `stop`, the videos being last.
        """
        names, walks = find_walks(names, False if self.run.crops else walk)
        files = self._recognise(names, on_progress)
        queuer = DoubtQueuer(self._space, crops=self.run.crops)
        photos, self._reached = self._photos(files, on_progress, stop), 0
        photos = chain(photos, self._frames(walks, on_progress, stop))
        for turn in in_turns(photos, lambda photo: len(photo.guesses)):
            with transaction(self._space, dry_run=False) as db:
                seen = self._store(db, turn, queuer)
            if self._painter:
                self._paint(self._painter, turn, seen)
        with self._space.db.read() as db:
            queuer.spare(() if self.run.crops else spared(db, self.run.id))
        queuer.finish(self.run.model_ids.get(DETECTOR) or max(self.run.model_ids.values()))
        self.queued += queuer.queued
        self._notes += queuer.problems
        return self._reached

    def pass_over(self, problems: Sequence[Problem]) -> None:
        """Record with the run what it has not used: the unusable files, and these."""
        unused = list((self.unusable | {one.source: one for one in problems}).values())
        if unused != self.unused:
            self.unused = unused
            with self._space.db.write() as db:
                note_unused_inputs(db, self.run.id, unused)

    def gate_for(self, db: Connection, sites: Collection[int]) -> HarvestGate:
        """Photos that the project knew may be at other `sites` than the one that was asked for."""
        if set(sites) - {site_id(db, self.site)}:
            return self._space.gate(db, self.run.policy, *sites)
        return self.run.gate

    def close(self) -> None:
        with self._space.db.write() as db:
            close_scoring(db, self.run.id)

    def _recognise(
        self, names: Mapping[Path, str], on_progress: OnProgress
    ) -> list[File | Problem]:
        with self._space.db.read() as db:
            runs = [] if self._rescore else self.run.alike(db)
        named, files = list(names.items()), []
        for part in sliced(named, _LOOKED_UP_AT_ONCE):
            files += recognise(self._space, part, runs)
            if len(named) > _LOOKED_UP_AT_ONCE:
                on_progress(Progress("Looking for photos scored before", len(files), len(named)))
        return files

    def _photos(
        self, files: list[File | Problem], tell: OnProgress, stop: Event | None
    ) -> Iterator[_Photo]:
        new = {}
        for path, name, _, earlier in (one for one in files if isinstance(one, File)):
            if earlier:
                self.run.zooms.note(self.run.folder(path, name), earlier.trust.zoom)
            else:
                new[path] = name
        self.run.photos = len(new)
        results = self.run.score(new, tell, new) if new else iter(())
        for done, (file, stored) in enumerate(self._with_stored(files), 1):
            if stop and stop.is_set():
                return
            photo: _Photo | Problem
            if isinstance(file, Problem):
                photo = file
            elif known := file.earlier:
                moved = self._moved(known.photo_id, file)
                photo = moved or _Photo(file, known.hash, known.frame, known.trust, stored)
            else:
                photo = _newly_scored(file, next(results))
            self._reached = done
            tell(Progress("Scoring", done, len(files)))
            if isinstance(photo, Problem):
                self.unusable[photo.source] = photo
            else:
                self.unusable.pop(photo.file.name, None)
                yield photo

    def _frames(
        self, walks: list[WalkSource], tell: OnProgress, stop: Event | None
    ) -> Iterator[_Photo]:
        follower = Follower(self._space, self.run, self._rescore, tell)
        for walk in walks:
            if stop and stop.is_set():
                return
            self.unusable.pop(walk.name, None)
            frames, problems = follower.frames(walk)
            self.unusable |= {one.source: one for one in problems}
            video, self._reached = None if walk.frames else walk.path, self._reached + 1
            if frames:
                self.walks.append(ScoredWalk(walk.title, bool(video), len(frames)))
            stored = self._with_stored([frame.file for frame in frames])
            for (file, view, scored), (_, guesses) in zip(frames, stored, strict=True):
                known = scored or file.earlier
                assert known is not None
                said = (
                    known.hash,
                    known.frame,
                    known.trust,
                    guesses_of(scored) if scored else guesses,
                )
                yield _Photo(file, *said, view=view, video=video)

    def _moved(self, photo_id: int, file: File) -> Problem | None:
        """A photo that is renamed during a watch must not be picked and counted twice."""
        if (first := self.listed.get(photo_id)) and not first.path.exists():
            return Problem(
                file.name, f"moved here after it was scored; the table has it as {first.name}"
            )
        return None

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

    def _store(self, db: Connection, turn: list[_Photo], queuer: DoubtQueuer) -> list[Sighting]:
        rows = note_photos(db, [(p.hash, p.file.name, p.frame, p.file.path) for p in turn])
        ids = [rows[photo.hash].id for photo in turn]
        move_photos(db, ids, self.site)
        by = [self._predicted_by(photo) for photo in turn]
        fresh: list[Guessed] = []
        old: list[Guessed] = []
        for photo, photo_id, run in zip(turn, ids, by, strict=True):
            (old if run else fresh).append(photo.guessed(photo_id, self.run.crops))
        recorded = iter(self.run.record_all(db, fresh))
        rejudged = iter(judge(db, self.run.gate, old))
        sightings = []
        entries: list[tuple[int, int, str, int, int]] = []
        for photo, photo_id, run in zip(turn, ids, by, strict=True):
            found = next(rejudged) if run else next(recorded)
            seen = _sighting(photo, photo_id)
            if photo_id not in self.listed:
                self.listed[photo_id] = photo.file
                counted = photo.view.here(found) if photo.view else found
                # A frame whose fruit all count elsewhere would pass for a photo without any.
                if counted or not photo.view:
                    queuer.weigh(db, seen, counted)
            sightings.append(seen)
            place = self.run.id, self.photos + len(entries)
            entries.append((*place, seen.name, photo_id, run or self.run.id))
        visits = [self._visits.of(p.origin, p.file.name, rows[p.hash].captured) for p in turn]
        list_files(db, entries, visits)
        views = {at: asdict(p.view) for at, p in enumerate(turn, self.photos) if p.view}
        note_views(db, self.run.id, views)
        note_files(db, [_file_row(*pair) for pair in zip(turn, ids, strict=True)])
        self.photos += len(turn)
        self.skipped += sum(photo.file.earlier is not None for photo in turn)
        return sightings

    def _paint(self, painter: Painter, turn: list[_Photo], seen: list[Sighting]) -> None:
        pairs = zip(turn, seen, strict=True)
        guessed = [photo.guessed(one.photo_id, self.run.crops) for photo, one in pairs]
        with self._space.db.read() as db:
            own_sites = select(photo_rows.c.site_id).where(
                among(photo_rows.c.id, [one.photo_id for one in seen])
            )
            gate = self.gate_for(db, set(db.scalars(own_sites)))
            lists = pick_lists(db, gate, guessed, self.run.model_ids)
        lists = [
            p.view.counted(own)[0] if p.view else own for p, own in zip(turn, lists, strict=True)
        ]
        painted = [
            Painted(one, photo.preview, photo.frame.width, own.fruit)
            for one, photo, own in zip(seen, turn, lists, strict=True)
        ]
        consume(on_all_cores(painter.paint, painted))

    @staticmethod
    def _predicted_by(photo: _Photo) -> int | None:
        """Superseded predictions are stored again, since the pages show a photo's latest."""
        earlier = photo.file.earlier
        return earlier.run if earlier and not earlier.superseded else None


def _newly_scored(file: File, scored: ScoredPhoto | Problem) -> _Photo | Problem:
    if isinstance(scored, Problem):
        return Problem(file.name, scored.cause)
    said = scored.hash, scored.frame, scored.trust, guesses_of(scored)
    return _Photo(file, *said, miniature(scored.preview), scored.preview)


def _sighting(photo: _Photo, photo_id: int) -> Sighting:
    path, name = photo.file.path, photo.file.name
    return Sighting(photo_id, path, name, photo.hash, photo.trust, photo.miniature)


def _file_row(photo: _Photo, photo_id: int) -> dict[str, Any]:
    size, stamp = photo.file.stamp
    place = {"path": storable(str(photo.file.path)), "size": size, "stamp": stamp}
    return place | {"photo_id": photo_id}
