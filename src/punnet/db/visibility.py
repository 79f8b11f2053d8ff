"""What must stay out of sight: models' views of held-out photos, and answers during blind work."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, exists, func, select

from punnet.core.labelled import HELD_OUT
from punnet.core.settings import Team
from punnet.db.tables import fruit, grades, photos

# A photo of val or test. False, and not null, for one that waits in the pool.
IS_HELD_OUT = func.coalesce(photos.c.split, "").in_(HELD_OUT)


def graded_twice(team: Team) -> ColumnElement[bool]:
    return fruit.c.lot < team.second_opinions


def answered_by(author: int | ColumnElement[int]) -> ColumnElement[bool]:
    answerers = func.json_each(grades.c.authors).table_valued("value")
    return exists().where(answerers.c.value == author).correlate_except(answerers)


def short_of_second_opinion(team: Team) -> ColumnElement[bool]:
    """False, and not null, where an outer join found no answers at all."""
    return graded_twice(team) & (func.coalesce(func.json_array_length(grades.c.authors), 2) < 2)


def withheld_from(team: Team, viewer: int | None) -> ColumnElement[bool]:
    return short_of_second_opinion(team) & ~answered_by(viewer or 0)


def withheld(
    db: Connection, team: Team, viewer: int | None, among: ColumnElement[bool]
) -> dict[int, list[str]]:
    """By fruit id, the attributes whose answers wait for the viewer's."""
    query = select(*grades.c["fruit_id", "attribute"]).join_from(grades, fruit)
    attributes = defaultdict(list)
    for fruit_id, attribute in db.execute(query.where(among, withheld_from(team, viewer))):
        attributes[fruit_id].append(attribute)
    return attributes
