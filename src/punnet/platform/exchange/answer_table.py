"""Imports a table of grades and calls for fruit that the project already has."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, select

from punnet.core.errors import Problem, PunnetError
from punnet.core.images import is_litter
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import CALL, CANT_TELL, Attribute, plain
from punnet.db.batches import has_exported
from punnet.db.imports import ImportBatch
from punnet.db.labels import NewLabel, append_labels
from punnet.db.photo_history import imported_levels
from punnet.db.revisions import Reviser
from punnet.db.tables import fruit, grades
from punnet.formats.bad_labels import BadLabel
from punnet.formats.classes import map_attributes
from punnet.formats.files.source import Source, suffix
from punnet.formats.sheets.cells import TABLE_SUFFIXES
from punnet.formats.sheets.rows import Table, TableRow, read_table
from punnet.formats.table_dataset import LAYOUT_COLUMNS
from punnet.platform.exchange.report import ImportReport
from punnet.platform.exchange.returned_grades import ReturnedGrades
from punnet.platform.exchange.row_matching import Found, RowMatches
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import in_turns, transaction

_CANT_TELL = {"canttell", "cannottell", "unsure"}
_ADD_ALIAS = "add it as an alias in punnet.toml"
_Answers = dict[tuple[int, str], str]


def tables_alone(source: Path) -> list[Table]:
    """The table at `source`, or those in a folder that holds nothing else."""
    if source.is_dir():
        for _, folders, files in os.walk(source):
            folders[:] = [name for name in folders if not is_litter(name)]
            if any(suffix(name) not in TABLE_SUFFIXES and not is_litter(name) for name in files):
                return []
        paths = {name: source / name for name in sorted(Source(source.resolve()).unread)}
    else:
        paths = {source.name: source} if suffix(source.name) in TABLE_SUFFIXES else {}
    tables = []
    for name, path in paths.items():
        try:
            tables.append(read_table(path, name))
        except BadLabel as error:
            raise PunnetError(f"{name}: {error}.") from None
    return tables


@dataclass
class AnswerTableImport:
    """Each answer is an entry made in sight of no other, so one that differs is a dispute."""

    space: Workspace
    tables: list[Table]
    batch: ImportBatch
    on_progress: OnProgress
    _rows: list[TableRow] = field(init=False)
    _matches: RowMatches = field(init=False)
    _shown: set[str] = field(default_factory=set)
    _repeated: int = 0

    def __post_init__(self) -> None:
        self._rows = [row for table in self.tables for row in table.rows]
        with self.space.db.read() as db:
            self._matches = RowMatches(db, self._rows, self.on_progress)

    def are_a_dataset(self) -> bool:
        """Whether the tables bring the first boxes of their photos, or did on an earlier run."""
        if any(table.predicted for table in self.tables):
            return False
        with self.space.db.read() as db:
            if (self.batch.known_author(db), self.batch.note) in self._matches.boxed_by:
                return True
        has_boxes = any(row.photo and row.xyxy for row in self._rows)
        return has_boxes and not (self._matches.boxed_by or self._matches.fitting_ids)

    def run(self, class_map: Mapping[str, str], dry_run: bool) -> ImportReport:
        formats = sorted({suffix(table.name)[1:] for table in self.tables})
        report = ImportReport("+".join(formats), dry_run)
        report.problems = [problem for table in self.tables for problem in table.problems]
        report.left_out = len(report.problems)
        report.rows = len(self._rows) + report.left_out
        classes = Counter(row.class_name for row in self._rows if row.class_name)
        report.map_classes(classes, class_map, self.space.settings.questions)
        by_photo = self._answers(report)
        self._shown = self._filled_in_by_punnet()
        if self.batch.author[0] == "unknown":
            self._refuse_to_overwrite(by_photo)
        done = 0
        for turn in in_turns(by_photo, lambda photo: len(by_photo[photo])):
            answers = {key: level for photo in turn for key, level in by_photo[photo].items()}
            with transaction(self.space, dry_run) as db:
                self._merge(db, turn, answers, report)
            self.on_progress(Progress("Importing", done := done + len(turn), len(by_photo)))
        if self._repeated:
            cause = (
                f"{self._repeated:,} grades only repeat those that Punnet wrote in it. If they were"
                " given blind, keep just the photo, box and answer columns, and import it again"
            )
            report.problems.append(Problem(self.batch.note, cause))
        return report

    def _filled_in_by_punnet(self) -> set[str]:
        """The questions whose grades were in the table already, if this project wrote it."""
        settings = self.space.settings
        if self._matches.foreign or not self._matches.fitting_ids:
            return set()
        with self.space.db.read() as db:
            if has_exported(db) and any("complete" in row.answers for row in self._rows):
                return set(settings.questions)
        judged = (table for table in self.tables if not table.predicted)
        return set(settings.attributes if any("reasons" in t.derived for t in judged) else ())

    def _answers(self, report: ImportReport) -> dict[int, _Answers]:
        """By photo id, each (fruit id, attribute)'s level."""
        by_photo: dict[int, _Answers] = defaultdict(dict)
        torn: set[tuple[int, tuple[int, str]]] = set()
        matched: set[Found] = set()
        for (row, given), found in zip(self._given(report), self._matches.found, strict=True):
            if isinstance(found, str) or found.state in ("deleted", "rejected"):
                gone = "its fruit has been deleted or marked as not a fruit"
                report.problems.append(
                    Problem(row.place, found if isinstance(found, str) else gone)
                )
                report.left_out += 1
                continue
            matched.add(found)
            for attribute, level in given.items():
                if by_photo[found.photo_id].setdefault((found.id, attribute), level) != level:
                    torn.add((found.photo_id, (found.id, attribute)))
                    cause = f"an earlier row gives this fruit another {attribute}; neither is taken"
                    report.problems.append(Problem(row.place, cause))
        for photo_id, question in torn:
            del by_photo[photo_id][question]
        report.fruit, report.photos = len(matched), len({found.photo_id for found in matched})
        report.grades = sum(map(len, by_photo.values()))
        if bare := sum(row.fruit_id is not None and not row.photo for row in self._rows):
            cause = f"{bare:,} rows name no photo, so check that their ids are this project's"
            report.problems.append(Problem(self.batch.note, cause))
        if not matched and any(row.xyxy for row in self._rows):
            cause = "no row matched; if it boxes new photos, import the folder that holds both"
            report.problems.insert(0, Problem(self.batch.note, cause))
        elif self._matches.foreign:
            cause = "most of its ids don't fit this project, so only photos and boxes were matched"
            report.problems.insert(0, Problem(self.batch.note, cause))
        return by_photo

    def _given(self, report: ImportReport) -> Iterator[tuple[TableRow, dict[str, str]]]:
        """Each row with the levels that it gives. What it leaves behind is reported."""
        questions = self.space.settings.questions
        level_of = cache(lambda column, text: _level(column, text, questions))
        for table in self.tables:
            asked = self._asked_in(table, report)
            for row in table.rows:
                given = dict(report.classes.get(row.class_name, {})) if None in asked else {}
                for column, text in row.answers.items():
                    if column in asked and not (level := level_of(column, text)):
                        remedy = "write harvest or skip" if column == CALL else _ADD_ALIAS
                        cause = f"'{text[:40]}' is no level of {column}; {remedy}"
                        report.problems.append(Problem(row.place, cause))
                    elif column in asked:
                        given |= level
                yield row, given

    def _asked_in(self, table: Table, report: ImportReport) -> set[str | None]:
        """The columns that are taken as answers, with None for the class."""
        questions = self.space.settings.questions
        columns = dict.fromkeys(column for row in table.rows for column in row.answers)
        asked: set[str | None] = {one for one in columns if plain(one) in map(plain, questions)}
        asked |= {None for row in table.rows if row.class_name}
        if table.predicted and self.batch.author[1] != "model":
            if not (asked := asked & {CALL}):
                raise PunnetError(
                    f"{table.name} has a confidence column, so its grades are a model's"
                    " predictions. Import it with --model-labelled, or delete that column once a"
                    " person has checked every row."
                )
            cause = "its grades are a model's predictions, so only its call column was taken"
            report.problems.append(Problem(table.name, cause))
        if not asked and len(self.tables) > 1:
            report.problems.append(Problem(table.name, "it holds no answers"))
        elif not asked:
            raise PunnetError(
                f"{table.name} holds no answers. Fill a column called {' or '.join(questions)}."
            )
        unused = [one for one in columns if one not in asked and plain(one) not in LAYOUT_COLUMNS]
        if unused := unused + table.derived:
            report.problems.append(Problem(table.name, f"columns left out: {', '.join(unused)}"))
        return asked

    def _refuse_to_overwrite(self, by_photo: dict[int, _Answers]) -> None:
        """All imports without a name share an author, whose later answer replaces the earlier."""
        with self.space.db.read() as db:
            author = self.batch.known_author(db)
            for turn in in_turns(by_photo, lambda photo: len(by_photo[photo])):
                before = imported_levels(db, author, turn)
                answers = (pair for photo in turn for pair in by_photo[photo].items())
                if any(before.get(question, level) != level for question, level in answers):
                    raise PunnetError(
                        "These answers would replace others that were imported without a name."
                        " Say who gave them (--as NAME), and differences will go to review."
                    )

    def _merge(
        self, db: Connection, photo_ids: list[int], answers: _Answers, report: ImportReport
    ) -> None:
        author = self.batch.known_author(db)
        before = imported_levels(db, author, photo_ids)
        new = {key: level for key, level in answers.items() if before.get(key) != level}
        echoes = ReturnedGrades(db, author, photo_ids if self._shown else ())
        entries = [
            echoes.entry(*key, level) if key[1] in self._shown else NewLabel(*key, level, "import")
            for key, level in new.items()
        ]
        new = {key: new[key] for key, entry in zip(new, entries, strict=True) if entry}
        self._repeated += len(entries) - len(new)
        report.new_grades += len(new)
        here = fruit.c.photo_id.in_(photo_ids)
        for row in db.execute(select(grades).join(fruit).where(here)):
            level = new.get((row.fruit_id, row.attribute), CANT_TELL)
            contested = row.disputed or row.level not in (None, level)
            report.differing += level != CANT_TELL and contested and row.authors != [author]
        if report.dry_run or not new:
            return
        batch, _ = self.batch.open(db)
        append_labels(db, batch, [entry for entry in entries if entry])
        if self.batch.author[1] != "model":  # A person who grades a suggested fruit confirms it.
            graded = {fruit_id for (fruit_id, _), level in new.items() if level != CANT_TELL}
            for row in db.execute(select(fruit).where(here, fruit.c.state == "unconfirmed")).all():
                if row.id in graded:
                    Reviser(db, batch, row.photo_id, "import").revise(row.id, "state", "confirmed")


def _level(column: str, text: str, questions: Mapping[str, Attribute]) -> dict[str, str]:
    found, _ = map_attributes({column: text}, questions)
    if found or plain(text).replace(" ", "") not in _CANT_TELL:
        return found
    return {name: CANT_TELL for name in questions if plain(name) == plain(column)}
