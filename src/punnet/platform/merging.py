"""Merges one photo's imported labels with those the project already holds."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from punnet.core.boxes import match
from punnet.core.labelled import LabelledFruit
from punnet.db.labels import NewLabel, append_labels
from punnet.db.predictions import known_fruit
from punnet.db.revisions import Reviser, box_of
from punnet.db.tables import authors, batches, fruit, labels, revisions

# Formats round coordinates, so a box that comes back is not quite the box that left.
_SAME_BOX_IOU = 0.99


class LabelMerger:
    """Adds only what is new, and never overrules what a person did in the project."""

    def __init__(self, db: Connection, batch: int, author: int, photo_id: int) -> None:
        self.db, self.batch, self.author, self.photo_id = db, batch, author, photo_id
        self.reviser = Reviser(db, batch, photo_id, "import")
        made = (
            select(revisions, batches.c.author_id, authors.c.kind.label("author_kind"))
            .join_from(revisions, batches)
            .join(authors)
            .where(revisions.c.photo_id == photo_id)
        )
        self.history = db.execute(made.order_by(revisions.c.id)).all()
        self.chains: dict[tuple[int | None, str], list[Row[Any]]] = {}
        for row in self.history:
            self.chains.setdefault((row.fruit_id, row.aspect), []).append(row)
        self.new_fruit = self.new_grades = self.kept = self.dropped = 0

    def merge(self, incoming: Sequence[LabelledFruit], complete: bool) -> None:
        ids = self._place(incoming)
        imported = self._imported_levels() if self.history else {}
        new = [
            NewLabel(fruit_id, attribute, level, "import")
            for fruit_id, one in zip(ids, incoming, strict=True)
            for attribute, level in one.grades.items()
            if imported.get((fruit_id, attribute)) != level
        ]
        append_labels(self.db, self.batch, new)
        self.new_grades = len(new)
        states = [chain[-1] for (_, aspect), chain in self.chains.items() if aspect == "state"]
        earlier = {row.fruit_id for row in states if self._own(row)}
        self.dropped = len(earlier - set(ids))
        if complete and not any(row.value for row in self.chains.get((None, "complete"), ())):
            self.reviser.revise(None, "complete", True)

    def _imported_levels(self) -> dict[tuple[int, str], str]:
        """What this author's imports last said of each fruit and attribute."""
        query = (
            select(labels)
            .select_from(labels.join(fruit).join(batches))
            .where(fruit.c.photo_id == self.photo_id, labels.c.source == "import")
            .where(batches.c.author_id == self.author)
            .order_by(labels.c.id)
        )
        return {(row.fruit_id, row.attribute): row.level for row in self.db.execute(query)}

    def _place(self, incoming: Sequence[LabelledFruit]) -> list[int]:
        """The id of each incoming fruit: one that ever had its box, one near it, or a new one."""
        boxes = [one.xyxy for one in incoming]
        past = [row for row in self.history if row.aspect == "box"]
        repeats = match(boxes, [row.value for row in past], _SAME_BOX_IOU)
        ids = {index: past[found].fruit_id for index, found in repeats.items()}
        rest = [index for index in range(len(incoming)) if index not in ids]
        taken = set(ids.values())
        free = [row for row in known_fruit(self.db, self.photo_id) if row.id not in taken]
        for index, found in match([boxes[i] for i in rest], [box_of(r) for r in free]).items():
            ids[rest[index]] = free[found].id
            self._revise(free[found].id, "box", list(boxes[rest[index]]))
        for index, one in enumerate(incoming):
            if index not in ids:
                ids[index] = self.reviser.add_fruit(one.xyxy, "confirmed", one.mask)
                self.new_fruit += 1
                continue
            if self.chains[ids[index], "state"][-1].value == "unconfirmed":
                self.reviser.revise(ids[index], "state", "confirmed")
            if one.mask is not None:
                self._revise(ids[index], "mask", one.mask.model_dump(mode="json"))
        return [ids[index] for index in range(len(incoming))]

    def _own(self, revision: Row[Any]) -> bool:
        return bool(revision.source == "import" and revision.author_id == self.author)

    def _revise(self, fruit_id: int, aspect: str, value: Any) -> None:
        chain = self.chains.get((fruit_id, aspect), [])
        if any(row.value == value for row in chain):
            return
        if chain and not (chain[-1].author_kind == "model" or self._own(chain[-1])):
            self.kept += 1
        else:
            self.reviser.revise(fruit_id, aspect, value)
