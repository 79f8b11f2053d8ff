"""What must stay out of sight: the models' view of held-out photos, and all hints in blind work.

Work is blind in three cases. A fruit that is graded twice needs two independent answers. An audit
checks the gate on a scored fruit. A certificate's calls are audits too, of held-out fruit. Anybody
may be handed such work, so no role is exempt.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

from sqlalchemy import ColumnElement, Connection, exists, func, select

from punnet.core.labelled import HELD_OUT
from punnet.core.review_reasons import AUDIT
from punnet.core.settings import Settings, Team
from punnet.db.batches import find_author
from punnet.db.grades import ANSWER_COUNT, answered_by
from punnet.db.tables import doubts, fruit, grades, photos

# A photo of val or test. False, and not null, for one that waits in the pool.
IS_HELD_OUT = func.coalesce(photos.c.split, "").in_(HELD_OUT)

_given = grades.alias("given")
_audit_answered = exists().where(
    _given.c.fruit_id == doubts.c.fruit_id,
    _given.c.attribute == doubts.c.subject,
    func.json_array_length(_given.c.standing) > 0,
)
# A row of `doubts` that is an audit which nobody has answered.
IS_OPEN_AUDIT = (doubts.c.reason == AUDIT) & ~_audit_answered.correlate(doubts)
# A row of `fruit` that has one.
IS_AUDITED = exists().where(doubts.c.fruit_id == fruit.c.id, IS_OPEN_AUDIT).correlate(fruit)


def graded_twice(team: Team) -> ColumnElement[bool]:
    """A row of `fruit` that is in the sample for second opinions."""
    return fruit.c.lot < team.second_opinions


def short_of_second_opinion(team: Team) -> ColumnElement[bool]:
    """A row of `grades`, joined to its fruit, that holds a first opinion and no second."""
    return graded_twice(team) & (ANSWER_COUNT == 1)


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
        return awaits_blind_answer(self.settings.team) & ~answered_by(self.author)

    def withheld(self, db: Connection, among: ColumnElement[bool]) -> dict[int, list[str]]:
        """By fruit id, the questions whose answers are hidden. `among` selects rows of `fruit`."""
        query = select(*grades.c["fruit_id", "attribute"]).join_from(grades, fruit)
        questions = defaultdict(list)
        for fruit_id, name in db.execute(query.where(among, ANSWER_COUNT > 0, self.may_not_see)):
            questions[fruit_id].append(name)
        return questions

    def blind_questions(self, db: Connection, among: ColumnElement[bool]) -> dict[int, set[str]]:
        """By fruit id, the audits and second opinions that this person can answer now."""
        audits = select(*doubts.c["fruit_id", "subject"]).join(fruit).where(IS_OPEN_AUDIT)
        seconds = select(*grades.c["fruit_id", "attribute"]).join_from(grades, fruit)
        seconds = seconds.where(short_of_second_opinion(self.settings.team))
        questions = defaultdict(set)
        for query in audits, seconds.where(~answered_by(self.author)):
            for fruit_id, name in db.execute(query.where(among)):
                questions[fruit_id].add(name)
        return questions

    def unaided(self, db: Connection, among: ColumnElement[bool]) -> set[int]:
        """The fruit of which no model's grade, confidence or decision may be shown.

        They are held out or audited, or are graded twice and this person may yet be asked.
        """
        team, attributes = self.settings.team, list(self.settings.attributes)
        own = select(func.count()).where(grades.c.fruit_id == fruit.c.id).correlate(fruit)
        done = own.where(
            grades.c.attribute.in_(attributes), (ANSWER_COUNT > 1) | answered_by(self.author)
        )
        first_opinions = own.where(ANSWER_COUNT == 1, ~answered_by(self.author))
        may_be_asked = (done.scalar_subquery() < len(attributes)) | (
            first_opinions.scalar_subquery() > 0
        )
        blind = IS_HELD_OUT | IS_AUDITED | (graded_twice(team) & may_be_asked)
        return set(db.scalars(select(fruit.c.id).join(photos).where(among, blind)))


def withheld(
    db: Connection, team: Team, viewer: int | None, among: ColumnElement[bool]
) -> dict[int, list[str]]:
    return Viewer(Settings.model_construct(team=team), viewer or 0).withheld(db, among)
