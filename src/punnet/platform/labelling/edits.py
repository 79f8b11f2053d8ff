"""Saves people's edits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from punnet.core.boxes import Box, clip, iou
from punnet.core.edits import (
    AddFruit,
    Conflict,
    Edit,
    FruitRef,
    Grade,
    Outcome,
    SetBox,
    SetComplete,
    SetMask,
    SetState,
    Settle,
    Undo,
)
from punnet.core.errors import PunnetError
from punnet.core.labelled import HELD_OUT, MAX_FRUIT_PER_PHOTO
from punnet.core.masks import MASK, Mask, within
from punnet.core.schema import CANT_TELL
from punnet.core.settings import Settings
from punnet.db.batches import author_id, keep_remark, open_batch, remark_on
from punnet.db.database import StoreUnavailable
from punnet.db.grades import AFTERTHOUGHT, current_grade
from punnet.db.labels import NewLabel, append_labels
from punnet.db.levels import retired_levels
from punnet.db.photos import kept_photo, leave_pool
from punnet.db.predictions import known_fruit
from punnet.db.revisions import Reviser, box_of, head
from punnet.db.settlements import settle, take_back_settlements
from punnet.db.tables import batches, fruit, grades, labels, photos, predictions, revisions
from punnet.platform.labelling import remarks
from punnet.platform.labelling.objections import needs_ruling, record_objection, settle_objections
from punnet.platform.photos.fruit_sizes import settle_size_limit
from punnet.platform.workspace import Workspace

# Two people who accept one suggestion leave boxes at least this alike.
_SAME_BOX_IOU = 0.9
# What undoing a chain's first revision leaves. A first box stays, as its fruit is deleted.
_BEFORE_THE_FIRST = {"state": "deleted", "mask": None, "complete": False}

_BATCH = select(batches).where(batches.c.key == bindparam("key"))
_FRUIT = select(fruit, *photos.c["removed", "name"]).join_from(fruit, photos)
_FRUIT_BY_ID = _FRUIT.where(fruit.c.id == bindparam("ref"))
_FRUIT_BY_KEY = _FRUIT.where(fruit.c.key == bindparam("ref"))


class _Conflicting(Exception):
    def __init__(self, theirs: Row[Any]) -> None:
        self.conflict = Conflict(
            theirs.photo_id, theirs.fruit_id, theirs.aspect, theirs.value, theirs.author, theirs.key
        )


def save_edits(space: Workspace, author: str, edits: Sequence[Edit]) -> list[Outcome]:
    """Commit `edits` in order. One that fails leaves no trace and doesn't stop the others."""
    with space.db.write() as db:
        who = author_id(db, author)
        outcomes = [_save(db, space.settings, who, edit) for edit in edits]
    if any(isinstance(change, SetComplete) for edit in edits for change in edit.changes):
        settle_size_limit(space)
    return outcomes


def _save(db: Connection, settings: Settings, author: int, edit: Edit) -> Outcome:
    if resent := db.execute(_BATCH, {"key": edit.key}).first():
        message, overruled = remark_on(db, resent.id)
        return Outcome(edit.key, "saved", message, overruled=overruled)
    try:
        with db.begin_nested():
            return _Editor(db, settings, author, edit).apply()
    except _Conflicting as error:
        own = db.execute(_BATCH, {"key": error.conflict.parent}).one().author_id == author
        conflict = replace(error.conflict, own=own)
        return Outcome(edit.key, "conflict", remarks.explain(conflict), conflict)
    except StoreUnavailable:
        raise
    except PunnetError as error:
        return Outcome(edit.key, "refused", str(error))


