"""The features of a project's fruit and photos, kept in step with its boxes and cached on disk."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, func, select

from punnet.core.errors import BadPhoto
from punnet.core.labelled import HELD_OUT, LabelledPhoto
from punnet.db.datasets import as_dataset, current_labels
from punnet.db.sql import next_id, unindexed
from punnet.db.tables import fruit, labels, photos, revisions
from punnet.models.features.describer import Features, FruitDescriber
from punnet.platform.live.window import choose_window
from punnet.platform.workspace import Workspace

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
        self.describer = FruitDescriber(space.cache)
        self.notice = self.describer.notice
        self.fruit: dict[int, Described] = {}
        self.scenes: dict[int, Features | None] = {}
        self.stale: list[int] = []
        self._last_revision = 0
        self._window_mark: int | None = None

    def notice_edits(self, db: Connection) -> None:
        """Queue the photos whose fruit changed: newest first, and held-out ones last.

        In a project with too many fruit, keep to a window that moves over all of them.
        """
        if next_id(db, fruit) > MAX_FRUIT:
            self._move_window(db)
        newest = func.max(revisions.c.id)
        changed = db.execute(
            select(photos.c.id, newest)
            # The sum keeps SQLite to the new revisions.
            .join_from(revisions, photos, photos.c.id == unindexed(revisions.c.photo_id))
            .where(revisions.c.id > self._last_revision)
            .group_by(photos.c.id)
            .order_by(photos.c.split.in_(HELD_OUT), photos.c.hash)
        ).all()
        if changed:
            self._last_revision = max(row[1] for row in changed)
            self.stale = list(dict.fromkeys([*(row.id for row in changed), *self.stale]))

    def _move_window(self, db: Connection) -> None:
        newest = next_id(db, revisions) - 1
        mark = newest + next_id(db, labels)
        if self._window_mark is not None and mark - self._window_mark < _WINDOW_STEP:
            return
        attributes = list(self._space.settings.attributes)
        window = choose_window(db, attributes, int(MAX_FRUIT * _WINDOW_SHARE))
        edited = select(unindexed(revisions.c.photo_id)).where(revisions.c.id > self._last_revision)
        outdated = {*self.stale, *(db.scalars(edited) if self.fruit else ())}
        self.fruit = {k: self.fruit[k] for k in window if k in self.fruit and k not in outdated}
        self.stale = [photo_id for photo_id in window if photo_id not in self.fruit]
        self._window_mark, self._last_revision = mark, newest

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

    def describe_scene(self, photo_id: int) -> None:
        if (photo := self._photo(photo_id)) is None:
            self.scenes[photo_id] = None
            return
        whole = self._cached(photo, "scene", "", lambda: self.describer.describe_photo(photo))
        self.scenes[photo_id] = whole

    def _photo(self, photo_id: int) -> LabelledPhoto | None:
        """None for a photo that was removed."""
        with self._space.db.read() as db:
            labelled = current_labels(db, {}, photos.c.id == photo_id)
            return next(iter(as_dataset(db, self._space.store, {}, labelled).photos), None)

    def _cached(
        self, photo: LabelledPhoto, kind: str, inputs: str, compute: Callable[[], Features]
    ) -> Features | None:
        """None for a photo whose file can't be read."""
        file = self._space.cache / "features" / f"{photo.hash}.{kind}"
        signature = hashlib.sha256(f"{self.describer.version}{inputs}".encode()).digest()
        with suppress(OSError, ValueError, EOFError):  # missing, or cut short by a kill
            if (stored := file.read_bytes()).startswith(signature):
                return np.asarray(np.load(io.BytesIO(stored.removeprefix(signature))))
        try:
            features = compute()
        except BadPhoto:
            return None
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as out:
            out.write(signature)
            np.save(out, features)
        return features
