"""Pace and direction on melon's 80 real frames, which have parallax and lie a second apart.

People's boxes stand in for a detector, so that this measures the following alone. They give no
fruit an identity, so there is no true count.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.data import DATA
from benchmarks.figures import Figure
from punnet.core.images import Frame, decode, find_photos
from punnet.core.scored import DEFAULT_CONFIDENCE, ScoredPhoto
from punnet.scoring.walks import Walk

_CONFIDENCE = 0.8
# Of the picture's height. Smaller boxes are of the rows behind, which are labelled now and then.
_NEAR = 0.11


def figures(scratch: Path) -> Iterator[Figure]:
    files = {int(re.search(r"mp4-(\d+)", p.name)[1]): p for p in find_photos(DATA / "melon")}
    frames = [_labelled(files[number]) for number in sorted(files)]
    yield Figure("Melon: boxes in all frames", sum(len(frame.xyxy) for frame in frames))
    forwards = _count(frames, scratch)
    yield Figure("Melon: count", forwards[0])
    yield Figure("  in the near row", forwards[1])
    for name, order in {
        "the other way": frames[::-1],
        "there and back": frames + frames[-2::-1],
        "twice the pace, even frames": frames[::2],
        "twice the pace, odd frames": frames[1::2],
    }.items():
        change = 100 * (np.divide(_count(order, scratch), forwards) - 1)
        yield Figure(f"Melon, {name}: change", change[0], "%")
        yield Figure("  in the near row", change[1], "%")


def _labelled(path: Path) -> ScoredPhoto:
    pixels, labels = decode(path), path.parents[1] / "labels" / path.with_suffix(".txt").name
    rows = np.array(labels.read_text(encoding="utf-8").split(), float).reshape(-1, 5)
    centres, sizes = (rows[:, part] * pixels.shape[1::-1] for part in (slice(1, 3), slice(3, 5)))
    xyxy = np.hstack([centres - sizes / 2, centres + sizes / 2])
    sure = np.full(len(xyxy), _CONFIDENCE, np.float32)
    return ScoredPhoto(path, path.name, Frame(*pixels.shape[1::-1]), xyxy, sure, {}, pixels)


def _count(frames: Sequence[ScoredPhoto], scratch: Path) -> tuple[int, int]:
    """Of all fruit, and of the near ones."""
    heights = [
        (one.xyxy[3] - one.xyxy[1]) / photo.frame.height
        for photo, tracked in Walk(frames, DEFAULT_CONFIDENCE, scratch).count({})
        for one in tracked
        if one.here
    ]
    return len(heights), sum(height > _NEAR for height in heights)
