"""The review queue: one list of fruit and photos, whatever the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from more_itertools import chunked
from sqlalchemy import Connection, select

from punnet.core.boxes import Box
from punnet.core.progress import OnProgress, quietly
from punnet.core.schema import CALL
from punnet.db import leases
from punnet.db.batches import author_id
from punnet.db.grades import standing_ruling
from punnet.db.photos import KEPT
from punnet.db.revisions import box_of
from punnet.db.tables import authors, batches, fruit, grades, labels, photos
from punnet.db.visibility import Viewer
from punnet.platform.review.aids import ReviewAids
from punnet.platform.review.call_conflicts import CallConflicts, Conflicts, SiteGates
from punnet.platform.review.causes import (
    EVERYTHING,
    REASONS,
    ItemId,
    OpenCauses,
    Reason,
    ReviewFilter,
    photo_item,
    photo_of,
)
from punnet.platform.review.items import ReviewItem, item_views, review_items
from punnet.platform.views.table import as_table, identity
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from punnet.platform.review.suspects import SuspectReport

_FRUIT_TASK, _PHOTO_TASK = "review", "review-photo"
_ROWS_AT_ONCE = 5_000


@dataclass(frozen=True, slots=True)
class OverruledCall:
    """A fruit of which a `reviewer` made the `call`, in sight of the opposite one by the `gate`."""

    fruit: int
    photo: int
    photo_name: str
    xyxy: Box
    call: str
    gate: str | None
    reviewer: str
    note: str


class ReviewQueue:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._conflicts = CallConflicts(space)
        self.aids = ReviewAids(space)

    def count(self, wanted: ReviewFilter = EVERYTHING) -> int:
        # Scoring queues no conflict, and finding them can take a while.
        conflicts = Conflicts([], []) if wanted.run else self._conflicts.current()
        with self._space.db.read() as db:
            if wanted.fruit is not None:
                return len(self._causes.of(db, conflicts, [wanted.fruit]))
            return self._causes.count(db, conflicts, wanted)

    def counts(self) -> dict[Reason, int]:
        """The open items by reason. An item may count under several."""
        conflicts = self._conflicts.current()
        with self._space.db.read() as db:
            return {one: self._causes.count(db, conflicts, ReviewFilter(one)) for one in REASONS}

    def table(self) -> "pd.DataFrame":
        """One row per open item, most pressing first, with its `reason`s and their `subject`s.

        A whole photo has its frame as the box, and no `fruit_id`.
        """
        conflicts = self._conflicts.current()
        with self._space.db.read() as db:
            queue = self._causes.all(db, conflicts)
            rows = [
                identity(view.photo_name, view.xyxy, item if isinstance(item, int) else None)
                | {"reason": ";".join(dict.fromkeys(cause.reason for cause in queue[item]))}
                | {"subject": ";".join(cause.subject for cause in queue[item])}
                for items in chunked(queue, _ROWS_AT_ONCE)
                for item, view in item_views(db, items, None).items()
            ]
        return as_table(rows, ["reason", "subject"])

    def take(
        self,
        author: str,
        count: int,
        keep: Sequence[ItemId] = (),
        wanted: ReviewFilter = EVERYTHING,
    ) -> list[ReviewItem]:
        """Lease the `count` most pressing items, besides those in `keep`.

        A fruit that is asked for by its id is given even while somebody else holds it.
        """
        conflicts = self._conflicts.current()
        with self._space.db.write() as db:
            who = author_id(db, author)
            others: set[ItemId] = {*leases.holders(db, _FRUIT_TASK, who)}
            others.update(map(photo_item, leases.holders(db, _PHOTO_TASK, who)))
            taken = others | set(keep)
            ids: list[ItemId] = []
            if count and wanted.fruit is None:
                first = self._causes.first(db, conflicts, count + len(taken), wanted)
                ids = [item for item in first if item not in taken][:count]
            elif count and wanted.fruit and wanted.fruit not in keep:
                ids = [wanted.fruit]
            held, minutes = [*(taken - others), *ids], self._space.settings.team.lease_minutes
            photo_ids = [photo_of(item) for item in held if isinstance(item, str)]
            leases.hold(db, _FRUIT_TASK, [i for i in held if isinstance(i, int)], who, minutes)
            leases.hold(db, _PHOTO_TASK, photo_ids, who, minutes)
        with self._space.db.read() as db:
            still_open = self._causes.of(db, conflicts, ids)
            in_order = {item: still_open[item] for item in ids if item in still_open}
            if wanted.fruit and ids and not in_order and _is_settled_fruit(db, wanted.fruit):
                in_order = {wanted.fruit: []}
            viewer = Viewer(self._space.settings, who)
            return review_items(db, SiteGates(self._space, db), viewer, in_order)

    def find_suspects(self, on_progress: OnProgress = quietly) -> "SuspectReport":
        """Queue the grades and boxes that models most doubt, in place of the last search's."""
        from punnet.platform.review.suspects import find_suspects

        return find_suspects(self._space, on_progress)

    def exceptions(self) -> "pd.DataFrame":
        """The fruit where a reviewer found the rule wrong, with both calls and their `note`."""
        columns = ["call", "gate", "reviewer", "note"]
        rows = [
            identity(one.photo_name, one.xyxy, one.fruit)
            | {column: getattr(one, column) for column in columns}
            for one in self.overruled(None)
        ]
        return as_table(rows, columns)

    def overruled(self, viewer: str | None) -> list[OverruledCall]:
        """Oldest first. They are there to move thresholds by, so test photos are left out."""
        query = (
            select(fruit, photos.c.name, labels.c.level, labels.c.suggested, batches.c.note)
            .add_columns(authors.c.name.label("reviewer"))
            .join_from(batches, labels)
            .join(authors)
            .join(fruit, fruit.c.id == labels.c.fruit_id)
            .join(photos)
            .join(grades, (grades.c.fruit_id == fruit.c.id) & (grades.c.attribute == CALL))
            .where(batches.c.finding == "rule", standing_ruling())
            .where(KEPT, fruit.c.state == "confirmed", photos.c.split.is_distinct_from("test"))
            .order_by(labels.c.id)
        )
        with self._space.db.read() as db:
            if viewer is not None:
                query = query.where(~Viewer.named(db, self._space.settings, viewer).may_not_see)
            rows = db.execute(query).all()
        return [
            OverruledCall(
                r.id, r.photo_id, r.name, box_of(r), r.level, r.suggested, r.reviewer, r.note
            )
            for r in rows
        ]

    @property
    def _causes(self) -> OpenCauses:
        return _open_causes(tuple(self._space.settings.questions))


def _is_settled_fruit(db: Connection, fruit_id: int) -> bool:
    """An unconfirmed box is only a model's view, which a link must not uncover."""
    query = select(fruit.c.id).join(photos).where(KEPT, fruit.c.id == fruit_id)
    return db.scalar(query.where(fruit.c.state.in_(("confirmed", "rejected")))) is not None


_open_causes = lru_cache(maxsize=4)(OpenCauses)
