"""Tells what a returning file only repeats of the project's own grades from what was changed."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, select

from punnet.db.batches import REVERTED
from punnet.db.labels import NewLabel
from punnet.db.tables import batches, fruit, grades, labels


class ReturnedGrades:
    """For a file that Punnet wrote, whose `author` therefore saw the grades of these photos."""

    def __init__(self, db: Connection, author: int | None, photo_ids: Collection[int]) -> None:
        here, self._author = fruit.c.photo_id.in_(photo_ids), author
        current = select(grades).join(fruit).where(here)
        self._current = {(row.fruit_id, row.attribute): row for row in db.execute(current)}
        self._own: dict[tuple[int, str], list[Row[Any]]] = defaultdict(list)
        own = select(labels).select_from(fruit.join(labels).join(batches)).where(here)
        own = own.where(batches.c.author_id == author, batches.c.id.not_in(REVERTED))
        for row in db.execute(own.order_by(labels.c.id)):
            self._own[row.fruit_id, row.attribute].append(row)

    def entry(self, fruit_id: int, attribute: str, level: str) -> NewLabel | None:
        """None if it repeats the grade, or an answer that its author has since changed here.

        A changed grade disputes other people's, but names theirs as suggested: it is not blind.
        """
        now, own = self._current.get((fruit_id, attribute)), self._own[fruit_id, attribute]
        is_stale = own and own[-1].source != "import" and any(row.level == level for row in own)
        if is_stale or (now and now.level == level):
            return None
        shown = now.level if now and now.authors != [self._author] else None
        return NewLabel(fruit_id, attribute, level, "import", shown)
