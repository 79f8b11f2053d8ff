"""The fewest labels that training works with. Here, status can read them without loading torch."""

from collections.abc import Iterable

# Fruit on the complete photos of train, for any detector.
DETECTOR_FRUIT = 5
# With fewer complete photos in train, the quick detector does as well as a fully trained one.
FEW_PHOTOS = 20
# Unlabelled photos teach when there are so many, and until so many photos are complete.
POOL_PHOTOS, MANY_PHOTOS = 10, 60
# A grader needs this many grades at each of two levels.
GRADER_FRUIT_PER_LEVEL = 3
# Suggested grades need this many grades, and so many at each of two levels.
LIVE_GRADES, LIVE_GRADES_PER_LEVEL = 8, 2
# On fewer held-out scenes, resampling means nothing.
HELD_OUT_SCENES = 5
# The photos that are drawn to check a run.
CHECK_PHOTOS = 8


def has_two_levels(counts: Iterable[int], least: int) -> bool:
    """Whether two of the levels with these `counts` of grades have `least` each."""
    return sum(count >= least for count in counts) >= 2
