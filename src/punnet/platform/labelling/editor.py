"""A photo as one person may see it in the editor, and the photos they work on next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, select

from punnet.core.masks import MASK
from punnet.core.schema import OCCLUSION
from punnet.db import leases
from punnet.db.batches import find_author
from punnet.db.photos import KEPT
from punnet.db.tables import photos
from punnet.db.tallies import photo_counts
from punnet.db.visibility import Viewer
from punnet.platform.labelling.assignments import PHOTO_TASK, Assignments, PhotoTask
from punnet.platform.live.boxes import BoxSuggester
from punnet.platform.live.suggestions import LiveSuggestions
from punnet.platform.photos.masks import Masks
from punnet.platform.views.fruit import FruitView, PhotoView, photo_view
from punnet.platform.workspace import Workspace

_RISING = select(photos.c.id).where(KEPT, ~photos.c.crop).order_by(photos.c.id).limit(1)
_FALLING = _RISING.order_by(None).order_by(photos.c.id.desc())


@dataclass(frozen=True, slots=True)
class Worksheet:
    """Suggested grades and masks are by fruit id. `holder` is somebody else who has the photo.

    `previous` and `next` are its neighbours among all the photos, going round at the ends.
    While it is `suggesting`, `Worksheets.suggest` may change its suggested boxes.
    """

    photo: PhotoView
    suggested_grades: dict[int, dict[str, str]]
    suggested_masks: dict[int, dict[str, Any]]
    holder: str | None
    previous: int
    next: int
    suggesting: bool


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
        self._boxes = BoxSuggester(space, masks)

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
        return LeasedPhotos(tasks, held, minutes, counts.whole, counts.complete, first)

    def open(self, author: str, photo_id: int) -> Worksheet:
        """Hold the photo, unless somebody else does, and give it a split if it has none."""
        self._work.open_photo(author, photo_id)
        return self.read(author, photo_id)

    def prepare(self, author: str, photo_ids: Sequence[int]) -> None:
        """In the background, ready SAM and the suggested boxes for the photos that come next."""
        self._masks.prepare(author, photo_ids, self._boxes.prepare)

    def suggest(self, author: str, photo_id: int) -> Worksheet:
        """`read`, once the suggested boxes have learnt from every saved box and rejection."""
        self._boxes.refresh(photo_id)
        return self.read(author, photo_id)

    def read(self, author: str, photo_id: int) -> Worksheet:
        """Changes nothing."""
        with self._space.db.read() as db:
            viewer = Viewer.named(db, self._space.settings, author)
            view = photo_view(db, photo_id, viewer)
            holder = leases.holders(db, PHOTO_TASK, viewer.author).get(photo_id)
            neighbours = _neighbours(db, photo_id)
        suggested = {one.id: own for one in view.fruit if (own := self._suggested(view, one))}
        view = replace(view, suggestions=self._boxes.current(view))
        masks = self._masks.suggested(photo_id)
        return Worksheet(view, suggested, masks, holder, *neighbours, self._boxes.serves(view))

    def _suggested(self, photo: PhotoView, fruit: FruitView) -> dict[str, str]:
        """The live models' levels, which are the newer, over those of the latest scoring run."""
        live = {
            name: suggestion.level
            for name in self._space.settings.attributes
            if (suggestion := self._live.suggestion(fruit, name))
        }
        said = photo.predicted_grades.get(fruit.id, {}) | live
        # The live models take a moment to reach a fruit that was just outlined.
        unknown = not (fruit.unaided or OCCLUSION in said or OCCLUSION in fruit.grades)
        if unknown and fruit.mask and not photo.complete and self._boxes.serves(photo):
            said |= self._boxes.first_guess(MASK.validate_python(fruit.mask))
        return said


def _neighbours(db: Connection, photo_id: int) -> tuple[int, int]:
    """Crops have nothing to box and are passed over, so a crop may be its own neighbour."""
    return (
        db.scalar(_FALLING.where(photos.c.id < photo_id)) or db.scalar(_FALLING) or photo_id,
        db.scalar(_RISING.where(photos.c.id > photo_id)) or db.scalar(_RISING) or photo_id,
    )
