"""Suggests which photos may show a look's scene, at a cost that hardly grows with their number."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from punnet.decision.copies.likeness import Look

_WINDOW = 32
_MAX_DISTANCE = 12
_SUGGESTIONS = 8
_MIN_SCORE = 10
# An index of fewer photos is searched harder, since they all cost little.
_PHOTOS_AT_LEAST_EFFORT, _MOST_EFFORT = 4_000, 4

_Run = tuple[NDArray[np.uint64], NDArray[np.int32]]


def effort(photos: int) -> int:
    """How many times the usual work a search among so many photos is worth."""
    return min(max(_PHOTOS_AT_LEAST_EFFORT // max(photos, 1), 1), _MOST_EFFORT)


class LookIndex:
    """Codes and their looks' ids in sorted runs, each at least four times the next one's size.

    A code is compared only with its neighbours in each run, which begin with the same bits. Photos
    of one scene have many codes alike, so some of those will find each other.
    """

    def __init__(self, packed: NDArray[np.uint8] | None = None) -> None:
        """Empty, or the index that `pack` gave, which may be a mapped file."""
        self._runs: list[_Run] = []
        if packed is not None and (middle := len(packed) // 12 * 8):
            self._runs.append((packed[:middle].view("<u8"), packed[middle:].view("<i4")))

    def pack(self) -> list[NDArray[np.uint8]]:
        """Bytes to be written one after another."""
        if len(self._runs) > 1:
            self._push(self._runs.pop(), always=True)
        return [part.view(np.uint8) for run in self._runs for part in run]

    def add(self, looks: Mapping[int, Look]) -> None:
        self._push(_sorted_run(looks), always=False)

    def suggest(self, looks: Mapping[int, Look], effort: int) -> dict[int, list[int]]:
        """For each id, the likeliest lower ids, best first."""
        asked, askers = _sorted_run(looks)
        hits = [np.zeros((3, 0), np.int64)]
        for known, owners in self._runs:
            width = min(_WINDOW * effort, len(known))
            first = (known.searchsorted(asked) - width // 2).clip(0, len(known) - width)
            near = sliding_window_view(known, width)[first]
            distances = np.bitwise_count(np.bitwise_xor(near, asked[:, None], out=near))
            own, place = np.divmod(np.flatnonzero(distances <= _MAX_DISTANCE), width)
            hits.append(np.stack([own, owners[first[own] + place], distances[own, place]]))
        joined = np.concatenate(hits, axis=1)
        own, others, distance = joined[:, joined[1] < askers[joined[0]]]
        # A code that many photos have, such as a straight edge's, says little about any of them.
        weights = (_MAX_DISTANCE + 1 - distance) ** 2 / np.bincount(own)[own]
        pairs, which = np.unique(askers[own].astype(np.int64) << 32 | others, return_inverse=True)
        scores = np.bincount(which, weights)
        best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= _MIN_SCORE)]
        found: dict[int, list[int]] = {number: [] for number in looks}
        for pair in pairs[best].tolist():
            if len(likely := found[pair >> 32]) < _SUGGESTIONS * effort:
                likely.append(pair & 2**32 - 1)
        return found

    def _push(self, run: _Run, *, always: bool) -> None:
        """Merge it with the runs of about its size or, if `always`, with all."""
        while self._runs and (always or len(self._runs[-1][0]) < 4 * len(run[0])):
            codes, owners = self._runs.pop()
            is_new = np.zeros(len(codes) + len(run[0]), bool)
            is_new[codes.searchsorted(run[0]) + np.arange(len(run[0]))] = True
            run = _mingled(codes, run[0], is_new), _mingled(owners, run[1], is_new)
        if len(run[0]):
            self._runs.append(run)


def _mingled(old: NDArray[Any], new: NDArray[Any], is_new: NDArray[np.bool_]) -> NDArray[Any]:
    """This takes half the memory that sorting the two together would."""
    both = np.empty(len(is_new), old.dtype)
    both[is_new], both[~is_new] = new, old
    return both


def _sorted_run(looks: Mapping[int, Look]) -> _Run:
    keys = [look.search_codes() for look in looks.values()]
    codes = np.concatenate(keys)
    order = np.argsort(codes)
    return codes[order], np.repeat(np.array(list(looks), np.int32), list(map(len, keys)))[order]
