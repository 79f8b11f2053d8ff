"""Running counts of the kept photos and their confirmed fruit.

Triggers keep them in step, inside the transaction that changes what they count. Fruit are counted
in blocks of consecutive ids, so a search can pass over the blocks that hold nothing for it.

A row of `fruit_tallies` with no `attribute` counts fruit, and the others count their answers. While
an answer waits for a second opinion, its `sole_author` is who gave it; otherwise that is 0.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from more_itertools import map_reduce
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Integer,
    Row,
    Select,
    bindparam,
    column,
    func,
    select,
    table,
    union_all,
    update,
)

from punnet.db.database import Database
from punnet.db.tables import answer_tallies, fruit, fruit_tallies, photo_tallies, tallied_share

# The triggers have this too, so changing it takes a migration.
BLOCK = 1024
POOL = "pool"
# The answer of a fruit whose graders disagree. No level's id can start with a colon.
DISPUTED = ":disputed"

_VIEWS = {
    photo_tallies: ("counted_photos",),
    fruit_tallies: ("counted_fruit", "counted_grades"),
    answer_tallies: ("counted_answers",),
}
_PHOTOS = select(photo_tallies).where(photo_tallies.c.size > 0)
_SHARE = select(tallied_share.c.share)
_own = fruit_tallies.c


@dataclass(frozen=True, slots=True)
class PhotoCounts:
    """`teaching` are the complete photos of train. `total` and `splits` count `crops` too.

    `sound` counts, by split, the photos that are neither crops nor leaked.
    """

    total: int
    complete: int
    leaked: int
    teaching: int
    splits: dict[str, int]
    crops: Counter[str]
    sound: Counter[str]

    @property
    def whole(self) -> int:
        """Those that are not crops, and so can be complete."""
        return self.total - self.crops.total()


def photo_counts(db: Connection) -> PhotoCounts:
    return _photo_counts(db.execute(_PHOTOS).all())


def photo_counts_by_site(db: Connection) -> dict[int, PhotoCounts]:
    """By the id of each site that has photos, oldest first."""
    by_site = map_reduce(db.execute(_PHOTOS), lambda row: row.site_id)
    return {site: _photo_counts(by_site[site]) for site in sorted(by_site)}


def _photo_counts(rows: Sequence[Row[Any]]) -> PhotoCounts:
    splits: Counter[str] = Counter()
    crops: Counter[str] = Counter()
    sound: Counter[str] = Counter()
    for row in rows:
        splits[row.split] += row.size
        crops[row.split] += row.size * row.crop
        sound[row.split] += 0 if row.crop or row.leaked else row.size
    complete = sum(row.size for row in rows if row.complete)
    leaked = sum(row.size for row in rows if row.leaked)
    teaching = sum(row.size for row in rows if row.complete and row.split == "train")
    return PhotoCounts(splits.total(), complete, leaked, teaching, dict(splits), +crops, +sound)


def fruit_count(db: Connection, split: str | None = None) -> int:
    return answer_counts(db, "", split).total()


def answer_counts(db: Connection, attribute: str, split: str | None = None) -> Counter[str]:
    """How many fruit have each answer: a level, "can't tell" or DISPUTED."""
    query = select(_own.answer, func.sum(_own.size)).where(_own.attribute == attribute)
    if split is not None:
        query = query.where(_own.split == split)
    return Counter({row[0]: row[1] for row in db.execute(query.group_by(_own.answer))})


def in_block(block: Any) -> ColumnElement[bool]:
    return fruit.c.id.between(block * BLOCK, block * BLOCK + BLOCK - 1)


def first_fruit(db: Connection, ids: Select[int], blocks: Executable, count: int) -> list[int]:
    """The lowest `count` of the fruit `ids`, all of which lie in `blocks`."""
    found: list[int] = []
    if count:
        within = ids.where(in_block(bindparam("block", type_=Integer))).order_by(fruit.c.id)
        within = within.limit(count)
        with db.execute(blocks) as rows:
            for block, *_ in rows:
                found += db.scalars(within, {"block": block})
                if len(found) >= count:
                    break
    return found[:count]


def answered_blocks(attribute: str, *where: ColumnElement[bool]) -> Select[int, int]:
    """Each block with such answers, in order, and how many it has."""
    size = func.sum(_own.size)
    query = select(_own.block, size).where(_own.attribute == attribute, *where)
    return query.group_by(_own.block).having(size > 0).order_by(_own.block)


def open_blocks(attribute: str, author: Any, split: str | None = None) -> Select[int]:
    """In order, the blocks with fruit that lack an answer, or this author's second opinion."""
    given = fruit_tallies.alias().c
    closed = select(func.coalesce(func.sum(given.size), 0)).where(
        given.attribute == attribute,
        given.block == _own.block,
        (given.sole_author == 0) | (given.sole_author == author),
    )
    query = select(_own.block).where(_own.attribute == "")
    if split is not None:
        closed, query = closed.where(given.split == split), query.where(_own.split == split)
    unfinished = func.sum(_own.size) > closed.scalar_subquery()
    return query.group_by(_own.block).having(unfinished).order_by(_own.block)


def follow_share(database: Database, second_opinions: float) -> None:
    """Call before going by `sole_author`, since punnet.toml may have a new share."""
    with database.read() as db:
        if db.scalar(_SHARE) == second_opinions:
            return
    with database.write() as db:
        db.execute(update(tallied_share), {"share": second_opinions})


def miscounted(db: Connection) -> Iterator[str]:
    """The tallies that differ from a fresh count."""
    for tally, views in _VIEWS.items():
        names = [one.name for one in tally.primary_key]
        rows = union_all(*(select(table(view, *map(column, names))) for view in views)).subquery()
        fresh = db.execute(select(rows, func.count()).group_by(*rows.c))
        held = db.execute(select(tally).where(tally.c.size != 0))
        if set(map(tuple, fresh)) != set(map(tuple, held)):
            yield tally.name
