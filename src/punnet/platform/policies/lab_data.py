"""The scored fruit that the policy lab tries thresholds on, held in memory.

They are kept in blocks of photos, so that a new label or score has one block read again.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, func, select

from punnet.core.boxes import Boxes, as_boxes
from punnet.core.settings import Settings
from punnet.db.changes import Changes
from punnet.db.datasets import as_dataset, current_labels
from punnet.db.levels import retired_levels
from punnet.db.revisions import EDGES
from punnet.db.sql import next_id
from punnet.db.tables import photos, predictions, revisions, run_photos
from punnet.db.tallies import photo_counts
from punnet.db.visibility import IS_HELD_OUT
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.rates import Truth
from punnet.platform.modelling.held_out import HeldOutScores, in_split
from punnet.platform.workspace import Workspace
from punnet.training.evaluation.detections import STANDARDS, Detections, Found, Standard

MOST_FRUIT = 250_000
_BLOCK = 128

_IN_VAL = select(photos.c.id).where(in_split("val"))
_NOT_SHOWN = IS_HELD_OUT | photos.c.removed
_HIDDEN = select(photos.c.id).where(_NOT_SHOWN)
_LATEST = select(func.max(run_photos.c.run_id)).where(run_photos.c.photo_id == photos.c.id)
_SCORED = (
    select(photos.c.id, photos.c.width * photos.c.height)
    .add_columns(*predictions.c["confidence", "probabilities", *EDGES])
    .join_from(photos, predictions)
    .where(predictions.c.run_id == _LATEST.correlate(photos).scalar_subquery())
    .where(photos.c.id.between(bindparam("first"), bindparam("last")), ~_NOT_SHOWN)
    .order_by(photos.c.id.desc())
)


@dataclass(frozen=True, slots=True)
class Fruit:
    """N fruit that the lab can show: (N,) `photo` ids and (N, 4) boxes."""

    cues: Cues
    photo: NDArray[np.intp]
    xyxy: Boxes

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Cues.joined([one.cues for one in parts]),
            np.concatenate([one.photo for one in parts]),
            np.concatenate([one.xyxy for one in parts]),
        )


@dataclass(frozen=True, slots=True)
class Val:
    """The N detections of val. `unscored` counts the complete photos that lack scores."""

    fruit: Fruit
    truth: dict[Standard, Truth]
    unscored: int

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Fruit.joined([one.fruit for one in parts]),
            {name: np.concatenate([one.truth[name] for one in parts]) for name in STANDARDS},
            sum(one.unscored for one in parts),
        )


class LabData:
    """A failure in `catch_up` leaves it half updated, so it must then be dropped."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._edits, self._runs = Changes("labels", "revisions"), Changes("scores")
        self._settings: tuple[Settings, object] | None = None
        self._scores: object = None
        self._marks: object = None
        self._in_val: set[int] = set()
        self._hidden: set[int] = set()
        self._found: dict[str, Any] = {}
        self._val_blocks: dict[int, Val] = {}
        self._scored_blocks: dict[int, Fruit] = {}
        self.val: Val
        self.scored: Fruit

    def is_for(self, settings: Settings) -> bool:
        return self._settings is not None and self._settings[0] == settings

    def catch_up(self, db: Connection, scores: HeldOutScores) -> None:
        edited, rescored = self._edits.photos(db), self._runs.photos(db)
        if (settings := (self._space.settings, retired_levels(db))) != self._settings:
            self._settings, edited, rescored = settings, None, None
        if (mark := scores.mark("val")) != self._scores:
            self._scores, self._found, edited = mark, scores.read("val"), None
        in_val, hidden = self._in_val, self._hidden
        # Removing a photo adds a revision. A new split or leak shows only in the photo counts.
        if (marks := (photo_counts(db), next_id(db, revisions))) != self._marks:
            self._marks = marks
            self._in_val, self._hidden = set(db.scalars(_IN_VAL)), set(db.scalars(_HIDDEN))
        if edited is not None:
            edited = (edited & self._in_val) | (in_val ^ self._in_val)
        if rescored is not None:
            rescored |= hidden ^ self._hidden
        if edited != set():
            self._renew_val(db, edited)
        if rescored != set():
            self._renew_scored(db, rescored)

    def _renew_val(self, db: Connection, changed: Collection[int] | None) -> None:
        _forget(self._val_blocks, changed)
        members = defaultdict(list)
        for photo_id in self._in_val:
            members[photo_id // _BLOCK].append(photo_id)
        for block in members.keys() - self._val_blocks.keys():
            self._val_blocks[block] = self._load_val(db, members[block])
        parts = [self._val_blocks[block] for block in sorted(members)]
        self.val = Val.joined(parts or [self._load_val(db, [])])

    def _renew_scored(self, db: Connection, changed: Collection[int] | None) -> None:
        """The newest photos first, until there are enough."""
        _forget(self._scored_blocks, changed)
        parts, size = {}, 0
        for block in range(next_id(db, photos) // _BLOCK, -1, -1):
            kept = self._scored_blocks.get(block)
            parts[block] = kept or _load_scored(db, self._space.settings, block)
            if (size := size + len(parts[block].cues)) >= MOST_FRUIT:
                break
        self._scored_blocks, self.scored = parts, Fruit.joined(list(parts.values()))

    def _load_val(self, db: Connection, ids: list[int]) -> Val:
        settings = self._space.settings
        labels = current_labels(db, settings.questions, photos.c.id.in_(ids))
        complete = [one for one in labels if one.complete]
        labelled = as_dataset(db, self._space.store, settings.questions, complete, masks=False)
        scored = {
            own.photo_id: photo
            for own, photo in zip(complete, labelled.photos, strict=True)
            if photo.hash in self._found
        }
        said = [Found(*self._found[photo.hash]) for photo in scored.values()]
        found = Detections.of(list(scored.values()), said, settings)
        return Val(
            Fruit(found.cues, np.array(list(scored), np.intp)[found.photo], found.xyxy),
            {name: found.truth(name) for name in STANDARDS},
            len(complete) - len(scored),
        )


def _forget(blocks: dict[int, Any], photo_ids: Collection[int] | None) -> None:
    for block in list(blocks) if photo_ids is None else {one // _BLOCK for one in photo_ids}:
        blocks.pop(block, None)


def _load_scored(db: Connection, settings: Settings, block: int) -> Fruit:
    """Each photo's latest predictions, newest photos first, without the held-out ones."""
    given = {"first": block * _BLOCK, "last": (block + 1) * _BLOCK - 1}
    cues, boxes = [Cues.of_photo(settings, [], None, 1)], [as_boxes([])]
    ids: list[int] = []
    for (photo_id, area), own in groupby(db.execute(_SCORED, given), lambda row: (row[0], row[1])):
        _, _, confidence, odds, *edges = zip(*own, strict=True)
        boxes.append(np.column_stack(edges))
        cues.append(Cues.of_photo(settings, boxes[-1], None, area, odds, confidence))
        ids += [photo_id] * len(odds)
    return Fruit(Cues.joined(cues), np.array(ids, np.intp), np.concatenate(boxes))
