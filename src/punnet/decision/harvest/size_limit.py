"""The gate's smallest fruit, from how large the labelled fruit appear."""

from collections.abc import Sequence
from statistics import median

# Fewer give a median that says more about those photos than about the shooting distance.
MIN_PHOTOS, MIN_FRUIT = 5, 30
# A box of a third of the usual area is a fruit about 1.7 times as far away as the usual one.
_OF_THE_MEDIAN = 1 / 3
# The medians of a few photos from one place can differ by up to this much.
_OTHER_DISTANCE = 2


def limit_elsewhere(limit: float, home: Sequence[float], there: Sequence[float]) -> float | None:
    """`limit` for a camera that is nearer or farther. None where fruit look about as large."""
    ratio = median(there) / median(home)
    return (
        None
        if 1 / _OTHER_DISTANCE < ratio < _OTHER_DISTANCE
        else min(1, float(f"{limit * ratio:.0e}"))
    )


def size_limit(scales: Sequence[float]) -> float:
    """From the shares of their photos that fruit cover. One digit is all that a sample supports."""
    return float(f"{median(scales) * _OF_THE_MEDIAN:.0e}")
