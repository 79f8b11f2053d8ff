"""Suggested boxes that follow people's own: look-alikes, and the detector's boxes tightened."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cachetools import LRUCache
from sqlalchemy import Connection, select
from threadpoolctl import threadpool_limits

from punnet.core.boxes import Box, match
from punnet.core.errors import PunnetError
from punnet.core.labelled import LabelledPhoto
from punnet.core.masks import Mask
from punnet.core.schema import OCCLUSION
from punnet.core.scored import DETECTOR
from punnet.db.datasets import as_dataset, current_labels
from punnet.db.photos import KEPT
from punnet.db.predictions import known_fruit_of, latest_guesses
from punnet.db.revisions import box_of
from punnet.db.sql import among, unindexed
from punnet.db.tables import fruit, photos, revisions
from punnet.decision.hidden_share import guess_occlusion, hidden_share
from punnet.platform.modelling.registry import Registry
from punnet.platform.photos.masks import Masks
from punnet.platform.views.fruit import PhotoView, SuggestedBox, photo_view
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    from punnet.training.examples.finder import LookAlikeFinder

_PHOTOS_KEPT = 32
# The photos that teach are those of the latest boxes.
_LATEST_BOXES, _TEACHERS = 300, 4
# SAM takes some 30 ms a box, so in a crowded photo only the surest are tightened.
_MOST_TIGHTENED = 100

_BOXED = (
    select(fruit.c.id, fruit.c.photo_id)
    .select_from(revisions.join(fruit).join(photos, photos.c.id == fruit.c.photo_id))
    .where(revisions.c.aspect == "box", fruit.c.state == "confirmed")
    .where(KEPT, ~photos.c.crop, unindexed(photos.c.split) == "train")
    .order_by(revisions.c.id.desc())
    .limit(_LATEST_BOXES)
)
# A suggestion that was accepted with its outline shows our way of boxing, not the person's.
_DRAWN = _BOXED.where((revisions.c.source != "accepted") | fruit.c.mask_revision.is_(None))


@dataclass(frozen=True, slots=True)
class _Made:
    """The detector's boxes by prediction id, and the look-alikes."""

    tightened: dict[int | None, SuggestedBox] = field(default_factory=dict)
    alike: list[SuggestedBox] = field(default_factory=list)


