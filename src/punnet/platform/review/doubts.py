"""Puts what a scoring run leaves in doubt in the review queue, within the budget."""

import heapq
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from more_itertools import chunked
from sqlalchemy import Connection, bindparam, select

from punnet.core.boxes import match
from punnet.core.errors import Problem
from punnet.core.images import Pixels
from punnet.core.labelled import HELD_OUT
from punnet.core.review_reasons import AUDIT, PHOTO, UNCERTAIN, UNFAMILIAR
from punnet.core.schema import CALL
from punnet.core.scored import DETECTOR, ScoredPhoto, Trust
from punnet.db.batches import author_id, open_batch
from punnet.db.doubts import add_doubt, add_photo_doubt, drop_photo_doubt, keep_only_unsure
from punnet.db.photos import mark_crops, place_scene, reserved_scenes
from punnet.db.predictions import known_fruit
from punnet.db.revisions import Reviser, box_of
from punnet.db.settlements import is_settled
from punnet.db.tables import fruit, grades, photo_doubts, photos, predictions
from punnet.db.visibility import IS_HELD_OUT
from punnet.decision.copies.likeness import look_of, miniature
from punnet.decision.doubt import audit_draw, doubts_about, within_budget
from punnet.platform.modelling.runs import Prediction
from punnet.platform.photos.intake import Intake
from punnet.platform.review.backlog import Weights, backlog, make_room
from punnet.platform.review.causes import ItemId, photo_item
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import transaction
from punnet.scoring.parallel import on_all_cores

_ADMITTED_AT_ONCE = 12
# Above any unsure grade: an unfamiliar photo puts all that was said of its fruit in doubt.
_LEAST_STRANGE_WEIGHT, _STRANGE_WEIGHT_RANGE = 1.8, 0.1
_PHOTO = select(
    *photos.c["split", "scene", "removed", "complete", "crop", "file"],
    is_settled(photos.c.id, None, PHOTO, "").label("dismissed"),
    photos.c.id.in_(select(photo_doubts.c.photo_id)).label("doubted"),
).where(photos.c.id == bindparam("photo"))
_RUN = select(predictions.c.run_id).where(predictions.c.id == bindparam("prediction"))
_MATCHED_IN_RUN = select(predictions.c.fruit_id).where(
    predictions.c.photo_id == bindparam("photo"),
    predictions.c.run_id == _RUN.correlate(None).scalar_subquery(),
)


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """A scored photo. It has no `miniature` if its predictions come from an earlier run."""

    photo_id: int
    path: Path
    name: str
    hash: str
    trust: Trust
    miniature: Pixels | None


@dataclass(slots=True)
class _Doubted:
    """One reason to queue a `prediction`, or the whole photo if there is none."""

    reason: str
    subjects: dict[str, float]
    prediction: Prediction | None
    evidence: dict[str, Any] | None = None

    @property
    def weight(self) -> float:
        return max(self.subjects.values())


