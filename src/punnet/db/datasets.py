"""The project's current labels as a `Dataset`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Text, func, select, true, type_coerce

from punnet.core.authors import Author
from punnet.core.errors import PunnetError
from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto, PackedFruit, Split
from punnet.core.masks import MASK
from punnet.core.schema import CANT_TELL, Attribute
from punnet.db.photo_store import PhotoStore
from punnet.db.photos import KEPT
from punnet.db.revisions import EDGES
from punnet.db.sites import site_names
from punnet.db.sql import among, next_id
from punnet.db.tables import authors, batches, fruit, grades, identity, labels, photos, revisions

PHOTOS_AT_ONCE = 100


class PhotoLabels(NamedTuple):
    """A row of `snapshot_photos`: each fruit is (id, xyxy, grades, mask revision)."""

    photo_id: int
    split: Split | None
    scene: int
    complete: bool
    site_id: int
    fruit: list[Any]


def current_labels(
    db: Connection, attributes: Mapping[str, Attribute], where: ColumnElement[bool] | None = None
) -> list[PhotoLabels]:
    """The confirmed fruit of the photos `where` selects. Disputed grades have no value."""
    chosen = KEPT & (true() if where is None else where)
    confirmed = chosen & (fruit.c.state == "confirmed")
    levels: dict[int, dict[str, str]] = defaultdict(dict)
    known = {name: attribute.ids for name, attribute in attributes.items()}
    graded = select(*grades.c["fruit_id", "attribute", "level"]).select_from(
        grades.join(fruit).join(photos)
    )
    for fruit_id, attribute, level in db.execute(graded.where(confirmed)):
        if level is not None and attribute in known:
            if level not in known[attribute]:
                raise PunnetError(
                    f"Labels use the {attribute} level '{level}', which was taken out of the"
                    " settings file by hand. Put it back there, and retire it in Settings."
                )
            levels[fruit_id][attribute] = level
    by_photo = defaultdict(list)
    boxes = select(*fruit.c["id", "photo_id", "mask_revision", *EDGES]).join(photos)
    for own, photo_id, mask, *xyxy in db.execute(boxes.where(confirmed).order_by(fruit.c.id)):
        by_photo[photo_id].append((own, tuple(xyxy), levels[own], mask))
    marks = select(*photos.c["id", "split", "scene", "complete", "site_id"]).where(chosen)
    return [
        PhotoLabels._make((*row, by_photo[row.id]))
        for row in db.execute(marks.order_by(photos.c.id))
    ]


def current_blocks(
    db: Connection, attributes: Mapping[str, Attribute], where: ColumnElement[bool] | None = None
) -> Iterator[list[PhotoLabels]]:
    """`current_labels` for a few photos at a time, so that memory doesn't grow with the project."""
    for first in range(1, next_id(db, photos), PHOTOS_AT_ONCE):
        part = photos.c.id.between(first, first + PHOTOS_AT_ONCE - 1)
        if block := current_labels(db, attributes, part if where is None else part & where):
            yield block


def as_dataset(
    db: Connection,
    store: PhotoStore,
    attributes: Mapping[str, Attribute],
    labelled: list[PhotoLabels],
    *,
    masks: bool = True,
    packed: bool = False,
) -> Dataset:
    """Labels with their photos' files and, unless told otherwise, their masks.

    With `packed`, each fruit is a `PackedFruit`.
    """
    wanted = [one[3] for photo in labelled for one in photo.fruit if masks and one[3]]
    texts = select(revisions.c.id, type_coerce(revisions.c.value, Text))
    outlines: dict[int, Any] = {
        revision: text if packed else MASK.validate_json(text)
        for revision, text in db.execute(texts.where(among(revisions.c.id, wanted)))
    }
    own_photos = among(photos.c.id, [photo.photo_id for photo in labelled])
    files = {row.id: row for row in db.execute(select(photos).where(own_photos))}
    sites, kind = site_names(db), PackedFruit if packed else LabelledFruit

    def whole(photo: PhotoLabels) -> LabelledPhoto:
        row = files[photo.photo_id]
        own = tuple(
            kind(tuple(xyxy), levels, outlines.get(mask), fruit_id)
            for fruit_id, xyxy, levels, mask in photo.fruit
        )
        place = (store.path(row.file), row.name, row.width, row.height)
        marks = (photo.complete, photo.split, str(photo.scene), row.hash)
        return LabelledPhoto(*place, own, *marks, crop=row.crop, site=sites[photo.site_id])

    return Dataset(dict(attributes), tuple(map(whole, labelled)))


def project_id(db: Connection) -> str:
    """What this project's exports know it by."""
    return str(db.scalar(select(identity.c.id)))[:12]


def grade_authors(
    db: Connection, photo_ids: list[int]
) -> dict[tuple[int | None, str], list[Author]]:
    """Who gave the standing answers to each (fruit id, attribute) of these photos, people first."""
    standing = func.json_each(grades.c.standing).table_valued("value")
    query = (
        select(*grades.c["fruit_id", "attribute"], *authors.c["name", "kind"])
        .select_from(fruit.join(grades).join(standing, true()))
        .join(labels, labels.c.id == standing.c.value)
        .join(batches)
        .join(authors)
        .where(among(fruit.c.photo_id, photo_ids), labels.c.level != CANT_TELL)
        .order_by(authors.c.kind != "person", labels.c.id)
    )
    found = defaultdict(list)
    for fruit_id, attribute, name, kind in db.execute(query):
        found[fruit_id, attribute].append(Author(name, kind))
    return found
