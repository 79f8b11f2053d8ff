"""Tells whether one photo was made from another: resized, flipped, turned, cropped or recoloured.

A photo is shrunk to a grey sketch. Each triangle of the sketch's most marked spots spans a patch
that looks the same under any affine change, and gives a 64-bit code. Codes only suggest a copy:
`is_copy` lays one sketch over the other and compares them.
"""

import hashlib
import itertools
import struct
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.crops import resize
from punnet.core.images import Pixels
from punnet.decision.copies import landmarks
from punnet.decision.copies.landmarks import LANDMARK, Landmarks, landmarks_of

SIDE = 64
CODED = np.dtype([("code", "<u8"), ("corners", "u1", (3, 2))])
Floats = NDArray[np.float32]

_SIZE = struct.Struct("<2H")
_SPOTS, _MARGIN = 16, 4
# Sizes of spots, and how many codes each gives. A crop's large spots are its original's small ones.
_SCALES = ((1.08, 48), (0.8, 48))
_STEPS = 256 // SIDE  # Corners are stored in quarter pixels.
_NEAR, _MIN_NEAR_CODES, _MIN_SPOTS_FITTED = 9, 4, 5
_MIN_OVERLAP = 0.4
_WORTH_ALIGNING, _ALIKE, _SAME = 0.3, 0.6, 0.97
_MIN_SHARED_DETAIL = 0.35

_NEIGHBOURS = np.array([y * SIDE + x for y in (-1, 0, 1) for x in (-1, 0, 1)])
# Triples of spots, those of the most marked spots first.
_TRIPLES = np.array(sorted(itertools.combinations(range(_SPOTS), 3), key=lambda t: t[::-1]))
_EQUILATERAL = np.array([[0, 0.577, 1], [-0.5, -0.289, 1], [0.5, -0.289, 1]])
_GRID = [(x, y, 1) for y in np.linspace(-0.6, 0.6, 8) for x in np.linspace(-0.6, 0.6, 8)]
# (64, 3): the patch's points as weights of a triangle's corners.
_PATCH = (np.array(_GRID) @ np.linalg.inv(_EQUILATERAL)).astype(np.float32)
# Random ±1 directions, drawn from a hash so that no NumPy release can change them.
_BITS = np.unpackbits(np.frombuffer(hashlib.shake_128(b"punnet").digest(512), np.uint8))
# Broad shading would decide most bits, and unlike photos would share codes; so raise the detail.
_GAIN = np.minimum(np.hypot(*np.indices((8, 8))), 6) ** 1.2
_DIRECTIONS = np.stack(
    [cv2.idct(_GAIN * (bits * 2.0 - 1)).ravel() for bits in _BITS.reshape(64, 8, 8)], axis=1
).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Look:
    """`codes` is an array of `CODED`; `sketch` is a grey JPEG of `SIDE` × `SIDE`.

    `landmarks` has the width and height of the photo's miniature, then an array of `LANDMARK`.
    """

    codes: bytes
    sketch: bytes
    landmarks: bytes

    def coded(self) -> NDArray[Any]:
        return np.frombuffer(self.codes, CODED)

    def shades(self) -> Floats:
        sketch = cv2.imdecode(np.frombuffer(self.sketch, np.uint8), cv2.IMREAD_GRAYSCALE)
        return np.asarray(sketch, np.float32)

    def size(self) -> tuple[int, int]:
        return _SIZE.unpack_from(self.landmarks)

    def marked(self) -> Landmarks:
        return np.frombuffer(self.landmarks[_SIZE.size :], LANDMARK)

    def search_codes(self) -> NDArray[np.uint64]:
        """What an index finds it by."""
        return np.concatenate([self.coded()["code"], self.marked()["code"]])


def miniature(pixels: Pixels) -> Pixels:
    """All that a look is made from: the photo in its own shape, shrunk if it is large."""
    zoom = min(1, landmarks.SIDE / max(pixels.shape[:2]))
    return resize(pixels, *(max(1, round(side * zoom)) for side in pixels.shape[1::-1]))


def look_of(pixels: Pixels) -> Look:
    """The look of an (H, W, 3) RGB photo of any size."""
    grey = cv2.cvtColor(miniature(pixels), cv2.COLOR_RGB2GRAY)
    sketch = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    shades = sketch.astype(np.float32)
    coded = np.concatenate([_coded(shades, *scale) for scale in _SCALES])
    jpeg = cv2.imencode(".jpg", sketch, (cv2.IMWRITE_JPEG_QUALITY, 70))[1]
    marked = _SIZE.pack(*grey.shape[::-1]) + landmarks_of(grey).tobytes()
    return Look(coded.tobytes(), jpeg.tobytes(), marked)


def is_copy(first: Look, second: Look) -> bool:
    """Whether the two show the same picture over much of their area."""
    alike, detail = agreement(first, second)
    if alike > _SAME and detail <= _MIN_SHARED_DETAIL:
        # Any two round fruit on a plain ground can be warped onto each other, so allow no warp.
        return _overlay(first.shades(), second.shades(), np.eye(2, 3))[0] > _SAME
    return alike > _ALIKE and detail > _MIN_SHARED_DETAIL


