"""Tells a folder of single-fruit crops from a folder of whole photos."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

from sqlalchemy import func, select

from punnet.core.errors import BadPhoto
from punnet.core.images import read_frame
from punnet.db.photos import KEPT
from punnet.db.tables import photos
from punnet.db.tallies import photo_counts
from punnet.platform.workspace import Workspace

_SAMPLE = 25
_LEEWAY = 1.5


def seem_crops(space: Workspace, files: Sequence[Path]) -> bool:
    """Whether these are as small as the project's own crops, and smaller than its whole photos.

    With no file to go by, they are crops if the project holds nothing else.
    """
    side = func.max(photos.c.width, photos.c.height)
    with space.db.read() as db:
        if not photo_counts(db).crops:
            return False
        largest_crop = db.execute(select(func.max(side)).where(KEPT, photos.c.crop)).scalar_one()
        smallest_photo = db.scalar(select(func.min(side)).where(KEPT, ~photos.c.crop))
    sides = []
    for path in files[:: len(files) // _SAMPLE + 1]:
        with suppress(BadPhoto):  # Scoring names it.
            frame = read_frame(path)
            sides.append(max(frame.width, frame.height))
    if not sides:
        return smallest_photo is None
    return median(sides) < min(_LEEWAY * largest_crop, smallest_photo or float("inf"))
