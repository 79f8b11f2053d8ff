"""Suggests which photos a look may be a copy of, at a cost that hardly grows with their number."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from punnet.decision.copies.likeness import CODED

_WINDOW = 32
_MAX_DISTANCE = 12
_MAX_SUGGESTIONS = 3
_MIN_SCORE = 5

_Run = tuple[NDArray[np.uint64], NDArray[np.int32]]


class LookIndex:
    """Codes and their photos' ids in sorted runs, each at least four times the next one's size.

    A code is compared only with its neighbours in each run, which begin with the same bits. A copy
    has many codes, so some of them will find their originals.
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

    def add(self, ids: Sequence[int], codes: Sequence[bytes]) -> None:
        self._push(_flat(ids, codes), always=False)

    def suggest(self, ids: Sequence[int], codes: Sequence[bytes]) -> dict[int, list[int]]:
        """For each id that has any, the likeliest lower ids, best first."""
        asked, askers = _flat(ids, codes)
        order = np.argsort(asked)
        asked, askers = asked[order], askers[order]
        pairs, weights = [np.zeros(0, np.int64)], [np.zeros(0, np.uint8)]
        for known, owners in self._runs:
            width = min(_WINDOW, len(known))
            first = (known.searchsorted(asked) - width // 2).clip(0, len(known) - width)
            distances = np.bitwise_count(sliding_window_view(known, width)[first] ^ asked[:, None])
            own, place = np.divmod(np.flatnonzero(distances <= _MAX_DISTANCE), width)
            others = owners[first[own] + place]
            earlier = others < askers[own]
            pairs.append((askers[own].astype(np.int64) << 32 | others)[earlier])
            weights.append(_MAX_DISTANCE + 1 - distances[own, place][earlier])
        distinct, which = np.unique(np.concatenate(pairs), return_inverse=True)
        scores = np.bincount(which, np.concatenate(weights))
        best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= _MIN_SCORE)]
        found: dict[int, list[int]] = {}
        for pair in distinct[best].tolist():
            if len(likely := found.setdefault(pair >> 32, [])) < _MAX_SUGGESTIONS:
                likely.append(pair & 2**32 - 1)
        return found

    def _push(self, run: _Run, *, always: bool) -> None:
        """Merge it with the runs of about its size or, if `always`, with all."""
        while self._runs and (always or len(self._runs[-1][0]) < 4 * len(run[0])):
            older = self._runs.pop()
            run = np.concatenate([older[0], run[0]]), np.concatenate([older[1], run[1]])
        if len(run[0]):
            order = np.argsort(run[0], kind="stable")  # which is quick on sorted stretches
            self._runs.append((run[0][order], run[1][order]))


def _flat(ids: Sequence[int], codes: Sequence[bytes]) -> _Run:
    counts = [len(one) // CODED.itemsize for one in codes]
    return np.frombuffer(b"".join(codes), CODED)["code"], np.repeat(np.array(ids, np.int32), counts)
