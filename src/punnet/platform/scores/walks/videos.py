"""A run's videos, for the page that plays them with their marks."""

from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.db.scorings import listed_photos, videos_listed
from punnet.platform.scores.counts import RunCounts
from punnet.platform.scores.walks.frames import FrameView
from punnet.platform.scores.walks.playback import Marks, copy_name
from punnet.platform.workspace import Workspace, cache

_GONE = "The project's copy of this video has been cleared away. Score the video again to play it."


@dataclass(frozen=True, slots=True)
class ListedVideo:
    """Its frames are the run's photos from `position` on."""

    position: int
    name: str


@dataclass(frozen=True, slots=True)
class PlayedFruit:
    """It is counted at `second`, in the frame at `position` of the run."""

    track: int
    second: float
    position: int
    decision: str
    reasons: tuple[str, ...]
    grades: dict[str, str]


@dataclass(frozen=True, slots=True)
class Playback:
    """The boxes of the `marks` are in frames of `width` × `height`."""

    width: int
    height: int
    marks: Marks
    fruit: list[PlayedFruit]


def videos_of(space: Workspace, run: int) -> list[ListedVideo]:
    with space.db.read() as db:
        rows = videos_listed(db, run)
    return [ListedVideo(row.position, row.name.rpartition("/")[0]) for row in rows]


def playable_copy(space: Workspace, run: int, position: int) -> Path:
    file = cache.VIDEOS.folder(space) / copy_name(_first_view(space, run, position).walk)
    if not file.is_file():
        raise PunnetError(_GONE)
    return file


def playback(counts: RunCounts, position: int) -> Playback:
    """With only the fruit that the viewer may see, and no mark on a held-out frame."""
    listing = counts.listing
    view = _first_view(listing.space, listing.run.id, position)
    playable_copy(listing.space, listing.run.id, position)
    if (marks := Marks.read(listing.space, view.walk, view.run)) is None:
        raise PunnetError(_GONE)
    own = range(position, position + view.frames)
    frames = [
        photo
        for photo, _ in listing.photos(
            list(takewhile(own.__contains__, counts.positions(position)))
        )
    ]
    fruit = [
        PlayedFruit(
            track.track, photo.second or 0, photo.position, one.decision, one.reasons, one.grades
        )
        for photo in frames
        for one, track in zip(photo.fruit, photo.tracks, strict=True)
        if track
    ]
    with listing.space.db.read() as db:
        listed = listed_photos(db, listing.run.id, own)
    held_out = {row.view["second"] for row in listed} - {photo.second for photo in frames}
    pairs = zip(marks.seconds, marks.boxes, strict=True)
    marks = replace(marks, boxes=[[] if second in held_out else boxes for second, boxes in pairs])
    size = (frames[0].width, frames[0].height) if frames else (1, 1)
    return Playback(*size, marks, sorted(fruit, key=lambda one: one.track))


def _first_view(space: Workspace, run: int, position: int) -> FrameView:
    with space.db.read() as db:
        views = {row.position: row.view for row in videos_listed(db, run)}
    if position not in views:
        raise PunnetError(f"Run {run} has no such video. Choose one from its list.")
    return FrameView.of(views[position])
