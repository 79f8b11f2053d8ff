"""What must stay out of sight: the models' view of held-out photos, and all hints in blind work.

Work is blind in three cases. A fruit that is graded twice needs two independent answers. An audit
checks the gate on a scored fruit. A certificate's calls are audits too, of held-out fruit. Anybody
may be handed such work, so no role is exempt.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select

from punnet.core.labelled import HELD_OUT
from punnet.core.review_reasons import AUDIT
from punnet.core.schema import CALL
from punnet.core.settings import Settings, Team
from punnet.db.batches import find_author
from punnet.db.grades import ANSWER_COUNT, answered_by, has_answers
from punnet.db.tables import doubts, fruit, grades, photos

# A photo of val or test. False, and not null, for one that waits in the pool.
IS_HELD_OUT = func.coalesce(photos.c.split, "").in_(HELD_OUT)

# A row of `fruit` that has been neither rejected nor deleted.
IN_PLAY = fruit.c.state.in_(("confirmed", "unconfirmed"))

_given = grades.alias("given")
_audit_answered = exists().where(
    _given.c.fruit_id == doubts.c.fruit_id,
    _given.c.attribute == doubts.c.subject,
    func.json_array_length(_given.c.standing) > 0,
)
# A row of `doubts` that is an audit which nobody has answered.
IS_OPEN_AUDIT = (doubts.c.reason == AUDIT) & ~_audit_answered.correlate(doubts)
AUDITED_FRUIT = select(doubts.c.fruit_id).where(IS_OPEN_AUDIT).correlate(None)
# A row of `fruit` that has one.
IS_AUDITED = IN_PLAY & fruit.c.id.in_(AUDITED_FRUIT)


def graded_twice(team: Team) -> ColumnElement[bool]:
    """A row of `fruit` that is in the sample for second opinions."""
    return fruit.c.lot < team.second_opinions


def short_of_second_opinion(team: Team) -> ColumnElement[bool]:
    """A row of `grades`, joined to its fruit, that needs two answers and has fewer.

    False, and not null, where an outer join found no row.
    """
    return graded_twice(team) & grades.c.authors.is_not(None) & (ANSWER_COUNT < 2)


def awaits_blind_answer(team: Team) -> ColumnElement[bool]:
    """A row of `grades`, joined to its fruit, that could sway an answer still to come."""
    return short_of_second_opinion(team) | IS_AUDITED


@dataclass(frozen=True, slots=True)
class Viewer:
    """A person at a screen. `author` is their id, or 0 if they have saved nothing yet."""

    settings: Settings
    author: int

    @classmethod
    def named(cls, db: Connection, settings: Settings, name: str) -> Self:
        return cls(settings, find_author(db, name) or 0)

    @property
    def may_not_see(self) -> ColumnElement[bool]:
        """A row of `grades`, joined to its fruit, that is hidden from this person."""
        return _hidden_from(self.settings.team, self.author)

    def withheld(self, db: Connection, among: ColumnElement[bool]) -> dict[int, list[str]]:
        """By fruit id, the questions whose answers are hidden. `among` selects rows of `fruit`."""
        query = select(*grades.c["fruit_id", "attribute"]).join_from(grades, fruit)
        questions = defaultdict(list)
        for fruit_id, name in db.execute(query.where(among, self.may_not_see)):
            questions[fruit_id].append(name)
        return questions

    def blind_questions(self, db: Connection, among: ColumnElement[bool]) -> dict[int, set[str]]:
        """By fruit id, what this person must answer before they are shown any evidence.

        A question that nobody in the project answers is not forced on them.
        """
        audits = select(*doubts.c["fruit_id", "subject"]).join(fruit).where(IS_OPEN_AUDIT, IN_PLAY)
        questions = defaultdict(set)
        for fruit_id, name in db.execute(audits.where(among)):
            questions[fruit_id].add(name)
        for name in self.settings.questions:
            if self.settings.team.second_opinions and has_answers(db, name):
                owed = _owed_by(self.settings.team, self.author, name)
                for fruit_id in db.scalars(select(fruit.c.id).where(among, owed)):
                    questions[fruit_id].add(name)
        return questions

    def unaided(self, db: Connection, among: ColumnElement[bool]) -> set[int]:
        """The fruit of which no model's grade, confidence or decision may be shown.

        They are held out or audited, or are graded twice and this person may yet be asked.
        """
        team, questions = self.settings.team, self.settings.questions
        owed = [_owed_by(team, self.author, name) for name in questions if team.second_opinions]
        blind = or_(IS_HELD_OUT, IS_AUDITED, *owed)
        return set(db.scalars(select(fruit.c.id).join(photos).where(among, blind)))


# Building these conditions takes longer than running them, and every saved answer asks for them.
@lru_cache(maxsize=256)
def _hidden_from(team: Team, author: int) -> ColumnElement[bool]:
    return awaits_blind_answer(team) & ~answered_by(author)


@lru_cache(maxsize=1024)
def _owed_by(team: Team, author: int, question: str) -> ColumnElement[bool]:
    """A row of `fruit` that is graded twice, and can still take this person's answer."""
    own = exists().where(grades.c.fruit_id == fruit.c.id, grades.c.attribute == question)
    own = own.correlate(fruit)
    if question == CALL:  # Most fruit never get a call, so it is due only after a first one.
        return graded_twice(team) & IN_PLAY & own.where(ANSWER_COUNT == 1, ~answered_by(author))
    return graded_twice(team) & IN_PLAY & ~own.where((ANSWER_COUNT > 1) | answered_by(author))
