"""Sites, and the checks that say how far a run there can be trusted."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, func, insert, select, update

from punnet.core.authors import clean_name
from punnet.core.minimums import CHECK_PHOTOS
from punnet.core.scored import DETECTOR
from punnet.db.sql import among, folded
from punnet.db.tables import check_photos, photos, run_files, runs, sites

# Where photos are until somebody names their site. It can be renamed like any other.
DEFAULT_SITE_ID = 1

_LABELLED = func.count().filter(photos.c.complete)
_FINISHED_CHECKS = (
    select(check_photos.c.run_id)
    .join_from(check_photos, photos)
    .join(runs, runs.c.id == check_photos.c.run_id)
    .where(~photos.c.removed)
    .group_by(check_photos.c.run_id)
    .having(func.min(func.count(), CHECK_PHOTOS) <= _LABELLED)
)


def site_handle(name: str) -> str:
    """What tells sites apart: their names, whatever the letter case and spacing."""
    return "".join(folded(clean_name(name)).split())


def find_site(db: Connection, name: str | None) -> int | None:
    """The id of the site of that name, if there is one. No name means the default."""
    if not name or name.isspace():
        return DEFAULT_SITE_ID
    found: int | None = db.scalar(select(sites.c.id).where(sites.c.handle == site_handle(name)))
    return found


def site_names(db: Connection) -> dict[int, str]:
    """By id, oldest first."""
    return {row.id: row.name for row in db.execute(select(sites).order_by(sites.c.id))}


def move_photos(db: Connection, photo_ids: Collection[int], name: str | None) -> None:
    """Put photos at that site, which is added if new. With no name they stay where they are."""
    if name and not name.isspace() and photo_ids:
        row = {"name": clean_name(name), "handle": site_handle(name)}
        site = find_site(db, name) or db.execute(insert(sites), row).lastrowid
        elsewhere = among(photos.c.id, photo_ids) & (photos.c.site_id != site)
        db.execute(update(photos).where(elsewhere), {"site_id": site})


def checked_sites(db: Connection, models: Mapping[str, int]) -> set[int]:
    """The sites where people have finished checking a run, as far as these models go.

    The default site is never among them: whatever is scored without a name lands there, so a check
    of one folder says nothing of the next.
    """
    drawn = select(photos.c.site_id).join_from(check_photos, photos)
    found = db.scalars(drawn.where(among(check_photos.c.run_id, _checked_runs(db, models))))
    return set(found) - {DEFAULT_SITE_ID}


def checked_photos(
    db: Connection, photo_ids: Collection[int], models: Mapping[str, int]
) -> set[int]:
    """Those of these photos that are at a checked site, or in a run that was itself checked."""
    if not (finished := _checked_runs(db, models)):
        return set()
    listed = select(run_files.c.photo_id).where(among(run_files.c.run_id, finished))
    covered = among(photos.c.site_id, checked_sites(db, models)) | photos.c.id.in_(listed)
    return set(db.scalars(select(photos.c.id).where(among(photos.c.id, photo_ids), covered)))


def _checked_runs(db: Connection, models: Mapping[str, int]) -> list[int]:
    """A check speaks for later detectors too, since promotion judges them on its photos."""
    no_newer = runs.c.models[DETECTOR].as_integer() <= models.get(DETECTOR, 0)
    return list(db.scalars(_FINISHED_CHECKS.where(no_newer)))
