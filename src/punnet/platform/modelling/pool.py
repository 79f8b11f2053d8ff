"""The unlabelled photos that a cycle may learn from."""

from collections import Counter
from typing import Any

from more_itertools import chunked
from sqlalchemy import ColumnElement, Connection, Row, exists, select

from punnet.core.errors import PunnetError
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.minimums import DETECTOR_FRUIT
from punnet.core.progress import OnProgress, Progress
from punnet.db.photos import KEPT, SHUFFLED, UNFINISHED, mark_taught, pickable
from punnet.db.sites import find_site, site_names
from punnet.db.sql import row_count, unindexed
from punnet.db.tables import fruit, photos
from punnet.db.visibility import IS_HELD_OUT
from punnet.platform.photos.intake import Intake, StoredPhoto
from punnet.platform.photos.originals import original_of
from punnet.platform.workspace import Workspace

# How many unlabelled photos adapting wants of a site. Those it lacks are copied into the project.
SITE_PHOTOS = 40
_KEPT_AT_ONCE = 8


def unlabelled(dataset: Dataset, site: str | None) -> list[LabelledPhoto]:
    """In a repeatable random order, with one photo of every scene before a second of any.

    A site with no labels is left out: a teacher would miss its fruit, and teach that.
    """
    sites = {site} if site else {photo.site for photo in dataset.split("train") if photo.complete}
    waiting = [
        photo
        for photo in sorted(dataset.photos, key=lambda photo: photo.hash[::-1])
        if photo.split in (None, "train") and not (photo.complete or photo.crop)
        if photo.site in sites
    ]
    seen, turns = Counter[str](), {}
    for photo in waiting:
        seen[photo.group] += 1
        turns[photo.hash] = seen[photo.group]
    return sorted(waiting, key=lambda photo: turns[photo.hash])


def lend(space: Workspace, wanted: list[LabelledPhoto], most: int) -> list[LabelledPhoto]:
    """The first of `wanted` whose scenes are neither held out nor reserved, and now never will be.

    That is asked of the project as it is now, since a snapshot may be older than a photo's draw.
    A photo with a box marked "not a fruit" is left out, or a teacher would box that again.
    """
    held_out = select(photos.c.scene).where(IS_HELD_OUT).correlate(None)
    free = select(*photos.c["hash", "scene"]).where(KEPT, photos.c.scene.not_in(held_out))
    denied = exists().where(fruit.c.photo_id == photos.c.id, unindexed(fruit.c.state) == "rejected")
    with space.db.write() as db:
        rows = db.execute(free.where(~denied, pickable(db, space.settings.splits)))
        scenes = {row.hash: row.scene for row in rows}
        lent = [photo for photo in wanted if photo.hash in scenes][:most]
        mark_taught(db, {scenes[photo.hash] for photo in lent})
    return lent


def site_to_adapt(space: Workspace, name: str) -> str:
    """The site's name as the project spells it. Refuses one that has nothing to learn from."""
    with space.db.read() as db:
        names = site_names(db)
        if (site := find_site(db, name)) is None:
            raise PunnetError(f"There is no site '{name}'. Use {', '.join(names.values())}.")
        teaching = KEPT & photos.c.complete & (photos.c.split == "train")
        boxes = select(fruit.c.id).join(photos).where(teaching, fruit.c.state == "confirmed")
        found = row_count(db, boxes.where(photos.c.site_id == site), DETECTOR_FRUIT)
    if found < DETECTOR_FRUIT:
        raise PunnetError(
            f"The complete training photos of {names[site]} hold {found} fruit, and adapting needs"
            f" {DETECTOR_FRUIT}. Check this site, or label a few of its photos, and try again."
        )
    return names[site]


def only_scored(db: Connection, among: ColumnElement[bool]) -> list[Row[Any]]:
    """The rows of `photos` that adapting would copy in, the first first."""
    outside = select(photos).where(among, photos.c.file.is_(None), ~photos.c.removed)
    return list(db.execute(outside.order_by(SHUFFLED).limit(SITE_PHOTOS)))


def keep_scored(space: Workspace, site: str, on_progress: OnProgress) -> None:
    """Copy some of the photos that were only scored at a site into the pool.

    Only then are their scenes known, and so whether they show a held-out one.
    """
    with space.db.read() as db:
        there = (photos.c.site_id == find_site(db, site)) & UNFINISHED
        lacking = SITE_PHOTOS - row_count(db, select(photos.c.id).where(there, KEPT), SITE_PHOTOS)
        rows = only_scored(db, there)[:lacking]
    if not rows:
        return
    intake, done, lost = Intake(space), 0, 0
    for part in chunked(rows, _KEPT_AT_ONCE):
        on_progress(Progress("Copying the site's photos", done, len(rows)))
        files = [(path, row.name) for row in part if (path := original_of(space, row))]
        same = [copy for copy in intake.store(files) if isinstance(copy, StoredPhoto)]
        with space.db.write() as db:
            intake.admit(db, same, [None] * len(same))
        done, lost = done + len(part), lost + len(part) - len(same)
    if lost:
        on_progress(Progress(f"Left out {lost} scored photos that have since moved or changed."))
