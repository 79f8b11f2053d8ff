"""What people's work on a walk's frames changes about where its fruit are counted.

They label whole frames, for a check or in Review, and so meet one fruit in several of them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row

from punnet.core.boxes import Box, match
from punnet.core.schema import CALL, SKIP
from punnet.db.people_said import known_photos
from punnet.db.scorings import kept_frames
from punnet.decision.pick_list import KnownFruit
from punnet.decision.tracking.census import Tracked
from punnet.platform.scores.walks.frames import FrameView

_NOTHING_SAID = False, False, 0


class _Frame(NamedTuple):
    """`boxes` are those of the walk's fruit, by track. The `missed` are in no track."""

    position: int
    boxes: dict[int, Box]
    missed: list[KnownFruit]


@dataclass(frozen=True, slots=True)
class Recount:
    """`moved` has, by walk and track, the position of the frame that counts it after all.

    `repeats` has, by position, the boxes that only people drew and that another frame counts.
    """

    moved: dict[tuple[str, int], int] = field(default_factory=dict)
    repeats: dict[int, list[Box]] = field(default_factory=dict)

    def view(self, frame: Row[Any]) -> FrameView:
        """For a row of `run_files`."""
        view, walk = FrameView.of(frame.view), _walk_of(frame)
        fruit = [
            one._replace(here=at == frame.position)
            if (at := self.moved.get((walk, one.track))) is not None
            else one
            for one in view.fruit
        ]
        fruit += [Tracked(box, 0, 0, False) for box in self.repeats.get(frame.position, ())]
        return replace(view, fruit=fruit)


def recount(db: Connection, run: int) -> Recount:
    """A fruit is counted in the frame where people said most of it, or else in its best."""
    if not (rows := kept_frames(db, run)):
        return Recount()
    known = known_photos(db, [row.photo_id for row in rows])
    claims, walks = [], defaultdict(list)
    for row in rows:
        view, own = FrameView.of(row.view), [f for f in known[row.photo_id].fruit if f.by_person]
        pairs = list(zip(own, view.tracked([one.xyxy for one in own]), strict=True))
        claims += [
            (_weight(one), track.here, (_walk_of(row), track.track), row.position)
            for one, track in pairs
            if track and _weight(one) > _NOTHING_SAID
        ]
        if missed := [one for one, track in pairs if not track and one.state != "rejected"]:
            boxes = {one.track: one.xyxy for one in view.fruit}
            walks[_walk_of(row)].append(_Frame(row.position, boxes, missed))
    strongest = {track: (here, at) for _, here, track, at in sorted(claims)}
    repeats: dict[int, list[Box]] = {}
    for position, box in sorted({one for own in walks.values() for one in _repeats(own)}):
        repeats.setdefault(position, []).append(box)
    return Recount({track: at for track, (here, at) in strongest.items() if not here}, repeats)


def _repeats(frames: Sequence[_Frame]) -> Iterator[tuple[int, Box]]:
    """The lesser of each two boxes on one fruit. It moves as the nearest fruit in both frames."""
    for first, second in combinations(frames, 2):
        if not (shared := first.boxes.keys() & second.boxes.keys()):
            continue
        before, after = (_centres([own.boxes[one] for one in shared]) for own in (first, second))
        boxes = [one.xyxy for one in first.missed]
        nearest = np.linalg.norm(_centres(boxes)[:, None] - before, axis=2).argmin(axis=1)
        carried = np.array(boxes) + np.tile((after - before)[nearest], 2)
        for one, other in match(carried, [one.xyxy for one in second.missed]).items():
            if _weight(second.missed[other]) > _weight(first.missed[one]):
                yield first.position, first.missed[one].xyxy
            else:
                yield second.position, second.missed[other].xyxy


def _weight(fruit: KnownFruit) -> tuple[bool, bool, int]:
    """What forbids picking it outweighs all else."""
    return fruit.state == "rejected", fruit.answers.get(CALL) == SKIP, len(fruit.answers)


def _centres(boxes: Sequence[Box]) -> np.ndarray:
    return np.asarray(np.reshape(boxes, (-1, 2, 2)).mean(axis=1))


def _walk_of(frame: Row[Any]) -> str:
    return f"{frame.view['walk']} {frame.name.rpartition('/')[0]}"
