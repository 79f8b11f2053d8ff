"""How unlike the training photos a photo looks, from its colours and the grain of its detail.

It needs no network, so it is the same for every detector, zoom and runtime.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.crops import resize
from punnet.core.images import Pixels

Values = NDArray[np.float64]

THUMBNAIL = 128
MIN_SCENES = 10
_WAVES = 192
# So few stay in the processor's cache, and BLAS starts no threads for them.
_SPOTS_AT_ONCE = 256
# How far apart two spots must be to differ: in L, a and b, then in the logarithm of their edges.
_STEPS = np.array([50, 10, 14, 0.67, 0.67])
_SHRINKAGE = 0.03
_FOLDS = 10
# The edge of the familiar, in standard deviations of the training photos' own log distances.
_DEVIATIONS = 2.4
# The fewer the scenes, the less they show of their kind. This many double the deviations.
_FEW_SCENES = 8


def appearance(pixels: Pixels) -> Values:
    """(192,) how much of an (H, W, 3) RGB picture is each mix of colour and grain."""
    lab = cv2.cvtColor(resize(pixels, THUMBNAIL, THUMBNAIL), cv2.COLOR_RGB2LAB)
    slopes = (cv2.Sobel(lab[..., 0], cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    edges = [np.log(cv2.blur(np.abs(slope), (5, 5)) + 8) for slope in slopes]
    spots = np.dstack([lab, *edges])[::2, ::2].reshape(-1, len(_STEPS))
    frequencies, phases = _waves()
    total = np.zeros(_WAVES)
    for part in np.split(spots, len(spots) // _SPOTS_AT_ONCE):
        angles = part @ frequencies + phases
        total += np.cos(angles, out=angles).sum(axis=0)
    return total / len(spots)


@cache
def _waves() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Fourier features (Rahimi and Recht, 2007), whose mean is a smooth histogram of the spots.

    They are spread by arithmetic, since a random stream may change with NumPy's version.
    """
    spread = np.arange(1, _WAVES + 1) * np.sqrt([2, 3, 5, 7, 11, 13])[:, None] % 1
    frequencies = np.vectorize(NormalDist().inv_cdf)(spread[1:]) / _STEPS[:, None]
    return frequencies.astype(np.float32), (2 * np.pi * spread[0]).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Familiar:
    """A Gaussian over appearances, whose `whitening` makes 1 the edge of the familiar.

    It `expects_fruit` if nearly every training photo has some. `fruit_side` is the median fruit's
    side as the detector saw it, in pixels, or 0 if there were none.
    """

    mean: Values
    whitening: Values
    expects_fruit: bool = False
    fruit_side: float = 0

    @classmethod
    def fit(cls, appearances: Values, scenes: Sequence[int]) -> Self:
        """From (N, D) training photos. The edge comes from scenes that the fit has not seen."""
        numbers = np.unique(scenes, return_inverse=True)[1]
        folds = numbers % _FOLDS
        afresh = [
            cls._gaussian(appearances[folds != fold]).strangeness(appearances[folds == fold])
            for fold in np.unique(folds)
        ]
        # Quantiles, so that a few photos from another farm don't make everything familiar.
        low, middle, high = np.quantile(np.log(np.concatenate(afresh) + 1), (0.16, 0.5, 0.84))
        deviations = _DEVIATIONS * (1 + _FEW_SCENES / (numbers.max() + 1))
        whole = cls._gaussian(appearances)
        return cls(whole.mean, whole.whitening / np.exp(middle + deviations * (high - low) / 2))

    @classmethod
    def _gaussian(cls, appearances: Values) -> Self:
        spread = appearances.std(axis=0)
        spread += max(0.05 * spread.mean(), 1e-3)
        shrunk = np.cov((appearances / spread).T) + _SHRINKAGE * np.eye(len(spread))
        whitening = np.linalg.cholesky(np.linalg.inv(shrunk)) / spread[:, None]
        return cls(appearances.mean(axis=0), whitening)

    def strangeness(self, appearances: Values) -> Values:
        """The Mahalanobis distance of each of (..., D) appearances. Above 1 is unfamiliar."""
        return np.asarray(np.linalg.norm((appearances - self.mean) @ self.whitening, axis=-1))
