"""How well people agree, and how each of them works."""

import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import combinations, groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, select, union

from punnet.core.schema import Attribute
from punnet.db.changes import Changes
from punnet.db.grades import ANSWER_COUNT, entry_of
from punnet.db.levels import retired_levels
from punnet.db.photos import KEPT
from punnet.db.sql import among, unindexed
from punnet.db.tables import authors, batches, fruit, grades, labels, photos
from punnet.decision.consensus import not_undone
from punnet.platform.team.pace import Pace
from punnet.platform.workspace import Workspace

# Each author's level, and how many fruit got just those answers.
_Votes = tuple[dict[int, str], int]


@dataclass(frozen=True, slots=True)
class Pair:
    """Two authors on the `fruit` that both answered blind. `same` is the share of equal answers."""

    names: tuple[str, str]
    fruit: int
    same: float
    kappa: float | None


@dataclass(frozen=True, slots=True)
class QuestionAgreement:
    """`kappa` is the mean over `pairs`, weighted by their fruit. None stands for not defined."""

    fruit: int
    kappa: float | None
    alpha: float | None
    pairs: list[Pair]


@dataclass(slots=True)
class Annotator:
    """`confusion[question][ruled][answered]` counts their answers on fruit that had a ruling.

    A suggestion was wrong if a ruling, or else another person's blind answer, says otherwise.
    """

    name: str
    kind: str
    answers: int = 0
    per_minute: float | None = None
    wrong_suggestions: int = 0
    wrong_accepted: int = 0
    confusion: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class TeamReport:
    """`second_opinions` is the share of fruit that the project has graded twice."""

    second_opinions: float
    questions: dict[str, QuestionAgreement]
    annotators: list[Annotator]


class _Said(NamedTuple):
    author: int
    level: str
    suggested: str | None
    independent: bool


class _Compared(NamedTuple):
    """Each author's first answer to one question about one fruit, and the last ruling's level."""

    question: str
    said: tuple[_Said, ...]
    ruled: str | None


class Agreement:
    """Keeps counts of what was said, and reads again only the photos that have changed."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._turn = threading.Lock()
        self._changes, self._pace = Changes("labels", "revisions"), Pace()
        self._levels: object = None
        self._by_photo: dict[int, list[_Compared]] = defaultdict(list)
        self._counts: Counter[_Compared] = Counter()

    def report(self) -> TeamReport:
        """Only answers given with no suggestion and no other answer in sight are compared."""
        questions = self._space.settings.questions
        blind: dict[str, list[_Votes]] = defaultdict(list)
        with self._turn, self._space.db.read() as db:
            people = {row.id: Annotator(row.name, row.kind) for row in db.execute(select(authors))}
            self._pace = self._pace.caught_up(db)
            for author, person in people.items():
                person.answers = self._pace.answers[author]
                person.per_minute = self._pace.per_minute(author)
            self._catch_up(db, questions)
            for one, times in (+self._counts).items():
                votes = {s.author: s.level for s in one.said if s.independent and not s.suggested}
                _add_errors(one, times, votes, people)
                if len(votes) > 1:
                    blind[one.question].append((votes, times))
        return TeamReport(
            self._space.settings.team.second_opinions,
            {name: _agreement(blind[name], own.ids, people) for name, own in questions.items()},
            sorted((one for one in people.values() if one.answers), key=lambda one: -one.answers),
        )

    def _catch_up(self, db: Connection, questions: dict[str, Attribute]) -> None:
        # Unset while it is updated, so that the next call starts afresh if this one fails.
        before, self._levels = self._levels, None
        levels, changed = (questions, retired_levels(db)), self._changes.photos(db)
        if changed is None or levels != before:
            changed = None
            self._by_photo.clear()
            self._counts.clear()
        for photo_id in changed or ():
            self._counts.subtract(self._by_photo.pop(photo_id, ()))
        for photo_id, one in _compared(db, questions, changed):
            self._by_photo[photo_id].append(one)
            self._counts[one] += 1
        self._levels = levels


def _compared(
    db: Connection, questions: dict[str, Attribute], photo_ids: Collection[int] | None
) -> Iterator[tuple[int, _Compared]]:
    """With their photos' ids. None stands for all photos."""
    question, retired = labels.c["fruit_id", "attribute"], retired_levels(db)
    several = select(*grades.c["fruit_id", "attribute"])
    several = several.where(ANSWER_COUNT > 1)
    rulings = select(*question).where(labels.c.source == "ruling")
    if photo_ids is not None:
        own_fruit = select(fruit.c.id).where(among(fruit.c.photo_id, photo_ids)).correlate(None)
        several = several.where(grades.c.fruit_id.in_(own_fruit))
        rulings = rulings.where(labels.c.fruit_id.in_(own_fruit))
    wanted = union(several, rulings).subquery()
    asked = (labels.c.fruit_id == wanted.c[0]) & (labels.c.attribute == wanted.c[1])
    query = (
        select(labels, batches.c.author_id, fruit.c.photo_id)
        .join_from(wanted, labels, asked)
        .join(batches, batches.c.id == labels.c.batch_id)
        .join(fruit, fruit.c.id == labels.c.fruit_id)
        .join(photos)
        .where(unindexed(labels.c.attribute).in_(list(questions)))
        .where(KEPT, fruit.c.state == "confirmed")
        .order_by(*question, labels.c.id)
    )
    found = groupby(db.execute(query), attrgetter("photo_id", "fruit_id", "attribute"))
    for (photo_id, _, name), own in found:
        rows = {row.id: row for row in own}
        said: dict[int, _Said] = {}
        ruled, answerers = None, set()
        for entry in not_undone([entry_of(row, retired) for row in rows.values()]):
            row, level = rows[entry.id], entry.level or ""
            answerers.add(entry.author)
            if entry.ruling:
                ruled = level if level in questions[name].ids else None
                continue
            suggested = retired.get((name, row.suggested), row.suggested)
            # A change of mind counts only while no other answer or suggestion can have swayed it.
            if entry.author not in said or (len(answerers) == 1 and not suggested):
                said[entry.author] = _Said(entry.author, level, suggested, _alone(row, rows))
        valid = tuple(s for s in said.values() if s.level in questions[name].ids)
        yield photo_id, _Compared(name, valid, ruled)


