"""Merges imported fruit with those that the project already holds."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row

from punnet.core.authors import Author
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.masks import MASK
from punnet.db.datasets import project_id
from punnet.db.imports import ImportBatch
from punnet.db.photo_history import PhotoHistory, histories, same_box
from punnet.db.revisions import Reviser, box_of, import_complete, import_fruit
from punnet.platform.exchange.grade_merge import GradeMerge
from punnet.platform.exchange.offers import Answer, Offer
from punnet.platform.exchange.photos import Arrived
from punnet.platform.exchange.report import ImportReport

_STAYS = "{} boxes or outlines differ from somebody else's in the project, which stay"
_GONE = "{} fruit were deleted or marked as not a fruit in the project, and stay so"
_UNLISTED = "{} fruit of the project are not in these labels. They stay until deleted in the editor"
_OUTRANKED = "{} fruit are left out: a model found them, and a person has marked the photo complete"


class Merge:
    """Plans what some photos' labels add, then writes it in bulk within the same transaction.

    It adds only what is new, and never overrules another author or work done in the project.
    """

    def __init__(
        self, db: Connection, batch: ImportBatch, photo_ids: Collection[int], report: ImportReport
    ) -> None:
        self._db, self._batch, self._report = db, batch, report
        self._project, self._histories = project_id(db), histories(db, photo_ids)
        self._grades = GradeMerge(db, batch, photo_ids, report)
        self._fruit: list[tuple[int, Offer, list[Answer]]] = []
        self._revisions: list[tuple[Author, int, int | None, str, Any]] = []
        self._complete: dict[Author, list[int]] = defaultdict(list)

    def add(self, photo: Arrived, incoming: Sequence[Offer], complete: bool) -> list[str]:
        """Plan one photo's labels, and say what of them gives way to the project's."""
        photo_id = photo.id or 0  # A dry run's new photo has no id, and no history.
        history, stamps = self._histories[photo_id], [one.stamp for one in incoming if one.stamp]
        at_home = not photo.new and any(stamp.project == self._project for stamp in stamps)
        ids = history.had([(one.stamp or one).xyxy for one in incoming], reverted_too=at_home)
        ids |= history.near([one.xyxy for one in incoming], ids)
        new = len(incoming) - len(ids)
        present = sum(row.state != "deleted" for row in history.fruit.values())
        if new and new + present > MAX_FRUIT_PER_PHOTO:
            self._report.left_out += len(incoming)
            return [f"its labels would take it over the limit of {MAX_FRUIT_PER_PHOTO:,} fruit"]
        marks = history.past.get((None, "complete"))
        closed = marks and marks[-1].value and history.author(None, "complete").kind != "model"
        causes: Counter[str] = Counter()
        for index, one in enumerate(incoming):
            if index not in ids and closed and one.box_by.kind == "model":
                causes[_OUTRANKED] += 1
                self._report.left_out += 1
                continue
            if index not in ids:
                self._report.new_fruit += 1
                self._fruit.append((photo_id, one, self._grades.add(None, one.answers, at_home)))
                continue
            row = history.fruit[ids[index]]
            self._grades.add(row.id, one.answers, at_home)
            if row.state in ("deleted", "rejected"):
                causes[_GONE] += 1
                continue
            causes[_STAYS] += not self._move_box(history, row, one, at_home)
            causes[_STAYS] += not self._change_mask(history, row, one, at_home)
            if row.state == "unconfirmed" and not (at_home and one.box_carried):
                self._revisions.append((one.box_by, photo_id, row.id, "state", "confirmed"))
        credit = next((stamp.complete_by for stamp in stamps if stamp.complete_by), None)
        marker = Author.of_credit(credit) if credit else self._batch.author
        if complete and not marks:
            self._complete[marker].append(photo_id)
        elif complete and not (history.chain(None, "complete") or (at_home and credit)):
            self._revisions.append((marker, photo_id, None, "complete", True))
        if complete or stamps:
            absent = history.fruit.keys() - ids.values()
            causes[_UNLISTED] = sum(history.fruit[one].state == "confirmed" for one in absent)
        return [cause.format(count) for cause, count in causes.items() if count]

    def write(self) -> None:
        db, outlines = self._db, []
        for author, run in groupby(self._fruit, lambda new: new[1].box_by):
            own = list(run)
            boxes = [(p, o.xyxy, o.mask if o.mask_by == author else None) for p, o, _ in own]
            ids = import_fruit(db, self._batch.open(db, author)[0], boxes)
            for fruit_id, (photo_id, one, answers) in zip(ids, own, strict=True):
                self._grades.planned += [(fruit_id, answer) for answer in answers]
                if one.mask and one.mask_by != author:
                    outlines.append(
                        (one.mask_by, photo_id, fruit_id, "mask", one.mask.model_dump())
                    )
        for author, photo_id, *change in outlines + self._revisions:
            Reviser(db, self._batch.open(db, author)[0], photo_id, "import").revise(*change)
        for author, photo_ids in self._complete.items():
            import_complete(db, self._batch.open(db, author)[0], photo_ids)
        self._grades.write()

    def _move_box(self, history: PhotoHistory, row: Row[Any], one: Offer, at_home: bool) -> bool:
        """False if the box differs from somebody else's, which stays."""
        if same_box(one.xyxy, box_of(row)):
            return True
        past = history.past.get((row.id, "box"), []) if at_home else history.chain(row.id, "box")
        is_old = any(same_box(one.xyxy, revision.value) for revision in past)
        if is_old and one.box_carried:
            return True
        saw_it = one.stamp is not None and same_box(one.stamp.xyxy, box_of(row))
        if not self._may_revise(history, row, "box", one.box_by, saw_it, is_old):
            return is_old
        self._revisions.append((one.box_by, row.photo_id, row.id, "box", list(one.xyxy)))
        return True

    def _change_mask(self, history: PhotoHistory, row: Row[Any], one: Offer, at_home: bool) -> bool:
        """False if the outline differs from somebody else's, which stays."""
        if one.mask is None:
            return True
        past = history.past.get((row.id, "mask"), []) if at_home else history.chain(row.id, "mask")
        value, values = one.mask.model_dump(mode="json"), [revision.value for revision in past]
        if values[-1:] == [value]:
            return True
        exported = [
            bool(one.stamp and old and one.stamp.has_outline(MASK.validate_python(old)))
            for old in values
        ]
        if one.mask_carried and any(exported):
            return True
        is_old, saw_it = value in values, any(exported[-1:])
        if not self._may_revise(history, row, "mask", one.mask_by, saw_it, is_old):
            return is_old
        self._revisions.append((one.mask_by, row.photo_id, row.id, "mask", value))
        return True

    def _may_revise(
        self,
        history: PhotoHistory,
        row: Row[Any],
        aspect: str,
        author: Author,
        saw_it: bool,
        is_old: bool,
    ) -> bool:
        """An author may correct their own shape, and anybody but a model may correct a model's.

        They `saw_it` if they edited an export of the current shape. Theirs `is_old` if the fruit
        has had it before.
        """
        if not (chain := history.chain(row.id, aspect)):
            return True
        if chain[-1].author_id == self._grades.id_of(author):
            # What they drew in the project is newer than any file that was not made from it.
            return chain[-1].source == "import" or saw_it
        if row.state == "unconfirmed" and chain[-1].source == "predicted":
            return True
        is_models = history.author(row.id, aspect).kind == "model"
        return is_models and author.kind != "model" and not is_old
