"""What people have said of photos' fruit, apart from models and from work that was taken back."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import BindParameter, Connection, Text, bindparam, cast, func, select

from punnet.core.schema import CANT_TELL
from punnet.db.batches import is_reverted
from punnet.db.levels import retired_levels
from punnet.db.predictions import known_fruit_of
from punnet.db.revisions import box_of
from punnet.db.sql import unindexed
from punnet.db.tables import authors, batches, fruit, grades, labels, photos, revisions
from punnet.decision.pick_list import KnownFruit, KnownPhoto

# Labels imported under no name were made by somebody, unless the import says that a model did.
_BY_PERSON = authors.c.kind != "model"
_PHOTOS: BindParameter[list[int]] = bindparam("photos", expanding=True)
_COMPLETE = select(photos.c.id).where(photos.c.id.in_(_PHOTOS), unindexed(photos.c.complete))
_CROPS = select(photos.c.id).where(photos.c.id.in_(_PHOTOS), photos.c.crop)
# An undo only brings back an earlier value, and a thinning choice only stores a model's box.
_IS_OWN_WORD = (
    _BY_PERSON & revisions.c.source.not_in(("predicted", "undo")) & ~is_reverted(batches.c.id)
)
# A row of `photos` that is complete on a person's word, and not only on a model's.
COMPLETE_BY_PERSON = photos.c.complete & (
    select(revisions.c.id)
    .select_from(revisions.join(batches).join(authors))
    .where(revisions.c.photo_id == photos.c.id, revisions.c.aspect == "complete")
    .where(cast(revisions.c.value, Text) == "true", _IS_OWN_WORD)
    .correlate(photos)
    .exists()
)
_REVISIONS = (
    select(*revisions.c["photo_id", "fruit_id", "aspect", "value"], _IS_OWN_WORD.label("own_word"))
    .select_from(revisions.join(batches).join(authors))
    .where(revisions.c.photo_id.in_(_PHOTOS), revisions.c.aspect.in_(("box", "state", "complete")))
    .order_by(revisions.c.id.desc())
)
_standing = func.json_each(grades.c.standing).table_valued("value")
_ANSWERS = (
    select(*grades.c["fruit_id", "attribute"], labels.c.level)
    .select_from(fruit.join(grades).join(_standing, _standing.c.value.is_not(None)))
    .join(labels, labels.c.id == _standing.c.value)
    .join(batches, batches.c.id == labels.c.batch_id)
    .join(authors)
    .where(fruit.c.photo_id.in_(_PHOTOS), _BY_PERSON, labels.c.level != CANT_TELL)
)


def known_photos(db: Connection, photo_ids: Collection[int]) -> dict[int, KnownPhoto]:
    """By id. A photo of which nothing is known has no fruit and is not complete."""
    rows = known_fruit_of(db, photo_ids)
    marked = set(db.scalars(_COMPLETE, {"photos": list(photo_ids)}))
    found: dict[int, KnownPhoto] = defaultdict(KnownPhoto)
    if not (rows or marked):
        return found
    known = {
        row.id: KnownFruit(row.id, box_of(row), box_of(row), row.state)
        for own in rows.values()
        for row in own
    }
    labelled, complete = {"photos": list(rows.keys() | marked)}, set()
    for row in db.execute(_REVISIONS, labelled):
        photo_id, aspect, value, own_word = row.photo_id, row.aspect, row.value, row.own_word
        if one := known.get(row.fruit_id):
            if aspect == "box":
                one.first_xyxy = value = tuple(value)
            one.by_person |= own_word and value in (one.xyxy, one.state)
        elif aspect == "complete" and value and own_word and photo_id in marked:
            complete.add(photo_id)
    retired, crops = retired_levels(db), set(db.scalars(_CROPS, labelled))
    for row in db.execute(_ANSWERS, labelled):
        level = retired.get((row.attribute, row.level), row.level)
        if level and (one := known.get(row.fruit_id)):
            agreed = one.answers.get(row.attribute, level) == level
            one.by_person, one.answers[row.attribute] = True, level if agreed else None
    for photo_id in labelled["photos"]:
        own = [known[row.id] for row in rows[photo_id]]
        for one in own if photo_id in complete else ():
            one.by_person |= one.state == "confirmed"
        found[photo_id] = KnownPhoto(own, photo_id in complete, photo_id in crops)
    return found