def _alone(entry: Row[Any], history: dict[int, Row[Any]]) -> bool:
    seen = (history[other] for other in entry.seen if other in history)
    return all(other.author_id == entry.author_id for other in seen)


def _add_errors(
    one: _Compared, times: int, votes: dict[int, str], people: dict[int, Annotator]
) -> None:
    for said in one.said:
        person = people[said.author]
        if one.ruled:
            row = person.confusion.setdefault(one.question, {}).setdefault(one.ruled, {})
            row[said.level] = row.get(said.level, 0) + times
        others = set(votes.values())
        truth = one.ruled or (others.pop() if len(others) == 1 else None)
        if truth and said.suggested not in (None, truth):
            person.wrong_suggestions += times
            person.wrong_accepted += times * (said.level == said.suggested)


def _agreement(
    answers: list[_Votes], levels: tuple[str, ...], people: dict[int, Annotator]
) -> QuestionAgreement:
    from punnet.decision.agreement import Counts, ordinal_alpha, weighted_kappa

    size = len(levels)
    votes = np.zeros((len(answers), size), np.int64)
    tables: dict[tuple[int, int], Counts] = defaultdict(lambda: np.zeros((size, size), np.int64))
    for row, (own, times) in enumerate(answers):
        ranks = sorted((author, levels.index(level)) for author, level in own.items())
        for _, rank in ranks:
            votes[row, rank] += 1
        for (first, one), (second, other) in combinations(ranks, 2):
            tables[first, second][one, other] += times
    pairs = [
        Pair(
            (people[first].name, people[second].name),
            int(table.sum()),
            float(table.trace() / table.sum()),
            weighted_kappa(table),
        )
        for (first, second), table in sorted(tables.items(), key=lambda pair: -pair[1].sum())
    ]
    known = [(pair.kappa, pair.fruit) for pair in pairs if pair.kappa is not None]
    kappa = sum(k * n for k, n in known) / sum(n for _, n in known) if known else None
    votes = votes.repeat([times for _, times in answers], axis=0)
    return QuestionAgreement(len(votes), kappa, ordinal_alpha(votes), pairs)
