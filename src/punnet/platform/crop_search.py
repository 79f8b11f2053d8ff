"""Pages of crops: fruit still to grade, answers to check, and examples of each level."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Select, exists, func, select

from punnet.core.boxes import Box
from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.core.labelled import Split
from punnet.core.schema import CANT_TELL, Attribute
from punnet.db.batches import find_author
from punnet.db.photos import KEPT
from punnet.db.revisions import box_of
from punnet.db.tables import authors, fruit, grades, photos
from punnet.platform.blindness import (
    answered_by,
    hide_first_opinions,
    short_of_second_opinion,
    withheld_from,
)
from punnet.platform.live.advice import Suggestion
from punnet.platform.live.tutor import Tutor
from punnet.platform.views import FruitView, fruit_views
from punnet.platform.work import FruitTask
from punnet.platform.workspace import Workspace

PAGE = 48
# What can stand in for a level. No level's id can start with a colon.
DISPUTED, REJECTED = ":disputed", ":rejected"

_EXAMPLES = 4
_LEGIBLE_PIXELS = 64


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
    def __init__(self, space: Workspace, tutor: Tutor) -> None:
        self._space, self._tutor = space, tutor
        self._team = space.settings.team

    def arrange(self, tasks: Sequence[FruitTask]) -> list[Crop]:
        """Leased fruit as crops, with those that look alike next to each other."""
        return self._by_likeness([Crop(task.fruit, None, task.suggestion) for task in tasks])

    def find(self, viewer: str, wanted: CropFilter, after: int = 0) -> CropPage:
        """The next page of answered fruit. It starts past an id, which corrections can't shift."""
        self._question(wanted.attribute)
        suggestions = self._tutor.advice(wanted.attribute).suggestions
        with self._space.db.read() as db:
            who = find_author(db, viewer)
            query = _matching(wanted).where(~withheld_from(self._team, who))
            answers = {
                row.id: _answer(row.state, row.level, row.disputed) for row in db.execute(query)
            }
            ids = list(answers)
            if wanted.confidence_below is not None or wanted.model_disagrees:
                ids = [one for one in ids if _as_judged(wanted, answers[one], suggestions.get(one))]
            ahead = [one for one in ids if one > after]
            views = fruit_views(db, ahead[:PAGE])
            hide_first_opinions(db, self._team, who, views)
        crops = [Crop(view, answers[view.id], suggestions.get(view.id)) for view in views]
        return CropPage(self._by_likeness(crops), len(ids) - len(ahead), len(ids))

    def examples(self, attribute: str) -> dict[str, list[Example]]:
        """A few settled fruit of each level, from train so that they give no blind answer away."""
        side = func.min(fruit.c.x2 - fruit.c.x1, fruit.c.y2 - fruit.c.y1)
        answers = func.json_array_length(grades.c.authors)
        settled = (
            select(fruit)
            .join(photos)
            .join(grades)
            .where(KEPT, photos.c.split == "train", fruit.c.state == "confirmed")
            .where(grades.c.attribute == attribute, ~short_of_second_opinion(self._team))
            .order_by(side < _LEGIBLE_PIXELS, answers.desc(), fruit.c.lot)
            .limit(_EXAMPLES)
        )
        with self._space.db.read() as db:
            return {
                level: [
                    Example(row.photo_id, box_of(row))
                    for row in db.execute(settled.where(grades.c.level == level))
                ]
                for level in self._question(attribute).ids
            }

    def authors(self, attribute: str) -> list[Author]:
        """Everybody who has answered this question."""
        query = select(authors.c.id, authors.c.name, authors.c.kind).order_by(authors.c.handle)
        answered = exists().where(grades.c.attribute == attribute, answered_by(authors.c.id))
        with self._space.db.read() as db:
            return [Author(*row) for row in db.execute(query.where(answered))]

    def _question(self, attribute: str) -> Attribute:
        if attribute not in self._space.settings.questions:
            raise PunnetError(f"There is no attribute '{attribute}' in punnet.toml.")
        return self._space.settings.questions[attribute]

    def _by_likeness(self, crops: list[Crop]) -> list[Crop]:
        by_id = {crop.fruit.id: crop for crop in crops}
        return [by_id[one] for one in self._tutor.by_likeness(list(by_id))]


def _matching(wanted: CropFilter) -> Select[int, str, str, bool]:
    question = (grades.c.fruit_id == fruit.c.id) & (grades.c.attribute == wanted.attribute)
    query = (
        select(fruit.c.id, fruit.c.state, grades.c.level, grades.c.disputed)
        .join_from(fruit, photos)
        .outerjoin(grades, question)
        .where(KEPT, photos.c.name.icontains(wanted.photo, autoescape=True))
        .order_by(fruit.c.id)
    )
    if wanted.split is not None:
        query = query.where(photos.c.split == wanted.split)
    if wanted.author is not None:
        query = query.where(answered_by(wanted.author))
    if wanted.answer == REJECTED:
        return query.where(fruit.c.state == "rejected")
    query = query.where(fruit.c.state == "confirmed", grades.c.standing != [])
    if wanted.answer == DISPUTED:
        return query.where(grades.c.disputed)
    if wanted.answer == CANT_TELL:
        return query.where(grades.c.level.is_(None), ~grades.c.disputed)
    return query if wanted.answer is None else query.where(grades.c.level == wanted.answer)


def _answer(state: str, level: str | None, disputed: bool | None) -> str:
    return REJECTED if state == "rejected" else DISPUTED if disputed else level or CANT_TELL


def _as_judged(wanted: CropFilter, answer: str, suggestion: Suggestion | None) -> bool:
    """Whether the model's view passes the filter. A fruit it has no view of never does."""
    if suggestion is None:
        return False
    unsure = wanted.confidence_below is None or suggestion.confidence < wanted.confidence_below
    return unsure and not (wanted.model_disagrees and suggestion.level == answer)
