"""The shape index SMI_B and its four parts (cherry paper, Eqs. 6 to 10).

Departure: a pixel boundary is a staircase whose length depends on the resolution, so the
perimeter is that of the outline's first 16 harmonics, which does not.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.settings.thinning import ShapeIndex
from punnet.decision.thinning.outlines import Floats, Outline

SHAPE_COLUMNS = ("circularity", "compactness", "eccentricity", "irregularity", "smi")

_POINTS, _HARMONICS = 96, 16
_STEPS = np.arange(_POINTS) / _POINTS
_ORDERS = np.fft.fftfreq(_POINTS, 1 / _POINTS)
# An outline of fewer pixels than this has no shape to speak of.
_SHORTEST = 16


def measure_shapes(outlines: Sequence[Outline], index: ShapeIndex) -> Floats:
    """(N, 5): C, K, E, BI and SMI_B. NaN for an ellipse that stands in for a mask, and a speck."""
    shapes = np.full((len(outlines), len(SHAPE_COLUMNS)), np.nan)
    rims = {
        i: o.rim for i, o in enumerate(outlines) if o.rim is not None and len(o.rim) > _SHORTEST
    }
    if not rims:
        return shapes
    spectra = np.fft.fft([_evenly(rim) for rim in rims.values()]) * (abs(_ORDERS) <= _HARMONICS)
    curves = np.fft.ifft(spectra)
    smoothed = np.fft.ifft(spectra * np.exp(-0.5 * (2 * np.pi * index.smoothing * _ORDERS) ** 2))
    area = abs((curves.conj() * np.roll(curves, -1, axis=1)).imag.sum(axis=1)) / 2
    points = np.stack([curves.real, curves.imag], axis=-1).astype(np.float32)
    sides = np.array([cv2.minAreaRect(curve)[1] for curve in points])
    perimeter = _length(curves)
    c = np.minimum(4 * np.pi * area / perimeter**2, 1)
    k = np.minimum(area / np.maximum(sides.prod(axis=1), 1), 1)
    e = np.array([outlines[i].eccentricity for i in rims])
    bi = np.maximum(perimeter / _length(smoothed) - 1, 0)
    regularity = c**index.circularity * k**index.compactness * (1 - e) ** index.eccentricity
    smi = regularity / (1 + index.irregularity * bi) ** index.irregularity_power
    shapes[list(rims)] = np.column_stack([c, k, e, bi, smi])
    return shapes


def _evenly(rim: NDArray[np.int32]) -> NDArray[np.complex128]:
    """Points at equal distances around a closed boundary, as x + iy."""
    loop = np.concatenate([rim, rim[:1]]).astype(np.float64).view(np.complex128)[:, 0]
    along = np.zeros(len(loop))
    along[1:] = abs(loop[1:] - loop[:-1]).cumsum()
    return np.asarray(np.interp(_STEPS * along[-1], along, loop), np.complex128)


def _length(curves: NDArray[np.complex128]) -> Floats:
    return np.asarray(abs(np.roll(curves, -1, axis=1) - curves).sum(axis=1))
