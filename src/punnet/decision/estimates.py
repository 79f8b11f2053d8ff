"""What a few labelled photos, drawn at random from a run, say of the whole run."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.9
_TAIL = (1 - CONFIDENCE) / 2
# What is added to each photo's count by the models: a share of their mean, and one fruit.
_BLEND = 0.1
# The draw is taken to have missed a photo whose count is off by this share of a photo's fruit.
_ODD_PHOTO = 1 / 3


@dataclass(frozen=True, slots=True)
class Proportion:
    """The truth lies from `low` to `high` in about CONFIDENCE of draws."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Estimate:
    """The models counted `found`, and people would count about `value`, or `low` to `high`."""

    found: int
    value: int
    low: int
    high: int


def corrected_count(
    found: ArrayLike, true: ArrayLike, found_in_all: int, photos: int, per_photo: float
) -> Estimate:
    """From the models' and people's (n,) counts in n of `photos` photos.

    `per_photo` is their mean count of all fruit, whatever kind is counted here.

    It is the ratio estimator of survey sampling, with the models' count blended with its mean over
    the run. The plain ratio is wild where they find few, which is where a check matters.
    """
    x, y = np.asarray(found, float), np.asarray(true, float)
    n, seen = len(x), round(y.sum())
    if not (rest := photos - n):
        return Estimate(found_in_all, seen, seen, seen)
    steady = _BLEND * found_in_all / photos + 1
    x, x_rest = x + steady, found_in_all - x.sum() + rest * steady
    ratio = y.sum() / x.sum()
    spread = ((y - ratio * x) ** 2).sum() / max(n - 1, 1)
    # A few photos may agree by luck, above all on a level that only some photos are full of.
    spread += (_ODD_PHOTO * max(per_photo, found_in_all / photos, 1)) ** 2 / n
    error = np.sqrt(spread * (n * (x_rest / x.sum()) ** 2 + rest))
    value, reach = ratio * x_rest, _student(n) * error
    # Counts are skewed, so the interval is even on a scale of square roots.
    root = np.sqrt(value + 1)
    low, high = (max(root + side * reach / (2 * root), 1) ** 2 - 1 for side in (-1, 1))
    return Estimate(found_in_all, seen + round(value), seen + int(low), seen + int(np.ceil(high)))


def share_of(part: ArrayLike, whole: ArrayLike, photos: int) -> Proportion | None:
    """From (n,) counts in n of `photos` photos; None if `whole` is 0 in all.

    Korn and Graubard's interval: fruit of one photo go together, so they count as fewer.
    """
    from scipy.special import betaincinv, ndtri

    hits, tries = np.asarray(part, float), np.asarray(whole, float)
    if not (size := tries.sum()):
        return None
    n, value = len(tries), float(hits.sum() / size)
    if n == photos:
        return Proportion(value, value, value)
    variance = ((hits - value * tries) ** 2).sum() * n / max(n - 1, 1) / size**2
    size = min(size, value * (1 - value) / variance) if variance > 1e-12 else size
    size *= (ndtri(1 - _TAIL) / _student(n)) ** 2 / (1 - n / photos)
    right, wrong = value * size, (1 - value) * size
    low = betaincinv(right, wrong + 1, _TAIL) if right else 0
    high = betaincinv(right + 1, wrong, 1 - _TAIL) if wrong else 1
    return Proportion(value, float(low), float(high))


def _student(n: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(n - 1, 1), 1 - _TAIL))
