"""Merges imported labels with those that the project already holds."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row

from punnet.core.labelled import MAX_FRUIT_PER_PHOTO, LabelledFruit
from punnet.db.batches import has_exported
from punnet.db.imports import ImportBatch
from punnet.db.labels import NewLabel, append_labels, import_first_labels
from punnet.db.photo_history import PhotoHistory, histories, imported_levels
from punnet.db.revisions import Reviser, import_complete, import_fruit
from punnet.platform.exchange.returned_grades import ReturnedGrades


class Merge:
    """Plans what some photos' labels add, then writes it in bulk within the same transaction.

    It adds only what is new, and never overrules what a person did in the project.
    """

    def __init__(self, db: Connection, batch: ImportBatch, photo_ids: Collection[int]) -> None:
        self._db, self._batch, self._author = db, batch, batch.known_author(db)
        self._histories = histories(db, photo_ids)
        self._imported = imported_levels(db, self._author, list(self._histories))
        may_return = self._histories and has_exported(db)
        self._echoes = (
            ReturnedGrades(db, self._author, list(self._histories)) if may_return else None
        )
        self.repeated = self.left_out = 0
        self._fruit: list[tuple[int, LabelledFruit]] = []
        self._labels: list[NewLabel] = []
        self._revisions: list[tuple[int, int | None, str, Any]] = []
        self._complete: list[int] = []

    @property
    def new_fruit(self) -> int:
        return len(self._fruit)

    @property
    def new_grades(self) -> int:
        return len(self._labels) + sum(len(one.grades) for _, one in self._fruit)

    def add(
        self, photo_id: int | None, incoming: Sequence[LabelledFruit], complete: bool
    ) -> list[str]:
        """Plan one photo's labels, and say what of them gives way to the project's."""
        photo_id = photo_id or 0  # A dry run's new photo has no id, and no history.
        history, boxes = self._histories[photo_id], [one.xyxy for one in incoming]
        ids = history.had(boxes)
        moved = history.near(boxes, ids)
        ids |= moved
        new = len(incoming) - len(ids)
        if (
            new
            and new + sum(r.state != "deleted" for r in history.fruit.values())
            > MAX_FRUIT_PER_PHOTO
        ):
            self.left_out += len(incoming)
            return [f"its labels would take it over the limit of {MAX_FRUIT_PER_PHOTO:,} fruit"]
        kept = 0
        for index, one in enumerate(incoming):
            if index not in ids:
                self._fruit.append((photo_id, one))
                continue
            row = history.fruit[ids[index]]
            if index in moved:
                kept += not self._revise(history, row, "box", list(one.xyxy))
            if one.mask is not None:
                kept += not self._revise(history, row, "mask", one.mask.model_dump(mode="json"))
            if row.state == "unconfirmed":
                self._revisions.append((photo_id, row.id, "state", "confirmed"))
            self._grade(row.id, one.grades, None if index in moved else self._echoes)
        if complete and not history.ever_marked:
            self._complete.append(photo_id)
        elif complete and not any(row.value for row in history.chain(None, "complete")):
            self._revisions.append((photo_id, None, "complete", True))
        absent = history.fruit.keys() - ids.values()
        dropped = sum(self._is_own(history.chain(one, "state")) for one in absent)
        causes = {
            f"{kept} boxes or outlines differ from ones in the project, which stay": kept,
            f"{dropped} fruit that this author imported before are not in these labels."
            " They stay until deleted in the editor": dropped,
        }
        return [cause for cause, count in causes.items() if count]

    def write(self) -> None:
        if not (self._fruit or self._labels or self._revisions or self._complete):
            return
        db = self._db
        batch, author = self._batch.open(db)
        ids = import_fruit(db, batch, [(photo, one.xyxy, one.mask) for photo, one in self._fruit])
        first = [
            (fruit_id, attribute, level)
            for fruit_id, (_, one) in zip(ids, self._fruit, strict=True)
            for attribute, level in one.grades.items()
        ]
        import_first_labels(db, batch, author, first)
        import_complete(db, batch, self._complete)
        for photo_id, fruit_id, aspect, value in self._revisions:
            Reviser(db, batch, photo_id, "import").revise(fruit_id, aspect, value)
        append_labels(db, batch, self._labels)

    def _grade(
        self, fruit_id: int, grades: Mapping[str, str], echoes: ReturnedGrades | None
    ) -> None:
        """With `echoes`, the fruit has the very box that it has here, as in an export."""
        for attribute, level in grades.items():
            if self._imported.get((fruit_id, attribute)) == level:
                continue
            if not echoes:
                self._labels.append(NewLabel(fruit_id, attribute, level, "import"))
            elif entry := echoes.entry(fruit_id, attribute, level):
                self._labels.append(entry)
            else:
                self.repeated += 1

    def _is_own(self, chain: list[Row[Any]]) -> bool:
        """Whether the chain ends in an import by this author."""
        return bool(chain) and chain[-1].source == "import" and chain[-1].author_id == self._author

    def _revise(self, history: PhotoHistory, one: Row[Any], aspect: str, value: Any) -> bool:
        """False if somebody else's differs, and so stays."""
        chain = history.chain(one.id, aspect)
        if any(row.value == value for row in chain):
            return True
        if chain and not (chain[-1].author_kind == "model" or self._is_own(chain)):
            return False
        self._revisions.append((one.photo_id, one.id, aspect, value))
        return True
