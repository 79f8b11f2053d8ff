"""Clues that two photos show one scene, and so belong in one split."""

import re
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from punnet.core.video import VIDEO_SUFFIXES

BURST_SECONDS = 3
_AUGMENTED = re.compile(r"(.+?)(?:_(?:jpe?g|png))?\.rf\.[0-9a-f]+")
# A video's frame, such as walk_mp4-0012 from Roboflow or Punnet, or walk_frame_0012.
_FRAME_MARKS = "|".join(["frame", *(suffix[1:] for suffix in VIDEO_SUFFIXES)])
_FRAME = re.compile(rf"(.+[-._](?:{_FRAME_MARKS}))[-_]?\d+")
# A numbered photo with a short second number, such as IMGP9329_12.
_TILE = re.compile(r"(.*[a-z].*\d{3})_\d{1,2}")


def name_clue(name: str) -> str | None:
    """What a video's frame, a tile or one of Roboflow's augmented copies was made from."""
    stem = PurePosixPath(name).stem.casefold()
    augmented = _AUGMENTED.fullmatch(stem)
    original = augmented[1] if augmented else stem
    if frame := _FRAME.fullmatch(original):
        return f"video:{frame[1]}"
    found = _TILE.fullmatch(original) or augmented
    return f"name:{found[1]}" if found else None


def burst_clues(captured: datetime) -> list[str]:
    """The seconds at which this photo's burst could have been opened, its own first."""
    offsets = sorted(range(-BURST_SECONDS, BURST_SECONDS + 1), key=abs)
    return [f"time:{(captured + timedelta(seconds=s)).isoformat()}" for s in offsets]