class DoubtQueuer:
    """Call `consider` for each scored photo, then `finish`.

    A queued photo goes to train, so none is queued that is held out or reserved for val or test.

    A caller that passes only some predictions says `why` they matter, in a sentence for the
    reviewer. Only their uncertainty is then queued, since an audit of them would be no fair sample.
    The same goes for `crops`, which show too little to be called or compared with whole photos.
    """

    def __init__(self, space: Workspace, why: str | None = None, crops: bool = False) -> None:
        self._space, self._limits, self._crops = space, space.settings.review, crops
        self._evidence = {"text": why} if why else None
        self._sampled = not (why or crops)
        self._audit_share = self._limits.audit_share if self._sampled else 0
        self._heaviest: dict[str, list[tuple[float, int, _Doubted, Sighting]]] = defaultdict(list)
        self._considered = 0
        with space.db.read() as db:
            self._reserved = reserved_scenes(db, space.settings.splits)
        self.problems: list[Problem] = []
        self.queued = 0

    def consider(
        self, db: Connection, photo_id: int, photo: ScoredPhoto, name: str, found: list[Prediction]
    ) -> None:
        said = photo.hash, photo.trust, miniature(photo.preview)
        self.weigh(db, Sighting(photo_id, photo.path, name, *said), found)

    def weigh(self, db: Connection, photo: Sighting, found: list[Prediction]) -> None:
        """Weigh a photo and its predictions, and drop the older doubts that no longer hold."""
        photo_id = photo.photo_id
        row = db.execute(_PHOTO, {"photo": photo_id}).one()
        if row.removed or row.split in HELD_OUT or row.scene in self._reserved:
            return
        if row.file and row.crop != self._crops:  # It would get fruit of the wrong kind.
            return
        doubted = self._about_fruit(db, photo_id, photo, found)
        strangeness = photo.trust.strangeness
        if self._sampled and strangeness is not None and not (row.complete or row.dismissed):
            if photo.trust.unfamiliar:
                doubted.append(_unfamiliar(strangeness, not found))
            elif row.doubted:
                drop_photo_doubt(db, photo_id)
        for one in doubted:
            heap, self._considered = self._heaviest[one.reason], self._considered + 1
            if len(heap) < self._limits.budget:
                heapq.heappush(heap, (one.weight, self._considered, one, photo))
            elif heap and one.weight > heap[0][0]:
                heapq.heapreplace(heap, (one.weight, self._considered, one, photo))

    def spare(self, photo_ids: Collection[int]) -> None:
        """Queue nothing of these photos after all, so that they can still be held out."""
        for heap in self._heaviest.values():
            heap[:] = [entry for entry in heap if entry[-1].photo_id not in photo_ids]
            heapq.heapify(heap)

    def finish(self, model: int) -> None:
        """Copy in the photos of what made the budget, and give each queued fruit an id.

        `model` is the id of the one that counts as having found them.
        """
        with self._space.db.read() as db:
            before = backlog(db, self._space.settings)
        if by_photo := self._chosen(before):
            self._admit(by_photo, model)
            with self._space.db.write() as db:
                make_room(db, self._space.settings, before)

    def _admit(self, by_photo: dict[Sighting, list[_Doubted]], model: int) -> None:
        intake = Intake(self._space)
        files = [(source.path, source.name) for source in by_photo]
        small = (one.miniature for one in by_photo)
        looks = list(on_all_cores(lambda own: None if own is None else look_of(own), small))
        copied = []
        for source, copy in zip(by_photo, intake.store(files, looks), strict=True):
            if isinstance(copy, Problem):
                self.problems.append(Problem(source.name, f"not queued for review: {copy.cause}"))
            else:
                copied.append((source, copy))
        for turn in chunked(copied, _ADMITTED_AT_ONCE):
            with self._space.db.read() as db:  # the slow search, while others can still write
                for _, copy in turn:
                    intake.scenes_of(db, copy)
            with transaction(self._space, dry_run=False) as db:
                # Asked before new photos arrive, as a model picked those and they can't be in it.
                reserved = reserved_scenes(db, self._space.settings.splits)
                free = [
                    (source, copy)
                    for source, copy in turn
                    if _may_train(db, intake.scenes_of(db, copy), source.photo_id, reserved)
                ]
                admitted = intake.admit(db, [copy for _, copy in free], [None] * len(free))
                mark_crops(db, {photo.id: self._crops for photo in admitted if photo.new})
                author = author_id(db, f"model {model}", "model")
                for (source, _), photo in zip(free, admitted, strict=True):
                    if photo.id == source.photo_id and not photo.removed:
                        place_scene(db, photo.id, "train", "picked")
                        self._queue(db, author, photo.id, by_photo[source])

    def _about_fruit(
        self, db: Connection, photo_id: int, photo: Sighting, found: list[Prediction]
    ) -> list[_Doubted]:
        matched = any(one.fruit_id for one in found)
        answered, rejected = _answered(db, photo_id) if matched else (set(), set())
        drawn = audit_draw(photo.hash, len(found), self._audit_share)
        doubted = []
        for place, one in enumerate(found):
            if not one.id or one.fruit_id in rejected:
                continue
            harvest = not one.verdict.reasons
            unsure = doubts_about(one.confidence, one.probabilities, harvest, self._limits)
            unsure = {
                s: weight for s, weight in unsure.items() if (one.fruit_id, s) not in answered
            }
            if one.fruit_id is not None:
                keep_only_unsure(db, one.fruit_id, unsure)
            if unsure:
                doubted.append(_Doubted(UNCERTAIN, unsure, one, self._evidence))
            if place in drawn and (one.fruit_id, CALL) not in answered:
                doubted.append(_Doubted(AUDIT, {CALL: drawn[place]}, one))
        return doubted

    def _chosen(self, waiting: Weights) -> dict[Sighting, list[_Doubted]]:
        """What outweighs enough of the items that earlier runs left `waiting`, by photo."""
        weights: Weights = {r: dict(own) for r, own in waiting.items()}
        entries = [entry for heap in self._heaviest.values() for entry in heap]
        keyed = [(_item(one, source), one, source) for *_, one, source in entries]
        for item, one, _ in keyed:
            weights[one.reason][item] = one.weight
        kept, by_photo = within_budget(weights, self._limits.budget), defaultdict(list)
        for item, one, source in keyed:
            if item in kept[one.reason]:
                by_photo[source].append(one)
        return by_photo

    def _queue(self, db: Connection, author: int, photo_id: int, chosen: list[_Doubted]) -> None:
        reviser = Reviser(db, open_batch(db, "score", author), photo_id, "predicted")
        found = {one.prediction.id: one.prediction for one in chosen if one.prediction}
        if found:
            _match_again(db, photo_id, list(found.values()))
        answered, rejected = _answered(db, photo_id)
        items = set()
        for doubted in chosen:
            one = doubted.prediction
            if one is None:
                add_photo_doubt(db, photo_id, doubted.weight, doubted.evidence)
            elif (
                one.fruit_id in rejected
                or {(one.fruit_id, s) for s in doubted.subjects} <= answered
            ):
                continue
            else:
                if one.fruit_id is None:
                    one.fruit_id = reviser.add_fruit(one.xyxy, "unconfirmed", prediction=one.id)
                grounds = doubted.evidence, one.id
                for subject, weight in doubted.subjects.items():
                    add_doubt(db, one.fruit_id, subject, doubted.reason, weight, *grounds)
            items.add(one and one.fruit_id)
        self.queued += len(items)


