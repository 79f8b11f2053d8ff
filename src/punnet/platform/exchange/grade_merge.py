"""Adds incoming grades to those that fruit already have, and replaces nobody else's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

from sqlalchemy import Connection, Row, select

from punnet.core.authors import Author
from punnet.core.schema import CANT_TELL
from punnet.db.batches import find_author
from punnet.db.imports import ImportBatch
from punnet.db.labels import NewLabel, append_labels, import_first_labels
from punnet.db.photo_history import past_answers
from punnet.db.sql import among
from punnet.db.tables import fruit, grades
from punnet.platform.exchange.offers import Answer
from punnet.platform.exchange.report import ImportReport, Passed


class GradeMerge:
    """Plans the entries for some photos, and counts them in `report`. `write` then stores them."""

    def __init__(
        self, db: Connection, batch: ImportBatch, photo_ids: Collection[int], report: ImportReport
    ) -> None:
        self._db, self._batch, self._report = db, batch, report
        self.id_of = cache(lambda author: find_author(db, *author))
        self._past = past_answers(db, photo_ids)
        current = select(grades).join(fruit).where(among(fruit.c.photo_id, photo_ids))
        self._current = {(row.fruit_id, row.attribute): row for row in db.execute(current)}
        self.planned: list[tuple[int, Answer]] = []

    def add(self, fruit_id: int | None, answers: Iterable[Answer], at_home: bool) -> list[Answer]:
        """Plan the answers that are new, and return them.

        They are `at_home` if they come from an export of this project. A fruit that is not stored
        yet has no id: the caller adds its answers to `planned` once it has one.
        """
        new: dict[tuple[Author, str], Answer] = {}
        passed: dict[str, Passed | None] = {}  # The last answer to each attribute is the source's.
        for answer in answers:
            past = self._past.get((fruit_id or 0, answer.attribute), [])
            taken = (
                self._carried(answer, past, at_home)
                if answer.carried
                else self._given(answer, past)
            )
            passed[answer.attribute] = taken if isinstance(taken, Passed) else None
            if isinstance(taken, Answer):
                new[taken.author, taken.attribute] = taken
        self._report.passed.update(filter(None, passed.values()))
        self._count(fruit_id, new.values())
        self.planned += [(fruit_id, one) for one in new.values()] if fruit_id else []
        return list(new.values())

    def as_edit(self, fruit_id: int, answer: Answer) -> list[Answer]:
        """An answer from a column that Punnet filled in and did not stamp, if it was changed."""
        question, author = (fruit_id, answer.attribute), self.id_of(answer.author)
        now = self._current.get(question)
        own = [
            row for row in self._past.get(question, ()) if row.stands and row.author_id == author
        ]
        outdated = own and own[-1].source != "import" and answer.level in {r.level for r in own}
        if outdated or (now and now.level == answer.level):
            self._report.passed[Passed.REPEATED] += 1
            return []
        return [answer._replace(shown=now.level if now and now.authors != [author] else None)]

    def write(self) -> None:
        asked = Counter((fruit_id, one.attribute) for fruit_id, one in self.planned)
        by_author = defaultdict(list)
        for fruit_id, one in self.planned:
            by_author[one.author].append((fruit_id, one))
        for author, own in by_author.items():
            first, further = [], []
            for fruit_id, one in own:
                question = fruit_id, one.attribute
                is_alone = asked[question] == 1 and question not in self._current
                if is_alone and not one.shown and one.level != CANT_TELL:
                    first.append((*question, one.level))
                else:
                    further.append(NewLabel(*question, one.level, "import", one.shown))
            batch, author_id = self._batch.open(self._db, author)
            import_first_labels(self._db, batch, author_id, first)
            append_labels(self._db, batch, further)

    def _carried(self, answer: Answer, past: list[Row[Any]], at_home: bool) -> Answer | Passed:
        """What this project has reverted must not slip back in with an export of its own."""
        author = self.id_of(answer.author)
        own = [row for row in past if row.author_id == author and (row.stands or at_home)]
        if not own or (own[-1].source == "import" and answer.level not in {r.level for r in own}):
            return answer
        is_current = any(row.level == answer.level and self._counts_now(row) for row in past)
        return Passed.REPEATED if is_current else Passed.OUTDATED

    def _given(self, answer: Answer, past: list[Row[Any]]) -> Answer | Passed | None:
        """None if its author has said so already."""
        if not past:
            return answer
        author, standing = self.id_of(answer.author), [row for row in past if row.stands]
        imported = {row.author_id: row.level for row in standing if row.source == "import"}
        if imported.get(author) == answer.level:
            return None
        own = [row for row in standing if row.author_id == author]
        if ruled := [row for row in own if row.source == "ruling" and self._counts_now(row)]:
            return None if ruled[-1].level == answer.level else Passed.RULED
        before = [level for one, level in imported.items() if one in self._batch.earlier_versions]
        if own or not before:
            return answer
        if answer.level in before:
            return Passed.SAME_PLACE
        self._report.passed[Passed.NEW_VERSION] += 1
        return answer._replace(shown=answer.shown or before[-1])

    def _counts_now(self, row: Row[Any]) -> bool:
        return row.id in self._current[row.fruit_id, row.attribute].standing

    def _count(self, fruit_id: int | None, new: Collection[Answer]) -> None:
        self._report.new_grades += len(new)
        for one in new:
            authors = self._report.authors
            authors[one.author.credit] = authors.get(one.author.credit, 0) + 1
        if fruit_id is None and len(new) == len({one.attribute for one in new}):
            return
        for attribute in {one.attribute for one in new}:
            given = [one for one in new if one.attribute == attribute]
            levels = {one.level for one in given} - {CANT_TELL}
            own = {self.id_of(one.author) for one in given}
            others = {
                row.level
                for row in self._past.get((fruit_id or 0, attribute), ())
                if self._counts_now(row) and row.author_id not in own
            }
            self._report.differing += bool(levels) and len((levels | others) - {CANT_TELL}) > 1
