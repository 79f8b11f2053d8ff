"""Derives the `grades` table from the label entries, and names the conditions on it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from more_itertools import chunked
from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, func, insert, select

from punnet.db.levels import retired_levels
from punnet.db.tables import answer_tallies, batches, grades, labels
from punnet.decision.consensus import Consensus, Entry, derive

# The `source` of an answer to a question that was already in dispute.
AFTERTHOUGHT = "afterthought"
# These two are 0 and false, not null, where an outer join found no row of `grades`.
ANSWER_COUNT = func.coalesce(func.json_array_length(grades.c.authors), 0)
IS_ANSWERED = func.coalesce(func.json_array_length(grades.c.standing), 0) > 0

_FRUIT_PER_QUERY = 10_000
_HISTORY = (
    select(*labels.c["id", "fruit_id", "attribute", "level", "source", "seen", "undoes"])
    .add_columns(batches.c.author_id)
    .join(batches)
    .where(labels.c.fruit_id.in_(bindparam("fruit", expanding=True)))
    .order_by(labels.c.id)
)
_UNPROMPTED = _HISTORY.where(labels.c.suggested.is_(None), labels.c.source != "accepted")
_CURRENT = select(grades).filter_by(fruit_id=bindparam("fruit"), attribute=bindparam("attribute"))
_REPLACE = insert(grades).prefix_with("OR REPLACE")


def answered_by(author: int | ColumnElement[int]) -> ColumnElement[bool]:
    """Whether this author is among those of a row of `grades`."""
    answerers = func.json_each(grades.c.authors).table_valued("value")
    return exists().where(answerers.c.value == author).correlate_except(answerers)


def standing_ruling() -> ColumnElement[bool]:
    """Whether a row of `labels` is a ruling that still counts in a row of `grades`."""
    standing = func.json_each(grades.c.standing).table_valued("value")
    stands = exists().where(standing.c.value == labels.c.id).correlate_except(standing)
    return (labels.c.source == "ruling") & stands


def current_grade(db: Connection, fruit_id: int, attribute: str) -> Row[Any] | None:
    return db.execute(_CURRENT, {"fruit": fruit_id, "attribute": attribute}).first()


def has_answers(db: Connection, attribute: str) -> bool:
    """Whether any fruit has an answer to this question."""
    given = answer_tallies.c
    answered = select(given.size).where(given.attribute == attribute, given.size > 0)
    return db.scalar(answered.limit(1)) is not None


def entry_of(row: Row[Any], retired: Mapping[tuple[str, str], str | None]) -> Entry:
    """A row of `labels` with its batch's `author_id`. `retired` comes from `retired_levels`."""
    level = retired.get((row.attribute, row.level), row.level)
    ruling, afterthought = row.source == "ruling", row.source == AFTERTHOUGHT
    return Entry(row.id, row.author_id, level, ruling, row.seen, row.undoes, afterthought)


def consensus_of(
    db: Connection, fruit_ids: Collection[int], *, blind: bool = False
) -> dict[tuple[int, str], Consensus]:
    """What the history says of each (fruit id, attribute), for up to 30,000 fruit."""
    history, retired = defaultdict(list), retired_levels(db)
    for row in db.execute(_UNPROMPTED if blind else _HISTORY, {"fruit": list(fruit_ids)}):
        history[row.fruit_id, row.attribute].append(entry_of(row, retired))
    return {question: derive(entries) for question, entries in history.items()}


def blind_levels(db: Connection, fruit_ids: Sequence[int]) -> dict[tuple[int, str], str | None]:
    """The level of each (fruit id, attribute) by the answers given with no suggestion in sight."""
    found = (consensus_of(db, part, blind=True) for part in chunked(fruit_ids, _FRUIT_PER_QUERY))
    return {question: own.level for part in found for question, own in part.items()}


def grade_row(fruit_id: int, attribute: str, found: Consensus) -> dict[str, object]:
    return {
        "fruit_id": fruit_id,
        "attribute": attribute,
        "level": found.level,
        "disputed": found.disputed,
        "standing": list(found.standing),
        "authors": list(found.authors),
    }


def rederive(db: Connection, fruit_ids: Collection[int]) -> None:
    """Bring these fruit's grades into step with their entries."""
    for part in chunked(fruit_ids, _FRUIT_PER_QUERY):
        if derived := consensus_of(db, part):
            db.execute(_REPLACE, [grade_row(*key, found) for key, found in derived.items()])