def _unfamiliar(strangeness: float, empty: bool) -> _Doubted:
    text = "No fruit was found in it, though nearly all training photos have some."
    if strangeness > 1 or not empty:
        text = "This photo is unlike the training photos in colour or texture."
        text += " No fruit was found in it." if empty else ""
    weight = _LEAST_STRANGE_WEIGHT + _STRANGE_WEIGHT_RANGE * strangeness / (1 + strangeness)
    return _Doubted(UNFAMILIAR, {PHOTO: weight}, None, {"text": text, "strangeness": strangeness})


def _may_train(db: Connection, scenes: set[int], photo_id: int, reserved: Collection[int]) -> bool:
    """Whether this photo, and the `scenes` that it would join, are free to go to train."""
    tied = select(photos.c.scene, IS_HELD_OUT).where(
        photos.c.scene.in_(scenes) | (photos.c.id == photo_id)
    )
    return not any(held_out or scene in reserved for scene, held_out in db.execute(tied.distinct()))


def _item(doubted: _Doubted, source: Sighting) -> ItemId:
    """Its id in the queue, or a stand-in while it has none."""
    if doubted.prediction is None:
        return photo_item(source.photo_id)
    return doubted.prediction.fruit_id or f"prediction {doubted.prediction.id}"


def _match_again(db: Connection, photo_id: int, found: list[Prediction]) -> None:
    """People, or another run, may have added fruit since this photo was scored."""
    known = known_fruit(db, photo_id)
    loose = [one for one in found if one.fruit_id is None]
    taken = set(db.scalars(_MATCHED_IN_RUN, {"prediction": found[0].id, "photo": photo_id}))
    free = [row for row in known if row.id not in taken]
    for index, own in match([one.xyxy for one in loose], [box_of(r) for r in free]).items():
        loose[index].fruit_id = free[own].id


def _answered(db: Connection, photo_id: int) -> tuple[set[tuple[int, str]], set[int]]:
    """The (fruit, subject) pairs that a person has answered, and the fruit they rejected."""
    known = known_fruit(db, photo_id)
    answered = {(row.id, DETECTOR) for row in known if row.state == "confirmed"}
    graded = select(grades).join(fruit).where(fruit.c.photo_id == photo_id)
    answered |= {(row.fruit_id, row.attribute) for row in db.execute(graded) if row.standing}
    return answered, {row.id for row in known if row.state == "rejected"}
