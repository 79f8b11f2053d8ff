"""The project's current labels as a `Dataset`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, true

from punnet.core.authors import Author
from punnet.core.errors import PunnetError
from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto, Split
from punnet.core.masks import MASK
from punnet.core.schema import CANT_TELL, Attribute
from punnet.db.photo_store import PhotoStore
from punnet.db.photos import KEPT
from punnet.db.revisions import box_of
from punnet.db.sites import site_names
from punnet.db.sql import among
from punnet.db.tables import authors, batches, fruit, grades, identity, labels, photos, revisions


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
    for row in db.execute(select(fruit).join(photos).where(confirmed).order_by(fruit.c.id)):
        by_photo[row.photo_id].append((row.id, box_of(row), levels[row.id], row.mask_revision))
    return [
        PhotoLabels(row.id, row.split, row.scene, row.complete, row.site_id, by_photo[row.id])
        for row in db.execute(select(photos).where(chosen).order_by(photos.c.id))
    ]


def as_dataset(
    db: Connection,
    store: PhotoStore,
    attributes: Mapping[str, Attribute],
    labelled: list[PhotoLabels],
    *,
    masks: bool = True,
) -> Dataset:
    """Labels with their photos' files and, unless told otherwise, their masks."""
    wanted = [one[3] for photo in labelled for one in photo.fruit if masks and one[3]]
    outlines = {row.id: MASK.validate_python(row.value) for row in _rows(db, revisions, wanted)}
    files = {row.id: row for row in _rows(db, photos, [photo.photo_id for photo in labelled])}
    sites = site_names(db)

    def whole(photo: PhotoLabels) -> LabelledPhoto:
        row = files[photo.photo_id]
        own = tuple(
            LabelledFruit(tuple(xyxy), levels, outlines.get(mask), fruit_id)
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


def _rows(db: Connection, table: Any, ids: list[int]) -> Iterable[Any]:
    return db.execute(select(table).where(among(table.c.id, ids)))
