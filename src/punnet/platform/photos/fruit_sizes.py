"""How large fruit appear in the photos, which the shooting distance decides."""

from sqlalchemy import select

from punnet.db.photos import KEPT
from punnet.db.sql import unindexed
from punnet.db.tables import fruit, photos
from punnet.platform.workspace import Workspace

_SAMPLE = 1000


def latest_scales(space: Workspace) -> list[float]:
    """The share of its photo that each of the fruit boxed last covers."""
    area = (fruit.c.x2 - fruit.c.x1) * (fruit.c.y2 - fruit.c.y1)
    query = (
        select(area / (photos.c.width * photos.c.height))
        .join_from(fruit, photos, photos.c.id == unindexed(fruit.c.photo_id))
        .where(KEPT, fruit.c.state == "confirmed")
    )
    with space.db.read() as db:
        return list(db.scalars(query.order_by(fruit.c.id.desc()).limit(_SAMPLE)))
