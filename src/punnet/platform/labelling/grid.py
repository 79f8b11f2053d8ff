"""Pages of crops: fruit still to grade, answers to check, and examples of each level."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Integer, Row, Select, func, select, type_coerce

from punnet.core.boxes import Box
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.core.labelled import Split
from punnet.core.schema import CANT_TELL, Attribute
from punnet.db.grades import ANSWER_COUNT, IS_ANSWERED, answered_by
from punnet.db.photos import KEPT
from punnet.db.revisions import box_of
from punnet.db.sql import among, has_text, unindexed
from punnet.db.tables import answer_tallies, authors, fruit, fruit_tallies, grades, photos
from punnet.db.tallies import BLOCK, DISPUTED, answered_blocks, first_fruit, follow_share, in_block
from punnet.db.visibility import IS_AUDITED, Viewer, awaits_blind_answer, short_of_second_opinion
from punnet.platform.labelling.assignments import FruitTask
from punnet.platform.live.advice import Suggestion
from punnet.platform.live.suggestions import LiveSuggestions
from punnet.platform.views.fruit import FruitView, fruit_views
from punnet.platform.workspace import Workspace

PAGE = 48
# Like DISPUTED, it can stand in for a level.
REJECTED = ":rejected"

_EXAMPLES, _EXAMPLES_AMONG = 4, 500
_LEGIBLE_PIXELS = 64

_Matches = Select[int, str, str, bool]
# A page's fruit ids, how many matches come before them, and how many there are.
_Page = tuple[list[int], int, int]


@dataclass(frozen=True, slots=True)
class CropFilter:
    """Which answers to check. `photo` is any part of a name, and `author` an author's id."""

    attribute: str
    answer: str | None = None
    author: RowId | None = None
    photo: str = ""
    split: Split | None = None
    confidence_below: float | None = None
    model_disagrees: bool = False


@dataclass(frozen=True, slots=True)
class Crop:
    """`answer` is a level, "can't tell", DISPUTED or REJECTED, or None while there is none."""

    fruit: FruitView
    answer: str | None
    suggestion: Suggestion | None


@dataclass(frozen=True, slots=True)
class CropPage:
    """`before` of the `total` matches come before these crops."""

    crops: list[Crop]
    before: int
    total: int


@dataclass(frozen=True, slots=True)
class Example:
    photo: int
    xyxy: Box


@dataclass(frozen=True, slots=True)
class Author:
    id: int
    name: str
    kind: str


class CropSearch:
    def __init__(self, space: Workspace, live: LiveSuggestions) -> None:
        self._space, self._live = space, live

    def arrange(self, tasks: Sequence[FruitTask]) -> list[Crop]:
        """Leased fruit as crops, with those that look alike next to each other."""
        return self._by_likeness([Crop(task.fruit, None, task.suggestion) for task in tasks])

    def find(self, viewer: str, wanted: CropFilter, after: int = 0) -> CropPage:
        """The next page of answered fruit. It starts past an id, which corrections can't shift."""
        self._question(wanted.attribute)
        follow_share(self._space.db, self._space.settings.team.second_opinions)
        suggestions = self._live.advice(wanted.attribute).suggestions
        with self._space.db.read() as db:
            who = Viewer.named(db, self._space.settings, viewer)
            query = _matching(wanted).where(~who.may_not_see)
            if wanted.confidence_below is not None or wanted.model_disagrees:
                rows = db.execute(query.where(among(fruit.c.id, suggestions)))
                ids = {r.id for r in rows if _as_judged(wanted, _answer(r), suggestions[r.id])}
                ids -= who.unaided(db, among(fruit.c.id, ids))
                page, before, total = _page_among(ids, after)
            elif wanted.author is None and not wanted.photo and wanted.answer != REJECTED:
                page, before, total = _page_by_tally(db, query, wanted, who, after)
            else:
                page, before, total = _page_by_search(db, query, after)
            answers = {
                row.id: _answer(row) for row in db.execute(query.where(fruit.c.id.in_(page)))
            }
            views = fruit_views(db, page, who)
        crops = [Crop(v, answers[v.id], self._live.suggestion(v, wanted.attribute)) for v in views]
        return CropPage(self._by_likeness(crops), before, total)

    def examples(self, attribute: str) -> dict[str, list[Example]]:
        """A few graded fruit of each level, from train so that they give no blind answer away."""
        side = func.min(fruit.c.x2 - fruit.c.x1, fruit.c.y2 - fruit.c.y1)
        best = select(fruit).join(grades, _asked(attribute)).limit(_EXAMPLES)
        best = best.order_by(side < _LEGIBLE_PIXELS, ANSWER_COUNT.desc(), fruit.c.lot)
        found = {}
        with self._space.db.read() as db:
            for level in self._question(attribute).ids:
                wanted = CropFilter(attribute, level, split="train")
                shown = _matching(wanted).where(~awaits_blind_answer(self._space.settings.team))
                blocks = answered_blocks(attribute, *_tallied(wanted))
                ids = first_fruit(db, _ids(shown), blocks, _EXAMPLES_AMONG)
                rows = db.execute(best.where(among(fruit.c.id, ids)))
                found[level] = [Example(row.photo_id, box_of(row)) for row in rows]
        return found

    def authors(self, attribute: str) -> list[Author]:
        """Everybody who has answered this question."""
        given = answer_tallies.c
        answered = select(given.author_id).where(given.attribute == attribute, given.size > 0)
        query = select(authors.c.id, authors.c.name, authors.c.kind).order_by(authors.c.handle)
        with self._space.db.read() as db:
            return [Author(*row) for row in db.execute(query.where(authors.c.id.in_(answered)))]

    def _question(self, attribute: str) -> Attribute:
        if attribute not in self._space.settings.questions:
            raise PunnetError(f"This project has no attribute '{attribute}'.")
        return self._space.settings.questions[attribute]

    def _by_likeness(self, crops: list[Crop]) -> list[Crop]:
        by_id = {crop.fruit.id: crop for crop in crops}
        return [by_id[one] for one in self._live.by_likeness(list(by_id))]


