"""The farms, houses and cameras that photos are from."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, exists, select

from punnet.core.errors import PunnetError
from punnet.db import sites
from punnet.db.models import scoring_models
from punnet.db.policies import certified_sites
from punnet.db.sql import among, has_text
from punnet.db.tables import photo_sources, photos, run_files
from punnet.db.tallies import photo_counts_by_site
from punnet.platform.photos.fruit_sizes import settle_size_limit
from punnet.platform.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Site:
    """`photos` counts those in the project, not those that were only scored.

    `min_scale` is the gate's smallest fruit there, where it isn't the project's.
    """

    id: int
    name: str
    photos: int
    complete: int
    min_scale: float | None
    checked: bool
    certified: bool


class Sites:
    """Names that differ only in letter case or spaces are one name."""

    def __init__(self, space: Workspace) -> None:
        self._space = space

    def all(self) -> list[Site]:
        """Those that have photos, oldest first."""
        settings = self._space.settings
        with self._space.db.read() as db:
            counts = photo_counts_by_site(db)
            checked = sites.checked_sites(db, scoring_models(db, settings))
            certified = certified_sites(db, settings)
            return [
                Site(
                    *(row.id, row.name),
                    *((own.total, own.complete) if (own := counts.get(row.id)) else (0, 0)),
                    *(row.min_scale, row.id in checked, row.id in certified),
                )
                for row in sites.sites_in_use(db)
            ]

    def rename(self, site: str, name: str) -> None:
        with self._space.db.write() as db:
            sites.rename_site(db, sites.known_site(db, site), name)

    def set_min_scale(self, site: str, share: float | None) -> None:
        """The share of a photo that the smallest fruit to pick covers there. None measures it."""
        if share is not None and not 0 <= share <= 1:
            raise PunnetError("The smallest fruit must cover from 0 to 100% of a photo.")
        with self._space.db.write() as db:
            if (own := sites.known_site(db, site)) == sites.DEFAULT_SITE_ID:
                raise PunnetError(f"'{site}' has the project's smallest fruit. Set it in Settings.")
            sites.set_min_scale(db, own, share)
        settle_size_limit(self._space)

    def move(
        self,
        to: str,
        *,
        site: str | None = None,
        run: int | None = None,
        named: str = "",
        photo_ids: Collection[int] | None = None,
    ) -> int:
        """Move the photos that fit all that is given, and return how many. Their splits stay.

        `named` is any part of a photo's name, or of the path that it came from.
        """
        if not (site or run or named or photo_ids):
            raise PunnetError("Say which photos to move: a site's, a run's, or by their names.")
        sites.site_handle(to)
        with self._space.db.read() as db:
            chosen = _fitting(db, site, run, named, photo_ids)
        if not chosen:
            raise PunnetError("No photo fits that, so none was moved.")
        with self._space.db.write() as db:
            sites.move_photos(db, chosen, to)
        settle_size_limit(self._space)
        return len(chosen)


def _fitting(
    db: Connection, site: str | None, run: int | None, named: str, ids: Collection[int] | None
) -> list[int]:
    query = select(photos.c.id)
    if site:
        query = query.where(photos.c.site_id == sites.known_site(db, site))
    if run:
        query = query.where(photos.c.id.in_(select(run_files.c.photo_id).filter_by(run_id=run)))
    if named:
        source = photo_sources.c.photo_id == photos.c.id, has_text(photo_sources.c.path, named)
        query = query.where(has_text(photos.c.name, named) | exists().where(*source))
    return list(db.scalars(query if ids is None else query.where(among(photos.c.id, ids))))
