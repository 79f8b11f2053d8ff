"""Records changes to the levels, and derives again the grades that they affect."""

from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select, update

from punnet.core.schema import CANT_TELL, Attribute
from punnet.db.grades import rederive
from punnet.db.levels import retired_levels
from punnet.db.tables import labels, levels


def levels_in_use(db: Connection, attribute: str) -> set[str]:
    """The levels that any label entry counts as."""
    retired = retired_levels(db)
    given = select(labels.c.level).where(labels.c.attribute == attribute).distinct()
    counted = (retired.get((attribute, one), one) for one in db.scalars(given))
    return {one for one in counted if one is not None and one != CANT_TELL}


def record_levels(db: Connection, attributes: Mapping[str, Attribute]) -> None:
    """A retired level that is listed again gets its entries back."""
    retired = retired_levels(db)
    db.execute(delete(levels).where(levels.c.position.is_not(None)))
    for name, attribute in attributes.items():
        rows = [
            {"attribute": name, "id": level.id, "name": level.name, "position": position}
            for position, level in enumerate(attribute.levels)
        ]
        db.execute(insert(levels).prefix_with("OR REPLACE"), rows)
        if returned := [one for one in attribute.ids if (name, one) in retired]:
            _regrade(db, name, returned)


def retire_level(db: Connection, attribute: str, level: str, heir: str | None) -> None:
    """Its entries, and those of levels that were merged into it, count as `heir` or as nothing."""
    own = (levels.c.attribute == attribute) & (
        (levels.c.id == level) | (levels.c.merged_into == level)
    )
    ids = list(db.scalars(select(levels.c.id).where(own)))
    db.execute(update(levels).where(own), {"position": None, "merged_into": heir})
    _regrade(db, attribute, ids)


def _regrade(db: Connection, attribute: str, ids: list[str]) -> None:
    given = (labels.c.attribute == attribute) & labels.c.level.in_(ids)
    rederive(db, db.scalars(select(labels.c.fruit_id).where(given).distinct()).all())
