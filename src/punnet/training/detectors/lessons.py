"""What YOLO learns from: people's photos, a site's among them, and the pool's boxed by a model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from punnet.core.boxes import SAME_FRUIT_IOU, Box, iou, match
from punnet.core.errors import BadPhoto
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.scoring.detection import Rows
from punnet.training.loop.working_set import MAX_BYTES, WorkingSet
from punnet.training.samples.mosaics import Picture, load_picture

_LEAST_SURENESS = 0.05
_EARLIER_SAY = 0.45
_POOL_SHARE = 0.7
_SITE_SHARE = 0.55
# A pool photo is shown no more often than this, beside one that a person labelled.
_POOL_WORTH = 0.5


class Scale(NamedTuple):
    """A kind of detector's confidence up to which few boxes are fruit, and from which most are."""

    faint: float
    sure: float


YOLO_SCALE, QUICK_SCALE = Scale(0.12, 0.55), Scale(0.28, 0.7)


@dataclass(frozen=True, slots=True)
class Lessons:
    """Complete `labelled` photos, and photos of the `pool` with a teacher's boxes.

    The photos of a `site` get over half of the attention, however few they are. A network that
    `teaches_itself` uses the pool only once it has boxed those photos on its own.
    """

    labelled: Sequence[LabelledPhoto]
    pool: Sequence[LabelledPhoto] = ()
    site: str | None = None
    teaches_itself: bool = False


class Mixture:
    """Draws pictures from each kind of photo in its share."""

    def __init__(self, lessons: Lessons, size: int, random: np.random.Generator) -> None:
        self._size, self._random = size, random
        self._own = [photo for photo in lessons.labelled if lessons.site in (None, photo.site)]
        others = [photo for photo in lessons.labelled if lessons.site not in (None, photo.site)]
        self._room = MAX_BYTES // sum(map(bool, (self._own, others, lessons.pool)))
        self._sets: dict[str, WorkingSet[Picture]] = {}
        self._hold("own", self._own)
        self._hold("others", others)
        self._pool = lessons.pool
        self._hold("pool", () if lessons.teaches_itself else self._pool)

    @property
    def notes(self) -> list[str]:
        return [note for held in self._sets.values() for note in held.notes]

    def refresh(self) -> None:
        for held in self._sets.values():
            held.refresh()

    def draw(self) -> Picture:
        if "others" in self._sets and self._random.random() >= _SITE_SHARE:
            return self._sets["others"].draw()
        worth = _POOL_WORTH * len(self._pool) * ("pool" in self._sets)
        from_pool = self._random.random() < min(_POOL_SHARE, worth / (worth + len(self._own)))
        return self._sets["pool" if from_pool else "own"].draw()

    def look_again(self, find: Callable[[LabelledPhoto], Rows]) -> None:
        """Box the pool anew, with what the network in training can `find` there by now."""
        revised = []
        for photo in self._pool:
            with suppress(BadPhoto):
                own = boxed(photo, find(photo), YOLO_SCALE)
                in_use = "pool" in self._sets
                revised.append(agreed(photo, own, lambda _: _EARLIER_SAY) if in_use else own)
        self._pool = revised
        self._hold("pool", revised)

    def _hold(self, kind: str, photos: Sequence[LabelledPhoto]) -> None:
        if photos:
            self._sets[kind] = WorkingSet(
                photos, lambda photo: [load_picture(photo, self._size)], self._random, self._room
            )


def boxed(photo: LabelledPhoto, rows: Rows, scale: Scale) -> LabelledPhoto:
    """The photo with the fruit that people have boxed so far, and the others of a detector's."""
    drawn = [fruit for fruit in photo.fruit if fruit.id is not None]
    overlap = iou(rows[:, :4], [fruit.xyxy for fruit in drawn]).max(axis=1, initial=0)
    found = [
        LabelledFruit((x1, y1, x2, y2), sureness=float(np.interp(confidence, scale, (0, 1))))
        for x1, y1, x2, y2, confidence in rows[overlap < SAME_FRUIT_IOU, :5].tolist()
        if confidence > scale.faint
    ]
    return replace(photo, fruit=(*drawn, *found))


def agreed(
    first: LabelledPhoto, second: LabelledPhoto, say: Callable[[Box], float]
) -> LabelledPhoto:
    """The mean of two looks at one photo, in which the first has that `say` on a box, 0 to 1.

    Two looks make different mistakes. A box that SAM has fitted keeps its edges.
    """
    pairs = match([one.xyxy for one in first.fruit], [one.xyxy for one in second.fruit])
    fruit = []
    for row, one in enumerate(first.fruit):
        other = second.fruit[pairs[row]] if row in pairs else replace(one, sureness=0)
        weights = say(one.xyxy) * one.sureness, (1 - say(one.xyxy)) * other.sureness
        mean = tuple(np.average([one.xyxy, other.xyxy], axis=0, weights=weights).tolist())
        fruit.append(replace(one, xyxy=one.xyxy if one.mask else mean, sureness=sum(weights)))
    unpaired = (one for row, one in enumerate(second.fruit) if row not in pairs.values())
    fruit += [replace(one, sureness=(1 - say(one.xyxy)) * one.sureness) for one in unpaired]
    return replace(first, fruit=tuple(one for one in fruit if one.sureness >= _LEAST_SURENESS))
