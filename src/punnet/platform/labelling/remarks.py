"""What an edit's author is told when it doesn't count as they would expect."""

from collections.abc import Iterable

from sqlalchemy import Connection

from punnet.core.edits import Conflict, Outcome
from punnet.core.schema import CANT_TELL
from punnet.db.grades import AFTERTHOUGHT, current_grade
from punnet.db.labels import NewLabel

NOT_A_FRUIT = "That box has been marked as not a fruit, so its grade doesn't count."
OBJECTED = "That fruit is ruled on or in dispute, so a reviewer will decide."
_DIFFER = "The answers on that fruit differ. Yours is kept for the reviewer."
_ABSTAINS = "\"Can't tell\" leaves another person's grade standing. Give a level to replace it."
_REPLACED = "That answer has been changed since, so the grade stays as it is now."


class Remarks:
    """Gathered while one edit is saved. `overruled` has the reason for each such fruit id."""

    def __init__(self, db: Connection) -> None:
        self.notes: list[str] = []
        self.overruled: dict[int, str] = {}
        self._db = db
        self._stood: dict[tuple[int, str], list[int]] = {}

    def before_undo(self, fruit_id: int, attribute: str) -> None:
        if now := current_grade(self._db, fruit_id, attribute):
            self._stood[fruit_id, attribute] = now.standing

    def check(self, answers: Iterable[NewLabel]) -> None:
        """Call once they are stored. A blind one is passed over, or it would tell of the other."""
        for answer in answers:
            if answer.source == "ruling" or not (answer.seen or answer.source == AFTERTHOUGHT):
                continue
            now = current_grade(self._db, answer.fruit_id, answer.attribute)
            if now and now.disputed:
                self.overruled[answer.fruit_id] = _DIFFER
            elif now and now.level and answer.level == CANT_TELL:
                self.overruled[answer.fruit_id] = _ABSTAINS
        for (fruit_id, attribute), stood in self._stood.items():
            if (now := current_grade(self._db, fruit_id, attribute)) and now.standing == stood:
                self.overruled[fruit_id] = _REPLACED

    def outcome(self, key: str) -> Outcome:
        message = " ".join(dict.fromkeys([*self.notes, *self.overruled.values()]))
        return Outcome(key, "saved", message, overruled=tuple(self.overruled))


def explain(conflict: Conflict) -> str:
    what = {"state": "fruit", "complete": "photo"}.get(conflict.aspect, conflict.aspect)
    if conflict.own:
        return f"You have since changed this {what} in another tab or screen, so it stays that way."
    return f"{conflict.author} changed this {what} first, so yours was not saved."
