"""Fruit and photos as one person may see them, with what an edit of them must quote.

Every view takes its viewer. None stands for the project's owner, who reads it from Python.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from punnet.core.boxes import Box
from punnet.core.edits import FruitState
from punnet.core.labelled import HELD_OUT, Split
from punnet.core.masks import Bitmap
from punnet.db.photos import kept_photo
from punnet.db.predictions import known_fruit, latest_predictions, likeliest
from punnet.db.revisions import box_of
from punnet.db.sql import among
from punnet.db.tables import batches, fruit, grades, photos, revisions
from punnet.db.visibility import Viewer


@dataclass(frozen=True, slots=True)
class GradeView:
    """An attribute's current value. A `Grade` made in sight of it passes `seen` on.

    `level` is None when people disagree, or when the only answer is "can't tell".
    """

    level: str | None
    disputed: bool
    seen: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class FruitView:
    """`box_parent` and `mask_parent` are the `parent` of the next revision of each.

    `grades` leaves out the answers that the viewer may not see. Nothing that a model says may be
    shown with an `unaided` fruit.
    """

    id: int
    key: str | None
    photo: int
    photo_name: str
    width: int
    height: int
    held_out: bool
    unaided: bool
    xyxy: Box
    state: FruitState
    grades: dict[str, GradeView]
    box_parent: str
    mask_parent: str | None
    mask: dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class SuggestedBox:
    """A look-alike of people's examples is not stored, so it has no `prediction`."""

    prediction: int | None
    xyxy: Box
    confidence: float
    grades: dict[str, str]
    mask: Bitmap | None = None


@dataclass(frozen=True, slots=True)
class PhotoView:
    """`confidences` are the detector's, by id, in the fruit that nobody has judged yet."""

    id: int
    name: str
    hash: str
    width: int
    height: int
    split: Split | None
    complete: bool
    fruit: list[FruitView]
    suggestions: list[SuggestedBox]
    predicted_grades: dict[int, dict[str, str]]
    crop: bool
    confidences: dict[int, float]


def fruit_views(db: Connection, ids: Sequence[int], viewer: Viewer | None) -> list[FruitView]:
    """Those of these fruit that exist, in the order given, without their masks."""
    found = {view.id: view for view in _views(db, among(fruit.c.id, ids), viewer, masks=False)}
    return [found[fruit_id] for fruit_id in ids if fruit_id in found]


def photo_view(db: Connection, photo_id: int, viewer: Viewer | None) -> PhotoView:
    """A photo with every fruit that is not deleted, and the latest predictions.

    Those that match no fruit are `suggestions`. A viewer gets no model's box or grade outside
    train, since a photo in the pool may yet be held out.
    """
    photo = kept_photo(db, photo_id)
    aided = viewer is None or photo.split == "train"
    hidden_states = ("deleted",) if aided else ("deleted", "unconfirmed")
    shown = (fruit.c.photo_id == photo_id) & fruit.c.state.not_in(hidden_states)
    own = _views(db, shown, viewer, masks=True)
    by_fruit, unmatched = (
        latest_predictions(db, photo, known_fruit(db, photo_id)) if aided else ({}, [])
    )
    suggestions = [
        SuggestedBox(row.id, box_of(row), row.confidence, likeliest(row.probabilities))
        for row in ([] if photo.complete or photo.crop else unmatched)
    ]
    predicted = {
        one.id: likeliest(by_fruit[one.id].probabilities)
        for one in own
        if one.id in by_fruit and not one.unaided
    }
    place = (photo.id, photo.name, photo.hash, photo.width, photo.height)
    undecided = [one.id for one in own if one.state == "unconfirmed" and one.id in predicted]
    sure = {one: by_fruit[one].confidence for one in undecided}
    state = (photo.split, photo.complete)
    return PhotoView(*place, *state, own, suggestions, predicted, photo.crop, sure)


def _views(
    db: Connection, where: ColumnElement[bool], viewer: Viewer | None, masks: bool
) -> list[FruitView]:
    answers = select(grades).join(fruit).where(where)
    unaided = viewer.unaided(db, where) if viewer else ()
    graded: dict[int, dict[str, GradeView]] = defaultdict(dict)
    for row in db.execute(answers.where(~viewer.may_not_see) if viewer else answers):
        if seen := tuple(row.standing):
            graded[row.fruit_id][row.attribute] = GradeView(row.level, row.disputed, seen)
    # SQLite takes the other columns from the row that holds the maximum.
    newest = (
        select(revisions.c.fruit_id, revisions.c.aspect, batches.c.key, func.max(revisions.c.id))
        .join_from(fruit, revisions)
        .join(batches)
        .where(where)
        .group_by(revisions.c.fruit_id, revisions.c.aspect)
    )
    heads = {(row.fruit_id, row.aspect): row.key for row in db.execute(newest)}
    query = select(fruit, photos.c.name, photos.c.width, photos.c.height, photos.c.split).join_from(
        fruit, photos
    )
    if masks:
        query = query.add_columns(revisions.c.value.label("mask")).outerjoin(
            revisions, revisions.c.id == fruit.c.mask_revision
        )
    return [
        FruitView(
            id=row.id,
            key=row.key,
            photo=row.photo_id,
            photo_name=row.name,
            width=row.width,
            height=row.height,
            held_out=row.split in HELD_OUT,
            unaided=row.split in HELD_OUT or row.id in unaided,
            xyxy=box_of(row),
            state=row.state,
            grades=graded[row.id],
            box_parent=heads[row.id, "box"],
            mask_parent=heads.get((row.id, "mask")),
            mask=row.mask if masks else None,
        )
        for row in db.execute(query.where(where).order_by(fruit.c.id))
    ]
