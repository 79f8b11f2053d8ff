"""Writes and reads snapshots a part at a time, so that memory doesn't grow with the project."""

import hashlib
import json
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from more_itertools import chunked, flatten
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Select, exists, func, insert, or_, select

from punnet.core.errors import PunnetError
from punnet.core.schema import Attribute
from punnet.core.scored import DETECTOR
from punnet.db.database import Database
from punnet.db.datasets import PHOTOS_AT_ONCE, PhotoLabels, current_blocks
from punnet.db.tables import fruit, grades, photos, snapshot_photos, snapshot_sizes, snapshots

_ATTRIBUTES = TypeAdapter(dict[str, Attribute])
_PHOTOS_PER_WRITE = 500
_ADD_PHOTOS = (
    "INSERT OR IGNORE INTO snapshot_photos"
    " (snapshot_id, photo_id, split, scene, complete, site_id, fruit) VALUES (?, ?, ?, ?, ?, ?, ?)"
)


def save_snapshot(database: Database, attributes: dict[str, Attribute], scratch: Path) -> int:
    """Freeze the labels of the photos that aren't leaked. The same labels give the same id.

    Others can save meanwhile. After a kill nothing of it shows, and a rerun takes it up.
    """
    schema = _ATTRIBUTES.dump_python(attributes, mode="json")
    digest = hashlib.sha256(f"[{json.dumps(schema, sort_keys=True)}, [".encode())
    sizes = Counter(photos=0, fruit=0, teaching=0)
    scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=scratch) as spool:
        with database.read() as db:
            for photo in flatten(current_blocks(db, attributes, ~photos.c.leaked)):
                head, own = json.dumps(photo[:-1]), json.dumps(photo.fruit, sort_keys=True)
                digest.update(f"{', ' * bool(sizes['photos'])}{head[:-1]}, {own}]".encode())
                spool.write(f"{head}\t{own}\n")
                teaching = photo.complete and photo.split == "train"
                sizes.update(photos=1, fruit=len(photo.fruit), teaching=teaching)
        digest.update(b"]]")
        with database.write() as db:
            row = {"digest": digest.hexdigest(), "attributes": schema}
            db.execute(insert(snapshots).prefix_with("OR IGNORE"), row)
            named = select(snapshots.c.id).where(snapshots.c.digest == row["digest"])
            snapshot: int = db.execute(named).scalar_one()
            if _schema(db, snapshot) is not None:
                return snapshot
        spool.seek(0)
        for lines in chunked((line.rstrip().split("\t") for line in spool), _PHOTOS_PER_WRITE):
            rows = [(snapshot, *json.loads(head), own) for head, own in lines]
            with database.write() as db:
                db.exec_driver_sql(_ADD_PHOTOS, rows)
    with database.write() as db:
        finish = insert(snapshot_sizes).prefix_with("OR IGNORE")
        db.execute(finish, {"snapshot_id": snapshot, **sizes})
    return snapshot


def read_snapshot(
    db: Connection, snapshot: int
) -> tuple[dict[str, Attribute], Iterator[list[PhotoLabels]]]:
    """Its attributes, and its photos in blocks that are read as they are taken."""
    attributes, own = _attributes(db, snapshot), snapshot_photos.c
    query = select(*own[PhotoLabels._fields]).where(own.snapshot_id == snapshot)
    rows = db.execute(query.order_by(own.photo_id))
    return attributes, chunked(map(PhotoLabels._make, rows), PHOTOS_AT_ONCE)


def teaches(component: str) -> ColumnElement[bool]:
    """A row of `photos` whose labels now could train or test a model of `component`."""
    if component == DETECTOR:
        return photos.c.complete
    graded = (grades.c.attribute == component) & grades.c.level.is_not(None)
    own = (grades.c.fruit_id == fruit.c.id) & (fruit.c.photo_id == photos.c.id)
    return exists().where(own, graded).correlate(photos)


def taught(component: str, snapshot_ids: Collection[int]) -> ColumnElement[bool]:
    """A row of `photos` whose scene trained a model of `component` from any of these snapshots."""
    then, member = snapshot_photos.c, photos.alias()
    graded = func.instr(then.fruit, json.dumps(component) + ":") > 0
    scenes = select(func.coalesce(member.c.scene, 0)).join_from(snapshot_photos, member)
    scenes = scenes.where(then.snapshot_id.in_(snapshot_ids), then.split == "train")
    return photos.c.scene.in_(scenes.where(then.complete if component == DETECTOR else graded))


def differing_photos(
    db: Connection, older: int, newer: int
) -> Iterator[tuple[PhotoLabels | None, PhotoLabels | None]]:
    """Each photo that the two don't hold alike, as it is in each, or None where it is missing."""
    for snapshot in (older, newer):
        _attributes(db, snapshot)
    first, second = snapshot_photos.alias(), snapshot_photos.alias()
    fields, width = PhotoLabels._fields, len(PhotoLabels._fields)

    def paired(own: int, other: int) -> Select[*tuple[Any, ...]]:
        partner = (second.c.snapshot_id == other) & (second.c.photo_id == first.c.photo_id)
        query = select(*first.c[fields], *second.c[fields]).outerjoin_from(first, second, partner)
        return query.where(first.c.snapshot_id == own)

    differs = or_(*(first.c[name].is_distinct_from(second.c[name]) for name in fields))
    for row in db.execute(paired(older, newer).where(differs)):
        yield PhotoLabels(*row[:width]), PhotoLabels(*row[width:]) if row[width] else None
    for row in db.execute(paired(newer, older).where(second.c.photo_id.is_(None))):
        yield None, PhotoLabels(*row[:width])


def _attributes(db: Connection, snapshot: int) -> dict[str, Attribute]:
    if (schema := _schema(db, snapshot)) is None:
        raise PunnetError(
            f"There is no snapshot {snapshot}. Choose one from the list of snapshots."
        )
    return _ATTRIBUTES.validate_python(schema)


def _schema(db: Connection, snapshot: int) -> Any:
    """None unless the snapshot is finished."""
    finished = select(snapshots.c.attributes).join(snapshot_sizes)
    return db.scalar(finished.where(snapshots.c.id == snapshot))
