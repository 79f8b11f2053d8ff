"""Tells whether two photos overlap, as tiles of one photo and the frames of a moving camera do."""

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.decision.copies import likeness
from punnet.decision.copies.landmarks import Landmarks
from punnet.decision.copies.likeness import Look

# Places and moves are complex numbers, x + iy, in the pixels of a photo's miniature.
Points = NDArray[np.complex64]

# What stays put is a watermark, part of the vehicle or a fixed backdrop. Where the whole picture
# stays put, it is a copy.
_LEAST_MOVE = 6
_MOST_MATCHES = 128
_NEAREST, _FARTHEST, _SLACK, _PARALLAX, _BACKERS = 10, 64, 1.5, 0.15, 4
_PATCH, _LEAST_PATCHES, _LEAST_SPAN = 24, 9, 100
_SAME_CODE, _SAME_MOVE, _LEAST_SHIFTED, _LEAST_SHARE = 32, 2.5, 3, 0.1
_LEAST_PIXELS, _LEAST_CORRELATION, _MOST_DIFFERENCE = 20, 0.9, 8


def overlap(first: Look, second: Look) -> bool:
    """Whether part of one photo shows in the other, the same way up and about as large."""
    places, moves, distances = _matches(first.marked(), second.marked())
    return _is_shifted(first, second, moves[distances <= _SAME_CODE]) or _flows(places, moves)


def _matches(first: Landmarks, second: Landmarks) -> tuple[Points, Points, NDArray[np.uint8]]:
    """Landmarks that are each other's likest, best first: where, moved how, and how unlike."""
    if not (len(first) and len(second)):
        return np.zeros(0, np.complex64), np.zeros(0, np.complex64), np.zeros(0, np.uint8)
    # The fields are copied, since NumPy is several times slower on unaligned numbers.
    unlike = np.bitwise_count(first["code"].copy()[:, None] ^ second["code"].copy())
    unlike += np.bitwise_count(first["more"].copy()[:, None] ^ second["more"].copy())
    likest = unlike.argmin(axis=1)
    distances = unlike[np.arange(len(first)), likest]
    own = np.flatnonzero(distances == unlike.min(axis=0)[likest])
    own = own[np.unique(likest[own], return_index=True)[1]]
    own = own[np.argsort(distances[own], kind="stable")]
    places = _places(first)[own]
    moves = _places(second)[likest[own]] - places
    kept = np.flatnonzero(abs(moves) > _LEAST_MOVE)[:_MOST_MATCHES]
    return places[kept], moves[kept], distances[own[kept]]


def _flows(places: Points, moves: Points) -> bool:
    """Whether landmarks moved as their neighbours did, over much of the photo.

    Near leaves move further than far ones, so no one warp fits a moving camera's frames. A colour
    card or a label that is carried from plant to plant is too small to pass.
    """
    apart = abs(places[:, None] - places)
    alike = abs(moves[:, None] - moves) < _SLACK + _PARALLAX * apart
    backers = np.count_nonzero(alike & (apart > _NEAREST) & (apart < _FARTHEST), axis=1)
    x, y = places[backers >= _BACKERS].real, places[backers >= _BACKERS].imag
    patches = set(zip(x // _PATCH, y // _PATCH, strict=True))
    return len(patches) >= _LEAST_PATCHES and bool(max(np.ptp(x), np.ptp(y)) >= _LEAST_SPAN)


def _is_shifted(first: Look, second: Look, moves: Points) -> bool:
    """Whether one move lays equal pixels on each other. Tiles may share no more than a corner."""
    alike = abs(moves[:, None] - moves) < _SAME_MOVE
    votes = np.count_nonzero(alike, axis=1)
    if votes.max(initial=0) < _LEAST_SHIFTED:
        return False
    move = moves[alike[votes.argmax()]].mean()
    width, height = second.size()
    landed = _places(first.marked()) + move - complex(width, height) / 2
    inside = (abs(landed.real) < width / 2) & (abs(landed.imag) < height / 2)
    if votes.max() < _LEAST_SHARE * np.count_nonzero(inside):
        return False
    own, other = (np.divide(look.size(), likeness.SIDE) for look in (first, second))
    warp = np.column_stack([np.diag(own / other), (move.real, move.imag) / other])
    one, two = (cv2.GaussianBlur(look.shades(), (0, 0), 0.7) for look in (first, second))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(two, warp, one.shape, flags=flags, borderValue=(np.nan,))
    one, two = one[np.isfinite(laid)], laid[np.isfinite(laid)]
    if len(one) < _LEAST_PIXELS or abs(one - two).mean() > _MOST_DIFFERENCE:
        return False
    one, two = one - one.mean(), two - two.mean()
    return bool(one @ two > _LEAST_CORRELATION * np.linalg.norm(one) * np.linalg.norm(two))


def _places(landmarks: Landmarks) -> Points:
    return np.asarray(landmarks["x"] + 1j * landmarks["y"], np.complex64)
