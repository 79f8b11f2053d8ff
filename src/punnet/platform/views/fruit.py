"""Fruit and photos as the pages show them, with what an edit of them must quote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from punnet.core.boxes import Box
from punnet.core.edits import FruitState
from punnet.core.labelled import HELD_OUT, Split
from punnet.core.settings import Team
from punnet.db.photos import kept_photo
from punnet.db.predictions import known_fruit, latest_predictions, likeliest
from punnet.db.revisions import box_of
from punnet.db.tables import batches, fruit, grades, photos, revisions
from punnet.db.visibility import withheld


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
    """`box_parent` and `mask_parent` are the `parent` of the next revision of each."""

    id: int
    key: str | None
    photo: int
    photo_name: str
    width: int
    height: int
    held_out: bool
    xyxy: Box
    state: FruitState
    grades: dict[str, GradeView]
    box_parent: str
    mask_parent: str | None
    mask: dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class SuggestedBox:
    prediction: int
    xyxy: Box
    confidence: float
    grades: dict[str, str]


@dataclass(frozen=True, slots=True)
class PhotoView:
    id: int
    name: str
    hash: str
    width: int
    height: int
    split: Split | None
    complete: bool
    fruit: list[FruitView]
    suggestions: list[SuggestedBox]


def fruit_views(db: Connection, ids: Sequence[int]) -> list[FruitView]:
    """Those of these fruit that exist, in the order given, without their masks."""
    among = fruit.c.id.in_(bindparam("ids", list(ids), expanding=True))
    found = {view.id: view for view in _views(db, among, masks=False)}
    return [found[fruit_id] for fruit_id in ids if fruit_id in found]


def photo_view(db: Connection, photo_id: int) -> PhotoView:
    """A photo with every fruit that is not deleted, and the predictions that match none."""
    photo = kept_photo(db, photo_id)
    own = _views(db, (fruit.c.photo_id == photo_id) & (fruit.c.state != "deleted"), masks=True)
    unmatched = latest_predictions(db, photo, known_fruit(db, photo_id)).unmatched
    suggestions = [
        SuggestedBox(row.id, box_of(row), row.confidence, likeliest(row.probabilities))
        for row in ([] if photo.complete else unmatched)
    ]
    place = (photo.id, photo.name, photo.hash, photo.width, photo.height)
    return PhotoView(*place, photo.split, photo.complete, own, suggestions)


def _views(db: Connection, where: ColumnElement[bool], masks: bool) -> list[FruitView]:
    graded: dict[int, dict[str, GradeView]] = defaultdict(dict)
    for row in db.execute(select(grades).join(fruit).where(where)):
        if row.standing:
            # The sides of a dispute aren't shown, so an answer given here settles nothing.
            seen = () if row.disputed else tuple(row.standing)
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
            xyxy=box_of(row),
            state=row.state,
            grades=graded[row.id],
            box_parent=heads[row.id, "box"],
            mask_parent=heads.get((row.id, "mask")),
            mask=row.mask if masks else None,
        )
        for row in db.execute(query.where(where).order_by(fruit.c.id))
    ]


def hide_first_opinions(
    db: Connection, team: Team, viewer: int | None, views: Sequence[FruitView]
) -> None:
    hidden = withheld(db, team, viewer, fruit.c.id.in_([view.id for view in views]))
    for view in views:
        for attribute in hidden[view.id]:
            view.grades.pop(attribute, None)
