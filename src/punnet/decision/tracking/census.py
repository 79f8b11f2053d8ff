"""Decides which tracks are fruit, and in which view each is counted."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Box, areas, iou
from punnet.decision.tracking.pairing import EDGE
from punnet.decision.tracking.tracker import Step

Values = NDArray[np.floating]

_FOLLOWED_UNSEEN = 12
# What a view is worth of a fruit that the picture's edge cuts.
_CUT = 0.2
# A track's mean confidence, its misses included, must reach this share of the detector's threshold.
_LEAST_SUPPORT = 0.55
# Or it was plain to see for a while, as through a gap: its confidences add up to this.
_PLENTY = 1.3
# A view counts as one for that after a move of this much. In a pause, it adds nothing new.
_SHORT_STRIDE, _LONG_STRIDE = 0.02, 0.1
_LONGEST_BLUR = 3
_SAME_PLACE, _VIEWS_COMPARED = 0.5, 30
# A view that is kept anyway serves for every fruit of which it is nearly the best.
_NEARLY = 0.9


@dataclass(slots=True)
class Followed:
    """A track: its index in each view where it was `seen`, and its box in all that show it."""

    seen: dict[int, int]
    boxes: dict[int, Box]
    support: float
    is_fruit: bool


class Tracked(NamedTuple):
    """A fruit in a frame: its number in the walk, the views that found it, if it counts here."""

    xyxy: Box
    track: int
    views: int
    here: bool


def follow_up(
    steps: Sequence[Step], tracks: Sequence[dict[int, int]], sure: Sequence[Values], least: float
) -> list[Followed]:
    """Weigh each track's sightings against the views that should have shown it too.

    `sure` has each view's confidences, and `least` is the detector's threshold. A leaf that passes
    for a fruit now and then is dropped, while a fruit that only one view could show is kept.
    """
    adrift, strides, followed = _adrift(steps, tracks), _strides(steps), []
    for track in tracks:
        boxes = _in_view(steps, track)
        worth = {at: 1 if _is_whole(box, steps[at].size) else _CUT for at, box in boxes.items()}
        found = {at: worth[at] * float(sure[at][i]) for at, i in track.items() if at not in adrift}
        support = sum(found.values()) / sum(worth.values())
        plenty = sum(value * strides[at] for at, value in found.items()) >= _PLENTY
        is_fruit = plenty or support >= _LEAST_SUPPORT * least - 1e-6
        followed.append(Followed(track, boxes, support, is_fruit))
    _drop_doubles([one for one in followed if one.is_fruit])
    return followed


def clarity(step: Step, sure: Values, clear: Values | float, sharp: Values) -> Values:
    """(N,) how well a view shows each fruit. `clear` is the chance that nothing hides it."""
    side = np.sqrt(areas(step.xyxy))
    return np.asarray(
        np.where(step.whole, 1, _CUT) * sure * (1 + clear) * side * sharp**0.25 + 1e-9
    )


def best_views(clarities: Sequence[Mapping[int, float]], fixed: Mapping[int, int]) -> list[int]:
    """Each fruit's view, given how clear each of its views is. Some fruit's are `fixed`."""
    bars = [(own, _NEARLY * max(own.values())) for own in clarities]
    good = [[at for at, value in own.items() if value >= bar] for own, bar in bars]
    serves: dict[int, int] = defaultdict(int)
    for at in (at for own in good for at in own):
        serves[at] += 1
    return [
        fixed[fruit] if fruit in fixed else max(own, key=lambda at: (serves[at], -at))
        for fruit, own in enumerate(good)
    ]


def _in_view(steps: Sequence[Step], track: dict[int, int]) -> dict[int, Box]:
    """Its sightings, and from each, where the camera's moves take it within the picture."""
    boxes: dict[int, Box] = {at: tuple(steps[at].xyxy[i].tolist()) for at, i in track.items()}
    for way in (1, -1):
        for start in track:
            x1, y1, x2, y2 = boxes[start]
            centre, half = complex(x1 + x2, y1 + y2) / 2, complex(x2 - x1, y2 - y1) / 2
            for at in range(start + way, start + way * _FOLLOWED_UNSEEN, way):
                if at in boxes or not 0 <= at < len(steps):
                    break
                if (move := steps[at + (way < 0)].move) is None:
                    break
                turn, shift = move if way > 0 else move.reversed()
                centre, half, size = turn * centre + shift, half * abs(turn), steps[at].size
                if not (0 < centre.real < size.real and 0 < centre.imag < size.imag):
                    break
                low, high = centre - half, centre + half
                boxes[at] = low.real, low.imag, high.real, high.imag
    return boxes


def _strides(steps: Sequence[Step]) -> list[float]:
    """How many views each stands for, by the shorter of the picture's moves to it and from it."""
    moved = [one.move and max(abs(one.move.at(end)) for end in (0, one.size)) for one in steps]
    pairs = pairwise([*moved, None])
    least = (min((one for one in pair if one is not None), default=0) for pair in pairs)
    return [max(min(1, one / _SHORT_STRIDE), one / _LONG_STRIDE) for one in least]


def _is_whole(box: Box, size: complex) -> bool:
    return min(box[0], box[1], size.real - box[2], size.imag - box[3]) > EDGE


def _adrift(steps: Sequence[Step], tracks: Sequence[dict[int, int]]) -> set[int]:
    """Views too blurred to place, between others that show the same fruit. They add nothing."""
    starts = [at for at, step in enumerate(steps) if step.move is None]
    short = [
        range(start, end) for start, end in pairwise(starts[1:]) if end - start <= _LONGEST_BLUR
    ]
    bridged: set[int] = set()
    for track in tracks:
        for before, after in pairwise(sorted(track)):
            if after - before <= 2 * _LONGEST_BLUR:
                bridged.update(range(before + 1, after))
    return {at for run in short for at in run if at in bridged}


def _drop_doubles(fruit: list[Followed]) -> None:
    """A detector may box one fruit twice in a view, which parts its sightings into two tracks."""
    kept: dict[int, list[Followed]] = defaultdict(list)
    for one in sorted(fruit, key=lambda one: -one.support * len(one.boxes)):
        others = {id(other): other for at in one.seen for other in kept[at]}
        one.is_fruit = not any(_is_double(one, other) for other in others.values())
        for at in one.boxes if one.is_fruit else ():
            kept[at].append(one)


def _is_double(one: Followed, other: Followed) -> bool:
    """Whether it lay where the other was, and was seldom seen beside it."""
    shared = [at for at in one.seen if at in other.boxes]
    if not sum(at in other.seen for at in shared) <= len(one.seen) / 2 <= len(shared):
        return False
    shared = shared[:: 1 + len(shared) // _VIEWS_COMPARED]
    overlaps = iou([one.boxes[at] for at in shared], [other.boxes[at] for at in shared]).diagonal()
    return bool(np.median(overlaps) >= _SAME_PLACE)