class BoxSuggester:
    """Safe for threads. Only photos of train teach it, and only they get its suggestions."""

    def __init__(self, space: Workspace, masks: Masks) -> None:
        self._space, self._masks = space, masks
        self._finder: LookAlikeFinder | None = None
        self._no_backbone = False
        self._made = LRUCache[int, _Made](_PHOTOS_KEPT)
        self._guard, self._loading = threading.Lock(), threading.Lock()
        # One refresh at a time in a photo, without making it wait for other photos.
        self._turns = [threading.Lock() for _ in range(_PHOTOS_KEPT)]

    def serves(self, photo: PhotoView) -> bool:
        open_to_models = photo.split == "train" and not photo.crop
        return open_to_models and self._space.settings.learning.live and not self._masks.failure

    def current(self, photo: PhotoView) -> list[SuggestedBox]:
        """At once: the photo's suggestions as `refresh` left them, less those answered since."""
        with self._guard:
            made = self._made.get(photo.id)
        if made is None or photo.complete or not self.serves(photo):
            return photo.suggestions
        detected = [made.tightened.get(one.prediction, one) for one in photo.suggestions]
        known = [one.xyxy for one in photo.fruit]
        detected = _unmatched(detected, known)
        return detected + _unmatched(made.alike, known + [one.xyxy for one in detected])

    def prepare(self, photo_id: int) -> None:
        """`refresh` a photo that has no suggestions of ours yet."""
        with self._guard:
            made = self._made.get(photo_id)
        if made is None or made == _Made():
            self.refresh(photo_id)

    def refresh(self, photo_id: int) -> None:
        """Learn from the labels as they are now. That takes seconds the first time in a photo."""
        with self._turns[photo_id % len(self._turns)]:
            with self._space.db.read() as db:
                photo = photo_view(db, photo_id, None)
            if photo.complete or not self.serves(photo):
                return
            # The editor tells of missing weights and unreadable photos in its own way.
            # NumPy's threads would only spin against the networks'.
            with suppress(PunnetError), threadpool_limits(1, "blas"):
                made = self._make(photo)
                with self._guard:
                    self._made[photo_id] = made

    def first_guess(self, mask: Mask | None) -> dict[str, str]:
        """The grade that an outline gives by itself, if any."""
        if mask is None or (bitmap := mask.bitmap()) is None:
            return {}
        occlusion = self._space.settings.attributes[OCCLUSION]
        guessed = guess_occlusion([hidden_share(bitmap.array())], occlusion)
        return {OCCLUSION: guessed.likeliest[0]} if guessed else {}

    def _make(self, view: PhotoView) -> _Made:
        from punnet.training.examples.finder import WORTH_SHOWING
        from punnet.training.examples.tightening import learn_box_style

        with self._space.db.read() as db:
            boxed, drawn = (db.execute(query).all() for query in (_BOXED, _DRAWN))
            teaching = list(dict.fromkeys([view.id, *(row.photo_id for row in boxed)]))
            styling = list(dict.fromkeys(row.photo_id for row in drawn))[:_TEACHERS]
            teaching = teaching[: 1 + _TEACHERS]
            labelled = self._labelled(db, {*teaching, *styling})
            rejected = {
                labelled[photo_id].hash: [box_of(row) for row in rows if row.state == "rejected"]
                for photo_id, rows in known_fruit_of(db, teaching).items()
            }
            detected = [one.xyxy for one in latest_guesses(db, view.id)]
        own, photo = {row.id for row in drawn}, labelled[view.id]
        style = learn_box_style(self._masks, [_only(labelled[one], own) for one in styling])
        surest = sorted(view.suggestions, key=lambda one: -one.confidence)[:_MOST_TIGHTENED]
        boxes, masks = style.tighten(self._masks, photo, [one.xyxy for one in surest])
        made = _Made()
        for one, xyxy, mask in zip(surest, boxes.tolist(), masks, strict=True):
            grades = self._hint(mask) | one.grades
            made.tightened[one.prediction] = replace(
                one, xyxy=tuple(xyxy), mask=mask, grades=grades
            )
        if self._needs_look_alikes(photo, detected) and (finder := self._loaded()):
            if not boxed:
                finder.prepare(photo)
            taught = finder.learn([labelled[one] for one in teaching], rejected, style)
            found = finder.find(taught, photo, rejected.get(photo.hash, ())) if taught else []
            made.alike.extend(
                SuggestedBox(None, one.xyxy, one.confidence, self._hint(one.mask), one.mask)
                for one in found
                if one.confidence >= WORTH_SHOWING
            )
        return made

    def _needs_look_alikes(self, photo: LabelledPhoto, detected: list[Box]) -> bool:
        """A detector takes over, except in a photo where it has missed as much as it found."""
        if DETECTOR not in Registry(self._space).current():
            return True
        missed = len(photo.fruit) - len(match(detected, [one.xyxy for one in photo.fruit]))
        return missed >= max(len(detected), 1)

    def _hint(self, mask: Mask | None) -> dict[str, str]:
        """None where the fruit, once accepted, may be drawn for a blind second opinion."""
        return {} if self._space.settings.team.second_opinions else self.first_guess(mask)

    def _labelled(self, db: Connection, ids: set[int]) -> dict[int, LabelledPhoto]:
        labels = current_labels(db, {}, among(photos.c.id, ids))
        whole = as_dataset(db, self._space.store, {}, labels).photos
        return {one.photo_id: photo for one, photo in zip(labels, whole, strict=True)}

    def _loaded(self) -> "LookAlikeFinder | None":
        """None without DINOv2's weights, which live learning reports."""
        from punnet.models.features.backbone import DeepBackbone
        from punnet.training.examples.finder import LookAlikeFinder

        with self._loading:
            if self._finder is None and not self._no_backbone:
                try:
                    self._finder = LookAlikeFinder(self._masks, DeepBackbone(threads=0))
                except PunnetError:
                    self._no_backbone = True
            return self._finder


def _only(photo: LabelledPhoto, fruit_ids: set[int]) -> LabelledPhoto:
    return replace(photo, fruit=tuple(one for one in photo.fruit if one.id in fruit_ids))


def _unmatched(suggestions: list[SuggestedBox], known: list[Box]) -> list[SuggestedBox]:
    answered = match([one.xyxy for one in suggestions], known)
    return [one for index, one in enumerate(suggestions) if index not in answered]