def _asked(attribute: str) -> ColumnElement[bool]:
    return (grades.c.fruit_id == fruit.c.id) & (grades.c.attribute == attribute)


def _matching(wanted: CropFilter) -> _Matches:
    """The columns that are `unindexed` would each lead SQLite through half the project."""
    query = (
        select(fruit.c.id, fruit.c.state, grades.c.level, grades.c.disputed)
        .join_from(fruit, photos, photos.c.id == unindexed(fruit.c.photo_id))
        .outerjoin(grades, _asked(wanted.attribute))
        .where(KEPT)
    )
    if wanted.photo:
        named = select(photos.c.id).where(has_text(photos.c.name, wanted.photo))
        query = query.where(fruit.c.photo_id.in_(named.correlate(None)))
    if wanted.split is not None:
        query = query.where(unindexed(photos.c.split) == wanted.split)
    if wanted.author is not None:
        query = query.where(answered_by(wanted.author))
    if wanted.answer == REJECTED:
        return query.where(fruit.c.state == "rejected")
    query = query.where(fruit.c.state == "confirmed", IS_ANSWERED)
    level, disputed = grades.c.level, unindexed(type_coerce(grades.c.disputed, Integer))
    if wanted.answer == DISPUTED:
        return query.where(disputed == 1)
    if wanted.answer == CANT_TELL:
        return query.where(level.is_(None), disputed == 0)
    return query if wanted.answer is None else query.where(level == wanted.answer)


def _tallied(wanted: CropFilter) -> list[ColumnElement[bool]]:
    given = {"answer": wanted.answer, "split": wanted.split}
    return [fruit_tallies.c[name] == value for name, value in given.items() if value is not None]


def _ids(query: _Matches) -> Select[int]:
    return query.with_only_columns(fruit.c.id)


def _page_by_tally(
    db: Connection, query: _Matches, wanted: CropFilter, viewer: Viewer, after: int
) -> _Page:
    shown = fruit_tallies.c.sole_author.in_((0, viewer.author))
    blocks, start = answered_blocks(wanted.attribute, shown, *_tallied(wanted)), after // BLOCK
    sizes = db.execute(blocks).all()
    passed = query.with_only_columns(func.count()).where(in_block(start), fruit.c.id <= after)
    before = sum(size for block, size in sizes if block < start) + db.execute(passed).scalar_one()
    # Keep SQLite to one block, or it reads on from `after` to the end.
    ahead = _ids(query).where(unindexed(fruit.c.id) > after)
    page = first_fruit(db, ahead, blocks.where(fruit_tallies.c.block >= start), PAGE)
    # The tallies know of second opinions, but not of audits.
    audited = IS_AUDITED & viewer.may_not_see & ~short_of_second_opinion(viewer.settings.team)
    hidden = db.scalars(_ids(_matching(wanted)).where(audited)).all()
    before -= sum(one // BLOCK < start for one in hidden)
    return page, before, sum(size for _, size in sizes) - len(hidden)


def _page_by_search(db: Connection, query: _Matches, after: int) -> _Page:
    counts = query.with_only_columns(func.count().filter(fruit.c.id <= after), func.count())
    before, total = db.execute(counts).one()
    ahead = _ids(query).where(unindexed(fruit.c.id) > after).order_by(fruit.c.id)
    return list(db.scalars(ahead.limit(min(PAGE, total - before)))), before, total


def _page_among(ids: set[int], after: int) -> _Page:
    ahead = sorted(one for one in ids if one > after)
    return ahead[:PAGE], len(ids) - len(ahead), len(ids)


def _answer(row: Row[int, str, str, bool]) -> str:
    if row.state == "rejected":
        return REJECTED
    return DISPUTED if row.disputed else row.level or CANT_TELL


def _as_judged(wanted: CropFilter, answer: str, suggestion: Suggestion) -> bool:
    """Whether the model's view passes the filter."""
    unsure = wanted.confidence_below is None or suggestion.confidence < wanted.confidence_below
    return unsure and not (wanted.model_disagrees and suggestion.level == answer)
