"""A photo as one person may see it in the editor, and the photos they work on next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from punnet.core.labelled import HELD_OUT
from punnet.db import leases
from punnet.db.batches import find_author
from punnet.db.photos import KEPT, kept_photo
from punnet.db.predictions import known_fruit, latest_predictions, likeliest
from punnet.db.tables import fruit, photos
from punnet.db.tallies import photo_counts
from punnet.db.visibility import graded_twice
from punnet.platform.labelling.assignments import PHOTO_TASK, Assignments, PhotoTask
from punnet.platform.live.suggestions import LiveSuggestions
from punnet.platform.photos.masks import Masks
from punnet.platform.views.fruit import PhotoView, hide_first_opinions, photo_view
from punnet.platform.workspace import Workspace

_RISING = select(photos.c.id).where(KEPT).order_by(photos.c.id).limit(1)
_FALLING = _RISING.order_by(None).order_by(photos.c.id.desc())


@dataclass(frozen=True, slots=True)
class Worksheet:
    """Suggested grades and masks are by fruit id. `holder` is somebody else who has the photo.

    `previous` and `next` are its neighbours among all the photos, going round at the ends.
    """

    photo: PhotoView
    suggested_grades: dict[int, dict[str, str]]
    suggested_masks: dict[int, dict[str, Any]]
    holder: str | None
    previous: int
    next: int


@dataclass(frozen=True, slots=True)
class LeasedPhotos:
    """The photos just leased, all that are `held` now, and a photo to `browse` without work."""

    tasks: list[PhotoTask]
    held: list[int]
    lease_minutes: float
    photos: int
    complete: int
    browse: int | None


class Worksheets:
    def __init__(
        self, space: Workspace, work: Assignments, live: LiveSuggestions, masks: Masks
    ) -> None:
        self._space, self._work, self._live, self._masks = space, work, live, masks

    def take(
        self, author: str, count: int, keep: Sequence[int] = (), skipped: Sequence[int] = ()
    ) -> LeasedPhotos:
        """Lease up to `count` more photos, renew those in `keep`, and let go of the `skipped`."""
        tasks = self._work.take_photos(author, count, [*keep, *skipped])
        if skipped:
            self._work.take_photos(author, 0, [*keep, *(task.photo for task in tasks)])
        with self._space.db.read() as db:
            held = leases.held(db, PHOTO_TASK, find_author(db, author) or 0)
            counts, first = photo_counts(db), db.scalar(_RISING)
        minutes = self._space.settings.team.lease_minutes
        return LeasedPhotos(tasks, held, minutes, counts.total, counts.complete, first)

    def open(self, author: str, photo_id: int) -> Worksheet:
        """Hold the photo, unless somebody else does, and give it a split if it has none."""
        self._work.open_photo(author, photo_id)
        return self.read(author, photo_id)

    def read(self, author: str, photo_id: int) -> Worksheet:
        """Changes nothing. A photo in the pool may yet be held out, so it shows no suggestion."""
        with self._space.db.read() as db:
            who = find_author(db, author) or 0
            view = photo_view(db, photo_id)
            hide_first_opinions(db, self._space.settings.team, who, view.fruit)
            suggested: dict[int, dict[str, str]] = {}
            if view.split is None or view.split in HELD_OUT:
                view.suggestions.clear()
                view.fruit[:] = [one for one in view.fruit if one.state != "unconfirmed"]
            else:
                suggested = self._suggested_grades(db, view)
            holder = leases.holders(db, PHOTO_TASK, who).get(photo_id)
            neighbours = _neighbours(db, photo_id)
        return Worksheet(view, suggested, self._masks.suggested(photo_id), holder, *neighbours)

    def _suggested_grades(self, db: Connection, view: PhotoView) -> dict[int, dict[str, str]]:
        """The live models' levels, which are the newer, over those of the latest scoring run."""
        predicted = latest_predictions(db, kept_photo(db, view.id), known_fruit(db, view.id))
        live = {
            name: self._live.advice(name).suggestions for name in self._space.settings.attributes
        }
        twice = select(fruit.c.id).where(graded_twice(self._space.settings.team))
        blind = set(db.scalars(twice.where(fruit.c.photo_id == view.id)))
        suggested = {}
        for fruit_id in {one.id for one in view.fruit} - blind:
            scored = predicted.by_fruit.get(fruit_id)
            suggested[fruit_id] = (likeliest(scored.probabilities) if scored else {}) | {
                name: advice[fruit_id].level for name, advice in live.items() if fruit_id in advice
            }
        return suggested


def _neighbours(db: Connection, photo_id: int) -> tuple[int, int]:
    return (
        db.scalar(_FALLING.where(photos.c.id < photo_id)) or db.execute(_FALLING).scalar_one(),
        db.scalar(_RISING.where(photos.c.id > photo_id)) or db.execute(_RISING).scalar_one(),
    )
