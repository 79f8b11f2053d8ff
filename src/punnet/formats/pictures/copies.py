"""Tells whether two files hold the same picture."""

from pathlib import Path

import numpy as np

from punnet.core.crops import resize
from punnet.core.images import decode

# Saving a picture again moves the pixels of its thumbnail by less than this, out of 255.
_SAME_PICTURE = 8


def is_same_picture(first: Path | bytes, second: Path | bytes) -> bool:
    ours, theirs = (resize(decode(one, 64), 16, 16) for one in (first, second))
    return bool(np.abs(ours.astype(int) - theirs).mean() < _SAME_PICTURE)
