"""Tells the walks among the files to score from the photos that stand alone."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.crops import resize
from punnet.core.errors import BadPhoto
from punnet.core.images import decode, read_frame
from punnet.core.video import is_video
from punnet.decision.copies.clues import name_order
from punnet.decision.tracking.motion import Spots, motion_between, spots_of
from punnet.scoring.parallel import on_all_cores

_LEAST_FRAMES, _PAIRS_TRIED, _LEAST_SHARE = 3, 8, 0.7
_MOST_SECONDS = 15
_SIDE, _SKETCH, _UNMOVED = 400, 96, 0.95
# Of the picture. Copies and a fixed camera's photos move less, and the tiles of a photo more.
_LEAST_MOVE, _MOST_MOVE = 0.02, 0.6
_LEAST_MATCHES = 40
_GAPS = (1, 3, 9, 27)


class WalkSource(NamedTuple):
    """A video, or a folder with its `frames` in order and their names."""

    path: Path
    name: str
    frames: dict[Path, str] | None = None

    @property
    def title(self) -> str:
        """A source's top folder has no name of its own, and an upload's is a token."""
        return self.name or "the top folder"


def find_walks(
    names: Mapping[Path, str], walk: bool | None
) -> tuple[dict[Path, str], list[WalkSource]]:
    """The photos that stand alone, and the walks.

    `walk` says whether each folder's photos are the frames of one. For None, a few are compared.
    """
    walks = [WalkSource(path, name) for path, name in names.items() if is_video(path)]
    alone = {path: name for path, name in names.items() if not is_video(path)}
    folders: dict[Path, list[Path]] = {}
    for path in alone if walk is not False else ():
        folders.setdefault(path.parent, []).append(path)
    ordered = [sorted(own, key=lambda path: name_order(path.name)) for own in folders.values()]
    judged = on_all_cores(lambda paths: walk or _overlap(paths), ordered)
    for folder, paths, is_walk in zip(folders, ordered, judged, strict=True):
        if is_walk:
            frames = {path: alone.pop(path) for path in paths}
            walks.append(WalkSource(folder, frames[paths[0]].rpartition("/")[0], frames))
    return alone, sorted(walks, key=lambda one: one.name)


def _overlap(paths: Sequence[Path]) -> bool:
    """Whether most photos show much of the next one's scene, from a camera that has moved.

    Three photos from the middle, or only their headers, are enough to rule out most folders.
    """

    @cache
    def seen(at: int) -> tuple[Spots, NDArray[np.float32]]:
        pixels = decode(paths[at], _SIDE)
        return spots_of(pixels), resize(pixels, _SKETCH, _SKETCH).astype(np.float32)

    @cache
    def moves_on(at: int) -> bool | None:
        """None in a pause."""
        with suppress(BadPhoto):
            for later in (at + gap for gap in _GAPS if at + gap < len(paths)):
                if not _taken_together(paths[at], paths[later]):
                    return False
                (spots, sketch), (later_spots, later_sketch) = seen(at), seen(later)
                # Rows of like fruit before a fixed camera match each other, and would seem to move.
                if cv2.matchTemplate(sketch, later_sketch, cv2.TM_CCOEFF_NORMED).item() > _UNMOVED:
                    continue
                motion = motion_between(spots, later_spots)
                if motion is None or len(motion.places) < _LEAST_MATCHES:
                    return False
                (turn, shift), size = motion.common, spots.size
                moves = (turn - 1) * motion.places + shift + motion.parallax
                if np.median(np.abs(moves)) >= _LEAST_MOVE:
                    move = motion.common.at(size / 2)
                    return max(abs(move.real / size.real), abs(move.imag / size.imag)) <= _MOST_MOVE
        return None

    middle = (len(paths) - _LEAST_FRAMES) // 2
    if middle < 0 or (moves_on(middle) is False and moves_on(middle + 1) is False):
        return False
    tried = np.unique(np.linspace(0, len(paths) - 2, _PAIRS_TRIED).round().astype(int)).tolist()
    answers = [answer for at in tried if (answer := moves_on(at)) is not None]
    return sum(answers) >= max(2, _LEAST_SHARE * len(answers))


def _taken_together(first: Path, second: Path) -> bool:
    one, other = read_frame(first), read_frame(second)
    apart = (
        abs(one.captured - other.captured).total_seconds() if one.captured and other.captured else 0
    )
    return (one.width, one.height) == (other.width, other.height) and apart <= _MOST_SECONDS
