"""Finds a photo's landmarks: light and dark spots that another view of the scene would show too.

Each has a 128-bit code for the slopes around it, a cheap form of upright SIFT.
"""

import hashlib
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 256
LANDMARK = np.dtype([("code", "<u8"), ("more", "<u8"), ("x", "u1"), ("y", "u1")])
Landmarks = NDArray[Any]
Floats = NDArray[np.float32]

_MOST, _REGIONS, _MARGIN = 400, 5, 8
_FAINTEST = 0.5
_PLAIN, _MOST_PLAIN_CELLS = 0.05, 3
# Slopes of the logarithm are the same in sun and shade.
_SHADES = (np.log(np.arange(256) + 20) * 60).astype(np.float32)
_CELLS = np.array([-6, -2, 2, 6])
_ANGLES = np.arange(8) * np.pi / 4
_NEIGHBOURS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)])


def _directions() -> Floats:
    """(128, 128): each bit of a code says on which side of one column the slopes lie."""
    waves = [wave(k * _ANGLES) for k in (1, 2, 3) for wave in (np.cos, np.sin)]
    turns = np.array([np.ones(8), *waves, np.cos(4 * _ANGLES)])
    ripples = np.cos(np.pi * np.outer(np.arange(4), np.arange(4) + 0.5) / 4)
    basis = np.kron(turns, np.kron(ripples, ripples)).astype(np.float64)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    basis[[0, 2, 8, 48, 50, 56]] = 0  # These have the same sign for most spots.
    # Drawn from a hash, so that no NumPy release can change them.
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"landmarks").digest(2048), np.uint8))
    return np.asarray(basis.T @ (bits.reshape(128, 128) * 2.0 - 1), np.float32)


_DIRECTIONS = _directions()


def landmarks_of(grey: NDArray[Any]) -> Landmarks:
    """Those of an (H, W) photo of at most `SIDE` pixels each way."""
    if min(grey.shape) <= 2 * _MARGIN:
        return np.zeros(0, LANDMARK)
    shades = cv2.GaussianBlur(cv2.LUT(grey, _SHADES), (5, 5), 0.8)
    y, x = _spots(shades)
    slopes, width = _slopes(shades), grey.shape[1]
    cells = np.arange(8)[:, None, None] * grey.size + _CELLS[:, None] * width + _CELLS
    around = slopes.ravel().take((y * width + x)[:, None] + cells.ravel())
    # Every round fruit has much the same outline against a plain ground.
    steep = around.reshape(-1, 8, 16).sum(axis=1, dtype=np.uint16)
    plain = np.count_nonzero(steep <= _PLAIN * steep.max(axis=1, keepdims=True), axis=1)
    x, y, around = (values[plain <= _MOST_PLAIN_CELLS] for values in (x, y, around))
    # In stacks of a few rows, or BLAS would start threads of its own and leave them spinning.
    stacks = np.resize(np.sqrt(around, dtype=np.float32), (-(-len(x) // 8), 8, 128))
    bits = (stacks @ _DIRECTIONS).reshape(-1, 128)[: len(x)] > 0
    found = np.zeros(len(x), LANDMARK)
    found["code"], found["more"] = np.packbits(bits, axis=1).view("<u8").T
    found["x"], found["y"] = x, y
    return found


def _spots(shades: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows and columns. Regions take turns, or leaves against the sky would take every place."""
    height, width = shades.shape
    fine = cv2.GaussianBlur(shades, (7, 7), 0.9)
    relief = fine - cv2.GaussianBlur(fine, (11, 11), 2.1)
    strength = np.abs(relief)
    peaks = strength >= np.maximum(cv2.dilate(strength, np.ones((5, 5), np.uint8)), _FAINTEST)
    peaks[:_MARGIN] = peaks[-_MARGIN:] = peaks[:, :_MARGIN] = peaks[:, -_MARGIN:] = False
    at = np.flatnonzero(peaks)
    around = relief.ravel().take(at + (_NEIGHBOURS @ (width, 1))[:, None])
    up_left, up, up_right, left, peak, right, down_left, down, down_right = around
    across, along = 2 * peak - left - right, 2 * peak - up - down
    twist = (up_left + down_right - up_right - down_left) / 4
    # A spot on a straight edge could be anywhere along it.
    roundness = np.sqrt(np.maximum(across * along - twist**2, 0)) / (abs(across + along) + 1e-6)
    y, x = np.divmod(at[np.argsort(-abs(peak) * roundness)], width)
    region = y * _REGIONS // height * _REGIONS + x * _REGIONS // width
    order = np.argsort(region, kind="stable")
    rank = np.arange(len(order)) - np.searchsorted(region[order], region[order])
    best = order[np.argsort(rank, kind="stable")[:_MOST]]
    return y[best], x[best]


def _slopes(shades: NDArray[Any]) -> NDArray[Any]:
    """(8, H, W): how steeply the photo brightens in each direction, over a small cell."""
    across, down = (cv2.Sobel(shades, -1, x, 1 - x, ksize=1) for x in (1, 0))
    steepness = cv2.magnitude(across, down)
    slopes = np.empty((8, *shades.shape), np.uint8)
    for index, angle in enumerate(_ANGLES[:4]):
        along = cv2.addWeighted(across, np.cos(angle), down, np.sin(angle), 0)
        # Unsigned bytes clip at zero, which leaves the slopes within 45° of this direction.
        cv2.addWeighted(along, 12, steepness, -8.4, 0, slopes[index], cv2.CV_8U)
        cv2.addWeighted(along, -12, steepness, -8.4, 0, slopes[index + 4], cv2.CV_8U)
    return cv2.GaussianBlur(slopes.reshape(-1, shades.shape[1]), (7, 7), 1.9).reshape(slopes.shape)
