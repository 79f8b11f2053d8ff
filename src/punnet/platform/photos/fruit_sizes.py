"""How large fruit appear in the photos, which the shooting distance decides."""

from contextlib import suppress
from datetime import date

from sqlalchemy import ColumnElement, Connection, select

from punnet.core.errors import PunnetError
from punnet.db.photos import KEPT
from punnet.db.sites import set_min_scale
from punnet.db.sql import unindexed
from punnet.db.tables import fruit, photos, sites
from punnet.db.tallies import photo_counts_by_site
from punnet.db.visibility import IS_HELD_OUT
from punnet.decision.harvest.size_limit import MIN_FRUIT, MIN_PHOTOS, limit_elsewhere, size_limit
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.settings_file import MEASURED

_SAMPLE, _PHOTOS_OF_A_SITE = 1000, 50
_AREA = (fruit.c.x2 - fruit.c.x1) * (fruit.c.y2 - fruit.c.y1)
_SCALES = (
    select(_AREA / (photos.c.width * photos.c.height))
    .join_from(fruit, photos, photos.c.id == unindexed(fruit.c.photo_id))
    .where(KEPT, fruit.c.state == "confirmed")
)


def latest_scales(space: Workspace) -> list[float]:
    """The share of its photo that each of the fruit boxed last covers."""
    with space.db.read() as db:
        return list(db.scalars(_SCALES.order_by(fruit.c.id.desc()).limit(_SAMPLE)))


def first_scales(db: Connection, *conditions: ColumnElement[bool]) -> list[float]:
    """The same for the complete photos that are not held out; none while they are too few."""
    query = _SCALES.add_columns(photos.c.id).where(photos.c.complete, ~IS_HELD_OUT, *conditions)
    rows = db.execute(query).all()
    enough = len(rows) >= MIN_FRUIT and len({photo for _, photo in rows}) >= MIN_PHOTOS
    return [scale for scale, _ in rows] if enough else []


def settle_size_limit(space: Workspace) -> None:
    """Write a number in place of `min_scale = "auto"`, once there are labels enough.

    From then on it is a setting like any other, so more labels move no policy or certificate.
    Other sites get their own in the same way.
    """
    if space.settings.gate.measuring:
        _settle_for_project(space)
    _settle_for_sites(space)


def _settle_for_sites(space: Workspace) -> None:
    """The oldest site that has labels is the one that the project's limit was chosen for."""
    with space.db.read() as db:
        labelled = [s for s, own in photo_counts_by_site(db).items() if own.teaching >= MIN_PHOTOS]
        unset = select(sites.c.id).where(sites.c.id.in_(labelled[1:]), sites.c.min_scale.is_(None))
        scales = {site: _scales_at(db, site) for site in db.scalars(unset).all()}
        home = _scales_at(db, labelled[0]) if scales else []
    usual = space.settings.gate.min_scale
    for site, there in scales.items():
        if home and there and (limit := limit_elsewhere(usual, home, there)):
            with space.db.write() as db:
                set_min_scale(db, site, limit)


def _scales_at(db: Connection, site: int) -> list[float]:
    own = select(photos.c.id).where(KEPT, photos.c.complete, ~IS_HELD_OUT, photos.c.site_id == site)
    first = db.scalars(own.order_by(photos.c.id).limit(_PHOTOS_OF_A_SITE)).all()
    return first_scales(db, fruit.c.photo_id.in_(first))


def _settle_for_project(space: Workspace) -> None:
    with space.db.read() as db:
        scales = first_scales(db)
    if not scales:
        return
    # The labels are saved. If the file can't be changed just now, the next ones try again.
    with suppress(PunnetError, OSError):
        source, document = space.settings_file.editable()
        if space.settings.gate.measuring:
            document["gate"]["min_scale"] = size_limit(scales)
            origin = f"{MEASURED} {date.today()} from {len(scales):,} fruit."
            document["gate"]["min_scale"].comment(origin)
            space.settings_file.save(document, source)
