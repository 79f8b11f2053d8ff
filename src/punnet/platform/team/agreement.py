"""How well people agree, and how each of them works."""

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, Select, Text, func, select, union

from punnet.core.schema import Attribute
from punnet.db.changes import Changes
from punnet.db.levels import retired_levels
from punnet.db.photos import KEPT
from punnet.db.sql import among
from punnet.db.tables import authors, batches, fruit, grades, labels, photos
from punnet.decision.agreement import Counts, ordinal_alpha, weighted_kappa
from punnet.decision.consensus import Entry, not_undone
from punnet.platform.team.pace import Pace, Work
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


class _Stored(NamedTuple):
    """A row of `labels`, with its author."""

    author: int
    level: str | None
    source: str
    suggested: str | None
    seen: list[int]
    undoes: int | None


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
        # SQLite works outside Python's lock, so the two first readings go on side by side.
        with self._turn, ThreadPoolExecutor(1) as beside, self._space.db.read() as db:
            work = beside.submit(self._work)
            people = {row.id: Annotator(row.name, row.kind) for row in db.execute(select(authors))}
            self._catch_up(db, questions)
            for author in people.keys() & work.result().keys():
                people[author].answers, people[author].per_minute = work.result()[author]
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

    def _work(self) -> dict[int, Work]:
        with self._space.db.read() as db:
            return self._pace.by_author(db)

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
    retired = retired_levels(db)
    # Most histories name no other entry, and there are few ways for such a one to go.
    known: dict[tuple[str, str], _Compared] = {}
    for photo_id, name, history in db.execute(_histories(list(questions), photo_ids)).all():
        ids, _, text = history.partition(" ")
        if (one := known.get((name, text))) is None:
            stored = [_Stored(*row) for row in json.loads(text)]
            rows = dict(sorted(zip(map(int, ids.split(",")), stored, strict=True)))
            one = _compare(name, questions[name].ids, rows, retired)
            if not any(row.seen or row.undoes for row in stored):
                known[name, text] = one
        yield photo_id, one


def _histories(questions: list[str], photo_ids: Collection[int] | None) -> Select[int, str, str]:
    """Each question with several authors or a ruling: its photo, its name and its history.

    A history is the entries' ids, a space, and the entries in that order as JSON.
    """
    # A list with a comma has several authors. That is twice as quick as parsing each.
    several = select(*grades.c["fruit_id", "attribute"]).where(func.instr(grades.c.authors, ","))
    rulings = select(*labels.c["fruit_id", "attribute"]).where(labels.c.source == "ruling")
    if photo_ids is None:
        ruled = select(batches.c.id).where(batches.c.kind == "ruling")
        rulings = rulings.where(labels.c.batch_id.in_(ruled))
    else:
        own_fruit = select(fruit.c.id).where(among(fruit.c.photo_id, photo_ids)).correlate(None)
        several = several.where(grades.c.fruit_id.in_(own_fruit))
        rulings = rulings.where(labels.c.fruit_id.in_(own_fruit))
    wanted = union(several, rulings).subquery()
    given = labels.c["level", "source", "suggested"]
    entry = func.json_array(batches.c.author_id, *given, func.json(labels.c.seen), labels.c.undoes)
    history = (
        select(func.group_concat(labels.c.id, type_=Text) + " " + func.json_group_array(entry))
        .join_from(labels, batches)
        .where(labels.c.fruit_id == wanted.c[0], labels.c.attribute == wanted.c[1])
    )
    return (
        select(fruit.c.photo_id, wanted.c[1], history.scalar_subquery())
        .join_from(wanted, fruit, fruit.c.id == wanted.c[0])
        .join(photos)
        .where(wanted.c[1].in_(questions), KEPT, fruit.c.state == "confirmed")
    )


def _compare(
    name: str,
    levels: tuple[str, ...],
    rows: dict[int, _Stored],
    retired: Mapping[tuple[str, str], str | None],
) -> _Compared:
    def counted(level: str | None) -> str | None:
        return level and retired.get((name, level), level)

    said: dict[int, _Said] = {}
    ruled, answerers = None, set()
    entries = [Entry(id, row.author, row.level, undoes=row.undoes) for id, row in rows.items()]
    for entry in not_undone(entries):
        row, level = rows[entry.id], counted(entry.level) or ""
        answerers.add(row.author)
        if row.source == "ruling":
            ruled = level if level in levels else None
            continue
        suggested = counted(row.suggested)
        # A change of mind counts only while no other answer or suggestion can have swayed it.
        if row.author not in said or (len(answerers) == 1 and not suggested):
            alone = all(rows[seen].author == row.author for seen in row.seen if seen in rows)
            said[row.author] = _Said(row.author, level, suggested, alone)
    return _Compared(name, tuple(one for one in said.values() if one.level in levels), ruled)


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
