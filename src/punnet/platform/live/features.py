"""The features of a project's fruit and photos, kept in step with its boxes and cached on disk."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, exists, select

from punnet.core.errors import BadPhoto
from punnet.core.labelled import LabelledPhoto
from punnet.db.changes import Changes
from punnet.db.datasets import as_dataset, current_labels
from punnet.db.sql import among, next_id
from punnet.db.tables import fruit, labels, photos, revisions
from punnet.db.visibility import IS_HELD_OUT
from punnet.models.features.describer import Features, FruitDescriber
from punnet.platform.live.window import choose_window
from punnet.platform.workspace import Workspace, cache

# About 200 MB of features.
MAX_FRUIT = 50_000
# The rest is room for the photos that people are boxing.
_WINDOW_SHARE = 0.9
# How many new entries or revisions it takes for the window to be chosen again.
_WINDOW_STEP = 500


@dataclass(frozen=True, slots=True)
class Described:
    """A photo as it was when described, and a row of `features` for each of its fruit."""

    photo: LabelledPhoto
    features: Features


class FruitFeatures:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self.describer = FruitDescriber()
        self.notice = self.describer.notice
        self.fruit: dict[int, Described] = {}
        self.whole_photos: dict[int, Features | None] = {}
        self.stale: list[int] = []
        self._changes = Changes("revisions")
        self._window_mark: int | None = None

    def notice_edits(self, db: Connection) -> None:
        """Queue the photos whose fruit changed ahead of the rest, held-out ones last.

        In a project with too many fruit, keep to a window that moves over all of them.
        """
        changed = self._changes.photos(db)
        if changed is None:
            self.fruit, self.stale, self._window_mark = {}, [], None
        if next_id(db, fruit) > MAX_FRUIT and self._move_window(db, changed or set()):
            return
        if changed != set():
            revised = exists().where(revisions.c.photo_id == photos.c.id)
            which = revised if changed is None else among(photos.c.id, changed)
            ids = db.scalars(select(photos.c.id).where(which).order_by(IS_HELD_OUT, photos.c.hash))
            self.stale = list(dict.fromkeys([*ids, *self.stale]))

    def _move_window(self, db: Connection, changed: set[int]) -> bool:
        """Choose the window again, if enough has happened since the last time."""
        mark = next_id(db, revisions) + next_id(db, labels)
        if self._window_mark is not None and mark - self._window_mark < _WINDOW_STEP:
            return False
        attributes = list(self._space.settings.attributes)
        window = choose_window(db, attributes, int(MAX_FRUIT * _WINDOW_SHARE))
        outdated = {*self.stale, *changed}
        self.fruit = {k: self.fruit[k] for k in window if k in self.fruit and k not in outdated}
        self.stale = [photo_id for photo_id in window if photo_id not in self.fruit]
        self._window_mark = mark
        return True

    def describe_next(self) -> Described | None:
        """Describe the fruit of one stale photo."""
        photo_id = self.stale.pop(0)
        self.fruit.pop(photo_id, None)
        if sum(len(one.features) for one in self.fruit.values()) >= MAX_FRUIT:
            self.notice = f"Suggested grades cover {MAX_FRUIT:,} of this project's fruit at most."
            self.stale.clear()
            return None
        if (photo := self._photo(photo_id)) is None:
            return None
        which = range(len(photo.fruit))
        shapes = repr([(one.xyxy, one.mask) for one in photo.fruit])
        features = self._cached(
            photo, "fruit", shapes, lambda: self.describer.describe(photo, which)
        )
        if features is not None and len(features):
            self.fruit[photo_id] = Described(photo, features)
        return self.fruit.get(photo_id)

    def describe_photo(self, photo_id: int) -> None:
        if (photo := self._photo(photo_id)) is None:
            self.whole_photos[photo_id] = None
            return
        whole = self._cached(photo, "photo", "", lambda: self.describer.describe_photo(photo))
        self.whole_photos[photo_id] = whole

    def _photo(self, photo_id: int) -> LabelledPhoto | None:
        """None for a photo that was removed."""
        with self._space.db.read() as db:
            labelled = current_labels(db, {}, photos.c.id == photo_id)
            return next(iter(as_dataset(db, self._space.store, {}, labelled).photos), None)

    def _cached(
        self, photo: LabelledPhoto, kind: str, inputs: str, compute: Callable[[], Features]
    ) -> Features | None:
        """None for a photo whose file can't be read."""
        name = f"{photo.hash}.{kind}"
        signature = hashlib.sha256(f"{self.describer.version}{inputs}".encode()).digest()
        with suppress(ValueError, EOFError):  # damaged
            if (stored := cache.FEATURES.read(self._space, name) or b"").startswith(signature):
                return np.asarray(np.load(io.BytesIO(stored.removeprefix(signature))))
        try:
            features = compute()
        except BadPhoto:
            return None
        data = io.BytesIO()
        np.save(data, features)
        cache.FEATURES.keep(self._space, name, signature + data.getvalue())
        return features