class _Editor:
    def __init__(self, db: Connection, settings: Settings, author: int, edit: Edit) -> None:
        self.db, self.settings, self.author, self.edit = db, settings, author, edit
        kind = "ruling" if edit.ruling else "edit"
        self.batch = open_batch(db, kind, author, edit.key, edit.note, edit.finding)
        self.labels: list[NewLabel] = []
        self.remarks = remarks.Remarks(db)

    def apply(self) -> Outcome:
        settles = any(isinstance(change, Settle) for change in self.edit.changes)
        if (settles or self.edit.finding) and not self.edit.ruling:
            raise PunnetError("Only a ruling can have a finding or settle a review question.")
        for change in self.edit.changes:
            match change:
                case Grade():
                    self._grade(change)
                case AddFruit():
                    self._add(change)
                case SetBox() | SetMask() | SetState():
                    self._revise(change)
                case SetComplete():
                    self._complete(change)
                case Settle():
                    self._settle(change)
                case Undo():
                    self._undo(change)
        append_labels(self.db, self.batch, self.labels)
        self.remarks.check(self.labels)
        outcome = self.remarks.outcome(self.edit.key)
        if outcome.message:
            keep_remark(self.db, self.batch, outcome.message, outcome.overruled)
        return outcome

    def _grade(self, change: Grade) -> None:
        attribute = self.settings.questions.get(change.attribute)
        if attribute is None or change.level not in (*attribute.ids, CANT_TELL):
            # It may have been given offline, before the level was retired.
            retired = retired_levels(self.db)
            if attribute is None or (change.attribute, change.level) not in retired:
                raise PunnetError(f"'{change.level}' is not a level of '{change.attribute}'.")
            heir = retired[change.attribute, change.level]
            fate = f"counts as '{heir}'" if heir else "has to be given again"
            self.remarks.notes.append(
                f"The level '{change.level}' was retired, so that answer {fate}."
            )
        row = self._fruit(change.fruit)
        if row.state == "deleted":
            raise PunnetError(f"The box of fruit {row.id} has been deleted, so it takes no grade.")
        if row.state == "rejected":
            self.remarks.overruled.setdefault(row.id, remarks.NOT_A_FRUIT)
        if row.state == "unconfirmed" and change.level != CANT_TELL:
            self._reviser(row.photo_id, accepted=True).revise(row.id, "state", "confirmed")
        source = self._source(accepted=change.level == change.suggested)
        if not self.edit.ruling and self._comes_after_dispute(row.id, change):
            source = AFTERTHOUGHT
        self.labels.append(
            NewLabel(row.id, change.attribute, change.level, source, change.suggested, change.seen)
        )

    def _comes_after_dispute(self, fruit_id: int, change: Grade) -> bool:
        """False for a blind answer. One that amends a slip undoes the slip here."""
        now = current_grade(self.db, fruit_id, change.attribute)
        if now is None:
            return False
        if change.amends and not change.seen:
            own = select(labels).join(batches).where(batches.c.author_id == self.author)
            entries = self.db.execute(own.where(labels.c.id.in_(now.standing))).all()
            if len(entries) == 1 and entries[0].source == "typed" and not entries[0].seen:
                self._undo_label(entries[0])
                return False
        return bool(now.disputed and (change.seen or self.author in now.authors))

    def _complete(self, change: SetComplete) -> None:
        if change.value:
            self._photo_to_box(change.photo)
        self._reviser(change.photo).revise(None, "complete", change.value)

    def _photo_to_box(self, photo_id: int) -> Row[Any]:
        _check_present(self.db.execute(select(photos).where(photos.c.id == photo_id)).first())
        photo = kept_photo(self.db, photo_id)
        if photo.crop:
            raise PunnetError(
                "This picture is a crop of one fruit. It can be graded, but not boxed or marked"
                " complete."
            )
        return photo

    def _add(self, change: AddFruit) -> None:
        photo = self._photo_to_box(change.photo)
        xyxy = _inside(change.xyxy, photo)
        _check_mask(change.mask, photo)
        if self.db.execute(_FRUIT_BY_KEY, {"ref": change.fruit}).first():
            raise PunnetError(f"A fruit was already added under the key '{change.fruit}'.")
        present = (fruit.c.photo_id == photo.id) & (fruit.c.state != "deleted")
        if self.db.execute(select(func.count()).where(present)).scalar_one() >= MAX_FRUIT_PER_PHOTO:
            raise PunnetError(f"A photo can hold {MAX_FRUIT_PER_PHOTO:,} fruit at most.")
        if suggested := change.suggested or change.prediction is not None:
            if leave_pool(self.db, photo.id, self.settings.splits) in HELD_OUT:
                raise PunnetError("This photo is held out to test models. Draw its boxes yourself.")
            self._check_suggestion(change.prediction, photo.id, xyxy)
        reviser = self._reviser(photo.id, suggested)
        reviser.add_fruit(xyxy, change.state, change.mask, change.fruit, change.prediction)

    def _check_suggestion(self, prediction: int | None, photo_id: int, xyxy: Box) -> None:
        made_for = select(predictions.c.photo_id).where(predictions.c.id == prediction)
        if prediction is not None and self.db.scalar(made_for) != photo_id:
            raise PunnetError(f"This photo has no suggestion {prediction}.")
        known = known_fruit(self.db, photo_id)
        alike = iou(xyxy, [box_of(row) for row in known])[0]
        if alike.max(initial=0) >= _SAME_BOX_IOU:
            self._expect(photo_id, known[alike.argmax()].id, "box", self.edit.key)

    def _revise(self, change: SetBox | SetMask | SetState) -> None:
        row = self._fruit(change.fruit)
        photo = kept_photo(self.db, row.photo_id)
        value: Any = change.value
        if isinstance(change, SetState):
            if change.parent is not None:
                self._expect(photo.id, row.id, "box", change.parent)
            if self.edit.ruling:
                settle_objections(self.db, self.batch, row)
            elif needs_ruling(self.db, row, change.value, self.author):
                record_objection(self.db, self.batch, row, change.value, self.author)
                self.remarks.overruled[row.id] = remarks.OBJECTED
                return
        else:
            if row.state in ("deleted", "rejected"):
                self._expect(photo.id, row.id, "state", self.edit.key)
            self._expect(photo.id, row.id, change.kind, change.parent)
        if isinstance(change, SetBox):
            value = _inside(change.value, photo)
        elif isinstance(change, SetMask):
            _check_mask(change.value, photo)
            value = change.value and change.value.model_dump()
        accepted = isinstance(change, SetMask) and change.suggested
        self._reviser(photo.id, accepted).revise(row.id, change.kind, value)
        if isinstance(change, SetBox) and row.mask_revision:
            self._trim_mask(row, value)

    def _trim_mask(self, row: Row[Any], xyxy: Box) -> None:
        masks = (one for one in self.edit.changes if isinstance(one, SetMask))
        if any(one.fruit in (row.id, row.key) for one in masks):
            return
        stored = select(revisions.c.value).where(revisions.c.id == row.mask_revision)
        mask = MASK.validate_python(self.db.scalar(stored))
        if (trimmed := within(mask, xyxy)) is not mask:
            self._reviser(row.photo_id).revise(row.id, "mask", trimmed and trimmed.model_dump())

    def _expect(self, photo_id: int, fruit_id: int, aspect: str, parent: str | None) -> None:
        """Raise a conflict unless the chain was last revised by the edit `parent` or this one."""
        newest = head(self.db, photo_id, fruit_id, aspect)
        if newest is not None and newest.key not in (parent, self.edit.key):
            raise _Conflicting(newest)

    def _settle(self, change: Settle) -> None:
        photo = kept_photo(self.db, change.photo)
        if change.fruit is not None and self._fruit(change.fruit).photo_id != photo.id:
            raise PunnetError(f"Fruit {change.fruit} is not in photo {photo.id}.")
        settle(self.db, self.batch, photo.id, change.fruit, change.subject, change.basis)

    def _undo(self, change: Undo) -> None:
        batch = self.db.execute(_BATCH, {"key": change.of}).first()
        if batch is None or batch.author_id != self.author or batch.kind not in ("edit", "ruling"):
            raise PunnetError(
                "That edit is not one of yours that was saved, so it can't be undone."
            )
        for entry in self.db.execute(select(labels).where(labels.c.batch_id == batch.id)).all():
            self.remarks.before_undo(entry.fruit_id, entry.attribute)
            self._undo_label(entry)
        take_back_settlements(self.db, self.batch, batch.id)
        made = select(revisions).where(revisions.c.batch_id == batch.id)
        for revision in self.db.execute(made.order_by(revisions.c.id.desc())).all():
            self._take_back(revision)

    def _undo_label(self, entry: Row[Any]) -> None:
        self.labels.append(NewLabel(entry.fruit_id, entry.attribute, None, "undo", undoes=entry.id))

    def _take_back(self, revision: Row[Any]) -> None:
        newest = head(self.db, revision.photo_id, revision.fruit_id, revision.aspect)
        upheld = newest is not None and newest.source == "ruling" and revision.source != "ruling"
        if newest is not None and (upheld or newest.value != revision.value):
            raise _Conflicting(newest)
        if revision.parent_id is not None:
            parent = select(revisions.c.value).where(revisions.c.id == revision.parent_id)
            before = self.db.scalar(parent)
        elif revision.aspect in _BEFORE_THE_FIRST:
            before = _BEFORE_THE_FIRST[revision.aspect]
        else:
            return
        if before == "unconfirmed" and revision.value == "confirmed" and self._shared(revision):
            return  # Their grade confirms it too.
        if before == "deleted" and revision.parent_id is None and self._shared(revision):
            raise PunnetError("Somebody else has graded that fruit, so it stays unless deleted.")
        reviser = Reviser(self.db, self.batch, revision.photo_id, "undo")
        reviser.revise(revision.fruit_id, revision.aspect, before)

    def _shared(self, revision: Row[Any]) -> bool:
        """Whether a grade that somebody else gave the revised fruit still stands."""
        standing = select(grades.c.standing).where(grades.c.fruit_id == revision.fruit_id)
        entries = [entry for own in self.db.scalars(standing) for entry in own]
        theirs = select(labels.c.id).join(batches).where(batches.c.author_id != self.author)
        return bool(
            self.db.scalar(theirs.where(labels.c.id.in_(entries), labels.c.level != CANT_TELL))
        )

    def _fruit(self, ref: FruitRef) -> Row[Any]:
        query = _FRUIT_BY_ID if isinstance(ref, int) else _FRUIT_BY_KEY
        row = self.db.execute(query, {"ref": ref}).first()
        if row is None:
            raise PunnetError(f"There is no fruit {ref} in this project.")
        _check_present(row)
        return row

    def _reviser(self, photo_id: int, accepted: bool = False) -> Reviser:
        leave_pool(self.db, photo_id, self.settings.splits)
        return Reviser(self.db, self.batch, photo_id, self._source(accepted))

    def _source(self, accepted: bool) -> str:
        return "ruling" if self.edit.ruling else "accepted" if accepted else "typed"


def _check_present(photo: Row[Any] | None) -> None:
    if photo is not None and photo.removed:
        raise PunnetError(f"{photo.name} has been removed. Restore it in Photos, then try again.")


def _inside(xyxy: Box, photo: Row[Any]) -> Box:
    x1, y1, x2, y2 = clip(xyxy, photo.width, photo.height)[0].tolist()
    if x2 - x1 < 1 or y2 - y1 < 1:
        raise PunnetError("A box must cover at least a pixel of the photo, from left and top.")
    return (x1, y1, x2, y2)


def _check_mask(mask: Mask | None, photo: Row[Any]) -> None:
    if mask is not None:
        x1, y1, x2, y2 = mask.xyxy
        if min(x1, y1) < -1 or x2 > photo.width + 1 or y2 > photo.height + 1:
            raise PunnetError("A mask must lie inside its photo.")