def agreement(first: Look, second: Look) -> tuple[float, float]:
    """The correlation of the aligned sketches' detail, and how much detail they share, up to 1."""
    warp = _warp(first.coded(), second.coded())
    if warp is None:
        return 0, 0
    if abs(np.linalg.det(warp[:, :2])) < 1:  # Shrink the closer view; enlarging would blur.
        first, second, warp = second, first, cv2.invertAffineTransform(warp).astype(np.float32)
    wide, close = first.shades(), second.shades()
    found = _overlay(wide, close, warp)
    if not _WORTH_ALIGNING < found[0] < _SAME:
        return found
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.002)
    edges = [_blur(shades, 1) - _blur(shades, 4) for shades in (wide, close)]
    try:
        refined = cv2.findTransformECC(edges[0], edges[1], warp, cv2.MOTION_AFFINE, stop)[1]
    except cv2.error:  # its way of saying that they don't align
        return found
    return max(found, _overlay(wide, close, refined))


def _coded(shades: Floats, scale: float, most: int) -> NDArray[Any]:
    triangles = _triangles(_spots(shades, scale), most)
    coded = np.zeros(len(triangles), CODED)
    if len(triangles):
        coarse = _blur(shades, 1.2 * scale) - cv2.blur(shades, (int(25 * scale) | 1,) * 2)
        points = _PATCH @ triangles
        patches = cv2.remap(coarse, points[..., 0], points[..., 1], cv2.INTER_LINEAR)
        coded["code"] = np.packbits(patches @ _DIRECTIONS > 0, axis=1).view("<u8")[:, 0]
        coded["corners"] = (triangles * _STEPS).round()
    return coded


def _spots(shades: Floats, scale: float) -> Floats:
    """(N, 2) x and y of light and dark spots, the most marked first."""
    strength = np.abs(_blur(shades, 1.8 * scale) - _blur(shades, 3.8 * scale))
    peaks = (strength == cv2.dilate(strength, np.ones((5, 5), np.uint8))) & (strength > 0.5)
    y, x = np.add(np.nonzero(peaks[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]), _MARGIN)
    around = strength.ravel()[(y * SIDE + x)[:, None] + _NEIGHBOURS]
    up_left, up, up_right, left, peak, right, down_left, down, down_right = around.T
    across, along = 2 * peak - left - right + 1e-3, 2 * peak - up - down + 1e-3
    twist = (up_left + down_right - up_right - down_left) / 4
    # Curvature both ways tells a spot from an edge, and central spots outlast a crop.
    central = np.exp(-((x - (SIDE - 1) / 2) ** 2 + (y - (SIDE - 1) / 2) ** 2) / (22 * scale) ** 2)
    best = np.argsort((twist**2 - across * along) * central)[:_SPOTS]
    spots = np.stack([x + (right - left) / 2 / across, y + (down - up) / 2 / along], axis=1)
    return np.asarray(spots[best], np.float32)


def _triangles(spots: Floats, most: int) -> Floats:
    """(N, 3, 2) well-shaped triangles, their corners in order of the opposite side's length."""
    corners = spots[_TRIPLES[_TRIPLES[:, 2] < len(spots)][: 3 * most]]
    sides = corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]]
    squares = sides[..., 0] ** 2 + sides[..., 1] ** 2
    longest = np.maximum(np.maximum(squares[:, 0], squares[:, 1]), squares[:, 2])
    area = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0])
    kept = np.flatnonzero((area > longest / 4) & (longest > 10**2) & (longest < 45**2))
    kept = kept[:most]
    return np.asarray(corners[kept[:, None], np.argsort(squares[kept], axis=1)])


def _warp(first: NDArray[Any], second: NDArray[Any]) -> Floats | None:
    """The (2, 3) map from the first sketch to the second that most of the nearest codes back."""
    if min(len(first), len(second)) < _MIN_NEAR_CODES:
        return None
    distances = np.bitwise_count(first["code"][:, None] ^ second["code"])
    nearest = distances.argmin(axis=1)
    least = distances[np.arange(len(first)), nearest]
    if np.count_nonzero(least <= _NEAR) < _MIN_NEAR_CODES:  # where most false suggestions end
        return None
    own = np.argsort(least, kind="stable")[:8]
    ends = second["corners"][nearest[own]] / _STEPS
    starts = np.concatenate([first["corners"][own] / _STEPS, np.ones((len(own), 3, 1))], axis=2)
    guesses = np.linalg.solve(starts, ends)
    starts, ends = starts.reshape(-1, 3), ends.reshape(-1, 2)
    fits = np.abs(starts @ guesses - ends).max(axis=2) < 3
    backed = fits[fits.sum(axis=1).argmax()]
    # Any guess fits its own three corners, which other triangles may share.
    if len({*map(tuple, starts[backed].tolist())}) < _MIN_SPOTS_FITTED:
        return None
    return np.ascontiguousarray(np.linalg.lstsq(starts[backed], ends[backed])[0].T, np.float32)


def _overlay(wide: Floats, close: Floats, warp: NDArray[Any]) -> tuple[float, float]:
    size, flags = (SIDE, SIDE), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shared = cv2.warpAffine(np.ones(size, np.float32), warp, size, flags=flags) > 0.99
    if shared.mean() < _MIN_OVERLAP:
        return 0, 0
    laid = cv2.warpAffine(close, warp, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
    one, other = _detail(wide)[shared], _detail(laid)[shared]
    common = float(one @ other)
    return common / (float(np.linalg.norm(one) * np.linalg.norm(other)) + 1e-6), common / len(one)


def _detail(shades: NDArray[Any]) -> Floats:
    """Fine detail at even contrast, so that a few strong edges can't outvote the rest."""
    fine = _blur(shades, 0.8) - _blur(shades, 2)
    return np.asarray(fine / (np.sqrt(_blur(fine * fine, 1.5)) + 1), np.float32)


def _blur(shades: NDArray[Any], sigma: float) -> Floats:
    blurred = cv2.GaussianBlur(shades, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
    return np.asarray(blurred, np.float32)
