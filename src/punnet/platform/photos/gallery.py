"""Finds a project's photos, a page at a time."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy import ColumnElement, Connection, false, func, select, true

from punnet.core.boxes import Box
from punnet.core.errors import PunnetError
from punnet.core.labelled import Split
from punnet.db.batches import author_id, open_batch
from punnet.db.grades import IS_ANSWERED
from punnet.db.photos import KEPT, UNFINISHED
from punnet.db.revisions import Reviser, box_of
from punnet.db.sites import site_id
from punnet.db.sql import among, has_text
from punnet.db.tables import fruit, grades, photos
from punnet.db.visibility import IS_HELD_OUT, Viewer
from punnet.platform.workspace import Workspace

_STORED = photos.c.file.is_not(None)
_CONFIRMED = fruit.c.state == "confirmed"


@dataclass(frozen=True)
class PhotoFilter:
    """`name` is any part of a name. `ungraded` keeps photos with a fruit that lacks a grade.

    `attribute` keeps photos with a fruit that is graded at its `level`, or at any without one.
    `removed` lists the removed photos instead of the others.
    """

    name: str = ""
    split: Split | Literal["pool"] | None = None
    complete: bool | None = None
    ungraded: bool = False
    removed: bool = False
    attribute: str | None = None
    level: str | None = None
    site: str | None = None


@dataclass(frozen=True, slots=True)
class PhotoCard:
    """`fruit` counts confirmed fruit, and `ungraded` those of them that lack a grade."""

    id: int
    name: str
    split: Split | None
    leaked: bool
    complete: bool
    fruit: int
    ungraded: int
    crop: bool = False


@dataclass(frozen=True, slots=True)
class PhotoPage:
    """Some of the `total` photos that match."""

    total: int
    photos: list[PhotoCard]


@dataclass(frozen=True, slots=True)
class PhotoBoxes:
    """A photo's confirmed fruit: those `matching` a filter's grade, and the `others`."""

    width: int
    height: int
    matching: list[Box]
    others: list[Box]


class Gallery:
    def __init__(self, space: Workspace) -> None:
        self._space = space

    def page(
        self, wanted: PhotoFilter, offset: int = 0, limit: int = 48, viewer: str | None = None
    ) -> PhotoPage:
        """Matching photos, in the order they were added."""
        attributes = list(self._space.settings.attributes)
        given = select(func.count()).where(
            grades.c.fruit_id == fruit.c.id, grades.c.attribute.in_(attributes), IS_ANSWERED
        )
        own = select(func.count()).where(fruit.c.photo_id == photos.c.id, _CONFIRMED)
        lacking = own.where(given.scalar_subquery() < len(attributes))
        matches: list[ColumnElement[bool]] = [
            photos.c.removed if wanted.removed else KEPT,
            has_text(photos.c.name, wanted.name),
        ]
        if wanted.split is not None:
            matches.append(func.coalesce(photos.c.split, "pool") == wanted.split)
        if wanted.complete is not None:
            matches.append(photos.c.complete == true() if wanted.complete else UNFINISHED)
        if wanted.ungraded:
            matches.append(lacking.with_only_columns(fruit.c.id).exists())
        columns = [*photos.c["id", "name", "split", "leaked", "complete"], own.scalar_subquery()]
        cards = select(*columns).add_columns(lacking.scalar_subquery(), photos.c.crop)
        with self._space.db.read() as db:
            if wanted.site:
                matches.append(photos.c.site_id == site_id(db, wanted.site))
            if wanted.attribute is not None:
                graded = own.with_only_columns(fruit.c.id).where(self._graded(db, wanted, viewer))
                matches.append(graded.exists())
            total = db.execute(select(func.count()).select_from(photos).where(*matches))
            rows = db.execute(
                cards.where(*matches).order_by(photos.c.id).offset(offset).limit(limit)
            )
            return PhotoPage(total.scalar_one(), [PhotoCard(*row) for row in rows])

    def boxes(
        self, photo_ids: Collection[int], wanted: PhotoFilter, viewer: str | None
    ) -> dict[int, PhotoBoxes]:
        """For those of these photos that have labelled fruit. No model's box is among them."""
        found: dict[int, PhotoBoxes] = {}
        with self._space.db.read() as db:
            matching = self._graded(db, wanted, viewer).label("matching")
            query = select(fruit, *photos.c["width", "height"], matching).join_from(fruit, photos)
            for row in db.execute(query.where(among(fruit.c.photo_id, photo_ids), _CONFIRMED)):
                own = found.setdefault(row.photo_id, PhotoBoxes(row.width, row.height, [], []))
                (own.matching if row.matching else own.others).append(box_of(row))
        return found

    def _graded(
        self, db: Connection, wanted: PhotoFilter, viewer: str | None
    ) -> ColumnElement[bool]:
        """A row of `fruit` that has the wanted grade, and the viewer may know so."""
        if wanted.attribute is None:
            return false()
        level = grades.c.level == wanted.level if wanted.level else grades.c.level.is_not(None)
        own = select(grades).filter_by(fruit_id=fruit.c.id, attribute=wanted.attribute).where(level)
        if viewer is not None:
            own = own.where(~Viewer.named(db, self._space.settings, viewer).may_not_see)
        return own.correlate(fruit).exists()

    def named(self, name: str) -> int:
        """The id of the one photo with this name or ending of a path, or given as `#id`."""
        wanted = name.replace("\\", "/")
        ending = photos.c.name.endswith(f"/{wanted}", autoescape=True)
        by_id = [photos.c.id == int(name[1:])] if re.fullmatch(r"#\d{1,18}", name) else []
        with self._space.db.read() as db:
            for match in (photos.c.name == wanted, ending, *by_id):
                query = select(photos.c.id, photos.c.name).where(_STORED, match).limit(10)
                if len(rows := db.execute(query).all()) == 1:
                    return int(rows[0].id)
                if rows:
                    known = ", ".join(f"'#{row.id}' ({row.name})" for row in rows)
                    raise PunnetError(f"Several photos are called {name}. Say which: {known}.")
        raise PunnetError(f"There is no photo called {name} in this project. Check the name.")

    def remove(self, photo_ids: Iterable[int], by: str) -> int:
        """Leave photos out of all work, training and exports. Returns how many that changed.

        Their files, labels and splits stay, for `restore`.
        """
        return self._mark(photo_ids, by, removed=True)

    def restore(self, photo_ids: Iterable[int], by: str) -> int:
        return self._mark(photo_ids, by, removed=False)

    def _mark(self, photo_ids: Iterable[int], by: str, *, removed: bool) -> int:
        changed = batch = 0
        with self._space.db.write() as db:
            for photo_id in photo_ids:
                now = db.scalar(select(photos.c.removed).where(_STORED, photos.c.id == photo_id))
                if now is None:
                    raise PunnetError(f"There is no photo {photo_id} in this project.")
                if now != removed:
                    batch = batch or open_batch(db, "removal", author_id(db, by))
                    Reviser(db, batch, photo_id, "typed").revise(None, "removed", removed)
                    changed += 1
        return changed

    def ids_of(self, hashes: Collection[str]) -> dict[str, int]:
        """The id of each of these photos that is still in the project."""
        query = select(photos.c.hash, photos.c.id).where(KEPT, photos.c.hash.in_(hashes))
        with self._space.db.read() as db:
            return {row.hash: row.id for row in db.execute(query)}

    def unlabelled(self) -> dict[Path, str]:
        """The file and name of each photo that is neither complete nor held out."""
        query = select(photos.c.file, photos.c.name).where(KEPT, UNFINISHED, ~IS_HELD_OUT)
        with self._space.db.read() as db:
            return {self._space.store.path(row.file): row.name for row in db.execute(query)}
