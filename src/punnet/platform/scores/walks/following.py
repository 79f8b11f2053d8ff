"""Scores a walk's frames and follows its fruit, or finds that an earlier run has."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from more_itertools import chunked
from sqlalchemy import select

from punnet.core.boxes import Box
from punnet.core.errors import BadPhoto, Problem
from punnet.core.images import Frame, content_hash
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import DETECTOR, ScoredPhoto
from punnet.db.people_said import known_photos
from punnet.db.photos import KEPT
from punnet.db.scorings import frames_of_walk, latest_among, stored_trust
from punnet.db.tables import photos
from punnet.decision.pick_list import KnownPhoto
from punnet.decision.tracking.census import Tracked
from punnet.platform.modelling.runs import ScoringRun
from punnet.platform.scores.already_scored import Earlier, File, Stamp, stamp_of
from punnet.platform.scores.walks.finding import WalkSource
from punnet.platform.scores.walks.frames import FrameView
from punnet.platform.scores.walks.playback import Marks, copy_name, frame_file
from punnet.platform.workspace import Workspace, cache
from punnet.scoring.footage import read_footage
from punnet.scoring.walks import Walk

_ENDS = 1 << 20
_LOOKED_UP_AT_ONCE = 500
# Matches no file, so a frame that is later scored alone doesn't get a walk's pooled grades.
_NO_STAMP = Stamp(0, "")


class WalkFrame(NamedTuple):
    """A frame to list. It is not `scored` if its `file` has an earlier run's predictions."""

    file: File
    view: FrameView
    scored: ScoredPhoto | None


_Frames = tuple[list[WalkFrame], list[Problem]]


