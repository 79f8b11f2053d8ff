"""Thinning plans, and what people chose to do otherwise."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from typing_extensions import TypedDict

from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, quietly
from punnet.core.settings.thinning import Thinning
from punnet.platform.photos.masks import Masks
from punnet.platform.thinning.choices import Choice
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    from punnet.platform.thinning.ranking import UrgentPhotos
    from punnet.platform.thinning.result import ThinResult

__all__ = ["Choice", "ThinningPlans"]


class PlannedPhoto(TypedDict):
    id: int
    name: str


class PlannedPhotos(TypedDict):
    """One page of `total` photos, which are `ranked` once all have been planned together."""

    total: int
    ranked: bool
    photos: list[PlannedPhoto]


class ThinningPlans:
    """Plans are worked out afresh from fruit, choices and `rules`, by default the project's."""

    def __init__(self, space: Workspace, masks: Masks) -> None:
        self._space, self._masks = space, masks
        self._viewer: str | None = None

    def seen_by(self, viewer: str) -> Self:
        """The same for a person at a page: no model's view of a held-out photo, and no hint for a
        blind answer.
        """
        seen = copy(self)
        seen._viewer = viewer
        return seen

    def plan(
        self,
        paths: Sequence[Path] = (),
        rules: Thinning | None = None,
        sam: bool = True,
        predicted: bool = False,
        on_progress: OnProgress = quietly,
        keep: bool = False,
    ) -> "ThinResult":
        """Plan new photos or, with no `paths`, the project's own.

        With `predicted`, stored predictions stand in where a photo is not complete. Without `sam`
        no new masks are made, and a fruit that has none is an ellipse. With `keep`, the new photos
        join the project.
        """
        from punnet.platform.thinning.planning import plan_photos
        from punnet.platform.thinning.sources import NewPhotos, OwnPhotos

        source: NewPhotos | OwnPhotos
        if paths:
            source = NewPhotos(self._space, paths, self._viewer)
            if keep:
                source.keep()
        else:
            source = OwnPhotos(self._space, predicted, self._viewer)
        return plan_photos(self._space, self._masks, source, self._or_own(rules), sam, on_progress)

    def photos(
        self, rules: Thinning | None = None, text: str = "", offset: int = 0, limit: int = 100
    ) -> PlannedPhotos:
        """A page of the photos that can be planned, the most urgent when last planned first."""
        return self._urgent.page(self._or_own(rules), text, slice(offset, offset + limit))

    def photo(self, photo_id: int, rules: Thinning | None = None) -> "ThinResult":
        """One photo's plan, ranked among the rest as last planned. It runs no model."""
        from punnet.platform.thinning.planning import plan_one

        return plan_one(self._space, self._masks, photo_id, self._or_own(rules), self._viewer)

    def removals(self, photo_ids: Sequence[int], rules: Thinning | None = None) -> dict[int, int]:
        """How many fruit each of these photos' plans removes now. Removed photos are left out."""
        from punnet.platform.thinning.planning import count_removals

        rules = self._or_own(rules)
        return count_removals(self._space, self._masks, photo_ids, rules, self._viewer)

    def outline(self, photo_id: int) -> None:
        """Have SAM outline those of a photo's fruit that have no mask."""
        from punnet.platform.thinning.inputs import add_sam_masks, own_photo

        add_sam_masks(self._masks, own_photo(self._space, photo_id, predicted=True), run=True)

    def choose(
        self,
        author: str,
        photo_id: int,
        choices: Sequence[Choice],
        rules: Thinning | None = None,
        key: str = "",
    ) -> None:
        """Record a person's choices, and queue those that overrule the plan under `rules`.

        Safe to call again with the same `key`.
        """
        from punnet.platform.thinning.overruling import overrule

        overrule(self._space, self._masks, author, photo_id, choices, self._or_own(rules), key)

    def mask_quality(
        self, split: Split = "test", on_progress: OnProgress = quietly
    ) -> dict[str, Any]:
        """SAM's mIoU, Dice and boundary F1 on the detections that match an outlined fruit."""
        from punnet.platform.thinning.sam_check import check_sam

        return check_sam(self._space, self._masks, split, on_progress)

    @cached_property
    def _urgent(self) -> "UrgentPhotos":
        from punnet.platform.thinning.ranking import UrgentPhotos

        return UrgentPhotos(self._space)

    def _or_own(self, rules: Thinning | None) -> Thinning:
        return rules or self._space.settings.thinning
