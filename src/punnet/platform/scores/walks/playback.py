"""What the cache keeps of a scored video: its best frames, a copy to play, and marks to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from punnet.core.scored import ScoredPhoto
from punnet.decision.tracking.census import Tracked
from punnet.platform.workspace import Workspace, cache


def frame_file(space: Workspace, content_hash: str) -> Path:
    return cache.FRAMES.folder(space) / f"{content_hash}.jpg"


def copy_name(walk: str) -> str:
    return f"{walk}.mp4"


@dataclass(frozen=True, slots=True)
class Marks:
    """For each scored frame, its second, and each fruit's track and box in whole pixels.

    `damage` says why they end before the video does.
    """

    seconds: list[float]
    boxes: list[list[tuple[int, int, int, int, int]]]
    damage: str | None

    @staticmethod
    def of(
        frames: Sequence[tuple[ScoredPhoto, list[Tracked]]],
        seconds: Mapping[Path, float],
        damage: str | None,
    ) -> "Marks":
        def mark(one: Tracked) -> tuple[int, int, int, int, int]:
            x1, y1, x2, y2 = map(round, one.xyxy)
            return one.track, x1, y1, x2, y2

        times = [round(seconds[photo.path], 3) for photo, _ in frames]
        return Marks(times, [list(map(mark, tracked)) for _, tracked in frames], damage)

    @staticmethod
    def read(space: Workspace, walk: str, run: int) -> "Marks | None":
        data = cache.VIDEOS.read(space, f"{walk}-{run}.json")
        return _MARKS.validate_json(data) if data else None

    def keep(self, space: Workspace, walk: str, run: int) -> None:
        cache.VIDEOS.keep(space, f"{walk}-{run}.json", _MARKS.dump_json(self))


_MARKS = TypeAdapter(Marks)