@dataclass(frozen=True)
class Follower:
    """Unless told to `rescore`, it leaves the walks that a run like this one has followed."""

    space: Workspace
    run: ScoringRun
    rescore: bool
    on_progress: OnProgress

    def frames(self, source: WalkSource) -> _Frames:
        """All of a folder's frames, or those of a video that count a fruit; and what failed."""
        if DETECTOR not in self.run.models:
            return [], [Problem(source.name, "a video, while these pictures are taken for crops")]
        try:
            key = _key_of(source)
            if not self.rescore and (earlier := self._earlier(source, key)):
                return earlier
            with cache.scratch(self.space) as scratch:
                if source.frames is None:
                    return self._of_video(source, key, scratch)
                return self._of_folder(source, source.frames, key, scratch)
        except BadPhoto as error:
            return [], [Problem(source.name, str(error))]

    def _of_folder(
        self, source: WalkSource, names: Mapping[Path, str], key: str, scratch: Path
    ) -> _Frames:
        counted, _, problems = self._followed(source, names, scratch)
        frames: list[WalkFrame] = [
            WalkFrame(
                File(photo.path, names[photo.path], _NO_STAMP, None),
                FrameView(key, self.run.id, len(names), None, tracked),
                photo,
            )
            for photo, tracked in counted
        ]
        return frames, problems

    def _of_video(self, source: WalkSource, key: str, scratch: Path) -> _Frames:
        copy = scratch / "copy.mp4"
        seconds, recorded, damage = read_footage(source.path, scratch, copy, self.on_progress)
        names = {path: _frame_name(source, second) for path, second in seconds.items()}
        counted, known, problems = self._followed(source, names, scratch)
        if problems:
            raise BadPhoto(problems[0].cause)
        cache.VIDEOS.move_in(self.space, copy, copy_name(key))
        Marks.of(counted, seconds, damage).keep(self.space, key, self.run.id)
        kept = [
            (photo, tracked)
            for at, (photo, tracked) in enumerate(counted)
            if any(one.here for one in tracked) or _by_person(known.get(at, KnownPhoto()))
        ] or counted[:1]  # A row with no fruit is a result too.
        frames: list[WalkFrame] = []
        for photo, tracked in kept:
            second, file = round(seconds[photo.path], 3), frame_file(self.space, photo.hash)
            cache.FRAMES.move_in(self.space, photo.path, file.name)
            taken = recorded and recorded + timedelta(seconds=int(second))
            frames.append(
                WalkFrame(
                    File(file, names[photo.path], _NO_STAMP, None),
                    FrameView(key, self.run.id, len(kept), second, tracked),
                    replace(photo, path=file, frame=replace(photo.frame, captured=taken)),
                )
            )
        return frames, _rest_of(source, damage)

    def _followed(
        self, source: WalkSource, names: Mapping[Path, str], scratch: Path
    ) -> tuple[list[tuple[ScoredPhoto, list[Tracked]]], dict[int, KnownPhoto], list[Problem]]:
        """The frames with their fruit, what the project knows of them, and those that failed."""
        problems: list[Problem] = []

        def scored() -> Iterator[ScoredPhoto]:
            stage = f"Following the fruit in {source.title}"
            results = zip(
                names.values(), self.run.score(names, self.on_progress, names), strict=True
            )
            for done, (name, photo) in enumerate(results, 1):
                self.on_progress(Progress(stage, done, len(names)))
                if isinstance(photo, Problem):
                    problems.append(Problem(name, photo.cause))
                else:
                    yield photo

        self.run.photos = len(names)
        in_force = self.run.models[DETECTOR].card.in_force(self.space.settings.detection)
        walk = Walk(scored(), in_force.confidence, scratch)
        known = self._known([photo.hash for photo in walk.photos])
        return list(walk.count(known)), known, problems

    def _known(self, hashes: Sequence[str]) -> dict[int, KnownPhoto]:
        """By place, the frames that are in the project, as those that were queued are."""
        found: dict[int, KnownPhoto] = {}
        places = {own: at for at, own in reversed(list(enumerate(hashes)))}
        with self.space.db.read() as db:
            for part in chunked(places, _LOOKED_UP_AT_ONCE):
                query = select(*photos.c["id", "hash"]).where(photos.c.hash.in_(part), KEPT)
                ids = {row.id: places[row.hash] for row in db.execute(query)}
                found |= {ids[own]: known for own, known in known_photos(db, ids).items()}
        return found

    def _earlier(self, source: WalkSource, key: str) -> _Frames | None:
        """None if any of it is missing, or if people have spoken of a fruit in a lesser view."""
        with self.space.db.read() as db:
            runs = self.run.alike(db)
            rows = frames_of_walk(db, key, runs)
            views = [FrameView.of(row.view) for row in rows]
            if not views or len(views) < views[0].frames:
                return None
            rows, views = rows[: views[0].frames], views[: views[0].frames]
            trust = stored_trust(db, [(row.photo_id, row.predicted_by) for row in rows])
            latest = latest_among(
                db, [row.photo_id for row in rows], [r.predicted_by for r in rows]
            )
        for at, photo in self._known([row.hash for row in rows]).items():
            if any(one and not one.here for one in views[at].tracked(_by_person(photo))):
                return None
        if source.frames is not None:
            files, damage = list(source.frames.items()), None
        else:
            names = (_frame_name(source, view.second or 0) for view in views)
            files = [(frame_file(self.space, r.hash), n) for r, n in zip(rows, names, strict=True)]
            marks = Marks.read(self.space, key, views[0].run)
            copy = cache.VIDEOS.folder(self.space) / copy_name(key)
            if not (marks and copy.exists() and all(path.exists() for path, _ in files)):
                return None
            damage = marks.damage
        frames: list[WalkFrame] = []
        for (path, name), row, view in zip(files, rows, views, strict=True):
            known = row.photo_id, row.hash, Frame(row.width, row.height)
            by = trust[row.photo_id, row.predicted_by], row.predicted_by, latest[row.photo_id][1]
            frames.append(WalkFrame(File(path, name, _NO_STAMP, Earlier(*known, *by)), view, None))
        return frames, _rest_of(source, damage)


def _key_of(source: WalkSource) -> str:
    """A video is known by its size and its two ends, so that a season's need not all be read."""
    if source.frames is not None:
        return content_hash(repr([(path, stamp_of(path)) for path in source.frames]).encode())
    if isinstance(stamp := stamp_of(source.path), str):
        raise BadPhoto(stamp)
    try:
        with source.path.open("rb") as file:
            digest = hashlib.sha256(b"%d " % stamp.size + file.read(_ENDS))
            file.seek(-min(_ENDS, stamp.size), os.SEEK_END)
            digest.update(file.read())
    except OSError as error:
        raise BadPhoto(error.strerror) from None
    return digest.hexdigest()


def _frame_name(video: WalkSource, second: float) -> str:
    return f"{video.name}/{round(second, 3):07.2f}.jpg"


def _rest_of(video: WalkSource, damage: str | None) -> list[Problem]:
    cause = f"{damage}; the fruit before that is counted"
    return [Problem(f"The rest of {video.name}", cause)] if damage else []


def _by_person(photo: KnownPhoto) -> list[Box]:
    return [fruit.xyxy for fruit in photo.fruit if fruit.by_person]
