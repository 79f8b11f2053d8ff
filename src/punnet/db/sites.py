"""Sites, and the checks that say how far a run there can be trusted."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from punnet.core.authors import clean_name
from punnet.core.errors import PunnetError
from punnet.core.minimums import CHECK_PHOTOS
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.db.people_said import COMPLETE_BY_PERSON
from punnet.db.sql import among, folded
from punnet.db.tables import check_photos, photos, run_files, runs, sites

# Where photos are until somebody names their site. It can be renamed like any other.
DEFAULT_SITE_ID = 1
# Stands for a site that has been named, and has no photo yet.
NEW_SITE_ID = 0

# Most of a check. Fewer photos, as of a tiny run or moved here later, say too little of the next.
_SPEAK_FOR_A_SITE = CHECK_PHOTOS // 2 + 1

_LABELLED = func.count().filter(COMPLETE_BY_PERSON)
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


def site_id(db: Connection, name: str | None) -> int:
    """The same, for a site that photos are about to be scored at."""
    return find_site(db, name) or NEW_SITE_ID


def known_site(db: Connection, name: str | None) -> int:
    if (found := find_site(db, name)) is None:
        names = ", ".join(f"'{row.name}'" for row in sites_in_use(db))
        raise PunnetError(f"There is no site '{name}'. The sites are: {names or 'none yet'}.")
    return found


def sites_in_use(db: Connection) -> list[Row[Any]]:
    """Those that have photos, kept or only scored, oldest first."""
    used = sites.c.id.in_(select(photos.c.site_id).where(~photos.c.removed))
    return list(db.execute(select(sites).where(used).order_by(sites.c.id)))


def sites_of_run(db: Connection, run: int) -> list[int]:
    if len(site_names(db)) == 1:  # which spares a pass over the run
        return [DEFAULT_SITE_ID]
    listed = select(photos.c.site_id).join_from(run_files, photos).where(run_files.c.run_id == run)
    return list(db.scalars(listed.distinct()))


def at_sites(db: Connection, settings: Settings, site_ids: Collection[int]) -> Settings:
    """The settings with these sites' smallest fruit: the largest of them, as in doubt we skip."""
    own = {row.id: row.min_scale for row in db.execute(select(sites))}
    usual = settings.gate.min_scale
    limit = max((usual if own.get(one) is None else own[one] for one in site_ids), default=usual)
    if limit == usual:
        return settings
    return settings.model_copy(
        update={"gate": settings.gate.model_copy(update={"min_scale": limit})}
    )


def set_min_scale(db: Connection, site: int, share: float | None) -> None:
    db.execute(update(sites).where(sites.c.id == site), {"min_scale": share})


def rename_site(db: Connection, site: int, name: str) -> None:
    handle = site_handle(name)
    if (other := find_site(db, name)) not in (None, site):
        if other == DEFAULT_SITE_ID or other in (row.id for row in sites_in_use(db)):
            raise PunnetError(f"There is a site '{name}' already. To join them, move the photos.")
        # An emptied site gives its name up. Its row stays, for the snapshots that have it.
        db.execute(update(sites).where(sites.c.id == other), {"handle": f" {other}"})
    db.execute(
        update(sites).where(sites.c.id == site), {"name": clean_name(name), "handle": handle}
    )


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


def checked_sites(db: Connection, models: Mapping[str, int]) -> dict[int, int]:
    """By site, the newest run that people have checked there, for these models.

    The default site is never among them: whatever is scored without a name lands there, so a check
    of one folder says nothing of the next.
    """
    run, site = check_photos.c.run_id, photos.c.site_id
    drawn = select(site, run).join_from(check_photos, photos).group_by(site, run).order_by(run)
    drawn = drawn.where(among(run, _checked_runs(db, models)), site != DEFAULT_SITE_ID)
    found = drawn.where(~photos.c.removed).having(_LABELLED >= _SPEAK_FOR_A_SITE)
    return {row.site_id: row.run_id for row in db.execute(found)}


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
