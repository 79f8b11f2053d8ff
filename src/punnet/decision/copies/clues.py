"""What a photo's name and time say about its scene."""

import re
from datetime import datetime, timedelta
from pathlib import PurePosixPath

BURST_SECONDS = 3
_DIGITS = 8


def name_order(name: str) -> str:
    """Sorts a photo beside the frames or tiles next to it, whichever folders they were dealt to.

    A name joins nothing. It only says which photos are worth comparing.
    """
    stem = PurePosixPath(name).stem.casefold()
    return re.sub(r"\d+", lambda number: number[0].zfill(_DIGITS), stem)


def burst_clues(captured: datetime) -> list[str]:
    """The seconds at which this photo's burst could have been opened, its own first."""
    offsets = sorted(range(-BURST_SECONDS, BURST_SECONDS + 1), key=abs)
    return [f"time:{(captured + timedelta(seconds=s)).isoformat()}" for s in offsets]
