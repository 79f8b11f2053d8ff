"""The review queue: one list of fruit and photos, whatever the reasons."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from more_itertools import chunked
from sqlalchemy import select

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
from punnet.platform.review.call_conflicts import CallConflicts
from punnet.platform.review.causes import ItemId, OpenCauses, photo_item, photo_of
from punnet.platform.review.items import ReviewItem, item_views, review_items
from punnet.platform.views.table import as_table, identity
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from punnet.platform.review.suspects import SuspectReport

_FRUIT_TASK, _PHOTO_TASK = "review", "review-photo"
_ROWS_AT_ONCE = 5_000


class ReviewQueue:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._conflicts = CallConflicts(space)
        self.aids = ReviewAids(space)

    def count(self) -> int:
        conflicts = self._conflicts.current()
        with self._space.db.read() as db:
            return self._causes.count(db, conflicts)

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

    def take(self, author: str, count: int, keep: Sequence[ItemId] = ()) -> list[ReviewItem]:
        """Lease the `count` most pressing items, besides those in `keep`."""
        conflicts = self._conflicts.current()
        with self._space.db.write() as db:
            who = author_id(db, author)
            others: set[ItemId] = {*leases.holders(db, _FRUIT_TASK, who)}
            others.update(map(photo_item, leases.holders(db, _PHOTO_TASK, who)))
            taken = others | set(keep)
            first = self._causes.first(db, conflicts, count + len(taken)) if count else []
            ids = [item for item in first if item not in taken][:count]
            held, minutes = [*(taken - others), *ids], self._space.settings.team.lease_minutes
            photo_ids = [photo_of(item) for item in held if isinstance(item, str)]
            leases.hold(db, _FRUIT_TASK, [i for i in held if isinstance(i, int)], who, minutes)
            leases.hold(db, _PHOTO_TASK, photo_ids, who, minutes)
        with self._space.db.read() as db:
            still_open = self._causes.of(db, conflicts, ids)
            in_order = {item: still_open[item] for item in ids if item in still_open}
            gate = self._space.gate(db)
            return review_items(db, gate, Viewer(gate.settings, who), in_order)

    def find_suspects(self, on_progress: OnProgress = quietly) -> "SuspectReport":
        """Queue the grades and boxes that models most doubt, in place of the last search's."""
        from punnet.platform.review.suspects import find_suspects

        return find_suspects(self._space, on_progress)

    def exceptions(self) -> "pd.DataFrame":
        """The fruit where a reviewer found the rule wrong, with both calls and their `note`.

        They are there to move thresholds by, so those of test photos are left out.
        """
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
            rows = [
                identity(row.name, box_of(row), row.id)
                | {"call": row.level, "gate": row.suggested}
                | {"reviewer": row.reviewer, "note": row.note}
                for row in db.execute(query)
            ]
        return as_table(rows, ["call", "gate", "reviewer", "note"])

    @property
    def _causes(self) -> OpenCauses:
        return _open_causes(tuple(self._space.settings.questions))


_open_causes = lru_cache(maxsize=4)(OpenCauses)
